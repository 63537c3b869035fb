//! Finds the script blocks of a Vue or Svelte file. Markup is never parsed, and never changed.

use std::{ops::Range, sync::LazyLock};

use regex::bytes::Regex;

use super::Dialect;

/// A stretch of a file that is one program.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Script {
    pub range: Range<usize>,
    pub dialect: Dialect,
}

impl Script {
    /// `source` with all else blanked, so that offsets and line numbers hold for the whole file.
    pub fn alone(&self, source: &[u8]) -> Vec<u8> {
        let kept = |(at, &byte): (usize, &u8)| if byte == b'\n' || self.range.contains(&at) { byte } else { b' ' };
        source.iter().enumerate().map(kept).collect()
    }
}

/// The component's own scripts. One inside its markup is for the page, and one in another language is not ours to read.
pub fn scripts(source: &[u8]) -> Vec<Script> {
    static TAG: LazyLock<Regex> = LazyLock::new(|| {
        let tag = r#"<(/?)(script|style|template|svelte:head)((?:\s(?:[^>"']|"[^"]*"|'[^']*')*?)?)(/?)>"#;
        Regex::new(&format!("(?s-u)<!--.*?-->|{tag}")).expect("a valid pattern")
    });
    let (mut found, mut depth, mut at) = (Vec::new(), 0usize, 0);
    while let Some(tag) = TAG.captures_at(source, at) {
        let whole = tag.get_match();
        at = whole.end();
        let Some(name) = tag.get(2).map(|name| name.as_bytes()).filter(|_| tag[4].is_empty()) else { continue };
        match (name, tag[1].is_empty()) {
            (b"script" | b"style", true) if !is_quoted(&source[..whole.start()]) => {
                let length = memchr::memmem::find(&source[at..], &[b"</", name].concat());
                let range = at..length.map_or(source.len(), |length| at + length);
                at = range.end;
                let dialect = dialect_of(&tag[3]).filter(|_| name == b"script" && depth == 0);
                found.extend(dialect.map(|dialect| Script { range, dialect }));
            }
            (b"script" | b"style", _) => {}
            (_, true) => depth += 1,
            (_, false) => depth = depth.saturating_sub(1),
        }
    }
    found
}

/// As in Svelte's `{@html '<script>…'}`.
fn is_quoted(before: &[u8]) -> bool {
    matches!(before, [.., b'`' | b'\'' | b'"'])
}

fn dialect_of(attributes: &[u8]) -> Option<Dialect> {
    static LANGUAGE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"(?-u)\s(?:lang|type)\s*=\s*["']?(?:text/)?([^"'\s]*)"#).expect("a valid pattern")
    });
    LANGUAGE.captures_iter(attributes).try_fold(Dialect::JavaScript, |dialect, named| match &named[1] {
        b"ts" | b"typescript" => Some(Dialect::TypeScript),
        b"tsx" => Some(Dialect::Tsx),
        b"" | b"js" | b"jsx" | b"javascript" | b"babel" | b"module" => Some(dialect),
        _ => None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn found(source: &str) -> Vec<(&str, Dialect)> {
        scripts(source.as_bytes()).into_iter().map(|script| (&source[script.range], script.dialect)).collect()
    }

    #[test]
    fn each_block_has_its_own_language() {
        let source = "<script>a('<template>')</script>\n<script setup lang='ts' generic=\"T extends A<B>\">b</script >";
        assert_eq!(found(source), [("a('<template>')", Dialect::JavaScript), ("b", Dialect::TypeScript)]);
        assert_eq!(found("<p>it's</p><script lang=tsx>half typed"), [("half typed", Dialect::Tsx)]);
    }

    #[test]
    fn what_only_looks_like_a_components_script_is_none() {
        for markup in [
            "<!-- <script>x</script> -->",
            "<template><template #a /><template v-if=\"a > b\"></template><script>x</script></template>",
            "<svelte:head><script>x</script></svelte:head>",
            "{@html `<script>x</scr` + `ipt>`}",
            "<script type=\"application/ld+json\">{}</script>",
            "<script lang=\"coffee\">x</script>",
            "<script src=\"./a.js\" />",
            "<style>/* <script> */</style>",
            "<script-editor>x</script-editor>",
        ] {
            assert_eq!(found(&format!("{markup}\n<script>own</script>")), [("own", Dialect::JavaScript)], "{markup}");
        }
    }
}
