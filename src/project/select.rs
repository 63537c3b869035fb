//! Chooses the files that get delays. Links are never followed, so each is inside the project.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

use anyhow::Result;
use globset::{GlobBuilder, GlobSet, GlobSetBuilder};

use super::{relative, siblings};
use crate::{
    instrument::language_of,
    model::{Recipe, STATE_DIR, is_test_path, usage},
    process::git,
};

/// Left out at any depth, unless a glob names them.
const FOREIGN: &[&str] = &["node_modules", ".git", ".yarn", STATE_DIR, "__pycache__", ".tox"];
/// Left out at the top of a package, unless a glob names them. Elsewhere, as in `src/coverage`, they are sources.
const OUTPUT: &[&str] = &["build", "coverage"];

#[derive(Debug, Default)]
pub struct Selected {
    pub sources: Vec<String>,
    /// Tests that get no delays. Their calls and their I/O still count.
    pub tests: Vec<String>,
    /// Globs that matched nothing, while others did.
    pub unmatched: Vec<String>,
}

pub fn files(root: &Path, recipe: &Recipe) -> Result<Selected> {
    among(root, recipe, not_ignored(root, &recipe.directory))
}

/// The same, with the files of the monorepo's other packages that the tests can load.
pub fn files_with_siblings(root: &Path, recipe: &Recipe) -> Result<Selected> {
    let mut candidates = not_ignored(root, &recipe.directory);
    if !recipe.directory.is_empty() && recipe.include.is_empty() {
        let all = not_ignored(root, "");
        let folders = siblings::of(root, &all, &recipe.directory);
        candidates.extend(all.iter().filter(|path| folders.iter().any(|folder| path.starts_with(folder))).cloned());
    }
    among(root, recipe, candidates)
}

fn among(root: &Path, recipe: &Recipe, candidates: BTreeSet<String>) -> Result<Selected> {
    let excluded = exclusions(&recipe.exclude)?;
    let wanted = |path: &String| language_of(path).is_some() && !excluded.is_match(path);
    let (tests, others): (Vec<_>, Vec<_>) = candidates.into_iter().filter(wanted).partition(|path| is_test(root, path));
    if recipe.include.is_empty() {
        let incidental = |path: &String| language_of(path).is_some_and(|language| language.is_incidental(path));
        return Ok(Selected {
            sources: others.into_iter().filter(|path| !incidental(path)).collect(),
            tests,
            unmatched: Vec::new(),
        });
    }
    let (negated, globs): (Vec<_>, Vec<_>) = recipe.include.iter().partition(|glob| glob.starts_with('!'));
    let negated = exclusions(&negated.iter().map(|glob| glob[1..].to_owned()).collect::<Vec<_>>())?;
    let (mut sources, mut unmatched) = (BTreeSet::new(), Vec::new());
    for glob in globs {
        let found: Vec<_> =
            matching(root, glob)?.into_iter().filter(|path| wanted(path) && !negated.is_match(path)).collect();
        unmatched.extend(found.is_empty().then(|| glob.clone()));
        sources.extend(found);
    }
    if sources.is_empty() {
        let globs = recipe.include.join(", ");
        return Err(usage(
            format!("no JavaScript or TypeScript file matches {globs}"),
            "check the glob, and quote it to keep it from the shell",
        ));
    }
    let tests = tests.into_iter().filter(|path| !sources.contains(path)).collect();
    Ok(Selected { sources: sources.into_iter().collect(), tests, unmatched })
}

/// Tells whether a file that the tests load is code which the user would expect us to disturb, whether or not we can.
pub fn source_filter(root: &Path, recipe: &Recipe) -> impl Fn(&str) -> bool {
    const OTHER_LANGUAGES: [&str; 9] = ["astro", "civet", "coffee", "es6", "gjs", "gts", "marko", "mdx", "riot"];
    let excluded = exclusions(&recipe.exclude).unwrap_or_default();
    move |path| {
        let is_foreign = || path.rsplit_once('.').is_some_and(|(_, ending)| OTHER_LANGUAGES.contains(&ending));
        let is_code = language_of(path).map_or_else(is_foreign, |language| !language.is_incidental(path));
        let is_left_out = !recipe.include.is_empty() || excluded.is_match(path) || is_test(root, path);
        is_code && !is_left_out && root.join(path).is_file()
    }
}

