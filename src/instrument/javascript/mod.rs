//! JavaScript, TypeScript and the scripts of components. swc finds byte offsets and we splice, so all other bytes survive.

mod anchor;
mod dropped;
mod exempt;
mod names;
mod proof;
mod results;
mod runtime;
mod sharing;
mod sites;
mod splice;
mod statements;
mod waits;

use std::ops::RangeInclusive;

use swc_ecma_ast::Program;

use super::{DroppedCall, Fill, Language, Layout, Source, Survey};
use crate::{
    model::{NAME, Recipe, Site, TopLevel},
    syntax::{self, Dialect, Lines, Script},
};
use splice::Spot;

const IGNORE_FILE: &str = "flake-monster-ignore-file";

pub struct JavaScript;

impl Language for JavaScript {
    fn handles(&self, path: &str) -> bool {
        Dialect::of_any(path).is_some() && ![".d.ts", ".d.mts", ".d.cts"].iter().any(|ending| path.ends_with(ending))
    }

    fn is_incidental(&self, path: &str) -> bool {
        let name = path.rsplit('/').next().unwrap_or(path).to_lowercase();
        let parts: Vec<_> = name.split('.').collect();
        let inner = &parts[1..parts.len() - 1];
        name.starts_with('.')
            || name == crate::stamp::LEGACY_RUNTIME
            || inner.iter().any(|part| matches!(*part, "min" | "config" | "conf"))
            || matches!(parts[0], "gulpfile" | "gruntfile" | "setuptests")
            || matches!(parts[0], "jest" | "vitest") && !inner.is_empty()
    }

    fn survey(&self, source: &Source, recipe: &Recipe, layout: Layout) -> Result<Box<dyn Survey>, String> {
        let dialect = Dialect::of_any(source.path).ok_or("it is not JavaScript")?;
        let lines = Lines::new(source.bytes);
        let mut file = File { layout, ..File::default() };
        if dialect != Dialect::Component {
            file.add(source, Script { range: 0..source.bytes.len(), dialect }, &lines, recipe)?;
            return Ok(Box::new(file));
        }
        // The framework's compiler gives a top-level `await` a meaning of its own.
        let recipe = Recipe { top_level: TopLevel::Off, ..recipe.clone() };
        for (index, script) in syntax::scripts(source.bytes).into_iter().enumerate() {
            let path = format!("{}{}", source.path, "#".repeat(index));
            let alone = Source { path: &path, bytes: &script.alone(source.bytes), ..*source };
            file.add(&alone, script, &lines, &recipe)?;
        }
        Ok(Box::new(file))
    }

    fn dropped_calls(&self, path: &str, bytes: &[u8]) -> Vec<DroppedCall> {
        let parsed = Dialect::of(path).and_then(|dialect| syntax::parse(bytes, dialect).ok());
        parsed.map(|parsed| dropped::calls(&parsed.program, &Lines::new(bytes))).unwrap_or_default()
    }
}

/// Top-level `await` breaks whatever ends up as CommonJS, so `auto` follows Node's own rule.
fn wants_top_level(source: &Source, program: &Program, choice: TopLevel) -> bool {
    let ending = |endings: [&str; 2]| endings.iter().any(|ending| source.path.ends_with(ending));
    let module_syntax = program.as_module().is_some_and(|module| module.body.iter().any(|item| item.is_module_decl()));
    // To TypeScript, a file with no import or export is a script whatever its package says.
    let by_package = source.in_module_package && (module_syntax || ending([".js", ".jsx"]));
    let es_module = ending([".mjs", ".mts"]) || by_package;
    !ending([".cjs", ".cts"])
        && match choice {
            TopLevel::Off => false,
            TopLevel::Auto => es_module,
            TopLevel::On => es_module || module_syntax,
        }
}

#[derive(Default)]
struct File {
    layout: Layout,
    /// Each with whether it hides `globalThis`.
    scripts: Vec<(Script, bool)>,
    sites: Vec<Site>,
    spots: Vec<Spot>,
    ignored: Vec<RangeInclusive<u32>>,
    dropped: Vec<DroppedCall>,
}

impl File {
    /// `source` holds `script` and nothing else.
    fn add(&mut self, source: &Source, script: Script, lines: &Lines, recipe: &Recipe) -> Result<(), String> {
        let parsed = syntax::parse(source.bytes, script.dialect).map_err(|refusal| refusal.to_string())?;
        if parsed.comments.iter().any(|comment| anchor::opens_with(&source.bytes[comment.clone()], IGNORE_FILE)) {
            return Err(format!("it has a {IGNORE_FILE} comment"));
        }
        let top_level = wants_top_level(source, &parsed.program, recipe.top_level);
        let (sites, spots, ignored) = sites::collect(source, &parsed, lines, recipe, top_level);
        self.dropped.extend(dropped::calls(&parsed.program, lines));
        self.ignored.extend(ignored);
        self.scripts.push((script.clone(), names::declares_at_top(&parsed.program, "globalThis")));
        if spots.is_empty() {
            return Ok(());
        }
        if memchr::memmem::find(source.bytes, NAME.as_bytes()).is_some() && names::uses(&parsed.program, NAME) {
            return Err(format!("it has a {NAME} of its own"));
        }
        let stub = [(script.range, runtime::STUB.into())];
        let trial = splice::apply(source.bytes, &spots, self.layout, &|_| Fill::Delay(1), &sites, &stub);
        proof::same_without_ours(parsed.program, &trial.unwrap_or_default(), script.dialect)?;
        let earlier = self.sites.len();
        self.spots.extend(spots.into_iter().map(|spot| Spot { site: spot.site.map(|index| earlier + index), ..spot }));
        self.sites.extend(sites);
        Ok(())
    }
}

impl Survey for File {
    fn sites(&self) -> &[Site] {
        &self.sites
    }

    fn dropped_calls(&self) -> &[DroppedCall] {
        &self.dropped
    }

    fn ignored_lines(&self) -> &[RangeInclusive<u32>] {
        &self.ignored
    }

    fn mark_unawaited(&mut self, dropped: &dyn Fn(&str) -> bool) {
        let mut sites = Vec::new();
        self.spots.retain_mut(|spot| {
            let Some(index) = spot.site else { return true };
            let site = &self.sites[index];
            let unawaited = site.waitless && dropped(&site.function);
            let keep = unawaited || !spot.only_if_unawaited;
            spot.site = Some(sites.len());
            sites.extend(keep.then(|| Site { unawaited, ..site.clone() }));
            keep
        });
        self.sites = sites;
    }

    fn render(&self, source: &[u8], fill: &dyn Fn(&Site) -> Fill, plan: &str) -> Option<Vec<u8>> {
        if self.spots.is_empty() {
            return None;
        }
        let function = |(script, hides_global): &(Script, bool)| {
            (script.range.clone(), runtime::function(script.dialect, *hides_global, plan))
        };
        let functions: Vec<_> = self.scripts.iter().map(function).collect();
        splice::apply(source, &self.spots, self.layout, fill, &self.sites, &functions)
    }
}

#[cfg(test)]
mod tests;
