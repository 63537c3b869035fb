//! The variables that keep a command in the copy. `npx` and an active virtual environment put the user's own folders
//! on PATH, and a runner from there would not be the one that the copy's tests import.

use std::{env, path::Path};

use crate::{model::Relocation, process};

/// These tools name a virtual environment after the project's path, and would make an empty one for the copy. Each
/// comes with the arguments that ask for the real one.
const ENVIRONMENT_KEEPERS: [(&str, &[&str]); 2] = [("poetry", &["env", "info", "--path"]), ("pipenv", &["--venv"])];

/// `directory` is the user's own folder in which `command` would run.
pub(super) fn of(relocation: &Relocation, command: &str, directory: &Path) -> Vec<(String, String)> {
    let theirs = env::vars_os().filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
    let moved =
        theirs.filter_map(|(name, value)| Some((name, Some(relocation.inward(&value)).filter(|new| *new != value)?)));
    let kept = kept_environment(command, directory).map(|path| ("VIRTUAL_ENV".into(), relocation.inward(&path)));
    // pnpm would take the copy's dependencies for stale ones, and install them again.
    let unverified = ("pnpm_config_verify_deps_before_run".into(), "false".into());
    moved.chain(kept).chain([unverified]).collect()
}

fn kept_environment(command: &str, directory: &Path) -> Option<String> {
    let (tool, question) = ENVIRONMENT_KEEPERS.iter().find(|(tool, _)| command.contains(&format!("{tool} run ")))?;
    let answer = process::ask(tool, directory, question, b"").ok().filter(|answer| answer.success)?;
    Some(String::from_utf8(answer.stdout).ok()?.trim().into())
}
