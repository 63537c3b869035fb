//! Reads the JUnit XML files that a run wrote.

pub(super) mod cases;
mod clipped;

use std::{
    fs::{self, File},
    io::{BufRead, BufReader},
    path::{Path, PathBuf},
    time::{Duration, SystemTime},
};

use anyhow::Result;
use encoding_rs_io::DecodeReaderBytes;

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
        let input = File::open(path).map(|file| BufReader::new(DecodeReaderBytes::new(file)));
        let locate = |file: &str| events.relative(&directory.join(file).to_string_lossy());
        match input.map_err(Into::into).and_then(|input| tests_in(input, &locate)) {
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

fn tests_in(input: impl BufRead, locate: &dyn Fn(&str) -> String) -> Result<Vec<ReportedTest>> {
    let mut tests = Vec::new();
    cases::for_each(input, |case| {
        let file = [&case.file, &case.earlier_file].into_iter().find(|file| !file.is_empty());
        let name = if case.name.contains(&case.class) { case.name } else { format!("{} > {}", case.class, case.name) };
        let outcome = match case.failures.first() {
            Some(failure) => {
                let message = [&failure.message, failure.text.trim()].into_iter().find(|text| !text.is_empty());
                let time_limit = (failure.kind == TIME_OUT_TYPE).then_some(Duration::ZERO);
                Outcome::Failed(Failure { time_limit, ..Failure::new(message.unwrap_or("failed")) })
            }
            None if case.is_skipped => Outcome::Skipped,
            None => Outcome::Passed,
        };
        let test = TestId::new(file.map(|file| locate(file)).unwrap_or_default(), name);
        tests.push(ReportedTest::new(test, outcome, case.seconds * 1000.0));
    })?;
    Ok(tests)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const SAMPLE: &str = r#"<testsuites><testsuite file="a.cy.js"/><testsuite><testcase classname="cart" name="adds" time="NaN"/>
        <testcase name="totals" time="-1"><failure message="3 &lt; 4"/></testcase><testcase name="later"><skipped/></testcase></testsuite></testsuites>"#;

    #[test]
    fn cases_become_tests() {
        let read: Vec<_> = tests_in(SAMPLE.as_bytes(), &str::to_owned)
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
            prop_assert!(tests_in(&SAMPLE.as_bytes()[..at], &str::to_owned).is_err());
        }
    }
}
