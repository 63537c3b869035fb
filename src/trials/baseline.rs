//! The first stage: the suite as the user has it. Later runs take their tests and time limit from it.

use std::{collections::BTreeSet, path::Path, rc::Rc, sync::LazyLock};

use anyhow::Result;
use regex::Regex;

use super::{Trials, lookup, own_fault};
use crate::{
    analysis::{Count, effort},
    model::{Condition, Event, Fact, Run, RunnerChoice, Selection, TestId, Timing, usage},
    runner::{Advice, JAVASCRIPT, Runner},
};

pub const NONE_PASSED: &str = "no test passed in any run, so none could flip; mend the suite first";

/// What the suite does when nothing disturbs it.
#[derive(Clone)]
pub struct Baseline {
    /// The condition that every run starts from.
    pub condition: Condition,
    /// Runs under `condition` with no delay. There is at least one.
    runs: Vec<Rc<Run>>,
}

impl Baseline {
    pub fn first(&self) -> &Run {
        &self.runs[0]
    }

    pub fn runs(&self) -> &[Rc<Run>] {
        &self.runs
    }

    pub fn add(&mut self, run: Run) {
        self.runs.push(Rc::new(run));
    }

    /// As if only `selection` had run.
    pub fn kept_to(self, trials: &mut Trials, selection: Selection) -> Baseline {
        let mut run = self.first().clone();
        keep_to(&mut run, &selection);
        let run = Rc::new(run);
        trials.expect(run.clone());
        Baseline { condition: self.condition.with_selection(selection), runs: vec![run] }
    }

    pub fn with_timing(&self, timing: Timing) -> Condition {
        self.condition.with_timing(timing)
    }

    pub fn count(&self, test: &TestId) -> Count {
        Count::of(test, self.runs.iter().map(Rc::as_ref))
    }

    pub fn never_passed(&self) -> BTreeSet<TestId> {
        self.first().failures().filter(|test| self.count(test).always()).cloned().collect()
    }

    pub fn any_passed(&self) -> bool {
        self.runs.iter().any(|run| run.tests().any(|test| run.passed(test)))
    }

    pub fn undisturbable_runner(&self) -> Option<&'static str> {
        Runner::undisturbable_in(self.first())
    }

    /// That of the runner which ran `test`, as far as the folders of the runners tell.
    pub fn advice(&self, test: &TestId) -> &'static Advice {
        let is_above = |runner: &&Runner| {
            let mut folders = self.first().runners.iter().filter(|(name, _)| name == runner.hook.name);
            folders.any(|(_, folder)| Path::new(&test.file).starts_with(folder))
        };
        Runner::all_in(self.first()).find(is_above).map_or(&JAVASCRIPT, |runner| runner.advice)
    }

    /// All that the job runs.
    pub fn whole(&self) -> &Selection {
        &self.condition.selection
    }

    /// Whether the runner can be told which tests to run.
    pub fn can_select(&self) -> bool {
        self.first().facts.contains(&Fact::Hooked)
    }
}

/// Runs the suite once. `only` names the tests that the whole job keeps to.
pub fn run(trials: &mut Trials, mut condition: Condition, only: &[String]) -> Result<Baseline> {
    if let Some(selection) = lookup::exact(only, &trials.subject.root) {
        let named = condition.with_selection(selection);
        let run = trials.run(&named)?;
        if only.iter().all(|name| !lookup::matches(name, run.tests()).is_empty()) {
            return seed_and_accept(trials, named, run);
        }
    }
    let mut run = trials.run(&condition)?;
    // A part may have none of this command's tests, and some runners fail for that.
    if condition.selection != Selection::All && !run.parsed && run.failed(&TestId::whole_command()) {
        condition.selection = Selection::All;
        run = trials.run(&condition)?;
    }
    if !has_no_tests(&run) && own_fault::fall_back(trials, &condition, &run)? {
        run = trials.run(&condition)?;
    }
    if has_no_tests(&run) && condition.selection == Selection::All {
        return Err(usage(
            format!("`{}` ran no tests", trials.subject.recipe.test_command),
            "give the command that runs them with --cmd",
        ));
    }
    if !only.is_empty() {
        condition.selection = lookup::select(only, &run)?;
        keep_to(&mut run, &condition.selection);
    }
    seed_and_accept(trials, condition, run)
}

