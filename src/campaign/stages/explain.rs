//! The explain stage: chooses which of a test's failing runs to narrow, and lets other tests share the result.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet},
};

use anyhow::Result;

use super::{
    confirm::{self, Realism, SeededRuns},
    inquiries::Inquiries,
    judge,
    narrow::{self, Pinned},
    probes::Probes,
    scan::Record,
    shortcut,
};
use crate::{
    analysis::{Count, Evidence, Nature, effort, holds},
    model::{Event, Hold, Selection, TestId, Verdict},
};

/// Up to this many tests that may share a culprit are picked out by name. More run as their files.
const NAMED_TESTS: usize = 3;

/// How the search for one test's culprits ended.
pub struct Explanation {
    pub pinned: Option<Pinned>,
    /// Every failure was a time limit that our delays account for.
    only_slowdowns: bool,
}

impl Explanation {
    pub fn of(pinned: Pinned) -> Explanation {
        Explanation { pinned: Some(pinned), only_slowdowns: false }
    }
}

/// A test with no entry stays unexplained.
pub type Explanations = BTreeMap<TestId, Explanation>;

/// All that follows a scan. What may gate is done first, and what was found is given even if the runs were spent.
pub fn run(probes: &mut Probes, seeded: &mut SeededRuns, mut inquiries: Inquiries) -> Result<Explanations> {
    let mut explanations = Explanations::new();
    let result = shortcut::run(probes, seeded, &mut inquiries, &mut explanations)
        .and_then(|()| explain_each(probes, seeded, &mut explanations, Realism::Real));
    probes.trials.until_stopped(result)?;
    confirm::run(probes, seeded, &|test| explanations.contains_key(test))?;
    let result = shortcut::run(probes, seeded, &mut inquiries, &mut explanations)
        .and_then(|()| explain_each(probes, seeded, &mut explanations, Realism::Forced));
    probes.trials.until_stopped(result)?;
    Ok(explanations)
}

/// Keeps `explanation`, and tells of it at once if it names a line.
pub fn settle(probes: &Probes, seeded: &SeededRuns, test: &TestId, explanation: Explanation, all: &mut Explanations) {
    if evidence(probes, seeded, test, Some(&explanation)).blames_a_line() {
        probes.trials.emit(Event::Confirmed(Box::new(judge::finding(probes, seeded, test, Some(&explanation)))));
    }
    all.insert(test.clone(), explanation);
}

pub fn evidence(probes: &Probes, seeded: &SeededRuns, test: &TestId, explanation: Option<&Explanation>) -> Evidence {
    let pinned = explanation.and_then(|explanation| match &explanation.pinned {
        Some(pinned) => Some((Count::of(test, &pinned.runs), pinned.nature(probes, test))),
        None => explanation.only_slowdowns.then_some((seeded.total(test), Nature::Slowdown)),
    });
    Evidence {
        undisturbed: probes.undisturbed_count(test),
        natural: seeded.natural(test),
        has_real_failure: seeded.has_real_failure(test, probes.baseline.first()),
        late_timers: seeded.count(test, Realism::LateTimer),
        forced: seeded.count(test, Realism::Forced),
        other_passes: explanation.and_then(|one| one.pinned.as_ref()).map_or(0, |pinned| pinned.other_passes),
        pinned,
        confirmed: seeded.confirmed,
        complete: explanation.is_some(),
    }
}

