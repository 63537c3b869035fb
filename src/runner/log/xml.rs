//! Reads the cases of a JUnit file.

use std::io::BufRead;

use anyhow::Result;

use super::{add, describe, moment_of};
use crate::{
    model::{SavedResult, SavedRun, Sighting, Standing, is_code_path, is_test_path},
    runner::junit::cases::{self, Case, CaseFailure},
};

pub fn read(input: impl BufRead, found: &mut Vec<Sighting>) -> Result<()> {
    cases::for_each(input, |case| {
        case.failures.iter().for_each(|failure| add(found, failure_of(&case, failure)));
    })
}

pub fn run(input: impl BufRead) -> Result<SavedRun> {
    let mut run = SavedRun::default();
    cases::for_each(input, |case| {
        run.started = run.started.into_iter().chain(moment_of(&case.timestamp)).min();
        let (standing, sighting) = match case.failures.first() {
            None if case.is_skipped => return,
            None => (Standing::Passed, sighting(&case)),
            Some(first) if case.failures.iter().all(|one| one.was_retried) => {
                (Standing::PassedOnARetry, failure_of(&case, first))
            }
            Some(first) => (Standing::Failed, failure_of(&case, first)),
        };
        run.results.push(SavedResult { group: group_of(&case, &sighting), sighting, standing });
    })?;
    Ok(run)
}

fn failure_of(case: &Case, failure: &CaseFailure) -> Sighting {
    let (mut failed, text) = (sighting(case), format!("{}\n{}", failure.message, failure.text));
    console::strip_ansi_codes(&text).lines().for_each(|line| describe(&mut failed, line));
    failed
}

/// What its suites and its class add to a case's name and file. Node gives every case the class `test`.
fn group_of(case: &Case, seen: &Sighting) -> String {
    let is_telling =
        |part: &&String| *part != "test" && !case.name.contains(*part) && seen.file.as_ref() != Some(*part);
    let mut parts: Vec<_> = case.suites.iter().chain([&case.class]).filter(is_telling).map(String::as_str).collect();
    parts.dedup();
    parts.join(" > ")
}

/// Some reporters put the file in the class or in a suite's name, and others put titles there, such as "reads
/// config.js". A title is part of the case's name, which a file is only when that file did not load.
fn file_of(case: &Case) -> Option<&str> {
    let is_whole_file = |text: &str| text == case.name && case.suites.last() == Some(&case.name) && is_test_path(text);
    let has_titles = case.name.ends_with(&case.class) && !case.class.is_empty();
    let is_a_file = |text: &&String| {
        is_code_path(text) && (is_whole_file(text) || !has_titles && (is_test_path(text) || **text == case.class))
    };
    let guess = [&case.class].into_iter().chain(case.suites.iter().rev()).find(is_a_file);
    Some(&case.file).filter(|file| is_code_path(file)).or(guess).map(String::as_str)
}

fn sighting(case: &Case) -> Sighting {
    let file = file_of(case);
    Sighting::new(file, if file == Some(&case.name) { String::new() } else { case.name.replace(" › ", " > ") })
}
