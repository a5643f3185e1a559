//! Posteriors with several peaks, odd scales or endless tails, against quadrature and sums.

use std::f64::consts::TAU;

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use serde_json::Value;

use crate::support::{Folder, figure, fit};

fn run(model: &str, seed: u64, more: &[&str]) -> Value {
    fit(model, &[&["--seed", &seed.to_string()], more].concat())
}

fn log_normal(x: f64, mean: f64, sd: f64) -> f64 {
    -0.5 * ((x - mean) / sd).powi(2) - (sd * TAU.sqrt()).ln()
}

/// The log mass of a density on an interval, and the mean of a function.
fn quadrature([low, high]: [f64; 2], log_density: impl Fn(f64) -> f64, function: impl Fn(f64) -> f64) -> [f64; 2] {
    const POINTS: usize = 200_000;
    let step = (high - low) / POINTS as f64;
    let points = (0..POINTS).map(|at| low + (at as f64 + 0.5) * step);
    let [mass, sum] = points.fold([0.0; 2], |[mass, sum], x| {
        let weight = log_density(x).exp() * step;
        [mass + weight, sum + weight * function(x)]
    });
    [mass.ln(), sum / mass]
}

fn assert_near(found: f64, expected: f64, slack: f64, model: &str) {
    assert!((found - expected).abs() < slack, "{found} for {expected} in\n{model}");
}

#[test]
fn random_peaks_at_any_scale_get_their_weights() {
    let mut rng = StdRng::seed_from_u64(1);
    for seed in 0..16 {
        let scale = 10f64.powi(rng.random_range(-4..6));
        let [centre, sd, a, b, c] =
            [-1.0..1.0, 0.05..0.3, -3.0..-1.5, -0.5..0.5, 1.5..3.0].map(|range| rng.random_range(range));
        let model = format!(
            "x ~ Normal({centre} * {scale}, 2 * {scale}); u = x / {scale}; others[1:{}] ~ Logistic(0, 1)
             observe 0 ~ Normal((u - {a}) * (u - {b}) * (u - {c}), {sd}); observe 0.5 ~ Logistic(others[1], 1)
             query left = P(u < ({a} + {b}) / 2); query right = P(u > ({b} + {c}) / 2)",
            1 + seed
        );
        let density = |u: f64| log_normal(u, centre, 2.0) + log_normal(0.0, (u - a) * (u - b) * (u - c), sd);
        let share = |is_in: &dyn Fn(f64) -> bool| quadrature([-6.0, 6.0], density, |u| f64::from(is_in(u)))[1];
        let result = run(&model, seed, &[]);
        assert_near(figure(&result, "left", "mean"), share(&|u| u < (a + b) / 2.0), 0.035, &model);
        assert_near(figure(&result, "right", "mean"), share(&|u| u > (b + c) / 2.0), 0.035, &model);
        assert_eq!(result["diagnostics"]["peaks"], 3.0, "{model}");
    }
}

#[test]
fn the_evidence_counts_every_peak() {
    let model = "x ~ Normal(1, 2); observe 9 ~ Normal(x^2, 0.5)";
    let [expected, _] = quadrature([-6.0, 6.0], |x| log_normal(x, 1.0, 2.0) + log_normal(9.0, x * x, 0.5), |x| x);
    for method in ["auto", "nuts"] {
        let result = run(model, 1, &["--evidence", "--method", method]);
        assert_near(result["log_evidence"].as_f64().unwrap(), expected, 0.02, model);
    }
}

