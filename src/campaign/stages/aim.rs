//! Aims at what one traced run shows to be contested, which seeds reach only by luck or not at all. A wait that races
//! a sleep of its test is held until just past that sleep. Otherwise the first of two calls in flight together is late.

use std::collections::BTreeSet;

use anyhow::Result;

use super::scan::Record;
use crate::{
    analysis::sleeps::{self, Reach},
    model::{Condition, Moment, Pin, Run, Selection, TestId, Timing},
    subject::Subject,
    trials::{Trials, baseline::Baseline},
};

type OwnPins = Vec<(TestId, Vec<Pin>)>;

/// One run tries all such tests of `traced`. Each that it breaks gets a record of its own.
pub fn run(trials: &mut Trials, baseline: &Baseline, traced: &Record) -> Result<Vec<Record>> {
    let (subject, max) = (trials.subject, trials.subject.recipe.range.max);
    let is_overlapped = |moment: &&Moment| moment.overlapped && moment.unreal.is_none();
    let contested =
        traced.run.moments.iter().filter(|moment| sleeps::sleep_of(moment).is_some() || is_overlapped(moment));
    let tests: BTreeSet<_> = contested.filter_map(|moment| moment.during.as_ref()).collect();
    let aim = |test: &TestId| {
        let first = traced.run.moments_of(test).into_iter().find(is_overlapped).filter(|_| traced.run.passed(test));
        let first = first.and_then(|moment| subject.sources.culprit_at(moment.target.as_ref()?, moment.call, max));
        let past_sleeps = Some(pins(subject, &traced.run, test, Reach::of_a_scan(max))).filter(|pins| !pins.is_empty());
        Some((test.clone(), past_sleeps.or(first.map(|culprit| vec![culprit.pin()]))?))
    };
    let own_pins: Vec<_> = tests.into_iter().filter(|test| baseline.first().passed(test)).filter_map(aim).collect();
    if own_pins.is_empty() || !baseline.can_select() {
        return Ok(Vec::new());
    }
    let (mut leads, short) = try_pins(trials, baseline, traced, own_pins)?;
    if !short.is_empty() {
        leads.extend(try_pins(trials, baseline, traced, short)?.0);
    }
    Ok(leads)
}

/// Gives the leads, and longer pins for the tests whose sleep began so late that these ended within it.
fn try_pins(
    trials: &mut Trials,
    baseline: &Baseline,
    traced: &Record,
    own_pins: OwnPins,
) -> Result<(Vec<Record>, OwnPins)> {
    let max = trials.subject.recipe.range.max;
    let selection = Selection::Tests(own_pins.iter().map(|(test, _)| test.clone()).collect());
    let condition = Condition { own_pins, selection, ..baseline.with_timing(Timing::Quiet) };
    let run = trials.run(&condition)?;
    let is_lead = |(test, pins): &(TestId, Vec<Pin>)| {
        run.failed(test) && pins.iter().all(|pin| pin.ms <= max) || is_broken(&run, test)
    };
    let (leads, others): (Vec<_>, Vec<_>) = condition.own_pins.into_iter().partition(is_lead);
    let lengthen = |(test, pins): (TestId, Vec<Pin>)| {
        let is_past_a_sleep = run.passed(&test) && pins.iter().any(|pin| pin.ms > max);
        let more = sleeps::shortfall_ms(&run.moments_of(&test)).filter(|_| is_past_a_sleep)?;
        Some((test, pins.into_iter().map(|pin| Pin { ms: pin.ms + more, ..pin }).collect()))
    };
    let record = |(test, pins)| Record::new(0, traced.seed, Timing::Pinned(pins), run.about(&test));
    Ok((leads.into_iter().map(record).collect(), others.into_iter().filter_map(lengthen).collect()))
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
