//! Parses JavaScript and TypeScript, within limits on size and nesting.
//!
//! Offsets always count bytes of the file as it is on disk, BOM included.

mod component;
mod lexical;
mod limits;
mod lines;
mod ranges;

use std::{borrow::Cow, ops::Range, sync::LazyLock};

use regex::Regex;
use swc_common::{
    BytePos, Span, Spanned,
    comments::{Comments, SingleThreadedComments},
};
use swc_ecma_ast::{EsVersion, Program};
use swc_ecma_parser::{EsSyntax, FlowSyntax, Lexer, Parser, StringInput, Syntax, TsSyntax};

pub use component::{Script, scripts};
pub use limits::MAX_BYTES;
pub use lines::Lines;
pub use ranges::{Opaque, OpaqueKind, is_word_byte, masked, opaque_ranges};

/// The grammar that a file's extension calls for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    /// With JSX, and with Flow's types.
    JavaScript,
    TypeScript,
    Tsx,
    /// Vue or Svelte. Only its [`scripts`] can be parsed.
    Component,
}

impl Dialect {
    pub fn of(path: &str) -> Option<Dialect> {
        match path.rsplit_once('.')?.1 {
            "js" | "mjs" | "cjs" | "jsx" => Some(Dialect::JavaScript),
            "ts" | "mts" | "cts" => Some(Dialect::TypeScript),
            "tsx" => Some(Dialect::Tsx),
            _ => None,
        }
    }

    /// The same for every file that can hold our text.
    pub fn of_any(path: &str) -> Option<Dialect> {
        Dialect::of(path).or((path.ends_with(".vue") || path.ends_with(".svelte")).then_some(Dialect::Component))
    }

    fn syntax(self) -> Syntax {
        match self {
            Dialect::JavaScript | Dialect::Component => Syntax::Es(EsSyntax {
                jsx: true,
                decorators: true,
                decorators_before_export: true,
                export_default_from: true,
                import_attributes: true,
                allow_return_outside_function: true,
                auto_accessors: true,
                explicit_resource_management: true,
                ..EsSyntax::default()
            }),
            Dialect::TypeScript | Dialect::Tsx => Syntax::Typescript(TsSyntax {
                tsx: self == Dialect::Tsx,
                decorators: true,
                no_early_errors: true,
                ..TsSyntax::default()
            }),
        }
    }
}

/// Why a file has no syntax tree.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    #[error("it is larger than the limit of {} MB", MAX_BYTES >> 20)]
    TooLarge,
    #[error("its nesting is deeper than the limit")]
    TooDeep,
    #[error("it cannot be parsed (line {line}: {message})")]
    Syntax { line: u32, message: String },
}

pub struct Parsed {
    pub program: Program,
    /// Every comment with its delimiters, in order.
    pub comments: Vec<Range<usize>>,
}

/// The bytes that a node covers.
pub fn range_of(node: &impl Spanned) -> Range<usize> {
    let Span { lo, hi } = node.span();
    (lo.0 as usize).saturating_sub(1)..(hi.0 as usize).saturating_sub(1)
}

/// Runs `work`, and any rayon iterator in it, on stacks deep enough for every tree within the limits.
/// Parse, walk and drop syntax trees only inside it. Call it round a rayon iterator, never from one
/// outside it: a waiting worker takes up the next item, and its own stack overflows.
pub fn with_deep_stack<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    static POOL: LazyLock<rayon::ThreadPool> = LazyLock::new(|| {
        let pool = rayon::ThreadPoolBuilder::new().stack_size(limits::STACK_BYTES).build();
        pool.expect("the system lets us start threads")
    });
    POOL.install(work)
}

pub fn parse(source: &[u8], dialect: Dialect) -> Result<Parsed, Refusal> {
    limits::check(source)?;
    parse_unchecked(source, dialect)
}

/// Parses text made from a source that already passed the limits.
pub fn parse_unchecked(source: &[u8], dialect: Dialect) -> Result<Parsed, Refusal> {
    parse_program(source, dialect, true)
}

/// The same without the comments, which are costly to gather in well-documented code.
pub fn tree_unchecked(source: &[u8], dialect: Dialect) -> Result<Program, Refusal> {
    Ok(parse_program(source, dialect, false)?.program)
}

