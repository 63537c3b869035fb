//! A view of source text in which strings and comments cannot be mistaken for code.

use std::{
    cell::OnceCell,
    collections::{HashMap, HashSet},
    ops::Range,
};

use crate::syntax::{self, Dialect, OpaqueKind, is_word_byte};

pub(super) struct Code<'a> {
    pub source: &'a [u8],
    /// The source with comments blanked and literals filled with `"`.
    pub mask: Vec<u8>,
    pub comments: Vec<Range<usize>>,
    /// Each bracket's partner, both ways.
    partners: HashMap<usize, usize>,
    do_while_ends: OnceCell<HashSet<usize>>,
}

impl<'a> Code<'a> {
    pub fn new(source: &'a [u8], dialect: Dialect) -> Code<'a> {
        let ranges = syntax::opaque_ranges(source, dialect);
        let mask = syntax::masked(source, &ranges);
        let comments = ranges.into_iter().filter(|one| one.kind == OpaqueKind::Comment).map(|one| one.range).collect();
        let (mut partners, mut open) = (HashMap::new(), Vec::new());
        for (at, byte) in mask.iter().enumerate() {
            if b"([{".contains(byte) {
                open.push(at);
            } else if b")]}".contains(byte)
                && let Some(start) = open.pop()
                && matches!([mask[start], *byte], [b'(', b')'] | [b'[', b']'] | [b'{', b'}'])
            {
                partners.extend([(start, at), (at, start)]);
            }
        }
        Code { source, mask, comments, partners, do_while_ends: OnceCell::new() }
    }

    /// The code byte at `at`; 0 past the end.
    pub fn byte(&self, at: usize) -> u8 {
        self.mask.get(at).copied().unwrap_or(0)
    }

    /// Where the next token starts.
    pub fn next(&self, at: usize) -> usize {
        at + self.mask.get(at..).unwrap_or_default().iter().take_while(|byte| byte.is_ascii_whitespace()).count()
    }

    /// Where the token before `at` ends.
    pub fn previous(&self, at: usize) -> usize {
        self.mask[..at].trim_ascii_end().len()
    }

    /// The last byte of the token before `at`; 0 at the start.
    pub fn byte_before(&self, at: usize) -> u8 {
        self.previous(at).checked_sub(1).map_or(0, |last| self.mask[last])
    }

    pub fn word_at(&self, at: usize) -> &[u8] {
        let rest = self.mask.get(at..).unwrap_or_default();
        &rest[..rest.iter().take_while(|&&byte| is_word_byte(byte)).count()]
    }

    /// The word before `at`, and where it starts.
    pub fn word_before(&self, at: usize) -> (&[u8], usize) {
        let end = self.previous(at);
        let start = end - self.mask[..end].iter().rev().take_while(|&&byte| is_word_byte(byte)).count();
        (&self.mask[start..end], start)
    }

    /// The end of `token`, if it comes next.
    pub fn eat(&self, at: usize, token: &str) -> Option<usize> {
        let start = self.next(at);
        let whole = !is_word_byte(token.as_bytes()[0]) || self.word_at(start) == token.as_bytes();
        (whole && self.mask.get(start..)?.starts_with(token.as_bytes())).then_some(start + token.len())
    }

    pub fn partner(&self, bracket: usize) -> Option<usize> {
        self.partners.get(&bracket).copied()
    }

    /// The positions of the brackets of the group that comes next.
    pub fn group(&self, at: usize, opener: u8) -> Option<(usize, usize)> {
        let open = self.next(at);
        (self.byte(open) == opener).then_some((open, self.partner(open)?))
    }

    /// The offsets in `range` that are outside any bracket; a group shows as its opening bracket.
    pub fn outer(&self, range: Range<usize>) -> impl Iterator<Item = usize> {
        let step = move |&at: &usize| Some(self.partner(at).unwrap_or(at).max(at) + 1);
        std::iter::successors(Some(range.start), step).take_while(move |&at| at < range.end)
    }

    /// Whether the `)` that ends before `at` closes the head of an `if` or a loop.
    pub fn follows_header(&self, at: usize) -> bool {
        let open = (self.byte_before(at) == b')').then(|| self.partner(self.previous(at) - 1)).flatten();
        open.is_some_and(|open| match self.word_before(open) {
            (b"await", start) => self.word_before(start).0 == b"for",
            (b"if" | b"for" | b"while" | b"with", start) => self.byte_before(start) != b'.',
            _ => false,
        })
    }

    /// Whether the `)` at `close` ends a `do … while (…)`, and so is not the head of a loop.
    pub fn ends_do_while(&self, close: usize) -> bool {
        self.do_while_ends.get_or_init(|| self.find_do_while_ends()).contains(&close)
    }

    /// A `while` belongs to the nearest open `do` within the same brackets, unless a statement must start there.
    fn find_do_while_ends(&self) -> HashSet<usize> {
        let (mut ends, mut open, mut open_outside) = (HashSet::new(), 0usize, Vec::new());
        for (at, byte) in self.mask.iter().enumerate() {
            match byte {
                b'(' | b'[' | b'{' => open_outside.push(std::mem::take(&mut open)),
                b')' | b']' | b'}' => open = open_outside.pop().unwrap_or(0),
                b'd' if self.is_keyword(at, "do") => open += 1,
                b'w' if open > 0 && self.is_keyword(at, "while") => {
                    let before = self.word_before(at).1;
                    let starts_a_body = self.byte_before(at) == b':'
                        || ["do", "else"].iter().any(|word| self.is_keyword(before, word))
                        || self.follows_header(at) && !ends.contains(&(self.previous(at) - 1));
                    if !starts_a_body {
                        open -= 1;
                        ends.extend(self.group(at + "while".len(), b'(').map(|(_, close)| close));
                    }
                }
                _ => {}
            }
        }
        ends
    }

    /// Whether `word` stands at `at`, and is neither a property nor part of a longer name.
    fn is_keyword(&self, at: usize, word: &str) -> bool {
        let joined = at > 0 && is_word_byte(self.mask[at - 1]);
        !joined && self.word_at(at) == word.as_bytes() && !b".#".contains(&self.byte_before(at))
    }

    pub fn newline_between(&self, range: Range<usize>) -> bool {
        self.mask[range].contains(&b'\n')
    }

    /// Past the spaces and tabs at `at`.
    pub fn skip_blanks(&self, at: usize) -> usize {
        at + self.source[at..].iter().take_while(|byte| matches!(byte, b' ' | b'\t')).count()
    }

    /// The start of the line, if only indentation stands before `at`.
    pub fn indent_start(&self, at: usize) -> Option<usize> {
        let start = at - self.source[..at].iter().rev().take_while(|byte| matches!(byte, b' ' | b'\t')).count();
        matches!(self.source[..start], [] | [.., b'\n'] | [0xef, 0xbb, 0xbf]).then_some(start)
    }

    /// The start of the next line, if only blanks follow `at`.
    pub fn past_line_end(&self, at: usize) -> Option<usize> {
        let end = self.skip_blanks(at);
        match self.source[end..] {
            [] => Some(end),
            [b'\n', ..] => Some(end + 1),
            [b'\r', b'\n', ..] => Some(end + 2),
            _ => None,
        }
    }

    /// The comments that lie in `range`.
    pub fn comments_in(&self, range: Range<usize>) -> &[Range<usize>] {
        let first = self.comments.partition_point(|comment| comment.start < range.start);
        let end = self.comments.partition_point(|comment| comment.start < range.end);
        &self.comments[first..end.max(first)]
    }
}
