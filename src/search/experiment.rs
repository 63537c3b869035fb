//! A question about one test, and its answer.

use std::rc::Rc;

use crate::{
    analysis::order,
    model::{At, Cause, Condition, RareDraw, Run, Seed, Selection, TestId, Timing},
    subject::Subject,
    trials::baseline::Baseline,
};

/// One thing that is done to a test.
#[derive(Clone, Debug, PartialEq)]
pub enum Disturbance {
    /// At one point, while the test runs.
    At(At),
    /// At that point in every test, and between them, as `--site` does it.
    Throughout(At),
    Zone(String),
    Locale(String),
    Date(String),
    Workers(u32),
    Random(Seed),
    /// One source of randomness gets a seed of its own.
    Generator(String, Seed),
    RareDraw(RareDraw),
    SameFileTimes,
    /// The processor is this many times slower.
    Slowdown(f64),
    Reversed,
    Shuffled(Seed),
    /// Only these tests run before it, in this order.
    After(Vec<TestId>),
}

impl Disturbance {
    pub fn at(&self) -> Option<&At> {
        if let Disturbance::At(at) | Disturbance::Throughout(at) = self { Some(at) } else { None }
    }

    pub fn cause(&self) -> Cause {
        match self {
            Disturbance::At(at) | Disturbance::Throughout(at) => {
                at.target.phase().map_or(Cause::Timing, |phase| phase.cause())
            }
            Disturbance::Zone(_) => Cause::Timezone,
            Disturbance::Locale(_) => Cause::Locale,
            Disturbance::Date(_) => Cause::Calendar,
            Disturbance::Workers(_) => Cause::Parallel,
            Disturbance::Random(_) | Disturbance::Generator(..) | Disturbance::RareDraw(_) => Cause::Random,
            Disturbance::SameFileTimes => Cause::Clock,
            Disturbance::Slowdown(_) => Cause::Load,
            Disturbance::Reversed | Disturbance::Shuffled(_) | Disturbance::After(_) => Cause::Order,
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Input {
    /// A seed's schedule, or the pins that the user gave.
    Scheduled(Timing),
    /// These and nothing else. The first of a variation names its cause.
    Exactly(Vec<Disturbance>),
}

impl Input {
    pub const CONTROL: Input = Input::Exactly(Vec::new());

    pub fn own(pins: &[At]) -> Input {
        Input::Exactly(pins.iter().cloned().map(Disturbance::At).collect())
    }

    pub fn disturbances(&self) -> &[Disturbance] {
        if let Input::Exactly(all) = self { all } else { &[] }
    }

    pub fn pins(&self) -> impl Iterator<Item = &At> {
        self.disturbances().iter().filter_map(Disturbance::at)
    }

    /// The pins that only the test itself gets, if there is nothing else.
    pub fn own_pins(&self) -> Option<Vec<At>> {
        let Input::Exactly(all) = self else { return None };
        all.iter().map(|one| if let Disturbance::At(at) = one { Some(at.clone()) } else { None }).collect()
    }

    /// The cause that it stands for, if it changes the machine or the order, and no timing.
    pub fn variation(&self) -> Option<Cause> {
        self.disturbances().first().filter(|first| first.at().is_none()).map(Disturbance::cause)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Experiment {
    pub test: TestId,
    /// What runs with it.
    pub scope: Selection,
    pub input: Input,
}

impl Experiment {
    pub fn control(test: &TestId, scope: &Selection) -> Experiment {
        Experiment { test: test.clone(), scope: scope.clone(), input: Input::CONTROL }
    }

    pub fn with(&self, input: Input) -> Experiment {
        Experiment { input, ..self.clone() }
    }

    /// A start of the command that makes this experiment by itself, as its replay does.
    pub fn condition(&self, subject: &Subject, baseline: &Baseline) -> Condition {
        let mut condition = baseline.condition.with_selection(self.scope.clone());
        let usual = || Vec::from_iter(order::by_file(&baseline.first().order).into_iter().filter(self.scope.holder()));
        for disturbance in self.input.disturbances().iter().cloned() {
            match disturbance {
                Disturbance::At(_) | Disturbance::Throughout(_) => {}
                Disturbance::Zone(zone) => condition.timezone = Some(zone),
                Disturbance::Locale(locale) => condition.locale = Some(locale),
                Disturbance::Date(date) => condition.date = Some(date),
                Disturbance::Workers(count) => condition.workers = Some(count),
                Disturbance::Random(seed) => condition.random = Some(seed),
                Disturbance::Generator(name, seed) => drop(condition.generator_seeds.insert(name, seed)),
                Disturbance::RareDraw(draw) => condition.rare_draw = Some(draw),
                Disturbance::SameFileTimes => condition.same_mtime = true,
                Disturbance::Slowdown(factor) => condition.slowdown = Some(factor),
                Disturbance::Reversed => condition.selection = Selection::Sequence(usual().into_iter().rev().collect()),
                Disturbance::Shuffled(seed) => {
                    condition.selection = Selection::Sequence(order::shuffled(&usual(), seed))
                }
                Disturbance::After(earlier) => {
                    condition.selection = Selection::Sequence([earlier, vec![self.test.clone()]].concat())
                }
            }
        }
        let pins: Vec<_> = self.input.pins().filter_map(|at| Some(subject.sources.culprit_at(at)?.pin())).collect();
        condition.timing = match &self.input {
            Input::Scheduled(timing) => timing.clone(),
            Input::Exactly(_) if pins.is_empty() => Timing::Untouched,
            Input::Exactly(_) => Timing::Pinned(pins),
        };
        condition
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fidelity {
    /// In a process that runs the test again and again, with its sleeps skipped. It only steers.
    Warm,
    /// Beside other runs of the suite, with which it may rightly fight over a port.
    Crowded,
    Fresh,
}

/// What happened to one test, or to every test of a run.
#[derive(Clone)]
pub struct Observation {
    pub scope: Selection,
    pub input: Input,
    pub fidelity: Fidelity,
    /// All that the process ran. It holds more than `scope` where several experiments shared it.
    pub company: Rc<Selection>,
    /// Which start of the command it came from.
    pub start: u32,
    pub run: Rc<Run>,
}
