//! node:test. Any script may turn out to hold tests, so every process is watched.

use super::{Ability::*, JAVASCRIPT, Runner};
use crate::{model::RunnerChoice, runner::protocol::Hook};

pub const RUNNER: Runner = Runner {
    choice: RunnerChoice::NodeTest,
    hook: Hook { node_flag: Some("--test"), watches: true, ..Hook::new("node-test", "nodetest.cjs") },
    packages: &[],
    advice: &JAVASCRIPT,
    abilities: &[TakesDisturbances, OrdersFiles, OrdersTests, SetsWorkers, RepeatsTests, PrintsTap],
};

/// How it marks a time-out in TAP and JUnit XML. Neither format has a mark of its own.
pub const TIME_OUT_TYPE: &str = "testTimeoutFailure";
