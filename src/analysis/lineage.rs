//! Tells which test and which line of the base commit each of today's is, however it was renamed or moved.

use std::collections::{BTreeMap, BTreeSet};

use similar::{Algorithm, DiffOp};

use crate::model::{Finding, Line, TestId};

/// How alike two tests' texts must be if their titles differ, and if they do not.
const ALIKE_IF_RENAMED: f64 = 0.9;
const ALIKE_IF_MOVED: f64 = 0.5;

/// The files of code that a change has touched.
#[derive(Default)]
pub struct Lineage {
    pub before: BTreeMap<String, String>,
    pub after: BTreeMap<String, String>,
    /// For each changed file that the base has, its path there.
    pub old_paths: BTreeMap<String, String>,
}

impl Lineage {
    /// Nothing for a file that the change adds.
    pub fn old_path<'p>(&'p self, path: &'p str) -> Option<&'p str> {
        self.old_paths.get(path).map(String::as_str).or((!self.after.contains_key(path)).then_some(path))
    }

    /// Nothing for a line that the change adds or edits.
    pub fn old_line(&self, Line { file, line }: &Line) -> Option<Line> {
        let old = self.old_path(file)?;
        let Some((before, after)) = self.before.get(old).zip(self.after.get(file)) else {
            return Some(Line { file: old.into(), line: *line });
        };
        let [before, after] = [before, after].map(|text| text.lines().collect::<Vec<_>>());
        let at = (*line as usize).checked_sub(1)?;
        similar::capture_diff_slices(Algorithm::Myers, &before, &after).into_iter().find_map(|part| match part {
            DiffOp::Equal { old_index, new_index, len } if (new_index..new_index + len).contains(&at) => {
                Some(Line { file: old.into(), line: (old_index + at - new_index + 1) as u32 })
            }
            _ => None,
        })
    }

    /// The files of the base that may hold `test`: its own, and any that has lost its title or most of its lines.
    pub fn homes(&self, test: &TestId) -> BTreeSet<String> {
        let body = self.after.get(&test.file).and_then(|text| body_of(text, test)).unwrap_or_default();
        let lines: Vec<_> = body.lines().filter(|line| line.contains(char::is_alphanumeric)).collect();
        let has_lost_it = |(path, before): &(&String, &String)| {
            let after = self.after.get(*path).map_or("", String::as_str);
            let is_lost = |text: &str| before.matches(text).count() > after.matches(text).count();
            let lost_lines = lines.iter().filter(|line| is_lost(line)).count();
            self.after.contains_key(&test.file) && (is_lost(title_of(test)) || 2 * lost_lines > lines.len())
        };
        let others = self.before.iter().filter(has_lost_it).map(|(path, _)| path.as_str());
        self.old_path(&test.file).into_iter().chain(others).map(String::from).collect()
    }

    /// Pairs each of `tests` with one that the base ran. Only one that is gone from `today` can have been renamed or moved,
    /// and only to one place.
    pub fn counterparts(
        &self,
        tests: &BTreeSet<&TestId>,
        today: &BTreeSet<&TestId>,
        base: &BTreeSet<&TestId>,
    ) -> BTreeMap<TestId, TestId> {
        let in_place = |test: &TestId| {
            let same = TestId { file: self.old_path(&test.file)?.into(), ..test.clone() };
            base.get(&same).copied()
        };
        let mut taken: BTreeSet<_> = today.iter().chain(tests).filter_map(|test| in_place(test)).collect();
        let mut pairs: BTreeMap<_, _> =
            tests.iter().filter_map(|&test| Some((test.clone(), in_place(test)?.clone()))).collect();
        let gone = Vec::from_iter(
            base.iter().copied().filter(|old| !taken.contains(old) && self.before.contains_key(&old.file)),
        );
        let arrived =
            today.union(tests).copied().filter(|test| in_place(test).is_none() && self.after.contains_key(&test.file));
        let mut likely: Vec<_> = arrived
            .flat_map(|new| gone.iter().filter_map(move |&old| Some((self.likeness(new, old)?, new, old))))
            .collect();
        likely.sort_by(|one, other| other.0.total_cmp(&one.0));
        for (_, new, old) in likely {
            if !pairs.contains_key(new) && taken.insert(old) {
                pairs.insert(new.clone(), old.clone());
            }
        }
        pairs
    }

