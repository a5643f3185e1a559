//! Cuts a posterior with separate peaks into strata, and weighs them.
//!
//! ```text
//! p(x) = Σ p(x) r_k(x)        r_k = t_k / Σ t_j
//! ```
//!
//! `t_k` is a Student t around peak `k`. The strata add up to the posterior whatever the `t_k` are, and each has one
//! peak, so a chain can explore it, and bridge sampling gives its mass. The partition is that of Pompe, Holmes and
//! Łatuszyński (2020, "A framework for adaptive MCMC targeting multimodal distributions"), who jump between the strata
//! where we weigh them. Peaks that a pilot chain crosses between freely stay in one stratum. So do all of
//! them, if they cannot be weighed and a pilot crosses between them at all, since a long run then finds their weights.

use rayon::prelude::*;

use super::Problem;
use crate::diagnostic::{Advice, Code, Diagnostic, Setting};
use crate::fit::{Fit, Monitor, Options};
use crate::graph::Node;
use crate::infer::{Algorithm, Evidence, Peak, Region, Sampler, Settings, Stratum, bridge, crossings};
use crate::math::rng_stream;
use crate::math::special::log_sum_exp;
use crate::ops::Interval;
use crate::target::Target;

/// The figure that counts the strata, where there are several.
pub const PEAKS: &str = "peaks";

/// The streams of a seed from here are clear of those of the chains, of recovery and of the search.
const FIRST_STREAM: u64 = 1 << 41;
/// Each costs a pilot, and a warm-up in every chain.
const MOST_STRATA: usize = 24;
const PILOT_DRAWS: usize = 400;
/// A pilot that passes between two peaks this often shows that a whole run will do so hundreds of times.
const FREE_CROSSINGS: usize = 16;
/// One that goes there and back shows that a whole run will do so a few dozen times, which its ESS can judge.
const RARE_CROSSINGS: usize = 2;
/// With fewer of a pilot's draws near its own peak, the peak's curvature stands in for them.
const FEWEST_DRAWS: usize = 60;
/// Lighter tails would give a narrow peak's tails to a wide one far away, whose chain would never find them. Heavier
/// ones would give each stratum more of the other peaks.
const TAIL_DEGREES: f64 = 10.0;
/// The draws that weigh a stratum, which grow until the error that it brings to the weights is under that of a
/// probability from some 10,000 draws.
const WEIGHING_DRAWS: [usize; 3] = [1000, 4000, 16_000];
const WEIGHT_ERROR: f64 = 0.004;
/// Weights that are less sure than this get a warning.
const MOST_WEIGHT_ERROR: f64 = 0.03;
/// A pilot with a larger share of unstable trajectories misses a part of its stratum, and so of its mass.
const MOST_UNSTABLE: f64 = 0.005;
/// A lighter stratum would hardly ever be drawn.
const LEAST_WEIGHT: f64 = 2e-5;
/// Where the strata cannot all be weighed, those with less than this share of the measured mass are given up.
const SLIGHT: f64 = 5e-4;
/// Peaks that get no stratum, and have more than this share of the mass, get a warning.
const MOST_LEFT_OUT: f64 = 0.005;

pub struct Strata {
    pub all: Vec<Stratum<Target>>,
    /// The sum of their masses, where there are several.
    pub evidence: Option<Evidence>,
}

/// Peaks that belong together, and points that show how they spread.
struct Cluster {
    peaks: Vec<Peak>,
    points: Vec<Vec<f64>>,
    /// The positions of the other peaks that its pilot went to and came back from.
    reached: Vec<Vec<f64>>,
}

