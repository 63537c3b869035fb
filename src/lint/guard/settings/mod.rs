//! Blocks a change to our own config, or to the flags that start us, that makes the search for flakes weaker.

mod commands;
mod weakened;

use super::Action;
use crate::{
    config::{Config, FILE_NAMES},
    lint::{Advice, Change, Finding, Unchecked, Version, allow::Allow, finding::Hit, source::Source, unmatched},
};
use commands::Invocation;
use weakened::Weakening;

static WEAKENED: Advice = Advice {
    id: "search-weakened",
    why: "a weaker search no longer finds the race, and the fault stays",
    instead: "keep the setting, fix the race, and check it with `flake-monster prove`",
};

pub fn may_be_set_in(path: &str) -> bool {
    is_config(path) || commands::may_be_in(path)
}

fn is_config(path: &str) -> bool {
    FILE_NAMES.contains(&folder_and_name(path).1)
}

fn folder_and_name(path: &str) -> (&str, &str) {
    path.rsplit_once('/').unwrap_or(("", path))
}

/// `allows` are the allow comments that the change adds.
pub fn check(changes: &[Change], allows: &[(&Source, &Allow)]) -> (Vec<Finding<Action>>, Vec<Unchecked>) {
    let configs = |pick: fn(&Change) -> &Option<Version>| -> Vec<_> {
        changes.iter().filter_map(|change| pick(change).as_ref()).filter(|version| is_config(&version.path)).collect()
    };
    let (old, new) = (configs(|change| &change.before), configs(|change| &change.after));
    let are_neighbours =
        |one: &Version, other: &Version| folder_and_name(&one.path).0 == folder_and_name(&other.path).0;
    let (mut findings, mut unchecked) = (Vec::new(), Vec::new());
    for after in &new {
        match in_config(old.iter().copied().find(|before| are_neighbours(before, after)), after) {
            Ok(found) => findings.extend(found),
            Err(reason) => unchecked.push(Unchecked { file: after.path.clone(), reason }),
        }
    }
    for before in old.iter().filter(|before| !new.iter().any(|after| are_neighbours(before, after))) {
        // No line is left for an allow comment, so one elsewhere may name the file.
        if !allows.iter().any(|(_, allow)| allow.reason.contains(folder_and_name(&before.path).1)) {
            let weakenings = weakened::between(&settings_in(Some(before)), &Config::default());
            findings.extend(at_their_keys(&Source::unparsed(before), weakenings));
        }
    }
    findings.extend(changes.iter().filter_map(in_commands).flatten());
    (findings, unchecked)
}

/// A config that is missing or broken sets nothing.
fn settings_in(version: Option<&Version>) -> Config {
    version.and_then(|version| Config::parse(&version.text).ok()).unwrap_or_default()
}

fn in_config(before: Option<&Version>, after: &Version) -> Result<Vec<Finding<Action>>, String> {
    let weakenings = weakened::between(&settings_in(before), &Config::parse(&after.text)?);
    Ok(at_their_keys(&Source::read(after).unwrap_or_else(|_| Source::unparsed(after)), weakenings))
}

/// A key that was removed is reported on the first line of the object.
fn at_their_keys(source: &Source, weakenings: Vec<Weakening>) -> Vec<Finding<Action>> {
    let place = |text: &str| source.text.find(text).map(|at| at..at + text.len());
    let finding = |weakening: Weakening| {
        let range = place(&format!("\"{}\"", weakening.key)).or_else(|| place("{")).unwrap_or(0..0);
        finding(source, range, weakening)
    };
    weakenings.into_iter().filter_map(finding).collect()
}

/// Each command that changed is compared with the one that it replaces. A command that is new takes nothing away.
fn in_commands(change: &Change) -> Option<Vec<Finding<Action>>> {
    let read =
        |side| Source::read(Option::as_ref(side).filter(|version: &&Version| commands::may_be_in(&version.path))?).ok();
    let (before, after) = (read(&change.before)?, read(&change.after)?);
    let [old, new] = [&before, &after].map(commands::invocations);
    let only_in = |these, those: &[Invocation]| -> Vec<&Invocation> {
        unmatched(these, those.iter().map(|one| one.words.clone()), |one: &&Invocation| one.words.clone())
    };
    let pairs = only_in(&old, &new).into_iter().zip(only_in(&new, &old));
    let weakenings = pairs.flat_map(|(old, new)| {
        weakened::between(&old.settings(), &new.settings()).into_iter().map(|one| (new.range.clone(), one))
    });
    Some(weakenings.filter_map(|(range, weakening)| finding(&after, range, weakening)).collect())
}

