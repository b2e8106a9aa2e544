//! Decodes the instructions that control can reach, and so never mistakes data for code.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use cranelift_codegen::CompiledCode;
use cranelift_codegen::ir::{Function, Opcode, Signature};
use cranelift_codegen::isa::CallConv;
use iced_x86::{Decoder, DecoderOptions, FlowControl, Instruction, Mnemonic, OpKind, Register};
use rustc_hash::FxHashMap;

use super::body::{Block, Body, Exit, Inst, Reference};
use super::convention::{self, Callee, Passed};
use super::effects::Machine;
use crate::abi::code::Site;
use crate::compiler::ir::analysis::instructions;
use crate::compiler::ir::{Mark, Symbol};
use crate::compiler::lower::{Code, cold};
use crate::target::Cpu;

/// From this size up, the prologue touches the frame before the stack pointer has settled.
pub const PROBED_FRAME: u32 = 4096;

/// What following the control flow finds.
#[derive(Default)]
struct Reached {
    instructions: Vec<Instruction>,
    block_starts: Vec<u64>,
    /// The targets of each jump table, by the table's own offset.
    tables: BTreeMap<u64, Vec<u64>>,
}

pub fn decode(code: &Code, func: &Function, compiled: &CompiledCode, cpu: Cpu) -> Option<Body> {
    let reached = follow(code, func, compiled)?;

    let frame_bytes = compiled.buffer.frame_layout()?.frame_to_fp_offset;
    let spill_area = spill_area(func, compiled, &reached.instructions);
    let mut machine = Machine::new(spill_area.clone().unwrap_or_default(), cpu);
    let first_cold = cold::first_offset(compiled);
    let starts = &reached.block_starts;
    let block_at = |offset: u64| starts.binary_search(&offset).ok();
    let table_starts: Vec<u64> = reached.tables.keys().copied().collect();
    let table_at = |offset: u64| table_starts.binary_search(&offset).ok();
    let callees = Callees::new(func);
    let code_end = reached.instructions.last()?.next_ip();
    let mut constants = code.bytes.len()..code.bytes.len();
    let (mut sites, mut relocations) = (
        code.sites.iter().peekable(),
        code.relocations.iter().enumerate().peekable(),
    );
    let (mut blocks, mut insts) = (Vec::new(), Vec::new());
    for x86 in &reached.instructions {
        let (start, end) = (x86.ip() as u32, x86.next_ip() as u32);
        // What lies before `start` belongs to code that nothing reaches.
        while sites.next_if(|site| site.code_offset < start).is_some() {}
        while relocations
            .next_if(|(_, relocation)| relocation.offset < start)
            .is_some()
        {}
        let site = sites
            .next_if(|site| site.code_offset == if site.trap.is_some() { start } else { end - 1 })
            .copied();
        let relocation = relocations.next_if(|(_, relocation)| relocation.offset < end);
        if sites.peek().is_some_and(|site| site.code_offset < end) {
            return None;
        }
        let refers_to = match (
            relocation,
            x86.is_ip_rel_memory_operand()
                .then(|| x86.ip_rel_memory_address()),
        ) {
            (Some((position, _)), _) => Some(Reference::Relocation(position)),
            (None, None) => None,
            (None, Some(target)) => Some(match table_at(target) {
                Some(table) => Reference::Table(table),
                None if target < code_end => return None,
                None => {
                    constants.start = constants.start.min(target as usize);
                    Reference::Constant
                }
            }),
        };
        let mut inst = Inst {
            x86: *x86,
            effects: machine.effects(x86),
            changed: false,
            site,
            refers_to,
        };
        let callee = || callees.find(relocation.map(|(_, relocation)| relocation.target), site);
        let jump = || block_at(x86.near_branch64());
        let exit = match x86.flow_control() {
            FlowControl::UnconditionalBranch if relocation.is_none() => Some(Exit::Jump(jump()?)),
            FlowControl::ConditionalBranch => Some(Exit::Branch {
                condition: x86.condition_code(),
                taken: jump()?,
                next: block_at(end.into())?,
            }),
            flow => {
                let table = table_at(end.into());
                match flow {
                    FlowControl::Call | FlowControl::IndirectCall => inst.effects.call(callee()),
                    FlowControl::Return => inst.effects.leave(convention::results(&func.signature)),
                    FlowControl::UnconditionalBranch | FlowControl::IndirectBranch
                        if table.is_none() =>
                    {
                        inst.effects.leave(callee().arguments)
                    }
                    _ => {}
                }
                insts.push(inst);
                match table {
                    Some(table) => Some(Exit::Table(table)),
                    None if continues(flow) => block_at(end.into()).map(Exit::Jump),
                    None => Some(Exit::Stop),
                }
            }
        };
        if let Some(exit) = exit {
            let handler = code
                .handlers
                .binary_search_by_key(&end, |handler| handler.return_offset)
                .ok();
            let handler = handler.map(|position| code.handlers[position]);
            if handler.is_some_and(|handler| handler.frame_size != frame_bytes) {
                return None;
            }
            let handler = handler.and_then(|handler| block_at(handler.handler_offset.into()));
            blocks.push(Block {
                insts: insts.clone(),
                exit,
                handler,
                is_cold: start >= first_cold || x86.mnemonic() == Mnemonic::Ud2,
                frequency: 0.0,
            });
            insts.clear();
        }
    }
    let tables = reached
        .tables
        .values()
        .map(|targets| targets.iter().map(|target| block_at(*target)).collect());
    let tables = tables.collect::<Option<_>>()?;
    (blocks.len() == starts.len()).then_some(Body {
        blocks,
        tables,
        constants,
        machine,
        frame_bytes,
        spill_area,
        parameters: Passed::parameters(&func.signature),
        has_old_spills: true,
    })
}

