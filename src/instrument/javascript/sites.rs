//! Walks a file and lists every place that a delay can go.

use std::{
    collections::{HashMap, HashSet},
    ops::{Range, RangeInclusive},
};

use swc_common::Spanned;
use swc_ecma_ast::*;
use swc_ecma_visit::{Visit, VisitWith};

use super::{
    Source, anchor,
    dropped::FOR_EACH_CALLBACK,
    exempt::Exempt,
    names, results, sharing,
    splice::{Form, Spot, Wait},
    statements::Listed,
    waits,
};
use crate::{
    model::{Mode, Recipe, Site, SiteKey, SiteKind},
    syntax::{Lines, Parsed, range_of},
};

const IGNORE_NEXT_LINE: &str = "flake-monster-ignore-next-line";

/// The sites, their spots in the text, and the lines that the user asks us to leave alone.
pub fn collect(
    source: &Source,
    parsed: &Parsed,
    lines: &Lines,
    recipe: &Recipe,
    top_level: bool,
) -> (Vec<Site>, Vec<Spot>, Vec<RangeInclusive<u32>>) {
    let asks = parsed
        .comments
        .iter()
        .filter(|comment| anchor::opens_with(&source.bytes[(*comment).clone()], IGNORE_NEXT_LINE));
    let mut walker = Walker {
        source,
        parsed,
        recipe,
        lines,
        ignored: asks.map(|comment| line_of_next_code(source.bytes, parsed, lines, comment.end)).collect(),
        passed_over: Vec::new(),
        exempt: Exempt::find(&parsed.program),
        scope: Scope { name: "<module>".into(), yields: top_level, ..Scope::default() },
        label: None,
        found: Vec::new(),
    };
    parsed.program.visit_with(&mut walker);

    let mut offsets: Vec<usize> = walker.found.iter().map(|(.., offset)| *offset).collect();
    offsets.sort_unstable();
    let places: HashMap<usize, (u32, u32)> = offsets.iter().copied().zip(lines.locate_all(&offsets)).collect();
    let (mut sites, mut spots) = (Vec::new(), Vec::new());
    for (spot, site, offset) in walker.found {
        spots.push(Spot { site: site.is_some().then_some(sites.len()), ..spot });
        let (line, column) = places[&offset];
        sites.extend(site.map(|site| Site { line, column, ..site }));
    }
    (sites, spots, walker.passed_over)
}

fn line_of_next_code(source: &[u8], parsed: &Parsed, lines: &Lines, mut at: usize) -> u32 {
    loop {
        at = source.len() - source[at..].trim_ascii_start().len();
        match parsed.comments.binary_search_by_key(&at, |comment| comment.start) {
            Ok(index) => at = parsed.comments[index].end,
            Err(_) => return lines.line_of(at),
        }
    }
}

/// One function, or the module.
#[derive(Default)]
struct Scope {
    /// Unique in the file, and the same after an edit to any other function.
    identity: String,
    name: String,
    /// Whether forced delays may go here.
    yields: bool,
    /// How many natural and forced sites came before.
    positions: [u32; 2],
    inner_names: HashMap<String, u32>,
    /// Parameters, and variables that a call filled.
    fresh: HashSet<String>,
    /// Variables whose promise has other waiters, and those of them that are delayed where they are made.
    shared: HashSet<String>,
    delayed_at_birth: HashSet<String>,
    is_async: bool,
    waits: bool,
    returns_a_promise: bool,
}

/// What the code around the next function calls it.
struct Label {
    identity: String,
    name: Option<String>,
}

struct Walker<'a> {
    source: &'a Source<'a>,
    parsed: &'a Parsed,
    recipe: &'a Recipe,
    lines: &'a Lines<'a>,
    /// The lines that follow an ignore comment, and all the lines of the nodes that start on them.
    ignored: HashSet<u32>,
    passed_over: Vec<RangeInclusive<u32>>,
    exempt: Exempt,
    scope: Scope,
    label: Option<Label>,
    /// In the order of nesting, each with the offset that reports point at.
    found: Vec<(Spot, Option<Site>, usize)>,
}

