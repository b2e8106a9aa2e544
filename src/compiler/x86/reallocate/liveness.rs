//! Where each value is live, and how soon it is needed.
//!
//! *Distance* is the negative logarithm of the chance that a value, if it stays in a register, is
//! still there at its next use. It grows fastest where registers are short, and at a branch the
//! chances are averaged, so a use in cold code or after a loop is far away.

use super::form::{
    ALLOCATABLE, CAPACITY, Form, Kind, Origin, Position, Value, clobbering, writing,
};
use crate::compiler::x86::graph::Graph;
use crate::compiler::x86::lists::Lists;

const STEP: f32 = 0.002;
const CROWDED_STEP: f32 = 0.03;
/// Over a call that more values outlive than it preserves.
const CROWDED_CALL: f32 = 0.9;
/// Chances travel round this many loops.
const SWEEPS: usize = 3;

/// From a position up to, but without, another.
pub type Segment = (Position, Position);

pub struct Liveness {
    /// What is live on entry to each block, its phis included, in ascending order.
    pub entries: Lists<Value>,
    /// Beside `entries.items`.
    pub chances: Vec<f32>,
    /// Each op's distance from the start of its block.
    pub clock: Vec<f32>,
    /// For each operand, the clock at its value's next use, or infinity.
    pub next_use: Vec<f32>,
    /// By value, in ascending order.
    pub segments: Lists<Segment>,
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
    pub fn new(form: &Form, graph: &Graph, budget: usize) -> Option<Self> {
        let entries = entries(form, graph, budget)?;
        let mut scan = Scan {
            next: vec![Next::Never; form.values.len()],
            ends: vec![0; form.values.len()],
            after_operands: vec![Next::Never; form.operands.len()],
            after_entries: vec![Next::Never; entries.items.len()],
            steps: vec![0.0; form.ops.len()],
            segments: Vec::with_capacity(form.values.len() + entries.items.len()),
        };
        for block in (0..graph.len()).rev() {
            scan.block(form, graph, &entries, block);
        }
        scan.segments.reverse();
        let mut lengths = Vec::with_capacity(graph.len());
        for ops in &form.blocks {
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
            next_use: vec![f32::INFINITY; form.operands.len()],
            segments: Lists::new(form.values.len(), &scan.segments),
        };

        let mut at_exit = vec![0.0; form.values.len()];
        for left in (0..if graph.has_loops() { SWEEPS } else { 1 }).rev() {
            for block in (0..graph.len()).rev() {
                liveness.for_each_exit(form, graph, block, |value, it| at_exit[value] += it);
                let kept = (-lengths[block]).exp();
                for entry in liveness.entries.range(block) {
                    if scan.after_entries[entry] == Next::LaterBlock {
                        let value = liveness.entries.items[entry];
                        liveness.chances[entry] = kept * at_exit[value as usize];
                    }
                }
                for op in form.ops[form.blocks[block].clone()]
                    .iter()
                    .filter(|_| left == 0)
                {
                    for operand in op.inputs.clone().chain(op.outputs.clone()) {
                        let chance = at_exit[form.operands[operand].value as usize];
                        liveness.next_use[operand] = match scan.after_operands[operand] {
                            Next::Never => f32::INFINITY,
                            Next::Op(op) => liveness.clock[op as usize],
                            Next::LaterBlock => lengths[block] + distance(chance),
                        };
                    }
                }
                liveness.for_each_exit(form, graph, block, |value, _| at_exit[value] = 0.0);
            }
        }
        Some(liveness)
    }

    /// Visits what is live along each edge out of `block`, with that edge's share of its chance.
    fn for_each_exit(
        &self,
        form: &Form,
        graph: &Graph,
        block: usize,
        mut visit: impl FnMut(usize, f32),
    ) {
        for edge in graph.edges_from(block) {
            for entry in self.entries.range(edge.to) {
                let source = form.source(self.entries.items[entry], edge);
                visit(source as usize, edge.probability * self.chances[entry]);
            }
        }
    }

    /// `None` if it is not live on entry to `block`.
    pub fn chance(&self, block: usize, value: Value) -> Option<f32> {
        let position = self.entries[block].binary_search(&value).ok()?;
        Some(self.chances[self.entries.range(block).start + position])
    }
}

