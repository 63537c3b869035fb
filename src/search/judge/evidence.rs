//! What the ledger shows of a suspect, and what a failure's disturbances stand for.

use crate::{
    analysis::{
        Count, Nature, effort,
        holds::{self, Footing},
        lengths, likeness, sleeps,
    },
    model::{At, Cause, Fact, Failure, Hold, Phase, Run, Selection, Sighting, TestId},
    search::{
        case::Suspect,
        experiment::{Fidelity, Input, Observation},
        ledger::{self, Ledger},
    },
    subject::Subject,
};

/// The two sides of a suspect.
pub struct Evidence {
    /// Under the suspect.
    pub runs: Vec<Observation>,
    pub count: Count,
    pub contrast: Count,
    /// Real for a variation, and for a suspect that has yet to fail.
    pub nature: Nature,
    /// Whether the suspect is shown to break the test.
    pub is_shown: bool,
}

pub fn weigh(subject: &Subject, ledger: &Ledger, suspect: &Suspect) -> Evidence {
    let (test, scope) = (&suspect.experiment.test, &suspect.experiment.scope);
    let under = |input: &Input| -> Vec<_> {
        if *input == Input::CONTROL {
            return ledger.undisturbed(test);
        }
        let is_evidence = |one: &Observation| one.start > suspect.since && one.fidelity == Fidelity::Fresh;
        ledger.of(test).filter(|one| is_evidence(one) && one.input == *input && one.scope == *scope).collect()
    };
    let runs = under(&suspect.experiment.input);
    let (count, contrast) = (ledger::count(test, &runs), ledger::count(test, &under(&suspect.contrast)));
    let nature = match runs.iter().rfind(|one| one.run.failed(test)) {
        _ if suspect.experiment.input.variation() == Some(Cause::Load) => Nature::Wide,
        Some(failure) if failure.input.pins().next().is_some() => nature_of(subject, ledger, test, failure),
        _ => Nature::Real,
    };
    let can_pass_there = suspect.contrast != Input::CONTROL || ledger.passes_in(test, scope);
    // What accuses nobody needs only to be seen in a fresh process.
    let is_enough = if nature.accuses() {
        effort::is_significant(count, contrast, ledger.flips(test))
    } else {
        count.always() && contrast.failures == 0
    };
    Evidence { runs, count, contrast, nature, is_shown: is_enough && can_pass_there }
}

/// What the pins that broke `test` in `failure` stand for.
pub fn nature_of(subject: &Subject, ledger: &Ledger, test: &TestId, failure: &Observation) -> Nature {
    nature_under(subject, ledger, test, &failure.run, &Vec::from_iter(failure.input.pins().cloned()))
}

pub fn nature_under(subject: &Subject, ledger: &Ledger, test: &TestId, run: &Run, pins: &[At]) -> Nature {
    let (max, passing) = (subject.recipe.range.max, passing_trace(ledger, test));
    let footing = |hold: &Hold| subject.footing(hold);
    let nature = holds::nature(test, run, pins.len(), ledger.baseline.first(), &footing);
    // Whoever tests a time limit picks a mock that beats it, and no machine can make that mock slow.
    let is_a_limit = nature == Nature::Instant
        && passing.as_ref().is_some_and(|usual| holds::outlasts_a_limit(test, run, &usual.run));
    let usual_moments = passing.as_ref().map(|usual| usual.run.moments_of(test));
    let races_a_sleep = pins.iter().all(|at| at.target.is_a_wait())
        && run.failure(test).is_none_or(|failure| failure.time_limit.is_none())
        && sleeps::was_outlasted(&run.moments_of(test), usual_moments.as_deref(), max);
    let is_long = |at: &At| lengths::is_beyond_the_usual(at, max);
    let needs_more = pins.iter().any(|at| is_long(at) && !races_a_sleep || at.target.phase() == Some(Phase::PortTaken));
    match (nature, needs_more && !ledger.flips(test)) {
        (Nature::Instant | Nature::LateTimer, _) if has_failed_so_by_itself(ledger, test, run) => Nature::Real,
        _ if is_a_limit => Nature::Slowdown,
        (Nature::Real, true) => Nature::Wide,
        (_, true) => Nature::Slowdown,
        _ => nature,
    }
}

/// Whether the test has failed undisturbed just as it did in `run`. The order that breaks it then comes about on a real
/// machine, whatever kind of wait we have delayed to force it.
fn has_failed_so_by_itself(ledger: &Ledger, test: &TestId, run: &Run) -> bool {
    let is_alike = |own: &Failure, disturbed: &Failure| {
        let seen = Sighting { text: own.message.clone(), frames: own.frames.clone(), ..Sighting::default() };
        likeness::is_same_failure(&seen, test, disturbed)
    };
    let undisturbed = ledger.undisturbed(test);
    undisturbed
        .iter()
        .filter_map(|one| one.run.failure(test).zip(run.failure(test)))
        .any(|(own, ours)| is_alike(own, ours))
}

pub fn passing_trace(ledger: &Ledger, test: &TestId) -> Option<Observation> {
    undisturbed_trace(ledger, test, false)
}

/// The last undisturbed execution with our text in, and with that outcome.
pub fn undisturbed_trace(ledger: &Ledger, test: &TestId, fails: bool) -> Option<Observation> {
    let is_wanted = |one: &Observation| one.run.failed(test) == fails && !one.run.moments_of(test).is_empty();
    ledger.undisturbed(test).into_iter().rfind(is_wanted)
}

/// The least real of the disturbances that can have touched `test` in a run, whether or not they broke it.
///
/// Forced delays bring asynchronous modules with them, which touch every test. So does a late timer that an earlier test
/// of the file left running, where the test itself was not disturbed at all.
pub fn realism(subject: &Subject, test: &TestId, seen: &Observation) -> Nature {
    let has_forced_sites = || subject.sources.sites().any(|site| site.kind.is_forced());
    if matches!(&seen.input, Input::Scheduled(timing) if subject.is_forced(timing) && has_forced_sites()) {
        return Nature::Forced;
    }
    let of = |hold: &Hold| match hold.unreal {
        _ if subject.footing(hold) != Footing::Wait => Nature::Forced,
        Some(_) => Nature::LateTimer,
        None => Nature::Real,
    };
    let in_its_file = || holds::within(&seen.run, test, &Selection::Files(Vec::new())).into_iter().map(of).max();
    holds::during(&seen.run, test).map(of).max().or_else(in_its_file).unwrap_or(Nature::Real)
}

/// Whether a failure can stand with no explanation. It must not be ours for having moved the date or added up to a
/// time limit, nor come from a zone, a locale or a day that the user's own machines may never have.
pub fn stands_alone(subject: &Subject, ledger: &Ledger, test: &TestId, failure: &Observation) -> bool {
    use Cause::{Calendar, Load, Locale, Timezone};
    let run = &failure.run;
    let can_pass_there = failure.scope == *ledger.baseline.whole() || ledger.passes_in(test, &failure.scope);
    can_pass_there
        && !matches!(failure.input.variation(), Some(Calendar | Load | Locale | Timezone))
        && realism(subject, test, failure) == Nature::Real
        && !run.facts.contains(&Fact::Distorted)
        && !holds::is_slowdown(test, run, ledger.baseline.first())
        && !holds::moves_the_date(run, test)
        && (failure.input.pins().all(|at| at.ms <= subject.recipe.range.max)
            || nature_of(subject, ledger, test, failure).may_gate())
}
