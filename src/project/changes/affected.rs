//! Decides which test files a change can affect. When in doubt, it takes more.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
};

use anyhow::Result;
use rayon::prelude::*;
use serde_json::Value;

use super::{ChangedFile, Changes, graph::Graph, roles};
use crate::{
    model::{Affected, Recipe, is_code_path, is_test_path},
    project::{select, siblings},
    syntax::MAX_BYTES,
};

/// The keys of a manifest that say nothing of how its code runs.
const DESCRIPTIVE: [&str; 13] = [
    "version",
    "description",
    "keywords",
    "author",
    "contributors",
    "license",
    "homepage",
    "repository",
    "bugs",
    "funding",
    "files",
    "maintainers",
    "publishConfig",
];
/// The test command is read as one more file of settings.
const COMMAND: &str = ".command.opts";

/// A changed file.
struct Seed<'c> {
    path: &'c str,
    /// It matters only if code names it.
    is_inert: bool,
    /// It lies in a package that these tests have nothing to do with, or beside the project.
    is_apart: bool,
}

impl Changes {
    pub fn affected(&self, recipe: &Recipe) -> Result<Affected> {
        let files = select::not_ignored(&self.root, "");
        let is_apart = apart_from(&files, &recipe.directory, siblings::of(&self.root, &files, &recipe.directory));
        let mut seeds = Vec::new();
        for file in &self.files {
            let is_inert = self.only_describes(file)? || !file.is_tracked && !file.paths().any(is_code_path);
            let seed = |path| Seed { path, is_inert: is_inert || roles::is_inert(path), is_apart: is_apart(path) };
            seeds.extend(file.paths().map(seed));
        }
        let read = |path: &str| {
            let is_small = fs::metadata(self.root.join(path)).is_ok_and(|found| found.len() <= MAX_BYTES as u64);
            let is_read = is_code_path(path) || roles::is_settings(path) && !path.contains("lock");
            (path.to_owned(), if is_read && is_small { self.text_now(path) } else { String::new() })
        };
        let paths: BTreeSet<_> = files.iter().map(String::as_str).chain(seeds.iter().map(|seed| seed.path)).collect();
        let mut texts: BTreeMap<_, _> = paths.into_par_iter().map(read).collect();
        texts.insert(
            format!("{}/{COMMAND}", recipe.directory).trim_start_matches('/').into(),
            recipe.test_command.clone(),
        );
        Ok(decide(&texts, &seeds))
    }

    /// A release changes a manifest's version, and no test with it.
    fn only_describes(&self, file: &ChangedFile) -> Result<bool> {
        let is_a_manifest = |path: &&String| ["package.json", "package-lock.json"].contains(&roles::name_of(path));
        let Some((path, blob)) = file.path.as_ref().filter(is_a_manifest).zip(file.before.as_ref()) else {
            return Ok(false);
        };
        let [before, after] = [self.text_before(blob)?, self.text_now(path)].map(|text| {
            let mut json: Value = serde_json::from_str(text.trim_start_matches('\u{feff}')).ok()?;
            for own in ["", "/packages/"] {
                json.pointer_mut(own)
                    .and_then(Value::as_object_mut)
                    .into_iter()
                    .for_each(|keys| keys.retain(|key, _| !DESCRIPTIVE.contains(&key.as_str())));
            }
            Some(json)
        });
        Ok(before.is_some() && before == after)
    }
}

fn apart_from<'f>(
    files: &'f BTreeSet<String>,
    directory: &str,
    siblings: Vec<&'f str>,
) -> impl Fn(&str) -> bool + use<'f> {
    let own = format!("{directory}/");
    let packages = files.iter().filter_map(|path| path.strip_suffix("package.json")).filter(|one| one.ends_with('/'));
    let is_other = |one: &&str| {
        !directory.is_empty() && !one.starts_with(&own) && !own.starts_with(one) && !siblings.contains(one)
    };
    let others: Vec<_> = packages.filter(is_other).chain(["../"]).collect();
    move |path| others.iter().any(|folder| path.starts_with(folder))
}

