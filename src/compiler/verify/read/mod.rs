//! Follows control from a function's entry, and reads each instruction that it reaches.

mod arm;
mod x64;

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::op::{Exit, Op};
use super::{Proof, Refusal, Sandbox, at, require};
use crate::compiler::lower::{Code, code::Relocation};
use crate::target::Arch;

const UNLISTED: &str = "an instruction is not one of those allowed";
const OUTSIDE: &str = "control or a constant lies outside the function";
const RELOCATED: &str = "a relocation changes something other than a call or a table's address";

pub struct Instruction {
    pub offset: u32,
    pub end: u32,
    pub ops: Range<u32>,
    pub exit: Exit,
    /// Where its call catches, and the [`Op::Catch`] that happens on the way.
    pub handler: Option<(u32, Op)>,
    /// Whether anything but falling through from the one before leads here.
    pub is_target: bool,
}

#[derive(Default)]
pub struct Listing {
    /// One that is not a target comes right after the one that leads to it.
    pub instructions: Vec<Instruction>,
    pub ops: Vec<Op>,
    /// For each byte, the position of the instruction that starts there, or a constant below.
    owners: Vec<u32>,
    /// The targets of each jump table, by its offset and length.
    pub tables: FxHashMap<(i64, u32), Vec<u32>>,
}

const UNREAD: u32 = u32::MAX;
const INSIDE: u32 = u32::MAX - 1;

impl Listing {
    pub fn position(&self, offset: u32) -> usize {
        self.owners[offset as usize] as usize
    }
}

/// A function's bytes, as the front ends see them.
struct Text<'a> {
    bytes: &'a [u8],
    /// By ascending offset. Each changes four bytes.
    relocations: Vec<&'a Relocation>,
}

impl Text<'_> {
    fn relocations(&self, bytes: Range<usize>) -> &[&Relocation] {
        let all = &self.relocations;
        let first = all.partition_point(|it| it.offset as usize + 4 <= bytes.start);
        let touching = all[first..].iter();
        let touching = touching.take_while(|it| (it.offset as usize) < bytes.end);
        &all[first..first + touching.count()]
    }

    /// Bytes that linking leaves as they are.
    fn constant(&self, offset: i64, length: usize) -> Proof<&[u8]> {
        let start = usize::try_from(offset).or(Err(OUTSIDE))?;
        require(
            self.relocations(start..start + length).is_empty(),
            RELOCATED,
        )?;
        self.bytes.get(start..start + length).ok_or(OUTSIDE)
    }

    /// The first eight of those bytes at most.
    fn number(&self, offset: i64, length: usize) -> Proof<i64> {
        let bytes = self.constant(offset, length)?.iter().take(8).rev();
        Ok(bytes.fold(0, |number, byte| number << 8 | i64::from(*byte)))
    }
}

trait FrontEnd {
    /// Adds what the instruction at `offset` does to `ops`, and returns its end. A fixed sequence
    /// may count as one instruction, so that nothing can jump into it.
    fn read(&mut self, offset: u32, ops: &mut Vec<Op>) -> Proof<(u32, Exit)>;
}

pub fn read(sandbox: &Sandbox<'_>, code: &Code) -> Result<Listing, Refusal> {
    use cranelift_codegen::binemit::Reloc::*;
    let mut relocations = Vec::from_iter(&code.relocations);
    relocations.sort_by_key(|it| it.offset);
    for relocation in &relocations {
        let has_four_bytes = matches!(
            relocation.kind,
            X86PCRel4
                | X86CallPCRel4
                | X86CallPLTRel4
                | X86GOTPCRel4
                | Arm64Call
                | Aarch64AdrPrelPgHi21
                | Aarch64AddAbsLo12Nc
                | Aarch64AdrGotPage21
                | Aarch64Ld64GotLo12Nc
        );
        require(has_four_bytes, RELOCATED).map_err(at(relocation.offset))?;
    }
    let ascend = (code.handlers).is_sorted_by(|a, b| a.return_offset < b.return_offset);
    require(ascend, "its handlers are out of order").map_err(at(0))?;
    let text = &Text {
        bytes: &code.bytes,
        relocations,
    };
    match sandbox.cpu.arch() {
        Arch::X86_64 => follow(code, text, x64::Reader::new(text, sandbox.cpu)),
        Arch::Aarch64 => follow(code, text, arm::Reader::new(text)),
    }
}