fn keep_to(run: &mut Run, selection: &Selection) {
    let is_selected = selection.holder();
    run.results.retain(|test, _| is_selected(test));
    run.order.retain(is_selected);
}

/// Draws are seeded only once a run has shown which tests keep to the copy. So a first run that drew is made again.
fn seed_and_accept(trials: &mut Trials, condition: Condition, mut run: Run) -> Result<Baseline> {
    if run.facts.contains(&Fact::Unseeded) {
        trials.expect(Rc::new(run.clone()));
        let mut seeded = trials.run(&condition)?;
        if seeded.facts.contains(&Fact::Unseeded) {
            trials.note("tests that reach outside the copy keep their real random draws, so that their ids stay unique; a seed decides nothing for them".into());
        }
        seeded.outside.extend(run.outside);
        seeded.remote.extend(run.remote);
        run = Run { loaded: run.loaded, locales: run.locales, ..seeded };
    }
    Ok(accept(trials, condition, run))
}

/// Runs the whole suite once, even if it has no tests left.
pub fn run_allowing_none(trials: &mut Trials) -> Result<Baseline> {
    let run = trials.run(&Condition::default())?;
    Ok(accept(trials, Condition::default(), run))
}

/// Reruns the suite while any test has yet to pass. Their files stand for it, for as long as they fail just as it did.
pub fn rerun_failures(trials: &mut Trials, baseline: &mut Baseline) -> Result<()> {
    let mut files = failing_files(baseline);
    let result = (0..effort::BASELINE_RERUNS).try_for_each(|_| {
        let failing = baseline.never_passed();
        if let Some(some) = files.clone() {
            let mut run = trials.run(&baseline.condition.with_selection(some))?;
            let message = |run: &Run, test| run.failure(test).map(|failure| failure.message.clone());
            if failing.iter().all(|test| message(&run, test) == message(baseline.first(), test)) {
                run.results.retain(|test, _| failing.contains(test));
                baseline.add(run);
                return Ok(());
            }
            files = None;
        }
        if !failing.is_empty() {
            baseline.add(trials.run(&baseline.condition)?);
        }
        Ok(())
    });
    trials.until_stopped(result)
}

/// Those of the tests that have yet to pass, if it pays to run them apart.
fn failing_files(baseline: &Baseline) -> Option<Selection> {
    let files: BTreeSet<_> = baseline.never_passed().into_iter().map(|test| test.file).collect();
    let all: BTreeSet<_> = baseline.first().tests().map(|test| &test.file).collect();
    let is_of_whole_files = !matches!(baseline.whole(), Selection::Tests(_) | Selection::Sequence(_));
    let can_be_apart = baseline.can_select() && is_of_whole_files && !files.contains("");
    (can_be_apart && effort::is_worth_leaving_out(all.len() - files.len(), all.len()))
        .then(|| Selection::Files(Vec::from_iter(files)))
}

fn has_no_tests(run: &Run) -> bool {
    static NONE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"No tests? (files )?found|tests 0\r?\n| 0 passing|t find any files to test|Could not find '|no test specified").expect("a valid pattern")
    });
    // pytest has an exit code for it.
    let ended_idle = !run.runners.is_empty() && run.exit_code == Some(5);
    if run.parsed { run.tests().next().is_none() } else { ended_idle || NONE.is_match(&run.tail) }
}

fn accept(trials: &mut Trials, condition: Condition, run: Run) -> Baseline {
    let runners: BTreeSet<_> = run.runners.iter().map(|(name, _)| name.clone()).collect();
    let is_an_empty_part = matches!(condition.selection, Selection::Files(_)) && !runners.is_empty();
    if !run.parsed && !is_an_empty_part {
        let why = match (runners.first(), trials.subject.recipe.runner) {
            (Some(runner), _) => format!("{runner} started but gave no results per test"),
            (None, RunnerChoice::Auto) => "no test runner that we know started".into(),
            (None, RunnerChoice::None) => "no runner is hooked".into(),
            (None, _) => "the runner that --runner names did not start".into(),
        };
        trials.note(format!(
            "{why}, so the whole command counts as one test, judged by its exit code (--junit reads results from XML)"
        ));
    }
    let failed = run.failures().count();
    let (passed, runners) = (run.tests().count() - failed, runners.into_iter().collect());
    trials.emit(Event::BaselineFinished { passed, failed, runners, elapsed: run.duration });
    let run = Rc::new(run);
    trials.expect(run.clone());
    Baseline { condition, runs: vec![run] }
}
