//! Finds the retries and timeouts in a runner's config, be it JavaScript, JSON or YAML.

use super::{
    in_commands,
    limit::{Limit, Reach},
    runner::Runner,
};
use crate::lint::{
    finding::Hit,
    script::{Kind, Node},
    source::{Content, Source},
};

pub(super) fn limits<'a>(source: &'a Source, runner: Runner) -> Vec<Limit<'a>> {
    match &source.content {
        Content::Script(tree) | Content::Json(tree) => {
            tree.root().walk().flat_map(|node| in_property(node, runner)).collect()
        }
        _ => in_lines(source, runner),
    }
}

fn in_property(node: Node<'_>, runner: Runner) -> Vec<Limit<'_>> {
    let is_key = |node: &Node| matches!(node.kind(), Kind::Property(_));
    // `config.retries = 2` says the same as a property.
    let (place, value) = match node.kind() {
        Kind::Assign => (node.first().filter(|target| matches!(target.kind(), Kind::Member(_))), node.argument(0)),
        _ => (Some(node).filter(is_key), node.first()),
    };
    let Some((place, value)) = place.zip(value) else { return Vec::new() };
    let mut parents: Vec<&str> = node.ancestors().filter(is_key).map(Node::name).collect();
    parents.reverse();
    let runner = match (runner, &parents[..]) {
        (Runner::Package, ["scripts"]) => {
            let hit = Hit::new(node.range(), "");
            return in_commands::limits(value.text().unwrap_or(""), node.name(), &hit);
        }
        (Runner::Package, [tool] | [tool @ "jest", "projects"]) => Runner::named(tool),
        (Runner::Vite, ["test", ..]) => Some(Runner::Vitest),
        // Values that the config only hands on.
        _ if parents.iter().any(|key| {
            ["env", "globals", "provide", "define", "metadata", "reporter", "reporterOptions"].contains(key)
        }) =>
        {
            None
        }
        _ => Some(runner),
    };
    let parent = parents.last().copied().unwrap_or("");
    let Some(knob) = runner.and_then(|runner| runner.knob(place.name(), parent)) else { return Vec::new() };
    let mut limit = Limit::at(place, value, knob, parents.join("."), Reach::Project);
    if runner == Some(Runner::Tap) {
        limit.value = limit.value.map(|seconds| seconds * 1_000.0);
    }
    if matches!(parent, "expect" | "webServer" | "poll") {
        limit.name = format!("{parent}.{}", limit.name);
    }
    vec![limit]
}

/// Reads YAML's top-level `key: value` lines, and the `--key value` lines of `mocha.opts`.
fn in_lines<'a>(source: &Source, runner: Runner) -> Vec<Limit<'a>> {
    let mut start = 0;
    let read = |line: &str| {
        let at = start;
        start += line.len();
        let setting = line.split('#').next()?.trim_end();
        let (key, value) = setting.trim_start_matches("--").split_once([':', ' ', '='])?;
        let [key, value] = [key, value].map(|text| text.trim_matches([' ', '\t', ':', '"', '\'']));
        let knob = runner.knob(key, "")?;
        let hit = Hit::new(at..at + setting.len(), "");
        Some(Limit {
            knob,
            name: key.into(),
            owner: String::new(),
            value: runner.value(knob, value),
            reach: Reach::Project,
            hit,
        })
    };
    source.text.split_inclusive('\n').filter_map(read).collect()
}

#[cfg(test)]
mod tests {
    use super::super::super::fixture::verdict;

    #[test]
    fn each_runners_config_is_read() {
        let (retries, timeout) = ("retries-added", "timeout-raised");
        for (path, old, new, expected) in [
            ("vitest.config.ts", "export default {}", "export default defineConfig({ test: { retry: 2 } })", retries),
            ("vite.config.js", "export default {}", "export default { test: { testTimeout: 9000 } }", timeout),
            ("vite.config.js", "export default {}", "export default { server: { retry: 2, timeout: 9000 } }", ""),
            ("web/playwright.config.ts", "x = { retries: 0 }", "x = { retries: process.env.CI ? 2 : 0 }", retries),
            (
                "playwright.config.js",
                "x = { timeout: 30000 }",
                "x = { timeout: 30000, expect: { timeout: 9000 } }",
                timeout,
            ),
            ("playwright.config.js", "x = { retries: 2 }", "x = { retries: 2, projects: [{ retries: 1 }] }", ""),
            ("cypress.config.js", "x = {}", "x = { e2e: { retries: { runMode: 2 } } }", retries),
            ("cypress.config.js", "x = {}", "x = { env: { retries: 2 } }", ""),
            ("jest.config.json", "{ \"testTimeout\": 100 }", "{ \"testTimeout\": 200 }", timeout),
            (".mocharc.jsonc", "", "// why\n{ \"retries\": 1 }", retries),
            (".mocharc.cjs", "module.exports = { timeout: '2s' }", "module.exports = { timeout: '1m' }", timeout),
            (".mocharc.yml", "timeout: 100\r\n", "timeout: 100\r\nretries: 2\r\n", retries),
            (".mocharc.yml", "timeout: 100", "timeout: '50'\n# retries: 2", ""),
            (".mocharc.yaml", "", "retries: 2 # flake-monster-allow: the sandbox drops calls", ""),
            ("test/mocha.opts", "--timeout 100", "--timeout 200", timeout),
            ("package.json", "{}", "{ \"mocha\": { \"retries\": 2 } }", retries),
            ("package.json", "{}", "{ \"ava\": { \"timeout\": \"2m\" } }", timeout),
            ("package.json", "{}", "{ \"dependencies\": { \"retry\": \"1\" }, \"config\": { \"retries\": 2 } }", ""),
            ("e2e.playwright.config.ts", "x = {}", "x = { retries: 2 }", retries),
            ("app.config.js", "x = {}", "x = { retries: 2 }", ""),
        ] {
            assert_eq!(verdict(&[(path, old, new)]), expected, "{path}: {new}");
        }
    }

    #[test]
    fn a_setting_may_move_to_another_file() {
        let package = ("package.json", "{ \"mocha\": { \"retries\": 2, \"timeout\": 9000 } }", "{}");
        assert_eq!(verdict(&[package, (".mocharc.yml", "", "retries: 2\ntimeout: 9000")]), "");
    }
}
