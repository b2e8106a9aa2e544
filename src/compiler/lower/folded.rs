//! Finds the load behind a fault. Lowering may fold a load into the instruction that uses it, whose
//! offset the machine instruction then has, and that can lie on another line of the source.

use cranelift_codegen::ir::Function;
use rustc_hash::FxHashMap;

use crate::compiler::ir::Mark;

/// No pattern of the lowering has more instructions.
const MOST_FOLDED: usize = 8;

/// For the offset of each instruction that may have taken in a load, that of the load.
pub fn loads(func: &Function) -> FxHashMap<u32, u32> {
    let (mut loads, mut accesses) = (FxHashMap::default(), Vec::new());
    // No load is moved past another access that may fault, so only the latest counts.
    let (mut latest, mut derived) = (0, Vec::new());
    for inst in (func.layout.blocks()).flat_map(|block| func.layout.block_insts(block)) {
        let (data, offset) = (&func.dfg.insts[inst], Mark::of(func, inst).offset());
        if data.memflags_trap_code(&func.dfg).is_some() {
            accesses.push(offset);
            latest = offset;
            derived.clear();
        } else if (func.dfg.inst_args(inst).iter()).any(|it| derived.contains(it)) {
            loads.insert(offset, latest);
        } else {
            continue;
        }
        let room = MOST_FOLDED.saturating_sub(derived.len());
        derived.extend(func.dfg.inst_results(inst).iter().take(room));
    }
    accesses.iter().for_each(|it| _ = loads.remove(it));
    loads
}