fn finding(source: &Source, range: std::ops::Range<usize>, weakening: Weakening) -> Option<Finding<Action>> {
    let action = if weakening.hides { Action::Block } else { Action::Warn };
    source.finding(&Hit::new(range, weakening.message), &WEAKENED, action)
}

#[cfg(test)]
mod tests {
    use super::super::fixture::verdict;

    const BLOCKS: &str = "search-weakened";
    const WARNS: &str = "search-weakened?";

    #[test]
    fn a_config_may_not_search_less() {
        for (old, new, expected) in [
            ("", r#"{ "exclude": ["src/a.js"] }"#, BLOCKS),
            ("{}", r#"{ "maxDelayMs": 0 }"#, BLOCKS),
            (r#"{ "maxDelayMs": 200 }"#, "{}", BLOCKS),
            (r#"{ "maxDelayMs": 200 }"#, "", BLOCKS),
            ("{}", r#"{ "runs": "1" }"#, BLOCKS),
            ("{}", r#"{ "mode": "natural" }"#, BLOCKS),
            ("{}", r#"{ "io": false }"#, BLOCKS),
            ("{}", r#"{ "topLevel": "off" }"#, BLOCKS),
            ("{}", r#"{ "skipTryCatch": true }"#, BLOCKS),
            ("{}", r#"{ "failOn": "never" }"#, BLOCKS),
            ("{}", r#"{ "only": ["a.test.js"] }"#, BLOCKS),
            ("{}", r#"{ "dimensions": ["order"] }"#, BLOCKS),
            ("{}", r#"{ "include": "lib/**" }"#, BLOCKS),
            (r#"{ "include": ["src/**"] }"#, r#"{ "include": ["src/*"] }"#, BLOCKS),
            (r#"{ "include": ["src/**"] }"#, r#"{ "include": ["src/**", "!src/a.js"] }"#, BLOCKS),
            ("{}", r#"{ "seed": 1 }"#, WARNS),
            ("{}", r#"{ "knownFlakes": [{ "test": "a", "reason": "b" }] }"#, WARNS),
            ("", r#"{ "testCommand": "npm test", "runner": "jest", "maxDelayMs": 50 }"#, ""),
            (r#"{ "maxDelayMs": 5, "exclude": ["a", "b"] }"#, r#"{ "maxDelayMs": 9, "exclude": ["a/c.js"] }"#, ""),
            (r#"{ "include": ["src/**/*.js"] }"#, r#"{ "include": ["src/**/*.{js,ts}", "lib"] }"#, ""),
            (r#"{ "include": ["src"] }"#, "{}", ""),
            ("{}", "{\n// flake-monster-allow: it is generated\n\"exclude\": [\"a\"] }", ""),
        ] {
            assert_eq!(verdict(&[("web/.flakemonsterrc.json", old, new)]), expected, "{old} became {new}");
        }
        let config = r#"{ "runs": 3, "maxDelayMs": 90 }"#;
        assert_eq!(verdict(&[(".flakemonsterrc.json", config, ""), ("flakemonster.config.json", "", config)]), "");
    }

    #[test]
    fn nor_may_a_command() {
        let files = [
            ("package.json", r#"{ "scripts": { "flakes": "tsc && flake-monster test FLAGS" } }"#),
            ("ci.yml", "steps:\n  - run: >\n      npx flake-monster test\n      --workspace FLAGS\n"),
            ("ci.yml", "steps:\n  - uses: a/flake-monster@v1\n    with:\n      args: FLAGS\n  - run: a --runs 1\n"),
        ];
        for (old, new, expected) in [
            ("", "--max-delay=0", BLOCKS),
            ("--runs 20", "", BLOCKS),
            ("-e a", "-e a b", BLOCKS),
            ("", "--no-io", BLOCKS),
            ("", "--fail-on never", BLOCKS),
            ("", "src/a.js", BLOCKS),
            ("--runs 3", "--runs 5 --report out.json --max-delay $MS", ""),
        ] {
            for (path, text) in files {
                let [before, after] = [old, new].map(|flags| text.replace("FLAGS", flags));
                assert_eq!(verdict(&[(path, &before, &after)]), expected, "{after}");
            }
        }
        let action = "- uses: a/flake-monster@v1\n  with:\n    runs: 10\n";
        assert_eq!(verdict(&[("ci.yml", action, &format!("{action}    max-delay: '1'\n"))]), BLOCKS);
        assert_eq!(verdict(&[("ci.yml", "a: b", "run: flake-monster test --runs 1")]), "");
    }
}
