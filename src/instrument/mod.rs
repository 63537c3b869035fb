//! The language adapter. The layers above see sites and bytes, and know no language.

mod javascript;

use std::ops::RangeInclusive;

use crate::model::{Recipe, Site};

pub use crate::syntax::with_deep_stack;

/// How forced delays are written.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Layout {
    /// On lines of their own, always yielding: for people to read.
    #[default]
    OwnLines,
    /// On the statement's line, behind a condition: line numbers hold, and a quiet site never yields.
    Inline,
}

/// What one site gets.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fill {
    Omit,
    /// Its delay comes from the run's plan, so the text serves every seed.
    FromPlan,
    Delay(u32),
}

pub struct Source<'a> {
    /// Project-relative, with `/`.
    pub path: &'a str,
    pub bytes: &'a [u8],
    /// Whether its package makes files modules by default.
    pub in_module_package: bool,
}

/// A call whose result nobody takes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DroppedCall {
    /// The name of the function that is called, as [`Site::function`] has it.
    pub function: String,
    pub lines: RangeInclusive<u32>,
}

/// One parsed file, ready to be written with any delays. Every splice has been proved harmless.
pub trait Survey: Send + Sync {
    /// The sites that the mode calls for.
    fn sites(&self) -> &[Site];
    fn dropped_calls(&self) -> &[DroppedCall];
    /// The lines that the user asks us to leave alone, I/O included.
    fn ignored_lines(&self) -> &[RangeInclusive<u32>];
    /// Marks the entries of waitless functions for which `dropped` holds.
    fn mark_unawaited(&mut self, dropped: &dyn Fn(&str) -> bool);
    /// The file with delays, and `plan` (JSON) for places that our preload cannot reach.
    /// Nothing if no text would go in.
    fn render(&self, source: &[u8], fill: &dyn Fn(&Site) -> Fill, plan: &str) -> Option<Vec<u8>>;
}

/// Call its parsing methods inside [`with_deep_stack`].
pub trait Language: Sync {
    /// Whether the file is one that can hold code to delay.
    fn handles(&self, path: &str) -> bool;
    /// Whether the file is, by its name, a tool's settings or generated code.
    fn is_incidental(&self, path: &str) -> bool;
    /// The error says why the file must be left alone.
    fn survey(&self, source: &Source, recipe: &Recipe, layout: Layout) -> Result<Box<dyn Survey>, String>;
    /// The dropped calls of a file that gets no delays itself.
    fn dropped_calls(&self, path: &str, bytes: &[u8]) -> Vec<DroppedCall>;
}

pub fn language_of(path: &str) -> Option<&'static dyn Language> {
    const LANGUAGES: [&dyn Language; 1] = [&javascript::JavaScript];
    LANGUAGES.into_iter().find(|language| language.handles(path))
}
