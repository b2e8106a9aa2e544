//! Lowers one function, and keeps only what the object file needs of it.

use std::cell::LazyCell;
use std::ops::Range;

use cranelift_codegen::binemit::Reloc;
use cranelift_codegen::ir::Function;
use cranelift_codegen::{
    CodegenError, CompiledCode, Context, FinalizedMachExceptionHandler, FinalizedRelocTarget,
};

use super::unwind::Unwind;
use super::{Allocator, Backend, Fallback, cold, folded, pauses, splice, unaligned, whole_stores};
use crate::abi::code::{Handler, Site, TrapCode};
use crate::compiler::ir::{Env, Mark, Symbol};
use crate::compiler::translate::traps;
use crate::target::{Arch, Cpu};

#[derive(Clone)]
pub struct Code {
    pub symbol: Symbol,
    pub bytes: Vec<u8>,
    pub alignment: u32,
    pub relocations: Vec<Relocation>,
    /// Where the function's body starts in the module, or 0.
    pub body_offset: u32,
    /// By ascending offset.
    pub sites: Vec<Site>,
    /// With `debug`, where each run of instructions starts, and its offset in the module.
    pub origins: Vec<(u32, u32)>,
    pub handlers: Vec<Handler>,
    /// The most stack that the function itself takes.
    pub frame_bytes: u64,
    pub unwind: Option<Unwind>,
}

#[derive(Clone, Copy)]
pub struct Relocation {
    pub offset: u32,
    pub kind: Reloc,
    pub target: Symbol,
    pub addend: i64,
}

impl Code {
    /// Lowers the function in `context` as it stands.
    pub fn lower(
        env: &Env<'_>,
        backend: &Backend,
        allocator: Allocator,
        symbol: Symbol,
        context: &mut Context,
        fallbacks: &mut Vec<Fallback>,
    ) -> Result<(Self, CompiledCode), CodegenError> {
        let isa = match allocator {
            Allocator::Backtracking => &*backend.lowering,
            Allocator::SinglePass => &*backend.sketching,
        };
        let is_x86 = backend.cpu.arch() == Arch::X86_64;
        if backend.cpu == Cpu::X86_64 {
            unaligned::load_before_comparing(&mut context.func);
        }
        if is_x86 {
            cold::mark(&mut context.func);
        } else {
            whole_stores::probe_stores(&mut context.func);
        }
        let (compiled, bytes) = splice::lower(context, isa, backend.cpu, fallbacks)?;
        let func = &context.func;
        let relocations = compiled.buffer.relocs().iter().map(|reloc| {
            let FinalizedRelocTarget::ExternalName(name) = &reloc.target else {
                unreachable!("neither architecture relocates against a label");
            };
            Relocation {
                offset: reloc.offset,
                kind: reloc.kind,
                target: Symbol::of(func, name),
                addend: reloc.addend,
            }
        });
        // A tail call may enlarge the argument area, which lies above the frame pointer.
        let called = func.dfg.signatures.values();
        let widest_call = called.map(|ty| ty.params.len() + ty.returns.len()).max();
        let frame = compiled.buffer.frame_layout().expect("lowering records it");
        let unwind = match (backend.has_frame_table, is_x86) {
            (false, _) => None,
            (true, true) => Some(Unwind::FramePointer),
            (true, false) => Some(Unwind::on_aarch64(&compiled)),
        };
        let code = Self {
            symbol,
            bytes,
            alignment: (compiled.buffer.alignment).max(isa.function_alignment().preferred),
            relocations: relocations.collect(),
            body_offset: symbol.body_offset(env.module),
            sites: sites(func, &compiled, env.uses_signals()),
            origins: match env.options.debug {
                true => origins(&compiled),
                false => Vec::new(),
            },
            handlers: handlers(&compiled),
            frame_bytes: u64::from(frame.frame_to_fp_offset)
                + 16 * (2 + widest_call.unwrap_or(0) as u64),
            unwind,
        };
        Ok((code, compiled))
    }
}

/// The run of bytes with one mark that holds `offset`.
pub fn marked_range(compiled: &CompiledCode, offset: u32) -> Option<(Range<u32>, Mark)> {
    let ranges = compiled.buffer.get_srclocs_sorted();
    let range = ranges.get(ranges.partition_point(|range| range.end <= offset))?;
    (range.start <= offset).then(|| (range.start..range.end, range.loc.into()))
}

fn sites(func: &Function, compiled: &CompiledCode, faults_trap: bool) -> Vec<Site> {
    let site = |code_offset, trap| Site {
        code_offset,
        trap,
        wasm_offset: marked_range(compiled, code_offset).map_or(0, |(_, mark)| mark.offset()),
    };
    let faults = compiled.buffer.traps().iter();
    let faults = faults.filter(|it| faults_trap || it.code == pauses::STAND_IN_CODE);
    let faults =
        faults.filter_map(|fault| Some(site(fault.offset, Some(traps::from_ir(fault.code)?))));
    let calls = (compiled.buffer.call_sites()).map(|call| site(call.ret_addr - 1, None));
    let mut sites: Vec<Site> = faults.chain(calls).collect();
    sites.sort_by_key(|site| site.code_offset);
    let loads = LazyCell::new(|| folded::loads(func));
    for site in (sites.iter_mut()).filter(|it| it.trap == Some(TrapCode::MemoryOutOfBounds)) {
        site.wasm_offset = *loads.get(&site.wasm_offset).unwrap_or(&site.wasm_offset);
    }
    sites
}

fn origins(compiled: &CompiledCode) -> Vec<(u32, u32)> {
    let ranges = compiled.buffer.get_srclocs_sorted().iter();
    (ranges.map(|range| (range.start, Mark::from(range.loc).offset()))).collect()
}

fn handlers(compiled: &CompiledCode) -> Vec<Handler> {
    let calls = compiled.buffer.call_sites();
    let catching = calls.filter_map(|call| match call.exception_handlers {
        [] => None,
        [FinalizedMachExceptionHandler::Default(handler)] => Some(Handler {
            return_offset: call.ret_addr,
            handler_offset: *handler,
            frame_size: call.frame_offset.expect("it records its frame"),
        }),
        other => unreachable!("a call has one catch-all handler, not {other:?}"),
    });
    catching.collect()
}
