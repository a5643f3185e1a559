//! Gathers the single numbers that a long array is multiplied by or shifted by, so that each costs no pass over it.

use crate::graph::{Node, NodeMap, Op, deep};
use crate::ops::Map;

/// `long * scale + shift`
#[derive(Clone)]
struct Scaled {
    long: Node,
    scale: Node,
    shift: Node,
}

impl Scaled {
    fn plain(long: Node) -> Scaled {
        Scaled { long, scale: 1.0.into(), shift: 0.0.into() }
    }

    fn node(&self) -> Node {
        match self.scale.uniform() {
            Some(-1.0) => &self.shift - &self.long,
            _ => &self.long * &self.scale + &self.shift,
        }
    }

    /// A shift is applied before any later scale: `y * s - mu * s` would lose the digits that `y - mu` keeps.
    fn unshifted(self) -> Scaled {
        if self.shift.uniform() == Some(0.0) { self } else { Scaled::plain(self.node()) }
    }

    fn negated(self) -> Scaled {
        Scaled { long: self.long, scale: -self.scale, shift: -self.shift }
    }

    fn plus(self, short: &Node) -> Scaled {
        Scaled { shift: self.shift + short, ..self }
    }
}

#[derive(Default)]
pub struct Rescaler {
    known: NodeMap<Scaled>,
}

impl Rescaler {
    pub fn apply(&mut self, node: &Node) -> Node {
        if node.len() == 1 { node.clone() } else { self.split(node).node() }
    }

    fn split(&mut self, node: &Node) -> Scaled {
        if let Some(known) = self.known.get(&node.id()) {
            return known.clone();
        }
        let found = deep(|| match (node.op(), node.args()) {
            (Op::Map(Map::Add), [long, short] | [short, long]) if short.len() == 1 => self.split(long).plus(short),
            (Op::Map(Map::Sub), [long, short]) if short.len() == 1 => self.split(long).plus(&-short),
            (Op::Map(Map::Sub), [short, long]) if short.len() == 1 => self.split(long).negated().plus(short),
            (Op::Map(Map::Neg), [long]) => self.split(long).negated(),
            (Op::Map(Map::Mul), [long, short] | [short, long]) if short.len() == 1 => {
                let inner = self.split(long).unshifted();
                Scaled { scale: inner.scale * short, ..inner }
            }
            (Op::Map(Map::Square), [long]) => {
                let inner = self.split(long).unshifted();
                Scaled { long: inner.long.square(), scale: inner.scale.square(), ..inner }
            }
            (Op::Map(_), args) => Scaled::plain(node.with_args(args.iter().map(|arg| self.apply(arg)).collect())),
            _ => Scaled::plain(node.clone()),
        });
        self.known.insert(node.id(), found.clone());
        found
    }
}
