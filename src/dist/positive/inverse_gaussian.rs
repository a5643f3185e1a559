//! The inverse Gaussian, or Wald, distribution.

use crate::dist::prelude::*;

pub static FAMILY: Family = Family {
    name: "InverseGaussian",
    about: "The time that a drifting random walk takes to reach a barrier.",
    signatures: &[Signature {
        arguments: &[scalar("mean", Positive), scalar("shape", Positive)],
        build: |a, _| LAW.of(a),
    }],
    ..Family::SCALAR
};

pub static LAW: Univariate = Univariate {
    name: "InverseGaussian",
    excludes_lower: true,
    log_density: |x, p| {
        (0.5 * p[1].ln() - HALF_LOG_TAU) - 1.5 * x.ln() - 0.5 * &p[1] * (x.over(&p[0]) - 1.0).square() / x
    },
    log_tail: |tail, x, p| {
        let (root, ratio) = ((&p[1] / x).sqrt(), x / &p[0]);
        let direct = mirrored(tail, &root * (&ratio - 1.0)).log_normal_cdf();
        let reflected = 2.0 * &p[1] / &p[0] + (-(root * (ratio + 1.0))).log_normal_cdf();
        if tail == Tail::Lower {
            direct.log_add_exp(reflected)
        } else {
            &direct + (reflected - &direct).min(0.0).log1m_exp()
        }
    },
    // The two roots of Michael, Schucany and Haas are the mean times and over `ratio`.
    draw: |rng, p| {
        let half = 0.5 * p[0] * random::normal(rng).powi(2) / p[1];
        let ratio = 1.0 + half + (half * (2.0 + half)).sqrt();
        if random::uniform(rng) * (1.0 + ratio) <= ratio { p[0] / ratio } else { p[0] * ratio }
    },
    moments: |p| [p[0], p[0].powi(3) / p[1]],
    ..Univariate::POSITIVE
};
