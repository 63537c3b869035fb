//! Finds which of a runner's sources of randomness decides a test.

use anyhow::Result;

use super::vary::Variations;
use crate::{
    model::{Cause, Condition, Finding, Run},
    trials::{Trials, baseline::Baseline},
};

/// A test that needs two of them at once, or more runs than are left, gets no name.
pub fn find_all(
    trials: &mut Trials,
    baseline: &Baseline,
    variations: &Variations,
    findings: &mut [Finding],
) -> Result<()> {
    let mut made: Vec<(Condition, Run)> = Vec::new();
    let mut random = findings.iter_mut().filter(|finding| finding.cause == Cause::Random);
    let result = random.try_for_each(|finding| {
        let seeds = finding.trigger.condition.random.zip(variations.passing_seed(baseline, &finding.test));
        let Some((failing, passing)) = seeds else { return Ok(()) };
        for name in &baseline.first().generators {
            let generator_seeds = [(name.clone(), failing)].into();
            let condition = Condition { random: Some(passing), generator_seeds, ..baseline.condition.clone() };
            if made.iter().all(|(other, _)| *other != condition) {
                made.push((condition.clone(), trials.run(&condition)?));
            }
            if made.iter().any(|(other, run)| *other == condition && run.failed(&finding.test)) {
                finding.story.generator = Some(name.clone());
                break;
            }
        }
        Ok(())
    });
    trials.until_stopped(result)
}
