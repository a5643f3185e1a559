//! Student's t distribution. Its parameters are kept as location, scale and degrees of freedom.

use crate::dist::prelude::*;

pub static FAMILY: Family = Family {
    name: "StudentT",
    about: "A bell curve with heavy tails, for data with outliers.",
    signatures: &[Signature {
        arguments: &[scalar("df", Positive), scalar("loc", Real), scalar("scale", Positive)],
        build: |a, _| LAW.of(&[a[1].clone(), a[2].clone(), a[0].clone()]),
    }],
    ..Family::SCALAR
};

pub static LAW: Univariate = Univariate {
    name: "StudentT",
    log_density: |x, p| standard_log_density(&(x - &p[0]).over(&p[1]), &p[2]) - p[1].ln(),
    log_tail: |tail, x, p| Node::map(functions::LOG_STUDENT_T_CDF, &[&p[2], &mirrored(tail, (x - &p[0]) / &p[1])]),
    draw: |rng, p| random::student_t(rng, p[2]),
    is_location_scale: true,
    moments: |p| [if p[2] > 1.0 { p[0] } else { f64::NAN }, p[1] * p[1] * p[2] / (p[2] - 2.0).max(0.0)],
    quantile: Some(|p, q| p[0] + p[1] * special::student_t_quantile(p[2], q)),
    arguments: |p| vec![("", p[2]), ("", p[0]), ("", p[1])],
    ..Univariate::CONTINUOUS
};

pub fn standard_log_density(z: &Node, df: &Node) -> Node {
    let constant = Node::map(functions::LOG_RISING_EXCESS, &[&(0.5 * df), &0.5.into()]) - HALF_LOG_TAU;
    constant - 0.5 * (df + 1.0) * z.square().over(df).log1p()
}
