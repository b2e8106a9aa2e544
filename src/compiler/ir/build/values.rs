//! Makes values, and puts them in the place of others.

use std::cmp::Ordering;

use cranelift_codegen::cursor::{Cursor, FuncCursor};
use cranelift_codegen::ir::immediates::{Ieee32, Ieee64};
use cranelift_codegen::ir::{
    Endianness, Function, Inst, InstBuilder, InstructionData, MemFlagsData, Opcode, Type, Value,
    types,
};

use crate::abi::context::MEMORY_LENGTH;
use crate::compiler::ir::fold::ones;
use crate::compiler::ir::matching::{opcode_of, source, split_constant};
use crate::compiler::ir::{Env, POINTER, Region, context_of};

/// A cursor that inserts before `inst`, under its source location.
pub fn before(func: &mut Function, inst: Inst) -> FuncCursor<'_> {
    let location = func.srcloc(inst);
    FuncCursor::new(func).with_srcloc(location).at_inst(inst)
}

/// Removes `inst`. What used its result uses `value`.
pub fn replace_with(func: &mut Function, inst: Inst, value: Value) {
    let result = func.dfg.first_result(inst);
    func.dfg.clear_results(inst);
    func.dfg.change_to_alias(result, value);
    func.layout.remove_inst(inst);
}

/// Sends a plain load or store to `address + offset`.
pub fn set_address(func: &mut Function, inst: Inst, address: Value, offset: i32) {
    use InstructionData::{Load, Store};
    match &mut func.dfg.insts[inst] {
        Load {
            arg, offset: own, ..
        }
        | Store {
            args: [_, arg],
            offset: own,
            ..
        } => (*arg, *own) = (address, offset.into()),
        _ => unreachable!("it is a load or a store"),
    }
}

/// The flags of a `bitcast`. Lanes are little-endian on every target.
pub fn bitcast_flags() -> MemFlagsData {
    MemFlagsData::new().with_endianness(Endianness::Little)
}

/// A constant of any type, with as many of the low `bits` as that holds.
pub fn literal<'f>(mut ins: impl InstBuilder<'f>, ty: Type, bits: u128) -> Value {
    match ty {
        types::F32 => ins.f32const(Ieee32::with_bits(bits as u32)),
        types::F64 => ins.f64const(Ieee64::with_bits(bits as u64)),
        _ if ty.is_vector() => {
            let constants = &mut ins.data_flow_graph_mut().constants;
            let handle = constants.insert(bits.to_le_bytes()[..].into());
            ins.vconst(ty, handle)
        }
        _ => ins.iconst(ty, (bits as u64 & ones(ty)) as i64),
    }
}

/// What Cranelift's builder lacks. None of these adds an instruction that would change nothing.
pub trait Build {
    /// A vector with `bits` in every lane, or that scalar.
    fn constant(&mut self, ty: Type, bits: u64) -> Value;
    /// The same bits as `ty`. Casts between vectors do not pile up.
    fn cast(&mut self, value: Value, ty: Type) -> Value;
    /// The same vector, which lowering will not read straight from memory.
    fn in_register(&mut self, value: Value) -> Value;
    /// An integer as `ty`, extended or cut.
    fn resize(&mut self, value: Value, ty: Type, signed: bool) -> Value;
    fn add(&mut self, value: Value, number: i64) -> Value;
    fn multiply(&mut self, value: Value, factor: i64) -> Value;
    /// Casts both operands to `ty` first.
    fn binary(&mut self, opcode: Opcode, ty: Type, a: Value, b: Value) -> Value;

    /// Picks `N` lanes of 16 / `N` bytes each from the lanes of `a` and then `b`.
    fn pick<const N: usize>(&mut self, a: Value, b: Value, lanes: [u8; N]) -> Value;
    fn memory_base(&mut self, env: &Env<'_>, memory: u32) -> Value;
    /// A plain read, which may miss another thread's growth. A memory never shrinks, so an old
    /// length is a safe one.
    fn memory_length(&mut self, base: Value) -> Value;
    /// Removes the instruction that defines `old`, whose users get `new`, cast to its type.
    fn supersede(&mut self, old: Value, new: Value);
    /// Removes the load that defines `old`, which only dead code uses.
    fn discard(&mut self, old: Value);
}

impl Build for FuncCursor<'_> {
    fn constant(&mut self, ty: Type, bits: u64) -> Value {
        let lane = u128::from(ones(ty.lane_type()));
        literal(
            self.ins(),
            ty,
            (u128::from(bits) & lane) * (u128::MAX / lane),
        )
    }

