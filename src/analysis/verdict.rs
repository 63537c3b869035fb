//! Judges a test that failed under delays.

use super::{Count, effort};
use crate::model::{Cause, Verdict};

/// What the smallest failing set of delays stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Nature {
    /// Real operations taking longer.
    Real,
    /// A wait that is over at once today taking any time at all.
    Instant,
    /// An async call that nobody awaits not finishing at once.
    Unawaited,
    /// One timer being late alone.
    LateTimer,
    /// A yield that the code does not have.
    Forced,
    /// Our delays adding up to a time limit.
    Slowdown,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Evidence {
    /// With no delay running.
    pub undisturbed: Count,
    /// Under seeded disturbances that a real machine could all bring about.
    pub natural: Count,
    /// Whether any of those failures can stand with no explanation: it is not ours for having moved the date, or for
    /// having added up to a time limit.
    pub has_real_failure: bool,
    /// Under seeded delays of which some made a timer late alone, and none was forced.
    pub late_timers: Count,
    /// Under seeded delays of which some were forced.
    pub forced: Count,
    /// The passes under other disturbances that came before the first failure, or were made in place of undisturbed
    /// runs. A test that fails at random would have been as likely to fail in those.
    pub other_passes: u32,
    /// Under the culprits alone.
    pub pinned: Option<(Count, Nature)>,
    /// Whether each run that told nothing of real machines has been made up for.
    pub confirmed: bool,
    /// Whether the later stages ran to their end for this test.
    pub complete: bool,
}

impl Evidence {
    /// Whether the culprits raise the failure rate beyond chance.
    pub fn names_culprits(&self) -> bool {
        let without = self.undisturbed + Count { failures: 0, runs: self.other_passes };
        self.pinned.is_some_and(|(count, _)| effort::names_culprits(count, without))
    }

    /// Whether the verdict rests on the culprits.
    pub fn blames_a_line(&self) -> bool {
        self.names_culprits()
            && matches!(self.judge(), (Verdict::Flaky | Verdict::Latent | Verdict::Suspect, Cause::Timing))
    }

    pub fn judge(&self) -> (Verdict, Cause) {
        let fails_anyway = self.undisturbed.failures > 0;
        let ever_passes = !(self.undisturbed + self.natural + self.late_timers + self.forced).always();
        let cleared = self.confirmed && self.natural.failures == 0;
        match self.pinned.filter(|_| self.names_culprits()).map(|(_, nature)| nature) {
            _ if !ever_passes && fails_anyway => (Verdict::DeterministicFail, Cause::Unknown),
            Some(Nature::Real) => (Verdict::Flaky, Cause::Timing),
            _ if fails_anyway => (Verdict::Flaky, Cause::Unknown),
            Some(Nature::Instant | Nature::Unawaited) => (Verdict::Latent, Cause::Timing),
            Some(Nature::LateTimer) => (Verdict::Suspect, Cause::Timing),
            _ if !self.complete && self.has_real_failure => (Verdict::Unexplained, Cause::Timing),
            _ if !self.complete && !cleared => (Verdict::Inconclusive, Cause::Unknown),
            _ if !self.complete && self.late_timers.failures > 1 => (Verdict::Suspect, Cause::Timing),
            _ if matches!(self.pinned, Some((_, Nature::Slowdown))) => (Verdict::Artefact, Cause::Timing),
            _ if (self.natural + self.late_timers).failures == 0 && self.forced.failures > 1 => {
                (Verdict::Artefact, Cause::Timing)
            }
            Some(Nature::Forced) => (Verdict::Artefact, Cause::Timing),
            _ => (Verdict::Inconclusive, Cause::Unknown),
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    /// Records are (group, failed): 0 undisturbed, 1 natural, 2 forced, 3 pinned.
    fn evidence(records: &[(u8, bool)], nature: Nature, complete: bool) -> Evidence {
        let count = |group| records.iter().filter(|record| record.0 == group).map(|record| record.1).collect::<Count>();
        Evidence {
            undisturbed: count(0),
            natural: count(1),
            has_real_failure: count(1).failures > 0,
            forced: count(2),
            pinned: (count(3).runs > 0).then(|| (count(3), nature)),
            complete,
            ..Evidence::default()
        }
    }

    fn records(spelt: [&str; 4]) -> Vec<(u8, bool)> {
        (0..).zip(spelt).flat_map(|(group, runs)| runs.chars().map(move |run| (group, run == 'x'))).collect()
    }

    #[test]
    fn each_verdict_has_its_evidence() {
        let cases = [
            ([".....", "x.", "", "xxxxx"], Nature::Real, true, Verdict::Flaky),
            ([".....", "x.", "", "xxxxx"], Nature::Instant, true, Verdict::Latent),
            ([".....", "..", "x", "xxxxx"], Nature::Unawaited, true, Verdict::Latent),
            ([".....", "x.", "", "xxxxx"], Nature::Slowdown, true, Verdict::Artefact),
            ([".....", "..", "xx", ""], Nature::Real, true, Verdict::Artefact),
            ([".....", "..", "x.", ""], Nature::Real, true, Verdict::Inconclusive),
            ([".....", "x.", "", "x.."], Nature::Real, true, Verdict::Inconclusive),
            ([".", "x.", "", ""], Nature::Real, false, Verdict::Unexplained),
            ([".", "..", "xx", ""], Nature::Real, false, Verdict::Inconclusive),
            (["x...", "..", "", ""], Nature::Real, false, Verdict::Flaky),
            (["xxxx", "xx", "x", ""], Nature::Real, true, Verdict::DeterministicFail),
        ];
        for (spelt, nature, complete, expected) in cases {
            assert_eq!(evidence(&records(spelt), nature, complete).judge().0, expected, "{spelt:?} {nature:?}");
        }
    }

    #[test]
    fn a_test_that_only_late_timers_break_never_gates() {
        let count = |failures, runs| Count { failures, runs };
        let seen = Evidence {
            undisturbed: count(0, 5),
            natural: count(0, 5),
            late_timers: count(3, 8),
            ..Evidence::default()
        };
        let named = Evidence { pinned: Some((count(5, 5), Nature::LateTimer)), complete: true, ..seen };
        let verdicts = [seen, Evidence { confirmed: true, ..seen }, named].map(|evidence| evidence.judge().0);
        assert_eq!(verdicts, [Verdict::Inconclusive, Verdict::Suspect, Verdict::Suspect]);
    }

    proptest! {
        #![proptest_config(crate::seeded(300))]

        #[test]
        fn the_order_of_the_records_does_not_matter(
            (original, shuffled) in prop::collection::vec((0..4u8, any::<bool>()), 0..30).prop_flat_map(|all| (Just(all.clone()), Just(all).prop_shuffle())),
            complete: bool,
        ) {
            prop_assert_eq!(evidence(&original, Nature::Instant, complete).judge(), evidence(&shuffled, Nature::Instant, complete).judge());
        }

        #[test]
        fn forced_delays_alone_never_gate(forced in prop::collection::vec(any::<bool>(), 0..10), pinned in prop::collection::vec(any::<bool>(), 0..10), complete: bool) {
            let all: Vec<_> = [(0, false); 3].into_iter().chain(forced.iter().map(|&failed| (2, failed))).chain(pinned.iter().map(|&failed| (3, failed))).collect();
            prop_assert!(matches!(evidence(&all, Nature::Forced, complete).judge().0, Verdict::Artefact | Verdict::Inconclusive));
        }
    }
}
