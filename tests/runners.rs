//! Each runner for real, at the versions pinned in `tests/tools`.

mod common;

use common::{Project, finding};
use serde_json::{Value, json};

const RACE: &str = "keeps the newest result";

fn gating(report: &Value) -> Vec<&str> {
    let gates = |finding: &&Value| ["flaky", "latent", "unexplained"].contains(&finding["verdict"].as_str().unwrap());
    report["findings"]
        .as_array()
        .unwrap()
        .iter()
        .filter(gates)
        .map(|finding| finding["test"]["name"].as_str().unwrap())
        .collect()
}

/// The race is found and named, nothing else is, and the replay runs that test alone.
fn finds_the_race(project: &Project, command: &str, culprit: &str) -> Value {
    let before = project.snapshot();
    let report = project.run(&["test", "--seed", "1", "--runs", "2", "--json", "--cmd", command]).exits(1).json();
    let found = finding(&report, RACE);
    assert_eq!(gating(&report), [found["test"]["name"].as_str().unwrap()]);
    assert_eq!(format!("{}:{}", found["culprits"][0]["file"].as_str().unwrap(), found["culprits"][0]["line"]), culprit);
    project.shell(found["replay"].as_str().unwrap()).exits(1).says("Baseline: 1 passed");
    let after = project.snapshot();
    assert!(before.iter().all(|(path, bytes)| path.contains(".turbo") || after[path] == *bytes));
    report
}

fn suite(name: &str) -> Project {
    Project::fixture(&format!("suites/{name}")).with_tools()
}

#[test]
fn jest_with_babel_and_retries_in_test_code() {
    let project = suite("jest-cjs");
    project.write("test/search.test.js", format!("jest.retryTimes(3);\n{}", project.read("test/search.test.js")));
    assert!(
        finds_the_race(&project, "jest", "src/search.js:7")["notes"].to_string().contains("retries are turned off")
    );
}

#[test]
fn jest_with_typescript() {
    finds_the_race(&suite("jest-ts"), "jest", "src/search.ts:7");
}

#[test]
fn vitest_with_the_users_config_and_reporter() {
    let project = suite("vitest-ts");
    project.write(
        "vitest.config.ts",
        "export default () => ({ test: { retry: 2, reporters: ['junit'], outputFile: 'theirs.xml' } });",
    );
    let report = finds_the_race(&project, "vitest; cat theirs.xml", "src/search.ts:7");
    assert!(report["notes"].to_string().contains("retries are turned off"));
    assert!(project.read(finding(&report, RACE)["log"].as_str().unwrap()).contains("<testcase"));
}

#[test]
fn mocha_on_its_command_line_in_parallel_and_through_its_api() {
    let project = suite("mocha-cjs");
    project.write("test/run.cjs", "const { Mocha } = require('mocha');\nif (require.main === module) new Mocha().addFile('test/search.test.js').run((failed) => (process.exitCode = failed));");
    for command in ["mocha --retries 2 --bail", "mocha --parallel --jobs 2", "node test/run.cjs"] {
        finds_the_race(&project, command, "src/search.js:7");
    }
}

#[test]
fn node_test_behind_npm() {
    finds_the_race(&suite("node-test-esm"), "npm test", "src/search.js:7");
}

#[test]
fn ava() {
    finds_the_race(&suite("ava-esm"), "ava", "src/search.js:7");
}

#[test]
fn tape_piped_into_a_program_that_hides_its_exit_code() {
    finds_the_race(&suite("tape-cjs"), "tape test/*.test.js | cat", "src/search.js:7");
}

#[test]
fn other_runners_are_read_through_tap_and_junit() {
    let project = suite("tape-cjs");
    let run = "const view = {};\nPromise.all(['old', 'new'].map((query) => require('../src/search').search(view, query))).then(() => {\n  const ok = view.result.endsWith('new');\n  process.exitCode = Number(!ok);\n";
    project.write(
        "test/tap.cjs",
        format!("{run}  console.log(`${{ok ? '' : 'not '}}ok 1 - {RACE}\\nok 2 - twin\\nok 3 - twin\\n1..3`);\n}});"),
    );
    project.write("test/xml.cjs", format!("{run}  require('fs').writeFileSync('out.xml', `<testsuite><testcase name='{RACE}'>${{ok ? '' : '<failure/>'}}</testcase><testcase name='twin'/><testcase name='twin'/></testsuite>`);\n}});"));
    for flags in [&["--cmd", "node test/tap.cjs"][..], &["--cmd", "node test/xml.cjs", "--junit", "*.xml"]] {
        let report = project.run(&[&["test", "--seed", "1", "--runs", "1", "--json"], flags].concat()).exits(1).json();
        assert_eq!((gating(&report), &report["analysis"]["totalTests"]), (vec![RACE], &json!(3)));
        project.shell(report["findings"][0]["replay"].as_str().unwrap()).exits(1);
    }
}

