//! Places the failures of a log in this checkout, without running anything.

use std::{fs, path::Path};

use anyhow::Result;

use super::locate::Clue;
use crate::{
    analysis::likeness,
    model::{Line, Sighting, is_code_path, is_test_path, listed, usage},
    project::select,
};

/// Gives the clues, and a note for each failure whose file is not here.
pub fn of(root: &Path, directory: &str, sightings: &[Sighting]) -> Result<(Vec<Clue>, Vec<String>)> {
    let own: Vec<_> = select::not_ignored(root, directory).into_iter().filter(|path| is_code_path(path)).collect();
    let (here, elsewhere): (Vec<_>, Vec<_>) =
        sightings.iter().map(|one| clue(root, &own, one)).partition(Result::is_ok);
    let mut missing: Vec<_> = elsewhere.into_iter().filter_map(Result::err).collect();
    missing.dedup();
    if here.is_empty() {
        return Err(usage(
            format!("the failed tests are not in this checkout, which has no {}", listed(&missing)),
            "check out the commit that failed, and run this in its folder",
        ));
    }
    let notes = missing.iter().map(|file| format!("this checkout has no {file}, so its failures are left out"));
    Ok((here.into_iter().flatten().collect(), notes.collect()))
}

/// The error is the file that is missing.
fn clue(root: &Path, own: &[String], seen: &Sighting) -> Result<Clue, String> {
    let place = |frame: &Line| {
        let files = likeness::files(&frame.file, own).into_iter();
        files.map(|file| Line { file: file.clone(), line: frame.line }).collect::<Vec<_>>()
    };
    let frames: Vec<_> = seen.frames.iter().flat_map(place).collect();
    let files: Vec<String> = match &seen.file {
        Some(file) => Some(likeness::files(file, own))
            .filter(|files| !files.is_empty())
            .ok_or(file)?
            .into_iter()
            .cloned()
            .collect(),
        None => {
            let tests = || own.iter().filter(|path| is_test_path(path));
            let on_stack: Vec<_> =
                tests().filter(|path| frames.iter().any(|frame| frame.file == **path)).cloned().collect();
            let title = seen.name.rsplit(" > ").next().and_then(|title| title.split('[').next()).unwrap_or_default();
            let holds_title = |path: &&String| {
                fs::read(root.join(path)).is_ok_and(|text| memchr::memmem::find(&text, title.as_bytes()).is_some())
            };
            if on_stack.is_empty() { tests().filter(holds_title).cloned().collect() } else { on_stack }
        }
    };
    Ok(Clue { sighting: Sighting { frames, ..seen.clone() }, files })
}
