//! Finds cold blocks again in machine code. Cranelift puts them last, and a bit in their source
//! locations shows where they start.

use cranelift_codegen::CompiledCode;
use cranelift_codegen::ir::{Function, SourceLoc};

use crate::wasm::limits::MODULE_BYTES;

const BIT: u32 = MODULE_BYTES as u32;

fn is_marked(location: SourceLoc) -> bool {
    location.bits() / BIT == 1
}

pub fn mark(func: &mut Function) {
    let blocks = func
        .layout
        .blocks()
        .filter(|block| func.layout.is_cold(*block));
    let cold: Vec<_> = blocks
        .flat_map(|block| func.layout.block_insts(block))
        .collect();
    for inst in cold {
        func.set_srcloc(inst, SourceLoc::new(BIT | module_offset(func.srcloc(inst))));
    }
}

/// 0 if it is not known.
pub fn module_offset(location: SourceLoc) -> u32 {
    if location.is_default() {
        0
    } else {
        location.bits() % BIT
    }
}

pub fn first_offset(compiled: &CompiledCode) -> u32 {
    let mut locations = compiled.buffer.get_srclocs_sorted().iter();
    let first = locations.find(|location| is_marked(location.loc));
    first.map_or(u32::MAX, |location| location.start)
}
