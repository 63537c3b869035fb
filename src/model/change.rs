//! What `--changed` knows of a branch.

use serde::{Deserialize, Serialize};

/// What a change can affect, as far as the text of the project tells.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Affected {
    /// It may name helpers too, and the tests of other runners.
    pub test_files: Vec<String>,
    /// Those of them that the change wrote.
    pub changed_test_files: Vec<String>,
    /// Changed code that no test is seen to load. Only a run can tell whether one does.
    pub unplaced: Vec<String>,
    /// Changed files that may bear on any test.
    pub unfollowed: Vec<String>,
}

impl Affected {
    pub fn is_nothing(&self) -> bool {
        self.test_files.is_empty() && self.unplaced.is_empty() && self.unfollowed.is_empty()
    }
}

/// The change that a report is about.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Changed {
    /// The commit at which the branch left its base.
    pub base: Option<String>,
    pub files: usize,
    /// The test files that were searched; null if all were.
    pub test_files: Option<Vec<String>>,
}

impl Changed {
    pub fn affects_nothing(&self) -> bool {
        self.test_files.as_ref().is_some_and(Vec::is_empty)
    }
}
