//! Blocks, loops and branches.

use cranelift_codegen::ir::{Block, BlockArg, InstBuilder, JumpTableData, Type, Value};
use rustc_hash::FxHashMap;
use wasmparser::{BlockType, BrTable, Operator};

use super::dispatch::Dispatch;
use super::exceptions::Try;
use super::function::Translator;
use crate::abi::{TrapCode, ValType};
use crate::compiler::ir::build::block_args;
use crate::compiler::ir::ir_type;

pub(super) struct Frame {
    pub kind: Kind,
    /// The height of the stack below the frame's own values.
    pub height: usize,
    results: Vec<Type>,
    /// Where control goes on after `end`. It is made when something first branches there.
    exit: Option<Block>,
    /// The fuel that is owed there, and at the start of an `else`.
    owed_at_exit: i64,
    owed_at_start: i64,
    /// The innermost frame whose handler catches what is thrown inside this one.
    pub catcher: Option<usize>,
}

pub(super) enum Kind {
    Block,
    Loop {
        header: Block,
        params: usize,
        dispatch: Option<Dispatch>,
    },
    /// Before its `else`, which starts at `otherwise` with `params` on the stack.
    If {
        otherwise: Block,
        params: Vec<Value>,
    },
    Try(Try),
}

impl Translator<'_> {
    pub(super) fn control(&mut self, operator: &Operator<'_>) -> bool {
        match *operator {
            Operator::Nop => {}
            Operator::Unreachable => {
                self.save_fuel();
                self.trap(TrapCode::Unreachable);
            }
            Operator::Block { blockty } => self.open(blockty, Kind::Block),
            Operator::Loop { blockty } => {
                let params = self.pop_canonical(self.param_count(blockty));
                let (header, least_fuel) = (self.builder.create_block(), self.fuel_before_loop());
                self.ins().jump(header, &block_args(&params));
                self.builder.switch_to_block(header);
                for param in &params {
                    let param = self
                        .builder
                        .append_block_param(header, self.type_of(*param));
                    self.push(param);
                }
                self.check_fuel(least_fuel);
                self.open(
                    blockty,
                    Kind::Loop {
                        header,
                        params: params.len(),
                        dispatch: None,
                    },
                );
            }
            Operator::If { blockty } => {
                let condition = self.pop();
                self.count_branch(condition);
                let likely = self.likely_condition();
                self.open_if(blockty, condition, likely);
            }
            Operator::Else => self.start_else(),
            Operator::End => self.end(),
            Operator::Br { relative_depth } => match self.threaded(self.frame_at(relative_depth)) {
                Some(state) => {
                    // The loop's head would have checked it, and run a `local.get` and a `br_table`.
                    self.check_fuel(None);
                    self.ins().jump(state, &[]);
                    self.reachable = false;
                }
                None => self.branch(self.frame_at(relative_depth)),
            },
            Operator::Return => self.branch(self.body.frame),
            Operator::BrIf { relative_depth } => {
                let condition = self.pop();
                self.count_branch(condition);
                self.branch_if(condition, self.frame_at(relative_depth));
            }
            Operator::BrOnNull { relative_depth } => {
                let reference = self.pop();
                let is_null = self.is_zero(reference);
                self.branch_if(is_null, self.frame_at(relative_depth));
                self.push(reference);
            }
            Operator::BrOnNonNull { relative_depth } => {
                self.branch_if(
                    self.stack[self.stack.len() - 1],
                    self.frame_at(relative_depth),
                );
                self.pop();
            }
            Operator::BrTable { ref targets } => self.branch_table(targets),
            _ => return false,
        }
        true
    }

    pub(super) fn open_if(&mut self, ty: BlockType, condition: Value, likely: Option<bool>) {
        let params = self.stack[self.stack.len() - self.param_count(ty)..].to_vec();
        let (then, otherwise) = (self.builder.create_block(), self.builder.create_block());
        self.ins().brif(condition, then, &[], otherwise, &[]);
        if let Some(likely) = likely {
            self.builder
                .set_cold_block(if likely { otherwise } else { then });
        }
        self.continue_in(then);
        self.open(ty, Kind::If { otherwise, params });
    }

    fn param_count(&self, ty: BlockType) -> usize {
        match ty {
            BlockType::FuncType(index) => self.env.module.type_at(index).ty.params.len(),
            BlockType::Empty | BlockType::Type(_) => 0,
        }
    }

    pub(super) fn open(&mut self, ty: BlockType, kind: Kind) {
        let module = self.env.module;
        let height = self.stack.len() - self.param_count(ty);
        match ty {
            BlockType::Empty => self.push_frame(kind, height, &[]),
            BlockType::Type(ty) => self.push_frame(kind, height, &[module.val_type(ty)]),
            BlockType::FuncType(index) => {
                self.push_frame(kind, height, &module.type_at(index).ty.results)
            }
        }
    }

    pub(super) fn open_body(&mut self, results: &[ValType]) {
        self.push_frame(Kind::Block, self.stack.len(), results);
    }

    fn push_frame(&mut self, kind: Kind, height: usize, results: &[ValType]) {
        let catcher = match kind {
            Kind::Try(_) => Some(self.frames.len()),
            _ => self.frames.last().and_then(|outer| outer.catcher),
        };
        let results = results.iter().copied().map(ir_type).collect();
        self.frames.push(Frame {
            kind,
            height,
            results,
            exit: None,
            owed_at_exit: 0,
            owed_at_start: self.fuel.owed,
            catcher,
        });
    }

    pub(super) fn frame_at(&self, relative_depth: u32) -> usize {
        self.frames.len() - 1 - relative_depth as usize
    }

    /// Goes on in a block that nothing else will branch to.
    pub(super) fn continue_in(&mut self, block: Block) {
        self.builder.seal_block(block);
        self.builder.switch_to_block(block);
        self.reachable = true;
    }

    /// For a branch that is about to go there.
    fn exit(&mut self, frame: usize) -> Block {
        let Frame {
            exit,
            results,
            owed_at_exit,
            ..
        } = &mut self.frames[frame];
        let block = *exit.get_or_insert_with(|| {
            *owed_at_exit = self.fuel.owed;
            let block = self.builder.create_block();
            for ty in results {
                self.builder.append_block_param(block, *ty);
            }
            block
        });
        self.settle_fuel(self.frames[frame].owed_at_exit);
        block
    }

    /// Where a branch to `frame` goes, and with what.
    fn destination(&mut self, frame: usize) -> (Block, Vec<BlockArg>) {
        let (block, arity) = match self.frames[frame].kind {
            Kind::Loop { header, params, .. } => {
                self.settle_fuel(0);
                (header, params)
            }
            _ => (self.exit(frame), self.frames[frame].results.len()),
        };
        (block, block_args(&self.peek_canonical(arity)))
    }

    pub(super) fn branch(&mut self, frame: usize) {
        if frame == 0 {
            // Returning on the spot keeps the results out of one shared set of registers.
            let results = self.peek_canonical(self.frames[0].results.len());
            self.return_fuel();
            self.ins().return_(&results);
        } else {
            let (block, args) = self.destination(frame);
            self.ins().jump(block, &args);
        }
        self.reachable = false;
    }

    /// [`Self::branch`] on one of several ways from the same place.
    pub(super) fn branch_aside(&mut self, frame: usize) {
        let owed = self.fuel.owed;
        self.branch(frame);
        self.fuel.owed = owed;
    }

    fn branch_if(&mut self, condition: Value, frame: usize) {
        let (next, likely) = (self.builder.create_block(), self.likely_condition());
        if likely == Some(false) {
            // The target may be hot on other paths, so only this edge is marked.
            let edge = self.builder.create_block();
            self.builder.set_cold_block(edge);
            self.ins().brif(condition, edge, &[], next, &[]);
            self.continue_in(edge);
            self.branch_aside(frame);
        } else {
            let (block, args) = self.destination(frame);
            self.ins().brif(condition, block, &args, next, &[]);
            // Leaving a hot loop is rare, but what follows it is not for that reason cold.
            if likely == Some(true) && !matches!(self.frames[frame].kind, Kind::Loop { .. }) {
                self.builder.set_cold_block(next);
            }
        }
        self.continue_in(next);
    }

    fn branch_table(&mut self, table: &BrTable<'_>) {
        let index = self.pop();
        let index = self.hide(index);
        self.count_entry(index, table.len());
        let depths = table
            .targets()
            .map(|depth| depth.expect("the body was validated"));
        // One block for each distinct target, so that its arguments are passed in one place.
        let (mut edges, mut order) = (FxHashMap::default(), Vec::new());
        let mut entries: FxHashMap<u32, Vec<u32>> = FxHashMap::default();
        let calls: Vec<_> = std::iter::once(table.default())
            .chain(depths)
            .zip(0..)
            .map(|(depth, entry)| {
                entries.entry(depth).or_default().push(entry);
                let edge = *edges.entry(depth).or_insert_with(|| {
                    order.push(depth);
                    self.builder.create_block()
                });
                self.builder.func.dfg.block_call(edge, &[])
            })
            .collect();
        let jump_table = self
            .builder
            .create_jump_table(JumpTableData::new(calls[0], &calls[1..]));
        self.ins().br_table(index, jump_table);
        let pool = &self.builder.func.dfg.value_lists;
        let stay_open = self.keep_dispatch(calls.iter().map(|call| call.block(pool)).collect());
        for depth in order {
            if self.are_rare_entries(&entries[&depth]) {
                self.builder.set_cold_block(edges[&depth]);
            }
            if !stay_open {
                self.builder.seal_block(edges[&depth]);
            }
            self.builder.switch_to_block(edges[&depth]);
            self.branch_aside(self.frame_at(depth));
        }
    }

    /// Ends the current arm of the innermost frame, in order to start another.
    pub(super) fn leave_arm(&mut self) {
        let frame = self.frames.len() - 1;
        if self.reachable {
            let (exit, results) = (
                self.exit(frame),
                self.peek_canonical(self.frames[frame].results.len()),
            );
            self.ins().jump(exit, &block_args(&results));
            self.reachable = false;
        }
        self.stack.truncate(self.frames[frame].height);
    }

    pub(super) fn start_else(&mut self) {
        self.leave_arm();
        let frame = self.frames.last_mut().expect("the body was validated");
        let Kind::If { otherwise, params } = std::mem::replace(&mut frame.kind, Kind::Block) else {
            unreachable!("`else` follows `if`");
        };
        self.fuel.owed = frame.owed_at_start;
        self.stack.extend(params);
        self.continue_in(otherwise);
    }

    pub(super) fn end(&mut self) {
        match self.frames[self.frames.len() - 1].kind {
            Kind::If { .. } => self.start_else(),
            Kind::Loop {
                header,
                ref dispatch,
                ..
            } => {
                let mut open: Vec<Block> = dispatch
                    .iter()
                    .flat_map(|dispatch| &dispatch.edges)
                    .copied()
                    .chain([header])
                    .collect();
                open.sort_unstable();
                open.dedup();
                open.into_iter()
                    .for_each(|block| self.builder.seal_block(block));
            }
            Kind::Try(_) => self.finish_try(None),
            Kind::Block => {}
        }
        if let Some(exit) = self.frames[self.frames.len() - 1].exit {
            self.leave_arm();
            // Locals add parameters of their own later.
            let results = self.frames[self.frames.len() - 1].results.len();
            self.stack
                .extend_from_slice(&self.builder.block_params(exit)[..results]);
            self.continue_in(exit);
            self.fuel.owed = self.frames[self.frames.len() - 1].owed_at_exit;
        }
        let frame = self.frames.pop().expect("the body was validated");
        if !self.reachable {
            self.stack.truncate(frame.height);
        }
    }
}
