//! What follows a fit: other intervals, chosen folds, sensitivity, and tables that read well.

use std::f64::consts::TAU;

use nalgebra::{DMatrix, DVector};
use serde_json::Value;

use crate::support::{Folder, figure, fit, variable};

const SITES: &str = "data site = [\"a\", \"a\", \"b\", \"b\", \"b\", \"c\", \"c\"]
    data y = [1, 1.6, 3.1, 2.7, 3.4, -0.2, 0.5]
    mu ~ Normal(0, 5); effect[levels(site)] ~ Normal(0, 2)
    observe y ~ Normal(mu + effect[site], 0.5)";

/// The log evidence of some rows of `SITES`.
fn evidence(rows: &[usize]) -> f64 {
    let (site, y) = ([0, 0, 1, 1, 1, 2, 2], [1.0, 1.6, 3.1, 2.7, 3.4, -0.2, 0.5]);
    let entry = |i: usize, j: usize| 25.0 + 4.0 * f64::from(site[rows[i]] == site[rows[j]]) + 0.25 * f64::from(i == j);
    let factor = DMatrix::from_fn(rows.len(), rows.len(), entry).cholesky().unwrap();
    let y = DVector::from_fn(rows.len(), |at, _| y[rows[at]]);
    -0.5 * (y.dot(&factor.solve(&y)) + factor.ln_determinant() + rows.len() as f64 * TAU.ln())
}

fn given_the_rest(held: &[usize]) -> f64 {
    let all: Vec<usize> = (0..7).collect();
    evidence(&all) - evidence(&all.iter().copied().filter(|row| !held.contains(row)).collect::<Vec<_>>())
}

fn printed(model: &str, options: &[&str]) -> String {
    String::from_utf8(Folder::with_model(model).run(&[&["model.bmodel", "--seed", "1"], options].concat()).stdout)
        .unwrap()
}

fn compared(options: &[&str]) -> Value {
    Folder::with_model(SITES).json(&[&["compare", "model.bmodel", "--seed", "1"], options].concat())["models"][0]
        .clone()
}

#[test]
fn an_interval_sets_the_table_and_adds_to_the_json() {
    let model = "x ~ Normal(1, 2); y ~ Logistic(0, 1); observe 0 ~ Logistic(0 * y, 1); query z = x * y + y^3";
    let result = fit(model, &["--interval", "0.95", "--seed", "1"]);
    for (field, z) in [("lower", -1.959_963_985), ("upper", 1.959_963_985), ("q05", -1.644_853_627)] {
        assert!((figure(&result, "x", field) - 1.0 - 2.0 * z).abs() < 1e-6, "{field}");
    }
    assert!(figure(&result, "z", "lower") < figure(&result, "z", "q05"));
    assert!(variable(&fit(model, &[]), "x").get("lower").is_none());
    let table = printed(model, &["--interval", "0.95"]);
    assert!(table.contains(" 2.5%") && table.contains("97.5%") && table.contains("-2.920"), "{table}");
}

#[test]
fn a_group_that_is_left_out_is_scored_by_its_joint_density() {
    let result = compared(&["--leave-out", "site"]);
    for (at, (name, rows)) in [("a", &[0, 1][..]), ("b", &[2, 3, 4]), ("c", &[5, 6])].into_iter().enumerate() {
        let row = &result["rows"][at];
        assert_eq!(row["name"], name);
        assert!((row["elpd"].as_f64().unwrap() - given_the_rest(rows)).abs() < 0.2, "{row}");
    }
    let message = Folder::with_model(SITES).refusal(&["compare", "model.bmodel", "--leave-out", "town"]);
    assert!(message.contains("no model declares"), "{message}");
}

#[test]
fn a_fold_for_each_row_is_leave_one_out() {
    let result = compared(&["--folds", "7"]);
    let expected: f64 = (0..7).map(|row| given_the_rest(&[row])).sum();
    assert!((result["elpd"].as_f64().unwrap() - expected).abs() < 0.15, "{result}");
    assert!(result["rows"].as_array().unwrap().iter().all(|row| row["estimator"] == "fold"));
    let message = Folder::with_model(SITES).refusal(&["compare", "model.bmodel", "--folds", "8"]);
    assert!(message.contains("only 7"), "{message}");
}

#[test]
fn sensitivity_tells_conflict_from_weak_data() {
    let folder = Folder::with_model(
        "fine ~ Normal(0, 100); clash ~ Normal(0, 1); weak ~ Normal(0, 1); s ~ HalfNormal(1); z[1:4] ~ Normal(0, 1)
         u[1:4] ~ Normal(0, s); observe [1, 2, 0, 1] ~ Normal(s * z + u, 1)
         observe 3 ~ Normal(fine, 1); observe 6 ~ Normal(clash, 1); observe 0 ~ Normal(weak, 50)",
    );
    let result = folder.json(&["sensitivity", "model.bmodel", "--seed", "1", "--draws", "4000"]);
    assert_eq!(result["priors"], serde_json::json!(["fine", "clash", "weak", "s"]));
    let diagnoses = ["fine", "clash", "weak"].map(|name| variable(&result, name)["diagnosis"].as_str());
    assert_eq!(diagnoses, [None, Some("conflict"), Some("weak data")], "{result}");
}

