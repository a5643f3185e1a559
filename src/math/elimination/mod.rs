//! Variable elimination.
