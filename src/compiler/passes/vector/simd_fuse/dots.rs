//! Chooses and builds the target's sequence for a sum of vectors, times an optional factor.

use cranelift_codegen::cursor::FuncCursor;
use cranelift_codegen::ir::types::{I8, I8X16, I16, I16X8, I32X4};
use cranelift_codegen::ir::{Function, InstBuilder, Opcode, Value};

use super::terms::{Kind, Terms, byte_products};
use crate::compiler::ir::analysis::{Bytes, Range, biased, signed_range};
use crate::compiler::ir::build::{
    Build, Half, bitcast_flags, byte_dots, literal, long_products, pair_sums, word_dot,
};
use crate::compiler::ir::matching::{operands, uniform};
use crate::target::{Arch, Cpu};

/// Brings the 16-bit lanes `j` and `j + 4` together.
const NEIGHBOURS: [u8; 8] = [0, 4, 1, 5, 2, 6, 3, 7];

/// Brings the bytes `j` and `j + 8` together, and those with `j + 4` and `j + 12`.
const HALVES_BY_TURNS: [u8; 16] = [0, 8, 4, 12, 1, 9, 5, 13, 2, 10, 6, 14, 3, 11, 7, 15];

#[derive(Clone, Copy, PartialEq)]
pub enum Lanes {
    Kept,
    /// Only the sum of the four lanes matters.
    Summed,
}

/// `pmaddubsw` of `small - bias`, which is 0 to 127, less that of `-bias`.
#[derive(Clone, Copy)]
struct SmallBytes {
    small: Value,
    bias: i64,
    signed: Value,
    range: Range<i64>,
}

enum Product {
    MultiplyAddBytes(SmallBytes),
    /// The same of the bytes `j` and `j + 8`, for four values of `j`.
    HalfOfBytes(Half, SmallBytes),
    /// `sdot`.
    SignedDot(Value, Value),
    /// `smull` of each half.
    MultiplyLong {
        a: Value,
        b: Value,
        range: Range<i64>,
    },
    BothHalves(Value),
    SameHalf(Half, Value, Value),
}

pub struct Plan {
    steps: Vec<Product>,
    others: Vec<Value>,
    /// A 32-bit scalar, and whether it fits 16 bits.
    factor: Option<(Value, bool)>,
    lanes: Lanes,
    arch: Arch,
}

impl Plan {
    pub fn new(
        func: &Function,
        cpu: Cpu,
        terms: Terms,
        factor: Option<Value>,
        lanes: Lanes,
    ) -> Self {
        let (mut steps, mut others) = (Vec::new(), terms.others);
        for pair in terms.pairs {
            let step = match (pair.kind, cpu) {
                (Kind::ByteDot(a, b), _) => byte_dot(func, cpu, a, b),
                // aarch64 adds and widens in one instruction already.
                (_, Cpu::Armv8 | Cpu::Armv8Dot) => None,
                (Kind::BothHalves(_), Cpu::X86_64) if lanes == Lanes::Kept => None,
                (Kind::BothHalves(words), _) => Some(Product::BothHalves(words)),
                (Kind::SameHalf(half, a, b), _) => {
                    let bytes = byte_products(func, [a, b]);
                    Some(match bytes.and_then(|(a, b)| byte_dot(func, cpu, a, b)) {
                        Some(Product::MultiplyAddBytes(bytes)) => Product::HalfOfBytes(half, bytes),
                        _ => Product::SameHalf(half, a, b),
                    })
                }
            };
            match step {
                Some(step) => steps.push(step),
                None => others.extend(pair.addends),
            }
        }
        let factor = factor.map(|factor| (factor, signed_range(func, factor).fits(I16)));
        Self {
            steps,
            others,
            factor,
            lanes,
            arch: cpu.arch(),
        }
    }

    pub fn fuses(&self) -> bool {
        !self.steps.is_empty()
    }

