//! The leads of `hunt`: each change of order, machine or randomness is tried once, and those that flip a test are followed.

use std::collections::BTreeSet;

use anyhow::Result;

use super::{
    changes::{self, Change},
    seeds::Row,
};
use crate::{
    analysis::effort,
    model::{Cause, Event, Fact, RunLine, Seed, Selection, TestId},
    search::{
        case::{Case, Cases, Suspect},
        experiment::{Disturbance, Experiment, Input, Observation},
        lab::{Lab, Purpose, Stopped},
        shrink::{self, confirm, order, scope},
    },
    trials::ordering,
};

pub struct Varied {
    pub rows: Vec<Row>,
    /// Whether any change reached the tests.
    pub any_felt: bool,
}

type Tried<'c> = [(&'c Change, Observation)];

/// Each suspect is repeated at least `repeats` times.
pub fn run(
    lab: &Lab<'_, '_>,
    cases: &mut Cases,
    changes: &[Change],
    judged: &Selection,
    repeats: u32,
) -> Result<Varied> {
    let mut tried = Vec::new();
    let result = try_each(lab, changes, &mut tried);
    lab.until_stopped(result)?;
    let mut failing = lab.ledger().failing_tests();
    failing.retain(judged.holder());
    let result = lab.work_on(cases, &failing, async |case| follow(lab, case, &tried, repeats).await);
    lab.until_stopped(result)?;

    let any_felt = tried.iter().any(|(change, seen)| changes::why_unfelt(change, &seen.run).is_none());
    let row = |(index, (change, seen)): (u32, (&Change, Observation))| {
        let seed = change.seed().or(lab.baseline().condition.random).unwrap_or_default();
        Row { index, seed, varied: Some(change.label.clone()), run: seen.run }
    };
    Ok(Varied { rows: (0..).zip(tried).map(row).collect(), any_felt })
}

fn try_each<'c>(lab: &Lab<'_, '_>, changes: &'c [Change], tried: &mut Vec<(&'c Change, Observation)>) -> Result<()> {
    let of = changes.len() as u32;
    let plain = lab.baseline().first().duration;
    if of > 0 {
        lab.emit(Event::ScanStarted { runs: Some(of), estimate: plain * of });
    }
    let until = lab.trials().time_budget().map(effort::variations_share);
    for change in changes {
        if is_pointless(change, tried) {
            continue;
        }
        let elapsed = lab.trials().elapsed();
        if until.is_some_and(|until| elapsed + plain > until) && !tried.is_empty() {
            lab.cut_short(format!("the time budget ended the changes after {} of {of}", tried.len()));
            break;
        }
        let seen = lab.run_suite(&change.scope, &change.input)?;
        lab.with_trials(|trials| ordering::note_if_unfollowed(trials, &seen.company, &seen.run));
        if let Some(reason) = changes::why_unfelt(change, &seen.run) {
            lab.note(reason.into());
        }
        let failed = seen.run.failures().filter(|test| !lab.baseline().first().failed(test)).count();
        let line = RunLine::of(&seen.run, tried.len() as u32 + 1, Some(of), None);
        lab.emit(Event::RunFinished(RunLine { failed, varied: Some(change.label.clone()), ..line }));
        tried.push((change, seen));
    }
    Ok(())
}

/// Whether an earlier run has shown that no test does what this change needs.
fn is_pointless(change: &Change, tried: &Tried) -> bool {
    let Some(phase) = change.needs() else {
        let is_idle = |(other, seen): &(&Change, Observation)| {
            other.cause() == Cause::Parallel && !seen.run.facts.contains(&Fact::Workers)
        };
        return change.cause() == Cause::Parallel && tried.iter().any(is_idle);
    };
    tried.iter().find(|(other, _)| other.needs() == Some(phase)).is_some_and(|(_, Observation { run, .. })| {
        run.failures().next().is_none() && run.holds.iter().all(|hold| hold.phase() != Some(phase))
    })
}

/// Whether `test` fails on every day that was tried in the time zone of this change, an ordinary one too.
fn minds_any_date(test: &TestId, change: &Change, tried: &Tried) -> bool {
    let is_alike = |other: &Change| other.cause() == Cause::Calendar && other.zone() == change.zone();
    is_alike(change) && tried.iter().filter(|(other, _)| is_alike(other)).all(|(_, seen)| !seen.run.passed(test))
}

