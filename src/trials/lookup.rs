//! Finds the tests that a user names.

use std::path::Path;

use anyhow::Result;

use crate::model::{Run, Selection, TestId, secrets, usage};

const SHOWN: usize = 10;

/// The selection, if every name is `file::full name` or every name a file. Those need no listing run.
pub fn exact(names: &[String], root: &Path) -> Option<Selection> {
    let test = |name: &String| {
        name.split_once("::").filter(|(file, _)| root.join(file).is_file()).map(|(file, name)| TestId::new(file, name))
    };
    match names.iter().map(test).collect() {
        _ if names.is_empty() || names.iter().any(|name| secrets::has_marks(name)) => None,
        Some(tests) => Some(Selection::Tests(tests)),
        None => names.iter().all(|name| root.join(name).is_file()).then(|| Selection::Files(names.to_vec())),
    }
}

/// The best matches: by full name, else by last titles, else by the start of a node id, else by file or folder, else by any part.
pub fn matches<'a>(name: &str, tests: impl Iterator<Item = &'a TestId>) -> Vec<&'a TestId> {
    let path = name.trim_start_matches("./").trim_end_matches('/');
    let closeness = |test: &TestId| {
        let tiers = [
            test.selector() == name || test.name == name || test.to_string() == name,
            secrets::is_hidden_form(name.strip_prefix(&format!("{}::", test.file)).unwrap_or(name), &test.name),
            test.name.ends_with(&format!(" > {name}")) || test.titles().last() == Some(&name),
            is_within(&test.selector(), path),
            test.file == path || test.file.ends_with(&format!("/{path}")) || test.file.starts_with(&format!("{path}/")),
            test.name.to_lowercase().contains(&name.to_lowercase()),
        ];
        tiers.iter().position(|&holds| holds)
    };
    let ranked: Vec<_> = tests.filter_map(|test| Some((closeness(test)?, test))).collect();
    let best = ranked.iter().map(|(tier, _)| *tier).min();
    ranked.into_iter().filter(|(tier, _)| Some(*tier) == best).map(|(_, test)| test).collect()
}

/// Whether `node` is `selector` from some folder on, or is its class, or is it without its parameters.
fn is_within(selector: &str, node: &str) -> bool {
    let from_each_folder = selector.match_indices('/').map(|(at, _)| &selector[at + 1..]);
    let mut rests = [selector].into_iter().chain(from_each_folder).filter_map(|tail| tail.strip_prefix(node));
    node.contains("::") && rests.any(|rest| rest.is_empty() || rest.starts_with("::") || rest.starts_with('['))
}

/// Every test that any of `names` matches.
pub fn select(names: &[String], run: &Run) -> Result<Selection> {
    let mut tests = Vec::new();
    for name in names {
        let found = matches(name, run.tests());
        if found.is_empty() {
            return Err(unknown(name, run));
        }
        tests.extend(found.into_iter().cloned());
    }
    Ok(if tests.iter().any(|test| test.file.is_empty()) && !run.parsed {
        Selection::All
    } else {
        Selection::Tests(tests)
    })
}

/// The one test that `name` means.
pub fn one(name: &str, run: &Run) -> Result<TestId> {
    match &matches(name, run.tests())[..] {
        [] => Err(unknown(name, run)),
        [first, others @ ..] if others.iter().all(|other| other.selector() == first.selector()) => Ok((*first).clone()),
        several => Err(usage(
            format!("{name:?} matches {} tests:{}", several.len(), listed(several)),
            "give one of these in full",
        )),
    }
}

pub fn unknown(name: &str, run: &Run) -> anyhow::Error {
    let mut tests: Vec<_> = run.tests().collect();
    let likeness = |test: &TestId| strsim::sorensen_dice(&name.to_lowercase(), &test.name.to_lowercase());
    tests.sort_by(|a, b| likeness(b).total_cmp(&likeness(a)));
    usage(
        format!("no test that ran is named {name:?}; the nearest are:{}", listed(&tests)),
        "give one of these, or a part of its name",
    )
}

fn listed(tests: &[&TestId]) -> String {
    tests.iter().take(SHOWN).map(|test| format!("\n  {}", test.selector())).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_node_id_is_taken_as_pytest_takes_it() {
        let tests = ["Cart::adds[1]", "Cart::adds[a::b]", "Cart::adds_up", "Carts::x"]
            .map(|name| TestId::new("app/t/test_a.py", name));
        let count = |name| matches(name, tests.iter()).len();
        assert_eq!(
            ["app/t/test_a.py::Cart", "./t/test_a.py::Cart::adds", "t/test_a.py::Cart::adds[a::b]", "adds_up"]
                .map(count),
            [3, 2, 1, 1]
        );
    }
}
