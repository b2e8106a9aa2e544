//! A function's instructions with values in place of general registers, in static single
//! assignment form.

use std::ops::Range;

use cranelift_codegen::entity::{PrimaryMap, entity_impl};

use super::fields;
use crate::compiler::x86::mir::{Edge, Inst, Node, RESERVED};

/// A set of general registers.
pub type Mask = u16;
/// All but `rsp`, `rbp` and `r15`.
pub const ALLOCATABLE: Mask = !(RESERVED as Mask);
pub const CAPACITY: usize = ALLOCATABLE.count_ones() as usize;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Value(u32);
entity_impl!(Value, "v");

/// What a call leaves in the registers that it clobbers. No correct code reads it.
pub const UNDEFINED: Value = Value(0);

#[derive(Default)]
pub struct Ssa {
    /// Block after block. Each starts with one that does nothing, so that none is empty.
    pub ops: Vec<Op>,
    pub operands: Vec<Operand>,
    pub blocks: PrimaryMap<Node, Range<usize>>,
    pub values: PrimaryMap<Value, Origin>,
    /// The values that a phi chooses from, by the rank of the edge.
    pub arguments: Vec<Value>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Origin {
    Result(Node),
    /// With its bits. It has no slot, and is made again wherever it is needed.
    Constant(Node, u64),
    /// With the position of its first argument.
    Phi(Node, u32),
    /// Nothing names it.
    Unused,
}

pub struct Op {
    pub inst: Option<Inst>,
    pub kind: Kind,
    /// Positions in `operands`.
    pub inputs: Range<usize>,
    pub outputs: Range<usize>,
}

impl Op {
    pub fn operands(&self) -> impl Iterator<Item = usize> + use<> {
        self.inputs.clone().chain(self.outputs.clone())
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// Any registers will do. It has at most one output, which is tied to an input that has the
    /// same field.
    Free,
    /// Every operand has its register, and no other value may stay in `blocked`.
    Pinned { blocked: Mask },
    /// Where its output's life starts. It emits nothing.
    Constant,
}

#[derive(Clone, Copy)]
pub struct Operand {
    pub value: Value,
    pub field: Field,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Field {
    Operand(u8),
    Base,
    Index,
    Pinned(u8),
}

/// Each op takes three positions: it reads, then clobbers, then writes.
pub type Position = u32;

pub fn reading(op: usize) -> Position {
    3 * op as Position
}

pub fn clobbering(op: usize) -> Position {
    reading(op) + 1
}

pub fn writing(op: usize) -> Position {
    reading(op) + 2
}

impl Ssa {
    pub fn inputs(&self, op: usize) -> &[Operand] {
        &self.operands[self.ops[op].inputs.clone()]
    }

    pub fn outputs(&self, op: usize) -> &[Operand] {
        &self.operands[self.ops[op].outputs.clone()]
    }

    pub fn span(&self, block: Node) -> Range<Position> {
        reading(self.blocks[block].start)..reading(self.blocks[block].end)
    }

    pub fn constant(&self, value: Value) -> Option<u64> {
        match self.values[value] {
            Origin::Constant(_, bits) => Some(bits),
            _ => None,
        }
    }

    /// What `value`, which is live at the end of `edge`, is at its start.
    pub fn source(&self, value: Value, edge: &Edge) -> Value {
        match self.values[value] {
            Origin::Phi(block, first) if block == edge.to => {
                self.arguments[(first + edge.rank) as usize]
            }
            _ => value,
        }
    }

    /// With their blocks.
    pub fn phis(&self) -> impl Iterator<Item = (Value, Node)> {
        (self.values.iter()).filter_map(|(value, origin)| match *origin {
            Origin::Phi(block, _) => Some((value, block)),
            _ => None,
        })
    }

    /// The tied input of a free op and the other one, if they may change places.
    pub fn commuting(&self, position: usize) -> Option<[usize; 2]> {
        let op = &self.ops[position];
        if op.kind != Kind::Free || op.inputs.len() != 2 {
            return None;
        }
        let tied = self.tied(position)?;
        fields::commutes(&op.inst.as_ref()?.x86).then(|| [tied, 2 * op.inputs.start + 1 - tied])
    }

    pub fn commute(&mut self, position: usize) {
        let op = &mut self.ops[position];
        if let ([first, second], Some(inst)) = (&mut self.operands[op.inputs.clone()], &mut op.inst)
        {
            std::mem::swap(&mut first.field, &mut second.field);
            // Only a conditional move has one.
            inst.x86.negate_condition_code();
        }
    }

    /// Whether an input must be kept somewhere until its op. A pinned constant is made on the spot.
    pub fn needs(&self, input: &Operand) -> bool {
        !matches!(input.field, Field::Pinned(_)) || self.constant(input.value).is_none()
    }

    /// The input that a free op overwrites, as a position in `operands`.
    pub fn tied(&self, op: usize) -> Option<usize> {
        let field = self.outputs(op).first()?.field;
        (self.ops[op].inputs.clone()).find(|input| self.operands[*input].field == field)
    }
}
