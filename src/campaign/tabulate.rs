//! Puts the runs and the findings of a job into its report.

use std::{borrow::Cow, collections::BTreeSet};

use crate::{
    analysis::{self, History},
    model::{Finding, Report, Run, RunRow, TestId},
    search::explore::seeds::Row,
};

/// Fills in the runs, the table of tests and the findings, worst first. `usual` has tests that the rows may lack, and the
/// `unjudged` tests are in none of them.
pub fn run(
    report: Report,
    usual: &Run,
    rows: &[Row],
    mut findings: Vec<Finding>,
    unjudged: &BTreeSet<TestId>,
) -> Report {
    findings.retain(|finding| !unjudged.contains(&finding.test));
    Finding::sort(&mut findings, report.settings.range.max);
    let mut history = History::default();
    history.add_tests(usual.tests().filter(|test| usual.passed(test) && !unjudged.contains(test)));
    let mut runs = Vec::new();
    for Row { index, seed, varied, run } in rows {
        let mut run = Cow::Borrowed(run.as_ref());
        unjudged.iter().for_each(|test| drop(run.to_mut().results.remove(test)));
        history.add_run(*index, &run);
        runs.push(RunRow { varied: varied.clone(), ..analysis::row(*index, *seed, &run) });
    }
    Report { runs, analysis: history.analysis(&findings), findings, ..report }
}
