//! Reads `.flakemonsterrc.json` or `flakemonster.config.json`. Flags win over what it says.

mod exorcist;
mod keys;
mod lint;

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
};

use anyhow::Result;
use clap::ValueEnum;
use serde::{Deserialize, Deserializer, de::Error};
use serde_json::{Map, Value};

pub use lint::{RuleLevel, Severity};

use crate::model::{Dimension, Disturb, FailOn, Mode, RunnerChoice, SeedChoice, TestId, TopLevel, secrets, usage};

/// The names of a config file, the first taking precedence.
pub const FILE_NAMES: [&str; 2] = [".flakemonsterrc.json", "flakemonster.config.json"];

/// A test whose findings are reported without gating.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct KnownFlake {
    /// The test's full name, or its last titles.
    pub test: String,
    pub file: Option<String>,
    pub reason: String,
}

impl KnownFlake {
    pub fn covers(&self, test: &TestId) -> bool {
        let named = test.name == self.test
            || test.name.ends_with(&format!(" > {}", self.test))
            || secrets::is_hidden_form(&self.test, &test.name);
        named && self.file.as_ref().is_none_or(|file| *file == test.file)
    }
}

/// Every key is optional. `schema.json` describes them, and a test keeps the two in step.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Config {
    pub include: Vec<String>,
    pub exclude: Vec<String>,
    pub mode: Option<Mode>,
    pub min_delay_ms: Option<u32>,
    pub max_delay_ms: Option<u32>,
    pub test_command: Option<String>,
    pub runs: Option<u32>,
    #[serde(deserialize_with = "seed")]
    pub seed: Option<SeedChoice>,
    pub keep_on_fail: bool,
    pub keep_all: bool,
    pub skip_try_catch: Option<bool>,
    pub skip_generators: Option<bool>,
    pub top_level: Option<TopLevel>,
    pub io: Option<bool>,
    pub disturb: Option<Disturb>,
    pub runner: Option<RunnerChoice>,
    pub junit: Option<String>,
    pub timeout: Option<f64>,
    pub fail_on: Option<FailOn>,
    pub max_runs: Option<u32>,
    pub known_flakes: Vec<KnownFlake>,
    #[serde(deserialize_with = "dimensions")]
    pub dimensions: Vec<Dimension>,
    pub thorough: bool,
    pub workers: Option<u32>,
    pub only: Vec<String>,
    pub lint_rules: BTreeMap<String, RuleLevel>,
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
        // Each key is tried alone first, so that an error can name it.
        for (key, value) in &object {
            Config::deserialize(serde_json::json!({ key: value })).map_err(|error| format!("\"{key}\": {error}"))?;
        }
        let warnings = object.keys().filter_map(|key| keys::complaint(key)).collect();
        let config = Config::deserialize(Value::Object(object)).map_err(|error| error.to_string())?;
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

    #[test]
    fn every_key_of_the_schema_is_read() {
        for key in keys::known().iter().filter(|key| !["$schema", "distribution"].contains(&key.as_str())) {
            assert!(Config::parse(&format!(r#"{{ "{key}": [[[]]] }}"#)).is_err(), "{key} is never looked at");
        }
    }
}
