//! Finds the project's root, and the package that a file belongs to.

use std::{
    collections::HashMap,
    fs,
    path::{Component, Path, PathBuf},
};

use serde_json::Value;

pub(super) fn manifest(folder: &Path) -> Option<Value> {
    let text = fs::read_to_string(folder.join("package.json")).ok()?;
    Some(serde_json::from_str(text.trim_start_matches('\u{feff}')).unwrap_or_default())
}

/// The package manager's workspace root, else the folder of the nearest `package.json`, else that of the nearest
/// Python manifest, else `directory`.
pub fn find_root(directory: &Path) -> PathBuf {
    let is_workspace = |folder: &&Path| {
        folder.join("pnpm-workspace.yaml").is_file()
            || manifest(folder).is_some_and(|json| !json["workspaces"].is_null())
    };
    let top =
        directory.ancestors().position(|folder| folder.join(".git").exists()).map_or(usize::MAX, |depth| depth + 1);
    let folders = || directory.ancestors().take(top);
    let root = folders().find(is_workspace).or_else(|| folders().find(|folder| folder.join("package.json").is_file()));
    root.or_else(|| folders().find(|folder| super::python::has_manifest(folder))).unwrap_or(directory).to_owned()
}

/// `path` from `root`, with `/`; nothing if it lies outside.
pub fn relative(root: &Path, path: &Path) -> Option<String> {
    let parts: Option<Vec<_>> = path.strip_prefix(root).ok()?.iter().map(|part| part.to_str()).collect();
    Some(parts?.join("/"))
}

/// `path` with each `..` resolved by its text alone, so it need not exist.
pub fn without_dots(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for part in path.components() {
        match part {
            Component::ParentDir => drop(plain.pop()),
            other => plain.push(other),
        }
    }
    plain
}

/// The nearest `package.json` of each file, read once.
pub struct Packages<'a> {
    root: &'a Path,
    manifests: HashMap<String, Option<Value>>,
}

impl<'a> Packages<'a> {
    pub fn new(root: &'a Path) -> Self {
        Packages { root, manifests: HashMap::new() }
    }

    /// The folder of the package that holds `file`, `.` for the root, and whether its files are ES modules.
    pub fn of(&mut self, file: &str) -> (String, bool) {
        let folders = file.rmatch_indices('/').map(|(slash, _)| &file[..slash]).chain(["."]);
        for folder in folders {
            if let Some(json) = self.manifests.entry(folder.into()).or_insert_with(|| manifest(&self.root.join(folder)))
            {
                return (folder.into(), json["type"] == "module");
            }
        }
        (".".into(), false)
    }

    /// Whether any package seen so far depends on one whose name holds any of `words`.
    pub fn depend_on(&mut self, words: &[&str]) -> bool {
        self.of("");
        let lists =
            self.manifests.values().flatten().flat_map(|json| [&json["dependencies"], &json["devDependencies"]]);
        lists
            .filter_map(Value::as_object)
            .flat_map(|list| list.keys())
            .any(|name| words.iter().any(|word| name.contains(word)))
    }
}
