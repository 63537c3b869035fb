//! A report as GitHub's Markdown, for job summaries and pull-request comments.
//!
//! Users' text never becomes markup, a link or a mention. What matters most comes first, as a comment may be cut.

use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::{
    frame, indented, printable,
    problems::{self, Problem},
    summary::headline,
    timeline, words,
};
use crate::model::{Finding, Report, Verdict, count};

/// How many findings the table lists. Each is in a section, listed or not.
const ROWS: usize = 50;

pub fn document(report: &Report) -> String {
    let mut blocks = vec!["## flake-monster".into(), format!("**{}**", headline(report))];
    let caveats = list(words::caveats(report).into_iter().chain(words::reach(report)));
    let told =
        |findings: &[&Finding]| problems::of(findings.iter().copied()).iter().flat_map(section).collect::<Vec<_>>();
    let all: Vec<_> = report.findings.iter().collect();
    if report.changed.is_some() {
        let leads = |finding: &&Finding| {
            !finding.is_excused() && finding.verdict <= Verdict::Unexplained || words::counts(finding, report)
        };
        let (new, rest): (Vec<_>, Vec<_>) = all.into_iter().partition(leads);
        blocks.extend(told(&new));
        blocks.push(caveats);
        if !rest.is_empty() {
            blocks.push(format!("<details><summary>{}</summary>", count(rest.len(), "old, known or mild finding")));
            blocks.extend([table(&rest)].into_iter().chain(told(&rest)).chain(["</details>".into()]));
        }
    } else {
        blocks.extend([caveats, table(&all)].into_iter().chain(told(&all)));
    }
    blocks.retain(|block| !block.is_empty());
    blocks.join("\n\n") + "\n"
}

fn table(findings: &[&Finding]) -> String {
    if findings.is_empty() {
        return String::new();
    }
    let rows = findings.iter().take(ROWS).map(|finding| {
        let places: Vec<_> =
            finding.culprits.iter().map(|culprit| format!("{}:{}", culprit.file, culprit.line)).collect();
        format!(
            "\n| {} | {} | {}/{} | {} | {} | {} |",
            words::verdict(finding),
            text(&finding.test.to_string()),
            finding.trigger.failures,
            finding.trigger.runs,
            finding.cause,
            finding.story.margin().map(|margin| margin.to_string()).unwrap_or_default(),
            text(&places.join(", "))
        )
    });
    let more = (findings.len() > ROWS).then(|| format!("\n| | and {} more | | | | |", findings.len() - ROWS));
    let head = "| Verdict | Test | Failed | Cause | Margin | Culprit |\n|---|---|---|---|---|---|";
    [head.into()].into_iter().chain(rows).chain(more).collect()
}

fn section(problem: &Problem) -> Vec<String> {
    let finding = problem.lead;
    let heading = format!("### {}: {}", words::verdict(finding), text(&finding.test.to_string()));
    let mut blocks = vec![heading, words::evidence(finding), fenced("text", &indented(&finding.message, ""))];
    blocks.extend(finding.culprits.iter().map(|culprit| fenced("text", &frame::of(culprit, false))));
    blocks.extend(finding.story.timeline.iter().map(|orders| fenced("text", &timeline::side_by_side(orders))));
    blocks.push(list(words::facts_of_all(problem)));
    blocks.extend(words::commands(finding).map(|(label, command)| format!("{label}:\n\n{}", fenced("sh", &command))));
    blocks
}

fn list(facts: impl Iterator<Item = words::Fact>) -> String {
    facts.map(|(label, fact)| format!("- **{label}:** {}", text(&fact))).collect::<Vec<_>>().join("\n")
}

/// One line that reads as `raw` does, in a paragraph, a heading or a table's cell.
fn text(raw: &str) -> String {
    static ACTIVE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"[\\`*_~\[\]$<&|@#\n]|://|(?i:www)\.").expect("a valid pattern"));
    let escape = |found: &Captures| match &found[0] {
        "\n" => " ".into(),
        "<" => "&lt;".into(),
        "&" => "&amp;".into(),
        "|" => "&#124;".into(),
        // GitHub finds mentions and issue numbers after it has read the escapes; a zero-width space parts them.
        sign @ ("@" | "#") => format!("{sign}&#8203;"),
        other => {
            let (start, last) = other.split_at(other.len() - 1);
            format!("{start}\\{last}")
        }
    };
    ACTIVE.replace_all(&printable(raw), escape).into_owned()
}

/// A code block whose fence is longer than any run of backticks in it.
fn fenced(language: &str, code: &str) -> String {
    let code = printable(code);
    if code.trim().is_empty() {
        return String::new();
    }
    let longest = code.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}{language}\n{}\n{fence}", code.trim_end_matches('\n'))
}
