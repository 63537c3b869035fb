//! `flake-monster report`

use std::path::PathBuf;

use anyhow::Result;

use super::{output::OutputFlags, warn};
use crate::{
    campaign::merge,
    model::Exit,
    report::{printable, stored},
};

#[derive(clap::Args)]
pub struct Args {
    /// One JSON report, or those of a campaign's shards
    #[arg(required = true)]
    files: Vec<PathBuf>,
    #[command(flatten)]
    output: OutputFlags,
}

pub fn run(args: &Args) -> Result<Exit> {
    let config = super::load_config()?;
    let parts =
        args.files.iter().map(|path| Ok((path.display().to_string(), stored::read(path)?))).collect::<Result<_>>()?;
    let mut report = merge::reports(parts)?;
    report.notes.iter().for_each(|note| warn(&format!("note: {}", super::trust::SECRETS.hide(&printable(note)))));
    args.output.judge(&mut report, &config);
    args.output.deliver(report, None)
}
