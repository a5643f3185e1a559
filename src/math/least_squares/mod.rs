//! Sparse least squares by multifrontal QR, with its gradient, for a pattern that is planned once and run often.
//!
//! Each Householder reflection pivots on the largest entry of its column, so a heavy row never swamps a light one.
//! The gradient runs the reflections backwards. That keeps the digits which `A (A'A)^-1` cancels in a heavy row.

mod fronts;
mod interleaved;
mod panel;
mod plan;
mod rank;
mod reflect;
mod single;
mod solve;
#[cfg(test)]
mod tests;
mod triangularise;

use std::f64::consts::LN_2;

use super::ordering::Lists;
use super::simd::{self, LANES, vectorised};
use plan::{Block, Place};
pub use triangularise::triangularise;

/// A reflection `I - scale u u'` is stored as the row it pivots on, `scale`, one over R's diagonal, and then `u`.
const HEADER: usize = 3;

/// A plan for minimising `|A x - b|^2`. Slices passed to it must have the lengths that its pattern implies.
#[derive(Debug, Default)]
pub struct LeastSquares {
    pattern: Lists,
    blocks: Vec<Block>,
    /// Pairs of a child's cell and its parent's.
    copies: Vec<[u32; 2]>,
    value_cells: Vec<u32>,
    rhs_cells: Vec<u32>,
    /// The cell of each column's entry on the diagonal of R.
    diagonal: Vec<u32>,
    /// The front that ends each column, and its place there.
    owners: Vec<(u32, u32)>,
    places: Vec<Place>,
    front_columns: Lists,
    /// The fronts whose part of the minimiser is needed for the gradient of residual rows.
    solved_for_gradient: Vec<u32>,
    widest: usize,
    cells: usize,
    reflections: usize,
    panel_scratch: usize,
    /// Of `factor` and `backward` together.
    flops: f64,
}

struct Parts<'a> {
    cells: &'a mut [f64],
    reflections: &'a mut [f64],
    /// Laid out like `cells`: gradients or covariances.
    mirror: &'a mut [f64],
    panel_scratch: &'a mut [reflect::Lanes],
    scratch: &'a mut [f64],
}

impl LeastSquares {
    /// Row `i` has the distinct columns `indices[starts[i]..starts[i + 1]]`.
    /// `None` if a gradient would pass `max_flops` or need gigabytes, or if that is no pattern.
    pub fn new(columns: usize, starts: &[u32], indices: &[u32], max_flops: f64) -> Option<Self> {
        let mut pattern = Lists::default();
        for row in starts.windows(2) {
            pattern.push(indices.get(row[0] as usize..row[1] as usize)?);
        }
        if pattern.items().len() != indices.len() || indices.iter().any(|&column| column as usize >= columns) {
            return None;
        }
        let fronts = fronts::divide(columns, &pattern, max_flops)?;
        plan::lay_out(columns, pattern, &fronts, max_flops)
    }

    pub fn workspace(&self) -> Vec<f64> {
        vec![0.0; 1 + LANES + 2 * self.cells + self.reflections + self.panel_scratch + self.scratch_len()]
    }

