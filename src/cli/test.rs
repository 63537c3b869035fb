//! `flake-monster test`

use std::time::Duration;

use anyhow::Result;

use super::{
    flags::{self, DelayFlags, SeedFlag, SuiteFlags, at_least_one, duration},
    output::{self, OutputFlags},
};
use crate::{
    campaign::{
        Keep, Setup,
        test::{self, DEFAULT_MAX_RUNS, Options, Plan},
    },
    model::{Disturb, Exit, FailOn, Pin, Seed, SeedChoice, Shard, Verdict, usage},
};

const DEFAULT_RUNS: u32 = 10;

#[derive(clap::Args)]
pub struct Args {
    /// The files that get delays [default: every source file]
    globs: Vec<String>,
    /// How many seeds to try [default: 10]
    #[arg(short, long, value_name = "N", value_parser = at_least_one)]
    runs: Option<u32>,
    #[command(flatten)]
    seed: SeedFlag,
    /// Run only this test or file; may be repeated
    #[arg(long, value_name = "TEST")]
    only: Vec<String>,
    /// Stop the scan at its first failure
    #[arg(long)]
    bail: bool,
    /// Report failures without looking for their cause
    #[arg(long)]
    no_explain: bool,
    /// The most runs to spend on causes [default: 300]
    #[arg(long, value_name = "N")]
    max_runs: Option<u32>,
    /// Delay only files changed since this commit [default: HEAD]
    #[arg(long, value_name = "REF", num_args = 0..=1, default_missing_value = "HEAD")]
    changed: Option<String>,
    /// End the whole job after this long, such as 10m, and try seeds until then
    #[arg(long, value_name = "TIME", value_parser = duration)]
    time_budget: Option<Duration>,
    /// Run this many seeds side by side, each in a copy
    #[arg(short, long, value_name = "N", default_value_t = 1, value_parser = at_least_one)]
    jobs: u32,
    /// Try only this share of the seeds; `report` merges the shards
    #[arg(long, value_name = "I/N", value_parser = shard)]
    shard: Option<Shard>,
    /// Keep the copy if a run failed
    #[arg(long)]
    keep_on_fail: bool,
    /// Always keep the copy
    #[arg(long)]
    keep_all: bool,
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
    let mut recipe = flags::recipe(&directory, &config, &args.globs, &args.delays, &args.suite)?;
    let copying = [("--jobs", args.jobs > 1), ("--keep-on-fail", args.keep_on_fail), ("--keep-all", args.keep_all)];
    if let Some((flag, _)) = copying.iter().find(|(_, given)| *given && !recipe.workspace) {
        return Err(usage(format!("{flag} works on a copy, and --in-place forbids one"), "leave one of them out"));
    }
    // A replay names its disturbances, and one that names none was printed when there were only delays.
    if args.replay.is_some() {
        recipe.disturb = args.delays.disturb.unwrap_or(Disturb::Delays);
    }
    let seed = args.seed.choice(&config);
    if args.shard.is_some_and(|shard| shard.count > 1) && seed == SeedChoice::Auto {
        return Err(usage("--shard needs a --seed that all shards share", "pass the CI run's number as --seed"));
    }
    let runs = args.runs.or(args.time_budget.is_none().then(|| config.runs.unwrap_or(DEFAULT_RUNS)));
    if let Some((Shard { index, count }, runs)) = args.shard.zip(runs).filter(|(shard, runs)| shard.index > *runs) {
        return Err(usage(
            format!("shard {index}/{count} gets none of the {runs} seeds, so it would test nothing"),
            format!("raise --runs to {count} or more, or use fewer shards"),
        ));
    }
    let options = Options {
        scan: Plan {
            seed: seed.draw(),
            runs,
            time_budget: args.time_budget,
            shard: args.shard,
            jobs: args.jobs as usize,
            bail: args.bail,
            pins: args.site.clone(),
            // Whoever gives a number of seeds may be counting how many of them break each test.
            explains_as_it_goes: !args.no_explain
                && args.runs.or(config.runs).is_none()
                && args.jobs == 1
                && args.shard.is_none(),
            is_replay: args.replay.is_some(),
            until_failed: Vec::new(),
        },
        only: if args.only.is_empty() && args.replay.is_none() { config.only.clone() } else { args.only.clone() },
        changed: args.changed.clone(),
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
    let mut report =
        test::run(Setup { keep, ..output::setup(&directory, recipe, &|event| progress.show(event)) }, &options)?;
    // A replay exits 1 while the fault is there, whatever the config excuses, and leaves the last report for `prove`.
    let is_replay = args.replay.is_some() || !args.site.is_empty();
    if is_replay && report.findings.iter().any(|finding| finding.verdict == Verdict::Suspect) {
        report.fail_on = FailOn::Any;
    }
    args.output.judge(&mut report, &if is_replay { Default::default() } else { config });
    args.output.deliver(report, (!is_replay).then_some(&directory))
}
