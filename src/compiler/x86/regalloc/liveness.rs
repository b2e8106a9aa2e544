//! Where each value is live, and how soon it is needed.
//!
//! *Distance* is the negative logarithm of the chance that a value, if it stays in a register, is
//! still there at its next use. It grows fastest where registers are short, and at a branch the
//! chances are averaged, so a use in cold code or after a loop is far away.

use cranelift_codegen::entity::PrimaryMap;

use super::ssa::*;
use crate::compiler::lower::Fallback;
use crate::compiler::x86::mir::{Graph, Lists, Node, filled};

/// The distance across one op. A distance `d` is a chance of `e^-d`, so 0.2% give way here.
const STEP: f32 = 0.002;
/// Across an op at which there are as many live values as registers: 3% give way.
const CROWDED_STEP: f32 = 0.03;
/// Across a call that more values outlive than it preserves: 59% give way. Another pinned op counts
/// by the square of its share of the registers that a call blocks.
const CROWDED_CALL: f32 = 0.9;
const BLOCKED_BY_CALL: f32 = 9.0;
/// Chances travel round this many loops.
const SWEEPS: usize = 3;

/// From a position up to, but without, another.
pub type Segment = (Position, Position);

pub struct Liveness {
    /// What is live on entry to each block, its phis included, in ascending order.
    pub entries: Lists<Node, Value>,
    /// Beside `entries.items`.
    pub chances: Vec<f32>,
    /// Each op's distance from the start of its block.
    pub clock: Vec<f32>,
    /// For each operand, the clock at its value's next use, or infinity.
    pub next_use: Vec<f32>,
    /// By value, in ascending order.
    pub segments: Lists<Value, Segment>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Next {
    Never,
    Op(u32),
    LaterBlock,
}

pub fn distance(chance: f32) -> f32 {
    -chance.max(1e-20).ln()
}

impl Liveness {
    pub fn new(ssa: &Ssa, graph: &Graph, budget: usize) -> Result<Self, Fallback> {
        let entries = entries(ssa, graph, budget).ok_or(Fallback::ReallocateTooManyLive)?;
        let mut scan = Scan {
            next: filled(ssa.values.len(), Next::Never),
            ends: filled(ssa.values.len(), 0),
            after_operands: vec![Next::Never; ssa.operands.len()],
            after_entries: vec![Next::Never; entries.items.len()],
            steps: vec![0.0; ssa.ops.len()],
            segments: Vec::with_capacity(ssa.values.len() + entries.items.len()),
        };
        for block in graph.nodes().rev() {
            scan.block(ssa, graph, &entries, block);
        }
        scan.segments.reverse();
        let mut lengths = PrimaryMap::with_capacity(graph.len());
        for ops in ssa.blocks.values() {
            let mut clock = 0.0;
            for step in &mut scan.steps[ops.clone()] {
                clock += std::mem::replace(step, clock);
            }
            lengths.push(clock);
        }
        let mut liveness = Self {
            chances: (scan.after_entries.iter())
                .map(|next| match next {
                    Next::Op(op) => (-scan.steps[*op as usize]).exp(),
                    _ => 0.0,
                })
                .collect(),
            entries,
            clock: std::mem::take(&mut scan.steps),
            next_use: vec![f32::INFINITY; ssa.operands.len()],
            segments: Lists::new(ssa.values.len(), &scan.segments),
        };

        let mut at_exit = filled(ssa.values.len(), 0.0);
        for left in (0..if graph.has_loops() { SWEEPS } else { 1 }).rev() {
            for block in graph.nodes().rev() {
                liveness.exits(ssa, graph, block, |value, it| at_exit[value] += it);
                let kept = (-lengths[block]).exp();
                for entry in liveness.entries.range(block) {
                    if scan.after_entries[entry] == Next::LaterBlock {
                        let value = liveness.entries.items[entry];
                        liveness.chances[entry] = kept * at_exit[value];
                    }
                }
                let ops = ssa.ops[ssa.blocks[block].clone()].iter();
                for op in ops.take_while(|_| left == 0) {
                    for operand in op.operands() {
                        let chance = at_exit[ssa.operands[operand].value];
                        liveness.next_use[operand] = match scan.after_operands[operand] {
                            Next::Never => f32::INFINITY,
                            Next::Op(op) => liveness.clock[op as usize],
                            Next::LaterBlock => lengths[block] + distance(chance),
                        };
                    }
                }
                liveness.exits(ssa, graph, block, |value, _| at_exit[value] = 0.0);
            }
        }
        Ok(liveness)
    }

