//! Joins a phi and its arguments into one variable where their lives do not overlap. They then
//! share a slot, so that a value which stays in memory passes the phi for nothing.

use cranelift_codegen::entity::PrimaryMap;
use rustc_hash::FxHashMap;

use super::liveness::{Liveness, Segment};
use super::ssa::{Ssa, Value};
use crate::compiler::x86::mir::Graph;

/// Segments in ascending order, none of which overlap or touch.
#[derive(Clone, Default)]
pub struct Life(Vec<Segment>);

impl Life {
    fn of(segments: &[Segment]) -> Self {
        let mut life = Self::default();
        segments.iter().for_each(|segment| life.insert(*segment));
        life
    }

    pub fn overlaps(&self, other: &Self) -> bool {
        let (few, many) = match self.0.len() < other.0.len() {
            true => (&self.0, &other.0),
            false => (&other.0, &self.0),
        };
        few.iter().any(|(start, end)| {
            let first = many.partition_point(|segment| segment.1 <= *start);
            many.get(first).is_some_and(|segment| segment.0 < *end)
        })
    }

    pub fn absorb(&mut self, mut other: Self) {
        if self.0.len() < other.0.len() {
            std::mem::swap(self, &mut other);
        }
        other.0.into_iter().for_each(|segment| self.insert(segment));
    }

    fn insert(&mut self, (start, end): Segment) {
        let at = self.0.partition_point(|segment| segment.0 < start);
        let joins_previous = at > 0 && self.0[at - 1].1 == start;
        match (joins_previous, self.0.get(at).is_some_and(|it| it.0 == end)) {
            (true, true) => self.0[at - 1].1 = self.0.remove(at).1,
            (true, false) => self.0[at - 1].1 = end,
            (false, true) => self.0[at].0 = start,
            (false, false) => self.0.insert(at, (start, end)),
        }
    }
}

/// A variable is named by one of its values.
pub struct Variables {
    names: PrimaryMap<Value, Value>,
    lives: FxHashMap<Value, Life>,
}

impl Variables {
    pub fn new(ssa: &Ssa, graph: &Graph, liveness: &Liveness) -> Self {
        let mut pairs = Vec::new();
        for (phi, block) in ssa.phis() {
            for edge in graph.edges_into(block) {
                let source = ssa.source(phi, edge);
                if source != phi && ssa.constant(source).is_none() {
                    pairs.push((graph.weight(edge), phi, source));
                }
            }
        }
        pairs.sort_by(|first, second| second.0.total_cmp(&first.0));
        let mut variables = Self {
            names: ssa.values.keys().collect(),
            lives: FxHashMap::default(),
        };
        for (_, phi, source) in pairs {
            let [first, second] = [phi, source].map(|value| variables.find(value));
            if first != second {
                let [mut life, other] = [first, second].map(|it| variables.take_life(liveness, it));
                if life.overlaps(&other) {
                    variables.lives.insert(second, other);
                } else {
                    life.absorb(other);
                    variables.names[second] = first;
                }
                variables.lives.insert(first, life);
            }
        }
        for value in ssa.values.keys() {
            variables.names[value] = variables.find(value);
        }
        variables
    }

    fn find(&mut self, mut value: Value) -> Value {
        while self.names[value] != value {
            let parent = self.names[value];
            self.names[value] = self.names[parent];
            value = parent;
        }
        value
    }

    pub fn of(&self, value: Value) -> Value {
        self.names[value]
    }

    pub fn take_life(&mut self, liveness: &Liveness, variable: Value) -> Life {
        (self.lives.remove(&variable)).unwrap_or_else(|| Life::of(&liveness.segments[variable]))
    }
}