impl Strata {
    /// `peaks` are heaviest first.
    pub fn new(fit: &mut Fit, problem: &mut Problem, peaks: Vec<Peak>, options: &Options, monitor: &Monitor) -> Strata {
        let whole = |peaks, target: &Target| Strata {
            all: vec![Stratum { target: target.clone(), weight: 1.0, peaks }],
            evidence: None,
        };
        if peaks.len() == 1 {
            return whole(peaks, &problem.target);
        }
        let pilots = Pilots {
            seed: options.seed,
            settings: Settings { warmup: None, spares_trajectories: false, ..options.sampler(Algorithm::Nuts) },
            monitor,
            has_false_peaks: problem.space.fields().any(|(_, is_whole)| !is_whole),
        };
        let mut clusters = pilots.clusters(fit, &problem.target, peaks.clone());
        let least = log_size(&peaks) + SLIGHT.ln();
        let matters = |cluster: &Cluster| log_size(&cluster.peaks) > least;
        let (is_connected, mut spent) = (is_connected(clusters.iter().filter(|cluster| matters(cluster)).collect()), 0);
        let mut weighed = |clusters: &[Cluster]| {
            let factors = Some(clusters)
                .filter(|all| all.len() > 1)
                .and_then(|all| partition(all, &problem.space.coordinates))?;
            let stratum = |(cluster, factor): (&Cluster, Node)| {
                let target = problem.space.target_with(Some(factor)).tuned_as(&problem.target);
                Stratum { target, weight: 0.0, peaks: cluster.peaks.clone() }
            };
            let mut all: Vec<Stratum<Target>> = clusters.iter().zip(factors).map(stratum).collect();
            pilots.weigh(&mut all, is_connected, &mut spent).map(|found| (all, found))
        };
        // A chain may fail on a slight peak, which must not cost the others their weights.
        let found = weighed(&clusters).or_else(|| {
            let before = clusters.len();
            clusters.retain(matters);
            (clusters.len() < before).then(|| weighed(&clusters))?
        });
        fit.diagnostics.gradient_evaluations += spent;
        let Some((mut all, (evidence, error))) = found else {
            fit.warnings.extend((clusters.len() > 1 && !is_connected).then(unweighed));
            let kept: Vec<Peak> = clusters.into_iter().flat_map(|cluster| cluster.peaks).collect();
            return whole(if kept.is_empty() { peaks } else { kept }, &problem.target);
        };
        fit.warnings.extend((error > MOST_WEIGHT_ERROR || !evidence.reliable).then(unweighed));
        all.retain(|stratum| stratum.weight >= LEAST_WEIGHT);
        if let [only] = &all[..] {
            return whole(only.peaks.clone(), &problem.target);
        }
        fit.diagnostics.figures.extend([(PEAKS, all.len() as f64), ("peak_weight_error", error)]);
        Strata { all, evidence: Some(evidence) }
    }
}

/// Whether the pilots link two or more clusters all together.
fn is_connected(mut apart: Vec<&Cluster>) -> bool {
    let reaches = |from: &Cluster, to: &Cluster| to.peaks.iter().any(|peak| from.reached.contains(&peak.position));
    let (are_several, mut linked) = (apart.len() > 1, Vec::from_iter(apart.pop()));
    while let Some(next) = linked.pop() {
        linked.extend(apart.extract_if(.., |other| reaches(next, other) || reaches(other, next)));
    }
    are_several && apart.is_empty()
}

fn is_unstable(pilot: &Sampler<Target>) -> bool {
    let unstable = pilot.chain.transitions.iter().filter(|transition| transition.unstable || transition.divergent);
    unstable.count() as f64 > MOST_UNSTABLE * pilot.draws() as f64
}

fn log_size(peaks: &[Peak]) -> f64 {
    log_sum_exp(&peaks.iter().map(Peak::log_size).collect::<Vec<_>>())
}

fn unweighed() -> Diagnostic {
    Diagnostic::warning(Code::SeveralModes, "the posterior has several modes, and their weights are not to be trusted")
        .help("order or constrain the unknowns, so that one is left")
        .or(Advice::set(Setting::Method, "smc").worded("compare with {}"))
}

struct Pilots<'a> {
    seed: u64,
    settings: Settings,
    monitor: &'a Monitor,
    /// A chart of blocks misjudges the marginal density, which can show a peak where no chain stays.
    has_false_peaks: bool,
}

