//! Finishes the form: removes the phis that choose nothing, the zero extensions that extend
//! nothing, the copies of the context register, and what is then unused.

use std::ops::Range;

use super::fields;
use super::form::{Form, Kind, Origin, Value};
use super::lift::UNDEFINED;
use crate::compiler::x86::effects::R15;
use crate::compiler::x86::graph::Graph;
use crate::compiler::x86::lists::Lists;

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
    pub form: Form,
    roles: Vec<Role>,
    /// Each value itself, or another that stands for it.
    replacements: Vec<Value>,
    /// With their blocks.
    phis: Vec<(u32, Value)>,
}

impl Draft {
    pub fn with_capacity(ops: usize) -> Self {
        Self {
            form: Form {
                ops: Vec::with_capacity(ops + 16),
                operands: Vec::with_capacity(3 * ops),
                values: Vec::with_capacity(3 * ops),
                ..Form::default()
            },
            roles: Vec::with_capacity(3 * ops),
            replacements: Vec::with_capacity(3 * ops),
            phis: Vec::new(),
        }
    }

    pub fn add(&mut self, origin: Origin, role: Role) -> Value {
        let value = self.roles.len() as Value;
        self.form.values.push(origin);
        self.roles.push(role);
        self.replacements.push(value);
        value
    }

    pub fn make_phi(&mut self, value: Value, block: u32, first_argument: u32) {
        self.form.values[value as usize] = Origin::Phi {
            block,
            first_argument,
        };
        self.phis.push((block, value));
    }

    pub fn replace(&mut self, value: Value, other: Value) {
        self.replacements[value as usize] = other;
        self.form.values[value as usize] = Origin::Unused;
    }

    fn resolve(&mut self, mut value: Value) -> Value {
        loop {
            let next = self.replacements[value as usize];
            if next == value {
                return value;
            }
            self.replacements[value as usize] = self.replacements[next as usize];
            value = next;
        }
    }

    /// Positions in the form's `arguments`. There are none unless `value` is a phi.
    fn arguments(&self, graph: &Graph, value: Value) -> Range<usize> {
        match self.form.values[value as usize] {
            Origin::Phi {
                block,
                first_argument,
            } => {
                let first = first_argument as usize;
                first..first + graph.incoming[block as usize].len()
            }
            _ => 0..0,
        }
    }

    fn argument(&mut self, position: usize) -> Value {
        let value = self.resolve(self.form.arguments[position]);
        self.form.arguments[position] = value;
        value
    }

