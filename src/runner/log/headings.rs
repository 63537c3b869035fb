//! Finds where each runner's output starts to tell of a failed test. The lines that follow describe it.

use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::{MOST_FAILURES, add, describe};
use crate::model::Sighting;

/// A stack can follow a long dump of the page, but not by more lines than this.
const LONGEST_FAILURE: usize = 1_000;
/// Deeper subtests and titles are not followed.
const DEEPEST: usize = 20;

type Handler = fn(&mut Reader, &Captures);

/// Each pattern is for a whole line. The first that fits is taken.
const HEADINGS: &[(&str, Handler)] = &[
    // Vitest, and Jest's line for a file.
    (
        r"\s*FAIL\s+(?:\|[^|]+\|\s+|[^\s>][^>]*?  )?(?<file>[^\s|][^>]*?\.[cm]?[jt]sx?)(?::[0-9:]+)? > (?<name>.+)",
        Reader::open_shared,
    ),
    (r"\s*FAIL\s+(?:\S+\s+)??(?<file>\S+\.[cm]?[jt]sx?) \[ .* \]", Reader::open_shared),
    (r"\s*(?:FAIL|PASS)\s+(?:\S+\s+)??(?<file>\S+\.[cm]?[jt]sx?)(?: \(.*\))?", Reader::enter_file),
    // Jest
    (r"\s*● (?:Console|.* Warning:?)", Reader::end),
    (r"\s*● Test suite failed to run", Reader::open),
    (r"\s*● (?<name>.+)", Reader::open),
    // Playwright
    (r"\s+[0-9]+\) (?:\[.*?\] › )?(?<file>\S+):[0-9]+:[0-9]+ › (?<name>.+?)[ ─]*", Reader::open),
    // Mocha and Jasmine
    (r"\s*[0-9]+ failing|Failures:", Reader::start_numbering),
    (r" {0,2}[0-9]+\) (?<name>.+)", Reader::open_numbered),
    // AVA
    (r"\s*✘ \[fail\]: (?<name>.+)", Reader::announce),
    // node:test
    (r"\s*✖ failing tests:", Reader::end),
    (r"test at (?<file>.+):[0-9]+:[0-9]+", Reader::enter_file),
    (r"\s*✖ (?<name>.+) \([0-9.]+ms\)", Reader::open),
    // TAP
    (r"(?<indent>\s*)# Subtest: (?<name>.+)", Reader::enter_subtest),
    (r"\s*not ok .*# *(?i:todo|skip).*", Reader::end),
    (r"(?<indent>\s*)not ok(?: [0-9]+)? - (?<name>.+?)(?: # time=.*)?", Reader::open_point),
    (r"not ok [0-9]+ .*", Reader::open_assertion),
    (r"# (?<name>.+)", Reader::enter_comment),
    (r"\s+location: '(?<file>.+):[0-9]+:[0-9]+'", Reader::locate),
    (
        r"\s+failureType: 'subtestsFailed'|\s*'[0-9]+ subtests? failed'|\s+error: '[0-9]+ subtests? failed'",
        Reader::discard,
    ),
    // Bun
    (r"(?:##\[group\]|::group::)?(?<file>\S+[._](?:test|spec)\.[cm]?[jt]sx?):", Reader::enter_file),
    (r"(?:\(fail\)|✗) (?<name>.+?)(?: \[[0-9.]+m?s\])?", Reader::close_preceding),
    // pytest
    (r"_+ (?:ERROR at (?:setup|teardown) of )?(?<name>\w[\w.]*(?:\[.*\])?) _+", Reader::open_python),
    (r"(?:FAILED|ERROR) (?<file>\S+\.py)::(?<name>\S+?(?:\[.*?\])?)(?: - (?<said>.*))?", Reader::sum_up_python),
    // What ends a failure in any of them.
    (
        r"\s*(?:⎯{3}.*|ok [0-9]+.*|[✔✓▶ℹ] .*|\(pass\) .*|Test (?:Suites|Files):? .*)|={3,} .* ={3,}|-+ Captured .*",
        Reader::end,
    ),
];

#[derive(Default)]
pub struct Reader {
    found: Vec<Sighting>,
    /// The failures that lines now describe. Vitest prints one error for several tests.
    open: Vec<Sighting>,
    lines_described: usize,
    file: Option<String>,
    /// Whether numbered lines are failures by now.
    numbering: bool,
    /// Mocha puts each title on a line of its own, and a colon after the last.
    titles_go_on: bool,
    /// Each with the indentation of its heading.
    subtests: Vec<(usize, String)>,
    /// tape names a test only in a comment.
    comment: String,
    /// AVA's titles, each with a message after it. It repeats the bare title above the details.
    announced: Vec<String>,
    /// The lines since the last heading, for a runner that names a test after its failure.
    preceding: Sighting,
}

impl Reader {
    pub fn take(&mut self, line: &str) {
        static PATTERNS: LazyLock<(regex::RegexSet, Vec<Regex>)> = LazyLock::new(|| {
            let whole: Vec<_> = HEADINGS.iter().map(|(pattern, _)| format!("^(?:{pattern})$")).collect();
            let each = whole.iter().map(|pattern| Regex::new(pattern).expect("a valid pattern"));
            (regex::RegexSet::new(&whole).expect("valid patterns"), each.collect())
        });
        let (set, each) = &*PATTERNS;
        if self.titles_go_on && self.add_title(line) {
            return;
        }
        let heading = set.is_match(line).then(|| set.matches(line).iter().next()).flatten();
        match heading.and_then(|index| Some((HEADINGS[index].1, each[index].captures(line)?))) {
            Some((handle, found)) => handle(self, &found),
            None => self.describe(line),
        }
    }

