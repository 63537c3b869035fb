//! Finds the other packages of a monorepo that one package's tests can load.

use std::{collections::BTreeSet, fs, path::Path};

use regex::bytes::Regex;

use super::root::manifest;
use crate::{model::is_code_path, syntax::MAX_BYTES};

struct Package<'f> {
    /// With a `/` at its end.
    folder: &'f str,
    /// Matches its name in quotes, or a path that climbs to its folder.
    mention: Regex,
}

/// The folders of the packages that the code and settings in `directory` mention, and of those that they do in turn.
/// That covers a dependency, an alias and a relative import. `files` are all of the project's.
pub fn of<'f>(root: &Path, files: &'f BTreeSet<String>, directory: &str) -> Vec<&'f str> {
    let own = format!("{directory}/");
    let folders = files.iter().filter_map(|path| path.strip_suffix("package.json")).filter(|one| one.ends_with('/'));
    let apart = folders.filter(|folder| !folder.starts_with(&own) && !own.starts_with(folder));
    let mut others: Vec<_> = apart.filter_map(|folder| package(root, folder)).collect();

    let (mut found, mut unread) = (Vec::new(), vec![own.as_str()]);
    while let Some(folder) = unread.pop().filter(|_| !others.is_empty()) {
        let inside = files.range(folder.to_owned()..).take_while(|path| path.starts_with(folder));
        let paths = inside.filter(|path| is_code_path(path) || path.ends_with(".json")).map(|path| root.join(path));
        for text in
            paths.filter(|path| path.metadata().is_ok_and(|one| one.len() <= MAX_BYTES as u64)).flat_map(fs::read)
        {
            let mentioned: Vec<_> =
                others.extract_if(.., |one| one.mention.is_match(&text)).map(|one| one.folder).collect();
            unread.extend(&mentioned);
            found.extend(mentioned);
        }
    }
    found
}

fn package<'f>(root: &Path, folder: &'f str) -> Option<Package<'f>> {
    let last = regex::escape(folder.trim_end_matches('/').rsplit('/').next()?);
    let name = manifest(&root.join(folder))?["name"].as_str().map_or(last.clone(), regex::escape);
    let mention = Regex::new(&format!(r#"(?-u)(?:["']{name}|\.\./(?:[\w.@-]+/)*{last})["'/]"#)).ok()?;
    Some(Package { folder, mention })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_dependency_its_own_dependency_and_a_relative_import_are_siblings() {
        let files = [
            ("package.json", r#"{ "workspaces": ["apps/*", "libs/*"] }"#),
            ("apps/shop/package.json", r#"{ "name": "shop", "dependencies": { "@x/cart": "*" } }"#),
            ("apps/shop/test/a.js", "import '../../../libs/clock/src/now.js';"),
            ("apps/admin/package.json", r#"{ "name": "admin", "dependencies": { "shop": "*" } }"#),
            ("libs/cart/package.json", r#"{ "name": "@x/cart" }"#),
            ("libs/cart/index.js", "require('@x/store/open');"),
            ("libs/clock/package.json", "{}"),
            ("libs/store/package.json", r#"{ "name": "@x/store" }"#),
            ("libs/stores/package.json", r#"{ "name": "@x/stores" }"#),
        ];
        let root = tempfile::tempdir().unwrap();
        for (path, text) in files {
            fs::create_dir_all(root.path().join(path).parent().unwrap()).unwrap();
            fs::write(root.path().join(path), text).unwrap();
        }
        let paths = files.iter().map(|(path, _)| path.to_string()).collect();
        assert_eq!(of(root.path(), &paths, "apps/shop"), ["libs/cart/", "libs/clock/", "libs/store/"]);
    }
}
