//! `guard` as a user runs it. What each check blocks is tabled beside the check.

mod repo;

use repo::{BINARY, Repo, TEST};

fn skipped() -> String {
    TEST.replace("it(", "it.skip(")
}

#[test]
fn it_blocks_with_its_reasons_on_stderr() {
    let repo = Repo::with(&[("test/né e.js", TEST), ("src/a.js", "")]);
    repo.write(
        "test/né e.js",
        format!("jest.mock('./db');\n{}await sleep(5); // flake-monster-allow: the lease must lapse\n", skipped()),
    );
    let outcome = repo.flake_monster_in("src", "guard").exits(2);
    assert_eq!(outcome.stdout, "");
    insta::assert_snapshot!(outcome.stderr);
    let findings = repo.flake_monster("guard -f json").exits(2).findings();
    assert_eq!(findings, ["test-skipped test/né e.js:2", "module-mocked test/né e.js:1"]);
}

#[test]
fn warnings_alone_do_not_block() {
    let repo = Repo::with(&[("a.test.js", TEST)]);
    repo.write("a.test.js", TEST.replace("toBe(1)", "toBeTruthy()"));
    repo.flake_monster("guard").exits(0).complains("assertion-loosened");
}

#[test]
fn staged_reads_the_index_and_not_the_work_tree() {
    let repo = Repo::with(&[("a.test.js", TEST)]);
    repo.write("a.test.js", skipped());
    repo.flake_monster("guard --staged").exits(0);
    repo.git("add .");
    repo.write("a.test.js", TEST);
    repo.flake_monster("guard --staged").exits(2);
    repo.flake_monster("guard").exits(0);
}

#[test]
fn moving_and_reformatting_are_silent() {
    let old = format!(
        "jest.setTimeout(9000);\njest.retryTimes(1);\n{TEST}it.skip('b', async () => {{ await sleep(5); }});\n"
    );
    let repo = Repo::with(&[("a.test.js", &old), ("c.test.js", "it('c', () => { load(); });\n")]);
    repo.git("rm a.test.js c.test.js");
    repo.write(
        "test/ü b.spec.ts",
        format!("{old}it('c', () => {{ load(); }});\n").replace('\'', "\"").replace(";\n", "\r\n"),
    );
    assert_eq!(repo.flake_monster("guard").exits(0).stderr, "");
    repo.git("add .");
    assert_eq!(repo.flake_monster("guard --staged").exits(0).stderr, "");
}

#[test]
fn a_test_renamed_out_of_the_suite_is_deleted() {
    for name in ["a.test.js.bak", "a.js"] {
        let repo = Repo::with(&[("a.test.js", TEST)]);
        repo.git(&format!("mv a.test.js {name}"));
        assert_eq!(repo.flake_monster("guard --staged -f json").exits(2).findings(), ["test-deleted a.test.js:1"]);
    }
}

#[test]
fn a_file_that_does_not_parse_is_named_and_not_taken_for_empty() {
    let repo = Repo::with(&[("a.test.js", TEST)]);
    repo.write("a.test.js", "it('saves', (");
    repo.flake_monster("guard").exits(0).complains("a.test.js was not checked");
}

#[test]
fn it_works_before_the_first_commit_and_not_outside_git() {
    let repo = Repo::empty();
    repo.write("src/a.js", "/* @flake-monster[jt92-se2j!] v1 */\nawait __FlakeMonster__(23);\n");
    repo.flake_monster("guard --staged").exits(0);
    repo.git("add .");
    repo.flake_monster("guard --staged").exits(2).complains("flake-monster restore");
    Repo::without_git().flake_monster("guard").exits(3).complains("not in a git repository");
}

#[test]
fn a_merge_answers_only_for_what_neither_parent_has() {
    let repo = Repo::with(&[("a.test.js", TEST), ("b.test.js", "it('b', () => { load(); });")]);
    repo.git("switch -c other");
    repo.write("a.test.js", skipped());
    repo.commit();
    repo.git("switch main");
    repo.git("merge --no-ff --no-commit other");
    repo.flake_monster("guard --staged").exits(0);
    repo.git("rm b.test.js");
    assert_eq!(repo.flake_monster("guard --staged -f json").exits(2).findings(), ["test-deleted b.test.js:1"]);
}

#[test]
fn the_claude_hook_checks_what_the_line_would_commit() {
    let repo = Repo::with(&[("a.test.js", TEST), ("b.test.js", "it('b', () => { load(); });"), ("src/a.js", "")]);
    let exit = |line: &str| {
        let event = serde_json::json!({ "cwd": repo.root, "tool_name": "Bash", "tool_input": { "command": line } });
        repo.run(repo.command(BINARY, "guard --claude-hook"), &event.to_string()).code
    };
    repo.write("a.test.js", skipped());
    for (line, expected) in [
        ("npm test", 0),
        ("echo git commit -a", 0),
        ("git commit -m 'nothing is staged'", 0),
        ("git add src && git commit -m x", 0),
        ("git commit -am x", 2),
        ("git add a.test.js && git commit -m x", 2),
        ("cd src && git add .. && git commit -m \"$(cat <<'EOF'\nit's done\nEOF\n)\"", 2),
        ("git rm b.test.js && git commit -m x", 2),
    ] {
        assert_eq!(exit(line), expected, "{line}");
    }
    repo.git("add .");
    assert_eq!((exit("git commit -m x"), exit("git status")), (2, 0));
    repo.run(repo.command(BINARY, "guard --claude-hook"), "not JSON").exits(3);
}

#[test]
fn switching_the_delays_off_is_masking() {
    let repo = Repo::with(&[("src/a.js", "await a();\n"), (".flakemonsterrc.json", "{}")]);
    repo.write("src/a.js", "// flake-monster-ignore-file\nawait a();\n");
    repo.write(".flakemonsterrc.json", "{\n  \"maxDelayMs\": 0\n}\n");
    let findings = repo.flake_monster("guard -f json").exits(2).findings();
    assert_eq!(findings, ["search-weakened .flakemonsterrc.json:2", "delays-ignored src/a.js:1"]);
}

#[test]
fn a_skip_is_seen_in_a_file_that_does_not_parse() {
    let broken = format!("function f(a b) {{}}\n{TEST}");
    let repo = Repo::with(&[("a.test.js", &broken)]);
    repo.write("a.test.js", broken.replace("it(", "it.skip("));
    assert_eq!(repo.flake_monster("guard -f json").exits(2).findings(), ["masking-suspected a.test.js:2"]);
    repo.commit();
    repo.write("a.test.js", repo.read("a.test.js") + "// it.skip(\n");
    repo.flake_monster("guard").exits(0).complains("was not checked");
    repo.flake_monster("guard a.test.js").exits(2);
}

#[test]
fn named_files_that_cannot_be_checked_are_no_pass() {
    let repo = Repo::with(&[("notes.md", ""), ("a.test.js", "it(")]);
    repo.flake_monster("guard notes.md").exits(3).complains("notes.md was not checked");
    repo.flake_monster("guard --all").exits(3).complains("no file was checked");
}
