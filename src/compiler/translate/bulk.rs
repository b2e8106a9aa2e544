//! Copying and filling memory. One that traps writes nothing.

use cranelift_codegen::ir::{InstBuilder, Type, Value, types::*};
use wasmparser::Operator;

use super::function::Translator;
use super::memory::Access;
use crate::abi::TrapCode;
use crate::abi::context::Builtin;

/// Covers `length` bytes with pieces of one type, the last of which may overlap its neighbour.
/// The highest comes first: if that store does not fault, none of the others will.
fn pieces(length: u64) -> (Type, impl Iterator<Item = i32>) {
    let ty = [I8X16, I64, I32, I16, I8]
        .into_iter()
        .find(|ty| u64::from(ty.bytes()) <= length)
        .expect("it is not empty");
    let last = length as i32 - ty.bytes() as i32;
    (
        ty,
        std::iter::once(last).chain((0..last).step_by(ty.bytes() as usize)),
    )
}

impl Translator<'_> {
    pub(super) fn bulk(&mut self, operator: &Operator<'_>) -> bool {
        let length = self.stack.last().copied();
        match *operator {
            Operator::MemoryCopy { dst_mem, src_mem } => self.copy(dst_mem, src_mem),
            Operator::MemoryFill { mem } => self.fill(mem),
            Operator::MemoryInit { data_index, mem } => {
                let failed = self.builtin_on_stack(Builtin::MemoryInit, &[mem, data_index], 3);
                self.trap_if(failed, TrapCode::MemoryOutOfBounds);
            }
            Operator::DataDrop { data_index } => {
                self.builtin_on_stack(Builtin::DataDrop, &[data_index], 0);
                return true;
            }
            _ => return false,
        }
        self.charge_for(length.expect("the body was validated"), 1);
        true
    }

    fn small(&mut self, length: Value) -> Option<u64> {
        let length = self
            .known(length)
            .filter(|length| (1..=self.env.plan.inline_copy_bytes).contains(length))?;
        self.tally.inline_copies += 1;
        Some(length)
    }

    fn copy(&mut self, target: u32, source: u32) {
        let [to, from, length] = self.pop_n();
        self.watch_write(target, to, length);
        if let Some(length) = self.small(length) {
            let (from, to) = (
                self.access(source, from, 0, length),
                self.access(target, to, 0, length),
            );
            let (ty, offsets) = pieces(length);
            // Everything is read first, since the ranges may overlap.
            let loaded: Vec<_> = offsets
                .map(|at| (at, self.ins().load(ty, from.flags, from.address, at)))
                .collect();
            return self.store_pieces(to, loaded);
        }
        let length = self.hide(length);
        let length = self.widen(length);
        let (to, length) = self.checked_range(target, to, length);
        let (from, length) = self.checked_range(source, from, length);
        self.run(Builtin::Memmove, Builtin::SlowCopy, [to, from, length]);
    }

    fn fill(&mut self, memory: u32) {
        let [to, byte, length] = self.pop_n();
        self.watch_write(memory, to, length);
        if let Some(length) = self.small(length) {
            let to = self.access(memory, to, 0, length);
            let (ty, offsets) = pieces(length);
            let (known, byte) = (self.known(byte), self.resize(byte, I8));
            let value = match known {
                Some(byte) => self.constant(ty, u128::from_le_bytes([byte as u8; 16])),
                None if ty.is_vector() => self.ins().splat(ty, byte),
                None => {
                    let (byte, ones) = (self.resize(byte, ty), self.constant(ty, u128::MAX / 0xff));
                    self.ins().imul(byte, ones)
                }
            };
            return self.store_pieces(to, offsets.map(|at| (at, value)));
        }
        let length = self.hide(length);
        let length = self.widen(length);
        let (to, length) = self.checked_range(memory, to, length);
        self.run(Builtin::Memset, Builtin::SlowFill, [to, byte, length]);
    }

    fn store_pieces(&mut self, to: Access, pieces: impl IntoIterator<Item = (i32, Value)>) {
        for (at, value) in pieces {
            self.ins().store(to.flags, value, to.address, at);
        }
    }

    /// The address and the length, which a mask makes 0 where the check fails.
    fn checked_range(&mut self, memory: u32, index: Value, length: Value) -> (Value, Value) {
        let index = self.hide(index);
        let index = self.widen(index);
        let failed = self.check_range(memory, index, length);
        let length = failed.map_or(length, |failed| self.zero_if(failed, length));
        let base = self.memory_base(memory);
        (self.ins().iadd(base, index), length)
    }

    fn run(&mut self, fast: Builtin, interruptible: Builtin, arguments: [Value; 3]) {
        if self.env.options.interruptible {
            let interrupted = self.builtin(interruptible, &arguments);
            self.trap_if(interrupted, TrapCode::StackLimit);
        } else {
            self.builtin(fast, &arguments);
        }
    }
}
