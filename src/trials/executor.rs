//! The seam between a job's stages and the world: run this condition, and give me the [`Run`].

use std::{collections::BTreeSet, time::Duration};

use anyhow::Result;

use crate::model::{Condition, Disturb, Recipe, Run, RunnerChoice, TopLevel};

pub trait Executor {
    fn run(&mut self, trial: &Trial) -> Result<Run>;

    /// How many trials can run at once.
    fn width(&self) -> usize;

    /// Runs at most [`Executor::width`] trials at once, and gives their runs in the same order.
    fn run_side_by_side(&mut self, trials: &[Trial]) -> Result<Vec<Run>>;

    /// The files that someone else has changed since this was last asked.
    fn changed_files(&mut self) -> Vec<String>;

    /// The time since the job began.
    fn elapsed(&self) -> Duration;
}

/// One run to make.
#[derive(Clone, Copy)]
pub struct Trial<'a> {
    pub condition: &'a Condition,
    pub injection: &'a Injection,
    /// The run that says which tests to expect, and how long they take. Absent for the first.
    pub baseline: Option<&'a Run>,
    /// What remains of the job's time budget.
    pub time_left: Option<Duration>,
}

/// How our text goes into the sources.
#[derive(Clone, Debug, Default)]
pub struct Injection {
    pub exclusions: Exclusions,
    /// For code that runs where the preload cannot go, such as a page.
    pub schedule_in_text: bool,
    /// A quiet run then has the module-level sites, as a forced one does.
    pub top_level_when_quiet: bool,
}

/// What delayed runs go without, because the control stage found that this suite cannot bear it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Exclusions {
    pub files: BTreeSet<String>,
    pub top_level_sites: bool,
    pub io: bool,
    /// Stalls, the clock and streams.
    pub machine: bool,
    pub linters: bool,
    /// All that is loaded into a process before it meets our text.
    pub hooks: bool,
    /// Our text makes the command fail after its tests have passed, so only the tests count.
    pub exit_code: bool,
}

impl Exclusions {
    /// The recipe that a replay or a proof needs to leave the same things out.
    pub fn applied_to(&self, recipe: &Recipe) -> Recipe {
        let mut recipe = recipe.clone();
        recipe.exclude.extend(self.files.iter().map(|path| format!("./{path}")));
        recipe.io &= !self.io;
        if self.machine {
            recipe.disturb = Disturb::Delays;
        }
        if self.hooks {
            recipe.runner = RunnerChoice::None;
        }
        if self.top_level_sites {
            recipe.top_level = TopLevel::Off;
        }
        recipe
    }
}
