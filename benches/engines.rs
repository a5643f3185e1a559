//! Measures each engine's accuracy and time, at its defaults, against a long run of `auto`.

mod support;

use std::path::Path;

use bmodel::{Data, Method, Model, Options, Posterior, Source};
use support::seconds;

const EXAMPLES: [&str; 4] = ["house_prices", "logistic_regression", "eight_schools", "varying_intercepts"];
const METHODS: [&str; 9] = ["auto", "nuts", "hmc", "mala", "laplace", "vi", "svgd", "smc", "abc"];
const SEEDS: u64 = 5;

/// The worst error of any mean or sd, in units of the true sd.
fn error(found: &Posterior, truth: &Posterior) -> f64 {
    let pairs = found.variables().iter().zip(truth.variables()).filter(|(_, truth)| truth.sd > 0.0);
    pairs
        .map(|(found, truth)| (found.mean - truth.mean).abs().max((found.sd - truth.sd).abs()) / truth.sd)
        .fold(0.0, f64::max)
}

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

fn cell(model: &Model, method: Method, truth: &Posterior) -> String {
    let (mut errors, mut times, mut warned) = (Vec::new(), Vec::new(), 0);
    for seed in 1..=SEEDS {
        let mut options = Options::default();
        (options.method, options.seed, options.threads) = (method, seed, Some(1));
        let (time, Ok(found)) = seconds(|| model.fit(&options)) else { return "refuses".into() };
        errors.push(error(&found, truth));
        times.push(1e3 * time);
        warned += u64::from(!found.warnings().is_empty());
    }
    let warnings = if warned == 0 { String::new() } else { format!(", warns {warned}/{SEEDS}") };
    format!("{:.2} in {:.0} ms{warnings}", median(errors), median(times).ceil())
}

fn main() {
    let fits = EXAMPLES.map(|name| {
        let source =
            Source::read(Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("examples/{name}.bmodel"))).unwrap();
        let (model, mut options) = (Model::compile(&source, &Data::new()).unwrap(), Options::default());
        (options.seed, options.draws) = (100, 100_000);
        let truth = model.fit(&options).unwrap();
        (model, truth)
    });
    println!("| Method | {} |\n{}|", EXAMPLES.join(" | "), "| --- ".repeat(EXAMPLES.len() + 1));
    for method in METHODS.map(|name| Method::named(name).unwrap()) {
        println!(
            "| `{}` | {} |",
            method.name(),
            fits.each_ref().map(|(model, truth)| cell(model, method, truth)).join(" | ")
        );
    }
}
