//! The jobs that run tests or change files. They emit events and return results, and never print.
//!
//! A job reads as its list of [`stages`], which reach the suite only through an [`executor`].

mod command;
mod delays;
mod executor;
mod hint;
pub mod hunt;
pub mod inject;
pub mod merge;
pub mod prove;
pub mod repro;
pub mod restore;
mod session;
mod stages;
pub mod tally;
pub mod test;
#[cfg(test)]
mod tests;
pub mod why;

pub use session::{Keep, Setup};
