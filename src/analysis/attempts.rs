//! What `why` tries, from the cheapest and likeliest on.

use crate::model::Dimension;

/// The last is just short of the five seconds after which most runners end a test.
const LONGER_DELAYS_MS: [u32; 3] = [250, 1_250, 4_000];

const SLOWDOWN: u32 = 40;

/// What runs with the failed tests.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Company {
    Nothing,
    TheirFiles,
    TheSuite,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Means {
    /// The disturbances of `test`, of up to this many milliseconds.
    Disturbances(u32),
    Dimensions(&'static [Dimension]),
    /// A processor up to this many times slower.
    Load(u32),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Attempt {
    pub company: Company,
    pub means: Means,
}

/// `least` is the least company in which the tests can pass. There is no longest delay if the runner takes none.
pub fn all(max_delay_ms: Option<u32>, least: Company) -> Vec<Attempt> {
    use Dimension::*;
    let attempt = |company: Company, means| Attempt { company: company.max(least), means };
    let in_the_suite = attempt(Company::TheSuite, Means::Dimensions(&[Order, Parallel]));
    let starved = attempt(Company::Nothing, Means::Load(SLOWDOWN));
    let Some(max_delay_ms) = max_delay_ms else {
        return vec![attempt(Company::Nothing, Means::Dimensions(&[Environment, Seed])), in_the_suite, starved];
    };
    let longer = LONGER_DELAYS_MS.into_iter().filter(|ms| *ms > max_delay_ms);
    let mut all = vec![
        attempt(Company::Nothing, Means::Disturbances(max_delay_ms)),
        attempt(Company::Nothing, Means::Dimensions(&[Environment, Seed, Calendar, FileTimes])),
    ];
    all.extend(longer.map(|ms| attempt(Company::Nothing, Means::Disturbances(ms))));
    all.extend((least == Company::Nothing).then(|| attempt(Company::TheirFiles, Means::Disturbances(max_delay_ms))));
    all.extend([in_the_suite, starved]);
    all
}

impl Attempt {
    pub fn describe(self) -> String {
        let company = match self.company {
            Company::Nothing => "alone",
            Company::TheirFiles => "with the rest of the file",
            Company::TheSuite => "with the whole suite",
        };
        match self.means {
            Means::Disturbances(ms) => {
                format!("delays and stalls of {ms} ms and up to ten times that, the clock and streams, {company}")
            }
            Means::Load(factor) => format!("a processor up to {factor} times slower, {company}"),
            Means::Dimensions([Dimension::Order, ..]) => format!("other orders and worker counts, {company}"),
            Means::Dimensions([.., Dimension::Seed]) => format!("time zones, locales and random values, {company}"),
            Means::Dimensions(_) => format!("time zones, locales, random values, dates and file times, {company}"),
        }
    }
}
