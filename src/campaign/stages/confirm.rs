//! The confirm stage: tests that forced delays or late timers broke, or that never ran, are tried under what a real
//! machine can do, and nothing else.

use std::collections::BTreeSet;

use anyhow::Result;

use super::{probes::Probes, scan::Record};
use crate::{
    analysis::{Count, effort, holds},
    model::{Fact, Hold, Outcome, Run, Seed, Selection, TestId, Timing},
    subject::Subject,
};

/// The least real of the disturbances that can have touched a test in a run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Realism {
    Real,
    LateTimer,
    Forced,
}

/// The seeded runs of a job, and the tests that are judged by them.
pub struct SeededRuns<'s> {
    pub scan: &'s [Record],
    confirming: Vec<Record>,
    subject: &'s Subject,
    /// Tests that another dimension has explained, or that the user did not ask about.
    settled: BTreeSet<TestId>,
    /// The confirm stage ran to its end.
    pub confirmed: bool,
}

impl<'s> SeededRuns<'s> {
    pub fn new(subject: &'s Subject, scan: &'s [Record], aimed: Vec<Record>, settled: BTreeSet<TestId>) -> Self {
        SeededRuns { scan, confirming: aimed, subject, settled, confirmed: false }
    }

    pub fn records(&self) -> impl Iterator<Item = &Record> {
        self.scan.iter().chain(&self.confirming)
    }

    /// The tests to judge: those that failed here or in `undisturbed`.
    pub fn failing_tests(&self, undisturbed: &[Run]) -> BTreeSet<TestId> {
        let runs = self.records().map(|record| &record.run).chain(undisturbed);
        runs.flat_map(Run::failures).filter(|test| !self.settled.contains(test)).cloned().collect()
    }

    /// Forced delays bring asynchronous modules with them, which touch every test. So does a late timer that an
    /// earlier test of the file left running, where the test itself was not disturbed at all.
    pub fn realism(&self, record: &Record, test: &TestId) -> Realism {
        let subject = self.subject;
        if subject.is_forced(&record.timing) && subject.sources.sites().any(|site| site.kind.is_forced()) {
            return Realism::Forced;
        }
        let of = |hold: &Hold| match hold.unreal {
            _ if subject.is_forced_hold(hold) => Realism::Forced,
            Some(_) => Realism::LateTimer,
            None => Realism::Real,
        };
        let in_file = || holds::within(&record.run, test, &Selection::Files(Vec::new())).into_iter().map(of).max();
        holds::during(&record.run, test).map(of).max().or_else(in_file).unwrap_or(Realism::Real)
    }

    pub fn count(&self, test: &TestId, realism: Realism) -> Count {
        Count::of(test, self.records().filter(|record| self.realism(record, test) == realism).map(|record| &record.run))
    }

    pub fn natural(&self, test: &TestId) -> Count {
        self.count(test, Realism::Real)
    }

    pub fn has_real_failure(&self, test: &TestId, usual: &Run) -> bool {
        let failing = self.records().filter(|record| record.run.failed(test));
        failing.filter(|record| self.realism(record, test) == Realism::Real).any(|Record { run, .. }| {
            !run.facts.contains(&Fact::Distorted)
                && !holds::is_slowdown(test, run, usual)
                && !holds::moves_the_date(run, test)
        })
    }

    pub fn total(&self, test: &TestId) -> Count {
        Count::of(test, self.records().map(|record| &record.run))
    }

    /// Whether `record` says nothing of how `test` bears a real machine.
    fn is_spoiled(&self, record: &Record, test: &TestId) -> bool {
        match record.run.results.get(test).map(|result| &result.outcome) {
            Some(Outcome::Failed(_)) => self.realism(record, test) != Realism::Real,
            Some(Outcome::Blocked) => {
                !test.is_whole_command() && (record.run.failures().next().is_some() || !record.excused.is_empty())
            }
            _ => record.excused.contains(test),
        }
    }
}

