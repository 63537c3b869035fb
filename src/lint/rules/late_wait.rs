//! A wait for a page's request or event that starts only after the action which causes it.

use super::{Advice, Hit, Rule, Severity, Source};
use crate::lint::script::{Kind, Node};

pub static RULE: Rule = Rule {
    advice: Advice {
        id: "late-wait",
        why: "the event can come before the wait has started, and the test then waits until its time is up",
        instead: "start the wait before the action and keep its promise, then act, and then await the promise",
    },
    severity: Severity::Medium,
    check,
};

const WAITS: &[&str] = &["waitForResponse", "waitForRequest", "waitForEvent", "waitForNavigation"];
const ACTIONS: &[&str] = &[
    "check",
    "click",
    "dblclick",
    "fill",
    "goto",
    "press",
    "pressSequentially",
    "reload",
    "selectOption",
    "setInputFiles",
    "tap",
    "type",
    "uncheck",
];

fn check(source: &Source) -> Vec<Hit> {
    let Some(tree) = source.script().filter(|tree| tree.drives_playwright()) else { return Vec::new() };
    let hit = |wait: Node| {
        let statement = Some(wait.parent()).filter(|outer| outer.is(Kind::Await))?.statement()?;
        let before = statement.parent().children().take_while(|other| *other != statement).last()?;
        let action = before.first().filter(|inner| inner.is(Kind::Await))?.first()?;
        let message = format!("`{}` starts only after `{}` has ended", wait.name(), action.name());
        (action.is(Kind::Call) && ACTIONS.contains(&action.name())).then(|| Hit::on(wait, message))
    };
    tree.calls().filter(|call| WAITS.contains(&call.name())).filter_map(hit).collect()
}

#[cfg(test)]
mod tests {
    use super::{super::assert_hits_in_a_page_test, RULE};

    #[test]
    fn fires() {
        let bodies = [
            "await page.getByText('Export').click(); const answer = await page.waitForResponse('**/export')",
            "await page.goto('/'); await page.waitForRequest(/me/)",
            "await link.click(); return await page.waitForEvent('download')",
        ];
        assert_hits_in_a_page_test(&RULE, 1, &bodies);
    }

    #[test]
    fn stays_quiet() {
        let bodies = [
            "await name.fill('a'); const saved = page.waitForResponse('**/save'); await save.click(); await saved",
            "await name.fill('a'); await Promise.all([page.waitForResponse('**/save'), save.click()])",
            "await save.click(); await page.waitForURL('/done')",
            "await expect(clock).toBeVisible(); await page.waitForResponse('**/poll')",
        ];
        assert_hits_in_a_page_test(&RULE, 0, &bodies);
    }
}
