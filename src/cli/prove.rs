//! `flake-monster prove`

use std::path::PathBuf;

use anyhow::Result;
use serde_json::json;

use super::{
    flags::SuiteFlags,
    output::{self, FormatFlags},
    say,
    trust::{self, SECRETS},
    warn,
};
use crate::{
    campaign::prove,
    model::Exit,
    project,
    report::{printable, proof, redaction},
};

#[derive(clap::Args)]
pub struct Args {
    /// A JSON report [default: the last one of `test`, `why`, `hunt` or `tally` here]
    report: Option<PathBuf>,
    /// Prove only this test; may be repeated
    #[arg(long, value_name = "TEST")]
    only: Vec<String>,
    #[command(flatten)]
    format: FormatFlags,
    #[command(flatten)]
    suite: SuiteFlags,
}

pub fn run(args: &Args) -> Result<Exit> {
    let directory = super::working_directory()?;
    let root = project::find_root(&directory);
    let report = output::stored_report(&root, args.report.as_deref(), "prove a fix against")?;
    let mut recipe = report.settings.clone();
    let tested = project::without_dots(&root.join(&recipe.directory));
    if args.suite.cmd.is_none() {
        recipe.test_command = trust::reported(&recipe.test_command, &tested)?;
    }
    args.suite.apply(&mut recipe, &tested)?;
    warn(&format!("Command: {}", SECRETS.hide(&printable(&recipe.test_command))));

    let progress = args.format.progress(args.suite.verbose);
    let mut proofs = prove::run(output::setup(&directory, recipe, &|event| progress.show(event)), &report, &args.only)?;
    proofs.iter_mut().for_each(|proof| redaction::rerun(&mut proof.after, &SECRETS));
    let stable = proofs.iter().all(|proof| proof.after.is_stable());
    if args.format.is_json() {
        say(&json!({ "version": 1, "stable": stable, "proofs": proofs }).to_string());
    } else {
        proofs.iter().for_each(|one| say(&proof::outcome(one)));
    }
    Ok(if stable { Exit::Clean } else { Exit::Found })
}
