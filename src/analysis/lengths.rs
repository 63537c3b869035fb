//! How long a disturbance can be on the machine that `--max-delay` stands for, and on the worst one that is tried.

use crate::model::{At, HoldTarget, SiteKind};

/// The worst machine is this many times slower than the usual one.
pub const WORST_MACHINE: u32 = 10;

pub fn widest_ms(max_delay_ms: u32) -> u32 {
    max_delay_ms.saturating_mul(WORST_MACHINE)
}

/// The usual disturbances surely outlast a timer that is due within this.
pub fn outlasted_ms(max_delay_ms: u32) -> u32 {
    max_delay_ms / 5 * 4
}

/// A test that allows the whole of `--max-delay` for a stall, mostly as a round number, has left room for a busy
/// machine on purpose. So the usual stall is a little shorter.
pub fn stall_ms(max_delay_ms: u32) -> u32 {
    max_delay_ms - max_delay_ms / 10
}

pub fn usual_ms(target: &HoldTarget, max_delay_ms: u32) -> u32 {
    let is_a_stall = target.phase().is_some_and(|phase| phase.kind() == SiteKind::Stall);
    if is_a_stall { stall_ms(max_delay_ms) } else { max_delay_ms }
}

/// What only just breaks a test is made half as long again.
pub fn with_room(ms: u32) -> u32 {
    ms.saturating_add(ms / 2)
}

pub fn longest_usual_ms(target: &HoldTarget, max_delay_ms: u32) -> u32 {
    with_room(usual_ms(target, max_delay_ms))
}

pub fn is_beyond_the_usual(at: &At, max_delay_ms: u32) -> bool {
    at.target.has_length() && at.ms > longest_usual_ms(&at.target, max_delay_ms)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Phase;

    #[test]
    fn a_stall_is_beyond_the_usual_sooner_than_a_late_operation() {
        let at = |phase, ms| At { target: HoldTarget::Io { file: "a.js".into(), line: 1, phase }, call: 1, ms };
        let cases =
            [(Phase::Stall, 67), (Phase::Stall, 68), (Phase::Finish, 75), (Phase::Finish, 76), (Phase::NewDay, 999)];
        assert_eq!(cases.map(|(phase, ms)| is_beyond_the_usual(&at(phase, ms), 50)), [false, true, false, true, false]);
    }
}
