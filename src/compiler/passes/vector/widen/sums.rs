//! Keeps a sum *spread* over the halves of a register, and adds those only at the end.
//!
//! Integer sums wrap, so their grouping is free. Floats are regrouped only with `fast-math`.

use cranelift_codegen::ir::types::{I16, I32};
use iced_x86::Code;

use super::codes::*;
use super::graph::{Kind, NodeId};
use super::ways::{COPY, CROSSING, Cost, Form, Input, Make, Way, Ways};
use crate::compiler::ir::analysis::Bytes;
use crate::compiler::ir::wide::{self, Op};

/// Finding the best pairs among them takes quadratic time.
const MOST_ADDENDS: usize = 24;
const DEEPEST: u32 = 8;

impl Ways<'_> {
    /// The addition by which the node could be spread.
    pub fn sum_of(&self, id: NodeId) -> Option<Code> {
        let code = self.graph.op(id)?.code;
        let is_float_sum = self.env.options.fast_math && FLOAT_ADD.lane_bytes(code).is_some();
        match code {
            _ if ADD.lane_bytes(code).is_some() || is_float_sum => Some(code),
            _ if code == WORD_DOT || Some(code) == MULTIPLY.of(I32) => ADD.of(I32),
            _ => None,
        }
    }

    /// The leaves of the tree of additions at `root`, and its other nodes.
    pub fn addends(&self, root: NodeId, add: Code) -> (Vec<NodeId>, Vec<NodeId>) {
        let (mut leaves, mut inner, mut pending) = (Vec::new(), Vec::new(), vec![root]);
        while let Some(id) = pending.pop() {
            let node = &self.graph.nodes[id];
            if self.graph.op(id) == Some(Op::new(add))
                && (id == root || node.uses == 1)
                && inner.len() < MOST_ADDENDS
            {
                inner.push(id);
                pending.extend(node.operands.iter().rev());
            } else {
                leaves.push(id);
            }
        }
        (leaves, inner)
    }

    pub fn folds(&mut self, a: NodeId, b: NodeId) -> Option<Way> {
        let add = self.sum_of(a).filter(|_| a != b)?;
        let both = [a, b].map(|it| Form::Spread(it, add));
        let way = Way::new(
            Make::Folds(add),
            both.map(Input::Wide),
            2.0 + 1.5 * CROSSING,
        );
        both.into_iter().all(|it| self.replaces(it)).then_some(way)
    }

    pub fn ways_to_spread(&mut self, id: NodeId, add: Code) -> Vec<Way> {
        let graph = self.graph;
        let mut ways = vec![Way::op(wide::PAD, [Input::Narrow(id)], COPY)];
        match graph.nodes[id].kind {
            _ if !self.may_explore(&[id]) => {}
            Kind::Carried if graph.op(graph.next(id)) == Some(Op::new(add)) => {
                let next = Input::Wide(Form::Spread(graph.next(id), add));
                ways.push(Way::new(Make::Carried, [next], 0.0));
            }
            Kind::Op(op) if op.code == add => ways.extend(self.sum(id, add)),
            Kind::Op(op) => ways.extend(self.distributed(op, &graph.nodes[id].operands, add)),
            _ => {}
        }
        ways
    }

    /// Two addends side by side are their sum, spread.
    fn sum(&mut self, root: NodeId, add: Code) -> Option<Way> {
        let (leaves, _) = self.addends(root, add);
        // What something else needs whole would be spread only to be folded again.
        let is_shared = |it: &NodeId| self.graph.nodes[*it].uses > 1 && self.sum_of(*it).is_some();
        if leaves.iter().any(is_shared) {
            return None;
        }
        let alone = Vec::from_iter(
            leaves
                .iter()
                .map(|it| self.estimate(Form::Spread(*it, add))),
        );
        let mut pairs = Vec::new();
        for (i, j) in (0..leaves.len()).flat_map(|i| (0..leaves.len()).map(move |j| (i, j))) {
            let (a, b) = (leaves[i], leaves[j]);
            if i != j
                && self.are_alike(a, b)
                && let Some(cost) = self.estimate(self.pair(a, b))
            {
                let apart = alone[i]
                    .zip(alone[j])
                    .map_or(Cost::MAX, |(a, b)| a + b + 1.0);
                pairs.extend((cost < apart).then_some((cost - apart, [i, j])));
            }
        }
        pairs.sort_by(|a, b| a.0.total_cmp(&b.0));
        let mut forms = Vec::from_iter(leaves.iter().map(|it| Some(Form::Spread(*it, add))));
        for (_, [i, j]) in pairs {
            if [i, j]
                .iter()
                .all(|it| matches!(forms[*it], Some(Form::Spread(..))))
            {
                (forms[i], forms[j]) = (Some(self.pair(leaves[i], leaves[j])), None);
            }
        }
        let inputs = Vec::from_iter(forms.into_iter().flatten().map(Input::Wide));
        let additions = inputs.len() as Cost - 1.0;
        Some(Way::new(Make::Sum(add), inputs, additions))
    }

    /// An instruction that can take each half of a spread operand alone.
    fn distributed(&mut self, op: Op, operands: &[NodeId], add: Code) -> Vec<Way> {
        let (&[x, y], [Some(words), Some(doubles)]) = (operands, [I16, I32].map(|it| ADD.of(it)))
        else {
            return Vec::new();
        };
        let candidates = match op.code {
            PICK_BYTES if add == words && self.moves_words(y) => vec![(x, y, words)],
            code if add == doubles && Some(code) == MULTIPLY.of(I32) => {
                vec![(x, y, doubles), (y, x, doubles)]
            }
            // It widens, so the sum must not have wrapped.
            WORD_DOT if add == doubles => {
                let fits = |it| {
                    self.magnitude(it, DEEPEST)
                        .is_some_and(|it| it <= i16::MAX.into())
                };
                let orders = [(x, y, words), (y, x, words)].into_iter();
                orders.filter(|it| fits(it.0)).collect()
            }
            _ => Vec::new(),
        };
        let ways = candidates.into_iter().filter_map(|(sum, other, add)| {
            let inputs = [Form::Spread(sum, add), self.pair(other, other)];
            (self.replaces(inputs[0])).then(|| Way::op(op, inputs.map(Input::Wide), 1.0))
        });
        ways.collect()
    }

    /// Whether these indices of bytes keep 16-bit lanes whole.
    fn moves_words(&self, indices: NodeId) -> bool {
        let Kind::Constant(indices) = self.graph.nodes[indices].kind else {
            return false;
        };
        let is_word =
            |pair: &[u8]| pair[0] < 16 && pair[0].is_multiple_of(2) && pair[1] == pair[0] + 1;
        indices.to_le_bytes().chunks(2).all(is_word)
    }

    /// No 16-bit lane of the node, nor of any sum of some of its addends, lies further from zero.
    fn magnitude(&self, id: NodeId, depth: u32) -> Option<i64> {
        let (code, depth) = (self.graph.op(id)?.code, depth.checked_sub(1)?);
        let [x, y] = self.graph.nodes[id].operands[..] else {
            return None;
        };
        match code {
            BYTE_DOT => {
                let (value, signed) = (self.graph.nodes[x].value?, false);
                Some(2 * 128 * Bytes { value, signed }.range(self.func).max)
            }
            PICK_BYTES if self.moves_words(y) => self.magnitude(x, depth),
            _ if [ADD, SUBTRACT].iter().any(|row| row.of(I16) == Some(code)) => {
                Some(self.magnitude(x, depth)? + self.magnitude(y, depth)?)
            }
            _ => None,
        }
    }
}
