//! Proves a splice: parse the result, drop our nodes, and it must print the same as the original.

use swc_common::{EqIgnoreSpan, SourceMap, sync::Lrc, util::take::Take};
use swc_ecma_ast::{Decl, Expr, ModuleItem, Program, Stmt};
use swc_ecma_codegen::{Config, Emitter, Node, text_writer::JsWriter};
use swc_ecma_visit::{VisitMut, VisitMutWith};

use crate::{
    model::NAME,
    syntax::{self, Dialect},
};

pub fn same_without_ours(original: Program, spliced: &[u8], dialect: Dialect) -> Result<(), String> {
    let before = essence(original);
    let after = syntax::tree_unchecked(spliced, dialect).map(essence);
    // Equal trees print the same, and comparing them is much quicker.
    let same = after.is_ok_and(|after| after.eq_ignore_span(&before) || print(&after) == print(&before));
    if same { Ok(()) } else { Err("delays would change its meaning".into()) }
}

/// `node` on one line, without comments.
pub fn print(node: &impl Node) -> Vec<u8> {
    let mut text = Vec::new();
    let cm = Lrc::<SourceMap>::default();
    let wr = JsWriter::new(cm.clone(), "\n", &mut text, None);
    let printed = node.emit_with(&mut Emitter { cfg: Config::default().with_minify(true), cm, comments: None, wr });
    printed.expect("writing to memory does not fail");
    text
}

fn essence(mut program: Program) -> Program {
    program.visit_mut_with(&mut Dropper);
    program
}

struct Dropper;

fn is_our_call(expr: &Expr, arguments: std::ops::Range<usize>) -> bool {
    expr.as_call().is_some_and(|call| {
        arguments.contains(&call.args.len()) && call.callee.as_expr().is_some_and(|callee| callee.is_ident_ref_to(NAME))
    })
}

/// Empty statements go too: a delay above a leading `;` leaves one.
fn is_ours(statement: &Stmt) -> bool {
    match statement {
        Stmt::Empty(_) => true,
        Stmt::Decl(Decl::Fn(own)) => own.ident.sym == NAME,
        Stmt::Expr(one) => one.expr.as_await_expr().is_some_and(|awaited| is_our_call(&awaited.arg, 0..2)),
        Stmt::If(one) => is_our_call(&one.test, 1..2) && one.alt.is_none() && is_ours(&one.cons),
        _ => false,
    }
}

impl VisitMut for Dropper {
    fn visit_mut_stmts(&mut self, list: &mut Vec<Stmt>) {
        list.retain(|statement| !is_ours(statement));
        list.visit_mut_children_with(self);
    }

    fn visit_mut_module_items(&mut self, list: &mut Vec<ModuleItem>) {
        list.retain(|item| !item.as_stmt().is_some_and(is_ours));
        list.visit_mut_children_with(self);
    }

    fn visit_mut_expr(&mut self, expr: &mut Expr) {
        while is_our_call(expr, 2..3)
            && let Expr::Call(call) = expr
        {
            *expr = *call.args[1].expr.take();
        }
        expr.visit_mut_children_with(self);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_splice_that_changes_the_meaning_is_refused() {
        let holds = |spliced: &str| {
            let original = syntax::parse(b"async function f() { if (a) b(); }", Dialect::JavaScript).unwrap().program;
            same_without_ours(original, spliced.replace('W', NAME).as_bytes(), Dialect::JavaScript).is_ok()
        };
        assert!(holds("async function f() { await W(1); if (a) b(); }"));
        assert!(!holds("async function f() { if (a) await W(1); b(); }"));
    }
}
