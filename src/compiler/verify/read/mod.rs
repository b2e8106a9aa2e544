//! Follows control from a function's entry, and reads each instruction that it reaches.

mod arm;
mod x64;

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::op::{Exit, Op, Reg, Target};
use super::{Failure, Proof, Sandbox, Scope, Subject, at, require};
use crate::compiler::ir::Symbol;
use crate::compiler::lower::{Code, code::Relocation};
use crate::target::Arch;

const UNLISTED: &str = "an instruction is not one of those allowed";
const OUTSIDE: &str = "control or a constant lies outside the function";
const RELOCATED: &str = "a relocation changes something other than a call or a table's address";

/// Its offsets, and those that it leads to, count from the start of the listing.
pub struct Instruction {
    pub offset: u32,
    pub end: u32,
    pub ops: Range<u32>,
    pub exit: Exit,
    /// Whether anything but falling through from the one before leads here.
    pub is_target: bool,
}

#[derive(Clone, Copy)]
pub struct Handler {
    pub offset: u32,
    /// How far below the frame pointer the runtime puts the stack pointer.
    pub frame_size: u32,
}

/// The function, or a part as one call runs it.
#[derive(Clone, Copy)]
pub struct Piece<'a> {
    pub subject: Subject<'a>,
    /// Where its bytes lie in the listing.
    pub start: u32,
    /// Where a part's caller goes on.
    resumes: Option<u32>,
}

#[derive(Default)]
pub struct Listing<'a> {
    pub pieces: Vec<Piece<'a>>,
    /// One that is not a target comes right after the one that leads to it.
    pub instructions: Vec<Instruction>,
    pub ops: Vec<Op>,
    /// For each byte, the position of the instruction that starts there, or a constant below.
    owners: Vec<u32>,
    /// The targets of each jump table, by its offset and length.
    pub tables: FxHashMap<(i64, u32), Vec<u32>>,
    /// By the offset of the call.
    pub handlers: FxHashMap<u32, Handler>,
    has_extensions: bool,
}

/// A machine pass may copy the call of a part. More copies than this for each are not followed.
const MOST_CALLS: usize = 4;

const UNREAD: u32 = u32::MAX;
const INSIDE: u32 = u32::MAX - 1;

/// Most instructions are no longer than this.
const NEAR: usize = 8;

/// A function's bytes, as the front ends see them.
struct Text<'a> {
    bytes: &'a [u8],
    /// By ascending offset. Each changes four bytes.
    relocations: Vec<&'a Relocation>,
    /// For each byte, whether it or one of the next [`NEAR`] is relocated.
    is_near: Vec<bool>,
}

impl Text<'_> {
    #[inline]
    fn relocations(&self, bytes: Range<usize>) -> &[&Relocation] {
        match self.is_near.get(bytes.start) {
            Some(false) if bytes.len() <= NEAR => &[],
            _ => self.search(bytes),
        }
    }

    fn search(&self, bytes: Range<usize>) -> &[&Relocation] {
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

    /// Whether it has allowed something only because the CPU is not the oldest.
    fn has_read_extensions(&self) -> bool {
        false
    }
}

impl<'a> Text<'a> {
    fn new(code: &'a Code) -> Proof<Self> {
        use cranelift_codegen::binemit::Reloc::*;
        let mut relocations = Vec::from_iter(&code.relocations);
        relocations.sort_by_key(|it| it.offset);
        let has_four_bytes = |relocation: &&Relocation| {
            matches!(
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
            )
        };
        require(relocations.iter().all(has_four_bytes), RELOCATED)?;
        let mut is_near = vec![false; code.bytes.len()];
        for start in relocations.iter().map(|it| it.offset as usize) {
            let bytes = is_near.get_mut(start.saturating_sub(NEAR)..start + 4);
            bytes.ok_or(RELOCATED)?.fill(true);
        }
        let ascend = (code.handlers).is_sorted_by(|a, b| a.return_offset < b.return_offset);
        require(ascend, "its handlers are out of order")?;
        Ok(Self {
            bytes: &code.bytes,
            relocations,
            is_near,
        })
    }
}

