//! The nouns that every layer shares. Nothing here touches a file or a process.

mod change;
mod condition;
mod enclosure;
mod error;
mod event;
mod finding;
mod history;
mod naming;
mod phase;
mod pin;
mod proof;
mod rare_draw;
mod recipe;
mod report;
mod run;
pub mod secrets;
mod seed;
mod sighting;
mod site;
mod story;
mod test_id;
mod trace;

pub use change::{Affected, Changed};
pub use condition::{Condition, Dimension, Selection, Timing, Tries};
pub use enclosure::{Enclosure, Relocation};
pub use error::{Exit, Interrupted, Usage, usage};
pub use event::{Event, Observer, RunLine, Skipped};
pub use finding::{Cause, Culprit, Excerpt, FailOn, Finding, Trigger, Verdict};
pub use history::{Message, Pattern, Record, Records, SavedResult, SavedRun, Standing, Unread};
pub use naming::{count, is_code_path, is_test_path, listed};
pub use phase::Phase;
pub use pin::{Pin, Place};
pub use proof::{Proof, Rerun};
pub use rare_draw::RareDraw;
pub use recipe::{DelayRange, Disturb, Mode, Recipe, RunnerChoice, TopLevel};
pub use report::{
    Analysis, Explored, FlakyTest, Job, PackageReach, Report, RunRow, SettledTest, Shard, SourceState, Unmatched,
};
pub use run::{Fact, Failure, Outcome, Run, TestResult, Tried};
pub use secrets::Secrets;
pub use seed::{Seed, SeedChoice};
pub use sighting::Sighting;
pub use site::{Site, SiteKey, SiteKind};
pub use story::{Margin, Role, Side, Step, Story, Tally, Timeline};
pub use test_id::TestId;
pub use trace::{At, Chance, Happening, Hold, HoldTarget, Line, Moment, Origin, Unreal};

/// The name that all injected code carries.
pub const NAME: &str = "__FlakeMonster__";
/// The fragment that marks a comment, or the delay function's body, as ours.
pub const MARK: &str = "jt92-se2j!";
/// The folder at a project's root that holds the lock, journal, logs and last report.
pub const STATE_DIR: &str = ".flake-monster";
