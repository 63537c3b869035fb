//! Tells whether the sources are still those that a replay or a report was made for.

use std::{
    collections::{BTreeMap, BTreeSet},
    hash::Hasher,
};

use siphasher::sip::SipHasher13;

use super::Sources;
use crate::{
    model::{Culprit, Pin, SourceState},
    syntax::Lines,
};

/// What the comments that switch delays off start with.
const IGNORE_COMMENT: &str = "flake-monster-ignore-";

impl Sources {
    /// A short digest of the files that the pins name, or of all if there are none.
    pub fn fingerprint(&self, pins: &[Pin]) -> String {
        let pinned: BTreeSet<_> = pins.iter().map(|pin| &pin.place.file).collect();
        let paths = if pins.is_empty() { self.files.iter().map(|file| &file.path).collect() } else { pinned };
        let digest = paths.iter().fold(0, |digest, path| SipHasher13::new_with_keys(digest, 0).hash(&self.bytes(path)));
        format!("{:08x}", digest >> 32)
    }

    /// Nothing if no source was read.
    pub fn state(&self) -> Option<SourceState> {
        let paths = self.files.iter().map(|file| &file.path).chain(self.skipped.iter().map(|one| &one.file));
        let (mut hasher, mut ignore_comments) = (SipHasher13::new(), BTreeMap::new());
        for (path, bytes) in self.files.iter().map(|file| (&file.path, &file.bytes)) {
            [path.as_bytes()].into_iter().chain(bytes.split(|byte| *byte == b'\r')).for_each(|part| hasher.write(part));
        }
        let texts = self
            .files
            .iter()
            .map(|file| (&file.bytes).into())
            .chain(self.skipped.iter().map(|one| self.bytes(&one.file)));
        for (path, text) in paths.zip(texts) {
            let comments = memchr::memmem::find_iter(&text, IGNORE_COMMENT).count() as u32;
            ignore_comments.extend((comments > 0).then(|| (path.clone(), comments)));
        }
        let digest = format!("{:016x}", hasher.finish());
        (!self.files.is_empty() || !self.skipped.is_empty()).then_some(SourceState { digest, ignore_comments })
    }

    /// Why the code of an earlier report's culprit is still there and gets no delays, if that is so.
    pub fn why_undelayed(&self, culprit: &Culprit) -> Option<String> {
        let path = &culprit.file;
        if let Some(skipped) = self.skipped.iter().find(|one| one.file == *path) {
            return Some(format!("{path} gets no delays, since {}", skipped.reason));
        }
        let Some(file) = self.files.iter().find(|file| file.path == *path) else {
            let hidden = !self.others.contains(path) && self.root.join(path).is_file();
            return hidden.then(|| format!("{path} is no longer among the files that get delays"));
        };
        let code = culprit.excerpt.lines.get(culprit.line.checked_sub(culprit.excerpt.first_line)? as usize)?.trim();
        let lines = Lines::new(&file.bytes);
        let is_culprit =
            |number: &u32| lines.get(*number).is_some_and(|line| String::from_utf8_lossy(line).trim() == code);
        let line = file.survey.ignored_lines().iter().cloned().flatten().find(is_culprit)?;
        Some(format!("a comment switches the delays off at {path}:{line}"))
    }
}
