//! Traps. The translator and the passes write Cranelift's trap instructions; where signals are
//! not allowed, [`replace_with_calls`] makes calls of them last of all.

use std::collections::BTreeMap;

use cranelift_codegen::cursor::{Cursor, FuncCursor};
use cranelift_codegen::ir::{self, Function, Inst, InstBuilder, InstructionData, Opcode, Value};

use super::function::Translator;
use crate::abi::TrapCode;
use crate::compiler::ir::analysis::instructions;
use crate::compiler::ir::build::split_block;
use crate::compiler::ir::{Stub, Symbol, context_of};

/// Marks the end of a block that control never reaches, such as after a call that does not
/// return. It stands for no trap, so reaching it anyway would stop the process.
pub const NEVER: ir::TrapCode = ir::TrapCode::unwrap_user(200);

const BUILT_IN: [(TrapCode, ir::TrapCode); 4] = [
    (
        TrapCode::MemoryOutOfBounds,
        ir::TrapCode::HEAP_OUT_OF_BOUNDS,
    ),
    (
        TrapCode::DivisionByZero,
        ir::TrapCode::INTEGER_DIVISION_BY_ZERO,
    ),
    (TrapCode::IntegerOverflow, ir::TrapCode::INTEGER_OVERFLOW),
    (
        TrapCode::InvalidConversion,
        ir::TrapCode::BAD_CONVERSION_TO_INTEGER,
    ),
];

pub fn to_ir(code: TrapCode) -> ir::TrapCode {
    let built_in = BUILT_IN.iter().find(|(ours, _)| *ours == code);
    built_in.map_or(ir::TrapCode::unwrap_user(code as u8), |(_, theirs)| *theirs)
}

pub fn from_ir(code: ir::TrapCode) -> Option<TrapCode> {
    let built_in = BUILT_IN.iter().find(|(_, theirs)| *theirs == code);
    built_in
        .map(|(ours, _)| *ours)
        .or_else(|| TrapCode::from_number(code.as_raw().get().into()))
}

impl Translator<'_> {
    pub(super) fn trap_if(&mut self, condition: Value, code: TrapCode) {
        self.ins().trapnz(condition, to_ir(code));
    }

    pub(super) fn trap_unless(&mut self, condition: Value, code: TrapCode) {
        self.ins().trapz(condition, to_ir(code));
    }

    pub(super) fn trap(&mut self, code: TrapCode) {
        self.ins().trap(to_ir(code));
        self.reachable = false;
    }

    /// Traps if a builtin's `status` is one of the `codes` that it can return.
    pub(super) fn trap_on_status(&mut self, status: Value, codes: &[TrapCode]) {
        for code in codes {
            let failed = self
                .ins()
                .icmp_imm_u(ir::condcodes::IntCC::Equal, status, *code as i64);
            self.trap_if(failed, *code);
        }
    }
}

/// Makes every trap instruction a call into the runtime. Each gets its own, so that a backtrace
/// can tell them apart.
pub fn replace_with_calls(func: &mut Function) {
    let context = context_of(func);
    // Last first, so that splitting a block moves each instruction only once.
    let mut traps: Vec<(Inst, TrapCode)> = instructions(func)
        .filter(|inst| {
            matches!(
                func.dfg.insts[*inst].opcode(),
                Opcode::Trap | Opcode::Trapz | Opcode::Trapnz
            )
        })
        .filter_map(|inst| Some((inst, from_ir(func.dfg.insts[inst].trap_code()?)?)))
        .collect();
    traps.reverse();
    let mut stubs = BTreeMap::new();
    for (inst, code) in traps {
        let stub = Stub::Raise(code);
        let stub = *stubs
            .entry(code)
            .or_insert_with(|| Symbol::Stub(stub).import(func, stub.signature()));
        let location = func.srcloc(inst);
        let failing = func.dfg.make_block();
        func.layout.append_block(failing);
        func.layout.set_cold(failing);
        let mut cursor = FuncCursor::new(func)
            .with_srcloc(location)
            .at_bottom(failing);
        cursor.ins().call(stub, &[context]);
        cursor.ins().trap(NEVER);
        let InstructionData::CondTrap { opcode, arg, .. } = func.dfg.insts[inst] else {
            func.replace(inst).jump(failing, &[]);
            continue;
        };

        let next = func.layout.next_inst(inst).expect("a terminator follows");
        let [_, rest] = split_block(func, next);
        let (nonzero, zero) = if opcode == Opcode::Trapnz {
            (failing, rest)
        } else {
            (rest, failing)
        };
        func.replace(inst).brif(arg, nonzero, &[], zero, &[]);
    }
}