fn continues(flow: FlowControl) -> bool {
    matches!(
        flow,
        FlowControl::Next
            | FlowControl::Call
            | FlowControl::IndirectCall
            | FlowControl::ConditionalBranch
    )
}

fn follow(code: &Code, func: &Function, compiled: &CompiledCode) -> Option<Reached> {
    let mut reached = Reached {
        instructions: Vec::with_capacity(code.bytes.len() / 3),
        ..Reached::default()
    };
    let mut decoder = Decoder::new(64, &code.bytes, DecoderOptions::NONE);
    let mut decoded = vec![false; code.bytes.len()];
    let catches = code
        .handlers
        .iter()
        .flat_map(|handler| [handler.return_offset, handler.handler_offset]);
    let mut pending: Vec<u64> = catches.chain([0]).map(u64::from).collect();
    let table_lengths: BTreeSet<usize> = func
        .dfg
        .jump_tables
        .values()
        .map(|table| table.all_branches().len())
        .collect();
    while let Some(start) = pending.pop() {
        reached.block_starts.push(start);
        decoder.set_position(start as usize).ok()?;
        decoder.set_ip(start);
        let mut last_address_taken = None;
        while !std::mem::replace(decoded.get_mut(decoder.position())?, true) {
            let x86 = Some(decoder.decode()).filter(|x86| !x86.is_invalid())?;
            reached.instructions.push(x86);
            let is_relocated = || {
                code.relocations
                    .binary_search_by_key(&(x86.ip() + 1), |it| it.offset.into())
                    .is_ok()
            };
            match x86.flow_control() {
                FlowControl::ConditionalBranch => {
                    pending.extend([x86.near_branch64(), x86.next_ip()])
                }
                FlowControl::UnconditionalBranch if !is_relocated() => {
                    pending.push(x86.near_branch64())
                }
                FlowControl::IndirectBranch if last_address_taken == Some(x86.next_ip()) => {
                    let targets = table(&code.bytes, compiled, x86.next_ip() as u32)
                        .filter(|it| table_lengths.contains(&it.len()))?;
                    pending.extend(&targets);
                    reached.tables.insert(x86.next_ip(), targets);
                }
                _ if x86.is_ip_rel_memory_operand() => {
                    last_address_taken = Some(x86.ip_rel_memory_address())
                }
                _ => {}
            }
            if !continues(x86.flow_control()) {
                break;
            }
        }
    }
    reached.block_starts.sort_unstable();
    reached.block_starts.dedup();
    // They come in long runs, which this sort merges.
    reached.instructions.sort_by_key(Instruction::ip);
    reached
        .instructions
        .is_sorted_by(|first, second| first.next_ip() <= second.ip())
        .then_some(reached)
}

