//! Answers a bare expression, `:run` and `:plot`. A question is a query that the script does not keep.

use std::sync::Arc;

use super::Session;
use super::fits::Kept;
use super::reply::{Attempt, Failure, Turn};
use super::script::NAME;
use crate::compile::{COMBINATORS, Inputs, compile};
use crate::diagnostic::{Diagnostic, Source, Span};
use crate::dist::FAMILIES;
use crate::model::{Model, Output, OutputKind};
use crate::report;
use crate::syntax::ast::{Expr, ExprKind, Name, Operator, StatementKind, Target};
use crate::syntax::{parse, parse_expr};
use crate::workflow::{Method, Options, Posterior, Program};

/// A model, and what is asked of it.
struct Question {
    program: Program,
    outputs: Vec<Output>,
    source: Source,
}

fn is_condition(expr: &Expr) -> bool {
    use Operator::*;
    match &expr.kind {
        ExprKind::Binary(operator, ..) => {
            [Equal, NotEqual, Less, LessOrEqual, Greater, GreaterOrEqual, And, Or].contains(operator)
        }
        ExprKind::Call(name, _) => ["any", "all", "is_missing"].contains(&&*name.text),
        kind => matches!(kind, ExprKind::Not(_) | ExprKind::Bool(_)),
    }
}

fn is_distribution(expr: &Expr) -> bool {
    let mut names = FAMILIES.iter().map(|family| family.name).chain(COMBINATORS.iter().map(|builtin| builtin.name()));
    matches!(&expr.kind, ExprKind::Call(name, _) if names.any(|own| own == name.text))
}

/// Compiles `texts` below `script`. A distribution stands for a draw from it.
fn pose(script: &str, texts: &[&str]) -> Attempt<Question> {
    let source = Source::new(NAME, format!("{script}{}\n", texts.join("\n")));
    let failure = |errors| Failure::new(errors, &source);
    let mut statements = parse(&source.text).map_err(failure)?;
    let mut asked = Vec::new();
    for statement in statements.iter_mut().filter(|statement| statement.span.start >= script.len()) {
        let StatementKind::Expr(value) = statement.kind.clone() else {
            return Err(failure(vec![Diagnostic::error("this is not an expression").at(statement.span, "")]));
        };
        // No model can write a name that holds a backtick.
        let name = Name { text: format!("`{}", asked.len()), span: value.span };
        asked.push((name.text.clone(), value.clone()));
        let target = Target { span: name.span, name, indices: Vec::new() };
        statement.kind = match is_distribution(&value) {
            true => StatementKind::Draw { target, distribution: value },
            false => StatementKind::Define { target, value, reported: true },
        };
    }
    let mut model = compile(&source, &statements, &Inputs::default()).map_err(failure)?;
    let named = |(key, expr): &(String, Expr)| {
        let mut output = model.outputs.iter().find(|output| output.names.base == *key)?.clone();
        let text = source.slice(expr.span).split_whitespace().collect::<Vec<_>>().join(" ");
        output.names.base = match &expr.kind {
            ExprKind::Name(name) => name.clone(),
            _ if is_condition(expr) && !output.node.is_constant() => {
                output.kind = OutputKind::Probability;
                format!("P({text})")
            }
            ExprKind::Call(..) => text,
            _ if output.names.axes.is_empty() => text,
            _ => format!("({text})"),
        };
        Some(output)
    };
    let outputs = asked.iter().filter_map(named).collect();
    model.outputs.retain(|output| !output.names.base.starts_with('`'));
    Ok(Question { program: Program { model, seconds: 0.0 }, outputs, source })
}

/// What a model already reports under this name.
pub fn reported(model: &Model, name: &str) -> Option<Output> {
    <[Output; 1]>::try_from(model.outputs_named(&[name.to_owned()]).ok()?).ok().map(|[output]| output)
}

