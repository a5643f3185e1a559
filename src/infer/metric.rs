//! The metric, held as a factor `A` of the posterior covariance `A A'`.
//!
//! Momenta live in whitened coordinates, where the mass matrix is the identity. A kernel meets the metric only to turn
//! a momentum into a velocity (`A p`) and a gradient into a force (`A' g`).

use fearless_simd::{f64x4, prelude::*};
use nalgebra::DMatrix;

use super::lanes::{Block, LANES, add_scaled, inner, load, padded};

pub enum Metric {
    Dense {
        factor: Panels,
        transposed: Panels,
    },
    /// `A = diag(scales) (I + sum of (stretch - 1) u u')`. Diagonal when there are no axes.
    LowRank {
        scales: Vec<Block>,
        axes: Vec<Axis>,
    },
}

/// A unit vector, orthogonal to the other axes, and the standard deviation along it after scaling.
pub struct Axis {
    pub direction: Vec<Block>,
    pub stretch: f64,
}

impl Metric {
    pub fn diagonal(scales: &[f64]) -> Self {
        Self::LowRank { scales: padded(scales), axes: Vec::new() }
    }

    pub fn dense(factor: &DMatrix<f64>) -> Self {
        Self::Dense { factor: Panels::new(factor), transposed: Panels::new(&factor.transpose()) }
    }

    #[inline(always)]
    pub fn velocity<S: Simd>(&self, simd: S, momentum: &[Block], velocity: &mut [Block]) {
        match self {
            Self::Dense { factor, .. } => factor.multiply(simd, momentum, velocity),
            Self::LowRank { scales, axes } => {
                velocity.copy_from_slice(momentum);
                stretch(simd, axes, velocity);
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
                stretch(simd, axes, force);
            }
        }
    }
}

/// Working in place is sound because the axes are orthogonal.
#[inline(always)]
fn stretch<S: Simd>(simd: S, axes: &[Axis], vector: &mut [Block]) {
    for axis in axes {
        let along = inner(simd, &axis.direction, vector);
        add_scaled(simd, vector, (axis.stretch - 1.0) * along, &axis.direction);
    }
}

/// A square matrix cut into panels of `LANES` rows, each stored column by column.
pub struct Panels {
    blocks: Vec<Block>,
    /// Rounded up to an even number, for two independent sums.
    columns: usize,
}

impl Panels {
    fn new(matrix: &DMatrix<f64>) -> Self {
        let columns = matrix.ncols().next_multiple_of(2);
        let block = |row, column| std::array::from_fn(|lane| *matrix.get((row + lane, column)).unwrap_or(&0.0));
        let panels = (0..matrix.nrows()).step_by(LANES);
        Self { blocks: panels.flat_map(|row| (0..columns).map(move |column| block(row, column))).collect(), columns }
    }

    #[inline(always)]
    fn multiply<S: Simd>(&self, simd: S, vector: &[Block], product: &mut [Block]) {
        let (pairs, _) = vector.as_flattened().as_chunks::<2>();
        for (index, product) in product.iter_mut().enumerate() {
            let (panel, _) = self.blocks[index * self.columns..][..self.columns].as_chunks::<2>();
            let [mut even, mut odd] = [f64x4::splat(simd, 0.0); 2];
            for (columns, pair) in panel.iter().zip(pairs) {
                even += load(simd, &columns[0]) * pair[0];
                odd += load(simd, &columns[1]) * pair[1];
            }
            (even + odd).store_slice(product);
        }
    }
}
