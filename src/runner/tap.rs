//! Reads TAP from the command's stdout, as it comes. Each test point counts as a test.

use std::{sync::LazyLock, time::Duration};

use regex::Regex;

use super::events::{ReportedTest, RunnerEvents};
use super::{
    hooked::TIME_OUT_TYPE,
    splitter::{MAX_LINE, Splitter},
};
use crate::model::{Failure, Outcome, TestId, count};

const MAX_POINTS: usize = 200_000;

#[derive(Default)]
pub(super) struct Reader {
    lines: Splitter,
    /// The open subtests, each with the indentation of its heading and the number of points before it.
    open: Vec<(usize, String, usize)>,
    points: Vec<ReportedTest>,
    /// Whether lines now describe the last failure.
    describing: bool,
    /// Whether a version line or a plan shows that this is TAP.
    declared: bool,
    /// A failure that is no test point's own.
    fault: Option<String>,
    /// The streams that have begun, the outermost first.
    streams: Vec<Stream>,
}

/// The points of one program or subtest, against its plan.
#[derive(Default)]
struct Stream {
    indent: usize,
    planned: Option<usize>,
    points: usize,
    /// A version line has promised a plan.
    needs_plan: bool,
}

impl Stream {
    fn shortfall(&self) -> Option<String> {
        match self.planned {
            Some(planned) if self.points < planned => {
                Some(format!("the TAP output stops after {} of {planned} planned tests", self.points))
            }
            None if self.needs_plan => {
                Some(format!("the TAP output stops after {}, with no plan", count(self.points, "test")))
            }
            _ => None,
        }
    }
}

impl Reader {
    pub fn feed(&mut self, piece: &[u8]) {
        let mut lines = std::mem::take(&mut self.lines);
        lines.feed(piece, |line| self.end_line(line));
        self.lines = lines;
    }

    fn end_line(&mut self, line: &[u8]) {
        let starts: [&[u8]; 6] = [b"ok", b"not ok", b"# Subtest", b"1..", b"TAP version", b"Bail out!"];
        let matters = self.describing || starts.iter().any(|start| line.trim_ascii_start().starts_with(start));
        if matters && self.points.len() < MAX_POINTS {
            self.take(String::from_utf8_lossy(line).trim_end());
        }
    }

