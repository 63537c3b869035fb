//! The scan: one run for each seed.

use std::{collections::BTreeSet, time::Duration};

use anyhow::Result;

use super::{
    aim, focus,
    inquiries::{Inquiries, Lead},
};
use crate::{
    analysis::effort,
    campaign::delays,
    model::{Condition, Event, Pin, Recipe, Run, RunLine, Seed, Shard, TestId, Timing, count},
    trials::{
        Trials,
        baseline::Baseline,
        control::{self, Cleared},
    },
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
    /// A test that has failed spends the remaining runs on the search for its culprit, and not on their seeds.
    pub explains_as_it_goes: bool,
    /// These seeds were asked for by number, so no other run looks for failures.
    pub is_replay: bool,
    /// If there are any, the scan ends once a real machine's disturbances have broken each.
    pub until_failed: Vec<TestId>,
}

/// One seeded run.
pub struct Record {
    pub index: u32,
    pub seed: Seed,
    pub timing: Timing,
    pub run: Run,
    /// The first try of this seed, if it was made beside other runs and a test failed in it.
    pub beside_others: Option<Box<Run>>,
    /// The tests that had pins of their own in this run, and so have no result in it.
    pub excused: BTreeSet<TestId>,
}

impl Record {
    pub fn new(index: u32, seed: Seed, timing: Timing, run: Run) -> Record {
        Record { index, seed, timing, run, beside_others: None, excused: BTreeSet::new() }
    }
}

#[derive(Default)]
pub struct Scanned {
    pub records: Vec<Record>,
    /// Failures under delays that were aimed at a test, and came from no seed.
    pub aimed: Vec<Record>,
    pub inquiries: Inquiries,
}

pub fn passes_before_failing(records: &[Record], test: &TestId) -> u32 {
    let before = records.iter().take_while(|record| !record.run.failed(test));
    before.filter(|record| record.run.passed(test)).count() as u32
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
pub fn run(trials: &mut Trials, baseline: &mut Baseline, plan: &Plan) -> Result<Scanned> {
    let (cleared, records, aimed, inquiries) = Default::default();
    let mut scan = Scan { trials, baseline, plan, cleared, records, aimed, inquiries };
    let result = scan.try_each_seed();
    scan.trials.until_stopped(result)?;
    Ok(Scanned { records: scan.records, aimed: scan.aimed, inquiries: scan.inquiries })
}

struct Scan<'s, 'a> {
    trials: &'s mut Trials<'a>,
    baseline: &'s mut Baseline,
    plan: &'s Plan,
    cleared: Cleared,
    records: Vec<Record>,
    aimed: Vec<Record>,
    inquiries: Inquiries,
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
            let share = plan.time_budget.map(|budget| effort::scan_share(budget, self.has_failures()));
            if made > 0 && share.is_some_and(|share| began + last_batch > share) {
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
                let record = match together.next() {
                    Some(run) if self.new_failures(&run) == 0 => self.record_of(index, run),
                    failed => Record { beside_others: failed.map(Box::new), ..self.alone(index)? },
                };
                last_batch = last_batch.max(record.run.duration);
                let bails = self.keep(record, runs) > 0 && plan.bail;
                if bails && indices.peek().is_some() {
                    let made = count(self.records.len(), "run");
                    self.trials.note(format!("--bail ended the scan at its first failure, after {made}"));
                }
                if bails || self.is_futile() {
                    return Ok(());
                }
            }
            if made == 0 && self.searches() {
                self.aimed = aim::run(self.trials, self.baseline, &self.records[0])?;
            }
            self.open_inquiries();
            if !plan.until_failed.is_empty() && plan.until_failed.iter().all(|test| self.inquiries.covers(test)) {
                break;
            }
        }
        Ok(())
    }

    fn record_of(&self, index: u32, run: Run) -> Record {
        Record::new(index, self.plan.seed.nth(index), self.plan.timing(&self.trials.subject.recipe, index), run)
    }

    /// Returns how many tests the run broke.
    fn keep(&mut self, record: Record, of: Option<u32>) -> usize {
        let failed = self.new_failures(&record.run);
        let line = RunLine { failed, ..RunLine::of(&record.run, self.records.len() as u32 + 1, of, Some(record.seed)) };
        self.trials.emit(Event::RunFinished(line));
        self.records.push(record);
        failed
    }

    fn searches(&self) -> bool {
        self.plan.pins.is_empty() && !self.plan.is_replay
    }

    fn has_failures(&self) -> bool {
        self.records.iter().chain(&self.aimed).any(|record| self.new_failures(&record.run) > 0)
    }

    fn open_inquiries(&mut self) {
        let Some(last) = self.records.last().filter(|_| self.plan.explains_as_it_goes && self.searches()) else {
            return;
        };
        // A test that takes others down with it would cost them their seeds.
        let is_crash = |run: &Run| run.results.keys().any(|test| !test.is_whole_command() && run.is_blocked(test));
        for record in self.aimed.iter().chain([last]).filter(|record| !is_crash(&record.run)) {
            for test in record.run.failures() {
                let lead =
                    Lead { record, earlier_passes: passes_before_failing(&self.records, test), late_timers: false };
                let was_covered = self.inquiries.covers(test);
                self.inquiries.open(self.trials.subject, self.baseline, test, lead);
                if !was_covered && self.inquiries.covers(test) {
                    self.trials.emit(Event::Explaining(test.clone()));
                }
            }
        }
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

    fn alone(&mut self, index: u32) -> Result<Record> {
        let record = self.checked(index)?;
        let has_sites = self.trials.subject.sources.sites().next().is_some();
        let may_be_in_a_page = reached_nothing(&record.run) && !self.trials.injection.schedule_in_text && has_sites;
        if !self.records.is_empty() || !may_be_in_a_page {
            return Ok(record);
        }
        // In a page, only the code's own text can carry the schedule.
        self.trials.injection.schedule_in_text = true;
        let record = self.checked(index)?;
        self.trials.injection.schedule_in_text = !reached_nothing(&record.run);
        Ok(record)
    }

    /// One seed's run, made again if the control stage had to mend something.
    fn checked(&mut self, index: u32) -> Result<Record> {
        let timing = self.plan.timing(&self.trials.subject.recipe, index);
        let condition = Condition { own_pins: self.inquiries.questions(), ..self.baseline.with_timing(timing) };
        let mut run = self.trials.run(&condition)?;
        let unanswered = self.inquiries.clone();
        let excused = self.inquiries.hear(&mut run);
        let has_more_seeds = self.plan.indices().nth(1).is_some();
        if self.records.is_empty() && has_more_seeds && self.searches() && focus::run(self.trials, self.baseline, &run)?
        {
            self.cleared = Cleared::Functions;
        }
        let may_be_damage = !run.failures().all(|test| self.has_borne(test, &condition.timing));
        if may_be_damage && control::has_mended(self.trials, self.baseline, &mut self.cleared, &condition, &run)? {
            self.inquiries = unanswered;
            let mut again = self.trials.run(&condition)?;
            return Ok(Record { excused: self.inquiries.hear(&mut again), ..self.record_of(index, again) });
        }
        Ok(Record { excused, ..self.record_of(index, run) })
    }

    /// Whether `test` has passed with the text that `timing` puts in, so that this text alone cannot be what breaks it.
    fn has_borne(&self, test: &TestId, timing: &Timing) -> bool {
        let has_top_level = |timing| self.trials.has_top_level_sites() && self.trials.subject.is_forced(timing);
        self.records
            .iter()
            .any(|record| record.run.passed(test) && has_top_level(&record.timing) >= has_top_level(timing))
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
