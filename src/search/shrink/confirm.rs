//! Repeats both sides of a suspect in fresh processes, until they differ beyond chance or plainly will not.

use super::scope;
use crate::{
    analysis::effort::{self, Side},
    search::{
        case::Suspect,
        experiment::Input,
        judge::evidence::{self, Evidence},
        lab::{Lab, Purpose, Stopped},
    },
};

/// A run in which the test has no result counts on neither side, so the runs themselves are bounded too.
const MOST_RUNS: u32 = 40;

/// A suspect that accuses its test is tried at least `least_runs` times.
pub async fn run(lab: &Lab<'_, '_>, suspect: &Suspect, least_runs: u32, purpose: Purpose) -> Result<Evidence, Stopped> {
    let (experiment, weigh) = (&suspect.experiment, || evidence::weigh(lab.subject, &lab.ledger(), suspect));
    for _ in 0..MOST_RUNS {
        let Evidence { count, nature, .. } = weigh();
        let needs_a_control = count.failures > 0 && suspect.contrast == Input::CONTROL;
        if nature.is_an_artefact()
            || needs_a_control && !scope::can_pass(lab, &experiment.test, &experiment.scope).await?
        {
            break;
        }
        let evidence = weigh();
        let side = match evidence.is_shown {
            true => (nature.accuses() && count.runs < least_runs).then_some(Side::Suspect),
            false if !nature.accuses() => None,
            false => effort::next_side(count, evidence.contrast),
        };
        let input = match side {
            Some(Side::Suspect) => experiment.input.clone(),
            Some(Side::Contrast) => suspect.contrast.clone(),
            None => break,
        };
        lab.observe(experiment.with(input), purpose).await?;
    }
    Ok(weigh())
}
