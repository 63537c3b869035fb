//! `flake-monster history`

use std::path::PathBuf;

use anyhow::Result;

use super::{output::FormatFlags, say, trust::SECRETS, warn};
use crate::{
    campaign::history,
    model::{Exit, Unread},
    report::{self, printable, redaction},
};

#[derive(clap::Args)]
pub struct Args {
    /// JUnit files, Playwright's or our own JSON reports, a .gz or .zip of them, or folders
    #[arg(required = true, value_name = "RESULTS")]
    inputs: Vec<PathBuf>,
    #[command(flatten)]
    format: FormatFlags,
}

pub fn run(args: &Args) -> Result<Exit> {
    let mut records = history::run(&args.inputs)?;
    redaction::records(&mut records, &SECRETS);
    for Unread { file, reason } in &records.skipped {
        warn(&printable(&format!("warning: skipped {file}: {reason}")));
    }
    say(&if args.format.is_json() { serde_json::to_string(&records)? } else { report::history::text(&records) });
    Ok(Exit::Clean)
}
