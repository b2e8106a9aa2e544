//! Atomic accesses, waiting and notifying.

use cranelift_codegen::ir::{AtomicRmwOp, InstBuilder, MemFlagsData, Type, Value, types::*};
use wasmparser::{MemArg, Operator};

use super::function::Translator;
use super::memory::memory_of;
use crate::abi::TrapCode;
use crate::abi::context::Builtin;

/// Matches the seven widths of one family of instructions, and gives the immediate, the type in
/// memory and the type on the stack.
macro_rules! widths {
    ($operator:expr, $i32:ident $i64:ident $i32_8:ident $i32_16:ident $i64_8:ident $i64_16:ident $i64_32:ident) => {
        match *$operator {
            Operator::$i32 { memarg } => Some((memarg, I32, I32)),
            Operator::$i64 { memarg } => Some((memarg, I64, I64)),
            Operator::$i32_8 { memarg } => Some((memarg, I8, I32)),
            Operator::$i32_16 { memarg } => Some((memarg, I16, I32)),
            Operator::$i64_8 { memarg } => Some((memarg, I8, I64)),
            Operator::$i64_16 { memarg } => Some((memarg, I16, I64)),
            Operator::$i64_32 { memarg } => Some((memarg, I32, I64)),
            _ => None,
        }
    };
}

#[derive(Clone, Copy)]
enum Action {
    Load,
    Store,
    Modify(AtomicRmwOp),
    CompareExchange,
}

#[rustfmt::skip]
fn classify(op: &Operator<'_>) -> Option<(Action, (MemArg, Type, Type))> {
    use {Action::*, AtomicRmwOp::*};
    [
        (Load, widths!(op, I32AtomicLoad I64AtomicLoad I32AtomicLoad8U I32AtomicLoad16U I64AtomicLoad8U I64AtomicLoad16U I64AtomicLoad32U)),
        (Store, widths!(op, I32AtomicStore I64AtomicStore I32AtomicStore8 I32AtomicStore16 I64AtomicStore8 I64AtomicStore16 I64AtomicStore32)),
        (Modify(Add), widths!(op, I32AtomicRmwAdd I64AtomicRmwAdd I32AtomicRmw8AddU I32AtomicRmw16AddU I64AtomicRmw8AddU I64AtomicRmw16AddU I64AtomicRmw32AddU)),
        (Modify(Sub), widths!(op, I32AtomicRmwSub I64AtomicRmwSub I32AtomicRmw8SubU I32AtomicRmw16SubU I64AtomicRmw8SubU I64AtomicRmw16SubU I64AtomicRmw32SubU)),
        (Modify(And), widths!(op, I32AtomicRmwAnd I64AtomicRmwAnd I32AtomicRmw8AndU I32AtomicRmw16AndU I64AtomicRmw8AndU I64AtomicRmw16AndU I64AtomicRmw32AndU)),
        (Modify(Or), widths!(op, I32AtomicRmwOr I64AtomicRmwOr I32AtomicRmw8OrU I32AtomicRmw16OrU I64AtomicRmw8OrU I64AtomicRmw16OrU I64AtomicRmw32OrU)),
        (Modify(Xor), widths!(op, I32AtomicRmwXor I64AtomicRmwXor I32AtomicRmw8XorU I32AtomicRmw16XorU I64AtomicRmw8XorU I64AtomicRmw16XorU I64AtomicRmw32XorU)),
        (Modify(Xchg), widths!(op, I32AtomicRmwXchg I64AtomicRmwXchg I32AtomicRmw8XchgU I32AtomicRmw16XchgU I64AtomicRmw8XchgU I64AtomicRmw16XchgU I64AtomicRmw32XchgU)),
        (CompareExchange, widths!(op, I32AtomicRmwCmpxchg I64AtomicRmwCmpxchg I32AtomicRmw8CmpxchgU I32AtomicRmw16CmpxchgU I64AtomicRmw8CmpxchgU I64AtomicRmw16CmpxchgU I64AtomicRmw32CmpxchgU)),
    ]
    .into_iter()
    .find_map(|(action, found)| Some((action, found?)))
}

