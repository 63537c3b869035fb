//! `flake-monster guard`

use std::{io, path::PathBuf};

use anyhow::Result;
use serde::Deserialize;

use super::{
    lint::{DiffArgs, nothing_checked},
    say, warn, working_directory,
};
use crate::{
    lint::guard::{self, Guarded},
    model::{Exit, usage},
    project::diff::{self, Pending},
    report::lint::{self as report, Format},
};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    diff: DiffArgs,
    /// Read a Claude Code PreToolUse event on stdin, and check what its `git commit` would commit
    #[arg(long, conflicts_with_all = ["paths", "staged", "base", "all", "format"])]
    claude_hook: bool,
    /// What to print on stdout; the reasons always go to stderr
    #[arg(short, long, value_enum, default_value_t)]
    format: Format,
}

#[derive(Deserialize)]
struct HookEvent {
    #[serde(default)]
    cwd: PathBuf,
    #[serde(default)]
    tool_input: ToolInput,
}

#[derive(Default, Deserialize)]
struct ToolInput {
    #[serde(default)]
    command: String,
}

pub fn run(args: &Args) -> Result<Exit> {
    if !args.claude_hook {
        let pending = args.diff.read(guard::reads)?;
        let guarded = judge(&pending, args.format);
        let checked_none = guarded.unchecked.len() >= pending.changes.len() + pending.passed_over.len();
        return match guarded.blockers() {
            0 if args.diff.names_files() && checked_none => Err(nothing_checked()),
            0 => Ok(Exit::Clean),
            _ => Ok(Exit::Error),
        };
    }
    let event: HookEvent = serde_json::from_reader(io::stdin().lock()).map_err(|error| {
        usage(
            format!("stdin is not a hook event: {error}"),
            "leave out --claude-hook, which is for Claude Code to call",
        )
    })?;
    let commits = guard::commits_in(&event.tool_input.command, &working_directory()?.join(event.cwd));
    // A folder that the line itself creates holds nothing to compare yet.
    for (directory, staging) in commits.iter().filter(|(directory, _)| directory.is_dir()) {
        if judge(&diff::pending(directory, None, staging, guard::reads)?, Format::Text).blockers() > 0 {
            return Ok(Exit::Error);
        }
    }
    Ok(Exit::Clean)
}

/// Checks the change, and prints the result.
fn judge(pending: &Pending, format: Format) -> Guarded {
    let mut guarded = guard::guard(&pending.changes);
    if let Some(changes) = &pending.against_merged {
        let also = guard::guard(changes);
        guarded.findings.retain(|finding| also.findings.iter().any(|other| other.repeats(finding)));
        guarded.allowances.retain(|allowance| also.allowances.contains(allowance));
    }
    guarded.unchecked.extend(pending.passed_over.iter().cloned());
    let reasons = report::guarded(&guarded, console::colors_enabled_stderr());
    if !reasons.is_empty() {
        warn(&reasons);
    }
    if let Some(text) = report::guarded_for_tools(&guarded, format) {
        say(&text);
    }
    guarded
}
