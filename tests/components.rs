//! Vue, Svelte and Flow files take delays, and give them back after their formatter.

mod common;

use common::Project;

const LOAD: &str = "const load = async (id) => {\n  view.user = await find(id)\n  done()\n}\n";

fn samples() -> Vec<(&'static str, String)> {
    let markup = "<p title=\"it's\">await __FlakeMonster__(1); `</p>";
    vec![
        ("a.vue", format!("<template>{markup}</template>\n<script lang=\"ts\">\n{LOAD}</script>\n<script setup lang=\"ts\">\nawait first()\n{LOAD}</script>\n")),
        ("crlf.vue", format!("\u{feff}<script>\n{LOAD}</script>\n").replace('\n', "\r\n")),
        ("line.vue", "<script> export default { async created() { await a(); } }; // the end</script>".into()),
        ("a.svelte", format!("<script module>\n{LOAD}</script>\n\n<script>\n{}  </script>\n\n{{#if a}}{markup}{{/if}}", LOAD.replace("load", "other"))),
        ("flow.js", "// @flow\nopaque type Id = string\nexport async function load(id: ?Id): Promise<{| a: 1 |}> {\n  return (await this.find<Id>((id: any)): any)\n}\n".into()),
    ]
}

fn project() -> Project {
    let project = Project::new(&[("package.json", "{}")]).with_tools();
    samples().iter().for_each(|(path, text)| project.write(path, text));
    project
}

#[test]
fn every_byte_comes_back_with_or_without_the_journal() {
    for forget in ["true", "rm -r .flake-monster"] {
        let project = project();
        let before = project.snapshot();
        project.run(&["inject", "--mode", "hardcore"]).exits(0);
        assert!(samples().iter().all(|(path, _)| project.read(path).contains("function __FlakeMonster__")));
        project.shell(&format!("{forget} && flake-monster restore")).exits(0);
        assert_eq!(project.snapshot(), before, "{forget}");
    }
}

#[test]
fn a_formatter_leaves_what_it_would_have_without_the_delays() {
    const FORMAT: &str = "prettier --plugin prettier-plugin-svelte --write '*.{vue,svelte,js}'";
    let formatted = project();
    formatted.shell(FORMAT).exits(0);
    let during_a_run = format!("flake-monster test --runs 1 --cmd \"! grep -q jt92 a.vue || {FORMAT}\"; true");
    for line in [format!("flake-monster inject && {FORMAT} && flake-monster restore"), during_a_run] {
        let project = project();
        project.shell(&line).exits(0);
        assert!(samples().iter().all(|(path, _)| !project.read(path).contains("jt92")), "{line}");
        project.shell(FORMAT).exits(0);
        for (path, _) in samples() {
            assert_eq!(project.read(path), formatted.read(path), "{line}");
        }
    }
}
