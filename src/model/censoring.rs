//! What a censored observation says of the values behind it.

use super::Observation;
use crate::dist::Dist;
use crate::dist::built::{Censoring, censoring, has_flagged_rows, is_chosen, is_custom, weighted};
use crate::graph::Node;
use crate::stats::survival::Bracket;

/// The limits of a row that is censored by bounds: a value is seen if it is above the first and up to the second.
fn limits_of([lower, upper]: [&Node; 2]) -> Option<[Node; 2]> {
    Some([lower.clone(), Node::constant(upper.values()?.iter().map(|end| end.next_down()).collect::<Vec<_>>())])
}

fn bracket_of(dist: &Dist, x: &Node) -> Option<[Node; 2]> {
    Some(match censoring(dist) {
        None if has_flagged_rows(dist) => return bracket_of_components(dist, x),
        None => [x.clone(), x.clone()],
        Some(Censoring::Until(until)) => [x.clone(), until.clone()],
        Some(Censoring::Flags([left, right])) => [left.select(f64::NEG_INFINITY, x), right.select(f64::INFINITY, x)],
        Some(Censoring::Bounds(bounds)) => {
            let [lower, upper] = limits_of(bounds)?;
            let (left, right) = (x.at_most(&lower), x.exceeds(&upper));
            [left.select(f64::NEG_INFINITY, right.select(&upper, x)), right.select(f64::INFINITY, x)]
        }
    })
}

/// That of the component which the data choose, or else the one that all the components agree on.
fn bracket_of_components(dist: &Dist, x: &Node) -> Option<[Node; 2]> {
    if !(is_chosen(dist) || weighted(dist)) {
        return None;
    }
    let each: Vec<[Node; 2]> = dist.inner.iter().map(|inner| bracket_of(inner, x)).collect::<Option<_>>()?;
    if is_chosen(dist) && dist.params.iter().all(|flag| flag.node.is_constant()) {
        let end = |side: usize| {
            dist.params.iter().zip(&each).fold(x.clone(), |rest, (flag, ends)| flag.node.select(&ends[side], rest))
        };
        return Some([0, 1].map(end));
    }
    let is_same = |a: &Node, b: &Node| a.equals(b).uniform() == Some(1.0);
    let agrees = |ends: &[Node; 2]| ends.iter().zip(&each[0]).all(|(a, b)| is_same(a, b));
    each[1..].iter().all(agrees).then(|| each[0].clone())
}

fn may_censor(dist: &Dist) -> bool {
    censoring(dist).is_some() || is_custom(dist) || dist.inner.iter().any(may_censor)
}

impl Observation {
    /// Whether it is known that no value is censored, which it is not of the user's own formula.
    pub fn is_plainly_exact(&self) -> bool {
        self.sites.iter().all(|site| site.draws().is_some_and(|(dist, _)| !may_censor(dist)))
    }

    fn pairs(&self, pair: impl Fn(&Dist, &Node) -> Option<[Node; 2]>) -> Option<Vec<Bracket>> {
        let side = |side: usize| self.each(|dist, x| Some(pair(dist, x)?[side].clone()));
        let (first, second) = (side(0)?, side(1)?);
        let known = |node: &Node, at: usize| {
            let (node, at) = node.origin(at);
            node.value_at(at)
        };
        (0..first.len()).map(|at| Some([known(&first, at)?, known(&second, at)?])).collect()
    }

    /// Between which ends each value lies, if the distribution is censored at known places.
    pub fn brackets(&self) -> Option<Vec<Bracket>> {
        self.dists().any(|dist| censoring(dist).is_some() || has_flagged_rows(dist)).then(|| self.pairs(bracket_of))?
    }

    /// Between which ends each value could have been seen, if the model states that for every row.
    #[cfg(feature = "html")]
    pub fn limits(&self) -> Option<Vec<Bracket>> {
        self.pairs(|dist, _| if let Censoring::Bounds(bounds) = censoring(dist)? { limits_of(bounds) } else { None })
    }
}
