//! `flake-monster replay`

use std::{env, path::PathBuf};

use anyhow::{Context, Result};
use clap::Parser;

use super::{
    Cli, Command, output,
    trust::{self, SECRETS},
    warn,
};
use crate::{
    model::{Exit, Finding, Report, usage},
    project,
    report::printable,
};

const LISTED: usize = 20;
/// The flags that a finding's command can have. Others could write files, such as `--report`.
const REPLAY_FLAGS: &str = "after cmd date disturb exclude in-place junit locale max-delay min-delay mode no-io only \
    random-seed rare-draw replay reverse runner runs same-mtime seed shuffle-seed site slowdown timeout timezone top-level \
    with-suite workers workspace";

#[derive(clap::Args)]
pub struct Args {
    /// The finding's id, or the start of it; a report with one finding needs none
    id: Option<String>,
    /// A JSON report [default: the last one here]
    #[arg(long, value_name = "FILE")]
    from: Option<PathBuf>,
    /// The shell command that runs the tests [default: the report's, if you trust it]
    #[arg(short, long, value_name = "COMMAND")]
    cmd: Option<String>,
    /// Work on the project's own files, and put them back
    #[arg(long)]
    in_place: bool,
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
    let is_usual = |word: &String| {
        let flag = word.split('=').next().unwrap_or_default().strip_prefix("--");
        !word.starts_with('-') || flag.is_some_and(|flag| REPLAY_FLAGS.split(' ').any(|usual| usual == flag))
    };
    if !words.iter().all(is_usual) {
        return Err(unreadable());
    }
    let json = (args.json || args.format.as_deref() == Some("json")).then(|| "--json".into());
    let flags = json.into_iter().chain(args.verbose.then(|| "--verbose".into()));
    let cli = Cli::try_parse_from(["flake-monster".into()].into_iter().chain(words).chain(flags));
    let mut command = cli.map_err(|_| unreadable())?.command;
    let suite = match &mut command {
        Command::Test(test) => &mut test.suite,
        Command::Repro(repro) => {
            repro.is_from_a_report = true;
            &mut repro.suite
        }
        _ => return Err(unreadable()),
    };

    env::set_current_dir(root.join(&report.settings.directory)).context("could not enter the report's folder")?;
    let directory = super::working_directory()?;
    let reported = || suite.cmd.as_ref().map(|command| trust::reported(command, &directory)).transpose();
    suite.cmd = args.cmd.clone().map_or_else(reported, |given| Ok(Some(given)))?;
    if std::mem::replace(&mut suite.place.in_place, args.in_place) && !args.in_place {
        warn(
            "note: the report was made in place, and this runs in a private copy; add --in-place if the tests need that",
        );
    }
    warn(&format!("Replaying: {}", SECRETS.hide(&printable(&finding.replay))));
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
