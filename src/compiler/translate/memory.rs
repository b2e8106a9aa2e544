//! Addresses in linear memory, and scalar loads and stores.
//!
//! In a guarded memory every index below the reservation is safe with any offset that fits the
//! guard, since whatever is not accessible there faults. A 32-bit index is always below it.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{InstBuilder, MemFlagsData, Opcode, Type, Value, types::*};
use wasmparser::{MemArg, MemArgTarget, Operator};

use super::function::{Translator, index_type};
use super::traps;
use crate::abi::TrapCode;
use crate::abi::context::{Builtin, GUARD_BYTES, MEMORY_LENGTH, MEMORY_RESERVED, RESERVED_BYTES};
use crate::compiler::ir::analysis::least_length;
use crate::compiler::ir::build::Build;
use crate::compiler::ir::{POINTER, Region};

/// How far past the reservation a 64-bit index may lie, with its access still ending in the guard.
pub const RESERVATION_SLACK: u64 = 1 << 24;

/// Where an access goes. It either lies inside the memory or faults.
#[derive(Clone, Copy)]
pub(super) struct Access {
    pub flags: MemFlagsData,
    pub address: Value,
    pub offset: i32,
}

pub(super) fn memory_of(memarg: MemArg) -> u32 {
    match memarg.target {
        MemArgTarget::Memory(index) => index,
        MemArgTarget::Array(_) => unreachable!("arrays need garbage collection"),
    }
}

