//! `flake-monster test`

use std::time::Duration;

use anyhow::Result;

use super::{
    flags::{self, ChangedFlag, DelayFlags, RemoteFlag, SeedFlag, SuiteFlags, at_least_one, duration},
    output::{self, OutputFlags},
};
use crate::{
    campaign::{
        Keep, Setup,
        test::{self, DEFAULT_MAX_RUNS, Options, Plan},
    },
    config::Searched,
    model::{Dimension, Exit, FailOn, Pin, Seed, SeedChoice, Shard, usage},
};

#[derive(clap::Args)]
pub struct Args {
    /// The files that get delays [default: every source file]
    globs: Vec<String>,
    /// How many seeded runs of the suite to make [default: 2, or 10 if its tests cannot be explored]
    #[arg(short, long, value_name = "N", value_parser = at_least_one)]
    runs: Option<u32>,
    #[command(flatten)]
    seed: SeedFlag,
    /// Run only this test or file; may be repeated
    #[arg(long, value_name = "TEST")]
    only: Vec<String>,
    /// Stop at the first failure
    #[arg(long)]
    bail: bool,
    /// Only try seeds, and report failures without looking for their cause
    #[arg(long)]
    no_explain: bool,
    /// The most starts of the test command for the search, beside the baseline and the seeds [default: 300]
    #[arg(long, value_name = "N")]
    max_runs: Option<u32>,
    #[command(flatten)]
    changed: ChangedFlag,
    /// End the whole job after this long, such as 10m, and spend what is left on more seeds
    #[arg(long, value_name = "TIME", value_parser = duration)]
    time_budget: Option<Duration>,
    /// Run this many seeds side by side, each in a copy
    #[arg(short, long, value_name = "N", default_value_t = 1, value_parser = at_least_one)]
    jobs: u32,
    /// Take only this share of the files and the seeds; `report` merges the shards
    #[arg(long, value_name = "I/N", value_parser = shard)]
    shard: Option<Shard>,
    /// Keep the copy if a run failed
    #[arg(long)]
    keep_on_fail: bool,
    /// Always keep the copy
    #[arg(long)]
    keep_all: bool,
    #[command(flatten)]
    remote: RemoteFlag,
    #[command(flatten)]
    pub suite: SuiteFlags,
    #[command(flatten)]
    delays: DelayFlags,
    /// Use only this disturbance: file:line:column[#call][@what]=ms; may be repeated
    #[arg(long)]
    site: Vec<Pin>,
    /// Seed Math.random and crypto
    #[arg(long, value_name = "N")]
    random_seed: Option<u32>,
    /// Marks a replay, with the fingerprint of the sources it was made for
    #[arg(long, value_name = "FINGERPRINT")]
    replay: Option<String>,
    #[command(flatten)]
    output: OutputFlags,
}

fn shard(text: &str) -> Result<Shard, String> {
    let parts = text
        .split_once('/')
        .and_then(|(index, count)| Some(Shard { index: index.parse().ok()?, count: count.parse().ok()? }));
    parts
        .filter(|shard| (1..=shard.count).contains(&shard.index))
        .ok_or_else(|| "write it as i/n, with i from 1 to n".into())
}

pub fn run(args: &Args) -> Result<Exit> {
    let (directory, config) = (super::working_directory()?, super::load_config()?);
    let recipe = flags::recipe(&directory, &config, &args.globs, &args.delays, &args.suite)?;
    let copying = [("--jobs", args.jobs > 1), ("--keep-on-fail", args.keep_on_fail), ("--keep-all", args.keep_all)];
    if let Some((flag, _)) = copying.iter().find(|(_, given)| *given && !recipe.workspace) {
        return Err(usage(format!("{flag} works on a copy, and --in-place forbids one"), "leave one of them out"));
    }
    let seed = args.seed.choice(&config);
    if args.shard.is_some_and(|shard| shard.count > 1) && seed == SeedChoice::Auto {
        return Err(usage("--shard needs a --seed that all shards share", "pass the CI run's number as --seed"));
    }
    let options = Options {
        seeds: Plan {
            seed: seed.draw(),
            runs: args.runs.or(config.runs.filter(|_| args.time_budget.is_none())),
            fills_the_budget: args.time_budget.is_some() && args.runs.is_none() && args.changed.base.is_none(),
            is_beyond_max_runs: true,
            shard: args.shard,
            bail: args.bail,
            pins: args.site.clone(),
        },
        time_budget: args.time_budget,
        jobs: args.jobs as usize,
        judged: Default::default(),
        allows_remote: args.remote.is_allowed(&config),
        only: if args.only.is_empty() && args.replay.is_none() { config.only.clone() } else { args.only.clone() },
        affected: None,
        explain: !args.no_explain,
        max_runs: args.max_runs.or(config.max_runs).unwrap_or(DEFAULT_MAX_RUNS),
        replay: args.replay.clone(),
        random: args.random_seed.map(Seed),
    };
    let keep = match (args.keep_all || config.keep_all, args.keep_on_fail || config.keep_on_fail) {
        (true, _) => Keep::Always,
        (_, true) => Keep::OnFailure,
        _ => Keep::Never,
    };
    let progress = args.output.format.progress(args.suite.verbose);
    let mut report = test::run(
        Setup { keep, ..output::setup(&directory, recipe, &|event| progress.show(event)) },
        &options,
        args.changed.base.as_deref(),
    )?;
    // A replay exits 1 while the fault is there, whatever the config excuses, and leaves the last report for `prove`.
    let is_replay = args.replay.is_some() || !args.site.is_empty();
    if is_replay && report.findings.iter().any(|finding| finding.verdict.is_mild()) {
        report.fail_on = FailOn::Any;
    }
    let is_searched = !is_replay && options.explain && args.globs.is_empty();
    let searched = Searched { dimensions: &[Dimension::Timing], is_the_suite: is_searched && options.only.is_empty() };
    output::note_stale_entries(&mut report, &config, searched);
    args.output.judge(&mut report, &if is_replay { Default::default() } else { config });
    args.output.deliver(report, (!is_replay).then_some(&directory))
}
