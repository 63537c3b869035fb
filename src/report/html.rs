//! A report as one HTML page that loads nothing else: a grid of tests by seeds, then the findings.

use std::collections::{BTreeMap, BTreeSet};

use super::{
    frame, printable,
    problems::{self, Problem},
    summary::headline,
    timeline, words,
};
use crate::model::{Exit, Finding, Margin, Report, Role, RunRow, Step, TestId, Timeline, Verdict, count};

const STYLE: &str = include_str!("../../runtime/report/page.css");
const SCRIPT: &str = include_str!("../../runtime/report/copy.js");
const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'";
/// The most cells spent on tests that never failed, so that a browser opens the page of a large suite at once.
const STABLE_CELLS: usize = 50_000;
/// Up to this many tests that never failed show without a click.
const STABLE_UNFOLDED: usize = 15;

pub fn page(report: &Report) -> String {
    let tone = match report.exit() {
        Exit::Clean if report.findings.is_empty() && report.cut_short.is_none() && !report.runs.is_empty() => "good",
        Exit::Clean => "mild",
        _ => "grave",
    };
    let headline = text(&headline(report));
    let caveats: String = words::caveats(report)
        .iter()
        .map(|(label, fact)| format!("<p class=caveat><b>{label}:</b> {}</p>\n", text(fact)))
        .collect();
    let settings = [("Command", report.settings.test_command.clone()), ("First seed", report.base_seed.to_string())];
    let settings = list(settings.into_iter().chain(words::reach(report)));
    let problems = problems::of(&report.findings);
    let grid = Grid::new(report, &problems).section();
    let margins = margins(&problems, report);
    let heading = if report.findings.is_empty() { "" } else { "<h2>Findings</h2>\n" };
    let findings: String =
        problems.iter().enumerate().map(|(index, problem)| article(index, problem, report)).collect();
    format!(
        r#"<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="{POLICY}">
<title>flake-monster: {headline}</title>
<style>
{STYLE}</style>
</head>
<body>
<header class={tone}><p>flake-monster</p><h1>{headline}</h1></header>
<main>
{caveats}{settings}{margins}{grid}{heading}{findings}</main>
<script>
{SCRIPT}</script>
</body>
</html>
"#
    )
}

/// Which test passed in which seeded run.
struct Grid<'a> {
    report: &'a Report,
    /// Each test's finding, and the position of its problem.
    findings: BTreeMap<&'a TestId, (usize, &'a Finding)>,
}

impl<'a> Grid<'a> {
    fn new(report: &'a Report, problems: &[Problem<'a>]) -> Self {
        let findings = problems.iter().enumerate().flat_map(|(index, problem)| {
            problem.others.iter().chain([&problem.lead]).map(move |&finding| (&finding.test, (index, finding)))
        });
        Grid { report, findings: findings.collect() }
    }

    fn section(&self) -> String {
        let Report { analysis, runs, .. } = self.report;
        if runs.is_empty() || analysis.total_tests == 0 {
            return String::new();
        }
        let ran = |missed: &[u32]| {
            runs.iter().map(|run| run.run_index).filter(|index| !missed.contains(index)).collect::<Vec<_>>()
        };
        let flaky = analysis.flaky_tests.iter().map(|one| self.row(&one.test, &one.passed_runs, &one.failed_runs));
        let broken = analysis.always_failing_tests.iter().map(|one| self.row(&one.test, &[], &ran(&one.missed_runs)));
        let failing: String = flaky.chain(broken).collect();
        let (all, shown) = (analysis.stable_tests.len(), STABLE_CELLS / runs.len());
        let stable: String = analysis
            .stable_tests
            .iter()
            .take(shown)
            .map(|one| self.row(&one.test, &ran(&one.missed_runs), &[]))
            .collect();
        let tables = if all <= STABLE_UNFOLDED.min(shown) {
            self.table(&(failing + &stable))
        } else {
            let cut =
                if all > shown { format!(" (the first {shown}; the JSON report lists all)") } else { String::new() };
            let summary = format!("<summary>{} that never failed{cut}</summary>", count(all, "test"));
            format!("{}<details>{summary}\n{}</details>\n", self.table(&failing), self.table(&stable))
        };
        format!("<h2>Tests by seed</h2>\n{tables}<p class=legend>✓ passed &ensp; ✗ failed &ensp; – did not run</p>\n")
    }

    fn table(&self, rows: &str) -> String {
        if rows.is_empty() {
            return String::new();
        }
        let column = |run: &RunRow| {
            let varied =
                run.varied.as_ref().map(|varied| format!("<small>{}</small>", text(varied))).unwrap_or_default();
            format!("<th scope=col><span>{}{varied}</span></th>", run.seed)
        };
        let columns: String = self.report.runs.iter().map(column).collect();
        // Long labels stand on end, so that more runs fit the window.
        let long = self.report.runs.iter().any(|run| run.seed.0 > 999 || run.varied.is_some());
        let class = if long { " class=upright" } else { "" };
        let head = format!("<thead{class}><tr><th scope=col>Test</th>{columns}</tr></thead>");
        format!("<div class=grid><table>\n{head}\n<tbody>\n{rows}</tbody></table></div>\n")
    }

    fn row(&self, test: &TestId, passed: &[u32], failed: &[u32]) -> String {
        let [passed, failed] = [passed, failed].map(BTreeSet::from_iter);
        let cell = |run: &RunRow| match &run.run_index {
            index if failed.contains(index) => "<td class=fail>✗</td>",
            index if passed.contains(index) => "<td class=pass>✓</td>",
            _ => "<td>–</td>",
        };
        let name = text(&test.to_string());
        let name = match self.findings.get(test) {
            Some(&(index, finding)) => {
                format!("<a href=\"#finding-{index}\">{name}</a> {}", badge(finding, self.report))
            }
            None => name,
        };
        format!("<tr><th scope=row>{name}</th>{}</tr>\n", self.report.runs.iter().map(cell).collect::<String>())
    }
}

