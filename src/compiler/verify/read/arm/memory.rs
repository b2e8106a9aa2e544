//! The aarch64 instructions that load and store.

use super::data::extend;
use super::{NOWHERE, UNLISTED, Word};
use crate::compiler::verify::op::*;
use crate::compiler::verify::{Proof, require};

const VALUE: Reg = TEMPS[0];
const INDEX: Reg = TEMPS[1];
const BASE: Reg = TEMPS[2];

#[derive(Clone, Copy)]
enum Transfer {
    Store,
    Load,
    /// Extends the sign to so many bits.
    LoadSigned(u8),
}

pub fn read(word: Word, ops: &mut Vec<Op>) -> Proof {
    let (plain, bytes) = (Address::at(word.register(5), 0), 1 << word.field(30, 2));
    let changes = |ops: &mut Vec<Op>, changed: Reg, most: u64| {
        ops.extend([
            Op::unknown(VALUE),
            Op::Store(plain, bytes, Arg::Reg(VALUE)),
            Op::UpTo(changed, most),
        ]);
    };
    match word.0 {
        _ if word.is(0x3a00_0000, 0x2800_0000) => return pair(word, ops),
        // `ldaxr` and `ldar`, then `stlr`.
        _ if word.is(0x3f7f_fc00, 0x085f_fc00) => {
            transfer(word, 0, Transfer::Load, plain, bytes, ops)
        }
        _ if word.is(0x3fff_fc00, 0x089f_fc00) => {
            transfer(word, 0, Transfer::Store, plain, bytes, ops)
        }
        // `stlxr`, `casal`, and the other atomic changes.
        _ if word.is(0x3fe0_fc00, 0x0800_fc00) => changes(ops, word.target(16), 1),
        _ if word.is(0x3fe0_fc00, 0x08e0_fc00) => changes(ops, word.target(16), ones(8 * bytes)),
        _ if word.is(0x3fe0_0c00, 0x38e0_0000) && word.field(12, 4) <= 8 => {
            changes(ops, word.target(0), ones(8 * bytes));
        }
        // `ld1r`.
        _ if word.is(0xbfff_f000, 0x0d40_c000) => {
            ops.push(Op::Load(VALUE, plain, 1 << word.field(10, 2)));
            ops.extend(word.vector(0).map(Op::unknown));
        }
        _ if word.is(0x3a00_0000, 0x3800_0000) => return single(word, ops),
        _ => return Err(UNLISTED),
    }
    Ok(())
}

/// Between memory and the register in the field at `low`.
fn transfer(word: Word, low: u32, kind: Transfer, address: Address, bytes: u8, ops: &mut Vec<Op>) {
    let (source, target) = match word.bit(26) {
        true => (
            word.vector(low).map(Arg::Reg),
            word.vector(low).unwrap_or(NOWHERE),
        ),
        false => (Some(word.source(low)), word.target(low)),
    };
    match kind {
        Transfer::Store => {
            ops.extend(source.is_none().then_some(Op::unknown(VALUE)));
            ops.push(Op::Store(address, bytes, source.unwrap_or(Arg::Reg(VALUE))));
        }
        Transfer::Load => ops.push(Op::Load(target, address, bytes)),
        Transfer::LoadSigned(bits) => ops.extend([
            Op::Load(VALUE, address, bytes),
            Op::Resize(VALUE, Resize::Sign, 8 * bytes, Arg::Reg(VALUE)),
            Op::Resize(target, Resize::Zero, bits, Arg::Reg(VALUE)),
        ]),
    }
}

/// Only the stack pointer may be moved by an access, before it or after it.
fn stepping(word: Word, by: i64, ops: &mut Vec<Op>) -> Proof {
    let base = word.register(5);
    ops.push(Op::Binary(base, Binary::Add, Arg::Reg(base), Arg::Imm(by)));
    require(base == super::STACK, UNLISTED)
}

fn single(word: Word, ops: &mut Vec<Op>) -> Proof {
    let (scale, kind) = match (word.bit(26), word.field(30, 2), word.field(22, 2)) {
        (_, size, 0) => (size, Transfer::Store),
        (_, size, 1) => (size, Transfer::Load),
        (true, 0, 2) => (4, Transfer::Store),
        (true, 0, 3) => (4, Transfer::Load),
        (false, size @ 0..=2, 2) => (size, Transfer::LoadSigned(64)),
        (false, size @ 0..=1, 3) => (size, Transfer::LoadSigned(32)),
        _ => return Err(UNLISTED),
    };
    let (mut address, mut after) = (Address::at(word.register(5), 0), None);
    match (word.bit(24), word.bit(21), word.field(10, 2)) {
        (true, ..) => address.offset = (word.field(10, 12) << scale) as i32,
        (false, false, 0) => address.offset = word.signed(12, 9) as i32,
        (false, false, 1) => after = Some(word.signed(12, 9)),
        (false, false, 3) => stepping(word, word.signed(12, 9), ops)?,
        (false, true, 2) if word.bit(14) => {
            extend(word, INDEX, ops);
            address.index = Some(INDEX);
            address.shift = (scale * word.field(12, 1)) as u8;
        }
        _ => return Err(UNLISTED),
    }
    transfer(word, 0, kind, address, 1 << scale, ops);
    after.map_or(Ok(()), |by| stepping(word, by, ops))
}

fn pair(word: Word, ops: &mut Vec<Op>) -> Proof {
    let bytes = match (word.bit(26), word.field(30, 2)) {
        (true, size @ 0..=2) => 4 << size,
        (false, 2) => 8,
        _ => return Err(UNLISTED),
    };
    let (distance, mode) = (word.signed(15, 7) * i64::from(bytes), word.field(23, 2));
    require(mode != 0 && word.register(0) != word.register(10), UNLISTED)?;
    if mode == 3 {
        stepping(word, distance, ops)?;
    }
    // The first load may replace the base.
    ops.push(Op::Copy(BASE, Arg::Reg(word.register(5))));
    let kind = if word.bit(22) {
        Transfer::Load
    } else {
        Transfer::Store
    };
    let start = if mode == 2 { distance } else { 0 };
    for (low, offset) in [(0, start), (10, start + i64::from(bytes))] {
        transfer(
            word,
            low,
            kind,
            Address::at(BASE, offset as i32),
            bytes,
            ops,
        );
    }
    if mode == 1 {
        stepping(word, distance, ops)
    } else {
        Ok(())
    }
}
