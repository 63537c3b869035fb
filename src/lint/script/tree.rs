//! A syntax tree cut down to what the checks ask about, with links to parents.
//!
//! Parentheses, blocks, types, quotes and comments are gone, so reformatted code gives an equal tree.

use std::{
    collections::HashMap,
    hash::{DefaultHasher, Hash, Hasher},
    ops::Range,
};

/// How many names and operators a value is followed through.
const REACH: u32 = 6;
/// No idiom has a longer chain of members and calls.
const MAX_LINKS: usize = 64;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    File,
    /// A variable, or `this`.
    Name(String),
    /// Of its first child. The name is empty if it is computed.
    Member(String),
    /// The callee, then the arguments. A tagged template is a call too.
    Call,
    New,
    /// Its children are its statements. The body of a concise arrow is a `Return`.
    Function {
        is_async: bool,
        parameters: Vec<String>,
    },
    Class,
    /// A declared variable or function, above its value.
    Binding(String),
    /// The target, then the value.
    Assign,
    /// An expression whose value is dropped.
    Statement,
    /// Also `yield`.
    Await,
    Return,
    /// `break` or `throw`.
    Leave,
    /// The condition, then the statements of both branches.
    If,
    /// `a ? b : c`
    Choice,
    /// `open` if only a condition ends it, as with `while`.
    Loop {
        open: bool,
    },
    Operator(&'static str),
    /// The bits of an `f64`.
    Number(u64),
    /// A string, or a template with `${}` for each hole and the holes as children.
    Text(String),
    Bool(bool),
    Object,
    Property(String),
    Other,
}

pub(super) struct Entry {
    pub kind: Kind,
    pub range: Range<usize>,
    pub parent: usize,
    /// The index after its last descendant.
    pub end: usize,
}

/// A name that `import` or `require` brings in.
pub struct Import {
    pub local: String,
    /// `default` for the module itself.
    pub name: String,
    pub module: String,
}

#[derive(Default)]
pub struct Tree {
    /// Each parent before its children.
    pub(super) entries: Vec<Entry>,
    pub(super) bindings: HashMap<String, Vec<usize>>,
    pub imports: Vec<Import>,
    pub comments: Vec<Range<usize>>,
}

impl Tree {
    pub fn root(&self) -> Node<'_> {
        Node { tree: self, index: 0 }
    }

    pub fn calls(&self) -> impl Iterator<Item = Node<'_>> {
        self.root().calls()
    }

    pub fn import_of(&self, local: &str) -> Option<&Import> {
        self.imports.iter().find(|import| import.local == local)
    }

    /// Whether a module whose name holds `fragment` is imported.
    pub fn imports_from(&self, fragment: &str) -> bool {
        self.imports.iter().any(|import| import.module.contains(fragment))
    }

    /// A project's own fixtures often stand in for the import, and then a test that takes `page` tells.
    pub fn drives_playwright(&self) -> bool {
        let takes_a_page = |call: Node| {
            call.start().name() == "test"
                && call.arguments().any(|body| body.parameters().iter().any(|name| name == "page"))
        };
        self.imports_from("playwright") || self.calls().any(takes_a_page)
    }
}

#[derive(Clone, Copy)]
pub struct Node<'a> {
    pub tree: &'a Tree,
    index: usize,
}

impl PartialEq for Node<'_> {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.tree, other.tree) && self.index == other.index
    }
}

