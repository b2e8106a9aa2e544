//! Running sums that a loop carries from one iteration to the next.

use cranelift_codegen::ir::{Block, Function, Inst, Value, ValueDef};
use cranelift_codegen::loop_analysis::LoopAnalysis;

use crate::compiler::ir::analysis::{Flow, Users, argument};
use crate::compiler::ir::matching::{definition, source};

pub struct Loops {
    flow: Flow,
    loops: LoopAnalysis,
}

pub struct Carried {
    pub header: Block,
    pub parameter: Value,
    pub position: usize,
    /// Every instruction that branches to the header.
    pub branches: Vec<Inst>,
}

impl Loops {
    pub fn new(func: &Function) -> Self {
        let flow = Flow::new(func);
        Self {
            loops: flow.loops(func),
            flow,
        }
    }

    /// The addend of `sum` that is its value from the previous iteration, if nothing else in the
    /// loop computes with either.
    pub fn carried(
        &self,
        func: &Function,
        users: &Users,
        sum: Value,
        addends: &[Value],
    ) -> Option<Carried> {
        let around = |inst| self.loops.innermost_loop(func.layout.inst_block(inst)?);
        let the_loop = around(definition(func, sum)?.0)?;
        let header = self.loops.loop_header(the_loop);
        let (parameter, position) =
            addends
                .iter()
                .find_map(|&addend| match func.dfg.value_def(addend) {
                    ValueDef::Param(block, position) if block == header => Some((addend, position)),
                    _ => None,
                })?;
        let inside = |value| {
            users.of(value).iter().copied().filter(|&user| {
                let block = func.layout.inst_block(user);
                block.is_some_and(|block| self.loops.is_in_loop(block, the_loop))
            })
        };
        let branches: Vec<Inst> = self
            .flow
            .cfg
            .pred_iter(header)
            .map(|from| from.inst)
            .collect();
        let only_carried = inside(parameter).count() == 1
            && matches!(inside(sum).collect::<Vec<_>>()[..], [branch] if branches.contains(&branch)
                && argument(func, branch, header, position).map(|it| source(func, it)) == Some(sum));
        only_carried.then_some(Carried {
            header,
            parameter,
            position,
            branches,
        })
    }
}
