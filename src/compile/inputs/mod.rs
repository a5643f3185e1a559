//! Gives each `data` name its value, and remembers where each missing element came from.

mod filter;
pub mod imputation;
pub mod pairings;
mod row_order;

use std::path::PathBuf;
use std::sync::Arc;

use indexmap::IndexSet;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::compile::labels::Coding;
use crate::compile::scope::Meaning;
use crate::compile::value::{Array, Compiled, Stop, check_size};
use crate::compile::{Compiler, Frame, error, fail};
use crate::data::{Column, DataFile, Held, Kind, Origin, Reading, Sheets, Use};
use crate::diagnostic::{Advice, Code, Diagnostic, Result, Setting, Span, nearest, phrase};
use crate::graph::Node;
use crate::model::{Axis, Datum, Names};
use crate::resolve::usage::Filtered;
use crate::resolve::{labels, usage};
use crate::syntax::ast::{Expr, Input, Name, Statement};
use crate::syntax::parse_expr;

/// The data given from outside a model.
#[derive(Debug, Clone, Default)]
pub struct Inputs {
    pub files: Vec<PathBuf>,
    /// What stands in for some of those files, or for those that the model names. Every file is opened through it.
    pub held: Held,
    /// Names, and their values as literals.
    pub literals: Vec<(String, String)>,
    /// What the paths in the model are relative to.
    pub directory: PathBuf,
    /// Columns that are already read, by the names that the model gives them.
    pub columns: Vec<(String, Column)>,
    /// The same for those that only a `where` reads, by the place of its condition and their names in the table.
    pub tested: Vec<((Span, String), Column)>,
}

impl Inputs {
    pub fn open(&self) -> Result<Vec<DataFile>> {
        self.files.iter().map(|path| self.held.open(path)).collect()
    }
}

/// What the columns of these `data` names are read for, given the names that may serve as labels.
pub fn uses_of<'a>(names: impl IntoIterator<Item = &'a String>, labels: &FxHashSet<String>) -> Vec<Use> {
    names.into_iter().map(|name| if labels.contains(name) { Use::Labels } else { Use::Values }).collect()
}

pub struct InputStore {
    rows: Vec<row_order::InputRows>,
    given: Inputs,
    /// From the files given outside, by the name that the model uses.
    columns: FxHashMap<String, Result<Column>>,
    /// The columns that a `where` may read besides its own, by the place of its condition and their names.
    tested: FxHashMap<(Span, String), Result<Column>>,
    /// All the names in the files of each such statement.
    headings: FxHashMap<Span, Vec<String>>,
    /// What the files given outside hold.
    offered: Vec<String>,
    /// The first of those files that gives nothing and may have no header, and the line that was taken for one.
    headerless: Option<(String, u64)>,
    /// Those of the files that have several sheets.
    workbooks: Vec<Sheets>,
    /// About those files, and not yet passed on to the model.
    warnings: Vec<Diagnostic>,
    pub declared: Vec<InputValue>,
}

/// The value of one `data` name.
#[derive(Debug, Clone)]
pub struct InputValue {
    pub names: Names,
    pub node: Node,
    pub kind: Kind,
    pub coding: Option<Arc<Coding>>,
    pub origin: Option<Origin>,
    /// The model computed it, since nothing outside gave it.
    pub is_default: bool,
    pub added: Option<AppendedRows>,
}

/// Rows put after the fitted ones.
#[derive(Debug, Clone)]
pub struct AppendedRows {
    /// How many elements were fitted.
    pub after: usize,
    /// `None` if no file gave the rows, which are then missing.
    pub origin: Option<Origin>,
}

impl InputValue {
    pub fn new(name: &str, array: &Array, origin: Option<Origin>, is_default: bool) -> InputValue {
        let names = Names::new(name, array.axes.clone());
        InputValue {
            names,
            node: array.node.clone(),
            kind: array.kind,
            coding: array.coding.clone(),
            origin,
            is_default,
            added: None,
        }
    }
}

/// A missing element is a NaN that carries its input and position, which arithmetic passes on.
fn missing(input: usize, element: usize) -> f64 {
    f64::from_bits(f64::NAN.to_bits() | (input as u64 + 2) << 32 | element as u64)
}

/// The literal `missing`.
pub fn missing_literal() -> f64 {
    f64::from_bits(f64::NAN.to_bits() | 1 << 32)
}

fn input_of(value: f64) -> usize {
    if value.is_nan() { (value.to_bits() >> 32 & 0x7_ffff) as usize } else { 0 }
}

/// The position of a missing element in its input.
pub fn element_of(value: f64) -> usize {
    value.to_bits() as u32 as usize
}

pub fn is_missing(value: f64) -> bool {
    input_of(value) > 0
}

