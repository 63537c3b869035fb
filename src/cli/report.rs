//! `flake-monster report`

use std::path::PathBuf;

use anyhow::Result;

use super::{
    output::{self, OutputFlags},
    warn,
};
use crate::{
    campaign::merge,
    config::Searched,
    model::{Dimension, Exit},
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
    let parts: Vec<_> =
        args.files.iter().map(|path| Ok((path.display().to_string(), stored::read(path)?))).collect::<Result<_>>()?;
    let is_of_shards = parts.iter().any(|(_, part)| part.shard.is_some());
    let mut report = merge::reports(parts)?;
    report.notes.iter().for_each(|note| warn(&format!("note: {}", super::trust::SECRETS.hide(&printable(note)))));
    let searched =
        Searched { dimensions: &[Dimension::Timing], is_the_suite: is_of_shards && report.explored.is_some() };
    output::note_stale_entries(&mut report, &config, searched);
    args.output.judge(&mut report, &config);
    args.output.deliver(report, None)
}
