//! The blocks around a fast loop: the guard before it, and the way into the original after it.

use cranelift_codegen::cursor::{Cursor, FuncCursor};
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{Block, Function, Inst, InstBuilder, Type, Value, types::*};

use super::streams::Walk;
use crate::compiler::ir::analysis::{Carried, Linear};
use crate::compiler::ir::build::{Build, Copier, block_args};
use crate::compiler::ir::matching::definition;
use crate::compiler::ir::planted::Bug;
use crate::compiler::ir::{Env, Mark, context_of};

/// The guard costs about as much as this many instructions of the body.
const BREAK_EVEN: usize = 160;

/// In interruptible code a fast loop does at most this many of the original's iterations, and then
/// starts over at its guard. The poll there serves for both.
const BATCH: i64 = 1 << 12;

/// One way to write the fast loop.
pub trait Version {
    /// What the guard computes for the body.
    type Prepared;

    /// How many of the original's iterations one of its own does. A power of two.
    fn iterations(&self) -> i64;

    /// The parameters of the original that it carries itself. The others must have a step.
    fn carries(&self, carried: &Carried) -> bool;

    /// Adds to the guard, and prepares what the body needs.
    fn prepare(&self, builder: &mut Builder<'_>, spans: &[Span]) -> Self::Prepared;

    /// Writes one iteration, given each stream's index. It starts with the values that it
    /// carries in `builder.copier`, and leaves their successors there.
    fn body(&self, builder: &mut Builder<'_>, prepared: Self::Prepared, indices: &[Value]);
}

/// All that a stream touches in the fast loop, as 64-bit indices.
#[derive(Clone, Copy)]
pub struct Span {
    /// The stream's index in the first iteration.
    pub first: Value,
    /// Its index in the iteration where that is lowest, and where it is highest.
    pub lowest: Value,
    pub highest: Value,
}

pub struct Builder<'a> {
    pub cursor: FuncCursor<'a>,
    pub walk: &'a Walk,
    /// What stands for each of the original's values.
    pub copier: Copier,
    pub base: Value,
    /// Enters the original loop at its first iteration.
    decline: Block,
    /// The guard's first block, if the fast loop runs in batches.
    restart: Option<Block>,
}

pub fn insert(
    env: &Env<'_>,
    func: &mut Function,
    walk: &Walk,
    entries: &[Inst],
    version: &impl Version,
) {
    let [start, decline] = [(); 2].map(|()| func.dfg.make_block());
    for entry in entries {
        func.rewrite_branch_destination(*entry, walk.counted.block, start);
    }
    func.layout.insert_block(start, walk.counted.block);
    func.layout.insert_block(decline, walk.counted.block);
    let mut copier = Copier::default();
    copier.copy_params(func, walk.counted.block, start);
    let initial = func.dfg.block_params(start).to_vec();
    let context = context_of(func);
    FuncCursor::new(func)
        .at_bottom(decline)
        .ins()
        .jump(walk.counted.block, &block_args(&initial));
    let mut builder = Builder {
        cursor: FuncCursor::new(func).at_bottom(start),
        walk,
        copier,
        base: context,
        decline,
        restart: env.options.interruptible.then_some(start),
    };
    let mut iterations = builder.iterations(version.iterations());
    if builder.restart.is_some() {
        let batch = builder.cursor.constant(I64, BATCH as u64);
        iterations = builder.cursor.ins().umin(iterations, batch);
    }
    builder.base = builder.cursor.memory_base(env, walk.memory);
    let spans = builder.check_bounds(iterations, env.memory(walk.memory).is_64);

    builder.fast_loop(version, &spans, iterations, &initial);
}

impl Builder<'_> {
    fn start_block(&mut self, block: Block) {
        self.cursor.func.layout.insert_block(block, self.decline);
        self.cursor.goto_bottom(block);
    }

    /// Goes on only if `condition` holds.
    pub fn require(&mut self, condition: Value) {
        let next = self.cursor.func.dfg.make_block();
        self.cursor
            .ins()
            .brif(condition, next, &[], self.decline, &[]);
        self.start_block(next);
    }

