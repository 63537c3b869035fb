//! Reads a command's output into a log of bounded size: its start, and its end.

use std::{
    collections::VecDeque,
    fs::File,
    io::{Read, Write},
    path::Path,
    sync::mpsc::{self, Receiver, RecvTimeoutError, SyncSender},
    thread,
    time::{Duration, Instant},
};

use anyhow::{Context, Result};
use process_wrap::std::ChildWrapper;

const HEAD_BYTES: usize = 2 << 20;
const TAIL_BYTES: usize = 2 << 20;
const SUMMARY_BYTES: usize = 4_000;
/// A daemon that left the group can hold the pipes open for ever.
const DRAIN: Duration = Duration::from_millis(500);

/// Sees each piece of output, and whether it came from stdout.
pub type Listener<'a> = &'a mut dyn FnMut(&[u8], bool);

pub(super) struct Capture<'a> {
    pieces: Receiver<(Vec<u8>, bool)>,
    listener: Listener<'a>,
    log: File,
    total: usize,
    tail: VecDeque<u8>,
}

impl<'a> Capture<'a> {
    pub fn start(child: &mut dyn ChildWrapper, log: &Path, listener: Listener<'a>) -> Result<Self> {
        let (sender, pieces) = mpsc::sync_channel(16);
        forward(child.stdout().take(), true, sender.clone());
        forward(child.stderr().take(), false, sender);
        let log = super::system::create_private(log).with_context(|| format!("could not write {}", log.display()))?;
        Ok(Capture { pieces, listener, log, total: 0, tail: VecDeque::new() })
    }

    /// Takes in the next piece, waiting up to `wait` for it. False once the pipes have closed.
    pub fn pump(&mut self, wait: Duration) -> Result<bool> {
        let (piece, stdout) = match self.pieces.recv_timeout(wait) {
            Ok(received) => received,
            Err(RecvTimeoutError::Timeout) => return Ok(true),
            Err(RecvTimeoutError::Disconnected) => {
                thread::sleep(wait / 4);
                return Ok(false);
            }
        };
        (self.listener)(&piece, stdout);
        let room = HEAD_BYTES.saturating_sub(self.total).min(piece.len());
        self.log.write_all(&piece[..room]).context("could not write the run's log")?;
        self.total += piece.len();
        self.tail.extend(&piece);
        self.tail.drain(..self.tail.len().saturating_sub(TAIL_BYTES));
        Ok(true)
    }

    /// Completes the log, and gives the last few lines.
    pub fn finish(mut self) -> Result<String> {
        let start = Instant::now();
        while self.pump(Duration::from_millis(1))? && start.elapsed() < DRAIN {}
        let tail = self.tail.make_contiguous();
        let unwritten = self.total.saturating_sub(HEAD_BYTES);
        if unwritten > tail.len() {
            writeln!(self.log, "\n[{} bytes left out]", unwritten - tail.len())?;
        }
        self.log.write_all(&tail[tail.len().saturating_sub(unwritten)..])?;
        Ok(String::from_utf8_lossy(&tail[tail.len().saturating_sub(SUMMARY_BYTES)..]).into_owned())
    }
}

fn forward(pipe: Option<impl Read + Send + 'static>, stdout: bool, sender: SyncSender<(Vec<u8>, bool)>) {
    let Some(mut pipe) = pipe else { return };
    thread::spawn(move || {
        let mut buffer = vec![0; 64 << 10];
        while let Ok(length @ 1..) = pipe.read(&mut buffer) {
            if sender.send((buffer[..length].to_vec(), stdout)).is_err() {
                break;
            }
        }
    });
}
