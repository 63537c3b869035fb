//! The sources of leads, a file each. A job is a list of these.

mod by_itself;
pub mod changes;
mod edges;
mod failures;
mod flips;
pub mod load;
pub mod seeds;
pub mod traces;
mod tries;
pub mod variations;
mod walk;
mod wide;

pub use failures::is_settled;
pub use walk::Bounds;
