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
    model::{Condition, Event, Pin, Run, Selection, TestId, Timing},
};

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
    ask_until_answered(probes, inquiries)?;

    let found: Vec<_> = inquiries.take_found();
    let together = Selection::Tests(found.iter().map(|one| one.test.clone()).collect());
    let mut by_culprit: BTreeMap<Pin, Vec<Found>> = BTreeMap::new();
    for one in found {
        if probes.passes_in(&one.test, &together)? {
            by_culprit.entry(one.culprit.pin()).or_default().push(one);
        }
    }
    by_culprit.values().try_for_each(|group| replay(probes, seeded, group, explanations))
}

fn ask_until_answered(probes: &mut Probes, inquiries: &mut Inquiries) -> Result<()> {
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
        inquiries.hear(&mut probes.trials.run(&Condition { own_pins, selection: Selection::Tests(tests), ..quiet })?);
    }
}

/// The tests of `group` have one culprit, and so one replay.
fn replay(probes: &mut Probes, seeded: &SeededRuns, group: &[Found], explanations: &mut Explanations) -> Result<()> {
    let selection = Selection::Tests(group.iter().map(|one| one.test.clone()).collect());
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
