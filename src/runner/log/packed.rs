//! Unpacks a `.gz`, and the `.zip` in which GitHub offers the logs of a run. Nothing in one is written anywhere.

use std::io::{self, BufRead, Read, Seek};

use anyhow::{Context, Result, ensure};
use flate2::bufread::MultiGzDecoder;
use zip::ZipArchive;

/// A small archive can unpack to far more than any log has.
const MOST_BYTES: u64 = 1 << 30;
const MOST_FILES: usize = 10_000;

/// Calls `read` with each file that `input` packs, or else with `input` itself.
pub fn for_each_file(mut input: impl BufRead, read: &mut dyn FnMut(&mut dyn Read) -> Result<()>) -> Result<()> {
    let mut room = MOST_BYTES;
    match input.fill_buf()? {
        [0x1f, 0x8b, ..] => read_within(&mut room, MultiGzDecoder::new(input), read),
        [b'P', b'K', 3, 4, ..] | [b'P', b'K', 5, 6, ..] => {
            // Its list of files is at its end, and a pipe cannot be read from there.
            let mut whole = tempfile::tempfile()?;
            read_within(&mut { MOST_BYTES }, input, &mut |input| Ok(io::copy(input, &mut whole).map(drop)?))?;
            whole.rewind()?;
            let mut archive = ZipArchive::new(whole)?;
            ensure!(
                archive.len() <= MOST_FILES,
                "it holds more than {MOST_FILES} files; unpack it, and give the failed job's log"
            );
            (0..archive.len()).try_for_each(|index| {
                let file = archive.by_index(index)?;
                let name = String::from_utf8_lossy(file.name_raw()).escape_debug().to_string();
                read_within(&mut room, file, read).context(name)
            })
        }
        _ => read(&mut input),
    }
}

fn read_within(room: &mut u64, input: impl Read, read: &mut dyn FnMut(&mut dyn Read) -> Result<()>) -> Result<()> {
    let mut bounded = input.take(*room);
    let result = read(&mut bounded);
    *room = bounded.limit();
    ensure!(*room > 0, "it unpacks to more than 1 GB; unpack it, and give the failed job's log");
    result
}
