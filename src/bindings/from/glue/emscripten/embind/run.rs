//! Runs a module's constructors in an interpreter, to note what they register.
//!
//! The module gets a memory, limited fuel and nothing else. Its imports do only what lets it go on:
//! there are no files, no variables in the environment, and no JavaScript values but one.

use wasmi::{
    Caller, Config, Engine, Error, Extern, ExternType, Func, Instance, Memory, Ref, Store,
    StoreLimits, StoreLimitsBuilder, Table, Val,
};

use super::registry::{self, Entry, Registry};
use super::{REGISTER, no_exceptions};
use crate::bindings::from::glue::emscripten::{Names, Provided};
use crate::bindings::model::names::quoted;
use crate::wasm;

/// About one for each instruction.
const FUEL: u64 = 500_000_000;
/// What an import costs, and each byte that it copies.
const IMPORT_FUEL: u64 = 100;
const MEMORY_BYTES: usize = 1 << 30;
const TABLE_ENTRIES: usize = 1 << 22;
const NESTED_CALLS: usize = 100;

const PAGE: u64 = 1 << 16;
const EBADF: i32 = 8;
const ENOENT: i32 = 44;
/// The number of every `val`. It is no constant's in any release.
const SOME_VAL: i32 = 10;

/// In the order in which a new instance calls them. Of the last two, it calls one.
const STARTERS: [&[&str]; 3] = [
    &["emscripten_stack_init"],
    &["__wasm_apply_data_relocs"],
    &["_initialize", "__wasm_call_ctors"],
];

struct State {
    limits: StoreLimits,
    memory: Option<Memory>,
    table: Option<Table>,
    /// By their recovered names.
    exports: Vec<(String, Func)>,
    nested_calls: usize,
    entries: Vec<Entry>,
    registry: Registry,
}

impl State {
    fn export(&self, name: &str) -> Option<Func> {
        self.exports.iter().find(|it| it.0 == name).map(|it| it.1)
    }

    fn note(&mut self, item: &Extern) {
        self.memory = self.memory.or(item.into_memory());
        self.table = self.table.or(item.into_table());
    }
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
    let engine = Engine::new(Config::default().consume_fuel(true));
    let plain = no_exceptions::binary(module).map_err(|error| Error::new(error.to_string()))?;
    let compiled = wasmi::Module::new(&engine, plain)?;
    let limits = StoreLimitsBuilder::new()
        .memory_size(MEMORY_BYTES)
        .memories(1);
    let state = State {
        limits: limits.table_elements(TABLE_ENTRIES).tables(2).build(),
        memory: None,
        table: None,
        exports: Vec::new(),
        nested_calls: 0,
        entries: Vec::new(),
        registry: Registry::default(),
    };
    let mut store = Store::new(&engine, state);
    store.limiter(|state| &mut state.limits);
    store.set_fuel(FUEL)?;

    // The interpreter lists imports by their kinds, each in the module's order.
    let functions = module.imports.iter().zip(&names.imports);
    let mut functions = functions.filter(|it| matches!(it.0.0.ty, crate::abi::ExternType::Func(_)));
    let mut imports = Vec::new();
    for import in compiled.imports() {
        let item: Extern = match import.ty().clone() {
            ExternType::Func(ty) => {
                let provided = functions.next().and_then(|it| it.1.clone());
                let zeros = Vec::from_iter(ty.results().iter().map(|it| Val::default_for_ty(*it)));
                let body = move |caller: Caller<State>, args: &[Val], results: &mut [Val]| {
                    results.clone_from_slice(&zeros);
                    answer(caller, provided.as_ref(), args, results)
                };
                Func::new(&mut store, ty, body).into()
            }
            ExternType::Memory(ty) => Memory::new(&mut store, ty)?.into(),
            ExternType::Table(ty) => Table::new(&mut store, ty, Ref::null(ty.element()))?.into(),
            ExternType::Global(_) => return Err(Error::new("it is linked dynamically")),
        };
        store.data_mut().note(&item);
        imports.push(item);
    }
    let instance = Instance::new(&mut store, &compiled, &imports)?;
    let exports = instance.exports(&store);
    for (name, item) in Vec::from_iter(exports.map(|it| (it.name().to_owned(), it.into_extern()))) {
        let name = names.exports.get(&name).cloned().unwrap_or(name);
        store.data_mut().note(&item);
        store
            .data_mut()
            .exports
            .extend(item.into_func().map(|it| (name, it)));
    }
    for choices in STARTERS {
        if let Some(starter) = choices.iter().find_map(|it| store.data().export(it)) {
            starter.call(&mut store, &[], &mut [])?;
        }
    }
    Ok(store.into_data())
}

