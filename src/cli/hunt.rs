//! `flake-monster hunt`

use std::time::Duration;

use anyhow::Result;
use clap::ValueEnum;

use super::{
    flags::{self, ChangedFlag, DelayFlags, RemoteFlag, SeedFlag, SuiteFlags, at_least_one, duration},
    output::{self, OutputFlags},
};
use crate::{
    campaign::hunt::{self, DEFAULT_WORKERS, Options},
    config::Searched,
    model::{Dimension, Exit, is_test_path, usage},
    process::quote,
    project::{self, python},
};

#[derive(clap::Args)]
pub struct Args {
    /// Test files or folders to keep to; other paths are the sources that get delays
    paths: Vec<String>,
    /// Repeat each suspect 3 times (the default)
    #[arg(long, overrides_with = "thorough")]
    fast: bool,
    /// Repeat each suspect 7 times, after a wider scan
    #[arg(long, overrides_with = "fast")]
    thorough: bool,
    /// What to vary: order, environment, parallel, seed, timing, calendar, file-times [default: all]
    #[arg(long, value_name = "LIST", value_delimiter = ',', value_parser = dimension)]
    dimensions: Vec<Dimension>,
    #[command(flatten)]
    seed: SeedFlag,
    /// Judge only this test; the rest still run, as possible causes
    #[arg(long, value_name = "TEST")]
    only: Vec<String>,
    #[command(flatten)]
    changed: ChangedFlag,
    /// Stop after this many runs in all, and report what is known
    #[arg(long, value_name = "N", value_parser = at_least_one)]
    max_runs: Option<u32>,
    /// End the whole job after this long, such as 10m
    #[arg(long, value_name = "TIME", value_parser = duration)]
    time_budget: Option<Duration>,
    /// The worker count to try beside 1 [default: 4]
    #[arg(long, value_name = "N", value_parser = at_least_one)]
    workers: Option<u32>,
    #[command(flatten)]
    remote: RemoteFlag,
    #[command(flatten)]
    suite: SuiteFlags,
    #[command(flatten)]
    delays: DelayFlags,
    #[command(flatten)]
    output: OutputFlags,
}

fn dimension(text: &str) -> Result<Dimension, String> {
    Dimension::from_str(text.trim(), true)
        .map_err(|_| "the dimensions are order, environment, parallel, seed, timing, calendar and file-times".into())
}

pub fn run(args: &Args) -> Result<Exit> {
    let (directory, config) = (super::working_directory()?, super::load_config()?);
    let root = project::find_root(&directory);
    let test_path = |path: &String| {
        let (file, rest) = path.split_at(path.find("::").unwrap_or(path.len()));
        let full = dunce::canonicalize(directory.join(file)).ok()?;
        let inside = project::relative(&root, &full)?;
        let holds_tests =
            is_test_path(&inside) || is_test_path(&format!("{inside}/a.js")) || python::holds_tests(&full);
        holds_tests.then(|| inside + rest)
    };
    let is_python = |path: &String| python::holds_tests(&directory.join(path.split("::").next().unwrap_or_default()));
    if let Some(path) = args
        .paths
        .iter()
        .find(|path| python::is_meant(&root, &directory) && test_path(path).is_none() && !path.contains('*'))
    {
        let cause = if is_python(path) { "lies outside the project" } else { "holds no tests" };
        return Err(usage(
            format!("{path} {cause}"),
            "run this in the project's folder, and name a test file or a folder of them",
        ));
    }
    let globs: Vec<_> = args.paths.iter().filter(|path| test_path(path).is_none()).cloned().collect();
    let mut recipe = flags::recipe(&directory, &config, &globs, &args.delays, &args.suite)?;
    let mut paths: Vec<_> = args.paths.iter().filter_map(test_path).filter(|path| !path.is_empty()).collect();
    // pytest finds its settings from the paths that it is given, and these may lie beyond its usual ones.
    if args.suite.cmd.is_none()
        && config.test_command.is_none()
        && !paths.is_empty()
        && args.paths.iter().all(is_python)
    {
        let words =
            [python::test_command(&root, &directory)].into_iter().chain(args.paths.iter().map(|path| quote(path)));
        (recipe.test_command, paths) =
            (super::trust::given(&words.collect::<Vec<_>>().join(" "), &directory)?, Vec::new());
    }
    let first_given =
        |lists: [&[Dimension]; 3]| lists.into_iter().find(|list| !list.is_empty()).unwrap_or_default().to_vec();
    let options = Options {
        seed: args.seed.choice(&config).draw(),
        dimensions: first_given([&args.dimensions, &config.dimensions, Dimension::value_variants()]),
        thorough: args.thorough || config.thorough && !args.fast,
        workers: args.workers.or(config.workers).unwrap_or(DEFAULT_WORKERS),
        paths,
        only: if args.only.is_empty() { config.only.clone() } else { args.only.clone() },
        max_runs: args.max_runs.or(config.max_runs),
        time_budget: args.time_budget,
        allows_remote: args.remote.is_allowed(&config),
        affected: None,
    };
    let progress = args.output.format.progress(args.suite.verbose);
    let mut report = hunt::run(
        output::setup(&directory, recipe, &|event| progress.show(event)),
        &options,
        args.changed.base.as_deref(),
    )?;
    let is_the_suite = args.paths.is_empty() && options.only.is_empty();
    output::note_stale_entries(&mut report, &config, Searched { dimensions: &options.dimensions, is_the_suite });
    args.output.judge(&mut report, &config);
    args.output.deliver(report, Some(&directory))
}
