//! `tally`: plain reruns, counted.

use std::{collections::BTreeSet, rc::Rc};

use anyhow::Result;

use super::{
    session::{Session, Setup},
    tabulate,
};
use crate::{
    analysis::{Count, order},
    model::{Cause, Condition, Event, Finding, Job, Report, RunLine, Seed, Selection, TestId, Trigger, Verdict},
    search::{
        explore::seeds::Row,
        judge::{hint, replay},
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
    let mut rows = Vec::new();
    let result = rerun(trials, &baseline, options, &mut rows);
    trials.until_stopped(result)?;

    // The run in the usual order is none of the shuffled ones, but a failure in it counts.
    let usual = Row { index: options.runs, seed: options.seed, varied: None, run: baseline.runs()[0].clone() };
    let counted: Vec<_> = rows.iter().chain(options.shuffle.then_some(&usual)).collect();
    let failed: BTreeSet<_> = counted.iter().flat_map(|row| row.run.failures()).collect();
    let findings: Vec<_> = failed.into_iter().map(|test| finding(trials, &baseline, options, &counted, test)).collect();
    let ours = own_fault::find(trials, baseline.whole(), baseline.first(), &findings)?;
    let mut report = tabulate::run(trials.report(Job::Tally, options.seed), baseline.first(), &rows, findings, &ours);
    let void = rows.iter().all(|row| row.run.void).then(|| "no test runner started in any run".into());
    report.no_evidence = report.no_evidence.or(void);
    Ok(report)
}

fn rerun(trials: &mut Trials, baseline: &Baseline, options: &Options, rows: &mut Vec<Row>) -> Result<()> {
    trials.emit(Event::ScanStarted { runs: Some(options.runs), estimate: baseline.first().duration * options.runs });
    for index in 0..options.runs {
        let seed = options.seed.nth(index);
        let mut condition = Condition { random: Some(seed), ..baseline.condition.clone() };
        if options.shuffle {
            condition.selection = Selection::Sequence(order::shuffled(&baseline.first().order, seed));
        }
        let run = if condition == baseline.condition { baseline.first().clone() } else { trials.run(&condition)? };
        ordering::note_if_unfollowed(trials, &condition.selection, &run);
        trials.emit(Event::RunFinished(RunLine::of(&run, index + 1, Some(options.runs), Some(seed))));
        rows.push(Row { index, seed, varied: options.shuffle.then(|| "shuffled".into()), run: Rc::new(run) });
    }
    Ok(())
}

fn finding(trials: &Trials, baseline: &Baseline, options: &Options, rows: &[&Row], test: &TestId) -> Finding {
    let is_counted = |row: &&&Row| row.index < options.runs || row.run.failed(test);
    let count = Count::of(test, rows.iter().filter(is_counted).map(|row| row.run.as_ref()));
    let failing: Vec<_> = rows.iter().filter(|row| row.run.failed(test)).collect();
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
        seeds: failing.iter().map(|row| row.seed).collect(),
        failures: count.failures,
        runs: count.runs,
    };
    finding.hint = hint::for_cause(&finding, baseline.advice(test));
    replay::attach(trials.subject, &trials.recipe(), &mut finding);
    finding
}
