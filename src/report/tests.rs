//! Snapshots of the reports that users read. Review a change with `cargo insta review`.

use std::path::Path;

use super::{file, proof, stored, summary};
use crate::model::{Cause, Finding, Job, Margin, Proof, Report, Rerun, TestId, Verdict};

/// A report with a finding of each verdict.
fn sample() -> Report {
    console::set_colors_enabled(false);
    stored::read(&Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures/reports/every-verdict.json")).unwrap()
}

fn rendered(name: &str) -> String {
    file::format_of(name.as_ref()).unwrap()(&sample())
}

#[test]
fn the_terminal_report() {
    insta::assert_snapshot!(summary::text(&sample()));
}

#[test]
fn fifty_fragile_tests_fit_a_screen() {
    let fragile = sample().findings.into_iter().find(|finding| finding.verdict == Verdict::Fragile).unwrap();
    let numbered = |n: u32| Finding { test: TestId::new("a.test.js", n.to_string()), ..fragile.clone() };
    let text = summary::text(&Report { findings: (0..50).map(numbered).collect(), ..sample() });
    assert!(text.lines().count() <= 30 && text.contains("45 more"), "{text}");
}

#[test]
fn the_terminal_report_of_a_tally() {
    insta::assert_snapshot!(summary::text(&Report { command: Job::Tally, findings: Vec::new(), ..sample() }));
}

#[test]
fn the_markdown_report() {
    insta::assert_snapshot!(rendered("report.md"));
}

#[test]
fn the_junit_report() {
    insta::assert_snapshot!(rendered("report.xml"));
}

#[test]
fn the_body_of_the_html_report() {
    let page = rendered("report.html");
    insta::assert_snapshot!(page[page.find("<body>").unwrap()..page.find("<script>").unwrap()]);
}

#[test]
fn the_headlines_of_results_with_no_finding() {
    let clean = Report { findings: Vec::new(), ..sample() };
    let reports = [
        Report { cut_short: Some("--max-runs was reached".into()), ..clean.clone() },
        Report { no_evidence: Some("no delay ran".into()), ..clean.clone() },
        Report { runs: Vec::new(), ..clean.clone() },
        clean,
    ];
    insta::assert_snapshot!(reports.each_ref().map(summary::headline).join("\n"));
}

#[test]
fn the_outcomes_of_a_proof() {
    console::set_colors_enabled(false);
    let planned =
        Rerun { test: TestId::new("test/search.test.js", "keeps the newest result"), planned: 30, ..Rerun::default() };
    let log = Some(".flake-monster/logs/1-5.log".into());
    let proofs = [
        Rerun { passed: 30, ..planned.clone() },
        Rerun { passed: 3, failure: Some("expected 2, got 1".into()), log, ..planned.clone() },
        Rerun { absent: Some("it is skipped".into()), ..planned },
    ]
    .map(|after| Proof {
        cause: Cause::Timing,
        failures_before: 4,
        runs_before: 10,
        margin_before: Some(Margin::Ms(12)),
        margin_after: None,
        after,
    });
    insta::assert_snapshot!(proof::plan(&proofs[0]) + "\n" + &proofs.each_ref().map(proof::outcome).join("\n"));
}
