//! Turns one failing run into the fewest delays that fail for sure, in the smallest part of the suite.

use std::{collections::BTreeSet, time::Duration};

use anyhow::Result;

use super::{scan::Record, session::Session};
use crate::{
    analysis::{Count, Nature, narrow},
    model::{Culprit, Fact, Hold, HoldTarget, Run, Selection, TestId, Timing},
    schedule::Schedule,
};

/// More delays than this, all needed at once, are a slowdown and not a race.
const MOST_CULPRITS: usize = 3;
/// How far apart the delays are that look for the edges of a narrow window.
const PROBE_MS: u32 = 3;

/// Delays under which a test fails, with the runs that show it.
#[derive(Clone)]
pub struct Pinned {
    pub selection: Selection,
    pub culprits: Vec<Culprit>,
    /// Made exactly as the replay command makes them.
    pub runs: Vec<Run>,
}

pub struct Search<'s, 'a> {
    pub session: &'s mut Session<'a>,
    /// Runs with no delay on parts of the suite, shared by all tests.
    quiet: Vec<(Selection, Run)>,
}

/// The delays that ran during `test` or while its file loaded, and those whose test is not known.
pub fn holds_during<'r>(run: &'r Run, test: &TestId) -> impl Iterator<Item = &'r Hold> {
    let inside = |outer: &str, inner: &str| {
        inner.strip_prefix(outer).is_some_and(|rest| rest.is_empty() || rest.starts_with(" > "))
    };
    let related = move |during: &TestId| {
        during.file == test.file
            && (during.name.is_empty() || inside(&during.name, &test.name) || inside(&test.name, &during.name))
    };
    run.holds.iter().filter(move |hold| test.file.is_empty() || hold.during.as_ref().is_none_or(related))
}

/// The delays of `run` that can touch `test` when only `scope` runs.
fn holds_within<'r>(run: &'r Run, test: &TestId, scope: &Selection) -> Vec<&'r Hold> {
    match scope {
        Selection::Tests(_) => holds_during(run, test).collect(),
        Selection::Files(_) => {
            run.holds.iter().filter(|hold| hold.during.as_ref().is_none_or(|during| during.file == test.file)).collect()
        }
        _ => run.holds.iter().collect(),
    }
}

impl<'s, 'a> Search<'s, 'a> {
    pub fn new(session: &'s mut Session<'a>) -> Self {
        Search { session, quiet: Vec::new() }
    }

    /// From the test alone to all that the campaign runs.
    pub fn scopes(&self, test: &TestId) -> Vec<Selection> {
        let (whole, baseline) = (self.session.base.selection.clone(), self.session.baseline());
        if !self.session.can_select() || test.file.is_empty() {
            return vec![whole];
        }
        let (here, elsewhere): (Vec<_>, Vec<_>) = baseline.tests().partition(|other| other.file == test.file);
        let mut scopes = vec![Selection::Tests(vec![TestId::new(&test.file, &test.name)])];
        scopes.extend((here.len() > 1 && !elsewhere.is_empty()).then(|| Selection::Files(vec![test.file.clone()])));
        scopes.extend((here.len() + elsewhere.len() > 1).then_some(whole));
        scopes
    }

    pub fn run(&mut self, timing: Timing, scope: &Selection) -> Result<Run> {
        self.session.run(&self.session.base.with_timing(timing).with_selection(scope.clone()))
    }

    pub fn run_pinned(&mut self, culprits: &[Culprit], scope: &Selection) -> Result<Run> {
        self.run(Timing::Pinned(culprits.iter().map(Culprit::pin).collect()), scope)
    }

    pub fn add_quiet_run(&mut self, scope: &Selection) -> Result<()> {
        let run = self.run(Timing::Quiet, scope)?;
        self.quiet.push((scope.clone(), run));
        Ok(())
    }

    fn quiet_in(&self, test: &TestId, scope: &Selection) -> Count {
        Count::of(test, self.quiet.iter().filter(|(other, _)| other == scope).map(|(_, run)| run))
    }

    /// The runs with no delay that bear on `test`. Where it never passes it needs other tests, and those runs do not.
    pub fn undisturbed(&self, test: &TestId) -> impl Iterator<Item = &Run> {
        let fair = self
            .quiet
            .iter()
            .filter(|(scope, _)| *scope == self.session.base.selection || !self.quiet_in(test, scope).always());
        self.session.undisturbed.iter().chain(fair.map(|(_, run)| run))
    }

