//! The summaries against ArviZ 1.3, and on draws that define none.

use super::*;

/// Chains, their length, their autocorrelation, the shift from one to the next, and a grid that makes ties.
type Recipe = (usize, usize, f64, f64, f64);

/// An autoregression driven by the Lehmer generator, which any language reproduces exactly.
fn draws((chains, length, memory, shift, grid): Recipe) -> Vec<f64> {
    let (mut state, mut draws) = (1u64, Vec::new());
    for chain in 0..chains {
        let mut x = 0.0;
        for _ in 0..length {
            state = state * 48_271 % 2_147_483_647;
            x = memory * x + (state as f64 / 2_147_483_647.0 - 0.5);
            let value = x + shift * chain as f64;
            draws.push(if grid > 0.0 { (value / grid).floor() } else { value });
        }
    }
    draws
}

/// In the order of [`figures`], with the tail probabilities 0.05 and 0.95.
#[rustfmt::skip]
const ARVIZ: &[(Recipe, [f64; 9])] = &[
    ((4, 1000, 0.0, 0.0, 0.0), [
        0.0057775024307, 0.28984120348, -0.45352752125, 0.012659416307, 0.44911289064,
        0.0044277392699, 4188.1072885, 4097.5618029, 1.0006512943,
    ]),
    ((4, 1000, 0.9, 0.0, 0.0), [
        0.061314102712, 0.646479157, -0.97518176555, 0.056785686191, 1.150992716,
        0.044320458713, 213.63287412, 439.63780568, 1.0327226471,
    ]),
    ((4, 500, -0.7, 0.0, 0.0), [
        -0.00057249844505, 0.41839776891, -0.69541166457, -0.0023295802331, 0.68112674933,
        0.0051493169803, 6602.0599913, 1735.2967117, 1.0031893655,
    ]),
    ((3, 333, 0.5, 0.0, 0.0), [
        0.0019038392149, 0.33422584975, -0.54533922875, 0.0030124495707, 0.58260659682,
        0.017730828911, 348.89029695, 494.75357904, 1.0030166053,
    ]),
    ((4, 251, 0.6, 0.0, 0.25), [
        -0.49103585657, 1.461680469, -3.0, -1.0, 2.0,
        0.092506082523, 249.87801435, 507.56131969, 1.0124083156,
    ]),
    ((4, 200, 0.3, 0.0, 10.0), [
        -0.5175, 0.50000625778, -1.0, -1.0, 0.0,
        0.019587595953, 651.61129777, 651.61129777, 0.99571390816,
    ]),
    ((2, 1501, 0.5, 1.0, 0.0), [
        0.49911181519, 0.59818848248, -0.44907476726, 0.52017724901, 1.4259875441,
        0.36386517209, 3.0503509567, 103.72430853, 1.7578014061,
    ]),
    ((2, 4000, 0.998, 0.0, 0.0), [
        0.77273237217, 3.9677783534, -6.4258251743, 0.69027650672, 8.4985245979,
        1.3091508806, 10.443421897, 12.361231628, 1.1623699469,
    ]),
    ((2, 5, 0.0, 0.0, 0.0), [
        -0.03449328874, 0.33587742563, -0.46172303502, -0.043507893823, 0.43360071077,
        0.12495979636, 7.2247198959, 7.2247198959, 2.3180109173,
    ]),
    ((3, 13, 0.8, 0.1, 0.0), [
        0.37512898374, 0.54235585316, -0.50504047481, 0.40956665324, 1.1956358249,
        0.16420033308, 11.213960092, 22.191780822, 1.7563674962,
    ]),
];

fn figures(summary: &Summary) -> Vec<f64> {
    let Summary { mean, sd, q05, q50, q95, mcse_mean, ess_bulk, ess_tail, r_hat } = *summary;
    [mean, sd, q05, q50, q95].into_iter().chain([mcse_mean, ess_bulk, ess_tail, r_hat].into_iter().flatten()).collect()
}

fn assert_close(found: &[f64], expected: &[f64]) {
    let agree = found.iter().zip(expected).all(|(a, b)| (a - b).abs() <= 1e-9 * b.abs());
    assert!(agree && found.len() == expected.len(), "{found:?} is not {expected:?}");
}

