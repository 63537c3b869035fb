//! `flake-monster why`

use std::{fs::File, io, path::Path, time::Duration};

use anyhow::Result;

use super::{
    flags::{self, DelayFlags, RemoteFlag, SeedFlag, SuiteFlags, duration},
    output::{self, OutputFlags},
};
use crate::{
    campaign::why::{self, Options},
    model::{Exit, Sighting, is_code_path, usage},
    project,
    runner::log,
};

/// An argument that ends in one of these is a file, and never a test's name.
const LOG_EXTENSIONS: [&str; 8] = ["log", "txt", "xml", "json", "tap", "out", "gz", "zip"];

#[derive(clap::Args)]
pub struct Args {
    /// A CI log, a JUnit file, a JSON report or history, a .gz or .zip of them, - for standard input, or a test's name
    #[arg(required = true, value_name = "FAILURE")]
    inputs: Vec<String>,
    #[command(flatten)]
    seed: SeedFlag,
    /// End the whole job after this long, such as 10m
    #[arg(long, value_name = "TIME", value_parser = duration)]
    time_budget: Option<Duration>,
    #[command(flatten)]
    remote: RemoteFlag,
    #[command(flatten)]
    suite: SuiteFlags,
    #[command(flatten)]
    delays: DelayFlags,
    #[command(flatten)]
    output: OutputFlags,
}

pub fn run(args: &Args) -> Result<Exit> {
    let (directory, config) = (super::working_directory()?, super::load_config()?);
    let recipe = flags::recipe(&directory, &config, &[], &args.delays, &args.suite)?;
    let sightings = args.inputs.iter().map(|input| read(input, &directory)).collect::<Result<Vec<_>>>()?.concat();
    if sightings.is_empty() {
        let names = args.inputs.iter().map(|input| if input == "-" { "the input" } else { input });
        return Err(usage(
            format!("no failed test is named in {}", names.collect::<Vec<_>>().join(" or ")),
            "give the log or the JUnit file of the run that failed, or the test's name",
        ));
    }
    let options = Options {
        sightings,
        seed: args.seed.choice(&config).draw(),
        time_budget: args.time_budget,
        allows_remote: args.remote.is_allowed(&config),
    };
    let progress = args.output.format.progress(args.suite.verbose);
    let mut report = why::run(output::setup(&directory, recipe, &|event| progress.show(event)), &options)?;
    args.output.judge(&mut report, &config);
    args.output.deliver(report, Some(&directory))
}

fn read(input: &str, directory: &Path) -> Result<Vec<Sighting>> {
    let path = Path::new(input);
    let is_log = path.extension().is_some_and(|own| LOG_EXTENSIONS.iter().any(|one| own.eq_ignore_ascii_case(one)));
    let sightings = match input.split_once("::") {
        _ if input == "-" => log::read(io::stdin().lock()),
        _ if input.trim().is_empty() => return Err(usage("the test's name is empty", "give a log, or a test's name")),
        _ if path.is_file() && is_code_path(input) => {
            let file = project::relative(&project::find_root(directory), &project::without_dots(&directory.join(path)));
            Ok(vec![Sighting::new(Some(file.as_deref().unwrap_or(input)), "")])
        }
        _ if path.exists() && !path.is_dir() || is_log && !input.contains(' ') => {
            File::open(path).map_err(anyhow::Error::from).and_then(log::read)
        }
        Some((file, name)) if is_code_path(file) => Ok(vec![Sighting::new(Some(file), name.replace("::", " > "))]),
        _ => Ok(vec![Sighting::new(None, input)]),
    };
    sightings.map_err(|error| usage(format!("{input} cannot be read: {error}"), "give the whole file, as CI saved it"))
}
