//! Puts new rows after the fitted ones, as more rows of the same tables, and compiles the model on them all.
//!
//! Whoever uses the result must check that it leaves the fitted rows as they were.

use crate::compile::inputs::{AppendedRows, InputValue};
use crate::compile::recompile::fitted_statistics::{FittedStatistics, Reuse};
use crate::compile::recompile::shapes::Shapes;
use crate::compile::recompile::tables::{Arrival, Changes, NewData, Table};
use crate::compile::recompile::{Original, Recompilation, new_columns, new_groups, new_levels, new_outputs};
use crate::data::{DataFile, Origin};
use crate::diagnostic::{Code, Diagnostic, Library, Result, nearest};
use crate::graph::Node;
use crate::model::{Ids, Model, Output, Stacked};
use crate::resolve::dependence::Dependence;
use crate::resolve::usage;

/// Compiles the model on changed inputs, with the statistics of the fitted ones.
struct Stacker<'a> {
    original: &'a Original,
    model: &'a Model,
    shapes: &'a Shapes,
    texts: Vec<String>,
    recorded: FittedStatistics,
    /// The counts of groups that gaps have raised.
    counts: Vec<InputValue>,
}

pub fn with_rows(fitted: &Original, model: &Model, files: &[DataFile], asked: &[Output]) -> Result<Stacked> {
    let (mut original, mut texts) = (fitted.clone(), model.texts.clone());
    let mut columns = new_columns::read(&mut original, files, &mut texts)?;
    let (original, shapes) = (&original, Shapes::of(&original));
    let mut remarks = new_columns::rival_sheets(original, files);
    remarks.extend(new_levels::check(original, &shapes, &columns, &texts)?);
    let groups = new_groups::fill(original, model, &shapes, &mut columns, &mut texts);
    remarks.extend(groups.remarks.iter().cloned());
    let data = NewData::new(original, &shapes, &columns)?;
    // Numbered from zero, the recording has the model's own unknowns.
    let recording = Recompilation::of(fitted, model).with(Ids::default(), FittedStatistics::recording());
    let (_, recorded) = fitted.recompile(recording, model)?;
    let stacker = Stacker { original, model, shapes: &shapes, texts, recorded, counts: groups.counts };

    // A table of groups may come whole, or as just its new rows.
    let is_of_groups = |table: &Table| !table.is_observed && (asked.is_empty() || data.is_looked_up(table));
    let likely = |table: &Table| if table.repeats && is_of_groups(table) { Arrival::Whole } else { Arrival::Appended };
    let mut arrivals: Vec<Arrival> = data.tables.iter().map(likely).collect();
    let mut changes = data.changes(&arrivals)?;
    let stacked = match stacker.compile(&changes) {
        Ok(stacked) => stacked,
        Err(error) => {
            let error = stacker.name_absent(error, &changes, files, &columns[0].column.origin);
            let error = groups.remarks.iter().fold(error, |error, remark| error.also(remark.message.spelt(&Library)));
            if !arrivals.contains(&Arrival::Whole) {
                return Err(error);
            }
            arrivals.fill(Arrival::Appended);
            let appended = data.changes(&arrivals).and_then(|changes| Ok((stacker.compile(&changes)?, changes)));
            let Ok((stacked, appended)) = appended else { return Err(error) };
            changes = appended;
            stacked
        }
    };
    let has_new_rows = !changes.grown.is_empty();
    let outputs = new_outputs::divide(asked, &stacked, &shapes, &data, &changes)?;
    if has_new_rows && stacked.observed_elements() <= model.observed_elements() && outputs.new.is_empty() {
        let unpaired = data.tables.iter().filter(|table| !table.is_observed).flat_map(|table| &table.columns);
        let unpaired: Vec<&str> = unpaired.map(|new| &*original.data[new.input].names.base).collect();
        return Err(nothing_added(data.fixed_sizes(&changes), unpaired));
    }
    stacker.check_one_meaning(&data, &arrivals, &stacked)?;
    remarks.extend(rows_not_chosen_again(original, &changes));
    let alone = Changes { settings: changes.settings, ..Changes::default() };
    let baseline = (has_new_rows && !alone.settings.is_empty()).then(|| stacker.compile(&alone)).transpose()?;
    remarks.extend(outputs.unchanged.iter().filter_map(new_outputs::remark));
    let whole = stacked.outputs;
    let model = Model { outputs: [outputs.new, outputs.fitted_rows].concat(), ..stacked };
    Ok(Stacked {
        model,
        extended: outputs.extended,
        unchanged: outputs.unchanged,
        whole,
        has_new_rows,
        baseline,
        remarks,
    })
}

