//! Reads and writes vector code, past the bitcasts that wasm's one untyped vector needs.

use cranelift_codegen::cursor::{Cursor, FuncCursor};
use cranelift_codegen::entity::{EntitySet, SecondaryMap};
use cranelift_codegen::ir::{
    Function, Inst, InstBuilder, InstructionData, Opcode, Type, Value, types,
};
use smallvec::SmallVec;

use super::analysis::{for_each_use, instructions, is_pure};
use super::bitcast_flags;

/// Matches definitions. Every value that goes in or comes out is taken at its [`Self::source`].
pub trait Definitions {
    /// The value without aliases and bitcasts between vectors.
    fn source(&self, value: Value) -> Value;
    fn definition(&self, value: Value) -> Option<Inst>;
    /// The operands of the `opcode` that defines `value` with the type `ty`.
    fn operands<const N: usize>(
        &self,
        value: Value,
        opcode: Opcode,
        ty: Type,
    ) -> Option<[Value; N]>;
    /// The bits of a constant number, zero-extended.
    fn number(&self, value: Value) -> Option<u64>;
    /// The bytes of a constant vector.
    fn vector(&self, value: Value) -> Option<[u8; 16]>;
    /// The vector of type `ty` and the lane that `value` was extracted from.
    fn extracted(&self, value: Value, ty: Type) -> Option<(Value, u8)>;
    /// The two vectors and the byte indices of a shuffle.
    fn shuffled(&self, value: Value) -> Option<([Value; 2], [u8; 16])>;

    /// The operands of a commutative `opcode`, in both orders.
    fn either_order(
        &self,
        value: Value,
        opcode: Opcode,
        ty: Type,
    ) -> impl Iterator<Item = [Value; 2]> {
        let operands = self.operands(value, opcode, ty);
        operands.into_iter().flat_map(|[a, b]| [[a, b], [b, a]])
    }

    /// The constant in every lane of `value`, read as `ty`, which may also be a scalar type.
    fn uniform(&self, value: Value, ty: Type) -> Option<u64> {
        if !ty.is_vector() {
            return self.number(value);
        }
        let bytes = self.vector(value)?;
        let mut lanes = bytes.chunks(ty.lane_type().bytes() as usize);
        let first = lanes.next()?;
        let number = first
            .iter()
            .rfold(0, |sum, &byte| sum << 8 | u64::from(byte));
        lanes.all(|lane| lane == first).then_some(number)
    }

    /// The other operand and the constant of a commutative `opcode`.
    fn with_constant(&self, value: Value, opcode: Opcode, ty: Type) -> Option<(Value, u64)> {
        self.either_order(value, opcode, ty)
            .find_map(|[other, constant]| Some((other, self.uniform(constant, ty)?)))
    }

    /// The operand and the effective amount of a shift by a constant.
    fn shifted(&self, value: Value, opcode: Opcode, ty: Type) -> Option<(Value, u32)> {
        let [operand, amount] = self.operands(value, opcode, ty)?;
        Some((operand, self.number(amount)? as u32 % ty.lane_bits()))
    }
}

fn is_vector_cast(func: &Function, inst: Inst) -> bool {
    let is_vector = |value| func.dfg.value_type(value).is_vector();
    matches!(func.dfg.insts[inst], InstructionData::LoadNoOffset { opcode: Opcode::Bitcast, arg, .. }
        if is_vector(arg) && is_vector(func.dfg.first_result(inst)))
}

impl Definitions for Function {
    fn source(&self, mut value: Value) -> Value {
        loop {
            value = self.dfg.resolve_aliases(value);
            match self.dfg.value_def(value).inst() {
                Some(inst) if is_vector_cast(self, inst) => value = self.dfg.inst_args(inst)[0],
                _ => return value,
            }
        }
    }

    fn definition(&self, value: Value) -> Option<Inst> {
        self.dfg.value_def(self.source(value)).inst()
    }

