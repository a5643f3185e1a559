//! Rank normalisation of split chains, plain and folded, from one sort.
//!
//! A draw of rank `r` among `S` becomes `Φ⁻¹((r - 3/8) / (S + 1/4))`. Folding ranks its distance from the median
//! instead (Vehtari and others, 2021).

use std::cell::RefCell;

use statrs::distribution::{ContinuousCDF, Normal};

use super::radix::{first_pair, sorted};

/// Draws in ascending order, each with the place that it came from.
pub struct Ranked {
    pub values: Vec<f64>,
    indices: Vec<u32>,
}

impl Ranked {
    pub fn new(draws: &[f64]) -> Self {
        let (values, indices) = sorted(draws);
        Self { values, indices }
    }

    /// Leaves out the middle draw of chains of odd `length`, so that they divide into equal halves.
    pub(super) fn without_middles(&self, length: usize) -> Self {
        let (length, half) = (length as u32, length as u32 / 2);
        let kept = self.values.iter().zip(&self.indices).filter(|&(_, index)| index % length != half);
        let (values, indices) = kept.map(|(&value, index)| (value, index - (index + half) / length)).unzip();
        Self { values, indices }
    }

    /// The places of the draws up to `cut`, or of those above it if they are fewer.
    pub(super) fn rarer_side(&self, cut: f64) -> &[u32] {
        let (below, above) = self.indices.split_at(self.values.partition_point(|&value| value <= cut));
        if below.len() <= above.len() { below } else { above }
    }

    /// The normal quantile of each draw's rank, in the chains' order. Ties share their mean rank.
    pub(super) fn normal_scores(&self) -> Vec<f64> {
        let mut scores = vec![0.0; self.values.len()];
        with_scores(self.values.len(), |table| {
            self.indices.iter().zip(table.chunks(2)).for_each(|(&index, own)| scores[index as usize] = own[0]);
            let mut end = 0;
            while let Some(step) = first_pair(&self.values[end..], |a, b| a == b) {
                let start = end + step;
                end = start + self.values[start..].iter().take_while(|&&value| value == self.values[start]).count();
                self.indices[start..end].iter().for_each(|&index| scores[index as usize] = table[start + end - 1]);
            }
        });
        scores
    }

    /// The normal scores of the distances from the median, whose order comes from merging its two sides.
    ///
    /// Each step of a merge waits for the last, so several stretches of it go side by side (Odeh, Green, Mwassi, Shmueli
    /// and Birk, 2012, "Merge path: parallel merging made simple").
    pub(super) fn folded_normal_scores(&self) -> Vec<f64> {
        const STRETCHES: usize = 4;
        let (sorted, count) = (&self.values[..], self.values.len());
        let median = sorted[(count - 1) / 2].midpoint(sorted[count / 2]);
        if !median.is_finite() {
            return self.normal_scores();
        }
        // The draws not yet taken run from `low`, and the furthest of them has the rank `left` among the distances.
        let is_low_further = |low: usize, left: usize| median - sorted[low] > sorted[low + left] - median;
        let low_with = |left: usize| {
            let (mut least, mut most) = (0, count - 1 - left);
            while least < most {
                let middle = least.midpoint(most);
                if is_low_further(middle, left + 1) { least = middle + 1 } else { most = middle }
            }
            least
        };
        let mut folded = Self { values: vec![0.0; count], indices: vec![0; count] };
        let mut take = |low: usize, left: usize| {
            let goes_down = usize::from(is_low_further(low, left));
            let rank = low + (left & goes_down.wrapping_sub(1));
            (folded.values[left], folded.indices[left]) = ((sorted[rank] - median).abs(), self.indices[rank]);
            low + goes_down
        };
        let steps = count / STRETCHES;
        (STRETCHES * steps..count).rev().fold(0, &mut take);
        let mut lows: [usize; STRETCHES] = std::array::from_fn(|at| low_with(((at + 1) * steps).saturating_sub(1)));
        for step in (0..steps).rev() {
            for (at, low) in lows.iter_mut().enumerate() {
                *low = take(*low, at * steps + step);
            }
        }
        folded.normal_scores()
    }
}

/// Lends Blom's scores of the ranks 1, 1.5, 2, ..., `count`. Every variable of a run needs the same ones.
fn with_scores(count: usize, borrower: impl FnOnce(&[f64])) {
    thread_local!(static TABLE: RefCell<Vec<f64>> = const { RefCell::new(Vec::new()) });
    TABLE.with_borrow_mut(|table| {
        if table.len() != 2 * count - 1 {
            let normal = Normal::standard();
            let score = |halves: usize| normal.inverse_cdf((0.5 * halves as f64 + 0.625) / (count as f64 + 0.25));
            *table = (0..2 * count - 1).map(score).collect();
        }
        borrower(table);
    });
}
