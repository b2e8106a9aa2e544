//! ggml's software rounding of floats to halves, as a scalar or in four lanes.
//!
//! It scales the magnitude so that a float addition rounds it to eleven bits, then picks the
//! half's fields out of the sum. That is IEEE rounding to nearest for every input but a NaN, for
//! which the code selects a constant. The selection stays, and the rest becomes one instruction.
//! Where the scalar form takes a vector's lanes one by one, they are rounded together.

use cranelift_codegen::cursor::FuncCursor;
use cranelift_codegen::ir::condcodes::{CondCode, FloatCC, IntCC};
use cranelift_codegen::ir::types::{F32, F32X4, I16X8, I32, I32X4};
use cranelift_codegen::ir::{Function, Inst, InstBuilder, Opcode, Type, Value};
use rustc_hash::FxHashMap;

use crate::compiler::ir::analysis::instructions;
use crate::compiler::ir::build::{Build, before, replace_with};
use crate::compiler::ir::halves::narrow_to_halves;
use crate::compiler::ir::matching::{
    comparison, either_order, extracted, operands, shifted, source, uncast, uniform, with_constant,
};

/// Of a half.
const SIGN: u64 = 0x8000;

/// Returns how many roundings it replaced.
pub fn run(func: &mut Function) -> u64 {
    let selections = instructions(func).filter(|&inst| {
        matches!(
            func.dfg.insts[inst].opcode(),
            Opcode::Select | Opcode::Bitselect
        )
    });
    let found: Vec<_> = selections
        .filter_map(|inst| {
            let result = func.dfg.first_result(inst);
            let vector = func.dfg.value_type(result).is_vector();
            let (integer, float) = if vector { (I32X4, F32X4) } else { (I32, F32) };
            let matcher = Matcher {
                func,
                integer,
                float,
            };
            Some((inst, matcher.rounding(result)?))
        })
        .collect();
    if !found.is_empty() {
        round_lanes_together(func, &found);
    }
    for &(
        selection,
        Rounding {
            magnitude, rounded, ..
        },
    ) in &found
    {
        let mut at = before(func, selection);
        let half = if at.func.dfg.value_type(rounded).is_vector() {
            let halves = narrow_to_halves(&mut at, magnitude);
            let halves = at.cast(halves, I16X8);
            at.ins().uwiden_low(halves)
        } else {
            // The other lanes are zeros, and so are their halves.
            let floats = at.ins().scalar_to_vector(F32X4, magnitude);
            let halves = narrow_to_halves(&mut at, floats);
            at.ins().extractlane(halves, 0)
        };
        let choices = at.func.dfg.inst_args(selection).to_vec();
        for (position, &operand) in choices.iter().enumerate().skip(1) {
            if source(at.func, operand) == rounded {
                let half = at.cast(half, at.func.dfg.value_type(operand));
                at.func.dfg.inst_args_mut(selection)[position] = half;
            }
        }
    }
    found.len() as u64
}

fn round_lanes_together(func: &mut Function, roundings: &[(Inst, Rounding)]) {
    let by_result = |&(selection, it): &(Inst, _)| (func.dfg.first_result(selection), it);
    let roundings = roundings.iter().map(by_result).collect();
    let matcher = Matcher {
        func,
        integer: I32,
        float: F32,
    };
    let joins = instructions(func).filter(|&inst| func.dfg.insts[inst].opcode() == Opcode::Bor);
    let lane = |inst| matcher.lane(func.dfg.first_result(inst), &roundings);
    let found = joins.filter_map(|inst| Some((inst, lane(inst)?)));
    let mut rounded = FxHashMap::default();
    for (inst, Lane { vector, index, nan }) in Vec::from_iter(found) {
        let key = (func.layout.inst_block(inst), vector, nan);
        let mut at = before(func, inst);
        let halves = *(rounded.entry(key)).or_insert_with(|| signed_halves(&mut at, vector, nan));
        let half = at.ins().extractlane(halves, index);
        let half = at.ins().uextend(I32, half);
        replace_with(func, inst, half);
    }
}

