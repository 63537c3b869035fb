//! Jest. It is caught as it loads its config, so its command line and its API are both hooked.

use super::{Ability::*, JAVASCRIPT, Runner};
use crate::{
    model::RunnerChoice,
    runner::protocol::{Hook, ModuleLoad},
};

pub const RUNNER: Runner = Runner {
    choice: RunnerChoice::Jest,
    hook: Hook {
        modules: &[ModuleLoad { request: "jest-config", package: "jest-config" }],
        ..Hook::new("jest", "jest.cjs")
    },
    packages: &["@jest/.+", "jest-.+", "fb-watchman"],
    advice: &JAVASCRIPT,
    abilities: &[TakesDisturbances, OrdersFiles, OrdersTests, SetsWorkers, RepeatsTests],
};
