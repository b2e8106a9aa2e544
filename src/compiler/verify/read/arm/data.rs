//! The aarch64 instructions that compute.

use super::{UNLISTED, Word, condition};
use crate::compiler::verify::op::*;
use crate::compiler::verify::{Proof, require};

const RESULT: Reg = TEMPS[0];
const OTHER: Reg = TEMPS[1];

pub fn read(word: Word, ops: &mut Vec<Op>) -> Proof {
    if word.is(0x0e00_0000, 0x0e00_0000) {
        return vector(word, ops);
    }
    let (bits, result) = (word.width(), Arg::Reg(RESULT));
    let (first, second) = (word.source(5), word.source(16));
    // With an immediate or an extension, 31 is the stack pointer, except for a result beside flags.
    let or_stack = Arg::Reg(word.register(5));
    let mut to = word.target(0);
    let mut allow_stack = |sets_flags: bool| {
        to = if sets_flags { to } else { word.register(0) };
    };
    match word.field(24, 5) {
        0b10001 if !word.bit(23) => {
            let amount = Arg::Imm((word.field(10, 12) << (12 * word.field(22, 1))).into());
            add(word, or_stack, amount, ops);
            allow_stack(word.bit(29));
        }
        0b10010 if !word.bit(23) => {
            logical(word, first, Arg::Imm(bit_mask(word)? as i64), ops);
            allow_stack(word.field(29, 2) == 3);
        }
        0b10010 => {
            let part = word.wide_immediate() as i64;
            match word.field(29, 2) {
                0 => ops.push(Op::Copy(RESULT, Arg::Imm(!part))),
                2 => ops.push(Op::Copy(RESULT, Arg::Imm(part))),
                3 => {
                    let kept = Arg::Imm(!(0xffff << (16 * word.field(21, 2))));
                    ops.push(Op::Binary(RESULT, Binary::And, word.source(0), kept));
                    ops.push(Op::Binary(RESULT, Binary::Or, result, Arg::Imm(part)));
                }
                _ => return Err(UNLISTED),
            }
        }
        0b10011 if !word.bit(23) => bit_field(word, ops)?,
        // `extr`.
        0b10011 if word.field(29, 2) == 0 => ops.push(Op::unknown(RESULT)),
        0b01010 => {
            let mut second = shifted(word, ops)?;
            if word.bit(21) {
                ops.push(Op::Binary(OTHER, Binary::Sub, Arg::Imm(-1), second));
                second = Arg::Reg(OTHER);
            }
            logical(word, first, second, ops);
        }
        0b01011 if !word.bit(21) => {
            let second = shifted(word, ops)?;
            add(word, first, second, ops);
        }
        0b01011 if word.field(22, 2) == 0 && word.field(10, 3) <= 4 => {
            extend(word, OTHER, ops);
            let scale = Arg::Imm(1 << word.field(10, 3));
            ops.push(Op::Binary(OTHER, Binary::Mul, Arg::Reg(OTHER), scale));
            add(word, or_stack, Arg::Reg(OTHER), ops);
            allow_stack(word.bit(29));
        }
        // `adc` and `sbc`.
        _ if word.is(0x1fe0_fc00, 0x1a00_0000) => ops.extend([RESULT, FLAGS].map(Op::unknown)),
        // `ccmp` and `ccmn`.
        _ if word.is(0x3fe0_0410, 0x3a40_0000) => {
            ops.push(Op::unknown(FLAGS));
            return Ok(());
        }
        // `csel`, which may add one to its second operand, invert it or negate it.
        _ if word.is(0x3fe0_0800, 0x1a80_0000) => {
            let (op, from) = match (word.bit(30), word.bit(10)) {
                (false, adds) => (Binary::Add, i64::from(adds)),
                (true, negates) => (Binary::Sub, i64::from(negates) - 1),
            };
            ops.push(Op::Binary(OTHER, op, Arg::Imm(from), second));
            let cond = condition(word.field(12, 4));
            ops.push(Op::Select(RESULT, cond, bits, [first, Arg::Reg(OTHER)]));
        }
        // `udiv`, `sdiv` and shifts by a register.
        _ if word.is(0x7fe0_c000, 0x1ac0_0000) => match word.field(10, 4) {
            0b1001 => {
                ops.push(Op::Resize(RESULT, Resize::Zero, bits, first));
                ops.push(Op::Binary(
                    OTHER,
                    Binary::And,
                    second,
                    Arg::Imm(i64::from(bits) - 1),
                ));
                ops.push(Op::Binary(
                    RESULT,
                    Binary::ShiftRight,
                    result,
                    Arg::Reg(OTHER),
                ));
            }
            0b0010 => {
                ops.push(Op::Resize(RESULT, Resize::Zero, bits, first));
                ops.push(Op::Resize(OTHER, Resize::Zero, bits, second));
                ops.push(Op::Binary(
                    RESULT,
                    Binary::Quotient,
                    result,
                    Arg::Reg(OTHER),
                ));
            }
            0b0011 | 0b1000 | 0b1010 | 0b1011 => ops.push(Op::unknown(RESULT)),
            _ => return Err(UNLISTED),
        },
        // `rbit` and `rev`, then `clz` and `cls`.
        _ if word.is(0x7fff_f000, 0x5ac0_0000) => ops.push(Op::unknown(RESULT)),
        _ if word.is(0x7fff_f800, 0x5ac0_1000) => ops.push(Op::UpTo(RESULT, bits.into())),
        // `madd` and `msub`, then their long and high forms.
        _ if word.is(0x7fe0_0000, 0x1b00_0000) => {
            let op = if word.bit(15) {
                Binary::Sub
            } else {
                Binary::Add
            };
            ops.push(Op::Binary(RESULT, Binary::Mul, first, second));
            ops.push(Op::Binary(RESULT, op, word.source(10), result));
        }
        _ if word.is(0xff00_0000, 0x9b00_0000) => ops.push(Op::unknown(RESULT)),
        _ => return Err(UNLISTED),
    }
    ops.push(Op::Resize(to, Resize::Zero, bits, result));
    Ok(())
}

