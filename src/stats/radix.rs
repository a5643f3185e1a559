//! Sorts draws by two counting passes over a short key, and then by comparison among the few whose keys are equal.
//!
//! The key is the sign, five bits of exponent and sixteen of mantissa of `1 + |x - centre| / scale`. It never falls as
//! `x` rises, whatever the centre and the scale are, so those affect only the speed. Heavy tails cost no more.

use crate::math::simd::vectorised;

const DIGIT_BITS: u32 = 11;
const DIGITS: usize = 1 << DIGIT_BITS;
/// What one word has left beside a digit, for the place of a draw.
const PLACE_BITS: u32 = 32 - DIGIT_BITS;
/// Fewer are sorted sooner than the counts are added up.
const FEWEST: usize = 400;

/// The draws in ascending order, with any NaN at an end, and the place that each came from.
pub fn sorted(draws: &[f64]) -> (Vec<f64>, Vec<u32>) {
    let has_nan = vectorised!(_ => draws.iter().fold(false, |any, x| any | x.is_nan()));
    if has_nan || !(FEWEST..1 << PLACE_BITS).contains(&draws.len()) {
        let (mut values, mut places) = (draws.to_vec(), (0..draws.len() as u32).collect::<Vec<_>>());
        by_comparison(&mut values, &mut places, draws);
        return (values, places);
    }
    let key = key_for(draws);
    let mut keys = vec![0; draws.len()];
    vectorised!(_ => keys.iter_mut().zip(draws).for_each(|(place, &x)| *place = key(x)));
    let (mut lows, mut highs) = ([0_u32; DIGITS], [0_u32; DIGITS]);
    for &key in &keys {
        lows[key as usize % DIGITS] += 1;
        highs[(key >> DIGIT_BITS) as usize % DIGITS] += 1;
    }
    let (mut below_low, mut below_high) = (0, 0);
    for (low, high) in lows.iter_mut().zip(&mut highs) {
        (*low, below_low) = (below_low, below_low + *low);
        (*high, below_high) = (below_high, below_high + *high);
    }
    let mut by_low = vec![0; draws.len()];
    for (&key, place) in keys.iter().zip(0..) {
        let next = &mut lows[key as usize % DIGITS];
        by_low[*next as usize] = key >> DIGIT_BITS << PLACE_BITS | place;
        *next += 1;
    }
    let mut places = keys;
    for word in by_low {
        let next = &mut highs[(word >> PLACE_BITS) as usize];
        places[*next as usize] = word % (1 << PLACE_BITS);
        *next += 1;
    }
    let (mut values, mut from): (Vec<f64>, _) = (places.iter().map(|&place| draws[place as usize]).collect(), 0);
    while let Some(step) = first_pair(&values[from..], |a, b| a > b) {
        let (at, shared) = (from + step, key(values[from + step]));
        let first = at - values[..at].iter().rev().take_while(|&&x| key(x) == shared).count();
        from = at + values[at..].iter().take_while(|&&x| key(x) == shared).count();
        by_comparison(&mut values[first..from], &mut places[first..from], draws);
    }
    (values, places)
}

/// The place of the first neighbours that `is_found`. Such pairs are rare, so whole stretches are ruled out at once.
pub fn first_pair(values: &[f64], is_found: impl Fn(f64, f64) -> bool) -> Option<usize> {
    const STRETCH: usize = 16;
    let (earlier, later) = (values.as_chunks::<STRETCH>().0, values.get(1..)?.as_chunks::<STRETCH>().0);
    let is_clear = |(a, b): &(&[f64; STRETCH], &[f64; STRETCH])| {
        !a.iter().zip(*b).fold(false, |any, (&a, &b)| any | is_found(a, b))
    };
    let start = STRETCH * earlier.iter().zip(later).take_while(is_clear).count();
    values[start..].windows(2).position(|pair| is_found(pair[0], pair[1])).map(|at| start + at)
}

fn key_for(draws: &[f64]) -> impl Fn(f64) -> u32 + Copy + use<> {
    const MIDDLE: u64 = 1 << (2 * DIGIT_BITS - 1);
    let mut few: [f64; 9] = std::array::from_fn(|at| draws[at * draws.len() / 9]);
    few.sort_unstable_by(f64::total_cmp);
    let centre = if few[4].is_finite() { few[4] } else { 0.0 };
    let per_scale = Some(8.0 / (few[6] - few[2])).filter(|inverse| inverse.is_normal()).unwrap_or(1.0);
    move |x| {
        let size = (1.0 + (x - centre).abs() * per_scale).min(4_294_967_295.0);
        let steps = (size.to_bits() - 1_f64.to_bits()) >> 36;
        ((MIDDLE + steps) ^ (u64::from(x < centre) * (2 * MIDDLE - 1))) as u32
    }
}

/// Puts `places` in the order of their draws, and those in `values`.
fn by_comparison(values: &mut [f64], places: &mut [u32], draws: &[f64]) {
    places.sort_unstable_by(|&a, &b| draws[a as usize].total_cmp(&draws[b as usize]));
    values.iter_mut().zip(&*places).for_each(|(value, &place)| *value = draws[place as usize]);
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    #[test]
    fn a_pair_is_found_at_any_place() {
        for (count, place) in (0..50).flat_map(|count| (0..count).map(move |place| (count, place))) {
            let values: Vec<f64> = (0..count).map(|at| f64::from(at > place)).collect();
            assert_eq!(super::first_pair(&values, |a, b| a < b), Some(place).filter(|_| place + 1 < count));
        }
    }

    #[test]
    fn agrees_with_a_sort_by_comparison() {
        let shapes: [fn(f64) -> f64; 7] = [
            |u| u,
            |u| 1e15 + 1e3 * u,
            |u| (3.2 * u).tan().powi(9),
            |u| (5.0 * u).floor(),
            |u| (1500.0 * u - 750.0).exp(),
            |u| if u < 0.9 { 0.0 } else { 1e-300 * u },
            |u| if u < 0.6 { f64::NEG_INFINITY } else { f64::MAX * u },
        ];
        let mut rng = crate::math::rng_stream(1, 0);
        for shape in shapes {
            let mut draws: Vec<f64> = (0..3001).map(|_| shape(rng.random())).collect();
            let (values, mut places) = super::sorted(&draws);
            assert!(values.iter().zip(&places).all(|(&value, &place)| value == draws[place as usize]));
            draws.sort_by(f64::total_cmp);
            places.sort_unstable();
            assert!(values == draws && places.into_iter().eq(0..3001));
        }
    }
}
