//! Turns one failure into the least that breaks its test for sure, and has that confirmed.

pub mod confirm;
mod leak;
mod margin;
pub mod order;
mod passes;
pub mod scope;

use margin::Surest;
use passes::Probe;

use super::{
    case::{Case, Suspect},
    experiment::{Disturbance, Experiment, Fidelity, Input, Observation},
    judge::{Judge, evidence},
    lab::{Lab, Purpose, Stopped},
};
use crate::{
    analysis::{Nature, effort, holds, lengths},
    model::{At, Event, Margin, Selection, TestId},
};

/// For a failure under the test's own pins, in a scope where it can pass. Gives the pins that are now dealt with: those
/// that break the test, or where none does by itself, all that ran. The tries that `passed` are not made again.
pub async fn follow_a_try(
    lab: &Lab<'_, '_>,
    case: &mut Case,
    failure: &Observation,
    passed: &[Observation],
    allows_several: bool,
) -> Result<Vec<At>, Stopped> {
    let pins = passes::of_its_own(lab.subject, &case.test, failure);
    let all: Vec<_> = pins.iter().map(|(_, at)| at.clone()).collect();
    let Some(probe) = probe(lab, case, &failure.scope, Disturbance::At, &pins) else { return Ok(all) };
    let mut probe = Probe { passed, ..probe };
    let mut fewest = probe.fewest(&pins, Some(failure), allows_several).await?;
    if fewest.is_none() && has_needed_its_company(&probe, failure, &all).await? {
        probe =
            Probe { base: Experiment::control(&case.test, &scope::its_file(lab, &case.test)), passed: &[], ..probe };
        fewest = probe.fewest(&pins, None, allows_several).await?;
    }
    let Some(fewest) = fewest else {
        let has_added_up = pins.len() > 1 && !allows_several;
        case.dismissal = case.dismissal.or(has_added_up.then_some(Nature::Slowdown));
        return Ok(all);
    };
    let blamed = fewest.input.pins().cloned().collect();
    settle(lab, case, &probe, fewest).await?;
    Ok(blamed)
}

/// The test before can decide in which phase of the event loop a test starts, and so whether a timer can get ahead.
async fn has_needed_its_company(
    probe: &Probe<'_, '_, '_>,
    failure: &Observation,
    pins: &[At],
) -> Result<bool, Stopped> {
    let was_beside_others = failure.fidelity == Fidelity::Fresh && *failure.company != failure.scope;
    let is_alone = failure.scope == scope::alone(&probe.base.test);
    Ok(was_beside_others && is_alone && probe.first_failing(&[pins.to_vec()]).await?.is_none())
}

/// For a failure in a run that disturbed other tests too. The test's own pins are tried first, and in least company.
pub async fn follow_a_run(lab: &Lab<'_, '_>, case: &mut Case, failure: &Observation) -> Result<(), Stopped> {
    let (test, subject) = (&case.test.clone(), lab.subject);
    let home = scope::home(lab, test).await?;
    let is_marked = |seen: &Observation| holds::during(&seen.run, test).all(|hold| hold.during.as_ref() == Some(test));
    let mut own = failure.clone();
    // Where tests overlap, or no hook marks their start, calls are numbered differently when the test runs alone.
    if !is_marked(failure) && home != failure.scope && matches!(failure.input, Input::Scheduled(_)) {
        let again = Experiment { test: test.clone(), scope: home.clone(), input: failure.input.clone() };
        own = Some(lab.observe(again, Purpose::Steer).await?).filter(|seen| seen.run.failed(test)).unwrap_or(own);
    }
    let wrap = if is_marked(&own) { Disturbance::At } else { Disturbance::Throughout };
    let mut attempts = vec![(home.clone(), wrap, passes::of_its_own(subject, test, &own))];
    let wider = scope::ladder(lab, test).into_iter().skip_while(|scope| *scope != home);
    for scope in wider.filter(|scope| *scope != scope::alone(test) || *scope == lab.whole()) {
        let is_its_file = scope != lab.whole();
        let within = if is_its_file { scope.clone() } else { Selection::All };
        let mut pins = passes::ranked(subject, holds::within(&failure.run, test, &within).into_iter());
        // Runs of many files are too dear for a finding that cannot gate.
        pins.retain(|(class, _)| class.nature.may_gate() || scope == scope::its_file(lab, test));
        attempts.push((scope, Disturbance::Throughout, pins));
    }
    attempts.dedup_by(|later, earlier| (&later.0, &later.2) == (&earlier.0, &earlier.2));

    for (scope, wrap, pins) in attempts {
        let Some(probe) = probe(lab, case, &scope, wrap, &pins) else { continue };
        if !scope::can_pass(lab, test, &scope).await? {
            continue;
        }
        if let Some(fewest) = probe.fewest(&pins, None, true).await? {
            return settle(lab, case, &probe, fewest).await;
        }
    }
    Ok(())
}

