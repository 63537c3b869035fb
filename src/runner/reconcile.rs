//! Squares the results with the exit code and with the baseline.
//!
//! A crash, a load error, an unhandled rejection or a test that went missing is never a pass.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    path::Path,
    time::Duration,
};

use super::{
    Request,
    events::{ReportedTest, RunnerEvents},
    whole_command::{self, Evidence, ending, last_lines},
};
use crate::{
    model::{Fact, Failure, Outcome, Run, Selection, TestId, TestResult, is_test_path},
    process::Finished,
};

pub(super) fn run(mut events: RunnerEvents, finished: &Finished, request: &Request, selection_has_passed: bool) -> Run {
    let selection = &request.condition.selection;
    events.run.moments.sort_by(|one, other| one.at_ms.total_cmp(&other.at_ms));
    events.run.chances.sort_by(|one, other| one.span_ms.1.total_cmp(&other.span_ms.1));
    if request.condition.tries.is_warm {
        return Run { timed_out: finished.timed_out, duration: finished.duration, parsed: true, ..events.run };
    }
    if request.baseline.is_none() && !finished.timed_out {
        add_fatal_test(&mut events);
    }
    add_bare_files(&mut events, request.baseline, &finished.tail);
    let mut run = std::mem::take(&mut events.run);
    (run.exit_code, run.timed_out, run.duration) = (finished.exit_code, finished.timed_out, finished.duration);
    run.tail = console::strip_ansi_codes(&finished.tail).trim().to_owned();
    run.parsed = !events.tests.is_empty();
    events.began.sort();
    let started: Vec<TestId> = numbered(events.began.drain(..).map(|(_, test)| test));
    let arrived: Vec<_> = events.tests.iter().map(|one| one.test.clone()).collect();
    run.results = events.tests.drain(..).map(|one| (one.test, one.result)).collect();

    let clean_exit = finished.exit_code == Some(0);
    let ending = ending(&run, request.limit);
    if let Some(baseline) = request.baseline.filter(|baseline| baseline.parsed) {
        run.void = clean_exit && !run.parsed && run.runners.is_empty();
        run.parsed |= !run.runners.is_empty();
        add_missing(&mut run, &mut events.faults, baseline, selection, &started, &ending);
    }
    note_lost_packages(&mut run, &events.scripts);

    let evidence = Evidence { fault: events.faults.into_values().next(), exits: events.exits, selection_has_passed };
    let outcome = whole_command::outcome(&run, request, &evidence);
    let excused = outcome == Outcome::Passed && whole_command::fails_for_being_partial(&run, selection, &evidence);
    if excused && request.baseline.is_none() {
        run.notes.insert("on part of the suite the command fails after its runners pass, as a coverage threshold would, so only the runners' own results count".into());
    }
    let is_selected = selection.holder();
    run.results.retain(|test, _| is_selected(test));
    run.results.insert(TestId::whole_command(), TestResult { outcome, duration: run.duration });
    if request.condition.refuses_outside() {
        set_aside_what_was_refused(&mut run);
    }
    run.order = if started.is_empty() { arrived } else { started };
    run.order.retain(|test| run.results.get(test).is_some_and(|result| result.outcome != Outcome::Skipped));
    run
}

/// A call that the runtime refused can fail any test of its file, and that is no fault of theirs.
fn set_aside_what_was_refused(run: &mut Run) {
    for (refused, what) in &run.outside {
        let is_touched = |test: &TestId| refused.file.is_empty() || test.file.is_empty() || test.file == refused.file;
        let touched = run.results.iter_mut().filter(|(test, _)| is_touched(test));
        touched.for_each(|(_, result)| result.outcome = Outcome::Skipped);
        let who = if refused.file.is_empty() { "the suite" } else { &refused.file };
        run.notes.insert(format!(
            "on another date {who} {what}, which could do harm, so that was stopped and its tests are not judged on that date"
        ));
    }
}

/// A test that takes its runner down never reports, and in a first run nothing else would miss it.
fn add_fatal_test(events: &mut RunnerEvents) {
    let last = events.began.iter().max().map(|(_, test)| test.clone());
    let is_unreported =
        |test: &TestId| !events.faults.contains_key(&test.file) && events.tests.iter().all(|one| one.test != *test);
    if let Some(test) = last.filter(|test| events.exits.any_unheard && is_unreported(test)) {
        let failure = Failure::new("it has no result: the runner's process ended while it ran");
        events.tests.push(ReportedTest::new(test, Outcome::Failed(failure), 0.0));
    }
}

/// Gives tests of one name their occurrences, in order.
fn numbered(tests: impl Iterator<Item = TestId>) -> Vec<TestId> {
    let mut seen: HashMap<TestId, u32> = HashMap::new();
    let number = |test: TestId| {
        let count = seen.entry(test.clone()).or_default();
        *count += 1;
        TestId { occurrence: *count - 1, ..test }
    };
    tests.map(number).collect()
}

