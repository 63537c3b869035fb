//! Turns a disturbance that ran into a place in the user's code, with the lines around it.

use super::Sources;
use crate::{
    model::{At, Culprit, Excerpt, Hold, HoldTarget, Line, Phase, TestId},
    syntax::Lines,
};

impl Sources {
    /// Where a delay ran, in the user's own lines.
    pub fn culprit(&self, hold: &Hold) -> Option<Culprit> {
        let culprit = self.culprit_at(&hold.at())?;
        let function = if hold.phase().is_some() { hold.function.clone() } else { culprit.function };
        Some(Culprit { origin: hold.origin.clone(), function, ..culprit })
    }

    pub fn culprit_at(&self, At { target, call, ms }: &At) -> Option<Culprit> {
        let Line { file, line } = self.line_of(target)?;
        let (column, function, kind, phase) = match target {
            HoldTarget::Source(key) => {
                let (_, site) = self.site(*key)?;
                (site.column, site.function.clone(), site.kind, None)
            }
            HoldTarget::Io { phase, .. } | HoldTarget::Request { phase, .. } => {
                (self.io_column(&file, line, *phase), String::new(), phase.kind(), Some(*phase))
            }
        };
        let (excerpt, origin) = Default::default();
        let (delay_ms, call, request) = (*ms, Some(*call), target.request().map(Into::into));
        Some(Culprit { file, line, column, function, kind, delay_ms, call, phase, request, excerpt, origin })
    }

    pub fn line_of(&self, target: &HoldTarget) -> Option<Line> {
        Some(match target {
            HoldTarget::Source(key) => {
                let (file, site) = self.site(*key)?;
                Line { file: file.path.clone(), line: site.line }
            }
            HoldTarget::Io { file, line, .. } | HoldTarget::Request { file, line, .. } => {
                Line { file: file.clone(), line: *line }
            }
        })
    }

    /// The start of a word of the line at which no site stands: one that tells of `phase`, or else the first.
    fn io_column(&self, path: &str, line: u32, phase: Phase) -> u32 {
        let words: &[&str] = match phase {
            Phase::BeforeTimer | Phase::AfterTimer | Phase::Early | Phase::Exact | Phase::Teardown => {
                &["setTimeout", "setInterval", "sleep", "delay"]
            }
            Phase::Stall | Phase::NextMs | Phase::SameMs | Phase::NewSecond | Phase::NewDay | Phase::Date => {
                &["new Date", "Date", "performance", "process.hrtime"]
            }
            Phase::Draw => &["Math.random", "random", "getRandom"],
            Phase::LateStart => &["spawn", "fork", "exec", "new Worker"],
            Phase::Emptied => &["writeFile"],
            Phase::PortTaken => &["listen"],
            Phase::FileTime => &["stat", "lstat", "fstat"],
            _ if phase.kind().is_an_edge() => &["page", "expect"],
            _ => &[],
        };
        let sites = self.files.iter().filter(|file| file.path == path).flat_map(|file| file.survey.sites());
        let taken: Vec<_> = sites.filter(|site| site.line == line).map(|site| site.column).collect();
        let bytes = self.bytes(path);
        let text: Vec<char> =
            String::from_utf8_lossy(Lines::new(&bytes).get(line).unwrap_or_default()).chars().collect();
        let starts_word = |at: &usize| text[*at].is_alphabetic() && (*at == 0 || !text[at - 1].is_alphanumeric());
        let free: Vec<_> =
            (0..text.len()).filter(starts_word).filter(|at| !taken.contains(&(*at as u32 + 1))).collect();
        let is_telling =
            |at: &&usize| words.iter().any(|word| text[**at..].iter().take(word.len()).copied().eq(word.chars()));
        free.iter().find(is_telling).or(free.first()).map_or(1, |at| *at as u32 + 1)
    }

    /// The first line of its file that has the test's title, or else the file's first.
    pub fn start_of(&self, test: &TestId) -> Line {
        let (bytes, titles) = (self.bytes(&test.file), test.titles());
        let title = titles.last().copied().unwrap_or_default();
        let line = String::from_utf8_lossy(&bytes).lines().position(|line| line.contains(title)).unwrap_or(0);
        Line { file: test.file.clone(), line: line as u32 + 1 }
    }

    pub fn with_excerpt(&self, culprit: Culprit) -> Culprit {
        Culprit { excerpt: self.excerpt(&culprit.file, culprit.line), ..culprit }
    }

    fn excerpt(&self, path: &str, line: u32) -> Excerpt {
        let bytes = self.bytes(path);
        let (lines, first_line) = (Lines::new(&bytes), line.saturating_sub(2).max(1));
        let text = |line: &[u8]| String::from_utf8_lossy(line).chars().take(400).collect();
        Excerpt { first_line, lines: (first_line..=line + 2).map_while(|number| lines.get(number)).map(text).collect() }
    }
}
