//! Flags and prompts, a file per command.

mod accept;
mod completions;
mod flags;
mod guard;
mod history;
mod hunt;
mod init;
mod inject;
mod lint;
mod output;
mod prove;
mod replay;
mod report;
mod repro;
mod restore;
mod tally;
mod test;
mod trust;
mod why;

use std::{
    io::{self, Write},
    path::PathBuf,
};

use anyhow::{Context, Result};
use clap::{Parser, Subcommand};

use crate::{config::Config, model::Exit};

/// Finds flaky JavaScript and TypeScript tests before CI does
#[derive(Parser)]
#[command(name = "flake-monster", version, args_override_self = true, max_term_width = 100)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Rerun the tests under seeded delays, and name the line behind each failure
    Test(test::Args),
    /// Take a failure from a CI log or a JUnit file, and bring it about here
    Why(why::Args),
    /// Vary order, environment, workers, randomness, timing and the date, and name what flips each test
    Hunt(hunt::Args),
    /// Rerun the tests as they are, and count the failures
    Tally(tally::Args),
    /// Run one test until it fails
    Repro(repro::Args),
    /// Make a finding of the last report fail again
    Replay(replay::Args),
    /// Show that the findings of the last report are fixed
    Prove(prove::Args),
    /// List the findings of the last report as known flakes, which do not gate
    Accept(accept::Args),
    /// List the tests that failed now and then in the results that your CI has saved
    History(history::Args),
    /// Write one seed's delays into the sources, to debug under them
    Inject(inject::Args),
    /// Take every delay out, keeping your edits
    Restore(restore::Args),
    /// Merge the JSON reports of shards, or turn one into another format
    Report(report::Args),
    /// Find what makes tests flaky in the lines that a change adds, without running them
    Lint(lint::Args),
    /// Block a change that hides a flake instead of fixing it (exit 2)
    Guard(guard::Args),
    /// Write a config, and offer commit hooks and a skill for coding agents
    Init(init::Args),
    /// Print a shell completion script
    Completions(completions::Args),
}

impl Command {
    fn run(self) -> Result<Exit> {
        match self {
            Command::Test(args) => test::run(&args),
            Command::Why(args) => why::run(&args),
            Command::Replay(args) => replay::run(&args),
            Command::Hunt(args) => hunt::run(&args),
            Command::Tally(args) => tally::run(&args),
            Command::Repro(args) => repro::run(&args),
            Command::Prove(args) => prove::run(&args),
            Command::Accept(args) => accept::run(&args),
            Command::History(args) => history::run(&args),
            Command::Inject(args) => inject::run(&args),
            Command::Restore(args) => restore::run(&args),
            Command::Report(args) => report::run(&args),
            Command::Lint(args) => lint::run(&args),
            Command::Guard(args) => guard::run(&args),
            Command::Init(args) => init::run(&args),
            Command::Completions(args) => completions::run(&args),
        }
    }
}

/// Runs the command line. A panic has restored the user's files by the time it is caught here.
pub fn main() -> Exit {
    let command = match Cli::try_parse() {
        Ok(cli) => cli.command,
        Err(error) => {
            let _ = error.print();
            return if error.use_stderr() { Exit::Usage } else { Exit::Clean };
        }
    };
    let result = std::panic::catch_unwind(|| command.run());
    match result {
        Ok(Ok(exit)) => exit,
        Ok(Err(error)) => {
            warn(&trust::SECRETS.hide(&format!("error: {error:#}")));
            Exit::of(&error)
        }
        Err(_) => Exit::Error,
    }
}

/// Prints a line on stdout. A closed pipe must not stop the work or change the exit code.
fn say(text: &str) {
    let _ = writeln!(io::stdout(), "{text}");
}

/// Prints a line on stderr.
fn warn(text: &str) {
    let _ = writeln!(io::stderr(), "{text}");
}

fn working_directory() -> Result<PathBuf> {
    dunce::canonicalize(".").context("could not read the working directory")
}

/// The config that applies in the working directory, after printing its warnings.
fn load_config() -> Result<Config> {
    let config = Config::find(&working_directory()?)?;
    for warning in &config.warnings {
        warn(&format!("warning: {warning}"));
    }
    Ok(config)
}
