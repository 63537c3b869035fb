//! One extreme random value, as `--rare-draw` spells it: `1:low`, or `2:high-last`.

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
}

impl RareDraw {
    /// "the test's random draw 1 is a number near the bottom of its range, or has 0x00 as its first byte"
    pub fn describe(self) -> String {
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
        write!(f, "{}:{}{}", self.nth, if self.high { "high" } else { "low" }, if self.last { "-last" } else { "" })
    }
}

impl FromStr for RareDraw {
    type Err = String;

    fn from_str(text: &str) -> Result<RareDraw, String> {
        let parsed = text.split_once(':').and_then(|(nth, value)| {
            let (end, last) = value.strip_suffix("-last").map_or((value, false), |end| (end, true));
            let nth = nth.parse().ok().filter(|nth| *nth > 0)?;
            ["low", "high"].contains(&end).then_some(RareDraw { nth, high: end == "high", last })
        });
        parsed.ok_or_else(|| "write it as N:low or N:high, counting from 1, and add -last for the last byte".into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_draw_reads_back_as_written() {
        for text in ["1:low", "2:high", "1:low-last"] {
            assert_eq!(text.parse::<RareDraw>().unwrap().to_string(), text);
        }
        for text in ["low", "0:low", "1:middle", "1:-last"] {
            assert!(text.parse::<RareDraw>().is_err(), "{text}");
        }
    }
}
