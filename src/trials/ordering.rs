//! Checks that a runner can follow an order of tests, and that it did.

use std::collections::BTreeSet;

use anyhow::Result;

use super::{Trials, baseline::Baseline};
use crate::{
    analysis::order,
    model::{Run, Selection, usage},
};

pub fn require(baseline: &Baseline) -> Result<()> {
    if baseline.can_select() {
        return Ok(());
    }
    Err(usage(
        "this command's tests cannot be reordered, since it starts no runner that we can hook",
        "give the runner itself with --cmd",
    ))
}

/// Says so if the runner did not keep to the order that was asked, and returns whether it did not.
pub fn note_if_unfollowed(trials: &mut Trials, selection: &Selection, run: &Run) -> bool {
    let Selection::Sequence(asked) = selection else { return false };
    let (files, tests) = order::followed(asked, &run.order);
    let runners: BTreeSet<_> = run.runners.iter().map(|(name, _)| name.as_str()).collect();
    let runners = Vec::from_iter(runners).join(" or ");
    for (kept, what) in [(files, "files"), (tests, "tests within a file")] {
        if !kept {
            trials.note(format!("order: {runners} kept its own order for some {what}, so that is not fully tested"));
        }
    }
    !(files && tests)
}
