//! What each statement settles and what it reads, found from its text alone.

use std::collections::{BTreeMap, BTreeSet};

use crate::diagnostic::Span;
use crate::syntax::ast::{Expr, ExprKind, Index, Statement, StatementKind, Target};

/// Calls and variables have separate namespaces.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Symbol {
    Variable(String),
    Function(String),
}

#[derive(Debug, Clone, PartialEq)]
pub enum Claim {
    Defines(Symbol, Form),
    /// `subjects` are the named data on the left, and `left` is its text, unless a loop gives that text its meaning.
    Observes {
        subjects: BTreeSet<String>,
        left: Option<String>,
        extent: Extent,
    },
    /// A query without a name, by its text.
    Asks(String),
    /// A factor. They add up, and one that is repeated counts twice.
    Weighs,
    /// A condition, which replaces nothing.
    Adds,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Form {
    Data,
    Value,
    Unknown,
    /// Has indices on the left.
    Piece,
    /// Has only numbers as indices.
    Element,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Extent {
    Whole,
    Indexed,
    /// A statistic under `Near`. Several of the same data belong together.
    Summary,
}

/// A statement, perhaps within a block, or one input of a `data` statement.
#[derive(Debug, Clone)]
pub struct Part {
    pub claim: Claim,
    pub span: Span,
    /// What to cut from the text to be rid of it.
    pub cut: Span,
}

impl Claim {
    pub fn symbol(&self) -> Option<&Symbol> {
        if let Claim::Defines(symbol, _) = self { Some(symbol) } else { None }
    }

    /// Whether the text alone shows that this takes the place of `old`. Pieces and rows are left to the compiler.
    pub fn supersedes(&self, old: &Claim) -> bool {
        use Form::*;
        match (self, old) {
            (Claim::Defines(own, form), Claim::Defines(other, was)) if own == other => match (form, was) {
                // `y ~ ...` on data is a likelihood that lacks its `observe`, and must not throw the data away.
                (Unknown | Piece, Data) | (Element, _) | (Piece, Piece | Element) => false,
                _ => true,
            },
            (Claim::Observes { left, extent, .. }, Claim::Observes { left: was_left, extent: was, .. }) => {
                let covers = [extent, was].contains(&&Extent::Whole) && *extent != Extent::Summary;
                self.shares_data(old) && (covers || (left.is_some() && left == was_left))
            }
            (Claim::Asks(own), Claim::Asks(other)) => own == other,
            _ => false,
        }
    }

    pub fn shares_data(&self, other: &Claim) -> bool {
        matches!((self, other), (Claim::Observes { subjects, .. }, Claim::Observes { subjects: others, .. })
            if !subjects.is_empty() && subjects == others)
    }
}

#[derive(Debug, Clone, Default)]
pub struct Footprint {
    pub parts: Vec<Part>,
    pub reads: BTreeSet<Symbol>,
}

/// The named data that an expression is made of, and whether it takes only some of their elements.
#[derive(Clone, Default)]
struct Subjects {
    names: BTreeSet<String>,
    is_indexed: bool,
}

/// The names that live for one pass of a loop or one call of a function.
type Locals = BTreeMap<String, Subjects>;

impl Footprint {
    pub fn of(statements: &[Statement], text: &str) -> Footprint {
        let mut footprint = Footprint::default();
        footprint.block(statements, text, None);
        footprint
    }

    fn block(&mut self, statements: &[Statement], text: &str, mut locals: Option<Locals>) {
        for statement in statements {
            let claim = self.statement(statement, text, &mut locals);
            self.parts.extend(claim.map(|claim| Part { claim, span: statement.span, cut: statement.span }));
        }
    }

    fn statement(&mut self, statement: &Statement, text: &str, locals: &mut Option<Locals>) -> Option<Claim> {
        let outer = locals.clone().unwrap_or_default();
        let squeezed = |span: Span| text[span.start..span.end].split_whitespace().collect::<String>();
        match &statement.kind {
            StatementKind::Data { inputs, .. } => {
                let end = |at: usize| inputs[at].default.as_ref().map_or(inputs[at].name.span, |value| value.span).end;
                for (at, input) in inputs.iter().enumerate() {
                    let span = Span::new(input.column.span.start, end(at));
                    let cut = match inputs.get(at + 1) {
                        Some(next) => Span::new(span.start, next.column.span.start),
                        None if at > 0 => Span::new(end(at - 1), span.end),
                        None => statement.span,
                    };
                    let claim = Claim::Defines(Symbol::Variable(input.name.text.clone()), Form::Data);
                    self.parts.push(Part { claim, span: if inputs.len() > 1 { span } else { cut }, cut });
                    self.read(&input.default, &outer);
                }
                None
            }
            StatementKind::Define { target, value, .. } => {
                let claim = self.target(target, value, Form::Value, &outer);
                let Some(locals) = locals.as_mut().filter(|_| target.indices.is_empty()) else { return Some(claim) };
                locals.insert(target.name.text.clone(), subjects(value, &outer));
                None
            }
            StatementKind::Draw { target, distribution } => {
                Some(self.target(target, distribution, Form::Unknown, &outer))
            }
            StatementKind::Observe { value, distribution } => {
                self.read([value, distribution], &outer);
                let Subjects { names, is_indexed } = subjects(value, &outer);
                let extent = match &distribution.kind {
                    ExprKind::Call(name, _) if name.text == "Near" => Extent::Summary,
                    _ if is_indexed => Extent::Indexed,
                    _ => Extent::Whole,
                };
                Some(Claim::Observes { subjects: names, left: locals.is_none().then(|| squeezed(value.span)), extent })
            }
            StatementKind::Query(value) => {
                self.read([value], &outer);
                Some(Claim::Asks(squeezed(value.span)))
            }
            StatementKind::Factor { value, .. } => {
                self.read([value], &outer);
                Some(Claim::Weighs)
            }
            StatementKind::Condition(value) | StatementKind::Return(value) | StatementKind::Expr(value) => {
                self.read([value], &outer);
                Some(Claim::Adds)
            }
            StatementKind::Function(function) => {
                let mut body = Footprint::default();
                let parameters = function.parameters.iter().map(|name| (name.text.clone(), Subjects::default()));
                body.block(&function.body, text, Some(parameters.collect()));
                self.reads.append(&mut body.reads);
                Some(Claim::Defines(Symbol::Function(function.name.text.clone()), Form::Value))
            }
            StatementKind::For { binders, body } => {
                let mut inner = outer;
                for binder in binders {
                    self.read([&binder.over], &inner);
                    inner.insert(binder.name.text.clone(), subjects(&binder.over, &inner));
                }
                self.block(body, text, Some(inner));
                None
            }
            StatementKind::If { condition, then, otherwise } => {
                self.read([condition], &outer);
                self.block(then, text, locals.clone());
                self.block(otherwise, text, locals.clone());
                None
            }
        }
    }

    fn target(&mut self, target: &Target, value: &Expr, whole: Form, locals: &Locals) -> Claim {
        let mut inner = locals.clone();
        for index in &target.indices {
            if let Index::Bind(binder) = index {
                inner.insert(binder.name.text.clone(), Subjects::default());
            }
        }
        self.read(in_indices(&target.indices).chain([value]), &inner);
        let is_number = |index: &Index| matches!(index, Index::At(Expr { kind: ExprKind::Number { .. }, .. }));
        let form = match &target.indices[..] {
            [] => whole,
            indices if indices.iter().all(is_number) => Form::Element,
            _ => Form::Piece,
        };
        Claim::Defines(Symbol::Variable(target.name.text.clone()), form)
    }

    fn read<'e>(&mut self, roots: impl IntoIterator<Item = &'e Expr>, locals: &Locals) {
        let mut waiting: Vec<&Expr> = roots.into_iter().collect();
        let (mut names, mut bound) = (BTreeSet::new(), BTreeSet::new());
        while let Some(expr) = waiting.pop() {
            match &expr.kind {
                ExprKind::Name(name) => drop(names.insert(name)),
                ExprKind::Call(name, arguments) => {
                    self.reads.insert(Symbol::Function(name.text.clone()));
                    if let ("ode" | "Custom", Some(ExprKind::Name(own))) =
                        (&*name.text, arguments.first().map(|first| &first.value.kind))
                    {
                        self.reads.insert(Symbol::Function(own.clone()));
                    }
                }
                ExprKind::Comprehension(_, binders) => bound.extend(binders.iter().map(|binder| &binder.name.text)),
                _ => {}
            }
            waiting.extend(children(expr));
        }
        let free = names.difference(&bound).filter(|name| !locals.contains_key(**name));
        self.reads.extend(free.map(|name| Symbol::Variable(name.to_string())));
    }
}

fn in_indices(indices: &[Index]) -> impl Iterator<Item = &Expr> {
    indices.iter().filter_map(|index| match index {
        Index::All(_) => None,
        Index::At(expr) => Some(expr),
        Index::Bind(binder) => Some(&binder.over),
    })
}

fn children(expr: &Expr) -> Vec<&Expr> {
    match &expr.kind {
        ExprKind::Negate(inner) | ExprKind::Not(inner) => vec![inner],
        ExprKind::Binary(_, left, right) | ExprKind::Range(left, right) => vec![left, right],
        ExprKind::If(condition, then, otherwise) => vec![condition, then, otherwise],
        ExprKind::Call(_, arguments) => arguments.iter().map(|argument| &argument.value).collect(),
        ExprKind::Index(array, indices) => in_indices(indices).chain([&**array]).collect(),
        ExprKind::List(items) => items.iter().collect(),
        ExprKind::Comprehension(body, binders) => binders.iter().map(|own| &own.over).chain([&**body]).collect(),
        _ => Vec::new(),
    }
}

fn subjects(root: &Expr, locals: &Locals) -> Subjects {
    let (mut found, mut waiting) = (Subjects::default(), vec![root]);
    while let Some(expr) = waiting.pop() {
        match &expr.kind {
            ExprKind::Name(name) if let Some(local) = locals.get(name) => {
                found.names.extend(local.names.iter().cloned());
                found.is_indexed |= local.is_indexed;
            }
            ExprKind::Name(name) if name != "pi" => drop(found.names.insert(name.clone())),
            ExprKind::Index(array, _) => {
                found.is_indexed = true;
                waiting.push(array);
            }
            ExprKind::Range(..) => {}
            _ => waiting.extend(children(expr)),
        }
    }
    found
}