#[test]
fn a_monorepo_under_turbo_and_pnpm() {
    let project = Project::fixture("monorepo").with_tools();
    // This fills Turbo's cache with a pass.
    project.shell("git init -q && TURBO_TELEMETRY_DISABLED=1 turbo run test").exits(0);
    for command in ["TURBO_TELEMETRY_DISABLED=1 turbo run test", "pnpm -r test"] {
        let report = finds_the_race(&project, command, "packages/search/src/search.js:7");
        assert_eq!(
            json!([report["reach"][0]["package"], report["reach"][1]["package"], report["runs"][0]["totalPassed"]]),
            json!(["packages/math", "packages/search", 2])
        );
    }
}

#[test]
fn a_lint_step_and_a_coverage_threshold_raise_no_alarm() {
    let project = suite("jest-cjs");
    std::fs::remove_file(project.root.join("test/search.test.js")).unwrap();
    project.write("eslint.config.js", "module.exports = [{ rules: { curly: 'error' } }];");
    let threshold = r#"jest --coverage --coverageThreshold '{"global":{"branches":100}}'"#;
    for (command, note) in [("eslint src && jest", "lint step rejects"), (threshold, "coverage threshold")] {
        project.run(&["test", "--seed", "1", "--runs", "1", "--cmd", command]).exits(0).says(note);
    }
}

#[test]
fn a_file_that_never_loads_is_named_and_hides_nothing() {
    let project = suite("tape-cjs");
    project.write("test/search.test.js", "require('./absent');");
    project.write("test/add.test.js", "test('adds', () => {});");
    let report = project.run(&["tally", "--runs", "1", "--json", "--cmd", "jest"]).exits(1).json();
    assert!(finding(&report, "test/search.test.js")["message"].as_str().unwrap().contains("./absent"));
    assert_eq!(report["analysis"]["stableTests"][0]["name"], "adds");
}

#[test]
fn a_cached_pass_counts_for_nothing() {
    let project = suite("node-test-esm");
    project
        .run(&["test", "--runs", "2", "--cmd", "test -e cached || { touch cached; node --test; }"])
        .exits(3)
        .says("no test runner started");
}

#[test]
fn an_unhandled_rejection_under_vitest_is_no_pass() {
    let project = suite("vitest-ts");
    project.write("test/late.test.ts", "import { test } from 'vitest';\ntest('drops it', async () => { Promise.reject(new Error('lost')); await new Promise((r) => setTimeout(r, 5)); });");
    project.run(&["tally", "--runs", "1", "--cmd", "vitest late"]).exits(1).says("lost");
}

#[test]
fn a_users_package_is_not_taken_for_the_tool_whose_name_it_has() {
    let project = Project::new(&[("package.json", "{}")]);
    let tests = [("npm", "src/a.test.js"), ("pnpm", "lib/a.test.js"), ("eslint", "a.test.js"), ("ava", "cli.js")];
    for (name, script) in tests {
        project.write(&format!("packages/{name}/package.json"), json!({ "name": name }).to_string());
        project.write(&format!("packages/{name}/{script}"), "require('node:test')('runs', () => {});");
    }
    let command = tests.map(|(name, script)| format!("packages/{name}/{script}")).join(" ");
    let report = project.run(&["tally", "--runs", "1", "--json", "--cmd", &format!("node --test {command}")]);
    assert_eq!(report.exits(0).json()["analysis"]["totalTests"], tests.len());
}

#[test]
#[ignore = "needs Chromium"]
fn playwright_on_a_vite_app() {
    let port = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    let report = finds_the_race(
        &Project::fixture("browser").with_tools(),
        &format!("PORT={port} playwright test"),
        "src/search.js:5",
    );
    assert_eq!(report["analysis"]["stableTests"][0]["name"], "the worker answers");
}

#[test]
#[ignore = "needs Chromium"]
fn vitest_in_browser_mode() {
    finds_the_race(&Project::fixture("browser").with_tools(), "vitest", "src/search.js:5");
}

#[test]
fn a_browser_project_whose_files_do_not_run_leaves_the_others_to_be_explored() {
    let project = Project::fixture("browser").with_tools();
    project.write("vitest.pages.config.js", project.read("vitest.config.js").replace("'test/*.js'", "'pages/*.js'"));
    project.write("vitest.config.js", "export default { test: { projects: ['./vitest.pages.config.js', { test: { name: 'unit', include: ['unit/*.js'] } }] } };");
    project.write(
        "unit/a.js",
        "import { test } from 'vitest';\ntest('naps', () => new Promise((wake) => setTimeout(wake, 5)));",
    );
    let report = project.run(&["test", "--runs", "1", "--json", "--cmd", "vitest run unit"]).exits(0).json();
    assert_eq!(report["explored"]["inFull"], 1);
}

