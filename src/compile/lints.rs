//! The checks that need the whole model: what reaches the density, and what is probably not meant.

use rustc_hash::FxHashSet;

use super::{Compiler, error, usage};
use crate::diagnostic::{Diagnostic, Span};
use crate::dist::Support;
use crate::graph::{Node, Reads, order};
use crate::model::{Density, Role, Site, Split};
use crate::syntax::ast::Statement;

#[derive(Clone, Copy, PartialEq)]
pub enum Concern {
    /// A step function.
    Jump,
    /// An argument that must not be negative.
    Scale,
    /// An element chosen by one scalar unknown.
    OneComponent,
    Index,
    Condition,
}

/// A node to look at again once every unknown is known.
pub struct Note {
    concern: Concern,
    pub node: Node,
    span: Span,
}

impl Compiler<'_> {
    pub(super) fn note(&mut self, concern: Concern, node: &Node, span: Span) {
        // A few passes of a long loop speak for the rest.
        let is_repeat = self.notes.iter().rev().take(64).filter(|note| note.span == span).count() >= 4;
        if !node.is_constant() && !is_repeat {
            self.notes.push(Note { concern, node: node.clone(), span });
        }
    }

    /// Adds the warnings to the model, and returns the errors.
    pub(super) fn lint(&mut self, statements: &[Statement]) -> Vec<Diagnostic> {
        let read = usage::names_read(statements);
        for (input, _) in usage::inputs(statements).filter(|(input, _)| !read.contains(&*input.name.text)) {
            let warning = Diagnostic::warning(format!("the data `{}` is never used", input.name.text));
            self.warn(warning.at(input.name.span, "").help("is an `observe` missing?"));
        }
        let mut errors = self.undefined_values();
        let (sites, notes) = (self.model.sites.clone(), std::mem::take(&mut self.notes));
        let mut priors: Vec<Option<&Site>> = vec![None; self.model.ids.count()];
        let mut is_continuous = vec![false; priors.len()];
        for (site, dist) in sites.iter().filter_map(|site| Some((site, site.prior()?))) {
            let continuous = !dist.support().is_discrete();
            site.ids()
                .iter()
                .for_each(|&id| (priors[id as usize], is_continuous[id as usize]) = (Some(site), continuous));
        }
        let needs_liveness = !notes.is_empty() || sites.iter().any(|site| unsummable(site).is_some());
        let live = if needs_liveness { Split::for_inference(&sites, priors.len()).live } else { Vec::new() };
        let is_simulated = sites.iter().any(|site| matches!(site.density, Density::Near { .. }));
        errors.extend(live.iter().filter(|_| !is_simulated).filter_map(unsummable));
        let inputs: Vec<Node> = live.iter().filter(|_| !is_simulated).flat_map(Site::input_nodes).collect();
        let in_density: FxHashSet<u128> = order(&inputs).into_iter().map(Node::id).collect();
        for Note { concern, node, span } in notes {
            let continuous = || Reads::of([&node]).into_iter().find(|&id| is_continuous[id as usize]);
            let direct = || node.unknown_at(0).and_then(|id| priors[id as usize]);
            match concern {
                Concern::Condition if let Some(id) = continuous() => errors.push(
                    error(format!("a condition can only be on discrete unknowns, and `{}` is continuous", self.model.name_of(id)), span)
                        .help("observe a measurement of it, as in `observe 0.5 ~ Normal(x, 0.1)`, or bound its prior with `Truncated`"),
                ),
                Concern::Index if let Some(site) = direct().filter(|_| continuous().is_some()) => errors.push(
                    error(format!("`{}` is continuous, so it cannot be an index", site.names.base), span)
                        .help("give it a discrete prior, such as `Categorical` or `DiscreteUniform`"),
                ),
                Concern::Jump if in_density.contains(&node.origin(0).0.id()) && let Some(id) = continuous() => self.warn(
                    Diagnostic::warning(format!("the density can jump as `{}` moves, and gradients cannot see a jump", self.model.name_of(id)))
                        .at(span, "this changes in steps")
                        .help("make the unknown discrete, as with `DiscreteUniform`, or soften the step with `logistic`"),
                ),
                Concern::Scale if node.range().low < 0.0 && let Some(site) = direct() => self.warn(
                    Diagnostic::warning(format!("`{}` must be positive here, but its prior allows negative values", site.names.base))
                        .at(span, "a scale or a rate")
                        .at(site.span, "its prior")
                        .help("use a prior on positive numbers, such as `HalfNormal`, `HalfCauchy`, `Exponential` or `Flat(lower = 0)`"),
                ),
                Concern::OneComponent if live.iter().any(|site| shares_one_choice(site, &node)) => self.warn(
                    Diagnostic::warning("this one unknown chooses the same component for every row")
                        .at(span, "a single value")
                        .help("for a mixture, give each row its own, as in `z[1:N] ~ Categorical(...)`"),
                ),
                _ => {}
            }
        }
        errors.dedup();
        errors
    }

    /// Missing values that reach a density or a report.
    fn undefined_values(&self) -> Vec<Diagnostic> {
        let sites = self.model.sites.iter().map(|site| (site.input_nodes(), site.span, "this statement"));
        let outputs = self.model.outputs.iter().map(|output| (vec![output.node.clone()], output.span, "this query"));
        let all: Vec<_> = sites.chain(outputs).collect();
        let may_be_undefined = |node: &Node| {
            node.values()
                .is_some_and(|values| node.range().low.is_infinite() && values.iter().any(|value| value.is_nan()))
        };
        if !order(all.iter().flat_map(|(nodes, ..)| nodes)).into_iter().any(may_be_undefined) {
            return Vec::new();
        }
        let (mut reads, mut errors) = (Reads::default(), Vec::new());
        for (nodes, span, purpose) in all {
            nodes.iter().for_each(|node| reads.whole(node));
            // A NaN of any other kind may be in a branch that is never taken.
            let is_certain = nodes.iter().any(may_be_undefined);
            let found: Vec<f64> =
                reads.undefined.drain(..).filter(|&value| is_certain || super::inputs::is_missing(value)).collect();
            errors.extend(self.check_defined(&found, purpose, span).err().and_then(|stop| stop.into_error(span)));
        }
        errors
    }
}

fn shares_one_choice(site: &Site, choice: &Node) -> bool {
    let Some((dist, _)) = site.draws().filter(|_| site.role == Role::Observed && site.rows() > 1) else { return false };
    dist.params.iter().any(|param| param.node == *choice)
}

/// The error for a live unknown that neither a sum nor a gradient can handle.
fn unsummable(site: &Site) -> Option<Diagnostic> {
    let (dist, name) = (site.prior()?, &site.names.base);
    let (problem, help) = match dist.support() {
        support @ Support::Integer(_) if !(support.range().high - support.range().low).is_finite() => (
            "has no largest value, so it cannot be summed out",
            format!("bound it, as in `Truncated({}(...), upper = 200)`", dist.name()),
        ),
        Support::Counts(_) => (
            "is a vector of counts, which cannot be summed out",
            "write each count as a `Binomial` of those that are left".into(),
        ),
        Support::Mixed(_) => (
            "is partly continuous and partly discrete",
            "write it as a `Bernoulli` unknown and a continuous one".into(),
        ),
        _ => return None,
    };
    Some(error(format!("the observations depend on `{name}`, which {problem}"), site.span).help(help))
}
