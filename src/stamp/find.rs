//! Recognises stamps, forced delays, the delay function and FlakeMonster's import.

use std::ops::Range;

use memchr::memmem;

use super::{Cut, RUNTIME_PRAGMAS, RUNTIME_STAMP, Trace, TraceKind, code::Code, unwrap};
use crate::{
    model::{MARK, NAME},
    syntax::is_word_byte,
};

const STAMP_TEXT: &[u8] = b"@flake-monster[jt92-se2j!]";

pub(super) fn all(code: &Code) -> Vec<Trace> {
    let mut traces = stamps(code);
    let mut definitions = Vec::new();
    let mut uses = Vec::new();
    let (mut covered, mut users_own) = (0, false);
    for at in memmem::find_iter(&code.mask, NAME) {
        if at < covered || !is_our_name(code, at) {
            continue;
        }
        if let Some((kind, range)) = definition(code, at) {
            covered = range.end;
            definitions.push((kind, range));
        } else if let Some(range) = forced(code, at) {
            covered = range.end;
            uses.push(ident(at, statement_cuts(code, range)));
        } else if let Some((cuts, inner)) = unwrap::wrapper(code, at) {
            covered = inner;
            uses.push(ident(at, cuts));
        } else {
            users_own |= matches!(code.word_before(at).0, b"function" | b"const" | b"let" | b"var" | b"class");
            uses.push(ident(at, Vec::new()));
        }
    }
    if users_own && definitions.is_empty() && traces.is_empty() {
        return traces;
    }
    // While a call stays, so must what it calls.
    let needed = uses.iter().any(|trace| trace.cuts.is_empty());
    for (kind, range) in definitions {
        let cuts = if needed { Vec::new() } else { vec![line_cut(code, range.clone(), "")] };
        traces.push(Trace { kind, offset: range.start, cuts, doubtful: false });
    }
    traces.extend(uses);
    traces.sort_by_key(|trace| trace.offset);
    traces
}

fn ident(offset: usize, cuts: Vec<Cut>) -> Trace {
    Trace { kind: TraceKind::Ident, offset, cuts, doubtful: false }
}

/// Our name as a variable: not part of a longer name, and not a property.
fn is_our_name(code: &Code, at: usize) -> bool {
    let joined = at > 0 && (is_word_byte(code.byte(at - 1)) || code.byte(at - 1) == b'#');
    let member = code.byte_before(at) == b'.' && !code.mask[..code.previous(at)].ends_with(b"...");
    let key = code.eat(at + NAME.len(), ":").is_some() && matches!(code.byte_before(at), b'{' | b',');
    !joined && !member && !key && code.word_at(at) == NAME.as_bytes()
}

/// Comments that are a stamp and nothing else.
fn stamps(code: &Code) -> Vec<Trace> {
    let stamp = |comment: &Range<usize>| {
        let text = &code.source[comment.clone()];
        let words = text.get(2..)?.trim_ascii_start().strip_prefix(STAMP_TEXT)?;
        let doubtful = !text.starts_with(b"/*") || !text.ends_with(b"*/") || !is_stamp_tail(words);
        if doubtful && text.contains(&b'\n') {
            return None;
        }
        let cuts = match text == RUNTIME_STAMP.as_bytes() {
            true => runtime_comment_cuts(code, comment.clone()),
            false => vec![line_cut(code, comment.clone(), "")],
        };
        Some(Trace { kind: TraceKind::Stamp, offset: comment.start, cuts, doubtful })
    };
    code.comments.iter().filter_map(stamp).collect()
}

/// A version, then only what we or FlakeMonster put there: anything more is the user's writing.
fn is_stamp_tail(words: &[u8]) -> bool {
    let mut words =
        words[..words.len().saturating_sub(2)].split(u8::is_ascii_whitespace).filter(|word| !word.is_empty());
    words.next().is_none_or(|version| version == b"v1") && words.all(|word| word == b"runtime" || word.contains(&b'='))
}

