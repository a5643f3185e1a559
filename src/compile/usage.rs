//! Which names the source defines and reads, found without running it.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::diagnostic::Span;
use crate::syntax::ast::{Expr, ExprKind, Index, Name, Statement, StatementKind, Target};

/// Every statement, those in loops and branches too. `with_functions` adds those in functions.
pub fn flatten(statements: &[Statement], with_functions: bool) -> Vec<&Statement> {
    let (mut all, mut waiting): (Vec<&Statement>, Vec<&Statement>) = (Vec::new(), statements.iter().rev().collect());
    while let Some(statement) = waiting.pop() {
        all.push(statement);
        match &statement.kind {
            StatementKind::For { body, .. } => waiting.extend(body.iter().rev()),
            StatementKind::If { then, otherwise, .. } => waiting.extend(then.iter().chain(otherwise).rev()),
            StatementKind::Function(function) if with_functions => waiting.extend(function.body.iter().rev()),
            _ => {}
        }
    }
    all
}

pub fn targets(statements: &[Statement]) -> impl Iterator<Item = &Target> {
    flatten(statements, false).into_iter().filter_map(|statement| match &statement.kind {
        StatementKind::Define { target, .. } | StatementKind::Draw { target, .. } => Some(target),
        _ => None,
    })
}

pub fn inputs(statements: &[Statement]) -> impl Iterator<Item = (&crate::syntax::ast::Input, Option<&Name>)> {
    flatten(statements, false).into_iter().flat_map(|statement| match &statement.kind {
        StatementKind::Data { inputs, file } => inputs.iter().map(|input| (input, file.as_ref())).collect(),
        _ => Vec::new(),
    })
}

/// Where each name is first defined.
pub fn definitions(statements: &[Statement]) -> FxHashMap<&str, Span> {
    let mut places = FxHashMap::default();
    for name in inputs(statements).map(|(input, _)| &input.name).chain(targets(statements).map(|target| &target.name)) {
        places.entry(name.text.as_str()).or_insert(name.span);
    }
    places
}

fn in_indices(indices: &[Index]) -> impl Iterator<Item = &Expr> {
    indices.iter().filter_map(|index| match index {
        Index::All(_) => None,
        Index::At(expr) => Some(expr),
        Index::Bind(binder) => Some(&binder.over),
    })
}

pub fn names_read(statements: &[Statement]) -> FxHashSet<&str> {
    let mut waiting: Vec<&Expr> = Vec::new();
    for statement in flatten(statements, true) {
        match &statement.kind {
            StatementKind::Data { inputs, .. } => waiting.extend(inputs.iter().flat_map(|input| &input.default)),
            StatementKind::Define { target, value, .. } | StatementKind::Draw { target, distribution: value } => {
                waiting.extend(in_indices(&target.indices).chain([value]));
            }
            StatementKind::Observe { value, distribution } => waiting.extend([value, distribution]),
            StatementKind::For { binders, .. } => waiting.extend(binders.iter().map(|binder| &binder.over)),
            StatementKind::Function(_) => {}
            StatementKind::Condition(value)
            | StatementKind::Factor { value, .. }
            | StatementKind::Query(value)
            | StatementKind::If { condition: value, .. }
            | StatementKind::Return(value)
            | StatementKind::Expr(value) => waiting.push(value),
        }
    }
    names_in(waiting)
}

pub fn names_in(mut waiting: Vec<&Expr>) -> FxHashSet<&str> {
    let mut names = FxHashSet::default();
    while let Some(expr) = waiting.pop() {
        match &expr.kind {
            ExprKind::Name(name) => drop(names.insert(name.as_str())),
            ExprKind::Number { .. } | ExprKind::Bool(_) | ExprKind::Missing | ExprKind::Text(_) => {}
            ExprKind::Negate(inner) | ExprKind::Not(inner) => waiting.push(inner),
            ExprKind::Binary(_, left, right) | ExprKind::Range(left, right) => waiting.extend([&**left, right]),
            ExprKind::If(condition, then, otherwise) => waiting.extend([&**condition, then, otherwise]),
            ExprKind::Call(_, arguments) => waiting.extend(arguments.iter().map(|argument| &argument.value)),
            ExprKind::Index(array, indices) => waiting.extend(in_indices(indices).chain([&**array])),
            ExprKind::List(items) => waiting.extend(items),
            ExprKind::Comprehension(body, binders) => {
                waiting.extend(binders.iter().map(|binder| &binder.over).chain([&**body]))
            }
        }
    }
    names
}
