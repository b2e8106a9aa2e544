//! How a check of the fuel looks: `trapnz (icmp slt left, least)`, where `least` is never positive.

use std::mem::offset_of;

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{self, Function, Inst, InstructionData, Opcode, Value};

use super::Env;
use super::matching::comparison;
use crate::abi::TrapCode;
use crate::abi::context::Meter;

/// A loop of one block with vectors cannot run out in this many turns. Its `least` is then no
/// constant, and whoever unrolls so short a loop may drop its check.
pub const FREE_TURNS: u64 = 16;

pub const OUT_OF_FUEL: ir::TrapCode = ir::TrapCode::unwrap_user(TrapCode::OutOfFuel as u8);

/// Where the context holds the count.
pub fn offset(env: &Env<'_>) -> i32 {
    env.layout.meter + offset_of!(Meter, fuel) as i32
}

#[derive(Clone, Copy)]
pub struct Check {
    pub inst: Inst,
    pub left: Value,
    pub least: Value,
}

impl Check {
    pub fn of(func: &Function, inst: Inst) -> Option<Self> {
        let InstructionData::CondTrap {
            opcode: Opcode::Trapnz,
            arg,
            code: OUT_OF_FUEL,
        } = func.dfg.insts[inst]
        else {
            return None;
        };
        match comparison(func, arg)? {
            (IntCC::SignedLessThan, [left, least]) | (IntCC::SignedGreaterThan, [least, left]) => {
                Some(Self { inst, left, least })
            }
            _ => None,
        }
    }
}
