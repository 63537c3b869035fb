//! How often a job is right, and what it costs, over many seeds. `--nocapture` shows the counts.

use super::{
    RACE, campaign, defaults, finding,
    simulator::{Behaviour, CALLS, Race, Simulator, WAITS},
};
use crate::model::{Finding, Verdict};

const JOBS: u32 = 1000;

/// In how many jobs the finding on one test among sound ones `holds`. Every other job's runner cannot repeat a test.
fn count_of(what: &str, behaviour: impl Fn(u32) -> Behaviour, holds: impl Fn(u32, &Finding) -> bool) -> u32 {
    let job = |seed: u32| {
        let it = ("a.test.js::it", behaviour(seed));
        let tests = [("a.test.js::first", Behaviour::Passes), it, ("b.test.js::last", Behaviour::RunsOnce(None))];
        let mut suite = Simulator::new(&tests, seed.into());
        suite.runner = if seed.is_multiple_of(2) { "node-test" } else { "tape" };
        let report = campaign(&mut suite, &defaults(seed));
        assert!(report.findings.iter().all(|one| one.test.name == "it"), "a sound test is accused with seed {seed}");
        (u32::from(finding(&report, "it").is_some_and(|finding| holds(seed, finding))), report.total_runs)
    };
    let (count, starts) = (0..JOBS).map(job).fold((0, 0), |a, b| (a.0 + b.0, a.1 + b.1));
    println!("{what} in {count} of {JOBS} jobs, of {} starts on average", starts / JOBS);
    count
}

fn race_of(seed: u32) -> Race {
    let mut draw = fastrand::Rng::with_seed(!u64::from(seed));
    let (line, call, margin_ms) = (WAITS[draw.usize(..WAITS.len())], draw.u32(1..=CALLS), draw.u32(1..=45));
    Race { line, call, margin_ms, reliability: if draw.bool() { 1.0 } else { 0.9 }, ..RACE }
}

fn names_its_race(seed: u32, finding: &Finding) -> bool {
    let places: Vec<_> = finding.culprits.iter().map(|culprit| (culprit.line, culprit.call)).collect();
    finding.verdict == Verdict::Flaky && places == [(race_of(seed).line, Some(race_of(seed).call))]
}

const RATES: [f64; 5] = [0.1, 0.3, 0.5, 0.7, 0.9];

#[test]
fn a_test_that_fails_at_random_is_given_a_culprit_in_under_two_jobs_in_a_hundred() {
    let at_random = |seed| Behaviour::FailsAtRandom(RATES[seed as usize / 10 % RATES.len()]);
    assert!(count_of("chance is given a culprit", at_random, |_, finding| !finding.culprits.is_empty()) < JOBS / 50);
}

#[test]
fn a_race_is_given_its_true_culprit_in_over_95_jobs_in_a_hundred() {
    assert!(count_of("a race is named", |seed| Behaviour::Loses(race_of(seed)), names_its_race) > JOBS / 100 * 95);
}

#[test]
fn a_race_that_is_lost_by_itself_is_given_its_true_culprit_in_over_85_jobs_in_a_hundred() {
    let race = |seed| Behaviour::Loses(Race { by_itself: RATES[seed as usize / 10 % 4], ..race_of(seed) });
    assert!(count_of("a race that is lost by itself is named", race, names_its_race) > JOBS / 100 * 85);
}
