//! Joins two edits of one text, line by line.

use std::ops::Range;

use similar::{Algorithm, DiffTag, capture_diff_slices};

/// Some lines of the base, and what takes their place.
struct Hunk {
    lines: Range<usize>,
    text: Vec<u8>,
}

/// `base` with both edits; nothing if they change a line in different ways.
///
/// Lines that both add in one place are all kept, the earlier edit's first. Merging an edit twice adds nothing.
pub(super) fn merge(base: &[u8], earlier: &[u8], later: &[u8]) -> Option<Vec<u8>> {
    let base = lines(base);
    let mut hunks: Vec<_> = [earlier, later].into_iter().flat_map(|text| hunks(&base, &lines(text))).collect();
    hunks.sort_by_key(|hunk| (hunk.lines.start, hunk.lines.end));
    hunks.dedup_by(|next, kept| {
        let holds = |outer: &Hunk, inner: &Hunk| {
            outer.lines == inner.lines
                && (outer.text == inner.text
                    || outer.lines.is_empty()
                        && (outer.text.starts_with(&inner.text) || outer.text.ends_with(&inner.text)))
        };
        if holds(next, kept) {
            std::mem::swap(next, kept);
        }
        holds(kept, next)
    });
    let (mut merged, mut at) = (Vec::new(), 0);
    for hunk in hunks {
        merged.extend(base.get(at..hunk.lines.start)?.concat());
        // Joined to a line with no ending, the text could become part of a comment.
        if !hunk.text.is_empty() && merged.last().is_some_and(|last| *last != b'\n') {
            merged.push(b'\n');
        }
        merged.extend(hunk.text);
        at = hunk.lines.end;
    }
    merged.extend(base[at..].concat());
    Some(merged)
}

fn lines(text: &[u8]) -> Vec<&[u8]> {
    text.split_inclusive(|byte| *byte == b'\n').collect()
}

fn hunks(base: &[&[u8]], edited: &[&[u8]]) -> Vec<Hunk> {
    let changes = capture_diff_slices(Algorithm::Myers, base, edited).into_iter();
    let changes = changes.filter(|change| change.tag() != DiffTag::Equal);
    changes.map(|change| Hunk { lines: change.old_range(), text: edited[change.new_range()].concat() }).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_edits_are_kept_or_neither_is_made() {
        for (name, earlier, later, expected) in [
            ("one edit", "a B c ", "a b c ", Some("a B c ")),
            ("neighbouring lines", "A b c ", "a B c ", Some("A B c ")),
            ("the same edit", "a B c ", "a B c ", Some("a B c ")),
            ("both append", "a b c x ", "a b c y ", Some("a b c x y ")),
            ("both prepend", "x a b c ", "y a b c ", Some("x y a b c ")),
            ("no last line ending", "a b c x", "a b c y", Some("a b c x y")),
            ("merged before", "a b c x ", "a b c x y ", Some("a b c x y ")),
            ("one line, two ways", "a X c ", "a Y c ", None),
            ("edited and deleted", "a X c ", "", None),
        ] {
            let [base, earlier, later] = ["a b c ", earlier, later].map(|text| text.replace(' ', "\n").into_bytes());
            let expected = expected.map(|text| text.replace(' ', "\n").into_bytes());
            assert_eq!(merge(&base, &earlier, &later), expected, "{name}");
        }
    }
}
