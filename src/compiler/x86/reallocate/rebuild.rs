//! Turns the steps into instructions, and puts them back into the blocks.

use iced_x86::{Code, Instruction, MemoryOperand, Register};

use super::assign::Assignment;
use super::form::{Form, Kind};
use super::moves::{Place, Step};
use super::{fields, frame};
use crate::compiler::x86::body::{Block, BlockId, Body, Exit, Inst};
use crate::compiler::x86::effects::{Machine, renumber};
use crate::compiler::x86::graph::Graph;

struct Writer<'a> {
    form: &'a Form,
    assignment: &'a Assignment,
    frame_bytes: u32,
}

pub fn rebuild(
    body: &mut Body,
    graph: &Graph,
    form: &Form,
    assignment: &Assignment,
    frame_bytes: u32,
) {
    let writer = Writer {
        form,
        assignment,
        frame_bytes,
    };
    body.frame_bytes = frame_bytes;
    body.machine.end_spill_area(frame_bytes.into());
    let edge_steps = |edge: usize| &assignment.steps[assignment.edges[edge].clone()];
    // Of the blocks that are added.
    let mut sources = Vec::new();
    for (position, &id) in graph.blocks.iter().enumerate() {
        let mut insts = std::mem::take(&mut body.blocks[id].insts);
        insts.clear();
        let machine = &mut body.machine;
        if position == 0 {
            insts.extend(frame::prologue(frame_bytes).map(|x86| machine.inst(x86)));
        }
        if let [edge] = graph.incoming[position] {
            writer.write(edge_steps(edge as usize), false, machine, &mut insts);
        }
        let steps = &assignment.steps[assignment.blocks[position].clone()];
        let (exit, handler) = (body.blocks[id].exit, body.blocks[id].handler);
        writer.write(steps, exit == Exit::Stop, machine, &mut insts);
        for edge in graph.outgoing(position) {
            let (to, steps) = (graph.edges[edge].to, edge_steps(edge));
            if steps.is_empty() || graph.only_predecessor(to).is_some() {
                continue;
            }
            if matches!(exit, Exit::Jump(_)) && handler.is_none() {
                writer.write(steps, false, &mut body.machine, &mut insts);
                continue;
            }
            let to = graph.blocks[to];
            let mut between = Block::jump(to, body.blocks[id].is_cold || body.blocks[to].is_cold);
            writer.write(steps, false, &mut body.machine, &mut between.insts);
            sources.push(id);
            body.blocks.push(between);
            body.redirect(id, to, body.blocks.len() - 1);
        }
        body.blocks[id].insts = insts;
    }

    place(body, &sources);
}

/// Puts each new block after its source, as Cranelift does with its own.
fn place(body: &mut Body, sources: &[BlockId]) {
    let old = body.blocks.len() - sources.len();
    let mut order: Vec<BlockId> = (0..body.blocks.len()).collect();
    order.sort_by_key(|block| block.checked_sub(old).map_or(*block, |new| sources[new]));
    body.reorder(&order);
}

fn wide(register: u8) -> Register {
    renumber(Register::RAX, register)
}

fn slot(offset: u32) -> MemoryOperand {
    MemoryOperand::with_base_displ(Register::RSP, offset.into())
}

fn move_instructions(to: Place, from: Place) -> impl Iterator<Item = Instruction> {
    use {Code::*, Place::*};
    let one = |x86| [Some(x86), None];
    let instructions = match (to, from) {
        (Register(to), Register(from)) => {
            one(Instruction::with2(Mov_r64_rm64, wide(to), wide(from)))
        }
        (Register(to), Slot(from)) => one(Instruction::with2(Mov_r64_rm64, wide(to), slot(from))),
        (Slot(to), Register(from)) => one(Instruction::with2(Mov_rm64_r64, slot(to), wide(from))),
        // Both address their slot by the stack pointer as it is outside the pair.
        (Slot(to), Slot(from)) => [
            Some(Instruction::with1(Push_rm64, slot(from))),
            Some(Instruction::with1(Pop_rm64, slot(to))),
        ],
        (Register(to), Constant(bits)) => {
            one(match (u32::try_from(bits), i32::try_from(bits as i64)) {
                (Ok(low), _) => Instruction::with2(Mov_r32_imm32, wide(to).full_register32(), low),
                (_, Ok(signed)) => Instruction::with2(Mov_rm64_imm32, wide(to), signed),
                _ => Instruction::with2(Mov_r64_imm64, wide(to), bits),
            })
        }
        (Slot(to), Constant(bits)) => match i32::try_from(bits as i64) {
            Ok(signed) => one(Instruction::with2(Mov_rm64_imm32, slot(to), signed)),
            Err(_) => [(to, bits as u32), (to + 4, (bits >> 32) as u32)]
                .map(|(to, half)| Some(Instruction::with2(Mov_rm32_imm32, slot(to), half))),
        },
        (Constant(_), _) => unreachable!("a constant is only a source"),
    };
    (instructions.into_iter().flatten()).map(|x86| x86.expect("the operands fit"))
}

impl Writer<'_> {
    /// If the steps `stop` with a transfer, that leaves the function.
    fn write(&self, steps: &[Step], stop: bool, machine: &mut Machine, insts: &mut Vec<Inst>) {
        for (position, step) in steps.iter().enumerate() {
            match *step {
                Step::Move { to, from } => {
                    insts.extend(move_instructions(to, from).map(|x86| machine.inst(x86)));
                }
                Step::Swap(first, second) => {
                    let x86 = Instruction::with2(Code::Xchg_rm64_r64, wide(first), wide(second));
                    insts.push(machine.inst(x86.expect("the operands fit")));
                }
                Step::Op(op) => {
                    let Some(inst) = self.instruction(op, machine) else {
                        continue;
                    };
                    if stop && inst.effects.is_transfer && position + 1 == steps.len() {
                        insts
                            .extend(frame::epilogue(self.frame_bytes).map(|x86| machine.inst(x86)));
                    }
                    insts.push(inst);
                }
            }
        }
    }

    fn instruction(&self, position: usize, machine: &mut Machine) -> Option<Inst> {
        let op = &self.form.ops[position];
        let mut inst = op.inst?;
        if op.kind == Kind::Free {
            let mut x86 = inst.x86;
            for operand in op.inputs.clone().chain(op.outputs.clone()) {
                let field = self.form.operands[operand].field;
                match self.assignment.places[operand] {
                    Place::Register(register) => fields::set_register(&mut x86, field, register),
                    Place::Slot(offset) => fields::set_slot(&mut x86, field, offset),
                    Place::Constant(_) => unreachable!("a constant is loaded first"),
                }
            }
            inst.replace(x86, machine);
        }
        Some(inst)
    }
}
