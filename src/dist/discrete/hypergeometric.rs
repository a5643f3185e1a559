//! The hypergeometric distribution.

use crate::dist::prelude::*;

pub static FAMILY: Family = Family {
    name: "Hypergeometric",
    about: "The successes among `draws` taken without replacement.",
    signatures: &[Signature {
        arguments: &[scalar("draws", Count), scalar("successes", Count), scalar("failures", Count)],
        build: |a, _| LAW.of(a),
    }],
    requires: Some((|a, _| a[0].at_most(&a[1] + &a[2]), "no more `draws` than `successes` and `failures` together")),
    ..Family::SCALAR
};

pub static LAW: Univariate = Univariate {
    name: "Hypergeometric",
    bounds: |p| [(&p[0] - &p[2]).max(0.0), p[0].min(&p[1])],
    log_density: |x, p| p[1].lchoose(x) + p[2].lchoose(&p[0] - x) - (&p[1] + &p[2]).lchoose(&p[0]),
    log_tail: |tail, x, p| {
        let map =
            if tail == Tail::Lower { functions::LOG_HYPERGEOMETRIC_LOWER } else { functions::LOG_HYPERGEOMETRIC_UPPER };
        Node::map(map, &[x, &p[0], &p[1], &p[2]])
    },
    draw: |rng, p| {
        let law = rand_distr::Hypergeometric::new((p[1] + p[2]) as u64, p[1] as u64, p[0] as u64);
        law.map_or(f64::NAN, |law| rand_distr::Distribution::sample(&law, rng) as f64)
    },
    moments: |p| {
        let total = (p[1] + p[2]).max(1.0);
        let mean = p[0] * p[1] / total;
        [mean, mean * p[2] / total * (total - p[0]) / (total - 1.0).max(1.0)]
    },
    ..Univariate::COUNT
};
