//! Finds cold blocks again in machine code. Cranelift puts them last, and their marks show
//! where they start.

use cranelift_codegen::CompiledCode;
use cranelift_codegen::ir::Function;

use crate::compiler::ir::Mark;

pub fn mark(func: &mut Function) {
    let blocks = func
        .layout
        .blocks()
        .filter(|block| func.layout.is_cold(*block));
    let cold: Vec<_> = blocks
        .flat_map(|block| func.layout.block_insts(block))
        .collect();
    for inst in cold {
        Mark::Cold(Mark::of(func, inst).offset()).put(func, inst);
    }
}

pub fn first_offset(compiled: &CompiledCode) -> u32 {
    let mut locations = compiled.buffer.get_srclocs_sorted().iter();
    let first = locations.find(|location| matches!(location.loc.into(), Mark::Cold(_)));
    first.map_or(u32::MAX, |location| location.start)
}
