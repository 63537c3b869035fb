//! Prints `runtime/engine/`, which `build.rs` has joined, as the one-line function that each injected file gets.

use std::{collections::HashMap, sync::LazyLock};

use swc_common::DUMMY_SP;
use swc_ecma_ast::{
    ArrowExpr, BindingIdent, Decl, Ident, KeyValueProp, Prop, Stmt, TsKeywordType, TsKeywordTypeKind, TsTypeAnn,
};
use swc_ecma_visit::{VisitMut, VisitMutWith};

use super::proof;
use crate::{
    model::NAME,
    syntax::{self, Dialect},
};

/// Stands in for the function while a splice is proved.
pub const STUB: &str = "function __FlakeMonster__(){}";

pub fn function(dialect: Dialect, hides_global: bool, plan: &str) -> String {
    static PLAIN: LazyLock<String> = LazyLock::new(|| format!("function {NAME}(tag,...rest){}", body(false)));
    // A rest parameter keeps `undefined` in T, which an optional one would take out.
    static TYPED: LazyLock<String> =
        LazyLock::new(|| format!("function {NAME}<T=any>(tag?:any,...rest:T[]):T{}", body(true)));
    let text = if dialect == Dialect::JavaScript { &PLAIN } else { &TYPED };
    let global = if hides_global { "(()=>{}).constructor(\"return this\")()" } else { "globalThis" };
    text.replacen("globalThis", global, 1).replacen("__FlakeMonsterPlan__", plan, 1)
}

fn body(typed: bool) -> String {
    let joined = include_bytes!(concat!(env!("OUT_DIR"), "/delay_function.js"));
    let parsed = syntax::parse_unchecked(joined, Dialect::JavaScript);
    let declaration = parsed.ok().and_then(|parsed| parsed.program.script()?.body.pop()?.decl()?.fn_decl());
    let mut body = declaration.and_then(|own| own.function.body).expect("the engine is one function");
    body.visit_mut_with(&mut Shorten::default());
    if typed {
        body.visit_mut_with(&mut Annotate);
    }
    String::from_utf8_lossy(&proof::print(&body)).into_owned()
}

/// Gives each variable a short name, since every injected file carries the function. Equal names stay equal
/// and different ones stay different, so scopes need no analysis.
#[derive(Default)]
struct Shorten(HashMap<String, String>);

/// The names that are declared outside the function's body.
const OUTER_NAMES: [&str; 4] = ["tag", "rest", "globalThis", "__FlakeMonsterPlan__"];
const LETTERS: &[u8] = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";

impl VisitMut for Shorten {
    fn visit_mut_ident(&mut self, name: &mut Ident) {
        if OUTER_NAMES.contains(&name.sym.as_str()) {
            return;
        }
        // One letter, then a letter and a number: none of them is a keyword.
        let (round, letter) = (self.0.len() / LETTERS.len(), char::from(LETTERS[self.0.len() % LETTERS.len()]));
        let fresh = || if round == 0 { letter.to_string() } else { format!("{letter}{round}") };
        name.sym = self.0.entry(name.sym.to_string()).or_insert_with(fresh).as_str().into();
    }

    /// Neighbouring declarations share one `const` or `let`.
    fn visit_mut_stmts(&mut self, statements: &mut Vec<Stmt>) {
        statements.dedup_by(|next, last| match (last, next) {
            (Stmt::Decl(Decl::Var(last)), Stmt::Decl(Decl::Var(next))) if last.kind == next.kind => {
                last.decls.append(&mut next.decls);
                true
            }
            _ => false,
        });
        statements.visit_mut_children_with(self);
    }

    fn visit_mut_prop(&mut self, prop: &mut Prop) {
        if let Prop::Shorthand(name) = prop {
            *prop = KeyValueProp { key: name.clone().into(), value: name.clone().into() }.into();
        }
        prop.visit_mut_children_with(self);
    }
}

/// Types everything as `any`, so that the function passes `tsc --strict` however it is reflowed.
struct Annotate;

fn any() -> Option<Box<TsTypeAnn>> {
    let keyword = TsKeywordType { span: DUMMY_SP, kind: TsKeywordTypeKind::TsAnyKeyword };
    Some(Box::new(TsTypeAnn { span: DUMMY_SP, type_ann: Box::new(keyword.into()) }))
}

impl VisitMut for Annotate {
    fn visit_mut_binding_ident(&mut self, binding: &mut BindingIdent) {
        binding.type_ann = any();
    }

    fn visit_mut_simple_assign_target(&mut self, target: &mut swc_ecma_ast::SimpleAssignTarget) {
        if !target.is_ident() {
            target.visit_mut_children_with(self);
        }
    }

    fn visit_mut_arrow_expr(&mut self, arrow: &mut ArrowExpr) {
        arrow.return_type = any();
        arrow.visit_mut_children_with(self);
    }
}
