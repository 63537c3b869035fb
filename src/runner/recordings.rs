//! Keeps a runner's own traces of failures beside the run's log, since the next run empties the runner's folder.

use std::{fs, path::Path};

use super::events::ReportedTest;
use crate::model::Outcome;

/// Each failure has the path of its trace at first, and then the name of the copy.
pub(super) fn keep(tests: &mut [ReportedTest], log: &Path) {
    for (index, test) in tests.iter_mut().enumerate() {
        let Outcome::Failed(failure) = &mut test.result.outcome else { continue };
        let copy = log.with_extension(format!("{index}.zip"));
        let is_kept = failure.recording.as_ref().is_some_and(|made| fs::copy(made, &copy).is_ok());
        failure.recording = copy.file_name().filter(|_| is_kept).map(|name| name.to_string_lossy().into());
    }
}
