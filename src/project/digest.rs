//! Short names for texts. They are stored, so they must never change.

use serde::{Deserialize, Serialize};
use siphasher::sip::SipHasher13;

pub(super) fn digest(bytes: &[u8]) -> String {
    format!("{:016x}", SipHasher13::new().hash(bytes))
}

/// Enough of a text to know it again, even after more has been appended to it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Fingerprint {
    pub digest: String,
    pub length: usize,
}

impl Fingerprint {
    pub fn of(text: &[u8]) -> Fingerprint {
        Fingerprint { digest: digest(text), length: text.len() }
    }

    pub fn matches(&self, text: &[u8]) -> bool {
        text.len() == self.length && digest(text) == self.digest
    }

    /// The text itself, if `longer` starts with it.
    pub fn find_in<'a>(&self, longer: &'a [u8]) -> Option<&'a [u8]> {
        longer.get(..self.length).filter(|start| self.matches(start))
    }
}
