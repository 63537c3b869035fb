//! Parts the run of a shared process into one run for each execution of each test.

use std::collections::HashMap;

use crate::model::{Run, TestId};

/// By test, as traces name it, and execution.
pub type Parts = HashMap<(TestId, u32), Run>;

/// Traces do not tell twins apart.
pub fn as_traced(test: &TestId) -> TestId {
    TestId { occurrence: 0, ..test.clone() }
}

/// Gives each of `parts` a copy of its holds, and moves its moments and chances there.
pub fn share_out(run: &mut Run, parts: &mut Parts) {
    fn part_of<'p>(parts: &'p mut Parts, during: &Option<TestId>, execution: u32) -> Option<&'p mut Run> {
        parts.get_mut(&(during.clone()?, execution))
    }
    for hold in &run.holds {
        if let Some(part) = part_of(parts, &hold.during, hold.execution) {
            part.holds.push(hold.clone());
        }
    }
    for moment in std::mem::take(&mut run.moments) {
        let owner = part_of(parts, &moment.during, moment.execution).unwrap_or(run);
        owner.moments.push(moment);
    }
    for chance in std::mem::take(&mut run.chances) {
        let owner = part_of(parts, &chance.during, chance.execution).unwrap_or(run);
        owner.chances.push(chance);
    }
}

/// Drops the traces from which no lead can start. One hold stays, to show that the run was disturbed.
pub fn keep_failing_traces(run: &mut Run) {
    let files: Vec<_> = run.failures().map(|test| test.file.clone()).collect();
    let bears = |during: &Option<TestId>| {
        files.iter().any(|file| file.is_empty() || during.as_ref().is_none_or(|during| during.file == *file))
    };
    run.moments.retain(|moment| bears(&moment.during));
    run.moments.shrink_to_fit();
    if files.is_empty() {
        run.holds.truncate(1);
        run.holds.shrink_to_fit();
    }
}
