//! Snapshots of the messages that users read. Review a change with `cargo insta review`.

mod common;

use common::Project;

#[test]
fn the_errors_for_bad_usage() {
    let project = Project::new(&[("package.json", "{}"), ("src/a.js", "async function f() {\n  await g();\n}\n")]);
    let lines = [
        "test --min-delay 9 --max-delay 3",
        "test --shard 1/2",
        "test --in-place --jobs 2",
        "test no/such/*.js",
        "test --site other.js:1:1=5",
        "test --cmd ''",
        "prove",
        "report package.json",
    ];
    let said =
        |line| format!("$ flake-monster {line}\n{}", project.shell(&format!("flake-monster {line}")).exits(3).stderr);
    insta::assert_snapshot!(lines.map(said).join("\n"));
}
