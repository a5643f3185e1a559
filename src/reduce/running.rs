//! Carries running sums and states as variables of their own, so that no table runs over all that lies behind them.
//!
//! Each element that reads finite unknowns alone is tabulated from the tables of its sources, and a sum is taken a term
//! at a time. Where a table has far fewer distinct values than entries, which of them it takes becomes a variable. What
//! reads the element then runs over that. Thirty dice thus need thirty tables of under a thousand entries.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::variables::Variables;
use crate::graph::{Node, NodeMap, Op, touched};
use crate::math::interrupt::checkpoint;
use crate::math::mix;
use crate::ops::{MAX_ARITY, Map};

/// Past this many entries, a table that is not of whole numbers is a density or the like, and no state to carry.
const MOST_FRACTIONS: usize = 4096;
/// A table with more entries is left to the enumeration.
const MOST_ENTRIES: f64 = 2e6;

struct Table {
    scope: Vec<u32>,
    values: Vec<f64>,
}

/// `None` for what reads a continuous unknown, or is too large.
type Tabled = Option<Rc<Table>>;

/// The same values, read from derived variables. `None` if that takes more than `budget` entries.
pub fn carry(roots: &[Node], variables: &mut Variables<'_>, budget: f64) -> Option<Vec<Node>> {
    let nodes = touched(roots, &|id| variables.states.of(id).is_some()).0;
    let mut tabulator = Tabulator { variables, tables: NodeMap::default(), budget, has_carried: false };
    let mut rebuilt = NodeMap::<Node>::default();
    for node in nodes {
        let (mut own, mut replaced) = (Vec::with_capacity(node.len()), Vec::new());
        for at in 0..node.len() {
            tabulator.has_carried = false;
            let table = tabulator.tabulate(node, at, &own);
            if tabulator.budget < 0.0 {
                return None;
            }
            let is_sum = matches!(node.op(), Op::Scan(_));
            let is_new = |table: &&Rc<Table>| {
                tabulator.has_carried
                    || (is_sum && table.scope.iter().any(|&id| tabulator.variables.derived(id).is_some()))
            };
            if let Some(table) = table.as_ref().filter(is_new) {
                replaced.push((at, tabulator.variables.tabulate(&table.scope, table.values.iter().copied())));
            }
            own.push(table);
        }
        tabulator.tables.insert(node.id(), own);
        let (places, ids): (Vec<usize>, Vec<u32>) = replaced.into_iter().unzip();
        rebuilt.insert(node.id(), with_elements(node, &rebuilt, &places, &Node::unknown(&ids, node.range())));
    }
    Some(roots.iter().map(|root| rebuilt.get(&root.id()).unwrap_or(root).clone()).collect())
}

/// `node` over its `rebuilt` arguments, with the elements at `places`, which increase, taken from `others`.
pub fn with_elements(node: &Node, rebuilt: &NodeMap<Node>, places: &[usize], others: &Node) -> Node {
    if places.len() == node.len() {
        return others.clone();
    }
    let rest = node.with_args(node.args().iter().map(|arg| rebuilt.get(&arg.id()).unwrap_or(arg).clone()).collect());
    if places.is_empty() {
        return rest;
    }
    Node::pick((0..node.len()).map(|at| places.binary_search(&at).map_or((&rest, at), |found| (others, found))))
}

struct Tabulator<'v, 's> {
    variables: &'v mut Variables<'s>,
    tables: NodeMap<Vec<Tabled>>,
    budget: f64,
    /// Whether the element at hand has made a variable.
    has_carried: bool,
}

fn constant(value: f64) -> Rc<Table> {
    Rc::new(Table { scope: Vec::new(), values: vec![value] })
}

impl Tabulator<'_, '_> {
    fn element(&self, node: &Node, at: usize) -> Tabled {
        let (node, at) = node.origin(at);
        match node.as_constant() {
            Some(known) => known.logs.is_none().then(|| constant(known.values[at])),
            None => self.tables.get(&node.id())?[at].clone(),
        }
    }

