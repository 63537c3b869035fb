//! What a job is about: the sources, and how their tests are run. No stage changes it.

mod sources;

use std::path::PathBuf;

pub use sources::Sources;

use crate::{
    analysis::holds::Footing,
    model::{Hold, Recipe, Timing, Unreal},
    schedule::Schedule,
};

pub struct Subject {
    /// The tree that the tests run in.
    pub root: PathBuf,
    pub recipe: Recipe,
    /// Empty for a job with no delays.
    pub sources: Sources,
    /// How the user starts this program, for the commands that findings carry.
    pub program: String,
}

impl Subject {
    /// Whether `timing` has forced delays throughout the code.
    pub fn is_forced(&self, timing: &Timing) -> bool {
        matches!(timing, Timing::Seeded(seed) if Schedule::new(*seed, self.recipe.range).is_forced())
    }

    /// Whether `hold` makes the code wait where it has no wait.
    pub fn is_forced_hold(&self, hold: &Hold) -> bool {
        hold.unreal == Some(Unreal::PlainValue)
            || self.sources.site_of(&hold.target).is_some_and(|site| site.kind.is_forced())
    }

    pub fn footing(&self, hold: &Hold) -> Footing {
        match self.is_forced_hold(hold) {
            false => Footing::Wait,
            true if self.sources.is_unawaited(hold) => Footing::UnawaitedCall,
            true => Footing::NoWait,
        }
    }
}
