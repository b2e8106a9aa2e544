//! Values that depend on the way into a block, and which of them are really just one value.

use std::ops::Range;

use smallvec::SmallVec;

use super::names::Variable;
use super::{Block, Names, Node, Value};

const UNDECIDED: Value = Value::MAX;
/// After this many rounds, merges are taken to be real and wide. Those of one value, such as the
/// context, settle in the first.
const MOST_ROUNDS: usize = 24;

pub(super) struct Merge {
    variable: Variable,
    /// One for each predecessor, once it is settled.
    operands: Range<u32>,
    /// Whether it always lies below 2³².
    pub is_narrow: bool,
}

impl Names<'_> {
    pub(super) fn add_merge(&mut self, block: Block, variable: Variable) -> Value {
        self.merges.push(Merge {
            variable,
            operands: 0..0,
            is_narrow: true,
        });
        self.add(block, Node::Merge(self.merges.len() as u32 - 1))
    }

    /// Those of a resolved merge.
    pub fn operands(&self, value: Value) -> &[Value] {
        let Node::Merge(merge) = self.node(value) else {
            return &[];
        };
        let range = &self.merges[merge as usize].operands;
        &self.operands[range.start as usize..range.end as usize]
    }

    pub(super) fn look_through(&mut self, value: Value) -> Value {
        let value = self.source(value);
        if self.is_unsettled(value) {
            self.settle(value);
        }
        self.same(value)
    }

    fn same(&self, value: Value) -> Value {
        self.entries[value as usize].same
    }

    fn set_same(&mut self, value: Value, same: Value) -> bool {
        std::mem::replace(&mut self.entries[value as usize].same, same) != same
    }

    fn is_unsettled(&self, value: Value) -> bool {
        matches!(self.node(value), Node::Merge(it) if self.merges[it as usize].operands.is_empty())
    }

    /// The write or the merge that a value is inherited from.
    fn source(&mut self, mut first: Value) -> Value {
        let mut source = first;
        while let Node::Inherited(variable) = self.node(source) {
            if self.same(source) == source {
                let found = self.at_start(variable, self.home(source));
                self.set_same(source, found);
            }
            source = self.same(source);
        }
        while first != source {
            first = std::mem::replace(&mut self.entries[first as usize].same, source);
        }
        source
    }

    fn merge_mut(&mut self, value: Value) -> &mut Merge {
        let Node::Merge(merge) = self.node(value) else {
            unreachable!("only merges are settled")
        };
        &mut self.merges[merge as usize]
    }

    /// Finds the operands of `first` and of the merges behind it, and which of them are real.
    fn settle(&mut self, first: Value) {
        let (mut web, mut next) = (SmallVec::<[Value; 32]>::new(), self.operands.len());
        let mut candidate = Some(first);
        while let Some(merge) = candidate {
            if self.is_unsettled(merge) {
                let (variable, start) = (self.merge_mut(merge).variable, self.operands.len());
                for from in self.graph.predecessors(self.home(merge)) {
                    let value = self.at_end(variable, *from);
                    let value = self.source(value);
                    self.operands.push(value);
                }
                self.merge_mut(merge).operands = start as u32..self.operands.len() as u32;
                self.set_same(merge, UNDECIDED);
                web.push(merge);
            }
            (candidate, next) = (self.operands.get(next).copied(), next + 1);
        }
        web.sort_unstable_by_key(|merge| self.home(*merge));
        if !self.converges(&web, Self::find_same) {
            web.iter().for_each(|it| _ = self.set_same(*it, *it));
        }
        if !self.converges(&web, Self::find_width) {
            (web.iter()).for_each(|it| self.merge_mut(*it).is_narrow = false);
        }
    }

    /// Whether hopeful assumptions, corrected by `step` in rounds, come to bear each other out.
    fn converges(&mut self, web: &[Value], step: impl Fn(&mut Self, Value) -> bool) -> bool {
        (0..MOST_ROUNDS).any(|_| web.iter().filter(|merge| step(self, **merge)).count() == 0)
    }

    fn find_same(&mut self, merge: Value) -> bool {
        let known = self.operands(merge).iter().map(|it| self.same(*it));
        let mut others = known.filter(|it| *it != UNDECIDED && *it != merge);
        let only = others.next().filter(|first| others.all(|it| it == *first));
        self.set_same(merge, only.unwrap_or(merge))
    }

    fn find_width(&mut self, merge: Value) -> bool {
        let is_narrow = self.operands(merge).iter().all(|it| self.is_narrow(*it));
        std::mem::replace(&mut self.merge_mut(merge).is_narrow, is_narrow) != is_narrow
    }
}
