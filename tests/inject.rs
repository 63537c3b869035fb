//! `inject` and `restore`: injected code behaves the same, and every byte comes back.

mod common;

use std::{
    fs,
    io::Write,
    os::unix::fs::{MetadataExt, PermissionsExt, symlink},
};

use common::{Project, in_repository};

const SOURCE: &str =
    "export async function load(api) {\n  const a = await api.a();\n  return a + (await (api.b || api.c)());\n}\n";
const HARDCORE: [&str; 7] = ["inject", "--seed", "2", "--mode", "hardcore", "--max-delay", "2"];

fn one_file() -> Project {
    Project::new(&[("package.json", r#"{"type":"module"}"#), ("src/a.js", SOURCE)])
}

fn open_to_append(project: &Project, path: &str) -> fs::File {
    fs::File::options().append(true).open(project.root.join(path)).unwrap()
}

fn edit(project: &Project, path: &str, from: &str, to: &str) {
    project.write(path, project.read(path).replacen(from, to, 1));
}

fn syntax_cases() -> Project {
    Project::fixture("syntax/cases").with_tools()
}

fn assert_each_prints_the_same(project: &Project) {
    for name in project.snapshot().keys() {
        let runner = if name.ends_with(".mjs") || name.ends_with(".cjs") { "node" } else { "node --import tsx" };
        let expected = fs::read_to_string(in_repository(&format!("fixtures/syntax/expected/{name}.out"))).unwrap();
        assert_eq!(project.shell(&format!("{runner} {name}")).exits(0).stdout, expected, "{name}");
    }
}

#[test]
fn every_syntax_case_runs_the_same_and_comes_back_without_a_journal() {
    let project = syntax_cases();
    let before = project.snapshot();
    project.run(&HARDCORE).exits(0).says("into 52 files");
    assert_each_prints_the_same(&project);
    fs::remove_dir_all(project.root.join(".flake-monster")).unwrap();
    project.run(&["restore"]).exits(0);
    assert!(project.snapshot() == before);
}

#[test]
fn a_formatter_leaves_no_trace_behind_and_changes_no_behaviour() {
    let mentions = |project: &Project| {
        project
            .snapshot()
            .values()
            .map(|bytes| String::from_utf8_lossy(bytes).matches("__FlakeMonster__").count())
            .sum::<usize>()
    };
    for formatter in ["prettier --write --no-semi --print-width 30 .", "biome format --write ."] {
        let project = syntax_cases();
        let before = mentions(&project);
        project.run(&HARDCORE).exits(0);
        project.shell(formatter);
        project.run(&["restore"]).exits(0).says("your edits were kept");
        assert_eq!(mentions(&project), before, "{formatter}");
        assert_each_prints_the_same(&project);
    }
}

#[test]
fn eslint_fixes_leave_no_trace_behind() {
    let project = one_file().with_tools();
    let rules = r#"{ curly: "error", quotes: ["error", "single"], semi: ["error", "never"], "no-extra-parens": "error", "brace-style": "error", "comma-spacing": "error", "prefer-template": "error" }"#;
    project.write("eslint.config.js", format!("export default [{{ rules: {rules} }}];"));
    project.run(&HARDCORE).exits(0);
    project.shell("eslint --fix src");
    project.run(&["restore"]).exits(0);
    assert_eq!(
        project.read("src/a.js"),
        "export async function load(api) {\n  const a = await api.a()\n  return a + await (api.b || api.c)()\n}\n"
    );
}

#[test]
fn injected_typescript_passes_strict_checks_even_when_reflowed() {
    let typed = "export {};\nconst Promise = 1, process = 2;\nexport const own = [Promise, process];\n\
        declare function get<T>(): globalThis.Promise<T>;\n\
        export async function f(maybe?: globalThis.Promise<'a'>) {\n  const a: number = await get();\n  const b = await maybe;\n\
        // @ts-expect-error it may be undefined\n  b.length;\n  return get<string>().then((text) => text.length + a);\n}\n\
        export const g = async (): globalThis.Promise<{ kind: 'x' }> => ({ kind: 'x' });\n";
    let script = |name: &str| format!("async function {name}() {{\n  await {name}();\n}}\n");
    let project =
        Project::new(&[("a.ts", typed), ("b.ts", &script("b")), ("c.ts", &script("c")), ("d.mjs", &script("d"))])
            .with_tools();
    let check = "tsc --strict --noEmit --noUnusedParameters --noImplicitReturns --allowJs --checkJs --skipLibCheck --typeRoots none --target es2022 --module es2022 *.ts *.mjs";
    project.run(&HARDCORE).exits(0).says("into 4 files");
    project.shell(check).exits(0);
    project.shell("sed -i.old /prettier-ignore/d *.ts && prettier --write *.ts *.mjs").exits(0);
    project.shell(check).exits(0);
}

#[test]
fn a_module_may_have_its_own_globals() {
    let source = "const globalThis = 1, Promise = 2, process = 3, setTimeout = 4;\nasync function f() {\n  return await (globalThis + Promise + process + setTimeout);\n}\nconsole.log(await f());\n";
    let project = Project::new(&[("a.mjs", source)]);
    project.run(&["inject", "--min-delay", "1", "--max-delay", "2"]).exits(0);
    assert_eq!(project.shell("node a.mjs").exits(0).stdout, "10\n");
}

#[test]
fn a_quiet_natural_site_adds_no_tick() {
    let source = "const log = [];\nconst ticks = async () => { for (let i = 0; i < 6; i++) log.push(await i); };\n\
        const other = async () => { log.push(await Promise.resolve('a').then((x) => x)); log.push(await 'b'); };\n\
        Promise.all([ticks(), other()]).then(() => console.log(log.join()));\n";
    let project = Project::new(&[("a.cjs", source)]);
    let plain = project.shell("node a.cjs").exits(0).stdout;
    project.run(&["inject", "--mode", "natural", "--max-delay", "0"]).exits(0).says("into 1 file");
    assert_eq!(project.shell("node a.cjs").stdout, plain);
}

#[test]
fn released_seeds_keep_their_delays_for_each_call() {
    let source = "const lengths = [];\nglobalThis.setTimeout = (done, ms) => setImmediate(done, lengths.push(ms));\n\
        async function f() {\n  for (let i = 0; i < 8; i++) await String(i);\n  console.log(lengths.join());\n}\nf();\n";
    let project = Project::new(&[("a.cjs", source)]);
    project.run(&["inject", "--mode", "natural", "--seed", "9"]).exits(0);
    assert_eq!(project.shell("node a.cjs").stdout, "27,27,29,31,29,29,28,31\n");
}

#[test]
fn the_seed_alone_decides_the_text_and_injecting_again_replaces_it() {
    let texts = ["2", "2", "12"].map(|seed| {
        let project = one_file();
        project.run(&["inject", "--seed", "99"]).exits(0);
        project.run(&["inject", "--seed", seed]).exits(0).says(&format!("seed={seed}"));
        project.read("src/a.js")
    });
    assert!(texts[0] == texts[1] && texts[0] != texts[2]);
    assert!(texts[0].contains("{\n  /* @flake-monster[jt92-se2j!] v1 */\n  await __FlakeMonster__("));
}

#[test]
fn edits_made_while_injected_are_kept() {
    let project = one_file();
    project.run(&["inject"]).exits(0);
    let edit = |text: &str| text.replace("api.a()", "api.a(/* mine */ 1)").replace("  return", "  broken(;\n  return");
    project.write("src/a.js", edit(&project.read("src/a.js")));
    project.run(&["restore"]).exits(0).says("your edits were kept");
    assert_eq!(project.read("src/a.js"), edit(SOURCE));
}

#[test]
fn thousands_of_files_come_back_by_their_text_alone() {
    let (project, one) = (Project::new(&[]), "async function f() {\n  await __FlakeMonster__(1);\n  g();\n}\n");
    (0..3000).for_each(|number| project.write(&format!("{number}.js"), one));
    project.run(&["restore"]).exits(0).says("Restored 3000 files");
}

#[test]
fn modes_and_links_are_kept_and_nothing_outside_is_touched() {
    let (project, outside) = (one_file(), Project::new(&[("b.js", SOURCE)]));
    let file = project.root.join("src/a.js");
    symlink(outside.root.join("b.js"), project.root.join("src/b.js")).unwrap();
    symlink(&outside.root, project.root.join("linked")).unwrap();
    fs::hard_link(&file, outside.root.join("hard.js")).unwrap();
    fs::set_permissions(&file, fs::Permissions::from_mode(0o555)).unwrap();
    let before = fs::metadata(&file).unwrap();
    project.run(&["inject", "**/*.js", "linked/b.js"]).exits(0).says("into 1 file");
    assert_eq!([outside.read("b.js"), outside.read("hard.js")], [SOURCE; 2]);
    project.run(&["restore"]).exits(0);
    let after = fs::metadata(&file).unwrap();
    assert_eq!((after.ino(), after.mode(), after.nlink()), (before.ino(), before.mode(), 2));
    assert!(!project.root.join(".flake-monster").exists());
}

#[test]
fn the_default_scope_is_every_source_that_git_does_not_ignore() {
    let taken = ["index.js", "lib/deep/a.ts", "scripts/[id].jsx"];
    let left = [
        "test/a.js",
        "lib/a.spec.js",
        "vite.config.js",
        "a.min.js",
        "lib/dist/a.js",
        "node_modules/a/a.js",
        "ignored/a.js",
        "lib/a.d.ts",
    ];
    let project = Project::new(&[(".gitignore", "ignored\n"), ("broken.js", "async function f(a b) {}")]);
    project.write("mine.js", format!("{SOURCE}// flake-monster-ignore-file"));
    taken.iter().chain(&left).for_each(|path| project.write(path, SOURCE));
    let injected =
        || taken.iter().chain(&left).filter(|path| project.read(path) != SOURCE).copied().collect::<Vec<_>>();
    project.run(&["inject"]).exits(0).says("skipped: broken.js: it cannot be parsed").says("skipped: mine.js");
    assert_eq!(injected(), taken);
    project.run(&["inject", "*.js", "test", "scripts/[id].jsx", "-e", "*.min.js", "vite.*"]).exits(0);
    assert_eq!(injected(), ["index.js", "scripts/[id].jsx", "test/a.js"]);
}

#[test]
fn recovery_lists_traces_and_needs_consent() {
    let old = "import { __FlakeMonster__ } from './flake-monster.runtime.js';\nasync function f() {\n  // @flake-monster[jt92-se2j!] v1\n  a(); await __FlakeMonster__(3); b();\n}\n";
    let project = Project::new(&[("a.js", old), ("flake-monster.runtime.js", "export const __FlakeMonster__ = 1;")]);
    let listed =
        project.run(&["restore", "--recover"]).exits(0).says("L1 [import]").says("L3 [stamp]").says("L4 [ident]");
    listed.says("after:  a(); b();").says("Total: 3 traces");
    assert_eq!(project.read("a.js"), old);
    project.run(&["restore", "--recover", "--yes"]).exits(0);
    assert_eq!(
        project.snapshot().into_iter().collect::<Vec<_>>(),
        [("a.js".into(), b"async function f() {\n  a(); b();\n}\n".to_vec())]
    );
}

#[test]
fn a_call_that_cannot_be_separated_keeps_its_function_and_is_named() {
    let project = one_file();
    project.run(&["inject"]).exits(0);
    project.write(
        "src/a.js",
        project.read("src/a.js").replace("  return", "  if (a) await __FlakeMonster__(1);\n  return"),
    );
    project.run(&["restore"]).exits(1).says("traces remain in src/a.js");
    project.shell("node -e \"import('./src/a.js').then((m) => m.load({ a: () => 1, b: () => 2 }))\"").exits(0);
}

#[test]
fn what_version_1_stored_still_opens() {
    for journal in [true, false] {
        let project = Project::fixture("stored/v1/injected");
        if journal {
            fs::rename(project.root.join("state"), project.root.join(".flake-monster")).unwrap();
        }
        project.run(&["restore"]).exits(0).says("Restored 1 file");
        assert_eq!(
            project.read("profile.mjs"),
            fs::read_to_string(in_repository("fixtures/stored/v1/original.mjs")).unwrap()
        );
    }
    let report = in_repository("fixtures/stored/v1/report.json");
    let stored: serde_json::Value = serde_json::from_slice(&fs::read(&report).unwrap()).unwrap();
    let opened = Project::new(&[]).run(&["report", "--json", report.to_str().unwrap()]).exits(1).json();
    assert!(keeps(&opened["findings"], &stored["findings"]), "{opened:#}");
}

/// Whether `new` has all that `old` has. It may have more fields.
fn keeps(new: &serde_json::Value, old: &serde_json::Value) -> bool {
    use serde_json::Value::{Array, Object};
    match (new, old) {
        (Object(new), Object(old)) => old.iter().all(|(key, old)| new.get(key).is_some_and(|new| keeps(new, old))),
        (Array(new), Array(old)) => new.len() == old.len() && new.iter().zip(old).all(|(new, old)| keeps(new, old)),
        _ => new == old,
    }
}

#[test]
fn an_emptied_file_stays_empty_and_its_text_is_kept() {
    let project = one_file();
    project.run(&["inject"]).exits(0);
    project.write("src/a.js", "");
    project.run(&["restore"]).exits(0).says(".flake-monster/kept/src/a.js.kept-1");
    assert_eq!([project.read("src/a.js"), project.read(".flake-monster/kept/src/a.js.kept-1")], ["", SOURCE]);
}

#[test]
fn a_file_that_a_power_cut_emptied_gets_its_text_back() {
    let project = one_file();
    project.run(&["inject"]).exits(0);
    let file = open_to_append(&project, "src/a.js");
    let written = file.metadata().unwrap().modified().unwrap();
    file.set_len(0).and_then(|()| file.set_modified(written)).unwrap();
    drop(file);
    project.run(&["restore"]).exits(0);
    assert_eq!(project.read("src/a.js"), SOURCE);
}

#[test]
fn edits_through_two_names_of_one_file_are_both_kept() {
    // The first name gets delays too, and the second does not.
    for other in ["src/b.js", "src/b.txt"] {
        let project = one_file();
        fs::hard_link(project.root.join("src/a.js"), project.root.join(other)).unwrap();
        project.run(&["inject"]).exits(0);
        edit(&project, "src/a.js", "api.a()", "api.a(1)");
        edit(&project, other, "load", "read");
        project.run(&["restore"]).exits(0).says("your edits were kept");
        let both = SOURCE.replace("api.a()", "api.a(1)").replace("load", "read");
        assert_eq!([project.read("src/a.js"), project.read(other)], [both.as_str(); 2], "{other}");
        assert_eq!(fs::metadata(project.root.join(other)).unwrap().nlink(), 2, "{other}");
    }
}

#[test]
fn two_names_that_change_one_line_each_keep_their_own_edit() {
    let project = one_file();
    fs::hard_link(project.root.join("src/a.js"), project.root.join("b.txt")).unwrap();
    project.run(&["inject"]).exits(0);
    edit(&project, "src/a.js", "load", "fetch");
    edit(&project, "b.txt", "load", "read");
    project.run(&["restore"]).exits(0).says("another version of it is kept");
    assert_eq!(
        [project.read("src/a.js"), project.read("b.txt")],
        ["fetch", "read"].map(|name| SOURCE.replace("load", name))
    );
}

#[test]
#[cfg(target_os = "linux")]
fn a_file_that_is_open_for_writing_is_not_swapped() {
    let project = one_file();
    let mut editor = open_to_append(&project, "src/a.js");
    project.run(&["inject"]);
    editor.write_all(b"// one\n").unwrap();
    drop(editor);
    assert_eq!(project.read("src/a.js"), format!("{SOURCE}// one\n"));

    project.run(&["inject"]).exits(0);
    let mut editor = open_to_append(&project, "src/a.js");
    project.run(&["restore"]).exits(2).says("src/a.js may still hold delays").says("open for writing");
    editor.write_all(b"// two\n").unwrap();
    drop(editor);
    project.run(&["restore"]).exits(0);
    assert_eq!(project.read("src/a.js"), format!("{SOURCE}// one\n// two\n"));
}

#[test]
fn a_late_write_to_the_original_is_merged() {
    let project = one_file();
    project.run(&["inject"]).exits(0);
    project
        .shell("echo '// late' >> .flake-monster/saved/$(ls .flake-monster/saved); echo '// later' >> src/a.js")
        .exits(0);
    project.run(&["restore"]).exits(0);
    assert_eq!(project.read("src/a.js"), format!("{SOURCE}// late\n// later\n"));
}

#[test]
fn copies_and_moved_files_are_cleaned_or_named() {
    let project = one_file();
    project.run(&["inject"]).exits(0);
    project.shell("cp -p src/a.js copy.mjs && cp src/a.js a.js.bak && mv src lib").exits(0);
    project.run(&["restore"]).exits(1).says("copy.mjs, lib/a.js").says("publish: a.js.bak");
    assert_eq!([project.read("copy.mjs"), project.read("lib/a.js")], [SOURCE; 2]);
}

#[test]
fn restore_keeps_to_the_folder_that_it_is_given() {
    let project = one_file();
    project.write("lib/b.js", SOURCE);
    project.run(&["inject"]).exits(0);
    project.run(&["restore", "--dir", "src"]).exits(0).says("Restored 1 file").says("outside that folder, in lib/b.js");
    assert!(project.read("src/a.js") == SOURCE && project.read("lib/b.js") != SOURCE);
    project.run(&["restore"]).exits(0);
    assert_eq!(project.read("lib/b.js"), SOURCE);
}

#[test]
fn recovery_reads_the_journal_too() {
    let project = Project::new(&[("package.json", "{}"), ("node_modules/a/a.js", SOURCE)]);
    project.run(&["inject", "node_modules/a/a.js"]).exits(0);
    project.run(&["restore", "--recover", "--yes"]).exits(0).says("Restored 1 file");
    assert_eq!(project.read("node_modules/a/a.js"), SOURCE);
}
