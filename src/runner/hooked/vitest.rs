//! Vitest. Only its command line is hooked.

use super::{Ability::*, JAVASCRIPT, Runner};
use crate::{
    model::RunnerChoice,
    runner::protocol::{Hook, Program},
};

pub const RUNNER: Runner = Runner {
    choice: RunnerChoice::Vitest,
    hook: Hook {
        programs: &[Program { package: "vitest", script: r"vitest\.mjs" }],
        ..Hook::new("vitest", "vitest.cjs")
    },
    packages: &["vitest", "@vitest/.+", "vite-node"],
    advice: &JAVASCRIPT,
    abilities: &[TakesDisturbances, OrdersFiles, OrdersTests, SetsWorkers, RepeatsTests],
};