    /// Whether `test` can pass when only `scope` runs.
    pub fn passes_in(&mut self, test: &TestId, scope: &Selection) -> Result<bool> {
        let tries = if Count::of(test, &self.session.undisturbed).failures > 0 { 4 } else { 2 };
        for _ in self.quiet.iter().filter(|(other, _)| other == scope).count()..tries {
            let count = self.quiet_in(test, scope);
            if count.failures < count.runs {
                break;
            }
            self.add_quiet_run(scope)?;
        }
        let count = self.quiet_in(test, scope);
        Ok(count.failures < count.runs)
    }

    /// Follows one failing run, using only the delays that `admit` lets through.
    pub fn follow(
        &mut self,
        test: &TestId,
        lead: &Record,
        scopes: &[Selection],
        admit: &dyn Fn(&Session, &Hold) -> bool,
    ) -> Result<Option<Pinned>> {
        let hit_limit = lead.run.failure(test).is_some_and(|failure| failure.time_limit.is_some());
        // Delays at their full length can reach a time limit that the lead never did.
        let fails = |run: &Run| run.failure(test).is_some_and(|failure| hit_limit || failure.time_limit.is_none());
        let by_test =
            lead.run.holds.iter().any(|hold| hold.during.as_ref().is_some_and(|during| during.name == test.name));
        // Where tests overlap, or no hook marks their start, calls are numbered differently when the test
        // runs alone, so the seed is run again there. With no other test's timers about, its delays also
        // end early, and a test that reads the clock needs a shape that waits them out.
        let afresh = [lead.timing.clone(), Timing::Natural(Schedule::patient_after(lead.seed))];
        let mut tries = Vec::new();
        for scope in scopes {
            let alone = matches!(scope, Selection::Tests(_)) && *scope != self.session.base.selection;
            tries.extend((by_test || !alone).then_some((scope, None)));
            tries.extend(
                afresh
                    .iter()
                    .take(if !alone {
                        0
                    } else if by_test {
                        1
                    } else {
                        2
                    })
                    .map(|timing| (scope, Some(timing))),
            );
        }
        for (scope, timing) in tries {
            let again = timing.map(|timing| self.run(timing.clone(), scope)).transpose()?;
            let run = again.as_ref().unwrap_or(&lead.run);
            let mut seen = BTreeSet::new();
            let holds = holds_within(run, test, scope)
                .into_iter()
                .filter(|hold| admit(self.session, hold) && seen.insert((&hold.target, hold.call)));
            let all: Vec<_> = holds.filter_map(|hold| self.session.sources.culprit(hold)).collect();
            if !run.failed(test) || all.is_empty() {
                continue;
            }
            let mut last = self.run_pinned(&all, scope)?;
            if !fails(&last) || !self.passes_in(test, scope)? {
                continue;
            }
            let max = self.session.recipe.range.max;
            let mut shrink = |culprits: Vec<Culprit>, length: &dyn Fn(u32) -> u32| {
                let mut found = culprits.clone();
                narrow(culprits, 1, |some| {
                    let some = with_lengths(some, length);
                    let run = self.run_pinned(&some, scope)?;
                    anyhow::Ok(fails(&run).then(|| (found, last) = (some, run)).is_some())
                })?;
                anyhow::Ok(found)
            };
            let culprits = shrink(all, &|ms| ms)?;
            // Each pass is seen again at full length: two short delays may only stand in for one long one.
            let culprits = shrink(culprits, &|ms| ms.max(max))?;
            let pinned = self.lengthen(Pinned { selection: scope.clone(), culprits, runs: vec![last] }, &fails)?;
            return self.repeat(test, pinned).map(Some);
        }
        Ok(None)
    }

