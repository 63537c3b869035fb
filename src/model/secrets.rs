//! Hides secrets in text that will be shown: a URL's credentials and query values, and the values of variables whose
//! names mark them as secret. Hiding a text twice gives what hiding it once does.

use std::{borrow::Cow, sync::LazyLock};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use regex::{Captures, Regex};
use siphasher::sip::SipHasher13;

const HIDDEN: &str = "[hidden]";
/// Opens every mark, also one that names its variable.
const MARK_START: &str = "[hidden";
/// A shorter value, such as `1` or `test`, turns up in any text by chance.
const SHORTEST: usize = 6;
/// Messages cut long values short, so this much of a secret's start is enough to know it by.
const TELLING_START: usize = 12;

const SECRET_WORDS: [&str; 11] =
    ["AUTH", "AUTHORIZATION", "COOKIE", "CREDENTIAL", "CREDENTIALS", "DSN", "JWT", "KEY", "PASS", "PAT", "WEBHOOK"];
/// These count at the end of a longer word too, as in `PGPASSWORD`.
const SECRET_ENDINGS: [&str; 8] = ["APIKEY", "PASSPHRASE", "PASSWD", "PASSWORD", "PWD", "SECRET", "SECRETS", "TOKEN"];
/// A name that ends in one of these says where a secret is, or how it is used.
const ABOUT_A_SECRET: [&str; 12] =
    ["DIR", "ENABLED", "FILE", "HEADER", "MODE", "NAME", "PATH", "PROVIDER", "SOCK", "TTL", "TYPE", "USER"];

static ASSIGNMENT: LazyLock<Regex> = LazyLock::new(|| {
    let value = r#""(?<double>(?:[^"\\]|\\.)*)"|'(?<single>[^']*)'|(?<bare>[^\s"';&|]+)"#;
    Regex::new(&format!(r"(?m)(?<name>[A-Za-z_][\w-]*)(?:=| = )(?:{value})")).expect("a valid pattern")
});

#[derive(Clone, Debug, Default)]
pub struct Secrets {
    /// Each variable's name and value.
    variables: Vec<(String, String)>,
    /// Each way in which a value may be spelt, with the mark that replaces it. The longest comes first.
    spellings: Vec<(String, String)>,
}

impl Secrets {
    /// `texts` may set more variables, as a command line or a `.env` file does.
    pub fn new(environment: impl IntoIterator<Item = (String, String)>, texts: &[String]) -> Secrets {
        let assigned = texts.iter().flat_map(|text| ASSIGNMENT.captures_iter(text)).filter_map(|found| {
            let value = ["double", "single", "bare"].iter().find_map(|group| found.name(group))?;
            Some((found["name"].to_owned(), value.as_str().to_owned()))
        });
        let is_secret = |(name, value): &(String, String)| {
            marks_a_secret(name) && !value.starts_with('$') && !value.contains(MARK_START)
        };
        let variables: Vec<_> = environment.into_iter().chain(assigned).filter(is_secret).collect();
        let marked =
            variables.iter().flat_map(|(name, value)| spellings_of(value).map(move |one| (one, mark_of(name))));
        let mut spellings: Vec<_> = marked.collect();
        spellings.sort_by_key(|(spelling, _)| std::cmp::Reverse(spelling.len()));
        Secrets { variables, spellings }
    }

    pub fn hide(&self, text: &str) -> String {
        hide_queries(&self.hide_values(text), |_, _| true)
    }

    /// For a test's name, which must still tell it from others. `GET /users?page=2` is a title and no request, so the
    /// query of a bare path stays unless its key marks a secret.
    pub fn hide_in_name(&self, name: &str) -> String {
        let hidden =
            hide_queries(&self.hide_values(name), |address, key| address.contains("://") || marks_a_secret(key));
        if hidden == name { hidden } else { format!("{hidden} {}", tag_of(name)) }
    }

    /// `command` with the values that this machine has for its marks. Nothing if it lacks any.
    pub fn reveal(&self, command: &str) -> Option<String> {
        let put_back = |text: String, (name, value): &(String, String)| text.replace(&mark_of(name), value);
        Some(self.variables.iter().fold(command.into(), put_back)).filter(|text| !has_marks(text))
    }

