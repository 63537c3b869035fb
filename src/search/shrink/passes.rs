//! The passes that make a failing set of pins simpler: more real first, and then fewer.
//!
//! A pass takes a failure and gives one that is no less simple. To add one, write it here and call it in `shrink`.

use std::collections::BTreeSet;

use crate::{
    analysis::{
        Nature, bisect,
        holds::{self, Footing},
        narrow,
    },
    model::{At, Hold, TestId},
    search::{
        experiment::{Disturbance, Experiment, Input, Observation},
        lab::{Lab, Purpose, Stopped},
    },
    subject::Subject,
};

/// Up to this many pins are tried one by one in a warm process, where that takes one start and halving takes several.
const MOST_SINGLES: usize = 48;

/// The disturbances that really ran, the most real first, each once. Forced delays are left out, unless they may stand
/// for a missing `await`.
pub fn ranked<'h>(subject: &Subject, held: impl Iterator<Item = &'h Hold>) -> Vec<(Class, At)> {
    let mut seen = BTreeSet::new();
    let classed = held.filter(|hold| seen.insert((&hold.target, hold.call))).filter_map(|hold| {
        let may_lack_an_await = subject.sources.site_of(&hold.target).is_some_and(|site| site.may_lack_an_await());
        let nature = match hold.unreal {
            _ if may_lack_an_await => Nature::Unawaited,
            _ if subject.footing(hold) != Footing::Wait => return None,
            Some(_) => Nature::LateTimer,
            None if hold.instant => Nature::Instant,
            None => Nature::Real,
        };
        Some((Class { nature, is_no_wait: !hold.target.is_a_wait() }, hold.at()))
    });
    let mut classed: Vec<_> = classed.collect();
    classed.sort_by_key(|(class, _)| *class);
    classed
}

/// Pins that are tried together. A real stall gives a late operation its time, so waits are tried apart from the rest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Class {
    pub nature: Nature,
    is_no_wait: bool,
}

/// Asks whether sets of pins break one test in one scope.
pub struct Probe<'p, 'l, 'a> {
    pub lab: &'p Lab<'l, 'a>,
    pub base: Experiment,
    /// How the pins reach the test.
    pub wrap: fn(At) -> Disturbance,
    pub purpose: Purpose,
    /// Tries that are known not to break it.
    pub passed: &'p [Observation],
}

impl Probe<'_, '_, '_> {
    fn test(&self) -> &TestId {
        &self.base.test
    }

    pub fn input(&self, pins: &[At]) -> Input {
        Input::Exactly(pins.iter().cloned().map(self.wrap).collect())
    }

    pub fn is_warm(&self, pins: &[At]) -> bool {
        self.lab.can_repeat(self.test()) && self.input(pins).own_pins().is_some()
    }

    pub async fn first_failing(&self, sets: &[Vec<At>]) -> Result<Option<Observation>, Stopped> {
        let is_untried = |input: &Input| self.passed.iter().all(|seen| seen.input != *input);
        let inputs: Vec<_> = sets.iter().map(|pins| self.input(pins)).filter(is_untried).collect();
        self.lab.first_failing(&self.base, &inputs, self.purpose).await
    }

    /// The most real of `pins` that still break the test, and of those the fewest. `known` is a failure under them all.
    ///
    /// Without `allows_several`, slownesses that break it only together are taken to have added up, and give nothing.
    pub async fn fewest(
        &self,
        pins: &[(Class, At)],
        known: Option<&Observation>,
        allows_several: bool,
    ) -> Result<Option<Observation>, Stopped> {
        let all: Vec<_> = pins.iter().map(|(_, at)| at.clone()).collect();
        if let Some(known) = known.filter(|_| all.len() == 1) {
            return Ok(Some(Observation { input: self.input(&all), ..known.clone() }));
        }
        let allows_several = allows_several || all.iter().any(|at| !at.target.has_length() && !at.target.is_an_edge());
        let has_tried_singles = self.is_warm(&all) && all.len() <= MOST_SINGLES;
        if has_tried_singles {
            let single = self.first_failing(&Vec::from_iter(all.chunks(1).map(<[At]>::to_vec))).await?;
            if single.is_some() || !allows_several || all.len() == 1 {
                return Ok(single);
            }
        }
        let classes = pins.chunk_by(|one, other| one.0 == other.0);
        let mut groups: Vec<Vec<_>> = classes.map(|class| class.iter().map(|(_, at)| at.clone()).collect()).collect();
        groups.extend((groups.len() > 1 && allows_several).then(|| all.clone()));
        let failure = match known.filter(|_| groups.len() == 1) {
            Some(known) => Some(Observation { input: self.input(&all), ..known.clone() }),
            None => self.first_failing(&groups).await?,
        };
        let Some(failure) = failure else { return Ok(None) };
        self.halve(failure, !has_tried_singles, allows_several).await
    }

    async fn halve(
        &self,
        failure: Observation,
        seeks_one: bool,
        allows_several: bool,
    ) -> Result<Option<Observation>, Stopped> {
        let pins: Vec<_> = failure.input.pins().cloned().collect();
        let mut last = failure;
        let mut fails = async |some: &[At]| {
            let seen = self.first_failing(&[some.to_vec()]).await?;
            Ok(seen.map(|seen| last = seen).is_some())
        };
        let is_one = pins.len() == 1 || seeks_one && !bisect(pins.clone(), &mut fails).await?.is_empty();
        if !is_one && allows_several {
            let fewest = narrow(pins, 1, &mut fails).await?;
            last.input = self.input(&fewest);
        }
        Ok((is_one || allows_several).then_some(last))
    }
}

/// The pins of `failure` that can have touched `test`.
pub fn of_its_own(subject: &Subject, test: &TestId, failure: &Observation) -> Vec<(Class, At)> {
    ranked(subject, holds::during(&failure.run, test))
}
