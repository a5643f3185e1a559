//! The Euclidean metric: an inverse mass matrix `A A'` that estimates the posterior covariance, held as its factor `A`.
//!
//! Choosing a mass matrix is the same as a linear change of variables (Neal, 2011, "MCMC using Hamiltonian dynamics"),
//! and we take that view. Momenta live in whitened coordinates, where the mass matrix is the identity. A kernel meets
//! the metric only to turn a momentum into a velocity (`A p`) and a gradient into a force (`A' g`).
//!
//! `A` is dense, or diagonal with a low-rank correction as in Seyboldt, Carlson and Carpenter (2026). `adapt::fisher`
//! estimates it.

use std::array::from_fn;
use std::ops::Range;

use fearless_simd::{f64x4, prelude::*};
use nalgebra::DMatrix;

use super::lanes::{Block, LANES, add_scaled, inner, load, padded};
use crate::infer::gaussian::{Factor, Gaussian, lower_triangular};

/// Correlations whose squares sum to less than this in every row are not worth a dense metric: ignoring them changes a
/// standard deviation by under 1%.
const UNCORRELATED: f64 = 0.02;

pub enum Metric {
    Dense {
        lower: DMatrix<f64>,
        factor: TiledMatrix,
        transposed: TiledMatrix,
    },
    /// `A = diag(scales) (I + sum of (sd - 1) u u')`. Diagonal when there are no axes.
    LowRank {
        scales: Vec<Block>,
        axes: Vec<PrincipalAxis>,
    },
}

/// A unit vector, orthogonal to the other axes, and the standard deviation along it after scaling.
pub struct PrincipalAxis {
    pub direction: Vec<Block>,
    pub sd: f64,
}

impl Metric {
    pub fn diagonal(scales: &[f64]) -> Self {
        Self::LowRank { scales: padded(scales), axes: Vec::new() }
    }

    pub fn from_gaussian(gaussian: &Gaussian) -> Self {
        let diagonal = gaussian.diagonal();
        let is_correlated = |lower: &DMatrix<f64>, i: usize| {
            lower.row(i).norm_squared() > (1.0 + UNCORRELATED) * diagonal[i] * diagonal[i]
        };
        match &gaussian.factor {
            Factor::Lower(lower) if (0..diagonal.len()).any(|i| is_correlated(lower, i)) => Self::dense(lower),
            _ => Self::diagonal(diagonal.as_slice()),
        }
    }

    pub fn dense(factor: &DMatrix<f64>) -> Self {
        // A triangle halves the work of each product.
        let (lower, blocks) = (lower_triangular(factor), factor.nrows().div_ceil(LANES));
        Self::Dense {
            factor: TiledMatrix::new(&lower, |row| 0..row + 1),
            transposed: TiledMatrix::new(&lower.transpose(), |row| row..blocks),
            lower,
        }
    }

    /// `A⁻¹`, unless `A` is singular.
    pub fn whitening(&self) -> Option<Whitening> {
        Some(match self {
            Self::Dense { lower, .. } => {
                let inverse = lower.solve_lower_triangular(&DMatrix::identity(lower.nrows(), lower.nrows()))?;
                Whitening::Dense(TiledMatrix::new(&inverse, |row| 0..row + 1))
            }
            Self::LowRank { scales, axes } => {
                let inverse = |scale: f64| if scale == 0.0 { 0.0 } else { scale.recip() };
                let shrunk =
                    |axis: &PrincipalAxis| PrincipalAxis { direction: axis.direction.clone(), sd: axis.sd.recip() };
                let scales = scales.iter().map(|block| block.map(inverse)).collect();
                Whitening::LowRank(Self::LowRank { scales, axes: axes.iter().map(shrunk).collect() })
            }
        })
    }

    #[inline(always)]
    pub fn velocity<S: Simd>(&self, simd: S, momentum: &[Block], velocity: &mut [Block]) {
        match self {
            Self::Dense { factor, .. } => factor.multiply(simd, momentum, velocity),
            Self::LowRank { scales, axes } => {
                velocity.copy_from_slice(momentum);
                apply_low_rank(simd, axes, velocity);
                for (velocity, scale) in velocity.iter_mut().zip(scales) {
                    (load(simd, velocity) * load(simd, scale)).store_slice(velocity);
                }
            }
        }
    }

    #[inline(always)]
    pub fn force<S: Simd>(&self, simd: S, gradient: &[Block], force: &mut [Block]) {
        match self {
            Self::Dense { transposed, .. } => transposed.multiply(simd, gradient, force),
            Self::LowRank { scales, axes } => {
                for ((force, gradient), scale) in force.iter_mut().zip(gradient).zip(scales) {
                    (load(simd, gradient) * load(simd, scale)).store_slice(force);
                }
                apply_low_rank(simd, axes, force);
            }
        }
    }
}

pub enum Whitening {
    Dense(TiledMatrix),
    /// The metric whose `A'` it is.
    LowRank(Metric),
}

impl Whitening {
    #[inline(always)]
    pub fn apply<S: Simd>(&self, simd: S, offset: &[Block], whitened: &mut [Block]) {
        match self {
            Self::Dense(inverse) => inverse.multiply(simd, offset, whitened),
            Self::LowRank(metric) => metric.force(simd, offset, whitened),
        }
    }
}

/// Working in place is sound because the axes are orthogonal.
#[inline(always)]
fn apply_low_rank<S: Simd>(simd: S, axes: &[PrincipalAxis], vector: &mut [Block]) {
    for axis in axes {
        let along = inner(simd, &axis.direction, vector);
        add_scaled(simd, vector, (axis.sd - 1.0) * along, &axis.direction);
    }
}

/// A square matrix cut into tiles of `LANES` columns by `LANES` rows, without the zeros at either end of a row.
pub struct TiledMatrix {
    tiles: Vec<[Block; LANES]>,
    /// The blocks of a vector that each row of tiles multiplies.
    extents: Vec<Range<usize>>,
}

impl TiledMatrix {
    fn new(matrix: &DMatrix<f64>, extent: impl Fn(usize) -> Range<usize>) -> Self {
        let extents: Vec<_> = (0..matrix.nrows().div_ceil(LANES)).map(extent).collect();
        let tile = |row: usize, column: usize| {
            from_fn(|j| from_fn(|i| *matrix.get((LANES * row + i, LANES * column + j)).unwrap_or(&0.0)))
        };
        let rows = extents.iter().cloned().enumerate();
        Self { tiles: rows.flat_map(|(row, extent)| extent.map(move |column| tile(row, column))).collect(), extents }
    }

    #[inline(always)]
    fn multiply<S: Simd>(&self, simd: S, vector: &[Block], product: &mut [Block]) {
        let mut tiles = self.tiles.iter();
        for (product, extent) in product.iter_mut().zip(&self.extents) {
            let mut total = f64x4::splat(simd, 0.0);
            for (x, tile) in vector[extent.clone()].iter().zip(&mut tiles) {
                total += (load(simd, &tile[0]) * x[0] + load(simd, &tile[1]) * x[1])
                    + (load(simd, &tile[2]) * x[2] + load(simd, &tile[3]) * x[3]);
            }
            total.store_slice(product);
        }
    }
}
