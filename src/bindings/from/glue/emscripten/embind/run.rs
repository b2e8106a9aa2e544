//! Runs a module's constructors in an interpreter, to note what they register.
//!
//! Its imports do only what lets it go on: there are no files, no variables in the environment,
//! and no JavaScript values but one.

use std::collections::HashMap;

use wasmi::{Caller, Error, Val};

use super::REGISTER;
use super::registry::{self, Entry, Registry};
use crate::bindings::from::glue::emscripten::{Names, Provided};
use crate::bindings::model::names::quoted;
use crate::wasm;
use crate::wasm::interpreter::{self, EBADF, ENOENT, Guest, emscripten};

/// About one for each instruction.
const FUEL: u64 = 500_000_000;

/// The number of every `val`. It is no constant's in any release.
const SOME_VAL: i32 = 10;

/// In the order in which a new instance calls them. Of the last two, it calls one.
const STARTERS: [&[&str]; 3] = [
    &["emscripten_stack_init"],
    &["__wasm_apply_data_relocs"],
    &["_initialize", "__wasm_call_ctors"],
];

struct State {
    /// One for each imported function.
    imports: Vec<Option<Provided>>,
    /// The exports' own names, by their recovered ones.
    exports: HashMap<String, String>,
    entries: Vec<Entry>,
    registry: Registry,
}

pub fn constructors(
    module: &wasm::Module,
    names: &Names,
) -> Result<(Vec<Entry>, Registry), String> {
    let state = run(module, names).map_err(|error| match error.as_trap_code() {
        Some(wasmi::TrapCode::OutOfFuel) => {
            format!("its constructors take more than {FUEL} steps, the limit for finding out")
        }
        _ => format!(
            "its constructors could not be run: {}",
            quoted(&error.to_string())
        ),
    })?;
    Ok((state.entries, state.registry))
}

fn run(module: &wasm::Module, names: &Names) -> Result<State, Error> {
    let functions = module.imports.iter().zip(&names.imports);
    let functions = functions.filter(|it| matches!(it.0.0.ty, crate::abi::ExternType::Func(_)));
    let exports = module.exports.iter().map(|it| {
        let recovered = names.exports.get(it.name).map_or(it.name, String::as_str);
        (recovered.to_owned(), it.name.to_owned())
    });
    let state = State {
        imports: functions.map(|it| it.1.clone()).collect(),
        exports: exports.collect(),
        entries: Vec::new(),
        registry: Registry::default(),
    };
    let mut store = interpreter::instantiate(module, FUEL, state, answer)?;
    let guest = store.data();
    let export = |name: &&str| guest.export(guest.host.exports.get(*name)?);
    let starters = STARTERS.map(|choices| choices.iter().find_map(export));
    let start = module.start.map(|it| guest.functions[it as usize]);
    for starter in [start].into_iter().chain(starters).flatten() {
        let outcome = starter.call(&mut store, &[], &mut []);
        if store.data().is_out_of_steps(&store) {
            return Err(wasmi::TrapCode::OutOfFuel.into());
        }
        outcome?;
    }
    Ok(store.into_data().host)
}

fn answer(
    caller: &mut Caller<Guest<State>>,
    import: u32,
    args: &[Val],
    results: &mut [Val],
) -> Result<(), Error> {
    let provided = caller.data().host.imports[import as usize].clone();
    let provided = provided.as_ref();
    let name = provided
        .and_then(|it| it.name.as_deref())
        .unwrap_or_default();
    let memory = caller.data().memory(0)?;
    let words = Vec::from_iter(args.iter().flat_map(|arg| match *arg {
        Val::I32(word) => vec![word as u32],
        Val::F64(it) => vec![it.to_bits() as u32, (it.to_bits() >> 32) as u32],
        _ => Vec::new(),
    }));
    let result = match (name, &words[..]) {
        _ if name.starts_with("invoke_") => {
            let exports = &caller.data().host.exports;
            let joiner = exports.get(&name.replacen("invoke", "dynCall", 1)).cloned();
            return emscripten::invoke(caller, joiner.as_deref(), args, results);
        }
        _ if name.starts_with(REGISTER) => {
            let (bytes, Guest { host: state, .. }) = memory.data_and_store_mut(caller);
            // A kind from a later release is left to trap when an instance is made.
            if let Some(kind) = registry::kind(&name[REGISTER.len()..], words.len()) {
                let entry = registry::read(kind, &words, |at| bytes.get(at as usize).copied());
                let entry = entry.map_err(Error::new)?;
                state.registry.add(&entry).map_err(Error::new)?;
                state.entries.push(entry);
            }
            0
        }
        ("emscripten_resize_heap", [_]) => {
            emscripten::resize_heap(caller, memory, &args[0])?.into()
        }
        (_, &[to, from, len]) if name.contains("emscripten_memcpy") => {
            emscripten::memcpy(caller, memory, [to, from, len].map(|it| it as usize))?;
            to as i32
        }
        ("environ_sizes_get" | "args_sizes_get", &[count, size]) => {
            memory.write(&mut *caller, count as usize, &[0; 4])?;
            memory.write(&mut *caller, size as usize, &[0; 4])?;
            0
        }
        ("abort" | "_abort_js" | "__assert_fail" | "__cxa_throw" | "exit" | "proc_exit", _) => {
            return Err(Error::new(format!("they call {name}")));
        }
        _ if name.starts_with("fd_") => EBADF,
        _ if name.starts_with("__syscall_") => -ENOENT,
        _ if name.starts_with("_emval_") => SOME_VAL,
        _ => provided.and_then(|it| it.constant).unwrap_or(0),
    };
    if let [Val::I32(slot)] = results {
        *slot = result;
    }
    Ok(())
}
