//! Families on the whole real line.

pub mod cauchy;
pub mod gumbel;
pub mod laplace;
pub mod logistic;
pub mod normal;
pub mod skew_normal;
pub mod student_t;
