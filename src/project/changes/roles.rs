//! What a file is to the tests, by its name.

use std::sync::LazyLock;

use regex::Regex;

use crate::model::{is_code_path, is_test_path};

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("a valid pattern")
}

/// Prose, pictures, and the settings of tools that run no tests. These matter only to code that names them.
pub(super) fn is_inert(path: &str) -> bool {
    static INERT: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"(?ix) (^|/)(docs?|\.(github|gitlab|circleci|changeset|husky|vscode|idea|devcontainer|claude|cursor))/
            | \.(md|mdx|rst|png|jpe?g|gif|svg|ico|webp|d\.[cm]?ts)$
            | (^|/)(licen[cs]e|notice|authors|codeowners|changelog|readme)(\.txt)?$
            | (^|/)\.?(eslint|prettier|biome|oxlint|stylelint|commitlint|lint-?staged|markdownlint|cspell|renovate|typedoc|knip
                |editorconfig|gitignore|gitattributes|gitlab-ci|travis|npmignore|dockerignore|mailmap|release|flakemonster
                |release-please-(config|manifest)|codecov|all-contributors)
                (rc|ignore|\.config)?(\.(jsonc?|json5|ya?ml|toml))?$
            | (^|/)\.?(eslint|prettier|stylelint|commitlint|lint-?staged|release)(rc|\.config)\.[cm]?[jt]s$",
        )
    });
    INERT.is_match(path) && !is_test_path(path)
}

/// A manifest, a lock file, or what a runner or a compiler reads before any test.
pub(super) fn is_settings(path: &str) -> bool {
    static SETTINGS: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"(?x) (^|/)( \.[^/]+ | package(-lock)?\.json | npm-shrinkwrap\.json | pnpm-(lock|workspace)\.yaml | [^/]+\.lockb?
                | [jt]sconfig[^/]*\.json | [^/]+\.(config|conf|workspace)\.[^/]+ | mocha\.opts | jasmine\.m?js(on)? | bunfig\.toml
                | pyproject\.toml | (pytest|tox)\.ini | setup\.cfg | requirements[^/]*\.txt )$",
        )
    });
    SETTINGS.is_match(path) && !is_inert(path) && !is_fixture(path) && !has_a_tests_name(path)
}

pub(super) fn is_fixture(path: &str) -> bool {
    path.contains("fixture")
        || is_test_path(path) && !is_code_path(path) && !path.ends_with(".opts") && !path.contains("jasmine")
}

fn has_a_tests_name(path: &str) -> bool {
    is_test_path(name_of(path))
}

/// Whether `text`, which is that of `path`, seems to declare tests.
pub(super) fn declares_tests(path: &str, text: &str) -> bool {
    static DECLARATION: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r#"(?m)(^|[^\w.$]|\b(t|tap)\.)(it|test|describe|suite|tape)(\.\w+)*\s*(\(\s*["'`\[]|`)|^\s*(async )?def test"#,
        )
    });
    is_code_path(path) && (has_a_tests_name(path) && !name_of(path).starts_with("test-") || DECLARATION.is_match(text))
}

/// What a runner loads before every test, if its settings name it.
pub(super) fn may_be_setup(path: &str) -> bool {
    is_test_path(path) || name_of(path).to_lowercase().contains("setup")
}

/// The file that a runner pairs with a snapshot or a mock, with no import.
pub(super) fn owner_of(path: &str) -> String {
    let path = path.split_once("-snapshots/").map_or(path, |(test, _)| test);
    path.replace("__snapshots__/", "")
        .replace("__mocks__/", "")
        .trim_end_matches(".snapshot")
        .trim_end_matches(".snap")
        .into()
}

pub(super) fn name_of(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}
