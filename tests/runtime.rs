//! The JavaScript side: the engine's unit tests, and the pasted function in a real program.

mod common;

use std::{fs, process::Command};

use common::{Project, Ran, in_repository};

#[test]
fn the_engines_unit_tests_pass() {
    let paths = fs::read_dir(in_repository("tests/engine")).unwrap().map(|entry| entry.unwrap().path());
    let tests = paths.filter(|path| path.to_string_lossy().ends_with(".test.cjs"));
    Ran::of(Command::new("node").arg("--test").args(tests)).exits(0);
}

#[test]
fn the_pasted_function_stays_small() {
    let project = Project::new(&[("a.mjs", "await f();\n")]);
    project.run(&["inject", "--seed", "1"]).exits(0);
    // Every injected file carries it, so its size sets the speed of `inject` and `restore`.
    assert!(project.read("a.mjs").len() < 6_600, "{}", project.read("a.mjs").len());
}

#[test]
fn a_preload_says_so_when_its_plan_is_of_another_version() {
    let project = Project::new(&[("a.mjs", "console.log(await Number(1));\n")]);
    project.run(&["inject"]).exits(0);
    let home = "./.flake-monster/node_modules/flake-monster";
    project.write(&format!("{home}/plan.json"), r#"{"protocol":0,"root":"/","io":true,"injected":true}"#);
    let ran = project.shell(&format!("node --require {home}/preload.cjs a.mjs"));
    assert_eq!(ran.exits(0).says("its plan has protocol 0").stdout, "1\n");
}

#[test]
fn a_failing_assertion_does_not_hang_where_a_loader_has_moved_it() {
    let test = "const assert = require('node:assert');
const moved = `${' '.repeat(4000)}(assert) => assert.ok(false)`;
const fail = require('node:vm').runInThisContext(moved, { filename: require.resolve('./source.txt') });
require('node:test')('throws', () => assert.throws(() => fail(assert), { code: 'ERR_ASSERTION' }));\n";
    let project = Project::new(&[("a.test.cjs", test), ("source.txt", &"1 + ;".repeat(2000))]);
    project.run(&["tally", "--runs", "1", "--timeout", "120", "--cmd", "node --test"]).exits(0).says("1 passed");
}

#[test]
fn rejections_are_as_unhandled_as_they_were() {
    let head = "const log = [];
process.on('unhandledRejection', (error) => log.push(error.message));
process.on('rejectionHandled', () => log.push('handled late'));
process.on('exit', () => console.log(log.join()));
const kept = [];
const queued = () => new Promise((resolve, reject) => kept.push({ resolve, reject }));
const fails = () => Promise.reject(new Error('lost'));
const failsQuietly = () => { const p = fails(); p.catch(() => {}); return p; };
async function share(make, wait) { const p = make(); kept.push(p); if (wait) await p; }
";
    let cases = [
        ("queued(); kept[0].reject(new Error('lost'));", "lost"),
        ("queued().catch(() => {}); kept[0].reject(new Error('lost'));", ""),
        ("(async () => { try { await queued(); } catch {} })(); kept[0].reject(new Error('lost'));", ""),
        ("Promise.allSettled([queued()]); kept[0].reject(new Error('lost'));", ""),
        (
            "const p = queued(); kept[0].reject(new Error('lost')); setImmediate(() => p.catch(() => {}));",
            "lost,handled late",
        ),
        ("share(queued, false); kept[0].reject(new Error('lost'));", "lost"),
        ("share(fails, false);", "lost"),
        ("share(fails, true);", "lost"),
        ("share(fails, true).catch(() => {});", ""),
        ("share(failsQuietly, false);", ""),
        ("Object.freeze(queued()).catch(() => {}); kept[0].reject(new Error('lost'));", ""),
        ("fails().then(() => {});", "lost"),
    ];
    for delay in [None, Some("0"), Some("5")] {
        let project = Project::new(&[]);
        cases.iter().enumerate().for_each(|(at, (body, _))| project.write(&format!("{at}.cjs"), [head, body].concat()));
        if let Some(ms) = delay {
            project.run(&["inject", "--mode", "natural", "--min-delay", ms, "--max-delay", ms]).exits(0);
        }
        for (at, (body, expected)) in cases.iter().enumerate() {
            assert_eq!(project.shell(&format!("node {at}.cjs")).exits(0).stdout.trim(), *expected, "{delay:?}: {body}");
        }
    }
}
