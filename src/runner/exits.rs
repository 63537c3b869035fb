//! Follows each runner's process to its end.

use super::protocol::RuntimeEvent;
use crate::model::Failure;

/// How the runners' own processes ended. A pipe or a later step of the command can hide that.
#[derive(Default)]
pub(super) struct RunnerExits {
    pub any_failed: bool,
    /// One never said how it ended, as when a signal kills it.
    pub any_unheard: bool,
    /// The exception that ended one.
    pub crash: Option<Failure>,
}

/// What one event file has said so far about its process.
#[derive(Default)]
pub(super) struct Process {
    is_runner: bool,
    exited_ok: Option<bool>,
    /// An exception that the runner has not gone on to report or to outlive.
    uncaught: Option<String>,
}

impl Process {
    pub fn see(&mut self, event: &RuntimeEvent) {
        match event {
            RuntimeEvent::Runner { .. } => self.is_runner = true,
            RuntimeEvent::Exit { ok } => self.exited_ok = Some(*ok),
            RuntimeEvent::Uncaught { message } => self.uncaught = Some(message.clone()),
            RuntimeEvent::Test(_) | RuntimeEvent::Fault(_) => self.uncaught = None,
            _ => {}
        }
    }

    pub fn add_to(self, exits: &mut RunnerExits) {
        if self.is_runner && self.exited_ok != Some(true) {
            exits.any_failed |= self.exited_ok.is_some();
            exits.any_unheard |= self.exited_ok.is_none();
            exits.crash = exits.crash.take().or(self.uncaught.map(Failure::new));
        }
    }
}
