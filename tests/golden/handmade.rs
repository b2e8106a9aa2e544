//! The fallbacks that no module is known to reach, since they guard against code that the pinned
//! Cranelift does not write. Each is provoked with code made by hand.

use cargo_wasm_native::abi::TrapCode;
use cargo_wasm_native::abi::code::{Handler, Site};
use cargo_wasm_native::compiler::ir::{Symbol, halves};
use cargo_wasm_native::compiler::lower::Fallback::{self, *};
use cargo_wasm_native::compiler::lower::{Allocator, Backend, Code, splice};
use cargo_wasm_native::compiler::x86;
use cargo_wasm_native::target::Cpu;
use cranelift_codegen::cursor::{Cursor, FuncCursor};
use cranelift_codegen::ir::{AbiParam, Function, InstBuilder, Signature, Value, types};
use cranelift_codegen::isa::CallConv;
use cranelift_codegen::{CompiledCode, Context};

type Provoke = fn() -> Vec<Fallback>;

#[rustfmt::skip]
pub const CASES: &[(&str, Fallback, Provoke)] = &[
    ("stand-in-that-is-not-lowered", SpliceMismatch, || lower(|at, vector| _ = halves::widen_halves(at, vector)).2),
    ("invalid-instruction", DecodeControlFlow, || run(&[0x06, 0xc3], |_| {}, |_| {})),
    // nop
    ("no-last-instruction", DecodeControlFlow, || run(&[0x90], |_| {}, |_| {})),
    // je $+3; mov al, 0xc3; ret
    ("jump-into-an-instruction", DecodeControlFlow, || run(&[0x74, 1, 0xb0, 0xc3, 0xc3], |_| {}, |_| {})),
    // lea rax, [table]; jmp rax; table:
    ("table-that-the-ir-lacks", DecodeJumpTable, || run(&[0x48, 0x8d, 0x05, 2, 0, 0, 0, 0xff, 0xe0, 0, 0, 0, 0], |_| {}, |_| {})),
    // lea rax, [$]; ret
    ("data-amid-code", DecodeInlineData, || run(&[0x48, 0x8d, 0x05, 0xf9, 0xff, 0xff, 0xff, 0xc3], |_| {}, |_| {})),
    // mov eax, [rdi]; ret
    ("trap-within-an-instruction", DecodeTrapSite, || run(&[0x8b, 0x07, 0xc3], trap_at_1, |_| {})),
    // call rax; ret; ret
    ("handler-with-another-frame", DecodeHandlerFrame, || run(&[0xff, 0xd0, 0xc3, 0xc3], catch_at_3, |_| {})),
    ("call-that-pops-nothing", FrameArguments, with_unseen_arguments),
    // ret
    ("no-prologue", ReallocateStackUse, || run(&[0xc3], |_| {}, |_| {})),
    // push rdi
    ("push", ReallocateStackUse, || run(&framed(&[0x57]), |_| {}, |_| {})),
    // mov eax, [r10]
    ("register-that-holds-nothing", ReallocateUndefinedRead, || run(&framed(&[0x41, 0x8b, 0x02]), |_| {}, |_| {})),
    // mov [rsp], rdi; movss xmm0, [rsp]
    ("slot-of-both-kinds", ReallocateSharedSlot, || {
        run(&framed(&[0x48, 0x89, 0x3c, 0x24, 0xf3, 0x0f, 0x10, 0x04, 0x24]), |_| {}, |body| body.spill_area = Ok(0..16))
    }),
];

/// Lowers a function of one vector.
fn lower(body: fn(&mut FuncCursor, Value)) -> (Function, CompiledCode, Vec<Fallback>) {
    let mut context = Context::new();
    let func = &mut context.func;
    func.signature.params.push(AbiParam::new(types::I32X4));
    let block = func.dfg.make_block();
    let vector = func.dfg.append_block_param(block, types::I32X4);
    let mut at = FuncCursor::new(func);
    at.insert_block(block);
    body(&mut at, vector);
    at.ins().return_(&[]);
    let target = "x86_64-unknown-linux-gnu".parse().unwrap();
    let (backend, mut taken) = (Backend::new(&target, Cpu::X86_64V3, true), Vec::new());
    let lowered = splice::lower(&mut context, &*backend.lowering, backend.cpu, &mut taken);
    (context.func, lowered.unwrap().0, taken)
}

fn code(bytes: &[u8]) -> Code {
    Code {
        symbol: Symbol::Function(0),
        bytes: bytes.to_vec(),
        alignment: 1,
        relocations: Vec::new(),
        body_offset: 0,
        sites: Vec::new(),
        origins: Vec::new(),
        handlers: Vec::new(),
        frame_bytes: 0,
        unwind: None,
    }
}

/// Puts `bytes` in place of an empty function's, then decodes and reallocates them.
fn run(bytes: &[u8], describe: fn(&mut Code), change: fn(&mut x86::Body)) -> Vec<Fallback> {
    let ((func, compiled, _), mut code) = (lower(|_, _| {}), code(bytes));
    describe(&mut code);
    let mut body = match x86::decode(
        &code,
        &func,
        &compiled,
        Cpu::X86_64V3,
        Allocator::Backtracking,
    ) {
        Ok(body) => body,
        Err(fallback) => return vec![fallback],
    };
    change(&mut body);
    assert_eq!(x86::reallocate(&mut body), 0);
    Vec::from_iter(body.fallbacks)
}

/// `push rbp; mov rbp, rsp; BYTES; mov rsp, rbp; pop rbp; ret`
fn framed(bytes: &[u8]) -> Vec<u8> {
    let (prologue, epilogue) = ([0x55, 0x48, 0x89, 0xe5], [0x48, 0x89, 0xec, 0x5d, 0xc3]);
    [&prologue, bytes, &epilogue].concat()
}

fn trap_at_1(code: &mut Code) {
    code.sites.push(Site {
        code_offset: 1,
        trap: Some(TrapCode::MemoryOutOfBounds),
        wasm_offset: 0,
    });
}

fn catch_at_3(code: &mut Code) {
    code.handlers.push(Handler {
        return_offset: 2,
        handler_offset: 3,
        frame_size: 16,
    });
}

fn with_unseen_arguments() -> Vec<Fallback> {
    let (mut func, compiled, _) = lower(|_, _| {});
    let mut callee = Signature::new(CallConv::SystemV);
    callee.params = vec![AbiParam::new(types::I64); 7];
    func.import_signature(callee);
    let body = x86::decode(
        &code(&framed(&[])),
        &func,
        &compiled,
        Cpu::X86_64V3,
        Allocator::Backtracking,
    );
    Vec::from_iter(body.unwrap().fallbacks)
}
