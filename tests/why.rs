//! From a failure that someone has seen to its cause, and from a finding back to the failure.

mod common;

use common::{Project, finding, quiet_machine};
use serde_json::json;

const LOADS: &str = "exports.load = async (box) => {\n  box.text = await require('node:fs/promises').readFile('package.json', 'utf8');\n};\n";

/// The test "loads" waits with `wait` on line 6, and fails on line 7 or 8.
fn project(wait: &str) -> Project {
    let project = Project::new(&[("package.json", r#"{"scripts":{"test":"node --test"}}"#), ("src/a.js", LOADS)]);
    project.write(
        "test/other.test.js",
        "require('node:test')('marks', () => require('node:fs').writeFileSync('ran.log', ''));",
    );
    wait_with(&project, wait);
    project
}

fn wait_with(project: &Project, wait: &str) {
    let head = "const assert = require('node:assert/strict');\nconst { load } = require('../src/a.js');\n";
    let checks = "  assert.ok(box.text, 'not loaded');\n  assert.ok(!process.env.DOWN, 'connect ECONNREFUSED');\n";
    let start = "require('node:test')('loads', async () => {\n  const box = {};\n  const loading = load(box);\n";
    project.write("test/a.test.js", format!("{head}{start}  {wait};\n{checks}}});\n"));
}

fn nap(ms: u32) -> String {
    format!("await new Promise((resolve) => setTimeout(resolve, {ms}))")
}

fn log_of(message: &str, line: u32) -> String {
    format!(
        "test at test/a.test.js:3:1\n✖ loads (25ms)\n  AssertionError: {message}\n      at TestContext.<anonymous> (/ci/test/a.test.js:{line}:10)\n"
    )
}

#[test]
fn a_log_leads_to_the_line_and_its_id_replays_it() {
    let (_turn, project) = (quiet_machine(), project(&nap(300)));
    project.write("ci.log", log_of("not loaded", 7));
    let report = project.shell("flake-monster why - --seed 1 --json --cmd 'node --test' < ci.log").exits(1).json();
    let found = finding(&report, "loads");
    assert_eq!(
        json!([
            found["sameFailure"],
            found["culprits"][0]["detail"],
            found["failedAt"]["line"],
            found["overtakenBy"]["line"],
            found["change"]
        ]),
        json!([true, "readFile package.json", 7, 6, "test"])
    );
    assert!(!project.root.join("ran.log").exists(), "a test that had not failed was run");

    project.run(&["replay", found["id"].as_str().unwrap()]).exits(1).says("not loaded");
    project.run(&["replay", "zz"]).exits(3).says("test/a.test.js > loads");
    wait_with(&project, &nap(900));
    project.run(&["prove"]).exits(1).says("still counts on a sleep");
    wait_with(&project, "await loading");
    project.run(&["replay"]).exits(0);
}

#[test]
fn another_failure_is_not_passed_off_as_the_logs() {
    let (_turn, project) = (quiet_machine(), project(&nap(300)));
    project.write("ci.log", log_of("connect ECONNREFUSED", 8));
    let report = project.run(&["why", "ci.log", "--seed", "1", "--json", "--cmd", "node --test"]).exits(1).json();
    assert_eq!(finding(&report, "loads")["sameFailure"], false);
    assert!(report["unmatched"][0]["left"].as_str().unwrap().contains("a connection was refused"));
    assert!(report["tried"].to_string().contains("time zones"));
}

#[test]
fn an_input_that_leads_nowhere_says_why() {
    let project = project("await loading");
    project.write("green.log", "✔ loads (1ms)\n$(touch owned)\n");
    project.write("other.log", log_of("no", 1).replace("a.test", "gone.test"));
    project.write("cut.xml", "<testsuites><testsuite><testcase name='a'>");
    for (input, cause) in [
        ("green.log", "no failed test is named in green.log"),
        ("other.log", "has no test/gone.test.js"),
        ("cut.xml", "it is cut short"),
        ("absent.log", "absent.log cannot be read"),
        ("unloads", "test/a.test.js::loads"),
    ] {
        project.run(&["why", input, "--cmd", "node --test"]).exits(3).says(cause);
    }
    assert!(!project.root.join("owned").exists());
}

#[test]
fn a_run_that_a_failed_test_keeps_alive_is_ended() {
    let project = project("require('node:http').createServer().listen(0, '127.0.0.1')");
    let report = project.run(&["tally", "--runs", "1", "--json", "--timeout", "120", "--cmd", "node --test"]).json();
    assert_eq!(json!([report["runs"][0]["exitCode"], finding(&report, "loads")["message"]]), json!([1, "not loaded"]));
}