    /// A title that is put together as the tests load is not in the text, and then the names have to do.
    fn likeness(&self, new: &TestId, old: &TestId) -> Option<f64> {
        let bodies = body_of(self.after.get(&new.file)?, new).zip(body_of(self.before.get(&old.file)?, old));
        let of_names = strsim::sorensen_dice(&new.name, &old.name);
        let alike = bodies.map_or(of_names, |(new, old)| strsim::sorensen_dice(&new, &old));
        let least = if new.titles().last() == old.titles().last() { ALIKE_IF_MOVED } else { ALIKE_IF_RENAMED };
        (alike >= least).then_some(alike + of_names / 10.0)
    }

    /// Whether the change wrote any of the finding's test, of its polluter, or the line of a culprit.
    pub fn touches(&self, finding: &Finding) -> bool {
        let is_rewritten = |test: &TestId| {
            let Some(after) = self.after.get(&test.file) else { return false };
            let Some(body) = body_of(after, test) else { return true };
            let plain = |text: &String| text.lines().map(str::trim).collect::<Vec<_>>().join("\n");
            let (head, rest) = body.split_once('\n').unwrap_or((&body, ""));
            let was_there = |text: &String| match body_of(text, test) {
                Some(old) => old == body,
                None => {
                    !rest.is_empty()
                        && plain(text).contains(&format!("{}\n{rest}", head.rsplit(',').next().unwrap_or(head)))
                }
            };
            !self.homes(test).iter().filter_map(|home| self.before.get(home)).any(was_there)
        };
        let mut lines = finding.culprits.iter().map(|culprit| culprit.place());
        [&finding.test].into_iter().chain(&finding.polluter).any(is_rewritten)
            || lines.any(|line| self.is_written(&line))
    }

    /// A line that has only been moved or indented is not.
    fn is_written(&self, place: &Line) -> bool {
        let line = self.after.get(&place.file).and_then(|text| text.lines().nth(place.line.checked_sub(1)? as usize));
        let times_in = |texts: &BTreeMap<String, String>| {
            texts
                .values()
                .flat_map(|text| text.lines())
                .filter(|other| Some(other.trim()) == line.map(str::trim))
                .count()
        };
        self.old_line(place).is_none() && times_in(&self.after) > times_in(&self.before)
    }
}

fn title_of(test: &TestId) -> &str {
    let title = test.titles().last().copied().unwrap_or_default();
    if test.file.ends_with(".py") { title.split('[').next().unwrap_or(title) } else { title }
}

