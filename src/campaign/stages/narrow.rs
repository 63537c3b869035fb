//! Turns one failing run into the fewest delays that fail for sure, in the smallest part of the suite.

use std::collections::BTreeSet;

use anyhow::Result;

use super::{probes::Probes, scan::Record};
use crate::{
    analysis::{
        Count, Nature,
        effort::{self, NextRun},
        holds, inquiry, narrow,
    },
    model::{Culprit, Hold, Phase, Run, Selection, SiteKind, TestId, Timing, Unreal},
    schedule::Schedule,
};

/// How far apart the delays are that look for the edges of a narrow window. Timers are not more exact than this.
const PROBE_MS: i32 = 3;
/// A window wider than this many probes each way is easy to hit from anywhere inside it.
const PROBES_EACH_WAY: i32 = 5;

/// Delays under which a test fails, with the runs that show it.
#[derive(Clone)]
pub struct Pinned {
    pub selection: Selection,
    pub culprits: Vec<Culprit>,
    /// Made exactly as the replay command makes them.
    pub runs: Vec<Run>,
    /// The earlier test whose work the culprits make outlive it.
    pub leaked_by: Option<TestId>,
    /// The test fails whenever the date is moved, with no boundary near. It compares it with a clock that we cannot move.
    pub minds_the_date: bool,
    /// Passes without the culprits that count beside the undisturbed ones.
    pub other_passes: u32,
}

impl Pinned {
    pub fn new(selection: Selection, culprits: Vec<Culprit>, runs: Vec<Run>) -> Pinned {
        Pinned { selection, culprits, runs, leaked_by: None, minds_the_date: false, other_passes: 0 }
    }

    /// What the culprits stand for, going by a run in which they broke `test`.
    pub fn nature(&self, probes: &Probes, test: &TestId) -> Nature {
        let Some(run) = self.runs.iter().rfind(|run| run.failed(test)).filter(|_| !self.minds_the_date) else {
            return Nature::Forced;
        };
        let footing = |hold: &Hold| probes.trials.subject.footing(hold);
        let nature = holds::nature(test, run, self.culprits.len(), probes.baseline.first(), &footing);
        // Whoever tests a time limit picks a mock that beats it, and no machine can make that mock slow.
        let mut passing = probes.undisturbed(test).filter(|run| run.passed(test) && !run.moments_of(test).is_empty());
        let is_limit =
            nature == Nature::Instant && passing.next().is_some_and(|usual| holds::outlasts_a_limit(test, run, usual));
        if is_limit { Nature::Slowdown } else { nature }
    }
}

/// Follows one failing run, using only the delays that `admit` lets through.
pub fn follow(
    probes: &mut Probes,
    test: &TestId,
    lead: &Record,
    scopes: &[Selection],
    admit: &dyn Fn(&Hold) -> bool,
) -> Result<Option<Pinned>> {
    let hit_limit = lead.run.failure(test).is_some_and(|failure| failure.time_limit.is_some());
    // Delays at their full length can reach a time limit that the lead never did.
    let fails = |run: &Run| run.failure(test).is_some_and(|failure| hit_limit || failure.time_limit.is_none());
    for (scope, timing) in starting_points(test, lead, scopes, probes.whole()) {
        if probes.never_passes_in(test, scope) {
            continue;
        }
        let again = timing.map(|timing| probes.run_once(timing, scope)).transpose()?;
        let run = again.as_ref().unwrap_or(&lead.run);
        if !run.failed(test) {
            continue;
        }
        let subject = probes.trials.subject;
        let culprits_of = |held: Vec<&Hold>| -> Vec<_> {
            let mut seen = BTreeSet::new();
            let held = held.into_iter().filter(|hold| admit(hold) && seen.insert((&hold.target, hold.call)));
            held.filter_map(|hold| subject.sources.culprit(hold)).collect()
        };
        // A test that cannot run alone has not yet been tried under its own delays, which are the likeliest.
        let needs_others = probes.never_passes_in(test, &probes.scopes(test)[0]);
        let own = if needs_others { culprits_of(holds::during(run, test).collect()) } else { Vec::new() };
        let all = culprits_of(holds::within(run, test, scope));
        let max = subject.recipe.range.max;
        let mut search = Search { probes, fails: &fails };
        let groups = if own == all { apart(all) } else { [apart(own), apart(all)].concat() };
        let Some(pinned) = search.first_failing(scope, groups)? else { continue };
        if !search.probes.passes_in(test, scope)? {
            continue;
        }
        let pinned = search.shrink(pinned, &|ms| ms)?;
        if pinned.culprits.len() == 1 && pinned.nature(search.probes, test) == Nature::Slowdown {
            return Ok(Some(pinned));
        }
        // Each pass is seen again at full length: two short delays may only stand in for one long one.
        let pinned = search.shrink(pinned, &|ms| ms.max(max))?;
        let pinned = search.lengthen(pinned, max)?;
        let pinned = search.soften(pinned)?;
        let pinned = search.find_leak(test, pinned)?;
        let pinned = search.check_date(pinned)?;
        return repeat(probes, test, pinned).map(Some);
    }
    Ok(None)
}