/// The runtime's stamp and our pragmas after it.
fn runtime_comment_cuts(code: &Code, stamp: Range<usize>) -> Vec<Cut> {
    let function = code.next(stamp.end);
    let is_ours = |comment: &&Range<usize>| {
        let text = code.source[(*comment).clone()].trim_ascii_end();
        RUNTIME_PRAGMAS.iter().any(|pragma| memmem::find(pragma.as_bytes(), text).is_some())
    };
    let mut ranges = vec![stamp.clone()];
    for comment in code.comments_in(stamp.end..function).iter().filter(is_ours) {
        match ranges.last_mut() {
            Some(last) if code.source[last.end..comment.start].trim_ascii().is_empty() => last.end = comment.end,
            _ => ranges.push(comment.clone()),
        }
    }
    let mut cuts: Vec<_> = ranges.into_iter().map(|range| line_cut(code, range, "")).collect();
    // After a last line with no ending, the block begins with an ending and has none of its own.
    if code.mask[function..].ends_with(b"}") && code.source.ends_with(b"}") {
        let before = &code.source[..cuts[0].range.start];
        cuts[0].range.start -= usize::from(before.ends_with(b"\n")) + usize::from(before.ends_with(b"\r\n"));
    }
    cuts
}

/// Our delay function, or FlakeMonster's import of its own.
fn definition(code: &Code, name: usize) -> Option<(TraceKind, Range<usize>)> {
    let after = name + NAME.len();
    if let (b"function", start) = code.word_before(name) {
        let open = after + code.mask[after..].iter().take(40).position(|&byte| byte == b'(')?;
        let close = code.partner(open)?;
        let body = close + code.mask[close..].iter().take(40).position(|&byte| byte == b'{')?;
        let end = code.partner(body)? + 1;
        return memmem::find(&code.source[body..end], MARK.as_bytes()).map(|_| (TraceKind::Ident, start..end));
    }
    let brace = (code.byte_before(name) == b'{').then(|| code.previous(name) - 1)?;
    let (b"import", start) = code.word_before(brace) else { return None };
    let from = code.eat(code.eat(code.eat(after, ",").unwrap_or(after), "}")?, "from")?;
    let path = code.next(from);
    let end = path + code.mask[path..].iter().take_while(|&&byte| byte == b'"').count();
    memmem::find(&code.source[path..end], b"flake-monster.runtime")?;
    Some((TraceKind::Import, start..semicolon(code, end)))
}

/// A whole forced statement: `await NAME(23);`, `if (NAME("…")) await NAME();` or FlakeMonster's
/// `await NAME.delay({…});`. A compiler may have turned `await` into `yield`.
fn forced(code: &Code, name: usize) -> Option<Range<usize>> {
    let (start, end) = match code.word_before(name) {
        (b"await" | b"yield", start) => (start, delay_call(code, name)?),
        _ => conditional(code, name)?,
    };
    let end = semicolon(code, end);
    let next = code.next(end);
    let ends = matches!(code.byte(end - 1), b';' | b'}')
        || matches!(code.byte(next), b'}' | 0)
        || code.newline_between(end..next) && !b".?,*=&|)]:".contains(&code.byte(next));
    (ends && starts_statement(code, start)).then_some(start..end)
}

/// The end of a call whose arguments hold none of the user's code.
fn delay_call(code: &Code, name: usize) -> Option<usize> {
    let after = name + NAME.len();
    if let Some(method) = code.eat(after, ".").and_then(|at| code.eat(at, "delay")) {
        return Some(code.group(method, b'(')?.1 + 1);
    }
    let (open, close) = code.group(after, b'(')?;
    let argument = code.mask[open + 1..close].trim_ascii();
    let argument = argument.strip_suffix(b",").unwrap_or(argument);
    argument.iter().all(|byte| byte.is_ascii_digit() || b"._".contains(byte)).then_some(close + 1)
}

