//! Finds, by bisection, the other test in a fault of order.

use anyhow::Result;

use crate::{
    analysis::{bisect, order},
    model::{Cause, Event, Finding, Run, Selection, TestId},
    trials::{Trials, baseline::Baseline},
};

/// Names the other test in each finding of order, for as long as the runs last.
pub fn find_all(trials: &mut Trials, baseline: &Baseline, findings: &mut [Finding]) -> Result<()> {
    let mut of_order = findings.iter_mut().filter(|finding| finding.cause == Cause::Order);
    let result = of_order.try_for_each(|finding| find(trials, baseline, finding));
    trials.until_stopped(result)
}

/// A test that passes alone is a victim of one before it. One that fails alone needs another to run first.
fn find(trials: &mut Trials, baseline: &Baseline, finding: &mut Finding) -> Result<()> {
    let Selection::Sequence(failing) = finding.trigger.condition.selection.clone() else { return Ok(()) };
    let test = finding.test.clone();
    trials.emit(Event::Explaining(test.clone()));
    let usual = order::by_file(&baseline.first().order);
    let before = |order: &[TestId]| order.iter().take_while(|other| **other != test).cloned().collect::<Vec<_>>();
    let sequence = |earlier: &[TestId]| Selection::Sequence([earlier, std::slice::from_ref(&test)].concat());
    let mut after =
        |earlier: &[TestId]| -> Result<Run> { trials.run(&baseline.condition.with_selection(sequence(earlier))) };

    let earlier = if after(&[])?.failed(&test) {
        // If the usual order is the failing one, what it needs comes later there.
        let helpers =
            if failing == usual { before(&usual.iter().rev().cloned().collect::<Vec<_>>()) } else { before(&usual) };
        finding.needs = bisect(helpers, |some| after(some).map(|run| run.passed(&test)))?.pop();
        Vec::new()
    } else {
        let polluters = bisect(before(&failing), |some| after(some).map(|run| run.failed(&test)))?;
        if polluters.is_empty() {
            return Ok(());
        }
        finding.polluter = polluters.last().cloned();
        polluters
    };
    finding.trigger.condition.selection = sequence(&earlier);
    finding.trigger.shuffle = None;
    Ok(())
}
