//! The text that ends `test`, `why`, `hunt` and `tally`.

use std::{fmt::Write, time::Duration};

use console::style;

use super::{
    frame, indented, printable,
    problems::{self, Problem},
    spell, timeline, words,
};
use crate::model::{Cause, Changed, FailOn, Finding, Job, Report, Verdict, count};

/// How many tests of a folded group are named.
const FOLDED: usize = 5;

pub fn text(report: &Report) -> String {
    let mut out = String::new();
    if report.command == Job::Tally {
        out += &table(report);
    }
    let with = |verdicts: &[Verdict]| {
        report
            .findings
            .iter()
            .filter(|finding| verdicts.contains(&finding.verdict) && !is_listed_as_old(finding))
            .collect::<Vec<_>>()
    };
    for (heading, verdicts) in [
        ("", &[Verdict::Flaky, Verdict::Latent, Verdict::Unexplained][..]),
        ("Not portable", &[Verdict::EnvironmentDependent]),
        ("Always failing, undisturbed too", &[Verdict::DeterministicFail]),
    ] {
        let findings = with(verdicts);
        if !heading.is_empty() && !findings.is_empty() {
            let _ = writeln!(out, "\n{}", style(heading).bold().underlined());
        }
        out.extend(problems::of(findings).iter().map(|problem| full(problem, report)));
    }
    out += &old(&report.findings.iter().filter(|finding| is_listed_as_old(finding)).collect::<Vec<_>>());
    out += &fragile(&with(&[Verdict::Fragile]), report);
    out += &suspects(&with(&[Verdict::Suspect]), report);
    out += &inconclusive(&with(&[Verdict::Inconclusive]));
    if let artefacts @ 1.. = with(&[Verdict::Artefact]).len() {
        let _ = writeln!(
            out,
            "\n{}: failed only under what no real machine does; nothing to fix (--report lists them)",
            count(artefacts, "artefact")
        );
    }
    out += "\n";
    out.extend(words::unmatched(report).into_iter().map(|fact| labelled("", fact)));
    out.extend(words::reach(report).map(|(_, sentence)| printable(&sentence) + "\n"));
    if let Some(reason) = &report.cut_short {
        let _ = writeln!(
            out,
            "{} {}; what is left open stays unexplained.",
            style("Cut short:").yellow().bold(),
            printable(reason)
        );
    }
    out + &style(headline(report)).bold().to_string()
}

/// One sentence on the whole result.
pub fn headline(report: &Report) -> String {
    let of = |verdict| report.findings.iter().filter(|finding| finding.verdict == verdict && !finding.is_old()).count();
    let old = report.findings.iter().filter(|finding| is_listed_as_old(finding)).count();
    let groups = [
        (Verdict::Flaky, "flaky"),
        (Verdict::Latent, "latent"),
        (Verdict::Unexplained, "unexplained"),
        (Verdict::Fragile, "fragile"),
        (Verdict::EnvironmentDependent, "not portable"),
        (Verdict::DeterministicFail, "always failing"),
    ];
    let found: Vec<_> = groups
        .iter()
        .filter(|(verdict, _)| of(*verdict) > 0)
        .map(|(verdict, word)| format!("{} {word}", of(*verdict)))
        .collect();
    let effort = format!(
        "{} ({} in all, {})",
        count(report.runs.len(), "run"),
        report.total_runs,
        spell(Duration::from_millis(report.duration_ms))
    );
    let tests = count(report.analysis.total_tests, "test");
    let undelayed = report.command == Job::Test && report.reach.is_empty() && report.analysis.total_tests == 0;
    let (sought, missed) = (report.sought, report.unmatched.len());
    let flake = if report.changed.is_some() { "new flake" } else { "flake" };
    let beside_old = if old == 0 { String::new() } else { format!(", beside {}", count(old, "old finding")) };
    match &report.no_evidence {
        None if report.command == Job::Why => {
            format!("Reproduced {} of {}, in {effort}.", sought.saturating_sub(missed), count(sought, "failure"))
        }
        _ if !found.is_empty() && report.changed.is_some() => {
            format!("New in this change, of {tests}: {}{beside_old}, in {effort}.", found.join(", "))
        }
        _ if !found.is_empty() => format!("Of {tests}: {}, in {effort}.", found.join(", ")),
        Some(_) => "No verdict: these runs are no evidence either way.".into(),
        None if report.changed.as_ref().is_some_and(Changed::affects_nothing) => "The change affects no test.".into(),
        None if report.runs.is_empty() && report.explored.is_none_or(|explored| explored.tries == 0) || undelayed => {
            "No delayed run was made.".into()
        }
        None if report.notes.iter().any(|note| note.starts_with("no delay ran")) => {
            "No test failed, but no delay ran.".into()
        }
        None if report.cut_short.is_some() => {
            format!("No {flake} showed in {tests} before the work stopped{beside_old}, in {effort}.")
        }
        None => format!("No {flake} showed in {tests}{beside_old}, in {effort}."),
    }
}

