//! Under every runner that we hook, a failure is never dropped, and a time-out is never guessed.

#[path = "../../tests/common/scratch.rs"]
mod scratch;

use std::time::Duration;

use scratch::Project;

use super::{Request, Suite};
use crate::model::{Condition, Recipe, Run, Selection, TestId};

const FILE: &str = "a.test.mjs";

struct Runner {
    command: &'static str,
    /// Defines `test`.
    import: &'static str,
}

const JEST: Runner = Runner { command: "jest -i --testRegex a.test.mjs", import: "" };
const VITEST: Runner = Runner { command: "vitest", import: "import { test } from 'vitest';" };
const MOCHA: Runner = Runner { command: "mocha a.test.mjs", import: "const test = it;" };
const NODE_TEST: Runner = Runner { command: "node --test", import: "import { test } from 'node:test';" };
const AVA: Runner = Runner { command: "ava", import: "import test from 'ava';" };
const PLAYWRIGHT: Runner = Runner { command: "playwright test", import: "import { test } from '@playwright/test';" };
const TAPE: Runner = Runner { command: "tape a.test.mjs", import: "import test from 'tape';" };

impl Runner {
    /// Runs a file of `tests` once, as the only file wanted, with `suffix` after the command.
    fn run(&self, tests: &str, suffix: &str) -> Run {
        let manifest = r#"{ "ava": { "failWithoutAssertions": false } }"#;
        let project = Project::new(&[("package.json", manifest), (FILE, &format!("{}\n{tests}", self.import))]);
        let project = project.with_tools();
        let test_command = format!("export PATH=\"$PATH:$PWD/node_modules/.bin\"; {} {suffix}", self.command);
        let condition = Condition { selection: Selection::Files(vec![FILE.into()]), ..Condition::default() };
        let log = project.root.join("log");
        let request = Request { condition: &condition, delays: None, baseline: None, limit: None, log: &log };
        let recipe = Recipe { test_command, ..Recipe::default() };
        Suite::install(&project.root, None).unwrap().run(&recipe, &request, &|_| {}).unwrap().0
    }
}

#[test]
fn an_error_after_the_last_test_fails_a_part_of_the_suite_even_behind_a_pipe() {
    let (rejects, throws) = ("Promise.reject(new Error('stale'))", "{ throw new Error('stale'); }");
    // The other runners end a test's process with its last test, and Mocha itself lets a rejection pass.
    for (runner, late) in [(MOCHA, throws), (NODE_TEST, rejects), (NODE_TEST, throws), (TAPE, rejects), (TAPE, throws)]
    {
        let tests = format!("test('passes', async () => void setTimeout(() => {late}, 50));");
        for suffix in ["", "| cat"] {
            let run = runner.run(&tests, suffix);
            let failure = run.failure(&TestId::whole_command());
            assert!(
                failure.is_some_and(|one| one.message.contains("stale")),
                "{} {suffix}: {late}: {run:#?}",
                runner.command
            );
        }
    }
}

#[test]
fn a_rejection_that_a_test_leaves_behind_is_a_failure_even_behind_a_pipe() {
    let tests = "test('drops it', async () => { Promise.reject(new Error('stale')); await new Promise((r) => setTimeout(r, 5)); });";
    for runner in [JEST, VITEST, NODE_TEST, AVA, PLAYWRIGHT, TAPE] {
        let run = runner.run(tests, "| cat");
        assert!(run.failures().next().is_some(), "{}: {run:#?}", runner.command);
    }
}

#[test]
fn a_threshold_that_part_of_a_suite_misses_is_no_failure() {
    for runner in [JEST, VITEST, MOCHA, NODE_TEST, AVA, PLAYWRIGHT, TAPE] {
        let run = runner.run("test('passes', async () => {});", "&& exit 1");
        assert!(run.passed(&TestId::new(FILE, "passes")), "{}: {run:#?}", runner.command);
        assert!(run.passed(&TestId::whole_command()), "{}: {run:#?}", runner.command);
    }
}

/// `hang` never settles, and keeps the process alive for longer than any limit here.
const HANG: &str = "const hang = () => new Promise(() => setTimeout(() => {}, 1000));";

fn time_limit(run: &Run, name: &str) -> Option<Duration> {
    let named = run.failures().find(|test| test.name.ends_with(name));
    run.failure(named.unwrap_or_else(|| panic!("{name:?} did not fail: {run:#?}"))).unwrap().time_limit
}

#[test]
fn a_time_out_is_marked_by_the_runner_and_never_by_its_wording() {
    let cases = [
        (JEST, "test('slow', hang, 50);", "thrown: \"Exceeded timeout of 30 ms for a test."),
        (VITEST, "test('slow', hang, 50);", "Test timed out in 30ms."),
        (MOCHA, "test('slow', hang).timeout(50);", "Timeout of 30ms exceeded."),
        (NODE_TEST, "test('slow', { timeout: 50 }, hang);", "test timed out after 30ms"),
        (AVA, "test('slow', (t) => (t.timeout(50, 'too slow'), hang()));", "Test timeout exceeded"),
        (PLAYWRIGHT, "test('slow', () => (test.setTimeout(50), hang()));", "Test timeout of 30ms exceeded."),
        (TAPE, "test('slow', { timeout: 50 }, hang);", "lookalike timed out after 30ms"),
    ];
    for (runner, slow, wording) in cases {
        let run = runner
            .run(&format!("{HANG}\ntest('lookalike', async () => {{ throw new Error({wording:?}); }});\n{slow}"), "");
        assert!(
            time_limit(&run, "slow").is_some_and(|limit| limit <= Duration::from_millis(50)),
            "{}: {run:#?}",
            runner.command
        );
        assert_eq!(time_limit(&run, "lookalike"), None, "{}", runner.command);
    }
}

#[test]
fn the_time_limits_of_hooks_and_whole_files_are_marked_too() {
    let forever = "test('slow', () => new Promise(() => setInterval(() => {}, 1000)));";
    let cases = [
        (JEST, "beforeAll(hang, 50); test('slow', () => {});", ""),
        (JEST, "afterAll(hang, 50); test('quick', () => {});", ""),
        (VITEST, "import { beforeAll } from 'vitest'; beforeAll(hang, 50); test('slow', () => {});", ""),
        (MOCHA, "beforeEach(function () { this.timeout(50); return hang(); }); test('slow', () => {});", ""),
        (NODE_TEST, "test.beforeEach(hang, { timeout: 50 }); test('slow', () => {});", ""),
        (NODE_TEST, "test('outer', { timeout: 50 }, (t) => t.test('slow', { timeout: 5000 }, hang));", ""),
        (NODE_TEST, forever, "--test-timeout=500"),
        (AVA, forever, "--timeout=1s"),
    ];
    for (runner, tests, flags) in cases {
        let run = runner.run(&format!("{HANG}\n{tests}"), flags);
        let limits: Vec<_> = run.failures().map(|test| run.failure(test).unwrap().time_limit).collect();
        assert!(!limits.is_empty() && limits.iter().all(Option::is_some), "{}: {tests}: {run:#?}", runner.command);
    }
}
