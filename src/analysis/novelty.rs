//! Decides whether a flake is new, from what the same test does on the base commit.

use super::Count;
use crate::model::{Finding, Margin, Recipe, Verdict};

/// A flake is new if the change has divided its margin by more than this.
const SHRINKING: u32 = 2;
/// Luck alone keeps an old flake from showing on the base at most this often.
const CHANCE: f64 = 0.0501;
const MOST_RERUNS: u32 = 30;
/// For a failure so rare that no number of passes would show it to be new. One more failure still shows it to be old.
pub const RERUNS_OF_A_RARE_FAILURE: u32 = 10;

/// The widest margin that the base may have for the flake to be the same. It allows for the error of two measurements,
/// which is far larger in a browser.
pub fn widest_old_margin(finding: &Finding, recipe: &Recipe) -> Option<Margin> {
    let is_in_a_page = finding.culprits.iter().any(|culprit| culprit.kind.is_an_edge());
    let error_ms = if is_in_a_page { recipe.page_delay_ms / 4 } else { recipe.range.max / 10 };
    finding.story.margin().map(|margin| match margin {
        Margin::Ms(ms) => Margin::Ms(ms.saturating_mul(SHRINKING).saturating_add(error_ms)),
        Margin::Slowdown(factor) => Margin::Slowdown(factor * f64::from(SHRINKING)),
    })
}

/// How many passes on the base show that it differs.
pub fn passes_needed(finding: &Finding) -> Option<u32> {
    let Finding { story, trigger, .. } = finding;
    let (failures, runs) =
        story.reproduced.map_or((trigger.failures, trigger.runs), |tally| (tally.failed, tally.runs));
    (1..=MOST_RERUNS)
        .find(|passes| Count { failures, runs }.chance_against(Count { failures: 0, runs: *passes }) <= CHANCE)
}

/// Whether `old`, which a search of the base has found in the same test, is as bad as `new`.
pub fn is_as_bad(old: &Finding, new: &Finding, recipe: &Recipe) -> bool {
    match (old.story.margin(), widest_old_margin(new, recipe)) {
        _ if old.verdict > new.verdict.max(Verdict::Fragile) => false,
        (Some(Margin::Ms(old)), Some(Margin::Ms(widest))) => old <= widest,
        (Some(Margin::Slowdown(old)), Some(Margin::Slowdown(widest))) => old <= widest,
        _ => old.verdict <= new.verdict.max(Verdict::Unexplained),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{Cause, Tally, TestId};

    fn finding((verdict, margin_ms): (Verdict, Option<u32>)) -> Finding {
        let mut finding = Finding::new(TestId::default(), verdict, Cause::Timing);
        finding.story.margin_ms = margin_ms;
        finding
    }

    #[test]
    fn a_flake_is_new_once_its_margin_is_more_than_halved() {
        use Verdict::*;
        for (old, new, is_old) in [
            ((Flaky, Some(40)), (Flaky, Some(25)), true),
            ((Flaky, Some(40)), (Flaky, Some(15)), false),
            ((Flaky, Some(5)), (Flaky, Some(1)), true),
            ((Fragile, Some(60)), (Flaky, Some(40)), true),
            ((Fragile, Some(300)), (Flaky, Some(40)), false),
            ((Fragile, None), (Flaky, Some(40)), false),
            ((Latent, None), (Flaky, Some(40)), true),
            ((Artefact, Some(40)), (Flaky, Some(40)), false),
        ] {
            assert_eq!(is_as_bad(&finding(old), &finding(new), &Recipe::default()), is_old, "{old:?} {new:?}");
        }
    }

    #[test]
    fn the_rarer_a_failure_the_more_passes_show_that_it_is_new() {
        let needed = |(failed, runs)| {
            let mut found = finding((Verdict::Flaky, None));
            found.story.reproduced = Some(Tally { failed, runs });
            passes_needed(&found)
        };
        assert_eq!([(3, 3), (2, 5), (1, 10)].map(needed), [Some(3), Some(16), None]);
    }
}