#[test]
fn exchangeable_components_are_named_and_all_their_orders_counted() {
    for components in [2, 3, 5] {
        let centres: Vec<f64> = (0..components).map(|k| 10.0 * f64::from(k) - 15.0).collect();
        let rows: Vec<f64> = centres.iter().flat_map(|centre| [-0.3, 0.1, 0.2, 0.0].map(|gap| centre + gap)).collect();
        let model = format!(
            "mu[1:{components}] ~ Normal(0, 20)
             observe {rows:?} ~ Mixture(ones({components}) / {components}, [Normal(mu[k], 0.5) for k in 1:{components}])"
        );
        // The clusters are so far apart that each has a component to itself.
        let of_cluster = |rows: &[f64]| {
            let of_row = |y: &f64, mu: f64| log_normal(*y, mu, 0.5) - f64::from(components).ln();
            let density = |mu: f64| log_normal(mu, 0.0, 20.0) + rows.iter().map(|y| of_row(y, mu)).sum::<f64>();
            quadrature([-30.0, 40.0], density, |mu| mu)[0]
        };
        let orders: f64 = (1..=components).map(|k| f64::from(k).ln()).sum();
        let result = run(&model, 1, &["--evidence"]);
        let expected = orders + rows.chunks(4).map(of_cluster).sum::<f64>();
        assert_near(result["log_evidence"].as_f64().unwrap(), expected, 0.05, &model);
        assert_near(figure(&result, "mu[1]", "mean"), centres.iter().sum::<f64>() / centres.len() as f64, 1.0, &model);
        let warnings = result["warnings"].as_array().unwrap();
        assert!(warnings.len() == 1 && warnings[0].as_str().unwrap().contains("exchangeable"), "{warnings:?}");
    }
}

#[test]
fn an_angle_may_straddle_pi() {
    let model =
        "m ~ Uniform(-3.141592653589793, 3.141592653589793); observe [3.0, -3.1, 3.1, 2.9, -3.0] ~ VonMises(m, 30)
        query east = P(m > 0)";
    let density = |m: f64| [3.0, -3.1, 3.1, 2.9, -3.0].iter().map(|y: &f64| 30.0 * (y - m).cos()).sum();
    let [_, expected] = quadrature([-TAU / 2.0, TAU / 2.0], density, |m| f64::from(m > 0.0));
    for seed in 1..=3 {
        assert_near(figure(&run(model, seed, &[]), "east", "mean"), expected, 0.035, model);
    }
}

#[test]
fn a_peak_far_from_the_origin_is_found_by_every_method() {
    let model = "m ~ Normal(0, 1000); observe [0.5, 700, 701, 699.5, 700.3] ~ Cauchy(m, 0.5)";
    for (method, field) in
        [("map", "estimate"), ("mle", "estimate"), ("laplace", "q50"), ("vi", "q50"), ("auto", "q50")]
    {
        assert_near(figure(&run(model, 1, &["--method", method]), "m", field), 700.15, 0.2, method);
    }
}

#[test]
fn one_peak_is_never_called_several() {
    for model in [
        "a ~ Normal(0, 3); b ~ Normal(0, 3); observe 4 ~ Normal(a^2 + b^2, 1)",
        "x[1:5] ~ Laplace(0, 1); observe 1 ~ Cauchy(sum(x), 1)",
    ] {
        let result = run(model, 1, &[]);
        assert!(
            result["diagnostics"]["peaks"].is_null() && !result["warnings"].to_string().contains("modes"),
            "{model}"
        );
    }
}

#[test]
fn an_endless_tail_is_an_error() {
    let groups = "theta[1:2] ~ Normal(mu, tau); observe [1.2, 3.4] ~ Normal(theta, 1)";
    for (model, name) in [
        (format!("mu ~ Flat(); tau ~ Flat(lower = 0); {groups}"), "`tau` grows"),
        (format!("mu ~ Normal(0, 1); log_tau ~ Flat(); tau = exp(log_tau); {groups}"), "`log_tau` falls"),
        ("v ~ Flat(); u[1:4] ~ Normal(0, exp(v)); observe [0, 9, 40, 3] ~ Poisson(log_rate = u)".into(), "`v` falls"),
        ("m ~ Flat(); observe [1, 2, 1.5] ~ Mixture([0.9, 0.1], [Normal(m, 0.5), Normal(0, 10)])".into(), "`m`"),
        ("a ~ Flat(); b ~ Flat(); observe [0, 0, 1, 1] ~ Bernoulli(logit = a + b * [1, 2, 3, 4])".into(), "improper"),
    ] {
        let message = Folder::with_model(&model).refusal(&["run", "model.bmodel", "--seed", "1"]);
        assert!(message.contains("improper") && message.contains(name), "{model}: {message}");
    }
}