#[test]
fn summaries_agree_with_arviz() {
    for (recipe, expected) in ARVIZ {
        assert_close(&figures(&summarise(&draws(*recipe), recipe.0)), expected);
    }
}

#[test]
fn e_bfmi_agrees_with_arviz() {
    assert_close(e_bfmi(&draws((1, 500, 0.8, 0.0, 0.0))).as_slice(), &[0.3753115227091124]);
    for undefined in [&[][..], &[1.0], &[0.1; 7], &[1.0, f64::INFINITY], &[1.0, f64::NAN]] {
        assert_eq!(e_bfmi(undefined), None);
    }
}

#[test]
fn units_do_not_matter() {
    let (recipe, expected) = ARVIZ[1];
    for unit in [2f64.powi(-900), 2f64.powi(900)] {
        let scaled: Vec<f64> = draws(recipe).iter().map(|x| x * unit).collect();
        let mut found = figures(&summarise(&scaled, recipe.0));
        found[..6].iter_mut().for_each(|figure| *figure /= unit);
        assert_close(&found, &expected);
    }
}

#[test]
fn independent_draws_have_only_a_standard_error() {
    let found = figures(&summarise_independent(&[5.0, 1.0, 4.0, 2.0, 3.0]));
    assert_close(&found, &[3.0, 2.5f64.sqrt(), 1.2, 3.0, 4.8, 0.5f64.sqrt()]);
}

#[test]
fn quantiles_reach_the_ends_and_infinities() {
    let sorted = [f64::NEG_INFINITY, 1.0, 3.0, f64::INFINITY, f64::INFINITY];
    let found = [0.0, 0.1, 0.25, 0.375, 0.5, 0.9, 1.0].map(|p| quantile(&sorted, p));
    assert_eq!(found, [f64::NEG_INFINITY, f64::NEG_INFINITY, 1.0, 2.0, 3.0, f64::INFINITY, f64::INFINITY]);
    assert!(quantile(&[], 0.5).is_nan());
}

#[test]
fn a_stuck_chain_has_no_ess() {
    assert_eq!(figures(&summarise(&[0.1; 400], 4)), [0.1, 0.0, 0.1, 0.1, 0.1]);
    let apart = summarise(&[[0.1; 100], [0.7; 100]].concat(), 2);
    assert_eq!((apart.ess_bulk, apart.ess_tail, apart.mcse_mean, apart.r_hat), (None, None, None, Some(f64::INFINITY)));
    let mut mixed = draws((4, 100, 0.0, 0.0, 0.0));
    mixed[..100].fill(0.0);
    let summary = summarise(&mixed, 4);
    assert!(summary.ess_bulk.is_none() && summary.r_hat > Some(1.1), "{summary:?}");
}

#[test]
fn a_rare_event_is_not_a_stuck_chain() {
    let mut rare = vec![0.0; 400];
    (rare[17], rare[260]) = (1.0, 1.0);
    assert!(summarise(&rare, 4).ess_bulk > Some(300.0));
}

#[test]
fn no_draws_make_a_diagnostic_nan() {
    let odd = [0.0, -0.0, 1.0, f64::MAX, f64::MIN, 5e-324, f64::INFINITY, f64::NEG_INFINITY, f64::NAN, -f64::NAN];
    for (a, b) in odd.iter().flat_map(|&a| odd.map(|b| (a, b))) {
        for (count, chains, period) in (0..24).flat_map(|n| [(n, 0, 2), (n, 1, 2), (n, 1, 5), (n, 2, 3), (n, 3, 24)]) {
            let draws: Vec<f64> = (0..count).map(|i| if i % period == 2 % period { a } else { b }).collect();
            for summary in [summarise(&draws, chains), summarise_independent(&draws)] {
                assert!(figures(&summary)[5..].iter().all(|figure| !figure.is_nan()), "{draws:?}: {summary:?}");
                assert!(summary.q50.is_nan() || !draws.iter().any(|x| x.is_nan()));
            }
        }
    }
}
