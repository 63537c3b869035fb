//! No report holds a secret, and no report decides what runs or where.

mod common;

use common::{Project, Ran, finding};

const TOKEN: &str = "madeup7Hq2Zk9Lm4Xw";
/// Fails when the request is late, and puts the token wherever it can.
const LEAKY: &str = "const { test } = require('node:test');
test(`loads for ${process.env.SHOP_TOKEN}`, async (t) => {
  const server = require('node:http').createServer((_, response) => response.end()).listen(0, '127.0.0.1');
  t.after(() => server.close().closeAllConnections());
  await require('node:events').once(server, 'listening');
  const url = `http://127.0.0.1:${server.address().port}/bot${process.env.SHOP_TOKEN}/orders?key=${'in' + 'line'}`;
  const answer = fetch(url);
  const isLate = await Promise.race([answer.then(() => false), new Promise((done) => setTimeout(done, 1500, true).unref())]);
  await answer;
  if (isLate) throw new Error(`${url} is late, says ${process.env.DATABASE}`);
});\n";

fn with_token(project: &Project, line: &str) -> Ran {
    project.shell(&format!("export SHOP_TOKEN={TOKEN}; {line}"))
}

#[test]
fn no_format_holds_a_secret_and_the_replay_still_works() {
    let project = Project::new(&[("package.json", "{}"), ("a.test.js", LEAKY)]);
    let files = ["r.json", "r.md", "r.html", "r.xml"];
    let reports = files.map(|file| format!("--report {file}")).join(" ");
    let command = "--cmd 'DATABASE=postgres://ada:letmein@db/shop node --test'";
    let ran = with_token(
        &project,
        &format!("flake-monster test --runs 1 --site a.test.js:7:3@start=3000 {command} {reports}"),
    );
    let ran = ran.exits(1).says("/orders?key=[hidden]");
    let report = serde_json::from_str(&project.read("r.json")).unwrap();
    let found = finding(&report, "]");
    assert!(project.read(found["log"].as_str().unwrap()).contains(TOKEN));

    let replays = [found["replay"].as_str().unwrap(), "flake-monster replay --from r.json"];
    let replayed =
        replays.map(|line| with_token(&project, line).exits(1).says("is late, says postgres://[hidden]@db").output());
    for text in files.map(|file| project.read(file)).into_iter().chain(replayed).chain([ran.output()]) {
        assert!([TOKEN, "=inline", "letmein"].iter().all(|secret| !text.contains(secret)), "{text}");
    }
}

#[test]
fn prove_knows_a_test_whose_name_is_hidden() {
    let tests = |fails: &str| {
        format!("require('node:test')('reads http://a.test/?page=1', () => {{ if ({fails}) throw 1; }});\n")
    };
    let project = Project::new(&[("package.json", "{}"), ("a.test.js", &tests("process.env.TZ !== 'UTC'"))]);
    project.run(&["hunt", "--dimensions", "environment", "--cmd", "node --test"]).exits(0).says("?page=[hidden]");
    project.run(&["prove"]).exits(1).says("FAILED");
}

#[test]
fn a_reports_command_runs_only_if_it_is_the_projects_or_the_users_own() {
    let failing = "require('node:fs').writeFileSync('ran', ''); require('node:test')('it', () => { if (process.env.TZ !== 'UTC') throw 1; });\n";
    let scripts = r#"{"scripts":{"test:unit":"node --test","deploy":"node --test "}}"#;
    let [theirs, ours] = [(); 2].map(|()| Project::new(&[("package.json", scripts), ("a.test.js", failing)]));
    let report =
        theirs.run(&["hunt", "--json", "--dimensions", "environment", "--in-place", "--cmd", "node a.test.js"]).stdout;
    let with = |command: &str, args: &[&str]| {
        ours.write("theirs.json", report.replace("node a.test.js", command));
        [&["replay", "--from", "theirs.json"][..], &["prove", "theirs.json"]]
            .map(|job| ours.run(&[job, args].concat()).code)
    };
    assert_eq!(with("node a.test.js", &[]), [3, 3]);
    assert_eq!(with("npm run deploy", &[]), [3, 3]);
    assert_eq!(with("npm run test:unit", &[]), [1, 1]);
    assert_eq!(with("exit 9", &["--cmd", "node a.test.js"]), [1, 1]);
    assert_eq!(with("node a.test.js", &[]), [1, 1]);
    assert!(theirs.root.join("ran").exists() && !ours.root.join("ran").exists());

    ours.write("theirs.json", report.replace(" --runs ", " --report out.md --runs "));
    ours.run(&["replay", "--from", "theirs.json"]).exits(3).says("cannot be read");
}
