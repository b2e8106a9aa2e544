//! Decoding a function's x86-64 code and encoding it again changes nothing but its layout.
//!
//! The input is a module, as text or in binary form. Its length chooses the CPU and the bounds.

#![no_main]

mod compare;

use cargo_wasm_native::abi::context::Layout;
use cargo_wasm_native::compiler::ir::{Env, Plan, Symbol};
use cargo_wasm_native::compiler::lower::{Allocator, Backend, Code, stack};
use cargo_wasm_native::compiler::object::{data, info};
use cargo_wasm_native::compiler::translate::{translate, traps};
use cargo_wasm_native::compiler::x86;
use cargo_wasm_native::options::{Bounds, Options};
use cargo_wasm_native::target::Cpu;
use cargo_wasm_native::wasm::{self, Module};
use cranelift_codegen::Context;
use libfuzzer_sys::{Corpus, fuzz_mutator, fuzz_target, fuzzer_mutate};

fuzz_target!(|file: &[u8]| -> Corpus {
    check_module(file).map_or(Corpus::Reject, |()| Corpus::Keep)
});

// The seeds are text, but far more changes leave the binary form valid.
fuzz_mutator!(|buffer: &mut [u8], size: usize, most: usize, _seed: u32| {
    let binary = wasm::to_binary(&buffer[..size]).map(Vec::from).ok();
    let size = binary.filter(|it| it.len() <= most).map_or(size, |binary| {
        buffer[..binary.len()].copy_from_slice(&binary);
        binary.len()
    });
    fuzzer_mutate(buffer, size, most)
});

/// `None` if it is no valid module.
fn check_module(file: &[u8]) -> Option<()> {
    let binary = wasm::to_binary(file).ok()?;
    let module = &Module::parse(&binary).ok()?;
    let facts = module.facts().ok()?;
    let options = &Options {
        bounds: [Bounds::Guard, Bounds::Explicit][file.len() / 2 % 2],
        ..Options::default()
    };
    let cpu = [Cpu::X86_64V3, Cpu::X86_64][file.len() % 2];
    let backend = Backend::new(&"x86_64-unknown-linux-gnu".parse().unwrap(), cpu, false);
    let mut plan = Plan::default();
    let referenced = plan.referenced_functions(module, facts, options);
    plan.references = referenced.into_iter().zip(0..).collect();
    let data = data::join(module);
    let env = Env {
        module,
        facts,
        options,
        plan: &plan,
        layout: &Layout::new(&info::describe(module, options, &plan, &[], None, &data)),
        isa: &*backend.optimizing,
    };
    let functions = 0..module.functions.len() as u32;
    for index in functions.filter(|index| module.body(*index).is_some()) {
        check_function(&env, &backend, index);
    }
    Some(())
}

fn check_function(env: &Env<'_>, backend: &Backend, index: u32) {
    let symbol = Symbol::Function(index);
    let mut context = Context::for_function(translate(env, index).0);
    context.func.dfg.resolve_all_aliases();
    context.flowgraph();
    context.eliminate_unreachable_code(env.isa).unwrap();
    stack::insert_checks(env, symbol, &mut context.func);
    if !env.uses_signals() {
        traps::replace_with_calls(&mut context.func);
    }
    x86::pin_context(env, &mut context.func);
    let allocator = Allocator::Backtracking;
    let (code, compiled) = Code::lower(
        env,
        backend,
        allocator,
        symbol,
        &mut context,
        &mut Vec::new(),
    )
    .unwrap();
    let before = compare::Listing::of(&code);
    let body = x86::decode(&code, &context.func, &compiled, backend.cpu, allocator);
    let code = x86::encode(&mut body.expect("the pinned Cranelift wrote it"), &code);
    compare::assert_same_paths(&before, &compare::Listing::of(&code), &compiled);
}
