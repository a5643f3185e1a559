//! Mixtures, among them those that add a mass at zero.

use super::truncated;
use crate::dist::mean::share;
use crate::dist::prelude::*;
use crate::dist::{Finite, discrete::discrete_uniform};
use crate::graph::indices;

/// A component with more values than this is described by its bounds, since each listed value costs a comparison.
const MOST_LISTED_VALUES: usize = 1000;

/// Has one parameter, a weight, for each component.
#[derive(Debug)]
struct Mixture {
    name: &'static str,
    width: usize,
    mixing: Mixing,
}

#[derive(Debug, Clone, Copy, PartialEq)]
enum Mixing {
    Weighted,
    /// One weight is 1, and the other components add nothing, not even a NaN.
    Chosen,
    /// The first component is zero, and the second never is.
    SplitAtZero,
}

/// The components are all discrete or all continuous, and draw equally many numbers.
pub fn mixture(weights: Vec<Node>, components: Vec<Dist>) -> Dist {
    mixed(Mixing::Weighted, weights, components)
}

/// The component whose flag is set.
pub fn chosen(flags: Vec<Node>, components: Vec<Dist>) -> Dist {
    mixed(Mixing::Chosen, flags, components)
}

fn mixing_of(dist: &Dist) -> Option<Mixing> {
    (&*dist.law as &dyn std::any::Any).downcast_ref::<Mixture>().map(|mixture| mixture.mixing)
}

/// Whether it is a mixture whose parameters are the weights of its inner distributions.
pub fn weighted(dist: &Dist) -> bool {
    mixing_of(dist) == Some(Mixing::Weighted)
}

/// Whether it is one of its inner distributions in each row, and its parameters flag which.
pub fn is_chosen(dist: &Dist) -> bool {
    mixing_of(dist) == Some(Mixing::Chosen)
}

/// The scale of a law of location and scale, or that of each such component of a mixture.
pub fn scales(dist: &Dist) -> Option<Vec<Node>> {
    let scale =
        |dist: &Dist| dist.law.as_univariate().filter(|law| law.is_location_scale).map(|_| dist.param(1).clone());
    match mixing_of(dist) {
        Some(Mixing::Chosen) if dist.params.iter().all(|flag| flag.node.is_constant()) => None,
        Some(_) => dist.inner.iter().map(scale).collect(),
        None => Some(vec![scale(dist)?]),
    }
}

fn mixed(mixing: Mixing, weights: Vec<Node>, components: Vec<Dist>) -> Dist {
    let law = Mixture { name: "Mixture", width: components[0].width(), mixing };
    Dist::new(law, weights.into_iter().map(|weight| Param::new(weight, 1)).collect(), components)
}

fn with_zeros(name: &'static str, p_zero: &Node, rest: Dist, mixing: Mixing) -> Dist {
    let params = vec![Param::new(p_zero, 1), Param::new(1.0 - p_zero, 1)];
    Dist::new(Mixture { name, width: 1, mixing }, params, vec![discrete_uniform::LAW.at(&[0.0, 0.0]), rest])
}

pub fn zero_inflated(p_zero: &Node, inner: Dist) -> Dist {
    let mixing = if inner.support().is_discrete() { Mixing::Weighted } else { Mixing::SplitAtZero };
    with_zeros("ZeroInflated", p_zero, inner, mixing)
}

/// A discrete `inner` must have a cdf.
pub fn hurdle(p_zero: &Node, inner: Dist) -> Dist {
    let rest = if inner.support().is_discrete() { truncated(inner, [1.0.into(), f64::INFINITY.into()]) } else { inner };
    with_zeros("Hurdle", p_zero, rest, Mixing::SplitAtZero)
}

/// The log of the weighted sum of the exponentials of `parts`.
fn mix(mixing: Mixing, dist: &Dist, parts: &[Node]) -> Node {
    let weights = || dist.params.iter().map(|param| &param.node).zip(parts);
    if mixing == Mixing::Chosen {
        return weights().fold(f64::NEG_INFINITY.into(), |rest, (flag, part)| flag.select(part, rest));
    }
    let total = weights().map(|(weight, part)| weight.ln() + part).reduce(|sum, term| sum.log_add_exp(term));
    let total = total.unwrap_or(f64::NEG_INFINITY.into());
    weights().fold(total.clone(), |sum, (weight, part)| {
        sum + Node::map(functions::SLOPE_AT_ZERO_WEIGHT, &[weight, part, &total])
    })
}

