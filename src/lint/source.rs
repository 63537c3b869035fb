//! One version of one file, read once for every check.

use std::ops::Range;

use similar::{Algorithm, DiffTag, capture_diff_slices};

use super::{
    allow::{self, Allow},
    finding::{Advice, Finding, Hit, Spot, Unchecked},
    foreign::Foreign,
    language::Language,
    script::Tree,
};
use crate::syntax::{Dialect, Lines, Opaque, OpaqueKind, opaque_ranges};

/// A file's text at one point in time.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Version {
    /// Relative to the repository's root, with `/`.
    pub path: String,
    pub text: String,
}

/// One file of a pending change. It has no `before` if it is new, and no `after` if it was deleted.
#[derive(Clone, Debug, Default)]
pub struct Change {
    pub before: Option<Version>,
    pub after: Option<Version>,
}

pub enum Content {
    Script(Tree),
    Json(Tree),
    Foreign(Foreign),
    /// YAML, or a list of flags.
    Plain,
}

pub struct Source<'a> {
    pub path: &'a str,
    pub text: &'a str,
    pub content: Content,
    pub allows: Vec<Allow>,
    lines: Lines<'a>,
}

impl<'a> Source<'a> {
    /// Call it inside `with_deep_stack`.
    pub fn read(version: &'a Version) -> Result<Source<'a>, Unchecked> {
        let (path, text) = (version.path.as_str(), version.text.trim_start_matches('\u{feff}'));
        let content = match (Dialect::of(path), Language::of(path)) {
            (Some(dialect), _) => Tree::parse(text, dialect).map(Content::Script),
            (_, Some(language)) => Ok(Content::Foreign(Foreign::read(text, language))),
            _ if path.ends_with(".json") || path.ends_with(".jsonc") => Tree::parse_json(text).map(Content::Json),
            _ => Ok(Content::Plain),
        };
        let content = content.map_err(|refusal| Unchecked { file: path.into(), reason: refusal.to_string() })?;
        let lines = Lines::new(text.as_bytes());
        let allows = allow::find(text, &lines, &remarks(text, &content));
        Ok(Source { path, text, content, allows, lines })
    }

    /// The file as bare text, for a check that needs no more.
    pub fn unparsed(version: &'a Version) -> Source<'a> {
        let (path, text) = (version.path.as_str(), version.text.trim_start_matches('\u{feff}'));
        Source { path, text, content: Content::Plain, allows: Vec::new(), lines: Lines::new(text.as_bytes()) }
    }

    /// A script as bare text with its allow comments, whether or not it parses; and its comments and literals.
    pub fn scanned(version: &'a Version) -> Option<(Source<'a>, Vec<Opaque>)> {
        let mut source = Source::unparsed(version);
        let opaque = opaque_ranges(source.text.as_bytes(), Dialect::of(source.path)?);
        let comments = opaque.iter().filter(|one| one.kind == OpaqueKind::Comment).map(|one| one.range.clone());
        source.allows = allow::find(source.text, &source.lines, &comments.collect::<Vec<_>>());
        Some((source, opaque))
    }

    pub fn script(&self) -> Option<&Tree> {
        match &self.content {
            Content::Script(tree) => Some(tree),
            _ => None,
        }
    }

    /// The lines that a hit and its related places lie on.
    pub fn lines_of(&self, hit: &Hit) -> impl Iterator<Item = u32> {
        hit.places().flat_map(|place| self.lines.line_of(place.start)..=self.lines.line_of(place.end))
    }

    /// The lines that `before` did not have, in order. Indentation and line endings do not count.
    pub fn lines_added_to(&self, before: &str) -> Vec<u32> {
        let [old, new] = [before, self.text].map(|text| text.lines().map(str::trim).collect::<Vec<_>>());
        let changes = capture_diff_slices(Algorithm::Myers, &old, &new).into_iter();
        changes.filter(|op| op.tag() != DiffTag::Equal).flat_map(|op| op.new_range()).map(|at| at as u32 + 1).collect()
    }

    pub fn allows_for(&self, hit: &Hit) -> impl Iterator<Item = &Allow> {
        self.allows.iter().filter(|allow| self.lines_of(hit).any(|line| allow.lines.contains(&line)))
    }

    pub fn spot(&self, range: &Range<usize>) -> Spot {
        let (line, column) = self.lines.locate(range.start);
        let start = self.lines.start_of(range.start);
        // Of a minified line, only the part around the place.
        let from = self.text.floor_char_boundary(range.start.saturating_sub(200).max(start));
        let code = self.text[from..self.text.floor_char_boundary(from + 400)].lines().next().unwrap_or("");
        let marked = ((range.start - from).min(code.len()), (range.end - from).min(code.len()));
        Spot { file: self.path.into(), line, column, code: code.into(), marked }
    }

    /// The finding that `hit` makes, unless a comment allows it.
    pub fn finding<Level>(&self, hit: &Hit, advice: &'static Advice, level: Level) -> Option<Finding<Level>> {
        self.allows_for(hit).all(|allow| allow.reason.is_empty()).then(|| Finding {
            advice,
            level,
            spot: self.spot(&hit.range),
            message: hit.message.clone(),
            allow_lacks_reason: self.allows_for(hit).next().is_some(),
        })
    }
}

/// Where an allow comment may stand, in order.
fn remarks(text: &str, content: &Content) -> Vec<Range<usize>> {
    match content {
        Content::Script(tree) => tree.comments.clone(),
        Content::Foreign(foreign) => foreign.comments.clone(),
        // package.json has no comments, so a string serves: a `"//"` key, or a shell comment in a script.
        Content::Json(tree) => {
            let strings = tree.root().walk().filter(|node| node.text().is_some()).map(|node| node.range());
            let mut all: Vec<_> =
                strings.map(|range| range.start..range.end - 1).chain(tree.comments.clone()).collect();
            all.sort_by_key(|range| range.start);
            all
        }
        Content::Plain => {
            let to_line_end = |(at, _)| at..text[at..].find('\n').map_or(text.len(), |length| at + length);
            text.match_indices('#').map(to_line_end).collect()
        }
    }
}