    /// The first float says where the rest begin, so that they can be aligned and still be copied elsewhere.
    #[inline(always)]
    fn parts<'a>(&self, work: &'a mut [f64]) -> Parts<'a> {
        let start = work[0].to_bits() as usize;
        let (cells, rest) = work[1 + start..].split_at_mut(self.cells);
        let (reflections, rest) = rest.split_at_mut(self.reflections);
        let (mirror, rest) = rest.split_at_mut(self.cells);
        let (panel_scratch, scratch) = rest.split_at_mut(self.panel_scratch);
        let panel_scratch = panel_scratch.as_chunks_mut().0;
        Parts { cells, reflections, mirror, panel_scratch, scratch: &mut scratch[LANES - start..] }
    }

    /// `[log |det R|, squared residual]`, or NaNs if an input is not finite.
    ///
    /// The first is minus infinity when a pivot is zero. Rounding can hide that: `deficient_column` sees through it.
    pub fn factor(&self, values: &[f64], rhs: &[f64], work: &mut [f64]) -> [f64; 2] {
        work[0] = f64::from_bits((work[1..].as_ptr().align_offset(LANES * size_of::<f64>()) % LANES) as u64);
        let Parts { cells, reflections, panel_scratch, .. } = self.parts(work);
        cells.fill(0.0);
        scatter(values, &self.value_cells, cells);
        scatter(rhs, &self.rhs_cells, cells);
        let (residual, finite) = vectorised!(simd => {
            let mut residual = 0.0;
            for block in &self.blocks {
                for &[child, own] in &self.copies[block.copies.clone()] {
                    cells[own as usize] = cells[child as usize];
                }
                let own = cells[block.cells.clone()].as_chunks_mut().0;
                let reflections = &mut reflections[block.reflections.clone()];
                residual += match block.interleaved {
                    true => interleaved::factor(simd, block, own, reflections.as_chunks_mut().0),
                    false => single::factor(simd, block, own, reflections, panel_scratch),
                };
            }
            (residual, (simd::sum(values) + simd::sum(rhs)).is_finite())
        });
        if finite { [self.log_determinant(cells), residual] } else { [f64::NAN; 2] }
    }

    fn log_determinant(&self, cells: &[f64]) -> f64 {
        const FRACTION: u64 = (1 << 52) - 1;
        let mut total = 0.0;
        // Fractions are under 2, so this many cannot overflow.
        for run in self.diagonal.chunks(1000) {
            let (mut product, mut exponents, mut normal) = (1.0, 0, true);
            for &cell in run {
                let bits = cells[cell as usize].abs().to_bits();
                product *= f64::from_bits(bits & FRACTION | 1f64.to_bits());
                exponents += (bits >> 52) as i64 - 1023;
                normal &= (bits >> 52).wrapping_sub(1) < 2046;
            }
            if !normal {
                let overflowed = self.diagonal.iter().any(|&cell| !cells[cell as usize].is_finite());
                return if overflowed { f64::NAN } else { f64::NEG_INFINITY };
            }
            total += product.ln() + exponents as f64 * LN_2;
        }
        total
    }

    /// After `factor`, adds the gradient of its two results, weighted by `adjoint`. The factor stays usable.
    pub fn backward(
        &self,
        _values: &[f64],
        _rhs: &[f64],
        work: &mut [f64],
        adjoint: [f64; 2],
        into_values: &mut [f64],
        into_rhs: &mut [f64],
    ) {
        let Parts { cells, reflections, mirror: gradient, panel_scratch, scratch } = self.parts(work);
        let solution = &mut scratch[self.path_len()..];
        for &front in self.solved_for_gradient.iter().rev() {
            self.solve_front(front as usize, cells, None, solution);
        }
        gradient.fill(0.0);
        vectorised!(simd => {
            for block in self.blocks.iter().rev() {
                let factor = cells[block.cells.clone()].as_chunks().0;
                let reflections = &reflections[block.reflections.clone()];
                let lanes = reflections.as_chunks().0;
                let own = gradient[block.cells.clone()].as_chunks_mut().0;
                match block.interleaved {
                    true => interleaved::backward(simd, block, factor, lanes, solution, adjoint, own),
                    false => {
                        single::backward(simd, block, factor, reflections, (solution, panel_scratch), adjoint, own)
                    }
                }
                for &[child, own] in &self.copies[block.returns.clone()] {
                    gradient[child as usize] = gradient[own as usize];
                }
            }
        });
        add_gathered(gradient, &self.value_cells, into_values);
        add_gathered(gradient, &self.rhs_cells, into_rhs);
    }
}

fn scatter(values: &[f64], places: &[u32], cells: &mut [f64]) {
    for (&value, &place) in values.iter().zip(places) {
        cells[place as usize] = value;
    }
}

fn add_gathered(cells: &[f64], places: &[u32], into: &mut [f64]) {
    for (into, &place) in into.iter_mut().zip(places) {
        *into += cells[place as usize];
    }
}