fn full(problem: &Problem, report: &Report) -> String {
    let finding = problem.lead;
    let word = finding.verdict.to_string().replace('_', " ").to_uppercase();
    let word = if finding.gates(report.fail_on) { style(word).red().bold() } else { style(word).yellow().bold() };
    let more = (!problem.others.is_empty()).then(|| format!(" and {}", count(problem.others.len(), "more test")));
    let name = style(printable(&finding.test.to_string())).bold();
    let mut out = format!("\n{word} {name}{}\n  {}.\n", more.unwrap_or_default(), words::tallies(finding));
    out += &indented(&finding.message, "  | ");
    let frames = finding.culprits.iter().map(|culprit| frame::of(culprit, console::colors_enabled()));
    for block in frames.chain(finding.story.timeline.as_ref().map(timeline::side_by_side)) {
        out.extend(block.lines().map(|line| format!("  {line}\n")));
    }
    let by_id = finding.replay_by_id().map(|command| ("Run again", command));
    out.extend(
        words::facts_of_all(problem).chain(by_id).chain(words::commands(finding)).map(|fact| labelled("  ", fact)),
    );
    out
}

fn labelled(indent: &str, (name, value): words::Fact) -> String {
    format!("{indent}{} {}\n", style(format!("{name}:")).cyan(), printable(&value))
}

fn is_listed_as_old(finding: &Finding) -> bool {
    finding.is_old() && finding.verdict < Verdict::Inconclusive
}

fn old(findings: &[&Finding]) -> String {
    if findings.is_empty() {
        return String::new();
    }
    let mut out =
        format!("\n{}: not brought by this change, and no reason to fail it.\n", count(findings.len(), "old finding"));
    for finding in findings.iter().take(FOLDED) {
        let again = finding.replay_by_id().unwrap_or(finding.replay.clone());
        let on_base = finding.on_base.as_deref().unwrap_or_default();
        out += &printable(&format!(
            "  {}: {}\n    On the base: {on_base}\n    Run again: {again}\n",
            words::verdict(finding),
            finding.test
        ));
    }
    out + &beyond_the_fold(findings)
}

/// The narrowest few, each with its margin and its line, so that many still fit a screen.
fn fragile(findings: &[&Finding], report: &Report) -> String {
    if findings.iter().all(|finding| finding.gates(report.fail_on)) || report.command == Job::Why {
        return problems::of(findings.iter().copied()).iter().map(|problem| full(problem, report)).collect();
    }
    let mut out = format!(
        "\n{}: can fail on a slow or crowded machine. --fail-on fragile gates on that, and tells more.\n",
        count(findings.len(), "fragile test")
    );
    for finding in findings.iter().take(FOLDED) {
        let margin = finding.story.margin().map(|margin| format!(" (margin: {margin})")).unwrap_or_default();
        let lines = finding.culprits.iter().map(|culprit| format!("    {} {}\n", culprit.place(), culprit.label()));
        let again = finding.replay_by_id().unwrap_or(finding.replay.clone());
        out +=
            &printable(&format!("  {}{margin}\n{}    Run again: {again}\n", finding.test, lines.collect::<String>()));
    }
    out + &beyond_the_fold(findings)
}