    fn operands<const N: usize>(
        &self,
        value: Value,
        opcode: Opcode,
        ty: Type,
    ) -> Option<[Value; N]> {
        let inst = self.definition(value)?;
        if self.dfg.insts[inst].opcode() != opcode || self.dfg.value_type(self.source(value)) != ty
        {
            return None;
        }
        let operands: [Value; N] = self.dfg.inst_args(inst).try_into().ok()?;
        Some(operands.map(|operand| self.source(operand)))
    }

    fn number(&self, value: Value) -> Option<u64> {
        match self.dfg.insts[self.definition(value)?] {
            InstructionData::UnaryImm {
                opcode: Opcode::Iconst,
                imm,
            } => Some(imm.bits() as u64 & u64::MAX >> (64 - self.dfg.value_type(value).bits())),
            InstructionData::UnaryIeee32 { imm, .. } => Some(imm.bits().into()),
            InstructionData::Unary {
                opcode: Opcode::Uextend,
                arg,
            } => self.number(arg),
            _ => None,
        }
    }

    fn vector(&self, value: Value) -> Option<[u8; 16]> {
        match self.dfg.insts[self.definition(value)?] {
            InstructionData::UnaryConst {
                opcode: Opcode::Vconst,
                constant_handle,
            } => self
                .dfg
                .constants
                .get(constant_handle)
                .as_slice()
                .try_into()
                .ok(),
            InstructionData::Unary {
                opcode: Opcode::Splat,
                arg,
            } => {
                let width = self.dfg.value_type(arg).bytes() as usize;
                let wide = self.operands(arg, Opcode::Ireduce, self.dfg.value_type(arg));
                let bytes = self.number(wide.map_or(arg, |[wide]| wide))?.to_le_bytes();
                Some(std::array::from_fn(|index| bytes[index % width]))
            }
            _ => None,
        }
    }

    fn extracted(&self, value: Value, ty: Type) -> Option<(Value, u8)> {
        match self.dfg.insts[self.definition(value)?] {
            InstructionData::BinaryImm8 {
                opcode: Opcode::Extractlane,
                arg,
                imm,
            } if self.dfg.value_type(arg) == ty => Some((self.source(arg), imm)),
            _ => None,
        }
    }

    fn shuffled(&self, value: Value) -> Option<([Value; 2], [u8; 16])> {
        let InstructionData::Shuffle { args, imm, .. } = self.dfg.insts[self.definition(value)?]
        else {
            return None;
        };
        let indices = self.dfg.immediates[imm].as_slice().try_into().ok()?;
        Some((args.map(|arg| self.source(arg)), indices))
    }
}

/// The instructions that use each value, once for each use. Dead code and bitcasts between
/// vectors do not count: what uses such a bitcast uses its source.
pub struct Users(SecondaryMap<Value, SmallVec<[Inst; 2]>>);

impl Users {
    pub fn new(func: &Function) -> Self {
        let mut users: SecondaryMap<Value, SmallVec<[Inst; 2]>> = SecondaryMap::new();
        let mut pending = Vec::from_iter(instructions(func).filter(|&inst| !is_pure(func, inst)));
        while let Some(inst) = pending.pop() {
            for value in func.dfg.inst_values(inst) {
                let source = func.source(value);
                if users[source].is_empty() {
                    let definition = func.definition(source);
                    pending.extend(definition.filter(|&inst| is_pure(func, inst)));
                }
                users[source].push(inst);
            }
        }
        Self(users)
    }

    /// `value` must be a source.
    pub fn of(&self, value: Value) -> &[Inst] {
        &self.0[value]
    }

    pub fn is_single(&self, value: Value) -> bool {
        self.of(value).len() == 1
    }
}