    /// `None` if the code reads a register that holds nothing, and so is not understood.
    pub fn finish(mut self, graph: &Graph) -> Option<Form> {
        self.phis.sort_unstable();
        self.remove_trivial_phis(graph);
        if self.remove_idle_cycles(graph) {
            self.remove_trivial_phis(graph);
        }
        if self.remove_extensions(graph) {
            self.remove_trivial_phis(graph);
        }
        for op in 0..self.form.ops.len() {
            for input in self.form.ops[op].inputs.clone() {
                self.form.operands[input].value = self.resolve(self.form.operands[input].value);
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
        let mut seen: Vec<Option<Value>> = (0..self.roles.len() as Value).map(Some).collect();
        self.phis
            .iter()
            .for_each(|(_, phi)| seen[*phi as usize] = None);
        for _ in 0..MOST_ROUNDS {
            let mut changed = false;
            for index in 0..self.phis.len() {
                let phi = self.phis[index].1;
                let mut own = seen[phi as usize];
                for position in self.arguments(graph, phi) {
                    own = match (own, seen[self.argument(position) as usize]) {
                        (Some(first), Some(second)) if first != second => Some(phi),
                        (first, second) => first.or(second),
                    };
                }
                changed |= std::mem::replace(&mut seen[phi as usize], own) != own;
            }
            if !changed {
                let (before, mut phis) = (self.phis.len(), std::mem::take(&mut self.phis));
                phis.retain(|&(_, phi)| {
                    let other = seen[phi as usize].filter(|other| *other != phi);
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
        for (value, role) in (0..).zip(&self.roles) {
            match *role {
                Role::Extension(input) => extensions.push((value, input)),
                Role::EarlyExtension(input) => early.push((value, input)),
                _ => {}
            }
        }
        let mut is_extended = vec![false; count];
        let mut pending: Vec<Value> = extensions.iter().map(|it| self.resolve(it.1)).collect();
        let mut users = Vec::new();
        let mut wide = Vec::new();
        while let Some(value) = pending.pop() {
            if std::mem::replace(&mut is_extended[value as usize], true) {
                continue;
            }
            let arguments = self.arguments(graph, value);
            if arguments.is_empty()
                && matches!(self.roles[value as usize], Role::Wide | Role::Context)
            {
                wide.push(value);
            }
            for position in arguments {
                let argument = self.argument(position);
                pending.push(argument);
                users.push((argument, value));
            }
        }
        let (users, mut is_wide) = (Lists::new(count, &users), vec![false; count]);
        while let Some(value) = wide.pop() {
            if !std::mem::replace(&mut is_wide[value as usize], true) {
                wide.extend(&users[value as usize]);
            }
        }
        extensions.retain(|(_, input)| !is_wide[self.resolve(*input) as usize]);
        early.retain(|(value, _)| !is_extended[*value as usize]);
        for (value, input) in extensions.iter().chain(&early) {
            self.replace(*value, *input);
        }
        !extensions.is_empty()
    }

    /// A copy of `r15` equals it up to the next call or write, or the next loop.
    fn read_context_directly(&mut self, graph: &Graph) {
        let Form {
            ops,
            operands,
            blocks,
            ..
        } = &mut self.form;
        let mut copied_in = vec![usize::MAX; self.roles.len()];
        let mut last_stretches = Vec::with_capacity(blocks.len());
        for (block, range) in blocks.iter().enumerate() {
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
                    if copied_in[operands[input].value as usize] == stretch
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
                    && self.roles[output.value as usize] == Role::Context
                {
                    copied_in[output.value as usize] = stretch;
                }
            }
            last_stretches.push(stretch);
        }
    }

    fn remove_unused(mut self, graph: &Graph) -> Option<Form> {
        let is_replaced = |this: &Self, value: Value| this.replacements[value as usize] != value;
        let mut pending = Vec::new();
        for op in 0..self.form.ops.len() {
            let outputs = self.form.outputs(op);
            if !outputs.iter().any(|it| is_replaced(&self, it.value)) {
                pending.extend(self.form.inputs(op).iter().map(|input| input.value));
            }
        }
        let mut is_used = vec![false; self.roles.len()];
        while let Some(value) = pending.pop() {
            if !std::mem::replace(&mut is_used[value as usize], true) {
                for position in self.arguments(graph, value) {
                    pending.push(self.argument(position));
                }
            }
        }
        for (_, phi) in self.phis.iter().filter(|it| !is_used[it.1 as usize]) {
            self.form.values[*phi as usize] = Origin::Unused;
        }
        for position in 0..self.form.ops.len() {
            let op = &self.form.ops[position];
            let is_idle = self.form.outputs(position).first().is_some_and(|output| {
                let value = output.value as usize;
                is_replaced(&self, output.value)
                    || !is_used[value]
                        && (op.kind == Kind::Constant || self.roles[value] == Role::Context)
            });
            if is_idle {
                let op = &mut self.form.ops[position];
                (op.inst, op.kind, op.inputs, op.outputs) = (None, Kind::Free, 0..0, 0..0);
            }
        }
        self.compact();
        (!is_used[UNDEFINED as usize]).then_some(self.form)
    }

    /// Drops the ops that do nothing, but for the first of each block.
    fn compact(&mut self) {
        let Form { ops, blocks, .. } = &mut self.form;
        let mut kept = 0;
        for range in blocks {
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