/// Extends the second source as the instruction's option says.
pub fn extend(word: Word, to: Reg, ops: &mut Vec<Op>) {
    let kind = if word.bit(15) {
        Resize::Sign
    } else {
        Resize::Zero
    };
    ops.push(Op::Resize(
        to,
        kind,
        8 << word.field(13, 2),
        word.source(16),
    ));
}

fn add(word: Word, a: Arg, b: Arg, ops: &mut Vec<Op>) {
    let (bits, subtracts) = (word.width(), word.bit(30));
    let op = if subtracts { Binary::Sub } else { Binary::Add };
    ops.push(Op::Binary(RESULT, op, a, b));
    ops.extend(word.bit(29).then_some(match (subtracts, b) {
        (true, _) => Op::Compare(FLAGS, bits, a, b),
        // Adding a small positive number sets the same flags as taking away its negative.
        (false, Arg::Imm(amount @ 1..)) => Op::Compare(FLAGS, bits, a, Arg::Imm(-amount)),
        (false, _) => Op::Test(bits, Arg::Reg(RESULT)),
    }));
}

fn logical(word: Word, a: Arg, b: Arg, ops: &mut Vec<Op>) {
    let op = [Binary::And, Binary::Or, Binary::Xor, Binary::And][word.field(29, 2) as usize];
    ops.push(Op::Resize(RESULT, Resize::Zero, word.width(), a));
    ops.push(Op::Resize(OTHER, Resize::Zero, word.width(), b));
    ops.push(Op::Binary(RESULT, op, Arg::Reg(RESULT), Arg::Reg(OTHER)));
    if word.field(29, 2) == 3 {
        ops.push(Op::Test(word.width(), Arg::Reg(RESULT)));
    }
}

