//! The logistic distribution.

use crate::dist::prelude::*;

pub static FAMILY: Family = Family {
    name: "Logistic",
    about: "Its cdf is the logistic function.",
    signatures: &[Signature { arguments: &[scalar("loc", Real), scalar("scale", Positive)], build: |a, _| LAW.of(a) }],
    ..Family::SCALAR
};

pub static LAW: Univariate = Univariate {
    name: "Logistic",
    log_density: |x, p| {
        let z = (x - &p[0]).over(&p[1]);
        &z - 2.0 * z.softplus() - p[1].ln()
    },
    log_tail: |tail, x, p| -mirrored(tail, (&p[0] - x) / &p[1]).softplus(),
    draw: |rng, _| special::logit(random::uniform(rng)),
    is_location_scale: true,
    moments: |p| [p[0], (p[1] * PI).powi(2) / 3.0],
    ..Univariate::CONTINUOUS
};
