//! Tells a wait for an operation, which can be slow, from one that cannot.

use swc_ecma_ast::{ArrayLit, AssignExpr, CallExpr, Expr, Lit, NewExpr, ObjectLit, Pat, UnaryOp};
use swc_ecma_visit::{Visit, VisitWith};

use super::names;

/// Whether `await expr` only yields to other microtasks, or waits for another part of the program.
pub fn is_no_operation(expr: &Expr) -> bool {
    match names::bare(expr) {
        Expr::Lit(Lit::Null(_)) => true,
        Expr::Lit(Lit::Num(number)) => number.value == 0.0,
        Expr::Ident(name) => name.sym == "undefined",
        Expr::Unary(unary) => unary.op == UnaryOp::Void,
        other => is_hand_off(other),
    }
}

pub fn is_import(expr: &Expr) -> bool {
    names::bare(expr).as_call().is_some_and(|call| call.callee.is_import())
}

/// Whether `expr` makes a promise that the program settles itself: `Promise.resolve()`, or a
/// `new Promise` that puts its `resolve` away for later, as locks and queues do.
pub fn is_hand_off(expr: &Expr) -> bool {
    match expr {
        Expr::Call(call) => names::of_call(call) == ("Promise", "resolve") && call.args.is_empty(),
        Expr::New(new) => stores_resolve(new).unwrap_or(false),
        _ => false,
    }
}

fn stores_resolve(new: &NewExpr) -> Option<bool> {
    let executor = names::bare(&new.args.as_ref()?.first().filter(|_| new.callee.is_ident_ref_to("Promise"))?.expr);
    let parameter: &Pat = match executor {
        Expr::Arrow(arrow) => arrow.params.first()?,
        Expr::Fn(own) => &own.function.params.first()?.pat,
        _ => return None,
    };
    let mut finder = Storing { resolve: &parameter.as_ident()?.sym, found: false };
    executor.visit_with(&mut finder);
    Some(finder.found)
}

struct Storing<'a> {
    resolve: &'a str,
    found: bool,
}

impl Visit for Storing<'_> {
    fn visit_assign_expr(&mut self, assign: &AssignExpr) {
        let target = assign.left.as_simple().and_then(|simple| simple.as_member());
        let is_handler =
            target.and_then(|member| names::of_member(&member.prop)).is_some_and(|name| name.starts_with("on"));
        self.found |= !is_handler && names::bare(&assign.right).is_ident_ref_to(self.resolve);
        assign.visit_children_with(self);
    }

    fn visit_call_expr(&mut self, call: &CallExpr) {
        let stores = matches!(names::of_call(call).1, "push" | "unshift" | "enqueue" | "add" | "set" | "splice");
        self.found |= stores && names::uses(&call.args, self.resolve);
        call.visit_children_with(self);
    }

    fn visit_object_lit(&mut self, object: &ObjectLit) {
        let mut properties = object.props.iter().filter_map(|one| one.as_prop());
        self.found |= properties.any(|one| one.as_shorthand().is_some_and(|name| name.sym == self.resolve));
        object.visit_children_with(self);
    }

    fn visit_array_lit(&mut self, array: &ArrayLit) {
        self.found |= array.elems.iter().flatten().any(|one| one.expr.is_ident_ref_to(self.resolve));
        array.visit_children_with(self);
    }
}
