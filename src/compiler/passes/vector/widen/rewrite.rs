//! Writes a plan's wide values into a block, in any order, and leads the narrow ones' users there.

use std::cmp::Reverse;

use cranelift_codegen::cursor::{Cursor, FuncCursor};
use cranelift_codegen::ir::{Block, Function, Inst, InstBuilder, Opcode, Type, Value, types::*};
use iced_x86::Code;
use rustc_hash::{FxHashMap, FxHashSet};

use super::codes::*;
use super::frame::LoopFrame;
use super::graph::{Graph, Kind, NodeId};
use super::plan::{Part, Plan};
use super::ways::{Form, Input, Make};
use crate::compiler::ir::analysis::terminator;
use crate::compiler::ir::build::{Build, literal, replace_with};
use crate::compiler::ir::matching::opcode_of;
use crate::compiler::ir::wide::{self, Constant, Op, Template, WIDE, Writer};

const REGISTERS: usize = 16;
/// How many are left to the values that live for less than an iteration.
const WORKING_REGISTERS: usize = 6;
/// A loop that makes more wide values than this has no register for a constant that it uses once.
const SHORT_LOOP: usize = 48;
/// Outside a loop, a constant that is used this often is worth a register.
const OFTEN: u32 = 3;

/// What is left to do for a block.
pub struct Rewritten {
    pub block: Block,
    pub exit: Option<Block>,
    /// Those whose bytes a wide load reads. They can go once nothing uses them.
    pub loads: Vec<Inst>,
}

pub fn rewrite(
    func: &mut Function,
    templates: &mut Vec<Template>,
    graph: &Graph,
    plan: &Plan,
    regroups_floats: bool,
) -> Rewritten {
    let frame = graph.is_loop.then(|| LoopFrame::new(func, graph.block));
    let branch = terminator(func, graph.block);
    let mut rewriter = Rewriter {
        writer: Writer {
            at: FuncCursor::new(func).at_inst(branch),
            templates,
        },
        graph,
        plan,
        regroups_floats,
        branch,
        frame,
        held: held_constants(graph, plan),
        values: FxHashMap::default(),
        invariant: FxHashSet::default(),
        loads: Vec::new(),
    };
    rewriter.stores();
    rewriter.replace_narrow();
    Rewritten {
        block: graph.block,
        exit: rewriter.frame.map(|frame| frame.exit),
        loads: rewriter.loads,
    }
}

/// The constants that stay in a register. The others are read where they are used.
fn held_constants(graph: &Graph, plan: &Plan) -> FxHashSet<Constant> {
    let mut constants = Vec::from_iter(plan.made.iter().filter_map(|form| match form {
        Form::Constant(constant) => Some((*constant, plan.uses[form])),
        _ => None,
    }));
    let least_uses = match graph.is_loop {
        true => 1 + u32::from(plan.made.len() > SHORT_LOOP),
        false => OFTEN,
    };
    constants.retain(|(_, uses)| *uses >= least_uses);
    constants.sort_by_key(|(_, uses)| Reverse(*uses));
    let is_outside = |id| matches!(graph.nodes[id].kind, Kind::Outside | Kind::Carried);
    let lasting = plan.made.iter().filter(|form| match **form {
        Form::Pair(id, _) | Form::Spread(id, _) => is_outside(id),
        Form::Constant(_) => false,
    });
    let narrow = graph
        .carried
        .iter()
        .filter(|it| !plan.homes.contains_key(&it.0));
    let free = REGISTERS.saturating_sub(WORKING_REGISTERS + lasting.count() + narrow.count());
    constants.into_iter().take(free).map(|it| it.0).collect()
}

struct Rewriter<'a> {
    writer: Writer<'a>,
    graph: &'a Graph,
    plan: &'a Plan,
    regroups_floats: bool,
    branch: Inst,
    frame: Option<LoopFrame>,
    held: FxHashSet<Constant>,
    values: FxHashMap<Form, Value>,
    /// The wide values that are made before the loop.
    invariant: FxHashSet<Value>,
    loads: Vec<Inst>,
}

