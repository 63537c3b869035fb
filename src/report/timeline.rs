//! Draws the passing order and the failing order of a finding side by side, as plain text.

use console::{Alignment, pad_str, truncate_str};

use super::printable;
use crate::model::{Role, Step, Timeline};

pub const HEADINGS: [&str; 2] = ["When it passes", "When it fails"];
/// Other steps fill a column up to this many rows.
const ROWS: usize = 4;
const WIDEST_COLUMN: usize = 66;

pub fn side_by_side(timeline: &Timeline) -> String {
    let [left, right] = [(HEADINGS[0], &timeline.passing), (HEADINGS[1], &timeline.failing)]
        .map(|(heading, steps)| [heading.to_owned()].into_iter().chain(column(steps)).collect::<Vec<_>>());
    let width = left.iter().map(|row| console::measure_text_width(row)).max().unwrap_or(0);
    let row = |at: usize| {
        let [left, right] = [&left, &right].map(|rows| rows.get(at).map_or("", String::as_str));
        format!("{}   {right}", pad_str(left, width, Alignment::Left, None)).trim_end().to_owned() + "\n"
    };
    (0..left.len().max(right.len())).map(row).collect()
}

fn column(steps: &[Step]) -> Vec<String> {
    let mut room = ROWS.saturating_sub(steps.iter().filter(|step| step.role != Role::Other).count());
    let is_shown = |step: &&Step| step.role != Role::Other || room.checked_sub(1).map(|left| room = left).is_some();
    steps.iter().filter(is_shown).map(row).collect()
}

fn row(step: &Step) -> String {
    let mark = if step.role == Role::Culprit { '>' } else { ' ' };
    let place = step
        .place
        .as_ref()
        .map(|place| format!(" ({}:{})", place.file.rsplit('/').next().unwrap_or_default(), place.line));
    let text = format!("{mark}{:>4} ms {}{}", step.at_ms, step.text, place.unwrap_or_default());
    truncate_str(&printable(&text).replace(['\n', '\t'], " "), WIDEST_COLUMN, "…").into_owned()
}
