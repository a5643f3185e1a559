//! `data ... where`, in each command that reads data.

use crate::predict::{assert_moments, names};
use crate::support::session::{assert_has, typed_in};
use crate::support::{Folder, figure};

const TABLE: &str = "site,year,day,n,dose
east,2019,27/02/2019,50,1
east,2020,01/03/2020,3,
west,2021,02/01/2021,1,2
east,2022,05/06/2022,4,3
south,2018,05/06/2018,9,4
west,2022,07/06/2022,,5
";

fn with_table(model: &str) -> Folder {
    let folder = Folder::with_model(model);
    folder.write("d.csv", TABLE);
    folder
}

const RUN: [&str; 2] = ["run", "model.bmodel"];
const RATES: &str = "data site, n from \"d.csv\" where year >= 2020 and not is_missing(n)
rate[levels(site)] ~ Gamma(2, 1)
observe n ~ Poisson(rate[site])";

#[test]
fn a_condition_reads_columns_labels_dates_gaps_and_what_is_above() {
    for (statements, total) in [
        ("data n from \"d.csv\" where site == \"east\"", 57.0),
        ("data n from \"d.csv\" where day < \"2021-01-15\" and day > \"2019-12-31\"", 4.0),
        ("data n from \"d.csv\" where not is_missing(dose) and 1 < dose < 5", 14.0),
        ("data n from \"d.csv\" where (is_missing(dose) or dose == 1)", 53.0),
        ("data last = 2019; kept = [\"south\"]\ndata n from \"d.csv\" where year <= last and is_in(site, kept)", 9.0),
        ("data n, year as y from \"d.csv\" where\n  y < median(year)", 62.0),
        ("data year from \"d.csv\" where year > 2020\ndata n from \"d.csv\" where year < 2020", 59.0),
        ("data year as where, n from \"d.csv\" where where == 2021", 1.0),
        ("where = 2\ndata k = 7, m = [1, 2, 3], n = k * m where m >= where", 35.0),
        ("data n = [[1, 2], [3, 4], [5, 6]] where n[:, 1] != 3", 14.0),
    ] {
        let result = with_table(&format!("{statements}\nquery total = sum(n)")).json(&RUN);
        assert_eq!(figure(&result, "total", "mean"), total, "{statements}");
    }
}

#[test]
fn mistakes_are_named_with_the_rows_of_the_file() {
    for (model, expected) in [
        ("data n from \"d.csv\" where dose > 1", "row 2 (line 3), column `dose`) is missing, so `where` cannot tell"),
        ("data n from \"d.csv\" where year > 2020\nquery sum(n)", "`n[3]` (d.csv, row 6 (line 7)"),
        ("data n from \"d.csv\" where site == \"East\"", "keeps none of the 6 row(s)"),
        ("data n from \"d.csv\" where site == \"East\"", "never equals \"East\""),
        ("t ~ Normal(0, 1)\ndata n from \"d.csv\" where year > t", "must depend on data alone"),
        ("data n from \"d.csv\" where yeer > 2020", "did you mean `year`?"),
        ("data n from \"d.csv\" where year", "where a condition is needed"),
        ("year = 2020\ndata n from \"d.csv\" where year == 2020", "both a column"),
        ("data n from \"d.csv\" where [true, false]", "a condition for each of 6 rows"),
        ("data a = [1, 2], b = [1] where a > 1", "`a` has 2 and `b` has 1"),
        ("data n from \"d.csv\"\nwhere year > 1", "`where` cannot start a line"),
        ("data n from \"d.csv\"\nquery n where n > 1", "only a `data` statement"),
    ] {
        assert_has(&with_table(model).refusal(&["check", "model.bmodel"]), expected);
    }
}

