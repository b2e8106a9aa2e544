//! The slow paths of the checks that count fuel, and of those from which `async` code goes on.
//!
//! A *pause* calls [`Meter::pause`], which changes no register. Until the code is finished it is a
//! store of that routine's address, so it costs the hot path nothing in any allocator or pass. The
//! store has a trap site of its own by which [`make_calls`] finds it. The verifier refuses one that
//! is left.

use std::mem::offset_of;

use cranelift_codegen::cursor::{Cursor, FuncCursor};
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{
    self, Block, Function, Inst, InstBuilder, InstructionData, MemFlagsData, Opcode, types::I64,
};
use iced_x86::{Decoder, DecoderOptions};

use super::Code;
use crate::abi::TrapCode;
use crate::abi::context::Meter;
use crate::compiler::ir::analysis::instructions;
use crate::compiler::ir::build::{before, split_block};
use crate::compiler::ir::fuel::{self, Check, OUT_OF_FUEL};
use crate::compiler::ir::{Env, Mark, POINTER, Symbol, context_of};
use crate::target::Arch;

/// No other instruction that may fault has this code.
pub const STAND_IN: TrapCode = TrapCode::Pending;
pub const STAND_IN_CODE: ir::TrapCode = ir::TrapCode::unwrap_user(STAND_IN as u8);

fn cold_block(func: &mut Function, location: Mark) -> (Block, FuncCursor<'_>) {
    let block = func.dfg.make_block();
    func.layout.append_block(block);
    func.layout.set_cold(block);
    let cursor = FuncCursor::new(func).with_srcloc(location.into());
    (block, cursor.at_bottom(block))
}

/// Ends the block of `trap` with it, and returns the block that has the rest.
fn split_after(func: &mut Function, trap: Inst) -> Block {
    let next = func.layout.next_inst(trap).expect("a terminator follows");
    split_block(func, next)[1]
}

fn pause_and_go_on(env: &Env<'_>, at: &mut FuncCursor<'_>, rest: Block) {
    let (context, flags) = (context_of(at.func), MemFlagsData::trusted());
    let offset = env.layout.meter + offset_of!(Meter, pause) as i32;
    let routine = at.ins().load(POINTER, flags, context, offset);
    let marked = flags.with_trap_code(Some(STAND_IN_CODE));
    at.ins().store(marked, routine, context, offset);
    at.ins().jump(rest, &[]);
}

/// Makes a `trapnz` pause instead.
pub fn instead_of(env: &Env<'_>, func: &mut Function, trap: Inst) {
    let (condition, rest) = (func.dfg.inst_args(trap)[0], split_after(func, trap));
    let (pausing, mut at) = cold_block(func, Mark::of(func, trap));
    pause_and_go_on(env, &mut at, rest);
    func.replace(trap).brif(condition, pausing, &[], rest, &[]);
}

/// Has each check of the fuel leave the count below zero when it traps. In `async` code it also
/// pauses when the count falls below [`Meter::yield_below`].
pub fn finish_fuel_checks(env: &Env<'_>, symbol: Symbol, func: &mut Function) {
    let is_check = |inst: &Inst| func.dfg.insts[*inst].trap_code() == Some(OUT_OF_FUEL);
    let checks = Vec::from_iter(instructions(func).filter(is_check));
    if checks.is_empty() {
        return;
    }
    let (context, flags) = (context_of(func), MemFlagsData::trusted());
    let field = |offset: usize| env.layout.meter + offset as i32;
    let (empty, mut at) = cold_block(func, Mark::At(symbol.body_offset(env.module)));
    let overdrawn = at.ins().iconst(I64, -1);
    at.ins().store(flags, overdrawn, context, fuel::offset(env));
    at.ins().trap(OUT_OF_FUEL);
    // Last first, so that splitting a block moves each instruction only once.
    for trap in checks.into_iter().rev() {
        let InstructionData::CondTrap { opcode, arg, .. } = func.dfg.insts[trap] else {
            func.replace(trap).jump(empty, &[]);
            continue;
        };
        let (check, rest) = (Check::of(func, trap), split_after(func, trap));
        if !env.options.is_async {
            let [set, clear] = match opcode {
                Opcode::Trapnz => [empty, rest],
                _ => [rest, empty],
            };
            func.replace(trap).brif(arg, set, &[], clear, &[]);
            continue;
        }
        let Check { left, .. } = check.expect("the passes keep the form of a check of the fuel");
        let location = Mark::of(func, trap);
        let (pausing, mut at) = cold_block(func, location);
        let seen = field(offset_of!(Meter, fuel_at_pause));
        at.ins().store(flags, left, context, seen);
        pause_and_go_on(env, &mut at, rest);
        let (low, mut at) = cold_block(func, location);
        at.ins().brif(arg, empty, &[], pausing, &[]);
        let mut at = before(func, trap);
        let mark = (at.ins()).load(I64, flags, context, field(offset_of!(Meter, yield_below)));
        let is_low = at.ins().icmp(IntCC::SignedLessThan, left, mark);
        func.replace(trap).brif(is_low, low, &[], rest, &[]);
    }
}

/// Turns each stand-in into a call of the address that it stores.
pub fn make_calls(arch: Arch, code: &mut Code) {
    for site in code.sites.iter_mut().filter(|it| it.trap == Some(STAND_IN)) {
        let bytes = &mut code.bytes[site.code_offset as usize..];
        let call = match arch {
            Arch::Aarch64 => {
                const BLR: u32 = 0xd63f_0000;
                Vec::from((BLR | u32::from(bytes[0] & 31) << 5).to_le_bytes())
            }
            Arch::X86_64 => {
                const NOP: u8 = 0x90;
                let store = Decoder::new(64, bytes, DecoderOptions::NONE).decode();
                let register = store.op1_register().number() as u8;
                let call = [0x40 | register >> 3, 0xff, 0xd0 | register & 7];
                [vec![NOP; store.len() - call.len()], call.into()].concat()
            }
        };
        bytes[..call.len()].copy_from_slice(&call);
        (site.code_offset, site.trap) = (site.code_offset + call.len() as u32 - 1, None);
    }
}
