//! The executor that makes real runs, with the trees that it makes them in and their logs.

mod logs;
mod real;
mod workdir;

pub use logs::Logs;
pub use real::RealExecutor;
pub use workdir::Workdir;
