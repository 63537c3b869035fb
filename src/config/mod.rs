//! Reads `.flakemonsterrc.json` or `flakemonster.config.json`. Flags win over what it says.

mod exorcist;
mod keys;
mod known;
mod lint;

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
};

use anyhow::Result;
use clap::ValueEnum;
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, de::Error};
use serde_json::{Map, Value};

pub use known::{KnownFlake, Searched};
pub use lint::{RuleLevel, Severity};

use crate::model::{Dimension, Disturb, FailOn, Mode, RunnerChoice, SeedChoice, TopLevel, usage};

/// The names of a config file, the first taking precedence.
pub const FILE_NAMES: [&str; 2] = [".flakemonsterrc.json", "flakemonster.config.json"];

/// Every key is optional.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
#[schemars(title = "flake-monster configuration", deny_unknown_fields)]
pub struct Config {
    /// Globs of the files that get delays, relative to this file. Default: every source file.
    pub include: Vec<String>,
    /// Globs of files to leave alone, relative to this file. --exclude adds to them.
    pub exclude: Vec<String>,
    /// How many forced delays go in. Default: medium.
    pub mode: Option<Mode>,
    /// The shortest delay. Default: 0.
    pub min_delay_ms: Option<u32>,
    /// The longest delay. Default: 50.
    pub max_delay_ms: Option<u32>,
    /// The shell command that runs the tests. Default: npm test.
    pub test_command: Option<String>,
    /// How many seeded runs of the suite `test` makes. Default: 2, or 10 if its tests cannot be explored.
    #[schemars(range(min = 1))]
    pub runs: Option<u32>,
    /// The first seed. Default: auto.
    #[serde(deserialize_with = "seed")]
    #[schemars(with = "Value", extend("type" = ["integer", "string"], "pattern" = "^(auto|-?[0-9]+)$"))]
    pub seed: Option<SeedChoice>,
    /// Keep the copy if a run failed.
    pub keep_on_fail: bool,
    /// Always keep the copy.
    pub keep_all: bool,
    /// No forced delays inside try, catch and finally. Default: false.
    pub skip_try_catch: Option<bool>,
    /// No forced delays in async generators. Default: true.
    pub skip_generators: Option<bool>,
    /// Whether module-level statements get forced delays. Default: auto.
    pub top_level: Option<TopLevel>,
    /// Whether Node's I/O is delayed too. Default: true.
    pub io: Option<bool>,
    /// Which disturbances are tried. Default: all.
    pub disturb: Option<Disturb>,
    /// Whose results count. Default: auto.
    pub runner: Option<RunnerChoice>,
    /// A glob of the JUnit XML files that the command writes.
    pub junit: Option<String>,
    /// Seconds allowed for one run. Default: from the baseline and the delays.
    #[schemars(extend("exclusiveMinimum" = 0))]
    pub timeout: Option<f64>,
    /// Which verdicts exit 1. Default: latent.
    pub fail_on: Option<FailOn>,
    /// The most starts of the test command: for `test` those of the search, and for `hunt` all.
    #[schemars(range(min = 1))]
    pub max_runs: Option<u32>,
    /// Try tests that reach another machine as often as any other.
    pub allow_remote: bool,
    /// Tests whose findings are reported without gating.
    pub known_flakes: Vec<KnownFlake>,
    /// What `hunt` varies. Default: all.
    #[serde(deserialize_with = "dimensions")]
    pub dimensions: Vec<Dimension>,
    /// Whether `hunt` makes 7 repeats and a wider scan, not 3.
    pub thorough: bool,
    /// The worker count that `hunt` tries beside 1. Default: 4.
    #[schemars(range(min = 1))]
    pub workers: Option<u32>,
    /// The tests that `test` and `hunt` run. Default: all.
    pub only: Vec<String>,
    /// Turns rules of `lint` off, or changes their severity.
    pub lint_rules: BTreeMap<String, RuleLevel>,
    /// For your editor.
    #[serde(rename = "$schema")]
    _schema: Value,
    /// Accepted from FlakeMonster's files; it has no effect.
    #[serde(rename = "distribution")]
    _distribution: Value,
    /// The file that this came from.
    #[serde(skip)]
    pub path: Option<PathBuf>,
    /// One line for each key that was passed over.
    #[serde(skip)]
    pub warnings: Vec<String>,
}

impl Config {
    /// The nearest config file in or above `directory`, then the nearest `pyproject.toml`, then the defaults.
    pub fn find(directory: &Path) -> Result<Config> {
        let mut config = Config::find_own(directory)?;
        let nearest = directory.ancestors().map(|folder| folder.join("pyproject.toml")).find(|path| path.is_file());
        let Some(path) = nearest else { return Ok(config) };
        let text = String::from_utf8_lossy(&fs::read(&path).unwrap_or_default()).into_owned();
        if text.contains("exorcist") {
            exorcist::add(&mut config, &text).map_err(|cause| broken(&path, cause))?;
        }
        Ok(config)
    }

