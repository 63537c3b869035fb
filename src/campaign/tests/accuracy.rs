//! How often a campaign is right, over many seeds. `--nocapture` shows the counts.

use super::{RACE, campaign, defaults, finding};
use crate::{
    campaign::executor::scripted::{Behaviour, CALLS, Race, ScriptedExecutor, WAITS},
    model::{Finding, Verdict},
};

const CAMPAIGNS: u32 = 1000;

fn suspect_among_sound_tests(behaviour: Behaviour, seed: u32) -> Option<Finding> {
    let tests =
        [("a.test.js::first", Behaviour::Passes), ("a.test.js::it", behaviour), ("b.test.js::last", Behaviour::Passes)];
    let report = campaign(ScriptedExecutor::new(&tests, seed.into()), &defaults(seed));
    assert!(
        report.findings.iter().all(|finding| finding.test.name == "it"),
        "a sound test is accused with seed {seed}"
    );
    finding(&report, "it").cloned()
}

#[test]
fn a_test_that_fails_at_random_is_given_a_culprit_in_under_one_campaign_in_a_hundred() {
    const RATES: [f64; 5] = [0.1, 0.3, 0.5, 0.7, 0.9];
    let blamed = (0..CAMPAIGNS).filter(|&seed| {
        let behaviour = Behaviour::FailsAtRandom(RATES[seed as usize / 10 % RATES.len()]);
        suspect_among_sound_tests(behaviour, seed).is_some_and(|finding| !finding.culprits.is_empty())
    });
    let blamed = blamed.count() as u32;
    println!("given a culprit in {blamed} of {CAMPAIGNS} campaigns");
    assert!(blamed * 100 < CAMPAIGNS, "{blamed} of {CAMPAIGNS}");
}

#[test]
fn a_race_is_given_its_true_culprit_in_over_95_campaigns_in_a_hundred() {
    let named = (0..CAMPAIGNS).filter(|&seed| {
        let mut draw = fastrand::Rng::with_seed(!u64::from(seed));
        let race = Race {
            line: WAITS[draw.usize(..WAITS.len())],
            call: draw.u32(1..=CALLS),
            margin_ms: draw.u32(1..=45),
            reliability: if draw.bool() { 1.0 } else { 0.9 },
            ..RACE
        };
        suspect_among_sound_tests(Behaviour::Loses(race), seed).is_some_and(|finding| {
            let places: Vec<_> = finding.culprits.iter().map(|culprit| (culprit.line, culprit.call)).collect();
            finding.verdict == Verdict::Flaky && places == [(race.line, Some(race.call))]
        })
    });
    let named = named.count() as u32;
    println!("given its true culprit in {named} of {CAMPAIGNS} campaigns");
    assert!(named * 100 > 95 * CAMPAIGNS, "{named} of {CAMPAIGNS}");
}
