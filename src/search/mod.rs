//! The one engine behind `test`, `hunt`, `why` and `prove`.
//!
//! A source of leads in [`explore`] finds failures, [`shrink`] turns each into the least that breaks its test, and
//! [`judge`] says what follows. They ask the [`Lab`] for every run, and it writes what it sees in the ledger.

mod case;
mod experiment;
pub mod explore;
pub mod judge;
mod lab;
mod ledger;
mod shrink;

pub use case::Cases;
pub use lab::Lab;
pub use shrink::with_judge;
