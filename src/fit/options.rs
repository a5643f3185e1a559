//! The options of a fit, and their defaults. `settings` has their bounds.

use std::ops::Range;

use super::{Method, Point, Shard};
use crate::infer::{Algorithm, Family, Settings};

/// How to infer. Start from [`Options::default`], and set the fields that differ.
///
/// [`Setting::range`](crate::diagnostic::Setting::range) gives the bounds of each count.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Options {
    /// The engine.
    pub method: Method,
    /// Independent chains: 4 by default.
    pub chains: usize,
    /// The draws in each chain: 1,000 by default.
    pub draws: usize,
    /// Warm-up iterations in each chain. By default, as many as the tuning needs.
    pub warmup: Option<usize>,
    /// The acceptance rate that warm-up aims for, between 0 and 1.
    pub target_accept: Option<f64>,
    /// The most doublings of a NUTS trajectory: 10 by default.
    pub max_depth: u32,
    /// One seed gives the same draws on any number of threads. The default is random.
    pub seed: u64,
    /// One for each core by default.
    pub threads: Option<usize>,
    /// Starting values, for some or all of the unknowns.
    pub init: Option<Point>,
    /// Ignores the observations, to give the prior and the prior predictive.
    pub prior: bool,
    /// Estimates the log evidence where it is not exact.
    pub evidence: bool,
    /// The Gaussian of [`Method::Vi`]. By default it is full-rank up to 100 dimensions.
    pub family: Option<Family>,
    /// The budget of [`Method::Abc`].
    pub simulations: Option<u64>,
    /// Keeps sampling until every quantity has this effective sample size.
    pub ess: Option<usize>,
    /// The budget of `ess`, in draws for each chain: 100,000 by default.
    pub max_draws: usize,
    /// Runs only this share of the chains, the groups or the calibration rounds.
    pub shard: Option<Shard>,
    /// Reports just these arrays or elements, such as `mu` and `beta[2]`. By default, everything.
    /// A prediction gives a query or an unknown only if it is named here.
    pub only: Vec<String>,
    /// Predicts the mean of each observation, in place of a new draw of it.
    pub mean: bool,
    /// The probability within the central intervals that are reported: 0.9 by default.
    pub interval: Option<f64>,
    /// Compares models by this many fits, each without a random share of the rows or groups.
    pub folds: Option<usize>,
    /// Compares models by how they predict whole groups of this column.
    pub leave_out: Option<String>,
    /// A fit that is cancelled once its chains have draws gives those, with a warning, in place of an error.
    /// A calibration gives its finished rounds.
    pub keep_partial: bool,
    /// Only a shortened table will show the figures of a prediction.
    pub(crate) is_for_table: bool,
}

impl Default for Options {
    fn default() -> Options {
        // Short enough to read off a heading and type again.
        Options::seeded(rand::random_range(1..1_000_000))
    }
}

impl Options {
    pub(crate) fn seeded(seed: u64) -> Options {
        let Settings { draws, warmup, target_accept, max_depth, .. } = Settings::default();
        Options {
            method: Method::Auto,
            chains: 4,
            draws,
            warmup,
            target_accept,
            max_depth,
            seed,
            threads: None,
            init: None,
            prior: false,
            evidence: false,
            family: None,
            simulations: None,
            ess: None,
            max_draws: 100_000,
            shard: None,
            only: Vec::new(),
            mean: false,
            interval: None,
            folds: None,
            leave_out: None,
            keep_partial: false,
            is_for_table: false,
        }
    }

    pub(crate) fn sampler(&self, algorithm: Algorithm) -> Settings {
        let Options { draws, warmup, target_accept, max_depth, .. } = *self;
        let spares_trajectories = self.method == Method::Auto;
        Settings { algorithm, draws, warmup, target_accept, max_depth, has_substeps: false, spares_trajectories }
    }

    /// The chains that this process runs, counting from 0.
    pub(crate) fn local_chains(&self) -> Range<usize> {
        self.shard.map_or(0..self.chains, |shard| shard.share_of(self.chains))
    }
}
