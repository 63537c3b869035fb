//! The broad scan of `hunt`: each change is tried once, and those that flip a test are repeated.

use std::collections::BTreeSet;

use anyhow::Result;

use super::{
    changes::{self, Change},
    scan::Record,
};
use crate::{
    analysis::{Classified, Observation, classify, holds, order},
    model::{Cause, Event, Fact, Finding, Run, RunLine, Seed, Selection, TestId, Timing, Trigger, Verdict},
    trials::{Trials, baseline::Baseline, ordering},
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
    variations.note_unjudged_dates(trials, baseline);
    Ok(variations)
}

impl Variations {
    fn try_each(&mut self, trials: &mut Trials, baseline: &Baseline) -> Result<()> {
        let of = self.changes.len() as u32;
        if of > 0 {
            trials.emit(Event::ScanStarted { runs: Some(of), estimate: baseline.first().duration * of });
        }
        for (index, change) in self.changes.iter().enumerate() {
            if self.is_pointless(change) {
                continue;
            }
            let run = trials.run(&change.condition)?;
            ordering::note_if_unfollowed(trials, &change.condition, &run);
            if let Some(reason) = changes::why_unfelt(change, &run) {
                trials.note(reason.into());
            }
            let failed = run.failures().filter(|test| !baseline.first().failed(test)).count();
            let line = RunLine {
                failed,
                varied: Some(change.label.clone()),
                ..RunLine::of(&run, self.runs.len() as u32 + 1, Some(of), None)
            };
            trials.emit(Event::RunFinished(line));
            self.runs.push((index, run));
        }
        Ok(())
    }

    /// Whether an earlier run has shown that no test does what this change needs.
    fn is_pointless(&self, change: &Change) -> bool {
        let is_idle = |(index, run): &(usize, Run)| {
            self.changes[*index].cause == Cause::Parallel && !run.facts.contains(&Fact::Workers)
        };
        let Some(phase) = change.needs() else {
            return change.cause == Cause::Parallel && self.runs.iter().any(is_idle);
        };
        let first = self.runs.iter().find(|(index, _)| self.changes[*index].needs() == Some(phase));
        first.is_some_and(|(_, run)| {
            run.failures().next().is_none() && run.holds.iter().all(|hold| hold.phase() != Some(phase))
        })
    }

    /// Whether `test` fails on every day that was tried in the time zone of this change, an ordinary one too.
    fn minds_any_date(&self, test: &TestId, change: &Change) -> bool {
        let alike =
            |other: &Change| other.cause == Cause::Calendar && other.condition.timezone == change.condition.timezone;
        alike(change)
            && self.runs.iter().filter(|(index, _)| alike(&self.changes[*index])).all(|(_, run)| !run.passed(test))
    }

    /// Names the tests that the calendar could not be tried on.
    fn note_unjudged_dates(&self, trials: &mut Trials, baseline: &Baseline) {
        let Some(first) =
            self.runs.iter().map(|(index, _)| &self.changes[*index]).find(|change| change.cause == Cause::Calendar)
        else {
            return;
        };
        for test in self
            .failing_tests(baseline)
            .iter()
            .filter(|test| self.minds_any_date(test, first) && self.classify(baseline, test).is_none())
        {
            trials.note(format!("{test} fails on any other date, an ordinary one too; it may compare the date with a clock that we cannot move, so the calendar says nothing about it"));
        }
    }

    /// A seed under which `test` has passed, with nothing else changed.
    pub fn passing_seed(&self, baseline: &Baseline, test: &TestId) -> Option<Seed> {
        let changed = self.runs.iter().map(|(index, run)| (&self.changes[*index], run));
        let seeded = changed.filter(|(change, _)| change.cause == Cause::Random && change.needs().is_none());
        let mut all = [(&baseline.condition, baseline.first())]
            .into_iter()
            .chain(seeded.map(|(change, run)| (&change.condition, run)));
        all.find(|(_, run)| run.passed(test))?.0.random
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
        let counted = self.runs.iter().filter(|(index, _)| !self.minds_any_date(test, &self.changes[*index]));
        let changed = counted.map(|(index, run)| (Some((self.changes[*index].cause, *index)), run));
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
            suspects.retain(|&index| !self.minds_any_date(&test, &self.changes[index]));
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
        // With more runs, a failure on another date, or in another zone or locale, might not gate.
        let may_gate =
            |index: usize| !matches!(self.changes[index].cause, Cause::Calendar | Cause::Timezone | Cause::Locale);
        let cut_short = trials.account().cut_short.is_some()
            && found.verdict == Verdict::Inconclusive
            && self.runs.iter().any(|(index, run)| run.failed(test) && may_gate(*index));
        let mut finding =
            Finding::new(test.clone(), if cut_short { Verdict::Unexplained } else { found.verdict }, found.cause);
        let first_failure = self.runs.iter().find(|(_, run)| run.failed(test)).map(|(index, _)| *index);
        let undisturbed = baseline.runs().iter().find(|run| run.failed(test));
        let change = found.failing.or(first_failure.filter(|_| undisturbed.is_none()));
        let shown = change.and_then(|index| self.under(index).find(|run| run.failed(test))).or(undisturbed);
        finding.confidence = found.count.rate();
        finding.quote(shown);
        finding.story.undisturbed = Some(baseline.count(test).into());
        finding.story.reproduced = found.failing.map(|_| found.count.into());
        let sources = &trials.subject.sources;
        let lines =
            shown.filter(|_| found.cause != Cause::Unknown).into_iter().flat_map(|run| holds::during(run, test));
        finding.culprits = lines
            .filter_map(|hold| sources.culprit(hold))
            .take(holds::MOST_CULPRITS)
            .map(|one| sources.with_excerpt(one))
            .collect();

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
            // Runs under one seed say nothing of how the test does when left alone.
            finding.story.undisturbed = None;
        } else if found.cause == Cause::Order && change.is_none() {
            condition.selection = Selection::Sequence(order::by_file(&baseline.first().order));
        }
        finding.seed = finding.seed.or(shuffle);
        finding.trigger = Trigger { condition, ..trigger };
        finding
    }

    /// The broad scan's runs and then the timed ones, numbered as one list, each with what it changed.
    pub fn records(self, timing: Vec<Record>) -> (Vec<Record>, Vec<String>) {
        let mut seen = BTreeSet::new();
        let scanned = self.runs.into_iter().filter(|(index, _)| seen.insert(*index)).map(|(index, run)| {
            let change = &self.changes[index];
            let seed = change.shuffle.or(change.condition.random).unwrap_or_default();
            (Record::new(0, seed, Timing::Untouched, run), change.label.clone())
        });
        let all = scanned.chain(timing.into_iter().map(|record| (record, "timing".into())));
        (0..).zip(all).map(|(index, (record, label))| (Record { index, ..record }, label)).unzip()
    }
}