/// Walks from each use back to the definition.
fn entries(form: &Form, graph: &Graph, budget: usize) -> Option<Lists<Value>> {
    let home = |value: Value| match form.values[value as usize] {
        Origin::Result { block } | Origin::Constant { block, .. } | Origin::Phi { block, .. } => {
            block
        }
        Origin::Unused => u32::MAX,
    };
    let mut uses = Vec::new();
    for (block, ops) in (0..).zip(&form.blocks) {
        let inputs = ops.clone().flat_map(|op| form.inputs(op));
        let from_outside = inputs.filter(|it| form.needs(it) && home(it.value) != block);
        uses.extend(from_outside.map(|input| (input.value, block)));
    }
    for (phi, block) in form.phis() {
        for edge in graph.edges_into(block) {
            let source = form.source(phi, edge);
            uses.extend((form.constant(source).is_none()).then_some((source, edge.from as u32)));
        }
    }
    let uses = Lists::new(form.values.len(), &uses);
    let (mut found, mut pending) = (Vec::new(), Vec::new());
    let (mut last_found, mut work) = (vec![Value::MAX; graph.len()], 0);
    for (value, origin) in (0..).zip(&form.values) {
        if let Origin::Phi { block, .. } = origin {
            found.push((*block, value));
        }
        pending.extend_from_slice(&uses[value as usize]);
        while let Some(block) = pending.pop() {
            if block != home(value)
                && std::mem::replace(&mut last_found[block as usize], value) != value
            {
                found.push((block, value));
                pending.extend(graph.edges_into(block as usize).map(|it| it.from as u32));
                work += graph.incoming[block as usize].len();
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
    next: Vec<Next>,
    /// Where each live value's segment ends.
    ends: Vec<Position>,
    after_operands: Vec<Next>,
    after_entries: Vec<Next>,
    steps: Vec<f32>,
    segments: Vec<(Value, Segment)>,
}

impl Scan {
    /// Returns whether the value was dead.
    fn needs(&mut self, value: Value, next: Next, end: Position) -> bool {
        let was_dead = std::mem::replace(&mut self.next[value as usize], next) == Next::Never;
        if was_dead {
            self.ends[value as usize] = end;
        }
        was_dead
    }

    fn starts(&mut self, value: Value, start: Position) -> Next {
        let next = std::mem::replace(&mut self.next[value as usize], Next::Never);
        let end = match next {
            Next::Never => start + 1,
            _ => self.ends[value as usize],
        };
        self.segments.push((value, (start, end)));
        next
    }

    fn block(&mut self, form: &Form, graph: &Graph, entries: &Lists<Value>, block: usize) {
        let (span, mut live) = (form.span(block), 0);
        for edge in graph.edges_from(block) {
            for &value in &entries[edge.to] {
                let source = form.source(value, edge);
                if source == value || form.constant(source).is_none() {
                    live += usize::from(self.needs(source, Next::LaterBlock, span.end));
                }
            }
        }
        for position in form.blocks[block].clone().rev() {
            let op = &form.ops[position];
            for output in op.outputs.clone() {
                let next = self.starts(form.operands[output].value, writing(position));
                self.after_operands[output] = next;
                live -= usize::from(next != Next::Never);
            }
            self.steps[position] = match op.kind {
                Kind::Pinned { blocked }
                    if live > (ALLOCATABLE & !blocked).count_ones() as usize =>
                {
                    CROWDED_CALL * (blocked.count_ones() as f32 / 9.0).powi(2)
                }
                _ if live >= CAPACITY => CROWDED_STEP,
                _ => STEP,
            };
            for input in op.inputs.clone() {
                self.after_operands[input] = self.next[form.operands[input].value as usize];
            }
            for input in form.inputs(position).iter().filter(|it| form.needs(it)) {
                let here = Next::Op(position as u32);
                live += usize::from(self.needs(input.value, here, clobbering(position)));
            }
        }
        for entry in entries.range(block) {
            self.after_entries[entry] = self.starts(entries.items[entry], span.start);
        }
    }
}
