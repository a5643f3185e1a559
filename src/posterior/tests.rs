//! Holds the exact marginals of random models to independent draws from their conditionals.

use super::{Chain, Exact, Sample};
use crate::reduce::tests::planned;

const DRAWS: usize = 4000;

#[test]
fn exact_marginals_agree_with_draws() {
    let mut checked = 0;
    for (text, model, plan) in planned(800).filter(|(_, _, plan)| plan.sampled().next().is_none()) {
        let chains = vec![Chain::default()];
        let sample =
            Sample { first_chain: 0, inputs: Vec::new(), definitions: plan.recovery(), chains, draws: DRAWS, seed: 1 };
        let mut exact = Exact::new(&model, &plan);
        for output in &model.outputs {
            let node = plan.restate.clone().apply(&output.node);
            let draws = sample.draws_of(&node).unwrap();
            let marginals = exact.marginals(&node).into_iter().enumerate();
            for (column, marginal) in marginals.filter_map(|(column, marginal)| Some((column, marginal?))) {
                let (draws, name) = (draws.column(column), output.names.of(column));
                let share =
                    |holds: &dyn Fn(f64) -> bool| draws.iter().filter(|&&x| holds(x)).count() as f64 / DRAWS as f64;
                for p in [0.05, 0.5, 0.95] {
                    let (quantile, slack) = (marginal.quantile(p), 5.0 * (p * (1.0 - p) / DRAWS as f64).sqrt());
                    let rounding = 1e-12 * quantile.abs();
                    let (below, within) = (share(&|x| x < quantile - rounding), share(&|x| x <= quantile + rounding));
                    assert!(
                        below < p + slack && within > p - slack,
                        "{below} to {within} of the draws of {name} are below its {p} quantile, {quantile}\n{text}"
                    );
                }
                // The constant allows for an outcome too rare to have been drawn as often as it should.
                let ([mean, variance], average) = (marginal.moments(), draws.iter().sum::<f64>() / DRAWS as f64);
                if variance.is_finite() {
                    let slack = 7.0 * (variance / DRAWS as f64).sqrt() + 1e-3;
                    assert!(
                        (average - mean).abs() < slack,
                        "{name} has the mean {mean}, but averages {average}\n{text}"
                    );
                }
                checked += 1;
            }
        }
    }
    assert!(checked >= 500, "only {checked} marginals were checked");
}
