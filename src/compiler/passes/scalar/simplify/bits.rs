//! Which bits of an integer can be set, and which bytes of another it is made of.

use cranelift_codegen::entity::SecondaryMap;
use cranelift_codegen::ir::{Function, Inst, Opcode, Value};

use crate::compiler::ir::matching::{all_ones, constant, definition};

/// A reversal of eight bytes is a tree of this depth.
const DEEPEST: u32 = 6;

pub struct PossibleBits {
    zeros: SecondaryMap<Value, u64>,
}

impl PossibleBits {
    pub fn with_capacity(values: usize) -> Self {
        let mut zeros = SecondaryMap::new();
        zeros.resize(values);
        Self { zeros }
    }

    pub fn of(&self, func: &Function, value: Value) -> u64 {
        !self.zeros[value] & all_ones(func, value)
    }

    /// Its operands must have been noted.
    pub fn note(&mut self, func: &Function, inst: Inst) {
        use Opcode::*;
        let &[result] = func.dfg.inst_results(inst) else {
            return;
        };
        let ty = func.dfg.value_type(result);
        if !ty.is_int() || ty.bits() > 64 {
            return;
        }
        let operand = |position: usize| self.of(func, func.dfg.inst_args(inst)[position]);
        let amount =
            || constant(func, func.dfg.inst_args(inst)[1]).map(|it| it % u64::from(ty.bits()));
        let possible = match func.dfg.insts[inst].opcode() {
            Iconst => constant(func, result),
            Icmp | Fcmp => Some(1),
            Uload8 => Some(0xff),
            Uload16 => Some(0xffff),
            Uload32 => Some(0xffff_ffff),
            Clz | Ctz | Popcnt => Some(0x7f),
            Uextend | Ireduce => Some(operand(0)),
            Band => Some(operand(0) & operand(1)),
            Bor | Bxor => Some(operand(0) | operand(1)),
            Select => Some(operand(1) | operand(2)),
            Ishl => amount().map(|amount| operand(0) << amount),
            Ushr => amount().map(|amount| operand(0) >> amount),
            _ => None,
        };
        self.zeros[result] = !possible.unwrap_or(u64::MAX);
    }
}

/// The value whose low bytes `value` has in reverse order, and how many. WebAssembly has no
/// instruction for that.
pub fn reversed(func: &Function, bits: &PossibleBits, value: Value) -> Option<(Value, u16)> {
    let (source, order) = bytes(func, bits, value, DEEPEST);
    let is_reversed = |count: &u16| order == IN_ORDER.swap_bytes() >> (64 - 8 * count);
    Some((source, [2, 4, 8].into_iter().find(is_reversed)?))
}

const IN_ORDER: u64 = 0x0807_0605_0403_0201;

fn unused(func: &Function, value: Value) -> u32 {
    all_ones(func, value).leading_zeros()
}

/// A source of the same type, and in each byte the number of the source's that `value` has there,
/// counted from 1, or 0 for a zero.
fn bytes(func: &Function, bits: &PossibleBits, value: Value, depth: u32) -> (Value, u64) {
    let (ones, width) = (all_ones(func, value), 64 - unused(func, value));
    let taken_apart = || {
        let (inst, data) = definition(func, value).filter(|_| depth > 0)?;
        let &[left, right] = func.dfg.inst_args(inst) else {
            return None;
        };
        let amount = || {
            Some((constant(func, right)? % u64::from(width)) as u32)
                .filter(|it| it % 8 == 0 && *it > 0)
        };
        let inner = |change: &dyn Fn(u64) -> u64| {
            let (source, order) = bytes(func, bits, left, depth - 1);
            Some((source, change(order) & ones))
        };
        let rotate = |by: u32| inner(&|order| order << by | order >> (width - by));
        match data.opcode() {
            Opcode::Ishl => amount().and_then(|by| inner(&|order| order << by)),
            Opcode::Ushr => amount().and_then(|by| inner(&|order| order >> by)),
            Opcode::Rotl => rotate(amount()?),
            Opcode::Rotr => rotate(width - amount()?),
            Opcode::Band => {
                let mask = constant(func, right)?;
                let is_whole = mask
                    .to_le_bytes()
                    .iter()
                    .all(|byte| [0, 0xff].contains(byte));
                is_whole.then(|| inner(&|order| order & mask))?
            }
            Opcode::Bor => {
                let [first, second] = [left, right].map(|side| bytes(func, bits, side, depth - 1));
                let mut pairs = first
                    .1
                    .to_le_bytes()
                    .into_iter()
                    .zip(second.1.to_le_bytes());
                (first.0 == second.0 && pairs.all(|(x, y)| x == 0 || y == 0))
                    .then_some((first.0, first.1 | second.1))
            }
            _ => None,
        }
    };
    taken_apart().unwrap_or_else(|| {
        let possible = bits
            .of(func, value)
            .to_le_bytes()
            .map(|byte| if byte == 0 { 0 } else { 0xff });
        (value, IN_ORDER & u64::from_le_bytes(possible))
    })
}
