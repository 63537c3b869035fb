//! What a job spends, and that it saves nothing at the price of a wrong answer.

use std::time::Duration;

use super::{RACE, campaign, defaults, finding, job};
use crate::{
    campaign::{
        executor::scripted::{Behaviour, Race, ScriptedExecutor, WAITS},
        test,
    },
    model::{Exit, Selection, Verdict},
};

fn among_idle_files(first: Behaviour) -> ScriptedExecutor {
    let names: Vec<_> = (0..50).map(|number| format!("{number}.test.js::idles")).collect();
    let idle = names.iter().map(|name| (name.as_str(), Behaviour::Idles));
    let tests: Vec<_> =
        [("a.test.js::first", first), ("b.test.js::it", Behaviour::Loses(RACE))].into_iter().chain(idle).collect();
    ScriptedExecutor::new(&tests, 1)
}

#[test]
fn tests_with_different_culprits_are_explained_in_the_same_runs() {
    let names = WAITS.map(|line| format!("a.test.js::{line}"));
    let tests: Vec<_> =
        names.iter().zip(WAITS).map(|(name, line)| (name.as_str(), Behaviour::Loses(Race { line, ..RACE }))).collect();
    let report = campaign(ScriptedExecutor::new(&tests, 1), &defaults(1));
    let lines = WAITS.map(|line| finding(&report, &line.to_string()).unwrap().culprits[0].line);
    assert_eq!(lines, WAITS);
    assert!(report.total_runs <= 24, "{} runs", report.total_runs);
}

#[test]
fn idle_files_run_twice_and_the_report_says_so() {
    let mut executor = among_idle_files(Behaviour::Idles);
    let report = job(&mut executor, |trials| test::stages(trials, &defaults(1))).unwrap();
    assert_eq!(finding(&report, "it").unwrap().verdict, Verdict::Flaky);
    assert_eq!(executor.tests_run, 2 * 52 + report.total_runs as usize - 2);
    assert!(report.notes[0].starts_with("51 of 52 test files"), "{:?}", report.notes);
}

#[test]
fn a_file_that_others_need_stays_in_every_run_and_in_the_replay() {
    let report = campaign(among_idle_files(Behaviour::SetsUp), &defaults(1));
    let it = finding(&report, "it").unwrap();
    assert_eq!((it.verdict, it.culprits.len(), &it.trigger.condition.selection), (Verdict::Flaky, 1, &Selection::All));
    assert_eq!((report.findings.len(), report.notes.len()), (1, 0));
}

#[test]
fn tests_that_need_another_file_share_their_runs_too() {
    let names = WAITS.map(|line| format!("b.test.js::{line}"));
    let racing = names.iter().zip(WAITS).map(|(name, line)| (name.as_str(), Behaviour::Loses(Race { line, ..RACE })));
    let tests: Vec<_> = [("a.test.js::first", Behaviour::SetsUp)].into_iter().chain(racing).collect();
    let report = campaign(ScriptedExecutor::new(&tests, 1), &defaults(1));
    let lines = WAITS.map(|line| finding(&report, &line.to_string()).unwrap().culprits[0].line);
    assert_eq!(lines, WAITS);
    assert!(report.total_runs <= 30, "{} runs", report.total_runs);
}

#[test]
fn a_suspect_that_needs_another_file_is_not_taken_to_fail_on_a_real_machine() {
    let tests =
        [("a.test.js::first", Behaviour::SetsUp), ("b.test.js::it", Behaviour::Loses(Race { timer: true, ..RACE }))];
    let report = campaign(ScriptedExecutor::new(&tests, 1), &defaults(1));
    assert_eq!((finding(&report, "it").unwrap().verdict, report.exit()), (Verdict::Suspect, Exit::Clean));
    assert!(report.total_runs <= 36, "{} runs", report.total_runs);
}

#[test]
fn a_time_budget_bounds_the_explanations_too_and_says_what_is_left() {
    let within = |seconds| {
        let mut options = defaults(1);
        (options.scan.runs, options.scan.time_budget) = (None, Some(Duration::from_secs(seconds)));
        let report = campaign(ScriptedExecutor::new(&[("a.test.js::it", Behaviour::Loses(RACE))], 1), &options);
        assert!(report.duration_ms <= seconds * 1000);
        (finding(&report, "it").map(|it| it.verdict), report.cut_short.is_some(), report.exit())
    };
    assert_eq!(within(30), (Some(Verdict::Flaky), false, Exit::Found));
    assert_eq!(within(7), (Some(Verdict::Unexplained), true, Exit::Found));
    assert_eq!(within(1), (None, true, Exit::Usage));
}