impl Session {
    /// The model with the outputs that `texts` name, as expressions or else as the table does.
    fn question(&self, texts: &[&str]) -> Attempt<Question> {
        let script = &self.current.source.text;
        pose(script, texts).or_else(|failure| {
            let (expressions, names): (Vec<&str>, Vec<&str>) =
                texts.iter().partition(|text| pose(script, &[text]).is_ok());
            let mut question = pose(script, &expressions)?;
            let mut posed = std::mem::take(&mut question.outputs).into_iter();
            let output =
                |text: &&str| if names.contains(text) { reported(&question.program.model, text) } else { posed.next() };
            question.outputs = texts.iter().map(output).collect::<Option<_>>().ok_or(failure)?;
            Ok(question)
        })
    }

    fn infer(&mut self, question: &Question, all_draws: bool, turn: &Turn) -> Attempt<(Arc<Kept>, Posterior)> {
        let Question { program, outputs, source } = question;
        let kept = self.fits.get(program, source, &self.options, turn.monitor)?;
        let restated = self
            .options
            .prior
            .then(|| Model { outputs: outputs.clone(), ..program.model.clone() }.without_observations());
        let outputs = restated.as_ref().map_or(&outputs[..], |model| &model.outputs[..outputs.len()]);
        let posterior = kept.fit.posterior(outputs, &program.model.texts, all_draws)?;
        Ok((kept, posterior))
    }

    pub(super) fn answer(&mut self, text: &str, turn: &mut Turn) -> Attempt<()> {
        if ["help", "quit", "exit"].contains(&text) && self.question(&[text]).is_err() {
            return self.command(text, turn);
        }
        let expr = parse_expr(text).ok();
        // A distribution of plain numbers owes nothing to the model, and need not wait for its fit.
        if let Some(Ok(alone)) = expr.as_ref().filter(|expr| is_distribution(expr)).map(|_| pose("", &[text])) {
            let kept = self.fits.get(&alone.program, &alone.source, &Options::new(self.options.seed), turn.monitor)?;
            let posterior = kept.fit.posterior(&alone.outputs, &alone.program.model.texts, false)?;
            turn.say(&report::answer(&kept.fit, &posterior, turn.style));
            return Ok(());
        }
        let question = match self.question(&[text]) {
            Ok(question) => question,
            Err(failure) => return self.with_gaps(text).map(|value| turn.say(&value)).ok_or(failure),
        };
        let model = &question.program.model;
        let Some(output) = question.outputs.first() else {
            turn.say("[]");
            return Ok(());
        };
        if let Some(values) = output.node.values() {
            let value = match values {
                _ if output.kind == OutputKind::Probability => None,
                _ if expr.as_ref().is_some_and(is_condition) => Some(report::truths(output)),
                [value] if !output.is_text && !value.is_normal() => self.beyond_floats(text),
                _ => None,
            };
            turn.say(&value.unwrap_or_else(|| report::constant(output, &model.texts, &[])));
            return Ok(());
        }
        let (kept, posterior) = self.infer(&question, false, turn)?;
        if posterior.variables.is_empty() {
            let error = Diagnostic::error(format!("a point estimate gives no value for `{text}`"));
            return Err(error.help("predictions and probabilities need a posterior: `:set method auto`").into());
        }
        turn.say(&report::answer(&kept.fit, &posterior, turn.style));
        self.warn_about(&question, &kept, posterior, turn);
        Ok(())
    }

    /// Adds the doubts about every unknown to those about the answer: one stuck unknown can spoil the rest.
    fn warn_about(&self, question: &Question, kept: &Kept, answer: Posterior, turn: &mut Turn) {
        let is_sampled = kept.fit.is_markov() && answer.variables.iter().any(|own| own.marginal.is_none());
        let mut warnings = if is_sampled { kept.doubts().to_vec() } else { Vec::new() };
        // A doubt of the same kind, which has the same cure, would only repeat it.
        let is_new = |own: &Diagnostic| warnings.iter().all(|other| other.help != own.help);
        warnings.extend(answer.warnings.into_iter().filter(is_new).collect::<Vec<_>>());
        let is_asked = |span: Span| span.start >= self.current.source.text.len();
        let own = question.program.model.warnings.iter().filter(|own| own.labels.iter().any(|label| is_asked(label.0)));
        turn.warn(own.cloned().collect(), &question.source);
        turn.warn(warnings, &kept.source);
    }

