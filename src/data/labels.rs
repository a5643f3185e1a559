//! Texts to positions in a sorted list of labels.

use rustc_hash::FxHashMap;

#[derive(Default)]
pub struct Labels {
    codes: FxHashMap<String, usize>,
}

impl Labels {
    /// A code for `text` that holds until [`Labels::sort`].
    pub fn code(&mut self, text: &str) -> f64 {
        let next = self.codes.len();
        self.codes.get(text).copied().unwrap_or_else(|| {
            self.codes.insert(text.to_owned(), next);
            next
        }) as f64
    }

    /// The labels in order. Each of `values`, a code or NaN, becomes a position among them.
    pub fn sort(self, values: &mut [f64]) -> Vec<String> {
        let mut sorted: Vec<_> = self.codes.into_iter().collect();
        sorted.sort_unstable();
        let mut positions = vec![0.0; sorted.len()];
        for (position, (_, code)) in sorted.iter().enumerate() {
            positions[*code] = position as f64;
        }
        for value in values.iter_mut().filter(|value| !value.is_nan()) {
            *value = positions[*value as usize];
        }
        sorted.into_iter().map(|(label, _)| label).collect()
    }
}