    fn cast(&mut self, value: Value, ty: Type) -> Value {
        let value = source(self.func, value);
        match self.func.dfg.value_type(value) == ty {
            true => value,
            false => self.ins().bitcast(ty, bitcast_flags(), value),
        }
    }

    fn in_register(&mut self, value: Value) -> Value {
        if opcode_of(self.func, value) != Some(Opcode::Load) {
            return value;
        }
        let ty = self.func.dfg.value_type(value);
        self.ins().bitcast(ty, bitcast_flags(), value)
    }

    fn resize(&mut self, value: Value, ty: Type, signed: bool) -> Value {
        match self.func.dfg.value_type(value).bits().cmp(&ty.bits()) {
            Ordering::Equal => value,
            Ordering::Greater => self.ins().ireduce(ty, value),
            Ordering::Less if signed => self.ins().sextend(ty, value),
            Ordering::Less => self.ins().uextend(ty, value),
        }
    }

    fn add(&mut self, value: Value, number: i64) -> Value {
        if number == 0 {
            return value;
        }
        let (value, added) = split_constant(self.func, value);
        let (ty, sum) = (
            self.func.dfg.value_type(value),
            added.wrapping_add(number as u64),
        );
        if sum & ones(ty) == 0 {
            return value;
        }
        let number = self.constant(ty, sum);
        self.ins().iadd(value, number)
    }

    fn multiply(&mut self, value: Value, factor: i64) -> Value {
        match factor as u64 {
            1 => value,
            u64::MAX => self.ins().ineg(value),
            power if power.is_power_of_two() => {
                self.ins().ishl_imm_u(value, i64::from(power.ilog2()))
            }
            _ => {
                let factor = self.constant(self.func.dfg.value_type(value), factor as u64);
                self.ins().imul(value, factor)
            }
        }
    }

    fn binary(&mut self, opcode: Opcode, ty: Type, a: Value, b: Value) -> Value {
        let (a, b) = (self.cast(a, ty), self.cast(b, ty));
        let (inst, dfg) = self.ins().Binary(opcode, ty, a, b);
        dfg.first_result(inst)
    }

    fn pick<const N: usize>(&mut self, a: Value, b: Value, lanes: [u8; N]) -> Value {
        let width = (16 / N) as u8;
        let bytes = lanes.map(|lane| lane * width..(lane + 1) * width);
        let bytes = bytes.into_iter().flatten().collect();
        let indices = self.func.dfg.immediates.push(bytes);
        let same = source(self.func, a) == source(self.func, b);
        let a = self.cast(a, types::I8X16);
        let b = if same { a } else { self.cast(b, types::I8X16) };
        self.ins().shuffle(a, b, indices)
    }

    fn memory_base(&mut self, env: &Env<'_>, memory: u32) -> Value {
        let (context, field) = (context_of(self.func), env.layout.memory(memory));
        match memory == 0 && env.layout.holds_memory {
            true => context,
            false => self.ins().load(POINTER, Region::constant(), context, field),
        }
    }

    fn memory_length(&mut self, base: Value) -> Value {
        let flags = Region::MemoryLength.trusted(self.func);
        self.ins().load(types::I64, flags, base, MEMORY_LENGTH)
    }

    fn supersede(&mut self, old: Value, new: Value) {
        let new = self.cast(new, self.func.dfg.value_type(old));
        let inst = self.func.dfg.value_def(old).unwrap_inst();
        if self.current_inst() == Some(inst) {
            self.next_inst();
        }
        replace_with(self.func, inst, new);
    }

    fn discard(&mut self, old: Value) {
        let nothing = self.constant(self.func.dfg.value_type(old), 0);
        self.supersede(old, nothing);
    }
}
