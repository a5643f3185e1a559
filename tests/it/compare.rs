//! `bmodel compare`, against closed forms.

use crate::support::Folder;
use serde_json::Value;

const Y: [f64; 6] = [0.3, 1.1, 2.0, 0.8, 1.6, 1.2];

fn log_normal(x: f64, mean: f64, variance: f64) -> f64 {
    -0.5 * ((x - mean).powi(2) / variance + (std::f64::consts::TAU * variance).ln())
}

#[track_caller]
fn assert_near(found: f64, expected: &Value, tolerance: f64) {
    assert!((found - expected.as_f64().unwrap()).abs() < tolerance, "{found} against {expected}");
}

fn models(first: &str, second: &str) -> Folder {
    let folder = Folder::new();
    folder.write("a.bmodel", format!("data y = {Y:?}\n{first}")).write("b.bmodel", format!("data y = {Y:?}\n{second}"));
    folder
}

const COMPARE: [&str; 5] = ["compare", "a.bmodel", "b.bmodel", "--seed", "1"];
const NULL: &str = "observe y ~ Normal(0, 1)";
const FREE: &str = "mu ~ Normal(0, 1)\nobserve y ~ Normal(mu, 1)";

/// The log density of `y` under `FREE`, given other rows.
fn predictive(y: f64, others: &[f64]) -> f64 {
    let precision = 1.0 + others.len() as f64;
    log_normal(y, others.iter().sum::<f64>() / precision, 1.0 + 1.0 / precision)
}

#[test]
fn loo_and_bayes_factors_match_their_closed_forms() {
    let null: f64 = Y.iter().map(|&y| log_normal(y, 0.0, 1.0)).sum();
    let evidence: f64 = (0..Y.len()).map(|at| predictive(Y[at], &Y[..at])).sum();
    for (options, tolerance) in [(&[][..], 1e-9), (&["--method", "nuts", "--evidence"], 0.03)] {
        let result = models(NULL, FREE).json(&[&COMPARE, options].concat());
        let (best, other) = (&result["models"][0], &result["models"][1]);
        assert_eq!(best["name"], "b.bmodel");
        for at in 0..Y.len() {
            assert_eq!(best["rows"][at]["name"], format!("y[{}]", at + 1));
            assert_near(predictive(Y[at], &[&Y[..at], &Y[at + 1..]].concat()), &best["rows"][at]["elpd"], 0.06);
        }
        assert_near(null, &other["elpd"], 1e-9);
        assert_near(null - evidence, &other["log_bayes_factor"], tolerance);
        assert_near(1.0 / (1.0 + (null - evidence).exp()), &best["probability"], tolerance);
    }
}

#[test]
fn rows_are_paired_whatever_their_order() {
    let shuffled = "mu ~ Normal(0, 1)\nobserve [0.8, 1.6, 1.2] ~ Normal(mu, 1)\nobserve y[1:3] ~ Normal(mu, 1)";
    assert_near(0.0, &models(FREE, shuffled).json(&COMPARE)["models"][1]["se_diff"], 1e-9);
}

#[test]
fn one_vector_against_many_rows_is_compared_by_evidence_alone() {
    let result = models(FREE, "observe y ~ MvNormal(0, identity(6) + ones(6, 6))").json(&COMPARE);
    assert!(result["models"][0]["elpd"].is_null());
    assert_near(0.5, &result["models"][0]["probability"], 1e-9);
}

/// The scores of one model, which must raise no doubt.
#[track_caller]
fn rows_of(model: &str, options: &[&str]) -> Vec<Value> {
    let folder = Folder::new();
    folder.write("a.bmodel", model);
    let result = folder.json(&[&["compare", "a.bmodel", "--seed", "1"], options].concat());
    let rows = result["models"][0]["rows"].as_array().unwrap().clone();
    assert!(rows.iter().all(|row| row["reliable"] == true), "{result}");
    rows
}

const NUTS: [&str; 2] = ["--method", "nuts"];

#[test]
fn an_outlier_is_solved_exactly_or_refitted() {
    let model = "mu ~ Normal(0, 1)\nobserve [0.1, -0.3, 0.2, 11] ~ Normal(mu, 1)";
    // Its likelihood matters 4.4 sds from the posterior without it, so that posterior's draws alone would not do.
    for (options, estimator, tolerance) in [(&[][..], "exact", 1e-9), (&NUTS, "refit", 0.5)] {
        let row = &rows_of(model, options)[3];
        assert_eq!(row["estimator"], estimator);
        assert_near(predictive(11.0, &[0.1, -0.3, 0.2]), &row["elpd"], tolerance);
    }
}

#[test]
fn a_row_that_bounds_an_unknown_is_refitted() {
    // Without the largest value, `top` is Pareto(3.4, 5).
    let uniform = "top ~ Pareto(1, 1)\nobserve [1.2, 3.4, 2.2, 0.7, 4.5] ~ Uniform(0, top)";
    let condition = "x ~ Bernoulli(0.5)\nobserve x > 0";
    // Three misses leave a site occupied with odds of 1 to 8.
    let occupied = "z ~ Bernoulli(0.5)\nobserve [0, 0, 0, 1] ~ Bernoulli(0.5 * z)";
    for (model, density) in
        [(uniform, 5.0 / 6.0 * 3.4f64.powi(5) / 4.5f64.powi(6)), (condition, 0.5), (occupied, 0.5 / 9.0)]
    {
        for options in [&[][..], &NUTS] {
            assert_near(density.ln(), &rows_of(model, options).last().unwrap()["elpd"], 0.2);
        }
    }
}

