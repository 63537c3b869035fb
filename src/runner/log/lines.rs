//! Gives the lines of a log as each program printed them, without what CI and task runners put around them.

use std::{
    io::{self, BufRead, Read},
    sync::LazyLock,
};

use regex::Regex;

use super::prefixes::Prefixes;

/// The rest of a longer line is dropped.
const LONGEST: u64 = 4_000;
/// This many lines are held at a time, since a prefix shows only after the first lines that have it.
const BATCH: usize = 5_000;

/// `take` is given the number of each line's stream too.
pub fn for_each(mut input: impl BufRead, mut take: impl FnMut(usize, &str)) -> io::Result<()> {
    let mut prefixes = Prefixes::default();
    loop {
        let lines: Vec<_> =
            std::iter::from_fn(|| next(&mut input).transpose()).take(BATCH).collect::<io::Result<_>>()?;
        prefixes.learn(&lines);
        for (stream, line) in lines.iter().map(|line| prefixes.strip(line)) {
            // A terminal shows only what follows the last carriage return.
            take(stream, line.rsplit('\r').next().unwrap_or_default());
        }
        if lines.len() < BATCH {
            return Ok(());
        }
    }
}

fn next(input: &mut impl BufRead) -> io::Result<Option<String>> {
    // `gh` prints the escape character as `^[`. Jenkins hides notes in a line, and Buildkite times.
    static UNSEEN: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"\x1b\[8m[^\x1b]*|\x1b[_\]][^\x07]*\x07|(?:\x1b|\^\[|␛)\[[0-9;?]*[A-Za-z]|\x{feff}")
            .expect("a valid pattern")
    });
    let mut line = Vec::new();
    if input.by_ref().take(LONGEST).read_until(b'\n', &mut line)? == 0 {
        return Ok(None);
    }
    if !line.ends_with(b"\n") {
        input.skip_until(b'\n')?;
    }
    Ok(Some(UNSEEN.replace_all(&String::from_utf8_lossy(&line), "").trim_end().to_owned()))
}