/// A bar for each problem that has a margin, the narrowest first. The scale is logarithmic, with a line at `--max-delay`.
fn margins(problems: &[Problem], report: &Report) -> String {
    const NARROWEST: f64 = 0.01;
    let max = report.settings.range.max;
    let with_margins =
        problems.iter().enumerate().filter_map(|(index, one)| Some((one.lead.story.margin()?, index, one.lead)));
    let mut bars: Vec<_> = with_margins.filter(|(.., finding)| finding.verdict <= Verdict::Fragile).collect();
    bars.sort_by(|one, other| one.0.in_delays(max).total_cmp(&other.0.in_delays(max)));
    let bar = |(margin, index, finding): &(Margin, usize, &Finding)| {
        let width = (100.0 * (margin.in_delays(max) / NARROWEST).log10() / 3.0).clamp(1.0, 100.0);
        let (name, tone) = (text(&finding.test.to_string()), tone_of(finding, report));
        format!(
            "<li class={tone}><a href=\"#finding-{index}\">{name}</a><span><i style=\"width:{width:.0}%\"></i></span><small>{margin}</small></li>\n"
        )
    };
    if bars.is_empty() {
        return String::new();
    }
    let legend = format!(
        "A short bar breaks easily. The line is at {max} ms, and the end at ten times that, or a processor ten times slower."
    );
    format!(
        "<h2>Margins</h2>\n<ol class=margins>\n{}</ol>\n<p class=legend>{legend}</p>\n",
        bars.iter().map(bar).collect::<String>()
    )
}

fn article(index: usize, problem: &Problem, report: &Report) -> String {
    let finding = problem.lead;
    let mut out = format!(
        "<article id=finding-{index}>\n<h3>{} <span>{}</span></h3>\n<p>{}</p>\n",
        badge(finding, report),
        text(&finding.test.to_string()),
        words::evidence(finding)
    );
    if !finding.message.trim().is_empty() {
        out += &format!("<pre class=message>{}</pre>\n", text(finding.message.trim_end()));
    }
    out.extend(finding.culprits.iter().map(|one| format!("<pre class=frame>{}</pre>\n", text(&frame::of(one, false)))));
    out.extend(finding.story.timeline.as_ref().map(orders));
    out += &list(words::facts_of_all(problem));
    out.extend(words::commands(finding).map(|(label, command)| {
        format!(
            "<div class=command><b>{label}</b><code>{}</code><button type=button>Copy</button></div>\n",
            text(&command)
        )
    }));
    out + "</article>\n"
}

/// Two lanes on one scale of time, each with a bar for every step.
fn orders(Timeline { passing, failing }: &Timeline) -> String {
    let span = passing.iter().chain(failing).map(|step| step.at_ms).max().unwrap_or(0).max(1);
    let item = |step: &Step| {
        let class = match step.role {
            Role::Culprit => "culprit",
            Role::Overtaker => "overtaker",
            Role::Outcome => "outcome",
            Role::Other => "other",
        };
        let place = step.place.as_ref().map(|place| format!(" <small>{}</small>", text(&place.to_string())));
        let bar = format!("<i style=\"width:{}%\"></i>", u64::from(step.at_ms) * 100 / u64::from(span));
        let what = text(&step.text) + &place.unwrap_or_default();
        format!("<li class={class}><time>{} ms</time><span>{what}{bar}</span></li>\n", step.at_ms)
    };
    let lane = |(tone, heading, steps): (&str, &str, &Vec<Step>)| {
        format!(
            "<section class={tone}><h4>{heading}</h4><ol>\n{}</ol></section>",
            steps.iter().map(item).collect::<String>()
        )
    };
    let lanes = [("pass", timeline::HEADINGS[0], passing), ("fail", timeline::HEADINGS[1], failing)];
    format!("<div class=timeline>{}</div>\n", lanes.map(lane).concat())
}

fn tone_of(finding: &Finding, report: &Report) -> &'static str {
    if words::counts(finding, report) { "grave" } else { "mild" }
}

fn badge(finding: &Finding, report: &Report) -> String {
    format!("<mark class={}>{}</mark>", tone_of(finding, report), words::verdict(finding))
}

fn list(facts: impl Iterator<Item = words::Fact>) -> String {
    let items: String = facts.map(|(label, fact)| format!("<dt>{label}</dt><dd>{}</dd>", text(&fact))).collect();
    format!("<dl>{items}</dl>\n")
}

/// For an element's content. No text of the user's goes in an attribute, a style or a script.
fn text(raw: &str) -> String {
    html_escape::encode_text(&printable(raw)).into_owned()
}
