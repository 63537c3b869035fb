//! Where a private copy stands, and how its paths answer to the user's own.

use std::{
    path::{Path, PathBuf},
    time::SystemTime,
};

/// What a run must know of the copy that it is made in.
#[derive(Clone, Debug)]
pub struct Enclosure {
    /// All that is in this folder goes with the job.
    pub folder: PathBuf,
    pub temp: PathBuf,
    pub relocation: Relocation,
    pub made: SystemTime,
    /// The variables that differ there.
    pub variables: Vec<(String, String)>,
}

/// The user's tree and its copy. Both have the same last name.
#[derive(Clone, Debug)]
pub struct Relocation {
    pub original: PathBuf,
    pub copy: PathBuf,
}

impl Relocation {
    /// Nothing for a path outside the user's tree.
    pub fn path_inward(&self, path: &Path) -> Option<PathBuf> {
        Some(self.copy.iter().chain(path.strip_prefix(&self.original).ok()?).collect())
    }

    /// `text` with each path into the user's tree leading into the copy.
    pub fn inward(&self, text: &str) -> String {
        replace_folder(text, &self.original, &self.copy)
    }

    /// `text` with the user's own paths. The folders above the two are exchanged, which also serves a URL that spells
    /// the last name in another way.
    pub fn outward(&self, text: &str) -> String {
        let text = replace_folder(text, &self.copy, &self.original);
        match self.copy.parent().zip(self.original.parent()) {
            Some((ours, theirs)) if theirs.parent().is_some() => replace_folder(&text, ours, theirs),
            _ => text,
        }
    }
}

/// Only a whole path counts: `/app` is not in `/app2` or `/srv/app`.
fn replace_folder(text: &str, old: &Path, new: &Path) -> String {
    let (old, new) = (old.to_string_lossy(), new.to_string_lossy());
    let is_of_a_name = |c: char| c.is_alphanumeric() || "-_.~+@".contains(c);
    let (mut replaced, mut done) = (String::new(), 0);
    for (at, _) in text.match_indices(&*old) {
        let rest = &text[at + old.len()..];
        let ends_a_sentence = rest.strip_prefix('.').is_some_and(|rest| !rest.starts_with(is_of_a_name));
        if !text[..at].ends_with(is_of_a_name) && (!rest.starts_with(is_of_a_name) || ends_a_sentence) {
            replaced.extend([&text[done..at], &new]);
            done = at + old.len();
        }
    }
    replaced + &text[done..]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_whole_paths_are_moved() {
        let relocation = Relocation { original: "/home/my app".into(), copy: "/tmp/fm/in/my app".into() };
        let theirs = "/home/my app/bin:/usr/bin '/home/my app' /home/my app2 /srv/home/my app";
        let ours = "/tmp/fm/in/my app/bin:/usr/bin '/tmp/fm/in/my app' /home/my app2 /srv/home/my app";
        assert_eq!([relocation.inward(theirs), relocation.outward(ours)], [ours, theirs]);
        assert_eq!(relocation.outward("file:///tmp/fm/in/my%20app/a.js"), "file:///home/my%20app/a.js");
    }
}
