//! Gives a process group a fraction of the processor, by stopping and continuing it in turn, as a CPU quota does.

use std::{
    path::PathBuf,
    process::Child,
    time::{Duration, Instant},
};

use anyhow::{Context, Result};

use super::system;

pub const CAN_SLOW_DOWN: bool = cfg!(unix);
/// How long the group runs at a time.
const SLICE: Duration = Duration::from_millis(10);

pub struct Slowdown {
    pub factor: f64,
    /// The group runs freely until this file exists.
    pub from: Option<PathBuf>,
}

pub(super) struct Throttle<'s> {
    group: u32,
    how: &'s Slowdown,
    /// It continues the group when our end of its pipe closes, which the system sees to even if we are killed.
    guardian: Child,
    /// When the group last began to run, and for how long it had run by the time that it was stopped.
    turn: Option<(Instant, Option<Duration>)>,
}

impl<'s> Throttle<'s> {
    pub fn of(group: u32, how: &'s Slowdown) -> Result<Self> {
        let guardian = system::start_guardian(group).context("could not slow the processor down")?;
        Ok(Throttle { group, how, guardian, turn: None })
    }

    /// A slice that ran over, since we were late, is followed by a longer stop.
    pub fn tick(&mut self) {
        match self.turn {
            None if self.how.from.as_ref().is_none_or(|mark| mark.exists()) => self.turn = Some((Instant::now(), None)),
            Some((began, None)) if began.elapsed() >= SLICE => {
                system::set_stopped(self.group, true);
                self.turn = Some((began, Some(began.elapsed())));
            }
            Some((began, Some(ran))) if began.elapsed() >= ran.mul_f64(self.how.factor) => {
                system::set_stopped(self.group, false);
                self.turn = Some((Instant::now(), None));
            }
            _ => {}
        }
    }
}

impl Drop for Throttle<'_> {
    fn drop(&mut self) {
        // This closes its pipe first. It fails only if the guardian has been waited for.
        let _ = self.guardian.wait();
        system::set_stopped(self.group, false);
    }
}
