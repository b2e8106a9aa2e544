//! Reads aarch64, by the groups of the manual's encoding index: here control and addresses of
//! code, and the rest in `data` and `memory`.

mod data;
mod memory;

use cranelift_codegen::binemit::Reloc;

use super::{FrontEnd, OUTSIDE, RELOCATED, Text, UNLISTED};
use crate::compiler::ir::Symbol;
use crate::compiler::verify::convention::AARCH64;
use crate::compiler::verify::op::*;
use crate::compiler::verify::{Proof, require};

const STACK: Reg = AARCH64.stack;
/// Takes what is written to the zero register.
const NOWHERE: Reg = TEMPS[3];
/// The system may change this register at any time.
const PLATFORM: Reg = 18;

#[derive(Clone, Copy)]
struct Word(u32);

impl Word {
    fn field(self, low: u32, bits: u32) -> u32 {
        self.0 >> low & ((1 << bits) - 1)
    }

    fn signed(self, low: u32, bits: u32) -> i64 {
        i64::from((self.0 << (32 - low - bits)) as i32 >> (32 - bits))
    }

    fn bit(self, position: u32) -> bool {
        self.field(position, 1) == 1
    }

    fn is(self, mask: u32, bits: u32) -> bool {
        self.0 & mask == bits
    }

    /// Of an integer operation.
    fn width(self) -> u8 {
        if self.bit(31) { 64 } else { 32 }
    }

    /// The register in this field, where 31 is the stack pointer.
    fn register(self, low: u32) -> Reg {
        self.field(low, 5) as Reg
    }

    /// The same where 31 is zero.
    fn source(self, low: u32) -> Arg {
        match self.register(low) {
            STACK => Arg::Imm(0),
            register => Arg::Reg(register),
        }
    }

    fn target(self, low: u32) -> Reg {
        Some(self.register(low))
            .filter(|it| *it != STACK)
            .unwrap_or(NOWHERE)
    }

    /// Only the vector registers that a callee preserves are followed.
    fn vector(self, low: u32) -> Option<Reg> {
        (8..16)
            .contains(&self.register(low))
            .then(|| 32 + self.register(low))
    }

    /// What `sub sp, sp, n` takes.
    fn lowers_stack(self) -> Option<u32> {
        (self.is(0xff80_03ff, 0xd100_03ff)).then(|| self.field(10, 12) << (12 * self.field(22, 1)))
    }

    /// The part of a constant that `movz` or `movk` gives.
    fn wide_immediate(self) -> u64 {
        u64::from(self.field(5, 16)) << (16 * self.field(21, 2))
    }
}

pub struct Reader<'a> {
    text: &'a Text<'a>,
}

