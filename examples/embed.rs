//! bmodel inside a Rust program: `cargo run --example embed`.

use std::time::Duration;

use bmodel::{Data, Model, Monitor, Options, Point, Source};

const MODEL: &str = "
data dose, trials, cured
a ~ Normal(0, 2)
b ~ Normal(0, 2)
observe cured ~ Binomial(trials, logit = a + b * dose)
query helps = P(b > 0)
";

fn main() -> bmodel::Result<()> {
    // Made-up counts.
    let data =
        Data::new().vector("dose", [0.0, 1.0, 2.0, 3.0]).number("trials", 20.0).vector("cured", [4.0, 7.0, 13.0, 16.0]);
    let model = Model::compile(&Source::new("dose", MODEL), &data)?;

    let mut options = Options::default();
    options.seed = 1;
    let monitor = Monitor::new();
    let posterior = std::thread::scope(|scope| {
        let fit = scope.spawn(|| model.fit_monitored(&options, &monitor));
        // `monitor.cancel()` would stop it from here.
        while !fit.is_finished() {
            let (done, wanted) = monitor.progress();
            eprintln!("{done} of {wanted} draws");
            std::thread::sleep(Duration::from_millis(50));
        }
        fit.join().expect("a fit does not panic")
    })?;

    posterior.warnings().iter().for_each(|warning| eprintln!("warning: {warning}"));
    println!("{posterior}");
    println!("the first draw of b is {:.3}", posterior.draws("b")?[0][0]);

    let density = model.density_at(&Point::new().number("a", -1.0).number("b", 1.0))?;
    println!("log density {:.3}, with slope {:.3?} in b", density.log_density(), density.gradient("b"));
    Ok(())
}
