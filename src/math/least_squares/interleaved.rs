//! The steps of `single` on eight small fronts at once, one in each lane and stored by columns.
//!
//! Each lane has its own pivot row, so a reflection acts on the rows where they lie and the exchange comes after it.

use fearless_simd::{f64x8, prelude::*};

use super::HEADER;
use super::plan::Block;
use super::reflect::{Lanes, read};
use crate::math::simd::sum_lanes;

/// Unrolls `$body` for the usual few heights, where the loops would cost more than the arithmetic.
macro_rules! unrolled {
    ($height:ident => $body:expr) => {
        match $height {
            2 => unrolled!($height = 2, $body),
            3 => unrolled!($height = 3, $body),
            4 => unrolled!($height = 4, $body),
            _ => $body,
        }
    };
    ($height:ident = $value:literal, $body:expr) => {{
        let $height = $value;
        $body
    }};
}

/// Returns these fronts' share of the squared residual.
#[inline(always)]
pub fn factor<S: Simd>(simd: S, block: &Block, cells: &mut [Lanes], mut reflections: &mut [Lanes]) -> f64 {
    for (step, &end) in block.stairs.iter().enumerate() {
        let (height, record);
        height = end as usize - step;
        (record, reflections) = reflections.split_at_mut(HEADER + height);
        unrolled!(height => eliminate(simd, block, step, height, cells, record));
    }
    let mut squares = f64x8::splat(simd, 0.0);
    for residual in &cells[block.columns * block.rows + block.kept..] {
        squares = read(simd, residual).mul_add(read(simd, residual), squares);
    }
    sum_lanes(squares.to_array())
}

#[inline(always)]
fn eliminate<S: Simd>(simd: S, block: &Block, step: usize, height: usize, cells: &mut [Lanes], record: &mut [Lanes]) {
    let (zero, one) = (f64x8::splat(simd, 0.0), f64x8::splat(simd, 1.0));
    let (header, u) = record.split_at_mut(HEADER);
    let (column, u) = (&mut cells[step * block.rows + step..][..height], &mut u[..height]);
    let (mut pivot, mut chosen, mut number) = (read(simd, &column[0]), zero, zero);
    let mut largest = pivot.abs();
    for entry in &column[1..] {
        let entry = read(simd, entry);
        let larger = entry.abs().simd_gt(largest);
        number += 1.0;
        (pivot, chosen, largest) =
            (larger.select(entry, pivot), larger.select(number, chosen), largest.max(entry.abs()));
    }
    let inverse = largest.simd_lt(f64::MIN_POSITIVE).select(zero, one / pivot);
    let (mut squares, mut number) = (zero, zero);
    for entry in column.iter() {
        let ratio = chosen.simd_eq(number).select(zero, read(simd, entry) * inverse);
        squares = ratio.mul_add(ratio, squares);
        number += 1.0;
    }
    let norm = (squares + 1.0).sqrt();
    let head = norm + 1.0;
    let scale = one / (norm * head);
    let mut number = zero;
    for (u, entry) in u.iter_mut().zip(column.iter()) {
        *u = chosen.simd_eq(number).select(head, read(simd, entry) * inverse).to_array();
        number += 1.0;
    }
    column[0] = (-pivot * norm).to_array();
    header.copy_from_slice(&[chosen.to_array(), scale.to_array(), (-inverse * (scale * head)).to_array()]);

    for later in step + 1..block.columns + 1 {
        let column = &mut cells[later * block.rows + step..][..height];
        let mut sum = zero;
        for (u, entry) in u.iter().zip(column.iter()) {
            sum = read(simd, u).mul_add(read(simd, entry), sum);
        }
        sum *= -scale;
        let first = sum.mul_add(read(simd, &u[0]), read(simd, &column[0]));
        let (mut top, mut number) = (first, zero);
        for (u, entry) in u[1..].iter().zip(&mut column[1..]) {
            number += 1.0;
            let (is_pivot, new) = (chosen.simd_eq(number), sum.mul_add(read(simd, u), read(simd, entry)));
            top = is_pivot.select(new, top);
            *entry = is_pivot.select(first, new).to_array();
        }
        column[0] = top.to_array();
    }
}

/// `gradient` comes in holding that of the passed rows, and zeros elsewhere.
#[inline(always)]
pub fn backward<S: Simd>(
    simd: S,
    block: &Block,
    cells: &[Lanes],
    mut reflections: &[Lanes],
    solution: &[f64],
    adjoint: [f64; 2],
    gradient: &mut [Lanes],
) {
    let rows = block.rows;
    let residuals = block.columns * rows + block.kept;
    for (gradient, residual) in gradient[residuals..].iter_mut().zip(&cells[residuals..]) {
        *gradient = (read(simd, residual) * (2.0 * adjoint[1])).to_array();
    }
    for (at, columns) in (block.pivots..).zip(&block.others) {
        let slope = f64x8::from_fn(
            simd,
            #[inline(always)]
            |lane| solution[columns[lane] as usize],
        ) * (-2.0 * adjoint[1]);
        for (gradient, residual) in gradient[at * rows + block.kept..].iter_mut().zip(&cells[residuals..]) {
            *gradient = (read(simd, residual) * slope).to_array();
        }
    }
    for (step, &end) in block.stairs.iter().enumerate().rev() {
        let (height, record);
        height = end as usize - step;
        (reflections, record) = reflections.split_at(reflections.len() - HEADER - height);
        if step < block.pivots {
            let inverse = read(simd, &record[2]);
            gradient[step * rows + step] = (inverse * adjoint[0]).to_array();
            for row in step + 1..if block.full_gradient { rows } else { end as usize } {
                let mut sum = f64x8::splat(simd, 0.0);
                for later in step + 1..block.columns + 1 {
                    sum =
                        read(simd, &gradient[later * rows + row]).mul_add(read(simd, &cells[later * rows + step]), sum);
                }
                gradient[step * rows + row] = (sum * -inverse).to_array();
            }
        }
        unrolled!(height => undo(simd, block, step, height, record, gradient));
    }
}

#[inline(always)]
fn undo<S: Simd>(simd: S, block: &Block, step: usize, height: usize, record: &[Lanes], gradient: &mut [Lanes]) {
    let zero = f64x8::splat(simd, 0.0);
    let (chosen, scale, u) = (read(simd, &record[0]), read(simd, &record[1]), &record[HEADER..][..height]);
    for later in step.min(block.pivots)..block.columns + 1 {
        let column = &mut gradient[later * block.rows + step..][..height];
        let top = read(simd, &column[0]);
        let (mut first, mut sum, mut number) = (top, zero, zero);
        for (u, entry) in u[1..].iter().zip(&column[1..]) {
            number += 1.0;
            let (is_pivot, old) = (chosen.simd_eq(number), read(simd, entry));
            first = is_pivot.select(old, first);
            sum = is_pivot.select(top, old).mul_add(read(simd, u), sum);
        }
        sum = first.mul_add(read(simd, &u[0]), sum) * -scale;
        column[0] = sum.mul_add(read(simd, &u[0]), first).to_array();
        let mut number = zero;
        for (u, entry) in u[1..].iter().zip(&mut column[1..]) {
            number += 1.0;
            *entry = sum.mul_add(read(simd, u), chosen.simd_eq(number).select(top, read(simd, entry))).to_array();
        }
    }
}
