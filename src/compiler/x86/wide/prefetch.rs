//! Fetches ahead in a kernel that only reads, such as a dot product.
//!
//! Its sum waits for each load in turn, so few loads are under way at once, and the processor's own
//! prefetcher stops at every page. Rows are often shorter than the distance, which then reaches the
//! rows of later calls. A prefetch cannot fault and gives no value, so any address will do.

use iced_x86::{Code, Instruction, MemoryOperand, Mnemonic, Register};

use super::has_memory;
use crate::compiler::x86::mir::{Body, Inst, number};

const DISTANCE: i64 = 2048;
const LINE: i64 = 64;
/// A shorter loop has many turns under way as it is, and prefetches would only compete with its loads.
const INSTRUCTIONS_PER_FETCH: usize = 10;

pub fn prefetch(body: &mut Body) {
    for id in body.reachable() {
        let block = &body.blocks[id];
        if block.is_cold || !body.targets(id).any(|next| next == id) || !is_reader(&block.insts) {
            continue;
        }
        let fetches = fetches(&block.insts);
        if fetches.len() * INSTRUCTIONS_PER_FETCH <= block.insts.len() {
            // From the back, so that the earlier positions hold.
            for (position, x86) in fetches.into_iter().rev() {
                let inst = body.machine.inst(x86);
                body.blocks[id].insts.insert(position, inst);
            }
        }
    }
}

fn is_reader(insts: &[Inst]) -> bool {
    let writes = |it: &Inst| it.effects.writes_memory || it.effects.is_transfer;
    let is_wide = |inst: &Inst| inst.x86.op0_register().is_ymm();
    insts.iter().any(is_wide) && !insts.iter().any(writes)
}

/// For each array that the loop walks upwards, one for each line of a step, and where it goes.
fn fetches(insts: &[Inst]) -> Vec<(usize, Instruction)> {
    let (mut walked, mut fetches) = (Vec::new(), Vec::new());
    for (position, Inst { x86, .. }) in insts.iter().enumerate() {
        let array = (x86.memory_base(), x86.memory_index());
        if !has_memory(x86) || x86.mnemonic() == Mnemonic::Lea || walked.contains(&array) {
            continue;
        }
        let scale = i64::from(x86.memory_index_scale());
        let steps = step(insts, array.0).zip(step(insts, array.1));
        let Some(stride @ 1..DISTANCE) = steps.map(|(base, index)| base + index * scale) else {
            continue;
        };
        walked.push(array);
        let lines = ((stride + LINE / 2) / LINE).max(1);
        let ahead = (0..lines).filter_map(|line| fetch(x86, DISTANCE + line * LINE));
        fetches.extend(ahead.map(|fetch| (position, fetch)));
    }
    fetches
}

/// What a turn of the loop adds to `register`, if that is a constant.
fn step(insts: &[Inst], register: Register) -> Option<i64> {
    let Some(number) = number(register) else {
        return Some(0);
    };
    let added = |x86: &Instruction| match x86.code() {
        Code::Add_rm64_imm8 | Code::Add_rm64_imm32 | Code::Add_RAX_imm32 => {
            Some(x86.immediate(1) as i64)
        }
        Code::Lea_r64_m
            if (x86.memory_base(), x86.memory_index()) == (register, Register::None) =>
        {
            Some(x86.memory_displacement64() as i64)
        }
        _ => None,
    };
    let changes = (insts.iter()).filter(|inst| inst.effects.changes & 1 << number != 0);
    changes.map(|inst| added(&inst.x86)).sum()
}

fn fetch(load: &Instruction, ahead: i64) -> Option<Instruction> {
    let displacement = i32::try_from(load.memory_displacement64() as i64 + ahead).ok()?;
    let operand = MemoryOperand {
        base: load.memory_base(),
        index: load.memory_index(),
        scale: load.memory_index_scale(),
        displacement: displacement.into(),
        displ_size: 1,
        is_broadcast: false,
        segment_prefix: load.segment_prefix(),
    };
    Instruction::with1(Code::Prefetcht0_m8, operand).ok()
}
