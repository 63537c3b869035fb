//! `hunt`: changes one thing at a time, and names what flips each test.
//!
//! Randomness is seeded in every run, so that a randomly failing test is not blamed on whatever
//! else changed.

use std::time::{Duration, SystemTime};

use anyhow::Result;
use chrono::{DateTime, Utc};

use super::{
    reach,
    session::{Session, Setup},
    tabulate, test,
};
use crate::{
    analysis::effort,
    model::{Condition, Dimension, Job, Report, Seed, Selection},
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
}

pub fn run(setup: Setup, options: &Options) -> Result<Report> {
    let mut session = Session::open(setup)?;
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
    let mut baseline = match baseline::run(trials, seeded, &options.paths) {
        Ok(baseline) => baseline,
        Err(error) => return trials.report_without_a_baseline(error, Job::Hunt, seed),
    };
    let judged =
        if options.only.is_empty() { Selection::All } else { lookup::select(&options.only, baseline.first())? };
    let today = DateTime::<Utc>::from(SystemTime::now()).date_naive();
    let dimensions = changes::within_reach(trials, &baseline, &options.dimensions);
    let wanted = changes::Wanted { dimensions: &dimensions, seed, thorough, workers, today };
    let changes = changes::all(trials, &baseline, &wanted);
    baseline::rerun_failures(trials, &mut baseline)?;

    let (lab, mut cases) = (&Lab::new(trials, baseline), Cases::default());
    let Varied { mut rows, any_felt } =
        variations::run(lab, &mut cases, &changes, &judged, effort::hunt_repeats(thorough))?;
    let is_timed = dimensions.contains(&Dimension::Timing);
    let (explored, timed) =
        if is_timed { test::search(lab, &mut cases, &timing(options, &judged))? } else { Default::default() };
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
            Some("no test passed in any run, so none could flip; mend the suite first".into())
        }
        _ if tested => None,
        Some(reason) => Some(format!("nothing was varied: {reason}")),
        None => Some("nothing was varied: none of these dimensions reaches this suite; try others".into()),
    };
    Ok(Report { explored, reach, undisturbed_files, no_evidence: report.no_evidence.clone().or(untested), ..report })
}

fn timing(options: &Options, judged: &Selection) -> test::Options {
    let seeds =
        test::Plan { seed: options.seed, runs: options.thorough.then_some(effort::SEEDS_ALONE), ..Default::default() };
    test::Options {
        seeds,
        judged: judged.clone(),
        explain: true,
        allows_remote: options.allows_remote,
        ..Default::default()
    }
}
