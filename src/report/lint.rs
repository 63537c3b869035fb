//! Words and formats for what `lint` and `guard` found.

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};
use clap::ValueEnum;
use serde_json::json;

use crate::{
    config::Severity,
    lint::{
        Finding, Linted, MARKER, Unchecked,
        guard::{Action, Allowance, Guarded},
    },
    model::count,
};

/// Of the JSON. Fields may be added without a new version.
const VERSION: u32 = 1;
const NEEDS_REASON: &str = "the allow comment needs a reason after its colon";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, ValueEnum)]
pub enum Format {
    /// Code frames, for people
    #[default]
    Text,
    /// One object
    Json,
    /// Annotations for GitHub Actions
    Github,
}

/// How a finding's level shows.
trait Grade: Copy {
    fn word(self) -> &'static str;
    /// `error`, `warning` or `notice`.
    fn weight(self) -> &'static str;
}

impl Grade for Severity {
    fn word(self) -> &'static str {
        ["low", "medium", "high"][self as usize]
    }

    fn weight(self) -> &'static str {
        ["notice", "warning", "error"][self as usize]
    }
}

impl Grade for Action {
    fn word(self) -> &'static str {
        ["blocked", "warning"][self as usize]
    }

    fn weight(self) -> &'static str {
        ["error", "warning"][self as usize]
    }
}

pub fn linted(linted: &Linted, format: Format, colour: bool) -> String {
    let Linted { files, findings, unchecked } = linted;
    let levels = [Severity::High, Severity::Medium, Severity::Low].into_iter().filter_map(|level| {
        let number = findings.iter().filter(|finding| finding.level == level).count();
        (number > 0).then(|| format!("{number} {}", level.word()))
    });
    let summary = match (files, findings.len()) {
        (0, _) if unchecked.is_empty() => "No test files to lint.".to_owned(),
        (0, _) => format!("{} could not be checked.", count(unchecked.len(), "file")),
        (_, 0) => format!("No findings in {}.", count(*files, "test file")),
        (_, number) => format!(
            "{} in {}: {}.",
            count(number, "finding"),
            count(*files, "test file"),
            levels.collect::<Vec<_>>().join(", ")
        ),
    };
    match format {
        Format::Text => findings.iter().map(|finding| frame(finding, colour) + "\n\n").chain([summary]).collect(),
        Format::Github => findings.iter().map(|finding| annotation(finding) + "\n").chain([summary]).collect(),
        Format::Json => {
            format!("{:#}", json!({ "version": VERSION, "files": files, "findings": findings, "unchecked": unchecked }))
        }
    }
}

/// For stderr. Empty if there is nothing to say.
pub fn guarded(guarded: &Guarded, colour: bool) -> String {
    let frames = guarded.findings.iter().map(|finding| frame(finding, colour) + "\n");
    let verdict = (guarded.blockers() > 0).then(|| {
        format!(
            "Blocked: {} may hide a flake instead of fixing it. \
             If one is intended, add `// {MARKER}: <reason>` on its line.",
            count(guarded.blockers(), "change")
        )
    });
    let notes = guarded.allowances.iter().map(allowance).chain(guarded.unchecked.iter().map(unchecked));
    frames.chain(notes).chain(verdict).collect::<Vec<_>>().join("\n")
}

/// For stdout, beside the text: absent for [`Format::Text`], and if there is nothing to annotate.
pub fn guarded_for_tools(guarded: &Guarded, format: Format) -> Option<String> {
    let Guarded { findings, allowances, unchecked } = guarded;
    let blocked = guarded.blockers() > 0;
    match format {
        Format::Text => None,
        Format::Github => findings.iter().map(annotation).reduce(|all, next| all + "\n" + &next),
        Format::Json => Some(format!(
            "{:#}",
            json!({
                "version": VERSION,
                "blocked": blocked,
                "findings": findings,
                "allows": allowances,
                "unchecked": unchecked,
            })
        )),
    }
}

pub fn unchecked(file: &Unchecked) -> String {
    printable(&format!("warning: {} was not checked: {}", file.file, file.reason))
}

fn allowance(Allowance { spot, reason }: &Allowance) -> String {
    printable(&match reason.as_str() {
        "" => format!("warning: {}:{}: {NEEDS_REASON}", spot.file, spot.line),
        _ => format!("new allow comment: {}:{}: {reason}", spot.file, spot.line),
    })
}

/// Keeps a user's text from moving the cursor or starting a line.
fn printable(text: &str) -> String {
    text.replace(char::is_control, " ")
}

fn frame(finding: &Finding<impl Grade>, colour: bool) -> String {
    let Finding { advice, level, spot, .. } = finding;
    let style = match level.weight() {
        "error" => Level::ERROR,
        "warning" => Level::WARNING,
        _ => Level::INFO,
    };
    let snippet = Snippet::source(&spot.code)
        .line_start(spot.line as usize)
        .path(printable(&spot.file))
        .annotation(AnnotationKind::Primary.span(spot.marked.0..spot.marked.1));
    let group = style
        .with_name(level.word())
        .primary_title(printable(&finding.message))
        .id(advice.id)
        .element(snippet)
        .element(Level::NOTE.with_name("why").message(advice.why))
        .element(Level::HELP.with_name("instead").message(advice.instead))
        .elements(finding.allow_lacks_reason.then(|| Level::NOTE.message(NEEDS_REASON)));
    if colour { Renderer::styled() } else { Renderer::plain() }.render(&[group])
}

fn annotation(finding: &Finding<impl Grade>) -> String {
    let Finding { advice, level, spot, message, .. } = finding;
    let data = |text: &str| text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A");
    let file = data(&spot.file).replace(':', "%3A").replace(',', "%2C");
    let note = if finding.allow_lacks_reason { format!("\nNote: {NEEDS_REASON}") } else { String::new() };
    let text = data(&format!("{message}\nWhy: {}\nInstead: {}{note}", advice.why, advice.instead));
    format!(
        "::{} file={file},line={},col={},title=flake-monster {}::{text}",
        level.weight(),
        spot.line,
        spot.column,
        advice.id
    )
}
