//! Seeded runs of the whole suite, for forced delays, for what only several tests together show, and for a suite that
//! cannot be explored.

use std::{collections::BTreeSet, time::Duration};

use anyhow::Result;

use super::failures;
use crate::{
    analysis::effort,
    model::{Event, Pin, Run, RunLine, Seed, Selection, Shard, TestId, Timing, count},
    search::{
        case::Cases,
        experiment::{Fidelity, Input, Observation},
        lab::Lab,
    },
};

#[derive(Clone, Debug, Default)]
pub struct Plan {
    pub seed: Seed,
    /// Absent for as many as the suite needs.
    pub runs: Option<u32>,
    /// More follow for as long as the time budget lasts.
    pub fills_the_budget: bool,
    /// `--max-runs` is for the search alone.
    pub is_beyond_max_runs: bool,
    pub shard: Option<Shard>,
    /// Stop at the first failure.
    pub bail: bool,
    /// These delays take the place of every seed's.
    pub pins: Vec<Pin>,
}

/// One row of a report's runs.
pub struct Row {
    pub index: u32,
    pub seed: Seed,
    /// What it changed, for `hunt`.
    pub varied: Option<String>,
    pub run: std::rc::Rc<Run>,
}

pub struct Seeds<'s, 'l, 'a> {
    pub lab: &'s Lab<'l, 'a>,
    pub plan: &'s Plan,
    /// The tests whose failures are followed. With none, they are only recorded.
    pub followed: Option<&'s Selection>,
    /// Whether an exploration came before.
    pub is_traced: bool,
}