impl Walker<'_> {
    fn is_ignored(&mut self, node: &impl Spanned) -> bool {
        let Range { start, end } = range_of(node);
        let ignored = !self.ignored.is_empty() && self.ignored.contains(&self.lines.line_of(start));
        self.passed_over.extend(ignored.then(|| self.lines.line_of(start)..=self.lines.line_of(end)));
        ignored
    }

    /// Positions count every possible site, so that a site keeps its key in every mode.
    fn next_site(&mut self, kind: SiteKind) -> Site {
        let position = &mut self.scope.positions[usize::from(kind.is_forced())];
        let key = SiteKey::new(self.source.path, &self.scope.identity, kind.is_forced(), *position);
        *position += 1;
        Site {
            key,
            kind,
            line: 0,
            column: 0,
            function: self.scope.name.clone(),
            waitless: false,
            unawaited: false,
            returns_a_promise: self.scope.returns_a_promise,
        }
    }

    fn add(&mut self, form: Form, site: Option<Site>, offset: usize) {
        self.found.push((Spot { form, site: None, only_if_unawaited: false }, site, offset));
    }

    /// Wraps inside any parentheses, which keeps them where a type comment or a keyword needs them.
    fn wrapped(expr: &Expr) -> Range<usize> {
        match expr {
            Expr::Paren(inner) => Self::wrapped(&inner.expr),
            Expr::Seq(sequence) => sequence.exprs.last().map_or(range_of(expr), |last| Self::wrapped(last)),
            _ => range_of(expr),
        }
    }

    fn natural(&mut self, kind: SiteKind, wait: Wait, value: &Expr, offset: usize) {
        if waits::is_no_operation(value) {
            return;
        }
        let stored = match names::bare(value) {
            Expr::Ident(name) if self.scope.delayed_at_birth.contains(&*name.sym) => return,
            Expr::Ident(name) => !self.scope.fresh.contains(&*name.sym),
            other => other.is_member(),
        };
        let wait = match wait {
            Wait::Await if stored => Wait::AwaitStored,
            Wait::Then if stored => Wait::ThenStored,
            other => other,
        };
        let site = self.next_site(kind);
        self.add(Form::Wrap(wait, Self::wrapped(value)), Some(site), offset);
    }

    fn statements<T: Listed + VisitWith<Self>>(&mut self, list: &[T], is_body: bool) {
        let in_module = self.scope.identity.is_empty();
        let (mut first, mut reachable) = (is_body, true);
        for (index, item) in list.iter().enumerate().skip_while(|(_, item)| is_body && item.is_directive()) {
            if self.is_ignored(item) {
                first = false;
                continue;
            }
            let continues_overloads = index > 0 && list[index - 1].is_overload();
            let entry = first && !in_module;
            if self.scope.yields && reachable && (entry || item.runs() && !continues_overloads) {
                let kind = if in_module {
                    SiteKind::TopLevel
                } else if first {
                    SiteKind::Entry
                } else {
                    SiteKind::Statement
                };
                let site = self.next_site(kind);
                let wanted = match self.recipe.mode {
                    Mode::Natural => false,
                    Mode::Light => first,
                    Mode::Medium => !item.leaves(),
                    Mode::Hardcore => true,
                };
                let spare = entry && self.recipe.mode == Mode::Medium;
                let at = anchor::before(
                    self.source.bytes,
                    &self.parsed.comments,
                    item.start(),
                    in_module && is_body && index == 0,
                );
                if let Some(at) = at.filter(|_| wanted || spare) {
                    self.found.push((
                        Spot { form: Form::Statement(at), site: None, only_if_unawaited: !wanted },
                        Some(site),
                        item.start(),
                    ));
                }
                first = false;
            }
            reachable &= !item.jumps();
            item.visit_with(self);
        }
    }

    fn body(&mut self, body: &FunctionBody) {
        let parameters = self.scope.fresh.iter().map(String::as_str);
        self.scope.returns_a_promise = self.scope.is_async && results::may_return_a_promise(parameters, body);
        if self.scope.yields && body.stmts.is_empty() && self.recipe.mode != Mode::Natural {
            let site = self.next_site(SiteKind::Entry);
            self.add(Form::EmptyBody(range_of(body)), Some(site), range_of(body).start);
        }
        if self.scope.is_async {
            self.scope.shared = sharing::variables(body);
        }
        self.statements(&body.stmts, true);
    }

    fn function(&mut self, is_async: bool, is_generator: bool, walk: impl FnOnce(&mut Self)) {
        let label = self.label.take().unwrap_or(Label { identity: String::new(), name: None });
        let twins = self.scope.inner_names.entry(label.identity.clone()).or_default();
        *twins += 1;
        let inner = Scope {
            identity: format!("{}/{}#{twins}", self.scope.identity, label.identity),
            name: label.name.unwrap_or_else(|| "<anonymous>".into()),
            is_async,
            yields: is_async && !(is_generator && self.recipe.skip_generators),
            ..Scope::default()
        };
        let outer = std::mem::replace(&mut self.scope, inner);
        let first = self.found.len();
        walk(self);
        let inner = std::mem::replace(&mut self.scope, outer);
        let own_entry = SiteKey::new(self.source.path, &inner.identity, true, 0);
        if let Some((_, Some(site), _)) = self.found.get_mut(first).filter(|_| !inner.waits && !is_generator) {
            site.waitless |= site.key == own_entry && site.kind == SiteKind::Entry;
        }
    }

    /// Walks `node`, giving `name` to the function that it is.
    fn named(&mut self, name: Option<&str>, node: &impl VisitWith<Self>) {
        self.label = name.map(|name| Label { identity: name.into(), name: Some(name.into()) });
        node.visit_with(self);
        self.label = None;
    }

    fn bound(&mut self, name: Option<&str>, value: &Expr) {
        let is_code = matches!(names::bare(value), Expr::Arrow(_) | Expr::Fn(_) | Expr::Class(_));
        self.named(name.filter(|_| is_code), value);
    }

    /// Walks code where `await` is not allowed, or not wanted.
    fn without_yields(&mut self, node: &impl VisitWith<Self>) {
        let yields = std::mem::replace(&mut self.scope.yields, false);
        node.visit_children_with(self);
        self.scope.yields = yields;
    }
}

