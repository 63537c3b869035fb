//! Detects the test runner, and plans a first config. One that already applies is left as it is.

use anyhow::Result;
use serde_json::{Map, Value};

use super::{Edit, Project};
use crate::{
    config::FILE_NAMES,
    lint::shell,
    project::{find_root, python},
};

/// The config's name for each runner, its package, and the command that runs it once.
const RUNNERS: &[(&str, &str, &str)] = &[
    ("vitest", "vitest", "npx vitest run"),
    ("jest", "jest", "npx jest"),
    ("mocha", "mocha", "npx mocha"),
    ("ava", "ava", "npx ava"),
    ("tap", "tap", "npx tap"),
    ("tape", "tape", "npx tape \"test/**/*.js\""),
    ("playwright", "@playwright/test", "npx playwright test"),
];
const LOCKFILES: &[(&str, &str)] =
    &[("pnpm-lock.yaml", "pnpm"), ("yarn.lock", "yarn"), ("bun.lock", "bun"), ("bun.lockb", "bun")];
const PYTEST: &str = "pytest";
const SCHEMA: &str = "node_modules/flake-monster/schema.json";

pub fn plan(project: &Project) -> Result<Edit> {
    let path = project.config.clone().unwrap_or_else(|| project.root.join(FILE_NAMES[0]));
    Edit::of(path, |existing| Ok(existing.map_or_else(|| format!("{:#}\n", first_config(project)), str::to_owned)))
}

fn first_config(project: &Project) -> Value {
    let mut config = Map::new();
    if let Some(depth) = project.folders().position(|folder| folder.join(SCHEMA).is_file()) {
        config.insert(
            "$schema".into(),
            format!("{}{SCHEMA}", if depth == 0 { "./".into() } else { "../".repeat(depth) }).into(),
        );
    }
    let runners = runners(project);
    let direct = RUNNERS.iter().find(|(name, ..)| runners.first() == Some(name)).map(|(.., command)| *command);
    // The command for pytest depends on each machine's environment, so every job finds it anew.
    let command = match (test_script(project), package_manager(project)) {
        _ if runners == [PYTEST] => return config.into(),
        // `bun test` is Bun's own runner.
        (Some(_), "bun") => "bun run test".into(),
        (Some(_), manager) => format!("{manager} test"),
        (None, _) => direct.unwrap_or("node --test").to_owned(),
    };
    config.insert("testCommand".into(), command.into());
    // With several, each one's results count, as they do by default.
    if let [runner] = runners[..] {
        config.insert("runner".into(), runner.into());
    }
    config.into()
}

pub fn runners(project: &Project) -> Vec<&'static str> {
    if python::is_meant(&find_root(&project.root), &project.root)
        && !RUNNERS.iter().any(|(_, package, _)| project.depends_on(package))
    {
        return vec![PYTEST];
    }
    let commands = shell::commands(test_script(project).unwrap_or(""));
    let words: Vec<_> =
        commands.iter().flat_map(|command| &command.words).filter_map(|word| word.rsplit('/').next()).collect();
    let started = RUNNERS.iter().map(|(name, ..)| *name).filter(|name| words.contains(name));
    let started: Vec<_> = started.chain(words.contains(&"--test").then_some("node-test")).collect();
    let installed = RUNNERS.iter().filter(|(_, package, _)| project.depends_on(package)).map(|(name, ..)| *name);
    if started.is_empty() { installed.collect() } else { started }
}

/// Not the placeholder that `npm init` writes.
fn test_script(project: &Project) -> Option<&str> {
    project.package["scripts"]["test"].as_str().filter(|script| !script.contains("no test specified"))
}

fn package_manager(project: &Project) -> &'static str {
    let declared = project.package["packageManager"].as_str().unwrap_or("");
    let is_used = |(lockfile, name): &&(&str, &str)| {
        declared.starts_with(name) || project.folders().any(|folder| folder.join(lockfile).is_file())
    };
    LOCKFILES.iter().find(is_used).map_or("npm", |(_, name)| name)
}
