//! Does to a test of the base commit just what broke it today.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use crate::{
    analysis::{lineage::Lineage, novelty},
    model::{Condition, Finding, Line, Margin, Pin, Place, Recipe, Run, Selection, TestId, Timing, Verdict},
    trials::{
        Trials,
        baseline::Baseline,
        control::{self, Cleared},
    },
};

/// The tests that a finding names, its own first.
pub fn tests_of(finding: &Finding) -> impl Iterator<Item = &TestId> {
    let company = finding.trigger.condition.selection.tests();
    [&finding.test].into_iter().chain(&finding.polluter).chain(&finding.needs).chain(company)
}

/// The part of the base that the replays of `findings` run.
pub fn company(findings: &[&mut Finding], lineage: &Lineage) -> Selection {
    let mut files = BTreeSet::new();
    for finding in findings {
        files.extend(tests_of(finding).flat_map(|test| lineage.homes(test)));
        match &finding.trigger.condition.selection {
            Selection::All => return Selection::All,
            Selection::Files(own) => {
                files.extend(own.iter().filter_map(|file| lineage.old_path(file)).map(String::from))
            }
            Selection::Tests(_) | Selection::Sequence(_) => {}
        }
    }
    if files.contains("") { Selection::All } else { Selection::Files(Vec::from_iter(files)) }
}

/// The finding's own condition in the base's tests and lines, and as harsh as an old flake may need. Nothing if the change
/// wrote a line that it pins.
pub fn condition(
    finding: &Finding,
    lineage: &Lineage,
    pairs: &BTreeMap<TestId, TestId>,
    recipe: &Recipe,
) -> Option<Condition> {
    let (mut condition, margin) = (finding.trigger.condition.clone(), novelty::widest_old_margin(finding, recipe));
    let paired = |tests: &[TestId]| tests.iter().filter_map(|test| pairs.get(test)).cloned().collect();
    condition.selection = match &condition.selection {
        Selection::All => Selection::All,
        Selection::Files(files) => {
            let own = pairs.get(&finding.test).map(|old| old.file.as_str());
            let files: BTreeSet<_> = files.iter().filter_map(|file| lineage.old_path(file)).chain(own).collect();
            Selection::Files(files.into_iter().map(String::from).collect())
        }
        Selection::Tests(tests) => Selection::Tests(paired(tests)),
        Selection::Sequence(tests) => Selection::Sequence(paired(tests)),
    };
    if let Timing::Pinned(pins) = &mut condition.timing {
        for Pin { place: Place { file, line, .. }, .. } in pins.iter_mut() {
            Line { file: *file, line: *line } = lineage.old_line(&Line { file: file.clone(), line: *line })?;
        }
        if let ([pin], Some(Margin::Ms(ms))) = (&mut pins[..], margin) {
            pin.ms = ms;
        }
    }
    if let Some(Margin::Slowdown(factor)) = margin {
        condition.slowdown = Some(factor);
    }
    Some(condition)
}

/// Whether `old` fails in any of `runs` runs, for as real a reason as today's test did.
pub fn fails(
    trials: &mut Trials,
    (baseline, cleared): (&mut Baseline, &mut Cleared),
    (finding, old): (&Finding, &TestId),
    condition: &Condition,
    runs: u32,
) -> Result<bool> {
    let needs_real_holds = matches!(finding.verdict, Verdict::Flaky | Verdict::Fragile);
    let subject = trials.subject;
    let is_real = |run: &Run| run.holds.iter().all(|hold| hold.unreal.is_none() && !subject.is_forced_hold(hold));
    for _ in 0..runs {
        let run = control::checked_run(trials, baseline, cleared, condition)?;
        if run.failed(old) {
            return Ok(!needs_real_holds || is_real(&run));
        }
    }
    Ok(false)
}
