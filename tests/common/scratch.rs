//! Scratch projects, and the test runners that they use.
#![allow(dead_code, reason = "each test file uses a part")]

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
    process::Command,
    sync::LazyLock,
};

use tempfile::TempDir;

pub fn in_repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// The `node_modules` of `tests/tools`, installed on first use.
pub fn tools() -> &'static Path {
    static INSTALLED: LazyLock<PathBuf> = LazyLock::new(|| {
        let folder = in_repository("tests/tools");
        let lock = fs::File::open(folder.join("package.json")).unwrap();
        lock.lock().unwrap();
        let (wanted, marker) =
            (fs::read(folder.join("package-lock.json")).unwrap(), folder.join("node_modules/.installed-lock"));
        if fs::read(&marker).ok().as_ref() != Some(&wanted) {
            let status = Command::new("npm").args(["ci", "--ignore-scripts", "--silent"]).current_dir(&folder).status();
            assert!(status.expect("the tests need Node.js and npm").success(), "`npm ci` failed in tests/tools");
            fs::write(marker, wanted).unwrap();
        }
        folder.join("node_modules")
    });
    &INSTALLED
}

pub struct Project {
    pub root: PathBuf,
    _holder: TempDir,
}

impl Project {
    pub fn new(files: &[(&str, &str)]) -> Project {
        let holder = tempfile::tempdir().unwrap();
        let project = Project { root: holder.path().canonicalize().unwrap().join("the project"), _holder: holder };
        fs::create_dir(&project.root).unwrap();
        files.iter().for_each(|(path, text)| project.write(path, text));
        project
    }

    /// A copy of a folder of `fixtures/`, without its answers.
    pub fn fixture(name: &str) -> Project {
        let project = Project::new(&[]);
        project.overlay(name);
        project
    }

    pub fn overlay(&self, name: &str) {
        for (path, bytes) in files(&in_repository("fixtures").join(name)) {
            if !path.starts_with("fixed") && path != "case.json" {
                self.write(&path, bytes);
            }
        }
    }

    /// Makes every pinned tool a dependency. Caches go in the project's own `node_modules`.
    pub fn with_tools(self) -> Project {
        fs::create_dir_all(self.root.join("node_modules")).unwrap();
        for entry in fs::read_dir(tools()).unwrap().flatten() {
            if entry.file_name() == ".bin" || !entry.file_name().to_string_lossy().starts_with('.') {
                std::os::unix::fs::symlink(entry.path(), self.root.join("node_modules").join(entry.file_name()))
                    .unwrap();
            }
        }
        self
    }

    pub fn write(&self, path: &str, bytes: impl AsRef<[u8]>) {
        fs::create_dir_all(self.root.join(path).parent().unwrap()).unwrap();
        fs::write(self.root.join(path), bytes).unwrap();
    }

    pub fn read(&self, path: &str) -> String {
        String::from_utf8_lossy(&fs::read(self.root.join(path)).unwrap()).into_owned()
    }

    /// Every file's bytes, apart from dependencies and our own folder.
    pub fn snapshot(&self) -> BTreeMap<String, Vec<u8>> {
        files(&self.root)
    }
}

fn files(root: &Path) -> BTreeMap<String, Vec<u8>> {
    let mut walk = ignore::WalkBuilder::new(root);
    walk.standard_filters(false).filter_entry(|entry| {
        !["node_modules", ".flake-monster", ".git"].iter().any(|name| entry.file_name() == *name)
    });
    let files = walk.build().flatten().filter(|entry| entry.file_type().unwrap().is_file());
    files
        .map(|entry| {
            (entry.path().strip_prefix(root).unwrap().to_string_lossy().into_owned(), fs::read(entry.path()).unwrap())
        })
        .collect()
}
