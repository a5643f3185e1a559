//! NUTS, HMC and MALA, judged by the scatter of independent chains around exact moments.

use std::f64::consts::PI;

use rand::RngExt;

use super::run::{Phase, sample_chain};
use super::targets::*;
use crate::infer::mcmc::chain::Chain;
use crate::infer::{Algorithm, LogDensity, Peak, Sampler, Settings, Stratum};
use crate::math::rng_stream;

const ALGORITHMS: [Algorithm; 3] = [Algorithm::Nuts, Algorithm::Hmc, Algorithm::Mala];

pub fn run(target: &mut impl LogDensity, seed: u64, settings: &Settings) -> Chain {
    let mut rng = rng_stream(seed, 0);
    let start = (0..target.dim()).map(|_| rng.random_range(0.1..0.9)).collect();
    sample_chain(target, &mut rng, start, settings, &mut |_| true)
}

struct Chains(Vec<Chain>, usize);

impl Chains {
    fn new(target: &mut impl LogDensity, algorithm: Algorithm, count: u64) -> Self {
        let draws = if algorithm == Algorithm::Mala { 5000 } else { 1000 };
        let settings = Settings { algorithm, draws, ..Settings::default() };
        Self((0..count).map(|seed| run(target, seed, &settings)).collect(), target.dim())
    }

    #[track_caller]
    fn expect(&self, statistic: impl Fn(&[f64]) -> f64, exact: f64, precision: f64) {
        let estimates: Vec<f64> = self.0.iter().map(|chain| average(&chain.positions, self.1, &statistic)).collect();
        assert_unbiased(&estimates, exact, precision);
    }
}

#[test]
fn correlated_and_badly_scaled_gaussians() {
    for algorithm in ALGORITHMS {
        for (dim, correlation, range) in [(1, 0.0, 1e4), (2, -0.9999, 1.0), (7, 0.95, 1e5)] {
            let mut target = Correlated::new(dim, correlation, range);
            let chains = Chains::new(&mut target, algorithm, 20);
            for i in 0..dim {
                chains.expect(|x| target.standardise(x, i), 0.0, 0.02);
                let covariance = |x: &[f64]| target.standardise(x, 0) * target.standardise(x, i);
                chains.expect(covariance, correlation.powi(i as i32), 0.03);
            }
            assert!(chains.0.iter().flat_map(|chain| &chain.transitions).all(|t| !t.divergent && !t.hit_max_depth));
        }
    }
}

#[test]
fn hundreds_of_dimensions() {
    let mut target = Correlated::new(300, 0.3, 100.0);
    let chains = Chains::new(&mut target, Algorithm::Nuts, 8);
    chains.expect(|x| (0..300).map(|i| target.standardise(x, i).powi(2)).sum::<f64>() / 300.0, 1.0, 0.004);
    for i in [0, 150, 298] {
        chains.expect(|x| target.standardise(x, i), 0.0, 0.03);
        chains.expect(|x| target.standardise(x, i) * target.standardise(x, i + 1), 0.3, 0.04);
    }
}

#[test]
fn heavy_tails() {
    for algorithm in ALGORITHMS {
        let chains = Chains::new(&mut student(3, 4.0), algorithm, 20);
        chains.expect(|x| f64::from(x[0].abs() > 2.776_445_105), 0.05, 0.006);
        chains.expect(|x| x[1].abs(), 1.0, 0.03);
    }
    Chains::new(&mut student(1, 1.0), Algorithm::Nuts, 20).expect(|x| f64::from(x[0].abs() < 1.0), 0.5, 0.02);
}

#[test]
fn a_skewed_target() {
    for algorithm in ALGORITHMS {
        let chains = Chains::new(&mut log_gamma(3, 1.0), algorithm, 20);
        chains.expect(|x| x[0], -0.577_215_664_9, 0.025);
        chains.expect(|x| x[1].exp(), 1.0, 0.02);
        chains.expect(|x| f64::from(x[2].exp() > 3.0), (-3f64).exp(), 0.004);
    }
}

