//! Whether what a log tells of is this test, this file, or this failure.

use std::sync::LazyLock;

use regex::Regex;

use crate::model::{Failure, Sighting, TestId, secrets};

/// On the same line, a message with other values in it is still the same failure.
const ALIKE_ON_ONE_LINE: f64 = 0.5;
/// Many runners open every failed comparison with the same line, so it takes a few to tell two apart.
const TELLING_LINES: usize = 3;

/// The project's files that a path of another machine can mean: the longest that ends it, or else all that it ends.
pub fn files<'f>(foreign: &str, own: &'f [String]) -> Vec<&'f String> {
    let foreign = foreign.trim_start_matches("../").trim_start_matches("./");
    let ends =
        |long: &str, short: &str| long.strip_suffix(short).is_some_and(|rest| rest.is_empty() || rest.ends_with('/'));
    let longest = own.iter().filter(|file| ends(foreign, file)).max_by_key(|file| file.len());
    longest.into_iter().chain(own.iter().filter(|file| file.len() > foreign.len() && ends(file, foreign))).collect()
}

/// The tests that a log means by `name`. Reporters join titles in many ways, drop the outer ones, or add the file.
/// Playwright adds tags, and the steps in which the test failed.
pub fn tests<'t>(name: &str, tests: impl Iterator<Item = &'t TestId>) -> Vec<&'t TestId> {
    let words = |titles: &str| titles.split_whitespace().filter(|word| *word != ">").collect::<Vec<_>>().join(" ");
    let untagged =
        |titles: &str| titles.split_whitespace().filter(|word| !word.starts_with('@')).collect::<Vec<_>>().join(" ");
    let (said, said_untagged) = (words(name), untagged(name));
    let closeness = |test: &TestId| {
        let titles = test.titles();
        let whole = titles.join(" > ");
        [
            words(&whole) == said || test.name == name || secrets::is_hidden_form(name, &test.name),
            (1..titles.len()).any(|first| words(&titles[first..].join(" ")) == said),
            said_untagged == untagged(&whole),
            said_untagged.starts_with(&format!("{} > ", untagged(&whole))),
            name.ends_with(&format!(" > {whole}")),
        ]
        .iter()
        .position(|&holds| holds)
    };
    let ranked: Vec<_> = tests.filter_map(|test| Some((closeness(test)?, test))).collect();
    let best = ranked.iter().map(|(tier, _)| *tier).min();
    ranked.into_iter().filter(|(tier, _)| Some(*tier) == best).map(|(_, test)| test).collect()
}

/// `seen` must have the project's paths.
pub fn is_same_failure(seen: &Sighting, test: &TestId, failure: &Failure) -> bool {
    let lines_of = |text: &str| text.lines().map(gist).filter(|line| !line.is_empty()).collect::<Vec<_>>();
    let (theirs, ours) = (lines_of(&seen.text), lines_of(&failure.message));
    let (log, own) = (theirs.concat(), ours.concat());
    let their_place = seen.frames.iter().find(|frame| frame.file == test.file);
    let our_places: Vec<_> = failure.frames.iter().filter(|frame| frame.file == test.file).collect();
    match their_place.filter(|_| !our_places.is_empty()) {
        Some(place) if !our_places.contains(&place) => false,
        Some(_) => ours.first().is_none_or(|headline| {
            let is_alike = |line: &String| strsim::sorensen_dice(line, headline) >= ALIKE_ON_ONE_LINE;
            log.is_empty() || log.contains(headline) || theirs.iter().any(is_alike)
        }),
        None => {
            own.contains(&log) || !ours.is_empty() && ours.iter().take(TELLING_LINES).all(|line| log.contains(line))
        }
    }
}

/// A line without what differs from run to run and from one reporter to the next.
fn gist(line: &str) -> String {
    static NOISE: LazyLock<Regex> = LazyLock::new(|| {
        let (kind, path) = (r"^\s*\w*Error(?: \[\w+\])?:", r"\S*[/\\]\S*[/\\]\S*");
        Regex::new(&format!(r"{kind}|{path}|\b[0-9a-f]{{8,}}\b|[0-9]{{3,}}|[\s'\x22]")).expect("a valid pattern")
    });
    NOISE.replace_all(line, "").into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Line;

    #[test]
    fn a_foreign_path_means_the_files_that_share_its_end() {
        let own = ["a.test.js", "src/a.test.js", "packages/x/src/a.test.js", "src/ba.test.js"].map(String::from);
        assert_eq!(files("/home/runner/work/shop/src/a.test.js", &own), [&own[1]]);
        assert_eq!(files("./src/a.test.js", &own), [&own[1], &own[2]]);
        assert!(files("/home/src/b.test.js", &own).is_empty());
    }

    #[test]
    fn each_reporters_spelling_finds_the_test() {
        let all = ["cart > adds one", "cart > readds one", "sums"].map(|name| TestId::new("a.js", name));
        for (name, expected) in [("cart adds one", 0), ("adds one", 0), ("cart > readds one", 1), ("a > sums", 2)] {
            assert_eq!(super::tests(name, all.iter()), [&all[expected]], "{name}");
        }
        for name in ["cart @shop > adds one @smoke @fast", "cart > adds one > Fill the form > sums @smoke"] {
            assert_eq!(super::tests(name, all.iter()), [&all[0]], "{name}");
        }
        assert!(super::tests("one", all.iter()).is_empty());
    }

    #[test]
    fn a_failure_is_the_same_by_its_line_and_its_words() {
        let at = |line: Option<u32>| line.map(|line| Line { file: "a.js".into(), line }).into_iter().collect();
        let equal = "Expected values to be strictly equal:\n\n1 !== 2";
        for (logged, their_line, ours, our_line, expected) in [
            ("AssertionError: expected 'ab' to be 'cd'", Some(4), "expected 'ef' to be 'cd'", Some(4), true),
            ("AssertionError: expected 1 to be 2", Some(4), "expected 1 to be 2", Some(5), false),
            ("Error: connect ECONNREFUSED 10.0.0.1:5432", Some(4), "expected 1 to be 2", Some(4), false),
            ("Expected values to be strictly equal:1 !== 2", None, equal, Some(4), true),
            ("Expected values to be strictly equal:\n'a' !== 'b'", None, equal, Some(4), false),
            (
                "Timeout of 2000ms exceeded. (/ci/shop/a.js)",
                None,
                "Timeout of 2000ms exceeded. (/me/p/a.js)",
                None,
                true,
            ),
            ("", None, "anything", None, true),
        ] {
            let seen = Sighting { text: logged.into(), frames: at(their_line), ..Sighting::default() };
            let failure = Failure { frames: at(our_line), ..Failure::new(ours) };
            assert_eq!(is_same_failure(&seen, &TestId::new("a.js", "it"), &failure), expected, "{logged}");
        }
    }
}
