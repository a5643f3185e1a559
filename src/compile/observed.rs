//! Which names the source observes, and which of those it goes on to read, found without running it.

use rustc_hash::FxHashSet;

use super::usage;
use crate::diagnostic::Span;
use crate::model::ReadLater;
use crate::syntax::ast::{Expr, ExprKind, Index, Statement, StatementKind};

/// The left side of each `observe ... ~` among some statements and inside them, with the statement's place.
fn left_sides(statements: &[Statement]) -> Vec<(&Expr, Span)> {
    let each = usage::flatten(statements, false).into_iter();
    each.filter_map(
        |own| if let StatementKind::Observe { value, .. } = &own.kind { Some((value, own.span)) } else { None },
    )
    .collect()
}

/// In increasing order.
pub fn spans(statements: &[Statement]) -> Vec<Span> {
    let mut spans: Vec<Span> = left_sides(statements).into_iter().map(|(_, span)| span).collect();
    spans.sort_unstable();
    spans
}

/// Every use of a name in an expression, but for those that ask only for its shape, its levels or its gaps.
fn uses(expr: &Expr) -> Vec<&str> {
    let (mut waiting, mut found) = (vec![expr], Vec::new());
    while let Some(expr) = waiting.pop() {
        match &expr.kind {
            ExprKind::Name(name) => found.push(name.as_str()),
            ExprKind::Call(name, _) if ["length", "size", "levels", "is_missing"].contains(&&*name.text) => {}
            ExprKind::Number { .. } | ExprKind::Bool(_) | ExprKind::Missing | ExprKind::Text(_) => {}
            ExprKind::Negate(inner) | ExprKind::Not(inner) => waiting.push(inner),
            ExprKind::Binary(_, left, right) | ExprKind::Range(left, right) => waiting.extend([&**left, right]),
            ExprKind::If(condition, then, otherwise) => waiting.extend([&**condition, then, otherwise]),
            ExprKind::Call(_, arguments) => waiting.extend(arguments.iter().map(|argument| &argument.value)),
            ExprKind::Index(array, indices) => {
                waiting.push(array);
                waiting
                    .extend(indices.iter().filter_map(|index| if let Index::At(at) = index { Some(at) } else { None }));
            }
            ExprKind::List(items) => waiting.extend(items),
            ExprKind::Comprehension(body, binders) => {
                waiting.extend(binders.iter().map(|binder| &binder.over).chain([&**body]));
            }
        }
    }
    found
}

/// The arrays that a left side is made of. Those in its indices only choose among them.
fn sources(left: &Expr) -> Vec<&str> {
    let (mut waiting, mut found) = (vec![left], Vec::new());
    while let Some(expr) = waiting.pop() {
        match &expr.kind {
            ExprKind::Name(name) => found.push(name.as_str()),
            ExprKind::Index(inner, _) | ExprKind::Negate(inner) | ExprKind::Not(inner) => waiting.push(inner),
            // In `log(y / area)` and `y - x`, the first is the outcome and the rest are given.
            ExprKind::Binary(_, first, _) => waiting.push(first),
            ExprKind::Call(_, arguments) => waiting.extend(arguments.first().map(|first| &first.value)),
            _ => {}
        }
    }
    found
}

fn is_plain(mut left: &Expr) -> bool {
    while let ExprKind::Index(base, _) = &left.kind {
        left = base;
    }
    matches!(left.kind, ExprKind::Name(_))
}

/// The uses in some statements that bear on a distribution or a query. A left side bears on neither.
fn reads(statements: &[Statement]) -> Vec<&str> {
    let each = usage::flatten(statements, true).into_iter().filter_map(|statement| match &statement.kind {
        StatementKind::Observe { distribution: value, .. }
        | StatementKind::Draw { distribution: value, .. }
        | StatementKind::Define { value, .. }
        | StatementKind::Factor { value, observed: false }
        | StatementKind::Query(value)
        | StatementKind::If { condition: value, .. }
        | StatementKind::Return(value) => Some(value),
        _ => None,
    });
    each.flat_map(uses).collect()
}

/// The observed names that are read in or after the top-level statement that observes them.
pub fn read_later(statements: &[Statement]) -> Vec<ReadLater> {
    // A function reads a name when it is called, wherever it was written.
    let functions = statements.iter().filter(|own| matches!(own.kind, StatementKind::Function(_)));
    let in_functions: FxHashSet<&str> = functions
        .flat_map(|own| {
            let StatementKind::Function(function) = &own.kind else { return Vec::new() };
            let is_global = |name: &&str| function.parameters.iter().all(|own| own.text != *name);
            reads(&function.body).into_iter().filter(is_global).collect()
        })
        .collect();
    let (mut read, mut found) = (in_functions, Vec::new());
    for statement in statements.iter().rev().filter(|own| !matches!(own.kind, StatementKind::Function(_))) {
        let statement = std::slice::from_ref(statement);
        read.extend(reads(statement));
        for (left, _) in left_sides(statement) {
            let names = sources(left).into_iter().filter(|name| read.contains(name));
            found.extend(
                names.map(|name| ReadLater { name: name.into(), transformed: (!is_plain(left)).then_some(left.span) }),
            );
        }
    }
    found
}

/// Every name that a left side is computed from, through any definitions.
pub fn behind_left_sides(statements: &[Statement]) -> FxHashSet<&str> {
    let lefts = left_sides(statements).into_iter().flat_map(|(left, _)| uses(left));
    let mut names: FxHashSet<&str> = lefts.collect();
    for statement in usage::flatten(statements, false).into_iter().rev() {
        match &statement.kind {
            StatementKind::Define { target, value, .. } if names.contains(&*target.name.text) => {
                names.extend(uses(value));
            }
            StatementKind::For { binders, .. } => {
                let over = binders.iter().filter(|binder| names.contains(&*binder.name.text));
                let used: Vec<_> = over.flat_map(|binder| uses(&binder.over)).collect();
                names.extend(used);
            }
            _ => {}
        }
    }
    names
}
