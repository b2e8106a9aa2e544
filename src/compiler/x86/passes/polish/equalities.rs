//! Follows which registers and spill slots hold the same value, across the whole function.
//!
//! The register allocator treats each piece of a live range on its own. So it stores values that
//! their slot still holds, reloads values that a register still holds, and extends values whose
//! upper half is zero. Those instructions go, and an operand that is a copy reads the original
//! instead, which often leaves the copy dead.
//!
//! No register or slot has a different value anywhere afterwards, so the facts stay true.

use cranelift_codegen::entity::PrimaryMap;
use iced_x86::{Mnemonic, Register};

use crate::compiler::lower::Fallback;
use crate::compiler::x86::mir::*;

/// Deeply nested loops need more. Such a function starts each block knowing nothing.
const MOST_ROUNDS: usize = 10;
const NONE: u8 = u8::MAX;

#[derive(Clone, Copy, PartialEq, Eq)]
struct Known {
    /// The register that each is a copy of, which is itself a copy of none.
    original: [u8; REGISTERS],
    /// The slot that each equals.
    slot: [u8; REGISTERS],
    /// Those whose upper half is zero.
    narrow: Registers,
    narrow_slots: Slots,
}

pub fn forward(body: &mut Body) {
    // After `reallocate`, all that is left to find between blocks is in vector registers.
    let solved = body.has_old_spills.then(|| body.or_fall_back(solve(body)));
    let nothing = || filled(body.blocks.len(), Some(Known::NOTHING));
    for (block, known) in solved.flatten().unwrap_or_else(nothing) {
        let Some(mut known) = known else { continue };
        body.blocks[block].insts.retain_mut(|inst| {
            if known.makes_redundant(inst.effects.moves) {
                return false;
            }
            known.simplify(inst, &mut body.machine);
            known.step(inst);
            true
        });
    }
}

/// What is known on entry to each reachable block.
fn solve(body: &Body) -> Result<PrimaryMap<BlockId, Option<Known>>, Fallback> {
    let order = body.post_order();
    let mut entries = filled(body.blocks.len(), None);
    let mut stale = filled(body.blocks.len(), false);
    let handlers = body.blocks.values().filter_map(|block| block.handler);
    for root in handlers.chain([BlockId::ENTRY]) {
        (entries[root], stale[root]) = (Some(Known::NOTHING), true);
    }
    for _ in 0..MOST_ROUNDS {
        for &block in order.iter().rev() {
            let Some(mut known) = entries[block].filter(|_| std::mem::take(&mut stale[block]))
            else {
                continue;
            };
            (body.blocks[block].insts.iter()).for_each(|inst| known.step(inst));
            for &next in body.successors(block) {
                let merged = Some(entries[next].map_or(known, |other: Known| other.meet(&known)));
                stale[next] |= std::mem::replace(&mut entries[next], merged) != merged;
            }
        }
        if !order.iter().any(|block| stale[*block]) {
            return Ok(entries);
        }
    }
    Err(Fallback::PolishCopies)
}

impl Known {
    const NOTHING: Self = Self {
        original: [NONE; REGISTERS],
        slot: [NONE; REGISTERS],
        narrow: 0,
        narrow_slots: 0,
    };

    fn meet(mut self, other: &Self) -> Self {
        for register in 0..REGISTERS {
            if self.original[register] != other.original[register] {
                self.original[register] = NONE;
            }
            if self.slot[register] != other.slot[register] {
                self.slot[register] = NONE;
            }
        }
        self.narrow &= other.narrow;
        self.narrow_slots &= other.narrow_slots;
        self
    }

    fn root(&self, register: u8) -> u8 {
        Some(self.original[usize::from(register)])
            .filter(|original| *original != NONE)
            .unwrap_or(register)
    }

    fn is_narrow(&self, register: u8) -> bool {
        self.narrow & 1 << register != 0
    }

    /// A register of the same kind as `like` that equals `slot`.
    fn holder(&self, slot: u8, like: u8) -> Option<u8> {
        let first = like / 16 * 16;
        (first..first + 16).find(|register| self.slot[usize::from(*register)] == slot)
    }

