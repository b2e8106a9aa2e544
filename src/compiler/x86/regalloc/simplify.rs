//! Finishes the lifted code: removes the phis that choose nothing, the zero extensions that extend
//! nothing, the copies of the context register, and what is then unused.

use std::ops::Range;

use cranelift_codegen::entity::PrimaryMap;

use super::fields;
use super::ssa::{Kind, Origin, Ssa, UNDEFINED, Value};
use crate::compiler::ir::planted::Bug;
use crate::compiler::lower::Fallback;
use crate::compiler::x86::mir::{Graph, Lists, Node, R15, filled};

/// Each round removes the phis that the one before has exposed. Any that remain only cost moves.
const MOST_ROUNDS: usize = 12;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Wide,
    /// Its upper half is zero.
    Narrow,
    /// The lower half of another value.
    Extension(Value),
    /// The same, of a parameter or result whose upper half is of no use. It is optional.
    EarlyExtension(Value),
    /// A copy of `r15`.
    Context,
}

impl Role {
    pub fn of_result(is_narrow: bool) -> Self {
        if is_narrow { Self::Narrow } else { Self::Wide }
    }
}

pub struct Draft {
    pub ssa: Ssa,
    roles: PrimaryMap<Value, Role>,
    /// Each value itself, or another that stands for it.
    replacements: PrimaryMap<Value, Value>,
    /// With their blocks.
    phis: Vec<(Node, Value)>,
}

impl Draft {
    pub fn with_capacity(ops: usize) -> Self {
        Self {
            ssa: Ssa {
                ops: Vec::with_capacity(ops + 16),
                operands: Vec::with_capacity(3 * ops),
                values: PrimaryMap::with_capacity(3 * ops),
                ..Ssa::default()
            },
            roles: PrimaryMap::with_capacity(3 * ops),
            replacements: PrimaryMap::with_capacity(3 * ops),
            phis: Vec::new(),
        }
    }

    pub fn add(&mut self, origin: Origin, role: Role) -> Value {
        self.roles.push(role);
        self.replacements.push(self.ssa.values.push(origin))
    }

    pub fn make_phi(&mut self, value: Value, block: Node, first_argument: u32) {
        self.ssa.values[value] = Origin::Phi(block, first_argument);
        self.phis.push((block, value));
    }

    pub fn replace(&mut self, value: Value, other: Value) {
        self.replacements[value] = other;
        self.ssa.values[value] = Origin::Unused;
    }

    fn resolve(&mut self, mut value: Value) -> Value {
        loop {
            let next = self.replacements[value];
            if next == value {
                return value;
            }
            self.replacements[value] = self.replacements[next];
            value = next;
        }
    }

    /// Positions in `ssa.arguments`. There are none unless `value` is a phi.
    fn arguments(&self, graph: &Graph, value: Value) -> Range<usize> {
        match self.ssa.values[value] {
            Origin::Phi(block, first_argument) => {
                let first = first_argument as usize;
                first..first + graph.incoming[block].len()
            }
            _ => 0..0,
        }
    }

    fn argument(&mut self, position: usize) -> Value {
        let value = self.resolve(self.ssa.arguments[position]);
        self.ssa.arguments[position] = value;
        value
    }

    pub fn finish(mut self, graph: &Graph) -> Result<Ssa, Fallback> {
        self.phis.sort_unstable();
        self.remove_trivial_phis(graph);
        if self.remove_idle_cycles(graph) {
            self.remove_trivial_phis(graph);
        }
        if self.remove_extensions(graph) {
            self.remove_trivial_phis(graph);
        }
        for op in 0..self.ssa.ops.len() {
            for input in self.ssa.ops[op].inputs.clone() {
                self.ssa.operands[input].value = self.resolve(self.ssa.operands[input].value);
            }
        }
        self.read_context_directly(graph);
        self.remove_unused(graph)
    }

    fn remove_trivial_phis(&mut self, graph: &Graph) {
        let mut phis = std::mem::take(&mut self.phis);
        for _ in 0..MOST_ROUNDS {
            let before = phis.len();
            phis.retain(|&(_, phi)| {
                let mut only = None;
                for position in self.arguments(graph, phi) {
                    let argument = self.argument(position);
                    if argument != phi && only.replace(argument).is_some_and(|it| it != argument) {
                        return true;
                    }
                }
                self.replace(phi, only.unwrap_or(UNDEFINED));
                false
            });
            if phis.len() == before {
                break;
            }
        }
        self.phis = phis;
    }

    /// In a loop with several entries, phis can pass one value among themselves. Returns whether
    /// it removed any.
    fn remove_idle_cycles(&mut self, graph: &Graph) -> bool {
        if graph.is_reducible {
            return false;
        }
        // What each phi has been seen to get: nothing yet, one value, or, as itself, several.
        let mut seen: PrimaryMap<Value, _> = self.roles.keys().map(Some).collect();
        self.phis.iter().for_each(|(_, phi)| seen[*phi] = None);
        for _ in 0..MOST_ROUNDS {
            let mut changed = false;
            for index in 0..self.phis.len() {
                let phi = self.phis[index].1;
                let mut own = seen[phi];
                for position in self.arguments(graph, phi) {
                    own = match (own, seen[self.argument(position)]) {
                        (Some(first), Some(second)) if first != second => Some(phi),
                        (first, second) => first.or(second),
                    };
                }
                changed |= std::mem::replace(&mut seen[phi], own) != own;
            }
            if !changed {
                let (before, mut phis) = (self.phis.len(), std::mem::take(&mut self.phis));
                phis.retain(|&(_, phi)| {
                    let other = seen[phi].filter(|other| *other != phi);
                    other.inspect(|other| self.replace(phi, *other)).is_none()
                });
                self.phis = phis;
                return self.phis.len() < before;
            }
        }
        false
    }

