//! Inserts delays into source text at byte offsets. `stamp` takes out exactly what this puts in.
//!
//! The user's tree is never printed back, because that would reformat their code.

use std::ops::Range;

use swc_common::DUMMY_SP;
use swc_ecma_ast::{AwaitExpr, CallExpr, Expr, Ident};

use super::{Fill, Layout, anchor};
use crate::{
    model::{NAME, Site},
    stamp::{RUNTIME_PRAGMAS, RUNTIME_STAMP, STAMP},
    syntax::is_word_byte,
};

#[derive(Clone, Debug)]
pub enum Form {
    /// A forced delay at this offset.
    Statement(usize),
    /// A forced delay between these braces.
    EmptyBody(Range<usize>),
    /// A forced delay before this body of an arrow function.
    ArrowBody(Range<usize>),
    /// A wrapper round this value.
    Wrap(Wait, Range<usize>),
}

/// How the code waits for a wrapped value. Each is a `Kind` of `runtime/engine/tags.cjs`, with its letter.
#[derive(Clone, Copy, Debug)]
#[repr(u8)]
pub enum Wait {
    Await = b'a',
    AwaitStored = b'A',
    Then = b't',
    ThenStored = b'T',
    ForAwait = b'i',
    Shared = b's',
    HandOff = b'h',
}

#[derive(Clone, Debug)]
pub struct Spot {
    pub form: Form,
    /// Its index among the file's sites; a hand-off has none.
    pub site: Option<usize>,
    /// The mode has no delay here, unless it may show a missing `await`.
    pub only_if_unawaited: bool,
}

/// `source` with its spots filled; nothing if there is nothing to put in. Each script of the file comes with its delay
/// function, and gets that if it has a delay.
pub fn apply(
    source: &[u8],
    spots: &[Spot],
    layout: Layout,
    fill: &dyn Fn(&Site) -> Fill,
    sites: &[Site],
    functions: &[(Range<usize>, String)],
) -> Option<Vec<u8>> {
    let crlf = memchr::memchr(b'\n', source).is_some_and(|at| source[..at].ends_with(b"\r"));
    let mut splice = Splice { source, layout, ending: if crlf { "\r\n" } else { "\n" }, pieces: Vec::new() };
    for spot in spots {
        let site = spot.site.map(|index| &sites[index]);
        let (id, ms) = match site.map(|site| (site.key, fill(site))) {
            Some((_, Fill::Omit)) => continue,
            Some((key, Fill::FromPlan)) => (key.to_string(), 0),
            Some((key, Fill::Delay(ms))) => (format!("{key}:{ms}"), ms),
            None => (String::new(), 0),
        };
        splice.add(&spot.form, &id, ms);
    }
    for (script, function) in functions {
        if splice.pieces.iter().any(|(at, ..)| script.contains(at)) {
            splice.define(script, function);
        }
    }
    (!splice.pieces.is_empty()).then(|| splice.finish())
}

struct Splice<'a> {
    source: &'a [u8],
    layout: Layout,
    ending: &'static str,
    /// Offset, whether it opens something, and text.
    pieces: Vec<(usize, bool, String)>,
}

impl Splice<'_> {
    fn add(&mut self, form: &Form, id: &str, ms: u32) {
        let test = || format!("{NAME}(\"f{id}\")");
        match (form, self.layout) {
            (Form::Wrap(wait, value), _) => self.wrap(value, &format!("\"{}{id}\"", char::from(*wait as u8))),
            (Form::ArrowBody(body), Layout::OwnLines) => self.wrap(body, &awaited(Some(ms))),
            (Form::ArrowBody(body), Layout::Inline) => self.wrap(body, &format!("{} && {}", test(), awaited(None))),
            (Form::Statement(at), Layout::OwnLines) => self.own_lines(*at, "", *at, ms),
            (Form::EmptyBody(body), Layout::OwnLines) => self.own_lines(body.end - 1, "  ", body.start + 1, ms),
            (Form::Statement(at), Layout::Inline) => self.inline(*at, &format!("if ({}) {}", test(), awaited(None))),
            (Form::EmptyBody(body), Layout::Inline) => {
                self.inline(body.start + 1, &format!("if ({}) {}", test(), awaited(None)))
            }
        }
    }

    fn wrap(&mut self, value: &Range<usize>, first: &str) {
        let opened = self.pieces.iter().rev().take(4).any(|(at, opens, _)| *at == value.start && *opens);
        let glued =
            !opened && self.source[..value.start].last().is_some_and(|&byte| byte.is_ascii() && is_word_byte(byte));
        let space = if glued { " " } else { "" };
        self.pieces.push((value.start, true, format!("{space}{NAME}({space}{first},")));
        self.pieces.push((value.end, false, ")".into()));
    }

    /// Goes above `next` if that opens its line. New lines inside a line could not be told from the user's.
    fn own_lines(&mut self, next: usize, deeper: &str, otherwise: usize, ms: u32) {
        let Some(start) = anchor::line_start(self.source, next) else {
            return self.inline(otherwise, &awaited(Some(ms)));
        };
        let (indent, ending) = (String::from_utf8_lossy(&self.source[start..next]) + deeper, self.ending);
        self.pieces.push((start, true, format!("{indent}{STAMP}{ending}{indent}{};{ending}", awaited(Some(ms)))));
    }

    fn inline(&mut self, at: usize, statement: &str) {
        self.pieces.push((at, true, format!("{STAMP} {statement}; ")));
    }

    /// Declarations are hoisted, so at a script's end it displaces no pragma. Where lines after that must keep their
    /// numbers, it shares the line of the opening tag.
    fn define(&mut self, script: &Range<usize>, function: &str) {
        let block = [&[RUNTIME_STAMP], RUNTIME_PRAGMAS, &[function]].concat().join(self.ending);
        let ends_a_line = self.source[script.clone()].ends_with(b"\n");
        if ends_a_line && (script.start == 0 || self.layout == Layout::OwnLines) {
            self.pieces.push((script.end, true, block + self.ending));
        } else if script.start == 0 {
            self.pieces.push((script.end, true, [self.ending, &block].concat()));
        } else {
            self.pieces.insert(0, (script.start, true, format!("{RUNTIME_STAMP} {} {function} ", RUNTIME_PRAGMAS[0])));
        }
    }

    fn finish(mut self) -> Vec<u8> {
        // The sort is stable, and spots come outermost first.
        self.pieces.sort_by_key(|(at, opens, _)| (*at, *opens));
        let added: usize = self.pieces.iter().map(|(.., text)| text.len()).sum();
        let (mut text, mut copied) = (Vec::with_capacity(self.source.len() + added), 0);
        for (at, _, piece) in &self.pieces {
            text.extend(&self.source[copied..*at]);
            text.extend(piece.as_bytes());
            copied = *at;
        }
        text.extend(&self.source[copied..]);
        text
    }
}

/// `await NAME(23)`, or `await NAME()`.
fn awaited(ms: Option<u32>) -> String {
    let call = CallExpr {
        callee: swc_ecma_ast::Callee::Expr(Ident::new_no_ctxt(NAME.into(), DUMMY_SP).into()),
        args: ms.map(|ms| Expr::from(f64::from(ms)).into()).into_iter().collect(),
        ..CallExpr::default()
    };
    swc_ecma_codegen::to_code(&AwaitExpr { span: DUMMY_SP, arg: call.into() })
}