/// Takes the tests that have failed under disturbances no less real than `least`.
fn explain_each(
    probes: &mut Probes,
    seeded: &SeededRuns,
    explanations: &mut Explanations,
    least: Realism,
) -> Result<()> {
    let failing = seeded.failing_tests(probes.baseline.runs());
    let mut open: Vec<_> = failing.difference(&probes.baseline.never_passed()).cloned().collect();
    open.retain(|test| {
        !explanations.contains_key(test) && (least != Realism::Real || seeded.natural(test).failures > 0)
    });
    // What may gate comes first, and the steadiest failures cost least. Likely artefacts cost next to nothing.
    open.sort_by_cached_key(|test| {
        let [real, late] = [Realism::Real, Realism::LateTimer].map(|realism| seeded.count(test, realism).failures);
        (real == 0 && late > 0, Reverse(real), Reverse(late))
    });
    while !open.is_empty() {
        let test = open.remove(0);
        probes.trials.foresee(effort::explaining_estimate(probes.trials.last_run_took(), open.len() + 1));
        probes.trials.emit(Event::Explaining(test.clone()));
        let explanation = explain(probes, seeded, &test)?;
        let named = evidence(probes, seeded, &test, Some(&explanation)).names_culprits();
        let found =
            explanation.pinned.clone().filter(|pinned| named && pinned.leaked_by.is_none() && !pinned.minds_the_date);
        settle(probes, seeded, &test, explanation, explanations);
        if let Some(pinned) = found {
            share(probes, seeded, &pinned, &open, explanations)?;
            open.retain(|test| !explanations.contains_key(test));
        }
    }
    Ok(())
}

fn explain(probes: &mut Probes, seeded: &SeededRuns, test: &TestId) -> Result<Explanation> {
    let failing = seeded.records().filter(|record| record.run.failed(test));
    let (slowdowns, mut leads): (Vec<_>, Vec<_>) =
        failing.partition(|lead| holds::is_slowdown(test, &lead.run, probes.baseline.first()));
    leads.sort_by_key(|lead| {
        let hit_limit = lead.run.failure(test).is_some_and(|failure| failure.time_limit.is_some());
        (hit_limit, holds::during(&lead.run, test).count())
    });
    let only_slowdowns = !slowdowns.is_empty() && leads.is_empty();
    let of = |realism| leads.iter().copied().filter(|lead| seeded.realism(lead, test) == realism).collect::<Vec<_>>();
    let (natural, late) = (of(Realism::Real), of(Realism::LateTimer));
    let mut pinned = follow_leads(probes, test, &natural, &of(Realism::Forced))?;
    if shown(probes, test, &pinned).is_none() && !late.is_empty() {
        pinned = follow_leads(probes, test, &late, &[])?.or(pinned);
    }
    let explanation = Explanation { pinned, only_slowdowns };
    if evidence(probes, seeded, test, Some(&explanation)).judge().0 == Verdict::Inconclusive {
        look_for_plain_failure(probes, test, seeded.total(test))?;
    }
    Ok(explanation)
}

/// What `pinned` stands for, if its runs show that it breaks the test.
fn shown(probes: &Probes, test: &TestId, pinned: &Option<Pinned>) -> Option<Nature> {
    let pinned = pinned.as_ref()?;
    let is_shown = effort::names_culprits(Count::of(test, &pinned.runs), probes.undisturbed_count(test));
    is_shown.then(|| pinned.nature(probes, test))
}

fn follow_leads(probes: &mut Probes, test: &TestId, natural: &[&Record], forced: &[&Record]) -> Result<Option<Pinned>> {
    let (subject, scopes) = (probes.trials.subject, probes.scopes(test));
    let holding = |leads: &[&'_ Record], wanted: &dyn Fn(&Hold) -> bool| -> Vec<usize> {
        (0..leads.len()).filter(|&at| holds::during(&leads[at].run, test).any(wanted)).collect()
    };

    // A race that can happen today comes before one that cannot yet. Leads with late timers have been tried without.
    let has_real_lead = natural.iter().any(|lead| holds::during(&lead.run, test).all(|hold| hold.unreal.is_none()));
    if has_real_lead && !holding(natural, &|hold| hold.instant).is_empty() {
        let real = |hold: &Hold| !hold.instant && hold.unreal.is_none() && !subject.is_forced_hold(hold);
        for at in holding(natural, &real).into_iter().take(effort::LEADS - 1) {
            let pinned = narrow::follow(probes, test, natural[at], &scopes[..1], &real)?;
            if shown(probes, test, &pinned) == Some(Nature::Real) {
                return Ok(pinned);
            }
        }
    }
    let mut best = None;
    // Runs of more than the test are dear, so they come last, and for one lead.
    let alone = natural.iter().take(effort::LEADS).map(|lead| (lead, &scopes[..1]));
    for (lead, scopes) in alone.chain(natural.first().map(|lead| (lead, &scopes[1..]))) {
        let pinned = narrow::follow(probes, test, lead, scopes, &|_| true)?;
        let is_slowdown = pinned.as_ref().is_some_and(|pinned| pinned.nature(probes, test) == Nature::Slowdown);
        let is_shown = matches!(shown(probes, test, &pinned), Some(Nature::Real | Nature::Instant | Nature::LateTimer));
        // Such a test is flaky whatever breaks it, and other leads would be as hard to tell from chance.
        let fails_anyway = pinned.is_some() && probes.undisturbed_count(test).failures > 0;
        best = pinned.or(best);
        if is_shown || fails_anyway {
            return Ok(best);
        }
        if is_slowdown {
            break;
        }
    }
    let unawaited =
        |hold: &Hold| subject.sources.site_of(hold).is_some_and(|site| site.unawaited && !site.returns_a_promise);
    for at in holding(forced, &unawaited).into_iter().take(effort::LEADS - 1) {
        let pinned = narrow::follow(probes, test, forced[at], &scopes[..1], &unawaited)?;
        if shown(probes, test, &pinned) == Some(Nature::Unawaited) {
            return Ok(pinned);
        }
    }
    Ok(best)
}