/// An artefact must not hide a race, so each run that one spoiled is made up for with real disturbances alone.
pub fn run(probes: &mut Probes, seeded: &mut SeededRuns, explained: &dyn Fn(&TestId) -> bool) -> Result<()> {
    let result = make_up_for_spoiled_runs(probes, seeded, explained);
    seeded.confirmed = result.is_ok();
    probes.trials.until_stopped(result)
}

fn make_up_for_spoiled_runs(
    probes: &mut Probes,
    seeded: &mut SeededRuns,
    explained: &dyn Fn(&TestId) -> bool,
) -> Result<()> {
    let (scan, usual) = (seeded.scan, probes.baseline.first());
    let candidates = usual.results.keys().filter(|test| !seeded.settled.contains(test) && !usual.failed(test));
    let hidden: Vec<TestId> = candidates
        .filter(|test| !explained(test))
        .filter(|test| scan.iter().any(|record| seeded.is_spoiled(record, test)) && seeded.natural(test).failures == 0)
        .cloned()
        .collect();
    let Some(last) = scan.last().filter(|_| !hidden.is_empty()) else { return Ok(()) };
    let spoiled = scan.iter().filter(|record| hidden.iter().any(|test| seeded.is_spoiled(record, test)));
    let spoiled: Vec<Seed> = spoiled.map(|record| record.seed).collect();
    let unforced_passes = |test| seeded.natural(test) + seeded.count(test, Realism::LateTimer);
    let fewest =
        hidden.iter().map(unforced_passes).map(|count| count.runs - count.failures).min().unwrap_or(0) as usize;
    let wanted = effort::confirming_runs(spoiled.len(), fewest);
    let still_open = |seeded: &SeededRuns| -> Vec<TestId> {
        hidden.iter().filter(|test| seeded.natural(test).failures == 0).cloned().collect()
    };

    for seed in spoiled.into_iter().chain((1..).map(|step| last.seed.nth(step))).take(wanted) {
        let open = still_open(seeded);
        if !open.is_empty() {
            run_seeded(probes, seeded, seed, Timing::Realistic(seed), &open)?;
        }
    }
    // One failure under forced delays could be chance; a second under the same ones is not.
    let once: Vec<_> = still_open(seeded)
        .into_iter()
        .filter(|test| seeded.total(test).failures == 1 && seeded.count(test, Realism::Forced).failures == 1)
        .collect();
    for record in scan.iter().filter(|record| once.iter().any(|test| record.run.failed(test))) {
        run_seeded(probes, seeded, record.seed, record.timing.clone(), &once)?;
    }
    Ok(())
}

/// Runs the files that hold `tests`, or the tests alone if others in those files have kept them from running.
/// Where one of them cannot pass in so little, all that the job runs is run.
fn run_seeded(
    probes: &mut Probes,
    seeded: &mut SeededRuns,
    seed: Seed,
    timing: Timing,
    tests: &[TestId],
) -> Result<()> {
    let blocked = |test: &TestId| seeded.confirming.last().is_some_and(|record| record.run.is_blocked(test));
    let alone: Vec<_> = tests.iter().filter(|test| blocked(test) && !test.file.is_empty()).cloned().collect();
    let can_run_alone = !alone.is_empty() && probes.baseline.can_select();
    let part = if can_run_alone { Selection::Tests(alone) } else { probes.files_of(tests) };
    let scope = if tests.iter().any(|test| probes.never_passes_in(test, &part)) { probes.whole() } else { &part };
    let mut run = probes.run(timing.clone(), scope)?;
    // A test that needs other files would fail here for that reason alone.
    let failed = run.failures().filter(|test| scope != probes.whole() && probes.baseline.first().passed(test));
    for test in failed.cloned().collect::<Vec<_>>() {
        if probes.passes_in(&test, scope)? {
            continue;
        }
        if tests.contains(&test) {
            return run_seeded(probes, seeded, seed, timing, tests);
        }
        run.results.remove(&test);
    }
    seeded.confirming.push(Record::new(0, seed, timing, run));
    Ok(())
}
