//! `hunt`: changes one thing at a time, and names what flips each test.
//!
//! Randomness is seeded in every run, so that a randomly failing test is not blamed on whatever
//! else changed.

use std::time::SystemTime;

use anyhow::Result;
use chrono::{DateTime, Utc};

use super::{
    command, hint,
    session::{Session, Setup},
    stages::{
        changes,
        confirm::SeededRuns,
        explain, generator, judge, polluter,
        probes::Probes,
        reach,
        scan::{self, Record, Scanned},
        tabulate, vary,
    },
};
use crate::{
    analysis::effort,
    model::{Cause, Condition, Dimension, Finding, Job, Report, Seed, Selection, Verdict},
    trials::{
        Trials,
        baseline::{self, Baseline},
        lookup, own_fault,
    },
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
    let mut baseline = baseline::run(trials, Condition { random: Some(seed), ..Condition::default() }, &options.paths)?;
    let judged =
        if options.only.is_empty() { Selection::All } else { lookup::select(&options.only, baseline.first())? };
    let today = DateTime::<Utc>::from(SystemTime::now()).date_naive();
    let dimensions = changes::within_reach(trials, &baseline, &options.dimensions);
    let wanted = changes::Wanted { dimensions: &dimensions, seed, thorough, workers, today };
    let changes = changes::all(trials, &baseline, &wanted);
    baseline::rerun_failures(trials, &mut baseline)?;

    let variations = vary::run(trials, &mut baseline, changes, judged.clone(), effort::hunt_repeats(thorough))?;
    let mut findings = variations.findings(trials, &baseline);
    polluter::find_all(trials, &baseline, &mut findings)?;
    generator::find_all(trials, &baseline, &variations, &mut findings)?;
    for finding in &mut findings {
        finding.hint = hint::for_cause(finding, baseline.advice(&finding.test));
        command::attach(trials, finding);
    }
    let timed = dimensions.contains(&Dimension::Timing);
    let delayed = if timed { delay(trials, &mut baseline, options, &judged, &mut findings)? } else { Vec::new() };

    let silence = reach::why_silent(trials.subject, &baseline, &delayed, false).filter(|_| !delayed.is_empty());
    let tested = variations.any_felt() || !delayed.is_empty() && silence.is_none();
    if let Some(reason) = silence {
        trials.note(format!("timing is not tested: {reason}"));
    }
    let reach = reach::by_package(trials.subject, &delayed);
    let (records, labels) = variations.records(delayed);
    let ours = own_fault::find(trials, &baseline, &findings)?;
    let mut report = tabulate::run(trials.report(Job::Hunt, seed), &records, findings, &ours);
    if timed {
        report.undisturbed_files = reach::undisturbed_files(trials, &baseline);
    }
    report.runs.iter_mut().zip(labels).for_each(|(row, label)| row.varied = Some(label));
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
    Ok(Report { reach, no_evidence: report.no_evidence.clone().or(untested), ..report })
}

/// The stages of `test`, for the tests that have no cause yet.
fn delay(
    trials: &mut Trials,
    baseline: &mut Baseline,
    options: &Options,
    judged: &Selection,
    findings: &mut Vec<Finding>,
) -> Result<Vec<Record>> {
    let runs = Some(effort::hunt_seeds(options.thorough));
    let plan = scan::Plan { seed: options.seed, runs, ..scan::Plan::default() };
    let Scanned { records, aimed, inquiries } = scan::run(trials, baseline, &plan)?;
    let named = |finding: &&Finding| finding.cause != Cause::Unknown || finding.verdict == Verdict::DeterministicFail;
    let others = baseline.first().results.keys().filter(|test| !judged.holds(test));
    let settled = findings.iter().filter(named).map(|finding| &finding.test).chain(others).cloned().collect();

    let mut seeded = SeededRuns::new(trials.subject, &records, aimed, settled);
    let mut probes = Probes::new(trials, baseline);
    let explanations = explain::run(&mut probes, &mut seeded, inquiries)?;
    judge::findings(&probes, &seeded, &explanations).into_iter().for_each(|found| add_or_replace(findings, found));
    Ok(records)
}

/// The graver verdict stands, and between equals the one that names a line.
fn add_or_replace(findings: &mut Vec<Finding>, found: Finding) {
    match findings.iter_mut().find(|earlier| earlier.test == found.test) {
        Some(earlier) if (found.verdict, found.culprits.is_empty()) < (earlier.verdict, true) => *earlier = found,
        Some(_) => {}
        None => findings.push(found),
    }
}