    pub fn build(&self, at: &mut FuncCursor<'_>) -> Value {
        // Vectors of 16-bit lanes, whose neighbours are yet to be added.
        let mut words = Vec::new();
        let mut partial_sums = PartialSums::default();
        let mut sum = add_all(at, self.others.iter().copied());
        for step in &self.steps {
            match *step {
                Product::MultiplyAddBytes(bytes) => {
                    let products = bytes.multiply_add(at, None);
                    partial_sums.add(at, products, bytes.range);
                }
                Product::HalfOfBytes(half, bytes) => {
                    let products = bytes.multiply_add(at, Some(HALVES_BY_TURNS));
                    let kept = at.constant(
                        I32X4,
                        if half == Half::Low {
                            0xffff
                        } else {
                            0xffff_0000
                        },
                    );
                    words.push(at.binary(Opcode::Band, I16X8, products, kept));
                }
                Product::MultiplyLong { a, b, range } => {
                    for half in Half::BOTH {
                        let bytes = [a, b].map(|it| at.cast(it, I8X16));
                        let products = long_products(at, half, bytes, true);
                        partial_sums.add(at, products, range);
                    }
                }
                Product::SignedDot(a, b) => {
                    let [a, b] = [a, b].map(|bytes| self.neighbours(at, bytes));
                    let bytes = [a, b].map(|it| at.cast(it, I8X16));
                    let [low, high] = byte_dots(at, bytes);
                    let dot = at.ins().iadd_pairwise(low, high);
                    // `sdot` always has an accumulator.
                    let so_far = sum.unwrap_or_else(|| at.constant(I32X4, 0));
                    sum = Some(at.binary(Opcode::Iadd, I32X4, dot, so_far));
                }
                Product::BothHalves(value) => words.push(self.neighbours(at, value)),
                Product::SameHalf(half, a, b) => {
                    let first = if half == Half::Low { 0 } else { 4 };
                    words.push(at.pick(a, b, [0, 8, 1, 9, 2, 10, 3, 11].map(|lane| lane + first)));
                }
            }
        }
        for (value, _) in partial_sums.0 {
            words.push(match self.arch {
                Arch::X86_64 => self.neighbours(at, value),
                Arch::Aarch64 => value,
            });
        }

        // `pmaddwd` multiplies by a 16-bit factor at no cost.
        let mut scaled = Vec::new();
        match self.factor {
            Some((factor, true)) if self.arch == Arch::X86_64 && !words.is_empty() => {
                let narrow = at.ins().ireduce(I16, factor);
                let mut factors = at.ins().splat(I16X8, narrow);
                // Otherwise the optimiser widens the scalar, and the tree is no `pmaddwd` any more.
                for ty in [I8X16, I16X8] {
                    factors = at.ins().bitcast(ty, bitcast_flags(), factors);
                }
                for words in words {
                    let words = at.cast(words, I16X8);
                    scaled.push(word_dot(at, [words, factors]));
                }
            }
            _ => {
                let widened = Vec::from_iter(words.into_iter().map(|words| {
                    let words = at.cast(words, I16X8);
                    pair_sums(at, words, true)
                }));
                sum = add_all(at, sum.into_iter().chain(widened));
            }
        }
        if let (Some(unscaled), Some((factor, _))) = (sum, self.factor) {
            let factors = at.ins().splat(I32X4, factor);
            sum = Some(at.binary(Opcode::Imul, I32X4, unscaled, factors));
        }
        add_all(at, sum.into_iter().chain(scaled)).expect("a sum has an addend")
    }

    fn neighbours(&self, at: &mut FuncCursor<'_>, value: Value) -> Value {
        match (self.lanes, self.arch) {
            (Lanes::Summed, _) => value,
            (Lanes::Kept, Arch::X86_64) => at.pick(value, value, NEIGHBOURS),
            (Lanes::Kept, Arch::Aarch64) => look_up_neighbours(at, value, 2),
        }
    }
}

/// Moves the bytes before the last few steps that treat them all alike, since both nibbles of a
/// vector can then share that.
fn look_up_neighbours(at: &mut FuncCursor<'_>, value: Value, steps: u32) -> Value {
    let step = [Opcode::Iadd, Opcode::Isub, Opcode::Band, Opcode::Ushr]
        .into_iter()
        .find_map(|opcode| {
            let [x, y] = operands(at.func, value, (opcode, I8X16))?;
            (opcode == Opcode::Ushr || uniform(at.func, y, I8X16).is_some())
                .then_some((opcode, x, y))
        });
    if let Some((opcode, x, y)) = step.filter(|_| steps > 0) {
        let x = look_up_neighbours(at, x, steps - 1);
        return match opcode {
            Opcode::Ushr => at.ins().ushr(x, y),
            _ => at.binary(opcode, I8X16, x, y),
        };
    }
    // A shuffle would need its one operand twice, in consecutive registers.
    let bytes = NEIGHBOURS.iter().flat_map(|lane| [2 * lane, 2 * lane + 1]);
    let bits = bytes.rfold(0, |bits, byte| bits << 8 | u128::from(byte));
    let (value, indices) = (at.cast(value, I8X16), literal(at.ins(), I8X16, bits));
    at.ins().swizzle(value, indices)
}