/// In the low 64 bits. A NaN becomes `nan`, and keeps its sign.
fn signed_halves(at: &mut FuncCursor<'_>, floats: Value, nan: u16) -> Value {
    let upper_words = |at: &mut FuncCursor<'_>, lanes| {
        let words = at.pick(lanes, lanes, [1, 3, 5, 7, 1, 3, 5, 7]);
        at.cast(words, I16X8)
    };
    let floats = at.cast(floats, F32X4);
    let magnitudes = at.ins().fabs(floats);
    let halves = narrow_to_halves(at, magnitudes);
    let halves = at.cast(halves, I16X8);
    let is_nan = at.ins().fcmp(FloatCC::Unordered, floats, floats);
    let (is_nan, nan) = (upper_words(at, is_nan), at.constant(I16X8, nan.into()));
    let unsigned = at.ins().bitselect(is_nan, nan, halves);
    let (tops, sign) = (upper_words(at, floats), at.constant(I16X8, SIGN));
    let signs = at.ins().band(tops, sign);
    at.ins().bor(unsigned, signs)
}

/// A whole half, with its sign, of one lane of a vector.
struct Lane {
    vector: Value,
    index: u8,
    nan: u16,
}

#[derive(Clone, Copy)]
struct Rounding {
    /// The float's bits.
    input: Value,
    /// What a NaN gives.
    nan: Value,
    magnitude: Value,
    /// The half without its sign, unless the float is a NaN.
    rounded: Value,
}

/// `if tested >= least { high } else { low }`, unsigned.
struct Threshold {
    tested: Value,
    least: u64,
    high: Value,
    low: Value,
}

struct Matcher<'a> {
    func: &'a Function,
    integer: Type,
    float: Type,
}