fn follow(code: &Code, text: &Text<'_>, mut front: impl FrontEnd) -> Result<Listing, Refusal> {
    let mut listing = Listing {
        owners: vec![UNREAD; code.bytes.len()],
        instructions: Vec::with_capacity(code.bytes.len() / 3),
        ops: Vec::with_capacity(code.bytes.len() / 2),
        ..Listing::default()
    };
    // Each with the offset of what leads there.
    let mut pending = vec![(0, 0)];
    while let Some((mut from, mut offset)) = pending.pop() {
        let mut is_target = true;
        loop {
            let owner = usize::try_from(offset).ok();
            match owner.and_then(|it| listing.owners.get(it)) {
                None => return Err(at(from)(OUTSIDE)),
                Some(&INSIDE) => return Err(at(from)("a jump lands inside an instruction")),
                Some(&UNREAD) => from = offset as u32,
                Some(&known) => break listing.instructions[known as usize].is_target = true,
            }
            let mut lead_to = |target| pending.push((from, target));
            let read = listing.add(code, text, &mut front, from, &mut lead_to);
            let instruction = read.map_err(at(from))?;
            instruction.is_target = std::mem::take(&mut is_target);
            offset = instruction.end.into();
            match instruction.exit {
                Exit::Next => is_target = instruction.handler.is_some(),
                Exit::Branch(..) => is_target = true,
                _ => break,
            }
        }
    }
    Ok(listing)
}

impl Listing {
    fn add(
        &mut self,
        code: &Code,
        text: &Text<'_>,
        front: &mut impl FrontEnd,
        offset: u32,
        lead_to: &mut impl FnMut(i64),
    ) -> Proof<&mut Instruction> {
        let first = self.ops.len();
        let (end, exit) = front.read(offset, &mut self.ops)?;
        let bytes = &mut self.owners[offset as usize..end as usize];
        let is_apart = bytes.iter().all(|owner| *owner == UNREAD);
        require(is_apart, "two instructions overlap")?;
        bytes.fill(INSIDE);
        bytes[0] = self.instructions.len() as u32;
        match exit {
            Exit::Jump(target) | Exit::Branch(_, _, target) => lead_to(target),
            Exit::Table(start, count) if !self.tables.contains_key(&(start, count)) => {
                let entries = text.constant(start, count as usize * 4)?.as_chunks().0;
                let target = |entry: &[u8; 4]| start + i64::from(i32::from_le_bytes(*entry));
                let mut targets = Vec::from_iter(entries.iter().map(target));
                targets.sort_unstable();
                targets.dedup();
                targets.iter().rev().for_each(|target| lead_to(*target));
                let targets = targets.into_iter().map(|target| target as u32);
                self.tables.insert((start, count), targets.collect());
            }
            _ => {}
        }
        let handlers = &code.handlers;
        let handler = matches!(self.ops[first..].last(), Some(Op::Call(..)))
            .then(|| handlers.binary_search_by_key(&end, |it| it.return_offset))
            .and_then(|found| Some(handlers[found.ok()?]));
        handler.inspect(|it| lead_to(it.handler_offset.into()));
        self.instructions.push(Instruction {
            offset,
            end,
            ops: first as u32..self.ops.len() as u32,
            exit,
            handler: handler.map(|it| (it.handler_offset, Op::Catch(offset, it.frame_size))),
            is_target: false,
        });
        Ok(self.instructions.last_mut().expect("it was just added"))
    }
}
