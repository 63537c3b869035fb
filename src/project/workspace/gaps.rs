//! Finds, in what a failing command printed, a reason why it would pass in the user's own tree.

use std::{path::Path, sync::LazyLock};

use regex::Regex;

use crate::{model::Relocation, project::without_dots};

/// A failure names its cause early, and a log can name thousands of paths.
const MOST_PATHS: usize = 2_000;

/// `directory` is the user's own folder that stands for the one in which the command ran.
pub(super) fn shown_by(output: &str, relocation: &Relocation, directory: &Path) -> Option<String> {
    static PATH: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"'([^'"\n]*[/\\][^'"\n]*)'|"([^'"\n]*[/\\][^'"\n]*)"|((?:\.\.)?/[^\s'":()]+)"#)
            .expect("a valid pattern")
    });
    let here = relocation.path_inward(directory)?;
    let lacks = |written: &str| {
        let theirs = without_dots(&directory.join(relocation.outward(written)));
        let is_missing = without_dots(&here.join(written)).symlink_metadata().is_err();
        (is_missing && theirs.exists()).then(|| format!("they need {}, which the copy lacks", theirs.display()))
    };
    let mut paths = PATH.captures_iter(output).take(MOST_PATHS).map(|found| found.extract::<1>().1[0]);
    let names_the_original = || relocation.inward(output) != output;
    paths.find_map(lacks).or_else(|| {
        names_the_original()
            .then(|| format!("they name the path {}, and the copy is elsewhere", relocation.original.display()))
    })
}
