//! A distribution from the user's own log density, kept as a template that is copied for each row.

use std::any::Any;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::dist::prelude::*;
use crate::graph::{Slicer, unknowns_in};
use crate::ops::Interval;

/// Its parameters are two bounds, and then the value of every unknown of the template but `x`.
#[derive(Debug, Clone)]
struct Custom {
    template: Node,
    x: u32,
    params: FxHashMap<u32, (usize, usize)>,
    is_discrete: bool,
    is_normalised: bool,
}

/// `template` is a scalar. In it, the unknown `x` stands for the value, and each of `arguments` for a row's element.
pub fn custom(template: Node, x: u32, arguments: Vec<(u32, Node)>, bounds: [Node; 2], is_discrete: bool) -> Dist {
    let mut params: Vec<Param> = bounds.map(|bound| Param::new(bound, 1)).into();
    let mut places = FxHashMap::default();
    for (id, node) in arguments {
        places.insert(id, (params.len(), 0));
        params.push(Param::new(node, 1));
    }
    let captured: Vec<u32> =
        unknowns_in([&template]).into_iter().filter(|id| *id != x && !places.contains_key(id)).collect();
    if !captured.is_empty() {
        places.extend(captured.iter().enumerate().map(|(position, &id)| (id, (params.len(), position))));
        params.push(Param::new(Node::unknown(&captured, Interval::ALL), captured.len()));
    }
    Dist::new(Custom { template, x, params: places, is_discrete, is_normalised: true }, params, Vec::new())
}

/// `dist`, whose `Custom` parts are no longer taken to total 1.
pub fn without_unit_total(dist: &Dist) -> Dist {
    let law = match (&*dist.law as &dyn Any).downcast_ref::<Custom>() {
        Some(custom) => Arc::new(Custom { is_normalised: false, ..custom.clone() }),
        None => dist.law.clone(),
    };
    Dist { law, inner: dist.inner.iter().map(without_unit_total).collect(), ..dist.clone() }
}

pub fn is_custom(dist: &Dist) -> bool {
    (&*dist.law as &dyn std::any::Any).is::<Custom>()
}

impl Law for Custom {
    fn name(&self) -> &'static str {
        "Custom"
    }

    fn width(&self) -> usize {
        1
    }

    fn support(&self, dist: &Dist) -> Support {
        let [lower, upper] = dist.nodes();
        let bounds = [lower.clone(), upper.clone()];
        if self.is_discrete { Support::Integer(bounds) } else { Support::Real(bounds) }
    }

    fn log_density(&self, dist: &Dist, x: &Node) -> Node {
        let wanted: Vec<(u32, u32)> = (0..dist.rows as u32).map(|row| (0, row)).collect();
        let value = Slicer::new(&self.template, &|_| true).slice(&wanted, &|id, row| match self.params.get(&id) {
            Some(&(which, position)) if id != self.x => {
                (dist.param(which), dist.params[which].positions(row as usize).start + position)
            }
            _ => (x, row as usize % x.len()),
        });
        self.support(dist).contains(x, 1).select(value.unwrap_or(f64::NAN.into()), f64::NEG_INFINITY)
    }

    fn draw(&self, _: &Dist) -> Option<Node> {
        None
    }

    fn is_normalised(&self, _: &Dist) -> bool {
        self.is_normalised
    }

    fn view<'d>(&'d self, _: &'d Dist) -> View<'d> {
        View::Custom
    }
}
