//! Every engine against exact posteriors, and every honesty check where its method really fails.

use crate::support::{Folder, figure, fit};
use serde_json::Value;

/// Conjugate throughout, with unknowns on the line, the half line, the unit interval and a simplex.
const CONSTRAINED: &str = "
mu ~ Normal(0, 3)
observe [1.2, 0.4, 2.2, 1.7] ~ Normal(mu, 1)
rate ~ Gamma(3, 1)
observe [4, 6, 3, 5, 7, 4, 5, 6] ~ Poisson(rate)
p ~ Beta(2, 2)
observe 14 ~ Binomial(50, p)
shares ~ Dirichlet([2, 2, 2])
observe [20, 12, 30] ~ Multinomial(62, shares)
";
const CORRELATED: &str = "x ~ MvNormal([1, -1], [[1, 0.98], [0.98, 1]])\nobserve 0.5 ~ Normal(x[1], 10)";
/// The spread of `x` changes with `v` by orders of magnitude, and a `factor` hides that from the transport.
const FUNNEL: &str = "v ~ Normal(0, 2)\nx[1:6] ~ Flat()\nfactor logpdf(Logistic(0, exp(v)), x)";
const TWO_MODES: &str = "x ~ Normal(0.5, 2)\nobserve 4 ~ Normal(x^2, 0.3)\nquery right = P(x > 0)";

fn run(model: &str, method: &str, seed: u64, more: &[&str]) -> Value {
    fit(model, &[&["--method", method, "--seed", &seed.to_string()], more].concat())
}

fn warnings(result: &Value) -> String {
    result["warnings"].to_string()
}

/// Every mean within `slack` exact sds of the exact one, and every sd within that fraction.
fn assert_near(result: &Value, exact: &Value, slack: f64) {
    for variable in exact["variables"].as_array().unwrap() {
        let name = variable["name"].as_str().unwrap();
        let [mean, sd] = ["mean", "sd"].map(|field| figure(exact, name, field));
        let errors = [(figure(result, name, "mean") - mean) / sd, figure(result, name, "sd") / sd - 1.0];
        assert!(errors.iter().all(|error| error.abs() < slack), "{} on {name}: {errors:?}", result["method"]);
    }
}

fn assert_recovers(method: &str, slack: f64) {
    let exact = fit(CONSTRAINED, &["--method", "exact"]);
    for seed in 1..=3 {
        let result = run(CONSTRAINED, method, seed, &[]);
        assert_eq!(result["method"], method);
        assert_near(&result, &exact, slack);
    }
}

#[test]
fn nuts_recovers_constrained_unknowns() {
    assert_recovers("nuts", 0.1);
}

#[test]
fn hmc_recovers_constrained_unknowns() {
    assert_recovers("hmc", 0.1);
}

#[test]
fn mala_recovers_constrained_unknowns() {
    assert_recovers("mala", 0.2);
}

#[test]
fn smc_recovers_constrained_unknowns() {
    assert_recovers("smc", 0.1);
}

#[test]
fn vi_recovers_constrained_unknowns() {
    assert_recovers("vi", 0.15);
}

#[test]
fn laplace_recovers_constrained_unknowns() {
    assert_recovers("laplace", 0.15);
}

#[test]
fn svgd_recovers_constrained_unknowns() {
    assert_recovers("svgd", 0.15);
}

#[test]
fn abc_recovers_constrained_unknowns() {
    let model = "p ~ Beta(2, 2)\nobserve 14 ~ Binomial(50, p)\nrate ~ Gamma(3, 1)\nobserve 40 ~ Poisson(8 * rate)";
    let exact = fit(model, &["--method", "exact"]);
    for seed in 1..=3 {
        assert_near(&run(model, "abc", seed, &["--simulations", "200000"]), &exact, 0.2);
    }
}

#[test]
fn bridge_sampling_and_smc_find_the_evidence() {
    let exact = fit(CONSTRAINED, &[])["log_evidence"].as_f64().unwrap();
    for seed in 1..=3 {
        for result in [run(CONSTRAINED, "nuts", seed, &["--evidence"]), run(CONSTRAINED, "smc", seed, &[])] {
            let [found, error] = ["log_evidence", "log_evidence_se"].map(|field| result[field].as_f64().unwrap());
            assert!(error < 0.2 && (found - exact).abs() < 0.05 + 4.0 * error, "{found} ± {error} for {exact}");
        }
    }
}

#[test]
fn a_seed_gives_the_same_result_on_any_number_of_threads() {
    for method in ["nuts", "hmc", "mala", "vi", "laplace", "smc", "svgd", "map"] {
        let [one, many] =
            ["1", "5"].map(|threads| run(CORRELATED, method, 7, &["--threads", threads, "--draws", "200"]));
        assert_eq!(one["variables"], many["variables"], "{method}");
    }
}

