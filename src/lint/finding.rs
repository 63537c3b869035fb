//! What a check found: first as a place in a file's text, then as a report shows it.

use std::ops::Range;

use serde::Serialize;

use super::script::Node;

/// A place that a check objects to.
#[derive(Clone, Debug)]
pub struct Hit {
    pub range: Range<usize>,
    pub message: String,
    /// Other places that are part of it: a change or an allow comment there counts as one here.
    pub related: Vec<Range<usize>>,
    /// Equal for the same fault, however it is formatted.
    pub fingerprint: u64,
}

impl Hit {
    pub fn new(range: Range<usize>, message: impl Into<String>) -> Hit {
        Hit { range, message: message.into(), related: Vec::new(), fingerprint: 0 }
    }

    /// A hit on `node`, to which the first line of its statement belongs too.
    pub fn on(node: Node, message: impl Into<String>) -> Hit {
        let related = node.statement().map(|statement| statement.range().start).map(|start| start..start);
        Hit {
            related: related.into_iter().collect(),
            fingerprint: node.fingerprint(),
            ..Hit::new(node.range(), message)
        }
    }

    pub fn places(&self) -> impl Iterator<Item = &Range<usize>> {
        std::iter::once(&self.range).chain(&self.related)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Spot {
    /// Relative to the repository's root.
    pub file: String,
    /// From 1.
    pub line: u32,
    /// From 1, in characters.
    pub column: u32,
    /// The text of that line.
    pub code: String,
    /// The bytes of `code` that are meant.
    #[serde(skip)]
    pub marked: (usize, usize),
}

/// Why a check objects, and what to do instead.
#[derive(Debug, PartialEq, Eq, Serialize)]
pub struct Advice {
    #[serde(rename = "rule")]
    pub id: &'static str,
    pub why: &'static str,
    pub instead: &'static str,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Finding<Level> {
    #[serde(flatten)]
    pub advice: &'static Advice,
    #[serde(rename = "severity")]
    pub level: Level,
    #[serde(flatten)]
    pub spot: Spot,
    pub message: String,
    /// An allow comment stands here, but gives no reason.
    pub allow_lacks_reason: bool,
}

/// A file that could not be checked.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Unchecked {
    pub file: String,
    pub reason: String,
}

impl<Level> Finding<Level> {
    /// Whether this is `other` again, found against another parent of a merge.
    pub fn repeats(&self, other: &Self) -> bool {
        self.advice.id == other.advice.id && self.spot.file == other.spot.file && self.spot.code == other.spot.code
    }
}
