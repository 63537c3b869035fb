//! Puts the preload where the test command can load it, and gives the environment that does so.
//!
//! It lives in `.flake-monster/node_modules/`: linters, formatters, coverage tools and test runners
//! all pass a folder of that name by, and a path that never changes keeps transform caches warm.

use std::{
    env,
    ffi::OsString,
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};

use super::{
    hooked::pytest,
    protocol::{self, RunPlan},
};
use crate::{
    model::{Condition, RunnerChoice, STATE_DIR},
    process,
};

/// Each script of `runtime/` with its text, as `build.rs` lists them.
const FILES: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/runtime_files.rs"));

/// A cached task runs nothing, and one failing package must not stop the rest.
const TASK_RUNNERS: &[(&str, &str)] = &[
    ("TURBO_FORCE", "true"),
    ("TURBO_ENV_MODE", "loose"),
    ("TURBO_DAEMON", "false"),
    ("NX_SKIP_NX_CACHE", "true"),
    ("NX_DAEMON", "false"),
    ("NX_BAIL", "false"),
    ("WIREIT_CACHE", "none"),
    // From version 12 on, pnpm is no Node program, so no hook can give it a flag.
    ("pnpm_config_bail", "false"),
];

/// A name, and its value unless it is to be unset.
pub(super) type Variable = (&'static str, Option<OsString>);

pub struct Home {
    path: PathBuf,
    runs: u32,
}

impl Home {
    pub fn of(root: &Path) -> Home {
        Home { path: root.join(STATE_DIR).join("node_modules").join("flake-monster"), runs: 0 }
    }

    pub fn install(root: &Path) -> Result<Home> {
        let home = Home::of(root);
        home.remove();
        let write = || {
            for (name, text) in FILES {
                let path = home.path.join(name);
                fs::create_dir_all(path.parent().unwrap_or(&home.path))?;
                fs::write(path, text)?;
            }
            fs::create_dir(home.path.join("bin"))?;
            fs::write(home.path.join("package.json"), "{}")?;
            fs::write(home.path.join("bin/option"), home.node_option() + "\n")?;
            process::write_script(&home.path.join("bin/node"), include_str!("../../runtime/node"))
        };
        write().with_context(|| format!("could not write in {}", home.path.display()))?;
        Ok(home)
    }

    pub fn remove(&self) {
        // What stays is replaced by the next install.
        let _ = fs::remove_dir_all(self.path.parent().unwrap_or(&self.path));
    }

    pub(super) fn preload(&self) -> PathBuf {
        self.path.join("preload.cjs")
    }

    /// What NODE_OPTIONS must hold.
    pub fn node_option(&self) -> String {
        format!("--require \"{}\"", self.preload().to_string_lossy().replace('\\', "\\\\").replace('"', "\\\""))
    }

    pub(super) fn write_plan(&self, plan: &RunPlan) -> Result<()> {
        fs::write(self.path.join("plan.json"), protocol::to_json(plan)).context("could not write the run's plan")
    }

    /// Each run has its own, so that a straggler from an earlier one cannot add to it.
    pub(super) fn new_event_folder(&mut self) -> Result<PathBuf> {
        let _ = fs::remove_dir_all(self.path.join(format!("events-{}", self.runs)));
        self.runs += 1;
        let folder = self.path.join(format!("events-{}", self.runs));
        fs::create_dir(&folder).with_context(|| format!("could not create {}", folder.display()))?;
        Ok(folder)
    }

    pub(super) fn environment(&self, condition: &Condition, runner: RunnerChoice) -> Vec<Variable> {
        // We may have been started by a test, whose runner is not ours.
        let mut variables = vec![("FLAKE_MONSTER_RUNNER", None), ("NODE_TEST_CONTEXT", None)];
        if runner != RunnerChoice::None {
            let theirs = env::var("NODE_OPTIONS").unwrap_or_default();
            variables.push(("NODE_OPTIONS", Some(format!("{} {theirs}", self.node_option()).into())));
            variables.push(put_first(self.path.join("bin"), "PATH"));
        }
        variables.extend(pytest::environment(&self.path, condition, runner != RunnerChoice::None));
        // `bun test` leaves out the tests that pass when it takes its reader for a coding agent.
        let is_agent = env::var_os("CLAUDECODE").or(env::var_os("REPL_ID")).is_some()
            || env::var("AGENT").is_ok_and(|is| is == "1");
        variables.extend(is_agent.then(|| ("AGENT", Some("0".into()))));
        variables.extend(TASK_RUNNERS.iter().map(|&(name, value)| (name, Some(value.into()))));
        variables.extend(condition.timezone.iter().map(|zone| ("TZ", Some(zone.into()))));
        variables.extend(condition.locale.iter().map(|locale| ("LC_ALL", Some(locale.into()))));
        variables
    }
}

/// A list of folders, with `folder` before the user's own.
pub(super) fn put_first(folder: PathBuf, name: &'static str) -> Variable {
    let theirs = env::var_os(name);
    let folders = [folder].into_iter().chain(theirs.iter().flat_map(env::split_paths));
    (name, env::join_paths(folders).ok().or(theirs))
}
