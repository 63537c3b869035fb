//! The stages of `test`: a race is found, named and replayed, and correct code raises no alarm.
//!
//! These races have no timing margin, so a slow machine cannot change a result.

mod common;

use common::{Project, finding};
use serde_json::{Value, json};

const TEST: [&str; 6] = ["test", "--seed", "1", "--json", "--cmd", "node --test"];
const HEAD: &str =
    "import assert from 'node:assert/strict';\nimport { test } from 'node:test';\nimport * as a from '../src/a.js';\n";
const SEARCH: &str = "export async function search(view, ask) {\n  view.result = await ask();\n}\n";

fn project(source: &str, tests: &str) -> Project {
    Project::new(&[
        ("package.json", r#"{"type":"module"}"#),
        ("src/a.js", source),
        ("test/a.test.js", &format!("{HEAD}{tests}")),
    ])
}

/// A test of `SEARCH` whose answers come from `ask`.
fn search_test(title: &str, ask: &str) -> String {
    format!(
        "test({title:?}, async () => {{\n  const view = {{}};\n  await Promise.all([1, 2].map((n) => a.search(view, {ask})));\n  assert.equal(view.result, 2);\n}});\n"
    )
}

fn with(extra: &[&'static str]) -> Vec<&'static str> {
    [&TEST[..], extra].concat()
}

fn verdicts(report: &Value) -> Vec<&str> {
    report["findings"].as_array().unwrap().iter().map(|finding| finding["verdict"].as_str().unwrap()).collect()
}

#[test]
fn a_race_is_named_replayed_and_proved_fixed() {
    let title = "it's $(touch pwned) `the` \"last\"";
    let project = project(SEARCH, &search_test(title, "() => new Promise((resolve) => setImmediate(resolve, n))"));
    let before = project.snapshot();
    let report = project.run(&TEST).exits(1).json();
    let found = finding(&report, title);
    let culprit = &found["culprits"][0];
    assert_eq!(
        json!([
            found["verdict"],
            culprit["file"],
            culprit["line"],
            culprit["column"],
            culprit["function"],
            culprit["kind"]
        ]),
        json!(["latent", "src/a.js", 2, 23, "search", "await"])
    );
    assert!(project.read(found["log"].as_str().unwrap()).contains("1 !== 2"));

    let replay = found["replay"].as_str().unwrap();
    project.shell(replay).exits(1).says("fails when this takes");
    project.shell(&format!("{} && node --test", found["inject"].as_str().unwrap())).exits(1);
    project.run(&["restore"]).exits(0);
    assert!(project.snapshot() == before);
    project.run(&["prove"]).exits(1).says("FAILED on run 1/30");

    project.write("src/a.js", SEARCH.replace("  view.result = await ask();", "  const turn = (view.turn = {});\n  const result = await ask();\n  if (turn === view.turn) view.result = result;"));
    project.shell(replay).exits(0).says("the sources have changed");
    project.run(&["prove"]).exits(0).says("max(30, ceil(3/p)").says("STABLE: 30/30 passed");
    project.write("test/a.test.js", project.read("test/a.test.js").replace("\ntest(", "\ntest.skip("));
    project.run(&["prove"]).exits(1).says("NOT PROVED: it is skipped");
}

#[test]
fn switching_the_delays_off_proves_nothing() {
    let project = project(SEARCH, &search_test("last", "async () => n"));
    project.run(&with(&["--runs", "2"])).exits(1);
    project.write("src/a.js", format!("// flake-monster-ignore-file\n{SEARCH}"));
    project.run(&["prove"]).exits(1).says("NOT PROVED: src/a.js gets no delays");
    project.write("src/a.js", format!("// flake-monster-ignore-next-line\n{SEARCH}"));
    project.run(&["prove"]).exits(1).says("NOT PROVED: a comment switches the delays off at src/a.js:");
    project.write("src/a.js", "export * from './moved.js';\n");
    project.write("src/moved.js", format!("// flake-monster-ignore-file\n{SEARCH}"));
    project.run(&["prove"]).exits(1).says("NOT PROVED: src/moved.js has a new comment");
    project.write("src/a.js", SEARCH);
    project.write(".gitignore", "src/a.js\nsrc/moved.js\n");
    project.run(&["prove"]).exits(1).says("NOT PROVED: src/a.js is no longer among");
}

#[test]
fn instant_waits_and_missing_awaits_are_latent() {
    for (name, line) in [("instant-mock-order", 10), ("instant-missing-await", 4)] {
        let project = Project::fixture(&format!("races/{name}"));
        let report = project.run(&with(&["--fail-on", "flaky"])).exits(0).json();
        assert_eq!(
            (verdicts(&report), &report["findings"][0]["culprits"][0]["line"]),
            (vec!["latent"], &json!(line)),
            "{name}"
        );
        project.overlay(&format!("races/{name}/fixed"));
        project.run(&TEST).exits(0);
    }
}

#[test]
fn correct_code_raises_no_alarm() {
    for entry in std::fs::read_dir(common::in_repository("fixtures/correct")).unwrap() {
        let name = entry.unwrap().file_name().into_string().unwrap();
        let report = Project::fixture(&format!("correct/{name}")).run(&with(&["--runs", "4"])).exits(0).json();
        assert!(verdicts(&report).iter().all(|verdict| ["artefact", "inconclusive"].contains(verdict)), "{name}");
    }
}

#[test]
fn callback_code_is_slowed_through_its_io() {
    let source = "import fs from 'node:fs';\nexport function first(done) {\n  fs.stat('.', () => done('stat'));\n  setTimeout(done, 1000, 'timer').unref();\n}\n";
    let project = project(source, "test('in time', async () => assert.equal(await new Promise(a.first), 'stat'));");
    let slow = ["test", "--runs", "1", "--json", "--cmd", "node --test", "--site", "src/a.js:3:3=1500"];
    let report = project.run(&slow).exits(1).json();
    assert_eq!(
        json!([report["findings"][0]["culprits"][0]["kind"], report["findings"][0]["culprits"][0]["line"]]),
        json!(["io", 3])
    );
    project.run(&[&slow[..], &["--no-io"]].concat()).exits(3).says("no delay ran");
    project.write("src/a.js", source.replace("(done) {", "(done) { // flake-monster-ignore-next-line"));
    project.run(&slow).exits(3).says("no delay ran");
}

#[test]
fn delayed_io_keeps_the_orders_that_node_guarantees() {
    let report = Project::fixture("io")
        .run(&with(&["--max-delay", "8", "--mode", "natural", "--fail-on", "any"]))
        .exits(0)
        .json();
    assert!(report["reach"][0]["ioLines"].as_u64().unwrap() >= 10, "{report}");
}

#[test]
fn tests_that_fail_together_share_their_runs() {
    let tests: String = (0..12).map(|number| search_test(&format!("search {number}"), "async () => n")).collect();
    let report = project(SEARCH, &tests).run(&with(&["--runs", "3"])).exits(1).json();
    assert_eq!(verdicts(&report), ["latent"; 12]);
    assert!(report["totalRuns"].as_u64().unwrap() < 30, "{}", report["totalRuns"]);
}

#[test]
fn a_result_cut_short_stays_unexplained() {
    let project = project(SEARCH, &search_test("last", "async () => n"));
    for flags in [&["--runs", "1", "--no-explain"][..], &["--runs", "1", "--max-runs", "1"]] {
        let report = project.run(&with(flags)).exits(1).json();
        assert_eq!((verdicts(&report), report["cutShort"].is_string()), (vec!["unexplained"], true));
        project.shell(report["findings"][0]["replay"].as_str().unwrap()).exits(1);
    }
}

#[test]
fn a_test_that_flakes_undisturbed_is_flaky_with_no_culprit() {
    let every_other_run = "import fs from 'node:fs';\ntest('coin', async () => {\n  await a.search({}, () => 1);\n  fs.appendFileSync('runs', 'x');\n  assert.equal(fs.readFileSync('runs').length % 2, 0);\n});\ntest('broken', () => assert.fail());";
    let report = project(SEARCH, every_other_run).run(&with(&["--runs", "2"])).exits(1).json();
    assert_eq!(
        json!([finding(&report, "coin")["verdict"], finding(&report, "coin")["culprits"]]),
        json!(["flaky", []])
    );
    assert_eq!(finding(&report, "broken")["verdict"], "deterministic_fail");
}

#[test]
fn a_file_that_our_text_breaks_is_dropped_and_named() {
    let reads_source = "import { b } from '../src/b.js';\ntest('text', () => assert.equal(String(b).length, 22));\n";
    let project = project(SEARCH, &format!("{reads_source}{}", search_test("last", "async () => n")));
    project.write("src/b.js", "export const b = async (c) => await c.d;\n");
    let ran = project.run(&with(&["--runs", "1"])).exits(1).says("our text alone breaks the suite in src/b.js");
    assert_eq!(verdicts(&ran.json()), ["latent"]);
}

#[test]
fn a_crash_is_never_a_pass() {
    let tests = "test('exits', async () => {\n  const view = {};\n  await Promise.all([1, 2].map((n) => a.search(view, async () => n)));\n  if (view.result !== 2) process.exit(0);\n});\ntest('later', () => {});";
    let report = project(SEARCH, tests).run(&with(&["--runs", "2"])).exits(1).json();
    assert_eq!((verdicts(&report), &report["findings"][0]["test"]["name"]), (vec!["latent"], &json!("exits")));
}

#[test]
fn shards_merge_into_one_result_and_a_missing_one_is_named() {
    let project = project(SEARCH, &search_test("last", "async () => n"));
    for (shard, file) in [("1/2", "1.json"), ("2/2", "2.json")] {
        project.run(&with(&["--runs", "4", "--fail-on", "never", "--shard", shard, "--report", file])).exits(0);
    }
    let merged = project.run(&["report", "--json", "--fail-on", "latent", "2.json", "1.json"]).exits(1).json();
    let seeds: Vec<_> = merged["runs"].as_array().unwrap().iter().map(|run| run["seed"].clone()).collect();
    assert_eq!((seeds, verdicts(&merged)), (vec![json!(1), json!(2), json!(3), json!(4)], vec!["latent"]));
    project.run(&["report", "1.json"]).exits(3).says("missing shard 2/2");
}

#[test]
fn side_by_side_runs_find_the_same_and_known_flakes_do_not_gate() {
    let project = project(SEARCH, &search_test("last", "async () => n"));
    project.write(".flakemonsterrc.json", r#"{ "knownFlakes": [{ "test": "last", "reason": "being rewritten" }] }"#);
    let report = project.run(&with(&["--runs", "3", "--jobs", "2"])).exits(0).json();
    assert_eq!(
        json!([report["findings"][0]["verdict"], report["findings"][0]["known"], report["runs"][2]["seed"]]),
        json!(["latent", "being rewritten", 3])
    );
}
