//! The last resort for a function that the verifier refuses: code whose safety needs no analysis.
//!
//! before: `trap if i + 4 > n; load [i]`    after: `j = bswap(bswap(i)); trap if j + 4 > n; load [j]`
//!
//! The verifier knows nothing of a byte swap's result but its width, and Cranelift's lowering folds
//! nothing through one. So each check and its access speak of one fresh number, wherever that came
//! from, and take one of a few fixed shapes. `tests/verify` proves every one of those.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{InstBuilder, Value};

use super::function::Translator;
use crate::abi::TrapCode;

/// How the numbers that are checked reach their checks.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Indices {
    Direct,
    Hidden,
}

impl Translator<'_> {
    pub(super) fn hide(&mut self, number: Value) -> Value {
        if self.indices == Indices::Direct {
            return number;
        }
        let swapped = self.ins().bswap(number);
        self.ins().bswap(swapped)
    }

    /// An index into a memory, and its offset. One that could make the sum wrap is added first.
    pub(super) fn hide_address(&mut self, mut index: Value, mut offset: u64) -> (Value, u64) {
        if self.indices == Indices::Hidden && offset > u32::MAX.into() {
            let offset = self.word(std::mem::take(&mut offset));
            index = self.ins().iadd(index, offset);
            let wrapped = self.ins().icmp(IntCC::UnsignedLessThan, index, offset);
            self.trap_if(wrapped, TrapCode::MemoryOutOfBounds);
        }
        (self.hide(index), offset)
    }
}
