//! Takes the registers out of a function again. Copies, spills and reloads only pass a value on,
//! so they disappear, and so do the prologue and the epilogue.

use cranelift_codegen::entity::PrimaryMap;
use iced_x86::{Code, Instruction, Register::EAX};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::fields::{self, Fields, Places, SAME_PLACES};
use super::frame::Frame;
use super::simplify::{Draft, Role};
use super::ssa::*;
use crate::compiler::lower::Fallback::{self, ReallocateStackUse, ReallocateTooManyLive};
use crate::compiler::x86::mir::convention::{CALLEE_SAVED, Passed};
use crate::compiler::x86::mir::*;

/// A register's number, or 16 more than a word of the frame.
type Location = u32;
/// An exception arrives in `rax` and `rdx`.
const PAYLOAD: Mask = 0b101;

/// What each block leaves where, as far as that has been asked.
struct Exits {
    registers: PrimaryMap<Node, [Option<Value>; 16]>,
    slots: FxHashMap<(Node, Location), Option<Value>>,
}

impl Exits {
    fn at(&mut self, block: Node, location: Location) -> &mut Option<Value> {
        match self.registers[block].get_mut(location as usize) {
            Some(register) => register,
            None => self.slots.entry((block, location)).or_default(),
        }
    }
}

struct Lifter<'a> {
    body: &'a mut Body,
    frame: &'a Frame,
    draft: Draft,
    block: Node,
    /// What the current block has read or written so far.
    current: Vec<Option<Value>>,
    touched: Vec<Location>,
    exits: Exits,
    /// By word of the frame, what its only spill has put there. That dominates every reload, so
    /// no phi is needed.
    constant_slots: Vec<Option<Value>>,
    /// Values that stand for what a location holds on entry to a block.
    unresolved: Vec<(Value, Node, Location)>,
}

/// `budget` bounds the work, which grows with blocks times live values.
pub fn lift(body: &mut Body, graph: &Graph, frame: &Frame, budget: usize) -> Result<Ssa, Fallback> {
    let size = body.instruction_count() + graph.len();
    let mut lifter = Lifter {
        body,
        frame,
        draft: Draft::with_capacity(size),
        block: Node::ENTRY,
        current: vec![None; 16 + frame.old_words()],
        touched: Vec::new(),
        exits: Exits {
            registers: filled(graph.len(), [None; 16]),
            slots: FxHashMap::with_capacity_and_hasher(2 * graph.len(), Default::default()),
        },
        constant_slots: vec![None; frame.old_words()],
        unresolved: Vec::new(),
    };
    lifter.draft.add(Origin::Unused, Role::Wide);
    for block in graph.nodes() {
        let insts = std::mem::take(&mut lifter.body.blocks[graph.blocks[block]].insts);
        let lifted = lifter.lift_block(graph, block, &insts);
        lifter.body.blocks[graph.blocks[block]].insts = insts;
        lifted.ok_or(ReallocateStackUse)?;
    }
    lifter.connect(graph, budget).ok_or(ReallocateTooManyLive)?;
    lifter.draft.finish(graph)
}

