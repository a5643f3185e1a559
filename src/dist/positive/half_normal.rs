//! The positive half of a normal distribution.

use crate::dist::prelude::*;

pub static FAMILY: Family = Family {
    name: "HalfNormal",
    about: "A prior for a scale that is unlikely to be large.",
    signatures: &[Signature { arguments: &[scalar("scale", Positive)], build: |a, _| LAW.of(a) }],
    ..Family::SCALAR
};

pub static LAW: Univariate = Univariate {
    name: "HalfNormal",
    log_density: |x, p| -0.5 * x.over(&p[0]).square() - (p[0].ln() + (HALF_LOG_TAU - LN_2)),
    log_tail: |tail, x, p| {
        let z = x / &p[0];
        let below = Node::map(functions::ERF, &[&(&z / 2f64.sqrt())]);
        let near = if tail == Tail::Lower { below.ln() } else { below.log1m() };
        z.less(1.0).select(near, by_log_ccdf(tail, (-&z).log_normal_cdf() + LN_2))
    },
    draw: |rng, p| p[0] * random::normal(rng).abs(),
    moments: |p| [p[0] * (2.0 / PI).sqrt(), p[0] * p[0] * (1.0 - 2.0 / PI)],
    ..Univariate::POSITIVE
};
