//! `flake-monster replay`

use std::{env, path::PathBuf};

use anyhow::{Context, Result};
use clap::Parser;

use super::{Cli, output, warn};
use crate::{
    model::{Exit, Finding, Report, usage},
    project,
    report::printable,
};

const LISTED: usize = 20;

#[derive(clap::Args)]
pub struct Args {
    /// The finding's id, or the start of it; a report with one finding needs none
    id: Option<String>,
    /// A JSON report [default: the last one here]
    #[arg(long, value_name = "FILE")]
    from: Option<PathBuf>,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
    /// What stdout gets
    #[arg(short, long, value_parser = ["text", "json"])]
    format: Option<String>,
    /// Stream the suite's own output
    #[arg(long)]
    verbose: bool,
}

/// The stored command is read as our own arguments, and never given to a shell.
pub fn run(args: &Args) -> Result<Exit> {
    let root = project::find_root(&super::working_directory()?);
    let report = output::stored_report(&root, args.from.as_deref(), "replay a finding of")?;
    let finding = choose(&report, args.id.as_deref())?;
    let unreadable = || usage("the finding's replay command cannot be read", "make a new report with this version");
    let (_, words) = finding.replay_words().ok_or_else(unreadable)?;
    let json = (args.json || args.format.as_deref() == Some("json")).then(|| "--json".into());
    let flags = json.into_iter().chain(args.verbose.then(|| "--verbose".into()));
    let cli = Cli::try_parse_from(["flake-monster".into()].into_iter().chain(words).chain(flags));
    let command = cli.map_err(|_| unreadable())?.command;

    env::set_current_dir(root.join(&report.settings.directory)).context("could not enter the report's folder")?;
    warn(&format!("Replaying: {}", printable(&finding.replay)));
    command.run()
}

fn choose<'r>(report: &'r Report, id: Option<&str>) -> Result<&'r Finding> {
    let id = id.map(|id| id.trim().trim_matches(['[', ']']).to_lowercase());
    let named = |finding: &&Finding| id.as_ref().is_none_or(|id| finding.id.starts_with(id));
    let cause = match (&report.findings.iter().filter(named).collect::<Vec<_>>()[..], id) {
        ([finding], _) => return Ok(finding),
        _ if report.findings.is_empty() => {
            return Err(usage("the report has no finding to replay", "give another one with --from"));
        }
        ([], Some(id)) => format!("no finding of the report has the id {id:?}"),
        _ => "that could mean several findings".into(),
    };
    let known = report.findings.iter().take(LISTED).map(|one| format!("\n  {}  {}", one.id, one.test));
    Err(usage(printable(&format!("{cause}; it has:{}", known.collect::<String>())), "give one of these ids"))
}
