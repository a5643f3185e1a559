//! Sparse least squares.
