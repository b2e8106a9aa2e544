//! Makes code for plain x86-64 of finished code for x86-64-v3, which costs far less than compiling
//! the function again.
//!
//! before: `shlx eax, esi, edx`    after: `mov eax, esi; mov ecx, edx; shl eax, cl`
//!
//! Each newer instruction becomes a few that leave the same value in its result, and otherwise
//! change only registers and flags that are dead. One of them makes the original's access to
//! memory, and so takes over its trap.
//!
//! Declines for an instruction that takes more than a few, and where no register is free.

mod integers;
mod vectors;

use iced_x86::{Code, CpuidFeature, Instruction, MemoryOperand, Mnemonic, OpKind, Register};

use super::mir::*;
use super::passes::polish::liveness;

/// Whether every x86-64 CPU runs all of `body` as it is.
pub fn is_baseline(body: &Body) -> bool {
    (body.blocks.values()).all(|block| block.insts.iter().all(is_old))
}

fn is_old(inst: &Inst) -> bool {
    runs_everywhere(inst.x86.code())
}

fn runs_everywhere(code: Code) -> bool {
    use CpuidFeature::*;
    code.cpuid_features().iter().all(|feature| {
        matches!(
            feature,
            INTEL8086 | INTEL186 | INTEL286 | INTEL386 | INTEL486
        ) || matches!(feature, X64 | CMOV | MULTIBYTENOP | SSE | SSE2)
    })
}

/// Returns `None` if it declines, and then `body` is of no more use.
pub fn rewrite_for_baseline(body: &mut Body) -> Option<()> {
    let mut sequence = Vec::new();
    for (block, mut live) in liveness::at_ends(body) {
        let insts = &mut body.blocks[block].insts;
        if insts.iter().all(is_old) {
            continue;
        }
        for inst in std::mem::take(insts).into_iter().rev() {
            if is_old(&inst) {
                insts.push(inst);
            } else {
                Rewriter::new(&inst, live.dead(), &mut sequence).rewrite()?;
                for x86 in sequence.drain(..).rev() {
                    let mut new = body.machine.inst(x86);
                    if accesses_memory(&x86) {
                        (new.site, new.refers_to) = (inst.site, inst.refers_to);
                    }
                    insts.push(new);
                }
            }
            live.before(&inst);
        }
        insts.reverse();
    }
    Some(())
}

fn accesses_memory(x86: &Instruction) -> bool {
    x86.mnemonic() != Mnemonic::Lea && x86.op_kinds().any(|kind| kind == OpKind::Memory)
}

#[derive(Clone, Copy)]
enum Source {
    Register(Register),
    Memory(MemoryOperand),
}

impl Source {
    /// The registers that reading it takes.
    fn registers(self) -> Registers {
        match self {
            Self::Register(register) => set_of(register),
            Self::Memory(memory) => set_of(memory.base) | set_of(memory.index),
        }
    }
}

fn set_of(register: Register) -> Registers {
    number(register).map_or(0, |number| 1 << number)
}

/// Replaces one instruction.
struct Rewriter<'a> {
    inst: &'a Inst,
    /// What nothing needs after it.
    dead: Registers,
    /// Those of them that neither it nor the sequence so far uses.
    free: Registers,
    sequence: &'a mut Vec<Instruction>,
}

impl<'a> Rewriter<'a> {
    fn new(inst: &'a Inst, dead: Registers, sequence: &'a mut Vec<Instruction>) -> Self {
        Self {
            inst,
            dead,
            free: dead & !inst.effects.reads & !inst.effects.changes,
            sequence,
        }
    }

    fn rewrite(&mut self) -> Option<()> {
        let x86 = &self.inst.x86;
        let names_vector = (0..x86.op_count()).any(|operand| x86.op_register(operand).is_xmm());
        match () {
            () if !self.inst.can_change() => None,
            () if names_vector => self.vector(),
            () if self.dead & FLAGS != 0 => self.integer(),
            () => None,
        }
    }

    fn source(&self, operand: u32) -> Source {
        let x86 = &self.inst.x86;
        match x86.op_kind(operand) {
            OpKind::Memory => Source::Memory(MemoryOperand::new(
                x86.memory_base(),
                x86.memory_index(),
                x86.memory_index_scale(),
                x86.memory_displacement64() as i64,
                x86.memory_displ_size(),
                false,
                x86.segment_prefix(),
            )),
            _ => Source::Register(x86.op_register(operand)),
        }
    }

    /// Takes a free register of the kind and width of `like`.
    fn scratch(&mut self, like: Register) -> Option<Register> {
        let kind = if like.is_xmm() { 0xffff << 16 } else { 0xffff };
        // The last, since a shift may want `rcx`.
        let number = members(self.free & kind).last()?;
        self.free &= !(1 << number);
        Some(renumber(like, number))
    }

    /// Where to compute a result that starts as `first`, while `kept` are still to be read.
    fn workspace(&mut self, first: Source, kept: Registers) -> Option<Register> {
        let result = self.inst.x86.op0_register();
        match first {
            _ if set_of(result) & kept == 0 => Some(result),
            Source::Register(spent) if set_of(spent) & self.dead & !kept != 0 => Some(spent),
            _ => self.scratch(result),
        }
    }

    fn push(&mut self, x86: Result<Instruction, iced_x86::IcedError>) {
        self.sequence.push(x86.expect("the operands fit"));
    }

    fn binary(&mut self, code: Code, to: Register, from: Source) {
        self.push(match from {
            Source::Register(from) => Instruction::with2(code, to, from),
            Source::Memory(from) => Instruction::with2(code, to, from),
        });
    }

    /// Adds nothing if `from` is `to`.
    fn copy(&mut self, to: Register, from: Source) {
        let code = match (to.size(), from) {
            (_, Source::Register(from)) if from == to => return,
            (4, _) => Code::Mov_r32_rm32,
            (8, _) => Code::Mov_r64_rm64,
            (_, Source::Register(_)) => Code::Movaps_xmm_xmmm128,
            (_, Source::Memory(_)) => Code::Movdqu_xmm_xmmm128,
        };
        self.binary(code, to, from);
    }

    /// `source`, loaded if need be into a register of the kind of `like`.
    fn in_register(&mut self, source: Source, like: Register) -> Option<Register> {
        if let Source::Register(register) = source {
            return Some(register);
        }
        let register = self.scratch(like)?;
        self.copy(register, source);
        Some(register)
    }

    fn finish_from(&mut self, workspace: Register) -> Option<()> {
        self.copy(self.inst.x86.op0_register(), Source::Register(workspace));
        Some(())
    }
}
