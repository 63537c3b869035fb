//! Conventions about names: which paths are tests, and how to count in English.

const TEST_FOLDERS: &[&str] = &[
    "test",
    "tests",
    "__tests__",
    "__test__",
    "spec",
    "specs",
    "e2e",
    "cypress",
    "__mocks__",
    "__fixtures__",
    "test-d",
];
const TEST_SUFFIXES: &[&str] = &[".test", ".spec", ".cy", ".e2e", ".e2e-spec", ".test-d", "-test", "_test", "_spec"];

/// Whether a `/`-separated path is, by convention, a test or its helper.
pub fn is_test_path(path: &str) -> bool {
    let (folders, name) = path.rsplit_once('/').unwrap_or(("", path));
    let stem = name.rsplit_once('.').map_or(name, |(stem, _)| stem);
    folders.split('/').any(|folder| TEST_FOLDERS.contains(&folder))
        || matches!(stem, "test" | "tests" | "spec")
        || stem.starts_with("test-")
        || name.ends_with(".py") && (stem.starts_with("test_") || stem == "conftest")
        || TEST_SUFFIXES.iter().any(|suffix| stem.ends_with(suffix))
}

/// Whether a path is that of a file which can hold tests or the code that they run.
pub fn is_code_path(path: &str) -> bool {
    const EXTENSIONS: [&str; 11] = ["js", "jsx", "mjs", "cjs", "ts", "tsx", "mts", "cts", "vue", "svelte", "py"];
    path.rsplit_once('.').is_some_and(|(_, extension)| EXTENSIONS.contains(&extension))
}

/// "1 file", "2 files".
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// "a, b, c", or the first few "and 7 more".
pub fn listed(names: &[String]) -> String {
    const SHOWN: usize = 10;
    match names.len() {
        ..=SHOWN => names.join(", "),
        all => format!("{} and {} more", names[..SHOWN].join(", "), all - SHOWN),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tests_are_known_by_convention() {
        for path in ["test.js", "a/b.spec.tsx", "test/helper.js", "src/__tests__/a.ts", "a_test.mjs", "test_a.py"] {
            assert!(is_test_path(path), "{path}");
        }
        for path in ["src/latest.js", "src/contest/a.js", "testing.js", "src/inspect.ts"] {
            assert!(!is_test_path(path), "{path}");
        }
    }
}
