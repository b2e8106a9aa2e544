//! Turns lowered code into the machine IR. Code that is not fully understood stays as it is.

mod calls;
mod reach;

use cranelift_codegen::CompiledCode;
use cranelift_codegen::entity::{EntityRef, PrimaryMap};
use cranelift_codegen::ir::Function;
use iced_x86::{FlowControl::*, Mnemonic};

use super::mir::convention::{self, Passed};
use super::mir::{Block, BlockId, Body, Exit, Inst, Machine, Reference};
use crate::compiler::lower::{Allocator, Code, Fallback, cold};
use crate::target::Cpu;

/// `code` and `compiled` are what lowering has made of `func`.
pub fn decode(
    code: &Code,
    func: &Function,
    compiled: &CompiledCode,
    cpu: Cpu,
    allocator: Allocator,
) -> Result<Body, Fallback> {
    let reached = reach::follow(code, func, compiled)?;
    let frame = compiled.buffer.frame_layout().expect("lowering records it");
    let frame_bytes = frame.frame_to_fp_offset;
    let spill_area = calls::spill_area(func, compiled, allocator, &reached.instructions);
    let mut machine = Machine::new(spill_area.clone().unwrap_or_default(), cpu);
    let first_cold = cold::first_offset(compiled);
    let block_at = |offset: u64| {
        let found = reached.block_starts.binary_search(&offset);
        found.map(BlockId::new).or(Err(Fallback::DecodeControlFlow))
    };
    let table_starts: Vec<u64> = reached.tables.keys().copied().collect();
    let table_at = |offset: u64| table_starts.binary_search(&offset).ok();
    let calls = calls::CallRegisters::new(func);
    let code_end = reached.instructions.last().map_or(0, |last| last.next_ip());
    let mut constants = code.bytes.len()..code.bytes.len();
    let mut sites = code.sites.iter().copied().peekable();
    let mut relocations = code.relocations.iter().enumerate().peekable();
    let (mut blocks, mut insts) = (PrimaryMap::new(), Vec::new());
    for x86 in &reached.instructions {
        let (start, end) = (x86.ip() as u32, x86.next_ip() as u32);
        // What lies before `start` belongs to code that nothing reaches.
        while sites.next_if(|site| site.code_offset < start).is_some() {}
        while relocations.next_if(|(_, it)| it.offset < start).is_some() {}
        let site =
            sites.next_if(|it| it.code_offset == if it.trap.is_some() { start } else { end - 1 });
        let relocation = relocations.next_if(|(_, it)| it.offset < end);
        if sites.peek().is_some_and(|site| site.code_offset < end) {
            return Err(Fallback::DecodeTrapSite);
        }
        let data = (x86.is_ip_rel_memory_operand()).then(|| x86.ip_rel_memory_address());
        let refers_to = match (relocation, data, data.and_then(table_at)) {
            (Some((position, _)), ..) => Some(Reference::Relocation(position)),
            (_, None, _) => None,
            (.., Some(table)) => Some(Reference::Table(table)),
            (_, Some(data), _) if data < code_end => return Err(Fallback::DecodeInlineData),
            (_, Some(data), _) => {
                constants.start = constants.start.min(data as usize);
                Some(Reference::Constant)
            }
        };
        let callee = || calls.find(relocation.map(|(_, it)| it.target), site);
        let (flow, next) = (x86.flow_control(), || block_at(end.into()));
        let jump = || block_at(x86.near_branch64());
        let exit = match (flow, table_at(end.into())) {
            (UnconditionalBranch, _) if relocation.is_none() => Some(Exit::Jump(jump()?)),
            (ConditionalBranch, _) => Some(Exit::Branch(x86.condition_code(), [jump()?, next()?])),
            (_, table) => {
                let mut effects = machine.effects(x86);
                match (flow, table) {
                    (Call | IndirectCall, _) => effects.call(callee()),
                    (Return, _) => effects.leave(convention::results(&func.signature)),
                    (UnconditionalBranch | IndirectBranch, None) => {
                        effects.leave(callee().arguments)
                    }
                    _ => {}
                }
                insts.push(Inst {
                    x86: *x86,
                    effects,
                    changed: false,
                    site,
                    refers_to,
                });
                match table {
                    Some(table) => Some(Exit::Table(table)),
                    None if reach::continues(flow) => next().ok().map(Exit::Jump),
                    None => Some(Exit::Stop),
                }
            }
        };
        let Some(exit) = exit else { continue };
        let mut block = Block::new(exit, start >= first_cold || x86.mnemonic() == Mnemonic::Ud2);
        block.insts.append(&mut insts);
        if let Ok(found) = (code.handlers).binary_search_by_key(&end, |it| it.return_offset) {
            if code.handlers[found].frame_size != frame_bytes {
                return Err(Fallback::DecodeHandlerFrame);
            }
            block.handler = Some(block_at(code.handlers[found].handler_offset.into())?);
        }
        blocks.push(block);
    }
    if blocks.len() != reached.block_starts.len() {
        return Err(Fallback::DecodeControlFlow);
    }
    let entries = |targets: &Vec<u64>| targets.iter().copied().map(block_at).collect();
    let tables = reached.tables.values().map(entries);
    Ok(Body {
        blocks,
        tables: tables.collect::<Result<_, _>>()?,
        constants,
        constant_alignment: 16,
        machine,
        frame_bytes,
        bytes_beyond_frame: code.frame_bytes - u64::from(frame_bytes),
        fallbacks: spill_area.clone().err().into_iter().collect(),
        spill_area,
        parameters: Passed::parameters(&func.signature),
        has_old_spills: true,
        is_reallocated: false,
        segment_link: None,
    })
}