    /// Returns whether it removed any.
    fn remove_extensions(&mut self, graph: &Graph) -> bool {
        let count = self.roles.len();
        let (mut extensions, mut early) = (Vec::new(), Vec::new());
        for (value, role) in &self.roles {
            match *role {
                Role::Extension(input) => extensions.push((value, input)),
                Role::EarlyExtension(input) => early.push((value, input)),
                _ => {}
            }
        }
        let mut is_extended = filled(count, false);
        let mut pending: Vec<Value> = extensions.iter().map(|it| self.resolve(it.1)).collect();
        let mut users = Vec::new();
        let mut wide = Vec::new();
        while let Some(value) = pending.pop() {
            if std::mem::replace(&mut is_extended[value], true) {
                continue;
            }
            let arguments = self.arguments(graph, value);
            if arguments.is_empty() && matches!(self.roles[value], Role::Wide | Role::Context) {
                wide.push(value);
            }
            for position in arguments {
                let argument = self.argument(position);
                pending.push(argument);
                users.push((argument, value));
            }
        }
        let (users, mut is_wide) = (Lists::new(count, &users), filled(count, false));
        while let Some(value) = wide.pop() {
            if !std::mem::replace(&mut is_wide[value], true) {
                wide.extend(&users[value]);
            }
        }
        extensions.retain(|(_, input)| {
            !is_wide[self.resolve(*input)] || Bug::ExtensionsAreIdle.is_planted()
        });
        early.retain(|(value, _)| !is_extended[*value]);
        for (value, input) in extensions.iter().chain(&early) {
            self.replace(*value, *input);
        }
        !extensions.is_empty()
    }

    /// A copy of `r15` equals it up to the next call or write, or the next loop.
    fn read_context_directly(&mut self, graph: &Graph) {
        let (ops, operands) = (&mut self.ssa.ops, &mut self.ssa.operands);
        let mut copied_in = filled(self.roles.len(), usize::MAX);
        let mut last_stretches = PrimaryMap::with_capacity(graph.len());
        for (block, range) in &self.ssa.blocks {
            // A stretch is named by its first op.
            let mut earlier =
                (graph.edges_into(block)).map(|edge| last_stretches.get(edge.from).copied());
            let first = earlier.next().flatten();
            let mut stretch = first
                .filter(|_| earlier.all(|it| it == first))
                .unwrap_or(range.start);
            for position in range.clone() {
                let op = &mut ops[position];
                let Some(inst) = &mut op.inst else { continue };
                let output = operands[op.outputs.clone()].first().copied();
                for input in op.inputs.clone().filter(|_| op.kind == Kind::Free) {
                    let field = operands[input].field;
                    if copied_in[operands[input].value] == stretch
                        && output.is_none_or(|output| output.field != field)
                    {
                        fields::set_register(&mut inst.x86, field, R15);
                        operands.swap(op.inputs.start, input);
                        op.inputs.start += 1;
                    }
                }
                if inst.effects.changes & 1 << R15 != 0 {
                    stretch = position;
                }
                if let Some(output) = output
                    && self.roles[output.value] == Role::Context
                {
                    copied_in[output.value] = stretch;
                }
            }
            last_stretches.push(stretch);
        }
    }

    fn remove_unused(mut self, graph: &Graph) -> Result<Ssa, Fallback> {
        let is_replaced = |this: &Self, value: Value| this.replacements[value] != value;
        let mut pending = Vec::new();
        for op in 0..self.ssa.ops.len() {
            let outputs = self.ssa.outputs(op);
            if !outputs.iter().any(|it| is_replaced(&self, it.value)) {
                pending.extend(self.ssa.inputs(op).iter().map(|input| input.value));
            }
        }
        let mut is_used = filled(self.roles.len(), false);
        while let Some(value) = pending.pop() {
            if !std::mem::replace(&mut is_used[value], true) {
                for position in self.arguments(graph, value) {
                    pending.push(self.argument(position));
                }
            }
        }
        for (_, phi) in self.phis.iter().filter(|it| !is_used[it.1]) {
            self.ssa.values[*phi] = Origin::Unused;
        }
        for position in 0..self.ssa.ops.len() {
            let op = &self.ssa.ops[position];
            let is_idle = self.ssa.outputs(position).first().is_some_and(|output| {
                let value = output.value;
                is_replaced(&self, output.value)
                    || !is_used[value]
                        && (op.kind == Kind::Constant || self.roles[value] == Role::Context)
            });
            if is_idle {
                let op = &mut self.ssa.ops[position];
                (op.inst, op.kind, op.inputs, op.outputs) = (None, Kind::Free, 0..0, 0..0);
            }
        }
        self.compact();
        match is_used[UNDEFINED] {
            true => Err(Fallback::ReallocateUndefinedRead),
            false => Ok(self.ssa),
        }
    }

    /// Drops the ops that do nothing, but for the first of each block.
    fn compact(&mut self) {
        let Ssa { ops, blocks, .. } = &mut self.ssa;
        let mut kept = 0;
        for range in blocks.values_mut() {
            let first = kept;
            for position in range.clone() {
                let op = &ops[position];
                if position == range.start || op.inst.is_some() || !op.outputs.is_empty() {
                    ops.swap(kept, position);
                    kept += 1;
                }
            }
            *range = first..kept;
        }
        ops.truncate(kept);
    }
}
