//! Knows which test commands are a project's own, and which this user has run in its checkout.
//!
//! The second list lies in the user's own folder, where no clone or download can put anything.

use std::{
    fs,
    io::{self, Write},
    path::{Path, PathBuf},
};

use etcetera::BaseStrategy;

use super::{digest::digest, python, root::manifest};

/// The number is the version of the format: a file for each checkout, with a JSON list of commands.
const FOLDER: &str = "flake-monster/commands-1";
const MOST_REMEMBERED: usize = 100;
const PACKAGE_MANAGERS: [&str; 4] = ["npm", "pnpm", "yarn", "bun"];

/// Each test script of `directory`'s package, as its text and as each package manager starts it.
pub fn own(root: &Path, directory: &Path) -> Vec<String> {
    let is_for_tests = |name: &str| name.split([':', '-', '_']).next() == Some("test");
    let ways = |(name, text): (String, String)| {
        let started = PACKAGE_MANAGERS.map(|manager| [format!("{manager} {name}"), format!("{manager} run {name}")]);
        started.into_iter().flatten().chain([text])
    };
    let pytest = python::is_meant(root, directory).then(|| python::test_command(root, directory));
    scripts(root, directory).into_iter().filter(|(name, _)| is_for_tests(name)).flat_map(ways).chain(pytest).collect()
}

/// The texts of the project that may give a variable its value: its scripts and its `.env` files.
pub fn settings(root: &Path, directory: &Path) -> Vec<String> {
    let folders = directory.ancestors().take_while(|folder| folder.starts_with(root));
    let entries = folders.flat_map(fs::read_dir).flatten().flatten();
    let is_real = |name: &str| {
        name.starts_with(".env") && !["example", "sample", "template"].iter().any(|end| name.ends_with(end))
    };
    let files = entries.filter(|entry| is_real(&entry.file_name().to_string_lossy()) && entry.path().is_file());
    let texts = files.filter_map(|entry| fs::read_to_string(entry.path()).ok());
    texts.chain(scripts(root, directory).into_iter().map(|(_, text)| text)).collect()
}

fn scripts(root: &Path, directory: &Path) -> Vec<(String, String)> {
    let nearest =
        directory.ancestors().take_while(|folder| folder.starts_with(root)).find_map(manifest).unwrap_or_default();
    let scripts = nearest["scripts"].as_object().into_iter().flatten();
    scripts.filter_map(|(name, text)| Some((name.clone(), text.as_str()?.into()))).collect()
}

/// The latest comes first.
pub fn remembered(root: &Path) -> Vec<String> {
    list_of(root).and_then(|file| serde_json::from_slice(&fs::read(file).ok()?).ok()).unwrap_or_default()
}

pub fn remember(root: &Path, command: &str) -> io::Result<()> {
    let earlier = remembered(root).into_iter().filter(|other| other != command);
    let commands: Vec<_> = [command.into()].into_iter().chain(earlier).take(MOST_REMEMBERED).collect();
    let file = list_of(root).ok_or(io::ErrorKind::NotFound)?;
    fs::create_dir_all(file.with_file_name(""))?;
    // Only its owner can read such a file, and a command may hold a secret.
    let mut draft = tempfile::NamedTempFile::new_in(file.with_file_name(""))?;
    draft.write_all(&serde_json::to_vec(&commands)?)?;
    Ok(draft.persist(file).map(drop)?)
}

fn list_of(root: &Path) -> Option<PathBuf> {
    let folders = etcetera::choose_base_strategy().ok()?;
    let folder = folders.state_dir().unwrap_or_else(|| folders.cache_dir()).join(FOLDER);
    Some(folder.join(digest(root.as_os_str().as_encoded_bytes())))
}
