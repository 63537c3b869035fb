//! Finds the tests that a log tells of, running as little of the suite as it can.

use std::collections::BTreeSet;

use anyhow::Result;

use crate::{
    analysis::{attempts::Company, likeness},
    model::{Condition, Fact, Run, Selection, Sighting, TestId, usage},
    runner::Runner,
    trials::{Trials, lookup},
};

/// A failure of the log, with the project's paths.
pub struct Clue {
    pub sighting: Sighting,
    /// The files that may hold its test. With none, any may.
    pub files: Vec<String>,
}

pub struct Located {
    pub sought: Vec<(TestId, Sighting)>,
    /// The least company in which none of them fails for want of another test.
    pub company: Company,
    pub takes_disturbances: bool,
}

pub fn run(trials: &mut Trials, clues: &[Clue]) -> Result<Located> {
    let guesses = clues.iter().flat_map(|clue| clue.files.iter().map(|file| TestId::new(file, &clue.sighting.name)));
    let files: BTreeSet<_> = clues.iter().flat_map(|clue| clue.files.iter().cloned()).collect();
    let mut parts = Vec::new();
    if clues.iter().all(|clue| !clue.files.is_empty()) {
        let has_names = clues.iter().all(|clue| !clue.sighting.name.is_empty());
        parts.extend(has_names.then(|| Selection::Tests(guesses.collect())));
        parts.push(Selection::Files(files.into_iter().collect()));
    }
    let mut run = Run::default();
    for part in parts.into_iter().chain([Selection::All]) {
        // A file that has run has shown all its tests. Only a runner that names no files needs the whole suite.
        if part == Selection::All && run.tests().any(|test| !test.file.is_empty()) && clues.iter().all(is_placed) {
            break;
        }
        run = trials.run(&Condition { selection: part, ..Condition::default() })?;
        if clues.iter().all(|clue| !tests_of(clue, &run).is_empty()) {
            break;
        }
    }

    let (found, lost): (Vec<_>, Vec<_>) = clues.iter().partition(|clue| !tests_of(clue, &run).is_empty());
    if found.is_empty() {
        return Err(not_found(lost[0], &run));
    }
    for clue in lost {
        trials.note(format!("no test that runs here is named {:?}, so that failure is left out", clue.sighting.name));
    }
    let pairs =
        found.iter().flat_map(|clue| tests_of(clue, &run).into_iter().map(|test| (test, clue.sighting.clone())));
    let sought: Vec<_> = pairs.collect();
    let company = if run.facts.contains(&Fact::Hooked) { company(trials, &sought, &run)? } else { Company::TheSuite };
    Ok(Located { sought, company, takes_disturbances: Runner::undisturbable_in(&run).is_none() })
}

fn is_placed(clue: &Clue) -> bool {
    clue.sighting.file.is_some()
}

fn tests_of(clue: &Clue, run: &Run) -> Vec<TestId> {
    let name = &clue.sighting.name;
    let near =
        || run.tests().filter(|test| !is_placed(clue) || test.file.is_empty() || clue.files.contains(&test.file));
    let tests = match likeness::tests(name, near()) {
        _ if name.is_empty() => near().collect(),
        // A person may type just a part of the name.
        none if none.is_empty() && !clue.sighting.tells_how() => lookup::matches(name, near()),
        tests => tests,
    };
    tests.into_iter().cloned().collect()
}

fn not_found(clue: &Clue, run: &Run) -> anyhow::Error {
    match run.failures().next().filter(|_| run.tests().all(|test| run.failed(test))).and_then(|one| run.failure(one)) {
        Some(failure) => usage(
            format!("no test passes here, and {:?} did not run:\n{}", clue.sighting.name, failure.message),
            "install the project's dependencies, or give the command that CI runs with --cmd",
        ),
        None => lookup::unknown(&clue.sighting.name, run),
    }
}

/// `first` is the run that found them, in some company.
fn company(trials: &mut Trials, sought: &[(TestId, Sighting)], first: &Run) -> Result<Company> {
    let tests: Vec<_> = sought.iter().map(|(test, _)| test.clone()).collect();
    let all_pass = |run: &Run| tests.iter().all(|test| run.passed(test));
    if all_pass(first) && first.tests().all(|test| tests.contains(test)) {
        return Ok(Company::Nothing);
    }
    let files = tests.iter().map(|test| test.file.clone()).collect();
    for (company, selection) in [
        (Company::Nothing, Selection::Tests(tests.clone())),
        (Company::TheirFiles, Selection::Files(files)),
        (Company::TheSuite, Selection::All),
    ] {
        if all_pass(&trials.run(&Condition { selection, ..Condition::default() })?) {
            return Ok(company);
        }
    }
    Ok(Company::Nothing)
}