/// Each scope with the timing that finds the failing delays there; none where the lead's own delays will do.
///
/// Where tests overlap, or no hook marks their start, calls are numbered differently when the test runs alone, so
/// the seed is run again there. With no other test's timers about, its delays also end early, and a test that reads
/// the clock needs a shape that waits them out.
fn starting_points<'s>(
    test: &TestId,
    lead: &Record,
    scopes: &'s [Selection],
    whole: &Selection,
) -> Vec<(&'s Selection, Option<Timing>)> {
    let by_test = lead.run.holds.iter().any(|hold| hold.during.as_ref().is_some_and(|during| during.name == test.name));
    let seed = Schedule::patient_after(lead.seed);
    let has_late_timer = lead.run.holds.iter().any(|hold| hold.unreal == Some(Unreal::LateTimer));
    let patient = if has_late_timer { Timing::Natural(seed) } else { Timing::Realistic(seed) };
    let timings = |scope: &Selection| match matches!(scope, Selection::Tests(_)) && scope != whole {
        false => vec![None],
        true if by_test => vec![None, Some(lead.timing.clone())],
        true => vec![Some(lead.timing.clone()), Some(patient.clone())],
    };
    scopes.iter().flat_map(|scope| timings(scope).into_iter().map(move |timing| (scope, timing))).collect()
}

struct Search<'s, 'p, 'a> {
    probes: &'s mut Probes<'p, 'a>,
    fails: &'s dyn Fn(&Run) -> bool,
}

