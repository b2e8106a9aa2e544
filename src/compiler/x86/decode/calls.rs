//! What the IR says of a function's calls: the registers and the stack that they take.

use std::ops::Range;

use cranelift_codegen::CompiledCode;
use cranelift_codegen::ir::{Function, Opcode, Signature};
use cranelift_codegen::isa::CallConv;
use iced_x86::{FlowControl, Instruction};
use rustc_hash::FxHashMap;

use crate::abi::code::Site;
use crate::compiler::ir::analysis::instructions;
use crate::compiler::ir::{Mark, Symbol};
use crate::compiler::lower::{Allocator, Fallback};
use crate::compiler::x86::mir::convention::{Callee, bytes_of_results, passes_on_stack};
use crate::compiler::x86::mir::stack::{PROBED_FRAME, regrows_arguments};

/// The frame holds outgoing arguments and results, then stack slots, then spills and saved registers.
pub fn spill_area(
    func: &Function,
    compiled: &CompiledCode,
    allocator: Allocator,
    code: &[Instruction],
) -> Result<Range<u64>, Fallback> {
    use Opcode::{ReturnCall, ReturnCallIndirect};
    let frame = compiled.buffer.frame_layout().expect("lowering records it");
    let called = || func.dfg.signatures.values();
    let all = || called().chain([&func.signature]);
    let is_tail = |it| matches!(func.dfg.insts[it].opcode(), ReturnCall | ReturnCallIndirect);
    // A guest function pops its arguments, and the caller at once makes room for them again.
    let is_call = |flow| matches!(flow, FlowControl::Call | FlowControl::IndirectCall);
    let popped = (code.array_windows())
        .filter(|[call, next]| is_call(call.flow_control()) && regrows_arguments(next));
    let arguments = popped.map(|[_, grow]| grow.immediate(1)).max();
    let is_unseen = |it: &Signature| it.call_conv != CallConv::Tail || arguments.is_none();
    if frame.frame_to_fp_offset >= PROBED_FRAME && allocator == Allocator::Backtracking {
        return Err(Fallback::FrameTooLarge);
    } else if all().any(passes_on_stack) && instructions(func).any(is_tail) {
        return Err(Fallback::FrameTailCall);
    } else if called().any(|it| passes_on_stack(it) && is_unseen(it)) {
        return Err(Fallback::FrameArguments);
    }
    let slots = func.sized_stack_slots.iter();
    let ends = slots.map(|(slot, data)| u64::from(frame.stackslots[slot].offset + data.size));
    let outgoing = arguments.unwrap_or(0) + called().map(bytes_of_results).max().unwrap_or(0);
    let (start, end) = (
        ends.fold(outgoing, u64::max),
        frame.frame_to_fp_offset.into(),
    );
    Ok(start.next_multiple_of(8).min(end)..end)
}

/// The registers that calls read and write.
pub struct CallRegisters {
    direct: FxHashMap<Symbol, Callee>,
    /// By their offsets in the module.
    indirect: FxHashMap<u32, Callee>,
    any: Callee,
}

impl CallRegisters {
    pub fn new(func: &Function) -> Self {
        let callee = |signature| Callee::new(&func.dfg.signatures[signature]);
        let direct = (func.dfg.ext_funcs.values())
            .map(|function| (Symbol::of(func, &function.name), callee(function.signature)));
        let mut indirect = FxHashMap::default();
        for inst in instructions(func).filter(|inst| func.dfg.insts[*inst].opcode().is_call()) {
            let own = callee(func.dfg.call_signature(inst).expect("it is a call"));
            let shared = indirect.entry(Mark::of(func, inst).offset()).or_insert(own);
            *shared = shared.or(own);
        }
        Self {
            direct: direct.collect(),
            any: (indirect.values().copied().reduce(Callee::or)).unwrap_or(Callee::UNKNOWN),
            indirect,
        }
    }

    pub fn find(&self, symbol: Option<Symbol>, site: Option<Site>) -> Callee {
        match (symbol, site) {
            // Lowering adds calls of helpers that the IR does not list.
            (Some(symbol), _) => *self.direct.get(&symbol).unwrap_or(&Callee::UNKNOWN),
            (None, Some(site)) => *self.indirect.get(&site.wasm_offset).unwrap_or(&self.any),
            (None, None) => self.any,
        }
    }
}
