//! The GitHub Action, step by step, on a pull request of a stand-in for GitHub.

mod common;
#[path = "shipping/workflow.rs"]
mod workflow;

use std::{fs, os::unix::fs::PermissionsExt};

use common::{BINARY, Project, finding, in_repository};
use serde_json::{Value, json};
use workflow::{GitHub, Job};

const RACE: &str = "races/instant-mock-order";
const MARKER: &str = "<!-- flake-monster:default -->";

/// Inputs under which [`RACE`] fails, and then `more`.
fn inputs<'a>(more: &[(&'a str, &'a str)]) -> Vec<(&'a str, &'a str)> {
    [&[("test-command", "node --test"), ("globs", "src/**/*.js"), ("seed", "1"), ("mode", "natural")], more].concat()
}

fn calm_project() -> Project {
    let project = Project::fixture(RACE);
    project.overlay(&format!("{RACE}/fixed"));
    project
}

fn result(job: &Job) -> Value {
    serde_json::from_str(&job.outputs["result-json"]).unwrap_or_else(|error| panic!("{error}: {}", job.log.output()))
}

#[test]
fn a_race_fails_the_job_and_its_fix_updates_the_same_comment() {
    let (github, project) = (GitHub::new(&[]), Project::fixture(RACE));
    let before = project.snapshot();
    let job = github.run(&project, &inputs(&[]));
    assert_eq!((job.log.code, &*job.outputs["flaky-count"]), (1, "1"), "{}", job.log.output());
    assert_eq!(project.snapshot(), before);
    let report = result(&job);
    assert_eq!(report["runs"].as_array().unwrap().len(), 5);
    assert_eq!(report["flakyTests"][0]["name"], "the greeting uses the name");
    let [annotation] = job.annotations()[..] else { panic!("{}", job.log.output()) };
    assert!(annotation.starts_with("::error file=src/profile.js,line=10,"), "{annotation}");
    assert!(job.summary.contains("Replay:\n\n```sh\nflake-monster test "), "{}", job.summary);
    assert_eq!(github.comments(), [format!("{MARKER}\n{}", job.summary)]);

    // The upload is proved on another machine.
    let (uploaded, laptop) = (format!("{}/report.json", job.used["actions/upload-artifact"]), Project::fixture(RACE));
    laptop.shell(finding(&report, "uses the name")["replay"].as_str().unwrap()).exits(1);
    laptop.overlay(&format!("{RACE}/fixed"));
    laptop.run(&["prove", &uploaded]).exits(0).says("STABLE");

    let job = github.run(&laptop, &inputs(&[("runs", "1")]));
    assert_eq!((job.log.code, &*job.outputs["flaky-count"], job.annotations()), (0, "0", vec![]));
    let [comment] = &github.comments()[..] else { panic!("{:?}", github.comments()) };
    assert!(comment.contains("No flake showed") && !comment.contains("latent"), "{comment}");
}

#[test]
fn a_shallow_checkout_fails_for_what_the_pull_request_brings_and_not_for_what_its_base_has() {
    let (mut github, origin) = (GitHub::new(&[]), Project::new(&[("package.json", "{}"), ("src/a.js", "")]));
    let rolls =
        |title: &str| format!("require('node:test')('{title}', () => require('node:assert').ok(Math.random() < 0.5));");
    let git = |line: &str| {
        origin
            .shell(&format!("git() {{ command git -c user.name=t -c user.email=t@example.com \"$@\"; }}; {line}"))
            .exits(0)
            .stdout
            .trim()
            .to_owned()
    };
    let commit = "git add -A && git commit -qm work && git rev-parse HEAD";
    let lagging = git(&format!("git init -qb main && {commit}"));
    origin.write("old.test.js", rolls("old dice"));
    let newest = git(commit);
    git(&format!("git checkout -qb topic {lagging}"));
    origin.write("new.test.js", rolls("new dice"));
    let head = git(commit);
    git("git checkout -qb merged main && git merge -q --no-edit topic");

    for (name, event) in [
        (
            "pull_request",
            json!({ "pull_request": { "number": 7, "base": { "sha": lagging }, "head": { "sha": head } } }),
        ),
        ("merge_group", json!({ "merge_group": { "base_sha": newest } })),
    ] {
        let checkout = Project::new(&[]);
        checkout.shell(&format!("git clone -q --depth 1 'file://{}' .", origin.root.display())).exits(0);
        checkout.write("old.test.js", rolls("old dice") + "\n// Touched.");
        github.machine.write("event.json", event.to_string());
        github.env.insert("GITHUB_EVENT_NAME", name.into());
        let inputs = [
            ("changed", "true"),
            ("command", "hunt"),
            ("seed", "1"),
            ("test-command", "node --test"),
            ("args", "--dimensions seed"),
        ];
        let job = github.run(&checkout, &inputs);
        assert_eq!(
            (job.log.code, &*job.outputs["flaky-count"], job.annotations().len()),
            (1, "1", 1),
            "{}",
            job.log.output()
        );
        let (lead, folded) = job.summary.split_once("<details>").unwrap();
        assert!(
            lead.contains("new dice")
                && lead.contains("Replay")
                && !lead.contains("old dice")
                && folded.contains("old dice")
        );
        assert_eq!((&result(&job)["changed"]["base"], github.comments().len()), (&json!(newest), 1));
    }
}

