//! The optimiser for scalar code: folds constants and branches, shares equal values and loads, and
//! moves invariants out of loops, in one walk down the dominator tree.
//!
//! It stands in for Cranelift's, which regroups sums and then places each instruction as late as it
//! can. That lengthens the lives of values in code that the guest's compiler has already put in a
//! good order, and costs more time. Here an instruction stays where it is unless it leaves a loop.
//!
//! Nothing is shared across a call, since computing a value again is cheaper than saving it. A
//! load is replaced only by an access to the same place that dominates it, with no write to that
//! region between, so it could not have trapped. Only what cannot trap leaves a loop.
//!
//! Declines for a function that computes with vectors, which Cranelift's optimiser gets.

mod bits;
mod division;

mod rules;

use cranelift_codegen::entity::SecondaryMap;
use cranelift_codegen::ir::{
    Block, Function, Inst, InstructionData, Opcode, Type, Value, ValueListPool,
};
use cranelift_codegen::loop_analysis::Loop;
use cranelift_codegen::packed_option::PackedOption;
use rustc_hash::FxHashMap;

use crate::compiler::ir::analysis::{
    Flow, Versions, Writes, instructions, loops_around, terminator,
};
use crate::compiler::ir::build::replace_with;
use crate::compiler::ir::dead_code::remove_dead;
use crate::compiler::ir::matching::{home, is_pure};
use crate::compiler::ir::{Env, Region};
use crate::compiler::passes::Unit;
use crate::compiler::translate::can_optimize;
use bits::PossibleBits;
use rules::Rewrite;

pub const NAME: &str = "simplify";
/// An invariant leaves at most this many loops.
const MOST_LEVELS: usize = 4;

/// Whether Cranelift's optimiser should see `func` first. If not, this pass is its only optimiser.
pub fn leaves_to_cranelift(env: &Env<'_>, index: u32, func: &Function) -> bool {
    can_optimize(env, index)
        && !env.plan.glue.contains_key(&index)
        && (env.options.disable.contains(NAME) || computes_vectors(func))
}

fn computes_vectors(func: &Function) -> bool {
    // Copies and fills move vectors without computing.
    instructions(func).any(|inst| {
        func.dfg.ctrl_typevar(inst).is_vector()
            && is_pure(func, inst)
            && !matches!(
                func.dfg.insts[inst].opcode(),
                Opcode::Vconst | Opcode::Splat | Opcode::Bitcast
            )
    })
}

pub fn run(unit: &mut Unit<'_>) -> u64 {
    // Cranelift's optimiser may have removed the last vector.
    if !can_optimize(unit.env, unit.index) || (unit.optimized && computes_vectors(unit.func)) {
        return 0;
    }
    let flow = Flow::new(unit.func);
    let writes = Writes::new(unit.func, &flow);
    let values = unit.func.dfg.num_values();
    let mut walk = Walk {
        known: FxHashMap::with_capacity_and_hasher(unit.func.dfg.num_insts(), Default::default()),
        func: unit.func,
        flow: &flow,
        writes: &writes,
        versions: Versions::default(),
        constants: FxHashMap::default(),
        first_equal: SecondaryMap::new(),
        bits: PossibleBits::with_capacity(values),
        rewrites: 0,
    };
    walk.first_equal.resize(values);
    let mut exits = SecondaryMap::new();
    let mut pending = Vec::from_iter(walk.func.layout.entry_block());
    while let Some(block) = pending.pop() {
        walk.versions = writes.on_entry(&flow, block, &exits);
        let mut next = walk.func.layout.first_inst(block);
        while let Some(inst) = next {
            next = walk.visit(inst, block);
        }
        exits[block] = Some(walk.versions);
        // They come out in reverse post-order, so a join follows its predecessors.
        let first = pending.len();
        pending.extend(flow.dominators.children(block));
        pending[first..].reverse();
    }
    let rewrites = walk.rewrites;
    remove_dead(unit.func);
    rewrites
}

/// An instruction, its type, and the version of what it depends on.
type Key = (InstructionData, Type, u32);

struct Walk<'a> {
    func: &'a mut Function,
    flow: &'a Flow,
    writes: &'a Writes,
    versions: Versions,
    /// The latest result of each, and its block. A trap has no result.
    known: FxHashMap<Key, (Option<Value>, Block)>,
    /// The first of each constant, which stands for all in keys, and the latest copy.
    constants: FxHashMap<(InstructionData, Type), (Value, Value)>,
    first_equal: SecondaryMap<Value, PackedOption<Value>>,
    bits: PossibleBits,
    rewrites: u64,
}

