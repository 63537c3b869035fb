//! A count of retries or a time limit, and what it applies to.

use crate::lint::{
    finding::Hit,
    script::{Kind, Node},
};

/// The default time for a test in Jest, Vitest and Jasmine, in milliseconds.
pub const USUAL_TIMEOUT: f64 = 5_000.0;
pub const MOCHA_TIMEOUT: f64 = 2_000.0;
pub const AVA_TIMEOUT: f64 = 10_000.0;
pub const PLAYWRIGHT_TIMEOUT: f64 = 30_000.0;
pub const TAP_TIMEOUT: f64 = 30_000.0;

#[derive(Clone, Copy, PartialEq)]
pub enum Knob {
    Retries,
    /// With the value that applies while it is not set.
    Timeout(f64),
}

#[derive(Clone, Copy)]
pub enum Reach<'a> {
    /// The tests within this node.
    Tests(Node<'a>),
    /// One wait or hook.
    Call(Node<'a>),
    /// A package script.
    Script,
    Project,
}

/// A count of retries or a time limit, in one place.
#[derive(Clone)]
pub struct Limit<'a> {
    pub knob: Knob,
    /// The key, flag or method that sets it.
    pub name: String,
    /// The title, key path or script that it stands in.
    pub owner: String,
    /// Milliseconds for a timeout. Absent if only running the code would tell.
    pub value: Option<f64>,
    pub reach: Reach<'a>,
    pub hit: Hit,
}

impl<'a> Limit<'a> {
    /// A limit that the code at `place` sets to `value`.
    pub fn at(place: Node<'a>, value: Node<'a>, knob: Knob, owner: String, reach: Reach<'a>) -> Limit<'a> {
        let object = value.resolved();
        // Cypress takes `{ runMode, openMode }`, and Vitest `{ count }`.
        let counts =
            ["runMode", "openMode", "count"].into_iter().filter_map(|key| object.property(key)?.first()?.number());
        let number = match object.kind() {
            Kind::Object => counts.reduce(f64::max).or(Some(0.0)),
            Kind::Text(text) => duration(text),
            Kind::Bool(flag) => Some(f64::from(*flag)),
            _ if object.name() == "undefined" => Some(knob.unset()),
            _ => value.number(),
        };
        let related = value.definition().filter(|found| !found.is_function()).map(Node::range);
        let hit = Hit {
            related: related.into_iter().collect(),
            fingerprint: value.fingerprint(),
            ..Hit::new(place.range(), "")
        };
        Limit { knob, name: place.name().into(), owner, value: number.map(|number| knob.meaning(number)), reach, hit }
    }

    pub fn is_retries(&self) -> bool {
        self.knob == Knob::Retries
    }

    /// Equal for a limit that the change left alone.
    pub fn key(&self) -> (String, String, u64) {
        (self.name.clone(), self.owner.clone(), self.amount())
    }

    pub fn amount(&self) -> u64 {
        self.value.map_or(self.hit.fingerprint, f64::to_bits)
    }
}

impl Knob {
    pub fn unset(self) -> f64 {
        match self {
            Knob::Retries => 0.0,
            Knob::Timeout(default) => default,
        }
    }

    /// To every runner, a timeout of 0 is no limit.
    pub fn meaning(self, number: f64) -> f64 {
        if self != Knob::Retries && number == 0.0 { f64::INFINITY } else { number }
    }
}

/// `500`, `"30s"` or `"2m"`, in milliseconds.
pub fn duration(text: &str) -> Option<f64> {
    text.parse().ok().or_else(|| Some(humantime::parse_duration(text).ok()?.as_millis() as f64))
}