fn decide(texts: &BTreeMap<String, String>, seeds: &[Seed]) -> Affected {
    let graph = Graph::new(texts);
    let declaring = texts.par_iter().filter(|(path, text)| !text.is_empty() && roles::declares_tests(path, text));
    let declaring: BTreeSet<_> = declaring.map(|(path, _)| path.as_str()).collect();
    let is_a_test = |file: &&str| declaring.contains(file);
    let is_setup = |file: &&str| {
        let is_named = graph.is_named_by_settings(file) || roles::name_of(file).starts_with("setupTests.");
        is_code_path(file) && roles::may_be_setup(file) && !is_a_test(file) && is_named
    };
    let in_a_browser = graph.reaching_a_browser();

    let (mut reached, mut unplaced, mut unfollowed) =
        (BTreeSet::<&str>::new(), BTreeSet::<&str>::new(), BTreeSet::new());
    for &Seed { path, is_inert, is_apart } in seeds {
        let own = [texts.get_key_value(path), texts.get_key_value(&roles::owner_of(path))];
        let reaching = graph.reaching(own.into_iter().flatten().map(|(path, _)| path.as_str()));
        let has_tests = reaching.iter().any(is_a_test);
        let is_hidden = match is_code_path(path) {
            true => !has_tests && (roles::is_settings(path) || graph.is_named_by_settings(path)),
            false => roles::is_settings(path) || reaching.len() == 1,
        };
        if !is_apart && (!is_inert && is_hidden || reaching.iter().any(is_setup)) {
            unfollowed.insert(path);
        } else if !has_tests && !is_inert && !is_apart {
            unplaced.extend(reaching.iter().filter(|file| is_code_path(file) && !texts[**file].is_empty()));
        }
        if !is_inert && !is_test_path(path) {
            reached.extend(&in_a_browser);
        }
        reached.extend(reaching);
    }
    let may_hold_tests =
        |file: &&str| is_a_test(file) || is_test_path(file) && is_code_path(file) && !texts[*file].is_empty();
    let owned = |files: BTreeSet<&str>| files.into_iter().map(String::from).collect();
    Affected {
        test_files: owned(reached.into_iter().filter(may_hold_tests).collect()),
        changed_test_files: owned(seeds.iter().map(|seed| seed.path).filter(may_hold_tests).collect()),
        unplaced: owned(unplaced),
        unfollowed: owned(unfollowed),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const PROJECT: &[(&str, &str)] = &[
        (
            "package.json",
            r#"{ "name": "shop", "main": "helper.js", "dependencies": { "debug": "*" }, "mocha": { "require": "test/support/env" } }"#,
        ),
        (
            "vitest.config.ts",
            "import plugin from './tools/plugin.js'; export default { include: ['./src/**/*.test.ts'] }",
        ),
        ("tools/plugin.js", "export default {}"),
        ("src/cart.ts", "import { round } from './money.js';\nimport type { User } from './user';\nimport 'debug';"),
        ("src/money.ts", "export const round = 1"),
        ("src/user.ts", "export class User {}"),
        ("src/debug.ts", "export {}"),
        ("src/ui/button/index.vue", "<script>import './button.css'</script>"),
        ("src/ui/button/button.css", ""),
        ("src/load.js", "require(`./plugins/${name}`)"),
        ("src/plugins/csv.js", "0"),
        ("src/db.js", "0"),
        ("src/__mocks__/money.ts", "0"),
        ("bin/cli.js", "0"),
        ("test/support/env.js", "require('../../src/db')"),
        ("test/helper.js", "import '../src/load.js'"),
        ("test/fixtures/orders/one.json", ""),
        ("test/cart.test.ts", "import '../src/cart';"),
        ("test/__snapshots__/cart.test.ts.snap", ""),
        ("test/button.test.ts", "import Button from '@/ui/button';"),
        ("test/load.js", "require('./helper'); it('loads', () => read(path.join(__dirname, 'fixtures', name)))"),
        ("test/cli.test.js", "describe('.money', () => exec('node bin/cli.js --help'))"),
        ("schema.prisma", ""),
        ("README.md", ""),
        ("eslint.config.js", "0"),
        (".release-please-manifest.json", "{}"),
        ("yarn.lock", ""),
    ];

    /// The test files by their stems, then `?` and what has to be looked for, or else `all`.
    fn affected_by(files: &[(&str, &str)], path: &str) -> String {
        let texts = files.iter().map(|(path, text)| (path.to_string(), text.to_string())).collect();
        let affected =
            decide(&texts, &[Seed { path, is_inert: roles::is_inert(path), is_apart: path.starts_with("../") }]);
        let stem = |path: &String| roles::name_of(path).split('.').next().unwrap().to_owned();
        let words =
            affected.test_files.iter().map(stem).chain(affected.unplaced.iter().map(|one| format!("?{}", stem(one))));
        if affected.unfollowed.is_empty() { words.collect::<Vec<_>>().join(" ") } else { "all".into() }
    }

    #[test]
    fn a_change_is_followed_to_the_tests_that_may_load_it() {
        for (path, expected) in [
            ("test/cart.test.ts", "cart"),
            ("src/money.ts", "cart"),
            ("src/__mocks__/money.ts", "money cart"),
            ("test/__snapshots__/cart.test.ts.snap", "cart"),
            ("src/ui/button/button.css", "button"),
            ("src/plugins/csv.js", "helper load"),
            ("test/fixtures/orders/one.json", "load"),
            ("bin/cli.js", "cli"),
            ("src/user.ts", "?user"),
            ("src/debug.ts", "?debug"),
            ("README.md", ""),
            ("eslint.config.js", ""),
            (".release-please-manifest.json", ""),
        ] {
            assert_eq!(affected_by(PROJECT, path), expected, "{path}");
        }
    }

    #[test]
    fn what_bears_on_every_test_or_cannot_be_followed_widens_the_search() {
        for path in ["yarn.lock", "package.json", "vitest.config.ts", "tools/plugin.js", "src/db.js", "schema.prisma"] {
            assert_eq!(affected_by(PROJECT, path), "all", "{path}");
        }
    }

    #[test]
    fn a_packages_name_its_folder_and_its_build_stand_for_all_its_sources() {
        for import in ["@x/cart", "@x/cart/totals", "../../cart", "../../cart/dist/index.js"] {
            let test = format!("import '{import}'");
            let files = [
                ("cart/package.json", r#"{ "name": "@x/cart" }"#),
                ("cart/src/deep.js", "0"),
                ("shop/package.json", r#"{ "dependencies": { "@x/cart": "*" } }"#),
                ("shop/test/a.test.js", &test),
            ];
            assert_eq!(affected_by(&files, "cart/src/deep.js"), "a", "{import}");
        }
    }

    #[test]
    fn any_source_affects_a_browser_test_and_another_test_does_not() {
        let files = [
            ("e2e/base.js", "export { test } from '@playwright/test'"),
            ("e2e/pay.spec.js", "import { test } from './base.js'"),
            ("test/unit.test.js", "0"),
            ("../server/main.go", ""),
        ];
        assert_eq!(
            ["../server/main.go", "test/unit.test.js"].map(|path| affected_by(&files, path)),
            ["base pay", "unit"]
        );
    }

    #[test]
    fn python_is_followed_through_its_imports_and_its_conftest() {
        let files = [
            ("src/shop/__init__.py", "#"),
            ("src/shop/cart.py", "from .money import (\n  round as r,\n)"),
            ("src/shop/money.py", "#"),
            ("tests/test_cart.py", "from shop import cart"),
            ("tests/db/conftest.py", "#"),
            ("tests/db/test_rows.py", "import os"),
        ];
        assert_eq!(affected_by(&files, "src/shop/money.py"), "test_cart");
        assert_eq!(affected_by(&files, "tests/db/conftest.py"), "conftest test_rows");
    }
}
