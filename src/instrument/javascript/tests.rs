use proptest::prelude::*;

use super::*;
use crate::{
    instrument::with_deep_stack,
    model::{Mode, SiteKind},
    stamp,
};

fn survey(path: &str, source: &str, recipe: &Recipe, layout: Layout) -> Box<dyn Survey> {
    let source = Source { path, bytes: source.as_bytes(), in_module_package: false };
    let mut survey = with_deep_stack(|| JavaScript.survey(&source, recipe, layout)).unwrap();
    let dropped = survey.dropped_calls().to_vec();
    survey.mark_unawaited(&|name| dropped.iter().any(|call| call.function == name));
    survey
}

fn in_mode(mode: Mode) -> Recipe {
    Recipe { mode, ..Recipe::default() }
}

/// One letter for each site, in order: Await, Then, Entry, Statement, toP-level, Unawaited.
fn letters(path: &str, source: &str, recipe: &Recipe) -> String {
    let letter = |site: &Site| match site.kind {
        _ if site.unawaited => 'U',
        SiteKind::Await => 'A',
        SiteKind::Then => 'T',
        SiteKind::Entry => 'E',
        SiteKind::TopLevel => 'P',
        _ => 'S',
    };
    survey(path, source, recipe, Layout::Inline).sites().iter().map(letter).collect()
}

#[test]
fn each_mode_has_its_sites() {
    let source = "import 'a'; b(); async function f() { c(); if (d) { await e(); throw g; } return h.then(i); }";
    for (mode, expected) in
        [(Mode::Natural, "AT"), (Mode::Light, "PEAT"), (Mode::Medium, "PPESSAT"), (Mode::Hardcore, "PPESSASST")]
    {
        assert_eq!(letters("a.mjs", source, &in_mode(mode)), expected, "{mode:?}");
    }
}

#[test]
fn a_function_that_may_return_a_promise_has_not_finished_at_once() {
    for (source, may) in [
        ("async function f(row) { rows.push(row); }", false),
        ("async function f(row) { const saved = { ...row }; rows.push(() => { return g(); }); return saved; }", false),
        ("f = async (row) => (row ? Promise.resolve(row) : JSON.parse(rows.length))", false),
        ("async function f(task) { running.add(task); return new Promise(task); }", true),
        ("async function f(task) { const result = task(); return result; }", true),
        ("f = async () => this.pending ?? null", true),
    ] {
        let survey = survey("a.js", source, &in_mode(Mode::Light), Layout::Inline);
        assert_eq!(survey.sites()[0].returns_a_promise, may, "{source}");
    }
}

#[test]
fn sites_are_where_a_delay_means_something() {
    let cases = [
        ("arrow body", "f = async () => await a()", "EA"),
        ("a lazy import", "a = lazy(() => import('a')); b = lazy(() => import('b').then(c))", "TT"),
        ("for await", "async function f() { for await (a of b) c() }", "EA"),
        ("switch", "async function f() { switch (a) { case 1: b(); break; } }", "ESS"),
        ("sync inside async", "async function f() { a(() => { b(); }); class C { static { d(); } } }", "ES"),
        ("generator", "async function* f() { await a(); }", "A"),
        ("a plain yield", "async function f() { await null; await Promise.resolve(); }", "ES"),
        ("a lock's queue", "async function f() { await new Promise((r) => queue.push(r)); }", "E"),
        ("a timer", "async function f() { await new Promise((r) => setTimeout(r)); }", "EA"),
        ("handed on too", "async function f() { const p = a(); b(p); await p; }", "EASS"),
        ("missing await", "async function save() { return a(); }\nsave();", "U"),
        ("dropped on purpose", "async function save() { a(); }\nvoid save(); save().catch(b);", "E"),
        ("forEach", "a.forEach(async (b) => { c(b); });", "U"),
        ("mock factory", "jest.mock('a', () => ({ b: async () => { await c(); } }));", ""),
        (
            "sent to a page",
            "const f = async () => { await a(); }; page.evaluate(f); page.$eval('b', async () => { await c(); });",
            "",
        ),
        ("sent by a helper", "function send(f) { run(`(${f})()`); } send(async () => { await a(); });", ""),
        ("ignored line", "async function f() {\n// flake-monster-ignore-next-line\nawait a();\nawait b();\n}", "SA"),
        ("ignored function", "// flake-monster-ignore-next-line\nasync function f() {\nawait a();\n}", ""),
    ];
    for (name, source, expected) in cases {
        assert_eq!(letters("a.js", source, &Recipe::default()), expected, "{name}");
    }
}

#[test]
fn the_skip_settings_stop_forced_delays() {
    let source = "async function* f() { try { a(); } finally { b(); } }";
    let recipe = |skip_try_catch| Recipe { skip_try_catch, skip_generators: false, ..Recipe::default() };
    assert_eq!([letters("a.js", source, &recipe(false)), letters("a.js", source, &recipe(true))], ["ESS", "E"]);
}

const STATEMENTS: &[&str] = &[
    "await a()",
    "await(b||c)",
    "await[d]",
    ";[e] = await f",
    ";(g || h).then(i).then(j)",
    "// @ts-ignore\nk()",
    "/* é */ l()",
    "if (m) { await n } else o()",
    "switch (p) { case q: r(); default: }",
    "s = async () => ({ t: await u })",
    "v(async () => {})",
    "for await (const w of x) y()",
    "z = `${await a}`",
    "try { b() } catch { c() }",
    "new Promise((r) => { d = r })",
    "do { e() } while (f)",
    "g(async () => {\n})",
    "h = /'/",
    "i++",
    "label: for (;;) break label",
    "j = async function* () { yield await k }",
];

fn program() -> impl Strategy<Value = String> {
    let separator = prop::sample::select(&["\n", ";", ";\n  ", "\r\n\t", " // note\n"][..]);
    let statements = prop::collection::vec((prop::sample::select(STATEMENTS), separator), 1..8);
    (statements, prop::sample::select(&["", "\u{feff}", "#!/bin/node\n", "'use strict'\n"][..]), any::<bool>())
        .prop_map(|(statements, head, ends)| {
            let body: String =
                statements.iter().map(|(statement, separator)| format!("{statement}{separator}")).collect();
            format!("{head}async function main() {{\n{body}}}{}", if ends { "\n" } else { "" })
        })
}

proptest! {
    #![proptest_config(crate::seeded(300))]

    #[test]
    fn removing_our_text_gives_back_the_original_bytes(source in program(), typescript: bool, inline: bool) {
        let (path, dialect) = if typescript { ("a.mts", Dialect::TypeScript) } else { ("a.mjs", Dialect::JavaScript) };
        let layout = if inline { Layout::Inline } else { Layout::OwnLines };
        let injected = survey(path, &source, &in_mode(Mode::Hardcore), layout).render(source.as_bytes(), &|_| Fill::Delay(7), "{}").unwrap();
        prop_assert!(with_deep_stack(|| syntax::parse(&injected, dialect).is_ok()));
        let stripped = stamp::strip(&injected, dialect);
        prop_assert_eq!(String::from_utf8(stripped).unwrap(), source);
    }

    #[test]
    fn an_edit_elsewhere_moves_no_site(source in program(), other in program()) {
        let source = source.replace("#!/bin/node\n", "").replace('\u{feff}', "");
        let keys = |text: &str| survey("a.js", text, &Recipe::default(), Layout::Inline).sites().iter().map(|site| site.key).collect::<Vec<_>>();
        let edited = format!("{}\n{source}", other.replace("main", "other"));
        prop_assert!(keys(&edited).ends_with(&keys(&source)));
    }
}
