//! `flake-monster accept`

use std::path::PathBuf;

use anyhow::Result;

use super::{output, say};
use crate::{
    config::{FILE_NAMES, KnownFlake},
    model::{Exit, FailOn, Finding, Verdict, count, usage},
    project::{self, setup},
    report::printable,
    trials::lookup,
};

#[derive(clap::Args)]
pub struct Args {
    /// A JSON report [default: the last one of this project]
    report: Option<PathBuf>,
    /// Accept only this test or file, whatever its verdict; may be repeated
    #[arg(long, value_name = "TEST")]
    only: Vec<String>,
    /// Why they stay, such as the address of a ticket [default: the verdict and the culprit]
    #[arg(long, value_name = "TEXT", value_parser = some_text)]
    reason: Option<String>,
}

fn some_text(text: &str) -> Result<String, String> {
    if text.trim().is_empty() { Err("say why the flakes stay".into()) } else { Ok(text.trim().into()) }
}

pub fn run(args: &Args) -> Result<Exit> {
    let (root, config) = (project::find_root(&super::working_directory()?), super::load_config()?);
    let report = output::stored_report(&root, args.report.as_deref(), "accept")?;
    let fail_on = report.fail_on.stricter(config.fail_on.unwrap_or_default()).stricter(FailOn::default());
    let mut named = Vec::new();
    for name in &args.only {
        let tests = lookup::matches(name, report.findings.iter().map(|finding| &finding.test));
        if tests.is_empty() {
            return Err(usage(
                format!("the report has no finding for {name:?}"),
                "give a test's name as the report has it",
            ));
        }
        named.extend(tests);
    }
    let is_wanted = |finding: &&Finding| match named.is_empty() {
        true => finding.is_grave_for(fail_on) && finding.verdict != Verdict::DeterministicFail,
        false => named.contains(&&finding.test),
    };
    let mut entries: Vec<KnownFlake> = Vec::new();
    for finding in report.findings.iter().filter(is_wanted) {
        let is_listed = |known: &KnownFlake| known.covers(&finding.test);
        if !config.known_flakes.iter().chain(&entries).any(is_listed) {
            entries.push(KnownFlake::of(finding, args.reason.clone().unwrap_or_else(|| reason_for(finding))));
        }
    }
    if entries.is_empty() {
        say("Nothing to accept: no flake of the report fails the gate and is not known yet.");
        return Ok(Exit::Clean);
    }
    let edit = setup::known::plan(config.path.unwrap_or_else(|| root.join(FILE_NAMES[0])), &entries)?;
    edit.apply()?;
    say(&format!("Added {} to {}:", count(entries.len(), "known flake"), edit.path.display()));
    for KnownFlake { test, file, .. } in &entries {
        say(&printable(&format!("  {}{test}", file.as_ref().map(|file| format!("{file} > ")).unwrap_or_default())));
    }
    Ok(Exit::Clean)
}

fn reason_for(finding: &Finding) -> String {
    let culprit = finding.culprits.first().map(|culprit| format!(": {} {}", culprit.place(), culprit.label()));
    let polluter = finding.polluter.as_ref().map(|test| format!(": fails after {test}"));
    format!("Accepted as {}{}", finding.verdict.to_string().replace('_', " "), culprit.or(polluter).unwrap_or_default())
}
