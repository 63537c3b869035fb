//! Puts the runs and the findings of a job into its report.

use super::scan::Record;
use crate::{
    analysis::{self, History},
    model::{Finding, Report, Verdict},
};

/// Fills in the runs, the table of tests and the findings, worst first.
pub fn run(report: Report, records: &[Record], mut findings: Vec<Finding>) -> Report {
    findings.sort_by(|a, b| {
        a.verdict.cmp(&b.verdict).then(b.confidence.total_cmp(&a.confidence)).then(a.test.cmp(&b.test))
    });
    let mut history = History::default();
    records.iter().for_each(|record| history.add_run(record.index, &record.run));
    let broken = findings
        .iter()
        .filter(|finding| finding.verdict == Verdict::DeterministicFail)
        .map(|finding| finding.test.clone())
        .collect();
    let runs = records.iter().map(|record| analysis::row(record.index, record.seed, &record.run)).collect();
    Report { runs, analysis: history.analysis(&broken), findings, ..report }
}