#[test]
fn the_unknowns_of_one_row_are_integrated_out() {
    let labelled = |y: f64| (0.3 * log_normal(y, 2.0, 0.29).exp() + 0.7 * log_normal(y, 0.0, 0.29).exp()).ln();
    let shared = |at: usize| {
        let (others, precision) = (Y.iter().sum::<f64>() - Y[at], 1.0 + 5.0 / 4.01);
        log_normal(Y[at], others / 4.01 / precision, 4.01 + 1.0 / precision)
    };
    // A Poisson whose rate is Exponential(1) is geometric.
    let counts = [0.0, 3.0, 9.0, 1.0, 20.0, 2.0];
    type Case<'a> = (&'a str, &'a dyn Fn(usize) -> f64, f64);
    let cases: [Case; 3] = [
        (
            "z[1:6] ~ Bernoulli(0.3)\nu[1:6] ~ Normal(0, 0.2)\nobserve y ~ Normal(2 * z + u, 0.5)",
            &|at| labelled(Y[at]),
            1e-3,
        ),
        ("mu ~ Normal(0, 1)\nu[1:6] ~ Normal(mu, 2)\nobserve y ~ Normal(u, 0.1)", &shared, 0.03),
        (
            "r[1:6] ~ Exponential(1)\nobserve [0, 3, 9, 1, 20, 2] ~ Poisson(r)",
            &|at| (counts[at] + 1.0) * 0.5f64.ln(),
            1e-3,
        ),
    ];
    for (model, expected, tolerance) in cases {
        for (at, row) in rows_of(&format!("data y = {Y:?}\n{model}"), &NUTS).iter().enumerate() {
            assert_eq!(row["estimator"], "psis", "{model}");
            assert_near(expected(at), &row["elpd"], tolerance);
        }
    }
}

#[test]
fn an_own_unknown_with_two_peaks_is_not_integrated_over_one() {
    let density = |u: f64| (log_normal(u, 0.0, 1.0) + log_normal(1.5, u.abs(), 0.01)).exp();
    let total: f64 = (-5000..5000).map(|step| 1e-3 * density(f64::from(step) * 1e-3)).sum();
    let folder = Folder::with_model("u ~ Normal(0, 1)\nobserve 1.5 ~ Normal(abs(u), 0.1)");
    // In about one seed in ten, its Pareto k reads as good.
    for seed in 1..=15 {
        let result = folder.json(&["compare", "model.bmodel", "--seed", &seed.to_string()]);
        let row = &result["models"][0]["rows"][0];
        assert_eq!(row["reliable"], true, "{result}");
        assert_near(total.ln(), &row["elpd"], 0.3);
    }
}

#[test]
fn many_doubtful_rows_put_every_model_on_the_same_folds() {
    let y: Vec<f64> = (0..20).map(|at| 2.0 * f64::from(at).sin()).collect();
    // Each row reads an element of one vector, which is not integrated out.
    let vector = "u ~ MvNormal(0, 4 * identity(20))\nobserve y ~ Normal(u, 0.5)";
    let folder = Folder::new();
    folder.write("a.bmodel", format!("data y = {y:?}\n{vector}"));
    folder.write("b.bmodel", format!("data y = {y:?}\nobserve y ~ Normal(0, sqrt(4.25))"));
    let result = folder.json(&[&COMPARE[..], &NUTS].concat());
    assert!(result["folds"] == 10 && result["best"].is_null(), "{result}");
    for model in result["models"].as_array().unwrap() {
        for (row, &y) in model["rows"].as_array().unwrap().iter().zip(&y) {
            assert_eq!(row["estimator"], "fold");
            assert_near(log_normal(y, 0.0, 4.25), &row["elpd"], 0.12);
        }
    }
}

#[test]
fn no_winner_is_named_on_rows_that_nothing_predicts() {
    let flat = "mu[1:6] ~ Flat()\nobserve y ~ Normal(mu, 0.01)";
    let folder = models(NULL, flat);
    let result = folder.json(&COMPARE);
    assert!(result["models"][0]["name"] == "b.bmodel" && result["best"].is_null(), "{result}");
    let message = folder.refusal(&[&COMPARE[..], &["--strict"]].concat());
    assert!(message.contains("LOO is unreliable for b.bmodel") && message.contains("`y["), "{message}");
    // However well those rows were predicted, they would lose.
    let result = models(NULL, "mu[1:6] ~ Flat()\nobserve y ~ Normal(mu, 1000)").json(&COMPARE);
    assert_eq!(result["best"], "a.bmodel");
}

#[test]
fn no_winner_is_named_on_a_density_that_does_not_total_one() {
    let custom = |constant: &str| format!("fn f(x) = -x^2 / 2 + {constant}\nobserve y ~ Custom(f)");
    let wide = "observe y ~ Normal(0, 1000)";
    assert_eq!(models(wide, &custom("-0.9189385332")).json(&COMPARE)["best"], "b.bmodel");
    assert!(models(wide, &custom("5")).json(&COMPARE)["best"].is_null());
}

#[test]
fn models_of_different_values_are_refused() {
    let cases = [
        ("observe log(y) ~ Normal(0, 1)", "`y[1]` = 0.3, and b.bmodel has `log(y)[1]` = -1.2"),
        ("observe y[2:6] ~ Normal(0, 1)", "6 row(s), and b.bmodel has 5 row(s)"),
        ("mu ~ Normal(0, 1)", "observes nothing"),
    ];
    for (other, expected) in cases {
        let message = models(FREE, other).refusal(&COMPARE);
        assert!(message.contains(expected), "{message}");
    }
    assert!(models(FREE, NULL).refusal(&[&COMPARE[..], &["--set", "z=1"]].concat()).contains("does not declare"));
}