    pub fn copy(&mut self, inst: Inst) -> Inst {
        let copy = self.copier.copy(self.cursor.func, inst);
        self.cursor.insert_inst(copy);
        self.copier.rename(self.cursor.func, copy);
        copy
    }

    /// An invariant, or a parameter's first value, computed in the guard.
    pub fn before_loop(&mut self, value: Value) -> Value {
        let func = &*self.cursor.func;
        let inside = definition(func, value)
            .filter(|(inst, _)| func.layout.inst_block(*inst) == Some(self.walk.counted.block));
        if let Some((inst, _)) = inside.filter(|_| !self.copier.values.contains_key(&value)) {
            for operand in func.dfg.inst_args(inst).to_vec() {
                self.before_loop(operand);
            }
            self.copy(inst);
        }
        self.copier.value(value)
    }

    /// `sum` in the first iteration.
    fn first(&mut self, sum: &Linear, ty: Type) -> Value {
        let mut total = None;
        for (value, factor) in &sum.terms {
            let value = self.before_loop(*value);
            let term = self.cursor.multiply(value, *factor);
            total = Some(total.map_or(term, |total| self.cursor.ins().iadd(total, term)));
        }
        match total {
            Some(total) => self.cursor.add(total, sum.constant),
            None => self.cursor.constant(ty, sum.constant as u64),
        }
    }

    /// A positive multiple of `multiple`, below 2^32, of iterations that will all repeat.
    fn iterations(&mut self, multiple: i64) -> Value {
        let test = &self.walk.counted.test;
        let counter = self.first(&test.counter, test.ty);
        let bound = match test.bound {
            Some(bound) => self.before_loop(bound),
            None => self.cursor.constant(test.ty, 0),
        };
        // The counter stays short of the bound for as many whole steps as fit between them.
        let distance = if test.step > 0 {
            self.cursor.ins().isub(bound, counter)
        } else {
            self.cursor.ins().isub(counter, bound)
        };
        let step = test.step.abs();
        let least = ((BREAK_EVEN / self.walk.counted.body.len()) as i64).max(multiple) + 1;
        let long =
            self.cursor
                .ins()
                .icmp_imm_u(IntCC::UnsignedGreaterThanOrEqual, distance, least * step);
        self.require(long);
        if test.condition != IntCC::NotEqual {
            let starts_short = self.cursor.ins().icmp(test.condition, counter, bound);
            self.require(starts_short);
        }
        let mut distance = self.cursor.resize(distance, I64, false);
        if test.ty == I64 {
            let most = self.cursor.constant(I64, u32::MAX.into());
            distance = self.cursor.ins().umin(distance, most);
        }
        // This rounds down, and by less than the one iteration that `least` has to spare.
        let steps = match step.count_ones() {
            1 => self
                .cursor
                .ins()
                .ushr_imm_u(distance, i64::from(step.ilog2())),
            _ => {
                let scaled = self.cursor.multiply(distance, (1 << 32) / step);
                self.cursor.ins().ushr_imm_u(scaled, 32)
            }
        };
        if multiple == 1 {
            steps
        } else {
            self.cursor.ins().band_imm_s(steps, -multiple)
        }
    }

    /// Requires every stream to stay inside the memory, and no 32-bit index to wrap.
    fn check_bounds(&mut self, iterations: Value, may_pass_4_gib: bool) -> Vec<Span> {
        let length = self.cursor.memory_length(self.base);
        let last = self.cursor.add(iterations, -1);
        let mut spans = Vec::new();
        for stream in &self.walk.streams {
            let first = self.first(&stream.index, stream.ty);
            let first = self.cursor.resize(first, I64, false);
            if stream.ty == I64 {
                // So that the sums below cannot overflow.
                self.require_at_most(first, length);
            }
            let travel = self.cursor.multiply(last, stream.stride.abs());
            let (lowest, highest) = match stream.stride {
                0 => (first, first),
                _ if Bug::OnlyTheStartIsChecked.is_planted() => (first, first),
                1.. => (first, self.cursor.ins().iadd(first, travel)),
                _ => {
                    self.require_at_most(travel, first);
                    (self.cursor.ins().isub(first, travel), first)
                }
            };
            let end = self.cursor.add(highest, stream.extent);
            self.require_at_most(end, length);
            if may_pass_4_gib && stream.ty == I32 {
                let wrap = self.cursor.constant(I64, 1 << 32);
                self.require_at_most(end, wrap);
            }
            spans.push(Span {
                first,
                lowest,
                highest,
            });
        }
        spans
    }