    fn makes_redundant(&self, moves: Move) -> bool {
        match moves {
            Move::Copy { to, from } => self.root(to) == self.root(from),
            Move::Extend { to, from } => self.is_narrow(from) && self.root(to) == self.root(from),
            Move::Spill { slot, from } => self.slot[usize::from(from)] == slot,
            Move::Reload { to, slot } => self.slot[usize::from(to)] == slot,
            Move::None => false,
        }
    }

    fn forget(&mut self, registers: Registers) {
        self.narrow &= !registers;
        for register in members(registers & (FLAGS - 1)) {
            self.original[usize::from(register)] = NONE;
            self.slot[usize::from(register)] = NONE;
            self.original = (self.original).map(|it| if it == register { NONE } else { it });
        }
    }

    fn copy(&mut self, to: u8, from: u8) {
        // `r15` is the one that copies should give way to, and `rsp` is no value to keep.
        if to != R15 {
            self.original[usize::from(to)] = self.root(from);
        }
        self.slot[usize::from(to)] = self.slot[usize::from(from)];
        self.narrow |= u64::from(self.is_narrow(from)) << to;
    }

    fn step(&mut self, inst: &Inst) {
        let effects = &inst.effects;
        if self.makes_redundant(effects.moves) {
            return;
        }
        self.forget(effects.changes);
        if effects.writes_slots {
            let written = effects.slots();
            self.narrow_slots &= !written;
            for (register, slot) in self.slot.iter_mut().enumerate() {
                let words: Slots = if register < 16 { 1 } else { 3 };
                if *slot != NONE && written & words << *slot != 0 {
                    *slot = NONE;
                }
            }
        }
        match effects.moves {
            Move::Copy { to, from } => self.copy(to, from),
            Move::Extend { to, from } if to != from && self.is_narrow(from) => self.copy(to, from),
            Move::Spill { slot, from } => {
                for register in 0..REGISTERS as u8 {
                    if self.root(register) == self.root(from) {
                        self.slot[usize::from(register)] = slot;
                    }
                }
                self.narrow_slots |= Slots::from(self.is_narrow(from)) << slot;
            }
            Move::Reload { to, slot } => {
                if let Some(holder) = self.holder(slot, to) {
                    self.copy(to, holder);
                }
                self.slot[usize::from(to)] = slot;
                self.narrow |= u64::from(to < 16 && self.narrow_slots & 1 << slot != 0) << to;
            }
            _ => self.narrow |= narrow_result(&inst.x86).map_or(0, |it| effects.changes & 1 << it),
        }
    }

    fn simplify(&self, inst: &mut Inst, machine: &mut Machine) {
        if let Move::Reload { to, slot } = inst.effects.moves
            && let Some(holder) = self.holder(slot, to)
        {
            return inst.replace(machine.copy(to, self.root(holder)), machine);
        }
        let is_copy = |register: u8| self.root(register) != register;
        if !inst.can_change() || !members(inst.effects.reads & (FLAGS - 1)).any(is_copy) {
            return;
        }
        let mut x86 = inst.x86;
        let original = |register: Register| {
            number(register).map(|number| renumber(register, self.root(number)))
        };
        let in_address = |register: Register| {
            original(register).filter(|original| *original != Register::RSP && register.is_gpr64())
        };
        x86.set_memory_base(in_address(x86.memory_base()).unwrap_or(x86.memory_base()));
        x86.set_memory_index(in_address(x86.memory_index()).unwrap_or(x86.memory_index()));
        for operand in members(inst.effects.plain_inputs).map(u32::from) {
            if let Some(original) = original(x86.op_register(operand))
                && is_free_operand(&inst.x86, operand)
                && (number(original) != Some(RSP) || x86.mnemonic() == Mnemonic::Cmp)
            {
                x86.set_op_register(operand, original);
            }
        }
        if x86 != inst.x86 {
            inst.replace(x86, machine);
        }
    }
}
