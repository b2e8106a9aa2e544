//! `mask-addresses`: keeps a load in bounds even while the CPU runs ahead of a mispredicted check.
//!
//! before: `trap if i >= n; load a[i]`    after: `trap if i >= n; load a[i >= n ? 0 : i]`
//!
//! A CPU predicts a branch but waits for a conditional move, so the load cannot start with an index
//! that the check will refuse. The move is Cranelift's `select_spectre_guard`, which no pass takes
//! apart. It has the comparison as its own operand, so it stays when a pass merges or drops the trap.

use cranelift_codegen::ir::{InstBuilder, Value};

use super::function::Translator;
use super::memory::Access;
use crate::compiler::ir::analysis::least_length;

/// No system maps the addresses below this.
const NULL_PAGE: i32 = 4096;

impl Translator<'_> {
    /// The first of the `choices` if `condition` holds, or else the second, by a conditional move, where masks are wanted.
    fn choose(
        &mut self,
        condition: Value,
        choices: impl FnOnce(&mut Self) -> [Value; 2],
    ) -> Option<Value> {
        self.env.options.mask_addresses.then(|| {
            let [if_true, if_false] = choices(self);
            self.ins()
                .select_spectre_guard(condition, if_true, if_false)
        })
    }

    /// `value`, masked to 0 where its check has `failed`.
    pub(super) fn zero_if(&mut self, failed: Value, value: Value) -> Value {
        self.choose(failed, |this| {
            [this.constant(this.type_of(value), 0), value]
        })
        .unwrap_or(value)
    }

    /// `value`, masked to 0 unless its check has `passed`.
    pub(super) fn zero_unless(&mut self, passed: Value, value: Value) -> Value {
        self.choose(passed, |this| {
            [value, this.constant(this.type_of(value), 0)]
        })
        .unwrap_or(value)
    }

    /// A 64-bit index, masked to the start of the guard where it lies `outside` what is `reserved`.
    /// That must fault, since `merge-checks` leaves an index a little further up to the guard.
    pub(super) fn mask_to_guard(&mut self, outside: Value, index: Value, reserved: Value) -> Value {
        self.choose(outside, |_| [reserved, index]).unwrap_or(index)
    }

    /// An access that ends `extent` bytes past `index`, and is harmless where its check has `failed`.
    pub(super) fn masked_access(
        &mut self,
        memory: u32,
        failed: Value,
        index: Value,
        extent: u64,
        access_at: impl FnOnce(&mut Self, Value) -> Access,
    ) -> Access {
        if extent <= least_length(&self.env, memory) {
            let index = self.zero_if(failed, index);
            return access_at(self, index);
        }
        // Even index 0 may lie outside, so the whole address becomes null.
        let mut access = access_at(self, index);
        if access.offset >= NULL_PAGE / 2 {
            let offset = i64::from(std::mem::take(&mut access.offset));
            access.address = self.ins().iadd_imm_s(access.address, offset);
        }
        access.address = self.zero_if(failed, access.address);
        access
    }
}
