//! Nothing that a job disturbs outlives it: no file, date, cache entry or id.

mod common;

use std::{
    fs,
    net::TcpListener,
    os::unix::fs::{PermissionsExt, symlink},
};

use common::{Project, finding};

const HEAD: &str = "const assert = require('node:assert/strict'); const fs = require('node:fs'); const { test } = require('node:test');\n";

fn project(tests: &str) -> Project {
    let manifest = r#"{"scripts":{"test":"node --test"}}"#;
    Project::new(&[("package.json", manifest), ("a.test.js", &format!("{HEAD}{tests}"))])
}

/// Makes `folder` too large to be copied, with a file that takes no room.
fn inflate(project: &Project, folder: &str) {
    project.write(&format!("{folder}/blob"), "");
    fs::File::options().write(true).open(project.root.join(folder).join("blob")).unwrap().set_len(1 << 30).unwrap();
}

#[test]
fn no_write_of_node_reaches_a_shared_file() {
    let project = project(
        "test('writes', async () => {
  const at = (name) => `node_modules/big/${name}`;
  fs.writeFileSync(at('a'), 'new');
  fs.appendFileSync(Buffer.from(at('b')), 'new');
  await fs.promises.truncate(require('node:url').pathToFileURL(at('c')));
  await (await fs.promises.open(at('d'), 'r+')).writeFile('new');
  await new Promise((done) => fs.createWriteStream(at('e')).end('new', done));
  fs.copyFileSync(at('a'), at('f'));
  fs.chmodSync(at('g'), 0o400);
  fs.cpSync('source', at('inner'), { recursive: true });
  fs.renameSync(at('h'), 'moved');
  fs.writeFileSync('moved', 'new');
  require('node:child_process').execFileSync(process.execPath, ['-e', `fs.writeFileSync('${at('i')}', 'new')`]);
  fs.writeFileSync('linked/deep/j', 'new');
  fs.rmSync('linked/k');
  assert.equal(fs.readFileSync(at('f'), 'utf8') + fs.readFileSync('linked/deep/j'), 'newnew');

  fs.linkSync('moved', 'twin');
  fs.writeFileSync('twin', 'joined');
  assert.equal(fs.readFileSync('moved', 'utf8'), 'joined');
});\n",
    );
    let names = ["a", "b", "c", "d", "e", "f", "g", "h", "i", "inner/x"].map(|name| format!("node_modules/big/{name}"));
    names.iter().for_each(|name| project.write(name, "old"));
    project.write("source/x", "new");
    inflate(&project, "node_modules/big");
    let outside = Project::new(&[("deep/j", "old"), ("k", "old")]);
    symlink(&outside.root, project.root.join("linked")).unwrap();

    let ran = project.run(&["tally", "--runs", "1"]).exits(0);
    assert!(!ran.stderr.contains("were changed"), "{}", ran.stderr);
    assert_eq!(names.each_ref().map(|name| project.read(name)), ["old"; 10]);
    assert_eq!([outside.read("deep/j"), outside.read("k")], ["old"; 2]);
    assert_ne!(fs::metadata(project.root.join(&names[6])).unwrap().permissions().mode() & 0o200, 0);
}

#[test]
fn each_run_starts_from_the_files_that_the_first_left() {
    let seen = Project::new(&[]);
    let project = Project::new(&[("package.json", "{}"), ("count", "")]);
    let command = format!(
        "echo x >> count; echo y >> \"$TMPDIR/count\"; cat count \"$TMPDIR/count\" | tr -d '\\n' >> '{0}/all'; echo >> '{0}/all'",
        seen.root.display()
    );
    project.run(&["tally", "--runs", "4", "--cmd", &command]).exits(0);
    assert_eq!((seen.read("all"), project.read("count")), ("xy\nxxyy\nxxyy\nxxyy\n".into(), String::new()));
}

#[test]
fn a_report_and_its_log_have_the_users_paths_and_the_log_is_private() {
    let project = project("test(`in ${__dirname}`, () => assert.fail(`cannot use ${__filename}`));\n");
    let report = project.run(&["tally", "--runs", "1", "--json"]).exits(1).says("--in-place").json();
    let (found, root) = (&report["findings"][0], project.root.display());
    assert_eq!(
        [&found["test"]["name"], &found["message"]],
        [&format!("in {root}"), &format!("cannot use {root}/a.test.js")]
    );
    let log = found["log"].as_str().unwrap();
    assert!(project.read(log).contains(&format!("cannot use {root}/a.test.js")));
    assert_eq!(fs::metadata(project.root.join(log)).unwrap().permissions().mode() & 0o077, 0);
    project.shell(found["replay"].as_str().unwrap()).exits(1).says("cannot use");
}

#[test]
fn a_suite_that_passes_only_in_place_is_told_why() {
    let outer = Project::new(&[("data.json", "{}"), ("app/package.json", "{}")]);
    outer.write("app/a.test.js", format!("{HEAD}test('reads', () => fs.readFileSync('../data.json'));\n"));
    let tally = "cd app && flake-monster tally --runs 1 --cmd 'node --test'";
    outer.shell(tally).exits(1).says("data.json, which the copy lacks. --in-place");
    outer.shell(&format!("{tally} --in-place")).exits(0);
}