#[test]
fn a_suite_that_our_hooks_break_is_run_without_them_and_not_blamed() {
    let project = suite("node-test-esm");
    let command = r#"case "$NODE_OPTIONS" in *preload*) exit 1;; esac; node --test"#;
    let report = project
        .run(&["test", "--seed", "1", "--runs", "2", "--json", "--cmd", command])
        .exits(1)
        .says("our fault")
        .json();
    assert_eq!(gating(&report), [RACE]);
    project.shell(finding(&report, RACE)["replay"].as_str().unwrap()).exits(1);
}

#[test]
fn the_loaded_files_that_get_no_delays_are_named() {
    for (name, command, load) in [
        ("jest-cjs", "jest", "require('../dist/built.js');"),
        ("vitest-ts", "vitest", "import '../dist/built.js';"),
        ("node-test-esm", "node --test", "import '../dist/built.js';"),
        ("ava-esm", "ava", "import '../dist/built.js';"),
    ] {
        let project = suite(name);
        let test = project.snapshot().into_keys().find(|path| path.starts_with("test/search")).unwrap();
        project.write(&test, format!("{load}\n{}", project.read(&test)));
        ["dist/built.js", "dist/unused.js"].iter().for_each(|path| project.write(path, ""));
        let ran = project.run(&["test", "--runs", "1", "--no-explain", "--fail-on", "never", "--cmd", command]);
        ran.exits(0).says("The tests loaded 1 file that could get no delays: dist/built.js.");
    }
}

#[test]
fn vitest_without_isolation_keeps_retries_off_in_every_file() {
    let project = suite("vitest-ts");
    for name in ["a", "b"] {
        let test = "import { expect, test } from 'vitest';\nlet tries = 0;\ntest('again', { retry: 2 }, () => expect(++tries).toBe(2));";
        project.write(&format!("test/{name}.test.ts"), test);
    }
    let command = "vitest --watch false --no-isolate --no-file-parallelism --reporter dot";
    let report = project.run(&["tally", "--runs", "1", "--json", "--cmd", command]).exits(1).json();
    assert_eq!(report["analysis"]["alwaysFailingTests"].as_array().unwrap().len(), 2);
}

#[test]
fn one_worker_in_ava_still_starts_the_tests_of_a_file_together() {
    let tests = "import test from 'ava';\nlet greet;\nconst greeted = new Promise((resolve) => (greet = resolve));\n\
                 test('waits', async (t) => t.true(await greeted));\ntest('greets', (t) => { greet(true); t.pass(); });";
    let project =
        Project::new(&[("package.json", r#"{ "type": "module" }"#), ("test/a.js", tests), ("test/b.js", tests)]);
    let hunt = ["hunt", "--dimensions", "parallel", "--seed", "1", "--json", "--cmd", "ava"];
    assert_eq!(project.with_tools().run(&hunt).exits(0).json()["findings"], json!([]));
}

#[test]
fn a_narrowed_run_is_not_split_between_ci_jobs_again() {
    let other = "import test from 'ava';\ntest('passes', (t) => t.pass());";
    let project = suite("ava-esm");
    for file in ["test/a.test.js", "test/b.test.js", "test/c.test.js"] {
        project.write(file, other);
    }
    finds_the_race(&project, "CI=1 GITLAB_CI=1 CI_NODE_TOTAL=2 CI_NODE_INDEX=2 ava", "src/search.js:7");
}

#[test]
fn each_playwright_project_has_a_test_of_its_own_and_a_shard_keeps_it() {
    let tests = "const { test, expect } = require('@playwright/test');\ntest('first', () => {});\n\
                 test('knows its project', ({}, info) => expect(info.project.name).toBe('one'));";
    let config = "module.exports = { fullyParallel: true, projects: [{ name: 'one' }, { name: 'two' }] };";
    let project =
        Project::new(&[("package.json", "{}"), ("playwright.config.js", config), ("a.spec.js", tests)]).with_tools();
    let report = project.run(&["tally", "--runs", "2", "--json", "--cmd", "playwright test"]).exits(1).json();
    let verdicts: Vec<_> = report["findings"].as_array().unwrap().iter().map(|found| &found["verdict"]).collect();
    assert_eq!(verdicts, ["deterministic_fail"]);
    let repro = ["repro", "knows its project", "--runs", "1", "--cmd", "playwright test --project=two --shard=2/2"];
    project.run(&repro).exits(1).says("FAILED on run 1/1");
}
