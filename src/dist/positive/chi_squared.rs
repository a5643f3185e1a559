//! The chi-squared distribution, which is a Gamma.

use crate::dist::prelude::*;

pub static FAMILY: Family = Family {
    name: "ChiSquared",
    about: "The sum of `df` squared standard normals.",
    signatures: &[Signature {
        arguments: &[scalar("df", Positive)],
        build: |a, _| super::gamma::LAW.of(&[0.5 * &a[0], 0.5.into()]),
    }],
    ..Family::SCALAR
};