impl<'a> Node<'a> {
    fn entry(self) -> &'a Entry {
        &self.tree.entries[self.index]
    }

    fn at(self, index: usize) -> Node<'a> {
        Node { index, ..self }
    }

    pub fn kind(self) -> &'a Kind {
        &self.entry().kind
    }

    pub fn is(self, kind: Kind) -> bool {
        *self.kind() == kind
    }

    pub fn is_function(self) -> bool {
        matches!(self.kind(), Kind::Function { .. })
    }

    pub fn range(self) -> Range<usize> {
        self.entry().range.clone()
    }

    /// The root is its own parent.
    pub fn parent(self) -> Node<'a> {
        self.at(self.entry().parent)
    }

    /// Nearest first.
    pub fn ancestors(self) -> impl Iterator<Item = Node<'a>> {
        std::iter::successors(Some(self), |node| (node.index > 0).then(|| node.parent())).skip(1)
    }

    pub fn children(self) -> impl Iterator<Item = Node<'a>> {
        let within = move |index: usize| (index < self.entry().end).then(|| self.at(index));
        std::iter::successors(within(self.index + 1), move |child| within(child.entry().end))
    }

    pub fn first(self) -> Option<Node<'a>> {
        self.children().next()
    }

    /// This node and all below it.
    pub fn walk(self) -> impl Iterator<Item = Node<'a>> {
        (self.index..self.entry().end).map(move |index| self.at(index))
    }

    pub fn calls(self) -> impl Iterator<Item = Node<'a>> {
        self.walk().filter(|node| node.is(Kind::Call))
    }

    pub fn holds(self, other: Node) -> bool {
        (self.index..self.entry().end).contains(&other.index)
    }

    pub fn arguments(self) -> impl Iterator<Item = Node<'a>> {
        self.children().skip(1)
    }

    pub fn argument(self, index: usize) -> Option<Node<'a>> {
        self.arguments().nth(index)
    }

    /// The call that takes this node as an argument.
    pub fn receiver(self) -> Option<Node<'a>> {
        Some(self.parent()).filter(|call| matches!(call.kind(), Kind::Call | Kind::New) && call.first() != Some(self))
    }

    /// The nearest function around this node.
    pub fn function(self) -> Option<Node<'a>> {
        self.ancestors().find(|node| node.is_function())
    }

    /// The nearest statement around this node, within its function.
    pub fn statement(self) -> Option<Node<'a>> {
        let is_statement = |node: &Node| matches!(node.kind(), Kind::Statement | Kind::Binding(_) | Kind::Return);
        self.ancestors().take_while(|node| !node.is_function()).find(is_statement)
    }

    pub fn parameters(self) -> &'a [String] {
        match self.kind() {
            Kind::Function { parameters, .. } => parameters,
            _ => &[],
        }
    }

    /// The last name of a variable, a member, or what a call calls; else empty.
    pub fn name(self) -> &'a str {
        let named = if matches!(self.kind(), Kind::Call | Kind::New) { self.first() } else { Some(self) };
        match named.map(Node::kind) {
            Some(Kind::Name(name) | Kind::Member(name) | Kind::Property(name) | Kind::Binding(name)) => name,
            _ => "",
        }
    }

    /// This node, then the object or callee of each member or call, down to the start of the chain.
    pub fn links(self) -> impl Iterator<Item = Node<'a>> {
        let inner = |node: &Node<'a>| node.first().filter(|_| matches!(node.kind(), Kind::Call | Kind::Member(_)));
        std::iter::successors(Some(self), inner).take(MAX_LINKS)
    }

    pub fn start(self) -> Node<'a> {
        self.links().last().unwrap_or(self)
    }

    /// `expect(a).not.toBe(b)` gives `expect`, `not`, `toBe`. A start with no name is an empty word.
    pub fn words(self) -> Vec<&'a str> {
        let mut words: Vec<_> = self.links().filter(|link| !link.is(Kind::Call)).map(Node::name).collect();
        words.reverse();
        words
    }

    pub fn text(self) -> Option<&'a str> {
        match self.kind() {
            Kind::Text(text) => Some(text),
            _ => None,
        }
    }

    /// The property of an object literal that is called `name`.
    pub fn property(self, name: &str) -> Option<Node<'a>> {
        self.children().find(|child| matches!(child.kind(), Kind::Property(key) if key == name))
    }

    /// What a variable stands for: its `Binding`, or the function whose parameter it is.
    pub fn definition(self) -> Option<Node<'a>> {
        let Kind::Name(name) = self.kind() else { return None };
        let bindings = self.tree.bindings.get(name).map_or(&[][..], Vec::as_slice);
        self.ancestors().filter(|scope| scope.is_function() || scope.is(Kind::File)).find_map(|scope| {
            let from = bindings.partition_point(|&index| index < scope.index);
            let inside = bindings[from..].iter().map(|&index| self.at(index)).take_while(|&one| scope.holds(one));
            let own = inside.filter(|binding| binding.parent().holds(self)).last();
            own.or(scope.parameters().contains(name).then_some(scope))
        })
    }

    /// The value that a variable was declared with, or else this node.
    pub fn resolved(self) -> Node<'a> {
        self.definition().filter(|found| !found.is_function()).and_then(Node::first).unwrap_or(self)
    }

    /// The number that this works out to; of alternatives, the largest.
    pub fn number(self) -> Option<f64> {
        self.number_within(REACH)
    }

    fn number_within(self, reach: u32) -> Option<f64> {
        let reach = reach.checked_sub(1)?;
        let mut parts = self.children().map(|child| child.number_within(reach));
        match self.kind() {
            Kind::Number(bits) => Some(f64::from_bits(*bits)),
            Kind::Name(name) if name == "Infinity" => Some(f64::INFINITY),
            Kind::Name(_) => Some(self.resolved()).filter(|value| *value != self)?.number_within(reach),
            Kind::Member(name) => self.first()?.resolved().property(name)?.first()?.number_within(reach),
            Kind::Choice => parts.skip(1).flatten().reduce(f64::max),
            Kind::Operator("||" | "??") => parts.flatten().reduce(f64::max),
            Kind::Operator("*") => Some(parts.next()?? * parts.next()??),
            Kind::Operator("/") => Some(parts.next()?? / parts.next()??),
            Kind::Operator("+") => Some(parts.next()?? + parts.next()??),
            Kind::Operator("-") => Some(parts.next()?? - parts.next()??),
            _ => None,
        }
    }

    /// Equal for code that differs only in its formatting.
    pub fn fingerprint(self) -> u64 {
        let mut hasher = DefaultHasher::new();
        self.walk().for_each(|node| node.kind().hash(&mut hasher));
        hasher.finish()
    }
}
