use std::{fs::File, os::unix::fs::PermissionsExt, time::Duration};

use super::{inventory::COPIED_BYTES, *};
use crate::process::git;

struct Tree {
    top: PathBuf,
    _holder: tempfile::TempDir,
}

impl Tree {
    /// Each file is an hour old, and `{top}` in its text stands for the tree's own path.
    fn new(files: &[(&str, &str)]) -> Tree {
        let holder = tempfile::tempdir().unwrap();
        let top = dunce::canonicalize(holder.path()).unwrap();
        for (path, text) in files {
            let file = top.join(path);
            fs::create_dir_all(file.parent().unwrap()).unwrap();
            fs::write(&file, text.replace("{top}", &top.to_string_lossy())).unwrap();
            make_old(&file);
        }
        Tree { top, _holder: holder }
    }

    /// The file takes no room.
    fn inflate(&self, path: &str) {
        File::options().write(true).open(self.top.join(path)).unwrap().set_len(COPIED_BYTES + 1).unwrap();
        make_old(&self.top.join(path));
    }

    fn copy(&self, project: &str) -> Workspace {
        Workspace::copy_of(&self.top.join(project)).unwrap()
    }
}

fn make_old(file: &Path) {
    File::open(file).unwrap().set_modified(SystemTime::now() - Duration::from_secs(3600)).unwrap();
}

fn read(path: PathBuf) -> String {
    fs::read_to_string(path).unwrap()
}

