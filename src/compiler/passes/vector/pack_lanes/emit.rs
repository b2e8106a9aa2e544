//! Writes the packs as vector instructions, or only counts those.

use cranelift_codegen::cursor::FuncCursor;
use cranelift_codegen::ir::{Function, Inst, InstBuilder, Opcode, Value, types::I32X4};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Lanes;
use super::memory::{Neighbours, Run};
use super::packs::{Operation, Pack, Packs};
use crate::compiler::ir::build::{Build, before, literal};
use crate::compiler::ir::matching::constant;

/// Moving a number into a lane or out of one costs as much as this many vector instructions.
const CROSSING: usize = 2;

/// Where the lanes of an operand come from.
enum Origin {
    /// For each, the lanes of the pack or the load that holds it, and its place among them.
    Vectors([(Lanes, u8); 4]),
    Constant(u128),
    Scalars,
}

fn origin(func: &Function, packs: &Packs, neighbours: &Neighbours, lanes: Lanes) -> Origin {
    let place = |value: Value| {
        let loaded = || Some(neighbours.loads[neighbours.loaded.get(&value)?.0].values);
        let source = packs.holding(value).or_else(loaded)?;
        Some((source, source.iter().position(|it| *it == value)? as u8))
    };
    if let [Some(a), Some(b), Some(c), Some(d)] = lanes.map(place) {
        return Origin::Vectors([a, b, c, d]);
    }
    let bits = (lanes.iter().rev()).try_fold(0, |bits, it| {
        Some(bits << 32 | u128::from(constant(func, *it)?))
    });
    bits.map_or(Origin::Scalars, Origin::Constant)
}

fn run_of(neighbours: &Neighbours) -> &Run {
    neighbours
        .longest_run
        .as_ref()
        .expect("the packs grew from it")
}

pub fn cost(func: &Function, packs: &Packs, neighbours: &Neighbours) -> usize {
    let run = run_of(neighbours);
    let operation = |pack: &Pack| match pack.operation {
        Operation::RotateRight(by) if by % 8 != 0 => 3,
        _ => pack.operands.len().max(2) - 1,
    };
    let operand = |lanes: Lanes| match origin(func, packs, neighbours, lanes) {
        Origin::Vectors([a, ..]) if a.0 == lanes => 0,
        Origin::Vectors([a, b, c, d]) => 1 + usize::from(a.0 != b.0) + usize::from(c.0 != d.0),
        Origin::Constant(_) => 0,
        Origin::Scalars => {
            CROSSING * (4 + lanes.iter().filter_map(|it| packs.holding(*it)).count())
        }
    };
    let operands = packs
        .in_order()
        .flat_map(|pack| pack.operands.iter().copied());
    let operands = FxHashSet::from_iter(operands.chain(run.groups.iter().map(|it| it.values)));
    packs.in_order().map(operation).sum::<usize>()
        + operands.into_iter().map(operand).sum::<usize>()
        + usize::from(run.may_trap) * CROSSING * 4 * run.groups.len()
}

struct Writer<'a> {
    at: FuncCursor<'a>,
    packs: &'a Packs,
    neighbours: &'a Neighbours,
    /// With the length of the longest chain of packs that each waits for.
    vectors: FxHashMap<Lanes, (Value, usize)>,
    covered: Vec<Inst>,
}

/// Returns the loads that a vector load now covers.
pub fn rewrite(func: &mut Function, packs: &Packs, neighbours: &Neighbours) -> Vec<Inst> {
    let run = run_of(neighbours);
    let mut writer = Writer {
        at: before(func, run.first),
        packs,
        neighbours,
        vectors: FxHashMap::default(),
        covered: Vec::new(),
    };
    packs.in_order().for_each(|pack| writer.compute(pack));
    let stored = Vec::from_iter(run.groups.iter().map(|it| writer.vector(it.values).0));
    let covered = writer.covered;
    for (group, vector) in run.groups.iter().zip(stored) {
        if run.may_trap {
            for (access, lane) in group.accesses.iter().zip(0..) {
                let value = before(func, access.inst).ins().extractlane(vector, lane);
                func.dfg.inst_args_mut(access.inst)[0] = value;
            }
        } else {
            func.dfg.inst_args_mut(group.accesses[0].inst)[0] = vector;
            (group.accesses[1..].iter()).for_each(|it| func.layout.remove_inst(it.inst));
        }
    }
    covered
}

