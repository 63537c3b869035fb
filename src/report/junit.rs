//! A report as JUnit XML: a suite per test file, and a case per test.
//!
//! CI servers fail a build on `<failure>`, so a finding that does not count against the suite is `<skipped>`.

use std::{collections::BTreeMap, time::Duration};

use quick_junit::{NonSuccessKind, TestCase, TestCaseStatus, TestSuite};

use super::{frame, printable, summary::headline, timeline, words};
use crate::model::{Finding, Report, TestId};

/// Of the report, and of the suite for what belongs to no file.
const NAME: &str = "flake-monster";

pub fn document(report: &Report) -> String {
    let mut statuses: BTreeMap<_, _> = report.analysis.tests().map(|test| (test, TestCaseStatus::success())).collect();
    statuses.extend(report.findings.iter().map(|finding| (&finding.test, status(finding, report))));

    let mut suites = BTreeMap::from([(NAME, campaign(report))]);
    for (test, status) in statuses {
        let file = if test.file.is_empty() { NAME } else { &test.file };
        let mut case = TestCase::new(text(&TestId { file: String::new(), ..test.clone() }.to_string()), status);
        case.set_classname(text(file));
        suites.entry(file).or_insert_with(|| TestSuite::new(text(file))).add_test_case(case);
    }
    let mut xml = quick_junit::Report::new(NAME);
    xml.add_test_suites(suites.into_values()).set_time(Duration::from_millis(report.duration_ms));
    xml.to_string().expect("text is written to memory")
}

fn status(finding: &Finding, report: &Report) -> TestCaseStatus {
    let mut status = if words::counts(finding, report) {
        TestCaseStatus::non_success(NonSuccessKind::Failure)
    } else {
        TestCaseStatus::skipped()
    };
    let frames = finding.culprits.iter().map(|culprit| frame::of(culprit, false));
    let frames = frames.chain(finding.story.timeline.as_ref().map(timeline::side_by_side));
    let facts = lines(words::facts(finding).chain(words::commands(finding)));
    let parts: Vec<_> = [finding.message.trim_end().to_owned()].into_iter().chain(frames).chain([facts]).collect();
    status
        .set_type(finding.verdict.to_string())
        .set_message(format!("{}: {}", words::verdict(finding), words::evidence(finding)))
        .set_description(text(&parts.join("\n\n")));
    status
}

/// Speaks for the whole campaign, so that one which proved nothing does not show as all green.
fn campaign(report: &Report) -> TestSuite {
    let mut suite = TestSuite::new(NAME);
    let facts = lines(words::caveats(report).into_iter().chain(words::reach(report)));
    suite.set_system_out(text(&format!("{}\n{facts}", headline(report))));
    for (name, reason, mut status) in [
        ("the runs are evidence", &report.no_evidence, TestCaseStatus::non_success(NonSuccessKind::Error)),
        ("the campaign ran to its end", &report.cut_short, TestCaseStatus::skipped()),
    ] {
        let Some(reason) = reason else { continue };
        status.set_message(text(reason));
        let mut case = TestCase::new(name, status);
        case.set_classname(NAME);
        suite.add_test_case(case);
    }
    suite
}

fn lines(facts: impl Iterator<Item = words::Fact>) -> String {
    facts.map(|(label, text)| format!("{label}: {text}\n")).collect()
}

/// XML has no way to spell control characters, nor these two.
fn text(text: &str) -> String {
    printable(text).replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}")
}
