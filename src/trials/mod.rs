//! A job's use of its executor: it keeps to the budget of runs, and keeps the account that the report gives.

pub mod baseline;
pub mod control;
mod executor;
pub mod lookup;
pub mod ordering;
pub mod own_fault;

use std::{collections::BTreeSet, rc::Rc, time::Duration};

use anyhow::Result;

pub use executor::{Executor, Injection, Trial};

use crate::{
    analysis::{effort, likeness},
    model::{
        Condition, Event, Explored, Fact, Interrupted, Job, Observer, Outcome, Recipe, Report, Run, Seed, Sighting,
        SiteKind, TestId, Timing, listed, usage,
    },
    schedule,
    subject::Subject,
};

const NO_TIME_FOR_A_BASELINE: &str = "the time budget was used up before the suite had run once";

#[derive(Debug, thiserror::Error)]
#[error("--max-runs was reached")]
struct OutOfRuns;

#[derive(Debug, thiserror::Error)]
#[error("the time budget was used up")]
struct OutOfTime;

/// The run that was under way counts for nothing, and no other can start.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{} changed during the run, and runs on different sources cannot be compared", listed(.0))]
pub struct SourcesChanged(Vec<String>);

impl SourcesChanged {
    const HELP: &'static str = "run again; without --in-place, you can go on editing";

    /// For a job that has no result without its last run.
    pub fn as_usage(error: anyhow::Error) -> anyhow::Error {
        if error.is::<SourcesChanged>() { usage(error, Self::HELP) } else { error }
    }
}

pub struct Trials<'a> {
    pub subject: &'a Subject,
    /// The seeded runs and the control stage change it, as they learn what the suite needs and can bear.
    pub injection: Injection,
    executor: &'a mut dyn Executor,
    observer: Observer<'a>,
    baseline: Option<Rc<Run>>,
    runs_left: Option<u32>,
    /// From the start of the job.
    time_budget: Option<Duration>,
    tests_of_a_cut_baseline: Option<usize>,
    changed: Option<SourcesChanged>,
    /// If there are any, no other failure counts.
    sought: Vec<(TestId, Sighting)>,
    account: Account,
}

/// What a job has done so far.
#[derive(Default)]
pub struct Account {
    pub runs: u32,
    pub notes: Vec<String>,
    pub cut_short: Option<String>,
    pub any_failed: bool,
    /// The sought tests that have failed in another way.
    pub failed_otherwise: BTreeSet<TestId>,
    /// The delays of the first delayed run that failed, or else of the last run.
    pub first_failing_timing: Timing,
}

impl<'a> Trials<'a> {
    pub fn new(subject: &'a Subject, executor: &'a mut dyn Executor, observer: Observer<'a>) -> Self {
        let injection = Injection { schedule_in_text: subject.sources.uses_browser, ..Injection::default() };
        let notes = subject.sources.skipped.iter().map(|one| format!("skipped {}: {}", one.file, one.reason)).collect();
        let account = Account { notes, ..Account::default() };
        let (baseline, runs_left, time_budget, tests_of_a_cut_baseline, changed, sought) = Default::default();
        Trials {
            subject,
            injection,
            executor,
            observer,
            baseline,
            runs_left,
            time_budget,
            tests_of_a_cut_baseline,
            changed,
            sought,
            account,
        }
    }

    /// A change during a job's first run spoils only that run, since there is nothing to compare it with yet.
    pub fn run(&mut self, condition: &Condition) -> Result<Run> {
        let mut run = self.run_once(condition)?;
        if let Some(SourcesChanged(files)) = self.changed.take_if(|_| self.baseline.is_none()) {
            self.note(format!("{} changed during the first run, so that run was made again", listed(&files)));
            run = self.run_once(condition)?;
        }
        self.check_unchanged()?;
        Ok(self.record(condition, run))
    }

