//! `hunt`, `tally`, `repro` and `prove`, on causes other than timing.

mod common;

use common::{Project, finding};
use serde_json::json;

#[test]
fn hunt_names_one_flake_for_each_cause() {
    let _quiet = common::quiet_machine();
    let project = Project::fixture("causes");
    let report =
        project.run(&["hunt", "--seed", "1", "--json", "--cmd", "node --test --test-concurrency=1"]).exits(1).json();
    let expected = [
        ("prices in dollars", "flaky", "order"),
        ("picks an item", "flaky", "random"),
        ("has the store to itself", "flaky", "parallel"),
        ("keeps the newest result", "latent", "timing"),
        ("knows the day", "environment_dependent", "timezone"),
        ("groups thousands", "environment_dependent", "locale"),
        ("is broken", "deterministic_fail", "unknown"),
    ];
    for (title, verdict, cause) in expected {
        let found = finding(&report, title);
        assert_eq!(json!([found["verdict"], found["cause"]]), json!([verdict, cause]), "{title}");
        project.shell(found["replay"].as_str().unwrap()).exits(1);
    }
    assert_eq!(report["findings"].as_array().unwrap().len(), expected.len());
    assert_eq!(finding(&report, "prices in dollars")["polluter"]["name"], "prices in euros");
}

fn mocha_suite(tests: &str) -> Project {
    Project::new(&[
        ("package.json", "{}"),
        ("test/a.js", &format!("const assert = require('assert');\nlet state = 0;\n{tests}")),
    ])
    .with_tools()
}

#[test]
fn one_polluter_among_200_tests_takes_few_runs() {
    let _quiet = common::quiet_machine();
    let project = mocha_suite(
        "it('victim', () => assert(!state));\nfor (let n = 1; n < 200; n++) it(`test ${n}`, () => { state ||= n === 77; });",
    );
    let report =
        project.run(&["hunt", "--dimensions", "ORDER", "--seed", "1", "--json", "--cmd", "mocha"]).exits(1).json();
    assert_eq!(finding(&report, "victim")["polluter"]["name"], "test 77");
    // 11 runs to find and repeat the flip, 2 to check the answer, and at most 2·log₂ 200 to bisect.
    assert!(report["totalRuns"].as_u64().unwrap() <= 11 + 2 + 16, "{}", report["totalRuns"]);
}

#[test]
fn a_test_that_needs_another_is_no_victim() {
    let _quiet = common::quiet_machine();
    let project = mocha_suite(
        "describe('setup', () => it('fills', () => { state = 1; }));\ndescribe('use', () => it('reads', () => assert(state)));",
    );
    let report = project.run(&["hunt", "--dimensions", "order", "--json", "--cmd", "mocha"]).exits(1).json();
    assert_eq!(
        json!([finding(&report, "reads")["polluter"], finding(&report, "reads")["needs"]["name"]]),
        json!([null, "setup > fills"])
    );
}

#[test]
fn jest_and_vitest_can_run_two_tests_in_a_given_order() {
    let _quiet = common::quiet_machine();
    let tests = "let state = 0;\ndescribe('a', () => { test('victim', () => expect(state).toBe(0)); });\ntest('polluter', () => { state = 1; });\ntest('other', () => { state = 0; });";
    let project = Project::new(&[("package.json", "{}"), ("a.test.js", tests)]).with_tools();
    for command in ["jest", "vitest --globals"] {
        project.run(&["repro", "victim", "--after", "polluter", "--cmd", command]).exits(1).says("FAILED on run 1/1");
    }
}

#[test]
fn tally_repro_and_prove_follow_a_fault_to_its_fix() {
    let _quiet = common::quiet_machine();
    let project = Project::fixture("hunts/order-mocha").with_tools();
    let run = |args: &[&str]| project.run(&[args, &["--cmd", "mocha"]].concat());
    let tallied = run(&["tally", "--runs", "6", "--shuffle", "--seed", "1"])
        .exits(1)
        .says("/6 shuffled runs failed (")
        .says("Failing seeds: ");
    project.shell(tallied.stdout.split("Replay: ").nth(1).unwrap().lines().next().unwrap()).exits(1);
    run(&["repro", "refuses a guest", "--runs", "2"]).exits(0).says("STABLE: 2/2 passed");
    run(&["repro", "refuses a guest", "--after", "grants a new"]).exits(1);
    run(&["repro", "refuses"]).exits(3).says("refuses a guest").says("refuses an unknown role");
    run(&["repro", "refuse a gest"]).exits(3).says("refuses a guest");
    run(&["prove"]).exits(1);
    project.write(
        "test/permissions.test.js",
        project.read("test/permissions.test.js").replace("'guest', 'write'", "'guest', 'share'"),
    );
    run(&["prove"]).exits(0).says("STABLE: 30/30 passed");
    project.write("test/editing.test.js", "");
    run(&["prove"]).exits(1).says("no longer in the suite");
}

#[test]
fn a_hunt_keeps_to_its_budget_and_says_what_it_could_not_test() {
    let project = Project::new(&[("package.json", "{}")]);
    let report = project
        .run(&["hunt", "--max-runs", "3", "--json", "--in-place", "--cmd", "echo >> runs"])
        .exits(0)
        .says("order is not tested")
        .json();
    assert_eq!((project.read("runs").len(), report["cutShort"].is_string()), (3, true));
}

#[test]
fn repro_refuses_a_zone_or_a_locale_that_does_not_exist() {
    let project = mocha_suite("it('passes', () => {});");
    project.run(&["repro", "passes", "--timezone", "Europe/Pariss", "--cmd", "mocha"]).exits(3).says("Europe/Pariss");
    project.run(&["repro", "passes", "--locale", "not a locale", "--cmd", "mocha"]).exits(3).says("not a locale");
}
