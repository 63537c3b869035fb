//! Reads the cases of a JUnit file one at a time, in bounded memory.

use std::io::BufRead;

use anyhow::{Result, anyhow, bail};
use quick_xml::{
    Reader, XmlVersion,
    escape::unescape,
    events::{BytesStart, Event},
};

use super::clipped::{Clipped, KEPT};

/// A test that passed on a retry has failed too.
const FAILURES: [&[u8]; 6] = [b"failure", b"error", b"flakyFailure", b"flakyError", b"rerunFailure", b"rerunError"];
const MOST_FAILURES_OF_A_CASE: usize = 10;

/// An attribute that is missing is empty.
#[derive(Default)]
pub struct Case {
    pub name: String,
    pub class: String,
    /// The `file` of the case, or of the nearest suite round it that has one.
    pub file: String,
    /// The last `file` of any suite before it. Cypress names the file on a suite of its own.
    pub earlier_file: String,
    /// The names of the suites round it, the outermost first.
    pub suites: Vec<String>,
    /// That of the last suite before it that has one.
    pub timestamp: String,
    pub seconds: f64,
    pub is_skipped: bool,
    pub failures: Vec<CaseFailure>,
}

pub struct CaseFailure {
    pub kind: String,
    pub message: String,
    pub text: String,
    /// The test passed on a later attempt.
    pub was_retried: bool,
}

pub fn for_each(input: impl BufRead, mut take: impl FnMut(Case)) -> Result<()> {
    let (mut reader, mut buffer) = (Reader::from_reader(Clipped::new(input)), Vec::new());
    reader.config_mut().expand_empty_elements = true;
    let (mut suites, mut earlier_file): (Vec<(String, String)>, _) = (Vec::new(), String::new());
    let (mut case, mut failure, mut depth, mut has_root) = (Case::default(), None::<CaseFailure>, 0, false);
    let mut timestamp = String::new();
    loop {
        buffer.clear();
        let event = reader.read_event_into(&mut buffer).map_err(|error| anyhow!("its XML is broken: {error}"))?;
        depth += i32::from(matches!(event, Event::Start(_))) - i32::from(matches!(event, Event::End(_)));
        has_root |= depth > 0;
        let text = match event {
            Event::Start(tag) => {
                let [name, file] = ["name", "file"].map(|key| attribute(&tag, key));
                match tag.name().as_ref() {
                    b"testsuite" => {
                        earlier_file = if file.is_empty() { earlier_file } else { file.clone() };
                        suites.push((name, file));
                        timestamp =
                            Some(attribute(&tag, "timestamp")).filter(|own| !own.is_empty()).unwrap_or(timestamp);
                    }
                    b"testcase" => {
                        let mut files = [&file].into_iter().chain(suites.iter().rev().map(|(_, file)| file));
                        case = Case {
                            name,
                            class: attribute(&tag, "classname"),
                            file: files.find(|file| !file.is_empty()).cloned().unwrap_or_default(),
                            earlier_file: earlier_file.clone(),
                            suites: suites.iter().map(|(name, _)| name.clone()).collect(),
                            timestamp: timestamp.clone(),
                            seconds: attribute(&tag, "time").parse().unwrap_or_default(),
                            ..Case::default()
                        };
                    }
                    b"skipped" => case.is_skipped = true,
                    kind if FAILURES.contains(&kind) && case.failures.len() < MOST_FAILURES_OF_A_CASE => {
                        let was_retried = kind.starts_with(b"flaky");
                        let [kind, message] = ["type", "message"].map(|key| attribute(&tag, key));
                        failure = Some(CaseFailure { kind, message, text: String::new(), was_retried });
                    }
                    _ => {}
                }
                continue;
            }
            Event::End(tag) => {
                match tag.name().as_ref() {
                    b"testsuite" => drop(suites.pop()),
                    b"testcase" => take(std::mem::take(&mut case)),
                    kind if FAILURES.contains(&kind) => case.failures.extend(failure.take()),
                    _ => {}
                }
                continue;
            }
            Event::Eof if depth > 0 || !has_root => bail!("it is cut short"),
            Event::Eof => return Ok(()),
            _ if failure.is_none() => continue,
            Event::Text(text) => String::from_utf8_lossy(&text).into_owned(),
            Event::CData(text) => String::from_utf8_lossy(&text).into_owned(),
            Event::GeneralRef(name) => unescape(&format!("&{};", name.decode()?)).unwrap_or_default().into_owned(),
            _ => continue,
        };
        failure.iter_mut().filter(|one| one.text.len() < KEPT).for_each(|one| one.text.push_str(&text));
    }
}

fn attribute(tag: &BytesStart, name: &str) -> String {
    let found = tag.try_get_attribute(name).ok().flatten();
    found.and_then(|one| Some(one.normalized_value(XmlVersion::Implicit1_0).ok()?.trim().into())).unwrap_or_default()
}
