//! The npm tarballs, installed outside the checkout, and the launcher in them.

mod common;

use std::{
    env, fs,
    io::{BufRead, BufReader, Lines},
    os::unix::process::CommandExt,
    process::{Child, ChildStdout, Command, Stdio},
};

use common::{BINARY, Project, Ran, finding, in_repository};
use serde_json::{Value, json};

const RACE: &str = "races/instant-mock-order";
const LAUNCHER: &str = "node_modules/.bin/flake-monster";
/// Stands in for the binary, to show what the launcher hands it.
const WITNESS: &str = r#"#!/usr/bin/env node
if (process.argv[2] === 'wait') {
  process.on('SIGINT', () => console.log('SIGINT'));
  process.on('SIGTERM', () => (console.log('SIGTERM'), process.exit(143)));
  setInterval(() => {}, 1000);
  console.log('ready');
} else {
  const input = require('fs').readFileSync(0, 'utf8');
  console.log(JSON.stringify({ args: process.argv.slice(2), input, command: process.env.FLAKE_MONSTER_COMMAND }));
  console.error('on stderr');
  process.exitCode = 4;
}
"#;

/// A user's shell: the binary under test is not on its PATH, and npm keeps to the tarballs.
fn shell(project: &Project, line: &str) -> Command {
    let path = env::var_os("PATH").unwrap();
    let path = env::split_paths(&path).filter(|folder| !folder.join("flake-monster").exists());
    let mut command = project.command("sh");
    command.args(["-c", line]).env("PATH", env::join_paths(path).unwrap()).env_remove("npm_config_user_agent");
    command.env("npm_config_offline", "true").env("npm_config_cache", project.root.with_file_name("cache"));
    command.env("PACK", in_repository("npm/pack")).env("FLAKE_MONSTER_BINARY", BINARY);
    command
}

fn run(project: &Project, line: &str) -> Ran {
    Ran::of(&mut shell(project, line))
}