/// Each has its line and its replay, and no more, since most are only timers.
fn suspects(findings: &[&Finding], report: &Report) -> String {
    if findings.is_empty() {
        return String::new();
    }
    if report.fail_on == FailOn::Any || report.command == Job::Why {
        return problems::of(findings.iter().copied()).iter().map(|problem| full(problem, report)).collect();
    }
    let mut out = format!(
        "\n{}: failed only with one timer late alone. That is a race only if the timer stands in for real work.\n",
        count(findings.len(), "suspect")
    );
    for finding in findings.iter().take(FOLDED) {
        let places: Vec<_> =
            finding.culprits.iter().map(|one| format!(" (the wait at {}:{})", one.file, one.line)).collect();
        out += &printable(&format!("  {}{}\n    Replay: {}\n", finding.test, places.concat(), finding.replay));
    }
    out + &beyond_the_fold(findings)
}

fn beyond_the_fold(findings: &[&Finding]) -> String {
    match findings.len().saturating_sub(FOLDED) {
        0 => String::new(),
        more => format!("  and {more} more (--report lists them)\n"),
    }
}

fn inconclusive(findings: &[&Finding]) -> String {
    if findings.is_empty() {
        return String::new();
    }
    let mut out = format!(
        "\n{}: failed, but no cause that we can name reproduces it\n",
        count(findings.len(), "inconclusive result")
    );
    out.extend(findings.iter().take(FOLDED).map(|finding| {
        let when = if finding.cause == Cause::Parallel { " (only beside other runs of the suite)" } else { "" };
        format!("  {}{when}\n", printable(&finding.test.to_string()))
    }));
    out + &beyond_the_fold(findings)
}

/// Passes and failures for each test, and the overall rate.
fn table(report: &Report) -> String {
    const STABLE_SHOWN: usize = 30;
    let (analysis, runs) = (&report.analysis, report.runs.len());
    let flaky = analysis.flaky_tests.iter().map(|one| (one.passed_runs.len(), one.failed_runs.len(), &one.test));
    let broken =
        analysis.always_failing_tests.iter().map(|one| (0, runs.saturating_sub(one.missed_runs.len()), &one.test));
    let stable = analysis
        .stable_tests
        .iter()
        .take(STABLE_SHOWN)
        .map(|one| (runs.saturating_sub(one.missed_runs.len()), 0, &one.test));
    let mut out = String::from("\nPassed  Failed  Test\n");
    out.extend(
        flaky
            .chain(broken)
            .chain(stable)
            .map(|(passed, failed, test)| format!("{passed:>6}  {failed:>6}  {}\n", printable(&test.to_string()))),
    );
    if analysis.stable_tests.len() > STABLE_SHOWN {
        let _ = writeln!(out, "{:16}and {} more that never failed", "", analysis.stable_tests.len() - STABLE_SHOWN);
    }
    let seeds: Vec<_> = report.runs.iter().filter(|row| row.total_failed > 0).map(|row| row.seed.to_string()).collect();
    let kind = if report.runs.iter().any(|row| row.varied.is_some()) { "shuffled " } else { "" };
    let _ = writeln!(
        out,
        "\n{}/{runs} {kind}runs failed ({:.0}%)",
        seeds.len(),
        100.0 * seeds.len() as f64 / runs.max(1) as f64
    );
    if !seeds.is_empty() {
        let _ = writeln!(out, "Failing seeds: {}", seeds.join(", "));
    }
    out
}
