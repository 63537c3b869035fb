//! The verdict on one test, as a pure function of its case and the ledger.

use super::evidence::{self, Evidence};
use crate::{
    analysis::Nature,
    model::{Cause, Verdict},
    search::{
        case::{Case, Suspect},
        experiment::{Disturbance, Fidelity},
        ledger::Ledger,
    },
    subject::Subject,
};

pub struct Ruling {
    pub verdict: Verdict,
    pub cause: Cause,
    /// Present if the verdict rests on the case's suspect.
    pub evidence: Option<Evidence>,
}

/// Nothing for a test whose only failures came from being run without the tests that it needs.
pub fn rule(subject: &Subject, ledger: &Ledger, case: &Case) -> Option<Ruling> {
    let test = &case.test;
    let fails_anyway = ledger.undisturbed_count(test).failures > 0;
    let shown = case.suspect.as_ref().map(|suspect| (suspect, evidence::weigh(subject, ledger, suspect)));
    let shown = shown.filter(|(_, evidence)| evidence.is_shown && (evidence.nature == Nature::Real || !fails_anyway));
    if let Some((suspect, evidence)) = shown {
        let (verdict, cause) = of_a_suspect(suspect, &evidence);
        return Some(Ruling { verdict, cause, evidence: Some(evidence) });
    }

    let failures = ledger.disturbed_failures(test);
    let is_open = failures.iter().any(|one| one.start > case.followed_until);
    let standing: Vec<_> = failures.iter().filter(|one| evidence::stands_alone(subject, ledger, test, one)).collect();
    let (verdict, cause) = match standing.iter().find(|one| one.start > case.followed_until) {
        _ if fails_anyway && ledger.of(test).all(|one| one.run.failed(test)) => {
            (Verdict::DeterministicFail, Cause::Unknown)
        }
        _ if fails_anyway => (Verdict::Flaky, Cause::Unknown),
        // Nothing of ours is in the code there, so a second failure shows that it flips.
        _ if standing.iter().filter(|one| one.input.variation().is_some()).count() > 1 => {
            (Verdict::Flaky, Cause::Unknown)
        }
        Some(open) => (Verdict::Unexplained, open.input.variation().map_or(Cause::Timing, |_| Cause::Unknown)),
        None if case.dismissal.is_some() && !is_open && !failures.is_empty() => (Verdict::Artefact, Cause::Timing),
        None if !failures.is_empty() => (Verdict::Inconclusive, Cause::Unknown),
        // It may be a race that only load brings out, so it is not dropped.
        None if ledger.of(test).any(|one| one.fidelity == Fidelity::Crowded && one.run.failed(test)) => {
            (Verdict::Inconclusive, Cause::Parallel)
        }
        None => return None,
    };
    Some(Ruling { verdict, cause, evidence: None })
}

fn of_a_suspect(suspect: &Suspect, evidence: &Evidence) -> (Verdict, Cause) {
    let input = &suspect.experiment.input;
    // Where a slowness is needed as well, that is what to mend.
    let of_the_pins = input.disturbances().iter().map(Disturbance::cause).min();
    let cause = input.variation().or(of_the_pins).or(suspect.contrast.variation()).unwrap_or(Cause::Unknown);
    let verdict = match evidence.nature {
        Nature::Real if matches!(cause, Cause::Timezone | Cause::Locale) && evidence.count.always() => {
            Verdict::EnvironmentDependent
        }
        nature => of_nature(nature),
    };
    (verdict, cause)
}

pub fn of_nature(nature: Nature) -> Verdict {
    match nature {
        Nature::Real => Verdict::Flaky,
        Nature::Instant | Nature::Unawaited => Verdict::Latent,
        Nature::Wide => Verdict::Fragile,
        Nature::LateTimer => Verdict::Suspect,
        Nature::Forced | Nature::Slowdown => Verdict::Artefact,
    }
}
