//! The blocks around a fast loop: the guard before it, and the way into the original after it.

use std::ops::Range;

use cranelift_codegen::cursor::{Cursor, FuncCursor};
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{Block, Function, Inst, InstBuilder, Type, Value, types::*};

use super::ending::{Ending, Output};
use super::streams::Walk;
use crate::compiler::ir::analysis::{Carried, Linear, argument, has_vectors};
use crate::compiler::ir::build::{Build, Copier, before, bitcast_flags, block_args, literal};
use crate::compiler::ir::fold::signed;
use crate::compiler::ir::matching::{constant, constant_bytes, definition};
use crate::compiler::ir::planted::Bug;
use crate::compiler::ir::{Env, Mark, context_of};
use crate::target::Arch;

/// The guard costs about as much as this many instructions of the body.
const BREAK_EVEN: usize = 160;

/// In code that may be interrupted or may yield, a fast loop does at most this many of the original's iterations, and then
/// starts over at its guard. The poll there serves for both.
const BATCH: i64 = 1 << 12;

/// One way to write the fast loop.
pub trait Version {
    /// What the guard computes for the body.
    type Prepared;

    /// How many of the original's iterations one of its own does. A power of two.
    fn iterations(&self) -> i64;

    fn has_vectors(&self) -> bool;

    fn only_copies(&self) -> bool {
        false
    }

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
    arch: Arch,
    /// Enters the original loop at its first iteration.
    decline: Block,
    /// The guard's first block, if the fast loop runs in batches.
    restart: Option<Block>,
    ending: Option<Ending>,
}

pub fn insert(
    env: &Env<'_>,
    arch: Arch,
    func: &mut Function,
    walk: &Walk,
    entries: &[Inst],
    version: &impl Version,
) {
    let is_carried = |carried: &Carried| version.carries(carried);
    let ending = (version.has_vectors() && walk.header == walk.counted.block)
        .then(|| Ending::insert(func, &walk.counted, is_carried));
    let [start, decline] = [(); 2].map(|()| func.dfg.make_block());
    for entry in entries {
        func.rewrite_branch_destination(*entry, walk.header, start);
    }
    func.layout.insert_block(start, walk.header);
    func.layout.insert_block(decline, walk.header);
    let mut copier = Copier::default();
    copier.copy_params(func, walk.counted.block, start);
    let mut initial = func.dfg.block_params(start).to_vec();
    // With a counter's first value known, most of the guard's arithmetic folds.
    let yields = env.options.is_async && env.options.fuel;
    let is_batched = env.options.interruptible || yields;
    if let ([entry], false) = (entries, is_batched) {
        for (position, carried) in walk.counted.carried.iter().enumerate() {
            let known = argument(func, *entry, start, position);
            initial[position] = known.unwrap_or(initial[position]);
            copier.values.insert(carried.param, initial[position]);
        }
    }
    let context = context_of(func);
    FuncCursor::new(func)
        .at_bottom(decline)
        .ins()
        .jump(walk.header, &block_args(&initial));
    let mut builder = Builder {
        cursor: FuncCursor::new(func).at_bottom(start),
        walk,
        copier,
        base: context,
        arch,
        decline,
        restart: is_batched.then_some(start),
        ending: ending.flatten(),
    };
    if let Some((check, _)) = walk.fuel.filter(|_| yields) {
        builder.before_loop(builder.cursor.func.dfg.inst_args(check.inst)[0]);
        builder.copy(check.inst);
    }
    let mut iterations = builder.iterations(version.iterations());
    if builder.restart.is_some() {
        let batch = builder.cursor.constant(I64, BATCH as u64);
        iterations = builder.cursor.ins().umin(iterations, batch);
    }
    builder.base = builder.cursor.memory_base(env, walk.memory);
    let spans = builder.check_bounds(iterations, env.memory(walk.memory).is_64);
    builder.require_fuel(iterations);
    (walk.assumptions.iter()).for_each(|it| it.require(&mut builder, iterations));

    // A guest's own vector loop now runs one iteration at most, unless it is about to trap.
    let is_rare = builder.ending.is_some() && has_vectors(builder.cursor.func, walk.counted.block);
    builder.fast_loop(version, &spans, iterations, &initial);
    if is_rare {
        func.layout.set_cold(decline);
        make_cold(func, walk.counted.block);
    }
}

