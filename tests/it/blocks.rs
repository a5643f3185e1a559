//! Arrays whose draws are too many to hold, and are computed a block at a time.

use bmodel::{Data, Findings, Library, Model, Options, Source};

use crate::support::Folder;

/// With 2,100 rows, 4,000 draws are just too many.
const MODEL: &str = "m ~ Cauchy(0, 0.001); g[1:40] ~ Laplace(0, 1)
x = (1:2100) / 2100
y[i in 1:2100] ~ Normal(m + g[1 + i % 40] + x[i], 1 + x[i])
query total = sum(y) - 2100 * m";

#[test]
fn the_blocks_of_an_array_are_joint_draws_that_can_be_made_again() {
    let model = Model::compile(&Source::new("model", MODEL), &Data::new()).unwrap();
    let mut options = Options::default();
    (options.seed, options.interval) = (1, Some(0.5));
    let whole = model.fit(&options).unwrap();
    let draws = |name: &str| whole.draws(name).unwrap().concat();

    // The figures, the draws made again, and those of a run that holds just a few elements all agree.
    options.only = vec!["y[1],y[257],y[2100],total".into()];
    let few = model.fit(&options).unwrap();
    for variable in few.variables() {
        let (again, held) = (draws(&variable.name), few.draws(&variable.name).unwrap().concat());
        assert!(again.iter().zip(held).all(|(a, b)| (a - b).abs() < 1e-8), "{}", variable.name);
        let found = whole.variable(&variable.name).unwrap();
        assert!((found.q05 - variable.q05).abs() + (found.upper - variable.upper).abs() < 1e-8);
    }

    // The noise of each row is standard, and independent of that of others in its group, its block and the next.
    let noise = |row: usize| -> Vec<f64> {
        let (x, means) = (row as f64 / 2100.0, draws("m").into_iter().zip(draws(&format!("g[{}]", 1 + row % 40))));
        draws(&format!("y[{row}]")).iter().zip(means).map(|(y, (m, g))| (y - m - g - x) / (1.0 + x)).collect()
    };
    let rows = [1, 2, 33, 257, 2100].map(noise);
    for (first, a) in rows.iter().enumerate() {
        for (second, b) in rows.iter().enumerate() {
            let moment = a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>() / 4000.0;
            assert!((moment - f64::from(first == second)).abs() < 0.1, "{first}, {second}: {moment}");
        }
        for lag in [1, 1000] {
            assert!(a.iter().zip(&a[lag..]).map(|(a, b)| a * b).sum::<f64>().abs() < 0.07 * 4000.0);
        }
    }
    assert_eq!(whole.json_text(&Library), format!("{:#}", whole.json(&Library)));
}

#[test]
fn the_table_of_a_long_prediction_has_the_figures_of_its_json() {
    let folder = Folder::with_model("m ~ Logistic(0, 1); s ~ HalfNormal(1); observe sin(1:2100) ~ Normal(m, s)");
    let arguments = ["predict", "model.bmodel", "--seed", "1"];
    let (table, json) = (String::from_utf8(folder.run(&arguments).stdout).unwrap(), folder.json(&arguments));
    for row in [1, 2, 3, 2100] {
        let variable = &json["variables"][row - 1];
        let ess = variable["ess_bulk"].as_f64().unwrap().min(variable["ess_tail"].as_f64().unwrap());
        let line = table.lines().find(|line| line.starts_with(variable["name"].as_str().unwrap())).unwrap();
        assert!(line.contains(&format!(" {ess:.0} ")), "{line}: {variable}");
    }
    let short = [&arguments[..], &["--draws", "200"]].concat();
    let (printed, json) = (String::from_utf8(folder.run(&short).stderr).unwrap(), folder.json(&short));
    let words =
        |text: &str| text.split_whitespace().filter(|word| word.contains('[')).map(String::from).collect::<Vec<_>>();
    let expected: Vec<String> =
        json["warnings"].as_array().unwrap().iter().flat_map(|warning| words(&warning.to_string())).collect();
    assert!(!expected.is_empty() && words(&printed) == expected, "{printed}");
}
