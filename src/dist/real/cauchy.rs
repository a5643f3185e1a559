//! The Cauchy distribution.

use crate::dist::prelude::*;

pub static FAMILY: Family = Family {
    name: "Cauchy",
    about: "Tails so heavy that it has no mean.",
    signatures: &[Signature { arguments: &[scalar("loc", Real), scalar("scale", Positive)], build: |a, _| LAW.of(a) }],
    ..Family::SCALAR
};

pub static LAW: Univariate = Univariate {
    name: "Cauchy",
    log_density: |x, p| -(x - &p[0]).over(&p[1]).square().log1p() - (p[1].ln() + PI.ln()),
    log_tail: |tail, x, p| {
        let z = mirrored(tail, (x - &p[0]) / &p[1]);
        let beyond = |z: Node| Node::map(functions::ATAN2, &[&1.0.into(), &z]) / PI;
        z.less(0.0).select(beyond(-&z).ln(), beyond(z.clone()).log1m())
    },
    draw: |rng, _| random::student_t(rng, 1.0),
    is_location_scale: true,
    ..Univariate::CONTINUOUS
};
