//! The search, on real runners. Its policy is tested on the simulator, in `src/campaign/tests`.

mod common;

use common::{Project, finding};
use serde_json::Value;

const LOADS: &str = "exports.load = async (box) => {
  box.text = await require('node:fs/promises').readFile(__filename, 'utf8');
};\n";
const HEAD: &str = "const { it, beforeEach } = globalThis.it ? globalThis : require('node:test');
const assert = require('node:assert'), { load } = require('./a.js'), nap = (ms) => new Promise((done) => setTimeout(done, ms));\n";

fn search(project: &Project, command: &str, code: i32) -> Value {
    project.run(&["test", "--seed", "1", "--runs", "1", "--json", "--cmd", command]).exits(code).json()
}

fn culprit_of(report: &Value, title: &str) -> String {
    let found = finding(report, title);
    format!("{} {}:{}", found["verdict"], found["culprits"][0]["file"], found["culprits"][0]["line"]).replace('"', "")
}

#[test]
fn each_runner_that_repeats_tests_explores_them_with_their_hooks() {
    let tests = "let box, turns = 0;
beforeEach(() => { box = {}; });
it('is sound', async () => { assert.ok(!box.text); const loading = load(box); await nap(20.12345); await loading; assert.ok(box.text); });
it('runs once', async () => { await load(box); await load(box); assert.equal(++turns, 1); });
it('adds', () => assert.equal(1 + 1, 2));
it('sleeps', async () => { load(box); await nap(400); assert.ok(box.text); });";
    let project = Project::new(&[("package.json", "{}"), ("a.js", LOADS), ("a.test.js", &format!("{HEAD}{tests}"))]);
    let project = project.with_tools();
    for command in ["node --test", "mocha a.test.js", "jest", "vitest run --globals"] {
        let report = search(&project, command, 1);
        assert_eq!(culprit_of(&report, "sleeps"), "flaky a.js:2", "{command}");
        assert_eq!(report["findings"].as_array().unwrap().len(), 1, "{command}: {report:#}");
        assert_eq!(["tests", "inFull", "idle"].map(|key| &report["explored"][key]), [4, 4, 1], "{command}");
        assert_eq!(report["analysis"]["flakyTests"][0]["name"], "sleeps", "{command}");
    }
}

#[test]
fn concurrent_tests_each_get_their_own_trace_and_pins() {
    let racy = "async () => { const box = {}; load(box); await nap(200); assert.ok(box.text); }";
    let concurrent = format!("{HEAD}for (const name of ['one', 'two']) it.concurrent(name, {racy});");
    let in_a_block = format!(
        "{HEAD}require('node:test').describe('all', {{ concurrency: true }}, () => ['one', 'two'].forEach((name) => it(name, {racy})));"
    );
    for (command, tests) in [("vitest run --globals", &concurrent), ("jest", &concurrent), ("node --test", &in_a_block)]
    {
        let project = Project::new(&[("package.json", "{}"), ("a.js", LOADS), ("a.test.js", tests)]).with_tools();
        let report = search(&project, command, 1);
        assert_eq!(["one", "two"].map(|name| culprit_of(&report, name)), ["flaky a.js:2"; 2], "{command}");
    }
}

#[test]
fn ava_repeats_a_test_with_its_hooks_and_a_context_of_its_own() {
    let tests = "import test from 'ava';\nimport { load } from './a.js';
test.beforeEach((t) => { t.context.box ??= {}; });
test('is sound', async (t) => { t.falsy(t.context.box.text); for (let n = 0; n < 9; n++) await load(t.context.box); });
test('sleeps', async (t) => { load(t.context.box); await new Promise((done) => setTimeout(done, 400)); t.truthy(t.context.box.text); });";
    let project = Project::new(&[("package.json", "{}"), ("a.js", LOADS), ("a.test.mjs", tests)]);
    let report = search(&project.with_tools(), "ava", 1);
    assert_eq!(culprit_of(&report, "sleeps"), "flaky a.js:2");
    assert_eq!((report["findings"].as_array().unwrap().len(), &report["explored"]["inFull"]), (1, &2.into()));
    assert!(report["explored"]["tries"].as_u64() > Some(8), "{report:#}");
}

