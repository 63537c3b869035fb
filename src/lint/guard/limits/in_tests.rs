//! Finds the retries and timeouts that test code sets. An option of the code under test is not one.

use super::{
    limit::{AVA_TIMEOUT, Knob, Limit, MOCHA_TIMEOUT, PLAYWRIGHT_TIMEOUT, Reach, TAP_TIMEOUT, USUAL_TIMEOUT},
    runner::Runner,
};
use crate::lint::script::{Declaration, Kind, LOCATOR_MATCHERS, Node, Tree, is_hook, is_runner_handle, runner_words};

/// The default of Testing Library's and Vitest's waits, in milliseconds.
const WAIT_TIMEOUT: f64 = 1_000.0;
const CYPRESS_TIMEOUT: f64 = 4_000.0;

pub fn limits(tree: &Tree) -> Vec<Limit<'_>> {
    let imports = |name: &str| tree.imports.iter().any(|import| import.module == name);
    let timeout = Knob::Timeout(match () {
        _ if tree.imports_from("playwright") => PLAYWRIGHT_TIMEOUT,
        _ if imports("ava") => AVA_TIMEOUT,
        _ if imports("tap") => TAP_TIMEOUT,
        _ if imports("node:test") || imports("tape") => f64::INFINITY,
        _ => USUAL_TIMEOUT,
    });
    let mut finder =
        Finder { limits: Vec::new(), timeout, has_tests: tree.calls().any(|call| Declaration::of(call).is_some()) };
    for node in tree.root().walk() {
        match node.kind() {
            Kind::Call => finder.call(node),
            Kind::Assign => {
                let target = node.first().filter(|target| target.name() == "DEFAULT_TIMEOUT_INTERVAL");
                finder.add(target, node.argument(0), timeout, None);
            }
            _ => {}
        }
    }
    finder.limits
}

/// Whether two calls are the same wait or hook, but for their limits.
pub fn is_same_call(old: Node, new: Node) -> bool {
    let essence = |call: Node| {
        let parts = call
            .children()
            .filter(|part| !part.is(Kind::Object) && part.number().is_none() && part.name() != "undefined");
        parts.map(Node::fingerprint).collect::<Vec<_>>()
    };
    let title = |call| Declaration::around(call).map(|around| around.title);
    old.name() == new.name() && (is_hook(new) || essence(old) == essence(new)) && title(old) == title(new)
}

struct Finder<'a> {
    limits: Vec<Limit<'a>>,
    /// For a test, in this file's runner.
    timeout: Knob,
    has_tests: bool,
}

impl<'a> Finder<'a> {
    /// Without a `reach`, it applies to the test, hook, suite or file around it.
    fn add(&mut self, place: Option<Node<'a>>, value: Option<Node<'a>>, knob: Knob, reach: Option<Reach<'a>>) {
        let Some((place, value)) = place.zip(value) else { return };
        let around = Declaration::around(place);
        let hook =
            place.function().and_then(Node::receiver).filter(|call| is_hook(*call) && place.start().name() == "this");
        let reach = reach.unwrap_or(match (hook, &around) {
            (Some(hook), _) if knob != Knob::Retries => Reach::Call(hook),
            (_, Some(around)) => Reach::Tests(around.call),
            _ if self.has_tests => Reach::Tests(place.tree.root()),
            _ => Reach::Project,
        });
        let mut limit = Limit::at(
            place,
            value,
            knob,
            around.as_ref().map(|around| around.title.clone()).unwrap_or_default(),
            reach,
        );
        if let Reach::Call(call) = reach {
            limit.name = call.name().into();
            limit.hit.related.push(call.range().start..call.range().start);
        }
        limit.hit.related.extend(
            around.filter(|_| !place.is(Kind::Call) && !matches!(reach, Reach::Call(_))).map(|around| around.head()),
        );
        self.limits.push(limit);
    }

    /// Reads an object of options, where `knob_of` knows the keys.
    fn options(&mut self, object: Node<'a>, reach: Option<Reach<'a>>, knob_of: impl Fn(&str) -> Option<Knob>) {
        for option in
            Some(object.resolved()).filter(|object| object.is(Kind::Object)).into_iter().flat_map(Node::children)
        {
            if let Some(knob) = knob_of(option.name()) {
                // Cypress's other limits are not the test's own.
                let is_other = !matches!(option.name(), "timeout" | "testTimeout" | "retry" | "retries");
                self.add(Some(option), option.first(), knob, if is_other { Some(Reach::Project) } else { reach });
            }
        }
    }