    fn run_once(&mut self, condition: &Condition) -> Result<Run> {
        self.spend(1)?;
        let (injection, baseline, time_left) = (&self.injection, self.baseline.as_deref(), self.time_left());
        let time_left = time_left.map(|left| if condition.tries.is_warm { effort::warm_share(left) } else { left });
        let run = self.executor.run(&Trial { condition, injection, baseline, time_left })?;
        self.look_for_changes();
        self.check_in_time(&run)?;
        Ok(run)
    }

    pub fn time_left(&self) -> Option<Duration> {
        self.time_budget.map(|budget| budget.saturating_sub(self.elapsed()))
    }

    /// A run that the budget ended says nothing about its tests.
    fn check_in_time(&mut self, run: &Run) -> Result<()> {
        match (run.timed_out && self.time_left() == Some(Duration::ZERO), &self.baseline) {
            (false, _) => Ok(()),
            (true, Some(_)) => Err(OutOfTime.into()),
            (true, None) => {
                self.tests_of_a_cut_baseline = Some(run.tests().count());
                Err(usage(NO_TIME_FOR_A_BASELINE, "raise --time-budget, or run fewer tests"))
            }
        }
    }

    /// For an error in place of a baseline: a report if the time budget is to blame, and otherwise that error.
    pub fn report_without_a_baseline(&self, error: anyhow::Error, command: Job, seed: Seed) -> Result<Report> {
        let tests = self.tests_of_a_cut_baseline.ok_or(error)?;
        Ok(Report {
            cut_short: Some(OutOfTime.to_string()),
            no_evidence: Some(format!("{NO_TIME_FOR_A_BASELINE}; raise --time-budget, or run fewer tests")),
            explored: Some(Explored { tests, ..Explored::default() }),
            ..self.report(command, seed)
        })
    }

    fn look_for_changes(&mut self) {
        self.changed = Some(self.executor.changed_files()).filter(|files| !files.is_empty()).map(SourcesChanged);
    }

    fn check_unchanged(&self) -> Result<(), SourcesChanged> {
        self.changed.clone().map_or(Ok(()), Err)
    }

    pub fn run_side_by_side(&mut self, conditions: &[Condition]) -> Result<Vec<Run>> {
        self.spend(conditions.len() as u32)?;
        let (injection, baseline, time_left) = (&self.injection, self.baseline.as_deref(), self.time_left());
        let trial = |condition| Trial { condition, injection, baseline, time_left };
        let runs = self.executor.run_side_by_side(&conditions.iter().map(trial).collect::<Vec<_>>())?;
        self.look_for_changes();
        self.check_unchanged()?;
        runs.iter().try_for_each(|run| self.check_in_time(run))?;
        Ok(conditions.iter().zip(runs).map(|(condition, run)| self.record(condition, run)).collect())
    }

    fn spend(&mut self, runs: u32) -> Result<()> {
        self.check_unchanged()?;
        if self.baseline.is_some() && self.time_left() == Some(Duration::ZERO) {
            return Err(OutOfTime.into());
        }
        self.runs_left = self.runs_left.map(|left| left.checked_sub(runs).ok_or(OutOfRuns)).transpose()?;
        self.account.runs += runs;
        Ok(())
    }

    fn record(&mut self, condition: &Condition, mut run: Run) -> Run {
        self.set_aside_other_failures(&mut run);
        let account = &mut self.account;
        if !account.any_failed || matches!(account.first_failing_timing, Timing::Untouched | Timing::Quiet) {
            account.first_failing_timing = condition.timing.clone();
        }
        account.any_failed |= run.failures().next().is_some();
        self.injection.schedule_in_text |= run.facts.contains(&Fact::Browser);
        std::mem::take(&mut run.notes).into_iter().for_each(|note| self.note(note));
        run
    }

