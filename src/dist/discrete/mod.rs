//! Families of whole numbers and labels.

pub mod bernoulli;
pub mod beta_binomial;
pub mod binomial;
pub mod categorical;
pub mod discrete_uniform;
pub mod finite;
pub mod geometric;
pub mod hypergeometric;
pub mod negative_binomial;
pub mod ordered_logistic;
pub mod poisson;