impl Rewriter<'_> {
    fn stores(&mut self) {
        let graph = self.graph;
        let mut alone = vec![true; graph.stores.len()];
        for (&[low, high], form) in graph.neighbours.iter().zip(&self.plan.stored) {
            let Some(form) = form else { continue };
            (alone[low], alone[high]) = (false, false);
            let [first, second, like] =
                [low.min(high), low.max(high), low].map(|it| graph.stores[it].access.inst);
            self.store(Op::new(wide::STORE), *form, like, second);
            self.writer.at.func.layout.remove_inst(first);
        }
        for (store, _) in graph.stores.iter().zip(alone).filter(|it| it.1) {
            if let Some(&(form, Part::High)) = self.plan.homes.get(&store.node) {
                self.store(wide::HIGH, form, store.access.inst, store.access.inst);
            }
        }
    }

    fn store(&mut self, op: Op, form: Form, like: Inst, replaced: Inst) {
        let value = self.wide(form);
        self.writer.go_before(replaced);
        self.writer.store(op, value, like);
        self.writer.at.func.layout.remove_inst(replaced);
    }

    /// Whatever turns out not to be needed is left for the removal of dead code.
    fn replace_narrow(&mut self) {
        let (graph, plan) = (self.graph, self.plan);
        for form in &plan.made {
            if plan.ways[form].make == Make::Carried {
                self.carry(*form);
            }
        }
        let mut replacements = Vec::new();
        for (id, node) in graph.nodes.iter() {
            if let Some((value, &(form, part))) = node.value.zip(plan.homes.get(&id))
                && plan.uses.contains_key(&form)
            {
                let whole = self.wide(form);
                self.writer.go_before(self.branch);
                let part = self.part(whole, part, node.is_only_added && !self.is_loaded(whole));
                let ty = self.type_of(value);
                replacements.push((node.kind, value, self.writer.at.cast(part, ty)));
            }
        }
        let func = &mut *self.writer.at.func;
        for (kind, old, new) in replacements {
            match (kind, &self.frame) {
                (Kind::Carried, Some(frame)) => frame.replace_param(func, old, new),
                _ => replace_with(func, func.dfg.value_def(old).unwrap_inst(), new),
            }
        }
    }

    /// Lowering would make such a stand-in the memory operand of an ordinary instruction.
    fn is_loaded(&self, value: Value) -> bool {
        opcode_of(self.writer.at.func, value) == Some(Opcode::Load)
    }

    fn type_of(&self, value: Value) -> Type {
        self.writer.at.func.dfg.value_type(value)
    }

    fn part(&mut self, whole: Value, part: Part, is_read_in_place: bool) -> Value {
        match part {
            Part::Low if is_read_in_place => whole,
            Part::Low => self.writer.compute(wide::LOW, &[whole]),
            Part::High => self.writer.compute(wide::HIGH, &[whole]),
            Part::Both(add) => {
                let high = self.part(whole, Part::High, false);
                let low = self.part(whole, Part::Low, !self.is_loaded(whole));
                let (opcode, ty) = match (ADD.lane_bytes(add), FLOAT_ADD.lane_bytes(add)) {
                    (Some(1), _) => (Opcode::Iadd, I8X16),
                    (Some(2), _) => (Opcode::Iadd, I16X8),
                    (Some(4), _) => (Opcode::Iadd, I32X4),
                    (Some(_), _) => (Opcode::Iadd, I64X2),
                    (_, Some(4)) => (Opcode::Fadd, F32X4),
                    _ => (Opcode::Fadd, F64X2),
                };
                self.writer.at.binary(opcode, ty, high, low)
            }
        }
    }

    /// Passes a wide parameter's values along the loop's edges.
    fn carry(&mut self, form: Form) {
        let param = self.wide(form);
        let next = self.plan.ways[&form].wide_inputs().next();
        let next = self.wide(next.expect("it has a next value"));
        let frame = self.frame.expect("only a loop carries values");
        let (op, params) = match form {
            Form::Pair(a, b) => (wide::JOIN, vec![a, b]),
            Form::Spread(id, _) => (wide::PAD, vec![id]),
            Form::Constant(_) => unreachable!("a constant is no parameter"),
        };
        let func = &*self.writer.at.func;
        let narrow = params
            .into_iter()
            .filter_map(|it| self.graph.nodes[it].value);
        let first = Vec::from_iter(narrow.map(|it| frame.first_value(func, it)));
        self.writer.go_before(frame.entry);
        let first = self.writer.compute(op, &first);
        frame.pass(self.writer.at.func, param, [first, next]);
    }

    fn wide(&mut self, form: Form) -> Value {
        if let Some(value) = self.values.get(&form) {
            return *value;
        }
        let way = &self.plan.ways[&form];
        let value = match (way.make, form) {
            (_, Form::Constant(constant)) if !self.held.contains(&constant) => {
                self.writer.go_before(self.branch);
                return self.writer.constant(constant);
            }
            (_, Form::Constant(constant)) => self.placed(true, |it| it.writer.constant(constant)),
            (Make::Ops(op, None), _) if self.is_float_sum(op.code) => self.sum(op.code, form),
            (Make::Ops(op, then), _) => {
                let first = self.compute(op, &way.inputs);
                then.map_or(first, |op| self.apply(op, &[first]))
            }
            (Make::Load(code, loads), _) => self.load(code, loads),
            (Make::Broadcast(code), _) => self.broadcast(code, way.inputs[0]),
            (Make::Zip(bytes), _) => {
                let halves = self.compute(Op::with(PICK_QUARTERS, 0b11_01_10_00), &way.inputs);
                let index = |at: u32| at / bytes / 2 * bytes + at % bytes + at / bytes % 2 * 8;
                let indices = u128::from_le_bytes(std::array::from_fn(|at| index(at as u32) as u8));
                self.apply_with_constant(Op::new(PICK_BYTES), halves, [indices; 2])
            }
            (Make::Folds(add), _) => {
                let both = Vec::from_iter(way.wide_inputs().map(|it| self.wide(it)));
                let crossed = Op::with(Code::VEX_Vperm2i128_ymm_ymm_ymmm256_imm8, 0x21);
                let parts = [crossed, Op::with(BLEND, 0xf0)].map(|op| self.apply(op, &both));
                self.apply(Op::new(add), &parts)
            }
            (Make::Sum(add), _) => self.sum(add, form),
            (Make::Carried | Make::Constant, _) => {
                let frame = self.frame.expect("only a loop carries values");
                frame.add_param(self.writer.at.func, WIDE)
            }
        };
        self.values.insert(form, value);
        value
    }

    /// Runs `write` before the loop if what it makes is invariant, and else in the block.
    fn placed(&mut self, is_invariant: bool, write: impl FnOnce(&mut Self) -> Value) -> Value {
        let entry = self.frame.filter(|_| is_invariant).map(|it| it.entry);
        self.writer.go_before(entry.unwrap_or(self.branch));
        let value = write(self);
        self.invariant.extend(entry.map(|_| value));
        value
    }

    fn apply(&mut self, op: Op, inputs: &[Value]) -> Value {
        let is_invariant = inputs.iter().all(|it| self.invariant.contains(it));
        self.placed(is_invariant, |it| it.writer.compute(op, inputs))
    }

    fn apply_with_constant(&mut self, op: Op, input: Value, constant: Constant) -> Value {
        let write = |it: &mut Self| it.writer.compute_with_constant(op, input, constant);
        self.placed(self.invariant.contains(&input), write)
    }

    fn compute(&mut self, op: Op, inputs: &[Input]) -> Value {
        let mut inputs = inputs.to_vec();
        if commutes(op.code) && self.memory_rank(inputs[0]) > self.memory_rank(inputs[1]) {
            inputs.swap(0, 1);
        }
        match inputs[..] {
            [first, Input::Wide(Form::Constant(constant))] if !self.held.contains(&constant) => {
                let first = self.input(first);
                self.apply_with_constant(op, first, constant)
            }
            [first, Input::Narrow(id)] if self.is_only_load(id) => {
                let first = self.input(first);
                let load = self.load_of(id);
                self.writer.go_before(load);
                self.loads.push(load);
                let second = self.writer.load(wide::NARROW_MOVE, load);
                self.apply(op, &[first, second])
            }
            _ => {
                let values = Vec::from_iter(inputs.into_iter().map(|it| self.input(it)));
                self.apply(op, &values)
            }
        }
    }

    /// How well an input would do as the memory operand.
    fn memory_rank(&self, input: Input) -> u8 {
        match input {
            Input::Wide(Form::Constant(constant)) if !self.held.contains(&constant) => 2,
            Input::Wide(form) if self.plan.uses[&form] == 1 => {
                matches!(self.plan.ways[&form].make, Make::Load(wide::MOVE, _)).into()
            }
            _ => 0,
        }
    }

    /// Whether it loads a whole vector for one instruction.
    fn is_only_load(&self, id: NodeId) -> bool {
        matches!(self.graph.nodes[id].kind, Kind::Load(access) if access.bytes == 16)
            && self.plan.narrow_uses[id] == 1
            && !self.plan.homes.contains_key(&id)
    }

    fn input(&mut self, input: Input) -> Value {
        let node = match input {
            Input::Wide(form) => return self.wide(form),
            Input::Narrow(id) => &self.graph.nodes[id],
        };
        if let Kind::Constant(bits) = node.kind {
            return self.placed(true, |it| literal(it.writer.at.ins(), WIDE, bits));
        }
        let value = node.value.expect("no other node is an input");
        if matches!(node.kind, Kind::Outside) {
            self.invariant.insert(value);
        }
        value
    }

    fn load_of(&self, id: NodeId) -> Inst {
        match self.graph.nodes[id].kind {
            Kind::Load(access) => access.inst,
            _ => unreachable!("it is a load"),
        }
    }

    fn load(&mut self, code: Code, [low, high]: [NodeId; 2]) -> Value {
        // Loads are numbered in the block's order, and the later one comes after both checks.
        self.writer.go_before(self.load_of(low.max(high)));
        self.loads.extend([low, high].map(|it| self.load_of(it)));
        self.writer.load(code, self.load_of(low))
    }

    fn broadcast(&mut self, code: Code, scalar: Input) -> Value {
        let scalar = self.input(scalar);
        let vector = self.placed(self.invariant.contains(&scalar), |it| {
            let (ty, at) = (it.type_of(scalar), &mut it.writer.at);
            match ty {
                F32 => at.ins().splat(F32X4, scalar),
                F64 => at.ins().splat(F64X2, scalar),
                I64 => at.ins().scalar_to_vector(I64X2, scalar),
                _ => {
                    let word = at.resize(scalar, I32, false);
                    at.ins().scalar_to_vector(I32X4, word)
                }
            }
        });
        self.apply(Op::new(code), &[vector])
    }

    fn is_float_sum(&self, code: Code) -> bool {
        self.regroups_floats && FLOAT_ADD.lane_bytes(code).is_some()
    }

    /// Adds what the loop carries last, so that an iteration waits for one addition only.
    fn sum(&mut self, add: Code, form: Form) -> Value {
        let plan = self.plan;
        let is_inner = |form: &Form, code| {
            let make = plan.ways[form].make;
            plan.uses[form] == 1
                && [Make::Ops(Op::new(code), None), Make::Sum(code)].contains(&make)
        };
        let (mut addends, mut pending) =
            (Vec::new(), Vec::from_iter(plan.ways[&form].wide_inputs()));
        while let Some(form) = pending.pop() {
            match is_inner(&form, add) {
                true => pending.extend(plan.ways[&form].wide_inputs()),
                false => addends.insert(0, form),
            }
        }
        let lane = FLOAT_ADD
            .lane_bytes(add)
            .map(|it| if it == 4 { F32 } else { F64 });
        let fusing = lane.and_then(|it| FLOAT_MULTIPLY.of(it).zip(MULTIPLY_ADD.of(it)));
        let fused = |form: &Form| fusing.filter(|it| is_inner(form, it.0)).map(|it| it.1);
        let is_short = addends.len() == 2;
        addends.sort_by_key(|it| match plan.ways[it].make {
            Make::Carried if !is_short => 2,
            _ => fused(it).is_some().into(),
        });
        let mut total = self.wide(addends[0]);
        for addend in &addends[1..] {
            total = match fused(addend) {
                Some(code) => {
                    let factors = plan.ways[addend].wide_inputs().map(|it| self.wide(it));
                    let inputs = Vec::from_iter(factors.chain([total]));
                    self.apply(Op::new(code), &inputs)
                }
                None => {
                    let addend = self.wide(*addend);
                    self.apply(Op::new(add), &[total, addend])
                }
            };
        }
        total
    }
}
