//! The verdict that each kind of test gets.

use std::time::Duration;

use super::{RACE, campaign, defaults, finding, hunt_in, job};
use crate::{
    campaign::{
        executor::scripted::{Behaviour, OTHER_SOURCE, Race, ScriptedExecutor},
        hunt, test,
    },
    model::{Cause, Dimension, Exit, Verdict},
};

fn beside_a_sound_test(behaviour: Behaviour) -> ScriptedExecutor {
    ScriptedExecutor::new(&[("a.test.js::it", behaviour), ("a.test.js::sound", Behaviour::Passes)], 1)
}

#[test]
fn each_kind_of_test_gets_its_verdict_and_exit_code() {
    let cases = [
        (Behaviour::Passes, None, Exit::Clean),
        (Behaviour::Loses(RACE), Some((Verdict::Flaky, vec![4])), Exit::Found),
        (Behaviour::Loses(Race { instant: true, ..RACE }), Some((Verdict::Latent, vec![4])), Exit::Found),
        (Behaviour::Loses(Race { timer: true, ..RACE }), Some((Verdict::Suspect, vec![4])), Exit::Clean),
        (Behaviour::Crashes(RACE), Some((Verdict::Flaky, vec![4])), Exit::Found),
        (Behaviour::Hangs(RACE), Some((Verdict::Flaky, vec![4])), Exit::Found),
        (Behaviour::FailsAtRandom(0.5), Some((Verdict::Flaky, vec![])), Exit::Found),
        (Behaviour::NeedsNoPause, Some((Verdict::Artefact, vec![])), Exit::Clean),
        (Behaviour::Broken, Some((Verdict::DeterministicFail, vec![])), Exit::BrokenSuite),
    ];
    for (behaviour, expected, exit) in cases {
        let report = campaign(beside_a_sound_test(behaviour), &defaults(1));
        let found = finding(&report, "it").map(|it| (it.verdict, it.culprits.iter().map(|one| one.line).collect()));
        assert_eq!((found, report.exit()), (expected, exit), "{behaviour:?}");
        assert_eq!(finding(&report, "sound"), None, "{behaviour:?}");
    }
}

#[test]
fn a_clean_suite_costs_its_baseline_and_one_run_for_each_seed() {
    assert_eq!(campaign(beside_a_sound_test(Behaviour::Passes), &defaults(1)).total_runs, 11);
}

#[test]
fn a_file_that_our_text_breaks_is_left_out_of_the_runs_and_the_replay() {
    let tests = [("a.test.js::reads", Behaviour::ReadsSource), ("a.test.js::it", Behaviour::Loses(RACE))];
    let report = campaign(ScriptedExecutor::new(&tests, 1), &defaults(1));
    assert_eq!(finding(&report, "reads"), None);
    assert_eq!(report.settings.exclude, [format!("./{OTHER_SOURCE}")]);
    assert!(finding(&report, "it").unwrap().replay.contains(OTHER_SOURCE));
}

#[test]
fn tests_that_fail_for_one_culprit_share_their_runs() {
    let names: Vec<_> = (0..20).map(|number| format!("a.test.js::{number}")).collect();
    let runs = |count: usize| {
        let tests: Vec<_> = names[..count].iter().map(|name| (name.as_str(), Behaviour::Loses(RACE))).collect();
        let report = campaign(ScriptedExecutor::new(&tests, 1), &defaults(1));
        assert_eq!(report.findings.iter().filter(|finding| finding.culprits.len() == 1).count(), count);
        report.total_runs
    };
    assert!(runs(20) <= runs(1) + 10, "{} runs against {}", runs(20), runs(1));
}

#[test]
fn a_search_that_runs_out_leaves_its_failure_unexplained_and_gating() {
    let report = campaign(beside_a_sound_test(Behaviour::Loses(RACE)), &test::Options { max_runs: 1, ..defaults(1) });
    assert_eq!(finding(&report, "it").unwrap().verdict, Verdict::Unexplained);
    assert_eq!((report.exit(), report.cut_short.as_deref()), (Exit::Found, Some("--max-runs was reached")));
}

#[test]
fn a_time_budget_ends_the_scan_before_it_is_spent() {
    let mut options = defaults(1);
    (options.scan.runs, options.scan.time_budget) = (None, Some(Duration::from_millis(25_500)));
    assert_eq!(campaign(beside_a_sound_test(Behaviour::Passes), &options).duration_ms, 25_000);
}

#[test]
fn hunt_names_the_polluter() {
    let tests = [
        ("a.test.js::victim", Behaviour::PollutedBy("polluter")),
        ("a.test.js::bystander", Behaviour::Passes),
        ("b.test.js::polluter", Behaviour::Passes),
    ];
    let options = hunt_in(&[Dimension::Order, Dimension::Environment, Dimension::Timing]);
    let report = job(&mut ScriptedExecutor::new(&tests, 1), |trials| hunt::stages(trials, &options)).unwrap();
    let [victim] = &report.findings[..] else { panic!("{:#?}", report.findings) };
    assert_eq!(
        (victim.cause, victim.polluter.as_ref().map(|test| test.name.as_str())),
        (Cause::Order, Some("polluter"))
    );
}