fn conditional(code: &Code, name: usize) -> Option<(usize, usize)> {
    let open = (code.byte_before(name) == b'(').then(|| code.previous(name) - 1)?;
    let (b"if", start) = code.word_before(open) else { return None };
    let test_end = code.group(name + NAME.len(), b'(')?.1 + 1;
    let head = code.eat(test_end, ")")?;
    let braced = code.eat(head, "{");
    let body = braced.unwrap_or(head);
    let call = code.next(code.eat(body, "await").or_else(|| code.eat(body, "yield"))?);
    code.eat(call, NAME)?;
    let end = delay_call(code, call)?;
    Some((start, if braced.is_some() { code.eat(semicolon(code, end), "}")? } else { end }))
}

/// Past a `;` on the same line. One on a later line guards the user's next statement.
fn semicolon(code: &Code, at: usize) -> usize {
    let next = code.skip_blanks(at);
    if code.byte(next) == b';' { next + 1 } else { at }
}

/// Whether a statement of a list starts at `at`, so that removing it leaves its neighbours whole.
fn starts_statement(code: &Code, at: usize) -> bool {
    let previous = code.previous(at);
    match code.byte_before(at) {
        0 | b';' | b'{' | b'}' => true,
        b':' => is_case_label(code, previous - 1),
        _ if code.follows_header(at) => code.ends_do_while(previous - 1),
        _ if matches!(code.word_before(at).0, b"else" | b"do") => false,
        last => {
            let text = &code.mask[..previous];
            let postfix =
                text.ends_with(b"++") || text.ends_with(b"--") || matches!(last, b'!' | b'>') && !text.ends_with(b"=>");
            code.newline_between(previous..at) && (postfix || is_word_byte(last) || b")]\"".contains(&last))
        }
    }
}

/// Whether the `:` at `colon` ends a `case` or `default` label, not a property name or a `?`.
fn is_case_label(code: &Code, colon: usize) -> bool {
    let mut at = colon;
    loop {
        let (word, start) = code.word_before(at);
        at = match (word, code.byte_before(at)) {
            (b"case" | b"default", _) if code.byte_before(start) != b'.' => return true,
            ([_, ..], _) => start,
            (_, 0 | b';' | b'{' | b'(' | b'[' | b',' | b':') => return false,
            _ => code.partner(code.previous(at) - 1).unwrap_or(code.previous(at) - 1),
        };
    }
}

/// Cuts a statement, leaving a `;` where its neighbours would otherwise run together,
/// and any comment that the user put inside it.
fn statement_cuts(code: &Code, range: Range<usize>) -> Vec<Cut> {
    let before = code.byte_before(range.start);
    let open_ended = !b"\0;{}:".contains(&before) && !code.follows_header(range.start);
    let joins = open_ended && unwrap::continues_a_line(code.source.get(code.next(range.end)).copied());
    let with = if joins { ";" } else { "" };
    match code.comments_in(range.clone()) {
        [] => vec![line_cut(code, range, with)],
        comments => unwrap::around_comments(code, range, comments, with),
    }
}

/// Cuts `range` with its whole lines if it has them to itself, and otherwise with the space after it.
fn line_cut(code: &Code, range: Range<usize>, with: &'static str) -> Cut {
    let line_start = code.indent_start(range.start).or_else(|| follows_own_stamp(code, range.start));
    let range = match (line_start, code.past_line_end(range.end)) {
        (Some(start), Some(end)) if with.is_empty() => start..end,
        _ => range.start..range.end + usize::from(code.source.get(range.end) == Some(&b' ')),
    };
    Cut { range, with }
}

/// The start of the line, if only a stamp stands before `at` on it.
fn follows_own_stamp(code: &Code, at: usize) -> Option<usize> {
    let comment = code.comments_in(code.previous(at)..at).last()?;
    let adjacent = code.skip_blanks(comment.end) == at;
    (adjacent && code.source[comment.clone()] == *super::STAMP.as_bytes()).then(|| code.indent_start(comment.start))?
}
