//! Reads Playwright's JSON report, with the attempts that failed before a retry that passed.

use std::io::Read;

use anyhow::Result;
use serde::Deserialize;

use super::{add, describe, moment_of};
use crate::model::{SavedResult, SavedRun, Sighting, Standing};

/// The whole report, a file or a block.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Suite {
    title: String,
    file: String,
    specs: Vec<Spec>,
    suites: Vec<Suite>,
    stats: Stats,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Stats {
    start_time: String,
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
    project_name: String,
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

impl Test {
    /// `seen` names it.
    fn failures(&self, seen: &Sighting) -> impl Iterator<Item = Sighting> {
        let has_failed =
            |one: &&Attempt| ["failed", "timedOut"].contains(&&*one.status) && one.status != self.expected_status;
        self.results.iter().filter(has_failed).map(|Attempt { error, .. }| {
            let (mut failed, text) =
                (seen.clone(), console::strip_ansi_codes(error.stack.as_ref().unwrap_or(&error.message)));
            text.lines().for_each(|line| describe(&mut failed, line));
            failed
        })
    }
}

pub fn read(input: impl Read, found: &mut Vec<Sighting>) -> Result<()> {
    let report: Suite = serde_json::from_reader(input)?;
    for_each_test(&report, &mut |test, seen| test.failures(&seen).for_each(|failed| add(found, failed)));
    Ok(())
}

pub fn run(input: impl Read) -> Result<SavedRun> {
    let (report, mut results): (Suite, _) = (serde_json::from_reader(input)?, Vec::new());
    for_each_test(&report, &mut |test, seen| {
        let has_passed =
            test.results.last().is_some_and(|last| last.status == test.expected_status && last.status != "skipped");
        let failure = test.failures(&seen).next();
        let standing = match (&failure, has_passed) {
            (None, false) => return,
            (None, true) => Standing::Passed,
            (Some(_), true) => Standing::PassedOnARetry,
            (Some(_), false) => Standing::Failed,
        };
        results.push(SavedResult { sighting: failure.unwrap_or(seen), group: test.project_name.clone(), standing });
    });
    Ok(SavedRun { started: moment_of(&report.stats.start_time), results })
}

fn for_each_test(report: &Suite, take: &mut dyn FnMut(&Test, Sighting)) {
    report.suites.iter().for_each(|file| visit(file, &file.file, &[], take));
}

fn visit(suite: &Suite, file: &str, blocks: &[&str], take: &mut dyn FnMut(&Test, Sighting)) {
    for spec in &suite.specs {
        let titles: Vec<_> = blocks.iter().copied().chain([&*spec.title]).filter(|title| !title.is_empty()).collect();
        spec.tests.iter().for_each(|test| take(test, Sighting::new(Some(file), titles.join(" > "))));
    }
    for block in &suite.suites {
        visit(block, file, &[blocks, &[&block.title]].concat(), take);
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