/// A jump table follows its jump, and ends the bytes that have the `br_table`'s location.
fn table(bytes: &[u8], compiled: &CompiledCode, start: u32) -> Option<Vec<u64>> {
    let locations = compiled.buffer.get_srclocs_sorted();
    let location = locations
        .get(locations.partition_point(|location| location.end <= start))
        .filter(|it| it.start < start)?;
    let (entries, []) = bytes[start as usize..location.end as usize].as_chunks() else {
        return None;
    };
    entries
        .iter()
        .map(|entry| u64::from(start).checked_add_signed(i32::from_le_bytes(*entry).into()))
        .collect()
}

/// The frame holds outgoing arguments, then stack slots, then spills and saved registers.
fn spill_area(
    func: &Function,
    compiled: &CompiledCode,
    code: &[Instruction],
) -> Option<Range<u64>> {
    let frame = compiled.buffer.frame_layout()?;
    let is_tail_call = |inst| {
        matches!(
            func.dfg.insts[inst].opcode(),
            Opcode::ReturnCall | Opcode::ReturnCallIndirect
        )
    };
    // Only guest functions pop their arguments, which shows below how much room those take.
    let is_unseen = |signature: &Signature| {
        convention::may_return_in_memory(signature)
            || (signature.call_conv != CallConv::Tail && passes_on_stack(signature))
    };
    if frame.frame_to_fp_offset >= PROBED_FRAME
        || convention::may_return_in_memory(&func.signature)
        || func.dfg.signatures.values().any(is_unseen)
        || (func
            .dfg
            .signatures
            .values()
            .chain([&func.signature])
            .any(passes_on_stack)
            && instructions(func).any(is_tail_call))
    {
        return None;
    }
    // A callee pops its arguments, and the caller at once makes room for them again.
    let popped = code.windows(2).filter(|pair| {
        matches!(
            pair[0].flow_control(),
            FlowControl::Call | FlowControl::IndirectCall
        ) && (
            pair[1].mnemonic(),
            pair[1].op0_kind(),
            pair[1].op0_register(),
        ) == (Mnemonic::Sub, OpKind::Register, Register::RSP)
    });
    let arguments = popped.map(|pair| pair[1].immediate(1)).max();
    if arguments.is_none() && func.dfg.signatures.values().any(passes_on_stack) {
        return None;
    }
    let slots = func
        .sized_stack_slots
        .iter()
        .map(|(slot, data)| u64::from(frame.stackslots[slot].offset + data.size));
    Some(
        slots
            .chain(arguments)
            .max()
            .unwrap_or(0)
            .next_multiple_of(8)..frame.frame_to_fp_offset.into(),
    )
}

fn passes_on_stack(signature: &Signature) -> bool {
    let integers = signature
        .params
        .iter()
        .filter(|param| param.value_type.is_int())
        .count();
    integers > 6 || signature.params.len() - integers > 8
}

/// The registers that calls read and write.
struct Callees {
    direct: FxHashMap<Symbol, Callee>,
    /// By their offsets in the module.
    indirect: FxHashMap<u32, Callee>,
    any: Callee,
}

impl Callees {
    fn new(func: &Function) -> Self {
        let callee = |signature| Callee::new(&func.dfg.signatures[signature]);
        let direct = (func.dfg.ext_funcs.values())
            .map(|function| (Symbol::of(func, &function.name), callee(function.signature)));
        let mut indirect = FxHashMap::default();
        for inst in instructions(func).filter(|inst| func.dfg.insts[*inst].opcode().is_call()) {
            let own = callee(func.dfg.call_signature(inst).expect("it is a call"));
            let shared = indirect.entry(Mark::of(func, inst).offset());
            shared
                .and_modify(|it: &mut Callee| *it = it.or(own))
                .or_insert(own);
        }
        Self {
            direct: direct.collect(),
            any: (indirect.values().copied().reduce(Callee::or)).unwrap_or(Callee::UNKNOWN),
            indirect,
        }
    }

    fn find(&self, symbol: Option<Symbol>, site: Option<Site>) -> Callee {
        match (symbol, site) {
            // Lowering adds calls of helpers that the IR does not list.
            (Some(symbol), _) => self.direct.get(&symbol).copied().unwrap_or(Callee::UNKNOWN),
            (None, Some(site)) => self
                .indirect
                .get(&site.wasm_offset)
                .copied()
                .unwrap_or(self.any),
            (None, None) => self.any,
        }
    }
}