async fn follow(lab: &Lab<'_, '_>, case: &mut Case, tried: &Tried<'_>, repeats: u32) -> Result<(), Stopped> {
    let test = &case.test.clone();
    let usually_fails = lab.baseline().count(test).failures > 0;
    let has_flipped = |seen: &Observation| if usually_fails { seen.run.passed(test) } else { seen.run.failed(test) };
    let flipping = tried.iter().filter(|(_, seen)| has_flipped(seen)).map(|(change, _)| *change);
    let (of_any_date, mut leads): (Vec<_>, Vec<_>) = flipping.partition(|change| minds_any_date(test, change, tried));
    for change in &of_any_date {
        lab.set_aside(test, &change.input);
    }
    if leads.is_empty() && !of_any_date.is_empty() {
        lab.note(format!("{test} fails on any other date, an ordinary one too; it may compare the date with a clock that we cannot move, so the calendar says nothing about it"));
    }
    // An order also puts the suite on one worker, so that simpler change is tried first.
    leads.sort_by_key(|change| change.cause() != Cause::Parallel);
    let mut causes = BTreeSet::new();
    leads.retain(|change| causes.insert(change.cause()));

    for change in leads {
        lab.emit(Event::Explaining(test.clone()));
        let changed = Experiment { test: test.clone(), scope: change.scope.clone(), input: change.input.clone() };
        let suspect = if usually_fails {
            Suspect { contrast: change.input.clone(), ..shrink::new_suspect(lab, changed.with(Input::CONTROL)) }
        } else {
            in_least_company(lab, changed).await?
        };
        if confirm::run(lab, &suspect, repeats, Purpose::Evidence).await?.is_shown {
            let (failing, passing) = (suspect.experiment.clone(), suspect.experiment.with(suspect.contrast.clone()));
            shrink::accept(lab, case, suspect);
            match change.cause() {
                Cause::Order => order::name_the_other(lab, case, &failing, &passing).await?,
                Cause::Random => case.generator = deciding_generator(lab, &failing, tried).await?,
                _ => {}
            }
            break;
        }
    }
    case.followed_until = lab.starts();
    Ok(())
}

/// Orders and workers are about the other tests. Anything else is tried on the test alone.
async fn in_least_company(lab: &Lab<'_, '_>, changed: Experiment) -> Result<Suspect, Stopped> {
    let (test, scope) = (&changed.test, scope::alone(&changed.test));
    let is_about_others = matches!(changed.input.variation(), Some(Cause::Order | Cause::Parallel));
    if !is_about_others && scope::ladder(lab, test)[0] == scope && scope::can_pass(lab, test, &scope).await? {
        let alone = shrink::new_suspect(lab, Experiment { scope, ..changed.clone() });
        if lab.observe(alone.experiment.clone(), Purpose::Evidence).await?.run.failed(test) {
            return Ok(alone);
        }
    }
    Ok(shrink::new_suspect(lab, changed))
}

/// Which of the runner's sources of randomness decides the test. One that needs two of them at once gets no name.
async fn deciding_generator(
    lab: &Lab<'_, '_>,
    failing: &Experiment,
    tried: &Tried<'_>,
) -> Result<Option<String>, Stopped> {
    let (test, usual) = (&failing.test, lab.baseline().condition.random);
    let seed_of = |input: &Input| -> Option<Seed> {
        if let [Disturbance::Random(seed)] = input.disturbances() { Some(*seed) } else { None }
    };
    let other = tried.iter().filter(|(_, seen)| seen.run.passed(test)).find_map(|(change, _)| seed_of(&change.input));
    let passing = usual.filter(|_| lab.baseline().first().passed(test)).or(other);
    let Some((bad, good)) = seed_of(&failing.input).or(usual).zip(passing) else { return Ok(None) };
    let generators = lab.baseline().first().generators.clone();
    for name in generators {
        let input = Input::Exactly(vec![Disturbance::Random(good), Disturbance::Generator(name.clone(), bad)]);
        if lab.observe(failing.with(input), Purpose::Aside).await?.run.failed(test) {
            return Ok(Some(name));
        }
    }
    Ok(None)
}