fn sparing(target: &mut impl LogDensity, count: u64) -> (Chains, f64) {
    let settings = Settings { spares_trajectories: true, ..Settings::default() };
    let chains = Chains((0..count).map(|seed| run(target, seed, &settings)).collect(), target.dim());
    let spared = chains.0.iter().flat_map(|chain| &chain.transitions).filter(|transition| transition.depth == 0);
    let share = spared.count() as f64 / (1000 * count) as f64;
    (chains, share)
}

#[test]
fn metropolis_steps_stand_in_on_nearly_gaussian_targets() {
    use statrs::distribution::{ContinuousCDF, Gamma};

    let (chains, share) = sparing(&mut log_gamma(4, 60.0), 40);
    assert!(share > 0.75, "{share}");
    chains.expect(|x| x[0], statrs::function::gamma::digamma(60.0), 0.001);
    chains.expect(|x| (x[1].exp() - 60.0).powi(2), 60.0, 0.9);
    chains.expect(|x| f64::from(x[2].exp() < 44.0), Gamma::new(60.0, 1.0).unwrap().cdf(44.0), 0.0015);
    for (dim, correlation) in [(1, 0.0), (7, 0.95), (60, 0.0)] {
        let mut target = Correlated::new(dim, correlation, 100.0);
        let (chains, share) = sparing(&mut target, 20);
        assert!(share > 0.75, "{dim}: {share}");
        let covariance = |x: &[f64]| target.standardise(x, 0) * target.standardise(x, dim - 1);
        chains.expect(covariance, correlation.powi(dim as i32 - 1), 0.03);
        chains.expect(|x| (0..dim).map(|i| target.standardise(x, i).powi(2)).sum(), dim as f64, 0.2);
    }
}

#[test]
fn metropolis_steps_do_not_stand_in_on_other_targets() {
    assert_eq!(sparing(&mut log_gamma(8, 1.0), 10).1, 0.0);
    assert_eq!(sparing(&mut student(6, 3.0), 10).1, 0.0);
    // A hundredth of the mass lies in a long tail, which warm-up seldom sees.
    let mut thin_tail = independent(3, |x| {
        let (bulk, tail) = (0.99 * (-0.5 * x * x).exp(), 0.0025 * (-(x - 5.0).powi(2) / 32.0).exp());
        ((bulk + tail).ln(), -(bulk * x + tail * (x - 5.0) / 16.0) / (bulk + tail))
    });
    assert_eq!(sparing(&mut thin_tail, 20).1, 0.0);
}

#[test]
fn a_wall_of_zero_density() {
    for algorithm in ALGORITHMS {
        let chains = Chains::new(&mut half_normal(2), algorithm, 20);
        assert!(chains.0.iter().flat_map(|chain| &chain.positions).all(|&x| x > 0.0));
        chains.expect(|x| x[0], (2.0 / PI).sqrt(), 0.03);
        chains.expect(|x| x[1] * x[1], 1.0, 0.06);
    }
}

#[test]
fn improper_targets_end() {
    for algorithm in ALGORITHMS {
        let settings = Settings { algorithm, draws: 50, max_depth: 7, ..Settings::default() };
        let slope = run(&mut independent(2, |x| (x, 1.0)), 1, &settings);
        for chain in [run(&mut flat(2), 1, &settings), run(&mut ridge(), 1, &settings), slope] {
            assert_eq!(chain.transitions.len(), 50);
            assert!(chain.gradient_evaluations < 200_000 && chain.positions.iter().all(|x| x.is_finite()));
        }
    }
}

#[test]
fn the_step_size_meets_the_acceptance_asked_for() {
    for algorithm in ALGORITHMS {
        for target_accept in [None, Some(0.95)] {
            let settings = Settings { algorithm, target_accept, draws: 300, ..Settings::default() };
            let transitions = (0..8).flat_map(|seed| run(&mut normal(10, 0.0, 1.0), seed, &settings).transitions);
            let acceptances: Vec<f64> = transitions.map(|transition| transition.acceptance).collect();
            assert_near(mean(&acceptances), target_accept.unwrap_or(algorithm.default_target_accept()), 0.05);
        }
    }
}