    fn hide_values(&self, text: &str) -> String {
        static MARK: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"\[hidden(?::[\w-]+)?\]").expect("a valid pattern"));
        static CREDENTIALS: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r#"(://)[^\s/?#"'<>]+@"#).expect("a valid pattern"));
        let hide_one = |text: String, (spelling, mark): &(String, String)| {
            let marks = MARK.find_iter(&text).map(|found| found.as_str()).chain([""]);
            MARK.split(&text)
                .zip(marks)
                .map(|(between, kept)| replace_even_cut_short(between, spelling, mark) + kept)
                .collect()
        };
        let is_there = |(spelling, _): &&(String, String)| text.contains(start_of(spelling));
        let hidden = self.spellings.iter().filter(is_there).fold(text.to_owned(), hide_one);
        CREDENTIALS.replace_all(&hidden, format!("${{1}}{HIDDEN}@")).into()
    }
}

/// Whether something is hidden in `text`.
pub fn has_marks(text: &str) -> bool {
    text.contains(MARK_START)
}

/// Whether `shown` is what [`Secrets::hide_in_name`] made of `name`, on whichever machine.
pub fn is_hidden_form(shown: &str, name: &str) -> bool {
    shown.split_once(MARK_START).is_some_and(|(start, _)| name.starts_with(start) && shown.ends_with(&tag_of(name)))
}

/// It is too short to guess a secret from.
fn tag_of(name: &str) -> String {
    format!("[{:04x}]", SipHasher13::new().hash(name.as_bytes()) >> 48)
}

fn mark_of(name: &str) -> String {
    format!("{MARK_START}:{name}]")
}

fn marks_a_secret(name: &str) -> bool {
    let name = name.to_ascii_uppercase();
    let words: Vec<_> = name.split(|c: char| !c.is_ascii_alphabetic()).filter(|word| !word.is_empty()).collect();
    let is_secret = |word: &&str| SECRET_WORDS.contains(word) || SECRET_ENDINGS.iter().any(|end| word.ends_with(end));
    words.iter().any(is_secret)
        && !words.last().is_some_and(|last| ABOUT_A_SECRET.contains(last))
        && !["PWD", "OLDPWD"].contains(&name.as_str())
}

/// As it is, in a URL, in a quoted string, and line by line.
fn spellings_of(value: &str) -> impl Iterator<Item = String> {
    const IN_A_URL: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');
    let quoted = serde_json::to_string(value).unwrap_or_default();
    let whole = [utf8_percent_encode(value, IN_A_URL).to_string(), quoted[1..quoted.len() - 1].into(), value.into()];
    whole.into_iter().chain(value.lines().map(|line| line.trim().into())).filter(|one| one.len() >= SHORTEST)
}

fn start_of(secret: &str) -> &str {
    &secret[..secret.ceil_char_boundary(TELLING_START)]
}

fn replace_even_cut_short(text: &str, secret: &str, mark: &str) -> String {
    let (mut replaced, mut rest) = (String::new(), text);
    while let Some(at) = rest.find(start_of(secret)) {
        let shared: usize = rest[at..]
            .chars()
            .zip(secret.chars())
            .take_while(|(one, other)| one == other)
            .map(|(c, _)| c.len_utf8())
            .sum();
        replaced.extend([&rest[..at], mark]);
        rest = &rest[at + shared..];
    }
    replaced + rest
}

