//! What takes a slow or crowded machine, in real processes.
//!
//! Each margin here is hundreds of milliseconds, so that this machine's own speed does not change a result.

mod common;

use std::{
    io::{Read, Write},
    net::TcpListener,
    thread,
    time::{Duration, SystemTime},
};

use common::{Project, finding};
use serde_json::Value;

const HEAD: &str = "const assert = require('node:assert/strict'), { test } = require('node:test'), { once } = require('node:events'), { setTimeout: sleep } = require('node:timers/promises');\n";

fn project(tests: &str) -> Project {
    Project::new(&[("package.json", "{}"), ("a.test.js", &format!("{HEAD}{tests}"))])
}

fn search(project: &Project, flags: &[&str], exit: i32) -> Value {
    let usual =
        ["test", "--seed", "1", "--runs", "1", "--json", "--max-delay", "200", "--cmd", "node --test a.test.js"];
    project.run(&[&usual, flags].concat()).exits(exit).json()
}

/// The verdict, the cause, and the culprit's phase and line. Its replay must fail.
fn brief(project: &Project, report: &Value, title: &str) -> String {
    let found = finding(report, title);
    project.shell(found["replay"].as_str().unwrap()).exits(1);
    let culprit = &found["culprits"][0];
    format!("{} {} {} {}", found["verdict"], found["cause"], culprit["phase"], culprit["line"]).replace('"', "")
}

#[test]
fn a_bound_beyond_the_longest_delay_is_fragile_until_the_test_is_mended() {
    let timed = "test('quick', () => {\nconst start = Date.now();\nassert.ok(Date.now() - start < 900);\n});\n";
    let project = project(timed);
    search(&project, &["--fail-on", "fragile"], 1);
    let report = search(&project, &[], 0);
    assert_eq!(brief(&project, &report, "quick"), "fragile timing stall 4");
    assert_eq!(finding(&report, "quick")["marginMs"], 1000);
    project.write("a.test.js", format!("{HEAD}{}", timed.replace("900", "1400")));
    project.run(&["prove"]).exits(1).says("Margin: about 1000 ms before, and about 1625 ms now.");
}

#[test]
fn a_late_child_an_emptied_file_and_a_taken_port_are_each_named() {
    let project = project(
        "test('child', async () => {
  const child = require('node:child_process').spawn(process.execPath, ['-e', 'console.log(1)']);
  let said = ''; child.stdout.on('data', (text) => (said += text));
  await Promise.race([once(child, 'close'), sleep(1500, null, { ref: false })]); assert.ok(said);
});
test('file', async () => {
  const fs = require('node:fs'); fs.writeFileSync('log', 'old');
  let seen = 'old'; const watching = setInterval(() => (seen &&= fs.readFileSync('log', 'utf8')), 150);
  await fs.promises.writeFile('log', 'new'); clearInterval(watching); assert.ok(seen);
});
test('port', async () => {
  const server = require('node:net').createServer(); await once(server.listen(0), 'listening');
  const { port } = server.address(); await once(server.close(), 'close');
  await once(server.listen(port), 'listening'); server.close();
});",
    );
    let report = search(&project, &[], 1);
    assert_eq!(brief(&project, &report, "file"), "flaky timing emptied 10");
    assert_eq!(brief(&project, &report, "port"), "fragile port port_taken 15");
    assert!(brief(&project, &report, "child").ends_with("timing late_start 3"), "{report}");
}

#[test]
fn a_second_begins_between_two_readings_of_a_servers_clock() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    thread::spawn(move || {
        for mut client in listener.incoming().flatten() {
            while client.read(&mut [0; 16]).is_ok_and(|length| length > 0) {
                let now = SystemTime::now().duration_since(SystemTime::UNIX_EPOCH).unwrap();
                let _ = client.write_all(now.as_secs().to_string().as_bytes());
            }
        }
    });
    let project = project(&format!(
        "test('stamps', async (t) => {{
  const db = require('node:net').connect({port}, '127.0.0.1'); t.after(() => db.destroy()); await once(db, 'connect');
  db.write('now()'); const [first] = await once(db, 'data');
  db.write('now()'); assert.equal(String(await once(db, 'data')), String(first));
}});"
    ));
    let pinned = ["test", "--runs", "1", "--site", "a.test.js:5:3#1@real-second=900", "--cmd", "node --test"];
    project.run(&pinned).exits(1);
}

#[test]
fn a_sleep_that_ends_exactly_on_time_is_a_commoner_cause_than_an_early_one() {
    let project = project(
        "test('later', async () => {\nconst start = Date.now();\nawait sleep(20);\nassert.ok(Date.now() > start + 20);\n});",
    );
    let pinned = ["test", "--runs", "1", "--site", "a.test.js:4:7#1@exact=1", "--cmd", "node --test"];
    project.run(&pinned).exits(1);
}

