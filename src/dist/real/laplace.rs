//! The Laplace, or double exponential, distribution.

use crate::dist::prelude::*;

pub static FAMILY: Family = Family {
    name: "Laplace",
    about: "A sharp peak with exponential tails.",
    signatures: &[Signature { arguments: &[scalar("loc", Real), scalar("scale", Positive)], build: |a, _| LAW.of(a) }],
    ..Family::SCALAR
};

pub static LAW: Univariate = Univariate {
    name: "Laplace",
    log_density: |x, p| -(x - &p[0]).abs().over(&p[1]) - (p[1].ln() + LN_2),
    log_tail: |tail, x, p| {
        let z = mirrored(tail, (x - &p[0]) / &p[1]);
        z.less(0.0).select(&z - LN_2, (0.5 * (-&z).exp()).log1m())
    },
    draw: |rng, _| random::exponential(rng) - random::exponential(rng),
    is_location_scale: true,
    moments: |p| [p[0], 2.0 * p[1] * p[1]],
    ..Univariate::CONTINUOUS
};