#[test]
fn the_users_own_folders_on_the_path_and_in_the_command_lead_into_the_copy() {
    let project = Project::new(&[("package.json", "{}"), ("node_modules/.bin/mark", "#!/bin/sh\ntouch \"$0.ran\"\n")]);
    project.shell("chmod +x node_modules/.bin/mark").exits(0);
    let command = format!("mark && cd '{}' && test -e node_modules/.bin/mark.ran", project.root.display());
    project.run(&["tally", "--runs", "1", "--cmd", &command]).exits(0);
    assert!(!project.root.join("node_modules/.bin/mark.ran").exists());
}

#[test]
fn delays_that_inject_left_stay_in_the_users_files_and_out_of_the_copy() {
    let project = Project::new(&[("package.json", "{}"), ("a.js", "exports.f = async () => {\n  await g();\n};\n")]);
    project.run(&["inject"]).exits(0);
    project.run(&["tally", "--runs", "1", "--cmd", "! grep -q FlakeMonster a.js"]).exits(0);
    assert!(project.read("a.js").contains("FlakeMonster"));
}

#[test]
fn a_test_with_a_database_gets_no_date_far_ahead_and_the_others_do() {
    let (database, seen) = (TcpListener::bind("127.0.0.1:0").unwrap(), Project::new(&[("leads", "")]));
    let lead = "Date.now() - fs.statSync(process.env.SEEN, (fs.appendFileSync(process.env.SEEN, '\\n'), {})).mtimeMs";
    let project = project(
        "test('leap', () => assert.ok(!new Date().toISOString().includes('-02-29') || !isMoved()));
function isMoved() { return Date.now() - fs.statSync('package.json').mtimeMs > 600_000; }\n",
    );
    let stores = format!(
        "test('stores', async () => {{
  for (let n = 0; n < 40; n++) fs.appendFileSync(process.env.SEEN, `${{{lead}}}`);
  const socket = require('node:net').connect({}, '127.0.0.1');
  await require('node:events').once(socket, 'connect');
  socket.destroy();
}});\n",
        database.local_addr().unwrap().port()
    );
    project.write("b.test.js", format!("{HEAD}{stores}"));
    let hunt =
        format!("SEEN='{}/leads' flake-monster hunt --seed 1 --json --dimensions calendar,timing", seen.root.display());
    let report = project.shell(&hunt).exits(1).says("the calendar is not tested on 1 test").json();
    assert_eq!(finding(&report, "leap")["cause"], "calendar");
    let furthest = seen.read("leads").lines().filter_map(|lead| lead.parse().ok()).fold(f64::MIN, f64::max);
    // A file's time comes from a coarser clock.
    assert!((0.0..1100.0).contains(&furthest), "{furthest}");
}

#[test]
fn code_that_only_a_moved_date_leads_outside_is_stopped_and_not_judged() {
    let outside = Project::new(&[("draft.txt", "written today")]);
    let draft = outside.root.join("draft.txt");
    let project = project(&format!(
        "test('tidies', () => {{ if (Date.now() - fs.statSync({draft:?}).mtimeMs > 864e5) fs.rmSync({draft:?}); }});\n"
    ));
    project.run(&["hunt", "--dimensions", "calendar"]).exits(0).says("that was stopped");
    assert!(draft.exists());
    project.run(&["repro", "tidies", "--runs", "1", "--date", "2096-01-01"]).exits(0);
    assert!(!draft.exists());
}

#[test]
fn ids_stay_unique_across_runs_processes_and_threads() {
    let claims = |folder: &str| {
        format!(
            "const ids = () => [require('node:crypto').randomUUID(), require('node:crypto').randomBytes(6).toString('hex'), Math.random()];
ids().forEach((id) => require('node:fs').mkdirSync(`${{{folder}}}/${{id}}`));\n"
        )
    };
    let tests = "test('makes folders', async () => {
  fs.rmSync('ids', { recursive: true, force: true });
  fs.mkdirSync('ids');
  for (const _ of [1, 2]) {
    require('node:child_process').execFileSync(process.execPath, ['claims.js']);
    await require('node:events').once(new (require('node:worker_threads').Worker)('./claims.js'), 'exit');
  }
  require('./claims.js');
});\n";
    let outside = Project::new(&[]);
    for folder in ["'ids'".into(), format!("{:?}", outside.root)] {
        let project = project(tests);
        project.write("claims.js", claims(&folder));
        for _ in 0..2 {
            project.run(&["tally", "--seed", "1", "--runs", "2"]).exits(0);
        }
    }
}

#[test]
fn turbo_neither_reads_nor_writes_a_cache_even_in_place() {
    let manifest = r#"{"name":"top","packageManager":"npm@11.0.0","workspaces":["packages/*"]}"#;
    let project = Project::new(&[
        ("package.json", manifest),
        ("turbo.json", r#"{"tasks":{"check":{}}}"#),
        (".gitignore", "node_modules\n.turbo\nkept\n"),
        ("packages/a/package.json", r#"{"name":"a","scripts":{"check":"node --test"}}"#),
        ("packages/a/good.test.js", "require('node:test')('good', () => {});\n"),
        ("packages/a/bad.test.js", "require('node:test')('bad', () => { throw new Error('bad'); });\n"),
    ])
    .with_tools();
    let (settings, turbo) =
        ("git init -q; export TURBO_TELEMETRY_DISABLED=1 TURBO_CACHE=local:rw;", "turbo check --cache-dir kept");
    let repro = format!("flake-monster repro packages/a/good.test.js::good --runs 1 --in-place --cmd '{turbo}'");
    project.shell(&format!("{settings} {repro}")).exits(0);
    project.shell(&format!("{settings} {turbo}")).exits(1);
}
