//! Puts conversions in the place of look-ups, behind the memory's flag.

use cranelift_codegen::cursor::{Cursor, FuncCursor};
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I32, I64, I64X2};
use cranelift_codegen::ir::{Function, Inst, InstBuilder, Opcode, Value};

use super::lookups::{Destination, Group, Halves};
use super::place::Place;
use super::versions::Fork;
use crate::abi::TrapCode;
use crate::abi::context::{Builtin, MEMORY_HALF_TABLES};
use crate::abi::half::HalfTables;
use crate::compiler::ir::{Env, HalfTable, Region};

use crate::compiler::ir::analysis::Users;
use crate::compiler::ir::build::{Build, before, block_after};
use crate::compiler::ir::halves::widen_halves;
use crate::compiler::ir::matching::definition;
use crate::compiler::translate::{glue, traps};

/// Takes the original only while the table is exact, and has it compared when that is unknown.
/// Returns the memory's length, as the original may read it, if that is `wanted`.
pub fn test_flag(
    env: &Env<'_>,
    func: &mut Function,
    table: HalfTable,
    fork: Fork,
    wanted: bool,
) -> Option<Value> {
    let Fork {
        block,
        arguments,
        original,
        copy,
    } = fork;
    let [exact, ask, doubt] = [(); 3].map(|()| block_after(func, block));
    func.layout.set_cold(ask);
    func.layout.set_cold(doubt);
    let mut at = FuncCursor::new(func).at_bottom(block);
    let base = at.memory_base(env, table.memory);
    let names_table = |at: &mut FuncCursor<'_>, offset| {
        let flags = Region::MemoryLength.trusted(at.func);
        let key = at.ins().load(I32, flags, base, MEMORY_HALF_TABLES + offset);
        at.ins()
            .icmp_imm_u(IntCC::Equal, key, i64::from(HalfTables::key(table.address)))
    };
    let is_exact = names_table(&mut at, 0);
    at.ins().brif(is_exact, exact, &[], doubt, &[]);

    at.goto_bottom(doubt);
    let is_refused = names_table(&mut at, 4);
    at.ins().brif(is_refused, copy, &arguments, ask, &[]);

    at.goto_bottom(ask);
    let question = [table.memory, table.address].map(|number| at.constant(I64, number.into()));
    let answer = glue::call_builtin(&mut at, env.isa, Builtin::CheckHalfTable, &question);
    at.ins().brif(answer, exact, &[], copy, &arguments);

    at.goto_bottom(exact);
    let length = wanted.then(|| at.memory_length(base));
    at.ins().jump(original, &arguments);
    length
}

/// The access's index, computed afresh from its variable.
fn index_of(at: &mut FuncCursor<'_>, access: &Place) -> Value {
    let Some(variable) = access.variable else {
        return at.constant(I64, access.added as u64);
    };
    let sum = at.ins().iadd_imm_s(variable, access.added);
    at.resize(sum, I64, false)
}

/// Takes the original only if a row's halves and floats are all in bounds and do not overlap, so
/// that nothing can tell in which order they are read and written. `length` is at least a table's.
pub fn test_row(func: &mut Function, halves: &Place, floats: &Place, length: Value, fork: Fork) {
    let mut at = FuncCursor::new(func).at_bottom(fork.block);
    let [from, to] = [halves, floats].map(|access| index_of(&mut at, access));
    let extent = (halves.offset + 8).max(floats.offset + 16);
    let last = at.ins().iadd_imm_s(length, -i64::from(extent));
    let mut tests = Vec::from(
        [from, to].map(|index| at.ins().icmp(IntCC::UnsignedLessThanOrEqual, index, last)),
    );
    let distance = at.ins().isub(to, from);
    let from_overlap = at
        .ins()
        .iadd_imm_s(distance, i64::from(floats.offset - halves.offset + 15));
    tests.push(
        at.ins()
            .icmp_imm_u(IntCC::UnsignedGreaterThan, from_overlap, 15 + 7),
    );
    let mut next = fork.block;
    for test in tests {
        next = block_after(at.func, next);
        at.ins().brif(test, next, &[], fork.copy, &fork.arguments);
        at.goto_bottom(next);
    }
    at.ins().jump(fork.original, &fork.arguments);
}