    fn find_own(directory: &Path) -> Result<Config> {
        let mut candidates = directory.ancestors().flat_map(|folder| FILE_NAMES.map(|name| folder.join(name)));
        let Some(path) = candidates.find(|path| path.is_file()) else { return Ok(Config::default()) };
        let text = fs::read_to_string(&path).map_err(|error| broken(&path, error.to_string()))?;
        let mut config = Config::parse(&text).map_err(|cause| broken(&path, cause))?;
        for warning in &mut config.warnings {
            *warning = format!("{}: {warning}", path.display());
        }
        Ok(Config { path: Some(path), ..config })
    }

    pub fn parse(text: &str) -> Result<Config, String> {
        let object: Option<Map<String, Value>> =
            jsonc_parser::parse_to_serde_value(text.trim_start_matches('\u{feff}'), &Default::default())
                .map_err(|error| error.to_string())?;
        let mut object = object.unwrap_or_default();
        object.iter_mut().for_each(|(key, value)| keys::loosen(key, value));
        let warnings = object.keys().filter_map(|key| keys::complaint(key)).collect();
        let config: Config = serde_path_to_error::deserialize(Value::Object(object))
            .map_err(|error| format!("\"{}\": {}", error.path(), error.inner()))?;
        config.check()?;
        Ok(Config { warnings, ..config })
    }

    fn check(&self) -> Result<(), String> {
        for (key, value) in [("runs", self.runs), ("maxRuns", self.max_runs), ("workers", self.workers)] {
            if value == Some(0) {
                return Err(format!("\"{key}\" must be at least 1"));
            }
        }
        if self.timeout.is_some_and(|seconds| !(seconds > 0.0 && seconds < 1e9)) {
            return Err("\"timeout\" must be a number of seconds above 0".into());
        }
        match self.known_flakes.iter().find(|known| known.reason.trim().is_empty()) {
            Some(known) => Err(format!("\"knownFlakes\": {:?} needs a reason", known.test)),
            None => Ok(()),
        }
    }
}

fn broken(path: &Path, cause: String) -> anyhow::Error {
    usage(format!("{}: {cause}", path.display()), "correct the file; nothing was changed")
}

fn seed<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<SeedChoice>, D::Error> {
    match Value::deserialize(deserializer)? {
        Value::Null => Ok(None),
        Value::String(text) => text.parse().map(Some).map_err(D::Error::custom),
        other => other.to_string().parse().map(Some).map_err(D::Error::custom),
    }
}

fn dimensions<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<Dimension>, D::Error> {
    let parse = |name: &String| {
        Dimension::from_str(name.trim(), true).map_err(|_| {
            D::Error::custom(format!(
                "{name:?} is not one of order, environment, parallel, seed, timing, calendar and file-times"
            ))
        })
    };
    Vec::<String>::deserialize(deserializer)?.iter().map(parse).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Seed;

    #[test]
    fn a_bom_comments_and_trailing_commas_are_fine() {
        let config =
            Config::parse("\u{feff}{ // why\r\n \"runs\": 3, \"seed\": \"7\", \"distribution\": \"uniform\", }")
                .unwrap();
        assert_eq!((config.runs, config.seed), (Some(3), Some(SeedChoice::Fixed(Seed(7)))));
        assert_eq!(config.warnings, [""; 0]);
    }

    #[test]
    fn what_flakemonster_took_is_taken() {
        let config = Config::parse(r#"{ "runs": "3", "maxDelayMs": 20.0, "include": "src/*.js" }"#).unwrap();
        assert_eq!(
            (config.runs, config.max_delay_ms, config.include),
            (Some(3), Some(20), vec!["src/*.js".to_owned()])
        );
    }

    #[test]
    fn a_choice_may_have_any_case_and_spaces_round_it() {
        let typed = r#"{ "mode": "Hardcore", "runner": " Node-Test ", "failOn": "ANY", "topLevel": "Off ", "seed": " Auto",
            "disturb": "Delays", "lintRules": { "fixed-sleep": " High" }, "dimensions": [" Order"] }"#;
        let config = Config::parse(typed).unwrap();
        assert_eq!((config.mode, config.runner), (Some(Mode::Hardcore), Some(RunnerChoice::NodeTest)));
        assert_eq!(config.lint_rules["fixed-sleep"], RuleLevel::High);
    }

    #[test]
    fn an_unknown_key_is_named_with_the_nearest_known_one() {
        let warnings = Config::parse(r#"{ "maxDelay": 3 }"#).unwrap().warnings;
        assert_eq!(warnings, [r#"unknown key "maxDelay" is ignored; did you mean "maxDelayMs"?"#]);
    }

    #[test]
    fn a_bad_value_names_its_key() {
        for (text, key) in [
            (r#"{"runs": "many"}"#, "runs"),
            (r#"{"runs": 0}"#, "runs"),
            (r#"{"mode": "heavy"}"#, "mode"),
            (r#"{"seed": 1.5}"#, "seed"),
        ] {
            assert!(Config::parse(text).unwrap_err().starts_with(&format!("\"{key}\"")), "{text}");
        }
    }
}
