//! Follows which registers and spill slots hold the same value, across the whole function.
//!
//! The register allocator treats each piece of a live range on its own. So it stores values that
//! their slot still holds, reloads values that a register still holds, and extends values whose
//! upper half is zero. Those instructions go, and an operand that is a copy reads the original
//! instead, which often leaves the copy dead.
//!
//! No register or slot has a different value anywhere afterwards, so the facts stay true.

use iced_x86::{Mnemonic, Register};

use super::body::{Body, Inst};
use super::effects::{
    Form, Machine, R15, REGISTERS, RSP, Registers, Slots, is_free_operand, narrow_result, number,
    renumber,
};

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
    let entries = (body.has_old_spills.then(|| solve(body)).flatten())
        .unwrap_or_else(|| vec![Some(Known::NOTHING); body.blocks.len()]);
    for (block, known) in body.blocks.iter_mut().zip(entries) {
        let Some(mut known) = known else { continue };
        block.insts.retain_mut(|inst| {
            if known.makes_redundant(inst.effects.form) {
                return false;
            }
            known.simplify(inst, &mut body.machine);
            known.step(inst);
            true
        });
    }
}

/// What is known on entry to each reachable block.
fn solve(body: &Body) -> Option<Vec<Option<Known>>> {
    let order = body.post_order();
    let (mut entries, mut stale) = (
        vec![None; body.blocks.len()],
        vec![false; body.blocks.len()],
    );
    for root in body
        .blocks
        .iter()
        .filter_map(|block| block.handler)
        .chain([0])
    {
        (entries[root], stale[root]) = (Some(Known::NOTHING), true);
    }
    for _ in 0..MOST_ROUNDS {
        for &block in order.iter().rev() {
            let Some(mut known) = entries[block].filter(|_| std::mem::take(&mut stale[block]))
            else {
                continue;
            };
            body.blocks[block]
                .insts
                .iter()
                .for_each(|inst| known.step(inst));
            for next in body.successors(block) {
                let merged = Some(entries[next].map_or(known, |other: Known| other.meet(&known)));
                stale[next] |= std::mem::replace(&mut entries[next], merged) != merged;
            }
        }
        if !order.iter().any(|block| stale[*block]) {
            return Some(entries);
        }
    }
    None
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

    fn makes_redundant(&self, form: Form) -> bool {
        match form {
            Form::Copy { to, from } => self.root(to) == self.root(from),
            Form::Extend { to, from } => self.is_narrow(from) && self.root(to) == self.root(from),
            Form::Spill {
                slot,
                from: register,
            }
            | Form::Reload { to: register, slot } => self.slot[usize::from(register)] == slot,
            Form::Other => false,
        }
    }

    fn forget(&mut self, mut registers: Registers) {
        self.narrow &= !registers;
        registers &= (1 << REGISTERS) - 1;
        while registers != 0 {
            let register = registers.trailing_zeros() as u8;
            registers &= registers - 1;
            (
                self.original[usize::from(register)],
                self.slot[usize::from(register)],
            ) = (NONE, NONE);
            for original in &mut self.original {
                *original = if *original == register {
                    NONE
                } else {
                    *original
                };
            }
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
        if self.makes_redundant(effects.form) {
            return;
        }
        self.forget(effects.changes);
        if effects.writes_slots {
            let written = effects.slots();
            self.narrow_slots &= !written;
            for (register, slot) in self
                .slot
                .iter_mut()
                .enumerate()
                .filter(|(_, slot)| **slot != NONE)
            {
                let words: Slots = if register < 16 { 1 } else { 3 };
                *slot = if written & words << *slot == 0 {
                    *slot
                } else {
                    NONE
                };
            }
        }
        match effects.form {
            Form::Copy { to, from } => self.copy(to, from),
            Form::Extend { to, from } if to != from && self.is_narrow(from) => self.copy(to, from),
            Form::Spill { slot, from } => {
                for register in (0..REGISTERS as u8)
                    .filter(|register| self.root(*register) == self.root(from))
                    .collect::<smallvec::SmallVec<[u8; 8]>>()
                {
                    self.slot[usize::from(register)] = slot;
                }
                self.narrow_slots |= Slots::from(self.is_narrow(from)) << slot;
            }
            Form::Reload { to, slot } => {
                if let Some(holder) = self.holder(slot, to) {
                    self.copy(to, holder);
                }
                self.slot[usize::from(to)] = slot;
                self.narrow |= u64::from(to < 16 && self.narrow_slots & 1 << slot != 0) << to;
            }
            _ => {
                self.narrow |=
                    narrow_result(&inst.x86).map_or(0, |register| effects.changes & 1 << register)
            }
        }
    }

    fn simplify(&self, inst: &mut Inst, machine: &mut Machine) {
        if let Form::Reload { to, slot } = inst.effects.form
            && let Some(holder) = self.holder(slot, to)
        {
            return inst.replace(machine.copy(to, self.root(holder)), machine);
        }
        let is_copy = |register: u8| {
            inst.effects.reads & 1 << register != 0 && self.root(register) != register
        };
        if !inst.can_change() || !(0..REGISTERS as u8).any(is_copy) {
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
        for operand in
            (0..x86.op_count()).filter(|operand| inst.effects.plain_inputs & 1 << operand != 0)
        {
            let original =
                original(x86.op_register(operand)).filter(|_| is_free_operand(&inst.x86, operand));
            if let Some(original) = original.filter(|original| {
                number(*original) != Some(RSP) || x86.mnemonic() == Mnemonic::Cmp
            }) {
                x86.set_op_register(operand, original);
            }
        }
        if x86 != inst.x86 {
            inst.replace(x86, machine);
        }
    }
}
