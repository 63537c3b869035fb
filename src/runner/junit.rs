//! Reads the JUnit XML files that a run wrote.

use std::{
    fs,
    path::{Path, PathBuf},
    time::{Duration, SystemTime},
};

use roxmltree::{Document, Node};

use super::events::{ReportedTest, RunnerEvents};
use super::hooked::TIME_OUT_TYPE;
use crate::model::{Failure, Outcome, TestId};

/// File times come from a coarser clock than ours.
const SLACK: Duration = Duration::from_millis(10);

/// Files older than `since` belong to an earlier run, and say nothing of this one.
pub(super) fn read(directory: &Path, glob: &str, since: SystemTime, events: &mut RunnerEvents) {
    let fresh =
        |path: &PathBuf| fs::metadata(path).and_then(|one| one.modified()).is_ok_and(|time| time + SLACK >= since);
    let mut paths: Vec<_> = matching(directory, glob).into_iter().filter(fresh).collect();
    paths.sort();
    let mut tests = Vec::new();
    for path in &paths {
        let text = fs::read_to_string(path).map_err(|error| error.to_string());
        match text.and_then(|text| cases(&text, &|file| events.relative(&directory.join(file).to_string_lossy()))) {
            Ok(cases) => tests.extend(cases),
            Err(error) => drop(events.run.notes.insert(format!("{} is not JUnit XML: {error}", path.display()))),
        }
    }
    if paths.is_empty() {
        events.run.notes.insert(format!("--junit: a run wrote no file that matches {glob}"));
    }
    // A runner that we hook may have written these files too.
    if events.tests.is_empty() && !tests.is_empty() {
        events.run.runners.insert(("junit".into(), String::new()));
        events.tests = tests;
    }
}

fn matching(directory: &Path, glob: &str) -> Vec<PathBuf> {
    let plain =
        glob.find(['*', '?', '[', '{']).map_or(glob.len(), |at| glob[..at].rfind('/').map_or(0, |slash| slash + 1));
    let base = directory.join(&glob[..plain]);
    if plain == glob.len() {
        return vec![base];
    }
    let walker =
        globwalk::GlobWalkerBuilder::from_patterns(base, &[&format!("/{}", &glob[plain..]), "!node_modules/"]).build();
    walker.into_iter().flatten().flatten().map(|entry| entry.into_path()).collect()
}

fn cases(text: &str, locate: &dyn Fn(&str) -> String) -> Result<Vec<ReportedTest>, String> {
    let document = Document::parse(text).map_err(|error| error.to_string())?;
    // Cypress names the file on a suite of its own.
    let only_file = document.descendants().find_map(|node| node.attribute("file"));
    let case = |node: Node| {
        let file = node.ancestors().find_map(|one| one.attribute("file")).or(only_file).map(locate).unwrap_or_default();
        let name = node.attribute("name").unwrap_or_default().trim();
        let class =
            node.attribute("classname").map(str::trim).filter(|class| !class.is_empty() && !name.contains(class));
        let name = class.map_or(name.into(), |class| format!("{class} > {name}"));
        let child = |tags: &[&str]| node.children().find(|one| tags.contains(&one.tag_name().name()));
        let outcome = match child(&["failure", "error", "flakyFailure", "flakyError"]) {
            Some(failure) => Outcome::Failed(Failure {
                time_limit: (failure.attribute("type") == Some(TIME_OUT_TYPE)).then_some(Duration::ZERO),
                ..Failure::new(failure.attribute("message").or(failure.text()).unwrap_or("failed").trim())
            }),
            None if child(&["skipped"]).is_some() => Outcome::Skipped,
            None => Outcome::Passed,
        };
        let seconds: f64 = node.attribute("time").and_then(|time| time.parse().ok()).unwrap_or_default();
        ReportedTest::new(TestId::new(file, name), outcome, seconds * 1000.0)
    };
    Ok(document.descendants().filter(|node| node.has_tag_name("testcase")).map(case).collect())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const SAMPLE: &str = r#"<testsuites><testsuite file="a.cy.js"/><testsuite><testcase classname="cart" name="adds" time="NaN"/>
        <testcase name="totals" time="-1"><failure message="3 &lt; 4"/></testcase><testcase name="later"><skipped/></testcase></testsuite></testsuites>"#;

    #[test]
    fn cases_become_tests() {
        let read: Vec<_> = cases(SAMPLE, &str::to_owned)
            .unwrap()
            .into_iter()
            .map(|one| (one.test.to_string(), one.result.outcome))
            .collect();
        let failure = Outcome::Failed(Failure::new("3 < 4"));
        let expected = [
            ("a.cy.js > cart > adds", Outcome::Passed),
            ("a.cy.js > totals", failure),
            ("a.cy.js > later", Outcome::Skipped),
        ];
        assert_eq!(read, expected.map(|(name, outcome)| (name.to_owned(), outcome)));
    }

    proptest! {
        #![proptest_config(crate::seeded(300))]

        #[test]
        fn a_file_cut_short_is_an_error_and_never_a_pass(at in 0..SAMPLE.len()) {
            prop_assert!(cases(&SAMPLE[..at], &str::to_owned).is_err());
        }
    }
}
