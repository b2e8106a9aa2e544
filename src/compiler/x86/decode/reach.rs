//! Finds the instructions that control can reach, and so never mistakes data for code.

use std::collections::{BTreeMap, BTreeSet};

use cranelift_codegen::CompiledCode;
use cranelift_codegen::ir::Function;
use iced_x86::FlowControl::{self, *};
use iced_x86::{Decoder, DecoderOptions, Instruction};

use crate::compiler::lower::Fallback::{self, DecodeControlFlow, DecodeJumpTable};
use crate::compiler::lower::code::{Code, marked_range};

/// All in ascending order.
pub struct Reached {
    pub instructions: Vec<Instruction>,
    pub block_starts: Vec<u64>,
    /// The targets of each jump table, by the table's own offset.
    pub tables: BTreeMap<u64, Vec<u64>>,
}

pub fn continues(flow: FlowControl) -> bool {
    matches!(flow, Next | Call | IndirectCall | ConditionalBranch)
}

pub fn follow(code: &Code, func: &Function, compiled: &CompiledCode) -> Result<Reached, Fallback> {
    let mut instructions = Vec::with_capacity(code.bytes.len() / 3);
    let (mut block_starts, mut tables) = (Vec::new(), BTreeMap::new());
    let mut decoder = Decoder::new(64, &code.bytes, DecoderOptions::NONE);
    let mut decoded = vec![false; code.bytes.len()];
    let catches = (code.handlers.iter()).flat_map(|it| [it.return_offset, it.handler_offset]);
    let mut pending: Vec<u64> = catches.chain([0]).map(u64::from).collect();
    let ir_tables = func.dfg.jump_tables.values();
    let table_lengths: BTreeSet<usize> = ir_tables.map(|it| it.all_branches().len()).collect();
    let relocation = |at| (code.relocations).binary_search_by_key(&at, |it| it.offset.into());
    while let Some(start) = pending.pop() {
        block_starts.push(start);
        (decoder.set_position(start as usize)).or(Err(DecodeControlFlow))?;
        decoder.set_ip(start);
        let mut last_address_taken = None;
        while !*decoded.get(decoder.position()).ok_or(DecodeControlFlow)? {
            decoded[decoder.position()] = true;
            let x86 = decoder.decode();
            instructions.push(x86);
            match x86.flow_control() {
                _ if x86.is_invalid() => return Err(DecodeControlFlow),
                ConditionalBranch => pending.extend([x86.near_branch64(), x86.next_ip()]),
                UnconditionalBranch if relocation(x86.ip() + 1).is_err() => {
                    pending.push(x86.near_branch64())
                }
                IndirectBranch if last_address_taken == Some(x86.next_ip()) => {
                    let targets = table(&code.bytes, compiled, x86.next_ip() as u32)
                        .filter(|it| table_lengths.contains(&it.len()))
                        .ok_or(DecodeJumpTable)?;
                    pending.extend(&targets);
                    tables.insert(x86.next_ip(), targets);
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
    block_starts.sort_unstable();
    block_starts.dedup();
    // They come in long runs, which this sort merges.
    instructions.sort_by_key(Instruction::ip);
    if !instructions.is_sorted_by(|first, second| first.next_ip() <= second.ip()) {
        return Err(DecodeControlFlow);
    }
    Ok(Reached {
        instructions,
        block_starts,
        tables,
    })
}

/// A jump table follows its jump, and ends the bytes that have the `br_table`'s location.
fn table(bytes: &[u8], compiled: &CompiledCode, start: u32) -> Option<Vec<u64>> {
    let (range, _) = marked_range(compiled, start).filter(|(range, _)| range.start < start)?;
    let (entries, []) = bytes[start as usize..range.end as usize].as_chunks() else {
        return None;
    };
    let target = |it: &[u8; 4]| u64::from(start).checked_add_signed(i32::from_le_bytes(*it).into());
    entries.iter().map(target).collect()
}
