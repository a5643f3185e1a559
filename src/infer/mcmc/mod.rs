//! Markov chain Monte Carlo with Hamiltonian dynamics.
//!
//! A `chain` runs one transition `kernel` (`nuts` or `hmc`), which integrates by `leapfrog` under a `metric` and a step
//! size that `adapt` tunes in warm-up. `crank_nicolson` spares NUTS work where it can. A new kernel implements
//! `TransitionKernel` and joins `Algorithm`.

pub mod adapt;
pub mod chain;
mod crank_nicolson;
pub mod hmc;
pub mod kernel;
mod lanes;
mod leapfrog;
pub mod metric;
mod nuts;
mod substeps;
pub mod within;