impl Writer<'_> {
    fn compute(&mut self, pack: &Pack) {
        let mut operands = Vec::from_iter(pack.operands.iter().map(|it| self.vector(*it)));
        if pack.operation != Operation::Subtract {
            // What is ready last is added last.
            operands.sort_by_key(|(_, depth)| *depth);
        }
        let depth = 1 + operands.iter().map(|it| it.1).max().unwrap_or(0);
        let (at, x) = (&mut self.at, operands[0].0);
        let mut combine =
            |opcode| (operands[1..].iter()).fold(x, |x, (y, _)| at.binary(opcode, I32X4, x, *y));
        let vector = match pack.operation {
            Operation::Add => combine(Opcode::Iadd),
            Operation::Subtract => combine(Opcode::Isub),
            Operation::Xor => combine(Opcode::Bxor),
            Operation::And => combine(Opcode::Band),
            Operation::Or => combine(Opcode::Bor),
            Operation::ShiftLeft(by) => at.ins().ishl_imm_u(x, i64::from(by)),
            Operation::ShiftRight(by) => at.ins().ushr_imm_u(x, i64::from(by)),
            Operation::RotateRight(by) if by % 8 == 0 => {
                let byte =
                    |position: usize| (position & !3 | (position + by as usize / 8) & 3) as u8;
                let rotated = at.pick::<16>(x, x, std::array::from_fn(byte));
                at.cast(rotated, I32X4)
            }
            Operation::RotateRight(by) => {
                let low = at.ins().ushr_imm_u(x, i64::from(by));
                let high = at.ins().ishl_imm_u(x, i64::from(32 - by));
                at.ins().bor(low, high)
            }
        };
        self.vectors.insert(pack.lanes, (vector, depth));
    }

    fn vector(&mut self, lanes: Lanes) -> (Value, usize) {
        if let Some(known) = self.vectors.get(&lanes) {
            return *known;
        }
        let made = match origin(self.at.func, self.packs, self.neighbours, lanes) {
            Origin::Vectors([first, ..]) if first.0 == lanes => (self.load(lanes[0]), 0),
            Origin::Vectors(places) => self.shuffle(places),
            Origin::Constant(bits) => (literal(self.at.ins(), I32X4, bits), 0),
            Origin::Scalars => {
                let scalars = lanes.map(|value| self.scalar(value));
                let first = self.at.ins().scalar_to_vector(I32X4, scalars[0].0);
                let insert = |vector, lane: u8| {
                    self.at
                        .ins()
                        .insertlane(vector, scalars[usize::from(lane)].0, lane)
                };
                (
                    (1..4).fold(first, insert),
                    scalars.iter().fold(0, |depth, it| it.1.max(depth)),
                )
            }
        };
        self.vectors.insert(lanes, made);
        made
    }

    fn scalar(&mut self, value: Value) -> (Value, usize) {
        if let Some(lanes) = self.packs.holding(value) {
            let (vector, depth) = self.vectors[&lanes];
            let lane = lanes
                .iter()
                .position(|it| *it == value)
                .expect("it holds it");
            return (self.at.ins().extractlane(vector, lane as u8), depth);
        }
        // A constant may be defined further down.
        let bits = constant(self.at.func, value);
        (
            bits.map_or(value, |bits| self.at.constant(I32X4.lane_type(), bits)),
            0,
        )
    }

    fn load(&mut self, value: Value) -> Value {
        let group = &self.neighbours.loads[self.neighbours.loaded[&value].0];
        self.covered.extend(group.accesses.map(|it| it.inst));
        let (func, lowest) = (&mut *self.at.func, &group.accesses[0]);
        let insts = group.accesses.iter().map(|it| it.inst);
        let first = insts
            .min_by(|a, b| func.layout.pp_cmp(*a, *b))
            .expect("there are four");
        let (address, offset) = (lowest.spelled.address, lowest.spelled.offset);
        before(func, first)
            .ins()
            .load(I32X4, lowest.flags, address, offset)
    }

    /// One instruction takes two lanes from one vector and two from another.
    fn shuffle(&mut self, places: [(Lanes, u8); 4]) -> (Value, usize) {
        let [a, b, c, d] = places.map(|(source, lane)| (self.vector(source), lane));
        let mut pair =
            |((x, _), i): ((Value, usize), u8), ((y, _), j): ((Value, usize), u8)| match x == y {
                true => (x, [i, j]),
                false => (self.at.pick(x, y, [i, i, 4 + j, 4 + j]), [0, 2]),
            };
        let ((low, [i, j]), (high, [k, l])) = (pair(a, b), pair(c, d));
        let second = if low == high { 0 } else { 4 };
        let picked = self.at.pick(low, high, [i, j, second + k, second + l]);
        let depth = [a, b, c, d].iter().fold(0, |depth, it| it.0.1.max(depth));
        (self.at.cast(picked, I32X4), depth)
    }
}