#[test]
fn the_junit_file_of_a_failed_job_is_explained() {
    let (github, project) = (GitHub::new(&[]), Project::fixture(RACE));
    let failed = "<testcase name='the greeting uses the name'><failure message='Expected values'/></testcase>";
    project.write("test results.xml", format!("<testsuite>{failed}</testsuite>"));
    let job = github.run(&project, &inputs(&[("why", "'test results.xml'")]));
    assert_eq!((job.log.code, &result(&job)["findings"][0]["sameFailure"]), (1, &json!(true)), "{}", job.log.output());
    assert!(job.summary.contains("Reproduced 1 of 1 failure"), "{}", job.summary);
}

#[test]
fn a_fork_that_only_reports_still_gets_its_summary_and_annotations() {
    let (github, repository) =
        (GitHub::new(&[]), Project::new(&[("web, app/package.json", r#"{"workspaces":["ui"]}"#)]));
    for (path, bytes) in Project::fixture(RACE).snapshot() {
        repository.write(&format!("web, app/ui/{path}"), bytes);
    }
    let more = [("github-token", "reader"), ("fail-on-flake", "false"), ("working-directory", "web, app/ui")];
    let job = github.run(&repository, &inputs(&more));
    assert_eq!((job.log.code, &*job.outputs["flaky-count"]), (0, "1"), "{}", job.log.output());
    let [culprit, refusal] = job.annotations()[..] else { panic!("{}", job.log.output()) };
    assert!(culprit.starts_with("::warning file=web%2C app/ui/src/profile.js,line=10,"), "{culprit}");
    assert!(refusal.starts_with("::warning::") && refusal.contains("403"), "{refusal}");
    assert!(job.summary.contains("the greeting uses the name") && github.comments().is_empty());
    assert!(job.used.contains_key("actions/upload-artifact"));
}

#[test]
fn each_key_has_one_comment_among_pages_of_other_peoples() {
    let comment = |id, body: &str, kind| json!({ "id": id, "body": body, "user": { "login": "guest", "type": kind } });
    let mut comments: Vec<_> = (1..=230).map(|id| comment(id, "Looks fine.", "User")).collect();
    comments[3] = comment(4, MARKER, "User");
    comments[220] = comment(221, MARKER, "Bot");
    let (github, project) = (GitHub::new(&comments), calm_project());

    github.run(&project, &inputs(&[("runs", "1")])).log.exits(0);
    let after = github.comments();
    assert_eq!((after.len(), &*after[3]), (230, MARKER));
    assert!(after[220].contains("No flake showed"), "{}", after[220]);

    for _ in 0..2 {
        github
            .run(&project, &inputs(&[("runs", "1"), ("comment-key", "e2e -->"), ("github-token", "personal")]))
            .log
            .exits(0);
        assert_eq!((github.comments().len(), &github.comments()[..230]), (231, &after[..]));
    }
    github.machine.write("event.json", r#"{"ref":"refs/heads/main"}"#);
    let push = github.run(&project, &inputs(&[("runs", "1"), ("comment-key", "push")]));
    assert_eq!((push.log.code, push.annotations(), github.comments().len()), (0, vec![], 231));
}

#[test]
fn a_long_report_is_cut_to_fit_the_comment() {
    let (github, project) = (GitHub::new(&[]), calm_project());
    let suite = "import test from 'node:test';\n\
        for (let n = 0; n < 40; n++) test(`case ${n}`, () => { throw new Error(('é'.repeat(190) + '\\n').repeat(12)); });";
    project.write("test/broken.test.js", suite);
    let job = github.run(&project, &inputs(&[("runs", "1"), ("fail-on-flake", "false")]));
    assert_eq!(job.log.code, 4, "a broken suite fails the job even so: {}", job.log.output());
    assert!(job.summary.chars().count() > 65_536 && !job.summary.contains("too long"));
    let [comment] = &github.comments()[..] else { panic!("{}", job.log.output()) };
    assert!(comment.contains("40 always failing") && comment.contains("too long to show whole"), "{comment}");
    assert_eq!(comment.lines().filter(|line| line.starts_with("```")).count() % 2, 0, "a code block is left open");
}

#[test]
fn inputs_and_test_output_are_never_commands() {
    for step in workflow::action()["runs"]["steps"].as_array().unwrap() {
        assert!(!step["run"].to_string().contains("${{"), "{step}");
    }
    let (github, project) = (GitHub::new(&[]), calm_project());
    let command = format!(
        "echo '::error::from the suite'; env > '{}'; node --test",
        project.root.with_file_name("env").display()
    );
    let more = [
        ("runs", "1"),
        ("test-command", &command),
        ("globs", "src/**/*.js\n'$(touch a)'"),
        ("args", r#"--verbose --exclude "`touch b`; \"c\"" it\'s --max-delay 7"#),
        ("max-delay", "9"),
        ("comment-key", "$(touch d)"),
    ];
    let before = project.snapshot();
    let job = github.run(&project, &inputs(&more));
    let settings = &result(&job)["settings"];
    assert_eq!(settings["include"], json!(["src/**/*.js", "$(touch a)"]));
    assert_eq!((&settings["exclude"], &settings["maxDelayMs"]), (&json!(["`touch b`; \"c\"", "it's"]), &json!(7)));
    assert_eq!(project.snapshot(), before);
    assert!(job.log.stdout.contains("::error::from the suite") && job.annotations().is_empty(), "{}", job.log.output());
    assert!(!project.read("../env").contains("=writer"), "the suite was given the token");
}

#[test]
fn a_bad_input_fails_the_job_and_is_named() {
    let (github, project) = (GitHub::new(&[]), calm_project());
    for (name, value, words) in [
        ("flake-monster-version", "0.4.6", "builds its own checkout"),
        ("fail-on-flake", "maybe", "give true or false"),
        ("working-directory", "absent", "not a folder"),
        ("args", "--only 'open", "never closed"),
        ("mode", "wild", "invalid value 'wild'"),
    ] {
        let job = github.run(&project, &inputs(&[("fail-on-flake", "false"), (name, value)]));
        assert_ne!(job.log.says(words).says("::error::").code, 0, "{name}");
    }
    assert!(github.comments()[0].contains("No verdict"), "an earlier result must not stand");
}

#[test]
fn the_checkout_is_built_once_and_then_comes_from_the_cache() {
    let (mut github, project) = (GitHub::new(&[]), calm_project());
    // A release build takes minutes, so this `cargo` notes its call and answers with the binary under test.
    let cargo = format!(
        "#!/bin/sh\necho \"$PWD $1 $2\" >> \"$RUNNER_TEMP/builds\"\necho '{}'\n",
        json!({ "executable": BINARY })
    );
    project.write("node_modules/.bin/cargo", cargo);
    fs::set_permissions(project.root.join("node_modules/.bin/cargo"), fs::Permissions::from_mode(0o755)).unwrap();
    github.env.insert("FLAKE_MONSTER_BINARY", String::new());
    for saves in [true, false] {
        let job = github.run(&project, &inputs(&[("runs", "1"), ("flake-monster-version", env!("CARGO_PKG_VERSION"))]));
        assert_eq!(job.used.contains_key("actions/cache/save"), saves);
        assert!(github.machine.read("path").contains(&job.used["actions/cache/restore"]));
        job.log.exits(0);
    }
    assert_eq!(
        github.machine.read("builds"),
        format!("{} build --release\n", in_repository("").canonicalize().unwrap().display())
    );
}
