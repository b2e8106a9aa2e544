//! Lowers one function, and keeps only what the object file needs of it.

use cranelift_codegen::binemit::Reloc;
use cranelift_codegen::isa::unwind::UnwindInfo;
use cranelift_codegen::{
    CodegenError, CompiledCode, Context, FinalizedMachExceptionHandler, FinalizedRelocTarget,
};

use super::{Backend, Effort, splice};
use crate::abi::code::{Handler, Site};
use crate::translate::{Env, Symbol, traps};

pub struct Code {
    pub symbol: Symbol,
    pub bytes: Vec<u8>,
    pub alignment: u32,
    pub relocations: Vec<Relocation>,
    /// Encoded [`Site`]s, after one that holds the offset of the function's body.
    pub sites: Vec<u8>,
    pub handlers: Vec<Handler>,
    /// The most stack that the function itself takes.
    pub frame_bytes: u64,
    pub unwind: Option<UnwindInfo>,
}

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
        effort: Effort,
        symbol: Symbol,
        context: &mut Context,
    ) -> Result<Self, CodegenError> {
        let isa = &**backend.lowering(effort);
        let (compiled, bytes) = splice::lower(context, isa, backend.cpu)?;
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
        let body_offset = match symbol {
            Symbol::Function(index) | Symbol::Part { parent: index, .. } => {
                env.module.body_offset(index)
            }
            _ => 0,
        };
        // A tail call may enlarge the argument area, which lies above the frame pointer.
        let widest_call = func
            .dfg
            .signatures
            .values()
            .map(|ty| ty.params.len() + ty.returns.len())
            .max();
        let below_frame_pointer = compiled
            .buffer
            .frame_layout()
            .expect("lowering records it")
            .frame_to_fp_offset;
        Ok(Self {
            symbol,
            bytes,
            alignment: compiled
                .buffer
                .alignment
                .max(isa.function_alignment().preferred),
            relocations: relocations.collect(),
            sites: sites(&compiled, body_offset, env.uses_signals()),
            handlers: handlers(&compiled),
            frame_bytes: u64::from(below_frame_pointer)
                + 16 * (2 + widest_call.unwrap_or(0) as u64),
            // Cranelift answers with an empty description even when they are turned off.
            unwind: compiled
                .create_unwind_info(isa)?
                .filter(|_| isa.flags().unwind_info()),
        })
    }
}

fn sites(compiled: &CompiledCode, body_offset: u32, faults_trap: bool) -> Vec<u8> {
    let locations = compiled.buffer.get_srclocs_sorted();
    let site = |code_offset, trap| {
        let location =
            locations.get(locations.partition_point(|location| location.end <= code_offset));
        let location =
            location.filter(|location| location.start <= code_offset && !location.loc.is_default());
        Site {
            code_offset,
            trap,
            wasm_offset: location.map_or(0, |location| location.loc.bits()),
        }
    };
    let faults = compiled.buffer.traps().iter().filter(|_| faults_trap);
    let faults =
        faults.filter_map(|fault| Some(site(fault.offset, Some(traps::from_ir(fault.code)?))));
    let calls = compiled
        .buffer
        .call_sites()
        .map(|call| site(call.ret_addr - 1, None));
    let body = Site {
        code_offset: 0,
        trap: None,
        wasm_offset: body_offset,
    };
    let mut sites: Vec<Site> = std::iter::once(body).chain(faults).chain(calls).collect();
    sites.sort_by_key(|site| site.code_offset);
    let mut encoded = Vec::new();
    Site::encode(&sites, &mut encoded);
    encoded
}

fn handlers(compiled: &CompiledCode) -> Vec<Handler> {
    let catching = compiled
        .buffer
        .call_sites()
        .filter_map(|call| match call.exception_handlers {
            [] => None,
            [FinalizedMachExceptionHandler::Default(handler)] => Some(Handler {
                return_offset: call.ret_addr,
                handler_offset: *handler,
                frame_size: call
                    .frame_offset
                    .expect("a catching call records its frame"),
            }),
            other => unreachable!("a call has one catch-all handler, not {other:?}"),
        });
    catching.collect()
}
