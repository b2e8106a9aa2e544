//! Merges neighbouring cases that differ only in constants.
//!
//! A case is the straight code that only its `br_table` leads to. Where two of them end at one
//! block, neither dominates it, so nothing after them uses what they define, and whatever else
//! they use is there at the `br_table`.

use cranelift_codegen::cursor::{Cursor, FuncCursor};
use cranelift_codegen::entity::{EntitySet, SecondaryMap};
use cranelift_codegen::ir::{
    Block, BlockCall, Function, Inst, InstBuilder, InstructionData, Opcode, Type, Value,
    ValueListPool, types::I64,
};
use smallvec::SmallVec;

use super::Switch;
use super::column::Column;
use crate::compiler::ir::Region;
use crate::compiler::ir::analysis::{is_bounds_trap, successors};
use crate::compiler::ir::build::{block_after, block_args};
use crate::compiler::ir::matching::{constant, is_pure};

/// Instructions in a case, its constants and jumps included.
const LONGEST: usize = 32;
const FEWEST_CASES: usize = 3;

/// The blocks that several others lead to.
pub fn shared(func: &Function) -> EntitySet<Block> {
    let (mut shared, mut from) = (
        EntitySet::new(),
        SecondaryMap::<Block, Option<Block>>::new(),
    );
    for block in func.layout.blocks() {
        for next in successors(func, block) {
            if from[next].replace(block).is_some_and(|it| it != block) {
                shared.insert(next);
            }
        }
    }
    shared
}

#[derive(Clone, Copy, PartialEq)]
enum Operand {
    Outer(Value),
    /// The result of the step at this position.
    Inner(usize),
    /// The case's number at this position.
    Number(usize),
}

#[derive(PartialEq)]
struct CaseInst {
    /// Without its operands, or its offset in a memory.
    data: InstructionData,
    ty: Type,
    operands: SmallVec<[Operand; 3]>,
    /// The position of that offset among the numbers.
    offset: Option<usize>,
}

/// All of a case but the values of its numbers.
#[derive(Default, PartialEq)]
struct Shape {
    steps: Vec<CaseInst>,
    types: Vec<Type>,
    /// `None` if it returns.
    target: Option<Block>,
    passed: Vec<Operand>,
}

#[derive(Default)]
struct Case {
    shape: Shape,
    numbers: Vec<u64>,
    /// What the parameters and results inside it stand for.
    inner: Vec<(Value, Source)>,
}

#[derive(Clone, Copy)]
enum Source {
    Value(Value),
    CaseInst(usize),
}

impl Case {
    fn at(func: &Function, mut edge: BlockCall, shared: &EntitySet<Block>) -> Option<Self> {
        let (mut case, pool, mut room) = (Self::default(), &func.dfg.value_lists, LONGEST);
        loop {
            let block = edge.block(pool);
            if shared.contains(block) {
                case.shape.target = Some(block);
                for argument in edge.args(pool) {
                    let operand = case.operand(func, argument.as_value()?);
                    case.shape.passed.push(operand);
                }
                return Some(case);
            }
            room = room.checked_sub(edge.len(pool))?;
            for (param, argument) in func.dfg.block_params(block).iter().zip(edge.args(pool)) {
                case.inner.push((*param, case.source(argument.as_value()?)));
            }
            let last = func.dfg.insts[func.layout.last_inst(block)?].opcode();
            if !matches!(last, Opcode::Jump | Opcode::Return) {
                return None;
            }
            for inst in func.layout.block_insts(block) {
                room = room.checked_sub(1)?;
                match func.dfg.insts[inst] {
                    InstructionData::Jump { destination, .. } => edge = destination,
                    data if data.opcode() == Opcode::Iconst => {}
                    data if data.opcode() == Opcode::Return => {
                        let results = func.dfg.inst_args(inst).iter();
                        case.shape.passed = results.map(|it| case.operand(func, *it)).collect();
                        return Some(case);
                    }
                    _ => case.add(func, inst)?,
                }
            }
        }
    }

    fn source(&self, value: Value) -> Source {
        let inner = self.inner.iter().find(|(inner, _)| *inner == value);
        inner.map_or(Source::Value(value), |(_, source)| *source)
    }

    fn number(&mut self, ty: Type, number: u64) -> usize {
        self.shape.types.push(ty);
        self.numbers.push(number);
        self.numbers.len() - 1
    }

    fn operand(&mut self, func: &Function, value: Value) -> Operand {
        match self.source(value) {
            Source::CaseInst(position) => Operand::Inner(position),
            Source::Value(value) => match constant(func, value) {
                Some(number) => Operand::Number(self.number(func.dfg.value_type(value), number)),
                None => Operand::Outer(value),
            },
        }
    }