impl Visit for Walker<'_> {
    fn visit_module(&mut self, module: &Module) {
        self.statements(&module.body, true);
    }

    fn visit_script(&mut self, script: &Script) {
        self.statements(&script.body, true);
    }

    fn visit_stmts(&mut self, list: &[Stmt]) {
        self.statements(list, false);
    }

    fn visit_try_stmt(&mut self, node: &TryStmt) {
        if self.recipe.skip_try_catch { self.without_yields(node) } else { node.visit_children_with(self) }
    }

    fn visit_ts_module_block(&mut self, node: &TsModuleBlock) {
        self.without_yields(node);
    }

    fn visit_ts_type(&mut self, _: &TsType) {}

    fn visit_class(&mut self, class: &Class) {
        let label = self.label.take();
        class.decorators.visit_with(self);
        class.super_class.visit_with(self);
        self.label = label;
        self.function(false, false, |walker| class.body.visit_with(walker));
    }

    fn visit_class_decl(&mut self, node: &ClassDecl) {
        if !self.exempt.covers_name(&node.ident.sym) {
            self.named(Some(&node.ident.sym), &node.class);
        }
    }

    fn visit_class_member(&mut self, member: &ClassMember) {
        match member {
            _ if self.is_ignored(member) => {}
            ClassMember::Method(method) => self.named(names::of_property(&method.key), &method.function),
            ClassMember::PrivateMethod(method) => self.named(Some(&method.key.name), &method.function),
            ClassMember::ClassProp(ClassProp { key, value: Some(value), .. }) => {
                self.bound(names::of_property(key), value)
            }
            ClassMember::PrivateProp(PrivateProp { key, value: Some(value), .. }) => self.bound(Some(&key.name), value),
            _ => member.visit_children_with(self),
        }
    }

    fn visit_prop(&mut self, prop: &Prop) {
        match prop {
            _ if self.is_ignored(prop) => {}
            Prop::Method(method) => self.named(names::of_property(&method.key), &method.function),
            Prop::KeyValue(pair) if !pair.key.is_computed() => self.bound(names::of_property(&pair.key), &pair.value),
            _ => prop.visit_children_with(self),
        }
    }

    fn visit_fn_decl(&mut self, node: &FnDecl) {
        if !self.exempt.covers_name(&node.ident.sym) {
            self.named(Some(&node.ident.sym), &node.function);
        }
    }

    fn visit_fn_expr(&mut self, node: &FnExpr) {
        match &node.ident {
            Some(own) if self.label.as_ref().is_none_or(|label| label.name.is_none()) => {
                self.named(Some(&own.sym), &node.function)
            }
            _ => node.function.visit_with(self),
        }
    }

    fn visit_var_decl(&mut self, node: &VarDecl) {
        for one in &node.decls {
            let name = one.name.as_ident().map(|binding| binding.id.sym.to_string());
            let made = one
                .init
                .as_deref()
                .filter(|value| node.kind == VarDeclKind::Const && matches!(value, Expr::Call(_) | Expr::New(_)));
            if let Some((name, value)) = name.filter(|name| self.scope.shared.contains(name)).zip(made) {
                self.natural(SiteKind::Await, Wait::Shared, value, range_of(value).start);
                self.scope.delayed_at_birth.insert(name);
            }
            one.visit_with(self);
        }
    }

    fn visit_var_declarator(&mut self, node: &VarDeclarator) {
        let name = node.name.as_ident().map(|binding| &*binding.id.sym);
        node.name.visit_with(self);
        let Some(value) = &node.init else { return };
        match names::bare(value) {
            Expr::Arrow(_) | Expr::Fn(_) | Expr::Class(_) if name.is_some_and(|name| self.exempt.covers_name(name)) => {
                return;
            }
            Expr::Call(_) | Expr::New(_) | Expr::OptChain(_) | Expr::Cond(_) => {
                self.scope.fresh.extend(name.map(String::from))
            }
            _ => {}
        }
        self.bound(name, value);
    }

    fn visit_assign_expr(&mut self, node: &AssignExpr) {
        let name = node.left.as_simple().and_then(|target| match target {
            SimpleAssignTarget::Ident(binding) => Some(&*binding.id.sym),
            SimpleAssignTarget::Member(member) => names::of_member(&member.prop),
            _ => None,
        });
        node.left.visit_with(self);
        self.bound(name, &node.right);
    }

    fn visit_function(&mut self, node: &Function) {
        let Some(body) = &node.body else { return };
        self.function(node.is_async, node.is_generator, |walker| {
            walker
                .scope
                .fresh
                .extend(node.params.iter().filter_map(|one| one.pat.as_ident()).map(|one| one.sym.to_string()));
            walker.body(body);
            node.params.visit_with(walker);
        });
    }

    fn visit_arrow_expr(&mut self, node: &ArrowExpr) {
        self.function(node.is_async, false, |walker| {
            walker.scope.fresh.extend(node.params.iter().filter_map(Pat::as_ident).map(|one| one.sym.to_string()));
            match &*node.body {
                ArrowFunctionBody::FunctionBody(body) => walker.body(body),
                ArrowFunctionBody::Expr(body) => {
                    // The wrapper of a sequence would not come first.
                    if node.is_async && walker.recipe.mode != Mode::Natural && !body.unwrap_parens().is_seq() {
                        let parameters = walker.scope.fresh.iter().map(String::as_str);
                        walker.scope.returns_a_promise = results::may_be_a_promise(parameters, body);
                        let site = walker.next_site(SiteKind::Entry);
                        walker.add(Form::ArrowBody(Self::wrapped(body)), Some(site), range_of(body).start);
                    }
                    // A framework waits for a lazy import, out of our sight.
                    if !node.is_async && waits::is_import(body) && !walker.is_ignored(body) {
                        walker.natural(SiteKind::Then, Wait::Then, body, range_of(body).start);
                    }
                    body.visit_with(walker);
                }
            }
            node.params.visit_with(walker);
        });
    }

    fn visit_expr(&mut self, expr: &Expr) {
        if self.is_ignored(expr) {
            self.scope.waits = true;
            return;
        }
        if waits::is_hand_off(expr) {
            self.add(Form::Wrap(Wait::HandOff, range_of(expr)), None, range_of(expr).start);
        }
        expr.visit_children_with(self);
    }

    fn visit_await_expr(&mut self, node: &AwaitExpr) {
        self.scope.waits = true;
        self.natural(SiteKind::Await, Wait::Await, &node.arg, range_of(&node.arg).start);
        node.arg.visit_with(self);
    }

    fn visit_for_of_stmt(&mut self, node: &ForOfStmt) {
        if node.is_await {
            self.scope.waits = true;
            self.natural(SiteKind::Await, Wait::ForAwait, &node.right, range_of(&node.right).start);
        }
        node.visit_children_with(self);
    }

    fn visit_call_expr(&mut self, call: &CallExpr) {
        let (object, method) = names::of_call(call);
        let member = call.callee.as_expr().and_then(|callee| callee.as_member());
        match member {
            Some(member)
                if method == "toString" && matches!(names::bare(&member.obj), Expr::Arrow(_) | Expr::Fn(_)) =>
            {
                return;
            }
            Some(member)
                if matches!(method, "then" | "finally")
                    && !self.is_ignored(&member.prop)
                    && !member.obj.is_opt_chain() =>
            {
                self.natural(SiteKind::Then, Wait::Then, &member.obj, range_of(&member.prop).start);
            }
            _ => {}
        }
        call.callee.visit_with(self);
        if self.exempt.covers_arguments(call) {
            return;
        }
        for argument in &call.args {
            if matches!(names::bare(&argument.expr), Expr::Arrow(_) | Expr::Fn(_)) {
                let identity = format!("{object}.{method}({})", names::title(call).unwrap_or_default());
                self.label = Some(Label { identity, name: (method == "forEach").then(|| FOR_EACH_CALLBACK.into()) });
            }
            argument.visit_with(self);
            self.label = None;
        }
    }

    /// A function written inside a template's hole is there for its text.
    fn visit_tpl(&mut self, template: &Tpl) {
        template
            .exprs
            .iter()
            .filter(|hole| !matches!(names::bare(hole), Expr::Arrow(_) | Expr::Fn(_)))
            .for_each(|hole| hole.visit_with(self));
    }
}
