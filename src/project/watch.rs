//! Notices when a file that tests depend on is changed during a job, since runs on different sources cannot be
//! compared. Our own text, and what the test command itself writes, are no change.

use std::{
    fs,
    path::{Path, PathBuf},
    time::SystemTime,
};

use rayon::prelude::*;
use siphasher::sip::SipHasher13;

use super::{Edits, select};
use crate::{
    model::is_test_path,
    stamp,
    syntax::{Dialect, MAX_BYTES, with_deep_stack},
};

/// Settings and data that a test may read. Prose and logs are left out, so that saving a README stops nothing.
const INPUT_EXTENSIONS: &[&str] = &[
    "json", "jsonc", "json5", "yaml", "yml", "toml", "snap", "html", "css", "sql", "graphql", "csv", "py", "ini", "cfg",
];

pub struct Watch {
    root: PathBuf,
    files: Vec<Watched>,
}

struct Watched {
    path: String,
    written: Option<(SystemTime, u64)>,
    /// Absent for a file that is gone, or too large to read each time.
    digest: Option<u64>,
    changed_before: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Since {
    Untouched,
    /// It was written again, with the same text.
    Rewritten,
    /// A build has put our text in it.
    Built,
    Changed,
    Gone,
}

impl Watch {
    pub fn start(root: &Path) -> Watch {
        let watched = |path: String| {
            let written = written(&root.join(&path));
            let digest = read(&root.join(&path), written).map(|text| digest(&text));
            Watched { path, written, digest, changed_before: false }
        };
        let paths = select::not_ignored(root, "").into_par_iter().filter(|path| is_input(path));
        Watch { root: root.into(), files: paths.map(watched).collect() }
    }

    /// The files that have changed since the last look.
    pub fn changes(&mut self, edits: &Edits) -> Vec<String> {
        self.look(edits, |_, since| since == Since::Built)
    }

    /// The same after a job's first runs, which also show what the command writes by itself. Those files are watched
    /// no longer.
    pub fn first_changes(&mut self, edits: &Edits) -> Vec<String> {
        self.look(edits, |file, since| match since {
            Since::Untouched => false,
            Since::Changed => file.changed_before,
            Since::Rewritten | Since::Built | Since::Gone => true,
        })
    }

    fn look(&mut self, edits: &Edits, is_output: impl Fn(&Watched, Since) -> bool) -> Vec<String> {
        let (root, injected) = (&self.root, edits.paths());
        let look = |file: &mut Watched| file.look(root, edits, injected.contains(&file.path));
        let looks: Vec<_> = with_deep_stack(|| self.files.par_iter_mut().map(look).collect());
        let (mut looks, mut changed) = (looks.into_iter(), Vec::new());
        self.files.retain_mut(|file| {
            let since = looks.next().unwrap_or(Since::Untouched);
            let stays = !is_output(file, since);
            if stays && matches!(since, Since::Changed | Since::Gone) {
                changed.push(file.path.clone());
                file.changed_before = true;
            }
            stays
        });
        changed
    }
}

impl Watched {
    fn look(&mut self, root: &Path, edits: &Edits, injected: bool) -> Since {
        let file = root.join(&self.path);
        let now = written(&file);
        if std::mem::replace(&mut self.written, now) == now || injected && edits.holds_ours(&self.path) {
            return Since::Untouched;
        }
        let Some(text) = read(&file, now) else {
            self.digest = None;
            return if now.is_some() { Since::Changed } else { Since::Gone };
        };
        if self.digest == Some(digest(&text)) {
            return Since::Rewritten;
        }
        if !injected && stamp::may_hold_traces(&text) {
            return Since::Built;
        }
        let theirs = Dialect::of_any(&self.path).filter(|_| injected).map(|dialect| stamp::strip(&text, dialect));
        let theirs = Some(digest(&theirs.unwrap_or(text)));
        if std::mem::replace(&mut self.digest, theirs) == theirs { Since::Rewritten } else { Since::Changed }
    }
}

fn is_input(path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path);
    Dialect::of_any(path).is_some()
        || name.rsplit_once('.').is_some_and(|(_, extension)| INPUT_EXTENSIONS.contains(&extension))
        || name.starts_with(".env")
        || path.split('/').any(|folder| folder == "fixtures")
        || is_test_path(path) && path != name && !name.ends_with(".log")
}

fn written(file: &Path) -> Option<(SystemTime, u64)> {
    fs::metadata(file).and_then(|metadata| Ok((metadata.modified()?, metadata.len()))).ok()
}

fn read(file: &Path, written: Option<(SystemTime, u64)>) -> Option<Vec<u8>> {
    written.filter(|(_, length)| *length <= 2 * MAX_BYTES as u64).and_then(|_| fs::read(file).ok())
}

fn digest(text: &[u8]) -> u64 {
    SipHasher13::new().hash(text)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::project::Owner;

    struct Tree {
        folder: tempfile::TempDir,
        saves: u64,
    }

    impl Tree {
        /// Each save has a time of its own, however coarse the file system's clock.
        fn save(&mut self, path: &str, text: &str) {
            let file = self.folder.path().join(path);
            fs::create_dir_all(file.parent().unwrap()).unwrap();
            fs::write(&file, text).unwrap();
            self.saves += 1;
            let time = SystemTime::UNIX_EPOCH + std::time::Duration::from_secs(1_000_000 * self.saves);
            fs::File::options().write(true).open(file).unwrap().set_modified(time).unwrap();
        }
    }

    fn watched(paths: &[&str]) -> (Tree, Watch, Edits) {
        let mut tree = Tree { folder: tempfile::tempdir().unwrap(), saves: 0 };
        paths.iter().for_each(|path| tree.save(path, "1"));
        let (watch, edits) = (Watch::start(tree.folder.path()), Edits::begin(tree.folder.path(), Owner::Inject));
        (tree, watch, edits)
    }

    #[test]
    fn code_and_data_are_watched_but_prose_and_logs_are_not() {
        let inputs = [".env.test", "package.json", "src/a.ts", "test/a.test.js", "test/expected.txt"];
        let others = ["README.md", "out.log", "test.txt"];
        let all = [&inputs[..], &others].concat();
        let (mut tree, mut watch, edits) = watched(&all);
        all.iter().for_each(|path| tree.save(path, "2"));
        assert_eq!(watch.changes(&edits), inputs);
        assert_eq!(watch.changes(&edits), [""; 0]);
    }

    #[test]
    fn a_deleted_file_has_changed_and_one_saved_as_it_was_has_not() {
        let (mut tree, mut watch, edits) = watched(&["a.js", "b.js"]);
        fs::remove_file(tree.folder.path().join("a.js")).unwrap();
        tree.save("b.js", "1");
        assert_eq!(watch.changes(&edits), ["a.js"]);
    }

    #[test]
    fn what_the_command_writes_is_no_change() {
        let (mut tree, mut watch, edits) = watched(&["same.json", "stamped.js", "edited.js", "lib/built.js"]);
        [("same.json", "1"), ("stamped.js", "2"), ("edited.js", "2")]
            .iter()
            .for_each(|(path, text)| tree.save(path, text));
        assert_eq!(watch.first_changes(&edits), ["edited.js", "stamped.js"]);
        tree.save("stamped.js", "3");
        assert_eq!(watch.first_changes(&edits), [""; 0]);

        ["same.json", "stamped.js", "edited.js"].iter().for_each(|path| tree.save(path, "4"));
        tree.save("lib/built.js", "await __FlakeMonster__(1);");
        assert_eq!(watch.changes(&edits), ["edited.js"]);
    }
}
