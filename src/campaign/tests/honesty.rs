//! No failure is dropped, and no result stands on runs that cannot bear it.

use super::{
    RACE, campaign, defaults, finding, hunt_in, job,
    simulator::{Behaviour, Race, SOURCE, Simulator, WAITS},
};
use crate::{
    campaign::{hunt, tally},
    model::{Cause, Dimension, Exit, RunnerChoice, Seed, Verdict},
};

fn one_test(behaviour: Behaviour) -> Simulator {
    Simulator::new(&[("a.test.js::it", behaviour), ("a.test.js::sound", Behaviour::Passes)], 1)
}

fn edited_in_run(number: u32) -> Simulator {
    let mut executor = one_test(Behaviour::BrokenByEdit);
    executor.edit_in_run = Some(number);
    executor
}

#[test]
fn an_edit_ends_the_campaign_with_no_verdict_and_names_the_file() {
    for number in 2..=5 {
        let report = campaign(&mut edited_in_run(number), &defaults(1));
        assert_eq!((finding(&report, "it"), report.exit(), report.total_runs), (None, Exit::Usage, number));
        assert!(report.no_evidence.unwrap().contains(SOURCE));
    }
}

#[test]
fn an_edit_during_the_baseline_costs_only_that_run() {
    let report = campaign(&mut edited_in_run(1), &defaults(1));
    assert_eq!(finding(&report, "it").unwrap().verdict, Verdict::DeterministicFail);
    assert!(report.notes[0].contains(SOURCE));
}

#[test]
fn a_failure_beside_other_runs_is_reported_and_does_not_gate() {
    let mut executor = one_test(Behaviour::FailsBesideOtherRuns);
    executor.width = 3;
    let mut options = defaults(1);
    options.seeds.runs = Some(10);
    let report = campaign(&mut executor, &options);
    let it = finding(&report, "it").unwrap();
    assert_eq!((it.verdict, it.cause, it.trigger.failures), (Verdict::Inconclusive, Cause::Parallel, 9));
    assert_eq!((report.findings.len(), report.exit()), (1, Exit::Clean));
}

#[test]
fn a_hunt_that_tested_nothing_is_not_clean() {
    let exit = |mut executor, options: hunt::Options| {
        job(&mut executor, |trials| hunt::stages(trials, &options)).unwrap().exit()
    };
    let (sound, order) = (|| one_test(Behaviour::Passes), || hunt_in(&[Dimension::Order]));
    assert_eq!(exit(sound(), order()), Exit::Clean);
    assert_eq!(exit(sound(), hunt_in(&[Dimension::Parallel])), Exit::Usage);
    assert_eq!(exit(sound(), hunt::Options { max_runs: Some(1), ..order() }), Exit::Usage);
    assert_eq!(exit(Simulator::new(&[("a.test.js::it", Behaviour::Broken)], 1), order()), Exit::Usage);
}

#[test]
fn a_shuffled_tally_counts_a_failure_in_the_usual_order() {
    let tests = [("a.test.js::first", Behaviour::Passes), ("a.test.js::it", Behaviour::PollutedBy("first"))];
    for seed in 0..10 {
        let options = tally::Options { runs: 1, seed: Seed(seed), shuffle: true, only: Vec::new() };
        let report = job(&mut Simulator::new(&tests, 1), |trials| tally::stages(trials, &options)).unwrap();
        assert_eq!(report.exit(), Exit::Found, "seed {seed}");
    }
}

#[test]
fn a_test_that_only_our_hooks_break_is_named_and_not_blamed() {
    let report = campaign(&mut one_test(Behaviour::MindsOurHooks), &defaults(1));
    assert_eq!((report.exit(), report.analysis.total_tests), (Exit::Clean, 1));
    assert!(report.notes.iter().any(|note| note.contains("our fault") && note.contains("a.test.js > it")));
    assert_eq!(campaign(&mut one_test(Behaviour::Broken), &defaults(1)).exit(), Exit::BrokenSuite);
}

#[test]
fn a_suite_that_cannot_load_with_our_hooks_is_run_without_them() {
    let report = campaign(&mut Simulator::new(&[("a.js::a.js", Behaviour::MindsOurHooks)], 1), &defaults(1));
    assert_eq!((report.exit(), report.settings.runner), (Exit::Clean, RunnerChoice::None));
}

#[test]
fn a_false_lead_hides_no_race_that_shared_its_try() {
    for (decoy, line) in WAITS.into_iter().flat_map(|decoy| WAITS.map(|line| (decoy, line))) {
        let mut suite = one_test(Behaviour::Misleads(Race { line, call: 2, ..RACE }, decoy));
        let mut options = defaults(1);
        options.seeds.runs = Some(0);
        let report = campaign(&mut suite, &options);
        assert_eq!(finding(&report, "it").map(|it| it.culprits[0].line), Some(line), "beside line {decoy}");
    }
}