/// `is_wanted` is given the address before the query, and a key.
fn hide_queries(text: &str, is_wanted: impl Fn(&str, &str) -> bool) -> String {
    static QUERY: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"(?<address>[^\s"'`<>?#]*)(?<query>[?#][^\s"'`<>]*=[^\s"'`<>]*)"#).expect("a valid pattern")
    });
    static PAIR: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?<start>[?#&](?<key>[\w.%\[\]-]+)=)(?<value>[^&#]+)").expect("a valid pattern"));
    let hide_all = |url: &Captures| {
        let hide_one = |pair: &Captures| {
            // What closes a sentence or a bracket is not the value's.
            let value = pair["value"].trim_end_matches([')', ',', '.', ';']);
            let is_code = value.starts_with(['=', '>']) || value.starts_with("${") || value.is_empty();
            let is_hidden = value.starts_with(MARK_START) && value.ends_with(']') && value.matches(']').count() == 1;
            let hides = !is_code && !is_hidden && is_wanted(&url["address"], &pair["key"]);
            if hides { format!("{}{HIDDEN}{}", &pair["start"], &pair["value"][value.len()..]) } else { pair[0].into() }
        };
        format!("{}{}", &url["address"], PAIR.replace_all(&url["query"], hide_one))
    };
    Cow::into_owned(QUERY.replace_all(text, hide_all))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const TOKEN: &str = "madeup/7Hq2Zk9Lm4Xw";

    fn secrets() -> Secrets {
        let environment = [
            ("SHOP_TOKEN", TOKEN),
            ("PWD", "/home/shop"),
            ("TOKEN_FILE", "tokens.txt"),
            ("AUTH", "true"),
            ("KEY", "hidden"),
        ];
        let texts =
            ["PGPASSWORD='two words' npm test -- --api-key=inline-value".into(), "DB_PASS = \"dotenv1\"".into()];
        Secrets::new(environment.map(|(name, value)| (name.into(), value.into())), &texts)
    }

    #[test]
    fn secrets_go_and_the_request_stays() {
        for (text, expected) in [
            ("GET /orders?api_key=sk_1&page=2 ends", "GET /orders?api_key=[hidden]&page=[hidden] ends"),
            ("(postgres://ada:p@ss@db:5432/shop?ssl=1).", "(postgres://[hidden]@db:5432/shop?ssl=[hidden])."),
            ("'https://a.test/cb#access_token=abc'", "'https://a.test/cb#access_token=[hidden]'"),
            (
                "/botmadeup%2F7Hq2Zk9Lm4Xw/send?to=madeup/7Hq2Zk9Lm4Xw",
                "/bot[hidden:SHOP_TOKEN]/send?to=[hidden:SHOP_TOKEN]",
            ),
            ("expected 'madeup/7Hq2Zk9…' to be", "expected '[hidden:SHOP_TOKEN]…' to be"),
            ("two words, inline-value, dotenv1", "[hidden:PGPASSWORD], [hidden:api-key], [hidden:DB_PASS]"),
        ] {
            assert_eq!(secrets().hide(text), expected);
        }
    }

    #[test]
    fn code_and_other_values_stay() {
        for text in
            ["/home/shop/tokens.txt is true", "a?.b===c ? d : e", "fetch(`/a?b=${c}`)", "ada@example.com", "x?y=>z"]
        {
            assert_eq!(secrets().hide(text), text);
        }
    }

    #[test]
    fn hidden_names_stay_apart_and_are_known_again() {
        let names = ["reads http://a.test/?page=1", "reads http://a.test/?page=2"];
        let shown = names.map(|name| secrets().hide_in_name(name));
        assert!(shown[0].starts_with("reads http://a.test/?page=[hidden] ["));
        assert_eq!(names.map(|name| is_hidden_form(&shown[0], name)), [true, false]);
        assert_eq!(secrets().hide_in_name(&shown[0]), shown[0]);
        assert_eq!(secrets().hide_in_name("GET /users?page=2"), "GET /users?page=2");
    }

    #[test]
    fn a_command_is_revealed_only_whole() {
        let command = format!("node t.js {TOKEN}");
        assert_eq!(secrets().reveal(&secrets().hide(&command)), Some(command));
        assert_eq!(secrets().reveal("DB=postgres://[hidden]@db npm test"), None);
    }

    proptest! {
        #![proptest_config(crate::seeded(500))]

        #[test]
        fn no_text_round_a_secret_keeps_it_and_hiding_twice_changes_nothing(before in "[a-cé?&=#:/@ .]{0,12}", after in "[a-cé?&=#:/@ .]{0,12}") {
            let secrets = secrets();
            let hidden = secrets.hide(&format!("{before}{TOKEN}{after}"));
            prop_assert!(!hidden.contains("7Hq2Zk"));
            prop_assert_eq!(secrets.hide(&hidden), hidden);
        }
    }
}