/// Removes the arithmetic that nothing uses.
pub fn remove_dead(func: &mut Function) {
    let (mut arithmetic, mut pending) = (Vec::new(), Vec::new());
    let mut is_used = EntitySet::with_capacity(func.dfg.num_values());
    let mut mark = |inst: Inst, pending: &mut Vec<Value>| {
        for_each_use(func, inst, |value| {
            pending.extend(is_used.insert(value).then_some(value))
        });
    };
    instructions(func).for_each(|inst| match is_pure(func, inst) {
        true => arithmetic.push(inst),
        false => mark(inst, &mut pending),
    });
    let mut live = EntitySet::with_capacity(func.dfg.num_insts());
    while let Some(value) = pending.pop() {
        if let Some(inst) = func
            .dfg
            .value_def(value)
            .inst()
            .filter(|it| live.insert(*it))
        {
            mark(inst, &mut pending);
        }
    }
    for inst in arithmetic.into_iter().filter(|inst| !live.contains(*inst)) {
        func.layout.remove_inst(inst);
    }
}

/// Builds vector instructions whatever type their operands have.
pub trait Vectors {
    fn cast(&mut self, value: Value, ty: Type) -> Value;
    /// A vector with `number` in every lane, or that scalar.
    fn constant(&mut self, ty: Type, number: u64) -> Value;
    fn binary(&mut self, opcode: Opcode, ty: Type, a: Value, b: Value) -> Value;
    /// Picks `N` lanes of 16 / `N` bytes each from the lanes of `a` and then `b`.
    fn pick<const N: usize>(&mut self, a: Value, b: Value, lanes: [u8; N]) -> Value;
    /// Removes the instruction that defines `old`, whose users get `new` instead.
    fn supersede(&mut self, old: Value, new: Value);
    /// Removes the load that defines `old`, which only dead code uses.
    fn discard(&mut self, old: Value);
}

impl Vectors for FuncCursor<'_> {
    fn cast(&mut self, value: Value, ty: Type) -> Value {
        let source = self.func.source(value);
        if self.func.dfg.value_type(source) == ty {
            return source;
        }
        self.ins().bitcast(ty, bitcast_flags(), source)
    }

    fn constant(&mut self, ty: Type, number: u64) -> Value {
        if !ty.is_vector() {
            return self.ins().iconst(ty, number as i64);
        }
        let lane = &number.to_le_bytes()[..ty.lane_type().bytes() as usize];
        let bytes = lane.repeat(ty.lane_count() as usize);
        let handle = self.func.dfg.constants.insert(bytes.into());
        self.ins().vconst(ty, handle)
    }

    fn binary(&mut self, opcode: Opcode, ty: Type, a: Value, b: Value) -> Value {
        let (a, b) = (self.cast(a, ty), self.cast(b, ty));
        let (inst, dfg) = self.ins().Binary(opcode, ty, a, b);
        dfg.first_result(inst)
    }

    fn pick<const N: usize>(&mut self, a: Value, b: Value, lanes: [u8; N]) -> Value {
        let width = (16 / N) as u8;
        let bytes = lanes
            .iter()
            .flat_map(|lane| lane * width..(lane + 1) * width);
        let indices = self.func.dfg.immediates.push(bytes.collect());
        let same = self.func.source(a) == self.func.source(b);
        let a = self.cast(a, types::I8X16);
        let b = if same { a } else { self.cast(b, types::I8X16) };
        self.ins().shuffle(a, b, indices)
    }

    fn discard(&mut self, old: Value) {
        let nothing = match self.func.dfg.value_type(old) {
            types::F32 => self.ins().f32const(0.0),
            ty => self.constant(ty, 0),
        };
        self.supersede(old, nothing);
    }

    fn supersede(&mut self, old: Value, new: Value) {
        let new = self.cast(new, self.func.dfg.value_type(old));
        let inst = self.func.dfg.value_def(old).unwrap_inst();
        if self.current_inst() == Some(inst) {
            self.remove_inst();
        } else {
            self.func.layout.remove_inst(inst);
        }
        self.func.dfg.clear_results(inst);
        self.func.dfg.change_to_alias(old, new);
    }
}