impl FrontEnd for Reader<'_> {
    fn read(&mut self, offset: u32, ops: &mut Vec<Op>) -> Proof<(u32, Exit)> {
        require(
            offset.is_multiple_of(4),
            "a jump lands inside an instruction",
        )?;
        let (word, end, here) = (self.raw(offset)?, offset + 4, i64::from(offset));
        if !self
            .text
            .relocations(offset as usize..end as usize)
            .is_empty()
        {
            return self.relocated(offset, ops);
        }
        if [0, 5, 10, 16]
            .map(|it| word.register(it))
            .contains(&PLATFORM)
        {
            ops.push(Op::unknown(PLATFORM));
        }
        let sequence = self.jump_table(offset, ops);
        if let Some(found) = sequence.or_else(|| self.probes(offset, ops)) {
            return Ok(found);
        }
        let near = |bits| here + 4 * word.signed(5, bits);
        let [value, flags, ..] = TEMPS;
        let on_zero = [Cond::Equal, Cond::Unequal][usize::from(word.bit(24))];
        let exit = match word.0 {
            // `udf`.
            0..=0xffff => Exit::Trap,
            // `nop`, `csdb` and `dmb ish`.
            0xd503_201f | 0xd503_229f | 0xd503_3bbf => Exit::Next,
            _ if word.is(0xfc00_0000, 0x1400_0000) => Exit::Jump(here + 4 * word.signed(0, 26)),
            _ if word.is(0xff00_0010, 0x5400_0000) => {
                Exit::Branch(FLAGS, condition(word.field(0, 4)), near(19))
            }
            // `cbz` and `cbnz`.
            _ if word.is(0x7e00_0000, 0x3400_0000) => {
                ops.push(Op::Compare(
                    flags,
                    word.width(),
                    word.source(0),
                    Arg::Imm(0),
                ));
                Exit::Branch(flags, on_zero, near(19))
            }
            // `tbz` and `tbnz`.
            _ if word.is(0x7e00_0000, 0x3600_0000) => {
                let bit = Arg::Imm(1 << (word.field(31, 1) << 5 | word.field(19, 5)));
                ops.push(Op::Binary(value, Binary::And, word.source(0), bit));
                ops.push(Op::Compare(flags, 64, Arg::Reg(value), Arg::Imm(0)));
                Exit::Branch(flags, on_zero, near(14))
            }
            // `br`, `blr` and `ret`.
            _ if word.is(0xff9f_fc1f, 0xd61f_0000) => {
                ops.push(Op::Copy(value, word.source(5)));
                let (op, exit) = match word.field(21, 2) {
                    0 => (Op::TailCall(Target::Indirect(value)), Exit::Leave),
                    1 => (
                        Op::Call(Target::Indirect(value), self.popped(end)),
                        Exit::Next,
                    ),
                    2 => (Op::Return(value), Exit::Leave),
                    _ => return Err(UNLISTED),
                };
                ops.push(op);
                exit
            }
            _ if let Some(label) = label(word, offset) => {
                ops.push(Op::Label(
                    word.target(0),
                    label.try_into().or(Err(OUTSIDE))?,
                ));
                Exit::Next
            }
            // A load from beside the code.
            _ if word.is(0x3b00_0000, 0x1800_0000) => {
                let number = self.text.number(near(19), 4 << word.field(30, 2))?;
                match (word.bit(26), word.field(30, 2)) {
                    (true, 0..=2) => ops.extend(word.vector(0).map(Op::unknown)),
                    (false, 0..=1) => ops.push(Op::Copy(word.target(0), Arg::Imm(number))),
                    _ => return Err(UNLISTED),
                }
                Exit::Next
            }
            _ if word.is(0x0a00_0000, 0x0800_0000) => {
                memory::read(word, ops).map(|()| Exit::Next)?
            }
            _ => data::read(word, ops).map(|()| Exit::Next)?,
        };
        Ok((end, exit))
    }
}

impl<'a> Reader<'a> {
    pub fn new(text: &'a Text<'a>) -> Self {
        Self { text }
    }

    fn raw(&self, offset: u32) -> Proof<Word> {
        let bytes = self.text.bytes.get(offset as usize..);
        let bytes = bytes.and_then(|it| it.first_chunk()).ok_or(OUTSIDE)?;
        Ok(Word(u32::from_le_bytes(*bytes)))
    }

    /// If none of them is relocated.
    fn words<const N: usize>(&self, offset: u32) -> Option<[Word; N]> {
        let words = self.text.constant(offset.into(), 4 * N).ok()?.as_chunks().0;
        Some(std::array::from_fn(|it| {
            Word(u32::from_le_bytes(words[it]))
        }))
    }

    /// The constant that `movz` and `movk` build from this offset on, and the word after them.
    fn built(&self, mut offset: u32) -> Option<(u32, Word)> {
        let mut constant = 0;
        while self.raw(offset).ok()?.is(0x5f80_0000, 0x5280_0000) {
            constant |= self.raw(offset).ok()?.wide_immediate() as u32;
            offset += 4;
        }
        Some((constant, self.raw(offset).ok()?))
    }

    /// A caller takes back what its callee has popped before it uses the stack again.
    fn popped(&self, end: u32) -> u32 {
        match self.built(end) {
            Some((bytes, next)) if next.is(0xffe0_03ff, 0xcb20_03ff) => bytes,
            Some((_, next)) => next.lowers_stack().unwrap_or(0),
            None => 0,
        }
    }

    fn relocated(&self, offset: u32, ops: &mut Vec<Op>) -> Proof<(u32, Exit)> {
        use Reloc::*;
        let (word, start) = (self.raw(offset)?, offset as usize);
        // `b` and `bl`.
        if let [it] = self.text.relocations(start..start + 4)
            && (it.offset, it.kind, it.addend) == (offset, Arm64Call, 0)
            && word.is(0x7fff_ffff, 0x1400_0000)
        {
            let (op, exit) = match word.bit(31) {
                true => (Op::Call(Target::Direct(it.target), 0), Exit::Next),
                false => (Op::TailCall(Target::Direct(it.target)), Exit::Leave),
            };
            ops.push(op);
            return Ok((offset + 4, exit));
        }
        // `adrp`, and an addition or a load for the rest of the address.
        let [page, rest] = self.text.relocations(start..start + 8) else {
            return Err(RELOCATED);
        };
        let second = match (page.kind, rest.kind) {
            (Aarch64AdrPrelPgHi21, Aarch64AddAbsLo12Nc) => 0x9100_0000,
            (Aarch64AdrGotPage21, Aarch64Ld64GotLo12Nc) => 0xf940_0000,
            _ => return Err(RELOCATED),
        };
        let (Symbol::Table(table), to) = (page.target, word.field(0, 5)) else {
            return Err(RELOCATED);
        };
        let is_pair = (page.offset, rest.offset, page.addend, rest.addend)
            == (offset, offset + 4, 0, 0)
            && (page.target == rest.target && to < 31 && to != u32::from(PLATFORM))
            && (word.0, self.raw(offset + 4)?.0) == (0x9000_0000 | to, second | to << 5 | to);
        require(is_pair, RELOCATED)?;
        ops.push(Op::Table(to as Reg, table));
        Ok((offset + 8, Exit::Next))
    }

