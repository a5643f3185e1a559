//! The positive half of Student's t distribution.

use crate::dist::prelude::*;

pub static FAMILY: Family = Family {
    name: "HalfStudentT",
    about: "A prior for a scale, between HalfNormal and HalfCauchy.",
    signatures: &[Signature {
        arguments: &[scalar("df", Positive), scalar("scale", Positive)],
        build: |a, _| LAW.of(a),
    }],
    ..Family::SCALAR
};

pub static LAW: Univariate = Univariate {
    name: "HalfStudentT",
    log_density: |x, p| crate::dist::real::student_t::standard_log_density(&x.over(&p[1]), &p[0]) - (p[1].ln() - LN_2),
    log_tail: |tail, x, p| {
        let logit = 2.0 * (x / &p[1]).ln() - p[0].ln();
        crate::dist::bounded::beta::log_tail(
            tail,
            [&0.5.into(), &(0.5 * &p[0]), &logit.logistic(), &(-&logit).logistic()],
        )
    },
    draw: |rng, p| p[1] * random::student_t(rng, p[0]).abs(),
    moments: |p| {
        let mean =
            if p[0] > 1.0 { (p[0] / PI).sqrt() / special::log_rising(0.5 * (p[0] - 1.0), 0.5).exp() } else { f64::NAN };
        [p[1] * mean, p[1] * p[1] * (p[0] / (p[0] - 2.0).max(0.0) - mean * mean)]
    },
    ..Univariate::POSITIVE
};
