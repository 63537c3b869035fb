//! A pull request fails for the flakes that it brings, and a team lives with the old ones.

mod common;

use common::{Project, finding, quiet_machine};
use serde_json::{Value, json};

const COMMIT: &str = "git add -A && git -c user.name=t -c user.email=t@example.com commit -qm work";
const LOADS: &str = "exports.load = async (box) => {\n  box.text = await require('node:fs/promises').readFile('package.json', 'utf8');\n};\n";
const HEAD: &str = "const { test } = require('node:test');\nconst assert = require('node:assert');\nconst a = require('../src/a.js');\n";

fn waiting(title: &str, wait: &str) -> String {
    format!(
        "test('{title}', async () => {{\n  const box = {{}};\n  const loading = a.load(box);\n  await {wait};\n  assert.ok(box.text);\n}});\n"
    )
}

/// The sleep is long enough that this machine's own speed changes no result.
fn racy(title: &str, ms: u32) -> String {
    waiting(title, &format!("new Promise((wake) => setTimeout(wake, {ms}))"))
}

fn old_tests(title: &str, ms: u32) -> String {
    format!("{HEAD}{}{}", racy(title, ms), waiting("sound", "loading"))
}

/// Its last commit has one flake.
fn repository(more: &[(&str, &str)]) -> Project {
    let tests = old_tests("old flake", 400);
    let files = [
        ("package.json", r#"{ "scripts": { "test": "node --test" } }"#),
        ("src/a.js", LOADS),
        ("test/old.test.js", &tests),
    ];
    let project = Project::new(&[&files, more].concat());
    project.shell(&format!("git init -qb main && {COMMIT}")).exits(0);
    project
}

fn gate(project: &Project, code: i32) -> Value {
    project.run(&["test", "--seed", "1", "--json", "--changed", "main"]).exits(code).json()
}

fn novelty(report: &Value) -> Value {
    report["findings"].as_array().unwrap().iter().map(|one| json!([one["test"]["name"], one["new"]])).collect()
}

#[test]
fn a_new_flaky_test_fails_and_only_its_file_is_searched() {
    let (_turn, project) = (quiet_machine(), repository(&[]));
    project.write("README.md", "Words.");
    project.run(&["test", "--changed"]).exits(0).says("The change affects no test");
    project.write("test/new.test.js", format!("{HEAD}{}", racy("new flake", 400)));
    let report = gate(&project, 1);
    assert_eq!(
        (novelty(&report), &report["changed"]["testFiles"]),
        (json!([["new flake", true]]), &json!(["test/new.test.js"]))
    );
}

#[test]
fn a_release_affects_no_test_that_does_not_read_the_manifest() {
    let project = repository(&[("src/a.js", "")]);
    let manifest = json!({ "version": "2.0.0", "publishConfig": {}, "scripts": { "test": "node --test" } });
    project.write("package.json", manifest.to_string());
    project.run(&["test", "--changed"]).exits(0).says("The change affects no test");
}

#[test]
fn an_old_flake_stays_old_when_its_test_is_renamed_and_moved_and_its_line_shifts() {
    let (_turn, project) = (quiet_machine(), repository(&[]));
    project.write("src/a.js", format!("// Loads the manifest.\n{LOADS}"));
    project.write("test/old.test.js", format!("{HEAD}{}", waiting("sound", "loading")));
    project.write("test/moved.test.js", format!("{HEAD}{}", racy("loads in time", 400)));
    project.shell("git status").exits(0);
    let before = project.snapshot();
    assert_eq!(novelty(&gate(&project, 0)), json!([["loads in time", false]]));
    assert!(project.snapshot().iter().all(|(path, bytes)| path == ".git/index" || before.get(path) == Some(bytes)));
}

#[test]
fn a_flake_whose_margin_is_more_than_halved_is_new() {
    let (_turn, project) = (quiet_machine(), repository(&[]));
    project.write("test/old.test.js", old_tests("old flake", 100));
    let report = gate(&project, 1);
    assert!(finding(&report, "old flake")["onBase"].as_str().unwrap().contains("with a margin of"), "{report:#}");
}

#[test]
fn a_base_that_cannot_run_leaves_the_verdict_to_what_the_change_touched() {
    let broken = format!("require('a-dependency-that-is-gone');\n{LOADS}");
    let (_turn, project) = (quiet_machine(), repository(&[("src/a.js", &broken)]));
    project.write("src/a.js", LOADS);
    project.write("test/old.test.js", old_tests("old flake", 400) + &racy("new flake", 300));
    let report = gate(&project, 1);
    assert_eq!(novelty(&report), json!([["new flake", true], ["old flake", false]]));
    assert!(report["notes"].to_string().contains("the base commit could not be run"), "{report:#}");
}

#[test]
fn code_that_no_test_is_seen_to_load_widens_the_search_only_if_one_does() {
    let hidden = "require('node:test')('finds', () => require(['..', 'lib', 'hidden'].join('/')));";
    let project = repository(&[("test/old.test.js", hidden), ("lib/hidden.js", ""), ("lib/unused.js", "")]);
    project.write("lib/unused.js", "// Changed.");
    assert_eq!(gate(&project, 0)["changed"]["testFiles"], json!([]));
    project.write("lib/hidden.js", "// Changed.");
    assert!(gate(&project, 0)["notes"].to_string().contains("cannot tell which tests load lib/hidden.js"));
}

#[test]
fn a_new_test_that_breaks_one_in_another_file_is_named() {
    let reads = "const a = require('../src/a.js');\nit('reads the rate', () => require('node:assert').ok(!a.rate));";
    let project = repository(&[("test/old.test.js", reads), (".gitignore", "node_modules")]).with_tools();
    project.write("test/rates.test.js", "it('sets the rate', () => void (require('../src/a.js').rate = 2));");
    let report =
        project.run(&["hunt", "--changed", "--dimensions", "order", "--json", "--cmd", "mocha"]).exits(1).json();
    assert_eq!(
        (novelty(&report), &report["findings"][0]["polluter"]["name"]),
        (json!([["reads the rate", true]]), &json!("sets the rate"))
    );
}

#[test]
fn a_new_file_that_fails_to_load_is_broken_and_not_flaky() {
    let project =
        repository(&[("test/old.test.js", "it('passes', () => {});"), (".gitignore", "node_modules")]).with_tools();
    project.write("test/new.test.js", "throw new Error('it does not load');");
    let report = project.run(&["test", "--changed", "--json", "--cmd", "mocha"]).exits(4).json();
    assert_eq!(
        json!([report["findings"][0]["verdict"], report["findings"][0]["new"]]),
        json!(["deterministic_fail", true])
    );
    assert!(report["notes"].to_string().contains("since the command fails outside its tests"), "{report:#}");
}

#[test]
fn a_test_that_the_change_breaks_fails_a_hunt_too() {
    let project = repository(&[("test/old.test.js", "require('node:test')('passes', () => {});")]);
    project.write("test/new.test.js", "require('node:test')('fails', () => Promise.reject(new Error('no')));");
    project.run(&["hunt", "--changed", "--dimensions", "file-times"]).exits(4);
}

#[test]
fn a_suite_that_runs_on_neither_side_is_no_evidence() {
    let project = repository(&[("src/a.js", "require('a-dependency-that-is-not-installed');")]);
    project.write("test/old.test.js", old_tests("old flake", 300));
    for (job, command) in [("test", "npm test"), ("test", "exit 1"), ("hunt", "npm test")] {
        project.run(&[job, "--changed", "--cmd", command]).exits(3).says("no test passed in any run");
    }
}

#[test]
fn a_changed_test_of_another_runner_is_none_of_this_commands_business() {
    for (command, test) in [
        ("ava", "import test from 'ava';\ntest('passes', (t) => t.pass());"),
        ("tape test/*.js", "import test from 'tape';\ntest('passes', (t) => t.end());"),
    ] {
        let manifest = r#"{ "type": "module", "ava": { "files": ["test/*"] } }"#;
        let project =
            repository(&[("test/old.test.js", test), ("package.json", manifest), (".gitignore", "node_modules")])
                .with_tools();
        project.write("e2e/pay.cy.js", "it('pays', () => cy.visit('/'));");
        project.run(&["test", "--changed", "--cmd", command]).exits(0).says("The change affects no test");
    }
}

#[test]
fn the_command_that_an_error_gives_fetches_the_base_of_a_shallow_clone() {
    let (origin, clone) = (repository(&[]), Project::new(&[]));
    origin.shell(&format!("git checkout -qb topic && echo Words > README.md && {COMMIT}")).exits(0);
    clone.shell(&format!("git clone -q --depth 1 'file://{}' .", origin.root.display())).exits(0);
    let refusal = clone.run(&["test", "--changed", "origin/main"]).exits(3).stderr;
    clone.shell(refusal.split_once("fetch it: ").unwrap().1).exits(0);
    clone.run(&["test", "--changed", "origin/main"]).exits(0).says("1 file changed");
}

#[test]
fn accepted_flakes_do_not_gate_and_a_job_says_when_one_is_gone() {
    let (_turn, project) =
        (quiet_machine(), repository(&[(".flakemonsterrc.json", "{\n  // Ours.\n  \"runs\": 1\n}\n")]));
    project.run(&["accept"]).exits(3).says("no report to accept");
    project.run(&["test"]).exits(1);
    project.run(&["accept"]).exits(0).says("test/old.test.js > old flake");
    project.run(&["accept"]).exits(0).says("Nothing to accept");
    assert!(project.read(".flakemonsterrc.json").starts_with("{\n  // Ours.\n  \"runs\": 1,\n  \"knownFlakes\": ["));
    project.run(&["test"]).exits(0);
    project.write("test/old.test.js", format!("{HEAD}{}", waiting("old flake", "loading")));
    project.run(&["test"]).exits(0).says("seems to be gone");
}

#[test]
fn history_tells_a_flake_from_a_mended_test_and_why_starts_from_it() {
    let (_turn, project) = (quiet_machine(), repository(&[]));
    let outcomes = [
        ("old flake", ".F..F.....F."),
        ("sound", "........FFF."),
        ("retried", "...r........"),
        ("steady", "............"),
    ];
    for run in 0..12 {
        let case = |(name, runs): (&str, &str)| {
            let tag = match &runs[run..=run] {
                "F" => "failure",
                "r" => "flakyFailure",
                _ => "system-out",
            };
            format!(
                "<testcase name='{name}' file='test/old.test.js'><{tag} message='The expression evaluated to a falsy value'/></testcase>"
            )
        };
        project
            .write(&format!("saved/run-{run}.xml"), format!("<testsuite>{}</testsuite>", outcomes.map(case).concat()));
    }
    project.write("saved/cut.xml", "<testsuite><testcase name='steady'><failure/></testcase>");
    project.write("saved/torn.xml", "<testsuite><testc");
    let listed = project.run(&["history", "saved", "--json"]).exits(0).says("skipped saved/cut.xml: it is cut short");
    assert_eq!(listed.stderr.matches("tag not closed").count(), 1, "{}", listed.stderr);
    let brief = |one: &Value| json!([one["test"]["name"], one["pattern"], one["failedRuns"], one["runs"]]);
    assert_eq!(
        Value::from_iter(listed.json()["tests"].as_array().unwrap().iter().map(brief)),
        json!([["old flake", "intermittent", 3, 12], ["retried", "intermittent", 1, 12], ["sound", "mended", 3, 12]])
    );
    project.write("history.json", listed.stdout);
    let report = project.run(&["why", "history.json", "--json"]).exits(1).json();
    assert_eq!(finding(&report, "old flake")["sameFailure"], true);
}