    /// `own` has the node's earlier elements.
    fn tabulate(&mut self, node: &Node, at: usize, own: &[Tabled]) -> Tabled {
        let sources = || {
            let mut found = Vec::new();
            node.sources(at, |source, at| {
                found.push(if source == node { own[at].clone() } else { self.element(source, at) })
            });
            found.into_iter().collect::<Option<Vec<_>>>()
        };
        match node.op() {
            Op::Unknown(ids) => {
                let values = self.variables.states.of(ids[at])?.to_vec();
                Some(Rc::new(Table { scope: vec![ids[at]], values }))
            }
            Op::Gather(_) | Op::Repeat | Op::Concat(_) => self.element(node, at),
            Op::Map(map) => self.combine(&sources()?, |x| {
                map.value(&std::array::from_fn::<_, MAX_ARITY, _>(|which| x[which.min(x.len() - 1)]))
            }),
            Op::Segments(_) => {
                sources()?.into_iter().try_fold(constant(0.0), |sum, term| self.combine(&[sum, term], |x| x[0] + x[1]))
            }
            Op::Design(design) => sources()?
                .into_iter()
                .zip(design.row(at))
                .try_fold(constant(0.0), |sum, (term, (_, by))| self.combine(&[sum, term], |x| x[0] + by * x[1])),
            Op::Scan(_) => {
                let sources = sources()?;
                sources[1..].chunks(2).try_fold(sources[0].clone(), |sum, pair| {
                    self.combine(&[&[sum], pair].concat(), |x| x[0] + x[1] * x[2])
                })
            }
            Op::Lookup { base, stride, count } => {
                let is_valid = |index: f64| index >= 0.0 && index < f64::from(*count) && index.fract() == 0.0;
                if let Some(table) = node.args()[0].as_constant().filter(|table| table.logs.is_none()) {
                    let entry = |index: f64| table.values[(base[at] + stride * index as u32) as usize];
                    let index = self.element(&node.args()[1], at)?;
                    return self.combine(&[index], |x| if is_valid(x[0]) { entry(x[0]) } else { f64::NAN });
                }
                let sources = sources()?;
                sources[1..].iter().zip(0..).try_fold(constant(f64::NAN), |rest, (entry, k)| {
                    let parts = [sources[0].clone(), entry.clone(), rest];
                    self.combine(&parts, |x| Map::Select.value(&[f64::from(x[0] == f64::from(k)), x[1], x[2], 0.0]))
                })
            }
            Op::Constant(_) | Op::Batch(_) => None,
        }
    }

    fn combine(&mut self, parts: &[Rc<Table>], function: impl Fn(&[f64]) -> f64) -> Tabled {
        checkpoint();
        let variables = &mut *self.variables;
        let scope = variables.narrowest(parts.iter().flat_map(|part| &part.scope).copied().collect());
        let cells = Some(variables.cells(&scope)).filter(|&cells| cells <= MOST_ENTRIES)?;
        self.budget -= cells;
        if self.budget < 0.0 {
            return None;
        }
        let (axes, mut x) = (variables.axes(&scope), vec![0.0; parts.len()]);
        let value = |cell: usize| {
            for (x, part) in x.iter_mut().zip(parts) {
                *x = part.values[if part.scope == scope { cell } else { variables.cell_of(&part.scope, &axes, cell) }];
            }
            function(&x)
        };
        let values: Vec<f64> = (0..cells as usize).map(value).collect();
        if scope.len() < 2 {
            return Some(Rc::new(Table { scope, values }));
        }
        let is_whole = values.iter().all(|value| value.fract() == 0.0 || value.is_nan());
        let most = if is_whole { values.len() * 2 / 3 } else { (values.len() * 2 / 3).min(MOST_FRACTIONS) };
        let Some((states, distinct)) = numbered(&values, most) else {
            return (is_whole || values.len() <= MOST_FRACTIONS).then(|| Rc::new(Table { scope, values }));
        };
        self.has_carried = true;
        Some(Rc::new(Table { scope: vec![variables.carry(&scope, states, distinct.len())], values: distinct }))
    }
}

/// Each value's place among the distinct ones, and those, unless there are more than `most`.
fn numbered(values: &[f64], most: usize) -> Option<(Vec<u32>, Vec<f64>)> {
    let (mut known, mut distinct) = (FxHashMap::default(), Vec::new());
    let number = |&value: &f64| {
        // Small whole numbers differ only in their top bits, which this hasher would send to one bucket.
        let state = *known.entry(mix((value + 0.0).to_bits())).or_insert_with(|| {
            distinct.push(value);
            distinct.len() as u32 - 1
        });
        (distinct.len() <= most).then_some(state)
    };
    Some((values.iter().map(number).collect::<Option<_>>()?, distinct))
}