#[test]
fn mean_field_warns_of_a_strong_correlation_and_full_rank_gets_it_right() {
    let exact = fit(CORRELATED, &[]);
    for seed in 1..=3 {
        let narrow = run(CORRELATED, "vi", seed, &["--family", "mean-field"]);
        assert!(figure(&narrow, "x[1]", "sd") < 0.4 * figure(&exact, "x[1]", "sd"));
        assert!(warnings(&narrow).contains("poor fit"), "{}", narrow["diagnostics"]);
        let full = run(CORRELATED, "vi", seed, &["--family", "full-rank"]);
        assert_near(&full, &exact, 0.1);
        assert_eq!(warnings(&full), "[]");
    }
}

#[test]
fn laplace_warns_on_a_funnel() {
    for seed in 1..=3 {
        let result = run(FUNNEL, "laplace", seed, &[]);
        assert!(figure(&result, "v", "mean") < -5.0, "the true mean is near 0");
        assert!(warnings(&result).contains("poor fit"), "{}", result["diagnostics"]);
    }
}

#[test]
fn samplers_warn_on_a_funnel() {
    for method in ["nuts", "hmc", "mala"] {
        for seed in 1..=2 {
            let said = warnings(&run(FUNNEL, method, seed, &[]));
            assert!(["diverged", "disagree", "independent ones"].iter().any(|words| said.contains(words)), "{method}");
        }
    }
}

#[test]
fn svgd_warns_when_its_spread_shrinks() {
    let result = run("x[1:60] ~ Normal(0, 1)\nobserve 0 ~ Normal(sum(x), 1000)", "svgd", 1, &[]);
    assert!(figure(&result, "x[1]", "sd") < 0.9);
    assert!(warnings(&result).contains("spread"));
}

#[test]
fn abc_warns_when_its_budget_runs_out() {
    let model = "m[1:8] ~ Normal(0, 10)\nobserve [1, 2, 3, 4, 5, 6, 7, 8] ~ Normal(m, 0.1)";
    let result = run(model, "abc", 1, &["--simulations", "10000"]);
    assert!(figure(&result, "m[1]", "sd") > 0.5, "the true sd is 0.1");
    assert!(warnings(&result).contains("too wide"));
}

#[test]
fn abc_warns_when_summaries_hide_the_groups() {
    let model = "data g = [1, 2, 1, 2, 1, 2, 1, 2, 1, 2, 1, 2]\nm[1:2] ~ Normal(0, 2)
        observe [-2, 2, -2.2, 2.1, -1.8, 1.9, -2, 2, -2.1, 2.2, -1.9, 1.8] ~ Normal(m[g], 0.2)";
    let result = run(model, "abc", 1, &["--simulations", "50000"]);
    assert!(figure(&result, "m[1]", "sd") > 1.0, "the true sd is 0.08");
    assert!(warnings(&result).contains("summaries"));
}

#[test]
fn smc_weighs_two_modes() {
    let density = |x: f64| (-0.5 * ((x - 0.5) / 2.0).powi(2) - 0.5 * ((4.0 - x * x) / 0.3).powi(2)).exp();
    let [left, right] = [-1.0, 1.0].map(|side| (1..5000).map(|k| density(side * f64::from(k) / 1000.0)).sum::<f64>());
    for seed in 1..=3 {
        let found = figure(&run(TWO_MODES, "smc", seed, &[]), "right", "mean");
        assert!((found - right / (left + right)).abs() < 0.05, "{found}");
    }
}

#[test]
fn smc_warns_when_its_runs_disagree() {
    // Nearly all the mass is in a spike that only some runs hit.
    let model = "x ~ Normal(0, 1)\nobserve factor logsumexp(0, 16 - 0.5 * ((x - 1) / 0.0002)^2)";
    for seed in 1..=3 {
        assert!(warnings(&run(model, "smc", seed, &["--chains", "12"])).contains("runs disagree"));
    }
}

#[test]
fn an_engine_that_cannot_run_a_model_names_one_that_can() {
    let flat = Folder::with_model("mu ~ Flat()\nobserve [1, 2] ~ StudentT(4, mu, 1)");
    for method in ["smc", "abc"] {
        let message = flat.refusal(&["run", "model.bmodel", "--method", method]);
        assert!(message.contains("cannot be drawn") && message.contains("--method auto"), "{message}");
    }
    assert!(flat.refusal(&["run", "model.bmodel", "--evidence"]).contains("not normalised"));
    let near = Folder::with_model("mu ~ Normal(0, 1)\nsim ~ Normal(mu, 1)\nobserve 1 ~ Near(sim)");
    assert!(near.refusal(&["run", "model.bmodel", "--method", "vi"]).contains("--method abc"));
}

#[test]
fn a_quantity_that_is_not_reported_is_still_checked() {
    let model = format!("{FUNNEL}\nother ~ Cauchy(0, 1)\nobserve 1 ~ Normal(other, 1)");
    let said = warnings(&run(&model, "nuts", 1, &["--only", "other", "--draws", "200"]));
    assert!(said.contains("disagree") && said.contains("`v`"), "{said}");
}

#[test]
fn the_depth_warning_counts_only_trajectories() {
    let result = fit("x[1:30] ~ Gamma(200, 1); observe factor -1e-12 * sum(x)^2", &["--max-depth", "1", "--seed", "1"]);
    let warnings = result["warnings"].to_string();
    assert!(warnings.contains("trajectories stopped") && !warnings.contains("of 4000 trajectories"), "{warnings}");
}
