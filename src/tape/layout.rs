//! Gives each node its place in a tape's memory, and its step. A copy of adjacent elements needs neither.

use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};

use super::gather::Copies;
use super::step::{Action, Step};
use super::{Sum, Tape};
use crate::graph::{Node, NodeMap, Op, order};

struct Layout {
    tape: Tape,
    inputs: FxHashMap<u32, u32>,
    /// Where each node starts, and whether it needs an adjoint.
    places: NodeMap<(usize, bool)>,
    /// Holds 1, for unknowns that are not inputs.
    spare: usize,
}

pub fn build(inputs: &[u32], active: usize, outputs: &[Node], objective: &Sum) -> Tape {
    let roots = || outputs.iter().chain(objective.terms.iter().map(|(_, term)| term));
    let nodes = order(roots());
    // A copy reads straight from where its elements are made, so a copy that only copies read is never made.
    let is_copy = |node: &Node| matches!(node.op(), Op::Unknown(_) | Op::Gather(_) | Op::Repeat | Op::Concat(_));
    let read = nodes.iter().filter(|node| !is_copy(node)).flat_map(|node| node.args());
    let read: FxHashSet<u128> = read.chain(roots()).map(Node::id).collect();
    let tape = Tape {
        steps: Vec::new(),
        constants: vec![(inputs.len(), Node::scalar(1.0))],
        outputs: Vec::new(),
        terms: Vec::new(),
        offset: objective.offset,
        active,
        inputs: inputs.len(),
        first_step: 0,
        values: inputs.len() + 1,
        scratch: Vec::new(),
        cost: 0.0,
    };
    let places = inputs.iter().enumerate().map(|(place, &id)| (id, place as u32)).collect();
    let mut layout = Layout { tape, inputs: places, places: NodeMap::default(), spare: inputs.len() };
    for &node in nodes.iter().filter(|node| node.is_constant()) {
        let start = layout.reserve(node, false).start;
        layout.tape.constants.push((start, node.clone()));
    }
    layout.tape.first_step = layout.tape.values;
    for &node in nodes.iter().filter(|node| !node.is_constant()) {
        match is_copy(node) {
            true if read.contains(&node.id()) => layout.copy(node),
            true => {}
            false => layout.compute(node),
        }
    }
    layout.tape.outputs = outputs.iter().map(|node| layout.range(node)).collect();
    layout.tape.terms = objective.terms.iter().map(|(weight, node)| (*weight, layout.range(node).start)).collect();
    layout.tape
}

impl Layout {
    fn reserve(&mut self, node: &Node, is_active: bool) -> Range<usize> {
        self.places.insert(node.id(), (self.tape.values, is_active));
        self.tape.values += node.len();
        self.range(node)
    }

    fn range(&self, node: &Node) -> Range<usize> {
        let start = self.places[&node.id()].0;
        start..start + node.len()
    }

    fn copy(&mut self, node: &Node) {
        let mut is_active = false;
        let positions = (0..node.len()).map(|position| {
            let (source, at) = node.origin(position);
            let (place, wants) = match source.op() {
                Op::Unknown(ids) => {
                    let place = self.inputs.get(&ids[at]).map_or(self.spare, |&place| place as usize);
                    (place, place < self.tape.active)
                }
                _ => (self.places[&source.id()].0 + at, self.places[&source.id()].1),
            };
            is_active |= wants;
            place as u32
        });
        let positions: Vec<u32> = positions.collect();
        if positions.windows(2).all(|pair| pair[1] == pair[0] + 1) {
            self.places.insert(node.id(), (positions[0] as usize, is_active));
            return;
        }
        let out = self.reserve(node, is_active);
        self.tape.cost += 10.0 + node.len() as f64;
        let action = Action::Copy(Copies::new(positions));
        self.tape.steps.push(Step { action, args: std::array::from_fn(|_| 0..1), out, active: u8::from(is_active) });
    }

    fn compute(&mut self, node: &Node) {
        let mut active = 0;
        for (which, arg) in node.args().iter().enumerate() {
            let is_smooth = match node.op() {
                Op::Map(map) => map.is_smooth_in(which),
                Op::Lookup { .. } => which == 0,
                _ => true,
            };
            active |= u8::from(is_smooth && self.places[&arg.id()].1) << which;
        }
        let (len, arg_len) = (node.len() as f64, node.args()[0].len() as f64);
        let (action, cost) = match node.op() {
            Op::Map(map) if node.len() == 1 => (Action::Scalar(*map), 3.0 * map.cost()),
            Op::Map(map) => (Action::Map(*map), 15.0 + len * map.cost()),
            Op::Segments(starts) => (Action::Segments(starts.clone()), arg_len + len),
            Op::Lookup { base, stride, count } => {
                (Action::Lookup { base: base.clone(), stride: *stride, count: *count }, 3.0 * len)
            }
            Op::Design(design) => (Action::Design(design.clone()), design.terms.len() as f64 * (5.0 + 0.5 * len)),
            Op::Scan(pattern) => (Action::Scan(pattern.clone()), 4.0 * len),
            Op::Batch(kernel) => {
                let (items, own, start) = (node.len() / kernel.output_len(), kernel.scratch(), self.tape.scratch.len());
                // Only a backward pass needs what each item left behind.
                (0..if active == 0 { 1 } else { items }).for_each(|_| self.tape.scratch.extend_from_slice(&own));
                let stride = if active == 0 { 0 } else { own.len() };
                (Action::Batch(kernel.clone(), start..start + own.len(), stride), items as f64 * kernel.cost())
            }
            Op::Constant(_) | Op::Unknown(_) | Op::Gather(_) | Op::Repeat | Op::Concat(_) => return,
        };
        let args = std::array::from_fn(|which| self.range(node.args().get(which).unwrap_or(&node.args()[0])));
        let out = self.reserve(node, active != 0);
        self.tape.cost += 5.0 + cost;
        self.tape.steps.push(Step { action, args, out, active });
    }
}