impl Translator<'_> {
    pub(super) fn atomic(&mut self, operator: &Operator<'_>) -> bool {
        match *operator {
            Operator::AtomicFence { .. } => {
                self.ins().fence();
            }
            Operator::MemoryAtomicWait32 { memarg } => self.wait(memarg, 4),
            Operator::MemoryAtomicWait64 { memarg } => self.wait(memarg, 8),
            Operator::MemoryAtomicNotify { memarg } => {
                let count = self.pop();
                let [memory, address] = self.pop_waitable(memarg, 4);
                let woken = self.builtin(Builtin::Notify, &[memory, address, count]);
                self.push_resized(woken, I32);
            }
            _ => {
                return classify(operator)
                    .map(|(action, widths)| self.atomic_access(action, widths))
                    .is_some();
            }
        }
        true
    }

    fn atomic_access(&mut self, action: Action, (memarg, stored, ty): (MemArg, Type, Type)) {
        let count = match action {
            Action::Load => 0,
            Action::Store | Action::Modify(_) => 1,
            Action::CompareExchange => 2,
        };
        let operands: Vec<Value> = self
            .pop_canonical(count)
            .into_iter()
            .map(|value| self.resize(value, stored))
            .collect();
        let (flags, address) = self.pop_aligned(memarg, stored.bytes());
        let old = match action {
            Action::Load => self.ins().atomic_load(stored, flags, address),
            Action::Modify(op) => self
                .ins()
                .atomic_rmw(stored, flags, op, address, operands[0]),
            Action::CompareExchange => {
                self.ins()
                    .atomic_cas(flags, address, operands[0], operands[1])
            }
            Action::Store => {
                self.ins().atomic_store(flags, operands[0], address);
                return;
            }
        };
        self.push_resized(old, ty);
    }

    fn push_resized(&mut self, value: Value, ty: Type) {
        let value = self.resize(value, ty);
        self.push(value);
    }

    fn check_alignment(&mut self, index: Value, offset: u64, bytes: u32) {
        if bytes > 1 {
            let sum = self
                .ins()
                .iadd_imm_u(index, (offset % u64::from(bytes)) as i64);
            let misplaced = self.ins().band_imm_u(sum, i64::from(bytes - 1));
            self.trap_if(misplaced, TrapCode::UnalignedAtomic);
        }
    }

    fn pop_aligned(&mut self, memarg: MemArg, bytes: u32) -> (MemFlagsData, Value) {
        self.check_alignment(self.stack[self.stack.len() - 1], memarg.offset, bytes);
        let access = self.pop_access(memarg, bytes);
        (
            access.flags,
            self.ins()
                .iadd_imm_s(access.address, i64::from(access.offset)),
        )
    }

    /// The memory's index and an address in it, checked here because the runtime must not fault.
    fn pop_waitable(&mut self, memarg: MemArg, bytes: u32) -> [Value; 2] {
        let (memory, index) = (memory_of(memarg), self.pop());
        self.check_alignment(index, memarg.offset, bytes);
        let (index, offset) = self.hide_address(index, memarg.offset);
        let (index, extent) = (
            self.widen(index),
            self.word(offset.saturating_add(bytes.into())),
        );
        self.check_range(memory, index, extent);
        [
            self.word(memory),
            self.ins().iadd_imm_s(index, offset as i64),
        ]
    }

    fn wait(&mut self, memarg: MemArg, bytes: u32) {
        let [expected, timeout] = self.pop_n();
        let [memory, address] = self.pop_waitable(memarg, bytes);
        let width = self.word(bytes);
        let outcome = self.builtin(Builtin::Wait, &[memory, address, width, expected, timeout]);
        let status = self.ins().ushr_imm_u(outcome, 32);
        self.trap_on_status(
            status,
            &[TrapCode::WaitOnUnsharedMemory, TrapCode::StackLimit],
        );
        self.push_resized(outcome, I32);
    }
}
