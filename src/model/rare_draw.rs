//! One rare random value, as `--rare-draw` spells it: `1:low`, `2:high-last` or `1:same`.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct RareDraw {
    /// Which draw of each test, from 1.
    pub nth: u32,
    /// At the top of its range, and not the bottom.
    pub high: bool,
    /// Of several bytes, the last is the extreme one, and not the first.
    pub last: bool,
    /// It is no extreme, and picks what its line picked before. Only draws by a line that has drawn are counted.
    #[serde(default)]
    pub same: bool,
}

impl RareDraw {
    pub const fn extreme(nth: u32, high: bool, last: bool) -> RareDraw {
        RareDraw { nth, high, last, same: false }
    }

    pub const fn repeat(nth: u32) -> RareDraw {
        RareDraw { nth, high: false, last: false, same: true }
    }

    /// "the test's random draw 1 is a number near the bottom of its range, or has 0x00 as its first byte"
    pub fn describe(self) -> String {
        if self.same {
            return "a random pick from a short list is the same as the one that this line made before".into();
        }
        let (end, byte) = if self.high { ("top", "0xff") } else { ("bottom", "0x00") };
        let place = if self.last { "last" } else { "first" };
        format!(
            "the test's random draw {} is a number near the {end} of its range, or has {byte} as its {place} byte",
            self.nth
        )
    }
}

impl fmt::Display for RareDraw {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let value = match (self.same, self.high) {
            (true, _) => "same",
            (_, true) => "high",
            _ => "low",
        };
        write!(f, "{}:{value}{}", self.nth, if self.last { "-last" } else { "" })
    }
}

impl FromStr for RareDraw {
    type Err = String;

    fn from_str(text: &str) -> Result<RareDraw, String> {
        let parsed = text.split_once(':').and_then(|(nth, value)| {
            let (end, last) = value.strip_suffix("-last").map_or((value, false), |end| (end, true));
            let nth = nth.parse().ok().filter(|nth| *nth > 0)?;
            let extreme = ["low", "high"].contains(&end).then_some(RareDraw::extreme(nth, end == "high", last));
            extreme.or((value == "same").then_some(RareDraw::repeat(nth)))
        });
        parsed.ok_or_else(|| {
            "write it as N:low, N:high or N:same, counting from 1, and add -last for the last byte".into()
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_draw_reads_back_as_written() {
        for text in ["1:low", "2:high", "1:low-last", "2:same"] {
            assert_eq!(text.parse::<RareDraw>().unwrap().to_string(), text);
        }
        for text in ["low", "0:low", "1:middle", "1:-last"] {
            assert!(text.parse::<RareDraw>().is_err(), "{text}");
        }
    }
}
