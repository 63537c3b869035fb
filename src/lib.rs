//! flake-monster finds flaky JavaScript and TypeScript tests. `docs/architecture.md` maps the layers.
//!
//! The command line is the interface; these modules serve the binary, its tests and its benchmarks.

pub mod analysis;
pub mod campaign;
pub mod cli;
pub mod config;
pub mod instrument;
pub mod lint;
pub mod model;
pub mod process;
pub mod project;
pub mod report;
pub mod runner;
pub mod schedule;
pub mod stamp;
mod subject;
pub mod syntax;
mod trials;

/// Property tests try the same cases on every run. With PROPTEST_CASES set, they fuzz that many new ones.
#[cfg(test)]
fn seeded(cases: u32) -> proptest::test_runner::Config {
    if std::env::var_os("PROPTEST_CASES").is_some() {
        return proptest::test_runner::Config { failure_persistence: None, ..Default::default() };
    }
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config { cases, rng_seed, failure_persistence: None, ..Default::default() }
}