impl Pilots<'_> {
    fn begin(&self, stratum: Stratum<Target>, number: usize) -> Option<Sampler<Target>> {
        let rng = rng_stream(self.seed, FIRST_STREAM + number as u64);
        Sampler::warmed_up(vec![stratum], (0, rng), &self.settings, &mut || !self.monitor.is_cancelled())
    }

    /// Runs a pilot from the heaviest peak that none has yet covered, until all are.
    fn clusters(&self, fit: &mut Fit, target: &Target, mut left: Vec<Peak>) -> Vec<Cluster> {
        let (mut clusters, all) = (Vec::new(), left.clone());
        while !left.is_empty() && clusters.len() < MOST_STRATA && !self.monitor.is_cancelled() {
            let (peak, mut rng) = (left.remove(0), rng_stream(self.seed, FIRST_STREAM - 1));
            let pilot =
                self.begin(Stratum { target: target.clone(), weight: 1.0, peaks: vec![peak.clone()] }, clusters.len());
            let chain = pilot.map(|mut pilot| {
                pilot.draw_up_to(PILOT_DRAWS, &mut || !self.monitor.is_cancelled());
                pilot.chain
            });
            let chain = chain.unwrap_or_default();
            fit.diagnostics.gradient_evaluations += chain.gradient_evaluations;
            let draws: Vec<&[f64]> = chain.positions.chunks_exact(peak.position.len()).collect();
            let (mut is_home, mut peaks, mut reached) = (vec![true; draws.len()], vec![peak.clone()], Vec::new());
            for other in all.iter().filter(|other| other.position != peak.position) {
                let (count, is_nearer) = crossings(&draws, &peak.position, &other.position);
                reached.extend((count >= RARE_CROSSINGS).then(|| other.position.clone()));
                match left.iter().position(|peak| peak.position == other.position) {
                    Some(at) if count >= FREE_CROSSINGS => peaks.push(left.remove(at)),
                    _ => is_home.iter_mut().zip(is_nearer).for_each(|(is_home, is_nearer)| *is_home &= is_nearer),
                }
            }
            let mut points: Vec<Vec<f64>> =
                draws.iter().zip(is_home).filter(|pair| pair.1).map(|pair| pair.0.to_vec()).collect();
            if points.len() < FEWEST_DRAWS && self.has_false_peaks && clusters.len() + left.len() > 0 {
                continue;
            }
            if points.len() < FEWEST_DRAWS || points.first() == points.last() {
                points = peak.sketch(&mut target.clone(), &mut rng, PILOT_DRAWS);
            }
            clusters.push(Cluster { peaks, points, reached });
        }
        if !left.is_empty() && log_size(&left) - log_size(&all) > MOST_LEFT_OUT.ln() {
            let message =
                format!("the posterior has more than {MOST_STRATA} modes, and the draws cover only the heaviest");
            fit.warnings.push(Diagnostic::warning(Code::SeveralModes, message).help("order or constrain the unknowns"));
        }
        clusters
    }

    /// Sets the weights. Returns the total mass, and the largest standard error of a weight. With
    /// `may_give_up`, masses that are not reliable, or come of unstable steps, are none, and are not worth the longest run.
    fn weigh(&self, strata: &mut [Stratum<Target>], may_give_up: bool, spent: &mut u64) -> Option<(Evidence, f64)> {
        let begin = |(number, stratum): (usize, &Stratum<Target>)| self.begin(stratum.clone(), MOST_STRATA + number);
        let mut pilots: Vec<Sampler<Target>> = strata.par_iter().enumerate().map(begin).collect::<Option<_>>()?;
        let (mut masses, mut errors) = (vec![None::<Evidence>; strata.len()], vec![f64::INFINITY; strata.len()]);
        let is_reliable = |masses: &[Option<Evidence>], strata: &[Stratum<Target>]| {
            masses
                .iter()
                .zip(strata)
                .all(|(mass, stratum)| mass.is_some_and(|mass| mass.reliable) || stratum.weight < WEIGHT_ERROR)
        };
        let (mut gradient_evaluations, mut is_given_up) = (0, false);
        for draws in WEIGHING_DRAWS {
            let unsure =
                pilots.par_iter_mut().zip(&mut masses).zip(&errors).filter(|(_, error)| **error > WEIGHT_ERROR);
            let measure = |((pilot, mass), _): ((&mut Sampler<Target>, &mut Option<Evidence>), _)| {
                let keep_going = &mut || !self.monitor.is_cancelled();
                pilot.draw_up_to(draws, keep_going);
                let (target, rng, positions) = pilot.tuned();
                *mass = bridge(target, rng, &[positions], keep_going).ok();
                mass.map_or(0, |mass| mass.gradient_evaluations)
            };
            gradient_evaluations += unsure.map(measure).sum::<u64>();
            let logs: Vec<f64> =
                masses.iter().map(|mass| mass.map_or(f64::NEG_INFINITY, |mass| mass.log_evidence)).collect();
            for (((stratum, log), mass), error) in strata.iter_mut().zip(&logs).zip(&masses).zip(&mut errors) {
                stratum.weight = (log - log_sum_exp(&logs)).exp();
                *error = mass.map_or(f64::INFINITY, |mass| mass.error * stratum.weight * (1.0 - stratum.weight));
            }
            is_given_up = may_give_up
                && (pilots.iter().any(is_unstable) || draws > WEIGHING_DRAWS[0] && !is_reliable(&masses, strata));
            if is_given_up {
                break;
            }
        }
        gradient_evaluations += pilots.iter().map(|pilot| pilot.chain.gradient_evaluations).sum::<u64>();
        *spent += gradient_evaluations;
        let reliable = is_reliable(&masses, strata);
        let masses: Vec<Evidence> = masses.into_iter().collect::<Option<_>>().filter(|_| !is_given_up)?;
        let weighted = || masses.iter().zip(&*strata).map(|(mass, stratum)| (mass, stratum.weight));
        let evidence = Evidence {
            log_evidence: log_sum_exp(&masses.iter().map(|mass| mass.log_evidence).collect::<Vec<_>>()),
            error: weighted().map(|(mass, weight)| (mass.error * weight).powi(2)).sum::<f64>().sqrt(),
            reliable,
            gradient_evaluations,
        };
        // A weight moves with the error of every other mass too.
        let error = |(mass, weight): (&Evidence, f64)| {
            let others = (evidence.error.powi(2) - (mass.error * weight).powi(2)).max(0.0);
            weight * (((1.0 - weight) * mass.error).powi(2) + others).sqrt()
        };
        Some((evidence, weighted().map(error).fold(0.0, f64::max)))
    }
}