fn spend(caller: &mut Caller<State>, fuel: u64) -> Result<(), Error> {
    let left = caller.get_fuel()?.checked_sub(fuel);
    caller.set_fuel(left.ok_or(wasmi::TrapCode::OutOfFuel)?)
}

fn answer(
    mut caller: Caller<State>,
    provided: Option<&Provided>,
    args: &[Val],
    results: &mut [Val],
) -> Result<(), Error> {
    spend(&mut caller, IMPORT_FUEL)?;
    let name = provided
        .and_then(|it| it.name.as_deref())
        .unwrap_or_default();
    let memory = caller
        .data()
        .memory
        .ok_or_else(|| Error::new("it has no memory"))?;
    let words = Vec::from_iter(args.iter().flat_map(|arg| match *arg {
        Val::I32(word) => vec![word as u32],
        Val::F64(it) => vec![it.to_bits() as u32, (it.to_bits() >> 32) as u32],
        _ => Vec::new(),
    }));
    let result = match (name, &words[..]) {
        _ if name.starts_with("invoke_") => return invoke(caller, name, args, results),
        _ if name.starts_with(REGISTER) => {
            let (bytes, state) = memory.data_and_store_mut(&mut caller);
            // A kind from a later release is left to trap when an instance is made.
            if let Some(kind) = registry::kind(&name[REGISTER.len()..], words.len()) {
                let entry = registry::read(kind, &words, |at| bytes.get(at as usize).copied());
                let entry = entry.map_err(Error::new)?;
                state.registry.add(&entry).map_err(Error::new)?;
                state.entries.push(entry);
            }
            0
        }
        ("emscripten_resize_heap", &[bytes]) => {
            let pages = u64::from(bytes)
                .div_ceil(PAGE)
                .saturating_sub(memory.size(&caller));
            memory.grow(&mut caller, pages).is_ok().into()
        }
        (_, &[to, from, len]) if name.contains("emscripten_memcpy") => {
            spend(&mut caller, len.into())?;
            let [start, from, len] = [to, from, len].map(|it| it as usize);
            let bytes = memory.data_mut(&mut caller);
            if start.max(from) + len > bytes.len() {
                return Err(wasmi::TrapCode::MemoryOutOfBounds.into());
            }
            bytes.copy_within(from..from + len, start);
            to as i32
        }
        ("environ_sizes_get" | "args_sizes_get", &[count, size]) => {
            memory.write(&mut caller, count as usize, &[0; 4])?;
            memory.write(&mut caller, size as usize, &[0; 4])?;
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

/// Calls through the table. Nothing is caught: constructors that throw have failed.
fn invoke(
    mut caller: Caller<State>,
    name: &str,
    args: &[Val],
    results: &mut [Val],
) -> Result<(), Error> {
    let state = caller.data();
    let joiner = state.export(&name.replacen("invoke", "dynCall", 1));
    let entry = || {
        let entry = state
            .table?
            .get(&caller, (args.first()?.i32()? as u32).into())?;
        Some((**entry.as_func()?.val()?, &args[1..]))
    };
    let (callee, args) =
        (joiner.map(|it| (it, args)).or_else(entry)).ok_or(wasmi::TrapCode::IndirectCallToNull)?;
    if state.nested_calls == NESTED_CALLS {
        return Err(wasmi::TrapCode::StackOverflow.into());
    }
    caller.data_mut().nested_calls += 1;
    callee.call(&mut caller, args, results)?;
    caller.data_mut().nested_calls -= 1;
    Ok(())
}
