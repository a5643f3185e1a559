//! The negative binomial distribution. Its parameters are `r`, `log(p)` and `log(1 - p)`.

use crate::dist::prelude::*;

pub static FAMILY: Family = Family {
    name: "NegativeBinomial",
    about: "A count with variance mean + mean^2 / dispersion; or the failures before `r` successes.",
    signatures: &[
        Signature {
            arguments: &[scalar("mean", NonNegative), scalar("dispersion", Positive)],
            build: |a, _| by_log_mean(&a[0].ln(), &a[1]),
        },
        Signature {
            arguments: &[scalar("log_mean", Score), scalar("dispersion", Positive)],
            build: |a, _| by_log_mean(&a[0], &a[1]),
        },
        Signature {
            arguments: &[scalar("r", Positive), scalar("p", PositiveProbability)],
            build: |a, _| LAW.of(&[a[0].clone(), a[1].ln(), a[1].log1m()]),
        },
    ],
    named_only: true,
    ..Family::SCALAR
};

pub static LAW: Univariate = Univariate {
    name: "NegativeBinomial",
    log_density: |x, p| p[0].log_rising(x) - (x + 1.0).lgamma() + &p[0] * &p[1] + x.weigh(&p[2]),
    log_tail: |tail, x, p| crate::dist::bounded::beta::log_tail(tail, [&p[0], &(x + 1.0), &p[1].exp(), &p[2].exp()]),
    draw: |rng, p| {
        let rate = random::gamma(rng, p[0]) * (p[2] - p[1]).exp();
        random::poisson(rng, rate)
    },
    moments: |p| [p[0] * (p[2] - p[1]).exp(), p[0] * (p[2] - 2.0 * p[1]).exp()],
    arguments: |p| vec![("mean", p[0] * (p[2] - p[1]).exp()), ("dispersion", p[0])],
    ..Univariate::COUNT
};

fn by_log_mean(log_mean: &Node, dispersion: &Node) -> Dist {
    let odds = log_mean - dispersion.ln();
    LAW.of(&[dispersion.clone(), -odds.softplus(), -(-&odds).softplus()])
}