impl Search<'_, '_, '_> {
    /// These culprits at other lengths, if the test still fails.
    fn attempt(
        &mut self,
        scope: &Selection,
        culprits: &[Culprit],
        length: &dyn Fn(u32) -> u32,
    ) -> Result<Option<Pinned>> {
        let resized = |culprit: &Culprit| Culprit {
            delay_ms: if has_length(culprit) { length(culprit.delay_ms) } else { culprit.delay_ms },
            ..culprit.clone()
        };
        self.try_exactly(scope, culprits.iter().map(resized).collect())
    }

    fn try_exactly(&mut self, scope: &Selection, culprits: Vec<Culprit>) -> Result<Option<Pinned>> {
        let run = self.probes.run_pinned(&culprits, scope)?;
        Ok((self.fails)(&run).then(|| Pinned::new(scope.clone(), culprits, vec![run])))
    }

    fn first_failing(&mut self, scope: &Selection, groups: Vec<Vec<Culprit>>) -> Result<Option<Pinned>> {
        groups.into_iter().find_map(|group| self.try_exactly(scope, group).transpose()).transpose()
    }

    fn shrink(&mut self, mut pinned: Pinned, length: &dyn Fn(u32) -> u32) -> Result<Pinned> {
        narrow(pinned.culprits.clone(), 1, |some| {
            let smaller = self.attempt(&pinned.selection, some, length)?;
            anyhow::Ok(smaller.map(|smaller| pinned = smaller).is_some())
        })?;
        Ok(pinned)
    }

    /// Moves the delays away from the edge at which the test only just fails.
    fn lengthen(&mut self, pinned: Pinned, max: u32) -> Result<Pinned> {
        let scope = pinned.selection.clone();
        let lengths = || pinned.culprits.iter().filter(|culprit| has_length(culprit)).map(|culprit| culprit.delay_ms);
        let Some(found) = lengths().max() else { return Ok(pinned) };
        let longest = if lengths().all(|ms| ms >= max) {
            Some(pinned.clone())
        } else {
            self.attempt(&scope, &pinned.culprits, &|ms| ms.max(max))?
        };
        let Some(longest) = longest else { return self.centre(pinned) };
        let a_fifth_less = |ms: u32| (ms / 5 * 4).max(1);
        if found <= max / 5 * 4 || self.attempt(&scope, &longest.culprits, &a_fifth_less)?.is_some() {
            return Ok(longest);
        }
        Ok(self.attempt(&scope, &longest.culprits, &|ms| ms.saturating_add(ms / 2))?.unwrap_or(longest))
    }

    /// Puts a commoner event in the place of a lone culprit, for as long as the test still fails.
    fn soften(&mut self, pinned: Pinned) -> Result<Pinned> {
        let [culprit] = &pinned.culprits[..] else { return Ok(pinned) };
        let Some(milder) = inquiry::milder(culprit).map(|milder| vec![milder]) else { return Ok(pinned) };
        // One failure may be luck, and a replay must be sure.
        for _ in 1..effort::TRIES_OF_A_MILDER_CAUSE {
            if self.try_exactly(&pinned.selection, milder.clone())?.is_none() {
                return Ok(pinned);
            }
        }
        self.try_exactly(&pinned.selection, milder)?.map_or(Ok(pinned), |milder| self.soften(milder))
    }

    /// Where the culprits break `test` only in company, looks for the earlier test whose work lands in it.
    fn find_leak(&mut self, test: &TestId, pinned: Pinned) -> Result<Pinned> {
        let alone = self.probes.scopes(test).swap_remove(0);
        if pinned.selection == alone || !self.probes.passes_in(test, &alone)? {
            return Ok(pinned);
        }
        if let Some(alone) = self.try_exactly(&alone, pinned.culprits.clone())? {
            return Ok(alone);
        }
        let run = &pinned.runs[0];
        let earlier: Vec<_> =
            run.order.iter().take_while(|one| *one != test).filter(|one| one.file == test.file).collect();
        let (disturbed, others): (Vec<&TestId>, Vec<_>) =
            earlier.iter().rev().partition(|one| run.holds.iter().any(|hold| hold.during.as_ref() == Some(one)));
        for &suspect in disturbed.iter().chain(&others).take(effort::LEADS) {
            let pair = Selection::Tests(vec![suspect.clone(), test.clone()]);
            if let Some(found) = self.try_exactly(&pair, pinned.culprits.clone())?
                && self.probes.passes_in(test, &pair)?
            {
                // A tick of the clock makes no work outlive its test. The earlier one has only warmed up the code.
                let is_a_leak = found.culprits.iter().any(|culprit| culprit.kind != SiteKind::Clock);
                return Ok(Pinned { leaked_by: is_a_leak.then(|| suspect.clone()), ..found });
            }
        }
        // The tests between the two may be what gives the work its time to land.
        let leaked_by =
            (disturbed.len() == 1 && holds::during(run, test).next().is_none()).then(|| disturbed[0].clone());
        Ok(Pinned { leaked_by, ..pinned })
    }

    fn check_date(&mut self, pinned: Pinned) -> Result<Pinned> {
        let far_from_it = |culprit: &Culprit| Culprit {
            delay_ms: culprit.phase.and_then(Phase::harmless_head_start).unwrap_or(culprit.delay_ms),
            ..culprit.clone()
        };
        let moved: Vec<_> = pinned.culprits.iter().map(far_from_it).collect();
        let minds_the_date = moved != pinned.culprits && self.try_exactly(&pinned.selection, moved)?.is_some();
        Ok(Pinned { minds_the_date, ..pinned })
    }

    /// A longer delay passes, so this is a window: aim at its middle.
    fn centre(&mut self, pinned: Pinned) -> Result<Pinned> {
        let mut shifted =
            |by: i32| self.attempt(&pinned.selection, &pinned.culprits, &|ms| ms.saturating_add_signed(by));
        let mut edges = [0, 0];
        for (edge, step) in edges.iter_mut().zip([-PROBE_MS, PROBE_MS]) {
            while *edge / step < PROBES_EACH_WAY && shifted(*edge + step)?.is_some() {
                *edge += step;
            }
        }
        let middle = (edges[0] + edges[1]) / 2;
        let centred = if middle == 0 { None } else { shifted(middle)? };
        Ok(centred.unwrap_or(pinned))
    }
}

/// The groups to try in turn. A real stall gives a late operation its time, as the scan's stalls do not. So each
/// kind is first tried apart.
fn apart(culprits: Vec<Culprit>) -> Vec<Vec<Culprit>> {
    let is_delay = |culprit: &Culprit| culprit.phase.is_none_or(|phase| phase.kind() == SiteKind::Io);
    let (delays, others): (Vec<_>, Vec<_>) = culprits.iter().cloned().partition(is_delay);
    match (delays.is_empty(), others.is_empty()) {
        (true, true) => Vec::new(),
        (false, false) => vec![others, delays, culprits],
        _ => vec![culprits],
    }
}

fn has_length(culprit: &Culprit) -> bool {
    culprit.phase.is_none_or(Phase::has_length)
}

/// Repeats both sides until they differ beyond chance, or plainly will not.
fn repeat(probes: &mut Probes, test: &TestId, mut pinned: Pinned) -> Result<Pinned> {
    // A run in which the test gives no result counts on neither side, so the runs themselves are bounded too.
    for _ in 0..3 * effort::MOST_PINNED_RUNS {
        match effort::next_run(Count::of(test, &pinned.runs), probes.undisturbed_count(test)) {
            Some(NextRun::Undisturbed) => probes.add_quiet_run(&pinned.selection)?,
            Some(NextRun::Pinned) => pinned.runs.push(probes.run_pinned(&pinned.culprits, &pinned.selection)?),
            None => break,
        }
    }
    Ok(pinned)
}
