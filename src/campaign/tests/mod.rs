//! Whole campaigns on the scripted executor.

mod accuracy;
mod cost;
mod honesty;
mod verdicts;

use super::{
    executor::scripted::{self, Race, ScriptedExecutor},
    hunt, test,
};
use crate::{
    model::{Dimension, Finding, Report, Seed},
    trials::Trials,
};

const RACE: Race = Race { line: 4, call: 1, margin_ms: 20, reliability: 1.0, instant: false, timer: false };

fn defaults(seed: u32) -> test::Options {
    let scan =
        test::Plan { seed: Seed(seed), runs: Some(10), jobs: 1, explains_as_it_goes: true, ..test::Plan::default() };
    test::Options { scan, explain: true, max_runs: test::DEFAULT_MAX_RUNS, ..test::Options::default() }
}

fn hunt_in(dimensions: &[Dimension]) -> hunt::Options {
    let (paths, only) = (Vec::new(), Vec::new());
    hunt::Options {
        seed: Seed(1),
        dimensions: dimensions.into(),
        thorough: false,
        workers: 4,
        paths,
        only,
        max_runs: None,
    }
}

fn job<T>(executor: &mut ScriptedExecutor, stages: impl FnOnce(&mut Trials) -> anyhow::Result<T>) -> anyhow::Result<T> {
    stages(&mut Trials::new(scripted::subject(), executor, &drop))
}

fn campaign(mut executor: ScriptedExecutor, options: &test::Options) -> Report {
    job(&mut executor, |trials| test::stages(trials, options)).unwrap()
}

fn finding<'r>(report: &'r Report, title: &str) -> Option<&'r Finding> {
    report.findings.iter().find(|finding| finding.test.name == title)
}
