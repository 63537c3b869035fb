//! The questions that wait for a start of the command. Whoever asks one is polled again when it has its answer.

use std::{cell::RefCell, future::poll_fn, rc::Rc, task::Poll};

use crate::{
    model::{At, Selection, TestId},
    search::experiment::{Experiment, Observation},
};

/// No more runs can be made: the budget is spent, or the job was interrupted.
#[derive(Clone, Copy, Debug)]
pub struct Stopped;

/// What a fresh run of an experiment is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Purpose {
    /// It can lead only to a verdict that does not gate, so it comes last.
    Aside,
    /// What the test leaves running may land in the tests after it.
    Leak,
    Steer,
    /// It is made as its replay will be.
    Evidence,
}

pub struct Fresh {
    pub experiment: Experiment,
    pub purpose: Purpose,
    pub reply: Reply<Observation>,
}

/// Sets of pins to try in turn on one test, up to the first that breaks it.
pub struct Series {
    pub test: TestId,
    pub scope: Selection,
    pub tries: Vec<Vec<At>>,
    /// The first try is an opening: the others hold its pins too, and are made even if it fails.
    pub has_opening: bool,
    pub failed_opening: Option<Observation>,
    /// Those that earlier starts have made.
    pub passed: Vec<Observation>,
    pub reply: Reply<Tries>,
}

impl Series {
    pub fn made(&self) -> usize {
        usize::from(self.failed_opening.is_some()) + self.passed.len()
    }

    pub fn is_at_its_opening(&self) -> bool {
        self.has_opening && self.made() == 0
    }
}

pub struct Tries {
    pub failed_opening: Option<Observation>,
    /// The next few.
    pub passed: Vec<Observation>,
    pub end: End,
}

pub enum End {
    AllPassed,
    Failed(Observation),
    /// The test or its runner does not bear repeating, at least in that scope.
    NotRepeatable,
}

pub struct Reply<T>(Rc<RefCell<Option<Result<T, Stopped>>>>);

impl<T> Reply<T> {
    /// With the future that it completes.
    pub fn new() -> (Reply<T>, impl Future<Output = Result<T, Stopped>>) {
        let slot = Rc::new(RefCell::new(None));
        (Reply(slot.clone()), poll_fn(move |_| slot.take().map_or(Poll::Pending, Poll::Ready)))
    }

    pub fn send(self, answer: T) {
        self.0.replace(Some(Ok(answer)));
    }
}

/// A question that is dropped will never be answered.
impl<T> Drop for Reply<T> {
    fn drop(&mut self) {
        self.0.borrow_mut().get_or_insert(Err(Stopped));
    }
}

#[derive(Default)]
pub struct Waiting {
    pub fresh: Vec<Fresh>,
    pub warm: Vec<Series>,
}