#[test]
fn any_warmup_is_obeyed_in_any_dimension() {
    for algorithm in ALGORITHMS {
        for (dim, warmup) in [0, 1, 45].into_iter().flat_map(|dim| [0, 1, 16, 25, 60, 300].map(|w| (dim, w))) {
            let settings = Settings { algorithm, warmup: Some(warmup), draws: 3, ..Settings::default() };
            let chain = run(&mut student(dim, 5.0), 1, &settings);
            assert_eq!((chain.warmup, chain.positions.len()), (warmup, 3 * dim));
        }
        assert_eq!(run(&mut flat(0), 1, &Settings { algorithm, ..Settings::default() }).transitions.len(), 1000);
    }
}

#[test]
fn a_seed_repeats_and_every_gradient_is_counted() {
    let (mut calls, mut inner) = (0, log_gamma(3, 2.0));
    let mut counting = Target(3, |x: &[f64], gradient: &mut [f64]| {
        calls += 1;
        inner.eval(x, gradient)
    });
    let mut sample =
        || sample_chain(&mut counting, &mut rng_stream(1, 0), vec![1.0; 3], &Settings::default(), &mut |_| true);
    let chain = sample();
    assert_eq!(chain, sample());
    let fitting = calls;
    calls = 0;
    Peak::above(
        &mut Target(3, |x: &[f64], gradient: &mut [f64]| {
            calls += 1;
            inner.eval(x, gradient)
        }),
        vec![1.0; 3],
    );
    assert_eq!(fitting, 2 * (calls + chain.gradient_evaluations));
}

#[test]
fn a_chain_stops_when_asked() {
    let sample = |start: f64, keep_going: &mut dyn FnMut(Phase) -> bool| {
        sample_chain(&mut half_normal(1), &mut rng_stream(1, 0), vec![start], &Settings::default(), keep_going)
    };
    let mut draws = 0;
    let mut after_five = |phase| {
        draws += usize::from(phase == Phase::Sampling);
        draws <= 5
    };
    assert_eq!(sample(1.0, &mut after_five).positions.len(), 5);
    assert!(sample(1.0, &mut |_| false).positions.is_empty());
    assert!(sample(-1.0, &mut |_| true).positions.is_empty());
}

/// A standard normal, seen through a shift and a scale that change at each tuning.
struct Restless {
    shift: f64,
    scale: f64,
}

impl LogDensity for Restless {
    fn dim(&self) -> usize {
        1
    }

    fn eval(&mut self, position: &[f64], gradient: &mut [f64]) -> f64 {
        normal(1, self.shift, self.scale).eval(position, gradient)
    }

    fn noise(&self) -> Option<&[bool]> {
        Some(&[false])
    }

    fn tune(&mut self, points: &[Vec<f64>]) -> u64 {
        (self.shift, self.scale) = (7.0 + points[0][0], 0.1 * points.len() as f64);
        0
    }

    fn colour(&mut self, position: &mut [f64]) {
        position[0] = (position[0] - self.shift) / self.scale;
    }

    fn whiten(&mut self, point: &mut [f64]) {
        point[0] = self.shift + self.scale * point[0];
    }
}

fn sampler<T: LogDensity>(parts: Vec<(T, f64)>, seed: u64) -> Sampler<T> {
    let stratum = |(mut target, weight)| {
        let peaks = vec![Peak::above(&mut target, vec![0.3]).unwrap()];
        Stratum { target, weight, peaks }
    };
    let strata = parts.into_iter().map(stratum).collect();
    Sampler::warmed_up(strata, (0, rng_stream(seed, 0)), &Settings::default(), &mut || true).unwrap()
}

