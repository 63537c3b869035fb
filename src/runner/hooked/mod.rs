//! The runners that we hook. Each has a file here, which says how to recognise it and what it can do,
//! and one in `runtime/runners/`, which does it.

mod advice;
mod ava;
mod jasmine;
mod jest;
mod mocha;
mod node_tap;
mod node_test;
mod playwright;
pub(super) mod pytest;
mod tape;
mod vitest;

pub use advice::{Advice, JAVASCRIPT};
pub(super) use node_test::TIME_OUT_TYPE;

use super::protocol::Hook;
use crate::model::{Run, RunnerChoice};

pub const RUNNERS: &[Runner] = &[
    jest::RUNNER,
    vitest::RUNNER,
    mocha::RUNNER,
    node_test::RUNNER,
    ava::RUNNER,
    playwright::RUNNER,
    tape::RUNNER,
    jasmine::RUNNER,
    node_tap::RUNNER,
    pytest::RUNNER,
];

pub struct Runner {
    /// The value of `--runner` that keeps to it.
    pub choice: RunnerChoice,
    pub hook: Hook,
    /// Patterns for the names of its own packages. What they start is not the user's I/O.
    pub packages: &'static [&'static str],
    pub advice: &'static Advice,
    pub abilities: &'static [Ability],
}

/// What a runner can do with our hook. All of them can pick out files and tests.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ability {
    /// Its tests can be given delays, stalls, another date, equal file times and rare draws.
    TakesDisturbances,
    OrdersFiles,
    OrdersTests,
    SetsWorkers,
    /// It can run a test again and again in one process.
    RepeatsTests,
    /// Its tests act on pages, which are disturbed at their edges.
    DrivesPages,
    /// `--runner tap` stands for it too, as it did in FlakeMonster.
    PrintsTap,
}

impl Runner {
    /// Those that started in `run`.
    pub fn all_in(run: &Run) -> impl Iterator<Item = &'static Runner> {
        RUNNERS.iter().filter(|runner| run.runners.iter().any(|(name, _)| name == runner.hook.name))
    }

    /// The runner's name, if every one that started in `run` takes no disturbances.
    pub fn undisturbable_in(run: &Run) -> Option<&'static str> {
        let any_can = Runner::any_can_in(run, Ability::TakesDisturbances);
        Runner::all_in(run).map(|runner| runner.hook.name).next().filter(|_| !any_can)
    }

    /// Whether the exploration of `run`'s tests needs none of our text in the sources.
    pub fn has_only_edges(run: &Run) -> bool {
        run.has_edges() && Runner::all_in(run).all(|runner| runner.can(Ability::DrivesPages))
    }

    pub fn any_can_in(run: &Run, ability: Ability) -> bool {
        Runner::all_in(run).any(|runner| runner.can(ability))
    }

    pub fn can(&self, ability: Ability) -> bool {
        self.abilities.contains(&ability)
    }

    pub fn is_chosen_by(&self, choice: RunnerChoice) -> bool {
        match choice {
            RunnerChoice::Auto => true,
            RunnerChoice::Tap => self.can(Ability::PrintsTap),
            one => one == self.choice,
        }
    }
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use clap::ValueEnum;

    use super::*;

    #[test]
    fn the_manual_says_what_each_runner_can_do() {
        use Ability::*;
        for runner in RUNNERS {
            let cell = |ability| if runner.can(ability) { "Yes" } else { "No" };
            let cells = [TakesDisturbances, OrdersFiles, OrdersTests, SetsWorkers, RepeatsTests].map(cell);
            let row = format!("| `{}` | {} |", runner.hook.name, cells.join(" | "));
            assert!(include_str!("../../../docs/runners.md").contains(&row), "docs/runners.md lacks {row}");
        }
    }

    #[test]
    fn each_runner_has_its_hook_and_its_name_in_the_flag() {
        for Runner { choice, hook, .. } in RUNNERS {
            assert!(Path::new(env!("CARGO_MANIFEST_DIR")).join("runtime/runners").join(hook.file).is_file());
            assert_eq!(choice.to_possible_value().unwrap().get_name(), hook.name);
        }
    }
}
