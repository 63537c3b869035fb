//! Reads the failed attempts of Playwright's JSON report, those before a retry that passed too.

use std::io::Read;

use anyhow::Result;
use serde::Deserialize;

use super::{add, describe};
use crate::model::Sighting;

/// The whole report, a file or a block.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Suite {
    title: String,
    file: String,
    specs: Vec<Spec>,
    suites: Vec<Suite>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Spec {
    title: String,
    /// One for each project.
    tests: Vec<Test>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Test {
    expected_status: String,
    results: Vec<Attempt>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Attempt {
    status: String,
    error: Error,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Error {
    message: String,
    /// It starts with the message.
    stack: Option<String>,
}

pub fn is_report(opening: &str) -> bool {
    opening.starts_with('{') && ["\"config\"", "\"rootDir\"", "\"forbidOnly\""].iter().all(|key| opening.contains(key))
}

pub fn read(input: impl Read, found: &mut Vec<Sighting>) -> Result<()> {
    let report: Suite = serde_json::from_reader(input)?;
    report.suites.iter().for_each(|file| add_failures(file, &file.file, &[], found));
    Ok(())
}

fn add_failures(suite: &Suite, file: &str, blocks: &[&str], found: &mut Vec<Sighting>) {
    for (spec, test) in suite.specs.iter().flat_map(|spec| spec.tests.iter().map(move |test| (spec, test))) {
        let has_failed =
            |one: &&Attempt| ["failed", "timedOut"].contains(&&*one.status) && one.status != test.expected_status;
        for Attempt { error, .. } in test.results.iter().filter(has_failed) {
            let titles: Vec<_> =
                blocks.iter().copied().chain([&*spec.title]).filter(|title| !title.is_empty()).collect();
            let mut failed = Sighting::new(Some(file), titles.join(" > "));
            let text = console::strip_ansi_codes(error.stack.as_ref().unwrap_or(&error.message));
            text.lines().for_each(|line| describe(&mut failed, line));
            add(found, failed);
        }
    }
    for block in &suite.suites {
        add_failures(block, file, &[blocks, &[&block.title]].concat(), found);
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    #[test]
    fn a_failure_before_a_retry_is_read_and_an_expected_one_is_not() {
        let stack = "Error: \u{1b}[31mexpected 3\u{1b}[39m\n    at /ci/e2e/a.spec.js:14:52";
        let results = json!([{ "status": "failed", "error": { "stack": stack } }, { "status": "passed" }]);
        let spec =
            |title, expected| json!({ "title": title, "tests": [{ "expectedStatus": expected, "results": results }] });
        let block =
            json!({ "title": "orders", "specs": [spec("lists them", "passed"), spec("is known to fail", "failed")] });
        let file = json!({ "title": "a.spec.js", "file": "a.spec.js", "suites": [block] });
        let report = json!({ "config": { "rootDir": "/ci/e2e", "forbidOnly": true }, "suites": [file] });
        let [seen] = &super::super::read(report.to_string().as_bytes()).unwrap()[..] else { panic!() };
        let brief = (seen.file.as_deref(), &*seen.name, &*seen.text, seen.frames[0].line);
        assert_eq!(brief, (Some("a.spec.js"), "orders > lists them", "Error: expected 3\n", 14));
    }
}