fn with_witness() -> Project {
    let project = Project::new(&[("package.json", "{}"), ("witness", WITNESS), ("deep/file", "")]);
    run(&project, r#"FLAKE_MONSTER_BINARY=witness "$PACK" dist && npm install ./dist/*.tgz"#).exits(0);
    project
}

/// Starts `line` as a terminal starts a job, in a process group of its own, and waits until it prints "ready".
fn start(project: &Project, line: &str) -> (Child, Lines<BufReader<ChildStdout>>) {
    let mut child = shell(project, &format!("exec {line}")).process_group(0).stdout(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
    assert!(lines.any(|line| line.unwrap() == "ready"), "`{line}` ended early");
    (child, lines)
}

fn signal_group(child: &Child, signal: i32) {
    // SAFETY: killpg reads no memory.
    assert_eq!(unsafe { libc::killpg(child.id() as i32, signal) }, 0);
}

#[test]
fn the_tarballs_find_a_race_and_ctrl_c_restores() {
    let project = Project::fixture(RACE);
    run(&project, r#""$PACK" ../dist && npm install --save-dev ../dist/*.tgz && npm ci"#).exits(0);
    run(&project, "npx flake-monster --version").exits(0).says(env!("CARGO_PKG_VERSION"));
    let manifest: Value = serde_json::from_str(&project.read("node_modules/flake-monster/package.json")).unwrap();
    assert_eq!((&manifest["scripts"], &manifest["private"]), (&Value::Null, &Value::Null));
    assert_eq!(project.read("node_modules/flake-monster/schema.json"), include_str!("../schema.json"));

    let before = project.snapshot();
    let report =
        run(&project, "npx flake-monster test src --cmd 'node --test' --seed 1 --runs 5 --json").exits(1).json();
    let replay = finding(&report, "the greeting uses the name")["replay"].as_str().unwrap();
    assert!(replay.starts_with("npx flake-monster test "), "{replay}");
    run(&project, replay).exits(1).says("src/profile.js:10");

    let stall = "if grep -q __FlakeMonster__ src/profile.js; then echo ready; sleep 600; fi; node --test";
    let (mut child, _output) =
        start(&project, &format!("{LAUNCHER} test src --in-place --verbose --timeout 600 --cmd '{stall}'"));
    assert_ne!(project.snapshot(), before, "nothing was injected");
    signal_group(&child, libc::SIGINT);
    assert_eq!(child.wait().unwrap().code(), Some(130));
    assert_eq!(project.snapshot(), before);
}

#[test]
fn the_launcher_passes_on_arguments_stdio_and_the_exit_code() {
    let project = with_witness();
    let ran = run(&project, &format!("printf typed | {LAUNCHER} 'a b' '' '$HOME' '*'")).exits(4);
    assert_eq!((&ran.json()["args"], &ran.json()["input"]), (&json!(["a b", "", "$HOME", "*"]), &json!("typed")));
    assert_eq!(ran.stderr, "on stderr\n");

    run(&project, &format!("rm -r node_modules/flake-monster-*; {LAUNCHER}")).exits(2).says("is not installed\nhelp: ");
}

#[test]
fn an_interrupt_reaches_the_binary_once_even_if_the_launcher_is_killed() {
    let project = with_witness();
    for (last, code) in [(libc::SIGTERM, Some(143)), (libc::SIGKILL, None)] {
        let (mut child, mut lines) = start(&project, &format!("{LAUNCHER} wait"));
        signal_group(&child, libc::SIGINT);
        assert_eq!(lines.next().unwrap().unwrap(), "SIGINT");
        signal_group(&child, last);
        assert_eq!(lines.map(Result::unwrap).collect::<Vec<_>>(), ["SIGTERM"]);
        assert_eq!(child.wait().unwrap().code(), code);
    }
}

#[test]
fn replays_start_with_words_that_work_in_the_users_shell() {
    let project = with_witness();
    run(&project, "npm install --global --prefix ../global ./dist/*.tgz").exits(0);
    for (line, words) in [
        ("npx flake-monster", json!("npx flake-monster")),
        ("cd deep; ../node_modules/.bin/flake-monster", json!("npx flake-monster")),
        (r#"PATH="$PWD/../global/bin:$PATH" flake-monster"#, json!("flake-monster")),
        (r#"PATH="$PWD/../global/bin:$PATH" npx flake-monster"#, json!("npx flake-monster")),
        ("FLAKE_MONSTER_COMMAND='yarn flake-monster' npx flake-monster", json!("yarn flake-monster")),
        // Here `npx` would ask the registry, so the binary is left to give its own path.
        ("cd ..; global/bin/flake-monster", Value::Null),
    ] {
        assert_eq!(run(&project, line).exits(4).json()["command"], words, "{line}");
    }
}

#[test]
fn a_release_gathers_its_platforms_under_a_name_that_is_set_once() {
    let project = Project::new(&[("package.json", "{}"), ("witness", WITNESS)]);
    for name in ["Cargo.toml", "LICENSE", "schema.json"] {
        project.write(&format!("checkout/{name}"), fs::read(in_repository(name)).unwrap());
    }
    let script = r#"set -e
        cp -R "$(dirname "$PACK")" checkout/
        (cd checkout/npm && npm pkg set name=@acme/flakes)
        export FLAKE_MONSTER_BINARY=witness
        checkout/npm/pack here
        checkout/npm/pack all --platform win32-x64
        cp here/*.tgz all
        checkout/npm/pack all --launcher-only --repository https://example.com/owner/tool/
        npm install ./here/*.tgz
        tar -xzf all/acme-flakes-[0-9]*.tgz"#;
    run(&project, script).exits(0);
    run(&project, "npx flake-monster").exits(4).says("npx flake-monster");
    let manifest: Value = serde_json::from_str(&project.read("package/package.json")).unwrap();
    assert_eq!(manifest["repository"]["url"], "git+https://example.com/owner/tool.git");
    let platforms = manifest["optionalDependencies"].as_object().unwrap();
    assert_eq!((platforms.len(), &platforms["@acme/flakes-win32-x64"]), (2, &json!(env!("CARGO_PKG_VERSION"))));
}

#[test]
fn pack_names_what_is_wrong() {
    let project = Project::new(&[]);
    for (line, words) in [
        (r#""$PACK""#, "usage: npm/pack <dir>"),
        (r#""$PACK" dist --platform amiga"#, "the platforms are"),
        (r#""$PACK" dist --repository owner"#, "not a public address"),
        (r#""$PACK" dist --launcher-only"#, "holds no binary"),
        (r#"FLAKE_MONSTER_BINARY=absent "$PACK" dist"#, "is not a file"),
        (r#"FLAKE_MONSTER_BINARY= "$PACK" dist --platform win32-x64"#, "this machine is not win32-x64"),
    ] {
        run(&project, line).exits(1).says(words);
    }
}