/// The line with a test's title, less that title, and those that are indented below it. Each is trimmed.
fn body_of(text: &str, test: &TestId) -> Option<String> {
    let (lines, titles, title) = (text.lines().collect::<Vec<_>>(), test.titles(), title_of(test));
    let find = |from: usize, title: &str| {
        let spellings = [format!("'{title}'"), format!("\"{title}\""), format!("`{title}`"), format!("def {title}(")];
        (from..lines.len()).find(|at| spellings.iter().any(|one| lines[*at].contains(one)))
    };
    let block = titles[..titles.len() - 1].iter().fold(0, |from, block| find(from, block).unwrap_or(from));
    let first = find(block, title)?;
    let depth = |line: &str| line.len() - line.trim_start().len();
    // A formatter may have put the title on a line of its own, beside the function.
    let least = depth(lines[first]) + usize::from(!lines[first].trim_start().starts_with(['\'', '"', '`']));
    let inner = lines[first + 1..].iter().take_while(|line| line.trim().is_empty() || depth(line) >= least);
    let head = lines[first].replacen(title, "", 1);
    Some(
        [head.trim()].into_iter().chain(inner.map(|line| line.trim())).collect::<Vec<_>>().join("\n").trim_end().into(),
    )
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{Cause, Verdict};

    const RACY: &str = "  const box = {};\n  load(box);\n  await sleep(40);\n  assert.ok(box.text);\n";
    const OTHER: &str = "  expect(await total([1, 2])).toBe(3);\n";

    fn file(tests: &[(&str, &str)]) -> String {
        tests.iter().map(|(title, body)| format!("test('{title}', async () => {{\n{body}}});\n")).collect()
    }

    fn lineage(before: &[(&str, String)], after: &[(&str, String)]) -> Lineage {
        let [before, after] = [before, after]
            .map(|files| BTreeMap::from_iter(files.iter().map(|(path, text)| (path.to_string(), text.clone()))));
        let old_paths =
            after.keys().filter(|path| before.contains_key(*path)).map(|path| (path.clone(), path.clone())).collect();
        Lineage { before, after, old_paths }
    }

    fn id(name: &str) -> TestId {
        let (file, title) = name.split_once(':').unwrap();
        TestId::new(file, title)
    }

    fn pairs(lineage: &Lineage, today: &[&str], base: &[&str]) -> Vec<String> {
        let [today, base] = [today, base].map(|names| Vec::from_iter(names.iter().map(|name| id(name))));
        let [today, base] = [&today, &base].map(BTreeSet::from_iter);
        lineage
            .counterparts(&today, &today, &base)
            .iter()
            .map(|(new, old)| format!("{}={}", new.name, old.name))
            .collect()
    }

    #[test]
    fn a_renamed_or_moved_test_is_the_same_test_and_a_copy_is_not() {
        let before = [("a", file(&[("loads", RACY), ("adds", OTHER)]))];
        let renamed = lineage(&before, &[("a", file(&[("loads it", RACY), ("copy", RACY), ("adds", OTHER)]))]);
        assert_eq!(
            pairs(&renamed, &["a:loads it", "a:copy", "a:adds"], &["a:loads", "a:adds"]),
            ["adds=adds", "loads it=loads"]
        );
        let moved = lineage(&before, &[("a", file(&[("adds", OTHER)])), ("b", file(&[("reads", RACY)]))]);
        assert_eq!(Vec::from_iter(moved.homes(&id("b:reads"))), ["a"]);
        assert_eq!(pairs(&moved, &["b:reads"], &["a:loads", "a:adds"]), ["reads=loads"]);
        let replaced =
            lineage(&before, &[("a", file(&[("loads", RACY), ("waits", RACY)])), ("b", file(&[("reads", RACY)]))]);
        assert_eq!(pairs(&replaced, &["a:loads", "a:waits"], &["a:loads", "a:adds"]), ["loads=loads"]);
        assert_eq!(replaced.homes(&id("b:reads")).len(), 0);
    }

    #[test]
    fn a_line_is_followed_past_what_was_added_above_it() {
        let changed =
            lineage(&[("a", "one\r\ntwo\r\n".into())], &[("a", "// why\none\n2\n".into()), ("b", "new\n".into())]);
        let old = |file: &str, line| changed.old_line(&Line { file: file.into(), line }).map(|old| old.line);
        assert_eq!(
            [old("a", 1), old("a", 2), old("a", 3), old("b", 1), old("unchanged", 7)],
            [None, Some(1), None, None, Some(7)]
        );
    }

    #[test]
    fn a_test_is_touched_by_an_edit_within_it_alone() {
        let touches = |after: String, name| {
            let finding = Finding::new(id(name), Verdict::Flaky, Cause::Timing);
            lineage(&[("a", file(&[("loads", RACY)]))], &[("a", after)]).touches(&finding)
        };
        assert!(!touches(file(&[("adds", OTHER), ("loads", RACY)]), "a:loads"));
        assert!(!touches(file(&[("reads", RACY)]), "a:reads"));
        assert!(!touches(String::new(), "unchanged:loads"));
        assert!(touches(file(&[("adds", OTHER), ("loads", RACY)]), "a:adds"));
        assert!(touches(file(&[("loads", &RACY.replace("  await sleep(40);\n", ""))]), "a:loads"));
    }
}
