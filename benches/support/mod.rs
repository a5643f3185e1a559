//! Timing and simulated data for the benchmarks.
#![allow(dead_code, reason = "each benchmark uses its own share of these")]

use std::hint::black_box;
use std::time::Instant;

use bmodel::{Data, LogDensity, Model, Source};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;

pub const PREDICTORS: usize = 10;

pub fn compile(text: &str, data: &Data) -> Model {
    Model::compile(&Source::new("benchmark", text), data).unwrap_or_else(|error| panic!("{error}"))
}

pub fn seconds<T>(work: impl FnOnce() -> T) -> (f64, T) {
    let start = Instant::now();
    let result = black_box(work());
    (start.elapsed().as_secs_f64(), result)
}

/// The least time of a call of each rival. They take turns, so that a busy spell slows them all alike.
pub fn fastest<const N: usize>(mut rivals: [&mut dyn FnMut(); N]) -> [f64; N] {
    let calls = (0.01 / seconds(&mut rivals[0]).0).clamp(1.0, 1e5) as usize;
    let mut best = [f64::INFINITY; N];
    for _ in 0..30 {
        for (best, rival) in best.iter_mut().zip(&mut rivals) {
            *best = best.min(seconds(|| (0..calls).for_each(|_| rival())).0 / calls as f64);
        }
    }
    best
}

/// Something to time: one gradient, at 0.1 in every coordinate.
pub fn gradient_of(mut density: LogDensity) -> impl FnMut() {
    let (position, mut gradient) = (vec![0.1; density.dimensions()], vec![0.0; density.dimensions()]);
    move || assert!(density.evaluate(black_box(&position), &mut gradient).unwrap().is_finite())
}

pub struct Simulator(Xoshiro256PlusPlus);

impl Simulator {
    pub fn new() -> Simulator {
        Simulator(Xoshiro256PlusPlus::seed_from_u64(1))
    }

    pub fn normal(&mut self) -> f64 {
        self.0.sample(StandardNormal)
    }

    pub fn normals(&mut self, count: usize) -> Vec<f64> {
        (0..count).map(|_| self.normal()).collect()
    }

    pub fn flag(&mut self, p: f64) -> f64 {
        f64::from(self.0.random_bool(p))
    }

    /// One row of a logistic regression: its predictors, and its outcome.
    pub fn logistic_row(&mut self) -> (Vec<f64>, f64) {
        let x = self.normals(PREDICTORS);
        let y = self.flag(1.0 / (1.0 + (-0.3 * x.iter().sum::<f64>()).exp()));
        (x, y)
    }
}
