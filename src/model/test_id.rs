//! The name by which a test is known in every run.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::secrets;

const WHOLE_COMMAND: &str = "(the test command)";

/// A test, by file, title path and occurrence.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct TestId {
    /// Project-relative; empty if the runner does not say.
    #[serde(default)]
    pub file: String,
    /// The title path, joined by ` > `. For pytest it is the rest of the node id.
    pub name: String,
    /// How many earlier tests of the file have the same name.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub occurrence: u32,
}

fn is_zero(number: &u32) -> bool {
    *number == 0
}

impl TestId {
    pub fn new(file: impl Into<String>, name: impl Into<String>) -> TestId {
        TestId { file: file.into(), name: name.into(), occurrence: 0 }
    }

    /// Stands for the whole command: its only test when there are no results per test,
    /// and otherwise the owner of failures outside any test.
    pub fn whole_command() -> TestId {
        TestId::new("", WHOLE_COMMAND)
    }

    pub fn is_whole_command(&self) -> bool {
        self.name == WHOLE_COMMAND
    }

    fn is_python(&self) -> bool {
        self.file.ends_with(".py")
    }

    /// The blocks or classes that it is in, and then its own title.
    pub fn titles(&self) -> Vec<&str> {
        if !self.is_python() {
            return self.name.split(" > ").collect();
        }
        let classes = self.name.split('[').next().unwrap_or_default().matches("::").count();
        self.name.splitn(classes + 1, "::").collect()
    }

    /// Whether one of the two lies within the other. A test with no name stands for its whole file.
    pub fn overlaps(&self, other: &TestId) -> bool {
        let is_inside = |outer: &str, inner: &str| {
            outer.is_empty() || inner.strip_prefix(outer).is_some_and(|rest| rest.is_empty() || rest.starts_with(" > "))
        };
        self.file == other.file && (is_inside(&self.name, &other.name) || is_inside(&other.name, &self.name))
    }

    /// Whether `shown` is this test, as a report gives it.
    pub fn is_shown_as(&self, shown: &TestId) -> bool {
        (&self.file, self.occurrence) == (&shown.file, shown.occurrence)
            && (self.name == shown.name || secrets::is_hidden_form(&shown.name, &self.name))
    }

    /// The exact form that `--only` and `repro` take.
    pub fn selector(&self) -> String {
        format!("{}::{}", self.file, self.name)
    }
}

impl fmt::Display for TestId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let is_a_whole_module = self.is_python() && self.name == self.file;
        if !self.file.is_empty() && !is_a_whole_module {
            write!(f, "{}{}", self.file, if self.is_python() { "::" } else { " > " })?;
        }
        f.write_str(&self.name)?;
        match self.occurrence {
            0 => Ok(()),
            earlier => write!(f, " (#{})", earlier + 1),
        }
    }
}