/// A warning for each `where` that reads a new single value.
fn rows_not_chosen_again(original: &Original, changes: &Changes) -> Vec<Diagnostic> {
    let dependence = Dependence::of(&original.statements);
    let warning = |statement: usage::Filtered| {
        let read = Vec::from_iter(usage::names_in([statement.condition]).into_iter().map(String::from));
        let behind = dependence.behind(&read);
        let name =
            changes.settings.iter().map(|(_, new)| &new.names.base).find(|name| behind.contains(&name.as_str()))?;
        let warning =
            Diagnostic::warning(Code::NewValuesIgnored, format!("the new `{name}` does not choose other rows"));
        let help = "`where` chooses the rows to fit; to predict others, give those as the new data";
        Some(warning.at(statement.condition.span, "this keeps the fitted value").help(help))
    };
    usage::filtered(&original.statements).filter_map(warning).collect()
}

fn listed<'a>(names: impl IntoIterator<Item = &'a str>) -> String {
    names.into_iter().map(|name| format!("`{name}`")).collect::<Vec<_>>().join(", ")
}

fn nothing_added(fixed_sizes: Vec<&str>, unpaired: Vec<&str>) -> Diagnostic {
    let cause = match (fixed_sizes.is_empty(), unpaired.is_empty()) {
        (_, false) => format!(", since it does not pair the rows of {} with an observation", listed(unpaired)),
        (false, true) => format!(", since its ranges end at {}, which is not the number of rows", listed(fixed_sizes)),
        (true, true) => String::new(),
    };
    Diagnostic::error(Code::CannotPredict, format!("the new rows add nothing to what the model observes{cause}"))
        .help("give the columns that the `observe` reads, and let its ranges follow the data, as `1:length(y)` does")
}

/// An absent column with fitted values in its new rows, as though a file had given them.
fn filled(absent: &InputValue, origin: &Origin) -> InputValue {
    let (values, after) = (absent.node.values().unwrap_or_default(), absent.added.as_ref().map_or(0, |new| new.after));
    let last = values[..after].iter().rfind(|value| !value.is_nan()).copied().unwrap_or(0.0);
    let values: Vec<f64> =
        values.iter().enumerate().map(|(at, &value)| if at < after { value } else { last }).collect();
    let added = Some(AppendedRows { after, origin: Some(origin.clone()) });
    InputValue { node: Node::constant(values), added, ..absent.clone() }
}

