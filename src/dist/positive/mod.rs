//! Families of positive numbers.

pub mod chi_squared;
pub mod exponential;
pub mod gamma;
pub mod half_cauchy;
pub mod half_normal;
pub mod half_student_t;
pub mod inverse_gamma;
pub mod inverse_gaussian;
pub mod log_normal;
pub mod pareto;
pub mod weibull;