#[test]
fn draws_are_points_of_the_model_whatever_the_chart() {
    let second_moment = |seed| {
        let mut sampler = sampler(vec![(Restless { shift: 0.0, scale: 1.0 }, 1.0)], seed);
        sampler.draw_up_to(1000, &mut || true);
        average(&sampler.chain.positions, 1, |x| x[0].powi(2))
    };
    assert_unbiased(&(0..20).map(second_moment).collect::<Vec<_>>(), 1.0, 0.03);
}

#[test]
fn strata_are_drawn_by_their_weights() {
    let share = |seed| {
        let mut sampler = sampler(vec![(normal(1, -50.0, 1.0), 0.3), (normal(1, 50.0, 0.01), 0.7)], seed);
        sampler.draw_up_to(500, &mut || true);
        average(&sampler.chain.positions, 1, |x| f64::from(x[0] > 0.0))
    };
    assert_unbiased(&(0..20).map(share).collect::<Vec<_>>(), 0.7, 0.01);
}

#[test]
fn thinning_keeps_the_draws_of_a_longer_chain() {
    let [mut long, mut thinned] = [(); 2].map(|()| sampler(vec![(normal(1, 0.0, 1.0), 1.0)], 1));
    long.draw_up_to(90, &mut || true);
    thinned.draw_up_to(30, &mut || true);
    thinned.thin(3);
    thinned.draw_up_to(30, &mut || true);
    assert_eq!(
        thinned.chain.positions,
        long.chain.positions.chunks(6).flat_map(|run| &run[4..]).copied().collect::<Vec<_>>()
    );
}

/// The mean over chains of the lag-one autocorrelation of a statistic whose mean is zero.
fn autocorrelation(chains: &Chains, statistic: impl Fn(&[f64]) -> f64) -> f64 {
    let of_chain = |chain: &Chain| {
        let values: Vec<f64> = chain.positions.chunks_exact(chains.1).map(&statistic).collect();
        values.windows(2).map(|pair| pair[0] * pair[1]).sum::<f64>() / values.iter().map(|x| x * x).sum::<f64>()
    };
    mean(&chains.0.iter().map(of_chain).collect::<Vec<_>>())
}

#[test]
fn draws_in_one_dimension_are_nearly_independent() {
    let chains = Chains::new(&mut normal(1, 5.0, 3.0), Algorithm::Nuts, 8);
    assert!(autocorrelation(&chains, |x| x[0] - 5.0) < 0.15);
}

#[test]
fn one_wide_direction_among_thousands_is_learnt() {
    const DIM: usize = 2500;
    const SD: f64 = 12.0;
    let along = |x: &[f64]| x.iter().sum::<f64>() / (DIM as f64).sqrt();
    let mut target = Target(DIM, |x: &[f64], gradient: &mut [f64]| {
        let pull = (1.0 - SD.powi(-2)) * along(x);
        gradient.iter_mut().zip(x).for_each(|(slope, x)| *slope = pull / (DIM as f64).sqrt() - x);
        0.5 * (pull * along(x) - x.iter().map(|x| x * x).sum::<f64>())
    });
    let chains = Chains(vec![run(&mut target, 1, &Settings { draws: 400, ..Settings::default() })], DIM);
    assert_near(average(&chains.0[0].positions, DIM, |x| (along(x) / SD).powi(2)), 1.0, 0.4);
    assert!(autocorrelation(&chains, along) < 0.3);
}

#[test]
fn substeps_reach_the_neck_of_a_funnel() {
    let settings = Settings { draws: 6000, target_accept: Some(0.95), has_substeps: true, ..Settings::default() };
    let chains = Chains((0..16).map(|seed| run(&mut funnel(2), seed, &settings)).collect(), 2);
    chains.expect(|x| x[0], 0.0, 0.1);
    chains.expect(|x| f64::from(x[0] < -6.0), 0.02275, 0.006);
    chains.expect(|x| x[1] * x[1] * (-x[0]).exp(), 1.0, 0.02);
}
