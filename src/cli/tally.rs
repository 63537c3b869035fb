//! `flake-monster tally`

use anyhow::Result;

use super::{
    flags::{self, DelayFlags, SeedFlag, SuiteFlags, at_least_one},
    output::{self, OutputFlags},
};
use crate::{
    campaign::tally::{self, Options},
    model::Exit,
};

#[derive(clap::Args)]
pub struct Args {
    /// How many times to run the suite
    #[arg(short, long, value_name = "N", default_value_t = 20, value_parser = at_least_one)]
    runs: u32,
    /// Give each run its own order of files and tests
    #[arg(long)]
    shuffle: bool,
    #[command(flatten)]
    seed: SeedFlag,
    /// Run only this test or file; may be repeated
    #[arg(long, value_name = "TEST")]
    only: Vec<String>,
    #[command(flatten)]
    suite: SuiteFlags,
    #[command(flatten)]
    output: OutputFlags,
}

pub fn run(args: &Args) -> Result<Exit> {
    let (directory, config) = (super::working_directory()?, super::load_config()?);
    let recipe = flags::recipe(&directory, &config, &[], &DelayFlags::default(), &args.suite)?;
    let options = Options {
        runs: args.runs,
        seed: args.seed.choice(&config).draw(),
        shuffle: args.shuffle,
        only: args.only.clone(),
    };
    let progress = args.output.format.progress(args.suite.verbose);
    let mut report = tally::run(output::setup(&directory, recipe, &|event| progress.show(event)), &options)?;
    args.output.judge(&mut report, &config);
    args.output.deliver(report, Some(&directory))
}
