//! The uniform distribution over whole numbers.

use crate::dist::prelude::*;

pub static FAMILY: Family = Family {
    name: "DiscreteUniform",
    about: "Every whole number between the bounds, both included, is equally likely.",
    signatures: &[Signature {
        arguments: &[scalar("lower", Integer), scalar("upper", Integer)],
        build: |a, _| LAW.of(a),
    }],
    requires: Some((|a, _| a[0].at_most(&a[1]), "`lower` no greater than `upper`")),
    ..Family::SCALAR
};

pub static LAW: Univariate = Univariate {
    name: "DiscreteUniform",
    bounds: |p| [p[0].clone(), p[1].clone()],
    log_density: |_, p| -(&p[1] - &p[0]).log1p(),
    log_tail: |tail, x, p| {
        (if tail == Tail::Lower { x - &p[0] + 1.0 } else { &p[1] - x }).ln() - (&p[1] - &p[0]).log1p()
    },
    draw: |rng, p| (p[0] + (p[1] - p[0] + 1.0) * random::uniform(rng)).floor().min(p[1]),
    moments: |p| [0.5 * (p[0] + p[1]), (p[1] - p[0]) * (p[1] - p[0] + 2.0) / 12.0],
    ..Univariate::COUNT
};
