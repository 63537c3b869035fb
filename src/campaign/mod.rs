//! The jobs that run tests or change files. They emit events and return results, and never print.
//!
//! A job reads from top to bottom: a baseline, its sources of leads, the judge, and the report.

mod delays;
mod executor;
mod gate;
pub mod history;
pub mod hunt;
pub mod inject;
pub mod merge;
pub mod prove;
mod reach;
pub mod repro;
mod rerun;
pub mod restore;
mod session;
mod tabulate;
pub mod tally;
pub mod test;
#[cfg(test)]
mod tests;
pub mod why;

pub use session::{Keep, Setup};
