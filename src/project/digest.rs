//! Short names for texts. They are stored, so they must never change.

use siphasher::sip::SipHasher13;

pub(super) fn digest(bytes: &[u8]) -> String {
    format!("{:016x}", SipHasher13::new().hash(bytes))
}
