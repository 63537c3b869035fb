//! Every policy, as a pure function of what the runs showed: how many runs, what is enough evidence, which verdict.

pub mod attempts;
pub mod calendar;
mod count;
pub mod effort;
pub mod holds;
pub mod inversion;
pub mod lengths;
pub mod likeness;
pub mod lineage;
mod narrow;
pub mod novelty;
pub mod order;
pub mod overtaking;
pub mod sleeps;
mod summary;
pub mod track;

pub use count::Count;
pub use holds::Nature;
pub use narrow::{at_once, bisect, narrow};
pub use summary::{History, row};
