//! Families between two bounds.

pub mod beta;
pub mod uniform;
pub mod von_mises;
