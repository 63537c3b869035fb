//! The scan: one run for each seed.

use std::time::Duration;

use anyhow::Result;

use super::{
    baseline::Baseline,
    control::{self, Cleared},
};
use crate::{
    analysis::effort,
    campaign::{delays, trials::Trials},
    model::{Event, Pin, Recipe, Run, RunLine, Seed, Shard, Timing, count},
};

#[derive(Clone, Debug, Default)]
pub struct Plan {
    pub seed: Seed,
    /// Absent to go on until the time is up.
    pub runs: Option<u32>,
    pub time_budget: Option<Duration>,
    pub shard: Option<Shard>,
    pub jobs: usize,
    /// Stop at the first failure.
    pub bail: bool,
    /// These delays take the place of every seed's.
    pub pins: Vec<Pin>,
}

/// One seeded run.
pub struct Record {
    pub index: u32,
    pub seed: Seed,
    pub timing: Timing,
    pub run: Run,
    /// The first try of this seed, if it was made beside other runs and a test failed in it.
    pub beside_others: Option<Box<Run>>,
}

impl Record {
    pub fn new(index: u32, seed: Seed, timing: Timing, run: Run) -> Record {
        Record { index, seed, timing, run, beside_others: None }
    }
}

impl Plan {
    fn indices(&self) -> impl Iterator<Item = u32> + use<> {
        let Shard { index, count } = self.shard.unwrap_or(Shard { index: 1, count: 1 });
        (index - 1..self.runs.unwrap_or(u32::MAX)).step_by(count as usize)
    }

    fn timing(&self, recipe: &Recipe, index: u32) -> Timing {
        if self.pins.is_empty() {
            delays::seeded(recipe, self.seed.nth(index))
        } else {
            Timing::Pinned(self.pins.clone())
        }
    }
}

/// Gives the runs that were made, also when an interrupt ends the scan. The control stage adds to `baseline`.
pub fn run(trials: &mut Trials, baseline: &mut Baseline, plan: &Plan) -> Result<Vec<Record>> {
    let mut scan = Scan { trials, baseline, plan, cleared: Cleared::default(), records: Vec::new() };
    let result = scan.try_each_seed();
    scan.trials.until_stopped(result)?;
    Ok(scan.records)
}

struct Scan<'s, 'a> {
    trials: &'s mut Trials<'a>,
    baseline: &'s mut Baseline,
    plan: &'s Plan,
    cleared: Cleared,
    records: Vec<Record>,
}

impl Scan<'_, '_> {
    fn try_each_seed(&mut self) -> Result<()> {
        let plan = self.plan;
        let runs = plan.runs.map(|_| plan.indices().count() as u32);
        let planned = runs.map(|runs| effort::scan_estimate(self.baseline.first(), runs, self.trials.width()));
        let estimate = planned.into_iter().chain(plan.time_budget).min().unwrap_or_default();
        self.trials.emit(Event::ScanStarted { runs, estimate });

        let mut indices = plan.indices().peekable();
        let mut last_batch = Duration::ZERO;
        while indices.peek().is_some() {
            let (began, made) = (self.trials.elapsed(), self.records.len());
            if made > 0 && plan.time_budget.is_some_and(|budget| began + last_batch > budget) {
                if let Some(runs) = runs {
                    self.trials.cut_short(format!("the time budget ended the scan after {made} of {runs} runs"));
                }
                break;
            }
            // The first run goes alone: it shows whether the delays arrive at all.
            let batch: Vec<u32> = indices.by_ref().take(if made == 0 { 1 } else { self.trials.width() }).collect();
            let mut together = self.side_by_side(&batch)?.into_iter();
            last_batch = self.trials.elapsed() - began;
            for index in batch {
                // Suites share ports and files, so a failure beside other runs is tried again alone.
                let (run, beside_others) = match together.next() {
                    Some(run) if self.new_failures(&run) == 0 => (run, None),
                    failed => (self.alone(index)?, failed.map(Box::new)),
                };
                last_batch = last_batch.max(run.duration);
                let bails = self.record(index, run, beside_others, runs) > 0 && plan.bail;
                if bails && indices.peek().is_some() {
                    let made = count(self.records.len(), "run");
                    self.trials.note(format!("--bail ended the scan at its first failure, after {made}"));
                }
                if bails || self.is_futile() {
                    return Ok(());
                }
            }
        }
        Ok(())
    }

    /// Returns how many tests the run broke.
    fn record(&mut self, index: u32, run: Run, beside_others: Option<Box<Run>>, of: Option<u32>) -> usize {
        let (seed, failed) = (self.plan.seed.nth(index), self.new_failures(&run));
        let line = RunLine { failed, ..RunLine::of(&run, self.records.len() as u32 + 1, of, Some(seed)) };
        self.trials.emit(Event::RunFinished(line));
        self.records.push(Record {
            beside_others,
            ..Record::new(index, seed, self.plan.timing(&self.trials.subject.recipe, index), run)
        });
        failed
    }

    /// Whether every site has had its chance and no test has met one, so that more seeds would change nothing.
    fn is_futile(&self) -> bool {
        let all_tried = !self.trials.has_top_level_sites()
            || self.records.iter().any(|record| self.trials.subject.is_forced(&record.timing));
        all_tried
            && self.records.iter().all(|one| {
                reached_nothing(&one.run) && one.run.points_reached.is_empty() && self.new_failures(&one.run) == 0
            })
    }

    /// Failures of tests that can pass.
    fn new_failures(&self, run: &Run) -> usize {
        run.failures().filter(|test| !self.baseline.count(test).always()).count()
    }

    fn alone(&mut self, index: u32) -> Result<Run> {
        let condition = self.baseline.with_timing(self.plan.timing(&self.trials.subject.recipe, index));
        let run = control::checked_run(self.trials, self.baseline, &mut self.cleared, &condition)?;
        let has_sites = self.trials.subject.sources.sites().next().is_some();
        if self.records.is_empty() && reached_nothing(&run) && !self.trials.injection.schedule_in_text && has_sites {
            // The code may run in a page, where only its own text can carry the schedule.
            self.trials.injection.schedule_in_text = true;
            let run = control::checked_run(self.trials, self.baseline, &mut self.cleared, &condition)?;
            self.trials.injection.schedule_in_text = !reached_nothing(&run);
            return Ok(run);
        }
        Ok(run)
    }

    /// Nothing for a batch of one.
    fn side_by_side(&mut self, batch: &[u32]) -> Result<Vec<Run>> {
        if batch.len() < 2 {
            return Ok(Vec::new());
        }
        let conditions: Vec<_> = batch
            .iter()
            .map(|&index| self.baseline.with_timing(self.plan.timing(&self.trials.subject.recipe, index)))
            .collect();
        self.trials.run_side_by_side(&conditions)
    }
}

fn reached_nothing(run: &Run) -> bool {
    run.reached.is_empty() && run.io_reached.is_empty() && !run.void
}