impl Lifter<'_> {
    /// `None` if the stack pointer moves in a way that is not known.
    fn lift_block(&mut self, graph: &Graph, block: Node, mut insts: &[Inst]) -> Option<()> {
        self.block = block;
        let (id, first) = (graph.blocks[block], self.draft.ssa.ops.len());
        self.add_op(None, Kind::Free, &[], &[]);
        let catches = |from: Node| graph.landings[from] == Some(block);
        if block == Node::ENTRY {
            insts = stack::without_prologue(insts, self.body.frame_bytes)?;
            let parameters = self.body.parameters;
            let arriving = parameters.registers | CALLEE_SAVED as Mask;
            self.pin(None, &SAME_PLACES, 0, ALLOCATABLE, arriving);
            self.extend_early(parameters);
        } else if graph.only_predecessor(block).is_some_and(catches) {
            self.pin(None, &SAME_PLACES, 0, ALLOCATABLE, PAYLOAD);
        }
        let mut leaving = None;
        if let (Exit::Stop, [rest @ .., last]) = (self.body.blocks[id].exit, insts)
            && last.effects.is_transfer
        {
            insts = stack::without_epilogue(rest, self.body.frame_bytes)?;
            leaving = Some(last);
        }
        let mut insts = insts.iter().chain(leaving).peekable();
        while let Some(inst) = insts.next() {
            self.lift_instruction(*inst)?;
            // A call that may be caught ends its block.
            let may_follow = |next: &&Inst| !stack::regrows_arguments(&next.x86);
            if let Some(results) = inst.effects.results
                && insts.peek().is_some_and(may_follow)
            {
                self.extend_early(results);
            }
        }
        for location in self.touched.drain(..) {
            *self.exits.at(self.block, location) = self.current[location as usize].take();
        }
        let Ssa { blocks, ops, .. } = &mut self.draft.ssa;
        blocks.push(first..ops.len());
        Some(())
    }

    fn lift_instruction(&mut self, mut inst: Inst) -> Option<()> {
        let is_ours = |register: u8| register < 16 && ALLOCATABLE & 1 << register != 0;
        let block = self.block;
        if let Some(moved) = self.frame.slot_move(&inst.x86) {
            let (register, slot) = (moved.register.into(), 16 + moved.word);
            match (moved.is_store, self.constant_slots[moved.word as usize]) {
                (true, _) if self.frame.is_written_once(moved.word) => {
                    self.constant_slots[moved.word as usize] = Some(self.read(register))
                }
                (true, _) => self.copy(slot, register),
                (false, Some(value)) => self.write(register, value),
                (false, None) => self.copy(register, slot),
            }
            return Some(());
        }
        let are_equal = |first: u8, second: u8| self.read(first.into()) == self.read(second.into());
        if let Some((register, bits)) = fields::constant(&inst.x86, are_equal) {
            let role = Role::of_result(bits <= u32::MAX.into());
            let value = self.draft.add(Origin::Constant(block, bits), role);
            self.add_op(None, Kind::Constant, &[], &[(Field::Operand(0), value)]);
            self.write(register.into(), value);
            return Some(());
        }
        let effects = inst.effects;
        let role = match effects.moves {
            Move::Copy { to, from } if is_ours(to) && is_ours(from) => {
                self.copy(to.into(), from.into());
                return Some(());
            }
            Move::Copy { from: R15, .. } => Role::Context,
            Move::Extend { from, .. } if is_ours(from) => Role::Extension(self.read(from.into())),
            _ => Role::of_result(narrow_result(&inst.x86).is_some()),
        };
        if effects.changes & (1 << RSP | 1 << RBP) != 0
            && !effects.is_transfer
            && !stack::regrows_arguments(&inst.x86)
        {
            return None;
        }
        inst.x86 = fields::most_general(inst.x86);
        let Some(Fields { inputs, output }) = fields::free_fields(&inst) else {
            let changes = effects.changes as Mask & ALLOCATABLE;
            let outputs = effects.results.map_or(changes, |results| results.registers);
            let places = fields::avoid_callee_saved(&mut inst);
            self.pin(Some(inst), &places, effects.reads as Mask, changes, outputs);
            return Some(());
        };
        let inputs: SmallVec<[_; 4]> = (inputs.into_iter())
            .map(|(field, register)| (field, self.read(register.into())))
            .collect();
        let output = output.map(|(field, register)| {
            let value = self.draft.add(Origin::Result(block), role);
            self.write(register.into(), value);
            (field, value)
        });
        self.add_op(Some(inst), Kind::Free, &inputs, output.as_slice());
        Some(())
    }

    /// The masks are of the original's registers, and `places` has the new one for each.
    fn pin(
        &mut self,
        inst: Option<Inst>,
        places: &Places,
        reads: Mask,
        changes: Mask,
        results: Mask,
    ) {
        let (block, reads) = (self.block, reads & ALLOCATABLE);
        let place = |register: u8| places[usize::from(register)];
        let inputs: SmallVec<[_; 12]> = members(reads)
            .map(|register| (Field::Pinned(place(register)), self.read(register.into())))
            .collect();
        members(changes).for_each(|register| self.write(register.into(), UNDEFINED));
        let outputs: SmallVec<[_; 12]> = members(results)
            .map(|register| {
                let value = self.draft.add(Origin::Result(block), Role::Wide);
                self.write(register.into(), value);
                (Field::Pinned(place(register)), value)
            })
            .collect();
        let blocked = members(reads | changes).fold(0, |all, it| all | 1 << place(it));
        self.add_op(inst, Kind::Pinned { blocked }, &inputs, &outputs);
    }

    /// The upper half of a 32-bit parameter or result means nothing. If it is extended anywhere,
    /// doing so at once for all its users keeps one value alive instead of two.
    fn extend_early(&mut self, passed: Passed) {
        let block = self.block;
        for register in members(passed.only_32_bits) {
            let input = self.read(register.into());
            let value = self
                .draft
                .add(Origin::Result(block), Role::EarlyExtension(input));
            self.write(register.into(), value);
            let x86 = Instruction::with2(Code::Mov_r32_rm32, EAX, EAX).expect("the operands fit");
            let inst = self.body.machine.inst(x86);
            let (input, output) = ((Field::Operand(1), input), (Field::Operand(0), value));
            self.add_op(Some(inst), Kind::Free, &[input], &[output]);
        }
    }

    fn add_op(
        &mut self,
        inst: Option<Inst>,
        kind: Kind,
        inputs: &[(Field, Value)],
        outputs: &[(Field, Value)],
    ) {
        let Ssa { ops, operands, .. } = &mut self.draft.ssa;
        let [inputs, outputs] = [inputs, outputs].map(|list| {
            operands.extend(list.iter().map(|&(field, value)| Operand { value, field }));
            operands.len() - list.len()..operands.len()
        });
        ops.push(Op {
            inst,
            kind,
            inputs,
            outputs,
        });
    }

    fn copy(&mut self, to: Location, from: Location) {
        let value = self.read(from);
        self.write(to, value);
    }

    fn write(&mut self, location: Location, value: Value) {
        if self.current[location as usize].replace(value).is_none() {
            self.touched.push(location);
        }
    }

    fn read(&mut self, location: Location) -> Value {
        self.current[location as usize].unwrap_or_else(|| {
            let value = self.draft.add(Origin::Unused, Role::Wide);
            self.unresolved.push((value, self.block, location));
            self.write(location, value);
            value
        })
    }

    /// Follows each read that its block does not answer back through the predecessors.
    fn connect(&mut self, graph: &Graph, budget: usize) -> Option<()> {
        while let Some((value, block, location)) = self.unresolved.pop() {
            let first_argument = self.draft.ssa.arguments.len();
            for edge in graph.edges_into(block) {
                let argument = *self.exits.at(edge.from, location).get_or_insert_with(|| {
                    let value = self.draft.add(Origin::Unused, Role::Wide);
                    self.unresolved.push((value, edge.from, location));
                    value
                });
                self.draft.ssa.arguments.push(argument);
            }
            match self.draft.ssa.arguments[first_argument..] {
                [] => self.draft.replace(value, UNDEFINED),
                [only] => {
                    self.draft.ssa.arguments.pop();
                    self.draft.replace(value, only);
                }
                _ => self.draft.make_phi(value, block, first_argument as u32),
            }
            if self.draft.ssa.values.len() + self.draft.ssa.arguments.len() > budget {
                return None;
            }
        }
        Some(())
    }
}
