//! How many runs, and how much time, each question is worth.

use std::{collections::BTreeSet, time::Duration};

use super::Count;
use crate::model::{At, Cause, DelayRange, Proof, Run, TestId, Tries};

/// Real suites already flake, so a failure in the baseline is seen this many more times before it is believed.
pub const BASELINE_RERUNS: u32 = 3;

/// How often the suite must pass with nothing of ours loaded, while it never does with it, for the fault to be ours.
pub const BARE_RUNS: u32 = 3;

/// How many of a test's failures are followed before giving up. A fourth rarely shows what three did not.
pub const LEADS: usize = 3;

/// Three failures beside three passes are the least that can differ beyond chance.
pub const LEAST_FAILURES: u32 = 3;

/// A pass can be luck, so a suspect that has failed is tried at most this often. One that has never passed gets half
/// as many again, since it is told from a test that often fails by itself only by more runs.
const MOST_CONFIRMING_RUNS: u32 = 10;

/// The seeded runs that follow an exploration, for forced delays and what only several tests together show.
pub const SEEDS_AFTER_EXPLORING: u32 = 2;

/// One whole cycle of schedules, for a suite that cannot be explored.
pub const SEEDS_ALONE: u32 = 10;

/// The search takes a large suite in parts of about this many tests, which bounds its memory.
pub const TESTS_AT_A_TIME: usize = 2_500;

/// Under a time budget a part takes about this share of it when run plainly, so that early parts end with results.
pub const PARTS_IN_A_BUDGET: u32 = 16;

/// The tries of a test under a runner that cannot repeat it. Each is a start of the command, shared with other tests.
pub const COLD_TRIES: usize = 6;

/// The same for one test that does not bear repeating, for whose sake alone those starts may be made.
pub const FALLBACK_TRIES: usize = 3;

/// With the baseline, the trace, two seeds and a control, a test that reaches another machine stays within eleven runs.
pub const REMOTE_TRIES: usize = 5;

/// The most that a browser test gets at first. Most need three or four.
pub const PAGE_TRIES: usize = 10;

/// How many warm tries a test gets, when one keeps the processor for `busy`. Further flips share them.
pub fn warm_tries(busy: Duration) -> usize {
    (Duration::from_millis(300).div_duration_f32(busy) as usize).clamp(10, 32)
}

/// Skipping sleeps pays for a run that is no evidence only where the tests, and not the runner's start, take the time.
pub fn is_worth_hurrying(baseline: &Run) -> bool {
    let tests = baseline.results.iter().filter(|(test, _)| !test.is_whole_command());
    2 * tests.map(|(_, result)| result.duration).sum::<Duration>() >= baseline.duration
}

/// The changes of a `hunt` leave time to follow what they flip, and for timing.
pub fn variations_share(budget: Duration) -> Duration {
    budget / 2
}

/// A warm run leaves time to confirm what it finds.
pub fn warm_share(time_left: Duration) -> Duration {
    time_left / 2
}

/// What a run's tries may add to its time limit.
pub fn time_for(tries: &Tries, baseline: &Run) -> Duration {
    let of_one = |(test, sets): &(TestId, Vec<Vec<At>>)| {
        let usual = baseline.results.get(test).map_or(Duration::ZERO, |result| result.duration);
        let held = Duration::from_millis(sets.iter().flatten().map(|at| u64::from(at.ms)).sum());
        2 * held + (2 * usual + Duration::from_millis(50)) * sets.len() as u32
    };
    tries.by_test.iter().map(of_one).sum()
}

/// Leaving out files or tests may take a run, to check that the rest can do without them. It pays from one in five.
pub fn is_worth_leaving_out(left_out: usize, all: usize) -> bool {
    left_out < all && 5 * left_out >= all
}

/// How often a failure must come with our text, and stay away without it, to be our own damage. One test that fails
/// at random passes four such rounds less than once in 1,000 campaigns. Several at once are no chance, and a hang
/// costs its whole time limit each time.
pub fn damage_rounds(broken_tests: usize, hung: bool) -> usize {
    if broken_tests > 2 || hung { 1 } else { 4 }
}

/// The time after which a run counts as hung. A cold transform of the injected files can take several times a warm
/// run, and each test file may spend its own budget of delays.
pub fn hang_limit(baseline: &Run, range: DelayRange) -> Duration {
    let files = baseline.results.keys().map(|test| &test.file).collect::<BTreeSet<_>>().len() as u32;
    5 * baseline.duration + Duration::from_secs(5) + Duration::from_millis(range.max.into()) * 30 * files
}

/// Delays take at most about as long as the suite itself, and mostly far less.
pub fn scan_estimate(baseline: &Run, runs: u32, side_by_side: usize) -> Duration {
    baseline.duration.mul_f32(1.5) * runs.div_ceil(side_by_side.max(1) as u32)
}

