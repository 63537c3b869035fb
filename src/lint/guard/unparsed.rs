//! Blocks the plainest kinds of masking in a test file that cannot be parsed, by their text alone.

use std::sync::LazyLock;

use regex::bytes::Regex;

use super::Action;
use crate::{
    lint::{Advice, Change, Finding, finding::Hit, is_test_file, source::Source, unmatched},
    syntax::masked,
};

static SUSPECT: Advice = Advice {
    id: "masking-suspected",
    why: "it looks like a skip, a focus or a retry, in a file that could not be parsed to make sure",
    instead: "remove it, or correct the file so that it can be checked",
};
static MASKING: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?-u)\b((it|test|describe|context|suite)\.(skip|only|todo|failing)|x(it|test|describe)|fit|fdescribe|jest\.retryTimes|this\.(retries|skip))\b";
    Regex::new(pattern).expect("the pattern is valid")
});

pub fn check(change: &Change) -> Vec<Finding<Action>> {
    let [before, after] = [&change.before, &change.after].map(|side| {
        let (source, opaque) = Source::scanned(side.as_ref().filter(|version| is_test_file(&version.path))?)?;
        let code = masked(source.text.as_bytes(), &opaque);
        let is_called = |end: usize| matches!(code[end..].trim_ascii_start().first(), Some(b'(' | b'.'));
        let is_free = |start: usize| !code[..start].ends_with(b".");
        let calls = MASKING.find_iter(&code).filter(|found| is_free(found.start()) && is_called(found.end()));
        Some((calls.map(|found| (source.text.get(found.range()), found.range())).collect::<Vec<_>>(), source))
    });
    let Some((calls, source)) = after else { return Vec::new() };
    let earlier = before.into_iter().flat_map(|(calls, _)| calls).map(|(name, _)| name);
    let finding = |(name, range): (Option<&str>, _)| {
        source.finding(&Hit::new(range, format!("there is one more `{}` in this file", name?)), &SUSPECT, Action::Block)
    };
    unmatched(calls, earlier, |(name, _)| *name).into_iter().filter_map(finding).collect()
}