    fn add(&mut self, func: &Function, inst: Inst) -> Option<()> {
        let (mut data, mut offset) = (func.dfg.insts[inst], None);
        let operands = func.dfg.inst_args(inst).iter();
        let operands: SmallVec<_> = operands.map(|value| self.operand(func, *value)).collect();
        match &mut data {
            InstructionData::Load { offset: own, .. }
            | InstructionData::Store { offset: own, .. } => {
                if matches!(Region::of(func, inst), Some(Region::Memory(_))) {
                    offset =
                        Some(self.number(I64, i64::from(std::mem::replace(own, 0.into())) as u64));
                } else if !matches!(operands.last()?, Operand::Outer(_)) {
                    // The runtime's own data may be read ahead of the test of the index.
                    return None;
                }
            }
            _ if is_pure(func, inst) || is_bounds_trap(func, inst) => {}
            _ => return None,
        }
        match func.dfg.inst_results(inst) {
            [] => {}
            [result] => (self.inner).push((*result, Source::CaseInst(self.shape.steps.len()))),
            _ => return None,
        }
        // None of these instructions keeps operands in the pool.
        data.arguments_mut(&mut ValueListPool::new())
            .fill(Value::from_u32(0));
        self.shape.steps.push(CaseInst {
            data,
            ty: func.dfg.ctrl_typevar(inst),
            operands,
            offset,
        });
        Some(())
    }
}

/// Returns how many merged cases it has made.
pub fn merge(func: &mut Function, switch: &Switch, shared: &EntitySet<Block>) -> u64 {
    let (mut merged, mut first) = (0, 0);
    while first + FEWEST_CASES <= switch.entries.len() {
        let (entries, mut alike) = (&switch.entries[first..], Vec::<Case>::new());
        for edge in entries {
            match Case::at(func, *edge, shared) {
                Some(case) if alike.first().is_none_or(|it| it.shape == case.shape) => {
                    alike.push(case)
                }
                _ => break,
            }
        }
        let entries = &entries[..alike.len()];
        if let Some(columns) = columns(func, entries, &alike) {
            let block = write(func, switch, first, &alike[0].shape, &columns);
            let pool = &func.dfg.value_lists;
            if entries.iter().all(|it| func.layout.is_cold(it.block(pool))) {
                func.layout.set_cold(block);
            }
            let dfg = &mut func.dfg;
            let table = dfg.jump_tables[switch.table].as_mut_slice();
            table[first..][..entries.len()]
                .fill_with(|| BlockCall::new(block, [], &mut dfg.value_lists));
            merged += 1;
        }
        first += alike.len().max(1);
    }
    merged
}

fn columns(func: &Function, entries: &[BlockCall], alike: &[Case]) -> Option<Vec<Column>> {
    let mut blocks = Vec::from_iter(entries.iter().map(|it| it.block(&func.dfg.value_lists)));
    blocks.sort_unstable();
    blocks.dedup();
    if blocks.len() < FEWEST_CASES {
        return None;
    }
    let column = |(position, ty): (usize, &Type)| {
        let numbers = Vec::from_iter(alike.iter().map(|case| case.numbers[position]));
        Column::of(*ty, &numbers)
    };
    alike[0]
        .shape
        .types
        .iter()
        .enumerate()
        .map(column)
        .collect()
}

/// The case for the entries from `first` on.
fn write(
    func: &mut Function,
    switch: &Switch,
    first: usize,
    shape: &Shape,
    columns: &[Column],
) -> Block {
    let (block, location) = (block_after(func, switch.block), func.srcloc(switch.inst));
    let mut cursor = FuncCursor::new(func).with_srcloc(location).at_bottom(block);
    let position = match first {
        0 => switch.index,
        _ => cursor.ins().iadd_imm_s(switch.index, -(first as i64)),
    };
    let value = |cursor: &mut FuncCursor<'_>, made: &[Inst], operand: &Operand| match *operand {
        Operand::Outer(value) => value,
        Operand::Inner(step) => cursor.func.dfg.first_result(made[step]),
        Operand::Number(it) => columns[it].write(cursor, shape.types[it], position),
    };
    let mut made = Vec::new();
    for step in &shape.steps {
        let mut data = step.data;
        let mut operands =
            Vec::from_iter(step.operands.iter().map(|it| value(&mut cursor, &made, it)));
        if let (
            Some(number),
            Some(address),
            InstructionData::Load { offset, .. } | InstructionData::Store { offset, .. },
        ) = (step.offset, operands.last_mut(), &mut data)
        {
            match columns[number].only_number() {
                Some(same) => *offset = (same as i32).into(),
                None => {
                    let added = value(&mut cursor, &made, &Operand::Number(number));
                    *address = cursor.ins().iadd(*address, added);
                }
            }
        }
        data.arguments_mut(&mut cursor.func.dfg.value_lists)
            .copy_from_slice(&operands);
        let inst = cursor.func.dfg.make_inst(data);
        cursor.func.dfg.make_inst_results(inst, step.ty);
        cursor.func.set_srcloc(inst, location);
        cursor.insert_inst(inst);
        made.push(inst);
    }
    let passed = Vec::from_iter(shape.passed.iter().map(|it| value(&mut cursor, &made, it)));
    match shape.target {
        Some(target) => cursor.ins().jump(target, &block_args(&passed)),
        None => cursor.ins().return_(&passed),
    };
    block
}
