//! Blocks a comment that keeps the delays out of a file or off a line, if the change adds or moves it.

use std::{collections::HashSet, ops::Range};

use super::Action;
use crate::{
    lint::{Advice, Change, Finding, Version, finding::Hit, source::Source, unmatched},
    model::NAME,
    stamp,
    syntax::{Dialect, OpaqueKind, is_word_byte, masked},
};

static IGNORED: Advice = Advice {
    id: "delays-ignored",
    why: "without delays the race is no longer found, and the fault stays",
    instead: "fix the race that the delays show, and check it with `flake-monster prove`",
};
const IGNORE_FILE: &str = "flake-monster-ignore-file";
const IGNORE_NEXT_LINE: &str = "flake-monster-ignore-next-line";

struct Ignore {
    range: Range<usize>,
    message: &'static str,
    /// The words of the line that it covers; nothing if it covers the file.
    line: Option<String>,
}

/// One side of a file that may have such comments.
struct Side<'a> {
    source: Source<'a>,
    ignores: Vec<Ignore>,
    /// The words of each of its lines.
    lines: HashSet<String>,
}

pub fn check(changes: &[Change]) -> Vec<Finding<Action>> {
    let sides: Vec<_> = changes.iter().map(|change| [&change.before, &change.after].map(Side::read)).collect();
    let (mut added, mut gone) = (Vec::new(), Vec::new());
    for [before, after] in &sides {
        let [old, new] = [before, after].map(|side| side.as_ref().map_or(&[][..], |side| &side.ignores));
        let only_in = |these, those: &[Ignore]| -> Vec<&Ignore> {
            unmatched(these, those.iter().map(|one| one.line.clone()), |one: &&Ignore| one.line.clone())
        };
        let (mut fresh, lost) = (only_in(new, old), only_in(old, new));
        let lacks = |side: &Option<Side>, one: &Ignore| {
            side.as_ref().zip(one.line.as_ref()).is_some_and(|(side, line)| !side.lines.contains(line))
        };
        for one in lost {
            // The line below the comment was edited: the old one is gone, and the new one was not there.
            match fresh.iter().position(|other| lacks(after, one) && lacks(before, other)) {
                Some(edited) => drop(fresh.remove(edited)),
                None => gone.extend(one.line.clone().map(Some)),
            }
        }
        added.extend(
            after.iter().flat_map(|side| fresh.iter().map(move |one| (&side.source, *one)).collect::<Vec<_>>()),
        );
    }
    // A line may move to another file with its comment.
    let added = unmatched(added, gone, |(_, one)| one.line.clone());
    let finding = |(source, one): (&Source, &Ignore)| {
        source.finding(&Hit::new(one.range.clone(), one.message), &IGNORED, Action::Block)
    };
    added.into_iter().filter_map(finding).collect()
}

impl Side<'_> {
    fn read(version: &Option<Version>) -> Option<Side<'_>> {
        let mentions =
            |version: &&Version| [IGNORE_FILE, IGNORE_NEXT_LINE, NAME].iter().any(|text| version.text.contains(text));
        let (source, opaque) = Source::scanned(version.as_ref().filter(mentions)?)?;
        let code = masked(source.text.as_bytes(), &opaque);
        let mut ignores = Vec::new();
        for comment in opaque.iter().filter(|one| one.kind == OpaqueKind::Comment).map(|one| one.range.clone()) {
            let text = source.text.get(comment.clone())?;
            let words = text.trim_start_matches(|next: char| "/*".contains(next) || next.is_ascii_whitespace());
            let range = comment.end - words.len()..comment.end;
            if words.starts_with(IGNORE_FILE) {
                ignores.push(Ignore { range, message: "this comment keeps the delays out of the file", line: None });
            } else if words.starts_with(IGNORE_NEXT_LINE) {
                let next = code[comment.end..].trim_ascii_start().split(|byte| *byte == b'\n').next();
                let line = Some(words_of(next.unwrap_or_default()));
                ignores.push(Ignore { range, message: "this comment keeps the delays off the next line", line });
            }
        }
        ignores.extend(own_use_of_our_name(&source, &code));
        let lines = code.split(|byte| *byte == b'\n').map(words_of).collect();
        Some(Side { source, ignores, lines })
    }
}

/// A file that has a variable of our function's name is skipped.
fn own_use_of_our_name(source: &Source, code: &[u8]) -> Option<Ignore> {
    let declares = |at: &usize| {
        let whole = !code.get(at + NAME.len()).is_some_and(|byte| is_word_byte(*byte));
        let before = code[..*at].trim_ascii_end();
        whole && ["function", "const", "let", "var", "class"].iter().any(|word| before.ends_with(word.as_bytes()))
    };
    let at = memchr::memmem::find_iter(code, NAME).find(declares)?;
    let message = "a file that declares this name gets no delays";
    let is_injected = !stamp::traces(source.text.as_bytes(), Dialect::of(source.path)?).is_empty();
    (!is_injected).then_some(Ignore { range: at..at + NAME.len(), message, line: None })
}

/// What a formatter leaves alone.
fn words_of(code: &[u8]) -> String {
    code.iter().filter(|byte| is_word_byte(**byte)).map(|byte| char::from(*byte)).collect()
}

#[cfg(test)]
mod tests {
    use super::super::fixture::verdict;

    fn spell(text: &str) -> String {
        text.replace("FILE", super::IGNORE_FILE).replace("NEXT", super::IGNORE_NEXT_LINE)
    }

    #[test]
    fn blocks_an_ignore_that_is_new_or_covers_another_line() {
        for (old, new) in [
            ("a()", "// FILE\na()"),
            ("a()", "a()\n/**\n * FILE\n */"),
            ("", "/* FILE */ a()"),
            ("a()", "// FILE\na(("),
            ("await a()", "// NEXT\nawait a()"),
            ("// NEXT\na()", "// FILE\na()"),
            ("// NEXT\na()\nb()", "a()\n// NEXT\nb()"),
            ("// NEXT\na()\nb()", "// NEXT\nb()"),
            ("// NEXT\na()\na()", "// NEXT\na()\n// NEXT\na()"),
            ("a()", "// flake-monster-allow\n// FILE\na()"),
            ("a()", "const __FlakeMonster__ = 0; a()"),
        ] {
            assert_eq!(verdict(&[("src/a.ts", &spell(old), &spell(new))]), "delays-ignored", "{new}");
        }
    }

    #[test]
    fn lets_the_rest_through() {
        for (old, new) in [
            ("// FILE\na()", "b()\n/* FILE */"),
            ("// FILE\na()", "a()"),
            ("// NEXT\nawait a('x');", "b()\n  // NEXT\n  await a(\"x\")"),
            ("// NEXT\nawait a()", "// NEXT\nawait a(b)"),
            ("a()", "a('// FILE')"),
            ("a()", "// do not use FILE here\na()"),
            ("a()", "// flake-monster-allow: it runs in a page\n// FILE\na()"),
        ] {
            assert_eq!(verdict(&[("src/a.ts", &spell(old), &spell(new))]), "", "{new}");
        }
        let [line, file] = ["// NEXT\nawait a()", "// FILE\na()"].map(spell);
        assert_eq!(verdict(&[("a.js", &line, "b()"), ("b.js", "b()", &line)]), "");
        assert_eq!(verdict(&[("a.js", &file, "a()"), ("b.js", "a()", &file)]), "delays-ignored");
    }
}
