//! The optimiser and the Hessian, against closed forms.

use super::targets::*;
use crate::infer::{LogDensity, maximise, negative_hessian};

#[track_caller]
fn assert_reaches(target: &mut impl LogDensity, start: f64, exact: &[f64]) {
    let mode = maximise(target, vec![start; exact.len()]);
    assert!(mode.converged);
    for (found, exact) in mode.position.iter().zip(exact) {
        assert_near(found / exact, 1.0, 1e-8);
    }
}

#[test]
fn gaussian_modes() {
    for (dim, correlation, range) in [(1, 0.0, 1e6), (2, 0.999_999, 1.0), (10, 0.99, 1e5), (300, 0.9, 100.0)] {
        let mut target = Correlated::new(dim, correlation, range);
        let means = target.means.clone();
        assert_reaches(&mut target, -1.0, &means);
    }
}

#[test]
fn skewed_and_curved_modes() {
    for start in [-30.0, 0.0, 50.0] {
        assert_reaches(&mut log_gamma(4, 3.0), start, &[3f64.ln(); 4]);
    }
    let mut rosenbrock = Target(2, |x: &[f64], gradient: &mut [f64]| {
        let gap = x[1] - x[0] * x[0];
        gradient.copy_from_slice(&[400.0 * gap * x[0] + 2.0 * (1.0 - x[0]), -200.0 * gap]);
        -100.0 * gap * gap - (1.0 - x[0]).powi(2)
    });
    assert_reaches(&mut rosenbrock, -1.2, &[1.0, 1.0]);
}

#[test]
fn a_large_constant_does_not_blur_the_mode() {
    assert_reaches(&mut independent(3, |x| (3.0 * x - x.exp() - 1e9, 3.0 - x.exp())), 0.0, &[3f64.ln(); 3]);
}

#[test]
fn a_start_in_a_trough_is_left() {
    let mode = maximise(&mut independent(2, |x| (-(x * x - 4.0).powi(2), -4.0 * x * (x * x - 4.0))), vec![0.0; 2]);
    assert!(mode.converged);
    mode.position.iter().for_each(|x| assert_near(x.abs(), 2.0, 1e-8));
}

#[test]
fn unbounded_densities_do_not_converge() {
    for dim in [1, 3, 250] {
        assert!(!maximise(&mut independent(dim, |x| (x, 1.0)), vec![0.5; dim]).converged);
        assert!(!maximise(&mut independent(dim, |x| (x * x, 2.0 * x)), vec![0.5; dim]).converged);
        assert!(!maximise(&mut independent(dim, |x| (x.ln(), x.recip())), vec![0.5; dim]).converged);
        assert!(!maximise(&mut independent(dim, |x| (-x.ln(), -x.recip())), vec![0.5; dim]).converged);
    }
    // One observation with its own mean and log scale.
    let mut collapsing = Target(2, |x: &[f64], gradient: &mut [f64]| {
        let (residual, precision) = (1.7 - x[0], (-2.0 * x[1]).exp());
        gradient.copy_from_slice(&[residual * precision, residual * residual * precision - 1.0]);
        -0.5 * residual * residual * precision - x[1]
    });
    assert!(!maximise(&mut collapsing, vec![0.0; 2]).converged);
    assert!(!maximise(&mut half_normal(1), vec![-1.0]).converged);
}

#[test]
fn the_hessian_inverts_a_gaussians_covariance() {
    let mut target = Correlated::new(6, 0.9, 1e6);
    let means = target.means.clone();
    let hessian = negative_hessian(&mut target, &means);
    let scaled = hessian.map_with_location(|i, j, entry| entry * target.sds[i] * target.sds[j]);
    assert!((scaled * target.correlations()).is_identity(1e-8));
}

#[test]
fn the_hessian_of_a_skewed_density() {
    let position = [-2.0, 0.0, 9.0];
    let hessian = negative_hessian(&mut log_gamma(3, 2.0), &position);
    for i in 0..3 {
        assert_near(hessian[(i, i)] / position[i].exp(), 1.0, 1e-7);
    }
    assert_eq!(hessian[(0, 2)], 0.0);
    assert_near(negative_hessian(&mut half_normal(1), &[1e-7])[(0, 0)], 1.0, 1e-8);
    assert!(negative_hessian(&mut half_normal(1), &[-1.0])[(0, 0)].is_nan());
}
