//! How long a disturbance can be on the machine that `--max-delay` stands for, and on the worst one that is tried.

/// The worst machine is this many times slower than the usual one.
pub const WORST_MACHINE: u32 = 10;

pub fn widest_ms(max_delay_ms: u32) -> u32 {
    max_delay_ms.saturating_mul(WORST_MACHINE)
}

/// The usual disturbances surely outlast a timer that is due within this.
pub fn outlasted_ms(max_delay_ms: u32) -> u32 {
    max_delay_ms / 5 * 4
}

/// A delay that only just breaks a test is made half as long again. Any longer one is there to outlast a sleep.
pub fn longest_usual_ms(max_delay_ms: u32) -> u32 {
    max_delay_ms.saturating_add(max_delay_ms / 2)
}
