//! Cuts output into lines as it comes, in bounded memory.

/// The rest of a longer line is dropped.
pub(super) const MAX_LINE: usize = 2_000;

#[derive(Default)]
pub(super) struct Splitter {
    line: Vec<u8>,
}

impl Splitter {
    pub fn feed(&mut self, piece: &[u8], mut take: impl FnMut(&[u8])) {
        let mut start = 0;
        for end in memchr::memchr_iter(b'\n', piece).chain([piece.len()]) {
            self.line.extend(&piece[start..end.min(start + MAX_LINE - self.line.len())]);
            start = end + 1;
            if end < piece.len() {
                take(&self.line);
                self.line.clear();
            }
        }
    }
}
