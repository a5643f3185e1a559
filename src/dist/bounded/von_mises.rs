//! The von Mises distribution of angles.

use crate::dist::prelude::*;

pub static FAMILY: Family = Family {
    name: "VonMises",
    about: "An angle in radians, within half a turn of `mean`. An observed angle may be in any turn.",
    signatures: &[Signature {
        arguments: &[scalar("mean", Real), scalar("concentration", NonNegative)],
        build: |a, _| LAW.of(a),
    }],
    ..Family::SCALAR
};

pub static LAW: Univariate = Univariate {
    name: "VonMises",
    bounds: |p| [&p[0] - PI, &p[0] + PI],
    is_periodic: true,
    log_density: |x, p| {
        let half_chord = Node::map(functions::SIN, &[&(0.5 * (x - &p[0]))]);
        -2.0 * &p[1] * half_chord.square() - (Node::map(functions::LOG_BESSEL_I0_SCALED, &[&p[1]]) + 2.0 * HALF_LOG_TAU)
    },
    log_tail: |tail, x, p| Node::map(functions::LOG_VON_MISES_CDF, &[&mirrored(tail, x - &p[0]), &p[1]]),
    draw: |rng, p| p[0] + deviation(rng, p[1]),
    ..Univariate::CONTINUOUS
};

/// By rejection: from a uniform angle, or from a normal one, since `sin(d / 2) >= d / pi` up to half a turn.
fn deviation(rng: &mut crate::math::Rng, concentration: f64) -> f64 {
    loop {
        let z = if concentration < 1.0 { 0.0 } else { random::normal(rng) };
        let angle =
            PI * if concentration < 1.0 { 2.0 * random::uniform(rng) - 1.0 } else { 0.5 * z / concentration.sqrt() };
        let excess = 2.0 * concentration * (0.5 * angle).sin().powi(2) - 0.5 * z * z;
        if angle.abs() <= PI && (excess.is_nan() || random::exponential(rng) >= excess) {
            return angle;
        }
    }
}
