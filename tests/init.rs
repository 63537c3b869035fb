//! `init` as a user runs it, and the hooks that it installs, run for real.
#![cfg(unix)]

mod repo;

use std::{
    fs,
    os::unix::fs::{PermissionsExt, symlink},
};

use repo::{BINARY, Outcome, Repo, TEST};
use serde_json::{Value, json};

const FILES: [&str; 5] = [
    ".flakemonsterrc.json",
    ".git/hooks/pre-commit",
    ".claude/settings.json",
    ".claude/skills/fix-flake/SKILL.md",
    "AGENTS.md",
];

fn commit(repo: &Repo, test_file: &str, text: &str) -> Outcome {
    repo.write(test_file, text);
    repo.run(repo.command("git", "commit -am change"), "")
}

fn json_in(repo: &Repo, path: &str) -> Value {
    serde_json::from_str(&repo.read(path)).unwrap()
}

/// A PATH that has git and the shell's tools, and not our binary.
fn bare_path() -> String {
    format!("{}:/usr/bin:/bin", which::which("git").unwrap().parent().unwrap().display())
}

#[test]
fn the_installed_hook_blocks_a_commit() {
    let repo = Repo::with(&[("a.test.js", TEST)]);
    repo.flake_monster("init --git-hook").exits(0);
    commit(&repo, "a.test.js", &TEST.replace("it(", "xit(")).exits(1).complains("test-skipped");
    assert_eq!(repo.git("rev-list --count HEAD").stdout, "1\n");
    commit(&repo, "a.test.js", &TEST.replace("user", "admin")).exits(0);
    assert_eq!(repo.git("rev-list --count HEAD").stdout, "2\n");
}

#[test]
fn both_hooks_find_the_binary_in_node_modules() {
    let repo = Repo::with(&[("it's $web/package.json", "{}"), ("it's $web/a.test.js", TEST)]);
    repo.flake_monster_in("it's $web", "init --git-hook --claude-hook").exits(0);
    let project = repo.root.join("it's $web");
    fs::create_dir_all(project.join("node_modules/.bin")).unwrap();
    symlink(BINARY, project.join("node_modules/.bin/flake-monster")).unwrap();
    repo.write("it's $web/a.test.js", TEST.replace("it(", "xit("));

    let mut git = repo.command("git", "commit -am change");
    git.env("PATH", bare_path());
    repo.run(git, "").exits(1).complains("test-skipped");

    let entry = &json_in(&repo, "it's $web/.claude/settings.json")["hooks"]["PreToolUse"][0];
    assert_eq!((&entry["matcher"], &entry["hooks"][0]["type"]), (&json!("Bash"), &json!("command")));
    for (line, code) in [("git commit -am x", 2), ("git status", 0)] {
        let mut hook = repo.command("sh", "-c");
        hook.arg(entry["hooks"][0]["command"].as_str().unwrap())
            .env("PATH", bare_path())
            .env("CLAUDE_PROJECT_DIR", &project);
        repo.run(hook, &json!({ "cwd": project, "tool_input": { "command": line } }).to_string()).exits(code);
    }
}

#[test]
fn it_merges_and_a_second_run_changes_nothing() {
    let settings = "{\n\t\"model\": \"x\",\n\t\"hooks\": {\n\t\t\"PreToolUse\": [\n\
                    \t\t\t{ \"matcher\": \"Edit\", \"hooks\": [] }\n\t\t]\n\t}\n}\n";
    let config = "{ \"runs\": 3 } // ours";
    let repo =
        Repo::with(&[("a.test.js", TEST), ("CLAUDE.md", "# Notes\r\n"), (FILES[0], config), (FILES[2], settings)]);
    symlink("CLAUDE.md", repo.root.join("AGENTS.md")).unwrap();
    repo.write(FILES[1], "#!/usr/bin/env bash\necho ours >&2\nexit 0");
    fs::set_permissions(repo.root.join(FILES[1]), fs::Permissions::from_mode(0o755)).unwrap();

    repo.flake_monster("init --yes").exits(0);
    assert_eq!(repo.read(FILES[0]), config);
    assert!(repo.read(FILES[2]).starts_with(settings.split_once("\n\t\t]").unwrap().0));
    assert_eq!(json_in(&repo, FILES[2])["hooks"]["PreToolUse"][1]["matcher"], "Bash");
    assert!(repo.read(FILES[3]).starts_with("---\nname: fix-flake\n"));
    assert!(repo.read("CLAUDE.md").starts_with("# Notes\r\n\r\n<!-- flake-monster -->\r\n## Flaky tests\r\n"));
    commit(&repo, "a.test.js", "").exits(1).complains("test-deleted");
    commit(&repo, "a.test.js", TEST).exits(0).complains("ours");

    let first = FILES.map(|path| repo.read(path));
    assert_eq!(repo.flake_monster("init --yes").exits(0).stdout.matches("unchanged").count(), 5);
    assert_eq!(FILES.map(|path| repo.read(path)), first);
}

