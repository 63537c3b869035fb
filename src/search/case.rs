//! What the search has made of one test so far. The evidence itself is in the ledger.

use std::collections::BTreeMap;

use super::experiment::{Experiment, Input};
use crate::{
    analysis::Nature,
    model::{Margin, TestId},
};

/// What is thought to break a test.
#[derive(Clone, Debug)]
pub struct Suspect {
    pub experiment: Experiment,
    /// What the test should pass under: nothing at all, or for a test that fails by itself, the opposite of the suspect.
    pub contrast: Input,
    /// Earlier starts of the command chose the suspect, so they are no evidence for it.
    pub since: u32,
    /// About the least of it that breaks the test, where tries have shown that.
    pub margin: Option<Margin>,
}

#[derive(Clone, Debug, Default)]
pub struct Case {
    pub test: TestId,
    /// The best that has been shown.
    pub suspect: Option<Suspect>,
    /// A smaller experiment that fails for the same reason.
    pub shortest: Option<Experiment>,
    /// The test that breaks it by running first, or whose work outlives it and does.
    pub polluter: Option<TestId>,
    pub needs: Option<TestId>,
    pub generator: Option<String>,
    /// Why a failure turned out to be our own doing.
    pub dismissal: Option<Nature>,
    /// Its failures up to this start of the command have been followed to their end.
    pub followed_until: u32,
    /// It has passed with our text in, apart from the sites at the top of modules.
    pub has_a_trace: bool,
    pub is_explored_in_full: bool,
    /// A failure that came by itself has been compared with a pass.
    pub has_compared_traces: bool,
}

#[derive(Default)]
pub struct Cases(BTreeMap<TestId, Case>);

impl Cases {
    pub fn get(&self, test: &TestId) -> Option<&Case> {
        self.0.get(test)
    }

    /// Takes a case out to work on it.
    pub fn take(&mut self, test: &TestId) -> Case {
        self.0.remove(test).unwrap_or_else(|| Case { test: test.clone(), ..Case::default() })
    }

    pub fn put(&mut self, case: Case) {
        self.0.insert(case.test.clone(), case);
    }
}