#[test]
fn a_table_shows_each_correlation_once_and_thirteen_studies_whole() {
    let table = printed("r ~ LKJ(3, 2); study[1:13] ~ Logistic(0, 1)", &[]);
    let rows: Vec<&str> = table.lines().filter(|line| line.starts_with("r[")).map(|line| &line[..6]).collect();
    assert_eq!(rows, ["r[1,2]", "r[1,3]", "r[2,3]"]);
    assert!(table.contains("study[7]") && !table.contains("more)"), "{table}");
}

#[test]
fn printed_probabilities_total_one() {
    let table = printed("k ~ Categorical([1, 1, 1] / 3); query j = k * k", &[]);
    let line = table.lines().find(|line| line.starts_with("j:")).unwrap();
    let total: f64 = line.split(", ").map(|part| part.rsplit(' ').next().unwrap().parse::<f64>().unwrap()).sum();
    assert!((total - 1.0).abs() < 1e-12, "{line}");
}

#[test]
fn a_group_may_be_one_draw_and_rows_never_take_the_groups_of_others() {
    let leaving_out =
        |observed: &str| Folder::with_model(&SITES.replace("observe y ~ Normal(mu + effect[site], 0.5)", observed));
    let arguments = ["compare", "model.bmodel", "--leave-out", "site", "--seed", "1"];
    let in_loop = |body: &str| format!("for s in levels(site) {{ {body} }}");
    let expected = given_the_rest(&[0, 1]) + given_the_rest(&[2, 3, 4]) + given_the_rest(&[5, 6]);
    for observed in [
        in_loop("n = sum(site == s); observe y[site == s] ~ MvNormal(fill(mu + effect[s], n), cov = identity(n) / 4)"),
        "for i in 1:7 { observe -y[i] ~ Normal(-mu - effect[site[i]], 0.5) }".into(),
    ] {
        let result = leaving_out(&observed).json(&arguments);
        assert!((result["models"][0]["elpd"].as_f64().unwrap() - expected).abs() < 0.4, "{result}");
    }
    let other = "data z = 11:17; observe z ~ Normal(mu, 9); observe y ~ Normal(effect[site], 1)";
    for (observed, fault) in [
        (in_loop("observe 2 * y[site == s] ~ Normal(mu + effect[s], 1)"), "loses track"),
        (in_loop("own = y[site == s]; observe own ~ Normal(mu + effect[s], 1)"), "loses track"),
        (in_loop("observe factor -(y[site == s] - mu - effect[s])^2"), "loses track"),
        ("observe y ~ MvNormal(mu + effect[site], cov = identity(7))".into(), "several groups"),
        (other.into(), "another table"),
    ] {
        let message = leaving_out(&observed).refusal(&arguments);
        assert!(message.contains(fault), "{message}");
    }
}

#[test]
fn intervals_compare_only_if_both_their_ends_agree() {
    let model = |left: &str, censoring: &str| format!("observe {left} ~ Censored(Normal(0, 1), {censoring})");
    let arguments = ["compare", "model.bmodel", "other.bmodel", "--seed", "1"];
    let folder = Folder::with_model(&model("[1, 2]", "until = [2, 3]"));
    let message = folder.write("other.bmodel", model("[1, 2]", "until = [2, 2.5]")).refusal(&arguments);
    assert!(message.contains("observe different values"), "{message}");
    folder.write("model.bmodel", model("[-inf, 2, 1]", "until = [0, inf, 1]"));
    folder.write("other.bmodel", model("[0, 2, 1]", "left = [true, false, false], right = [false, true, false]"));
    assert!(folder.json(&arguments)["models"][1]["elpd_diff"].as_f64().unwrap().abs() < 1e-9);
}

#[test]
fn models_compare_only_if_they_censor_the_same_rows() {
    let model = |law: &str| format!("r ~ Gamma(2, 1)\nobserve [1, 2, 2] ~ {law}");
    let arguments = ["compare", "model.bmodel", "other.bmodel", "--seed", "1"];
    let folder = Folder::with_model(&model("Censored(Exponential(r), right = [false, true, false])"));
    for law in ["Exponential(r)", "Censored(Exponential(r), right = [true, false, false])"] {
        let message = folder.write("other.bmodel", model(law)).refusal(&arguments);
        assert!(message.contains("censor different rows") && message.contains("above 2"), "{message}");
    }
    for same in [
        "Censored(Exponential(r), right = [false, false, true])",
        "if [false, true, false] then Censored(Exponential(r), right = true) else Exponential(r)",
        "Mixture([0.5, 0.5], [Censored(Exponential(r), right = [0, 1, 0]) for k in 1:2])",
    ] {
        let second = &folder.write("other.bmodel", model(same)).json(&arguments)["models"][1];
        assert!(second["se_diff"].as_f64().unwrap() < 0.05, "{same}: {second}");
        let message =
            folder.write("plain.bmodel", model("Exponential(r)")).refusal(&["compare", "plain.bmodel", "other.bmodel"]);
        assert!(message.contains("censor different rows"), "{same}: {message}");
    }
    folder.write("model.bmodel", model("Censored(Poisson(r), upper = 2)"));
    let message = folder.write("other.bmodel", model("Censored(Poisson(r), right = [0, 1, 1])")).refusal(&arguments);
    assert!(message.contains("above 1"), "{message}");
    folder.write("model.bmodel", model("Censored(Exponential(r), upper = 2)"));
    let result = folder.write("other.bmodel", model("Exponential(r)")).json(&arguments);
    assert!(result["warnings"].to_string().contains("gives probabilities where"), "{result}");
}