#[test]
fn dropped_labels_are_no_levels_and_other_data_are_filtered_too() {
    let folder = with_table(RATES);
    let result = folder.json(&RUN);
    assert_eq!(names(&result), ["rate[east]", "rate[west]"]);
    assert!((figure(&result, "rate[east]", "mean") - 3.0).abs() < 1e-9);
    folder.write("other.csv", "site,year,n\nnorth,2030,8\neast,1990,1\n").write("short.csv", "site,n\nnorth,8\n");
    assert_eq!(names(&folder.json(&["run", "model.bmodel", "--data", "other.csv"])), ["rate[north]"]);
    assert_has(
        &folder.refusal(&["run", "model.bmodel", "--data", "short.csv"]),
        "`year` is not defined, and is no column",
    );
}

#[test]
fn new_rows_are_all_predicted_and_folds_have_the_kept_rows() {
    let folder = with_table(RATES);
    for new in ["site\neast\nsouth\n", "site,year\neast,1900\nsouth,1900\n"] {
        let result = folder.write("new.csv", new).json(&["predict", "model.bmodel", "--new", "new.csv", "--seed", "1"]);
        assert_moments(&result, "n[1]", 3.0, 4.0);
        assert_moments(&result, "n[2]", 2.0, 4.0);
    }
    let compared = folder.json(&["compare", "model.bmodel", "--leave-out", "site", "--seed", "1"]);
    // Each site's rows are negative multinomial: 8! / (3! 4! 3^9) for the east, and 1/4 for the west.
    let expected = (280.0 / 3f64.powi(9) / 4.0).ln();
    assert!((compared["models"][0]["elpd"].as_f64().unwrap() - expected).abs() < 0.2, "{compared}");
}

#[test]
fn a_group_that_loses_all_its_rows_is_left_out() {
    let folder = with_table(&RATES.replace("year >=", "not is_missing(site) and year >="));
    let result =
        folder.write("d.csv", format!("{TABLE},2022,07/06/2022,3,5\n")).json(&["run", "model.bmodel", "--by", "site"]);
    let groups = result["groups"].as_array().unwrap();
    assert_eq!(groups.len(), 2, "{result}");
    assert!((figure(&groups[1], "rate[west]", "mean") - 1.5).abs() < 1e-9);
    let printed = folder.run(&["run", "model.bmodel", "--by", "site"]);
    assert_has(&String::from_utf8_lossy(&printed.stderr), "`south`");
}

#[test]
fn a_session_follows_the_condition() {
    let folder = with_table(RATES);
    let lines =
        "last = 2019\ndata n, year from \"d.csv\" where\n year <= last\n1000 + sum(n)\nlast = 2018\n1000 + sum(n)";
    let transcript = typed_in(&folder, &[], lines);
    assert!(
        transcript.out.contains("1059") && transcript.out.contains("1009"),
        "{}{}",
        transcript.out,
        transcript.errors
    );
    folder.write("other.csv", "site,year,n\nnorth,2030,8\neast,1990,1\n");
    let transcript = typed_in(&folder, &["--data", "other.csv"], ":load model.bmodel\n:model");
    assert_has(&transcript.out, "data site, n from \"other.csv\" where year >= 2020");
}

#[test]
fn the_formatter_tells_the_word_from_a_name() {
    let folder = Folder::with_model(
        "data a,where from \"d.csv\"where(a>1)or where[1]>0\ndata b where -b<0\ndata c where\nc>0\n",
    );
    assert!(folder.run(&["fmt", "model.bmodel"]).status.success());
    assert_eq!(
        std::fs::read_to_string(folder.path("model.bmodel")).unwrap(),
        "data a, where from \"d.csv\" where (a > 1) or where[1] > 0\ndata b where -b < 0\ndata c where\n    c > 0\n"
    );
}

#[test]
fn a_new_value_that_only_the_condition_reads_gets_a_warning() {
    let model = "data first = 2020\nstart = first\n".to_owned() + &RATES.replace("2020", "start");
    let folder = with_table(&model);
    for (first, warnings) in [(2020, 0), (2021, 1)] {
        folder.write("new.json", format!("{{\"first\": {first}}}"));
        let result = folder.json(&["predict", "model.bmodel", "--new", "new.json", "--seed", "1"]);
        assert_eq!(result["warnings"].to_string().matches("does not choose other rows").count(), warnings, "{result}");
    }
}