#[test]
fn it_says_when_it_switches_a_hook_on() {
    let repo = Repo::with(&[("a.test.js", TEST)]);
    repo.write(FILES[1], "#!/bin/sh\necho ours >&2\n");
    for _ in ["without our lines", "with them"] {
        fs::set_permissions(repo.root.join(FILES[1]), fs::Permissions::from_mode(0o644)).unwrap();
        repo.flake_monster("init --git-hook").exits(0).complains("was not executable");
    }
    commit(&repo, "a.test.js", "").exits(1).complains("test-deleted");
}

#[test]
fn husky_gets_the_hook_if_the_project_has_it() {
    let repo = Repo::with(&[("a.test.js", TEST), (".husky/pre-commit", "echo ours >&2\n")]);
    repo.flake_monster("init --git-hook").exits(0).complains("npx husky");
    assert!(!repo.root.join(FILES[1]).exists());
    repo.git("config core.hooksPath .husky");
    commit(&repo, "a.test.js", "").exits(1).complains("test-deleted");
    commit(&repo, "a.test.js", TEST).exits(0).complains("ours");
}

#[test]
fn the_config_names_the_runner_and_only_a_schema_that_is_there() {
    let schema = "node_modules/flake-monster/schema.json";
    for (package, other, expected) in [
        (
            r#"{ "scripts": { "test": "c8 node --test" } }"#,
            "a",
            json!({ "testCommand": "npm test", "runner": "node-test" }),
        ),
        (r#"{ "scripts": { "test": "jest && playwright test" } }"#, "yarn.lock", json!({ "testCommand": "yarn test" })),
        (
            r#"{ "devDependencies": { "vitest": "3" } }"#,
            schema,
            json!({ "$schema": format!("./{schema}"), "testCommand": "npx vitest run", "runner": "vitest" }),
        ),
    ] {
        let repo = Repo::empty();
        repo.write("package.json", package);
        repo.write(other, "");
        repo.flake_monster("init").exits(0);
        assert_eq!(json_in(&repo, FILES[0]), expected);
        assert!(FILES[1..].iter().all(|path| !repo.root.join(path).exists()));
        assert_eq!(repo.flake_monster("lint").exits(0).stderr, "");
    }
}

#[test]
fn what_it_cannot_merge_into_stops_it_before_any_write() {
    for (path, text) in [(FILES[1], "#!/usr/bin/env node\n"), (FILES[2], "{ \"hooks\": [] }"), (FILES[2], "{ \"a\": ")]
    {
        let repo = Repo::empty();
        repo.write(path, text);
        repo.flake_monster("init --git-hook --claude-hook").exits(3).complains(path);
        assert_eq!(repo.read(path), text);
        assert!(!repo.root.join(FILES[0]).exists());
    }
    Repo::without_git().flake_monster("init --git-hook").exits(3).complains("not in a git repository");
}

#[test]
fn a_pytest_project_gets_no_node_command() {
    let repo = Repo::with(&[("pytest.ini", "[pytest]\n"), ("test_it.py", "def test_it(): pass\n")]);
    let output = repo.flake_monster("init --yes").exits(0);
    assert_eq!(json_in(&repo, FILES[0]), json!({}));
    assert!(!format!("{}{}", output.stdout, output.stderr).contains("No test runner"));
}
