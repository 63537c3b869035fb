//! Gives the lines of a log as the runner printed them, without what CI and task runners put around them.

use std::{
    io::{self, BufRead, Read},
    sync::LazyLock,
};

use regex::Regex;

/// The rest of a longer line is dropped.
const LONGEST: u64 = 4_000;

pub fn for_each(mut input: impl BufRead, mut take: impl FnMut(&str)) -> io::Result<()> {
    let mut line = Vec::new();
    while input.by_ref().take(LONGEST).read_until(b'\n', &mut line)? > 0 {
        if !line.ends_with(b"\n") {
            input.skip_until(b'\n')?;
        }
        take(&plain(&String::from_utf8_lossy(&line)));
        line.clear();
    }
    Ok(())
}

fn plain(line: &str) -> String {
    // `gh` prints the escape character as `^[`.
    static COLOURS: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?:\x1b|\^\[|␛)\[[0-9;?]*[A-Za-z]").expect("a valid pattern"));
    static PREFIXES: LazyLock<Regex> = LazyLock::new(|| {
        let job_and_step = r"(?:[^\t]*\t[^\t]*\t)?";
        let time = r"\x{feff}?\[?[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9:.]+Z\]? ?";
        let package = r"[@\w/.-]+[: ]test[\w:-]*:(?: |$)";
        Regex::new(&format!("^(?:{job_and_step}{time})?(?:{package})?")).expect("a valid pattern")
    });
    let line = COLOURS.replace_all(line.trim_end(), "");
    let line = &line[PREFIXES.find(&line).map_or(0, |prefix| prefix.end())..];
    // A terminal shows only what follows the last carriage return.
    line.trim_end().rsplit('\r').next().unwrap_or_default().to_owned()
}
