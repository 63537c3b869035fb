//! One exact delay, as `--site` spells it: `file:line:column[#call][@phase[(request)]]=ms`.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};

use super::{Phase, SiteKind};

/// A position in a project file, from 1.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Place {
    pub file: String,
    pub line: u32,
    pub column: u32,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Pin {
    pub place: Place,
    /// Which pass through the site, from 1 in each test; every pass if absent.
    pub call: Option<u32>,
    /// Set for anything but an injected delay.
    pub phase: Option<Phase>,
    /// The name of a page's request.
    pub request: Option<String>,
    pub ms: u32,
}

impl fmt::Display for Pin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}:{}", self.place.file, self.place.line, self.place.column)?;
        if let Some(call) = self.call {
            write!(f, "#{call}")?;
        }
        if let Some(phase) = self.phase {
            write!(f, "@{}", spelt(phase))?;
        }
        if let Some(request) = &self.request {
            write!(f, "({request})")?;
        }
        write!(f, "={}", self.ms)
    }
}

impl FromStr for Pin {
    type Err = String;

    fn from_str(text: &str) -> Result<Pin, String> {
        parse(text).ok_or_else(|| {
            let phases: Vec<_> = Phase::pinnable().map(spelt).collect();
            format!(
                "write it as file:line:column[#call][@what]=ms, counting from 1; `what` is one of {}. A request is named too, as in @late-request(GET /api/orders)",
                phases.join(", ")
            )
        })
    }
}

fn spelt(phase: Phase) -> String {
    <&str>::from(phase).replace('_', "-")
}

fn parse(text: &str) -> Option<Pin> {
    let from_one = |digits: &str| digits.parse().ok().filter(|&number: &u32| number > 0);
    let (rest, ms) = text.rsplit_once('=')?;
    let (rest, column) = rest.rsplit_once(':')?;
    let (file, line) = rest.rsplit_once(':')?;
    let named = column.strip_suffix(')').and_then(|rest| rest.split_once('('));
    let (column, request) = named.map_or((column, None), |(column, name)| (column, Some(name.to_owned())));
    let (column, phase) = match column.split_once('@') {
        Some((column, name)) => (column, Some(Phase::pinnable().find(|phase| spelt(*phase) == name)?)),
        None => (column, None),
    };
    let (column, call) = match column.split_once('#') {
        Some((column, call)) => (column, Some(from_one(call)?)),
        None => (column, None),
    };
    let place = Place { file: file.trim_start_matches("./").into(), line: from_one(line)?, column: from_one(column)? };
    let is_of_a_request = phase.is_some_and(|phase| phase.kind() == SiteKind::Request);
    (is_of_a_request == request.is_some()).then_some(Pin { place, call, phase, request, ms: ms.parse().ok()? })
}

impl From<Pin> for String {
    fn from(pin: Pin) -> String {
        pin.to_string()
    }
}

impl TryFrom<String> for Pin {
    type Error = String;

    fn try_from(text: String) -> Result<Pin, String> {
        text.parse()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pin_reads_back_as_written() {
        for text in [
            "a.js:1:2=3",
            "src/a b#c@d=e:f.js:10:4#2=41",
            "a.js:3:1#1@start=50",
            "a.js:3:1@same-ms=1",
            "a.js:3:1#2@late-request(GET /api/*)=900",
        ] {
            assert_eq!(text.parse::<Pin>().unwrap().to_string(), text);
        }
        for text in [
            "a.js",
            "a.js:1=3",
            "a.js:0:1=3",
            "a.js:1:1#0=3",
            "a.js:1:1@soon=3",
            "a.js:1:1=-3",
            "a.js:1:1@late-request=3",
            "a.js:1:1@start(GET /)=3",
        ] {
            assert!(text.parse::<Pin>().is_err(), "{text}");
        }
    }
}
