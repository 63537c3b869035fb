//! The broad scan of `hunt`: each change is tried once, and those that flip a test are repeated.

use std::collections::BTreeSet;

use anyhow::Result;

use super::{
    baseline::Baseline,
    changes::{self, Change},
    ordering,
    scan::Record,
};
use crate::{
    analysis::{Classified, Observation, classify, order},
    campaign::trials::Trials,
    model::{Cause, Event, Finding, Run, RunLine, Selection, TestId, Timing, Trigger, Verdict},
};

pub struct Variations {
    judged: Selection,
    changes: Vec<Change>,
    /// Every run under a change, with that change's index. The first of each is the broad scan's.
    runs: Vec<(usize, Run)>,
}

/// Only the `judged` tests get repeats and findings. Gives what was seen before the runs were spent.
pub fn run(
    trials: &mut Trials,
    baseline: &mut Baseline,
    changes: Vec<Change>,
    judged: Selection,
    repeats: usize,
) -> Result<Variations> {
    let mut variations = Variations { judged, changes, runs: Vec::new() };
    let result = variations.try_each(trials, baseline).and_then(|()| variations.repeat(trials, baseline, repeats));
    trials.until_stopped(result)?;
    Ok(variations)
}

impl Variations {
    fn try_each(&mut self, trials: &mut Trials, baseline: &Baseline) -> Result<()> {
        let of = self.changes.len() as u32;
        if of > 0 {
            trials.emit(Event::ScanStarted { runs: Some(of), estimate: baseline.first().duration * of });
        }
        for (index, change) in self.changes.iter().enumerate() {
            let run = trials.run(&change.condition)?;
            ordering::note_if_unfollowed(trials, &change.condition, &run);
            if let Some(reason) = changes::why_unfelt(change, &run) {
                trials.note(reason.into());
            }
            let failed = run.failures().filter(|test| !baseline.first().failed(test)).count();
            let line = RunLine {
                failed,
                varied: Some(change.label.clone()),
                ..RunLine::of(&run, index as u32 + 1, Some(of), None)
            };
            trials.emit(Event::RunFinished(line));
            self.runs.push((index, run));
        }
        Ok(())
    }

    /// Whether any change reached the tests.
    pub fn any_felt(&self) -> bool {
        self.runs.iter().any(|(index, run)| changes::why_unfelt(&self.changes[*index], run).is_none())
    }

    fn failing_tests(&self, baseline: &Baseline) -> BTreeSet<TestId> {
        self.runs
            .iter()
            .map(|(_, run)| run)
            .chain(baseline.runs())
            .flat_map(Run::failures)
            .filter(|test| self.judged.holds(test))
            .cloned()
            .collect()
    }

    fn under(&self, change: usize) -> impl Iterator<Item = &Run> {
        self.runs.iter().filter(move |(index, _)| *index == change).map(|(_, run)| run)
    }

    fn classify(&self, baseline: &Baseline, test: &TestId) -> Option<Classified> {
        let changed = self.runs.iter().map(|(index, run)| (Some((self.changes[*index].cause, *index)), run));
        let all = changed
            .chain(baseline.runs().iter().map(|run| (None, run)))
            .filter(|(_, run)| run.failed(test) || run.passed(test));
        classify(&all.map(|(change, run)| Observation { change, failed: run.failed(test) }).collect::<Vec<_>>())
    }

