//! Finds what CI, a container or a task runner has put before each line, from the log itself.
//!
//! A runner prints certain lines from the start of a line. Whatever stands before such a landmark, and before the
//! lines round it too, is a prefix. Each prefix is a stream of its own, since several programs can share one log.

use std::sync::LazyLock;

use regex::Regex;

/// How many lines on each side of a landmark are looked at, and how many of them must share its prefix.
const NEIGHBOURS: usize = 10;
const WITNESSES: usize = 3;
const LONGEST_PREFIX: usize = 300;
const MOST_PREFIXES: usize = 200;

/// Runners indent these by two spaces.
const INDENTED_LANDMARKS: &str = r"● \S|[0-9]+ failing$|[0-9]+\) (?:\[.*?\] › )?\S+:[0-9]+:[0-9]+ › |✘ \[fail\]: ";
const OTHER_LANDMARKS: &str = r"(?:FAIL|PASS) .*\.[cm]?[jt]sx?(?:[ :]|$)|✖ failing tests:$|✖ .+ \([0-9.]+ms\)$|not ok[ 0-9]|TAP version [0-9]|Failures:$|\(fail\) |✗ |_{3,} \w.* _{3,}$|(?:FAILED|ERROR) \S+\.py::";

#[derive(Default)]
pub struct Prefixes(Vec<Prefix>);

struct Prefix {
    /// Its characters without white space, and with one `0` for each number, since times and counters change.
    shape: Vec<char>,
    /// How many spaces after it are its own.
    gap: usize,
}

impl Prefixes {
    pub fn learn(&mut self, lines: &[String]) {
        static LANDMARK: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(&format!("(?<indented>{INDENTED_LANDMARKS})|{OTHER_LANDMARKS}")).expect("a valid pattern")
        });
        for (at, line) in lines.iter().enumerate().filter(|(_, line)| LANDMARK.is_match(line)) {
            let Some(found) = LANDMARK.captures(line) else { continue };
            let before = &line[..found.get_match().start()];
            let shape = shape_of(before);
            let is_of_a_diff = shape.iter().all(|c| "+-#>".contains(*c));
            let is_new = self.0.len() < MOST_PREFIXES && self.0.iter().all(|known| known.shape != shape);
            if is_of_a_diff || !is_new || before.len() > LONGEST_PREFIX || before.contains('\r') {
                continue;
            }
            let near = &lines[at.saturating_sub(NEIGHBOURS)..lines.len().min(at + NEIGHBOURS + 1)];
            if near.iter().filter_map(|line| after(&shape, line)).count() <= WITNESSES.min(near.len() - 1) {
                continue;
            }
            let indent = if found.name("indented").is_some() { 2 } else { 0 };
            let own = (before.len() - before.trim_end().len()).saturating_sub(indent);
            let rests = lines.iter().filter_map(|line| after(&shape, line)).filter(|rest| !rest.is_empty());
            let gap = rests.map(gap_before).filter(|gap| *gap > 0).fold(own, usize::min);
            self.0.push(Prefix { shape, gap });
        }
    }

    /// The number of the line's stream, which is 0 with no prefix, and the line as its program printed it.
    pub fn strip<'l>(&self, line: &'l str) -> (usize, &'l str) {
        let fitting = (1..).zip(&self.0).filter_map(|(stream, prefix)| {
            let rest = after(&prefix.shape, line)?;
            Some((stream, &rest[prefix.gap.min(gap_before(rest))..]))
        });
        fitting.min_by_key(|(_, rest)| rest.len()).unwrap_or((0, line))
    }
}

fn gap_before(text: &str) -> usize {
    text.len() - text.trim_start_matches([' ', '\t']).len()
}

fn shape_of(prefix: &str) -> Vec<char> {
    let mut shape: Vec<_> = prefix.chars().map(|c| if c.is_ascii_digit() { '0' } else { c }).collect();
    shape.dedup_by(|one, other| (*one, *other) == ('0', '0'));
    shape.retain(|c| !c.is_whitespace());
    shape
}

/// What follows a prefix of this shape, if `line` has one.
fn after<'l>(shape: &[char], line: &'l str) -> Option<&'l str> {
    shape.iter().try_fold(line, |rest, &wanted| {
        let rest = rest.trim_start();
        let is_digit = |c: char| c.is_ascii_digit();
        if wanted == '0' {
            Some(rest.strip_prefix(is_digit)?.trim_start_matches(is_digit))
        } else {
            rest.strip_prefix(wanted)
        }
    })
}
