//! Puts results into words and files. Each format is a pure function of the result.

pub mod file;
mod frame;
pub mod history;
mod html;
mod junit;
pub mod lint;
mod markdown;
mod problems;
pub mod progress;
pub mod proof;
pub mod redaction;
pub mod stored;
pub mod summary;
#[cfg(test)]
mod tests;
mod timeline;
pub mod traces;
mod words;

use std::time::Duration;

/// The user's text with nothing in it that a terminal would act on.
pub fn printable(text: &str) -> String {
    console::strip_ansi_codes(text).chars().filter(|c| !c.is_control() || matches!(c, '\n' | '\t')).collect()
}

/// "0.4 s", "2 min 5 s"
pub fn spell(duration: Duration) -> String {
    match duration.as_secs() {
        ..60 => format!("{:.1} s", duration.as_secs_f64()),
        seconds => format!("{} min {} s", seconds / 60, seconds % 60),
    }
}

/// The first lines of a failure, each after `indent`.
fn indented(message: &str, indent: &str) -> String {
    const SHOWN: usize = 12;
    let message = printable(message);
    let lines: Vec<_> = message.lines().filter(|line| !line.trim().is_empty()).collect();
    let shown = lines
        .iter()
        .take(SHOWN)
        .map(|line| console::truncate_str(line, 200, "…"))
        .chain((lines.len() > SHOWN).then(|| "…".into()));
    shown.map(|line| format!("{indent}{line}\n")).collect()
}
