//! Playwright Test, which two packages can start.

use super::{Ability::*, JAVASCRIPT, Runner};
use crate::{
    model::RunnerChoice,
    runner::protocol::{Hook, Program},
};

pub const RUNNER: Runner = Runner {
    choice: RunnerChoice::Playwright,
    hook: Hook {
        programs: &[
            Program { package: "@playwright/test", script: r"cli\.js" },
            Program {
                package: "playwright",
                script: r"cli\.js|lib/worker/workerProcessEntry\.js|lib/common/process\.js",
            },
        ],
        ..Hook::new("playwright", "playwright.cjs")
    },
    packages: &["playwright", "playwright-core"],
    advice: &JAVASCRIPT,
    abilities: &[TakesDisturbances, SetsWorkers, RepeatsTests, DrivesPages],
};