/// Makes a group's result by a conversion. Returns the loads that may have lost their last use.
pub fn convert(env: &Env<'_>, func: &mut Function, group: &Group) -> Vec<Place> {
    let mut spare = [&group.entries[..], &group.half_loads].concat();
    match (&group.destination, &group.halves) {
        (Destination::Row(floats), Halves::Consecutive { lowest, .. }) => {
            let mut at = before(func, floats[3].inst);
            let halves = load_halves(&mut at, lowest);
            let converted = widen_halves(&mut at, halves);
            at.ins().store(
                floats[0].flags,
                converted,
                floats[0].address,
                floats[0].offset,
            );
            for store in floats {
                remove_checks(func, store);
                func.layout.remove_inst(store.inst);
            }
        }
        (Destination::Row(_), Halves::Fields { .. }) => {
            unreachable!("a row reads its halves itself")
        }
        (&Destination::Vector(result), halves) => {
            let (whole, lanes) = match *halves {
                Halves::Consecutive {
                    lowest,
                    last,
                    lanes,
                } => (load_checked(func, &lowest, last), lanes),
                Halves::Fields { whole, lanes } => match widening_load(env, func, whole, lanes) {
                    Some(load) => {
                        spare.push(load);
                        (
                            load_checked(func, &load, load.inst),
                            lanes.map(|lane| lane / 2),
                        )
                    }
                    None => (whole, lanes),
                },
            };
            let mut at = before(func, group.span[1]);
            let mut halves = as_vector(&mut at, whole);
            if lanes != [0, 1, 2, 3] {
                halves = at.pick(
                    halves,
                    halves,
                    std::array::from_fn::<_, 8, _>(|lane| lanes[lane % 4]),
                );
            }
            let converted = widen_halves(&mut at, halves);
            at.supersede(result, converted);
        }
    }
    spare
}

/// The `v128.load16x4_u` whose lanes these are.
fn widening_load(env: &Env<'_>, func: &Function, whole: Value, lanes: [u8; 4]) -> Option<Place> {
    let (load, data) = definition(func, whole)?;
    let fits = data.opcode() == Opcode::Uload16x4 && lanes.iter().all(|lane| lane % 2 == 0);
    Place::of(env, func, load).filter(|_| fits)
}

fn as_vector(at: &mut FuncCursor<'_>, whole: Value) -> Value {
    if at.func.dfg.value_type(whole).is_vector() {
        return whole;
    }
    let wide = at.resize(whole, I64, false);
    at.ins().scalar_to_vector(I64X2, wide)
}

fn load_halves(at: &mut FuncCursor<'_>, lowest: &Place) -> Value {
    let bits = at
        .ins()
        .load(I64, lowest.flags, lowest.address, lowest.offset);
    as_vector(at, bits)
}

/// Reads eight bytes at `lowest` just before `place`, with copies of that access's checks and,
/// where no guard page would catch the further bytes, one of its own.
fn load_checked(func: &mut Function, lowest: &Place, place: Inst) -> Value {
    let checks = lowest.checks(func);
    let next = func.layout.next_inst(place).expect("a terminator follows");
    let mut at = FuncCursor::new(func).at_inst(next);
    at.use_srcloc(lowest.inst);
    let out_of_bounds = traps::to_ir(TrapCode::MemoryOutOfBounds);
    for check in checks {
        let outside = at.func.dfg.inst_args(check)[0];
        at.ins().trapnz(outside, out_of_bounds);
    }
    if lowest.flags.notrap() {
        // The index is at most the length by now, so this sum cannot wrap.
        let end = at
            .ins()
            .iadd_imm_u(lowest.index, i64::from(lowest.offset) + 8);
        let length = at.memory_length(lowest.base);
        let outside = at.ins().icmp(IntCC::UnsignedGreaterThan, end, length);
        at.ins().trapnz(outside, out_of_bounds);
    }
    load_halves(&mut at, lowest)
}

fn remove_checks(func: &mut Function, access: &Place) {
    for check in access.checks(func) {
        func.layout.remove_inst(check);
    }
}

/// Removes those of `loads` that nothing uses, then those that only they used. Each reads bytes
/// that the flag or a wider load has shown to be accessible.
pub fn remove_unused(func: &mut Function, mut loads: Vec<Place>) {
    for _ in 0..2 {
        let users = Users::new(func);
        loads.retain(|load| {
            let Some(&result) = func.dfg.inst_results(load.inst).first() else {
                return false;
            };
            let is_used = !users.of(result).is_empty();
            if !is_used {
                remove_checks(func, load);
                before(func, load.inst).discard(result);
            }
            is_used
        });
    }
}
