//! A place in the user's code where a delay can go.

use std::{fmt, hash::Hasher};

use serde::{Deserialize, Serialize};
use siphasher::sip::SipHasher13;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SiteKind {
    Await,
    Then,
    Io,
    Entry,
    Statement,
    TopLevel,
    Stall,
    Clock,
    Stream,
    Draw,
    Port,
    Load,
    Request,
    Step,
    Page,
}

impl SiteKind {
    /// Whether it is at the edge of a page, between that and its server or its test.
    pub fn is_an_edge(self) -> bool {
        matches!(self, SiteKind::Request | SiteKind::Step | SiteKind::Page)
    }

    /// A forced delay adds a yield that the code does not have; a natural one lengthens a wait.
    pub fn is_forced(self) -> bool {
        matches!(self, SiteKind::Entry | SiteKind::Statement | SiteKind::TopLevel)
    }
}

/// A site's identity, which edits outside its function do not change.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SiteKey(pub u64);

impl SiteKey {
    /// Hashes the project-relative path, the function's name and the site's position in it.
    pub fn new(path: &str, function: &str, forced: bool, position: u32) -> SiteKey {
        let mut hasher = SipHasher13::new();
        for part in [path, function] {
            hasher.write(part.as_bytes());
            hasher.write(&[0]);
        }
        hasher.write(&[u8::from(forced)]);
        hasher.write(&position.to_le_bytes());
        SiteKey(hasher.finish() >> 16)
    }

    pub fn parse(hex: &str) -> Option<SiteKey> {
        u64::from_str_radix(hex, 16).ok().map(SiteKey)
    }
}

impl fmt::Display for SiteKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:012x}", self.0)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Site {
    pub key: SiteKey,
    pub kind: SiteKind,
    /// From 1, in the file without injection.
    pub line: u32,
    /// From 1, in characters.
    pub column: u32,
    pub function: String,
    /// This is the entry of an async function that never waits.
    pub waitless: bool,
    /// It is waitless, and somewhere a call of that name drops its result.
    pub unawaited: bool,
    /// Its function may return a promise, and so be unfinished when it returns.
    pub returns_a_promise: bool,
}

impl Site {
    /// Whether a pause here can stand for an `await` that a caller has left out.
    pub fn may_lack_an_await(&self) -> bool {
        self.unawaited && !self.returns_a_promise
    }
}
