//! Before a suite is said to fail undisturbed, it is run with nothing of ours loaded.

use std::collections::BTreeSet;

use anyhow::Result;

use super::Trials;
use crate::{
    analysis::effort,
    model::{Condition, Fact, Finding, Run, RunnerChoice, Selection, TestId, Verdict, listed},
};

/// Goes on without our hooks if no test can pass with them, and the suite passes without. True if it does.
pub fn fall_back(trials: &mut Trials, condition: &Condition, first: &Run) -> Result<bool> {
    let plain = Condition::default().with_selection(condition.selection.clone());
    let is_dead = |run: &Run| run.tests().all(|test| !run.passed(test) && (!run.parsed || test.name == test.file));
    if plain.selection != Selection::All || !is_dead(first) || !may_be_ours(trials, first) {
        return Ok(false);
    }
    for round in 0..effort::BARE_RUNS {
        if round > 0 && !is_dead(&trials.run(&plain)?) || !passes_bare(trials)? {
            return Ok(false);
        }
    }
    trials.injection.exclusions.hooks = true;
    trials.note(format!(
        "the suite passes by itself and fails with our hooks loaded, which is our fault, so they are left out (--runner none). \
         Delays in the sources still work, but tests cannot be picked out or reordered, and retries stay on. The log is {}",
        first.log
    ));
    Ok(true)
}

/// The tests that always fail, if that is only because our hooks are loaded.
pub fn find(trials: &mut Trials, asked: &Selection, first: &Run, findings: &[Finding]) -> Result<BTreeSet<TestId>> {
    let broken = findings.iter().filter(|finding| finding.verdict == Verdict::DeterministicFail);
    let broken: BTreeSet<_> = broken.map(|finding| finding.test.clone()).collect();
    if broken.is_empty() || *asked != Selection::All || !may_be_ours(trials, first) {
        return Ok(BTreeSet::new());
    }
    let mut passes = 0;
    let result = (|| {
        while passes < effort::BARE_RUNS && passes_bare(trials)? {
            passes += 1;
        }
        Ok(())
    })();
    trials.until_stopped(result)?;
    if passes < effort::BARE_RUNS {
        return Ok(BTreeSet::new());
    }
    let names: Vec<_> = broken.iter().map(ToString::to_string).collect();
    trials.note(format!(
        "these tests pass by themselves and fail with our hooks loaded, which is our fault, so they are not judged: {}. \
         --runner none judges the whole command without the hooks",
        listed(&names)
    ));
    Ok(broken)
}

/// Without our hooks only the exit code tells, and a pipe or the user's retries would hide a true failure from that.
fn may_be_ours(trials: &Trials, run: &Run) -> bool {
    run.exit_code != Some(0) && !run.facts.contains(&Fact::Retries) && trials.recipe().runner != RunnerChoice::None
}

fn passes_bare(trials: &mut Trials) -> Result<bool> {
    trials.injection.exclusions.hooks = true;
    let run = trials.run(&Condition::default());
    trials.injection.exclusions.hooks = false;
    Ok(run?.exit_code == Some(0))
}
