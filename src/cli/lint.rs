//! `flake-monster lint`, and the flags with which it and `guard` choose a diff.

use std::path::PathBuf;

use anyhow::Result;

use super::{load_config, say, warn, working_directory};
use crate::{
    config::Severity,
    lint::{self, RULES, guard::Staging},
    model::{Exit, usage},
    project::diff::{self, Pending},
    report::lint::{self as report, Format},
};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    diff: DiffArgs,
    /// Exit 1 on a finding of this severity or above
    #[arg(long, value_name = "SEVERITY")]
    fail_on: Option<Severity>,
    /// How to print the findings
    #[arg(short, long, value_enum, default_value_t)]
    format: Format,
}

/// Without any of these: the work tree against HEAD, untracked files included.
#[derive(clap::Args)]
pub struct DiffArgs {
    /// Check these files and folders whole
    #[arg(conflicts_with_all = ["staged", "base"])]
    paths: Vec<PathBuf>,
    /// Check what is staged, not the work tree
    #[arg(long)]
    staged: bool,
    /// Compare with the commit at which HEAD left this branch, not with HEAD
    #[arg(long, value_name = "REF")]
    base: Option<String>,
    /// Check every test file below the working directory whole
    #[arg(long, conflicts_with_all = ["staged", "base"])]
    all: bool,
}

impl DiffArgs {
    pub fn read(&self, wanted: fn(&str) -> bool) -> Result<Pending> {
        let directory = working_directory()?;
        if !self.paths.is_empty() {
            diff::whole_files(&directory, &self.paths, wanted)
        } else if self.all {
            diff::whole_files(&directory, &[".".into()], wanted)
        } else {
            let staging = if self.staged { Staging::default() } else { Staging::everything() };
            diff::pending(&directory, self.base.as_deref(), &staging, wanted)
        }
    }

    /// Whether the user chose the files, so that having none to check is a mistake and not an empty change.
    pub fn names_files(&self) -> bool {
        self.all || !self.paths.is_empty()
    }
}

pub fn nothing_checked() -> anyhow::Error {
    usage("no file was checked", "name test files that parse, or a folder that holds some")
}

pub fn run(args: &Args) -> Result<Exit> {
    let levels = load_config()?.lint_rules;
    let ids = RULES.map(|rule| rule.advice.id);
    if let Some(unknown) = levels.keys().find(|id| !ids.contains(&id.as_str())) {
        return Err(usage(
            format!("\"lintRules\" in the config: {unknown:?} is not a rule"),
            format!("use {}", ids.join(", ")),
        ));
    }
    let pending = args.diff.read(lint::is_test_file)?;
    let mut linted = lint::lint(&pending.changes, &levels);
    if let Some(changes) = &pending.against_merged {
        let also = lint::lint(changes, &levels).findings;
        linted.findings.retain(|finding| also.iter().any(|other| other.repeats(finding)));
    }
    linted.unchecked.extend(pending.passed_over);
    linted.unchecked.iter().for_each(|file| warn(&report::unchecked(file)));
    say(&report::linted(&linted, args.format, console::colors_enabled()));
    if linted.files == 0 && (args.diff.names_files() || args.fail_on.is_some() && !linted.unchecked.is_empty()) {
        return Err(nothing_checked());
    }
    let gates = args.fail_on.is_some_and(|least| linted.findings.iter().any(|finding| finding.level >= least));
    Ok(if gates { Exit::Found } else { Exit::Clean })
}
