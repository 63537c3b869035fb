//! Tells code from the text inside it, so that a look-alike in a string or comment stays the user's.

use std::ops::Range;

use swc_ecma_ast::{JSXText, Regex, Str, Tpl};
use swc_ecma_visit::{Visit, VisitWith};

use super::{Dialect, Script, lexical, parse, range_of, scripts, with_deep_stack};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OpaqueKind {
    Comment,
    /// A string, a regex, or the text of a template or JSX element.
    Literal,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Opaque {
    pub range: Range<usize>,
    pub kind: OpaqueKind,
}

/// Whether `byte` can be part of a name, keyword or number.
pub fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$' | 0x80..)
}

/// The comments and literals of `source`, in order: exact if it parses, and a close guess if not.
pub fn opaque_ranges(source: &[u8], dialect: Dialect) -> Vec<Opaque> {
    if dialect == Dialect::Component {
        return of_component(source);
    }
    with_deep_stack(|| {
        let Ok(parsed) = parse(source, dialect) else { return lexical::scan(source) };
        let mut literals = Literals(Vec::new());
        parsed.program.visit_with(&mut literals);
        let literals = literals.0.into_iter().map(|range| Opaque { range, kind: OpaqueKind::Literal });
        let comments = parsed.comments.into_iter().map(|range| Opaque { range, kind: OpaqueKind::Comment });
        let mut all: Vec<_> = literals.chain(comments).collect();
        all.sort_by_key(|opaque| opaque.range.start);
        all
    })
}

/// Markup counts as a comment.
fn of_component(source: &[u8]) -> Vec<Opaque> {
    let markup = |range| Opaque { range, kind: OpaqueKind::Comment };
    let (mut all, mut at) = (Vec::new(), 0);
    for Script { range, dialect } in scripts(source) {
        all.push(markup(at..range.start));
        let in_file = |one: Opaque| Opaque { range: range.start + one.range.start..range.start + one.range.end, ..one };
        all.extend(opaque_ranges(&source[range.clone()], dialect).into_iter().map(in_file));
        at = range.end;
    }
    all.push(markup(at..source.len()));
    all
}

/// A copy of `source` with comments, the BOM and a shebang blanked, and literals filled with `"`.
pub fn masked(source: &[u8], ranges: &[Opaque]) -> Vec<u8> {
    let mut code = source.to_vec();
    if code.starts_with(b"\xef\xbb\xbf") {
        code[..3].fill(b' ');
    }
    if code.trim_ascii_start().starts_with(b"#!") {
        let end = memchr::memchr(b'\n', &code).unwrap_or(code.len());
        code[..end].fill(b' ');
    }
    for Opaque { range, kind } in ranges {
        for byte in code.get_mut(range.clone()).unwrap_or_default() {
            *byte = match kind {
                OpaqueKind::Literal => b'"',
                OpaqueKind::Comment if *byte == b'\n' => b'\n',
                OpaqueKind::Comment => b' ',
            };
        }
    }
    code
}

struct Literals(Vec<Range<usize>>);

impl Visit for Literals {
    fn visit_str(&mut self, node: &Str) {
        self.0.push(range_of(node));
    }

    fn visit_regex(&mut self, node: &Regex) {
        self.0.push(range_of(node));
    }

    fn visit_jsx_text(&mut self, node: &JSXText) {
        self.0.push(range_of(node));
    }

    /// Each piece takes in its backtick or `$`, and leaves the braces of the holes as code.
    fn visit_tpl(&mut self, node: &Tpl) {
        for (index, piece) in node.quasis.iter().map(range_of).enumerate() {
            self.0.push(piece.start.saturating_sub(usize::from(index == 0))..piece.end + 1);
        }
        node.exprs.visit_with(self);
    }

    fn visit_tpl_element(&mut self, node: &swc_ecma_ast::TplElement) {
        self.0.push(range_of(node));
    }
}
