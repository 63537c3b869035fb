//! Puts the runs and the findings of a job into its report.

use std::{borrow::Cow, collections::BTreeSet};

use super::scan::Record;
use crate::{
    analysis::{self, History},
    model::{Finding, Report, TestId, Verdict},
};

/// Fills in the runs, the table of tests and the findings, worst first. The `unjudged` tests are in none of them.
pub fn run(report: Report, records: &[Record], mut findings: Vec<Finding>, unjudged: &BTreeSet<TestId>) -> Report {
    findings.retain(|finding| !unjudged.contains(&finding.test));
    findings.sort_by(|a, b| {
        a.verdict.cmp(&b.verdict).then(b.confidence.total_cmp(&a.confidence)).then(a.test.cmp(&b.test))
    });
    let mut history = History::default();
    let mut runs = Vec::new();
    for record in records {
        let mut run = Cow::Borrowed(&record.run);
        unjudged.iter().for_each(|test| drop(run.to_mut().results.remove(test)));
        history.add_run(record.index, &run);
        runs.push(analysis::row(record.index, record.seed, &run));
    }
    let broken = findings
        .iter()
        .filter(|finding| finding.verdict == Verdict::DeterministicFail)
        .map(|finding| finding.test.clone())
        .collect();
    Report { runs, analysis: history.analysis(&broken), findings, ..report }
}