/// How often a test may fail in a part of the suite before we believe that it needs the rest. One that has failed
/// undisturbed may do so again by chance, so it gets more tries.
pub fn tries_in_a_part(undisturbed: Count) -> usize {
    if undisturbed.failures > 0 { 4 } else { 2 }
}

/// Whether a test fails by itself so often that a failure beside a disturbed test is no lead.
pub fn fails_as_a_rule(undisturbed: Count) -> bool {
    undisturbed.runs >= 4 && undisturbed.rate() > 0.5
}

/// How many undisturbed runs look for a failure that delays did not explain. A test that fails at rate p shows it
/// within 2.4/p runs, 9 times in 10, and 12 runs serve for one that fails one time in five.
pub fn plain_reruns(seen: Count) -> usize {
    ((2.4 / seen.rate()).ceil() as usize).min(12)
}

/// The one test of significance: whether a test fails more often under a suspect than in the runs of the `contrast`.
///
/// It is asked after each run, and of several leads. So only a clean split of a test that has never flipped by itself
/// passes at one in twenty, with room for rounding. One that `flips` is asked about most often.
pub fn is_significant(suspect: Count, contrast: Count, flips: bool) -> bool {
    let level = match suspect.always() && contrast.failures == 0 {
        _ if flips => 0.002,
        true => 0.0501,
        false => 0.01,
    };
    suspect.failures >= LEAST_FAILURES && suspect.chance_against(contrast) <= level
}

/// The side that the next run would say most about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    Suspect,
    Contrast,
}

/// For two sides that do not differ beyond chance yet. Nothing once they plainly will not: a replay that fails one time
/// in four is of no use to anyone.
pub fn next_side(suspect: Count, contrast: Count) -> Option<Side> {
    let most = if suspect.always() { MOST_CONFIRMING_RUNS * 3 / 2 } else { MOST_CONFIRMING_RUNS };
    let is_hopeless = suspect.runs >= most
        || suspect.runs >= 2 && suspect.failures == 0
        || suspect.runs >= 4 && contrast.runs >= 4 && suspect.rate() <= contrast.rate().max(0.25);
    let is_behind = suspect.runs >= LEAST_FAILURES && contrast.runs < suspect.runs;
    (!is_hopeless).then_some(if is_behind { Side::Contrast } else { Side::Suspect })
}

/// How often `hunt` repeats a change that flipped a test.
pub fn hunt_repeats(thorough: bool) -> u32 {
    if thorough { 7 } else { LEAST_FAILURES }
}

/// Enough runs for a replay to fail 19 times in 20, and at most 100. Workers meet by luck, so a fault between them
/// is never sure.
pub fn replay_runs(confidence: f64, cause: Cause) -> u32 {
    if confidence >= 1.0 && cause != Cause::Parallel { 1 } else { (3.0 / confidence.max(0.03)).ceil() as u32 }
}

/// Under `--changed`, the rest of a time budget is kept for trying the findings on the base commit.
pub fn share_before_the_base(budget: Duration) -> Duration {
    budget.mul_f64(0.75)
}

/// How many runs must pass before a fault that showed in `before` counts as fixed.
pub fn proof_runs(before: Count) -> u32 {
    Proof::by_rule_of_three(before.failures, before.runs).max(Proof::MIN_RUNS)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn count(failures: u32, runs: u32) -> Count {
        Count { failures, runs }
    }

    #[test]
    fn both_sides_are_repeated_until_they_differ_or_plainly_will_not() {
        for (suspect, contrast, expected) in [
            (count(1, 1), count(0, 1), Some(Side::Suspect)),
            (count(3, 3), count(0, 2), Some(Side::Contrast)),
            (count(4, 6), count(0, 5), Some(Side::Contrast)),
            (count(0, 2), count(0, 5), None),
            (count(1, 4), count(0, 5), None),
            (count(6, 10), count(3, 10), None),
        ] {
            assert_eq!(next_side(suspect, contrast), expected, "{suspect:?} against {contrast:?}");
        }
    }

    #[test]
    fn three_failures_beside_three_passes_are_enough_only_for_a_test_that_never_flipped() {
        for (suspect, contrast, flips, expected) in [
            (count(3, 3), count(0, 3), false, true),
            (count(2, 2), count(0, 30), false, false),
            (count(4, 5), count(0, 5), false, false),
            (count(3, 3), count(0, 3), true, false),
            (count(6, 6), count(0, 6), true, true),
        ] {
            assert_eq!(is_significant(suspect, contrast, flips), expected, "{suspect:?} against {contrast:?}");
        }
    }

    #[test]
    fn a_rarer_failure_gets_more_runs_up_to_a_bound() {
        assert_eq!([count(5, 10), count(1, 4), count(1, 100)].map(plain_reruns), [5, 10, 12]);
        assert_eq!([1.0, 0.5, 0.001].map(|rate| replay_runs(rate, Cause::Order)), [1, 6, 100]);
        assert_eq!([count(5, 10), count(1, 20)].map(proof_runs), [30, 60]);
    }
}
