//! Stalls, the clock, streams and `hunt`'s disturbances, in real processes.
//!
//! Each margin here is hundreds of milliseconds, so that a slow machine does not change a result.

mod common;

use common::{Project, finding};
use serde_json::{Value, json};

const HEAD: &str = "const assert = require('node:assert/strict'); const { test } = require('node:test'); const { setTimeout: sleep } = require('node:timers/promises');\n";

fn project(tests: &str) -> Project {
    Project::new(&[("package.json", "{}"), ("a.test.js", &format!("{HEAD}{tests}"))])
}

fn scan(project: &Project, exit: i32) -> Value {
    project.run(&["test", "--seed", "1", "--json", "--max-delay", "400", "--cmd", "node --test"]).exits(exit).json()
}

/// What a script prints under one pin.
fn printed(script: &str, pin: &str) -> String {
    let project = Project::new(&[("package.json", "{}"), ("a.js", script)]);
    project.run(&["inject", "--disturb", "all", "--site", &format!("a.js:{pin}")]).exits(0);
    let ran = project.shell("node --require ./.flake-monster/node_modules/flake-monster/preload.cjs a.js");
    ran.exits(0).stdout.trim().into()
}

#[test]
fn a_bound_on_elapsed_time_is_found_replayed_and_proved_fixed() {
    let timed = "test('quick', (t) => {\nconst start = Date.now();\nassert.ok(Date.now() - start < 300);\n});\n";
    let project = project(timed);
    let report = scan(&project, 1);
    let found = finding(&report, "quick");
    let culprit = &found["culprits"][0];
    assert_eq!(
        json!([found["verdict"], found["cause"], culprit["line"], culprit["phase"]]),
        json!(["flaky", "timing", 4, "stall"])
    );
    project.shell(found["replay"].as_str().unwrap()).exits(1).says("before this reads the clock");
    project.run(&["prove"]).exits(1).says("FAILED");
    project
        .write("a.test.js", format!("{HEAD}{}", timed.replace("{\n", "{ t.mock.timers.enable({ apis: ['Date'] });\n")));
    project.run(&["prove"]).exits(0).says("STABLE");
}

#[test]
fn work_that_outlives_its_test_names_that_test() {
    let project = project(
        "let rings = 0;
test('knocks', async () => { setTimeout(() => setTimeout(() => rings++, 50), 1); await sleep(300); });
test('is quiet', async () => { rings = 0; await sleep(200); assert.equal(rings, 0); });\n",
    );
    let report = scan(&project, 1);
    assert_eq!(finding(&report, "is quiet")["polluter"]["name"], "knocks");
}

#[test]
fn projects_that_no_machine_can_break_do_not_gate() {
    for name in ["clock-moves-on", "timers-in-order"] {
        let project = Project::fixture(&format!("steady/{name}"));
        let report = project.run(&["test", "--seed", "1", "--json", "--cmd", "node --test"]).exits(0).json();
        for found in report["findings"].as_array().unwrap() {
            assert_eq!(found["verdict"], "suspect", "{name}");
            project.shell(found["replay"].as_str().unwrap()).exits(1);
        }
    }
}

#[test]
fn a_file_stream_that_is_destroyed_during_a_late_read_closes_after_it() {
    let script = "const stream = require('node:fs').createReadStream('a.js').resume();
stream.on('ready', () => setImmediate(() => stream.destroy())).on('close', () => console.log('closed'));\n";
    assert_eq!(printed(script, "1:1@finish=300"), "closed");
}

#[test]
fn a_value_that_a_library_wraps_in_a_promise_is_never_late_but_a_mock_is() {
    for (library, exit) in [("compose", 0), ("some-mock", 1)] {
        let project = project(
            "test('at once', async () => {
  const seen = []; require('./app.js')(seen); await sleep(1); assert.deepEqual(seen, [1]);
});\n",
        );
        project
            .write(&format!("node_modules/{library}/index.js"), "module.exports = (value) => Promise.resolve(value);");
        let app = format!("module.exports = async (seen) => seen.push(await require('{library}')(1));\n");
        project.write("app.js", app);
        scan(&project, exit);
    }
}

#[test]
fn immediates_keep_their_order_but_a_mock_that_takes_a_turn_is_latent() {
    let (waits, queues) = ("await load()", "await new Promise((done) => setImmediate(done, 1))");
    for (answer, value, gates) in
        [("(resolve = done)", waits, false), ("done", queues, false), ("setImmediate(done, 1)", waits, true)]
    {
        let project = project(&format!(
            "test('in step', async () => {{
  const seen = []; let resolve; require('./app.js')(seen, () => new Promise((done) => {answer}));
  await new Promise(setImmediate); resolve?.(1); await new Promise(setImmediate); assert.deepEqual(seen, [1]);
}});\n"
        ));
        project.write("app.js", format!("module.exports = async (seen, load) => seen.push({value});\n"));
        for disturb in ["all", "delays"] {
            let ran = project.run(&["test", "--seed", "1", "--json", "--disturb", disturb, "--cmd", "node --test"]);
            let report = ran.exits(gates.into()).json();
            assert_eq!(report["findings"][0]["verdict"] == "latent", gates, "{answer} {disturb}");
        }
    }
}

#[test]
fn the_synchronous_start_of_an_async_function_is_no_race_explained_or_not() {
    let project = project(
        "test('counts', () => { const app = require('./app.js'); app.add(() => new Promise(() => {})); assert.equal(app.running.size, 1); });\n",
    );
    project.write("app.js", "exports.running = new Set();\nexports.add = async (task) => {\n  exports.running.add(task);\n  return task();\n};\n");
    scan(&project, 0);
    project.run(&["test", "--seed", "1", "--no-explain", "--cmd", "node --test"]).exits(0);
}

