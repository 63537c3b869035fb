//! Reads the failed cases of a JUnit file, one element at a time.

use std::io::BufRead;

use anyhow::{Result, bail};
use quick_xml::{
    Reader, XmlVersion,
    escape::unescape,
    events::{BytesStart, Event},
};

use super::{add, describe};
use crate::model::{Sighting, is_code_path};

/// A test that passed on a retry has failed too.
const FAILURES: [&[u8]; 6] = [b"failure", b"error", b"flakyFailure", b"flakyError", b"rerunFailure", b"rerunError"];
const MOST_TEXT: usize = 100_000;

pub fn read(input: impl BufRead) -> Result<Vec<Sighting>> {
    let (mut reader, mut buffer, mut found) = (Reader::from_reader(input), Vec::new(), Vec::new());
    reader.config_mut().expand_empty_elements = true;
    let mut suite_files: Vec<Option<String>> = Vec::new();
    let (mut case, mut failure, mut depth) = (Sighting::default(), None::<String>, 0);
    loop {
        buffer.clear();
        let event = reader.read_event_into(&mut buffer)?;
        depth += i32::from(matches!(event, Event::Start(_))) - i32::from(matches!(event, Event::End(_)));
        let text = match event {
            Event::Start(tag) => {
                match tag.name().as_ref() {
                    b"testsuite" => suite_files.push(file_of(&tag)),
                    b"testcase" => case = sighting(&tag, suite_files.iter().flatten().next_back()),
                    name if FAILURES.contains(&name) => failure = Some(attribute(&tag, "message") + "\n"),
                    _ => {}
                }
                continue;
            }
            Event::End(tag) if tag.name().as_ref() == b"testsuite" => {
                suite_files.pop();
                continue;
            }
            Event::End(tag) if FAILURES.contains(&tag.name().as_ref()) => {
                let (mut failed, text) = (case.clone(), failure.take().unwrap_or_default());
                console::strip_ansi_codes(&text).lines().for_each(|line| describe(&mut failed, line));
                add(&mut found, failed);
                continue;
            }
            Event::Eof if depth > 0 => bail!("it is cut short"),
            Event::Eof => return Ok(found),
            _ if failure.is_none() => continue,
            Event::Text(text) => text.decode()?.into_owned(),
            Event::CData(text) => text.decode()?.into_owned(),
            Event::GeneralRef(name) => unescape(&format!("&{};", name.decode()?)).unwrap_or_default().into_owned(),
            _ => continue,
        };
        failure.iter_mut().filter(|all| all.len() < MOST_TEXT).for_each(|all| all.push_str(&text));
    }
}

fn attribute(tag: &BytesStart, name: &str) -> String {
    let found = tag.try_get_attribute(name).ok().flatten();
    found.and_then(|one| Some(one.normalized_value(XmlVersion::Implicit1_0).ok()?.trim().into())).unwrap_or_default()
}

/// Reporters put the file in any of these.
fn file_of(tag: &BytesStart) -> Option<String> {
    let names = if tag.name().as_ref() == b"testcase" { ["file", "classname"] } else { ["file", "name"] };
    names.map(|name| attribute(tag, name)).into_iter().find(|value| is_code_path(value))
}

fn sighting(case: &BytesStart, suite_file: Option<&String>) -> Sighting {
    let file = file_of(case).or(suite_file.cloned());
    let name = attribute(case, "name").replace(" › ", " > ");
    // A file that did not load is a case named after itself.
    Sighting::new(file.as_deref(), if file.as_ref() == Some(&name) { String::new() } else { name })
}
