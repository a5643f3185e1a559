//! Turns what an engine left into draws of the reported quantities.

use std::sync::Arc;

use rayon::prelude::*;

use super::blocks::Blocks;
use super::keyed::{KEY, key, keyed};
use crate::diagnostic::{Advice, Code, Diagnostic, Result, Setting, check_memory};
use crate::graph::{Definition, Node, solve_definitions};
use crate::infer::Transition;
use crate::math::rng_stream;
use crate::ops::ode::counting_failures;
use crate::tape::Evaluator;

/// The most memory that draws may take: a judgement of what an ordinary machine can spare.
pub const MAX_DRAW_BYTES: f64 = 4e9;
/// Draws are copied once, to be saved or to be read by row.
const HEADROOM: f64 = 2.0;

/// The most values that are held where they could be computed in blocks: 64 MB.
const MOST_HELD: f64 = 8e6;

/// Recovery takes the streams of a seed from here, clear of those of the chains.
const FIRST_STREAM: u64 = 1 << 32;

#[derive(Debug, Clone, Default)]
pub struct Chain {
    /// The values of the inputs, draw by draw.
    pub positions: Vec<f64>,
    pub transitions: Vec<Transition>,
}

/// What an engine produced, and how every unknown follows from it.
#[derive(Debug, Clone)]
pub struct Sample {
    pub inputs: Vec<u32>,
    pub definitions: Vec<Definition>,
    pub chains: Vec<Chain>,
    /// In each chain.
    pub draws: usize,
    pub seed: u64,
    /// How many chains of the run come before these, in other shards.
    pub first_chain: usize,
}

/// Draws of some quantities, each a column.
#[derive(Debug, Clone, Default)]
pub struct Draws {
    /// For each chain, the columns one after another.
    chains: Vec<Vec<f64>>,
    /// In place of those, where the columns are too many to hold.
    blocks: Option<Arc<Blocks>>,
    pub draws: usize,
    /// The solves of a differential equation that gave up while these were computed.
    pub failed_solves: u64,
}

impl Sample {
    pub fn check_memory(chains: usize, draws: usize, columns: usize) -> Result<()> {
        let bytes = 8.0 * chains as f64 * draws as f64 * columns as f64;
        let what = || format!("{chains} chains of {draws} draws of {columns} numbers");
        let checked = match bytes <= MAX_DRAW_BYTES {
            true => check_memory(bytes * HEADROOM, what),
            false => {
                let (needed, limit) = (bytes / 1e9, MAX_DRAW_BYTES / 1e9);
                let message = format!("{} would take {needed:.1} GB of memory, and the limit is {limit} GB", what());
                Err(Diagnostic::error(Code::LimitExceeded, message))
            }
        };
        checked.map_err(|error| {
            error
                .help(Advice::Give(Setting::Only).worded("report fewer quantities with {}"))
                .or(Advice::Lower(Setting::Draws).worded("ask for fewer {}"))
        })
    }

    /// At most `most` evenly spaced draws of the inputs in each chain. What is drawn from them is drawn afresh.
    pub fn thinned(&self, most: usize) -> Sample {
        let (kept, dim) = (most.min(self.draws), self.inputs.len());
        let thinned = |chain: &Chain| {
            let positions = (0..kept).flat_map(|draw| &chain.positions[draw * self.draws / kept * dim..][..dim]);
            Chain { positions: positions.copied().collect(), ..Chain::default() }
        };
        let (inputs, definitions) = (self.inputs.clone(), self.definitions.clone());
        Sample { inputs, definitions, chains: self.chains.iter().map(thinned).collect(), draws: kept, ..*self }
    }

    /// The value of each definition, and `node`, as functions of the inputs.
    fn substituted(&self, node: &Node) -> Result<(Vec<Node>, Node)> {
        let mut solved = solve_definitions(&self.definitions).map_err(|_| {
            Diagnostic::error(Code::CircularDefinition, "the unknowns depend on each other in a circle")
        })?;
        let value = |definition: &Definition| solved.get(*definition.ids.last()?).map(|(node, _)| node.clone());
        let draws: Vec<Node> = self.definitions.iter().filter_map(value).collect();
        Ok((draws, solved.apply(node)))
    }