    fn call(&mut self, call: Node<'a>) {
        let (timeout, first) = (self.timeout, call.argument(0));
        let test_option = |key: &str| match key {
            "timeout" => Some(timeout),
            _ => [Runner::Vitest, Runner::Cypress, Runner::Playwright]
                .into_iter()
                .find_map(|runner| runner.knob(key, "")),
        };
        let declared = Declaration::of(call);
        if declared.is_some() || is_hook(call) {
            let reach = Some(if declared.is_some() { Reach::Tests(call) } else { Reach::Call(call) });
            let options = declared.as_ref().map_or(call.argument(1), |declared| declared.options);
            options.into_iter().for_each(|options| self.options(options, reach, test_option));
            // Jest and Vitest take the timeout after the function; after an AVA macro come its inputs.
            let last = call.arguments().skip_while(|argument| !argument.is_function()).nth(1);
            let last = last.filter(|last| !last.resolved().is(Kind::Object) && timeout != Knob::Timeout(AVA_TIMEOUT));
            return self.add(last, last, timeout, reach);
        }
        let words = call.words();
        let on_runner = || is_runner_handle(call.start()) || runner_words(call).is_some();
        // Mocha's `it(…).timeout(5000)`.
        let chained = call.links().skip(1).find(|link| Declaration::of(*link).is_some());
        match words[..] {
            [.., method @ ("timeout" | "retries")]
                if chained.is_some() || words.len() == 2 && words[0] == "this" && on_runner() =>
            {
                let knob = if method == "retries" { Knob::Retries } else { Knob::Timeout(MOCHA_TIMEOUT) };
                self.add(Some(call), first, knob, chained.map(Reach::Tests));
                let name_end = call.first().map_or(0, |callee| callee.range().end);
                if let Some(limit) = self.limits.last_mut().filter(|_| chained.is_some() && first.is_some()) {
                    limit.hit.range.start = name_end.saturating_sub(method.len());
                }
            }
            ["jest", "retryTimes"] => self.add(Some(call), first, Knob::Retries, None),
            ["jest", "setTimeout"] => self.add(Some(call), first, timeout, None),
            [_, "timeout" | "timeoutAfter" | "setTimeout"] | [_, "info", "setTimeout"]
                if on_runner() && is_test_handle(call) =>
            {
                self.add(Some(call), first, timeout, None)
            }
            ["test" | "testInfo", "slow"] if on_runner() => {
                self.add(Some(call), Some(call), Knob::Timeout(PLAYWRIGHT_TIMEOUT), None);
                self.limits.last_mut().into_iter().for_each(|limit| limit.value = Some(3.0 * PLAYWRIGHT_TIMEOUT));
            }
            ["vi", "setConfig"] | ["Cypress", "config"] | [_, "describe", "configure"] | ["test", "use"] => {
                match first.and_then(Node::text).and_then(test_option) {
                    Some(knob) => self.add(Some(call), call.argument(1), knob, Some(Reach::Project)),
                    None => first.into_iter().for_each(|options| self.options(options, None, test_option)),
                }
            }
            ["configure"] => first.into_iter().for_each(|options| {
                self.options(options, None, |key| (key == "asyncUtilTimeout").then_some(Knob::Timeout(WAIT_TIMEOUT)))
            }),
            [_, .., "setDefaultTimeout" | "setDefaultNavigationTimeout"] => {
                self.add(Some(call), first, Knob::Timeout(PLAYWRIGHT_TIMEOUT), Some(Reach::Project))
            }
            _ => {
                for (options, default) in call.arguments().filter_map(|options| Some((options, wait_default(&words)?)))
                {
                    self.options(options, Some(Reach::Call(call)), |key| {
                        (key == "timeout").then_some(Knob::Timeout(default))
                    });
                }
            }
        }
    }
}

/// Fixtures arrive as parameters too, and `socket.setTimeout(5)` is not the runner's.
fn is_test_handle(call: Node) -> bool {
    matches!(call.start().name(), "t" | "assert" | "testInfo" | "info") || runner_words(call).is_some()
}