/// Whether `x` is among the values of a discrete component, whose own density takes that on trust for an unknown.
fn is_value_of(component: &Dist, x: &Node) -> Node {
    match component.support() {
        Support::Values(values) => values.iter().fold(Node::scalar(0.0), |any, &value| any.or(&x.equals(value))),
        Support::Integer(_) => x.floor().equals(x),
        _ => Node::scalar(1.0),
    }
}

impl Law for Mixture {
    fn name(&self) -> &'static str {
        self.name
    }

    fn width(&self) -> usize {
        self.width
    }

    fn support(&self, dist: &Dist) -> Support {
        let supports: Vec<Support> = dist.inner.iter().map(Dist::support).collect();
        let hull = supports.iter().map(Support::bounds).reduce(|[a, b], [c, d]| [a.min(c), b.max(d)]);
        let mut hull = hull.unwrap_or(Support::whole_line().bounds());
        if self.mixing == Mixing::Chosen && self.width == 1 && dist.params.iter().all(|flag| flag.node.is_constant()) {
            for (flag, [lower, upper]) in dist.params.iter().zip(supports.iter().map(Support::bounds)) {
                hull = [flag.node.select(lower, &hull[0]), flag.node.select(upper, &hull[1])];
            }
        }
        let all = |test: fn(&Support) -> bool| supports.iter().all(test);
        let of_any_row = |support: &Support| match support {
            Support::Integer(_) => Support::Integer([support.range().low.into(), support.range().high.into()])
                .states(0, MOST_LISTED_VALUES),
            other => other.states(0, MOST_LISTED_VALUES),
        };
        let is_listed = !all(Support::is_whole) || all(|support| matches!(support, Support::Values(_)));
        match supports.iter().map(of_any_row).collect::<Option<Vec<_>>>() {
            _ if all(|support| matches!(support, Support::Real(_))) => Support::Real(hull),
            _ if self.width > 1 => supports[0].clone(),
            Some(lists) if is_listed => Support::of_values(lists.concat()),
            _ if all(Support::is_whole) => Support::Integer(hull),
            _ => Support::Mixed(hull),
        }
    }

    fn log_density(&self, dist: &Dist, x: &Node) -> Node {
        let has_fractions = !x.is_constant() && dist.inner.iter().any(|inner| !inner.support().is_whole());
        let part = |inner: &Dist| match inner.log_density(x) {
            log_density if has_fractions => is_value_of(inner, x).select(log_density, f64::NEG_INFINITY),
            log_density => log_density,
        };
        if self.mixing == Mixing::SplitAtZero {
            let [p_zero, p_rest] = dist.nodes();
            return x.equals(0.0).select(p_zero.ln(), p_rest.ln() + dist.inner[1].log_density(x));
        }
        mix(self.mixing, dist, &dist.inner.iter().map(part).collect::<Vec<_>>())
    }

    fn log_tail(&self, dist: &Dist, tail: Tail, x: &Node) -> Option<Node> {
        Some(mix(
            self.mixing,
            dist,
            &dist.inner.iter().map(|inner| inner.small_log_tail(tail, x)).collect::<Option<Vec<_>>>()?,
        ))
    }

    fn draw(&self, dist: &Dist) -> Option<Node> {
        let (count, len) = (dist.inner.len(), dist.rows * self.width);
        let log_weights =
            Node::interleave(&dist.params.iter().map(|param| (param.node.ln(), 1)).collect::<Vec<_>>(), dist.rows);
        let chosen = Finite::numbered("Categorical", log_weights, count).draw()? - 1.0;
        let candidates = Node::concat(dist.inner.iter().map(Dist::draw).collect::<Option<Vec<_>>>()?);
        Some(candidates.lookup(indices(0..len), len as u32, count as u32, &chosen.stretch(self.width)))
    }

    fn mean(&self, dist: &Dist) -> Option<Node> {
        dist.params.iter().zip(&dist.inner).try_fold(Node::scalar(0.0), |sum, (weight, inner)| {
            Some(sum + share(&weight.spread(dist.rows).stretch(self.width), &inner.mean()?))
        })
    }

    fn is_normalised(&self, dist: &Dist) -> bool {
        dist.inner.iter().all(Dist::is_normalised)
    }
}
