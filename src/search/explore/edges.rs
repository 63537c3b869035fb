//! The flips of a browser test. The runtime chooses its chances and their lengths, in `runtime/page/offers.cjs`.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use super::{
    flips::{Family, Flip},
    tries::{self, Allowance},
};
use crate::{
    analysis::effort,
    model::{At, Happening, Moment, Phase, Run, TestId, count},
    search::{
        case::Cases,
        experiment::{Experiment, Input, Observation},
        lab::{Lab, Purpose},
        shrink::scope,
    },
};

/// How many tries let late answers land in what the test has typed.
const LANDINGS: usize = 2;

/// Nothing for a test that drives no page.
pub fn flips(control: &Run) -> Vec<Flip> {
    let chances = control.chances.iter().filter(|chance| chance.target.is_an_edge());
    let flips = chances.filter_map(|chance| {
        let phase = chance.target.phase()?;
        let span_ms = (phase == Phase::LateRequest).then_some(chance.span_ms);
        Some(Flip { family: Family::Edge(phase), pins: vec![chance.at(chance.ms?)], span_ms })
    });
    // A test that several projects run has each chance once for each.
    let mut seen = BTreeSet::new();
    let mut is_new = |At { target, call, .. }: &At| seen.insert((target.clone(), *call));
    let mut flips: Vec<_> = flips.filter(|flip| flip.pins.iter().all(&mut is_new)).collect();
    flips.sort_by_key(|flip| flip.family);
    flips
}

/// For a try that passed: each request that was still held while the test typed, with the last such step.
pub fn landings(pins: &[At], tried: &Run) -> Vec<Flip> {
    let landing = |late: &At| {
        let is_its = |moment: &Moment, what| {
            (moment.what, moment.target.as_ref(), moment.call) == (what, Some(&late.target), late.call)
        };
        let from_the_hold = tried.moments.iter().skip_while(|moment| !is_its(moment, Happening::Held));
        let meanwhile = from_the_hold.take_while(|moment| !is_its(moment, Happening::Released));
        let inputs = meanwhile.filter_map(|moment| Some((moment.target.clone()?, moment.call)));
        let (target, call) = inputs.filter(|(target, _)| target.phase() == Some(Phase::AnswerLands)).last()?;
        Some(Flip { family: Family::Pair, pins: vec![late.clone(), At { target, call, ms: late.ms }], span_ms: None })
    };
    pins.iter().filter(|at| at.target.phase() == Some(Phase::LateRequest)).filter_map(landing).take(LANDINGS).collect()
}

/// A suite may point at a shared server, whose owner should know what is coming.
pub fn announce_tries(lab: &Lab<'_, '_>, controls: &BTreeMap<TestId, Observation>) {
    let tries_of = |control: &Observation| {
        tries::share_out(flips(&control.run), Allowance::Sparing(effort::PAGE_TRIES), 0).0.len()
    };
    let all: Vec<_> = controls.values().map(tries_of).filter(|tries| *tries > 0).collect();
    if let Some(most) = all.iter().max() {
        lab.note(format!(
            "{} will now run {} against the servers, each at most {most}. One that types into a form can get two more, and one that fails about ten",
            count(all.len(), "browser test"),
            count(all.iter().sum(), "time"),
        ));
    }
}

/// A control sends a page's requests through a route, which turns the browser's cache off. A test that passed untouched
/// and never does so is left alone. This gives those tests.
pub fn set_aside_what_minds_routing(
    lab: &Lab<'_, '_>,
    cases: &mut Cases,
    tests: &[TestId],
    controls: &BTreeMap<TestId, Observation>,
) -> Result<Vec<TestId>> {
    let is_doubtful = |test: &&TestId| !controls.contains_key(test) && lab.baseline().count(test).failures == 0;
    let mut doubtful: Vec<_> = tests.iter().filter(|_| lab.has_edges()).filter(is_doubtful).cloned().collect();
    let has_passed_routed = |test: &TestId| lab.ledger().of(test).any(|one| one.start > 0 && one.run.passed(test));
    lab.work_on(cases, &doubtful, async |case| {
        let control = Experiment::control(&case.test, &scope::its_file(lab, &case.test));
        for _ in 1..effort::LEAST_FAILURES {
            if !has_passed_routed(&case.test) {
                lab.observe(control.clone(), Purpose::Steer).await?;
            }
        }
        Ok(())
    })?;
    doubtful.retain(|test| !has_passed_routed(test) && lab.ledger().undisturbed_count(test).failures > 0);
    for test in &doubtful {
        lab.set_aside(test, &Input::CONTROL);
        lab.note(format!(
            "{test} is not explored: it fails whenever its requests are routed, which turns the browser's cache off"
        ));
    }
    Ok(doubtful)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::HoldTarget;

    #[test]
    fn an_answer_lands_after_the_last_input_that_it_was_held_over() {
        let request =
            HoldTarget::Request { file: "a.js".into(), line: 1, phase: Phase::LateRequest, name: "GET /".into() };
        let step = |line, phase| HoldTarget::Io { file: "a.js".into(), line, phase };
        let moment = |(what, target): (Happening, HoldTarget)| {
            let (at_ms, unreal, slept_ms, origin, during, execution) = Default::default();
            Moment { what, target: Some(target), call: 1, at_ms, unreal, slept_ms, origin, during, execution }
        };
        let trace = [
            (Happening::Held, request.clone()),
            (Happening::Ended, step(2, Phase::AnswerLands)),
            (Happening::Ended, step(3, Phase::AnswerLands)),
            (Happening::Ended, step(4, Phase::LateStep)),
            (Happening::Released, request.clone()),
            (Happening::Ended, step(5, Phase::AnswerLands)),
        ];
        let pins = [At { target: request, call: 1, ms: 1000 }];
        let found = landings(&pins, &Run { moments: trace.map(moment).into(), ..Run::default() });
        assert_eq!(Vec::from_iter(found.iter().map(|flip| &flip.pins[1].target)), [&step(3, Phase::AnswerLands)]);
        assert_eq!(landings(&pins, &Run::default()), []);
    }
}
