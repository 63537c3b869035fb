//! Reads the tests out of what a CI run left behind. It is read as a stream, and nothing in it is run.

mod headings;
mod lines;
mod own;
mod packed;
mod playwright;
mod prefixes;
mod xml;

use std::{
    collections::BTreeMap,
    io::{BufRead, BufReader, Cursor, Read},
};

use anyhow::{Result, ensure};
use chrono::{DateTime, NaiveDateTime};
use encoding_rs_io::DecodeReaderBytes;

use super::stack;
use crate::model::{SavedRun, Sighting};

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

/// The same formats, apart from a runner's output, which does not list the tests that passed. An archive may hold other
/// files too.
pub fn for_each_run(input: impl Read, take: &mut dyn FnMut(SavedRun)) -> Result<()> {
    let mut has_results = false;
    packed::for_each_file(BufReader::new(input), &mut |file| {
        let run = match open(file)? {
            (Format::Junit, whole) => xml::run(whole)?,
            (Format::Playwright, whole) => playwright::run(whole)?,
            (Format::Report, whole) => own::run_of_a_report(whole)?,
            (Format::History | Format::Output, _) => SavedRun::default(),
        };
        if !run.results.is_empty() {
            has_results = true;
            take(run);
        }
        Ok(())
    })?;
    ensure!(has_results, "it has no results of tests, as JUnit XML or a JSON report gives them");
    Ok(())
}

enum Format {
    Junit,
    Playwright,
    Report,
    History,
    Output,
}

fn open(input: impl Read) -> Result<(Format, impl BufRead)> {
    let mut input = BufReader::new(DecodeReaderBytes::new(input));
    let mut opening = Vec::new();
    input.by_ref().take(OPENING).read_to_end(&mut opening)?;
    let start = String::from_utf8_lossy(&opening).trim_start_matches('\u{feff}').trim_start().to_owned();
    let has_key = |key: &str| start.starts_with('{') && start.contains(&format!("\"{key}\""));
    let format = match () {
        _ if start.starts_with('<') && start.contains("<testsuite") || start.starts_with("<?xml") => Format::Junit,
        _ if has_key("historyVersion") => Format::History,
        _ if has_key("baseSeed") || has_key("alwaysFailingTests") => Format::Report,
        _ if ["config", "rootDir", "forbidOnly"].into_iter().all(has_key) => Format::Playwright,
        _ => Format::Output,
    };
    opening.drain(..if opening.starts_with("\u{feff}".as_bytes()) { 3 } else { 0 });
    Ok((format, Cursor::new(opening).chain(input)))
}

fn read_one(input: impl Read, found: &mut Vec<Sighting>) -> Result<()> {
    let failures = match open(input)? {
        (Format::Junit, whole) => return xml::read(whole, found),
        (Format::Playwright, whole) => return playwright::read(whole, found),
        (Format::Output, whole) => return of_output(whole, found),
        (Format::Report, whole) => own::failures_of_a_report(whole)?,
        (Format::History, whole) => own::failures_of_a_history(whole)?,
    };
    failures.into_iter().for_each(|one| add(found, one));
    Ok(())
}

/// In milliseconds since 1970. JUnit's own schema has no zone, and then all files are taken to have the same one.
fn moment_of(text: &str) -> Option<i64> {
    let moment =
        DateTime::parse_from_rfc3339(text).map(|moment| moment.naive_utc()).or_else(|_| text.parse::<NaiveDateTime>());
    Some(moment.ok()?.and_utc().timestamp_millis())
}

fn of_output(input: impl BufRead, found: &mut Vec<Sighting>) -> Result<()> {
    let mut readers: BTreeMap<usize, headings::Reader> = BTreeMap::new();
    lines::for_each(input, |stream, line| readers.entry(stream).or_default().take(line))?;
    readers.into_values().flat_map(headings::Reader::finish).for_each(|one| add(found, one));
    Ok(())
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
