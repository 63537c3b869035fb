//! Passes XML on with the tail of every long text left out. A parser holds each text whole, and one can be a whole log.

use std::io::{self, BufRead, Read};

/// How much is kept of a text, a comment, a CDATA section or an attribute's value.
pub const KEPT: usize = 100_000;
/// No escape, such as `&#x1F600;`, is longer.
const LONGEST_ESCAPE: usize = 12;

pub struct Clipped<R> {
    input: R,
    /// What the parser reads next, from `sent` on.
    ready: Vec<u8>,
    sent: usize,
    scanner: Scanner,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Place {
    #[default]
    Text,
    Tag,
    /// In a part that ends with these bytes.
    Until(&'static [u8]),
}

#[derive(Default)]
struct Scanner {
    place: Place,
    /// The bytes of this part so far.
    length: usize,
    /// The last of them, whether kept or not.
    recent: [u8; 9],
    is_dropping: bool,
}

impl<R: BufRead> Clipped<R> {
    pub fn new(input: R) -> Clipped<R> {
        Clipped { input, ready: Vec::new(), sent: 0, scanner: Scanner::default() }
    }
}

impl Scanner {
    fn pass(&mut self, byte: u8, out: &mut Vec<u8>) {
        self.recent.copy_within(1.., 0);
        self.recent[8] = byte;
        self.length += 1;
        let (next, ending): (_, &[u8]) = match (self.place, byte) {
            (Place::Text, b'<') => (Place::Tag, b"<"),
            (Place::Tag, b'>') => (Place::Text, b">"),
            (Place::Tag, b'"') => (Place::Until(b"\""), b"\""),
            (Place::Tag, b'\'') => (Place::Until(b"'"), b"'"),
            (Place::Tag, b'[') if self.recent.ends_with(b"<![CDATA[") => (Place::Until(b"]]>"), b"["),
            (Place::Tag, b'-') if self.recent.ends_with(b"<!--") => (Place::Until(b"-->"), b"-"),
            (Place::Until(end), _) if self.recent.ends_with(end) => {
                (if end.len() == 1 { Place::Tag } else { Place::Text }, end)
            }
            _ => return self.keep_or_drop(byte, out),
        };
        out.extend(if self.is_dropping { ending } else { std::slice::from_ref(&byte) });
        (self.place, self.length, self.is_dropping) = (next, 0, false);
    }

    /// A cut falls outside any escape, so that what stays is still XML.
    fn keep_or_drop(&mut self, byte: u8, out: &mut Vec<u8>) {
        let starts_a_character = byte & 0b1100_0000 != 0b1000_0000;
        self.is_dropping |=
            self.length > KEPT && byte == b'&' || self.length > KEPT + LONGEST_ESCAPE && starts_a_character;
        if !self.is_dropping {
            out.push(byte);
        }
    }
}

impl<R: BufRead> BufRead for Clipped<R> {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        while self.sent == self.ready.len() {
            self.ready.clear();
            self.sent = 0;
            let piece = self.input.fill_buf()?;
            piece.iter().for_each(|byte| self.scanner.pass(*byte, &mut self.ready));
            match piece.len() {
                0 => break,
                length => self.input.consume(length),
            }
        }
        Ok(&self.ready[self.sent..])
    }

    fn consume(&mut self, amount: usize) {
        self.sent += amount;
    }
}

impl<R: BufRead> Read for Clipped<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.fill_buf()?.read(buffer)?;
        self.consume(length);
        Ok(length)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_long_part_is_cut_and_the_rest_is_whole() {
        let long = "é&lt;".repeat(KEPT);
        let xml = format!("<a b=\"{long}\" c='>'>{long}<![CDATA[<{long}]]><!--<{long}--><d/>end</a>");
        let clipped = io::read_to_string(Clipped::new(xml.as_bytes())).unwrap();
        assert!(clipped.len() < 5 * KEPT);
        assert_eq!(clipped.replace('é', "").replace("&lt;", ""), "<a b=\"\" c='>'><![CDATA[<]]><!--<--><d/>end</a>");
    }
}
