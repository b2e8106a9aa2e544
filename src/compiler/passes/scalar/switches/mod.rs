//! Spares a `br_table` its clamp and its indirect jump.
//!
//! before: `br_table i, d, [a, b, c]`, each case `load p+16*i`    after: `if i < 3 { load p+16*i }`
//!
//! First, neighbouring entries whose cases differ only in constants get one case, which computes
//! those constants from the index ([`cases`]). For each of those entries it runs the same
//! instructions on the same operands as before, so results, stores and traps are the same. It has
//! the `br_table`'s offset in a backtrace, since it stands for all the cases.
//!
//! Then a table that a few comparisons and bit tests can decide becomes those ([`compares`]). They
//! send every 32-bit index along the edge that the table did.
//!
//! Declines to merge cases that call, branch or divide, or whose constants are neither linear in
//! the index nor fit one 64-bit word together, and keeps a table that needs more than four tests.

mod cases;
mod column;
mod compares;

use cranelift_codegen::ir::{Block, BlockCall, Function, Inst, InstructionData, JumpTable, Value};

use crate::compiler::passes::Unit;

pub fn run(unit: &mut Unit<'_>) -> u64 {
    let (env, func) = (unit.env, &mut *unit.func);
    if func.dfg.jump_tables.is_empty() {
        return 0;
    }
    let (blocks, shared) = (Vec::from_iter(func.layout.blocks()), cases::shared(func));
    let mut rewrites = 0;
    // A merged case adds to an address what only the branch to it keeps small.
    for block in blocks.iter().filter(|_| !env.options.mask_addresses) {
        if let Some(switch) = Switch::ending(func, *block) {
            rewrites += cases::merge(func, &switch, &shared);
        }
    }
    for block in &blocks {
        if let Some(switch) = Switch::ending(func, *block) {
            rewrites += u64::from(compares::replace(func, &switch, env.profile()));
        }
    }
    rewrites
}

struct Switch {
    block: Block,
    inst: Inst,
    index: Value,
    table: JumpTable,
    entries: Vec<BlockCall>,
    default: BlockCall,
}

impl Switch {
    fn ending(func: &Function, block: Block) -> Option<Self> {
        let inst = func.layout.last_inst(block)?;
        let InstructionData::BranchTable { arg, table, .. } = func.dfg.insts[inst] else {
            return None;
        };
        let edges = &func.dfg.jump_tables[table];
        Some(Self {
            block,
            inst,
            index: arg,
            table,
            entries: edges.as_slice().to_vec(),
            default: edges.default_block(),
        })
    }
}

fn same_edge(func: &Function, x: BlockCall, y: BlockCall) -> bool {
    let pool = &func.dfg.value_lists;
    x.block(pool) == y.block(pool) && x.args(pool).eq(y.args(pool))
}
