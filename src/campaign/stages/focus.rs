//! Leaves out of later runs the test files that do nothing which can be disturbed.

use std::collections::BTreeSet;

use anyhow::Result;

use crate::{
    analysis::effort,
    model::{Fact, Run, Selection, TestId, Timing, count},
    trials::{Trials, baseline::Baseline},
};

/// `traced` is a disturbed run of all that the job runs. True if the rest has now passed with our text in and no delay.
pub fn run(trials: &mut Trials, baseline: &mut Baseline, traced: &Run) -> Result<bool> {
    let files: BTreeSet<_> = baseline.first().tests().map(|test| &test.file).collect();
    let is_whole_files = !matches!(baseline.condition.selection, Selection::Tests(_) | Selection::Sequence(_));
    // A child process or a page does not say which file it works for.
    if !baseline.can_select() || !is_whole_files || files.contains(&String::new()) || !is_all_attributed(traced) {
        return Ok(false);
    }
    let unsettled = baseline.first().tests().filter(|test| !traced.passed(test) || baseline.count(test).failures > 0);
    let kept: BTreeSet<_> = unsettled.map(|test| &test.file).chain(&traced.busy_files).collect();
    let idle = files.difference(&kept).count();
    if !effort::is_worth_leaving_out(idle, files.len()) {
        return Ok(false);
    }
    let (all, part) = (files.len(), Selection::Files(kept.into_iter().cloned().collect()));
    let run = trials.run(&baseline.with_timing(Timing::Quiet).with_selection(part.clone()))?;
    let is_steady = |test: &&TestId| baseline.count(test).failures == 0;
    let lacks_a_pass = baseline.first().tests().filter(is_steady).any(|test| part.holds(test) && !run.passed(test));
    if lacks_a_pass || run.failures().any(|test| is_steady(&test)) {
        return Ok(false);
    }
    trials.note(format!(
        "{idle} of {} had nothing to disturb, and {} left out after the first seed",
        count(all, "test file"),
        if idle == 1 { "was" } else { "were" }
    ));
    baseline.keep_to(part, run);
    Ok(true)
}

fn is_all_attributed(run: &Run) -> bool {
    !run.busy_files.is_empty() && !run.busy_files.contains("") && !run.facts.contains(&Fact::Browser)
}