    fn require_at_most(&mut self, value: Value, limit: Value) {
        let within = self
            .cursor
            .ins()
            .icmp(IntCC::UnsignedLessThanOrEqual, value, limit);
        self.require(within);
    }

    fn fast_loop(
        &mut self,
        version: &impl Version,
        spans: &[Span],
        iterations: Value,
        initial: &[Value],
    ) {
        let walk = self.walk;
        let prepared = version.prepare(self, spans);
        let moving: Vec<usize> = (0..spans.len())
            .filter(|stream| walk.streams[*stream].stride != 0)
            .collect();
        let own: Vec<usize> = (0..initial.len())
            .filter(|param| version.carries(&walk.counted.carried[*param]))
            .collect();
        // The first index that moves also counts the iterations.
        let travel = self
            .cursor
            .multiply(iterations, walk.streams[moving[0]].stride);
        let end = self.cursor.ins().iadd(spans[moving[0]].first, travel);
        let entering: Vec<Value> = moving
            .iter()
            .map(|stream| spans[*stream].first)
            .chain(own.iter().map(|param| initial[*param]))
            .collect();
        let [body, done] = [(); 2].map(|()| self.cursor.func.dfg.make_block());
        self.cursor.ins().jump(body, &block_args(&entering));
        self.start_block(body);
        let dfg = &mut self.cursor.func.dfg;
        let params: Vec<Value> = entering
            .iter()
            .map(|value| dfg.append_block_param(body, dfg.value_type(*value)))
            .collect();
        let mut indices: Vec<Value> = spans.iter().map(|span| span.first).collect();
        moving
            .iter()
            .zip(&params)
            .for_each(|(stream, param)| indices[*stream] = *param);
        let own_params = own.iter().map(|param| walk.counted.carried[*param].param);
        self.copier.values.extend(
            own_params
                .clone()
                .zip(params[moving.len()..].iter().copied()),
        );
        version.body(self, prepared, &indices);
        let mut next: Vec<Value> = moving
            .iter()
            .map(|stream| {
                self.cursor.add(
                    indices[*stream],
                    walk.streams[*stream].stride * version.iterations(),
                )
            })
            .collect();
        next.extend(own_params.map(|param| self.copier.value(param)));
        let repeats = self.cursor.ins().icmp(IntCC::NotEqual, next[0], end);
        let latch = (self.cursor.ins()).brif(repeats, body, &block_args(&next), done, &[]);

        Mark::BatchedLoop.put(self.cursor.func, latch);

        self.start_block(done);
        let resumed = walk
            .counted
            .carried
            .iter()
            .zip(initial)
            .map(|(carried, initial)| match carried.step {
                Some(step) if !version.carries(carried) => {
                    let ty = self.cursor.func.dfg.value_type(*initial);
                    let count = self.cursor.resize(iterations, ty, false);
                    let advance = self.cursor.multiply(count, step);
                    self.cursor.ins().iadd(*initial, advance)
                }
                _ => self.copier.value(carried.param),
            });
        let resumed = block_args(&resumed.collect::<Vec<_>>());
        let Some(restart) = self.restart else {
            self.cursor.ins().jump(walk.counted.block, &resumed);
            return;
        };
        let was_full = (self.cursor.ins()).icmp_imm_u(IntCC::Equal, iterations, BATCH);
        (self.cursor.ins()).brif(was_full, restart, &resumed, walk.counted.block, &resumed);
    }
}
