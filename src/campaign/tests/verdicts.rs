//! The verdict that each kind of test gets.

use std::time::Duration;

use super::{
    RACE, campaign, defaults, finding, hunt_in, job,
    simulator::{Behaviour, OTHER_SOURCE, Race, Simulator},
};
use crate::{
    campaign::{hunt, test},
    model::{Cause, Dimension, Exit, Verdict},
};

fn beside_a_sound_test(behaviour: Behaviour) -> Simulator {
    Simulator::new(&[("a.test.js::it", behaviour), ("a.test.js::sound", Behaviour::Passes)], 1)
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
        (Behaviour::Loses(Race { margin_ms: 300, ..RACE }), Some((Verdict::Flaky, vec![4])), Exit::Found),
        (Behaviour::Loses(Race { margin_ms: 600, ..RACE }), None, Exit::Clean),
        (Behaviour::Loses(Race { by_itself: 0.5, ..RACE }), Some((Verdict::Flaky, vec![4])), Exit::Found),
        (Behaviour::LosesOnce(RACE), Some((Verdict::Flaky, vec![4])), Exit::Found),
        (Behaviour::RunsOnce(None), None, Exit::Clean),
        (Behaviour::RunsOnce(Some(RACE)), Some((Verdict::Flaky, vec![4])), Exit::Found),
        (Behaviour::FailsAtRandom(0.5), Some((Verdict::Flaky, vec![])), Exit::Found),
        (Behaviour::NeedsNoPause, Some((Verdict::Artefact, vec![])), Exit::Clean),
        (Behaviour::Broken, Some((Verdict::DeterministicFail, vec![])), Exit::BrokenSuite),
    ];
    for (behaviour, expected, exit) in cases {
        let report = campaign(&mut beside_a_sound_test(behaviour), &defaults(1));
        let found = finding(&report, "it").map(|it| (it.verdict, it.culprits.iter().map(|one| one.line).collect()));
        assert_eq!((found, report.exit()), (expected, exit), "{behaviour:?}");
        assert_eq!(finding(&report, "sound"), None, "{behaviour:?}");
    }
}

#[test]
fn a_late_timer_or_mock_is_the_cause_of_a_test_that_fails_so_by_itself() {
    for race in [Race { timer: true, ..RACE }, Race { instant: true, ..RACE }] {
        let search = |seed| {
            let tests = [("a.test.js::it", Behaviour::Loses(Race { by_itself: 0.3, ..race }))];
            campaign(&mut Simulator::new(&tests, seed), &defaults(1)).findings.remove(0)
        };
        let flipped: Vec<_> = (1..=20).map(search).filter(|it| it.story.undisturbed.unwrap().failed > 0).collect();
        let named = flipped.iter().filter(|it| it.culprits.iter().map(|one| one.line).eq([4])).count();
        assert!(flipped.iter().all(|it| it.verdict == Verdict::Flaky), "{race:?}");
        assert!(2 * named > flipped.len(), "{named} of {} for {race:?}", flipped.len());
    }
}

#[test]
fn work_that_outlives_its_test_is_traced_from_the_test_that_it_breaks() {
    let report = campaign(&mut beside_a_sound_test(Behaviour::Leaks(RACE)), &defaults(1));
    let [victim] = &report.findings[..] else { panic!("{:#?}", report.findings) };
    assert_eq!((victim.test.name.as_str(), victim.verdict, victim.culprits[0].line), ("sound", Verdict::Flaky, 4));
    assert_eq!(victim.polluter.as_ref().map(|test| test.name.as_str()), Some("it"));
}

#[test]
fn a_file_that_our_text_breaks_is_left_out_of_the_runs_and_the_replay() {
    let tests = [("a.test.js::reads", Behaviour::ReadsSource), ("a.test.js::it", Behaviour::Loses(RACE))];
    let report = campaign(&mut Simulator::new(&tests, 1), &defaults(1));
    assert_eq!(finding(&report, "reads"), None);
    assert_eq!(report.settings.exclude, [format!("./{OTHER_SOURCE}")]);
    assert!(finding(&report, "it").unwrap().replay.contains(OTHER_SOURCE));
}

#[test]
fn a_search_that_runs_out_leaves_a_real_failure_unexplained_and_gating() {
    let mut suite = beside_a_sound_test(Behaviour::Loses(RACE));
    let report = campaign(&mut suite, &test::Options { max_runs: 1, ..defaults(0) });
    assert_eq!(finding(&report, "it").unwrap().verdict, Verdict::Unexplained);
    assert_eq!((report.exit(), report.cut_short.as_deref()), (Exit::Found, Some("--max-runs was reached")));
}

#[test]
fn time_that_the_exploration_leaves_goes_to_more_seeds() {
    let mut options = defaults(1);
    (options.seeds.fills_the_budget, options.time_budget) = (true, Some(Duration::from_secs(30)));
    let report = campaign(&mut beside_a_sound_test(Behaviour::Passes), &options);
    assert!(report.runs.len() > 5 && (25_000..=30_000).contains(&report.duration_ms), "{} ms", report.duration_ms);
    assert_eq!(report.exit(), Exit::Clean);
}

#[test]
fn hunt_names_the_polluter() {
    let tests = [
        ("a.test.js::victim", Behaviour::PollutedBy("polluter")),
        ("a.test.js::bystander", Behaviour::Passes),
        ("b.test.js::polluter", Behaviour::Passes),
    ];
    let options = hunt_in(&[Dimension::Order, Dimension::Environment, Dimension::Timing]);
    let report = job(&mut Simulator::new(&tests, 1), |trials| hunt::stages(trials, &options)).unwrap();
    let [victim] = &report.findings[..] else { panic!("{:#?}", report.findings) };
    assert_eq!(
        (victim.cause, victim.polluter.as_ref().map(|test| test.name.as_str())),
        (Cause::Order, Some("polluter"))
    );
}
