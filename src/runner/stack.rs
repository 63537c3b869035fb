//! Reads the places that a stack trace names, in any runner's spelling.

use std::sync::LazyLock;

use percent_encoding::percent_decode_str;
use regex::Regex;

use crate::model::Line;

/// The place that one line names, with the path as it stands there. Dependencies and Node's own files give none.
pub fn frame(text: &str) -> Option<Line> {
    static FRAME: LazyLock<Regex> = LazyLock::new(|| {
        let lead = r"^\s*(?:at:? |❯ |› |\S+ \()?(?:async )?(?:[^(]*? \()?";
        Regex::new(&format!(
            r"{lead}(.+?\.(?:[cm]?[jt]sx?|vue|svelte))(?:\?[^:]*)?:([0-9]+)(?::[0-9]+)?\)?(?: \{{)?\s*$"
        ))
        .expect("a valid pattern")
    });
    static PYTHON: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"^(\S.*?\.py):([0-9]+):(?: in \S+| \w+)?\s*$").expect("a valid pattern"));
    let found = FRAME.captures(text).or_else(|| PYTHON.captures(text))?;
    let path = match found[1].split_once("file://") {
        Some((_, url)) => percent_decode_str(url).decode_utf8_lossy().into_owned(),
        None => found[1].to_owned(),
    };
    let file = path.replace('\\', "/");
    let is_foreign = file.starts_with("node:") || file.contains("node_modules/") || file.contains("site-packages/");
    Some(Line { file, line: found[2].parse().ok()? }).filter(|_| !is_foreign)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_spelling_of_a_frame_gives_its_place() {
        for (text, expected) in [
            ("    at /p/a.test.js:12:5", Some("/p/a.test.js:12")),
            ("    at async Object.<anonymous> (/p/(app)/a b.ts:3:1) {", Some("/p/(app)/a b.ts:3")),
            ("at TestContext.<anonymous> (file:///the%20p/a.mjs:7:10)", Some("/the p/a.mjs:7")),
            ("  TestContext.<anonymous> (/p/a.js:7:10)", Some("/p/a.js:7")),
            (r"    at Context.<anonymous> (D:\a\shop\test\a.js:9:2)", Some("D:/a/shop/test/a.js:9")),
            (" ❯ src/App.test.jsx:41:17", Some("src/App.test.jsx:41")),
            ("  › file://test.js:5:4", Some("test.js:5")),
            ("tests/test_a.py:12: AssertionError", Some("tests/test_a.py:12")),
            ("    at run (/p/node_modules/x/y.js:1:1)", None),
            ("    at Test.run (node:internal/test_runner/test:7:1)", None),
            ("expected 1 to be 2", None),
        ] {
            assert_eq!(frame(text).map(|line| line.to_string()).as_deref(), expected, "{text}");
        }
    }
}
