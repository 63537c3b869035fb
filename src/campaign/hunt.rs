//! `hunt`: changes one thing at a time, and names what flips each test.
//!
//! Randomness is seeded in every run, so that a randomly failing test is not blamed on whatever
//! else changed.

use std::time::{Duration, SystemTime};

use anyhow::Result;
use chrono::{DateTime, NaiveDate, Utc};

use super::{
    gate::{
        Gate,
        scope::{self, Scope},
    },
    reach,
    session::{Session, Setup},
    tabulate, test,
};
use crate::{
    analysis::effort,
    model::{Affected, Condition, Dimension, Job, Report, Seed, Selection},
    search::{
        Cases, Lab,
        explore::{
            changes,
            seeds::Row,
            variations::{self, Varied},
        },
        with_judge,
    },
    trials::{Trials, baseline, lookup, own_fault},
};

/// The worker count that is tried beside 1 unless `--workers` says otherwise.
pub const DEFAULT_WORKERS: u32 = 4;

#[derive(Clone)]
pub struct Options {
    pub seed: Seed,
    pub dimensions: Vec<Dimension>,
    pub thorough: bool,
    pub workers: u32,
    /// The test files and folders to keep to.
    pub paths: Vec<String>,
    /// The tests to judge. The rest still run, since any of them may be the cause.
    pub only: Vec<String>,
    /// Counts every run.
    pub max_runs: Option<u32>,
    pub time_budget: Option<Duration>,
    pub allows_remote: bool,
    /// Absent if the job is not about a change.
    pub affected: Option<Affected>,
}

/// `base` keeps the job to what has changed since the branch left that commit.
pub fn run(setup: Setup, options: &Options, base: Option<&str>) -> Result<Report> {
    let mut session = Session::open(setup)?;
    let Some(base) = base else { return in_session(&mut session, options) };
    let Options { seed, time_budget, allows_remote, .. } = *options;
    Gate { base, job: Job::Hunt, seed, time_budget, allows_remote }.run(
        &mut session,
        |session, affected, time_budget| {
            in_session(session, &Options { affected: Some(affected), time_budget, ..options.clone() })
        },
    )
}

fn in_session(session: &mut Session, options: &Options) -> Result<Report> {
    session.forget_old_logs();
    if options.dimensions.contains(&Dimension::Timing) {
        session.load_sources(options.seed)?;
    }
    session.report(|trials| stages(trials, options))
}

pub(super) fn stages(trials: &mut Trials, options: &Options) -> Result<Report> {
    let Options { seed, thorough, workers, .. } = *options;
    trials.allow(options.max_runs);
    trials.end_after(options.time_budget);
    let seeded = Condition { random: Some(seed), ..Condition::default() };
    // A changed test can break any other.
    let is_about_others = options.dimensions.iter().any(|one| matches!(one, Dimension::Order | Dimension::Parallel));
    let keeps_the_rest =
        is_about_others && options.affected.as_ref().is_some_and(|one| !one.changed_test_files.is_empty());
    let scope = match Scope::settle(trials, seeded, &options.paths, options.affected.as_ref(), keeps_the_rest) {
        Ok(scope) if scope.is_empty() => return Ok(scope::report_of_no_tests(trials, Job::Hunt, seed)),
        Ok(scope) => scope,
        Err(error) => return trials.report_without_a_baseline(error, Job::Hunt, seed),
    };
    let (changed, Scope { mut baseline, test_files }) = (scope.changed(), scope);
    let part = test_files.filter(|_| keeps_the_rest).map(Selection::Files);
    let judged =
        if options.only.is_empty() { Selection::All } else { lookup::select(&options.only, baseline.first())? };
    let dimensions = changes::within_reach(trials, &baseline, &options.dimensions);
    let wanted = changes::Wanted {
        dimensions: &dimensions,
        part: part.as_ref().unwrap_or(baseline.whole()),
        seed,
        thorough,
        workers,
        today: today(),
    };
    let changes = changes::all(trials, &baseline, &wanted);
    baseline::rerun_failures(trials, &mut baseline)?;

    let (lab, mut cases) = (&Lab::new(trials, baseline), Cases::default());
    let Varied { mut rows, any_felt } =
        variations::run(lab, &mut cases, &changes, &judged, effort::hunt_repeats(thorough))?;
    let is_timed = dimensions.contains(&Dimension::Timing);
    let searched = part.filter(|_| judged == Selection::All).unwrap_or_else(|| judged.clone());
    let (explored, timed) =
        if is_timed { test::search(lab, &mut cases, &timing(options, searched))? } else { Default::default() };
    let findings = with_judge(lab, |judge| judge.findings(&cases, &judged));

    let silence = reach::why_silent(lab, &timed, false).filter(|_| !timed.is_empty());
    let tested =
        any_felt || !timed.is_empty() && silence.is_none() || explored.is_some_and(|explored| explored.tries > 0);
    if let Some(reason) = silence {
        lab.note(format!("timing is not tested: {reason}"));
    }
    let (reach, undisturbed_files) =
        if is_timed { (reach::by_package(lab, &timed), reach::undisturbed_files(lab)) } else { Default::default() };
    let first = rows.len() as u32;
    rows.extend(timed.into_iter().map(|row| Row { index: first + row.index, varied: Some("timing".into()), ..row }));
    let baseline = lab.baseline();
    let ours = lab.with_trials(|trials| own_fault::find(trials, baseline.whole(), baseline.first(), &findings))?;
    let report = tabulate::run(lab.trials().report(Job::Hunt, seed), baseline.first(), &rows, findings, &ours);
    let untested = match &report.cut_short {
        _ if !baseline.any_passed()
            && report.analysis.stable_tests.is_empty()
            && report.analysis.flaky_tests.is_empty() =>
        {
            Some(baseline::NONE_PASSED.into())
        }
        _ if tested => None,
        Some(reason) => Some(format!("nothing was varied: {reason}")),
        None => Some("nothing was varied: none of these dimensions reaches this suite; try others".into()),
    };
    Ok(Report {
        explored,
        changed,
        reach,
        undisturbed_files,
        no_evidence: report.no_evidence.clone().or(untested),
        ..report
    })
}

/// Tries many seeds and the rare draws on the `judged` tests.
pub(super) fn try_other_draws(lab: &Lab, cases: &mut Cases, seed: Seed, judged: &Selection) -> Result<()> {
    let (dimensions, part) = (&[Dimension::Seed], &lab.whole());
    let wanted = changes::Wanted { dimensions, part, seed, thorough: true, workers: DEFAULT_WORKERS, today: today() };
    let changes = lab.with_trials(|trials| changes::all(trials, &lab.baseline(), &wanted));
    variations::run(lab, cases, &changes, judged, effort::hunt_repeats(false)).map(drop)
}

fn today() -> NaiveDate {
    DateTime::<Utc>::from(SystemTime::now()).date_naive()
}

fn timing(options: &Options, judged: Selection) -> test::Options {
    let seeds =
        test::Plan { seed: options.seed, runs: options.thorough.then_some(effort::SEEDS_ALONE), ..Default::default() };
    test::Options {
        seeds,
        judged,
        affected: options.affected.clone(),
        explain: true,
        allows_remote: options.allows_remote,
        ..Default::default()
    }
}
