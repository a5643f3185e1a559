//! Tables and files that are held in memory.

use bmodel::{
    Cells, Code, Data, DataFrame, Findings, GroupedModel, Library, Model, Monitor, Options, SavedDraws, Source,
};

const MODEL: &str = "data g, y \n a[levels(g)] ~ Normal(0, 5) \n observe y ~ Normal(a[g], 1)";

fn options() -> Options {
    let mut options = Options::default();
    (options.seed, options.draws) = (1, 20);
    options
}

fn texts(texts: &[&str]) -> Vec<String> {
    texts.iter().map(ToString::to_string).collect()
}

/// Three rows, with the third text, the first and the second.
fn frame(g: impl FnOnce([Option<usize>; 3]) -> Cells) -> Data {
    let frame = DataFrame::new("rows").column("g", g([Some(2), Some(0), Some(1)]));
    Data::new().frame(
        frame
            .column("y", Cells::numbers([1.5, f64::NAN, 3.0]))
            .column("odd", Cells::deferred(|| Cells::unreadable("is odd")))
            .column("unused", Cells::deferred(|| panic!("it was made"))),
    )
}

fn compile(text: &str, data: &Data) -> bmodel::Result<Model> {
    Model::compile(&Source::new("model", text), data)
}

fn names(data: &Data) -> Vec<String> {
    let posterior = compile(MODEL, data).unwrap().fit(&options()).unwrap();
    posterior.variables().iter().map(|variable| variable.name.clone()).filter(|name| name.starts_with('a')).collect()
}

fn draws(data: &Data) -> Vec<u8> {
    compile(MODEL, data).unwrap().fit(&options()).unwrap().all_draws().unwrap().to_csv().unwrap()
}

#[test]
fn a_frame_gives_the_draws_and_the_fingerprint_of_its_csv() {
    for labels in
        [["x", "NA", "V10"], ["007", "7", "12"], ["10", "9", "-1"], ["2024-03-01", "2023-12-31", "2024-01-02"]]
    {
        let csv = format!("g,y\n\"{}\",1.5\n\"{}\",\n\"{}\",3\n", labels[2], labels[0], labels[1]);
        let file = Data::new().file("nowhere.csv").contents("nowhere.csv", csv.into_bytes());
        assert_eq!(draws(&frame(|rows| Cells::texts(texts(&labels), rows))), draws(&file), "{labels:?}");
    }
}

#[test]
fn categories_keep_their_order_and_text_its_spelling() {
    let categories = |levels: &[&str], ordered| names(&frame(|rows| Cells::categories(texts(levels), rows, ordered)));
    assert_eq!(categories(&["low", "mid", "high", "unused"], false), ["a[low]", "a[mid]", "a[high]"]);
    assert_eq!(categories(&["3", "1", "2"], true), ["a[3]", "a[1]", "a[2]"]);
    assert_eq!(categories(&["V1", "V10", "V2"], true), ["a[V1]", "a[V10]", "a[V2]"]);
    assert_eq!(categories(&["V1", "V10", "V2"], false), ["a[V1]", "a[V2]", "a[V10]"]);
    assert_eq!(categories(&["False", "True", "nan"], false), ["a[False]", "a[True]", "a[nan]"]);
}

#[test]
fn a_fault_names_its_column_and_only_if_it_is_read() {
    let data = frame(|rows| Cells::texts(texts(&["a", "b", "c"]), rows));
    let error = |text: &str, data: &Data| compile(text, data).unwrap_err().to_string();
    assert!(error("data odd \n query odd", &data).contains("rows: `odd` is odd"));
    assert!(error("data y \n m ~ Normal(y, 1)", &data).contains("rows, row 2, column `y`"));
    assert!(error(MODEL, &frame(|rows| Cells::texts(texts(&["a"]), rows))).contains("the position 2 among 1 texts"));
    let uneven = frame(|_| Cells::numbers([1.0]));
    assert_eq!(compile(MODEL, &uneven).unwrap_err().messages()[0].code(), Code::ShapeMismatch);
    assert!(compile(MODEL, &data).unwrap().files(&options()).is_empty());
}

#[test]
fn held_bytes_stand_in_for_a_file_that_the_model_names_and_can_be_split() {
    let source = Source::new("model", "data y from \"d.csv\" \n m ~ Normal(0, 1) \n observe y ~ Normal(m, 1)");
    let data = Data::new().contents("far/d.csv", b"g,y\na,2\nb,4\nb,5\n".to_vec());
    let model = GroupedModel::new(&source.at("far/model.bmodel"), &data, "g").unwrap();
    let mean = model.group("b").unwrap().fit(&options()).unwrap().variable("m").unwrap().mean;
    assert!((mean - 3.0).abs() < 1e-12);
    let groups = model.fit(&options(), &Monitor::new(), |posterior| posterior.all_draws()).unwrap();
    let SavedDraws::Groups(read) = SavedDraws::from_csv("groups", &groups.to_csv(&Library).unwrap()).unwrap() else {
        panic!("the bytes hold groups");
    };
    let summary = |groups: bmodel::Groups<bmodel::Draws>| groups.map(|draws| draws.summary()).unwrap().json(&Library);
    assert_eq!(summary(read), summary(groups));
}

#[test]
fn an_absent_column_is_told_with_those_that_were_given() {
    let data = Data::new().frame(DataFrame::new("rows").column("site;count", Cells::numbers([1.0])));
    let error = compile("data height \n query height", &data).err().unwrap();
    assert!(error.messages()[0].help().unwrap().contains("were given have `site;count`"), "{error}");
}
