//! Reads the failed tests out of what a CI run left behind. It is read as a stream, and nothing in it is run.

mod headings;
mod lines;
mod packed;
mod playwright;
mod prefixes;
mod xml;

use std::{
    collections::BTreeMap,
    io::{BufRead, BufReader, Cursor, Read},
};

use anyhow::Result;
use encoding_rs_io::DecodeReaderBytes;

use super::stack;
use crate::model::{Report, Sighting, Verdict};

/// A run with more failures than this is broken, and not flaky.
pub const MOST_FAILURES: usize = 100;
/// How much of one failure is kept.
const MOST_TEXT: usize = 8_000;
const MOST_FRAMES: usize = 50;
/// The kind of input shows in this many bytes.
const OPENING: u64 = 4_096;

/// A runner's output, JUnit XML, Playwright's JSON or our own, packed or not.
pub fn read(input: impl Read) -> Result<Vec<Sighting>> {
    let mut found = Vec::new();
    packed::for_each_file(BufReader::new(input), &mut |file| read_one(file, &mut found))?;
    Ok(found)
}

fn read_one(input: impl Read, found: &mut Vec<Sighting>) -> Result<()> {
    let mut input = BufReader::new(DecodeReaderBytes::new(input));
    let mut opening = Vec::new();
    input.by_ref().take(OPENING).read_to_end(&mut opening)?;
    let start = String::from_utf8_lossy(&opening).trim_start_matches('\u{feff}').trim_start().to_owned();
    let skipped = if opening.starts_with("\u{feff}".as_bytes()) { 3 } else { 0 };
    let whole = Cursor::new(&opening[skipped..]).chain(input);
    if start.starts_with('<') && start.contains("<testsuite") || start.starts_with("<?xml") {
        xml::read(whole, found)
    } else if start.starts_with('{') && ["\"baseSeed\"", "\"alwaysFailingTests\""].iter().any(|key| start.contains(key))
    {
        of_a_report(&serde_json::from_reader(whole)?).into_iter().for_each(|one| add(found, one));
        Ok(())
    } else if playwright::is_report(&start) {
        playwright::read(whole, found)
    } else {
        of_output(whole, found)
    }
}

fn of_output(input: impl BufRead, found: &mut Vec<Sighting>) -> Result<()> {
    let mut readers: BTreeMap<usize, headings::Reader> = BTreeMap::new();
    lines::for_each(input, |stream, line| readers.entry(stream).or_default().take(line))?;
    readers.into_values().flat_map(headings::Reader::finish).for_each(|one| add(found, one));
    Ok(())
}

fn of_a_report(report: &Report) -> Vec<Sighting> {
    let findings = report.findings.iter().filter(|finding| finding.verdict != Verdict::Artefact);
    let sightings = findings.map(|finding| Sighting {
        text: finding.message.clone(),
        frames: finding.story.failed_at.iter().cloned().collect(),
        ..Sighting::new(Some(finding.test.file.as_str()).filter(|file| !file.is_empty()), &finding.test.name)
    });
    sightings.take(MOST_FAILURES).collect()
}

/// Adds one line of a failure's own text.
fn describe(sighting: &mut Sighting, line: &str) {
    match stack::frame(line) {
        Some(frame) => sighting.frames.extend((sighting.frames.len() < MOST_FRAMES).then_some(frame)),
        None if sighting.text.len() < MOST_TEXT && !line.trim().is_empty() => sighting.text.extend([line.trim(), "\n"]),
        None => {}
    }
}

/// Runners print a failure where it happens and again at the end, and a matrix prints it for each job. Where no file is
/// named, only the stack tells two tests of one name apart.
fn add(all: &mut Vec<Sighting>, new: Sighting) {
    let share_a_stack = |old: &Sighting| {
        let [theirs, ours] = [old, &new].map(|one| one.frames.last().map(|frame| &frame.file));
        theirs.zip(ours).is_none_or(|(theirs, ours)| theirs == ours)
    };
    let is_it = |old: &&mut Sighting| {
        old.name == new.name
            && old.file.as_ref().zip(new.file.as_ref()).map_or(share_a_stack(old), |(one, other)| one == other)
    };
    let has_room = all.len() < MOST_FAILURES;
    match all.iter_mut().find(is_it) {
        Some(old) if old.frames.is_empty() && (!new.frames.is_empty() || old.text.is_empty()) => {
            *old = Sighting { file: old.file.take().or(new.file), ..new }
        }
        Some(old) => old.file = old.file.take().or(new.file),
        None => all.extend(has_room.then_some(new)),
    }
}

#[cfg(test)]
mod tests;
