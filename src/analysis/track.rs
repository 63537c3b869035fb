//! Follows one test through a team's runs, in order and in constant memory, and tells a flake from a test that broke.

use crate::model::{Message, Pattern, Standing};

/// A test that broke fails until someone mends it, which takes more than one run. Where that seems to have happened
/// again and again, short spells are likelier to be luck.
const LEAST_ONLY_SPELL: u32 = 2;
const LEAST_OF_SEVERAL_SPELLS: u32 = 3;
const MOST_MESSAGES: usize = 8;

#[derive(Default)]
pub struct Track {
    pub runs: u32,
    pub failed_runs: u32,
    pub passed_on_retry: u32,
    messages: Vec<Message>,
    /// How many runs in a row it has failed, up to now.
    spell: u32,
    ended_spells: u32,
    shortest_ended_spell: Option<u32>,
}

impl Track {
    pub fn add(&mut self, standing: Standing, message: &str) {
        self.runs += 1;
        self.passed_on_retry += u32::from(standing == Standing::PassedOnARetry);
        if standing == Standing::Failed {
            self.spell += 1;
        } else if let length @ 1.. = std::mem::take(&mut self.spell) {
            self.ended_spells += 1;
            self.shortest_ended_spell = Some(self.shortest_ended_spell.map_or(length, |shortest| shortest.min(length)));
        }
        if standing != Standing::Passed {
            self.failed_runs += 1;
            self.count(message);
        }
    }

    /// Ids, ports and times differ from one failure to the next.
    fn count(&mut self, text: &str) {
        let without_digits = |text: &str| text.replace(|letter: char| letter.is_ascii_digit(), "");
        let has_room = self.messages.len() < MOST_MESSAGES && !text.is_empty();
        match self.messages.iter_mut().find(|one| without_digits(&one.text) == without_digits(text)) {
            Some(message) => message.runs += 1,
            None => self.messages.extend(has_room.then(|| Message { text: text.into(), runs: 1 })),
        }
    }

    pub fn messages(&self) -> Vec<Message> {
        let mut messages = self.messages.clone();
        messages.sort_by_key(|message| std::cmp::Reverse(message.runs));
        messages
    }

    pub fn pattern(&self) -> Pattern {
        let spells = self.ended_spells + u32::from(self.spell > 0);
        let least = if spells > 1 { LEAST_OF_SEVERAL_SPELLS } else { LEAST_ONLY_SPELL };
        let is_short = self.shortest_ended_spell.unwrap_or(self.spell) < least;
        match self.spell {
            _ if self.passed_on_retry > 0 => Pattern::Intermittent,
            spell if spell == self.runs => Pattern::Broken,
            _ if is_short => Pattern::Intermittent,
            0 => Pattern::Mended,
            _ => Pattern::Broken,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn failures_in_a_row_are_a_breakage_and_scattered_ones_are_not() {
        use Pattern::*;
        for (runs, expected) in [
            ("..F...F..", Intermittent),
            ("..F..", Intermittent),
            ("....F", Intermittent),
            (".FF..FF.", Intermittent),
            ("..r..", Intermittent),
            (".FFFF..F.", Intermittent),
            ("..FFF..", Mended),
            ("FF..", Mended),
            (".FFFF...FFF.", Mended),
            ("...FFF", Broken),
            ("F", Broken),
        ] {
            let mut track = Track::default();
            for letter in runs.chars() {
                let standing = match letter {
                    'F' => Standing::Failed,
                    'r' => Standing::PassedOnARetry,
                    _ => Standing::Passed,
                };
                track.add(standing, "");
            }
            assert_eq!(track.pattern(), expected, "{runs}");
        }
    }

    #[test]
    fn messages_that_differ_in_their_numbers_count_as_one() {
        let mut track = Track::default();
        ["timed out", "port 4000 is taken", "port 51234 is taken"]
            .iter()
            .for_each(|text| track.add(Standing::Failed, text));
        let counted = Vec::from_iter(track.messages().into_iter().map(|one| (one.text, one.runs)));
        assert_eq!(counted, [("port 4000 is taken".into(), 2), ("timed out".into(), 1)]);
    }
}
