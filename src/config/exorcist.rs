//! Reads `[tool.exorcist]` in `pyproject.toml`, where the users of flake-exorcist have their settings.

use serde::Deserialize;
use serde_json::{Value, json};

use super::Config;

/// Each of its keys with ours.
const KEYS: [(&str, &str); 6] = [
    ("mode", "thorough"),
    ("dimensions", "dimensions"),
    ("base_seed", "seed"),
    ("max_runs", "maxRuns"),
    ("workers", "workers"),
    ("timeout_s", "timeout"),
];

/// Fills in what `config` leaves open.
pub(super) fn add(config: &mut Config, pyproject: &str) -> Result<(), String> {
    let file: Value = toml::from_str(pyproject).map_err(|error| error.to_string())?;
    for (key, value) in file["tool"]["exorcist"].as_object().into_iter().flatten() {
        let Some((_, ours)) = KEYS.iter().find(|(theirs, _)| *theirs == key.replace('-', "_")) else {
            let known = KEYS.map(|(theirs, _)| theirs).join(", ");
            config.warnings.push(format!("unknown key {key:?} in [tool.exorcist] is ignored; the keys are {known}"));
            continue;
        };
        let one = read(ours, value).map_err(|error| format!("[tool.exorcist] {}", error.replacen(ours, key, 1)))?;
        config.thorough |= one.thorough;
        config
            .dimensions
            .extend(one.dimensions.into_iter().filter(|_| config.dimensions.is_empty()).collect::<Vec<_>>());
        config.seed = config.seed.or(one.seed);
        config.max_runs = config.max_runs.or(one.max_runs);
        config.workers = config.workers.or(one.workers);
        config.timeout = config.timeout.or(one.timeout);
    }
    Ok(())
}

fn read(key: &str, value: &Value) -> Result<Config, String> {
    let value = match (key, value.as_str().map(|text| text.trim().to_lowercase()).as_deref()) {
        ("thorough", Some(mode @ ("fast" | "thorough"))) => json!(mode == "thorough"),
        ("thorough", _) => return Err(format!("\"{key}\": {value} is neither fast nor thorough")),
        ("dimensions", Some(list)) => json!(list.split(',').collect::<Vec<_>>()),
        _ => value.clone(),
    };
    let config = Config::deserialize(json!({ key: value })).map_err(|error| format!("\"{key}\": {error}"))?;
    config.check().map(|()| config)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{Dimension, Seed, SeedChoice};

    fn with(keys: &str) -> Result<Config, String> {
        let mut config = Config { workers: Some(2), ..Config::default() };
        add(&mut config, &format!("\u{feff}[project]\r\nname = 'a'\r\n[tool.exorcist]\r\n{keys}")).map(|()| config)
    }

    #[test]
    fn its_keys_fill_in_what_our_own_file_leaves_open() {
        let keys = "mode = 'Thorough'\ndimensions = ['ORDER', 'seed']\nbase_seed = 42\nmax_runs = 50\nworkers = 8\ntimeout_s = 60";
        let config = with(keys).unwrap();
        assert_eq!((config.thorough, config.dimensions), (true, vec![Dimension::Order, Dimension::Seed]));
        assert_eq!((config.seed, config.max_runs), (Some(SeedChoice::Fixed(Seed(42))), Some(50)));
        assert_eq!((config.workers, config.timeout), (Some(2), Some(60.0)));
    }

    #[test]
    fn a_bad_value_is_named_by_its_own_key() {
        for line in [
            "mode = 'slow'",
            "dimensions = ['moon']",
            "base_seed = 1.5",
            "max_runs = 0",
            "workers = 'x'",
            "timeout_s = -1",
        ] {
            let key = line.split(' ').next().unwrap();
            assert!(with(line).unwrap_err().starts_with(&format!("[tool.exorcist] \"{key}\"")), "{line}");
        }
        assert!(with("max_run = 3").unwrap().warnings[0].contains("max_runs"));
    }
}