impl InputStore {
    pub fn new(given: &Inputs, statements: &[Statement]) -> Result<InputStore> {
        let wanted: Vec<(&Input, Option<&Name>)> = usage::inputs(statements).collect();
        let answers_to = |name: &str| {
            wanted.iter().any(|(input, file)| input.name.text == name || (file.is_none() && input.column.text == name))
        };
        if let Some((name, _)) = given.literals.iter().find(|(name, _)| !answers_to(name)) {
            let message =
                phrase![Setting::Literal, format!(" gives `{name}`, which the model does not declare as data")];
            return Err(Diagnostic::error(Code::DataNotDeclared, message)
                .help(format!("add `data {name}` to the model"))
                .did_you_mean(nearest(name, wanted.iter().map(|(input, _)| input.name.text.as_str()))));
        }
        let mut loaded = InputStore {
            rows: Vec::new(),
            given: given.clone(),
            columns: FxHashMap::default(),
            tested: FxHashMap::default(),
            headings: FxHashMap::default(),
            offered: Vec::new(),
            headerless: None,
            workbooks: Vec::new(),
            warnings: Vec::new(),
            declared: Vec::new(),
        };
        loaded.columns.extend(given.columns.iter().map(|(name, column)| (name.clone(), Ok(column.clone()))));
        let labels = labels::names(statements);
        loaded.tested.extend(given.tested.iter().map(|(key, column)| (key.clone(), Ok(column.clone()))));
        for path in &given.files {
            let file = given.held.open(path)?;
            let offered = file.names();
            let found = wanted.iter().filter_map(|(input, from)| {
                let names = [Some(&input.column.text).filter(|_| from.is_none()), Some(&input.name.text)];
                Some((&input.name.text, names.into_iter().flatten().find(|name| offered.contains(name))?.as_str()))
            });
            let (names, columns): (Vec<&String>, Vec<&str>) = found.unzip();
            if let Some(line) = file.doubtful_header().filter(|_| names.is_empty()) {
                loaded.headerless.get_or_insert((file.name().to_owned(), line));
            }
            let unbound = wanted.iter().filter(|(_, from)| from.is_none()).map(|(input, _)| input.column.text.as_str());
            loaded.warnings.extend(file.rival_sheets(&unbound.chain(columns.iter().copied()).collect::<Vec<_>>()));
            loaded.workbooks.extend(file.sheets().cloned());
            let uses = uses_of(names.iter().copied(), &labels);
            for (name, column) in names.into_iter().zip(file.columns_for(&columns, &uses)) {
                let bits = |column: &Column| {
                    (column.values.iter().map(|value| value.to_bits()).collect::<Vec<_>>(), column.labels.clone())
                };
                let column = match (loaded.columns.get(name), column) {
                    (Some(Ok(earlier)), Ok(column)) if bits(earlier) != bits(&column) => Err(Diagnostic::error(
                        Code::DataGivenTwice,
                        format!("`{name}` has different values in {} and in an earlier file of data", file.name()),
                    )
                    .help("give each input once")),
                    (_, column) => column,
                };
                loaded.columns.insert(name.clone(), column);
            }
            loaded.read_tested_in_given(&file, statements, &labels);
            loaded.offered.extend(offered);
        }
        Ok(loaded)
    }

    pub fn held(&self) -> &Held {
        &self.given.held
    }

    /// The error for an input that has no value.
    fn not_given(&self, input: &Input) -> Diagnostic {
        const MOST_LISTED: usize = 12;
        let (name, column) = (&input.name.text, input.column.text.as_str());
        let no_value = |cause: String| {
            error(Code::DataNotGiven, format!("the data `{name}` has no value{cause}"), input.column.span)
        };
        if let Some(sheets) = self.workbooks.iter().find(|sheets| sheets.holder(column).is_some()) {
            return no_value(format!(" in {}", sheets.name())).help(sheets.advice(Some(column)));
        }
        let meant = nearest(column, self.offered.iter().map(String::as_str));
        let error = match (meant, &self.headerless) {
            (Some(near), _) => {
                no_value(String::new()).help(Advice::Replace(near.into()).worded("the file has `{}`; is that the one?"))
            }
            (None, Some((file, line))) => no_value(format!(", and {file} may have no header")).help(format!(
                "line {line} was taken as the names of the columns; if it is data, put a row of names above it"
            )),
            (None, None) => no_value(String::new())
                .help(Advice::set(Setting::DataFile, "FILE").worded("give it with {}"))
                .or(Advice::set(Setting::Literal, format!("{name}=...")).worded("with {}"))
                .or(format!("write `data {name} = ...`")),
        };
        let listed: Vec<String> = self.offered.iter().take(MOST_LISTED).map(|name| format!("`{name}`")).collect();
        let more = if self.offered.len() > MOST_LISTED { ", ..." } else { "" };
        let given = (meant.is_none() && self.headerless.is_none() && !listed.is_empty())
            .then(|| format!("the data that were given have {}{more}", listed.join(", ")));
        let error = given.into_iter().fold(error, Diagnostic::also);
        self.workbooks.iter().map(|sheets| sheets.advice(None)).fold(error, Diagnostic::also)
    }

