//! Ends the quick searches in runs that they share, and makes each result once more just as its replay will.

use std::collections::BTreeMap;

use anyhow::Result;

use super::{
    confirm::{Realism, SeededRuns},
    explain::{self, Explanation, Explanations},
    inquiries::{Found, Inquiries, Lead},
    narrow::Pinned,
    probes::Probes,
    scan,
};
use crate::{
    analysis::{effort, holds},
    model::{Condition, Event, Run, Selection, TestId, Timing},
};

type WiderScopes = BTreeMap<TestId, Selection>;

/// Adds the explanations that it can. The thorough search takes the other tests.
pub fn run(
    probes: &mut Probes,
    seeded: &SeededRuns,
    inquiries: &mut Inquiries,
    explanations: &mut Explanations,
) -> Result<()> {
    for test in seeded.failing_tests(probes.baseline.runs()).into_iter().filter(|test| !explanations.contains_key(test))
    {
        let leads = seeded.records().filter(|record| record.run.failed(&test));
        let best = leads.min_by_key(|lead| (seeded.realism(lead, &test), holds::during(&lead.run, &test).count()));
        let Some(record) = best.filter(|lead| seeded.realism(lead, &test) != Realism::Forced) else { continue };
        let late_timers = seeded.natural(&test).failures == 0;
        if late_timers && !seeded.confirmed {
            continue;
        }
        let earlier_passes = scan::passes_before_failing(seeded.scan, &test);
        inquiries.open(probes.trials.subject, probes.baseline, &test, Lead { record, earlier_passes, late_timers });
    }
    let wider = wider_scopes(probes, &inquiries.tests())?;
    ask_until_answered(probes, inquiries, &wider)?;

    let mut by_culprit: BTreeMap<_, Vec<Found>> = BTreeMap::new();
    for one in inquiries.take_found() {
        by_culprit.entry((one.culprit.pin(), wider.contains_key(&one.test))).or_default().push(one);
    }
    for group in by_culprit.values() {
        let selection = scope_of(probes, group.iter().map(|one| one.test.clone()).collect(), &wider);
        replay(probes, seeded, group, selection, explanations)?;
    }
    Ok(())
}

/// What must run for each of `tests` to pass, where these tests alone are not enough.
fn wider_scopes(probes: &mut Probes, tests: &[TestId]) -> Result<WiderScopes> {
    let together = Selection::Tests(tests.to_vec());
    let mut needy = Vec::new();
    for test in tests {
        if !probes.passes_in(test, &together)? {
            needy.push(test.clone());
        }
    }
    let (files, whole) = (probes.files_of(&needy), probes.whole());
    let mut scope = |test: TestId| {
        let scope = if probes.passes_in(&test, &files)? { &files } else { whole };
        probes.passes_in(&test, scope)?;
        Ok((test, scope.clone()))
    };
    needy.into_iter().map(&mut scope).collect()
}

/// The least that must run for all of `tests` to be able to pass.
fn scope_of(probes: &Probes, tests: Vec<TestId>, wider: &WiderScopes) -> Selection {
    let needed: Vec<_> = tests.iter().filter_map(|test| wider.get(test)).collect();
    match needed.first() {
        None => Selection::Tests(tests),
        Some(&files) if needed.iter().all(|scope| *scope == files) && tests.iter().all(|test| files.holds(test)) => {
            files.clone()
        }
        Some(_) => probes.whole().clone(),
    }
}

fn ask_until_answered(probes: &mut Probes, inquiries: &mut Inquiries, wider: &WiderScopes) -> Result<()> {
    let mut announced = false;
    loop {
        let own_pins = inquiries.questions();
        let tests: Vec<_> = own_pins.iter().map(|(test, _)| test.clone()).collect();
        if tests.is_empty() {
            return Ok(());
        }
        if !std::mem::replace(&mut announced, true) {
            probes.trials.foresee(effort::explaining_estimate(probes.trials.last_run_took(), 1) / 2);
            tests.iter().for_each(|test| probes.trials.emit(Event::Explaining(test.clone())));
        }
        let quiet = probes.baseline.with_timing(Timing::Quiet);
        let selection = scope_of(probes, tests, wider);
        inquiries.hear(&mut probes.trials.run(&Condition { own_pins, selection, ..quiet })?);
    }
}

/// The tests of `group` have one culprit, and so one replay.
fn replay(
    probes: &mut Probes,
    seeded: &SeededRuns,
    group: &[Found],
    selection: Selection,
    explanations: &mut Explanations,
) -> Result<()> {
    let culprits = vec![group[0].culprit.clone()];
    let run = probes.run_pinned(&culprits, &selection)?;
    // Another failure here may only show that the test needs one that no longer runs before it.
    for one in group.iter().filter(|one| fails_alike(&one.test, &run, &one.runs[0])) {
        let runs = one.runs.iter().chain([&run]).cloned().collect();
        let pinned =
            Pinned { other_passes: one.other_passes, ..Pinned::new(selection.clone(), culprits.clone(), runs) };
        let explanation = Explanation::of(pinned);
        if explain::evidence(probes, seeded, &one.test, Some(&explanation)).blames_a_line() {
            explain::settle(probes, seeded, &one.test, explanation, explanations);
        }
    }
    Ok(())
}

fn fails_alike(test: &TestId, run: &Run, other: &Run) -> bool {
    let place = |run: &Run| run.failure(test).map(|failure| (failure.line_in(test).cloned(), failure.time_limit));
    place(run) == place(other)
}
