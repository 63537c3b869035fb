use proptest::prelude::*;

use super::*;

/// `W` stands for our name and `§` for a stamp.
fn spell(text: &str) -> String {
    text.replace('W', NAME).replace('§', STAMP)
}

fn stripped(text: &str) -> (String, usize) {
    let result = strip(spell(text).as_bytes(), Dialect::TypeScript);
    let remaining = traces(&result, Dialect::TypeScript).len();
    (String::from_utf8(result).unwrap(), remaining)
}

#[test]
fn our_text_comes_out_as_formatters_leave_it() {
    let cases = [
        ("own lines", "{\n  §\n  await W(3);\n  a();\n}", "{\n  a();\n}"),
        ("one line", "{\n  § await W(3);\n  a();\n}", "{\n  a();\n}"),
        ("shared line", "{ § await W(3); a(); }", "{ a(); }"),
        ("reflowed", "{\n§\nawait W(\n  3,\n)\n;[a] = b\n}", "{\n;[a] = b\n}"),
        ("conditional", "{ § if (W(\"f1\")) await W(); a() }", "{ a() }"),
        ("curly added", "{\nif (W('f1')) {\n  await W();\n}\na()\n}", "{\na()\n}"),
        ("case label", "switch (a) { case b.c: § await W(3); d() }", "switch (a) { case b.c: d() }"),
        ("user's comment", "{\nawait W(3); // mine\n}", "{\n// mine\n}"),
        ("neighbours kept apart", "a()\nawait W(3);\n[b] = c", "a()\n;\n[b] = c"),
        ("dropped parentheses", "await W('a1', a || b)", "await (a || b)"),
        ("a function called as", "await W('a1', as(b))", "await as(b)"),
        ("cast", "await W('a1', a as B)", "await (a as B)"),
        ("type arguments", "await W('a1', get<A, B>(c)!)", "await get<A, B>(c)!"),
        ("trailing comma", "await W(\n  'a1',\n  get(),\n);", "await get();"),
        ("nested", "W('t1', W('t2', a).then(b)).then(c)", "a.then(b).then(c)"),
        ("awaited receiver", "W('t1', await a).then(b)", "(await a).then(b)"),
        ("lost semicolon", "a()\nW('t1', (async () => {})()).then(b)", "a()\n;(async () => {})().then(b)"),
        ("body of an if", "if (a)\n  W('t1', b || c).then(d)", "if (a)\n  (b || c).then(d)"),
        ("object body", "f = async () => W(await W(3), { a })", "f = async () => ({ a })"),
        ("comment in a wrapper", "return W(\n't1',\n// why\na).then(b)", "return (// why\na).then(b)"),
        ("does not compile", "{ ((\n§\nawait W(3);\n'await W(3);'", "{ ((\nawait W(3);\n'await W(3);'"),
        (
            "FlakeMonster's",
            "import { W } from '../flake-monster.runtime.js';\n/* @flake-monster[jt92-se2j!] v1 id=a seed=9 */\nawait W.delay({\n a: 1,\n});\nb();\n",
            "b();\n",
        ),
    ];
    for (name, text, expected) in cases {
        assert_eq!(stripped(text).0, spell(expected), "{name}");
    }
}

#[test]
fn a_delay_after_a_do_while_is_a_statement_and_one_after_a_while_is_a_body() {
    let whole_statements = [
        "do { a() } while (b)",
        "do await a();\nwhile (b)",
        "do a()\nwhile (b)",
        "do; while (b)",
        "do if (a) { b() } else { c() } while (d)",
        "do try { a() } finally { b() } while (c)",
        "do while (a) b(); while (c)",
        "do again: while (a) b(); while (c)",
        "do do a(); while (b)\nwhile (c)",
        "do a.do\nwhile (b)",
    ];
    for before in whole_statements {
        assert_eq!(stripped(&format!("{before}\n§\nawait W(1)\nz()")), (format!("{before}\nz()"), 0));
    }
    for before in ["while (a)", "do a(); while (b)\nwhile (c)", "a.do();\nwhile (b)", "do if (a) while (b)"] {
        let text = format!("{before}\nawait W(1)\nwhile (z);");
        assert_eq!(stripped(&text), (spell(&text), 1));
    }
}

#[test]
fn look_alikes_are_the_users() {
    for text in [
        "a = '§ await W(1);'",
        "a = `\n§\nawait W(1);\n${b}`",
        "a = /await W(1);/",
        "// §\n// await W(1);",
        "await a.W(1); await myW(1); b = { W: 1 }",
        "const W = (n) => n;\nawait W(1);",
    ] {
        assert_eq!(stripped(text), (spell(text), 0));
    }
}

#[test]
fn what_cannot_be_separated_stays_and_is_counted() {
    for text in ["if (a)\n  await W(1);\nb();", "const a = await W(1);", "await W(cost());", "a = b ? c :\nawait W(1);"]
    {
        assert_eq!(stripped(text), (spell(text), 1));
    }
}

const PIECES: &[&str] = &[
    "W",
    "W(",
    "W('a1',",
    "await ",
    "§",
    RUNTIME_STAMP,
    "function ",
    "import {",
    "}",
    "{",
    "(",
    ")",
    ")",
    "[",
    "]",
    "if (",
    ",",
    ";",
    "\n",
    "\r\n",
    " ",
    "'",
    "`",
    "${",
    "/",
    "/*",
    "*/",
    "//",
    "\\",
    "<",
    ">",
    "=>",
    ".delay",
    ".then",
    "case ",
    "do ",
    "while (",
    ":",
    "3",
    "é",
    MARK,
];

proptest! {
    #![proptest_config(crate::seeded(2000))]

    #[test]
    fn no_jumble_panics_or_loses_the_users_last_line(pieces in prop::collection::vec(prop::sample::select(PIECES), 0..30)) {
        let text = format!("{}\n;mine", pieces.concat());
        prop_assert!(stripped(&text).0.ends_with(";mine"));
    }
}
