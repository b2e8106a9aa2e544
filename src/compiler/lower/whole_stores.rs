//! Makes a store that traps write nothing, on aarch64.
//!
//! There a store that straddles the end of a memory may write the part inside before it faults.
//! A load of its last byte traps first. This runs after every pass, so that all of them may take
//! stores to be all or nothing.

use cranelift_codegen::cursor::{Cursor, FuncCursor};
use cranelift_codegen::ir::{Function, InstBuilder, Value, types};
use rustc_hash::FxHashMap;

use super::pauses::STAND_IN_CODE;
use crate::compiler::ir::analysis::{LoadOrStore, accessed_bytes};

pub fn probe_stores(func: &mut Function) {
    let mut cursor = FuncCursor::new(func);
    while cursor.next_block().is_some() {
        // How far past each address something in this block has reached without a fault. A
        // memory never shrinks, and no access starts below it.
        let mut reached: FxHashMap<Value, i32> = FxHashMap::default();
        while let Some(inst) = cursor.next_inst() {
            let Some(LoadOrStore {
                address,
                offset,
                stored,
            }) = LoadOrStore::of(cursor.func, inst)
            else {
                continue;
            };
            let flags = cursor.func.dfg.insts[inst]
                .memflags_data(&cursor.func.dfg)
                .filter(|flags| flags.trap_code().is_some_and(|it| it != STAND_IN_CODE));
            let (Some(flags), Some(bytes)) = (flags, accessed_bytes(cursor.func, inst)) else {
                continue;
            };
            let last = offset + bytes as i32 - 1;
            if reached.get(&address).is_some_and(|known| *known >= last) {
                continue;
            }
            reached.insert(address, last);
            if stored.is_some() && bytes > 1 {
                cursor.use_srcloc(inst);
                cursor.ins().uload8(types::I32, flags, address, last);
            }
        }
    }
}