    fn set_aside_other_failures(&mut self, run: &mut Run) {
        let tried = run.tried.iter_mut().filter_map(|one| Some((&one.test, one.result.as_mut()?)));
        for (test, result) in run.results.iter_mut().chain(tried).filter(|_| !self.sought.is_empty()) {
            let Outcome::Failed(failure) = &result.outcome else { continue };
            let seen: Vec<_> = self.sought.iter().filter(|(other, _)| other == test).collect();
            if !seen.iter().any(|(_, seen)| likeness::is_same_failure(seen, test, failure)) {
                self.account.failed_otherwise.extend(seen.first().map(|_| test.clone()));
                result.outcome = Outcome::Skipped;
            }
        }
    }

    /// From now on only these failures count, and any other leaves its test without a result.
    pub fn look_for(&mut self, sought: Vec<(TestId, Sighting)>) {
        self.sought = sought;
    }

    /// Later runs take their tests and their time limit from `baseline`.
    pub fn expect(&mut self, baseline: Rc<Run>) {
        self.baseline = Some(baseline);
    }

    /// Gives what was left before.
    pub fn allow(&mut self, more_runs: Option<u32>) -> Option<u32> {
        std::mem::replace(&mut self.runs_left, more_runs)
    }

    /// No run goes on past this much time from the start of the job.
    pub fn end_after(&mut self, budget: Option<Duration>) {
        self.time_budget = budget;
    }

    pub fn time_budget(&self) -> Option<Duration> {
        self.time_budget
    }

    /// Tells how much longer the job will take.
    pub fn foresee(&self, estimate: Duration) {
        self.emit(Event::TimeLeft(estimate.min(self.time_left().unwrap_or(Duration::MAX))));
    }

    pub fn width(&self) -> usize {
        self.executor.width()
    }

    pub fn elapsed(&self) -> Duration {
        self.executor.elapsed()
    }

    pub fn account(&self) -> &Account {
        &self.account
    }

    /// The subject's recipe, less what the suite cannot bear.
    pub fn recipe(&self) -> Recipe {
        self.injection.exclusions.applied_to(&self.subject.recipe)
    }

    pub fn has_top_level_sites(&self) -> bool {
        let mut sites = self.subject.sources.sites();
        !self.injection.exclusions.top_level_sites && sites.any(|site| site.kind == SiteKind::TopLevel)
    }

    pub fn emit(&self, event: Event) {
        (self.observer)(event);
    }

    pub fn note(&mut self, text: String) {
        if !self.account.notes.contains(&text) {
            self.emit(Event::Note(text.clone()));
            self.account.notes.push(text);
        }
    }

    /// The first reason stands.
    pub fn cut_short(&mut self, reason: String) {
        self.account.cut_short.get_or_insert(reason);
    }

    /// Turns a spent budget, an interrupt or an edit into the end of a stage, so that what is known is reported.
    pub fn until_stopped(&mut self, result: Result<()>) -> Result<()> {
        match result {
            Err(error)
                if error.is::<OutOfRuns>()
                    || error.is::<OutOfTime>()
                    || error.is::<Interrupted>()
                    || error.is::<SourcesChanged>() =>
            {
                self.cut_short(error.to_string())
            }
            other => other?,
        }
        Ok(())
    }

    /// The parts of a report that every job has.
    pub fn report(&self, command: Job, base_seed: Seed) -> Report {
        Report {
            version: Report::VERSION,
            base_seed,
            command,
            schedule_version: schedule::VERSION,
            settings: self.recipe(),
            notes: self.account.notes.clone(),
            cut_short: self.account.cut_short.clone(),
            no_evidence: self.changed.as_ref().map(|changed| format!("{changed}; {}", SourcesChanged::HELP)),
            sources: self.subject.sources.state(),
            total_runs: self.account.runs,
            duration_ms: self.elapsed().as_millis() as u64,
            ..Report::default()
        }
    }

    pub fn finish(self) -> (Injection, Account) {
        (self.injection, self.account)
    }
}
