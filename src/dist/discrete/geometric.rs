//! The geometric distribution. Its parameters are `log(p)` and `log(1 - p)`.

use crate::dist::prelude::*;

pub static FAMILY: Family = Family {
    name: "Geometric",
    about: "The failures before the first success.",
    signatures: &[Signature {
        arguments: &[scalar("p", PositiveProbability)],
        build: |a, _| LAW.of(&[a[0].ln(), a[0].log1m()]),
    }],
    ..Family::SCALAR
};

pub static LAW: Univariate = Univariate {
    name: "Geometric",
    log_density: |x, p| &p[0] + x.weigh(&p[1]),
    log_tail: |tail, x, p| by_log_ccdf(tail, (x + 1.0) * &p[1]),
    draw: |rng, p| (random::exponential(rng) / p[1].abs()).floor(),
    moments: |p| [(p[1] - p[0]).exp(), (p[1] - 2.0 * p[0]).exp()],
    arguments: |p| vec![("", p[0].exp())],
    ..Univariate::COUNT
};
