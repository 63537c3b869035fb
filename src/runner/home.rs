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
    model::{Condition, Enclosure, RunnerChoice, STATE_DIR},
    process,
};

/// Each script of `runtime/` with its text, as `build.rs` lists them.
const FILES: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/runtime_files.rs"));

/// A cached task runs nothing, a pass of ours must not answer for the user's next run, and one failing package must not
/// stop the rest.
const TASK_RUNNERS: &[(&str, &str)] = &[
    ("TURBO_FORCE", "true"),
    ("TURBO_REMOTE_CACHE_READ_ONLY", "true"),
    ("TURBO_ENV_MODE", "loose"),
    ("TURBO_DAEMON", "false"),
    ("NX_SKIP_NX_CACHE", "true"),
    ("NX_SKIP_REMOTE_CACHE", "true"),
    ("NX_NO_CLOUD", "true"),
    ("NX_DAEMON", "false"),
    ("NX_BAIL", "false"),
    ("WIREIT_CACHE", "none"),
    // From version 12 on, pnpm is no Node program, so no hook can give it a flag.
    ("pnpm_config_bail", "false"),
];

/// With any of these, Turbo would use a cache after all, or refuse ours as a contradiction.
const TURBO_CACHE_SETTINGS: [&str; 2] = ["TURBO_CACHE", "TURBO_REMOTE_ONLY"];
const TEMP_SETTINGS: &[&str] = if cfg!(windows) { &["TEMP", "TMP"] } else { &["TMPDIR"] };

/// A name, and its value unless it is to be unset.
pub(super) type Variable<'a> = (&'a str, Option<OsString>);

/// The user's variables, as they read in the tree that the tests run in.
#[derive(Clone, Copy)]
pub(super) struct Inherited<'a>(pub Option<&'a Enclosure>);

impl<'a> Inherited<'a> {
    fn changed(self) -> impl Iterator<Item = Variable<'a>> {
        self.0.into_iter().flat_map(|copy| {
            let temp = TEMP_SETTINGS.iter().map(|&name| (name, Some(copy.temp.clone().into())));
            copy.variables.iter().map(|(name, value)| (name.as_str(), Some(value.into()))).chain(temp)
        })
    }

    pub fn get(self, name: &str) -> Option<OsString> {
        self.changed().find(|(other, _)| other.eq_ignore_ascii_case(name)).map_or(env::var_os(name), |(_, value)| value)
    }

    pub fn text(self, name: &str) -> String {
        self.get(name).unwrap_or_default().to_string_lossy().into()
    }

    /// A list of folders, with `folder` before the user's own.
    pub fn put_first(self, folder: PathBuf, name: &'a str) -> Variable<'a> {
        let theirs = self.get(name);
        let folders = [folder].into_iter().chain(theirs.iter().flat_map(env::split_paths));
        (name, env::join_paths(folders).ok().or(theirs))
    }
}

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

    pub(super) fn environment<'a>(
        &self,
        condition: &Condition,
        runner: RunnerChoice,
        theirs: Inherited<'a>,
    ) -> Vec<Variable<'a>> {
        let mut variables: Vec<_> = theirs.changed().collect();
        // We may have been started by a test, whose runner is not ours.
        let inherited = ["FLAKE_MONSTER_RUNNER", "FLAKE_MONSTER_FILE", "FLAKE_MONSTER_EXECUTION", "NODE_TEST_CONTEXT"];
        variables.extend(inherited.map(|name| (name, None)));
        if runner != RunnerChoice::None {
            let options = format!("{} {}", self.node_option(), theirs.text("NODE_OPTIONS"));
            variables.push(("NODE_OPTIONS", Some(options.into())));
            variables.push(theirs.put_first(self.path.join("bin"), "PATH"));
        }
        variables.extend(pytest::environment(&self.path, condition, runner != RunnerChoice::None, theirs));
        // `bun test` leaves out the tests that pass when it takes its reader for a coding agent.
        let is_agent = env::var_os("CLAUDECODE").or(env::var_os("REPL_ID")).is_some()
            || env::var("AGENT").is_ok_and(|is| is == "1");
        variables.extend(is_agent.then(|| ("AGENT", Some("0".into()))));
        variables.extend(TASK_RUNNERS.iter().map(|&(name, value)| (name, Some(value.into()))));
        variables.extend(TURBO_CACHE_SETTINGS.map(|name| (name, None)));
        // Turbo still writes when it is forced, and a linked work tree shares its cache with the main one.
        variables.push(("TURBO_CACHE_DIR", Some(self.path.join("turbo").into())));
        variables.extend(condition.timezone.iter().map(|zone| ("TZ", Some(zone.into()))));
        variables.extend(condition.locale.iter().map(|locale| ("LC_ALL", Some(locale.into()))));
        variables
    }
}
