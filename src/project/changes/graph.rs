//! Which of a project's files may load which. A file answers to several names, and a mention asks for some.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use rayon::prelude::*;
use serde_json::Value;

use super::{
    mentions::{self, Mention},
    roles,
};
use crate::model::{is_code_path, is_test_path};

/// Packages whose tests act on a page, which may have been built from any source.
const BROWSER_DRIVERS: [&str; 7] = ["playwright", "puppeteer", "cypress", "webdriver", "@wdio", "testcafe", "selenium"];

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Name {
    /// From the root, with or without its extension.
    Path(String),
    /// The end of such a path, which is all that an alias tells.
    Tail(String),
    /// Any file below this folder.
    Folder(String),
    /// Any fixture below a folder whose path ends so.
    FixtureFolder(String),
    /// Any source of the package in this folder.
    Package(String),
    Browser,
}

pub(super) struct Graph<'f> {
    /// The folder of each of the project's own packages, with its name.
    packages: BTreeMap<&'f str, String>,
    installed: HashSet<String>,
    answered: HashSet<Name>,
    askers: HashMap<Name, Vec<&'f str>>,
}

impl<'f> Graph<'f> {
    /// `texts` has every file, and an empty text for one that is deleted or is neither code nor settings.
    pub fn new(texts: &'f BTreeMap<String, String>) -> Graph<'f> {
        let (mut packages, mut installed) = (BTreeMap::new(), HashSet::new());
        for (path, text) in texts.iter().filter(|(path, _)| roles::name_of(path) == "package.json") {
            let manifest: Value = serde_json::from_str(text.trim_start_matches('\u{feff}')).unwrap_or_default();
            packages.insert(folder_of(path), manifest["name"].as_str().unwrap_or_default().to_owned());
            let lists = ["dependencies", "devDependencies"].into_iter().filter_map(|key| manifest[key].as_object());
            installed.extend(lists.flat_map(|list| list.keys().cloned()));
        }
        let mut graph = Graph { packages, installed, answered: HashSet::new(), askers: HashMap::new() };
        graph.answered = texts.keys().flat_map(|path| graph.names_of(path)).chain([Name::Browser]).collect();
        let asked: Vec<_> = texts.par_iter().map(|(path, text)| (path, graph.asked_by(path, text))).collect();
        for (path, names) in asked {
            names.into_iter().for_each(|name| graph.askers.entry(name).or_default().push(path));
        }
        graph
    }

    /// `files`, and all the code that may load one of them, however indirectly.
    pub fn reaching(&self, files: impl IntoIterator<Item = &'f str>) -> BTreeSet<&'f str> {
        let mut found: BTreeSet<_> = files.into_iter().collect();
        let (mut unread, mut followed) = (Vec::from_iter(found.clone()), HashSet::new());
        while let Some(file) = unread.pop() {
            let names = self.names_of(file).into_iter().filter(|name| followed.insert(name.clone()));
            let askers = names.flat_map(|name| self.askers.get(&name)).flatten().copied();
            unread.extend(askers.filter(|asker| is_code_path(asker) && found.insert(asker)));
        }
        found
    }

    pub fn reaching_a_browser(&self) -> BTreeSet<&'f str> {
        self.reaching(self.askers.get(&Name::Browser).into_iter().flatten().copied().filter(|file| is_code_path(file)))
    }

    /// Whether settings name this very file, and not just a folder that holds it.
    pub fn is_named_by_settings(&self, file: &str) -> bool {
        let names = self.names_of(file).into_iter().filter(|name| matches!(name, Name::Path(_) | Name::Tail(_)));
        names.flat_map(|name| self.askers.get(&name)).flatten().any(|asker| *asker != file && roles::is_settings(asker))
    }

    fn package_of(&self, path: &str) -> String {
        folders_above(path).find(|folder| self.packages.contains_key(folder)).unwrap_or_default().into()
    }

    fn names_of(&self, path: &str) -> Vec<Name> {
        let stem = stem_of(path);
        let as_a_folder = ["index", "__init__"].contains(&roles::name_of(stem)).then(|| folder_of(path));
        let spellings = || [path, stem].into_iter().chain(as_a_folder);
        let mut names: Vec<_> = spellings().map(|one| Name::Path(one.into())).collect();
        names.extend(spellings().flat_map(tails_of).map(|tail| Name::Tail(tail.into())));
        let folders = folders_above(path).filter(|folder| !folder.is_empty() || is_code_path(path));
        names.extend(folders.map(|folder| Name::Folder(folder.into())));
        if roles::is_fixture(path) {
            let folders = folders_above(path).filter(|folder| roles::is_fixture(&format!("{folder}/.")));
            names.extend(folders.flat_map(tails_of).map(|tail| Name::FixtureFolder(tail.into())));
        }
        names.extend((is_code_path(path) && !is_test_path(path)).then(|| Name::Package(self.package_of(path))));
        names
    }

    fn asked_by(&self, path: &str, text: &str) -> HashSet<Name> {
        let (mut names, is_settings) = (Vec::new(), roles::is_settings(path));
        for mention in mentions::of(path, text) {
            match mention {
                Mention::Import(name) if is_relative(name) => names.extend(self.relative_import(path, name)),
                Mention::Import(name) => names.extend(self.bare_import(name)),
                Mention::PythonImport(name) if is_relative(&name) => names.push(Name::Path(joined(path, &name))),
                Mention::PythonImport(name) => names.push(Name::Tail(name)),
                Mention::Word(word) if is_settings => names.extend(word_in_settings(path, word)),
                Mention::Word(word) => names.extend(word_in(path, word)),
            }
        }
        if path.ends_with(".py") {
            names.extend(folders_above(path).map(|folder| Name::Path(joined(&format!("{folder}/."), "conftest.py"))));
        }
        names.extend(roles::name_of(path).contains(".cy.").then_some(Name::Browser));
        names.into_iter().filter(|name| self.answered.contains(name)).collect()
    }

    /// A test may load a package's entry, or its build, and either can hold any of its sources.
    fn relative_import(&self, from: &str, name: &str) -> Vec<Name> {
        let path = joined(from, name);
        let mut names: Vec<_> = spellings_of(&path).map(|one| Name::Path(one.into())).collect();
        let package = self.package_of(&format!("{path}/."));
        let is_unknown = !names.iter().any(|name| self.answered.contains(name));
        let is_from_outside = is_test_path(from) || package != self.package_of(from);
        names.extend((package == path || is_unknown && is_from_outside).then_some(Name::Package(package)));
        names
    }

    fn bare_import(&self, name: &str) -> Vec<Name> {
        let parts = if name.starts_with('@') { 2 } else { 1 };
        let package = name.split('/').take(parts).collect::<Vec<_>>().join("/");
        let own = self.packages.iter().filter(|(_, own)| **own == package);
        let mut names: Vec<_> = own.map(|(folder, _)| Name::Package((*folder).into())).collect();
        if BROWSER_DRIVERS.iter().any(|driver| package.contains(driver)) {
            names.push(Name::Browser);
        } else if names.is_empty() && !self.installed.contains(&package) {
            let plain = name.trim_start_matches(['@', '~', '#', '$', '/']);
            let past_an_alias = plain.split_once('/').filter(|_| !name[1..].starts_with('/')).map(|(_, rest)| rest);
            let tails = || [plain].into_iter().chain(past_an_alias);
            let of = |tail: &str| Vec::from_iter(spellings_of(tail).map(|one| Name::Tail(one.into())));
            names =
                tails().map(of).find(|names| names.iter().any(|name| self.answered.contains(name))).unwrap_or_default();
        }
        names
    }
}

/// A path that is put together as the code runs stands for all in the folder that its fixed start names.
fn word_in(from: &str, word: &str) -> Vec<Name> {
    let fixed = word.split(['*', '$', '{']).next().unwrap_or(word);
    let path = if fixed == word { word } else { fixed.rsplit_once('/').map_or("", |(folder, _)| folder) };
    if is_relative(path) {
        return vec![Name::Path(joined(from, path)), Name::Folder(joined(from, path))];
    }
    let file = word.trim_matches('.').contains(['.', '/']).then(|| Name::Tail(end_of(word).into()));
    file.into_iter().chain([Name::FixtureFolder(path.trim_matches('/').into())]).collect()
}

/// Settings name many folders that they do not load, and an entry such as `index.js` by its whole path.
fn word_in_settings(from: &str, word: &str) -> Vec<Name> {
    let end = end_of(word);
    let tail = (end.contains('/') || end.to_lowercase().contains("setup")).then(|| Name::Tail(end.into()));
    [Name::Path(joined(from, if is_relative(word) { word } else { end }))].into_iter().chain(tail).collect()
}

/// What follows `${folder}` or `<rootDir>`.
fn end_of(word: &str) -> &str {
    word.rsplit(['}', '>']).next().unwrap_or(word).trim_start_matches(['.', '/'])
}

fn is_relative(name: &str) -> bool {
    [".", ".."].contains(&name.split('/').next().unwrap_or_default())
}

/// TypeScript imports `a.ts` as `a.js`.
fn spellings_of(path: &str) -> impl Iterator<Item = &str> {
    [path].into_iter().chain(is_code_path(path).then(|| stem_of(path)))
}

fn stem_of(path: &str) -> &str {
    path.rsplit_once('.').filter(|(_, ending)| !ending.contains('/')).map_or(path, |(stem, _)| stem)
}

fn folder_of(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(folder, _)| folder)
}

/// The nearest first, down to the root, which is empty.
fn folders_above(path: &str) -> impl Iterator<Item = &str> {
    path.rmatch_indices('/').map(|(at, _)| &path[..at]).chain((!path.starts_with("../")).then_some(""))
}

fn tails_of(path: &str) -> impl Iterator<Item = &str> {
    [path].into_iter().chain(path.match_indices('/').map(|(at, _)| &path[at + 1..])).filter(|tail| !tail.is_empty())
}

/// `name` as the file `from` means it.
fn joined(from: &str, name: &str) -> String {
    let mut parts: Vec<&str> = Vec::new();
    for part in folder_of(from).split('/').chain(name.split('/')).filter(|part| !["", "."].contains(part)) {
        match parts.last() {
            Some(last) if part == ".." && *last != ".." => drop(parts.pop()),
            _ => parts.push(part),
        }
    }
    parts.join("/")
}
