//! Whole jobs on the simulator.

mod accuracy;
mod cost;
mod honesty;
mod margins;
mod simulator;
mod verdicts;

use simulator::{Race, Simulator};

use super::{hunt, test};
use crate::{
    model::{Dimension, Finding, Report, Seed},
    trials::Trials,
};

const RACE: Race =
    Race { line: 4, call: 1, margin_ms: 20, reliability: 1.0, by_itself: 0.0, instant: false, timer: false };

fn defaults(seed: u32) -> test::Options {
    let seeds = test::Plan { seed: Seed(seed), is_beyond_max_runs: true, ..test::Plan::default() };
    test::Options { seeds, jobs: 1, explain: true, max_runs: test::DEFAULT_MAX_RUNS, ..test::Options::default() }
}

fn hunt_in(dimensions: &[Dimension]) -> hunt::Options {
    let (seed, dimensions) = (Seed(1), dimensions.into());
    let (thorough, paths, only, max_runs, time_budget, allows_remote) = Default::default();
    hunt::Options {
        seed,
        dimensions,
        thorough,
        workers: 4,
        paths,
        only,
        max_runs,
        time_budget,
        allows_remote,
        affected: None,
    }
}

fn job<T>(suite: &mut Simulator, stages: impl FnOnce(&mut Trials) -> anyhow::Result<T>) -> anyhow::Result<T> {
    stages(&mut Trials::new(simulator::subject(), suite, &drop))
}

fn campaign(suite: &mut Simulator, options: &test::Options) -> Report {
    job(suite, |trials| test::stages(trials, options)).unwrap()
}

fn finding<'r>(report: &'r Report, title: &str) -> Option<&'r Finding> {
    report.findings.iter().find(|finding| finding.test.name == title)
}
