//! Faults and bad input during `test`: nothing is lost, and nothing passes in silence.

mod common;

use std::{
    fs,
    os::unix::fs::symlink,
    process::{Child, Stdio},
    thread,
    time::Duration,
};

use common::{BINARY, Project, Ran};

const SOURCE: &str = "export async function load(api) {\n  return (await api.a()) + 1;\n}\n";
const PASS: &str = "import('../src/a.js').then((m) => m.load({ a: async () => 1 }));";
/// Passes on clean sources. On injected ones it starts a child, writes that child's id, and hangs.
const HANG: &str = "grep -q __FlakeMonster__ src/a.js || exit 0; sleep 600 & echo $! > \"$PID_FILE.new\"; mv \"$PID_FILE.new\" \"$PID_FILE\"; wait";

fn project() -> Project {
    Project::new(&[("package.json", r#"{"type":"module"}"#), ("src/a.js", SOURCE), ("test/pass.cjs", PASS)])
}

struct Hanging {
    child: Child,
    sleeper: String,
    scratch: Project,
}

impl Hanging {
    fn start(project: &Project, flags: &[&str]) -> Hanging {
        let scratch = Project::new(&[]);
        let mut command = project.command(BINARY);
        command
            .args(["test", "--cmd", HANG])
            .args(flags)
            .env("PID_FILE", scratch.root.join("pid"))
            .env("TMPDIR", &scratch.root);
        let mut child = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        while !scratch.root.join("pid").exists() {
            assert!(child.try_wait().unwrap().is_none(), "it ended before it hung");
            thread::sleep(Duration::from_millis(10));
        }
        Hanging { child, sleeper: scratch.read("pid").trim().into(), scratch }
    }

    fn stop(&mut self, signal: &str) -> Option<i32> {
        self.scratch.shell(&format!("kill -{signal} {}", self.child.id())).exits(0);
        self.child.wait().unwrap().code()
    }

    fn sleeper_runs(&self) -> bool {
        !matches!(
            self.scratch.shell(&format!("ps -o stat= -p {}", self.sleeper)).stdout.trim().chars().next(),
            None | Some('Z')
        )
    }
}

#[test]
fn a_signal_ends_the_whole_command_and_restores() {
    for (signal, code) in [("INT", 130), ("TERM", 143), ("HUP", 129)] {
        let project = project();
        let before = project.snapshot();
        let mut hanging = Hanging::start(&project, &["--in-place"]);
        assert_eq!(hanging.stop(signal), Some(code));
        assert!(project.snapshot() == before && !hanging.sleeper_runs(), "{signal}");
        assert!(project.read(".flake-monster/last-report").contains("interrupted"));
    }
}

#[test]
fn after_a_kill_the_next_command_repairs() {
    let project = project();
    let mut hanging = Hanging::start(&project, &["--in-place"]);
    project.run(&["test", "--cmd", "true"]).exits(3).says("another flake-monster");
    hanging.stop("KILL");
    project.shell(&format!("kill {}", hanging.sleeper));
    assert_ne!(project.read("src/a.js"), SOURCE);
    project.run(&["tally", "--runs", "1", "--cmd", "true"]).exits(0).says("a run that was killed");
    assert_eq!(project.read("src/a.js"), SOURCE);
}

#[test]
fn a_copy_is_private_and_goes_with_its_job_or_after_a_kill_with_the_next() {
    for signal in ["INT", "KILL"] {
        let project = project();
        let mut hanging = Hanging::start(&project, &[]);
        let copies = |hanging: &Hanging| hanging.scratch.shell("find . -maxdepth 1 -name 'fm-*' -perm 700").stdout;
        assert_eq!((copies(&hanging).lines().count(), project.read("src/a.js")), (1, SOURCE.into()));
        hanging.stop(signal);
        if signal == "KILL" {
            project.shell(&format!("kill {}", hanging.sleeper));
            project
                .shell(&format!("TMPDIR='{}' flake-monster tally --runs 1 --cmd true", hanging.scratch.root.display()))
                .exits(0);
        }
        assert_eq!(copies(&hanging), "", "{signal}");
    }
}

#[test]
fn an_edit_during_a_run_is_kept_and_ends_the_campaign() {
    let project = project();
    let command =
        "node test/pass.cjs; if grep -q Flake src/a.js; then grep -q mine src/a.js || echo '// mine' >> src/a.js; fi";
    project
        .run(&["test", "--in-place", "--seed", "1", "--runs", "3", "--cmd", command])
        .exits(3)
        .says("src/a.js changed during the run");
    assert_eq!(project.read("src/a.js"), format!("{SOURCE}// mine\n"));
}

#[test]
fn a_hang_on_our_text_is_never_clean() {
    let project = project();
    let command = "grep -q __FlakeMonster__ src/a.js || exit 0; sleep 600";
    project
        .run(&["test", "--runs", "1", "--no-io", "--top-level", "off", "--timeout", "1", "--cmd", command])
        .exits(2)
        .says("timed out");
    assert_eq!(project.read("src/a.js"), SOURCE);
}

#[test]
fn a_write_that_fails_loses_nothing() {
    let project = project();
    project.write("src/z.js", SOURCE.replace('}', &format!("{}}}", "  await api.b();\n".repeat(3000))));
    let before = project.snapshot();
    for job in ["inject", "test --in-place --cmd 'node test/pass.cjs'"] {
        project.shell(&format!("ulimit -f 200; flake-monster {job}")).exits(2).says("could not write");
        assert!(project.snapshot() == before, "{job}");
    }
}

#[test]
fn build_output_is_cleaned_or_named() {
    let project = project();
    let build = "mkdir -p dist; cp src/a.js dist/a.js; cp src/a.js dist/a.js.map; node test/pass.cjs";
    project
        .run(&["test", "--in-place", "--runs", "1", "--cmd", build])
        .exits(0)
        .says("build again before you publish: dist/a.js.map");
    assert_eq!(project.read("dist/a.js"), SOURCE);
}

/// Runs `test`, and `action` once while the sources hold delays.
fn acting_during_a_run(project: &Project, action: &str) -> Ran {
    let once = format!("if grep -q Flake src/a.js && mkdir .acted 2>/dev/null; then {action}; fi");
    project.run(&["test", "--in-place", "--runs", "2", "--cmd", &format!("node test/pass.cjs; {once}")]).exits(0)
}

#[test]
fn a_copy_over_another_source_or_into_a_dependency_is_cleaned_or_named() {
    let project = project();
    project.write("test/helper.js", "");
    project.write("src/b.js", "");
    let copies = "test/helper.js src/b.js node_modules/a/a.js node_modules/.cache/a.js";
    let action = format!("mkdir -p node_modules/a node_modules/.cache; for to in {copies}; do cp src/a.js $to; done");
    acting_during_a_run(&project, &action).says("src/b.js, test/helper.js").says("publish: node_modules/a/a.js");
    assert_eq!([project.read("test/helper.js"), project.read("src/b.js")], [SOURCE; 2]);
}

#[test]
fn delays_that_git_recorded_are_named() {
    let git = "git -c user.name=a -c user.email=a@example.com";
    for (action, note) in [
        ("add src", "staged in git; run `git add` again on src/a.js"),
        ("commit -qam delays", "push or apply it: src/a.js"),
        ("stash -q", "push or apply it: src/a.js"),
    ] {
        let project = project();
        project.shell(&format!("git init -q && git add . && {git} commit -qm start")).exits(0);
        acting_during_a_run(&project, &format!("{git} {action}")).says(note);
        assert_eq!(project.read("src/a.js"), SOURCE);
    }
}

#[test]
fn a_workspace_is_complete_and_its_packages_are_its_own() {
    let project = Project::new(&[
        ("package.json", r#"{"workspaces":["packages/*"]}"#),
        (".gitignore", ".env\n"),
        (".env", "A=1"),
        ("packages/lib/package.json", r#"{"type":"module","main":"a.js"}"#),
        ("packages/lib/a.js", SOURCE),
        (
            "test/pass.cjs",
            "require('fs').readFileSync('.env'); import('lib').then((m) => m.load({ a: async () => 1 }));",
        ),
    ]);
    fs::create_dir(project.root.join("node_modules")).unwrap();
    symlink(project.root.join("packages/lib"), project.root.join("node_modules/lib")).unwrap();
    let report = project.run(&["test", "--runs", "2", "--json", "--cmd", "node test/pass.cjs"]).exits(0).json();
    assert_eq!(report["reach"][0]["package"], "packages/lib");
    assert_ne!(report["reach"][0]["reached"], 0);
}

#[test]
fn a_write_into_shared_dependencies_is_named() {
    let outer =
        Project::new(&[("node_modules/dep/state.txt", ""), ("app/package.json", "{}"), ("app/src/a.js", SOURCE)]);
    let command = "cd app && flake-monster tally --runs 1 --workspace --cmd 'echo x >> ../node_modules/dep/state.txt'";
    outer.shell(command).exits(0).says("were changed during the run").says("node_modules/dep/state.txt");
}

#[test]
fn a_kept_workspace_holds_its_delays_until_it_is_restored() {
    let (project, temp) = (project(), Project::new(&[]));
    let keep = "flake-monster test --workspace --keep-all --runs 1 --cmd 'node test/pass.cjs'";
    let ran = project.shell(&format!("TMPDIR='{}' {keep}", temp.root.display())).exits(0);
    let copy = ran.stderr.split("with its delays, at ").nth(1).unwrap().trim();
    let source = || fs::read_to_string(format!("{copy}/src/a.js")).unwrap();
    assert!(source().contains("__FlakeMonster__"));
    project.run(&["restore", "--dir", copy]).exits(0);
    assert_eq!(source(), SOURCE);
}

#[test]
fn bad_input_exits_3_and_names_its_cause() {
    let cases: [(&[&str], &str); 9] = [
        (&["--runs", "0"], "--runs"),
        (&["--mode", "heavy"], "heavy"),
        (&["--min-delay", "60"], "minimum delay"),
        (&["--seed", "soon"], "soon"),
        (&["nowhere/**/*.js"], "nowhere"),
        (&["../*.js"], "outside the project"),
        (&["--shard", "1/2"], "--seed"),
        (&["--cmd", "no-such-runner"], "no-such-runner"),
        (&[], "Missing script"),
    ];
    let project = project();
    let before = project.snapshot();
    for (args, cause) in cases {
        assert!(project.run(&[&["test"], args].concat()).exits(3).stderr.contains(cause), "{args:?}");
    }
    assert!(project.snapshot() == before);
    project.write(".flakemonsterrc.json", "{ \"runs\": ");
    project.run(&["test"]).exits(3).says(".flakemonsterrc.json");
}

#[test]
fn silence_is_never_taken_for_a_clean_result() {
    let project = project();
    project.run(&["test", "--cmd", "exit 1"]).exits(4);
    let idle_shard = ["test", "--seed", "1", "--runs", "2", "--shard", "4/4", "--cmd", "node --test"];
    project.run(&idle_shard).exits(3).says("gets no seed");
    project.write("dist/a.js", SOURCE);
    project.run(&["test", "--cmd", "node dist/a.js"]).exits(3).says("no delay ran").says("dist/");
    fs::remove_dir_all(project.root.join("test")).unwrap();
    project.run(&["test", "--cmd", "node --test"]).exits(3).says("ran no tests");
}