fn is_package(root: &Path, folder: &Path) -> bool {
    folder == root || folder.join("package.json").is_file()
}

/// Whether `folder` is one of a monorepo's packages, such as `packages/dist`.
fn is_member(root: &Path, folder: &Path) -> bool {
    is_package(root, folder) && folder.parent().is_some_and(|parent| !is_package(root, parent))
}

fn is_output(root: &Path, folder: &Path) -> bool {
    let at_the_top = || folder.parent().is_some_and(|parent| is_package(root, parent));
    folder.ends_with("dist") && !is_member(root, folder)
        || OUTPUT.iter().any(|name| folder.ends_with(name)) && at_the_top()
}

/// A package such as `packages/spec` is not made of tests by its name. A package within a package's tests is.
fn is_test(root: &Path, path: &str) -> bool {
    let folders = || path.match_indices('/').map(|(at, _)| (at, root.join(&path[..at])));
    let member = || {
        folders()
            .find(|(at, _)| is_test_path(&format!("{}/a.js", &path[..*at])))
            .filter(|(_, folder)| is_member(root, folder))
    };
    is_test_path(path) && member().is_none_or(|(at, _)| is_test_path(&path[at + 1..]))
}

/// Every file below `directory` that git does not ignore, outside generated folders, Python's environments and other
/// repositories.
pub fn not_ignored(root: &Path, directory: &str) -> BTreeSet<String> {
    let in_git = root.ancestors().any(|folder| folder.join(".git").exists());
    let mut walk = ignore::WalkBuilder::new(root.join(directory));
    let top = root.to_owned();
    walk.hidden(false).ignore(false).require_git(in_git).parents(in_git).filter_entry(move |entry| {
        !entry.file_type().is_some_and(|kind| kind.is_dir()) || !is_passed_by(&top, entry.path())
    });
    let files = walk.build().flatten().filter(|entry| entry.file_type().is_some_and(|kind| kind.is_file()));
    let tracked = if in_git { tracked_despite_a_pattern(root, &root.join(directory)) } else { Vec::new() };
    files.map(ignore::DirEntry::into_path).chain(tracked).filter_map(|path| relative(root, &path)).collect()
}

fn is_passed_by(root: &Path, folder: &Path) -> bool {
    FOREIGN.iter().any(|name| folder.ends_with(name))
        || is_output(root, folder)
        || [".git", "pyvenv.cfg"].iter().any(|mark| folder.join(mark).exists())
}

/// A pattern such as `index.js`, meant for a built file, does not make git ignore a `src/index.js` that it tracks.
fn tracked_despite_a_pattern(root: &Path, folder: &Path) -> Vec<PathBuf> {
    let Ok(listed) = git(folder, &["ls-files", "-z", "--cached", "--ignored", "--exclude-standard"]) else {
        return Vec::new();
    };
    let is_plain = |path: &PathBuf| {
        let mut between = path.ancestors().skip(1).take_while(|inner| *inner != folder);
        path.is_file()
            && dunce::canonicalize(path).is_ok_and(|real| real == *path)
            && !between.any(|inner| is_passed_by(root, inner))
    };
    String::from_utf8_lossy(&listed.stdout)
        .split_terminator('\0')
        .map(|name| folder.join(name))
        .filter(is_plain)
        .collect()
}