    fn take(&mut self, line: &str) {
        static POINT: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(
                r"(?i-u:^(not )?ok)(?: +([0-9]+))?(?: +-)?(?: +(.*?))??(?: +# *(?:((?i-u:skip|todo)).*|time=.*))?$",
            )
            .expect("a valid pattern")
        });
        let text = line.trim_start();
        let indent = line.len() - text.len();
        if let Some(name) = text.strip_prefix("# Subtest") {
            self.open.push((indent, name.trim_start_matches(':').trim().into(), self.points.len()));
        } else if let Some(reason) = text.strip_prefix("Bail out!") {
            self.fault = Some(format!("Bail out!{reason}"));
        } else if text.starts_with("TAP version") {
            self.end_streams(indent);
            (self.declared, self.stream(indent).needs_plan) = (true, true);
        } else if let Some(planned) =
            text.strip_prefix("1..").and_then(|rest| rest.split([' ', '#']).next()?.parse().ok())
        {
            // A second plan is that of the next program.
            if self.stream(indent).planned.is_some() {
                self.end_streams(indent);
            }
            (self.declared, self.stream(indent).planned) = (true, Some(planned));
        } else if let Some(point) = POINT.captures(text) {
            let title = point.get(3).or(point.get(2)).map_or("(no title)", |title| title.as_str()).replace("\\#", "#");
            let outcome = match (point.get(4), point.get(1)) {
                (Some(_), _) => Outcome::Skipped,
                (_, Some(_)) => Outcome::Failed(Failure::new(&title)),
                _ => Outcome::Passed,
            };
            return self.point(indent, title, outcome);
        } else if let Some(Outcome::Failed(failure)) = self.points.last_mut().map(|point| &mut point.result.outcome) {
            self.describing = indent > 0 && text != "..." && failure.message.len() < MAX_LINE;
            if self.describing && text != "---" {
                failure.message.extend(["\n", text]);
            }
            if text.strip_prefix("failureType: ").is_some_and(|kind| kind.trim_matches('\'') == TIME_OUT_TYPE) {
                failure.time_limit = Some(Duration::ZERO);
            }
            return;
        }
        self.describing = false;
    }

    /// Ends those that are indented this far or further.
    fn end_streams(&mut self, indent: usize) {
        while let Some(stream) = self.streams.pop_if(|stream| stream.indent >= indent) {
            self.fault = self.fault.take().or(stream.shortfall());
        }
    }

    fn stream(&mut self, indent: usize) -> &mut Stream {
        self.end_streams(indent + 1);
        if self.streams.last().is_none_or(|stream| stream.indent < indent) {
            self.streams.push(Stream { indent, ..Stream::default() });
        }
        self.streams.last_mut().expect("one has just been added")
    }

    fn point(&mut self, indent: usize, title: String, outcome: Outcome) {
        if matches!(*self.stream(indent), Stream { planned: Some(planned), points, .. } if planned == points) {
            self.end_streams(indent);
        }
        self.stream(indent).points += 1;
        let closed = self.open.iter().position(|(level, ..)| *level >= indent).map(|first| self.open.split_off(first));
        let inside = closed.map_or(&[][..], |closed| &self.points[closed[0].2..]);
        // A subtest's own line only sums up the points inside it, unless it alone has failed.
        let sums_up = !inside.is_empty();
        let is_failure = |outcome: &Outcome| matches!(outcome, Outcome::Failed(_));
        if sums_up && is_failure(&outcome) && !inside.iter().any(|point| is_failure(&point.result.outcome)) {
            self.fault.get_or_insert(format!("not ok: {title}"));
        }
        self.describing = !sums_up && is_failure(&outcome);
        if !sums_up {
            let titles: Vec<_> = self.open.iter().map(|(_, name, _)| name.as_str()).chain([title.as_str()]).collect();
            self.points.push(ReportedTest::new(TestId::new("", titles.join(" > ")), outcome, 0.0));
        }
    }

    /// Unless `forced`, lines that merely start with "ok" are not taken for TAP.
    pub fn finish(mut self, forced: bool, events: &mut RunnerEvents) {
        self.feed(b"\n");
        if self.points.len() < MAX_POINTS {
            self.end_streams(0);
        }
        if (self.declared || forced) && (!self.points.is_empty() || self.fault.is_some()) {
            events.run.runners.insert(("tap".into(), String::new()));
            events.tests = self.points;
            events.faults.extend(self.fault.map(|reason| (String::new(), Failure::new(reason))));
        }
    }
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use proptest::prelude::*;

    use super::*;

    fn read(pieces: &[&[u8]]) -> Vec<(String, Outcome)> {
        let (mut reader, mut events) = (Reader::default(), RunnerEvents::new(Path::new("/")));
        pieces.iter().for_each(|piece| reader.feed(piece));
        reader.finish(false, &mut events);
        events.tests.into_iter().map(|one| (one.test.name, one.result.outcome)).collect()
    }

    const SAMPLE: &str = "TAP version 14\r\n# Subtest: cart\n    ok 1 - adds \\#1\n    not ok 2 - totals\n      ---\n      expected: 3\n      ...\n    1..2\nnot ok 1 - cart # time=3ms\nokay then\nok 2 later # SKIP no disk\nok 3\n1..3";

    #[test]
    fn points_become_tests() {
        let failure = Outcome::Failed(Failure::new("totals\nexpected: 3"));
        let expected = [
            ("cart > adds #1", Outcome::Passed),
            ("cart > totals", failure),
            ("later", Outcome::Skipped),
            ("3", Outcome::Passed),
        ];
        assert_eq!(read(&[SAMPLE.as_bytes()]), expected.map(|(name, outcome)| (name.to_owned(), outcome)));
    }

    #[test]
    fn a_subtest_that_fails_after_its_points_pass_is_a_fault() {
        let (mut reader, mut events) = (Reader::default(), RunnerEvents::new(Path::new("/")));
        reader.feed(b"# Subtest: cart\n    ok 1 - adds\nnot ok 1 - cart\n1..1\n");
        reader.finish(false, &mut events);
        assert_eq!(events.faults[""], Failure::new("not ok: cart"));
    }

    #[test]
    fn output_that_stops_short_of_its_plan_is_a_fault() {
        for (text, is_short) in [
            ("TAP version 13\n1..3\nok 1\n", true),
            ("1..3\n", true),
            ("TAP version 13\nok 1\n", true),
            ("# Subtest: a\n    1..2\n    ok 1\nok 1 - a\n1..1\n", true),
            ("1..2\nok 1\n1..1\nok 1\n", true),
            ("ok 1\n1..1\nok 1\nok 2\n1..2\nTAP version 13\n1..1\nok 1\n", false),
            ("TAP version 13\n1..0 # SKIP\n", false),
            (SAMPLE, false),
        ] {
            let (mut reader, mut events) = (Reader::default(), RunnerEvents::new(Path::new("/")));
            reader.feed(text.as_bytes());
            reader.finish(false, &mut events);
            assert_eq!(events.faults.contains_key(""), is_short, "{text}");
        }
    }

    #[test]
    fn chatter_is_not_tap() {
        assert_eq!(read(&[b"ok\nok 200\n"]), []);
    }

    proptest! {
        #![proptest_config(crate::seeded(500))]

        #[test]
        fn where_the_output_is_cut_does_not_matter(noise: Vec<u8>, at in 0..SAMPLE.len(), cut: prop::sample::Index) {
            let text = [&SAMPLE.as_bytes()[..at], &noise, &SAMPLE.as_bytes()[at..]].concat();
            let (first, second) = text.split_at(cut.index(text.len()));
            prop_assert_eq!(read(&[first, second]), read(&[&text]));
        }
    }
}
