//! Finds and removes injected text by matching text, so it works on a file that no longer compiles.
//!
//! It knows every form that a release has written, and FlakeMonster's, as formatters leave them.

mod code;
mod find;
mod unwrap;

use std::ops::Range;

use crate::{
    model::{MARK, NAME},
    syntax::Dialect,
};

/// The comment before each forced delay.
pub const STAMP: &str = "/* @flake-monster[jt92-se2j!] v1 */";
/// The comment that opens the delay function.
pub const RUNTIME_STAMP: &str = "/* @flake-monster[jt92-se2j!] v1 runtime */";
/// The comments between that stamp and the function, which keep other tools off it.
pub const RUNTIME_PRAGMAS: &[&str] = &[
    "/* istanbul ignore next -- @preserve */ /* c8 ignore next 9 */",
    "/** @template T @param {*} [tag] @param {...T} rest @returns {T} */",
    "// prettier-ignore",
    "// biome-ignore format: injected",
    "// @ts-ignore",
];
/// The module that FlakeMonster 0.4.6 wrote and imported.
pub const LEGACY_RUNTIME: &str = "flake-monster.runtime.js";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TraceKind {
    Import,
    Stamp,
    Ident,
}

/// Replaces `range` with `with`, which is empty unless the user's code needs punctuation back.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Cut {
    pub range: Range<usize>,
    pub with: &'static str,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Trace {
    pub kind: TraceKind,
    pub offset: usize,
    /// Empty if our text cannot be told from the user's.
    pub cuts: Vec<Cut>,
    /// It is not in a form that we write, so it goes only with the user's consent.
    pub doubtful: bool,
}

/// A quick test that is true of every source with a trace.
pub fn may_hold_traces(source: &[u8]) -> bool {
    [NAME, MARK, "flake-monster.runtime"].iter().any(|text| memchr::memmem::find(source, text.as_bytes()).is_some())
}

/// Every trace in `source`, in order.
pub fn traces(source: &[u8], dialect: Dialect) -> Vec<Trace> {
    if may_hold_traces(source) { find::all(&code::Code::new(source, dialect)) } else { Vec::new() }
}

/// `source` with these traces cut out.
pub fn cut<'a>(source: &[u8], traces: impl IntoIterator<Item = &'a Trace>) -> Vec<u8> {
    let mut cuts: Vec<&Cut> = traces.into_iter().flat_map(|trace| &trace.cuts).collect();
    cuts.sort_by_key(|cut| (cut.range.start, cut.range.end));
    let (mut kept, mut at) = (Vec::with_capacity(source.len()), 0);
    for cut in cuts {
        kept.extend(&source[at..cut.range.start.max(at)]);
        kept.extend(cut.with.as_bytes());
        at = at.max(cut.range.end);
    }
    kept.extend(&source[at..]);
    kept
}

/// Removes all that is surely ours.
pub fn strip(source: &[u8], dialect: Dialect) -> Vec<u8> {
    let all = traces(source, dialect);
    cut(source, all.iter().filter(|trace| !trace.doubtful && !trace.cuts.is_empty()).collect::<Vec<_>>())
}

#[cfg(test)]
mod tests;
