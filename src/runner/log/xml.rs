//! Reads the failed cases of a JUnit file.

use std::io::BufRead;

use anyhow::Result;

use super::{add, describe};
use crate::{
    model::{Sighting, is_code_path, is_test_path},
    runner::junit::cases::{self, Case},
};

pub fn read(input: impl BufRead, found: &mut Vec<Sighting>) -> Result<()> {
    cases::for_each(input, |case| {
        for failure in &case.failures {
            let (mut failed, text) = (sighting(&case), format!("{}\n{}", failure.message, failure.text));
            console::strip_ansi_codes(&text).lines().for_each(|line| describe(&mut failed, line));
            add(found, failed);
        }
    })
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