    /// Where a missing value is, in words.
    pub fn describe_missing(&self, value: f64) -> Option<String> {
        let Some(input) = input_of(value).checked_sub(2) else { return is_missing(value).then(|| "`missing`".into()) };
        Some(self.describe(&self.declared.get(input)?.names, element_of(value)))
    }

    /// An element's name, and its place in a file if it has one.
    pub fn describe(&self, names: &Names, element: usize) -> String {
        let given = self.declared.iter().rfind(|given| given.names.base == names.base);
        let origin = given.and_then(|given| given.origin.as_ref());
        let position = names.positions.as_ref().map_or(element, |positions| positions[element] as usize);
        if let Some(added) = given.and_then(|given| given.added.as_ref()).filter(|added| position >= added.after) {
            return match &added.origin {
                Some(origin) => format!("`{}` ({})", names.base, origin.describe(position - added.after)),
                None => format!("`{}`, which the new data do not give,", names.base),
            };
        }
        format!(
            "`{}`{}",
            names.of(element),
            origin.map_or(String::new(), |origin| format!(" ({})", origin.describe(position)))
        )
    }
}

impl Compiler<'_> {
    pub fn data(&mut self, inputs: &[Input], file: Option<&Name>, filter: Option<&Expr>) -> Compiled<()> {
        if self.recompilation.is_some() {
            return self.recompile_data(inputs);
        }
        let filtered = filter.map(|condition| Filtered { inputs, file, condition });
        let literal = |input: &Input| {
            let is_for_input =
                |name: &String| *name == input.name.text || (file.is_none() && *name == input.column.text);
            self.data.given.literals.iter().rev().find(|(name, _)| is_for_input(name)).map(|(_, text)| text.clone())
        };
        let literals: Vec<Option<String>> = inputs.iter().map(literal).collect();
        let is_open =
            |place: &usize| literals[*place].is_none() && !self.data.columns.contains_key(&inputs[*place].name.text);
        let open: Vec<&Input> = (0..inputs.len()).filter(is_open).map(|place| &inputs[place]).collect();
        if let Some(path) = file.filter(|_| !open.is_empty()) {
            let place = self.data.given.directory.join(&path.text);
            let file = self.data.given.held.open(&place).or_else(|error| fail(error.at(path.span, "")))?;
            self.model.files.push(place);
            let uses = uses_of(open.iter().map(|input| &input.name.text), &self.label_names);
            let headings: Vec<&str> = open.iter().map(|input| input.column.text.as_str()).collect();
            self.data.warnings.extend(file.rival_sheets(&headings));
            let columns = file.columns_for(&headings, &uses);
            self.data.columns.extend(open.iter().map(|input| input.name.text.clone()).zip(columns));
            filtered.into_iter().for_each(|filtered| self.data.read_tested(&file, filtered, &self.label_names));
        }
        for warning in std::mem::take(&mut self.data.warnings) {
            if !self.model.warnings.contains(&warning) {
                self.model.warnings.push(warning);
            }
        }
        if let Some(filtered) = filtered {
            return self.filtered_data(filtered, literals);
        }
        for (input, literal) in inputs.iter().zip(literals) {
            let given = self.load(input, literal)?;
            self.declare_data(input, given);
        }
        Ok(())
    }

    fn load(&mut self, input: &Input, literal: Option<String>) -> Compiled<InputValue> {
        let (name, span) = (&input.name.text, input.column.span);
        self.check_new(name, input.name.span)?;
        let is_default = literal.is_none() && !self.data.columns.contains_key(name);
        let (array, origin) = match (literal, self.data.columns.remove(name), &input.default) {
            (Some(text), ..) => (self.literal(name, &text)?, None),
            (_, Some(column), _) => self.column(column, span)?,
            (_, _, Some(default)) => (self.array(default)?, None),
            _ => return fail(self.data.not_given(input)),
        };
        array.known("data", input.default.as_ref().map_or(span, |default| default.span))?;
        Ok(InputValue::new(name, &array, origin, is_default))
    }

    /// The values of the next input, with its place and theirs in each gap.
    fn tagged(&self, given: &InputValue) -> Node {
        let (values, place) = (given.node.values().unwrap_or_default(), self.data.declared.len());
        if !values.iter().any(|value| value.is_nan()) {
            return given.node.clone();
        }
        let is_gap = |value: f64| value.is_nan() && (given.origin.is_some() || input_of(value) == 1);
        let tagged =
            values.iter().enumerate().map(|(at, &value)| if is_gap(value) { missing(place, at) } else { value });
        Node::constant(tagged.collect::<Vec<_>>())
    }

    /// Its own coding, or else a new one if it may serve as labels.
    fn coding_of(&self, given: &InputValue) -> Option<Arc<Coding>> {
        let is_text = given.kind == Kind::Text;
        given.coding.clone().or_else(|| {
            let reading = is_text.then(|| self.dates_alone(&given.node)).flatten();
            (is_text || self.label_names.contains(&given.names.base))
                .then(|| Arc::new(Coding { reading, ..Coding::default() }))
        })
    }

    pub fn declare_data(&mut self, input: &Input, mut given: InputValue) {
        (given.node, given.coding) = (self.tagged(&given), self.coding_of(&given));
        let place = self.data.declared.len();
        let array = Array::new(given.node.clone(), given.names.axes.clone(), &Frame::root()).of_kind(given.kind);
        if let Some(coding) = given.coding.as_mut().filter(|coding| coding.column == 0) {
            Arc::make_mut(coding).column = place + 1;
        }
        if let Some(coding) = &mut given.coding
            && self.recompilation.as_ref().is_some_and(|recompilation| recompilation.sorts_by_bytes)
        {
            Arc::make_mut(coding).sorts_by_bytes = true;
        }
        let mut array = Array { coding: given.coding.clone(), ..array };
        self.note_rows(&given, &mut array, input.name.span);
        self.environment.global_mut().bind(&input.name.text, Meaning::Value(array.into()), input.name.span).is_data =
            true;
        let (names, node) = (given.names.clone(), given.node.clone());
        let order = given.coding.as_ref().and_then(|coding| coding.order.clone()).filter(|_| given.origin.is_some());
        self.model.data.push(Datum { names, node, is_text: given.kind == Kind::Text, order });
        self.data.declared.push(given);
    }

    fn literal(&mut self, name: &str, text: &str) -> Compiled<Array> {
        let value = parse_expr(text).or_else(fail).and_then(|expr| self.array(&expr));
        // The places in these errors are in the option's text, not in the model.
        value.map_err(|stop| match stop {
            Stop::Error(inner) => Stop::Error(Box::new(
                Diagnostic::error(
                    Code::MalformedData,
                    phrase![Setting::Literal.at(format!("{name}={text}")), " is not a value: ", inner.message],
                )
                .help("write a number, `true`, `false`, a list such as `[1, 2]`, or text in double quotes"),
            )),
            other => other,
        })
    }

    fn column(&mut self, column: Result<Column>, span: Span) -> Compiled<(Array, Option<Origin>)> {
        let column = column.or_else(|error| fail(error.at(span, "")))?;
        check_size(column.values.len() as f64, span)?;
        let column = column.dated();
        if let Some(Reading::Spellings(_, Some(warning)) | Reading::Numerals(_, Some(warning))) = &column.reading {
            self.warn(warning.clone().at(span, ""));
        }
        let mut values = column.values;
        if column.kind == Kind::Text {
            let ids: Vec<f64> = column.labels.iter().map(|label| self.intern(label)).collect();
            Arc::make_mut(&mut values)
                .iter_mut()
                .filter(|value| !value.is_nan())
                .for_each(|value| *value = ids[*value as usize]);
        }
        let axes = column.shape.iter().map(|&len| Axis::counting(len)).collect();
        let array = Array::new(Node::constant(values), axes, &Frame::root()).of_kind(column.kind);
        let order = column.order.map(|labels| {
            let keys = labels.iter().collect::<IndexSet<_>>().into_iter().map(|label| self.intern(label)).collect();
            Axis::listed(keys, Some(&self.model.texts), None)
        });
        let is_coded = column.reading.is_some() || order.is_some();
        let coding = is_coded.then(|| Arc::new(Coding { reading: column.reading, order, ..Coding::default() }));
        Ok((Array { coding, ..array }, Some(column.origin)))
    }

    /// Refuses constants that are missing or undefined, where `purpose` needs them.
    pub fn check_defined(&self, values: &[f64], purpose: &str, span: Span) -> Compiled<()> {
        let Some(&value) = values.iter().find(|value| value.is_nan()) else { return Ok(()) };
        fail(match self.data.describe_missing(value) {
            Some(place) => Diagnostic::error(Code::MissingValue, format!("{place} is missing, and {purpose} needs it")).at(span, "the missing value arrives here").help(
                "leave those rows out with a mask such as `x[not is_missing(x)]`, or first model the column with `observe x ~ ...`, \
                 which fills its gaps",
            ),
            None => error(Code::NotANumber, format!("{purpose} is not a number (NaN)"), span)
                .help("look for the logarithm or the square root of a negative number, or for 0 / 0"),
        })
    }
}