/// The files that `glob` names: a path, everything in a folder, or a pattern from the root.
fn matching(root: &Path, glob: &str) -> Result<Vec<String>> {
    let parts: Vec<_> = glob.split('/').collect();
    let is_pattern = |part: &&str| part.contains(['*', '?', '[', '{']);
    let plain =
        if root.join(glob).exists() { parts.len() } else { parts.iter().position(is_pattern).unwrap_or(parts.len()) };
    let Ok(base) = dunce::canonicalize(root.join(parts[..plain].join("/"))) else { return Ok(Vec::new()) };
    if base.is_file() {
        return Ok(relative(root, &base).into_iter().collect());
    }
    // globwalk reads patterns as .gitignore does, where only a leading slash anchors one.
    let pattern = if plain == parts.len() { "**/*".into() } else { format!("/{}", parts[plain..].join("/")) };
    let is_named = |name: &str| parts.contains(&name) || parts.contains(&"node_modules");
    let skipped = FOREIGN.iter().filter(|name| !is_named(name)).map(|name| format!("!{name}/"));
    let is_built = |file: &Path| {
        let mut folders = file.ancestors().skip(1).take_while(|folder| *folder != base);
        folders.any(|folder| {
            is_output(root, folder) && !is_named(&folder.file_name().unwrap_or_default().to_string_lossy())
        })
    };
    let patterns: Vec<_> = [pattern].into_iter().chain(skipped).collect();
    let walker =
        globwalk::GlobWalkerBuilder::from_patterns(&base, &patterns).file_type(globwalk::FileType::FILE).build();
    let walker = walker
        .map_err(|error| usage(format!("{glob} is not a valid glob: {error}"), "close each bracket and brace"))?;
    Ok(walker
        .flatten()
        .filter(|entry| !is_built(entry.path()))
        .filter_map(|entry| relative(root, entry.path()))
        .collect())
}

/// Each pattern covers what it names and all below it; one with no `/` does so at any depth.
fn exclusions(patterns: &[String]) -> Result<GlobSet> {
    let mut set = GlobSetBuilder::new();
    for pattern in patterns {
        let anchored =
            if pattern.contains('/') { pattern.trim_start_matches("./").to_owned() } else { format!("**/{pattern}") };
        for text in [format!("{anchored}/**"), globset::escape(&anchored), anchored] {
            let glob = GlobBuilder::new(&text).literal_separator(true).build();
            set.add(glob.map_err(|error| {
                usage(format!("{pattern} is not a valid glob: {}", error.kind()), "close each bracket and brace")
            })?);
        }
    }
    Ok(set.build()?)
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn a_file_that_git_tracks_is_not_ignored() {
        let folder = tempfile::tempdir().unwrap();
        let root = dunce::canonicalize(folder.path()).unwrap();
        for (path, text) in [(".gitignore", "index.js"), ("index.js", ""), ("src/index.js", ""), ("dist/index.js", "")]
        {
            fs::create_dir_all(root.join(path).parent().unwrap()).unwrap();
            fs::write(root.join(path), text).unwrap();
        }
        for args in [&["init"][..], &["add", "--force", "src", "dist"]] {
            assert!(git(&root, args).unwrap().success);
        }
        assert_eq!(files(&root, &Recipe::default()).unwrap().sources, ["src/index.js"]);
    }

    #[test]
    fn a_folders_name_hides_only_a_packages_output_and_tests() {
        let sources = ["packages/build/index.js", "packages/spec/src/a.js", "src/coverage/a.js"];
        let tests = ["packages/spec/test/a.js", "test/fixtures/app/a.js", "test/helper.js"];
        let output = ["dist/a.js", "packages/spec/build/a.js", "src/node_modules/a.js"];
        let manifests = ["packages/spec/package.json", "test/package.json", "test/fixtures/app/package.json"];
        let folder = tempfile::tempdir().unwrap();
        let root = dunce::canonicalize(folder.path()).unwrap();
        for path in [sources, tests, output, manifests].concat() {
            fs::create_dir_all(root.join(path).parent().unwrap()).unwrap();
            fs::write(root.join(path), "").unwrap();
        }
        let selected = files(&root, &Recipe::default()).unwrap();
        assert_eq!([selected.sources, selected.tests], [sources, tests]);
        let globbed = files(&root, &Recipe { include: vec!["packages/**".into()], ..Recipe::default() }).unwrap();
        assert_eq!(globbed.sources, [sources[0], sources[1], tests[0]]);
    }
}