/// Delays do not explain the failure, so see whether it comes by itself.
fn look_for_plain_failure(probes: &mut Probes, test: &TestId, seen: Count) -> Result<()> {
    for scope in probes.scopes(test) {
        if probes.passes_in(test, &scope)? {
            for _ in 0..effort::plain_reruns(seen) {
                if probes.undisturbed_count(test).failures == 0 {
                    probes.add_quiet_run(&scope)?;
                }
            }
            break;
        }
    }
    Ok(())
}

/// Tries one test's culprits on the `open` tests that failed where those delays ran, all in the same runs.
fn share(
    probes: &mut Probes,
    seeded: &SeededRuns,
    pinned: &Pinned,
    open: &[TestId],
    explanations: &mut Explanations,
) -> Result<()> {
    let targets: BTreeSet<_> = pinned.runs.iter().flat_map(|run| &run.holds).map(|hold| &hold.target).collect();
    let has_late_timer = pinned.runs.iter().flat_map(|run| &run.holds).any(|hold| hold.unreal.is_some());
    let realism = if has_late_timer { Realism::LateTimer } else { Realism::Real };
    let failed_there = |record: &Record, test: &TestId| {
        record.run.failed(test)
            && seeded.realism(record, test) <= realism
            && targets.iter().all(|target| holds::during(&record.run, test).any(|hold| hold.target == **target))
    };
    // A test that a real machine can break must not be passed off as a suspect.
    let may_share = |test: &TestId| realism == Realism::Real || seeded.natural(test).failures == 0;
    let steady = open.iter().filter(|test| probes.undisturbed_count(test).failures == 0 && may_share(test));
    let mut others: Vec<_> =
        steady.filter(|test| seeded.records().any(|record| failed_there(record, test))).cloned().collect();
    others.sort();
    let by_name = others.len() <= NAMED_TESTS
        && matches!(pinned.selection, Selection::Tests(_))
        && others.iter().all(|test| !test.file.is_empty());
    let selection = match by_name {
        true => Selection::Tests(others.clone()),
        false if pinned.selection == *probes.whole() => pinned.selection.clone(),
        false => probes.files_of(&others),
    };
    let mut shared = Pinned::new(selection, pinned.culprits.clone(), Vec::new());
    while shared.runs.len() < effort::LEAST_PINNED_RUNS as usize && !others.is_empty() {
        let run = probes.run_pinned(&shared.culprits, &shared.selection)?;
        others.retain(|test| run.failed(test));
        shared.runs.push(run);
    }
    for test in others {
        let explanation = Explanation::of(shared.clone());
        let passes = probes.passes_in(&test, &shared.selection)?;
        let missing = effort::LEAST_PINNED_RUNS.saturating_sub(probes.undisturbed_count(&test).runs);
        (0..missing).filter(|_| passes).try_for_each(|_| probes.add_quiet_run(&shared.selection))?;
        if passes && evidence(probes, seeded, &test, Some(&explanation)).blames_a_line() {
            settle(probes, seeded, &test, explanation, explanations);
        }
    }
    Ok(())
}
