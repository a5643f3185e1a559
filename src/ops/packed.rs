//! A long linear predictor whose short decimals are kept as 32-bit whole numbers, so that it reads half the memory.
//!
//! Only a column that can be had back exactly is packed. Counts, flags and most measured data are such.

use fearless_simd::{f64x8, prelude::*};

use super::design::{Design, Reach, Term};
use crate::math::simd::{LANES, sum_lanes, vectorised};

const MOST_DECIMALS: u32 = 9;

/// Two columns, which fill a cache line with every `LANES` rows, as one column of floats does.
#[derive(Debug)]
struct Pair {
    elements: [usize; 2],
    /// Powers of ten, which the whole numbers are to be divided by.
    divisors: [f64; 2],
    lines: Vec<[[i32; LANES]; 2]>,
}

#[derive(Debug)]
pub struct Packed {
    pairs: Vec<Pair>,
    rest: Design,
}

fn whole(value: f64, divisor: f64) -> i32 {
    (value * divisor + 0.5f64.copysign(value)) as i32
}

/// The least power of ten that makes the whole column exact.
fn divisor(column: &[f64]) -> Option<f64> {
    let is_exact = |divisor: &f64| column.iter().all(|&value| f64::from(whole(value, *divisor)) / divisor == value);
    (0..=MOST_DECIMALS).map(|decimals| f64::from(10i32.pow(decimals))).find(is_exact)
}

impl Packed {
    /// `None` if no two columns can be packed.
    pub fn new(design: &Design) -> Option<Packed> {
        let (mut fitting, mut rest) = (Vec::new(), Vec::<Term>::new());
        for term in &design.terms {
            match (&term.reach, &term.coefficients) {
                (Reach::One(at), Some(column)) if let Some(divisor) = divisor(column) => {
                    fitting.push((term, *at as usize, divisor, &column[..]))
                }
                _ => rest.push(term.clone()),
            }
        }
        let (pairs, odd) = fitting.as_chunks::<2>();
        rest.extend(odd.iter().map(|(term, ..)| (*term).clone()));
        let pairs = pairs.iter().map(|pair| {
            let line = |first: usize| {
                pair.map(|(_, _, divisor, column)| {
                    std::array::from_fn(|lane| column.get(first + lane).map_or(0, |&value| whole(value, divisor)))
                })
            };
            let lines = (0..design.rows).step_by(LANES).map(line).collect();
            Pair { elements: pair.map(|own| own.1), divisors: pair.map(|own| own.2), lines }
        });
        let packed = Packed { pairs: pairs.collect(), rest: Design { rows: design.rows, terms: rest } };
        (!packed.pairs.is_empty()).then_some(packed)
    }

    /// Where each of its arrays of eight bytes a row starts.
    pub fn addresses(&self) -> impl Iterator<Item = usize> {
        self.pairs.iter().map(|pair| pair.lines.as_ptr().addr()).chain(self.rest.addresses())
    }

    /// As for a `Design`, but `first` must be a multiple of `LANES`.
    pub fn forward_from(&self, first: usize, x: &[f64], out: &mut [f64]) {
        self.rest.forward_from(first, x, out);
        vectorised!(simd => for pair in &self.pairs {
            let [p, q] = [x[pair.elements[0]] / pair.divisors[0], x[pair.elements[1]] / pair.divisors[1]];
            let (lines, (blocks, tail)) = (&pair.lines[first / LANES..], out.as_chunks_mut::<LANES>());
            for (out, [a, b]) in blocks.iter_mut().zip(lines) {
                *out = widen(simd, b).mul_add(q, widen(simd, a).mul_add(p, f64x8::from_slice(simd, out))).to_array();
            }
            for (lane, out) in tail.iter_mut().enumerate() {
                let [a, b] = &lines[blocks.len()];
                *out += p * f64::from(a[lane]) + q * f64::from(b[lane]);
            }
        });
    }

    pub fn backward_from(&self, first: usize, adjoint: &[f64], into: &mut [f64]) {
        self.rest.backward_from(first, adjoint, into);
        let (blocks, tail) = adjoint.as_chunks::<LANES>();
        vectorised!(simd => for pair in &self.pairs {
            let (lines, mut sums) = (&pair.lines[first / LANES..], [f64x8::splat(simd, 0.0); 2]);
            for (block, [a, b]) in blocks.iter().zip(lines) {
                let block = f64x8::from_slice(simd, block);
                sums = [widen(simd, a).mul_add(block, sums[0]), widen(simd, b).mul_add(block, sums[1])];
            }
            for which in 0..2 {
                let rest = tail.iter().enumerate().map(|(lane, own)| own * f64::from(lines[blocks.len()][which][lane]));
                let total = sum_lanes(sums[which].to_array()) + rest.sum::<f64>();
                into[pair.elements[which]] += total / pair.divisors[which];
            }
        });
    }
}

#[inline(always)]
fn widen<S: Simd>(simd: S, numbers: &[i32; LANES]) -> f64x8<S> {
    f64x8::from_fn(
        simd,
        #[inline(always)]
        |lane| f64::from(numbers[lane]),
    )
}
