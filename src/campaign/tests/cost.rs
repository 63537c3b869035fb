//! What a job spends, and that it saves nothing at the price of a wrong answer.

use std::time::Duration;

use super::{
    RACE, campaign, defaults, finding,
    simulator::{Behaviour, Race, Simulator, WAITS},
};
use crate::model::{Exit, Explored, Selection, Shard, Verdict};

fn among_idle_files(first: Behaviour) -> Simulator {
    let idle = (0..50).map(|number| (format!("{number}.test.js::idles"), Behaviour::Idles));
    let named = [("a.test.js::first".into(), first), ("b.test.js::it".into(), Behaviour::Loses(RACE))];
    Simulator::new(&named.into_iter().chain(idle).collect::<Vec<_>>(), 1)
}

fn many(count: usize, behaviour: impl Fn(usize) -> Behaviour) -> Simulator {
    Simulator::new(&Vec::from_iter((0..count).map(|n| (format!("{}.test.js::{n}", n / 10), behaviour(n)))), 1)
}

#[test]
fn a_sound_suite_is_explored_in_full_in_five_starts() {
    let report = campaign(&mut many(100, |_| Behaviour::Passes), &defaults(1));
    let Explored { tests, in_full, idle, .. } = report.explored.unwrap();
    assert_eq!((tests, in_full, idle, report.total_runs, report.exit()), (100, 100, 0, 5, Exit::Clean));
}

#[test]
fn the_start_that_finds_a_race_also_tells_which_wait_it_is() {
    let report = campaign(&mut many(1, |_| Behaviour::Loses(RACE)), &defaults(1));
    assert_eq!((finding(&report, "0").unwrap().culprits[0].line, report.total_runs), (RACE.line, 9));
}

#[test]
fn thirty_flakes_share_their_starts() {
    let line = |n: usize| WAITS[n % WAITS.len()];
    let starts = |count| {
        let mut suite = many(count, |n| Behaviour::Loses(Race { line: line(n), ..RACE }));
        let report = campaign(&mut suite, &defaults(1));
        assert!((0..count).all(|n| finding(&report, &n.to_string()).unwrap().culprits[0].line == line(n)));
        assert!(suite.cost() <= 20.0, "{} plain runs", suite.cost());
        report.total_runs
    };
    assert!(starts(30) <= starts(1) + 2, "{} starts against {}", starts(30), starts(1));
}

#[test]
fn idle_files_run_twice_and_the_report_says_so() {
    let mut suite = among_idle_files(Behaviour::Idles);
    let report = campaign(&mut suite, &defaults(1));
    assert_eq!((finding(&report, "it").unwrap().verdict, suite.idle_executions), (Verdict::Flaky, 2 * 51));
    assert!(report.notes[0].starts_with("51 of 52 test files"), "{:?}", report.notes);
}

#[test]
fn a_file_that_others_need_stays_in_every_run_and_in_the_replay() {
    let report = campaign(&mut among_idle_files(Behaviour::SetsUp), &defaults(1));
    let it = finding(&report, "it").unwrap();
    assert_eq!((it.verdict, it.culprits.len(), &it.trigger.condition.selection), (Verdict::Flaky, 1, &Selection::All));
    assert_eq!((report.findings.len(), report.notes.len()), (1, 0));
}

#[test]
fn tests_that_need_another_file_share_their_runs_too() {
    let racing = WAITS.map(|line| (format!("b.test.js::{line}"), Behaviour::Loses(Race { line, ..RACE })));
    let tests: Vec<_> = [("a.test.js::first".into(), Behaviour::SetsUp)].into_iter().chain(racing).collect();
    let report = campaign(&mut Simulator::new(&tests, 1), &defaults(1));
    assert_eq!(WAITS.map(|line| finding(&report, &line.to_string()).unwrap().culprits[0].line), WAITS);
    assert!(report.total_runs <= 24, "{} runs", report.total_runs);
}

#[test]
fn a_suspect_that_needs_another_file_is_not_taken_to_fail_on_a_real_machine() {
    let tests =
        [("a.test.js::first", Behaviour::SetsUp), ("b.test.js::it", Behaviour::Loses(Race { timer: true, ..RACE }))];
    let report = campaign(&mut Simulator::new(&tests, 1), &defaults(1));
    assert_eq!((finding(&report, "it").unwrap().verdict, report.exit()), (Verdict::Suspect, Exit::Clean));
}

#[test]
fn a_time_budget_is_kept_and_a_search_that_it_ends_says_so() {
    for seconds in 1..40 {
        let mut options = defaults(1);
        options.time_budget = Some(Duration::from_secs(seconds));
        let report = campaign(&mut many(100, |_| Behaviour::Passes), &options);
        let is_whole = report.explored.is_some_and(|explored| explored.in_full == 100) && report.runs.len() == 2;
        assert!(report.duration_ms <= seconds * 1000);
        assert_eq!(report.cut_short.is_none(), is_whole, "{seconds} s");
    }
}

#[test]
fn a_budget_that_ends_early_has_the_findings_of_the_first_files() {
    let mut options = defaults(1);
    options.time_budget = Some(Duration::from_secs(150));
    let report =
        campaign(&mut many(2000, |n| if n == 3 { Behaviour::Loses(RACE) } else { Behaviour::Passes }), &options);
    assert_eq!(finding(&report, "3").map(|it| it.verdict), Some(Verdict::Flaky));
    assert!(report.cut_short.is_some());
}

#[test]
fn shards_share_out_the_files() {
    let explored = |index| {
        let mut options = defaults(1);
        options.seeds.shard = Some(Shard { index, count: 3 });
        campaign(&mut many(70, |_| Behaviour::Passes), &options).explored.unwrap().in_full
    };
    assert_eq!([1, 2, 3].map(explored), [30, 20, 20]);
}

#[test]
fn a_broken_test_is_rerun_in_its_file_alone() {
    let cost = |first| {
        let mut suite = many(1000, |n| if n == 0 { first } else { Behaviour::Passes });
        (campaign(&mut suite, &defaults(1)).exit(), suite.cost())
    };
    let ((_, sound), (exit, broken)) = (cost(Behaviour::Passes), cost(Behaviour::Broken));
    assert_eq!(exit, Exit::BrokenSuite);
    assert!(broken - sound < 1.5, "{broken} against {sound}");
}
