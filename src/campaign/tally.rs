//! `tally`: plain reruns, counted.

use std::collections::BTreeSet;

use anyhow::Result;

use super::{
    command, hint,
    session::{Session, Setup},
    stages::{scan::Record, tabulate},
};
use crate::{
    analysis::{Count, order},
    model::{
        Cause, Condition, Event, Finding, Job, Report, RunLine, Seed, Selection, TestId, Timing, Trigger, Verdict,
    },
    trials::{
        Trials,
        baseline::{self, Baseline},
        ordering, own_fault,
    },
};

pub struct Options {
    pub runs: u32,
    pub seed: Seed,
    pub shuffle: bool,
    pub only: Vec<String>,
}

/// Each seed decides `Math.random`, and with `shuffle` the order, so that a failing run can be replayed.
pub fn run(setup: Setup, options: &Options) -> Result<Report> {
    let mut session = Session::open(setup)?;
    session.forget_old_logs();
    session.report(|trials| stages(trials, options))
}

pub(super) fn stages(trials: &mut Trials, options: &Options) -> Result<Report> {
    let baseline =
        baseline::run(trials, Condition { random: Some(options.seed), ..Condition::default() }, &options.only)?;
    if options.shuffle {
        ordering::require(&baseline)?;
    }
    let mut records = Vec::new();
    let result = rerun(trials, &baseline, options, &mut records);
    trials.until_stopped(result)?;

    // The run in the usual order is none of the shuffled ones, but a failure in it counts.
    let usual = Record::new(options.runs, options.seed, Timing::Untouched, baseline.first().clone());
    let counted: Vec<_> = records.iter().chain(options.shuffle.then_some(&usual)).collect();
    let failed: BTreeSet<_> = counted.iter().flat_map(|record| record.run.failures()).collect();
    let findings: Vec<_> = failed.into_iter().map(|test| finding(trials, &baseline, options, &counted, test)).collect();
    let ours = own_fault::find(trials, &baseline, &findings)?;
    let mut report = tabulate::run(trials.report(Job::Tally, options.seed), &records, findings, &ours);
    report.runs.iter_mut().for_each(|row| row.varied = options.shuffle.then(|| "shuffled".into()));
    let void = records.iter().all(|record| record.run.void).then(|| "no test runner started in any run".into());
    report.no_evidence = report.no_evidence.or(void);
    Ok(report)
}

fn rerun(trials: &mut Trials, baseline: &Baseline, options: &Options, records: &mut Vec<Record>) -> Result<()> {
    trials.emit(Event::ScanStarted { runs: Some(options.runs), estimate: baseline.first().duration * options.runs });
    for index in 0..options.runs {
        let seed = options.seed.nth(index);
        let mut condition = Condition { random: Some(seed), ..baseline.condition.clone() };
        if options.shuffle {
            condition.selection = Selection::Sequence(order::shuffled(&baseline.first().order, seed));
        }
        let run = if condition == baseline.condition { baseline.first().clone() } else { trials.run(&condition)? };
        ordering::note_if_unfollowed(trials, &condition, &run);
        trials.emit(Event::RunFinished(RunLine::of(&run, index + 1, Some(options.runs), Some(seed))));
        records.push(Record::new(index, seed, Timing::Untouched, run));
    }
    Ok(())
}

fn finding(trials: &Trials, baseline: &Baseline, options: &Options, records: &[&Record], test: &TestId) -> Finding {
    let is_counted = |record: &&&Record| record.index < options.runs || record.run.failed(test);
    let count = Count::of(test, records.iter().filter(is_counted).map(|record| &record.run));
    let failing: Vec<_> = records.iter().filter(|record| record.run.failed(test)).collect();
    let only_in_usual_order = count.failures == 1 && baseline.first().failed(test);
    let (first, broken) = (failing[0], count.always() && baseline.first().failed(test));
    let mut finding =
        Finding::new(test.clone(), if broken { Verdict::DeterministicFail } else { Verdict::Flaky }, Cause::Unknown);
    finding.seed = Some(first.seed);
    finding.confidence = count.rate();
    finding.quote(Some(&first.run));
    finding.trigger = Trigger {
        condition: Condition { random: Some(first.seed), ..baseline.condition.clone() },
        shuffle: (options.shuffle && !only_in_usual_order).then_some(first.seed),
        seeds: failing.iter().map(|record| record.seed).collect(),
        failures: count.failures,
        runs: count.runs,
    };
    finding.hint = hint::for_cause(&finding, baseline.advice(test));
    command::attach(trials, &mut finding);
    finding
}