impl<'a> Listing<'a> {
    pub fn position(&self, offset: u32) -> usize {
        self.owners[offset as usize] as usize
    }

    pub fn scope(&self) -> Scope {
        match self.has_extensions {
            true => Scope::OwnCpu,
            false => Scope::Architecture,
        }
    }

    pub fn piece_at(&self, offset: u32) -> Piece<'a> {
        self.pieces[self.pieces.partition_point(|it| it.start <= offset) - 1]
    }

    pub fn read(&mut self, sandbox: &Sandbox<'_>, subjects: &[Subject<'a>]) -> Result<(), Failure> {
        let bytes: usize = subjects.iter().map(|it| it.code.bytes.len()).sum();
        self.instructions.reserve(bytes / 3);
        self.ops.reserve(bytes / 2);
        self.add_piece(subjects[0], None).map_err(at(0))?;
        // A part is proved only where it is called, so no other function may be able to call it.
        let own = subjects[0].code.symbol;
        let is_part = |it: &Subject<'_>| matches!(it.code.symbol, Symbol::Part { parent, .. } if own == Symbol::Function(parent));
        require(subjects[1..].iter().all(is_part), "it has another's part").map_err(at(0))?;
        let parts = FxHashMap::from_iter(subjects[1..].iter().map(|it| (it.code.symbol, *it)));
        let mut next = 0;
        while let Some(&piece) = self.pieces.get(next) {
            let text = &Text::new(piece.subject.code).map_err(at(piece.start))?;
            let mut walk = Walk {
                listing: self,
                piece,
                parts: &parts,
                text,
                pending: vec![(0, 0)],
            };
            match sandbox.cpu.arch() {
                Arch::X86_64 => walk.follow(x64::Reader::new(text, sandbox.cpu)),
                Arch::Aarch64 => walk.follow(arm::Reader::new(text)),
            }?;
            next += 1;
        }
        Ok(())
    }

    fn add_piece(&mut self, subject: Subject<'a>, resumes: Option<u32>) -> Proof<u32> {
        let start = self.owners.len();
        self.pieces.push(Piece {
            subject,
            start: start as u32,
            resumes,
        });
        let end = start + subject.code.bytes.len();
        require(start < end && end < 1 << 31, OUTSIDE)?;
        self.owners.resize(end, UNREAD);
        Ok(start as u32)
    }
}

/// Reads one piece. Its own offsets count from the start of that piece.
struct Walk<'w, 'a> {
    listing: &'w mut Listing<'a>,
    piece: Piece<'a>,
    parts: &'w FxHashMap<Symbol, Subject<'a>>,
    text: &'w Text<'w>,
    /// The targets still to read, each after the offset of what leads there.
    pending: Vec<(u32, i64)>,
}

impl Walk<'_, '_> {
    fn follow(&mut self, mut front: impl FrontEnd) -> Result<(), Failure> {
        let start = self.piece.start;
        while let Some((mut from, mut offset)) = self.pending.pop() {
            let mut is_target = true;
            loop {
                let is_inside = (0..self.text.bytes.len() as i64).contains(&offset);
                require(is_inside, OUTSIDE).map_err(at(start + from))?;
                match self.listing.owners[start as usize + offset as usize] {
                    INSIDE => return Err(at(start + from)("a jump lands inside an instruction")),
                    UNREAD => from = offset as u32,
                    known => break self.listing.instructions[known as usize].is_target = true,
                }
                let added = self.add(&mut front, from, is_target);
                let Some((end, is_parted)) = added.map_err(at(start + from))? else {
                    break;
                };
                (offset, is_target) = (end.into(), is_parted);
            }
        }
        self.listing.has_extensions |= front.has_read_extensions();
        Ok(())
    }