impl Translator<'_> {
    pub(super) fn load_or_store(&mut self, operator: &Operator<'_>) -> bool {
        use Operator::*;
        match *operator {
            I32Load { memarg } => self.load(memarg, I32),
            I64Load { memarg } => self.load(memarg, I64),
            F32Load { memarg } => self.load(memarg, F32),
            F64Load { memarg } => self.load(memarg, F64),
            V128Load { memarg } => self.load(memarg, I8X16),
            I32Load8U { memarg } => self.load_with(memarg, 1, Opcode::Uload8, I32),
            I32Load8S { memarg } => self.load_with(memarg, 1, Opcode::Sload8, I32),
            I64Load8U { memarg } => self.load_with(memarg, 1, Opcode::Uload8, I64),
            I64Load8S { memarg } => self.load_with(memarg, 1, Opcode::Sload8, I64),
            I32Load16U { memarg } => self.load_with(memarg, 2, Opcode::Uload16, I32),
            I32Load16S { memarg } => self.load_with(memarg, 2, Opcode::Sload16, I32),
            I64Load16U { memarg } => self.load_with(memarg, 2, Opcode::Uload16, I64),
            I64Load16S { memarg } => self.load_with(memarg, 2, Opcode::Sload16, I64),
            I64Load32U { memarg } => self.load_with(memarg, 4, Opcode::Uload32, POINTER),
            I64Load32S { memarg } => self.load_with(memarg, 4, Opcode::Sload32, POINTER),
            V128Load8x8U { memarg } => self.load_with(memarg, 8, Opcode::Uload8x8, POINTER),
            V128Load8x8S { memarg } => self.load_with(memarg, 8, Opcode::Sload8x8, POINTER),
            V128Load16x4U { memarg } => self.load_with(memarg, 8, Opcode::Uload16x4, POINTER),
            V128Load16x4S { memarg } => self.load_with(memarg, 8, Opcode::Sload16x4, POINTER),
            V128Load32x2U { memarg } => self.load_with(memarg, 8, Opcode::Uload32x2, POINTER),
            V128Load32x2S { memarg } => self.load_with(memarg, 8, Opcode::Sload32x2, POINTER),
            I32Store { memarg }
            | I64Store { memarg }
            | F32Store { memarg }
            | F64Store { memarg }
            | V128Store { memarg } => {
                let value = self.pop();
                self.store(memarg, value);
            }
            I32Store8 { memarg } | I64Store8 { memarg } => {
                let (value, access) = (self.pop(), self.pop_access(memarg, 1));
                self.ins()
                    .istore8(access.flags, value, access.address, access.offset);
            }
            I32Store16 { memarg } | I64Store16 { memarg } => {
                let (value, access) = (self.pop(), self.pop_access(memarg, 2));
                self.ins()
                    .istore16(access.flags, value, access.address, access.offset);
            }
            I64Store32 { memarg } => {
                let (value, access) = (self.pop(), self.pop_access(memarg, 4));
                self.ins()
                    .istore32(access.flags, value, access.address, access.offset);
            }
            MemorySize { mem } => {
                let bytes = self.memory_length(mem);
                let shift = self.env.memory(mem).page_size_log2;
                let pages = self.ins().ushr_imm_u(bytes, i64::from(shift));
                self.push_memory_size(mem, pages);
            }
            MemoryGrow { mem } => {
                let old = self.builtin_on_stack(Builtin::MemoryGrow, &[mem], 1);
                self.push_memory_size(mem, old);
            }
            _ => return false,
        }
        true
    }

    fn push_memory_size(&mut self, memory: u32, pages: Value) {
        let pages = self.resize(pages, index_type(self.env.memory(memory).is_64));
        self.push(pages);
    }

    pub(super) fn load(&mut self, memarg: MemArg, ty: Type) {
        self.load_with(memarg, ty.bytes(), Opcode::Load, ty);
    }

    /// `ty` is the result's type, or the address's for an opcode whose result has only one.
    fn load_with(&mut self, memarg: MemArg, bytes: u32, opcode: Opcode, ty: Type) {
        let access = self.pop_access(memarg, bytes);
        let flags = self.builder.func.dfg.mem_flags.insert(access.flags);
        let flags = flags.expect("a function has few kinds of access");
        let (load, dfg) =
            (self.ins()).Load(opcode, ty, flags, access.offset.into(), access.address);
        let value = dfg.first_result(load);
        self.push(value);
    }

    pub(super) fn store(&mut self, memarg: MemArg, value: Value) {
        let access = self.pop_access(memarg, self.type_of(value).bytes());
        self.ins()
            .store(access.flags, value, access.address, access.offset);
    }

    pub(super) fn pop_access(&mut self, memarg: MemArg, bytes: u32) -> Access {
        let index = self.pop();
        self.watch_store(memory_of(memarg), index, memarg.offset, bytes.into());
        self.access(memory_of(memarg), index, memarg.offset, bytes.into())
    }

    pub(super) fn memory_base(&mut self, memory: u32) -> Value {
        let env = self.env;
        self.cursor().memory_base(&env, memory)
    }

    pub(super) fn memory_length(&mut self, memory: u32) -> Value {
        let base = self.memory_base(memory);
        if self.env.memory(memory).shared {
            let flags = Region::MemoryLength.trusted(self.builder.func);
            // Another thread may grow it at any time.
            let address = self.ins().iadd_imm_s(base, i64::from(MEMORY_LENGTH));
            return self.ins().atomic_load(I64, flags, address);
        }
        self.cursor().memory_length(base)
    }

    pub(super) fn is_guarded(&self, memory: u32) -> bool {
        self.env.uses_signals() && self.env.memory(memory).can_be_guarded()
    }

    /// Prepares an access of `bytes` at `index + offset`.
    pub(super) fn access(&mut self, memory: u32, index: Value, offset: u64, bytes: u64) -> Access {
        let (index, offset) = self.hide_address(index, offset);
        let index = self.widen(index);
        let extent = offset.saturating_add(bytes);
        let guarded = self.is_guarded(memory);
        let slack = if self.env.memory(memory).is_64 {
            RESERVATION_SLACK
        } else {
            0
        };
        let at = |this: &mut Self, index| this.unchecked_access(memory, index, offset, extent);
        if guarded && extent <= GUARD_BYTES - slack {
            let index = self.check_reservation(memory, index);
            return at(self, index);
        }
        let count = self.word(extent);
        match self.check_range(memory, index, count) {
            Some(failed) => self.masked_access(memory, failed, index, extent, at),
            None => at(self, index),
        }
    }

    fn unchecked_access(&mut self, memory: u32, index: Value, offset: u64, extent: u64) -> Access {
        let guarded = self.is_guarded(memory);
        let trap = guarded.then_some(traps::to_ir(TrapCode::MemoryOutOfBounds));
        let flags = Region::of_memory(self.env.module, memory)
            .flags(self.builder.func, MemFlagsData::new().with_trap_code(trap));
        let base = self.memory_base(memory);
        let address = self.ins().iadd(base, index);
        // Small enough that a caller may still add a position within the access.
        match i32::try_from(extent) {
            Ok(_) => Access {
                flags,
                address,
                offset: offset as i32,
            },
            Err(_) => Access {
                flags,
                address: self.ins().iadd_imm_s(address, offset as i64),
                offset: 0,
            },
        }
    }

    /// Returns the index to go on with.
    fn check_reservation(&mut self, memory: u32, index: Value) -> Value {
        let ty = self.env.memory(memory);
        if !ty.is_64
            || self
                .known(index)
                .is_some_and(|index| index < RESERVED_BYTES)
        {
            return index;
        }
        let reserved = if ty.maximum_bytes() <= RESERVED_BYTES {
            self.word(RESERVED_BYTES)
        } else {
            let base = self.memory_base(memory);
            self.ins()
                .load(I64, Region::constant(), base, MEMORY_RESERVED)
        };
        let outside = self
            .ins()
            .icmp(IntCC::UnsignedGreaterThanOrEqual, index, reserved);
        self.trap_if(outside, TrapCode::MemoryOutOfBounds);
        self.mask_to_guard(outside, index, reserved)
    }

    /// Traps unless `start..start + count` lies inside the memory. Both have 64 bits.
    ///
    /// Returns whether the check fails, if there is one and what it guards must be masked.
    pub(super) fn check_range(&mut self, memory: u32, start: Value, count: Value) -> Option<Value> {
        let ty = self.env.memory(memory);
        let (known_start, known_count) = (self.known(start), self.known(count));
        let minimum = least_length(&self.env, memory);
        if known_start
            .zip(known_count)
            .and_then(|(start, count)| start.checked_add(count))
            .is_some_and(|end| end <= minimum)
        {
            return None;
        }
        let length = self.memory_length(memory);
        let mut wraps = None;
        let outside = if known_count.is_some_and(|count| count <= minimum) {
            // The memory is never smaller than that, so this cannot wrap, and accesses share it.
            let last = self.ins().isub(length, count);
            self.ins().icmp(IntCC::UnsignedGreaterThan, start, last)
        } else {
            let end = self.ins().iadd(start, count);
            if ty.is_64 {
                let wrapped = self.ins().icmp(IntCC::UnsignedLessThan, end, start);
                self.trap_if(wrapped, TrapCode::MemoryOutOfBounds);
                wraps = Some(wrapped);
            }
            self.ins().icmp(IntCC::UnsignedGreaterThan, end, length)
        };
        self.trap_if(outside, TrapCode::MemoryOutOfBounds);
        (self.env.options.mask_addresses)
            .then(|| wraps.map_or(outside, |wraps| self.ins().bor(wraps, outside)))
    }
}