fn parse_program(source: &[u8], dialect: Dialect, wants_comments: bool) -> Result<Parsed, Refusal> {
    let text = same_length_text(source);
    let body = text.trim_start_matches('\u{feff}');
    let start = (text.len() - body.len()) as u32 + 1;
    let with = |syntax| {
        let input = StringInput::new(body, BytePos(start), BytePos(text.len() as u32 + 1));
        let found = SingleThreadedComments::default();
        let comments = wants_comments.then_some(&found as &dyn Comments);
        let program = Parser::new_from(Lexer::new(syntax, EsVersion::latest(), input, comments)).parse_program();
        program.map(|program| Parsed { program, comments: in_order(&found) })
    };
    let flow = Syntax::Flow(FlowSyntax {
        jsx: true,
        enums: true,
        decorators: true,
        components: true,
        all: is_marked_as_flow(body),
        ..FlowSyntax::default()
    });
    let parsed = match dialect {
        Dialect::JavaScript if is_marked_as_flow(body) => with(flow),
        Dialect::JavaScript => with(dialect.syntax()).or_else(|error| with(flow).map_err(|_| error)),
        _ => with(dialect.syntax()),
    };
    parsed.map_err(|error| Refusal::Syntax {
        line: Lines::new(source).locate(range_of(&error).start).0,
        message: error.kind().msg().into_owned(),
    })
}

/// Only the mark tells `f<T>(x)`, a call, from two comparisons. It stands in a comment before the first code.
fn is_marked_as_flow(text: &str) -> bool {
    static HEAD: LazyLock<Regex> = LazyLock::new(|| {
        let comment = r"\s|#!.*|//.*|/\*(?s:.*?)\*/|['\x22]use strict['\x22];?";
        Regex::new(&format!("^(?:{comment})*")).expect("a valid pattern")
    });
    let is_in_the_head = |at: usize| HEAD.find(text).is_some_and(|head| at < head.end());
    memchr::memmem::find(text.as_bytes(), b"@flow").is_some_and(is_in_the_head)
}

fn in_order(found: &SingleThreadedComments) -> Vec<Range<usize>> {
    let (leading, trailing) = found.borrow_all();
    let mut comments: Vec<_> = leading.values().chain(trailing.values()).flatten().map(range_of).collect();
    comments.sort_unstable_by_key(|comment| comment.start);
    comments.dedup();
    comments
}

/// The source with each byte that is not UTF-8 masked, so that offsets hold for the original.
fn same_length_text(source: &[u8]) -> Cow<'_, str> {
    match std::str::from_utf8(source) {
        Ok(text) => text.into(),
        Err(_) => {
            source.utf8_chunks().map(|chunk| chunk.valid().to_owned() + &"_".repeat(chunk.invalid().len())).collect()
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn refusal(source: String) -> Option<Refusal> {
        with_deep_stack(|| parse(source.as_bytes(), Dialect::JavaScript).err())
    }

    #[test]
    fn runaway_nesting_is_refused_before_it_overflows_the_stack() {
        for piece in ["(", "[", "{a:", "!", "a+", "a.", "x=>", "a?b:", "if(a)b;else ", "<a>", "`${", "new ", "if(a)\n"]
        {
            assert_eq!(refusal(piece.repeat(200_000)), Some(Refusal::TooDeep), "{piece}");
        }
    }

    #[test]
    fn long_flat_code_is_within_the_limits() {
        for piece in ["a = b + 1\n", "a(1);", "function f(){}", "x = '(((';", "f()\nif (a) { g() }\n"] {
            assert_eq!(refusal(piece.repeat(30_000)), None, "{piece}");
        }
        assert_eq!(refusal(format!("{}1{}", "(".repeat(900), ")".repeat(900))), None);
    }

    #[test]
    fn flow_needs_its_mark_only_where_the_text_could_be_plain_javascript() {
        let is_a_call = |source: &str| {
            let program = parse(source.as_bytes(), Dialect::JavaScript).unwrap().program;
            program.script().and_then(|mut script| script.body.pop()?.expr()).is_some_and(|last| last.expr.is_call())
        };
        assert!(is_a_call("/**\n * @flow strict\n */\nf<T>(x)"));
        assert!(!is_a_call("mail('a@flow.org'); f<T>(x)"));
        assert!(is_a_call("type A = {| a: ?string |}; f((x: any))"));
    }

    #[test]
    fn offsets_count_the_bom_and_bad_bytes() {
        let source = b"\xef\xbb\xbf/* \xe9 */ a; // b";
        let parsed = parse(source, Dialect::JavaScript).unwrap();
        assert_eq!(parsed.comments, [3..10, 14..18]);
    }
}