    /// Returns the instruction's end if control may go on there, and whether a block starts there.
    fn add(
        &mut self,
        front: &mut impl FrontEnd,
        offset: u32,
        is_target: bool,
    ) -> Proof<Option<(u32, bool)>> {
        let (first, start) = (self.listing.ops.len(), self.piece.start);
        let (end, exit) = front.read(offset, &mut self.listing.ops)?;
        let listing = &mut *self.listing;
        let mut owner = listing.instructions.len() as u32;
        for byte in &mut listing.owners[(start + offset) as usize..(start + end) as usize] {
            require(*byte == UNREAD, "two instructions overlap")?;
            *byte = std::mem::replace(&mut owner, INSIDE);
        }
        let (exit, goes_on) = match (exit, listing.ops[first..].last()) {
            (Exit::Next, Some(&Op::Call(target, _))) => self.call(target, offset, end)?,
            (Exit::Next, _) => (exit, Some(false)),
            (Exit::Jump(to), _) => (Exit::Jump(self.lead(offset, to)), None),
            (Exit::Branch(flags, cond, to), _) => {
                (Exit::Branch(flags, cond, self.lead(offset, to)), Some(true))
            }
            (Exit::Table(table, count), _) => (self.table(offset, table, count)?, None),
            (Exit::Leave, last) if let Some(resumes) = self.piece.resumes => {
                require(
                    matches!(last, Some(Op::Return(_))),
                    "a part makes a tail call",
                )?;
                (Exit::Jump(resumes.into()), None)
            }
            (Exit::Leave | Exit::Trap, _) => (exit, None),
        };
        self.listing.instructions.push(Instruction {
            offset: start + offset,
            end: start + end,
            ops: first as u32..self.listing.ops.len() as u32,
            exit,
            is_target,
        });
        Ok(goes_on.map(|is_parted| (end, is_parted)))
    }

    /// Returns the target's offset in the listing.
    fn lead(&mut self, from: u32, to: i64) -> i64 {
        self.pending.push((from, to));
        to + i64::from(self.piece.start)
    }

    fn table(&mut self, offset: u32, table: i64, count: u32) -> Proof<Exit> {
        let key = (table + i64::from(self.piece.start), count);
        let entries = self.text.constant(table, count as usize * 4)?.as_chunks().0;
        if !self.listing.tables.contains_key(&key) {
            let target = |entry: &[u8; 4]| table + i64::from(i32::from_le_bytes(*entry));
            let mut targets = Vec::from_iter(entries.iter().map(target));
            targets.sort_unstable();
            targets.dedup();
            let targets = targets.iter().rev().map(|to| self.lead(offset, *to) as u32);
            let mut targets = Vec::from_iter(targets);
            targets.reverse();
            self.listing.tables.insert(key, targets);
        }
        Ok(Exit::Table(key.0, count))
    }

    fn call(&mut self, target: Target<Reg>, offset: u32, end: u32) -> Proof<(Exit, Option<bool>)> {
        let (handlers, start) = (&self.piece.subject.code.handlers, self.piece.start);
        let handler = handlers.binary_search_by_key(&end, |it| it.return_offset);
        match (target, handler.map(|found| handlers[found])) {
            (Target::Direct(symbol @ Symbol::Part { .. }), handler) => {
                let listing = &mut *self.listing;
                let is_followed =
                    handler.is_err() && listing.pieces.len() <= MOST_CALLS * self.parts.len();
                let part = self.parts.get(&symbol).filter(|_| is_followed);
                let part = *part.ok_or("the call of a part cannot be followed")?;
                *listing.ops.last_mut().expect("it is the call") =
                    Op::Enter(listing.pieces.len() as u32);
                let entry = listing.add_piece(part, Some(start + end))?;
                Ok((Exit::Jump(entry.into()), Some(true)))
            }
            (_, Ok(handler)) => {
                let handler = Handler {
                    offset: self.lead(offset, handler.handler_offset.into()) as u32,
                    frame_size: handler.frame_size,
                };
                self.listing.handlers.insert(start + offset, handler);
                Ok((Exit::Next, Some(true)))
            }
            (_, Err(_)) => Ok((Exit::Next, Some(false))),
        }
    }
}
