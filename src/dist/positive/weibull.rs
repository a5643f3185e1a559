//! The Weibull distribution.

use crate::dist::prelude::*;

pub static FAMILY: Family = Family {
    name: "Weibull",
    about: "A lifetime whose hazard rises when `shape` is above 1.",
    signatures: &[Signature {
        arguments: &[scalar("shape", Positive), scalar("scale", Positive)],
        build: |a, _| LAW.of(a),
    }],
    ..Family::SCALAR
};

pub static LAW: Univariate = Univariate {
    name: "Weibull",
    log_density: |x, p| {
        let log_ratio = x.ln() - p[1].ln();
        (p[0].ln() - p[1].ln()) + (&p[0] - 1.0).weigh(&log_ratio) - (&p[0] * &log_ratio).exp()
    },
    log_tail: |tail, x, p| by_log_hazard(tail, &p[0] * (x.ln() - p[1].ln())),
    draw: |rng, p| p[1] * random::exponential(rng).powf(1.0 / p[0]),
    moments: |p| {
        let moment = |power: f64| special::lgamma(1.0 + power / p[0]).exp();
        [p[1] * moment(1.0), p[1] * p[1] * (moment(2.0) - moment(1.0).powi(2))]
    },
    ..Univariate::POSITIVE
};