impl Seeds<'_, '_, '_> {
    /// Gives the runs that were made, also when the runs give out.
    pub fn run(&self, cases: &mut Cases) -> Result<Vec<Row>> {
        self.lab.put_text_in();
        let mut rows = Vec::new();
        let result = self.try_each(cases, &mut rows);
        self.lab.until_stopped(result)?;
        self.follow(cases)?;
        Ok(rows)
    }

    fn follow(&self, cases: &mut Cases) -> Result<()> {
        let result = self.followed.map_or(Ok(()), |judged| failures::follow(self.lab, cases, judged));
        self.lab.until_stopped(result)
    }

    /// How many seeds all shards try together, at least.
    fn planned(&self) -> u32 {
        let is_explored = self.is_traced && self.lab.has_traces();
        let usual = if is_explored { effort::SEEDS_AFTER_EXPLORING } else { effort::SEEDS_ALONE };
        self.plan.runs.unwrap_or(usual.max(self.plan.shard.map_or(0, |shard| shard.count)))
    }

    fn indices(&self) -> impl Iterator<Item = u32> + use<> {
        let Shard { index, count } = self.plan.shard.unwrap_or(Shard { index: 1, count: 1 });
        (index - 1..).step_by(count as usize)
    }

    fn own_share(&self) -> u32 {
        self.indices().take_while(|index| *index < self.planned()).count() as u32
    }

    fn try_each(&self, cases: &mut Cases, rows: &mut Vec<Row>) -> Result<()> {
        let (lab, plan) = (self.lab, self.plan);
        let (budget, width) = (lab.trials().time_budget(), lab.trials().width());
        let of = || (!plan.fills_the_budget).then(|| self.own_share());
        let estimate = of().map(|runs| effort::scan_estimate(lab.baseline().first(), runs, width));
        let time_left = lab.trials().time_left();
        lab.emit(Event::ScanStarted {
            runs: of(),
            estimate: estimate.into_iter().chain(time_left).min().unwrap_or_default(),
        });

        let chosen = self.followed.filter(|judged| matches!(judged, Selection::Files(_)));
        let files = chosen.cloned().unwrap_or_else(|| self.busy_part());
        let (mut scope, mut last_batch) = (self.unsettled_part(cases, &files).unwrap_or(files), Duration::ZERO);
        let mut indices = self.indices().peekable();
        while indices.peek().is_some_and(|index| plan.fills_the_budget || *index < self.planned()) {
            let (began, made) = (lab.trials().elapsed(), rows.len() as u32);
            if made > 0 && budget.is_some_and(|budget| began + last_batch > budget) {
                if made < self.own_share() {
                    lab.cut_short(format!("the time budget ended the seeds after {made} of {} runs", self.own_share()));
                }
                break;
            }
            // The first run goes alone: it shows whether the delays arrive at all.
            let room = of().map_or(width, |all| width.min((all - made) as usize));
            let batch: Vec<u32> = indices.by_ref().take(if made == 0 { 1 } else { room }).collect();
            for (index, seen) in batch.iter().zip(self.run_batch(cases, &batch, &mut scope, rows)?) {
                let failed = seen.run.failures().filter(|test| !lab.baseline().count(test).always()).count();
                let seed = plan.seed.nth(*index);
                lab.emit(Event::RunFinished(RunLine {
                    failed,
                    ..RunLine::of(&seen.run, rows.len() as u32 + 1, of(), Some(seed))
                }));
                rows.push(Row { index: *index, seed, varied: None, run: seen.run });
                if failed > 0 && plan.bail {
                    if of().is_none_or(|all| (rows.len() as u32) < all) {
                        lab.note(format!(
                            "--bail ended the seeds at their first failure, after {}",
                            count(rows.len(), "run")
                        ));
                    }
                    return Ok(());
                }
            }
            last_batch = lab.trials().elapsed() - began;
            if self.is_futile(rows) {
                break;
            }
            if budget.is_some() {
                self.follow(cases)?;
            }
        }
        if matches!(scope, Selection::Tests(_)) && scope != lab.whole() {
            lab.note("the tests that had their verdict already were left out of the seeded runs".into());
        } else if chosen.is_none() {
            self.note_idle_files(&scope);
        }
        Ok(())
    }

    fn timing(&self, index: u32) -> Timing {
        match &self.plan.pins[..] {
            // Forced delays slow a page and its server throughout, and break nothing that can gate.
            [] if self.lab.has_only_edges() => Timing::Realistic(self.plan.seed.nth(index)),
            [] => self.lab.subject.recipe.timing_of(self.plan.seed.nth(index)),
            pins => Timing::Pinned(pins.to_vec()),
        }
    }

    fn run_batch(&self, cases: &Cases, batch: &[u32], scope: &mut Selection, rows: &[Row]) -> Result<Vec<Observation>> {
        let lab = self.lab;
        let allowed = self.plan.is_beyond_max_runs.then(|| lab.with_trials(|trials| trials.allow(None)));
        let inputs: Vec<_> = batch.iter().map(|&index| Input::Scheduled(self.timing(index))).collect();
        let result = (|| {
            let mut together =
                if batch.len() > 1 { lab.run_side_by_side(scope, &inputs)? } else { Vec::new() }.into_iter();
            // Suites share ports and files, so a failure beside other runs is tried again alone.
            let each = batch.iter().map(|&index| match together.next() {
                Some(seen) if seen.fidelity == Fidelity::Fresh => Ok(seen),
                _ => self.run_alone(cases, self.timing(index), scope, rows),
            });
            each.collect()
        })();
        if let Some(allowed) = allowed {
            lab.with_trials(|trials| trials.allow(allowed));
        }
        result
    }

    /// One seed's run, made again if it shows that our text or the choice of files must change.
    fn run_alone(&self, cases: &Cases, timing: Timing, scope: &mut Selection, rows: &[Row]) -> Result<Observation> {
        let lab = self.lab;
        let mut may_be_in_a_page = rows.is_empty() && lab.subject.sources.sites().next().is_some();
        loop {
            let since = lab.starts();
            let seen = lab.run_suite(scope, &Input::Scheduled(timing.clone()))?;
            let is_new = |test: &&TestId| {
                lab.ledger().undisturbed_count(test).failures == 0 && !failures::is_settled(lab, cases, test)
            };
            let casualties: Vec<_> = seen.run.failures().filter(is_new).collect();
            if *scope != lab.whole() && self.needs_more(scope, &seen.run)? {
                *scope = lab.whole();
                lab.forget_after(since);
                continue;
            }
            let may_be_damage = casualties.iter().any(|test| !self.has_borne(cases, test, &timing));
            if may_be_damage && lab.has_mended(&timing, since)? {
                continue;
            }
            // In a page, only the code's own text can carry the schedule.
            let has_reached_nothing = reached_nothing(&lab.ledger().reach) && !seen.run.void;
            if std::mem::take(&mut may_be_in_a_page) && has_reached_nothing && !lab.trials().injection.schedule_in_text
            {
                lab.with_trials(|trials| trials.injection.schedule_in_text = true);
                lab.forget_after(since);
                continue;
            }
            return Ok(seen);
        }
    }

    /// Whether a test that failed in `run` fails in `scope` undisturbed too, and so needs a file that was left out.
    fn needs_more(&self, scope: &Selection, run: &Run) -> Result<bool> {
        let (lab, whole) = (self.lab, self.lab.whole());
        let may_need_more = |test: &&TestId| {
            let has_passed_apart = lab.ledger().of(test).any(|one| one.run.passed(test) && *one.company != whole);
            !has_passed_apart && lab.baseline().count(test).failures == 0
        };
        let doubtful: Vec<_> = run.failures().filter(may_need_more).collect();
        if doubtful.is_empty() {
            return Ok(false);
        }
        let control = lab.run_suite(scope, &Input::CONTROL)?;
        Ok(doubtful.iter().any(|test| control.run.failed(test)))
    }

    /// Whether `test` has passed with the text that `timing` puts in, so that this text alone cannot be what breaks it.
    fn has_borne(&self, cases: &Cases, test: &TestId, timing: &Timing) -> bool {
        let lab = self.lab;
        let has_top_level = |timing: &Timing| lab.trials().has_top_level_sites() && lab.subject.is_forced(timing);
        let has_that_text = |input: &Input| matches!(input, Input::Scheduled(earlier) if has_top_level(earlier) >= has_top_level(timing));
        !has_top_level(timing) && cases.get(test).is_some_and(|case| case.has_a_trace)
            || lab.ledger().of(test).any(|one| has_that_text(&one.input) && one.run.passed(test))
    }

    /// Whether every site has had its chance and no test has met one, so that more seeds would change nothing.
    fn is_futile(&self, rows: &[Row]) -> bool {
        let (lab, ledger) = (self.lab, self.lab.ledger());
        let all_tried = !lab.trials().has_top_level_sites()
            || rows.iter().any(|row| lab.subject.is_forced(&self.timing(row.index)));
        let is_quiet = |row: &Row| !row.run.void && row.run.failures().all(|test| ledger.baseline.count(test).always());
        all_tried
            && reached_nothing(&ledger.reach)
            && ledger.reach.points_reached.is_empty()
            && rows.iter().all(is_quiet)
    }

    /// The files that did anything which can be disturbed, if the traces have shown that and it is worth it.
    fn busy_part(&self) -> Selection {
        let (lab, ledger) = (self.lab, self.lab.ledger());
        let (usual, busy) = (ledger.baseline.first(), &ledger.reach.busy_files);
        let files: BTreeSet<_> = usual.tests().map(|test| &test.file).collect();
        let is_of_whole_files = !matches!(ledger.baseline.whole(), Selection::Tests(_) | Selection::Sequence(_));
        // A process that no test has started does not say which file it works for.
        let is_all_attributed = !busy.is_empty() && !busy.contains("") && !files.contains(&String::new());
        let has_traced_all = self.is_traced && self.plan.shard.is_none() && lab.trials().account().cut_short.is_none();
        let failing = ledger.failing_tests();
        let kept: BTreeSet<_> =
            failing.iter().map(|test| &test.file).chain(busy).filter(|file| !file.is_empty()).collect();
        let is_worth_it = effort::is_worth_leaving_out(files.difference(&kept).count(), files.len());
        if is_of_whole_files && is_all_attributed && has_traced_all && is_worth_it && lab.has_traces() {
            Selection::Files(kept.into_iter().cloned().collect())
        } else {
            lab.whole()
        }
    }

    /// The browser tests of `scope` that have no verdict yet, if it is worth it. Tests that share a process all stay,
    /// since a flaky one can leak into the next.
    fn unsettled_part(&self, cases: &Cases, scope: &Selection) -> Option<Selection> {
        let (lab, baseline) = (self.lab, self.lab.baseline());
        if !lab.has_only_edges() || !baseline.can_select() {
            return None;
        }
        let is_in_scope = scope.holder();
        let tests = baseline.first().tests().filter(|test| is_in_scope(test)).cloned();
        let (settled, open): (Vec<_>, Vec<_>) = tests.partition(|test| failures::is_settled(lab, cases, test));
        effort::is_worth_leaving_out(settled.len(), settled.len() + open.len()).then_some(Selection::Tests(open))
    }

    fn note_idle_files(&self, scope: &Selection) {
        let (Selection::Files(kept), true) = (scope, *scope != self.lab.whole()) else { return };
        let all = self.lab.baseline().first().tests().map(|test| &test.file).collect::<BTreeSet<_>>().len();
        let idle = all.saturating_sub(kept.len());
        let verb = if idle == 1 { "was" } else { "were" };
        self.lab.note(format!(
            "{idle} of {} had nothing to disturb, and {verb} left out of the seeded runs",
            count(all, "test file")
        ));
    }
}

fn reached_nothing(run: &Run) -> bool {
    run.reached.is_empty() && run.io_reached.is_empty()
}