impl Stacker<'_> {
    fn compile(&self, changes: &Changes) -> Result<Model> {
        let statistics = self.recorded.reusing(self.model, self.reuse(changes)?);
        let mut recompilation = Recompilation::of(self.original, self.model).with(self.model.ids, statistics);
        let inputs = changes.grown.iter().chain(&changes.absent).chain(changes.settings.iter().map(|(_, new)| new));
        let inputs = inputs.chain(self.counts.iter().filter(|_| !changes.grown.is_empty()));
        recompilation.data.extend(inputs.map(|given| (given.names.base.clone(), given.clone())));
        recompilation.texts = self.texts.clone();
        let compiled = self.original.recompile(recompilation, self.model);
        compiled.map(|(model, _)| model).map_err(|error| error.prefixed("with the new rows, "))
    }

    fn reuse(&self, changes: &Changes) -> Result<Reuse> {
        let mut reuse = Reuse { sizes: self.shapes.sizes.clone(), ..Reuse::default() };
        for (input, setting) in &changes.settings {
            if let Some((span, _)) = self.shapes.unsettled.iter().find(|(_, inputs)| inputs.contains(input)) {
                let name = &setting.names.base;
                let message =
                    format!("the new `{name}` changes a statistic of the fitted rows, which must keep its value");
                return Err(Diagnostic::error(Code::CannotPredict, message)
                    .at(*span, "this cannot be held fixed")
                    .help(
                        "compute it with `sum` or `mean` of a whole array, in a statement or a function of its own",
                    ));
            }
            reuse.held.extend(&self.shapes.statistics);
            let following = self.shapes.formulas.iter().filter(|(_, inputs)| inputs.contains(input));
            reuse.recomputed.extend(following.map(|(span, _)| span));
        }
        Ok(reuse)
    }

    /// The error that names the absent columns, if they are the cause of `error`. Those that the model does not need,
    /// such as the outcome, are not.
    fn name_absent(&self, error: Diagnostic, changes: &Changes, files: &[DataFile], origin: &Origin) -> Diagnostic {
        let fails_without = |left_out: Option<usize>| {
            let each = changes.absent.iter().enumerate();
            let absent =
                each.map(|(at, given)| if Some(at) == left_out { given.clone() } else { filled(given, origin) });
            self.compile(&Changes { absent: absent.collect(), ..changes.clone() }).err()
        };
        let other_fault = fails_without(None);
        let is_needed = |at: &usize| fails_without(Some(*at)).is_some_and(|fault| Some(&fault) != other_fault.as_ref());
        let needed = (0..changes.absent.len()).filter(is_needed).map(|at| &changes.absent[at].names.base);
        let column_of = |name: &String| {
            let input = usage::inputs(&self.original.statements).find(|(input, _)| input.name.text == *name);
            input.map(|(input, _)| input.column.text.as_str())
        };
        let needed: Vec<&str> = needed.filter_map(column_of).collect();
        let Some(first) = needed.first() else { return error };
        let offered: Vec<String> = files.iter().flat_map(DataFile::names).collect();
        let is_undeclared = |name: &&str| self.original.data.iter().all(|given| given.names.base != *name);
        let help = match nearest(first, offered.iter().map(String::as_str).filter(is_undeclared)) {
            Some(near) => format!("the new data have `{near}`; is that the one?"),
            None => "give every predictor for the new rows".into(),
        };
        let message = match needed.len() {
            1 => format!("the column `{first}` is absent from the new data, and the model needs it"),
            _ => format!("the columns {} are absent from the new data, and the model needs them", listed(needed)),
        };
        Diagnostic { labels: error.labels, ..Diagnostic::error(Code::ColumnNotFound, message).help(help) }
    }

    /// Refuses a table that was appended, where the new rows make as much sense if it was not meant to be.
    fn check_one_meaning(&self, data: &NewData, arrivals: &[Arrival], stacked: &Model) -> Result<()> {
        for (place, table) in data.tables.iter().enumerate() {
            let is_in_doubt = !table.is_observed || (table.repeats && data.is_looked_up(table));
            let used = table.columns.iter().find(|new| self.shapes.inputs[new.input].reaches_density);
            let was_appended = arrivals[place] == Arrival::Appended && table.given_rows > 0;
            let Some(used) = used.filter(|_| is_in_doubt && was_appended) else { continue };
            let mut other = arrivals.to_vec();
            other[place] = if table.given_rows >= table.fitted_rows { Arrival::Whole } else { Arrival::Omitted };
            let Ok(model) = data.changes(&other).and_then(|changes| self.compile(&changes)) else { continue };
            let least =
                if table.is_observed { self.model.observed_elements() + 1 } else { stacked.observed_elements() };
            if model.observed_elements() >= least {
                let (name, rows) = (&self.original.data[used.input].names.base, table.fitted_rows);
                let message = match other[place] {
                    Arrival::Whole => format!("the new `{name}` may be more rows of the fitted one, or may replace it"),
                    _ => format!("the new `{name}` adds rows to the fitted one, and no prediction reads them"),
                };
                return Err(Diagnostic::error(Code::CannotPredict, message).help(format!(
                    "a table of groups keeps its {rows} fitted rows; give just the new groups, and refer to them from {} on",
                    rows + 1
                )));
            }
        }
        Ok(())
    }
}