impl Matcher<'_> {
    fn lane(&self, half: Value, roundings: &FxHashMap<Value, Rounding>) -> Option<Lane> {
        either_order(self.func, half, (Opcode::Bor, I32)).find_map(|[sign, unsigned]| {
            let Rounding { input, nan, .. } = *roundings.get(&source(self.func, unsigned))?;
            let shift = |value| self.shifted(value, Opcode::Ushr, 16);
            let masked_last = self.applied(sign, Opcode::Band, SIGN).and_then(shift);
            let masked_first = || self.applied(shift(sign)?, Opcode::Band, SIGN << 16);
            (masked_last.or_else(masked_first)? == input).then_some(())?;
            let (vector, index) = [F32X4, I32X4]
                .into_iter()
                .find_map(|ty| extracted(self.func, input, ty))?;
            let nan = uniform(self.func, nan, I32)?.try_into().ok()?;
            Some(Lane { vector, index, nan })
        })
    }

    fn rounding(&self, selection: Value) -> Option<Rounding> {
        let not_a_number = self
            .threshold(selection)
            .filter(|it| it.least == 0xff00_0001)?;
        let (input, rounded) = (self.undoubled(not_a_number.tested)?, not_a_number.low);
        let sum = either_order(self.func, rounded, (Opcode::Iadd, self.integer)).find_map(
            |[exponent, fraction]| {
                let exponent = self.applied(exponent, Opcode::Band, 0x7c00)?;
                let sum = self.shifted(exponent, Opcode::Ushr, 13)?;
                (self.applied(fraction, Opcode::Band, 0xfff)? == sum).then_some(sum)
            },
        )?;
        either_order(self.func, sum, (Opcode::Fadd, self.float)).find_map(|[scaled, bias]| {
            let enlarged = self.applied(scaled, Opcode::Fmul, 0x0880_0000)?;
            let (magnitude, 0x7780_0000) =
                with_constant(self.func, enlarged, (Opcode::Fmul, self.float))?
            else {
                return None;
            };
            let signed = match operands(self.func, magnitude, (Opcode::Fabs, self.float)) {
                Some([signed]) => self.bits(signed),
                None => self.applied(self.bits(magnitude), Opcode::Band, 0x7fff_ffff)?,
            };
            (signed == input && self.is_bias(self.bits(bias), input)).then_some(Rounding {
                input,
                nan: not_a_number.high,
                magnitude,
                rounded,
            })
        })
    }

    /// Whether `bias` is the input's power of two, but at least 2^-14, times 2^15.
    fn is_bias(&self, bias: Value, input: Value) -> bool {
        const LEAST: u64 = 0x7100_0000;
        let doubles = |value| self.undoubled(value) == Some(input);
        let power = |value| self.applied(value, Opcode::Iadd, 0x0780_0000);
        let is = |value, bits| uniform(self.func, value, self.integer) == Some(bits);
        let exponent = |value| self.applied(power(value)?, Opcode::Band, 0x7f80_0000);
        let selected = self.threshold(bias).is_some_and(|it| {
            doubles(it.tested)
                && it.least == LEAST
                && exponent(it.high) == Some(input)
                && is(it.low, 0x4000_0000)
        });
        let clamped = |value| {
            self.applied(value, Opcode::Umax, LEAST).or_else(|| {
                let it = self.threshold(value)?;
                let is_maximum = [LEAST, LEAST + 1].contains(&it.least)
                    && it.high == it.tested
                    && is(it.low, LEAST);
                is_maximum.then_some(it.tested)
            })
        };
        let halved = |value| self.shifted(value, Opcode::Ushr, 1);
        let masked_last = || clamped(halved(exponent(bias)?)?);
        let masked_first =
            || self.applied(clamped(halved(power(bias)?)?)?, Opcode::Band, 0xff00_0000);
        selected || masked_last().or_else(masked_first).is_some_and(doubles)
    }

    /// The value without any reinterpretation of its bits.
    fn bits(&self, value: Value) -> Value {
        let value = source(self.func, value);
        uncast(self.func, value).map_or(value, |original| source(self.func, original))
    }

    /// The other operand, if `value` combines it with `constant`.
    fn applied(&self, value: Value, opcode: Opcode, constant: u64) -> Option<Value> {
        let ty = match opcode {
            Opcode::Fmul => self.float,
            // Bitwise operations do not care for lanes.
            Opcode::Band if self.integer.is_vector() => {
                self.func.dfg.value_type(source(self.func, value))
            }
            _ => self.integer,
        };
        let mut orders = either_order(self.func, value, (opcode, ty));
        let [other, _] =
            orders.find(|&[_, known]| uniform(self.func, known, self.integer) == Some(constant))?;
        Some(self.bits(other))
    }

    fn shifted(&self, value: Value, opcode: Opcode, amount: u32) -> Option<Value> {
        let (operand, found) = shifted(self.func, value, (opcode, self.integer))?;
        (found == amount).then(|| self.bits(operand))
    }

    fn undoubled(&self, value: Value) -> Option<Value> {
        let sum = operands(self.func, value, (Opcode::Iadd, self.integer)).filter(|[a, b]| a == b);
        sum.map(|[operand, _]| self.bits(operand))
            .or_else(|| self.shifted(value, Opcode::Ishl, 1))
    }

    fn threshold(&self, value: Value) -> Option<Threshold> {
        let func = self.func;
        let opcode = if self.integer.is_vector() {
            Opcode::Bitselect
        } else {
            Opcode::Select
        };
        let [condition, then, otherwise] = operands(
            func,
            value,
            (opcode, func.dfg.value_type(source(func, value))),
        )?;
        let (mut cond, [mut tested, mut bound]) = comparison(func, condition)?;
        if func.dfg.value_type(tested) != self.integer {
            return None;
        }
        if uniform(func, tested, self.integer).is_some() {
            (cond, tested, bound) = (cond.swap_args(), bound, tested);
        }
        let bound = uniform(func, bound, self.integer)?;
        let (least, high, low) = match cond {
            IntCC::UnsignedGreaterThanOrEqual => (bound, then, otherwise),
            IntCC::UnsignedGreaterThan => (bound + 1, then, otherwise),
            IntCC::UnsignedLessThan => (bound, otherwise, then),
            IntCC::UnsignedLessThanOrEqual => (bound + 1, otherwise, then),
            _ => return None,
        };
        Some(Threshold {
            tested: source(func, tested),
            least,
            high,
            low,
        })
    }
}
