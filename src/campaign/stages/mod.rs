//! The steps that jobs are made of. Each takes the values of the steps before it and returns its own, and none
//! touches a file or a process.

pub mod aim;
pub mod changes;
pub mod confirm;
pub mod explain;
pub mod focus;
pub mod generator;
pub mod inquiries;
pub mod judge;
pub mod locate;
pub mod narrow;
pub mod polluter;
pub mod probes;
pub mod reach;
pub mod rerun;
pub mod scan;
pub mod shortcut;
pub mod story;
pub mod tabulate;
pub mod vary;