#[test]
fn an_endless_ridge_is_an_error() {
    let flat = "a ~ Flat(); b ~ Flat()";
    for model in [
        format!("{flat}; c ~ Flat(); observe [3, 7] ~ Poisson(log_rate = a + [b, c])"),
        format!("{flat}; observe 2 ~ Logistic(a + b^2, 1)"),
        format!("{flat}; observe 5 ~ Normal(a * b, 1)"),
        "a ~ Flat(); b ~ Normal(0, 1); observe 5 ~ Normal(a * b, 1)".into(),
        "a ~ Flat(lower = 0); b ~ Flat(lower = 0); observe [4, 6, 5] ~ Poisson(a / b)".into(),
        "m ~ Flat(); s ~ Flat(lower = 0); observe [1, 2.5] ~ Normal(m, s)".into(),
        "a ~ Flat(); s ~ HalfNormal(1); u[1:6] ~ Flat(); factor -0.5 * sum((diff(u) / s)^2) - 5 * log(s)
         observe [3, 4, 3, 5, 4, 4] ~ Poisson(log_rate = a + u)"
            .into(),
        "m ~ Flat(); s ~ Flat(lower = 0); observe [1, 2.5] ~ Logistic(m, s)".into(),
        format!(
            "{flat}; c ~ Flat(); s ~ HalfNormal(1); u[1:40] ~ Normal(0, s)
             for i in 1:40 {{ observe 3 ~ Poisson(log_rate = a + b * (i > 20) + c * (i <= 20) + u[i]) }}"
        ),
    ] {
        for seed in ["1", "2"] {
            let message = Folder::with_model(&model).refusal(&["run", "model.bmodel", "--seed", seed]);
            assert!(message.contains("improper"), "{model}: {message}");
        }
    }
}

#[test]
fn a_narrow_component_under_a_wide_one_gets_its_weight() {
    let [narrow, wide] = [(0.3, 150.0, 0.01), (0.7, -20.0, 5.0)]
        .map(|(weight, at, sd): (f64, f64, f64)| weight * log_normal(at, 0.0, sd.hypot(100.0)).exp());
    for likelihood in [
        "observe 0 ~ Mixture([0.3, 0.7], [Normal(x - 150, 0.01), Normal(x + 20, 5)])",
        "z ~ Bernoulli(0.3); observe 0 ~ Logistic(x + 20 - 170 * z, 2.76 - 2.755 * z)",
    ] {
        let model = format!("x ~ Normal(0, 100); {likelihood}; query far = P(x > 100)");
        for seed in 1..=4 {
            assert_near(figure(&run(&model, seed, &[]), "far", "mean"), narrow / (narrow + wide), 0.025, &model);
        }
    }
}

#[test]
fn a_flat_prior_that_the_data_bound_is_not() {
    for model in [
        "m ~ Flat(); observe [1, 2] ~ Uniform(m - 5000, m + 5000)",
        "m ~ Flat(); observe 3 ~ Cauchy(m, 1)",
        "m ~ Flat(); s ~ Flat(lower = 0); observe [1, 2.5, 2] ~ Logistic(m, s)",
        "a ~ Flat(); b ~ Normal(0, 1e11); observe 2 ~ Logistic(a + b, 1)",
        "v ~ Normal(0, 2); x[1:6] ~ Flat(); factor logpdf(Logistic(0, exp(v)), x)",
        "v ~ Normal(0, 50); x[1:2] ~ Flat(); factor logpdf(Logistic(0, exp(v)), x)",
        "a ~ Flat(); b ~ Gamma(3, 1); observe 5 ~ Normal(a * b, 1)",
        "a ~ Flat(); b ~ Flat(); observe [3, 7, 4] ~ Poisson(log_rate = a + b * (1e6 + [1, 2, 3]))",
        "n ~ Flat(lower = 0); observe 20 ~ Binomial(20, n / 500)",
        "mu ~ Flat(); tau ~ Flat(lower = 0); t[1:4] ~ Normal(mu, tau); observe [1, 3, 9, 4] ~ Normal(t, 1)",
    ] {
        let result = run(model, 1, &["--draws", "100"]);
        assert!(result["variables"][0]["q50"].is_f64(), "{model}");
    }
}