#[test]
fn the_real_date_is_disturbed_when_jest_gives_it_back() {
    let tests = "test('it', () => { jest.useRealTimers(); expect(new Date().getFullYear()).toBeLessThan(2090); });\n";
    let manifest = r#"{"jest":{"fakeTimers":{"enableGlobally":true}}}"#;
    let project = Project::new(&[("package.json", manifest), ("a.test.js", tests)]).with_tools();
    project
        .run(&["repro", "a.test.js::it", "--date", "2096-02-29", "--runs", "1", "--cmd", "jest"])
        .exits(1)
        .says("2096");
}

#[test]
fn a_stall_moves_every_clock_and_keeps_timers_in_order() {
    let script = "const order = [], start = [Date.now(), performance.now(), process.hrtime()];
[10, 20, 30].forEach((ms) => setTimeout(() => order.push(ms), ms));
setTimeout(() => {
  const [seconds, ns] = process.hrtime(start[2]);
  const elapsed = [Date.now() - start[0], performance.now() - start[1], seconds * 1e3 + ns / 1e6];
  console.log(order.join(), elapsed.every((ms) => ms >= 599), new Date().constructor === Date);
}, 350);\n";
    assert_eq!(printed(script, "3:1@after-timer=600"), "10,20,30 true true");
}

#[test]
fn chunks_merge_and_split_and_a_child_exits_first() {
    let child = |program: &str| {
        format!(
            "const seen = [], child = require('child_process').spawn('sh', ['-c', {program:?}]);
child.stdout.on('data', (chunk) => seen.push(chunk.length));
child.on('exit', () => seen.unshift(seen.length ? 'late' : 'first')).on('close', () => console.log(seen.join()));\n"
        )
    };
    let chunks = |program, pin| printed(&child(program), pin).split_once(',').unwrap().1.to_owned();
    assert_eq!(chunks("printf a; sleep 0.1; printf b", "1:1#1@merge=60000"), "2");
    assert_eq!(chunks("dd if=/dev/zero bs=5000 count=1 2>/dev/null", "1:1#1@split=10"), "2501,2499");
    assert_eq!(printed(&child("printf a; sleep 0.1"), "1:1#1@exit-first=60000"), "first,1");
}

#[test]
fn real_io_is_late_under_fake_timers() {
    let project = project(
        "const realTimeout = setTimeout;
test('reads', async (t) => {
  t.mock.timers.enable({ apis: ['setTimeout'] });
  const read = require('node:fs/promises').readFile('package.json');
  assert.ok(await Promise.race([read, new Promise((resolve) => realTimeout(resolve, 700))]));
});\n",
    );
    project
        .run(&["test", "--runs", "1", "--site", "a.test.js:5:1@finish=1400", "--cmd", "node --test"])
        .exits(1)
        .says("FRAGILE")
        .says("this I/O takes 1400 ms longer");
}

#[test]
fn hunt_names_the_date_and_the_draw() {
    let project = project(
        "test('leap', () => assert.ok(!isMoved() || !new Date().toISOString().includes('-02-29'), new Date().toISOString()));
test('bytes', () => assert.notEqual(require('node:crypto').randomBytes(4).at(-1), 0));
test('files', () => {
  require('node:fs').writeFileSync('out', '');
  assert.ok(Math.abs(require('node:fs').statSync('out').mtimeMs - Date.now()) < 600_000);
});
function isMoved() { return Date.now() - require('node:fs').statSync('package.json').mtimeMs > 600_000; }\n",
    );
    let hunted =
        project.run(&["hunt", "--seed", "1", "--json", "--dimensions", "calendar,seed", "--cmd", "node --test"]);
    let report = hunted.exits(1).says("files fails on any other date").json();
    let (leap, bytes) = (finding(&report, "leap"), finding(&report, "bytes"));
    assert_eq!(json!([leap["cause"], leap["culprits"][0]["line"], bytes["cause"]]), json!(["calendar", 8, "random"]));
    assert_eq!(report["findings"].as_array().unwrap().len(), 2);
    project.shell(leap["replay"].as_str().unwrap()).exits(1).says("-02-29");
    project.shell(bytes["replay"].as_str().unwrap()).exits(1);
}

#[test]
fn each_runners_tests_see_the_date_the_draw_and_a_stall() {
    let body = "() => {
const start = [Date.now(), performance.now()];
const waited = Date.now() - start[0];
if (waited > 900) throw new Error(`stalled: ${performance.now() - start[1] > 900}`);
if (new Date().getFullYear() > 2090) throw new Error(`${new Date().toISOString().slice(0, 10)} ${crypto.getRandomValues(new Uint8Array(2))[0]}`);
}";
    let runners = [
        ("a.test.js", "jest", format!("test('it', {body});")),
        ("a.test.mjs", "vitest run --globals", format!("test('it', {body});")),
        ("a.test.js", "mocha a.test.js", format!("it('it', {body});")),
        ("a.test.mjs", "ava", format!("import test from 'ava'; test('it', (t) => {{ t.pass(); ({body})(); }});")),
    ];
    for (file, command, text) in runners {
        let project = Project::new(&[("package.json", "{}"), (file, &text)]).with_tools();
        let (name, pin) = (format!("{file}::it"), format!("{file}:3:1@stall=1000"));
        let moved = ["--date", "2096-02-29", "--random-seed", "1", "--rare-draw", "1:high"];
        project.run(&[&["repro", &name, "--cmd", command], &moved[..]].concat()).exits(1).says("2096-02-29 255");
        project.run(&["test", "--runs", "1", "--site", &pin, "--cmd", command]).exits(1).says("stalled: true");
    }
}
