//! Tells whether an async function has finished by the time it returns. One that returns a promise has not: its start
//! is synchronous by the rules of the language, and a caller may count on that.

use std::collections::HashSet;

use swc_ecma_ast::{ArrowExpr, Expr, Function, MemberProp, ReturnStmt, VarDeclarator};
use swc_ecma_visit::{Visit, VisitWith};

use super::names;

/// No function of these gives a promise.
const SYNCHRONOUS: [&str; 7] = ["Array", "Boolean", "JSON", "Math", "Number", "Object", "String"];
const SYNCHRONOUS_FUNCTIONS: [&str; 4] = ["structuredClone", "Boolean", "Number", "String"];

/// `parameters` are taken for plain values, as they are when a mock gives back what it was given.
pub fn may_return_a_promise<'a>(parameters: impl Iterator<Item = &'a str>, body: &impl VisitWith<Returns>) -> bool {
    let mut returns = Returns { plain: parameters.map(String::from).collect(), found: false };
    body.visit_with(&mut returns);
    returns.found
}

pub fn may_be_a_promise<'a>(parameters: impl Iterator<Item = &'a str>, value: &Expr) -> bool {
    !Returns { plain: parameters.map(String::from).collect(), found: false }.is_plain(value)
}

pub struct Returns {
    /// The variables that are known to hold no promise.
    plain: HashSet<String>,
    found: bool,
}

impl Returns {
    fn is_plain(&self, value: &Expr) -> bool {
        match names::bare(value) {
            Expr::Lit(_) | Expr::Tpl(_) | Expr::Object(_) | Expr::Array(_) | Expr::Unary(_) | Expr::Update(_) => true,
            Expr::Arrow(_) | Expr::Fn(_) | Expr::This(_) => true,
            Expr::Ident(name) => name.sym == "undefined" || self.plain.contains(&*name.sym),
            Expr::Bin(both) => !both.op.may_short_circuit() || self.is_plain(&both.left) && self.is_plain(&both.right),
            Expr::Cond(choice) => self.is_plain(&choice.cons) && self.is_plain(&choice.alt),
            Expr::Assign(assign) => self.is_plain(&assign.right),
            Expr::Member(member) => {
                matches!(&member.prop, MemberProp::Ident(name) if ["id", "length", "size"].contains(&&*name.sym))
            }
            Expr::New(new) => new.callee.as_ident().is_some_and(|name| !name.sym.contains("Promise")),
            Expr::Call(call) => match names::of_call(call) {
                ("Promise", "resolve") => call.args.iter().all(|argument| self.is_plain(&argument.expr)),
                ("", function) => SYNCHRONOUS_FUNCTIONS.contains(&function),
                (object, _) => SYNCHRONOUS.contains(&object),
            },
            _ => false,
        }
    }
}

impl Visit for Returns {
    fn visit_var_declarator(&mut self, variable: &VarDeclarator) {
        let is_plain = variable.init.as_ref().is_some_and(|value| self.is_plain(value));
        self.plain.extend(variable.name.as_ident().filter(|_| is_plain).map(|name| name.sym.to_string()));
    }

    fn visit_return_stmt(&mut self, statement: &ReturnStmt) {
        self.found |= statement.arg.as_ref().is_some_and(|value| !self.is_plain(value));
    }

    fn visit_function(&mut self, _: &Function) {}

    fn visit_arrow_expr(&mut self, _: &ArrowExpr) {}
}