#[test]
fn a_tail_that_is_long_only_on_the_coordinate_needs_no_cure() {
    let model = "p[1:6] ~ Uniform(0, 1); observe 0.05 * ones(6) ~ Normal(p, 0.018)";
    for seed in 1..=4 {
        // For its spread, it would run about seven times as long.
        assert!(run(model, seed, &[])["diagnostics"]["thinning"].as_f64().unwrap_or(1.0) < 3.0, "{seed}");
    }
    let model = "q ~ Beta(0.3, 1); observe 12 ~ Binomial(20, 0.25 + 0.75 * q); query p = P(q < 0.01)";
    for seed in 1..=10 {
        assert!(figure(&run(model, seed, &[]), "p", "mean") > 0.0, "{seed}");
    }
}

const BANANA: &str = "a ~ Normal(0, 3); b ~ Logistic(0, 30); observe 0 ~ Normal(b - a^2, 0.5)";

#[test]
fn a_poor_run_is_cured_and_keeps_its_length() {
    let result = run(BANANA, 1, &["--draws", "500"]);
    let diagnostics = &result["diagnostics"];
    assert!(diagnostics["thinning"].is_number() || diagnostics["retuned_acceptance"].is_number(), "{diagnostics}");
    let plain = run(BANANA, 1, &["--draws", "500", "--method", "nuts"]);
    let cost = |result: &Value| result["diagnostics"]["gradient_evaluations"].as_f64().unwrap();
    assert!(plain["diagnostics"]["thinning"].is_null() && cost(&result) < 20.0 * cost(&plain));
    assert!(run(BANANA, 1, &["--target-accept", "0.7"])["diagnostics"]["retuned_acceptance"].is_null());
}

#[test]
fn a_flat_prior_that_a_discrete_unknown_can_switch_off_is_an_error() {
    let model = |prior: &str, mean: &str| {
        format!("{prior}; b ~ Flat(); c ~ Flat(); observe [0.6, 0.2, -0.5, 0.1] ~ Normal({mean}, 0.5)")
    };
    let step = "if (1:4) <= k then b else c";
    for model in [
        model("k ~ Bernoulli(0.5)", "c * (1:4) + k * b"),
        model("p ~ Beta(2, 2); k ~ Bernoulli(p)", "c * (1:4) + k * b"),
        model("k ~ Bernoulli(0.5)", "0.3 * c + b * (0.7 + k * (1:4))"),
        model("k ~ DiscreteUniform(1, 4)", step),
    ] {
        assert!(Folder::with_model(&model).refusal(&["run", "model.bmodel"]).contains("improper"), "{model}");
    }
    // Each split weighs exp(-2 RSS) / sqrt(k (4 - k)).
    let weights = [(0.286_666_7, 3f64), (0.26, 4.0), (0.62, 3.0)]
        .map(|(rss, product): (f64, f64)| (-2.0 * rss).exp() / product.sqrt());
    let mean = (weights[0] + 2.0 * weights[1] + 3.0 * weights[2]) / weights.iter().sum::<f64>();
    let proper = model("k ~ DiscreteUniform(1, 4); observe k < 4", step);
    assert_near(figure(&run(&proper, 1, &[]), "k", "mean"), mean, 1e-6, &proper);
}

/// Its walls are linear, so no step diverges. `x` is a standard Normal.
#[test]
fn the_arms_of_a_thin_banana_are_reached_or_warned_of() {
    let model = "x ~ Flat(); y ~ Flat(); factor -0.5 * x^2 - sqrt(1 + ((y - x^2) / 0.05)^2); query far = P(abs(x) > 2)";
    for seed in 3..=4 {
        let found = run(model, seed, &[]);
        if found["warnings"] == serde_json::json!([]) {
            assert_near(figure(&found, "far", "mean"), 0.0455, 0.015, model);
        }
    }
}
