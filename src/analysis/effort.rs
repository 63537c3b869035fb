//! How many runs, and how much time, each question is worth.

use std::{collections::BTreeSet, time::Duration};

use super::Count;
use crate::model::{Cause, DelayRange, Proof, Run};

/// Real suites already flake, so a failure in the baseline is seen this many more times before it is believed.
pub const BASELINE_RERUNS: u32 = 3;

/// How often the suite must pass with nothing of ours loaded, while it never does with it, for the fault to be ours.
pub const BARE_RUNS: u32 = 3;

/// How many of a test's failing runs are narrowed before giving up. A fourth rarely shows what three did not.
pub const LEADS: usize = 3;

/// How often in a row a milder disturbance must break a test to take the place of the one that was found. A bound
/// that 1 ms breaks only at times is better shown by the stall.
pub const TRIES_OF_A_MILDER_CAUSE: usize = 2;

/// A pass can be luck, so a pinned run that failed once is made at most this often. One that has never passed gets
/// half as many again, since it is told from a test that often fails by itself only by more runs.
pub const MOST_PINNED_RUNS: u32 = 10;

/// Narrowing picks out runs that failed, so the first of these is no evidence. A test that fails at random gets the
/// other four failures, and as many undisturbed passes as there are runs, about once in 500 tries at its worst rate.
pub const LEAST_PINNED_RUNS: u32 = 5;

/// How often in a row a lone culprit must break a test in shared runs. One more run is made as the replay makes it.
pub const SHARED_FAILURES: u32 = LEAST_PINNED_RUNS - 1;

/// How often that test must have passed without its culprit. One more run checks the part of the suite that it is in.
pub const SHARED_PASSES: u32 = LEAST_PINNED_RUNS - 1;

/// Leaving out idle files takes a run, to check that the rest can do without them. It pays from one file in five.
pub fn is_worth_leaving_out(idle_files: usize, all_files: usize) -> bool {
    idle_files < all_files && 5 * idle_files >= all_files
}

/// The part of a time budget that the scan may use. Once a failure is open, half is kept for explaining it.
pub fn scan_share(budget: Duration, has_open_failures: bool) -> Duration {
    if has_open_failures { budget / 2 } else { budget }
}

/// About how long the thorough search takes for this many tests, when one run of a test takes `run`.
pub fn explaining_estimate(run: Duration, tests: usize) -> Duration {
    run * 3 * LEAST_PINNED_RUNS * tests as u32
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

/// How many runs under natural delays make up for those that an artefact spoiled. Each spoiled run is made again, up
/// to one whole cycle of schedules, and no test is cleared on fewer than half a cycle.
pub fn confirming_runs(spoiled: usize, fewest_natural_runs: usize) -> usize {
    spoiled.min(10).max(5_usize.saturating_sub(fewest_natural_runs))
}

/// How many undisturbed runs look for a failure that delays did not explain. A test that fails at rate p shows it
/// within 2.4/p runs, 9 times in 10, and 12 runs serve for one that fails one time in five.
pub fn plain_reruns(seen: Count) -> usize {
    ((2.4 / seen.rate()).ceil() as usize).min(12)
}

/// Whether some delays raise a test's failure rate beyond chance. The run that narrowing picked is left out.
///
/// This is asked after each run, and for several leads, so it takes a smaller chance than [`Count::exceeds`] to keep
/// false culprits under one in a hundred. A test that fails anyway is asked about most often.
pub fn names_culprits(pinned: Count, undisturbed: Count) -> bool {
    let fresh = Count { failures: pinned.failures.saturating_sub(1), runs: pinned.runs.saturating_sub(1) };
    pinned.runs >= LEAST_PINNED_RUNS
        && fresh.chance_against(undisturbed) <= if undisturbed.failures == 0 { 0.01 } else { 0.002 }
}

/// The run that would say most about whether some delays break a test.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NextRun {
    Pinned,
    Undisturbed,
}

/// Nothing once the two sides differ beyond chance, or plainly will not: a replay that fails one time in four is
/// of no use to anyone.
pub fn next_run(pinned: Count, undisturbed: Count) -> Option<NextRun> {
    let shown = names_culprits(pinned, undisturbed);
    let most = if pinned.always() { MOST_PINNED_RUNS * 3 / 2 } else { MOST_PINNED_RUNS };
    let hopeless = pinned.runs >= most || pinned.runs >= 4 && pinned.rate() <= undisturbed.rate().max(0.25);
    let behind = undisturbed.runs < pinned.runs.max(LEAST_PINNED_RUNS);
    (!shown && !hopeless).then_some(if behind { NextRun::Undisturbed } else { NextRun::Pinned })
}

/// How often `hunt` repeats a change that flipped a test. Three is the least that can differ beyond chance.
pub fn hunt_repeats(thorough: bool) -> usize {
    if thorough { 7 } else { 3 }
}

/// How many seeds `hunt` tries for timing: one cycle of schedules, or two.
pub fn hunt_seeds(thorough: bool) -> u32 {
    if thorough { 20 } else { 10 }
}

/// Enough runs for a replay to fail 19 times in 20, and at most 100. Workers meet by luck, so a fault between them
/// is never sure.
pub fn replay_runs(confidence: f64, cause: Cause) -> u32 {
    if confidence >= 1.0 && cause != Cause::Parallel { 1 } else { (3.0 / confidence.max(0.03)).ceil() as u32 }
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
        for (pinned, undisturbed, expected) in [
            (count(1, 1), count(0, 1), Some(NextRun::Undisturbed)),
            (count(3, 3), count(0, 5), Some(NextRun::Pinned)),
            (count(5, 5), count(0, 5), None),
            (count(4, 6), count(0, 5), Some(NextRun::Undisturbed)),
            (count(1, 4), count(0, 5), None),
            (count(6, 10), count(3, 10), None),
        ] {
            assert_eq!(next_run(pinned, undisturbed), expected, "{pinned:?} against {undisturbed:?}");
        }
    }

    #[test]
    fn a_rarer_failure_gets_more_runs_up_to_a_bound() {
        assert_eq!([count(5, 10), count(1, 4), count(1, 100)].map(plain_reruns), [5, 10, 12]);
        assert_eq!([1.0, 0.5, 0.001].map(|rate| replay_runs(rate, Cause::Order)), [1, 6, 100]);
        assert_eq!([count(5, 10), count(1, 20)].map(proof_runs), [30, 60]);
    }

    #[test]
    fn spoiled_runs_are_made_up_for() {
        assert_eq!([confirming_runs(2, 8), confirming_runs(1, 0), confirming_runs(30, 0)], [2, 5, 10]);
    }
}