    /// Computes `node` at any values of the inputs, with noise from the generator that it is given.
    pub fn evaluator(&self, node: &Node) -> Result<Evaluator> {
        self.substituted(node).map(|(draws, node)| Evaluator::after(&self.inputs, &draws, &node))
    }

    /// What uses the stream of a chain, in its order, and `node` as a function of the inputs and the key of a draw.
    pub(super) fn solved(&self, node: &Node) -> Result<(Vec<Node>, Node)> {
        self.substituted(node).map(|(draws, node)| keyed(draws, node, self.seed))
    }

    /// It makes every draw from the stream, so that any two nodes see the same ones.
    pub(super) fn evaluator_after(&self, streamed: &[Node], solved: &Node) -> Evaluator {
        Evaluator::after(&[&self.inputs[..], &[KEY]].concat(), streamed, solved)
    }

    /// Adds the values of a draw of one chain to a list. It must be given every draw, in order.
    fn runner(&self, evaluator: &Evaluator, chain: usize) -> impl FnMut(usize, &mut Vec<f64>) {
        let (number, dim) = (self.first_chain + chain, self.inputs.len());
        let (mut evaluator, mut rng) = (evaluator.clone(), rng_stream(self.seed, FIRST_STREAM + number as u64));
        move |draw, into| {
            evaluator.inputs()[dim] = key(number, draw);
            into.extend_from_slice(evaluator.draw(&self.chains[chain].positions[draw * dim..][..dim], &mut rng));
        }
    }

    /// For each chain, `node` at `most` evenly spaced draws or at all of them, one draw after another.
    pub fn rows_of(&self, node: &Node, most: usize) -> Result<Vec<Vec<f64>>> {
        let kept = most.min(self.draws);
        Sample::check_memory(self.chains.len(), kept, node.len())?;
        if node.is_empty() {
            return Ok(vec![Vec::new(); self.chains.len()]);
        }
        let (streamed, solved) = self.solved(node)?;
        Ok(self.rows_by(&self.evaluator_after(&streamed, &solved), kept).0)
    }

    /// With the solves that failed.
    pub(super) fn rows_by(&self, evaluator: &Evaluator, kept: usize) -> (Vec<Vec<f64>>, u64) {
        let width = evaluator.output(0).len();
        let chains = (0..self.chains.len()).into_par_iter().map(|chain| {
            let (mut run, mut rows) = (self.runner(evaluator, chain), Vec::with_capacity((kept + 1) * width));
            let ((), failed) = counting_failures(|| {
                for draw in 0..self.draws {
                    let held = rows.len();
                    run(draw, &mut rows);
                    if draw != held / width * self.draws / kept.max(1) {
                        rows.truncate(held);
                    }
                }
            });
            (rows, failed)
        });
        let (rows, failures): (_, Vec<u64>) = chains.unzip();
        (rows, failures.iter().sum())
    }

    /// All in memory, so that they may be read in any order.
    pub fn draws_of(&self, node: &Node) -> Result<Draws> {
        Sample::check_memory(self.chains.len(), self.draws, node.len())?;
        if node.is_empty() {
            return Ok(Draws::default());
        }
        let (streamed, solved) = self.solved(node)?;
        let evaluator = self.evaluator_after(&streamed, &solved);
        let chains = (0..self.chains.len()).into_par_iter().map(|chain| {
            let mut columns = vec![0.0; self.draws * node.len()];
            let failures = transpose(&mut columns, self.draws, self.runner(&evaluator, chain));
            (columns, failures)
        });
        let (chains, failures): (_, Vec<u64>) = chains.unzip();
        Ok(Draws { failed_solves: failures.iter().sum(), ..Draws::new(chains, self.draws) })
    }

    /// Whether the draws of this many numbers take little memory.
    pub fn can_hold(&self, columns: usize) -> bool {
        self.chains.len() as f64 * self.draws as f64 * columns as f64 <= MOST_HELD
    }

    /// The same draws, to be read in the order of their columns. If they are many, each block is computed as it is read.
    pub fn columns_of(&self, node: &Node) -> Result<Draws> {
        let blocks = if self.can_hold(node.len()) { None } else { Blocks::new(self, node)? };
        match blocks {
            Some((blocks, failed_solves)) => {
                Ok(Draws { chains: Vec::new(), blocks: Some(Arc::new(blocks)), draws: self.draws, failed_solves })
            }
            None => self.draws_of(node),
        }
    }
}