    pub fn finish(mut self) -> Vec<Sighting> {
        self.close();
        for title in std::mem::take(&mut self.announced) {
            add(&mut self.found, Sighting::new(None, joined(&title)));
        }
        // node:test also marks each block around a failed test, with nothing to say of it.
        if self.found.iter().any(Sighting::tells_how) {
            self.found.retain(Sighting::tells_how);
        }
        self.found
    }

    fn describe(&mut self, line: &str) {
        let title = line.trim();
        let is_announced =
            |one: &String| one.strip_prefix(title).is_some_and(|rest| rest.is_empty() || rest.starts_with(' '));
        if let Some(at) = self.announced.iter().position(is_announced).filter(|_| !title.is_empty()) {
            self.announced.remove(at);
            return self.start(Sighting::new(None, joined(title)));
        }
        self.lines_described += 1;
        if self.lines_described <= LONGEST_FAILURE {
            self.open.iter_mut().chain([&mut self.preceding]).for_each(|sighting| describe(sighting, line));
        } else if !self.open.is_empty() {
            self.close();
        }
    }

    fn close(&mut self) {
        (self.lines_described, self.titles_go_on, self.preceding) = Default::default();
        std::mem::take(&mut self.open).into_iter().for_each(|sighting| add(&mut self.found, sighting));
    }

    fn start(&mut self, sighting: Sighting) {
        self.close();
        self.open.push(sighting);
    }

    fn sighting(&self, found: &Captures) -> Sighting {
        let file = found.name("file").map(|file| file.as_str()).or(self.file.as_deref());
        Sighting::new(file, joined(found.name("name").map_or("", |name| name.as_str())))
    }

    fn end(&mut self, _: &Captures) {
        self.close();
    }

    fn open(&mut self, found: &Captures) {
        self.start(self.sighting(found));
    }

    fn open_shared(&mut self, found: &Captures) {
        if self.lines_described > 0 || self.open.len() >= MOST_FAILURES {
            self.close();
        }
        self.open.push(self.sighting(found));
    }

    fn enter_file(&mut self, found: &Captures) {
        self.close();
        self.file = Some(found["file"].into());
    }

    fn start_numbering(&mut self, _: &Captures) {
        self.close();
        self.numbering = true;
    }

    fn open_numbered(&mut self, found: &Captures) {
        if !self.numbering {
            return self.describe(&found[0]);
        }
        self.start(Sighting::new(None, ""));
        self.add_title(&found["name"]);
        self.titles_go_on &= found[0].starts_with(' ');
    }

    /// False if the titles have ended without their colon.
    fn add_title(&mut self, line: &str) -> bool {
        static HOOK: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r#"^"(?:before|after) (?:each|all)" hook.* for "(.*)"$"#).expect("a valid pattern")
        });
        let (line, Some(sighting)) = (line.trim(), self.open.last_mut()) else { return false };
        let title = HOOK.replace(line.strip_suffix(':').unwrap_or(line), "$1");
        if !title.is_empty() {
            sighting.name.extend([if sighting.name.is_empty() { "" } else { " > " }, &title]);
        }
        self.titles_go_on = !line.is_empty() && !line.ends_with(':') && sighting.name.matches(" > ").count() < DEEPEST;
        !line.is_empty()
    }

    fn announce(&mut self, found: &Captures) {
        self.close();
        self.announced.extend((self.announced.len() < MOST_FAILURES).then(|| found["name"].to_owned()));
    }

    fn enter_subtest(&mut self, found: &Captures) {
        self.close();
        let indent = found["indent"].len();
        self.subtests.retain(|(outer, _)| *outer < indent);
        self.subtests.extend((self.subtests.len() < DEEPEST).then(|| (indent, found["name"].to_owned())));
    }

    fn open_point(&mut self, found: &Captures) {
        let outer = self.subtests.iter().filter(|(indent, _)| *indent < found["indent"].len());
        let titles: Vec<_> = outer.map(|(_, name)| name.as_str()).chain([&found["name"]]).collect();
        self.start(Sighting::new(None, titles.join(" > ").replace("\\#", "#")));
    }

    fn enter_comment(&mut self, found: &Captures) {
        self.close();
        self.comment = found["name"].into();
    }

    fn open_assertion(&mut self, found: &Captures) {
        self.start(Sighting::new(None, &self.comment));
        self.describe(&found[0]);
    }

    fn locate(&mut self, found: &Captures) {
        let file = found["file"].replace("\\\\", "/");
        self.open.iter_mut().for_each(|sighting| sighting.file = Some(file.clone()));
    }

    fn discard(&mut self, _: &Captures) {
        self.open.clear();
    }

    fn close_preceding(&mut self, found: &Captures) {
        let Sighting { text, frames, .. } = std::mem::take(&mut self.preceding);
        self.start(Sighting { text, frames, ..self.sighting(found) });
        self.close();
    }

    fn open_python(&mut self, found: &Captures) {
        let (path, parameters) = found["name"].split_at(found["name"].find('[').unwrap_or(found["name"].len()));
        self.start(Sighting::new(None, path.replace('.', " > ") + parameters));
    }

    fn sum_up_python(&mut self, found: &Captures) {
        self.start(Sighting::new(Some(&found["file"]), found["name"].replace("::", " > ")));
        self.describe(found.name("said").map_or("", |said| said.as_str()));
        self.close();
    }
}

fn joined(titles: &str) -> String {
    titles.replace(" › ", " > ")
}