    /// Visits what is live along each edge out of `block`, with that edge's share of its chance.
    fn exits(&self, ssa: &Ssa, graph: &Graph, block: Node, mut visit: impl FnMut(Value, f32)) {
        for edge in &graph.edges[block] {
            for entry in self.entries.range(edge.to) {
                let source = ssa.source(self.entries.items[entry], edge);
                visit(source, edge.probability * self.chances[entry]);
            }
        }
    }

    /// `None` if it is not live on entry to `block`.
    pub fn chance(&self, block: Node, value: Value) -> Option<f32> {
        let position = self.entries[block].binary_search(&value).ok()?;
        Some(self.chances[self.entries.range(block).start + position])
    }
}

/// Walks from each use back to the definition.
fn entries(ssa: &Ssa, graph: &Graph, budget: usize) -> Option<Lists<Node, Value>> {
    let home = |value: Value| match ssa.values[value] {
        Origin::Result(block) | Origin::Constant(block, _) | Origin::Phi(block, _) => Some(block),
        Origin::Unused => None,
    };
    let mut uses = Vec::new();
    for (block, ops) in &ssa.blocks {
        let inputs = ops.clone().flat_map(|op| ssa.inputs(op));
        let from_outside = inputs.filter(|it| ssa.needs(it) && home(it.value) != Some(block));
        uses.extend(from_outside.map(|input| (input.value, block)));
    }
    for (phi, block) in ssa.phis() {
        for edge in graph.edges_into(block) {
            let source = ssa.source(phi, edge);
            uses.extend((ssa.constant(source).is_none()).then_some((source, edge.from)));
        }
    }
    let uses = Lists::new(ssa.values.len(), &uses);
    let (mut found, mut pending) = (Vec::new(), Vec::new());
    let (mut last_found, mut work) = (filled(graph.len(), None), 0);
    for (value, origin) in &ssa.values {
        if let Origin::Phi(block, _) = origin {
            found.push((*block, value));
        }
        pending.extend_from_slice(&uses[value]);
        while let Some(block) = pending.pop() {
            if Some(block) != home(value) && last_found[block].replace(value) != Some(value) {
                found.push((block, value));
                pending.extend(graph.edges_into(block).map(|it| it.from));
                work += graph.incoming[block].len();
            }
        }
        if work > budget {
            return None;
        }
    }
    Some(Lists::new(graph.len(), &found))
}

/// A backward walk over each block.
struct Scan {
    next: PrimaryMap<Value, Next>,
    /// Where each live value's segment ends.
    ends: PrimaryMap<Value, Position>,
    after_operands: Vec<Next>,
    after_entries: Vec<Next>,
    steps: Vec<f32>,
    segments: Vec<(Value, Segment)>,
}

impl Scan {
    /// Returns whether the value was dead.
    fn needs(&mut self, value: Value, next: Next, end: Position) -> bool {
        let was_dead = std::mem::replace(&mut self.next[value], next) == Next::Never;
        if was_dead {
            self.ends[value] = end;
        }
        was_dead
    }

    fn starts(&mut self, value: Value, start: Position) -> Next {
        let next = std::mem::replace(&mut self.next[value], Next::Never);
        let end = match next {
            Next::Never => start + 1,
            _ => self.ends[value],
        };
        self.segments.push((value, (start, end)));
        next
    }

    fn block(&mut self, ssa: &Ssa, graph: &Graph, entries: &Lists<Node, Value>, block: Node) {
        let (span, mut live) = (ssa.span(block), 0);
        for edge in &graph.edges[block] {
            for &value in &entries[edge.to] {
                let source = ssa.source(value, edge);
                if source == value || ssa.constant(source).is_none() {
                    live += usize::from(self.needs(source, Next::LaterBlock, span.end));
                }
            }
        }
        for position in ssa.blocks[block].clone().rev() {
            let op = &ssa.ops[position];
            for output in op.outputs.clone() {
                let next = self.starts(ssa.operands[output].value, writing(position));
                self.after_operands[output] = next;
                live -= usize::from(next != Next::Never);
            }
            self.steps[position] = match op.kind {
                Kind::Pinned { blocked }
                    if live > (ALLOCATABLE & !blocked).count_ones() as usize =>
                {
                    CROWDED_CALL * (blocked.count_ones() as f32 / BLOCKED_BY_CALL).powi(2)
                }
                _ if live >= CAPACITY => CROWDED_STEP,
                _ => STEP,
            };
            for input in op.inputs.clone() {
                self.after_operands[input] = self.next[ssa.operands[input].value];
            }
            for input in ssa.inputs(position).iter().filter(|it| ssa.needs(it)) {
                let here = Next::Op(position as u32);
                live += usize::from(self.needs(input.value, here, clobbering(position)));
            }
        }
        for entry in entries.range(block) {
            self.after_entries[entry] = self.starts(entries.items[entry], span.start);
        }
    }
}