/// A file with no tests that we know of is itself a test, named after the file: a plain script under
/// `node --test`, or a file that has never loaded.
fn add_bare_files(events: &mut RunnerEvents, baseline: Option<&Run>, tail: &str) {
    let earlier = baseline.iter().flat_map(|baseline| baseline.results.keys());
    let with_tests = events.tests.iter().map(|one| &one.test).chain(earlier).filter(|test| test.name != test.file);
    let with_tests: BTreeSet<String> = with_tests.map(|test| test.file.clone()).collect();
    events.files.extend(events.faults.keys().filter(|file| is_test_path(file)).map(|file| (file.clone(), false)));
    for (file, ok) in std::mem::take(&mut events.files).into_iter().filter(|(file, _)| !with_tests.contains(file)) {
        let mut failure = || events.faults.remove(&file).unwrap_or_else(|| Failure::new(last_lines(tail).trim()));
        let outcome = if ok { Outcome::Passed } else { Outcome::Failed(failure()) };
        events.tests.push(ReportedTest::new(TestId::new(&file, &file), outcome, 0.0));
    }
}

/// Gives each test that ran in the baseline and has no result now an outcome that is not a pass.
fn add_missing(
    run: &mut Run,
    faults: &mut BTreeMap<String, Failure>,
    baseline: &Run,
    selection: &Selection,
    started: &[TestId],
    ending: &Failure,
) {
    let mut missing: BTreeMap<&str, Vec<&TestId>> = BTreeMap::new();
    let ordered: BTreeSet<_> = baseline.order.iter().collect();
    let unordered = baseline.tests().filter(|test| !ordered.contains(test) && !test.is_whole_command());
    let is_selected = selection.holder();
    for test in
        baseline.order.iter().chain(unordered).filter(|test| is_selected(test) && !run.results.contains_key(test))
    {
        missing.entry(&test.file).or_default().push(test);
    }
    let any_failure = run.failures().next().is_some() || run.timed_out || !faults.is_empty();
    let idle: Vec<_> = baseline.runners.difference(&run.runners).cloned().collect();
    let mut outcomes = Vec::new();
    for (file, tests) in missing {
        let in_file = |test: &&TestId| test.file == file;
        let fault = faults.get(file).cloned();
        let newcomers = run.results.keys().filter(in_file).filter(|test| !baseline.results.contains_key(test)).count();
        let running = started.iter().rfind(in_file).filter(|test| tests.contains(test));
        let touched = run.results.keys().any(|test| in_file(&test));
        if touched && tests.iter().all(|test| test.name == file) {
            // The file that did not load in the baseline has loaded.
            outcomes.push((tests[0].clone(), Outcome::Passed));
            continue;
        }
        let cached = !touched && idle.iter().any(|(_, folder)| is_below(file, folder));
        let cause = fault.as_ref().unwrap_or(ending);
        let lost =
            Outcome::Failed(Failure { message: format!("it has no result: {}", cause.message), ..cause.clone() });
        let culpable: Vec<&TestId> = match (running, &fault) {
            (Some(test), _) => vec![test],
            _ if run.failures().any(|test| in_file(&test)) => Vec::new(),
            (_, Some(_)) => tests.clone(),
            // Its title changes from run to run.
            _ if newcomers >= tests.len() => Vec::new(),
            _ if run.void || cached || !run.parsed || any_failure && !touched => Vec::new(),
            _ => tests[..1].to_vec(),
        };
        if !culpable.is_empty() {
            faults.remove(file);
        }
        if cached && !any_failure && run.exit_code == Some(0) && matches!(selection, Selection::All) {
            run.notes.insert(format!(
                "in some runs no runner started for {file}, perhaps through a task cache; those count for nothing"
            ));
        }
        outcomes.extend(
            tests
                .iter()
                .map(|&test| (test.clone(), if culpable.contains(&test) { lost.clone() } else { Outcome::Blocked })),
        );
    }
    run.results
        .extend(outcomes.into_iter().map(|(test, outcome)| (test, TestResult { outcome, duration: Duration::ZERO })));
}

fn is_below(inner: &str, outer: &str) -> bool {
    Path::new(inner).starts_with(outer)
}

fn note_lost_packages(run: &mut Run, scripts: &BTreeSet<String>) {
    let hooked = run.facts.contains(&Fact::Hooked) && run.exit_code == Some(0);
    let lost =
        scripts.iter().filter(|package| hooked && !run.runners.iter().any(|(_, folder)| is_below(folder, package)));
    let notes: Vec<_> = lost.map(|package| format!("{package}: its test script started no runner that we can hook, so it has no results per test, only its exit code")).collect();
    run.notes.extend(notes);
}
