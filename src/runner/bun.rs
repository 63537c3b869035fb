//! Reads the results that `bun test` prints. Bun is not Node, so no hook of ours is loaded into its runner.

use std::{sync::LazyLock, time::Duration};

use regex::Regex;

use super::{
    events::{ReportedTest, RunnerEvents},
    splitter::{MAX_LINE, Splitter},
};
use crate::model::{Failure, Outcome, TestId, is_code_path};

const BANNER: &[u8] = b"bun test ";
/// The banner is on stdout and the results on stderr, so it can arrive after this much of them.
const LEAD_BYTES: usize = 1 << 16;
const MAX_RESULTS: usize = 200_000;

#[derive(Default)]
pub(super) struct Reader {
    lines: Splitter,
    has_banner: bool,
    bytes_read: usize,
    /// Absent in the summary, which lists some tests again.
    file: Option<String>,
    /// The last error with its stack. It comes before the result of its test.
    error: String,
    is_between_tests: bool,
    results: Vec<ReportedTest>,
    faults: Vec<(String, String)>,
}

impl Reader {
    pub fn feed(&mut self, piece: &[u8], is_stdout: bool) {
        self.has_banner |= memchr::memmem::find(piece, BANNER).is_some();
        if !is_stdout && (self.has_banner || self.bytes_read < LEAD_BYTES) && self.results.len() < MAX_RESULTS {
            self.bytes_read += piece.len();
            let mut lines = std::mem::take(&mut self.lines);
            lines.feed(piece, |line| self.take(console::strip_ansi_codes(&String::from_utf8_lossy(line)).trim_end()));
            self.lines = lines;
        }
    }

    fn take(&mut self, line: &str) {
        static RESULT: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"^(?:(\(pass\)|✓)|(\(fail\)|✗)|\(skip\)|\(todo\)|»|✎) (.*?)(?: \[([0-9.]+)(m?)s\])?$")
                .expect("a valid pattern")
        });
        static ERROR: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"^(error|\w*Error): ").expect("a valid pattern"));
        static SUMMARY: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"^[0-9]+ tests? (failed|skipped|todo):$").expect("a valid pattern"));
        let heading = line.trim_start_matches("::group::").strip_suffix(':').filter(|path| is_code_path(path));
        if heading.is_some() || SUMMARY.is_match(line) {
            self.file = heading.map(|path| path.replace('\\', "/"));
        } else if let Some((result, file)) = RESULT.captures(line).zip(self.file.as_ref()) {
            let error = std::mem::take(&mut self.error);
            let outcome = match (result.get(1), result.get(2)) {
                (Some(_), _) => Outcome::Passed,
                (_, Some(_)) => Outcome::Failed(Failure::new(error)),
                _ => Outcome::Skipped,
            };
            let unit = if result.get(5).is_some_and(|milli| milli.is_empty()) { 1000.0 } else { 1.0 };
            let ms = result.get(4).and_then(|time| time.as_str().parse().ok()).map_or(0.0, |time: f64| time * unit);
            self.results.push(ReportedTest::new(TestId::new(file, &result[3]), outcome, ms));
        } else if let Some(limit) = line.strip_prefix("  ^ this test timed out after ") {
            self.time_out(line, limit);
        } else if line == "# Unhandled error between tests" {
            self.is_between_tests = true;
        } else if self.is_between_tests && line.starts_with("-----") && !self.error.is_empty() {
            self.is_between_tests = false;
            self.faults.push((self.file.clone().unwrap_or_default(), std::mem::take(&mut self.error)));
        } else if ERROR.is_match(line) {
            self.error = line.trim_start_matches("error: ").into();
        } else if !self.error.is_empty() && self.error.len() < MAX_LINE && !line.starts_with("::") {
            self.error.extend(["\n", line]);
        }
    }

    fn time_out(&mut self, line: &str, limit: &str) {
        if let Some(Outcome::Failed(failure)) = self.results.last_mut().map(|last| &mut last.result.outcome) {
            let ms = limit.split("ms").next().and_then(|ms| ms.parse().ok()).unwrap_or_default();
            *failure = Failure { time_limit: Some(Duration::from_millis(ms)), ..Failure::new(&line[4..]) };
        }
    }

    /// Bun's paths start at `directory`, where the command ran.
    pub fn finish(self, directory: &str, events: &mut RunnerEvents) {
        if !self.has_banner || self.results.is_empty() && self.faults.is_empty() {
            return;
        }
        let from_root = |file: &str| if directory.is_empty() { file.into() } else { format!("{directory}/{file}") };
        events.run.runners.insert(("bun".into(), directory.into()));
        for mut one in self.results {
            one.test.file = from_root(&one.test.file);
            if let Outcome::Failed(failure) = &mut one.result.outcome {
                failure.frames = events.frames(&failure.message);
                failure.message = without_stack(&failure.message);
            }
            events.tests.push(one);
        }
        events
            .faults
            .extend(self.faults.iter().map(|(file, error)| (from_root(file), Failure::new(without_stack(error)))));
    }
}

fn without_stack(error: &str) -> String {
    error.split("\n      at ").next().unwrap_or_default().trim().into()
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use super::*;

    const RESULTS: &str = "\na.test.ts:\n2 | expect(1).toBe(2)\nerror: expect(received).toBe(expected)\n\nReceived: 1\n\n      at <anonymous> (/p/a.test.ts:2:7)\n(fail) cart > totals [1ms] [1.99ms]\n(skip) later\n(fail) slow [20.80ms]\n  ^ this test timed out after 20ms.\n\n::group::b.test.ts:\n\n# Unhandled error between tests\n-------\nerror: no such module\n      at /p/b.test.ts:1:11\n-------\n\nc.test.ts:\n\x1b[32m✓\x1b[0m adds\n\n1 tests failed:\n(fail) slow [20.80ms]\n";

    fn read(banner: &str) -> RunnerEvents<'static> {
        let (mut reader, mut events) = (Reader::default(), RunnerEvents::new(Path::new("/p")));
        RESULTS.as_bytes().chunks(7).for_each(|piece| reader.feed(piece, false));
        reader.feed(banner.as_bytes(), true);
        reader.finish("app", &mut events);
        events
    }

    #[test]
    fn each_result_has_its_file_and_its_failure() {
        let events = read("bun test v1.3.11\n");
        let timed_out =
            Failure { time_limit: Some(Duration::from_millis(20)), ..Failure::new("this test timed out after 20ms.") };
        let expected = [
            (
                "app/a.test.ts > cart > totals [1ms]",
                Outcome::Failed(Failure::new("expect(received).toBe(expected)\n\nReceived: 1")),
            ),
            ("app/a.test.ts > later", Outcome::Skipped),
            ("app/a.test.ts > slow", Outcome::Failed(timed_out)),
            ("app/c.test.ts > adds", Outcome::Passed),
        ];
        let results: Vec<_> =
            events.tests.iter().map(|one| (one.test.to_string(), one.result.outcome.clone())).collect();
        assert_eq!(results, expected.map(|(name, outcome)| (name.to_owned(), outcome)));
        assert_eq!(events.faults["app/b.test.ts"].message, "no such module");
    }

    #[test]
    fn the_ticks_of_another_program_are_no_results() {
        assert!(read("another runner\n").tests.is_empty());
    }
}