/// Its constants are made where it uses them, so that they hold no register in the fast loop.
fn make_cold(func: &mut Function, block: Block) {
    func.layout.set_cold(block);
    for inst in Vec::from_iter(func.layout.block_insts(block)) {
        for position in 0..func.dfg.inst_args(inst).len() {
            let operand = func.dfg.inst_args(inst)[position];
            let ty = func.dfg.value_type(operand);
            if let Some(bytes) = constant_bytes(func, operand).filter(|_| ty.is_vector()) {
                let own = literal(before(func, inst).ins(), ty, u128::from_le_bytes(bytes));
                func.dfg.inst_args_mut(inst)[position] = own;
            }
        }
    }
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

    /// Goes on only if two streams never meet, given the bytes that count from each one's index.
    pub fn require_apart(&mut self, spans: [Span; 2], bytes: [Range<i64>; 2]) {
        let [first, second] = [0, 1].map(|it| {
            let start = self.cursor.add(spans[it].lowest, bytes[it].start);
            (start, self.cursor.add(spans[it].highest, bytes[it].end))
        });
        let [below, above] = [(second.1, first.0), (first.1, second.0)].map(|(end, start)| {
            (self.cursor.ins()).icmp(IntCC::UnsignedLessThanOrEqual, end, start)
        });
        let apart = self.cursor.ins().bor(below, above);
        self.require(apart);
    }

    /// What a stream's accesses add their displacements to.
    pub fn address(&mut self, index: Value) -> Value {
        let sum = self.cursor.ins().iadd(self.base, index);
        match self.arch {
            // Lowering would add each displacement to the base instead, to use the index as it is.
            Arch::Aarch64 => self.cursor.ins().bitcast(I64, bitcast_flags(), sum),
            Arch::X86_64 => sum,
        }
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
        let (mut total, mut number) = (None, sum.constant);
        for (value, factor) in &sum.terms {
            let value = self.before_loop(*value);
            if let Some(known) = constant(self.cursor.func, value) {
                number = number.wrapping_add(factor.wrapping_mul(known as i64));
                continue;
            }
            let term = self.cursor.multiply(value, *factor);
            total = Some(total.map_or(term, |total| self.cursor.ins().iadd(total, term)));
        }
        match total {
            Some(total) => self.cursor.add(total, signed(ty, number as u64)),
            None => self.cursor.constant(ty, number as u64),
        }
    }

    /// `sum` after this many `iterations` in which it grows by `stride`.
    fn after(&mut self, iterations: Value, sum: &Linear, stride: i64, ty: Type) -> Value {
        let (first, count) = (
            self.first(sum, ty),
            self.cursor.resize(iterations, ty, false),
        );
        let advance = self.cursor.multiply(count, stride);
        self.cursor.ins().iadd(first, advance)
    }

    fn bound(&mut self) -> Value {
        let test = &self.walk.counted.test;
        match test.bound {
            Some(bound) => self.before_loop(bound),
            None => self.cursor.constant(test.ty, 0),
        }
    }

    /// A positive multiple of `multiple`, of about 2^32 at most, of iterations that are certain to
    /// run. Without an ending, so is one more.
    fn iterations(&mut self, multiple: i64) -> Value {
        let test = &self.walk.counted.test;
        let (counter, bound) = (self.first(&test.counter, test.ty), self.bound());
        // The counter stays short of the bound for as many whole steps as fit between them.
        let distance = match test.step > 0 {
            true if constant(self.cursor.func, counter) == Some(0) => bound,
            true => self.cursor.ins().isub(bound, counter),
            false if test.bound.is_none() => counter,
            false => self.cursor.ins().isub(counter, bound),
        };
        let step = test.step.abs();
        let least = ((BREAK_EVEN / self.walk.counted.body.len()) as i64).max(multiple);
        let least = if self.ending.is_some() {
            least - 1
        } else {
            least + 1
        };
        let long =
            self.cursor
                .ins()
                .icmp_imm_u(IntCC::UnsignedGreaterThanOrEqual, distance, least * step);
        if least > 0 {
            self.require(long);
        }
        if test.condition != IntCC::NotEqual {
            let starts_short = self.cursor.ins().icmp(test.condition, counter, bound);
            self.require(starts_short);
        }
        let mut distance = self.cursor.resize(distance, I64, false);
        if test.ty == I64 {
            let most = self.cursor.constant(I64, u32::MAX.into());
            distance = self.cursor.ins().umin(distance, most);
        }
        if self.ending.is_some() {
            // The last iteration counts, and so does a part of a step where the bound is strict.
            let is_strict = matches!(
                test.condition.unsigned(),
                IntCC::UnsignedLessThan | IntCC::UnsignedGreaterThan
            );
            let part = if is_strict { step - 1 } else { 0 };
            distance = (self.cursor).add(distance, step + part + i64::from(step.count_ones() > 1));
        }
        // This rounds down, and by less than what `least` or the ending has to spare.
        let steps = match step.count_ones() {
            _ if step == 1 => distance,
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

    /// The count only falls, so no check fails if that of the last iteration does not.
    fn require_fuel(&mut self, iterations: Value) {
        if let Some((check, stride)) = self.walk.fuel {
            let left = Linear::of(self.cursor.func, self.walk.counted.block, check.left);
            let last = self.cursor.add(iterations, -1);
            let (left, least) = (
                self.after(last, &left, stride, I64),
                self.before_loop(check.least),
            );
            let lasts = (self.cursor.ins()).icmp(IntCC::SignedGreaterThanOrEqual, left, least);
            self.require(lasts);
        }
    }

    pub fn require_at_most(&mut self, value: Value, limit: Value) {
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
        let in_guard = self.copier.values.clone();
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
        if let Some(ending) = self.ending.take() {
            let next = std::mem::replace(&mut self.copier.values, in_guard);
            self.leave_if_done(&ending, iterations, |param| next[&param]);
            self.copier.values = next;
        }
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
            self.cursor.ins().jump(walk.header, &resumed);
            return;
        };
        let was_full = (self.cursor.ins()).icmp_imm_u(IntCC::Equal, iterations, BATCH);
        (self.cursor.ins()).brif(was_full, restart, &resumed, walk.header, &resumed);
    }

    /// Makes the test of the last iteration that the fast loop ran.
    fn leave_if_done(&mut self, ending: &Ending, iterations: Value, next: impl Fn(Value) -> Value) {
        let (test, last) = (&self.walk.counted.test, self.cursor.add(iterations, -1));
        let outputs = Vec::from_iter(ending.outputs.iter().map(|(value, output)| {
            let ty = self.cursor.func.dfg.value_type(*value);
            match output {
                Output::Invariant => self.before_loop(*value),
                Output::Next(param) => self.cursor.cast(next(*param), ty),
                Output::Counter(sum, stride) => self.after(last, sum, *stride, ty),
            }
        }));
        let (counter, bound) = (
            self.after(last, &test.counter, test.step, test.ty),
            self.bound(),
        );
        let repeats = self.cursor.ins().icmp(test.condition, counter, bound);
        let rest = self.cursor.func.dfg.make_block();
        (self.cursor.ins()).brif(repeats, rest, &[], ending.block, &block_args(&outputs));
        self.start_block(rest);
    }
}