/// Fills columns of `draws` values from `row`, which adds those of one draw to a list. Returns the solves that failed.
pub(super) fn transpose(columns: &mut [f64], draws: usize, mut row: impl FnMut(usize, &mut Vec<f64>)) -> u64 {
    /// The draws in two cache lines of a column.
    const AT_ONCE: usize = 16;
    let (width, mut rows) = (columns.len() / draws.max(1), Vec::new());
    let fill = || {
        for first in (0..draws).step_by(AT_ONCE) {
            let count = (draws - first).min(AT_ONCE);
            rows.clear();
            (first..first + count).for_each(|draw| row(draw, &mut rows));
            rows.resize(AT_ONCE * width, 0.0);
            let each: [&[f64]; AT_ONCE] = std::array::from_fn(|draw| &rows[draw * width..][..width]);
            let line = |column: usize| -> [f64; AT_ONCE] { std::array::from_fn(|draw| each[draw][column]) };
            let places = (0..width).zip(columns.chunks_exact_mut(draws));
            // In one loop, the two would become a call that copies any length.
            if count == AT_ONCE {
                places.for_each(|(column, values)| values[first..][..AT_ONCE].copy_from_slice(&line(column)));
            } else {
                places.for_each(|(column, values)| values[first..].copy_from_slice(&line(column)[..count]));
            }
        }
    };
    counting_failures(fill).1
}

impl Draws {
    /// Each of `chains` holds its columns one after another, `draws` values to a column.
    pub fn new(chains: Vec<Vec<f64>>, draws: usize) -> Draws {
        Draws { chains, blocks: None, draws, failed_solves: 0 }
    }

    pub(super) fn into_chains(self) -> Vec<Vec<f64>> {
        self.chains
    }

    /// Puts the columns of `more`, which are of the same sample, after these. Both are held whole.
    pub fn append(&mut self, more: Draws) {
        if self.chains.is_empty() {
            *self = more;
            return;
        }
        self.failed_solves += more.failed_solves;
        for (own, more) in self.chains.iter_mut().zip(more.chains) {
            own.reserve_exact(more.len());
            own.extend(more);
        }
    }

    pub fn chains(&self) -> usize {
        self.blocks.as_ref().map_or(self.chains.len(), |blocks| blocks.chains())
    }

    /// One quantity, chain after chain.
    pub fn column(&self, column: usize) -> Vec<f64> {
        if let Some((block, column)) = self.blocks.as_ref().map(|blocks| blocks.holding(column)) {
            return block.column(column);
        }
        self.chains.iter().map(|chain| &chain[column * self.draws..][..self.draws]).collect::<Vec<_>>().concat()
    }

    /// One quantity, in a list for each chain.
    pub fn by_chain(&self, column: usize) -> Vec<Vec<f64>> {
        self.column(column).chunks(self.draws.max(1)).map(<[f64]>::to_vec).collect()
    }

    pub fn get(&self, chain: usize, draw: usize, column: usize) -> f64 {
        match self.blocks.as_ref().map(|blocks| blocks.holding(column)) {
            Some((block, column)) => block.get(chain, draw, column),
            None => self.chains[chain][column * self.draws + draw],
        }
    }

    /// Gives each of `items`, of which there is one for each column, its column, in parallel. Returns the solves that
    /// failed in computing them all.
    pub fn each<T: Send>(&self, items: &mut [T], visit: &(impl Fn(&mut T, Vec<f64>) + Sync)) -> u64 {
        let Some(blocks) = &self.blocks else {
            items.par_iter_mut().enumerate().for_each(|(column, item)| visit(item, self.column(column)));
            return self.failed_solves;
        };
        let (mut block, mut failures) = (Draws::default(), self.failed_solves);
        for columns in blocks.ranges() {
            block = blocks.compute(columns.clone(), block);
            failures += block.each(&mut items[columns], visit);
        }
        failures
    }

    /// `figure` of each of the `count` columns, in parallel.
    pub fn map<T: Send>(&self, count: usize, figure: impl Fn(Vec<f64>) -> T + Sync) -> Vec<T> {
        let mut figures: Vec<Option<T>> = std::iter::repeat_with(|| None).take(count).collect();
        self.each(&mut figures, &|place, column| *place = Some(figure(column)));
        figures.into_iter().flatten().collect()
    }
}
