//! Walks two layouts of one function side by side, along every path.

use std::collections::BTreeSet;

use cargo_wasm_native::abi::TrapCode;
use cargo_wasm_native::abi::code::{Handler, Site};
use cargo_wasm_native::compiler::ir::Symbol;
use cargo_wasm_native::compiler::lower::code::{Code, marked_range};
use cranelift_codegen::CompiledCode;
use iced_x86::{Decoder, DecoderOptions, FlowControl::*, Instruction, Mnemonic};

pub struct Listing {
    bytes: Vec<u8>,
    sites: Vec<Site>,
    handlers: Vec<Handler>,
    relocations: Vec<(u64, Symbol, i64)>,
}

/// An instruction and all that describes it, wherever it lies.
#[derive(Debug, PartialEq)]
struct Meaning<'a> {
    instruction: Instruction,
    constant: &'a [u8],
    sites: Vec<(Option<TrapCode>, u32)>,
    relocation: Option<(u64, Symbol, i64)>,
    handler_frame: Option<u32>,
}

impl Listing {
    pub fn of(code: &Code) -> Self {
        let relocations = code.relocations.iter();
        Self {
            bytes: code.bytes.clone(),
            sites: code.sites.clone(),
            handlers: code.handlers.clone(),
            relocations: (relocations.map(|it| (it.offset.into(), it.target, it.addend))).collect(),
        }
    }

    /// The first instruction from `offset` on that is neither padding nor a plain jump, unless
    /// those go round forever.
    fn next_work(&self, mut offset: u64) -> Option<Instruction> {
        for _ in 0..self.bytes.len() {
            let bytes = &self.bytes[offset as usize..];
            let x86 = Decoder::with_ip(64, bytes, offset, DecoderOptions::NONE).decode();
            assert!(!x86.is_invalid(), "no instruction at {offset:#x}");
            offset = match x86.flow_control() {
                UnconditionalBranch if self.relocation(&x86).is_none() => x86.near_branch64(),
                _ if x86.mnemonic() == Mnemonic::Nop => x86.next_ip(),
                _ => return Some(x86),
            };
        }
        None
    }

    fn relocation(&self, x86: &Instruction) -> Option<(u64, Symbol, i64)> {
        let is_within = |it: &&(u64, _, _)| (x86.ip()..x86.next_ip()).contains(&it.0);
        let (offset, target, addend) = *self.relocations.iter().find(is_within)?;
        Some((offset - x86.ip(), target, addend))
    }

    fn handler(&self, x86: &Instruction) -> Option<&Handler> {
        (self.handlers.iter()).find(|it| u64::from(it.return_offset) == x86.next_ip())
    }

    /// Where in the function the instruction reads a constant, or takes an address.
    fn data(&self, x86: &Instruction) -> Option<usize> {
        (x86.is_ip_rel_memory_operand() && self.relocation(x86).is_none())
            .then(|| x86.ip_rel_memory_address() as usize)
    }

    fn meaning(&self, x86: &Instruction) -> Meaning<'_> {
        let mut instruction = *x86;
        if x86.is_ip_rel_memory_operand() || x86.near_branch_target() != 0 {
            // A branch's target lies in the same field.
            instruction.set_memory_displacement64(0);
        }
        instruction.as_near_branch();
        let is_within = |it: &&Site| (x86.ip()..x86.next_ip()).contains(&it.code_offset.into());
        let sites = self.sites.iter().filter(is_within);
        let constant = |start: usize| &self.bytes[start..][..x86.memory_size().size()];
        Meaning {
            instruction,
            constant: self.data(x86).map_or(&[], constant),
            sites: sites.map(|it| (it.trap, it.wasm_offset)).collect(),
            relocation: self.relocation(x86),
            handler_frame: self.handler(x86).map(|it| it.frame_size),
        }
    }

    fn table_entry(&self, table: usize, index: usize) -> u64 {
        let entry = self.bytes[table + 4 * index..].first_chunk().unwrap();
        (table as i64 + i64::from(i32::from_le_bytes(*entry))) as u64
    }
}

/// `compiled` is what `old` was taken from, and tells where its jump tables end.
pub fn assert_same_paths(old: &Listing, new: &Listing, compiled: &CompiledCode) {
    let (mut pending, mut seen) = (vec![(0, 0, None)], BTreeSet::new());
    // With the addresses that the latest `lea` of each has taken.
    while let Some((in_old, in_new, mut taken)) = pending.pop() {
        if !seen.insert((in_old, in_new)) {
            continue;
        }
        let (x, mut y) = match (old.next_work(in_old), new.next_work(in_new)) {
            (Some(x), Some(y)) => (x, y),
            (None, None) => continue,
            _ => panic!("only one spins, at {in_old:#x} and {in_new:#x}"),
        };
        let (mut onward, mut target) = (y.next_ip(), y.near_branch_target());
        if x.flow_control() == ConditionalBranch && x.condition_code() != y.condition_code() {
            y.negate_condition_code();
            (onward, target) = (target, onward);
        }
        let places = format_args!("at {:#x} and {:#x}", x.ip(), y.ip());
        assert_eq!(old.meaning(&x), new.meaning(&y), "{places}");
        if x.mnemonic() == Mnemonic::Lea {
            taken = old.data(&x).zip(new.data(&y)).or(taken);
        }
        if let Some((x, y)) = old.handler(&x).zip(new.handler(&y)) {
            pending.push((x.handler_offset.into(), y.handler_offset.into(), None));
        }
        match (x.flow_control(), taken) {
            (Next | Call | IndirectCall, _) => pending.push((x.next_ip(), onward, taken)),
            (ConditionalBranch, _) => pending.extend([
                (x.next_ip(), onward, None),
                (x.near_branch64(), target, None),
            ]),
            (IndirectBranch, Some((table, moved))) if table as u64 == x.next_ip() => {
                let end = marked_range(compiled, table as u32).unwrap().0.end as usize;
                let targets = |it| (old.table_entry(table, it), new.table_entry(moved, it), None);
                pending.extend((0..(end - table) / 4).map(targets));
            }
            _ => {}
        }
    }
}
