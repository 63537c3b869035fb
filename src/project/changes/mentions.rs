//! Reads from a file's text which other files it may load. Nothing is resolved exactly, since each runner and bundler
//! does that in its own way. A mention that fits several files stands for them all.

use std::{collections::BTreeSet, sync::LazyLock};

use regex::Regex;

pub(super) enum Mention<'t> {
    /// A module, as `import` or `require` names it.
    Import(&'t str),
    /// A Python module, with `/` for its dots.
    PythonImport(String),
    /// Any other word in quotes, such as the path of a fixture or of a script to start.
    Word(&'t str),
}

pub(super) fn of<'t>(path: &str, text: &'t str) -> Vec<Mention<'t>> {
    static IMPORT: LazyLock<Regex> = LazyLock::new(|| {
        let of_types = r#"(?<types>\b(?:im|ex)port\s+type\s+(?:\{[^}]*\}|[\w*\s]+?)\s*from\s*)"#;
        let of_code =
            r"\b(?:from|import)\s*|\b(?:import|require|requireActual|importActual|mock)\s*\(\s*(?:/\*.*?\*/\s*)?";
        Regex::new(&format!(r#"(?:{of_types}|{of_code})["'`](?<name>[^"'`\s]+)["'`](?<rest>\s*\+)?"#))
            .expect("a valid pattern")
    });
    let (mut mentions, mut imported) = (Vec::new(), BTreeSet::new());
    for found in IMPORT.captures_iter(text) {
        let name = found.name("name").map_or("", |name| name.as_str());
        imported.insert(name);
        if found.name("rest").is_some() || name.contains("${") {
            mentions.push(Mention::Word(name));
        } else if found.name("types").is_none() {
            mentions.push(Mention::Import(name.split('?').next().unwrap_or(name)));
        }
    }
    let is_plain = path.ends_with(".opts") || path.ends_with(".yml") || path.ends_with(".yaml");
    let quoted = text.lines().flat_map(|line| line.split(['"', '\'', '`']).skip(usize::from(!is_plain)));
    let words = quoted.flat_map(|part| part.split([' ', '=', ','])).filter(|word| !imported.contains(word));
    mentions.extend(words.filter(|word| word.contains(char::is_alphanumeric)).map(Mention::Word));
    if path.ends_with(".py") {
        mentions.extend(python_modules(text).into_iter().map(Mention::PythonImport));
    }
    mentions
}

/// Each module that is named, and each package above it. A relative one starts with `./` or `../`.
fn python_modules(text: &str) -> Vec<String> {
    static IMPORT: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?m)^\s*(?:from\s+(?<dots>\.*)(?<package>[\w.]*)\s+)?import\s+(?<names>\([^)]*\)|.+)")
            .expect("a valid pattern")
    });
    let mut modules = Vec::new();
    for found in IMPORT.captures_iter(text) {
        let [dots, package] = ["dots", "package"].map(|part| found.name(part).map_or("", |one| one.as_str()));
        let start = if dots.is_empty() { String::new() } else { format!("./{}", "../".repeat(dots.len() - 1)) };
        modules.extend((!dots.is_empty()).then(|| start.clone()));
        for name in found["names"].trim_matches(['(', ')']).split(',').filter_map(|one| one.split_whitespace().next()) {
            let parts: Vec<_> = package.split('.').chain(name.split('.')).filter(|part| !part.is_empty()).collect();
            modules.extend((1..=parts.len()).map(|length| format!("{start}{}", parts[..length].join("/"))));
        }
    }
    modules
}
