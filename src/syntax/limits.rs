//! Refuses input that would exhaust memory or the stack, before the parser sees it.

use super::{Refusal, is_word_byte, lexical, masked};

pub const MAX_BYTES: usize = 16 << 20;
/// Brackets open at once.
const MAX_BRACKETS: usize = 1_000;
/// Tokens on one path down the tree: `a + a + …` and `else if` chains nest without brackets.
const MAX_CHAIN: usize = 50_000;
/// Reserved, not touched: enough for the deepest tree within the limits.
pub(super) const STACK_BYTES: usize = 512 << 20;

pub(super) fn check(source: &[u8]) -> Result<(), Refusal> {
    if source.len() > MAX_BYTES {
        return Err(Refusal::TooLarge);
    }
    // Most files are too small to reach either limit, and counting is far quicker than telling code from text.
    if source.len() <= MAX_CHAIN && memchr::memchr3_iter(b'(', b'[', b'{', source).count() <= MAX_BRACKETS {
        return Ok(());
    }
    let code = masked(source, &lexical::scan(source));
    // The length of the chain at each open bracket.
    let mut floors: Vec<usize> = Vec::new();
    let (mut chain, mut previous, mut newline, mut at) = (0, b' ', false, 0);
    while let Some(&byte) = code.get(at) {
        let word = &code[at..at + code[at..].iter().take_while(|&&byte| is_word_byte(byte)).count()];
        at += word.len().max(1);
        if byte.is_ascii_whitespace() {
            newline |= byte == b'\n';
            continue;
        }
        if starts_anew(previous, newline, word) {
            chain = floors.last().copied().unwrap_or(0);
        }
        chain += usize::from(byte != b'"');
        match byte {
            b'(' | b'[' | b'{' => floors.push(chain),
            b')' | b']' | b'}' => chain = floors.pop().unwrap_or(0),
            _ => {}
        }
        if chain > MAX_CHAIN || floors.len() > MAX_BRACKETS {
            return Err(Refusal::TooDeep);
        }
        (previous, newline) = (byte, false);
    }
    Ok(())
}

/// Whether the token after `previous` begins a sibling of what came before, not a part of it.
fn starts_anew(previous: u8, newline: bool, word: &[u8]) -> bool {
    if matches!(word, b"else" | b"in" | b"instanceof" | b"as") {
        return false;
    }
    match previous {
        b',' | b';' => true,
        b'}' => !word.is_empty(),
        b')' if matches!(word, b"if" | b"for" | b"while" | b"do") => false,
        _ => newline && !word.is_empty() && (is_word_byte(previous) || b")]\"".contains(&previous)),
    }
}