fn is_constant(opcode: Opcode) -> bool {
    use Opcode::*;
    matches!(opcode, Iconst | F32const | F64const)
}

impl Walk<'_> {
    /// Returns the instruction to visit next.
    fn visit(&mut self, inst: Inst, block: Block) -> Option<Inst> {
        let next = self.func.layout.next_inst(inst);
        if is_constant(self.func.dfg.insts[inst].opcode()) {
            self.note_constant(inst);
            return next;
        }
        self.map_operands(inst, |walk, value| walk.func.dfg.resolve_aliases(value));
        let previous = self.func.layout.prev_inst(inst);
        if let Some(rewrite) = rules::rewrite(self.func, &self.bits, inst) {
            self.rewrites += 1;
            match rewrite {
                Rewrite::Changed => {}
                Rewrite::Replace(value) => replace_with(self.func, inst, value),
                Rewrite::Remove => self.func.layout.remove_inst(inst),
            }
            // What the rule has inserted comes first.
            return match previous {
                Some(previous) => self.func.layout.next_inst(previous),
                None => self.func.layout.first_inst(block),
            };
        }
        let key = self.key(inst);
        if let Some(&(value, at)) = key.and_then(|key| self.known.get(&key))
            && self.flow.dominators.block_dominates(at, block)
        {
            match value {
                Some(value) => replace_with(self.func, inst, value),
                None => self.func.layout.remove_inst(inst),
            }
            self.rewrites += 1;
            return next;
        }
        let block = key.and_then(|_| self.hoist(inst, block)).unwrap_or(block);
        self.map_operands(inst, |walk, value| walk.nearby(value, inst, block));
        let result = self.func.dfg.inst_results(inst).first().copied();
        self.known.extend(key.map(|key| (key, (result, block))));
        self.bits.note(self.func, inst);
        self.versions.step(self.func, inst);
        self.note_store(inst, block);
        next
    }

    fn map_operands(&mut self, inst: Inst, mut map: impl FnMut(&mut Self, Value) -> Value) {
        if !self.func.dfg.insts[inst].opcode().is_branch() {
            for position in 0..self.func.dfg.inst_args(inst).len() {
                let new = map(self, self.func.dfg.inst_args(inst)[position]);
                self.func.dfg.inst_args_mut(inst)[position] = new;
            }
            return;
        }
        let mut values: smallvec::SmallVec<[Value; 8]> = self.func.dfg.inst_values(inst).collect();
        let mut changed = false;
        for value in &mut values {
            let new = map(self, *value);
            changed |= std::mem::replace(value, new) != new;
        }
        if changed {
            self.func
                .dfg
                .overwrite_inst_values(inst, values.into_iter());
        }
    }

    fn note_constant(&mut self, inst: Inst) {
        let value = self.func.dfg.first_result(inst);
        let key = (self.func.dfg.insts[inst], self.func.dfg.value_type(value));
        let (first, _) = self.constants.entry(key).or_insert((value, value));
        self.first_equal[value] = (*first).into();
        self.bits.note(self.func, inst);
    }

    /// `value`, or for a constant a copy in `block` or just before the loops around that.
    fn nearby(&mut self, value: Value, user: Inst, block: Block) -> Value {
        if self.first_equal[value].is_none() {
            return value;
        }
        let outermost = self.loops_to_leave(block).last();
        let wanted = outermost.map_or(block, |outermost| self.before_loop(outermost));

        let dfg = &self.func.dfg;
        let (data, ty) = (
            dfg.insts[dfg.value_def(value).unwrap_inst()],
            dfg.value_type(value),
        );
        let before = match wanted == block {
            true => user,
            false => terminator(self.func, wanted),
        };
        let is_in_place = |copy: &Value| {
            let (inst, layout) = (dfg.value_def(*copy).unwrap_inst(), &self.func.layout);
            layout.inst_block(inst) == Some(wanted) && layout.pp_cmp(inst, before).is_lt()
        };
        if is_in_place(&value) {
            return value;
        }
        let (first, latest) = self.constants[&(data, ty)];
        if is_in_place(&latest) {
            return latest;
        }
        let inst = self.func.dfg.make_inst(data);
        self.func.dfg.make_inst_results(inst, ty);
        self.func.layout.insert_inst(inst, before);
        self.note_constant(inst);
        let copy = self.func.dfg.first_result(inst);
        self.constants.insert((data, ty), (first, copy));
        copy
    }

    fn with_first_constants(&self, mut data: InstructionData) -> InstructionData {
        for value in data.arguments_mut(&mut ValueListPool::new()) {
            *value = self.first_equal[*value].expand().unwrap_or(*value);
        }
        data
    }

    /// Equal for two instructions if the second is needless after the first.
    fn key(&self, inst: Inst) -> Option<Key> {
        use InstructionData::*;
        let (dfg, data) = (&self.func.dfg, self.func.dfg.insts[inst]);
        let version = match data {
            Load { .. } => self.versions.read_by(self.func, inst)?,
            CondTrap { .. } => 0,
            Unary { .. }
            | Binary { .. }
            | Ternary { .. }
            | IntCompare { .. }
            | FloatCompare { .. }
            | LoadNoOffset {
                opcode: Opcode::Bitcast,
                ..
            }
            | UnaryGlobalValue { .. }
            | UnaryConst { .. }
                if dfg.inst_results(inst).len() == 1 && !data.opcode().other_side_effects() =>
            {
                self.versions.calls()
            }
            _ => return None,
        };
        Some((
            self.with_first_constants(data),
            dfg.ctrl_typevar(inst),
            version,
        ))
    }

    fn note_store(&mut self, inst: Inst, block: Block) {
        if let InstructionData::Store {
            opcode: Opcode::Store,
            args: [value, arg],
            flags,
            offset,
        } = self.func.dfg.insts[inst]
            && let Some(version) = self.versions.read_by(self.func, inst)
        {
            let load = self.with_first_constants(InstructionData::Load {
                opcode: Opcode::Load,
                arg,
                flags,
                offset,
            });
            let ty = self.func.dfg.value_type(value);
            self.known.insert((load, ty, version), (Some(value), block));
        }
    }

    /// From the inside out. A value that is hoisted over a call would only be spilled.
    fn loops_to_leave(&self, block: Block) -> impl Iterator<Item = Loop> {
        let is_cold = self.func.layout.is_cold(block);
        loops_around(&self.writes.loops, block)
            .take(if is_cold { 0 } else { MOST_LEVELS })
            .take_while(|outer| !self.writes.calls_in(*outer))
    }

    fn before_loop(&self, outer: Loop) -> Block {
        let header = self.writes.loops.loop_header(outer);
        (self.flow.dominators.idom(header)).expect("the entry is in no loop")
    }

    /// Returns the block that it moved the instruction to.
    fn hoist(&mut self, inst: Inst, block: Block) -> Option<Block> {
        let func = &*self.func;
        let may_leave = |outer: &Loop| match func.dfg.insts[inst] {
            data @ InstructionData::Load { .. } => match Region::of(func, inst) {
                // Wherever their address is known, it is valid.
                Some(region @ (Region::MemoryLength | Region::Global(_))) => {
                    !self.writes.changes(*outer, region)
                }
                _ => data
                    .memflags_data(&func.dfg)
                    .is_some_and(|it| it.can_move()),
            },
            // A comparison is made again at its branch.
            InstructionData::IntCompare { .. } | InstructionData::FloatCompare { .. } => false,
            _ => is_pure(func, inst),
        };

        let has_operands = |target: &Block| {
            func.dfg.inst_args(inst).iter().all(|value| {
                self.first_equal[*value].is_some()
                    || (self.flow.dominators).block_dominates(home(func, *value), *target)
            })
        };
        let is_plain = |target: &Block| {
            let branch = terminator(func, *target);
            !func.dfg.insts[branch].opcode().is_call()
        };
        let is_load = func.dfg.insts[inst].opcode().can_load() && Region::of(func, inst).is_some();
        // A load must not pass a write on another way into the loop.
        let is_only_way_in = |outer: &Loop| {
            let header = self.writes.loops.loop_header(*outer);
            let mut entries = self.flow.cfg.pred_iter(header).map(|from| from.block);
            entries.all(|from| {
                from == self.before_loop(*outer)
                    || self.flow.dominators.block_dominates(header, from)
            })
        };
        let target = (self.loops_to_leave(block))
            .take_while(|outer| may_leave(outer) && (!is_load || is_only_way_in(outer)))
            .map(|outer| self.before_loop(outer))
            .take_while(|target| has_operands(target) && is_plain(target))
            .last()?;
        let branch = func.layout.last_inst(target)?;
        self.func.layout.remove_inst(inst);
        self.func.layout.insert_inst(inst, branch);

        self.rewrites += 1;
        Some(target)
    }
}
