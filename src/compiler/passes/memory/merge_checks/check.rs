//! A bounds check with its index taken apart, and how to write it anew.

use cranelift_codegen::cursor::FuncCursor;
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{Function, Inst, InstBuilder, Value, types::I64};

use crate::abi::context::{MEMORY_RESERVED, RESERVED_BYTES};
use crate::compiler::ir::analysis::{BoundsCheck, Limit};
use crate::compiler::ir::build::Build;
use crate::compiler::ir::matching::{all_ones, constant, split_constant};
use crate::compiler::ir::{Env, Region};

#[derive(Clone, Copy)]
pub struct Check {
    pub limit: Limit,
    /// The index is `root + start`, wrapping in the root's type. `None` stands for a 64-bit zero.
    pub root: Option<Value>,
    pub start: u64,
    /// Zero for a reservation.
    pub extent: u64,
    /// The index with 64 bits, if that has been computed where the check stands.
    pub index: Option<Value>,
    /// The limit as it was read.
    pub bound: Value,
}

impl Check {
    pub fn of(env: &Env<'_>, func: &Function, inst: Inst) -> Option<Self> {
        let check = BoundsCheck::of(env, func, inst)?;
        let (root, start) = split_constant(
            func,
            match check.limit {
                Limit::Length(_) => check.index,
                Limit::Reservation(_) => check.wide_index,
            },
        );
        let known = constant(func, check.wide_index);
        Some(Self {
            limit: check.limit,
            root: known.is_none().then_some(root),
            start: known.unwrap_or(start),
            extent: check.extent,
            index: Some(check.wide_index),
            bound: check.bound,
        })
    }

    /// The same check, for a place before its own.
    pub fn moved(self) -> Self {
        Self {
            index: None,
            ..self
        }
    }

    /// The largest index.
    pub fn mask(&self, func: &Function) -> u64 {
        self.root.map_or(u64::MAX, |root| all_ones(func, root))
    }

    fn compute_index(&self, cursor: &mut FuncCursor<'_>) -> Value {
        let index = match self.root {
            Some(root) => cursor.add(root, self.start as i64),
            None => cursor.constant(I64, self.start),
        };
        cursor.resize(index, I64, false)
    }

    /// Writes the comparison, and returns whether the check fails.
    pub fn fails(&self, env: &Env<'_>, cursor: &mut FuncCursor<'_>) -> Value {
        let is_narrow = self.mask(cursor.func) != u64::MAX;
        let index = self.index.unwrap_or_else(|| self.compute_index(cursor));
        // Read on the spot, a limit is the comparison's operand and occupies no register.
        let bound = match self.limit {
            Limit::Reservation(None) => cursor.ins().iconst(I64, RESERVED_BYTES as i64),
            Limit::Reservation(Some(memory)) => {
                let base = cursor.memory_base(env, memory);
                cursor
                    .ins()
                    .load(I64, Region::constant(), base, MEMORY_RESERVED)
            }
            Limit::Length(memory) if env.memory(memory).shared => self.bound,
            Limit::Length(memory) => {
                let base = cursor.memory_base(env, memory);
                cursor.memory_length(base)
            }
        };
        match (self.limit, self.extent) {
            (Limit::Reservation(_), _) | (_, 1) => {
                cursor
                    .ins()
                    .icmp(IntCC::UnsignedGreaterThanOrEqual, index, bound)
            }
            (_, 0) => cursor.ins().icmp(IntCC::UnsignedGreaterThan, index, bound),
            (_, extent) if is_narrow => {
                let end = cursor.ins().iadd_imm_u(index, extent as i64);
                cursor.ins().icmp(IntCC::UnsignedGreaterThan, end, bound)
            }
            (_, extent) => {
                let last = cursor
                    .ins()
                    .iadd_imm_s(bound, (extent as i64 - 1).wrapping_neg());
                cursor
                    .ins()
                    .icmp(IntCC::UnsignedGreaterThanOrEqual, index, last)
            }
        }
    }
}