/// The second source, shifted by a constant.
fn shifted(word: Word, ops: &mut Vec<Op>) -> Proof<Arg> {
    let (value, by, bits) = (word.source(16), word.field(10, 6), word.width());
    require(by < bits.into(), UNLISTED)?;
    match word.field(22, 2) {
        _ if by == 0 => return Ok(value),
        0 => ops.push(Op::Binary(OTHER, Binary::Mul, value, Arg::Imm(1 << by))),
        1 => ops.extend([
            Op::Resize(OTHER, Resize::Zero, bits, value),
            Op::Binary(
                OTHER,
                Binary::ShiftRight,
                Arg::Reg(OTHER),
                Arg::Imm(by.into()),
            ),
        ]),
        _ => ops.push(Op::unknown(OTHER)),
    }
    Ok(Arg::Reg(OTHER))
}

/// `sbfm`, `bfm` and `ubfm`, which are also the shifts by a constant and the extensions.
fn bit_field(word: Word, ops: &mut Vec<Op>) -> Proof {
    let (rotation, top, bits) = (
        word.field(16, 6) as u8,
        word.field(10, 6) as u8,
        word.width(),
    );
    require(
        rotation.max(top) < bits && word.bit(22) == word.bit(31),
        UNLISTED,
    )?;
    let (value, result) = (word.source(5), Arg::Reg(RESULT));
    let kind = match word.field(29, 2) {
        0 => Resize::Sign,
        2 => Resize::Zero,
        _ => {
            ops.push(Op::unknown(RESULT));
            return require(word.field(29, 2) == 1, UNLISTED);
        }
    };
    if top >= rotation {
        ops.push(Op::Resize(RESULT, Resize::Zero, top + 1, value));
        ops.push(Op::Binary(
            RESULT,
            Binary::ShiftRight,
            result,
            Arg::Imm(rotation.into()),
        ));
        if kind == Resize::Sign {
            ops.push(Op::Resize(RESULT, kind, top + 1 - rotation, result));
        }
    } else {
        // A plain shift loses the bits above the field anyway.
        let kept = if top + 1 == rotation { 64 } else { top + 1 };
        ops.push(Op::Resize(RESULT, kind, kept, value));
        ops.push(Op::Binary(
            RESULT,
            Binary::Mul,
            result,
            Arg::Imm(1 << (bits - rotation)),
        ));
    }
    Ok(())
}

/// The immediate of a logical instruction: a run of ones, rotated within a cell that repeats.
pub fn bit_mask(word: Word) -> Proof<u64> {
    let sizes = word.field(22, 1) << 6 | !word.field(10, 6) & 63;
    require(sizes >= 2 && (word.bit(31) || !word.bit(22)), UNLISTED)?;
    let cell = 1 << sizes.ilog2();
    let run = ones((word.field(10, 6) % cell + 1) as u8);
    let repeated = run.wrapping_mul(u64::MAX / ones(cell as u8));
    Ok(repeated.rotate_right(word.field(16, 6) % cell) & ones(word.width()))
}

/// Floats and vectors. None of these touches memory, and each writes its first register or flags.
fn vector(word: Word, ops: &mut Vec<Op>) -> Proof {
    let is_float = word.is(0x5f00_0000, 0x1e00_0000);
    let is_conversion = is_float && (!word.bit(21) || word.field(10, 6) == 0);
    let compares = is_float && !is_conversion && (word.field(10, 4) == 8 || word.field(10, 2) == 1);
    if compares {
        ops.push(Op::unknown(FLAGS));
    } else if is_conversion && !matches!(word.field(16, 3), 2 | 3 | 7) {
        // `fjcvtzs` sets flags too.
        require(word.field(16, 5) != 0b11110, UNLISTED)?;
        ops.push(Op::UpTo(word.target(0), ones(word.width())));
    } else if word.is(0xbfe0_fc00, 0x0e00_3c00) {
        // `umov`.
        let lane = 8 << word.field(16, 4).trailing_zeros().min(3);
        ops.push(Op::UpTo(word.target(0), ones(lane)));
    } else if word.is(0xbfe0_fc00, 0x0e00_2c00) {
        // `smov`.
        ops.push(Op::UpTo(word.target(0), ones(32 << word.field(30, 1))));
    } else {
        ops.extend(word.vector(0).map(Op::unknown));
    }
    Ok(())
}
