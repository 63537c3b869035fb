//! Holds each wait that races a sleep of its test until just past that sleep, which the seeds' delays are too short for.

use anyhow::Result;

use super::{baseline::Baseline, scan::Record};
use crate::{
    analysis::sleeps::{self, Reach},
    campaign::{subject::Subject, trials::Trials},
    model::{Condition, Pin, Run, Selection, TestId, Timing},
};

/// One run tries all the tests that `traced` shows such a race in. Each that it breaks gets a record of its own.
pub fn run(trials: &mut Trials, baseline: &Baseline, traced: &Record) -> Result<Vec<Record>> {
    let reach = Reach::of_a_scan(trials.subject.recipe.range.max);
    let sleepers = traced.run.moments.iter().filter(|moment| sleeps::sleep_of(moment).is_some());
    let mut tests: Vec<_> = sleepers.filter_map(|moment| moment.during.as_ref()).collect();
    tests.sort();
    tests.dedup();
    let own_pins: Vec<_> = (tests.into_iter())
        .filter(|test| baseline.first().passed(test))
        .map(|test| (test.clone(), pins(trials.subject, &traced.run, test, reach)))
        .filter(|(_, pins)| !pins.is_empty())
        .collect();
    if own_pins.is_empty() || !baseline.can_select() {
        return Ok(Vec::new());
    }
    let selection = Selection::Tests(own_pins.iter().map(|(test, _)| test.clone()).collect());
    let condition = Condition { own_pins, selection, ..baseline.with_timing(Timing::Quiet) };
    let run = trials.run(&condition)?;
    let broken = condition.own_pins.into_iter().filter(|(test, _)| is_broken(&run, test));
    Ok(broken.map(|(test, pins)| Record::new(0, traced.seed, Timing::Pinned(pins), run.about(&test))).collect())
}

pub fn pins(subject: &Subject, traced: &Run, test: &TestId, reach: Reach) -> Vec<Pin> {
    let racing = sleeps::racing(&traced.moments_of(test), reach).into_iter();
    let culprits = racing.filter_map(|(one, ms)| subject.sources.culprit_at(one.target.as_ref()?, one.call, ms));
    culprits.map(|culprit| culprit.pin()).collect()
}

/// Whether `test` failed because its sleep ended first, and not just because such delays are long.
pub fn is_broken(run: &Run, test: &TestId) -> bool {
    run.failure(test).is_some_and(|failure| failure.time_limit.is_none())
        && sleeps::was_outlasted(&run.moments_of(test))
}
