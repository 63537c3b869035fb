//! The rules of `lint`, a file each.

mod async_for_each;
mod brittle_selector;
pub(super) mod fixed_sleep;
mod late_wait;
mod one_time_read;
mod over_mocking;
mod unawaited_assertion;
mod unseeded_random;
mod wall_clock;

use super::{Advice, finding::Hit, source::Source};
use crate::config::Severity;

pub struct Rule {
    pub advice: Advice,
    pub severity: Severity,
    pub(super) check: fn(&Source) -> Vec<Hit>,
}

pub static RULES: [&Rule; 9] = [
    &fixed_sleep::RULE,
    &unseeded_random::RULE,
    &wall_clock::RULE,
    &brittle_selector::RULE,
    &over_mocking::RULE,
    &unawaited_assertion::RULE,
    &async_for_each::RULE,
    &one_time_read::RULE,
    &late_wait::RULE,
];

/// Asserts that `rule` finds `expected` faults in each program of a table, given the files' extension.
#[cfg(test)]
fn assert_hits(rule: &Rule, expected: usize, extension: &str, programs: &[&str]) {
    for program in programs {
        let version = super::Version { path: format!("a.{extension}"), text: program.to_string() };
        let source = Source::read(&version).expect(program);
        assert_eq!((rule.check)(&source).len(), expected, "{program}");
    }
}

/// The same for the bodies of Playwright tests.
#[cfg(test)]
fn assert_hits_in_a_page_test(rule: &Rule, expected: usize, bodies: &[&str]) {
    for body in bodies {
        assert_hits(rule, expected, "js", &[&format!("test('a', async ({{ page }}) => {{ {body} }})")]);
    }
}
