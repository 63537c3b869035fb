//! An assertion on a value that was read from a page once.

use super::{Advice, Hit, Rule, Severity, Source};
use crate::lint::script::{Assertion, Kind, Node};

pub static RULE: Rule = Rule {
    advice: Advice {
        id: "one-time-read",
        why: "the page may not have settled when it is read, and this assertion does not look again",
        instead: "assert on the locator, as in `await expect(locator).toHaveText()`, or use `expect.poll`",
    },
    severity: Severity::Medium,
    check,
};

/// Each has a matcher that retries.
const READS: &[&str] = &[
    "allInnerTexts",
    "allTextContents",
    "count",
    "getAttribute",
    "innerText",
    "inputValue",
    "isChecked",
    "isDisabled",
    "isEditable",
    "isEnabled",
    "isHidden",
    "isVisible",
    "textContent",
    "title",
];

fn check(source: &Source) -> Vec<Hit> {
    let Some(tree) = source.script().filter(|tree| tree.drives_playwright()) else { return Vec::new() };
    let hit = |assertion: Assertion| {
        let read = Some(assertion.subject.resolved()).filter(|value| value.is(Kind::Await))?.first()?;
        let is_a_read = read.is(Kind::Call) && READS.contains(&read.name()) && is_of_the_page(read);
        let message = format!("an assertion on a value that `{}()` read from the page once", read.name());
        (is_a_read && !is_retried(assertion.node)).then(|| Hit::on(assertion.node, message))
    };
    Assertion::all_in(tree.root()).filter_map(hit).collect()
}

/// A database has a `count` too.
fn is_of_the_page(read: Node) -> bool {
    let words = [read.words(), read.start().resolved().words()].concat();
    let finds = |word: &&str| matches!(*word, "page" | "locator") || word.starts_with("getBy");
    !matches!(read.name(), "count" | "title") || words.iter().any(finds)
}

fn is_retried(assertion: Node) -> bool {
    assertion.ancestors().any(|outer| {
        outer.is(Kind::Call) && matches!(outer.words()[..], ["expect", .., "toPass"] | ["expect", "poll", ..])
    })
}

#[cfg(test)]
mod tests {
    use super::{
        super::{assert_hits, assert_hits_in_a_page_test},
        RULE,
    };

    #[test]
    fn fires() {
        let bodies = [
            "expect(await page.getByRole('listitem').count()).toBe(3)",
            "const text = await status.textContent(); expect(text).toBe('paid')",
            "const rows = page.locator('tr'); expect.soft(await rows.count()).toBeGreaterThan(0)",
            "assert.equal(await page.title(), 'Shop')",
        ];
        assert_hits_in_a_page_test(&RULE, 1, &bodies);
    }

    #[test]
    fn stays_quiet() {
        let bodies = [
            "await expect(page.getByRole('listitem')).toHaveCount(3)",
            "await expect(async () => { expect(await page.title()).toBe('Shop') }).toPass()",
            "await expect.poll(() => page.locator('tr').count()).toBe(3)",
            "expect(await db.users.count()).toBe(3); expect(await response.json()).toEqual({})",
        ];
        assert_hits_in_a_page_test(&RULE, 0, &bodies);
        assert_hits(&RULE, 0, "js", &["it('a', async () => { expect(await harness.isVisible()).toBe(true) })"]);
    }
}
