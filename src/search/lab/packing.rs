//! Chooses which of the waiting questions share the next start of the command.

use std::collections::{BTreeSet, HashSet};

use super::requests::{Fresh, Purpose, Series};
use crate::{
    model::{Phase, Selection, TestId},
    search::experiment::{Disturbance, Input},
};

/// What experiments must have in common to share a process.
#[derive(PartialEq)]
enum Kind<'f> {
    Controls,
    /// Each test has pins of its own.
    OwnPins {
        lets_work_leak: bool,
    },
    /// The whole process gets this.
    Shared(&'f Input),
    /// It spells out its own order, or sets the date as only one test of a process can.
    Solitary(&'f TestId),
}

fn kind_of(Fresh { experiment, purpose, .. }: &Fresh) -> Kind<'_> {
    let sets_the_date = |phase: Phase| phase.harmless_head_start().is_some();
    let is_ordered = |one: &Disturbance| matches!(one, Disturbance::After(_));
    let has_own_date =
        *purpose == Purpose::Evidence && experiment.input.pins().any(|at| at.target.phase().is_some_and(sets_the_date));
    match experiment.input.own_pins() {
        _ if has_own_date || experiment.input.disturbances().iter().any(is_ordered) => Kind::Solitary(&experiment.test),
        Some(pins) if pins.is_empty() => Kind::Controls,
        Some(_) => Kind::OwnPins { lets_work_leak: *purpose == Purpose::Leak },
        None => Kind::Shared(&experiment.input),
    }
}

/// Tests that run alone can run together, and so can files. A scope of several tests is about just those.
fn can_join(one: &Selection, other: &Selection) -> bool {
    match (one, other) {
        (Selection::Tests(one), Selection::Tests(other)) if one.len() == 1 && other.len() == 1 => true,
        (Selection::Files(_), Selection::Files(_)) => true,
        _ => one == other,
    }
}

/// The least that holds all of `scopes`, which can join.
pub fn joined<'s>(scopes: impl Iterator<Item = &'s Selection>) -> Selection {
    let (mut tests, mut files, mut first) = (BTreeSet::new(), BTreeSet::new(), None);
    for scope in scopes {
        match scope {
            Selection::Tests(one) if one.len() == 1 => drop(tests.insert(&one[0])),
            Selection::Files(some) => files.extend(some),
            other => first = Some(other),
        }
    }
    match first {
        Some(scope) => scope.clone(),
        None if tests.is_empty() => Selection::Files(files.into_iter().cloned().collect()),
        None => Selection::Tests(tests.into_iter().cloned().collect()),
    }
}

/// The tests that have pins of their own in one process. A subtest is part of its parent, and twins share a name.
#[derive(Default)]
struct Seats {
    taken: HashSet<(String, String)>,
    around: HashSet<(String, String)>,
}

impl Seats {
    fn take(&mut self, test: &TestId) -> bool {
        let key = |name: &str| (test.file.clone(), name.to_owned());
        let outer: Vec<_> = test.name.match_indices(" > ").map(|(at, _)| key(&test.name[..at])).collect();
        let is_free = !self.around.contains(&key(&test.name)) && !outer.iter().any(|one| self.taken.contains(one));
        let is_taken_now = is_free && self.taken.insert(key(&test.name));
        if is_taken_now {
            self.around.extend(outer);
        }
        is_taken_now
    }
}

pub struct Pack {
    pub members: Vec<Fresh>,
    /// Each member brings its own pins, which may be none. Otherwise the whole process gets the one input of them all.
    pub is_by_test: bool,
}

/// Takes the most pressing experiment out of `waiting`, with all that can share its process. Controls go first, so that
/// the cases which wait for them can share their later runs with the rest.
pub fn next_fresh(waiting: &mut Vec<Fresh>) -> Option<Pack> {
    let urgency = |one: &&Fresh| (one.purpose > Purpose::Aside, kind_of(one) == Kind::Controls, one.purpose);
    let first = waiting.iter().rev().max_by_key(urgency)?;
    let (kind, mut seats) = (kind_of(first), Seats::default());
    let is_by_test = matches!(kind, Kind::Controls | Kind::OwnPins { .. });
    let mut joins = |one: &Fresh| {
        let is_alike = kind_of(one) == kind && can_join(&one.experiment.scope, &first.experiment.scope);
        is_alike && (!matches!(kind, Kind::OwnPins { .. }) || seats.take(&one.experiment.test))
    };
    let mut chosen = waiting.iter().map(&mut joins).collect::<Vec<_>>().into_iter();
    Some(Pack { members: waiting.extract_if(.., |_| chosen.next() == Some(true)).collect(), is_by_test })
}

pub fn next_warm(waiting: &mut Vec<Series>) -> Vec<Series> {
    let Some(scope) = waiting.first().map(|first| first.scope.clone()) else { return Vec::new() };
    let mut seats = Seats::default();
    let is_undisturbed = |one: &Series| one.tries.iter().all(Vec::is_empty);
    waiting
        .extract_if(.., |one| can_join(&one.scope, &scope) && (is_undisturbed(one) || seats.take(&one.test)))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        model::{At, HoldTarget, SiteKey},
        search::{experiment::Experiment, lab::requests::Reply},
    };

    fn asks(name: &str, input: &Input, purpose: Purpose) -> Fresh {
        let test = TestId::new("a.js", name);
        let scope = Selection::Tests(vec![test.clone()]);
        Fresh { experiment: Experiment { test, scope, input: input.clone() }, purpose, reply: Reply::new().0 }
    }

    fn starts(mut waiting: Vec<Fresh>) -> Vec<String> {
        let names = |pack: Pack| pack.members.iter().map(|one| one.experiment.test.name.clone()).collect::<Vec<_>>();
        std::iter::from_fn(|| next_fresh(&mut waiting)).map(|pack| names(pack).join(", ")).collect()
    }

    #[test]
    fn controls_come_first_and_pins_of_different_tests_share_a_start() {
        let pin = |site| Input::own(&[At { target: HoldTarget::Source(SiteKey(site)), call: 1, ms: 50 }]);
        let zone = Input::Exactly(vec![Disturbance::Zone("UTC".into())]);
        let waiting = vec![
            asks("aside", &zone, Purpose::Aside),
            asks("one", &pin(1), Purpose::Evidence),
            asks("one > inner", &pin(2), Purpose::Steer),
            asks("two", &pin(3), Purpose::Steer),
            asks("control", &Input::CONTROL, Purpose::Evidence),
        ];
        assert_eq!(starts(waiting), ["control", "one, two", "one > inner", "aside"]);
    }
}
