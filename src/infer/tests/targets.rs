//! Densities with known answers, and ways to measure draws against them.

use std::f64::consts::TAU;

use nalgebra::DMatrix;

use crate::infer::LogDensity;

pub struct Target<F>(pub usize, pub F);

impl<F: FnMut(&[f64], &mut [f64]) -> f64 + Send> LogDensity for Target<F> {
    fn dim(&self) -> usize {
        self.0
    }

    fn eval(&mut self, position: &[f64], gradient: &mut [f64]) -> f64 {
        self.1(position, gradient)
    }
}

/// Independent coordinates, from the log density and slope of one.
pub fn independent(dim: usize, one: impl Fn(f64) -> (f64, f64) + Send) -> impl LogDensity {
    Target(dim, move |x: &[f64], gradient: &mut [f64]| {
        let mut total = 0.0;
        for (&x, gradient) in x.iter().zip(gradient) {
            let (log_density, slope) = one(x);
            total += log_density;
            *gradient = slope;
        }
        total
    })
}

pub fn normal(dim: usize, mean: f64, sd: f64) -> impl LogDensity {
    let constant = (sd * TAU.sqrt()).ln();
    independent(dim, move |x| (-0.5 * ((x - mean) / sd).powi(2) - constant, (mean - x) / (sd * sd)))
}

/// The logarithm of a Gamma(`shape`, 1) variable, which is skewed. Its mass is Gamma(`shape`) a coordinate.
pub fn log_gamma(dim: usize, shape: f64) -> impl LogDensity {
    independent(dim, move |x| (shape * x - x.exp(), shape - x.exp()))
}

pub fn student(dim: usize, df: f64) -> impl LogDensity {
    independent(dim, move |x| (-0.5 * (df + 1.0) * (x * x / df).ln_1p(), -(df + 1.0) * x / (df + x * x)))
}

/// A standard normal behind a wall at zero.
pub fn half_normal(dim: usize) -> impl LogDensity {
    independent(dim, |x| if x > 0.0 { (-0.5 * x * x, -x) } else { (f64::NEG_INFINITY, f64::NAN) })
}

pub fn flat(dim: usize) -> impl LogDensity {
    independent(dim, |_| (0.0, 0.0))
}

/// Only the sum of the two coordinates is identified.
pub fn ridge() -> impl LogDensity {
    Target(2, |x: &[f64], gradient: &mut [f64]| {
        gradient.fill(1.0 - x[0] - x[1]);
        -0.5 * (1.0 - x[0] - x[1]).powi(2)
    })
}

/// A log scale from Normal(0, 3), and then coordinates that have it as their log variance.
pub fn funnel(dim: usize) -> impl LogDensity {
    Target(dim, move |x: &[f64], gradient: &mut [f64]| {
        let precision = (-x[0]).exp();
        let (squares, others) = (x[1..].iter().map(|x| x * x).sum::<f64>() * precision, (dim - 1) as f64);
        gradient.iter_mut().zip(x).for_each(|(slope, x)| *slope = -x * precision);
        gradient[0] = -x[0] / 9.0 + 0.5 * (squares - others);
        -x[0] * x[0] / 18.0 - 0.5 * (squares + others * x[0])
    })
}

/// A normalised Gaussian in which coordinates `i` and `j` have correlation `correlation^|i - j|`.
#[derive(Clone)]
pub struct Correlated {
    pub means: Vec<f64>,
    pub sds: Vec<f64>,
    pub correlation: f64,
}

impl Correlated {
    /// Standard deviations run from `1 / range` to `range`, and each mean is three of them.
    pub fn new(dim: usize, correlation: f64, range: f64) -> Self {
        let sds: Vec<f64> = (0..dim).map(|i| range.powf(2.0 * i as f64 / (dim - 1).max(1) as f64 - 1.0)).collect();
        Self { means: sds.iter().map(|sd| 3.0 * sd).collect(), sds, correlation }
    }

    pub fn standardise(&self, x: &[f64], i: usize) -> f64 {
        (x[i] - self.means[i]) / self.sds[i]
    }

    pub fn correlations(&self) -> DMatrix<f64> {
        DMatrix::from_fn(self.dim(), self.dim(), |i, j| self.correlation.powi(i.abs_diff(j) as i32))
    }
}

impl LogDensity for Correlated {
    fn dim(&self) -> usize {
        self.means.len()
    }

    fn eval(&mut self, x: &[f64], gradient: &mut [f64]) -> f64 {
        let (mut total, mut previous, mut variance) = (0.0, 0.0, 1.0);
        let mut volume = 1.0;
        for i in 0..x.len() {
            let current = self.standardise(x, i);
            let residual = current - self.correlation * previous;
            total -= 0.5 * residual * residual / variance;
            gradient[i] = -residual / variance / self.sds[i];
            if i > 0 {
                gradient[i - 1] += self.correlation * residual / variance / self.sds[i - 1];
            }
            volume *= TAU * variance;
            (previous, variance) = (current, 1.0 - self.correlation * self.correlation);
        }
        // The standard deviations multiply to one, except that a lone one is its own product.
        total - 0.5 * volume.ln() - if x.len() == 1 { self.sds[0].ln() } else { 0.0 }
    }
}

pub fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}

pub fn sd(values: &[f64]) -> f64 {
    let centre = mean(values);
    (values.iter().map(|x| (x - centre).powi(2)).sum::<f64>() / (values.len() - 1) as f64).sqrt()
}

/// The mean of `statistic` over draws.
pub fn average(positions: &[f64], dim: usize, statistic: impl Fn(&[f64]) -> f64) -> f64 {
    mean(&positions.chunks(dim).map(statistic).collect::<Vec<_>>())
}

#[track_caller]
pub fn assert_near(found: f64, exact: f64, tolerance: f64) {
    assert!((found - exact).abs() <= tolerance, "found {found}, expected {exact} within {tolerance}");
}

/// Independent estimates must average to `exact` within five standard errors, and that error be under `precision`.
#[track_caller]
pub fn assert_unbiased(estimates: &[f64], exact: f64, precision: f64) {
    let error = sd(estimates) / (estimates.len() as f64).sqrt();
    assert!(error < precision, "a standard error of {error} is over {precision}");
    assert_near(mean(estimates), exact, 5.0 * error);
}
