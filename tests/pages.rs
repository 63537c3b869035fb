//! Playwright tests in a real browser, on an app whose Content-Security-Policy keeps our text from reporting.
//!
//! Each margin here is over a second, so that this machine's own speed does not change a result.

mod common;

use std::{net::TcpListener, time::SystemTime};

use common::{Project, finding, quiet_machine};
use serde_json::Value;

fn command(words: &str) -> String {
    let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    format!("PORT={port} playwright test {words}")
}

/// The verdict, the culprit's phase, line and detail, and the line that did not wait.
fn brief(found: &Value) -> String {
    let Value::Object(culprit) = &found["culprits"][0] else { panic!("{found:#}") };
    let parts =
        [&found["verdict"], &culprit["phase"], &culprit["line"], &culprit["detail"], &found["overtakenBy"]["line"]];
    parts.map(ToString::to_string).join(" ").replace('"', "")
}

fn finds_a_late_request_and_leaves_sound_tests_alone(project: &Project) {
    let command = command("--grep 'pays|sound'");
    let report = project.run(&["test", "--seed", "1", "--runs", "1", "--json", "--cmd", &command]).exits(1).json();
    let [found] = &report["findings"].as_array().unwrap()[..] else { panic!("{report:#}") };
    assert_eq!(brief(found), "flaky late_request 7 POST /api/pay 9");
    assert!(project.root.join(found["trace"].as_str().unwrap()).is_file());
    assert_eq!(report["explored"]["inFull"], 6, "{report:#}");
    project.shell(found["replay"].as_str().unwrap()).exits(1);
}

#[test]
#[ignore = "needs Chromium"]
fn the_search_names_the_request_and_keeps_routes_projects_and_serial_blocks() {
    let _turn = quiet_machine();
    finds_a_late_request_and_leaves_sound_tests_alone(&Project::fixture("pages").with_tools());
}

#[test]
#[ignore = "needs Chromium"]
fn a_test_that_has_its_verdict_is_left_out_of_the_seeded_runs() {
    let (_turn, project) = (quiet_machine(), Project::fixture("pages").with_tools());
    let command = command("--grep 'pays|is signed in'");
    let report = project.run(&["test", "--seed", "1", "--runs", "1", "--json", "--cmd", &command]).exits(1).json();
    assert_eq!(finding(&report, "pays")["verdict"], "flaky");
    let (sign_in_and_the_sound_test, run) = (2, &report["runs"][0]);
    assert_eq!([&run["totalPassed"], &run["totalFailed"]], [sign_in_and_the_sound_test, 0], "{report:#}");
}

#[test]
#[ignore = "needs Chromium"]
fn so_it_does_under_an_old_playwright() {
    let (_turn, project) = (quiet_machine(), Project::fixture("pages"));
    let install = ["install", "--no-save", "--no-audit", "--no-fund", "@playwright/test@1.49.1"];
    assert!(std::process::Command::new("npm").args(install).current_dir(&project.root).status().unwrap().success());
    finds_a_late_request_and_leaves_sound_tests_alone(&project);
}

#[test]
#[ignore = "needs Chromium"]
fn each_other_edge_breaks_the_test_that_counts_on_it() {
    let (_turn, project) = (quiet_machine(), Project::fixture("pages").with_tools());
    let pins = [
        "14:9#1@late-step=4000",
        "20:9#1@late-frame=4000",
        "26:9#1@late-request(GET /api/me)=4000",
        "28:9#1@answer-lands=4000",
        "33:9#1@late-request(WS /bell)=4000",
        "40:9#1@late-answer(GET /api/count)=4000",
        "51:9#1@late-request(POST /api/pay)=6000",
    ];
    let (pins, command) =
        (pins.map(|pin| format!("--site=e2e/flaky.spec.js:{pin}")), command("flaky --grep-invert pays"));
    let words =
        [&["test", "--runs", "1", "--json", "--cmd", &command], &pins.each_ref().map(String::as_str)[..]].concat();
    let report = project.run(&words).exits(1).json();
    let titles = [
        "sees the toast",
        "sees the frame",
        "types a name",
        "hears the bell",
        "shows the newest count",
        "sends the payment",
    ];
    assert_eq!(
        titles.map(|title| finding(&report, title)["failedAt"]["line"].as_u64().unwrap()),
        [15, 22, 29, 36, 44, 53]
    );
    assert_eq!(report["findings"].as_array().unwrap().len(), titles.len());
}

#[test]
#[ignore = "needs Chromium"]
fn a_page_gets_the_zone_the_locale_the_date_and_the_draws_of_a_hunt() {
    let (_turn, project) = (quiet_machine(), Project::fixture("pages").with_tools());
    let spec = "import { test } from '@playwright/test';
test('tells', async ({ page }) => { await page.goto('/machine'); throw new Error(await page.getByRole('status').textContent()); });";
    project.write("e2e/machine.spec.js", spec);
    let command = command("machine");
    let machine = "--timezone Asia/Tokyo --locale de_DE.UTF-8 --date 2041-06-01T12:00:00Z --random-seed 5";
    let words =
        [vec!["repro", "tells", "--runs", "1", "--json", "--cmd", &command], machine.split(' ').collect()].concat();
    let [first, second] = [(); 2].map(|()| project.run(&words).json()["rerun"]["failure"].to_string());
    assert!(first.contains(r#"[9,\"1,5\",2041,0."#), "{first}");
    assert_eq!(first, second);
}

#[test]
#[ignore = "needs Chromium"]
fn a_page_reaches_no_other_server_on_a_date_that_a_hunt_has_chosen() {
    let (_turn, project) = (quiet_machine(), Project::fixture("pages").with_tools());
    let other = TcpListener::bind("127.0.0.1:0").unwrap();
    other.set_nonblocking(true).unwrap();
    let spec = "import { test } from '@playwright/test';
test.use({ bypassCSP: true });
test('tidies', async ({ page }) => {
  await page.goto('/machine');
  await page.evaluate(([host, today]) => Math.abs(Date.now() - today) > 3600e3 && Promise.all([
    fetch(`http://${host}`, { signal: AbortSignal.timeout(300) }).catch(() => {}),
    new Promise((done) => ((new WebSocket(`ws://${host}`).onclose = done), setTimeout(done, 300))),
  ]), ['HOST', TODAY]);
});";
    let today = SystemTime::UNIX_EPOCH.elapsed().unwrap().as_millis().to_string();
    let spec = spec.replace("HOST", &other.local_addr().unwrap().to_string()).replace("TODAY", &today);
    project.write("e2e/tidy.spec.js", spec);
    let command = command("tidy --no-deps");
    project.write("signed-in.json", "{}");

    project.run(&["hunt", "--dimensions", "calendar", "--max-runs", "3", "--cmd", &command]).says("date: ");
    assert!(other.accept().is_err());
    project.run(&["repro", "tidies", "--runs", "1", "--date", "2041-06-01T12:00:00Z", "--cmd", &command]).exits(0);
    assert!(other.accept().is_ok() && other.accept().is_ok());
}

#[test]
fn a_suite_is_not_called_clean_where_a_private_hook_is_missing() {
    let config = "const core = require('playwright-core'); core._connection = { __proto__: core._connection, sendMessageToServer: null }; module.exports = {};";
    let tests = "require('@playwright/test').test('passes', () => new Promise((wake) => setTimeout(wake, 5)));";
    let project =
        Project::new(&[("package.json", "{}"), ("playwright.config.js", config), ("a.spec.js", tests)]).with_tools();
    project
        .run(&["test", "--runs", "1", "--cmd", "playwright test"])
        .exits(3)
        .says("do not fit this version of Playwright");
}