    /// Moves the delays away from the edge at which the test only just fails.
    fn lengthen(&mut self, mut pinned: Pinned, fails: &dyn Fn(&Run) -> bool) -> Result<Pinned> {
        let (max, scope) = (self.session.recipe.range.max, pinned.selection.clone());
        let mut attempt = |culprits: &[Culprit], length: &dyn Fn(u32) -> u32| {
            let culprits = with_lengths(culprits, length);
            let run = self.run_pinned(&culprits, &scope)?;
            anyhow::Ok(fails(&run).then(|| Pinned { selection: scope.clone(), culprits, runs: vec![run] }))
        };
        let found = pinned.culprits.iter().map(|culprit| culprit.delay_ms).max().unwrap_or(max);
        let longest = if pinned.culprits.iter().all(|culprit| culprit.delay_ms >= max) {
            Some(pinned.clone())
        } else {
            attempt(&pinned.culprits, &|ms| ms.max(max))?
        };
        if let Some(longest) = longest {
            let has_room = found <= max / 5 * 4 || attempt(&longest.culprits, &|ms| (ms / 5 * 4).max(1))?.is_some();
            let longer = if has_room { None } else { attempt(&longest.culprits, &|ms| ms.saturating_add(ms / 2))? };
            return Ok(longer.unwrap_or(longest));
        }
        // A longer delay passes, so this is a window: aim at its middle.
        let mut edges = [0, 0];
        for (edge, direction) in edges.iter_mut().zip([-1, 1]) {
            while *edge * direction < 5 * PROBE_MS as i32
                && attempt(&pinned.culprits, &|ms| ms.saturating_add_signed(*edge + direction * PROBE_MS as i32))?
                    .is_some()
            {
                *edge += direction * PROBE_MS as i32;
            }
        }
        let middle = (edges[0] + edges[1]) / 2;
        if middle != 0 {
            pinned = attempt(&pinned.culprits, &|ms| ms.saturating_add_signed(middle))?.unwrap_or(pinned);
        }
        Ok(pinned)
    }

    /// Repeats both sides until they differ beyond chance, or plainly will not.
    fn repeat(&mut self, test: &TestId, mut pinned: Pinned) -> Result<Pinned> {
        loop {
            let (with, without) = (Count::of(test, &pinned.runs), Count::of(test, self.undisturbed(test)));
            let hopeless = pinned.runs.len() >= 10 || with.runs >= 4 && with.rate() <= without.rate().max(0.25);
            if with.runs >= 3 && with.exceeds(without) || hopeless {
                return Ok(pinned);
            }
            if without.runs < with.runs.max(3) && self.quiet.len() < 200 {
                self.add_quiet_run(&pinned.selection)?;
            } else {
                pinned.runs.push(self.run_pinned(&pinned.culprits, &pinned.selection)?);
            }
        }
    }

    /// What the culprits stand for, going by a run in which they broke `test`.
    pub fn nature(&self, test: &TestId, pinned: &Pinned) -> Nature {
        let Some(run) = pinned.runs.iter().rfind(|run| run.failed(test)) else { return Nature::Forced };
        let sources = &self.session.sources;
        let own: Vec<_> = holds_during(run, test).collect();
        let holds = if own.is_empty() { run.holds.iter().collect() } else { own };
        let mut forced = holds.iter().filter(|hold| is_forced(self.session, hold)).peekable();
        let sites: BTreeSet<&HoldTarget> = holds.iter().map(|hold| &hold.target).collect();
        if sites.len().max(pinned.culprits.len()) > MOST_CULPRITS || self.is_slowdown(test, run) {
            Nature::Slowdown
        } else if run.facts.contains(&Fact::Distorted) {
            Nature::Forced
        } else if forced.peek().is_some() {
            if forced.all(|hold| sources.is_unawaited(hold)) { Nature::Unawaited } else { Nature::Forced }
        } else if holds.iter().any(|hold| {
            hold.instant
                && holds.iter().all(|twin| twin.instant || (&twin.target, twin.call) != (&hold.target, hold.call))
        }) {
            Nature::Instant
        } else {
            Nature::Real
        }
    }

    /// Whether `test` hit a time limit that our delays account for. A hang far beyond them is a race.
    pub fn is_slowdown(&self, test: &TestId, run: &Run) -> bool {
        let Some(limit) = run.failure(test).and_then(|failure| failure.time_limit) else { return false };
        let baseline = self.session.baseline();
        let length = |hold: &Hold| u64::from(hold.ms);
        let (usual, held) = match baseline.results.get(test).filter(|_| !run.timed_out) {
            Some(result) => (result.duration, holds_during(run, test).map(length).sum()),
            None => (baseline.duration, run.holds.iter().map(length).sum()),
        };
        usual + Duration::from_millis(held) >= limit.mul_f32(0.75)
    }
}

fn with_lengths(culprits: &[Culprit], length: &dyn Fn(u32) -> u32) -> Vec<Culprit> {
    culprits.iter().map(|culprit| Culprit { delay_ms: length(culprit.delay_ms), ..culprit.clone() }).collect()
}

pub fn is_forced(session: &Session, hold: &Hold) -> bool {
    session.sources.site_of(hold).is_some_and(|site| site.kind.is_forced())
}
