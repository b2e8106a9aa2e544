//! Lets a fast loop run the last iteration too, which matters where loops are short.
//!
//! It must then give whatever the original computes for the code after it.

use cranelift_codegen::cursor::{Cursor, FuncCursor};
use cranelift_codegen::ir::{Block, BlockCall, Function, InstBuilder, Value};

use crate::compiler::ir::analysis::{
    Carried, Counted, Linear, for_each_use, instructions, terminator,
};
use crate::compiler::ir::build::{block_after, block_args, edit_edges};
use crate::compiler::ir::matching::{home, source};

pub struct Ending {
    /// Takes the outputs, from the original and from the fast loop.
    pub block: Block,
    pub outputs: Vec<(Value, Output)>,
}

pub enum Output {
    Invariant,
    /// What this parameter would be in one more iteration.
    Next(Value),
    /// It grows by this much in each iteration.
    Counter(Linear, i64),
}

impl Ending {
    /// Leads the loop's exit through a new block, unless an output is out of the fast loop's reach.
    pub fn insert(
        func: &mut Function,
        counted: &Counted,
        is_carried: impl Fn(&Carried) -> bool,
    ) -> Option<Self> {
        let (pool, body) = (&func.dfg.value_lists, counted.block);
        let (next, arguments) = (
            counted.exit.block(pool),
            Vec::from_iter(counted.exit.args(pool)),
        );
        let mut used = Vec::from_iter(arguments.iter().filter_map(|it| it.as_value()));
        let is_outside = |inst: &_| func.layout.inst_block(*inst) != Some(body);
        let mut outside = Vec::from_iter(instructions(func).filter(is_outside));
        (outside.iter()).for_each(|inst| for_each_use(func, *inst, |value| used.push(value)));
        used.retain(|value| home(func, *value) == body);
        used.sort_unstable();
        used.dedup();
        let output = |value| {
            let is_next =
                |it: &&Carried| is_carried(it) && source(func, it.next) == source(func, value);
            if counted.is_invariant(func, value) {
                Some(Output::Invariant)
            } else if let Some(carried) = counted.carried.iter().find(is_next) {
                Some(Output::Next(carried.param))
            } else {
                let is_number = func.dfg.value_type(value).is_int();
                let sum = is_number.then(|| Linear::of(func, body, value))?;
                let stride = counted.stride(func, &sum)?;
                Some(Output::Counter(sum, stride))
            }
        };
        let outputs = used.iter().map(|it| Some((*it, output(*it)?)));
        let outputs = outputs.collect::<Option<_>>()?;

        let block = block_after(func, body);
        let params = Vec::from_iter(used.iter().map(|it| {
            let ty = func.dfg.value_type(*it);
            func.dfg.append_block_param(block, ty)
        }));
        outside.push((FuncCursor::new(func).at_bottom(block).ins()).jump(next, &arguments));
        for inst in outside {
            let param = |value| used.binary_search(&value).map_or(value, |at| params[at]);
            func.dfg.map_inst_values(inst, param);
        }
        edit_edges(func, terminator(func, body), |_, edge, pool| {
            if edge.block(pool) != body {
                *edge = BlockCall::new(block, block_args(&used), pool);
            }
        });
        Some(Self { block, outputs })
    }
}