    /// Repeats each change that flipped a test, and the baseline beside it. Tests share these runs.
    fn repeat(&mut self, trials: &mut Trials, baseline: &mut Baseline, repeats: usize) -> Result<()> {
        for test in self.failing_tests(baseline) {
            trials.emit(Event::Explaining(test.clone()));
            let usually_fails = baseline.count(&test).failures > 0;
            let flipped = |index: &usize| {
                self.under(*index)
                    .next()
                    .is_some_and(|run| if usually_fails { run.passed(&test) } else { run.failed(&test) })
            };
            let mut suspects: Vec<usize> = (0..self.changes.len()).filter(flipped).collect();
            // An order also puts the suite on one worker, so that simpler change is tried first.
            suspects.sort_by_key(|&index| self.changes[index].cause != Cause::Parallel);
            let mut causes = BTreeSet::new();
            suspects.retain(|&index| causes.insert(self.changes[index].cause));
            for index in suspects {
                // A change that flips the test only at times gets more runs to show it.
                for wanted in [repeats + 1, 3 * repeats] {
                    if self.is_named(baseline, &test, repeats) {
                        break;
                    }
                    while self.under(index).count() < wanted {
                        self.runs.push((index, trials.run(&self.changes[index].condition)?));
                    }
                    while baseline.runs().len() < wanted {
                        baseline.add(trials.run(&baseline.condition)?);
                    }
                }
            }
        }
        Ok(())
    }

    fn is_named(&self, baseline: &Baseline, test: &TestId, repeats: usize) -> bool {
        self.classify(baseline, test)
            .is_some_and(|found| found.cause != Cause::Unknown && found.count.runs as usize > repeats)
    }

    pub fn findings(&self, trials: &Trials, baseline: &Baseline) -> Vec<Finding> {
        self.failing_tests(baseline)
            .iter()
            .filter_map(|test| Some(self.finding(trials, baseline, test, self.classify(baseline, test)?)))
            .collect()
    }

    fn finding(&self, trials: &Trials, baseline: &Baseline, test: &TestId, found: Classified) -> Finding {
        let cut_short = trials.account().cut_short.is_some() && found.verdict == Verdict::Inconclusive;
        let mut finding =
            Finding::new(test.clone(), if cut_short { Verdict::Unexplained } else { found.verdict }, found.cause);
        let first_failure = self.runs.iter().find(|(_, run)| run.failed(test)).map(|(index, _)| *index);
        let undisturbed = baseline.runs().iter().find(|run| run.failed(test));
        let change = found.failing.or(first_failure.filter(|_| undisturbed.is_none()));
        let shown = change.and_then(|index| self.under(index).find(|run| run.failed(test))).or(undisturbed);
        finding.confidence = found.count.rate();
        finding.quote(shown);

        let mut condition = change.map_or(&baseline.condition, |index| &self.changes[index].condition).clone();
        let shuffle = change.and_then(|index| self.changes[index].shuffle);
        let mut trigger =
            Trigger { failures: found.count.failures, runs: found.count.runs, shuffle, ..Trigger::default() };
        if found.cause == Cause::Random {
            // A proof must outlast the share of seeds that fail, not the rate under one of them.
            let seeded = self.changes.iter().enumerate().filter(|(_, change)| change.cause == Cause::Random);
            let tried: Vec<_> = seeded
                .filter_map(|(index, change)| Some((change.condition.random, self.under(index).next()?)))
                .chain([(baseline.condition.random, baseline.first())])
                .collect();
            trigger.seeds = tried.iter().filter(|(_, run)| run.failed(test)).filter_map(|(seed, _)| *seed).collect();
            (trigger.failures, trigger.runs) = (trigger.seeds.len() as u32, tried.len() as u32);
            finding.seed = condition.random;
        } else if found.cause == Cause::Order && change.is_none() {
            condition.selection = Selection::Sequence(order::by_file(&baseline.first().order));
        }
        finding.seed = finding.seed.or(shuffle);
        finding.trigger = Trigger { condition, ..trigger };
        finding
    }

    /// The broad scan's runs and then the timed ones, numbered as one list, each with what it changed.
    pub fn records(self, timing: Vec<Record>) -> (Vec<Record>, Vec<String>) {
        let scanned = self.runs.into_iter().zip(self.changes).map(|((_, run), change)| {
            let seed = change.shuffle.or(change.condition.random).unwrap_or_default();
            (Record::new(0, seed, Timing::Untouched, run), change.label)
        });
        let all = scanned.chain(timing.into_iter().map(|record| (record, "timing".into())));
        (0..).zip(all).map(|(index, (record, label))| (Record { index, ..record }, label)).unzip()
    }
}