    /// `adr a, table; ldrsw b, [a, index, uxtw 2]; add a, a, b; br a`.
    fn jump_table(&self, offset: u32, ops: &mut Vec<Op>) -> Option<(u32, Exit)> {
        let start = label(self.raw(offset).ok()?, offset)?;
        let [first, load, add, jump] = self.words(offset)?;
        let [a, b, index] = [first.field(0, 5), load.field(0, 5), load.field(16, 5)];
        let is_sequence = load.0 == 0xb8a0_5800 | index << 16 | a << 5 | b
            && add.0 == 0x8b00_0000 | b << 16 | a << 5 | a
            && jump.0 == 0xd61f_0000 | a << 5
            && (a != b && a != index && a.max(b).max(index) < 31)
            && ![a, b, index].contains(&PLATFORM.into());
        is_sequence.then_some(())?;
        let last = self.clamp(offset)?;
        ops.push(Op::Resize(
            TEMPS[0],
            Resize::Zero,
            32,
            Arg::Reg(index as Reg),
        ));
        ops.push(Op::Dispatch(TEMPS[0], last.checked_add(1)?));
        ops.extend([a, b].map(|it| Op::unknown(it as Reg)));
        Some((offset + 16, Exit::Table(start, last + 1)))
    }

    /// Guesses the last index of a table from the constant that was built last before it.
    fn clamp(&self, table: u32) -> Option<u32> {
        let mut before = (1..=16).filter_map(|back| table.checked_sub(4 * back));
        before.find_map(|offset| match self.raw(offset).ok()? {
            word if word.is(0x7f80_0000, 0x5280_0000) => Some(self.built(offset)?.0),
            word if word.is(0x7f80_03e0, 0x3200_03e0) => Some(data::bit_mask(word).ok()? as u32),
            _ => None,
        })
    }

    /// `movz x16, 0; x17 = n; again: sub x16, x16, page; str wzr, [sp, x16]; cmn x16, x17;
    /// b.gt again`, with `n` built by `movz` and perhaps `movk`.
    fn probes(&self, offset: u32, ops: &mut Vec<Op>) -> Option<(u32, Exit)> {
        const PAGE: u32 = 1 << 12;
        const LOOP: [u32; 4] = [0xd140_0610, 0xb830_6bff, 0xab11_021f, 0x54ff_ffac];
        self.raw(offset)
            .ok()?
            .is(0x7fff_ffff, 0x5280_0010)
            .then_some(())?;
        let [_, low, high] = self.words(offset)?;
        low.is(0x7fc0_001f, 0x5280_0011).then_some(())?;
        let has_high = high.is(0x7fe0_001f, 0x72a0_0011) && !low.bit(21);
        let bytes = low.wide_immediate() + if has_high { high.wide_immediate() } else { 0 };
        let start = offset + if has_high { 12 } else { 8 };
        (self.words(start)?.map(|it| it.0) == LOOP).then_some(())?;
        let bytes = (bytes as u32).max(1).checked_next_multiple_of(PAGE)?;
        ops.push(Op::Probe(bytes));
        ops.extend([16, 17, FLAGS].map(Op::unknown));
        Some((start + 16, Exit::Next))
    }
}

/// What `adr` gives.
fn label(word: Word, offset: u32) -> Option<i64> {
    let distance = word.signed(5, 19) << 2 | i64::from(word.field(29, 2));
    (word.is(0x9f00_0000, 0x1000_0000)).then_some(i64::from(offset) + distance)
}

fn condition(code: u32) -> Cond {
    use Cond::*;
    let even = [
        Equal,
        AtLeast,
        Negative,
        Unknown,
        Above,
        GreaterOrEqual,
        Greater,
        Unknown,
    ];
    let cond = even[code as usize / 2];
    if code % 2 == 1 { cond.negated() } else { cond }
}
