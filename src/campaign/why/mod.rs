//! `why`: finds the tests of a log, and makes one attempt after another until each fails as it did there.
//!
//! An attempt is a whole `test` or `hunt` in which no other failure counts.

mod answers;
mod clues;
mod locate;

use std::{
    collections::BTreeSet,
    time::{Duration, Instant},
};

use anyhow::Result;

use super::{
    hunt,
    session::{Session, Setup},
    tabulate, test,
};
use crate::{
    analysis::attempts::{self, Attempt, Company, Means},
    model::{Condition, Event, Job, Mode, Report, Seed, Selection, Sighting, TestId, Usage},
    process::signals,
    runner::log::MOST_FAILURES,
    search::{Cases, Lab, explore::load, with_judge},
    trials::{Trials, baseline},
};
use answers::Answers;

pub struct Options {
    pub sightings: Vec<Sighting>,
    pub seed: Seed,
    pub time_budget: Option<Duration>,
    pub allows_remote: bool,
}

pub fn run(setup: Setup, options: &Options) -> Result<Report> {
    let started = Instant::now();
    let mut search = Search { session: Session::open(setup.clone())?, setup, options, started };
    let (mut answers, attempts) = search.locate()?;
    let mut other_failures: Vec<(Attempt, BTreeSet<TestId>)> = Vec::new();
    for attempt in attempts {
        let open = answers.open();
        if let Some((report, failed_otherwise)) = search.attempt(attempt, open, &mut answers)? {
            answers.add(Some(attempt.describe()), report);
            other_failures.push((attempt, failed_otherwise));
        }
    }
    // Longer delays than the user's own would break many a sound test.
    let longest = search.setup.recipe.range.max;
    let is_fair = |attempt: &Attempt| match attempt.means {
        Means::Disturbances(ms) => ms <= longest,
        Means::Dimensions(_) => true,
        Means::Load(_) => false,
    };
    let mut explained = BTreeSet::new();
    for (attempt, tests) in other_failures.into_iter().filter(|(attempt, _)| is_fair(attempt)) {
        let open =
            answers.open().into_iter().filter(|(test, _)| tests.contains(test) && explained.insert(test.clone()));
        let in_any_way = open.map(|(test, _)| (test, Sighting::default())).collect();
        if let Some((report, _)) = search.attempt(attempt, in_any_way, &mut answers)? {
            answers.add(None, report);
        }
    }
    Ok(answers.finish(search.started.elapsed().as_millis() as u64))
}

struct Search<'s, 'a> {
    session: Session<'a>,
    setup: Setup<'a>,
    options: &'s Options,
    started: Instant,
}

impl Search<'_, '_> {
    fn time_left(&self) -> Option<Duration> {
        self.options.time_budget.map(|budget| budget.saturating_sub(self.started.elapsed()))
    }

    fn locate(&mut self) -> Result<(Answers, Vec<Attempt>)> {
        let (time_left, session) = (self.options.time_budget, &mut self.session);
        let sightings = &self.options.sightings;
        let (clues, mut notes) = clues::of(session.project_root(), &self.setup.recipe.directory, sightings)?;
        notes.extend(
            (sightings.len() >= MOST_FAILURES).then(|| format!("only a log's first {MOST_FAILURES} failures are read")),
        );
        session.forget_old_logs();
        session.run(|trials| {
            trials.end_after(time_left);
            notes.into_iter().for_each(|note| trials.note(note));
            let located = locate::run(trials, &clues)?;
            let longest_delay = located.takes_disturbances.then_some(self.setup.recipe.range.max);
            let attempts = attempts::all(longest_delay, located.company);
            Ok((Answers::new(located.sought, trials.report(Job::Why, self.options.seed)), attempts))
        })
    }

    /// Gives its report and the tests that failed in another way, or nothing if it was not made.
    fn attempt(
        &mut self,
        attempt: Attempt,
        sought: Vec<(TestId, Sighting)>,
        answers: &mut Answers,
    ) -> Result<Option<(Report, BTreeSet<TestId>)>> {
        if sought.is_empty() || answers.is_cut_short() || signals::check().is_err() {
            return Ok(None);
        }
        (self.setup.observer)(Event::Trying(attempt.describe()));
        let mut recipe = self.setup.recipe.clone();
        if let Means::Disturbances(ms) = attempt.means
            && ms > recipe.range.max
        {
            (recipe.range.max, recipe.page_delay_ms, recipe.mode) = (ms, ms.max(recipe.page_delay_ms), Mode::Natural);
        }
        let (seed, time_left) = (self.options.seed, self.time_left());
        self.session.start_over(recipe);
        if matches!(attempt.means, Means::Disturbances(_)) {
            self.session.load_sources(seed)?;
        }
        let mut failed_otherwise = BTreeSet::new();
        let result = self.session.report(|trials| {
            let report = stages(trials, attempt, sought, self.options, time_left);
            failed_otherwise = trials.account().failed_otherwise.clone();
            report
        });
        match result {
            Err(_) if self.time_left() == Some(Duration::ZERO) => {
                answers.cut_short("the time budget was used up".into())
            }
            Err(error) if error.is::<Usage>() => {
                let cause = error.to_string().lines().next().unwrap_or_default().to_owned();
                answers.note(format!("not tried: {}, since {cause}", attempt.describe()));
            }
            result => return Ok(Some((result?, failed_otherwise))),
        }
        Ok(None)
    }
}

pub(super) fn stages(
    trials: &mut Trials,
    attempt: Attempt,
    sought: Vec<(TestId, Sighting)>,
    &Options { seed, allows_remote, .. }: &Options,
    time_budget: Option<Duration>,
) -> Result<Report> {
    let tests: Vec<_> = sought.iter().map(|(test, _)| test.clone()).collect();
    let names: Vec<_> = tests.iter().map(TestId::selector).collect();
    let part = match attempt.company {
        Company::Nothing => names.clone(),
        Company::TheirFiles => Vec::from_iter(tests.iter().map(|test| test.file.clone()).collect::<BTreeSet<_>>()),
        Company::TheSuite => Vec::new(),
    };
    trials.look_for(sought);
    match attempt.means {
        Means::Disturbances(_) => {
            let (seeds, judged) =
                (test::Plan { seed, is_beyond_max_runs: true, ..Default::default() }, Selection::Tests(tests));
            let max_runs = test::DEFAULT_MAX_RUNS;
            let options = test::Options {
                seeds,
                time_budget,
                only: part,
                judged,
                explain: true,
                max_runs,
                allows_remote,
                ..Default::default()
            };
            test::stages(trials, &options)
        }
        Means::Load(factor) => {
            trials.end_after(time_budget);
            let baseline = baseline::run(trials, Condition::default(), &part)?;
            let (lab, mut cases) = (&Lab::new(trials, baseline), Cases::default());
            let result = lab.work_on(&mut cases, &tests, async |case| load::slow_down(lab, case, factor.into()).await);
            lab.until_stopped(result)?;
            let findings = with_judge(lab, |judge| judge.findings(&cases, &Selection::Tests(tests)));
            let report = lab.trials().report(Job::Why, seed);
            Ok(tabulate::run(report, lab.baseline().first(), &[], findings, &BTreeSet::new()))
        }
        Means::Dimensions(dimensions) => {
            let (dimensions, workers) = (dimensions.into(), hunt::DEFAULT_WORKERS);
            let options = hunt::Options {
                seed,
                dimensions,
                thorough: false,
                workers,
                paths: part,
                only: Vec::new(),
                max_runs: None,
                time_budget,
                allows_remote,
                affected: None,
            };
            hunt::stages(trials, &options)
        }
    }
}
