//! Times gradients: the logistic kernel against a plain scalar loop, and `for` against the vector form.

mod support;

use std::hint::black_box;

use bmodel::Data;
use support::{PREDICTORS, Simulator, compile, fastest, gradient_of};

const ROWS: usize = 3000;
const PRIORS: &str = "data X, x, y, z, group, N\nb[1:10] ~ Normal(0, 1)\ns ~ HalfNormal(1)\na[1:50] ~ Normal(0, s)\n";

/// The same log density, less its constant, as anyone would write it in Rust.
fn scalar_logistic(x: &[f64], y: &[f64], weights: &[f64; PREDICTORS], gradient: &mut [f64; PREDICTORS]) -> f64 {
    let mut total = -0.5 * weights.iter().map(|weight| weight * weight).sum::<f64>();
    *gradient = weights.map(|weight| -weight);
    for (row, &y) in x.as_chunks::<PREDICTORS>().0.iter().zip(y) {
        let logit: f64 = row.iter().zip(weights).map(|(x, weight)| x * weight).sum();
        let small = (-logit.abs()).exp();
        total += y * logit - logit.max(0.0) - small.ln_1p();
        let residual = y - if logit > 0.0 { 1.0 } else { small } / (1.0 + small);
        gradient.iter_mut().zip(row).for_each(|(slope, x)| *slope += residual * x);
    }
    total
}

fn main() {
    let mut simulator = Simulator::new();
    let (x, y): (Vec<Vec<f64>>, Vec<f64>) = (0..ROWS).map(|_| simulator.logistic_row()).unzip();
    let x = x.concat();
    let data = Data::new().array("X", &[ROWS, PREDICTORS], x.clone()).vector("y", y.clone()).number("N", ROWS as f64);
    let data = data.vector("x", simulator.normals(ROWS)).vector("z", simulator.normals(ROWS));
    let data = data.vector("group", (0..ROWS).map(|row| (row * 7 % 50 + 1) as f64).collect::<Vec<_>>());
    let density = |text: &str| compile(text, &data).unconstrained().unwrap();

    let mut logistic = density("data X, y\nb[1:10] ~ Normal(0, 1)\nobserve y ~ Bernoulli(logit = X @ b)");
    let (weights, mut plain, mut fused) = ([0.1; PREDICTORS], [0.0; PREDICTORS], [0.0; PREDICTORS]);
    scalar_logistic(&x, &y, &weights, &mut plain);
    logistic.evaluate(&weights, &mut fused).unwrap();
    assert!(
        plain.iter().zip(fused).all(|(plain, fused)| (plain - fused).abs() < 1e-8),
        "the two must compute the same"
    );
    let mut scalar = || _ = black_box(scalar_logistic(black_box(&x), &y, &weights, black_box(&mut plain)));
    let [ours, scalar] = fastest([&mut gradient_of(logistic), &mut scalar]).map(|time| 1e9 * time / ROWS as f64);
    println!(
        "Logistic, {ROWS} rows of {PREDICTORS} predictors: {ours:.1} ns a row, scalar loop {scalar:.1} ns, {:.1}x\n",
        scalar / ours
    );

    println!("| Likelihood | Vector form, µs | `for`, µs | Ratio |\n| --- | --- | --- | --- |");
    let likelihoods = [
        ("Logistic", "y ~ Bernoulli(logit = X @ b)", "y[i] ~ Bernoulli(logit = dot(X[i], b))"),
        (
            "Poisson, by group",
            "y ~ Poisson(log_rate = a[group] + b[1] * x)",
            "y[i] ~ Poisson(log_rate = a[group[i]] + b[1] * x[i])",
        ),
        ("Student t", "z ~ StudentT(4, b[1] + b[2] * x, s)", "z[i] ~ StudentT(4, b[1] + b[2] * x[i], s)"),
        ("Normal, not linear", "z ~ Normal(b[1] * exp(b[2] * x), s)", "z[i] ~ Normal(b[1] * exp(b[2] * x[i]), s)"),
    ];
    for (name, vector, each) in likelihoods {
        let mut vector = gradient_of(density(&format!("{PRIORS}observe {vector}")));
        let mut looped = gradient_of(density(&format!("{PRIORS}for i in 1:N {{ observe {each} }}")));
        let [vector, looped] = fastest([&mut vector, &mut looped]).map(|time| 1e6 * time);
        println!("| {name} | {vector:.1} | {looped:.1} | {:.2} |", looped / vector);
    }
}
