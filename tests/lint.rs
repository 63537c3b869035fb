//! `lint` as a user runs it: which lines it reads, and what it prints.

mod repo;

use repo::{Repo, TEST};

const SLEEP: &str = "await sleep(100);\n";

#[test]
fn only_added_lines_of_test_files_count() {
    let repo = Repo::with(&[("a.test.js", SLEEP)]);
    repo.write("a.test.js", format!("{SLEEP}{TEST}{SLEEP}"));
    repo.write("tests/né w_test.py", "time.sleep(1)\n");
    repo.write("src/a.js", SLEEP);
    let expected = ["fixed-sleep a.test.js:6", "fixed-sleep tests/né w_test.py:1"];
    assert_eq!(repo.flake_monster("lint -f json").exits(0).findings(), expected);
    assert_eq!(repo.flake_monster_in("src", "lint -f json").findings(), expected);
    assert_eq!(repo.flake_monster("lint --all -f json").findings().len(), 3);
    assert_eq!(repo.flake_monster_in("tests", "lint --all -f json").findings(), expected[1..]);
    assert_eq!(repo.flake_monster("lint src/a.js -f json").findings(), ["fixed-sleep src/a.js:1"]);
}

#[test]
fn a_renamed_or_reformatted_file_adds_nothing() {
    let repo = Repo::with(&[("a.test.js", &format!("{TEST}{SLEEP}"))]);
    std::fs::remove_file(repo.root.join("a.test.js")).unwrap();
    repo.write("b c.test.js", format!("{TEST}await sleep(\n  100,\n)\n").replace('\n', "\r\n"));
    assert_eq!(repo.flake_monster("lint -f json").findings(), [""; 0]);
}

#[test]
fn staged_and_base_choose_the_diff() {
    let repo = Repo::with(&[("a.test.js", TEST), ("b.test.js", SLEEP)]);
    repo.git("switch -c feature");
    repo.write("a.test.js", SLEEP);
    repo.git("add .");
    repo.write("a.test.js", TEST);
    assert_eq!(repo.flake_monster("lint --staged -f json").findings(), ["fixed-sleep a.test.js:1"]);
    assert_eq!(repo.flake_monster("lint -f json").findings(), [""; 0]);

    repo.git("commit -m sleep");
    repo.git("switch --force main");
    repo.write("b.test.js", TEST);
    repo.commit();
    repo.git("switch feature");
    assert_eq!(repo.flake_monster("lint --base main -f json").findings(), ["fixed-sleep a.test.js:1"]);
}

#[test]
fn fail_on_and_the_config_move_the_gate() {
    let repo = Repo::empty();
    repo.write("a.test.js", SLEEP);
    repo.flake_monster("lint --fail-on medium").exits(1);
    repo.flake_monster("lint --fail-on high").exits(0);
    repo.write(".flakemonsterrc.json", r#"{ "lintRules": { "fixed-sleep": "high" } }"#);
    repo.flake_monster("lint --fail-on high").exits(1);
    repo.write(".flakemonsterrc.json", r#"{ "lintRules": { "fixed-sleep": "off" } }"#);
    repo.flake_monster("lint --fail-on low").exits(0);
    repo.write(".flakemonsterrc.json", r#"{ "lintRules": { "sleep": "off" } }"#);
    repo.flake_monster("lint").exits(3).complains("use fixed-sleep");
}

#[test]
fn an_allow_needs_a_comment_and_a_reason() {
    let repo = Repo::empty();
    let lines = [
        "await sleep(1); // flake-monster-allow: the lease must lapse",
        "await sleep(2); // flake-monster-allow:",
        "await sleep(3); log('// flake-monster-allow: only text');",
        "/* flake-monster-allow: the line below */",
        "await sleep(5);",
        "await sleep(6);",
    ];
    repo.write("a.test.js", lines.join("\n"));
    repo.write("a_spec.rb", "sleep 1 # flake-monster-allow: the lease must lapse\n");
    let expected = [2, 3, 6].map(|line| format!("fixed-sleep a.test.js:{line}"));
    assert_eq!(repo.flake_monster("lint -f json").findings(), expected);
}

#[test]
fn text_shows_a_frame_and_advice() {
    let repo = Repo::empty();
    repo.write("a.test.js", "\u{feff}log('é'); await sleep(100); // flake-monster-allow\r\n");
    insta::assert_snapshot!(repo.flake_monster("lint").exits(0).stdout);
}

#[test]
fn an_annotation_keeps_a_path_as_text() {
    let repo = Repo::empty();
    repo.write("a,line=9 100%.test.js", SLEEP);
    let printed = repo.flake_monster("lint --format github").stdout;
    assert!(printed.starts_with("::warning file=a%2Cline=9 100%25.test.js,line=1,col=7,"), "{printed}");
    assert_eq!(printed.lines().count(), 2);
}

#[test]
fn bad_input_is_named() {
    let repo = Repo::with(&[]);
    repo.write("a.test.js", b"it('\xff', (");
    repo.flake_monster("lint").exits(0).complains("a.test.js was not checked");
    repo.flake_monster("lint --base nowhere").exits(3).complains("nowhere");
    repo.flake_monster("lint missing.js").exits(3).complains("missing.js");
    repo.flake_monster("lint --all --staged").exits(3);
    Repo::without_git().flake_monster("lint").exits(3).complains("not in a git repository");
}

#[test]
fn a_pass_needs_a_file_that_was_checked() {
    let repo = Repo::with(&[("notes.md", "")]);
    repo.flake_monster("lint --fail-on low").exits(0);
    repo.flake_monster("lint --all").exits(3).complains("no file was checked");
    repo.flake_monster("lint notes.md").exits(3).complains("notes.md was not checked");
    repo.write("a.test.js", "it(");
    repo.flake_monster("lint --fail-on low").exits(3).complains("a.test.js was not checked");
    repo.write("b.test.js", TEST);
    repo.flake_monster("lint b.test.js notes.md").exits(0).complains("notes.md was not checked");
}