/// Nothing if none of `pins` could lead to a graver verdict than the case has.
fn probe<'p, 'l, 'a>(
    lab: &'p Lab<'l, 'a>,
    case: &Case,
    scope: &Selection,
    wrap: fn(At) -> Disturbance,
    pins: &[(passes::Class, At)],
) -> Option<Probe<'p, 'l, 'a>> {
    let best = pins.first()?.0.nature;
    let purpose = if best.may_gate() { Purpose::Steer } else { Purpose::Aside };
    let is_of_use = shown_nature(lab, case).is_none_or(|shown| best < shown);
    is_of_use.then(|| Probe { lab, base: Experiment::control(&case.test, scope), wrap, purpose, passed: &[] })
}

/// What the case's suspect stands for, if it has one that is shown.
pub fn shown_nature(lab: &Lab<'_, '_>, case: &Case) -> Option<Nature> {
    let evidence = evidence::weigh(lab.subject, &lab.ledger(), case.suspect.as_ref()?);
    evidence.is_shown.then_some(evidence.nature)
}

async fn settle(
    lab: &Lab<'_, '_>,
    case: &mut Case,
    probe: &Probe<'_, '_, '_>,
    fewest: Observation,
) -> Result<(), Stopped> {
    let test = &case.test.clone();
    let nature = evidence::nature_of(lab.subject, &lab.ledger(), test, &fewest);
    if nature.is_an_artefact() || shown_nature(lab, case).is_some_and(|shown| shown <= nature) {
        case.dismissal = case.dismissal.or(nature.is_an_artefact().then_some(nature));
        return Ok(());
    }
    lab.emit(Event::Explaining(test.clone()));
    let is_own = fewest.input.own_pins().is_some();
    let (mut scope, leaker) = if is_own { (fewest.scope.clone(), None) } else { leak::find(probe, &fewest).await? };
    let pins: Vec<_> = fewest.input.pins().cloned().collect();
    let Surest { sets, margin_ms } = match nature.accuses() {
        true => margin::surest(&Probe { base: Experiment::control(test, &scope), ..*probe }, &fewest).await?,
        false => Surest { sets: vec![pins], margin_ms: None },
    };
    // Nothing in the trace overtook the mock, and it may take most of a delay. So the test bounds the time of its own mock.
    if nature == Nature::Instant && margin_ms >= Some(lengths::outlasted_ms(lab.subject.recipe.range.max)) {
        case.dismissal = case.dismissal.or(Some(Nature::Slowdown));
        return Ok(());
    }
    case.dismissal = case.dismissal.or(sets.is_empty().then_some(Nature::Forced));

    let purpose = if nature.may_gate() { Purpose::Evidence } else { Purpose::Aside };
    for pins in sets {
        let mut suspect =
            new_suspect(lab, Experiment { test: test.clone(), scope: scope.clone(), input: probe.input(&pins) });
        let mut evidence = confirm::run(lab, &suspect, effort::LEAST_FAILURES, purpose).await?;
        // A warm process may have given it what it needs from other tests.
        if fewest.fidelity == Fidelity::Warm && evidence.count.failures > 0 && !lab.ledger().passes_in(test, &scope) {
            scope = scope::home(lab, test).await?;
            suspect = new_suspect(lab, Experiment { scope: scope.clone(), ..suspect.experiment });
            evidence = confirm::run(lab, &suspect, effort::LEAST_FAILURES, purpose).await?;
        }
        if evidence.nature.is_an_artefact() {
            case.dismissal = Some(evidence.nature);
        } else if evidence.is_shown && shown_nature(lab, case).is_none_or(|shown| evidence.nature < shown) {
            case.polluter = leaker;
            accept(lab, case, Suspect { margin: margin_ms.map(Margin::Ms), ..suspect });
            break;
        }
    }
    Ok(())
}

/// One that has no evidence yet, and whose contrast is the control.
pub fn new_suspect(lab: &Lab<'_, '_>, experiment: Experiment) -> Suspect {
    Suspect { experiment, contrast: Input::CONTROL, since: lab.starts(), margin: None }
}

/// Keeps a suspect that has been shown, and tells of it at once if it names a line.
pub fn accept(lab: &Lab<'_, '_>, case: &mut Case, suspect: Suspect) {
    let has_pins = suspect.experiment.input.pins().next().is_some();
    case.suspect = Some(suspect);
    let finding = has_pins.then(|| with_judge(lab, |judge| judge.finding(case))).flatten();
    if let Some(finding) = finding.filter(|finding| !finding.culprits.is_empty()) {
        lab.emit(Event::Confirmed(Box::new(finding)));
    }
}

pub fn with_judge<T>(lab: &Lab<'_, '_>, ask: impl FnOnce(&Judge) -> T) -> T {
    let recipe = lab.trials().recipe();
    ask(&Judge { subject: lab.subject, recipe, ledger: &lab.ledger() })
}

/// Delays do not explain a failure, so sees whether it comes by itself.
pub async fn look_for_a_plain_failure(lab: &Lab<'_, '_>, test: &TestId) -> Result<(), Stopped> {
    let scope = scope::home(lab, test).await?;
    let seen =
        lab.ledger().of(test).filter(|one| one.input != Input::CONTROL).map(|one| one.run.failed(test)).collect();
    for _ in 0..effort::plain_reruns(seen) {
        if lab.ledger().flips(test) {
            break;
        }
        lab.observe(Experiment::control(test, &scope), Purpose::Steer).await?;
    }
    Ok(())
}