#[test]
fn a_result_that_an_earlier_execution_left_hides_no_race() {
    let tests = "const box = {};
it('sleeps', async () => { await load({}); await load({}); load(box); await nap(300); assert.ok(box.text); });";
    let project = Project::new(&[("package.json", "{}"), ("a.js", LOADS), ("a.test.js", &format!("{HEAD}{tests}"))]);
    assert_eq!(culprit_of(&search(&project, "node --test", 1), "sleeps"), "flaky a.js:2");
}

#[test]
fn the_sources_of_a_sibling_package_are_disturbed() {
    let tests = "it('sleeps', async () => { const box = {}; load(box); await nap(400); assert.ok(box.text); });";
    let project = Project::new(&[
        ("package.json", r#"{ "workspaces": ["packages/*"] }"#),
        ("packages/store/package.json", r#"{ "name": "store" }"#),
        ("packages/store/index.js", LOADS),
        ("packages/app/package.json", r#"{ "dependencies": { "store": "*" } }"#),
        ("packages/app/a.js", "module.exports = require('store');"),
        ("packages/app/a.test.js", &format!("{HEAD}{tests}")),
    ]);
    let line = "mkdir node_modules && ln -s ../packages/store node_modules/store && cd packages/app
flake-monster test --seed 1 --runs 1 --json --cmd 'node --test'";
    assert_eq!(culprit_of(&project.shell(line).exits(1).json(), "sleeps"), "flaky packages/store/index.js:2");
}

#[test]
fn async_context_still_crosses_an_await_under_our_hooks() {
    let tests = "const context = new (require('node:async_hooks').AsyncLocalStorage)();
it('keeps it', () => context.run(7, async () => { await load({}); await nap(1); assert.equal(context.getStore(), 7); }));";
    let project = Project::new(&[("package.json", "{}"), ("a.js", LOADS), ("a.test.js", &format!("{HEAD}{tests}"))]);
    let report = search(&project.with_tools(), "mocha a.test.js", 0);
    assert_eq!((&report["explored"]["inFull"], &report["notes"]), (&1.into(), &Value::Array(Vec::new())));
}

#[test]
fn an_answer_that_lands_just_after_the_next_one_is_tried() {
    let source = "exports.search = async (view, ask) => {\n  view.text = await ask();\n};\n";
    let test = "const { search } = require('./a.js');
require('node:test')('shows the last', async () => {
  const view = {}, answers = [];
  const searches = ['old', 'new'].map((text) => search(view, () => new Promise((done) => answers.push(() => done(text)))));
  for (const answer of answers) await require('node:fs/promises').stat('.').then(answer);
  await searches[1];
  await new Promise(setImmediate);
  require('node:assert').equal(view.text, 'new');
});";
    let project = Project::new(&[("package.json", "{}"), ("a.js", source), ("a.test.js", test)]);
    let pinned = |pin: &str| project.run(&["test", "--runs", "1", "--site", pin, "--cmd", "node --test"]);
    pinned("a.js:2:3#1@overtaken=60000").exits(1).says("just after the next call's");
    pinned("a.js:2:3#2@overtaken=1").exits(0);
}

#[test]
fn a_command_that_always_fails_in_one_file_is_not_flaky_for_passing_without_it() {
    let racy = "it('sleeps', async () => { const box = {}; load(box); await nap(400); assert.ok(box.text); });";
    let late = "it('ends early', () => void nap(1).then(() => assert.fail('too late')));\nit('waits', () => nap(300));";
    let tests = [format!("{HEAD}{racy}"), format!("{HEAD}{late}")];
    let project =
        Project::new(&[("package.json", "{}"), ("a.js", LOADS), ("a.test.js", &tests[0]), ("b.test.js", &tests[1])]);
    let report = search(&project, "node --test", 1);
    assert_eq!(finding(&report, "(the test command)")["verdict"], "deterministic_fail");
}
