//! Blocks delays that `inject` left in any source file. No comment allows them.

use super::{Action, Advice, Finding, Source, Version};
use crate::{stamp, syntax::Dialect};

static INJECTED: Advice = Advice {
    id: "injected-delay",
    why: "they slow and reorder the code wherever it runs",
    instead: "run `flake-monster restore`, and stage the file again",
};

pub fn check(version: &Version) -> Option<Finding<Action>> {
    let source = Source::unparsed(version);
    let traces = stamp::traces(source.text.as_bytes(), Dialect::of_any(source.path)?);
    let first = traces.iter().find(|trace| !trace.doubtful)?.offset;
    Some(Finding {
        advice: &INJECTED,
        level: Action::Block,
        spot: source.spot(&(first..source.text.len())),
        message: "injected delays are left in this file".into(),
        allow_lacks_reason: false,
    })
}

#[cfg(test)]
mod tests {
    use super::super::fixture::verdict;

    #[test]
    fn tells_a_delay_from_a_look_alike() {
        let delay = "/* @flake-monster[jt92-se2j!] v1 */\nawait __FlakeMonster__(23);";
        assert_eq!(verdict(&[("src/a.js", "", delay)]), "injected-delay");
        assert_eq!(verdict(&[("src/a.js", "", &format!("const sample = `{delay}`"))]), "");
        assert_eq!(verdict(&[("src/a.js", delay, "a()")]), "");
    }
}
