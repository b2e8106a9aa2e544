//! Turns the actions into instructions, and puts them back into the blocks.

use cranelift_codegen::entity::EntityRef;
use iced_x86::{Code, Instruction, MemoryOperand, Register};

use super::assign::Assignment;
use super::fields;
use super::moves::{Action, Place};
use super::ssa::{Kind, Ssa};
use crate::compiler::x86::mir::*;

struct Writer<'a> {
    ssa: &'a Ssa,
    assignment: &'a Assignment,
    frame_bytes: u32,
}

pub fn rebuild(
    body: &mut Body,
    graph: &Graph,
    ssa: &Ssa,
    assignment: &Assignment,
    frame_bytes: u32,
) {
    let writer = Writer {
        ssa,
        assignment,
        frame_bytes,
    };
    body.frame_bytes = frame_bytes;
    body.machine.end_spill_area(frame_bytes.into());
    let edge_actions = |edge: usize| &assignment.actions[assignment.edges[edge].clone()];
    // Each new block goes after its source, as Cranelift's own do.
    let mut sources: Vec<BlockId> = body.blocks.keys().collect();
    for (node, &id) in &graph.blocks {
        let mut insts = std::mem::take(&mut body.blocks[id].insts);
        insts.clear();
        let machine = &mut body.machine;
        if node == Node::ENTRY {
            insts.extend(stack::prologue(frame_bytes).map(|x86| machine.inst(x86)));
        }
        if let [edge] = graph.incoming[node] {
            writer.write(edge_actions(edge as usize), false, machine, &mut insts);
        }
        let actions = &assignment.actions[assignment.blocks[node].clone()];
        let stops = body.blocks[id].exit == Exit::Stop;
        writer.write(actions, stops, machine, &mut insts);
        for edge in graph.edges.range(node) {
            let (to, actions) = (graph.edges.items[edge].to, edge_actions(edge));
            if actions.is_empty() || graph.only_predecessor(to).is_some() {
                continue;
            }
            if body.blocks[id].only_target().is_some() {
                writer.write(actions, false, &mut body.machine, &mut insts);
                continue;
            }
            let to = graph.blocks[to];
            let is_cold = body.blocks[id].is_cold || body.blocks[to].is_cold;
            let mut between = Block::new(Exit::Jump(to), is_cold);
            writer.write(actions, false, &mut body.machine, &mut between.insts);
            sources.push(id);
            let between = body.blocks.push(between);
            body.redirect(id, to, between);
        }
        body.blocks[id].insts = insts;
    }
    let mut order: Vec<BlockId> = body.blocks.keys().collect();
    order.sort_by_key(|block| sources[block.index()]);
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
    /// If the actions `stop` with a transfer, that leaves the function.
    fn write(&self, actions: &[Action], stop: bool, machine: &mut Machine, insts: &mut Vec<Inst>) {
        for (position, action) in actions.iter().enumerate() {
            match *action {
                Action::Move(to, from) => {
                    insts.extend(move_instructions(to, from).map(|x86| machine.inst(x86)));
                }
                Action::Swap(first, second) => {
                    let x86 = Instruction::with2(Code::Xchg_rm64_r64, wide(first), wide(second));
                    insts.push(machine.inst(x86.expect("the operands fit")));
                }
                Action::Op(op) => {
                    let Some(inst) = self.instruction(op, machine) else {
                        continue;
                    };
                    if stop && inst.effects.is_transfer && position + 1 == actions.len() {
                        insts.extend(stack::epilogue(self.frame_bytes).map(|it| machine.inst(it)));
                    }
                    insts.push(inst);
                }
            }
        }
    }

    fn instruction(&self, position: usize, machine: &mut Machine) -> Option<Inst> {
        let op = &self.ssa.ops[position];
        let mut inst = op.inst?;
        if op.kind == Kind::Free {
            let mut x86 = inst.x86;
            for operand in op.operands() {
                let field = self.ssa.operands[operand].field;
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