    /// Data with missing elements, which no query may report.
    fn with_gaps(&self, text: &str) -> Option<String> {
        let texts = [format!("is_missing({text})"), format!("({text})[not is_missing({text})]")];
        let Question { outputs, program, .. } = self.question(&[&texts[0], &texts[1]]).ok()?;
        let (gaps, present) = (outputs.first()?, outputs.get(1)?);
        let mut known = present.node.values()?.iter();
        let values = gaps.node.values()?.iter().map(|&gap| if gap == 0.0 { known.next().copied() } else { Some(0.0) });
        let node = crate::graph::Node::constant(values.collect::<Option<Vec<f64>>>()?);
        Some(report::constant(
            &Output { node, is_text: present.is_text, ..gaps.clone() },
            &program.model.texts,
            gaps.node.values()?,
        ))
    }

    /// A positive constant such as `1e-100000`, from its logarithm.
    fn beyond_floats(&self, text: &str) -> Option<String> {
        let log = self.question(&[&format!("log({text})")]).ok()?.outputs.first()?.node.value_at(0)?;
        log.is_finite().then(|| report::number::probability(log, 10))
    }

    /// The whole model compiled afresh, with the outputs that `bmodel run` reports.
    fn everything(&self) -> Attempt<Question> {
        let version = self.current.script.clone().compile()?;
        if version.program.model.outputs.is_empty() && version.program.model.sites.is_empty() {
            let error = Diagnostic::error("the model has no unknowns yet");
            return Err(error.help("start with a prior, such as `p ~ Beta(1, 1)`").into());
        }
        Ok(Question {
            outputs: version.program.model.outputs.clone(),
            program: version.program,
            source: version.source,
        })
    }

    /// `only` names arrays to show in full.
    pub(super) fn run(&mut self, only: &str, turn: &mut Turn) -> Attempt<()> {
        let question = self.everything()?;
        let kept = self.fits.get(&question.program, &question.source, &self.options, turn.monitor)?;
        let model = &question.program.model;
        let model = if self.options.prior { &model.without_observations() } else { model };
        let names: Vec<String> = super::input::arguments(only).into_iter().map(str::to_owned).collect();
        let posterior = kept.fit.posterior(&model.outputs_named(&names)?, &model.texts, false)?;
        turn.say(&report::table(&kept.fit, &posterior, !names.is_empty(), turn.style));
        self.warn_about(&question, &kept, posterior, turn);
        Ok(())
    }

    pub(super) fn plot(&mut self, arguments: &str, turn: &mut Turn) -> Attempt<()> {
        if matches!(self.options.method, Method::Map | Method::Mle) {
            let error = Diagnostic::error("a point estimate has no distribution to plot");
            return Err(error.help("go back to the posterior with `:set method auto`").into());
        }
        let mut texts = super::input::arguments(arguments);
        let is_trace = texts.first() == Some(&"trace") && (texts.len() > 1 || self.question(&texts).is_err());
        texts.drain(..usize::from(is_trace));
        let question = if texts.is_empty() { self.everything()? } else { self.question(&texts)? };
        let outputs = &question.outputs;
        let is_scatter = !is_trace && texts.len() == 2 && outputs.len() == 2;
        if is_scatter
            && let [Some(x), Some(y)] = [0, 1].map(|at| outputs[at].node.values())
            && x.len() == y.len()
        {
            turn.say(&crate::plot::scatter(&outputs[0].names.base, x, &outputs[1].names.base, y, turn.style));
            return Ok(());
        }
        if let ([output], false) = (&outputs[..], is_trace || texts.is_empty())
            && output.node.is_constant()
        {
            turn.say(&report::data_plot(output, &question.program.model.texts, turn.style));
            return Ok(());
        }
        let (kept, posterior) = self.infer(&question, is_trace || is_scatter, turn)?;
        let picture = match &posterior.variables[..] {
            _ if is_trace => report::traces(&posterior, turn.style),
            [x, y] if is_scatter => report::scatter(x, y, &posterior, turn.style),
            _ => {
                let prior = question.program.prior_of(outputs, &self.options, turn.monitor);
                report::plots(&posterior, prior.as_ref(), turn.style)
            }
        };
        turn.say(&picture);
        self.warn_about(&question, &kept, posterior, turn);
        Ok(())
    }
}