fn byte_dot(func: &Function, cpu: Cpu, a: Bytes, b: Bytes) -> Option<Product> {
    let (a_range, b_range) = (a.range(func), b.range(func));
    if !a_range.fits(I8) || !b_range.fits(I8) {
        // `pmaddubsw` takes one unsigned operand whole, if the other is small enough.
        let range = a_range.times(b_range).times(Range::exactly(2));
        let orders = [(a, b, b_range), (b, a, a_range)];
        let (unsigned, signed, _) = orders.into_iter().find(|order| order.2.fits(I8))?;
        let (small, signed) = (unsigned.value, signed.value);
        return (cpu == Cpu::X86_64V3 && range.fits(I16)).then_some(Product::MultiplyAddBytes(
            SmallBytes {
                small,
                bias: 0,
                signed,
                range,
            },
        ));
    }
    let (a, b, products) = (a.value, b.value, a_range.times(b_range));
    match cpu {
        Cpu::X86_64 => None,
        Cpu::Armv8Dot => Some(Product::SignedDot(a, b)),
        Cpu::Armv8 => Some(Product::MultiplyLong {
            a,
            b,
            range: products,
        }),
        Cpu::X86_64V3 => {
            let range = products.plus(products);
            let orders = [(a, a_range, b), (b, b_range, a)].into_iter();
            // Then neither `pmaddubsw` saturates: two products of 128 and a signed byte fit.
            let (small, bias, signed) = orders
                .map(|(small, range, signed)| (small, range.min.min(0), range.max, signed))
                .filter(|&(_, bias, largest, _)| largest - bias <= 127)
                .map(|(small, bias, _, signed)| (small, bias, signed))
                .min_by_key(|&(_, bias, _)| bias != 0)?;
            range
                .fits(I16)
                .then_some(Product::MultiplyAddBytes(SmallBytes {
                    small,
                    bias,
                    signed,
                    range,
                }))
        }
    }
}

/// Sums in 16-bit lanes, each as long as its range fits them.
#[derive(Default)]
struct PartialSums(Vec<(Value, Range<i64>)>);

impl PartialSums {
    fn add(&mut self, at: &mut FuncCursor<'_>, value: Value, range: Range<i64>) {
        match self.0.last_mut() {
            Some((sum, so_far)) if so_far.plus(range).fits(I16) => {
                *sum = at.binary(Opcode::Iadd, I16X8, *sum, value);
                *so_far = so_far.plus(range);
            }
            _ => self.0.push((value, range)),
        }
    }
}

pub fn add_all(at: &mut FuncCursor<'_>, vectors: impl IntoIterator<Item = Value>) -> Option<Value> {
    vectors
        .into_iter()
        .reduce(|sum, vector| at.binary(Opcode::Iadd, I32X4, sum, vector))
}

impl SmallBytes {
    /// With the bytes in another `order` first, if there is one.
    fn multiply_add(self, at: &mut FuncCursor<'_>, order: Option<[u8; 16]>) -> Value {
        // Unlike two shuffles, two of these are found to be the same.
        let arrange = |at: &mut FuncCursor<'_>, bytes| {
            let bytes = at.cast(bytes, I8X16);
            order.map_or(bytes, |order| {
                let order = literal(at.ins(), I8X16, u128::from_le_bytes(order));
                at.ins().x86_pshufb(bytes, order)
            })
        };
        let excess = (self.bias != 0).then(|| at.constant(I8X16, self.bias.unsigned_abs()));
        let unbiased = match (excess, biased(at.func, self.small)) {
            (None, _) => self.small,
            (_, Some((unbiased, added))) if added == self.bias => unbiased,
            (Some(excess), _) => at.binary(Opcode::Iadd, I8X16, self.small, excess),
        };
        let [signed, unbiased] = [self.signed, unbiased].map(|it| arrange(at, it));
        let products = at.ins().x86_pmaddubsw(signed, unbiased);
        let Some(excess) = excess else {
            return products;
        };
        let correction = at.ins().x86_pmaddubsw(signed, excess);
        at.ins().isub(products, correction)
    }
}