/// The default limit of a call that waits for the page or for an assertion.
fn wait_default(words: &[&str]) -> Option<f64> {
    match *words {
        ["cy", ..] => Some(CYPRESS_TIMEOUT),
        ["expect", .., matcher] if LOCATOR_MATCHERS.contains(&matcher) => Some(USUAL_TIMEOUT),
        ["page", .., _] => Some(PLAYWRIGHT_TIMEOUT),
        ["expect", "poll"] | ["waitFor" | "waitForElementToBeRemoved"] | ["vi", "waitFor" | "waitUntil"] => {
            Some(WAIT_TIMEOUT)
        }
        [_, .., "waitFor" | "waitForSelector" | "waitUntil"] => Some(USUAL_TIMEOUT),
        [.., query] => {
            let by = query.strip_prefix("findBy").or(query.strip_prefix("findAllBy"))?;
            ["Role", "Text", "TestId", "Title", "DisplayValue"]
                .iter()
                .any(|what| by.ends_with(what))
                .then_some(WAIT_TIMEOUT)
        }
        [] => None,
    }
}

#[cfg(test)]
mod tests {
    use super::super::super::fixture::{assert_edits, verdict};

    #[test]
    fn blocks_retries() {
        let spellings = [
            "jest.retryTimes(3); it('a', BODY)",
            "it('a', { retry: 2 }, BODY)",
            "it('a', BODY, { retry: times })",
            "it('a', { retries: { runMode: 2, openMode: 0 } }, BODY)",
            "it('a', BODY).retries(2)",
            "describe('s', function () { this.retries(2); it('a', BODY) })",
            "test.describe.configure({ retries: 2 }); test('a', BODY)",
            "Cypress.config('retries', 2); it('a', BODY)",
            "it('a', BODY); it('b', { retry: 1 }, () => {})",
        ];
        assert_edits("retries-added", &spellings.map(|new| ("it('a', BODY)", new)));
        assert_edits("retries-added", &[("it('a', { retry: 1 }, BODY)", "it('a', { retry: 2 }, BODY)")]);
        assert_eq!(verdict(&[("jest.setup.js", "", "jest.retryTimes(2)")]), "retries-added");
    }

    #[test]
    fn blocks_a_raised_timeout() {
        let edits = [
            ("it('a', BODY)", "it('a', BODY, 30_000)"),
            ("it('a', BODY)", "jest.setTimeout(30 * 1000); it('a', BODY)"),
            ("it('a', BODY)", "vi.setConfig({ testTimeout: 9000 }); it('a', BODY)"),
            ("it('a', BODY)", "it('a', BODY).timeout(0)"),
            ("it('a', BODY)", "it('a', function () { this.timeout(3000) })"),
            ("test('a', BODY)", "test('a', () => { test.slow() })"),
            ("test('a', t => { t.timeout(100) })", "test('a', t => { t.timeout(200) })"),
            ("it('a', { timeout: 100 }, BODY)", "it('b', { timeout: 200 }, BODY)"),
            ("const MS = 100; it('a', BODY, MS)", "const MS = 200; it('a', BODY, MS)"),
            ("it('a', BODY, 9000); it('b', f)", "it('a', BODY, 8000); it('b', () => f(), 8000)"),
            ("beforeEach(BODY)", "beforeEach(BODY, 9000)"),
            ("await waitFor(ready)", "await waitFor(ready, { timeout: 3000 })"),
            ("cy.get('a', { timeout: 100 })", "cy.get('a', { timeout: 200 })"),
            ("await expect(a).toBeVisible()", "await expect(a).toBeVisible({ timeout: 9000 })"),
        ];
        assert_edits("timeout-raised", &edits);
    }

    #[test]
    fn passes_other_limits() {
        let edits = [
            ("it('a', BODY, 9000)", "it('a', BODY, 8000)"),
            ("it('a', BODY, 9000)", "it(\n  'b',\n  { timeout: 9_000 },\n  BODY,\n)"),
            ("it('a', BODY)", "it('a', BODY, 100)"),
            ("it('a', BODY)", "it('a', BODY); it('b', () => {}, 60000)"),
            ("it('a', BODY)", "it('a', { retry: 0 }, BODY)"),
            ("it('a', { retry: 2 }, BODY)", "it('b', { retry: 1 }, BODY)"),
            ("jest.setTimeout(9000); it('a', BODY)", "it('a', BODY, 9000)"),
            ("it('a', BODY)", "it('a', () => { connect({ retries: 3, timeout: 60000 }); socket.setTimeout(60000) })"),
            ("expect(a).toEqual({ timeout: 1 })", "expect(a).toEqual({ timeout: 60000 })"),
            ("it('a', BODY)", "it('a', BODY, 9000) // flake-monster-allow: it builds the app"),
        ];
        assert_edits("", &edits);
    }
}
