//! Every policy, as a pure function of what the runs showed: how many runs, what is enough evidence, which verdict.

pub mod attempts;
pub mod calendar;
mod classify;
mod count;
pub mod effort;
pub mod holds;
pub mod inquiry;
pub mod likeness;
mod narrow;
pub mod order;
pub mod overtaking;
pub mod sleeps;
mod summary;
mod time_limit;
mod verdict;

pub use classify::{Classified, Observation, classify};
pub use count::Count;
pub use narrow::{bisect, narrow};
pub use summary::{History, row};
pub use time_limit::time_limit;
pub use verdict::{Evidence, Nature};
