//! Everything that we vary from one run of the suite to the next.

use std::collections::{BTreeMap, HashSet};

use clap::ValueEnum;
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, de::Error};

use super::{At, Pin, RareDraw, Seed, TestId};

/// One thing that `hunt` changes at a time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ValueEnum, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Dimension {
    Order,
    Environment,
    Parallel,
    #[value(alias = "random")]
    #[serde(alias = "random")]
    Seed,
    Timing,
    Calendar,
    #[value(alias = "mtime")]
    #[serde(rename = "file-times", alias = "mtime")]
    FileTimes,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Timing {
    /// The user's own bytes.
    #[default]
    Untouched,
    /// The injected text, with no yield at all.
    Quiet,
    /// The schedule that this seed gives.
    #[serde(alias = "natural")]
    Seeded(Seed),
    /// That schedule, with only what a real machine can do.
    Realistic(Seed),
    /// These delays and no others.
    Pinned(Vec<Pin>),
}

/// Which tests run.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Selection {
    #[default]
    All,
    Files(Vec<String>),
    Tests(Vec<TestId>),
    /// These tests, one at a time, in this order.
    Sequence(Vec<TestId>),
}

impl Selection {
    /// The tests that it names.
    pub fn tests(&self) -> &[TestId] {
        if let Selection::Tests(tests) | Selection::Sequence(tests) = self { tests } else { &[] }
    }

    pub fn tests_mut(&mut self) -> &mut [TestId] {
        if let Selection::Tests(tests) | Selection::Sequence(tests) = self { tests } else { &mut [] }
    }

    pub fn holder(&self) -> impl Fn(&TestId) -> bool {
        let named: HashSet<_> = match self {
            Selection::All => HashSet::new(),
            Selection::Files(files) => files.iter().map(|file| (file.as_str(), "")).collect(),
            Selection::Tests(tests) | Selection::Sequence(tests) => {
                tests.iter().map(|test| (test.file.as_str(), test.name.as_str())).collect()
            }
        };
        move |test| match self {
            Selection::All => true,
            Selection::Files(_) => test.file.is_empty() || named.contains(&(test.file.as_str(), "")),
            _ => test.is_whole_command() || named.contains(&(test.file.as_str(), test.name.as_str())),
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Condition {
    pub timing: Timing,
    #[serde(deserialize_with = "stored_selection")]
    pub selection: Selection,
    pub timezone: Option<String>,
    pub locale: Option<String>,
    pub workers: Option<u32>,
    /// Seeds every source of randomness that the runner has.
    pub random: Option<Seed>,
    /// Seeds that single generators get in place of `random`, to tell which of them matters.
    #[serde(skip)]
    pub generator_seeds: BTreeMap<String, Seed>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rare_draw: Option<RareDraw>,
    /// The moment at which the run seems to start, as RFC 3339 writes it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub date: Option<String>,
    /// The user chose `date`, and so allows it even for a test that reaches outside the copy.
    #[serde(skip)]
    pub is_date_named: bool,
    /// Close writes get the same modification time.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub same_mtime: bool,
    /// Every process of the run gets one part in this many of the processor.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub slowdown: Option<f64>,
    #[serde(skip)]
    pub tries: Tries,
}

/// A report may name the tests that are `related` to some sources. The whole suite holds those.
fn stored_selection<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Selection, D::Error> {
    let stored = serde_json::Value::deserialize(deserializer)?;
    if stored.get("related").is_some() {
        Ok(Selection::All)
    } else {
        Selection::deserialize(stored).map_err(D::Error::custom)
    }
}

/// Pins that single tests get, so that one start of the command answers many questions.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Tries {
    /// One set for each test, or in a warm run several. An empty set is a control.
    pub by_test: Vec<(TestId, Vec<Vec<At>>)>,
    /// The tests whose other sets are tried even if the first breaks them.
    pub with_an_opening: HashSet<TestId>,
    /// Each test runs again and again in its process, with its idle sleeps skipped.
    pub is_warm: bool,
    /// What a disturbed test leaves running may land in the next.
    pub lets_work_leak: bool,
}

impl Condition {
    /// Whether the runtime stops whatever reaches outside the copy.
    pub fn refuses_outside(&self) -> bool {
        self.date.is_some() && !self.is_date_named
    }

    pub fn with_timing(&self, timing: Timing) -> Condition {
        Condition { timing, ..self.clone() }
    }

    pub fn with_selection(&self, selection: Selection) -> Condition {
        Condition { selection, ..self.clone() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stored_selection_of_related_tests_opens_as_the_whole_suite() {
        let read = |text| serde_json::from_str::<Condition>(text).unwrap().selection;
        assert_eq!(read(r#"{ "selection": { "related": ["a.js"] } }"#), Selection::All);
        assert_eq!(read(r#"{ "selection": { "files": ["a.js"] } }"#), Selection::Files(vec!["a.js".into()]));
    }
}