/// `log r_k` for each cluster.
fn partition(clusters: &[Cluster], coordinates: &[u32]) -> Option<Vec<Node>> {
    let sets: Vec<Vec<&[f64]>> =
        clusters.iter().map(|cluster| cluster.points.iter().map(Vec::as_slice).collect()).collect();
    let places = Some(Region::telling(&sets)).filter(|places| !places.is_empty())?;
    let regions: Vec<Region> = sets.iter().map(|points| Region::of(points, &places)).collect::<Option<_>>()?;
    let constant = |of: &dyn Fn(&Region) -> Vec<f64>| Node::constant(regions.iter().flat_map(of).collect::<Vec<_>>());
    let term = |(at, &place): (usize, &usize)| {
        let deviations = Node::unknown(&[coordinates[place]], Interval::ALL)
            - constant(&|region| vec![region.mean[at]; places.len()]);
        deviations * constant(&|region| region.whitening.column(at).iter().copied().collect())
    };
    let noise = places.iter().enumerate().map(term).reduce(|sum, term| sum + term)?;
    let log_heights = constant(&|region| vec![region.whitening.diagonal().map(f64::ln).sum()]);
    let falls = (noise.square().sum_rows(regions.len()) / TAIL_DEGREES).log1p();
    let shares = (log_heights - 0.5 * (TAIL_DEGREES + places.len() as f64) * falls).log_softmax(1);
    Some((0..regions.len()).map(|at| shares.slice(at, 1)).collect())
}
