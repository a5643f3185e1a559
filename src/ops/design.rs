//! A linear predictor: a constant sparse matrix, kept as columns and gathers, times an unknown vector.

use std::sync::Arc;

use super::Indices;
use crate::math::simd::{add_scaled, dot, sum, vectorised};

/// Which element of the vector a term reads.
#[derive(Debug, Clone, PartialEq)]
pub enum Reach {
    /// The same one in every row: a column of a design matrix.
    One(u32),
    /// One for each row: a group effect.
    Each(Indices),
}

#[derive(Debug, Clone)]
pub struct Term {
    /// One for each row; all 1 if there are none.
    pub coefficients: Option<Arc<Vec<f64>>>,
    pub reach: Reach,
}

impl Term {
    pub fn coefficient(&self, row: usize) -> f64 {
        self.coefficients.as_ref().map_or(1.0, |coefficients| coefficients[row])
    }

    pub fn element(&self, row: usize) -> u32 {
        match &self.reach {
            Reach::One(element) => *element,
            Reach::Each(elements) => elements[row],
        }
    }
}

#[derive(Debug, Clone)]
pub struct Design {
    pub rows: usize,
    pub terms: Vec<Term>,
}

/// Rows handled at a time, so that they stay in the fastest cache while every term passes over them.
const TILE: usize = 1024;

impl Design {
    /// The elements that a row reads, with their non-zero coefficients.
    pub fn row(&self, row: usize) -> impl Iterator<Item = (u32, f64)> {
        self.terms.iter().map(move |term| (term.element(row), term.coefficient(row))).filter(|entry| entry.1 != 0.0)
    }

    pub fn select_rows(&self, rows: &[u32]) -> Design {
        let terms = self.terms.iter().map(|term| Term {
            coefficients: term
                .coefficients
                .as_ref()
                .map(|all| Arc::new(rows.iter().map(|&r| all[r as usize]).collect())),
            reach: match &term.reach {
                Reach::One(element) => Reach::One(*element),
                Reach::Each(all) => Reach::Each(rows.iter().map(|&row| all[row as usize]).collect()),
            },
        });
        Design { rows: rows.len(), terms: terms.collect() }
    }

    pub fn forward(&self, x: &[f64], out: &mut [f64]) {
        self.forward_from(0, x, out);
    }

    pub fn backward(&self, adjoint: &[f64], into: &mut [f64]) {
        self.backward_from(0, adjoint, into);
    }

    /// Computes as many rows as `out` holds, starting at row `first`.
    pub fn forward_from(&self, first: usize, x: &[f64], out: &mut [f64]) {
        vectorised!(_ => for (tile, out) in out.chunks_mut(TILE).enumerate() {
            let rows = first + tile * TILE..first + tile * TILE + out.len();
            out.fill(0.0);
            for term in &self.terms {
                match (&term.reach, term.coefficients.as_ref().map(|all| &all[rows.clone()])) {
                    (Reach::One(at), None) => {
                        let value = x[*at as usize];
                        for out in out.iter_mut() {
                            *out += value;
                        }
                    }
                    (Reach::One(at), Some(column)) => add_scaled(out, x[*at as usize], column),
                    (Reach::Each(at), None) => {
                        for (out, &at) in out.iter_mut().zip(&at[rows.clone()]) {
                            *out += x[at as usize];
                        }
                    }
                    (Reach::Each(at), Some(column)) => {
                        for ((out, &at), coefficient) in out.iter_mut().zip(&at[rows.clone()]).zip(column) {
                            *out += coefficient * x[at as usize];
                        }
                    }
                }
            }
        });
    }

    pub fn backward_from(&self, first: usize, adjoint: &[f64], into: &mut [f64]) {
        vectorised!(_ => for (tile, adjoint) in adjoint.chunks(TILE).enumerate() {
            let rows = first + tile * TILE..first + tile * TILE + adjoint.len();
            for term in &self.terms {
                match (&term.reach, term.coefficients.as_ref().map(|all| &all[rows.clone()])) {
                    (Reach::One(at), None) => into[*at as usize] += sum(adjoint),
                    (Reach::One(at), Some(column)) => into[*at as usize] += dot(adjoint, column),
                    (Reach::Each(at), None) => {
                        for (adjoint, &at) in adjoint.iter().zip(&at[rows.clone()]) {
                            into[at as usize] += adjoint;
                        }
                    }
                    (Reach::Each(at), Some(column)) => {
                        for ((adjoint, &at), coefficient) in adjoint.iter().zip(&at[rows.clone()]).zip(column) {
                            into[at as usize] += coefficient * adjoint;
                        }
                    }
                }
            }
        });
    }
}
