//! Under every runner that we hook, a failure is never dropped, and a time-out is never guessed.

mod common;

use common::Project;
use flake_monster::{
    model::{Condition, Recipe, Run, Selection, TestId},
    runner::{Request, Suite},
};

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
        Suite::install(&project.root).unwrap().run(&recipe, &request, &|_| {}).unwrap().0
    }
}

#[test]
fn an_error_after_the_last_test_fails_a_part_of_the_suite_even_behind_a_pipe() {
    // The other runners end a test's process with its last test, so that nothing comes after.
    for runner in [MOCHA, NODE_TEST, TAPE] {
        for late in ["Promise.reject(new Error('stale'))", "{ throw new Error('stale'); }"] {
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
}

#[test]
fn a_rejection_that_a_test_leaves_behind_is_a_failure_even_behind_a_pipe() {
    let tests = "test('drops it', async () => { Promise.reject(new Error('stale')); await new Promise((r) => setTimeout(r, 5)); });";
    for runner in [JEST, VITEST, MOCHA, NODE_TEST, AVA, PLAYWRIGHT, TAPE] {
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