#[test]
fn a_timer_that_outlives_its_file_fires_when_the_worker_is_torn_down_late() {
    let tests = "it('leaves a timer', () => {\n  setTimeout(() => { throw new Error('too late'); }, 1500);\n});\n";
    let project = Project::new(&[("package.json", "{}"), ("a.test.js", tests)]).with_tools();
    let flags = ["test", "--seed", "1", "--runs", "1", "--json", "--max-delay", "400", "--cmd", "vitest run --globals"];
    let report = project.run(&flags).exits(0).json();
    assert_eq!(brief(&project, &report, "(the test command)"), "fragile timing teardown 2");
}

#[test]
fn a_scheduler_that_is_stalled_in_its_slice_lets_a_timer_win() {
    let scheduler = "exports.later = (work) => setImmediate(function slice() {
  const start = performance.now();
  if (performance.now() - start > 150) return void setImmediate(slice);
  work();
});";
    let project = project(
        "test('renders', async () => {
  let shown; await new Promise(setImmediate); require('slicer').later(() => (shown = true));
  await sleep(120); assert.ok(shown);
});",
    );
    project.write("node_modules/slicer/index.js", scheduler);
    let pinned = ["test", "--runs", "1", "--site", "a.test.js:4:9#1@in-turn=400", "--cmd", "node --test"];
    project.run(&pinned).exits(1).says("in a library's work");
}

#[cfg(unix)]
#[test]
fn a_slowed_run_is_stopped_in_turns_and_not_left_so_when_we_are_killed() {
    // It counts the gaps in its own running, and ends once it is told to, or when the system hangs up on its orphaned group.
    let project = project(
        "const fs = require('node:fs');
test('spins', () => {
  let gaps = 0;
  fs.writeFileSync('pid', String(process.pid));
  for (let last = Date.now(); fs.existsSync('slow') && !fs.existsSync('done'); last = Date.now()) {
    for (let n = 0; n < 1e5; n++);
    if (Date.now() - last > 300 && ++gaps === 2) fs.writeFileSync('stopped', '');
  }
  fs.writeFileSync('slow', '');
});",
    );
    let line = "flake-monster repro spins --slowdown 100 --runs 1 --in-place --cmd 'node --test' & job=$!
until [ -e stopped ]; do kill -0 $job || exit 9; sleep 0.05; done
ps -p $(cat pid) || exit 7
kill -9 $job; touch done
for turn in $(seq 600); do case $(ps -o stat= -p $(cat pid)) in ''|Z*) exit 0;; esac; sleep 0.1; done; exit 8";
    project.shell(line).exits(0);
}

#[test]
fn two_picks_from_a_short_list_can_be_the_same() {
    let project = project(
        "const pick = () => Math.floor(Math.random() * 200);\ntest('differ', () => assert.notEqual(pick(), pick()));",
    );
    let repro = ["repro", "differ", "--runs", "1", "--random-seed", "1", "--cmd", "node --test"];
    project.run(&repro).exits(0);
    project.run(&[&repro[..], &["--rare-draw", "1:same"]].concat()).exits(1);
}

#[test]
fn what_no_crowded_machine_can_break_gets_no_finding() {
    let project = Project::fixture("steady/crowded-machine");
    let report = project.run(&["test", "--seed", "1", "--runs", "1", "--json", "--cmd", "node --test"]).exits(0).json();
    assert_eq!((&report["findings"], &report["explored"]["inFull"]), (&Value::Array(Vec::new()), &6.into()));
    project.run(&["repro", "two ids", "--runs", "1", "--random-seed", "1", "--rare-draw", "1:same"]).exits(0);
}

#[test]
fn waits_that_begin_before_a_test_and_end_in_it_are_tried_with_its_file() {
    let [quick, slow] = [0, 400].map(|ms| {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let port = listener.local_addr().unwrap().port();
        thread::spawn(move || {
            for mut client in listener.incoming().flatten() {
                thread::sleep(Duration::from_millis(300 + ms));
                let _ = client.write_all(b"x");
            }
        });
        port
    });
    let project = project(&format!(
        "const order = [];
const load = async (port) => {{ await once(require('node:net').connect(port, '127.0.0.1'), 'data'); order.push(port); }};
const loaded = Promise.all([load({quick}), load({slow})]);
test('in order', () => loaded.then(() => assert.deepEqual(order, [{quick}, {slow}])));"
    ));
    let flags =
        ["test", "--seed", "2", "--runs", "1", "--json", "--max-delay", "1000", "--cmd", "node --test a.test.js"];
    let report = project.run(&flags).exits(1).json();
    assert_eq!(finding(&report, "in order")["culprits"][0]["line"], 3, "{report}");
}

#[test]
fn a_bound_on_the_time_that_an_instant_mock_takes_does_not_gate() {
    let project = project(
        "test('prompt', async () => {
  const start = Date.now(); await require('./run.js')(async () => {}); assert.ok(Date.now() - start < 3600);
});",
    );
    project.write("run.js", "module.exports = async (task) => { await task(); };");
    let words = "test --seed 1 --runs 1 --json --max-delay 4000 --disturb delays --cmd";
    let report = project.run(&[words.split(' ').collect(), vec!["node --test a.test.js"]].concat()).exits(0).json();
    assert_eq!(report["explored"]["inFull"], 1);
}