fn run_git(folder: &Path, line: &str) -> String {
    let args: Vec<_> = "-c user.name=a -c user.email=a@example.com".split(' ').chain(line.split(' ')).collect();
    let output = git(folder, &args).unwrap();
    assert!(output.success, "{}", output.stderr);
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn a_huge_folder_is_lent_and_a_small_one_beside_it_is_copied() {
    let files = ["huge/blob", "huge/small", "data/test.db", "node_modules/a/blob", "node_modules/.prisma/client.js"];
    let tree = Tree::new(&[&files.map(|file| (file, "x"))[..], &[(".gitignore", "huge\ndata\n")]].concat());
    [files[0], files[3]].iter().for_each(|file| tree.inflate(file));
    let workspace = Workspace::copy_of(&tree.top).unwrap();
    let is_lent = |file| workspace.loans.files.contains_key(&workspace.root.join(file));
    assert_eq!(files.map(is_lent), [true, true, false, true, false]);
    let time = |root: &Path| fs::metadata(root.join(files[2])).unwrap().modified().unwrap();
    assert_eq!(time(&workspace.root), time(&tree.top));
}

#[test]
fn a_write_that_reaches_the_user_is_named() {
    let files = ["app/node_modules/a/large", "node_modules/b/above", "store/linked"];
    let tree = Tree::new(&files.map(|file| (file, "")));
    tree.inflate(files[0]);
    system::symlink(&tree.top.join("store"), &tree.top.join("app/data")).unwrap();
    let mut workspace = tree.copy("app");
    assert_eq!(workspace.changed_originals().len(), 0);

    workspace.made -= Duration::from_secs(60);
    make_old(&tree.top.join("node_modules"));
    for file in ["node_modules/a/large", "../node_modules/b/above", "data/linked"] {
        fs::write(workspace.root.join(file), "written").unwrap();
    }
    let outside = [files[1], files[2]].map(|file| tree.top.join(file).display().to_string());
    let shared = workspace.lender.shares().then(|| "node_modules/a/large".to_owned());
    assert_eq!(workspace.changed_originals(), outside.into_iter().chain(shared).collect());
}

#[test]
fn rewinding_undoes_every_kind_of_change() {
    let files = ["a.txt", "gone/b.txt", "kept.js", "mode.sh", "node_modules/big/blob", "node_modules/big/c.js"];
    let tree = Tree::new(&files.map(|file| (file, "old")));
    tree.inflate(files[4]);
    let mut workspace = Workspace::copy_of(&tree.top).unwrap();
    let (root, temp) = (workspace.root.clone(), workspace.holder.temp());
    fs::write(root.join("built.js"), "old").unwrap();
    workspace.take_checkpoint().unwrap();

    for _ in 0..2 {
        ["a.txt", "kept.js", "built.js", "added.txt"]
            .iter()
            .for_each(|file| fs::write(root.join(file), "new").unwrap());
        ["rates.json", "jest_0"].iter().for_each(|file| fs::write(temp.join(file), "new").unwrap());
        fs::remove_dir_all(root.join("gone")).unwrap();
        system::symlink(&tree.top.join("node_modules"), &root.join("gone")).unwrap();
        fs::remove_file(root.join(files[5])).unwrap();
        fs::set_permissions(root.join("mode.sh"), fs::Permissions::from_mode(0o700)).unwrap();

        assert!(workspace.rewind(&|path| path == "kept.js").unwrap().contains("a.txt"));
        let texts = ["a.txt", "built.js", "gone/b.txt", files[5], "kept.js"].map(|file| read(root.join(file)));
        assert_eq!(texts, ["old", "old", "old", "old", "new"]);
        let added = [root.join("added.txt"), temp.join("rates.json"), temp.join("jest_0")];
        assert_eq!(added.map(|path| path.exists()), [false, false, true]);
        let mode = |root: &Path| fs::metadata(root.join("mode.sh")).unwrap().permissions();
        assert_eq!((mode(&root), read(tree.top.join(files[5]))), (mode(&tree.top), "old".into()));
    }
}

#[test]
fn what_installers_wrote_leads_into_the_copy() {
    let records = [".venv/bin/pytest", ".venv/lib/site-packages/app.pth", "node_modules/.bin/jest"];
    let others = [(".venv/pyvenv.cfg", ""), ("notes.txt", "{top}/src")];
    let tree = Tree::new(&[&records.map(|file| (file, "{top}/src {top}-old"))[..], &others].concat());
    let workspace = Workspace::copy_of(&tree.top).unwrap();
    for file in records {
        assert_eq!(
            read(workspace.root.join(file)),
            format!("{}/src {}-old", workspace.root.display(), tree.top.display())
        );
    }
    assert_eq!(read(workspace.root.join("notes.txt")), read(tree.top.join("notes.txt")));
}

#[test]
fn a_package_of_a_linked_work_tree_gets_its_neighbours_and_git_data_of_its_own() {
    let tree = Tree::new(&[("main/web/package.json", "{}"), ("main/schema.json", "shared")]);
    for line in ["init -q", "add .", "commit -qm start", "worktree add -q ../linked"] {
        run_git(&tree.top.join("main"), line);
    }
    let workspace = tree.copy("linked/web");
    assert_eq!(read(workspace.root.join("../schema.json")), "shared");
    run_git(&workspace.root, "commit -qm second --allow-empty");
    let subjects = |folder: &Path| run_git(folder, "log --format=%s");
    assert_eq!([subjects(&workspace.root), subjects(&tree.top.join("linked"))], ["second\nstart\n", "start\n"]);
}

#[test]
fn only_a_copy_that_nobody_holds_or_keeps_is_removed_as_abandoned() {
    let place = Tree::new(&[("fm-users-own/file", "")]);
    let (held, kept) = (Holder::create(&place.top).unwrap(), Holder::create(&place.top).unwrap());
    let paths = [held.path.clone(), kept.path.clone(), place.top.join("fm-users-own"), place.top.join("fm-killed")];
    kept.keep();
    fs::create_dir_all(paths[3].join("in")).and_then(|()| system::make_private(&paths[3])).unwrap();
    fs::write(paths[3].join("flake-monster-claim-1"), "").unwrap();
    holder::remove_abandoned_in(&place.top);
    assert_eq!(paths.each_ref().map(|path| path.exists()), [true, true, true, false]);
    drop(held);
    assert!(!paths[0].exists());
}

#[test]
fn a_failure_for_want_of_the_users_own_place_is_explained() {
    let tree = Tree::new(&[("app/package.json", "{}"), ("beside/data.json", "")]);
    let workspace = tree.copy("app");
    let gap = |output: String| workspace.gap_shown_by(&output, "");
    let needed = Some(format!("they need {}/beside/data.json, which the copy lacks", tree.top.display()));
    assert_eq!(gap("ENOENT: open '../beside/data.json'".into()), needed);
    assert_eq!(gap(format!("cat: {}/beside/data.json: missing", workspace.holder.trees().display())), needed);
    assert!(gap(format!("expected {}/app", tree.top.display())).unwrap().contains("the copy is elsewhere"));
    assert_eq!(gap(format!("at {}/a.js:1:1, open '../nothing'", workspace.root.display())), None);
}
