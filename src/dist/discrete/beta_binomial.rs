//! The beta-binomial distribution.

use crate::dist::prelude::*;

pub static FAMILY: Family = Family {
    name: "BetaBinomial",
    about: "A Binomial whose probability is drawn from Beta(a, b).",
    signatures: &[Signature {
        arguments: &[scalar("n", Count), scalar("a", Positive), scalar("b", Positive)],
        build: |a, _| LAW.of(a),
    }],
    ..Family::SCALAR
};

pub static LAW: Univariate = Univariate {
    name: "BetaBinomial",
    bounds: counts_up_to,
    log_density: |x, p| {
        p[0].lchoose(x) + p[1].log_rising(x) + p[2].log_rising(&p[0] - x) - (&p[1] + &p[2]).log_rising(&p[0])
    },
    log_tail: |tail, x, p| {
        let map =
            if tail == Tail::Lower { functions::LOG_BETA_BINOMIAL_LOWER } else { functions::LOG_BETA_BINOMIAL_UPPER };
        Node::map(map, &[x, &p[0], &p[1], &p[2]])
    },
    draw: |rng, p| {
        let chance = random::beta(rng, p[1], p[2]);
        random::binomial(rng, p[0], chance)
    },
    moments: |p| {
        let [mean, variance] = (crate::dist::BETA.moments)(&p[1..]);
        [p[0] * mean, p[0] * variance * (p[0] + p[1] + p[2])]
    },
    ..Univariate::COUNT
};
