//! Finds cold blocks again in machine code. Cranelift puts them last, and their marks show
//! where they start.

use cranelift_codegen::CompiledCode;
use cranelift_codegen::ir::Function;

use crate::compiler::ir::Mark;
use crate::compiler::ir::analysis::instructions_in;

pub fn mark(func: &mut Function) {
    let cold = Vec::from_iter(func.layout.blocks().filter(|it| func.layout.is_cold(*it)));
    for inst in Vec::from_iter(instructions_in(func, &cold)) {
        Mark::Cold(Mark::of(func, inst).offset()).put(func, inst);
    }
}

pub fn first_offset(compiled: &CompiledCode) -> u32 {
    let mut locations = compiled.buffer.get_srclocs_sorted().iter();
    let first = locations.find(|location| matches!(location.loc.into(), Mark::Cold(_)));
    first.map_or(u32::MAX, |location| location.start)
}
