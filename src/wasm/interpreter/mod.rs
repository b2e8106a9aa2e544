//! Runs a module at build time, in wasmi, which works for any target and needs no compiled library.
//!
//! The module gets its memories and tables, a number of steps, and what one function answers to
//! its imports. It computes the same on every machine. It cannot catch an exception.

pub mod emscripten;
mod rewrite;
mod steps;

use std::collections::HashMap;

use wasmi::{
    AsContext, Caller, Config, Engine, Error, Extern, Func, Global, Instance, Memory,
    ResourceLimiter, Store, Table, TrapCode, Val,
};

pub use self::rewrite::Event;
use super::Module;
use crate::abi::info::Item;

/// What an import costs, besides a step for each byte that it copies.
const IMPORT_STEPS: u64 = 100;
/// Of all the memories and tables together.
pub const MOST_BYTES: usize = 1 << 30;
const ENTRY_BYTES: usize = 64;
const CALL_DEPTH: usize = 100_000;
const STACK_BYTES: usize = 64 << 20;

/// WASI's error numbers, for imports that find no files here.
pub const EBADF: i32 = 8;
pub const ENOENT: i32 = 44;

/// Answers a call of the imported function with this index. The results start as zeros.
pub type Answer<H> = fn(&mut Caller<Guest<H>>, u32, &[Val], &mut [Val]) -> Result<(), Error>;

/// An instance. Each list is one of the module's index spaces.
pub struct Guest<H> {
    pub host: H,
    pub memories: Vec<Memory>,
    pub tables: Vec<Table>,
    pub globals: Vec<Global>,
    pub functions: Vec<Func>,
    exports: HashMap<String, u32>,
    events: Option<Memory>,
    steps: Option<Global>,
    nested_calls: usize,
    room: Room,
}

/// Without calling its start function.
pub fn instantiate<H: 'static>(
    module: &Module,
    steps: u64,
    host: H,
    answer: Answer<H>,
) -> Result<Store<Guest<H>>, Error> {
    let is_global = |it: &&(_, Item)| matches!(it.1, Item::Global(_));
    if let Some((import, _)) = module.imports.iter().find(is_global) {
        let name = import.name.escape_debug();
        return Err(Error::new(format!("it imports the global `{name}`")));
    } else if module.memories.iter().any(|it| it.shared) {
        return Err(Error::new("its memory is shared"));
    }
    let mut config = Config::default();
    (config.wasm_custom_page_sizes(true))
        .wasm_wide_arithmetic(true)
        .set_max_recursion_depth(CALL_DEPTH)
        .set_max_stack_height(STACK_BYTES);
    let engine = Engine::new(&config);
    let binary = rewrite::binary(module).map_err(|error| Error::new(error.to_string()))?;
    let compiled = wasmi::Module::new(&engine, binary).map_err(|error| {
        // Its offset is in the rewritten module.
        let error = error.to_string();
        let what = error.split(" (at offset").next().unwrap_or_default();
        Error::new(format!("the interpreter refuses it: {what}"))
    })?;
    let exports = module.exports.iter().filter_map(|it| match it.item {
        Item::Func(index) => Some((it.name.to_owned(), index)),
        _ => None,
    });
    let guest = Guest {
        host,
        memories: Vec::new(),
        tables: Vec::new(),
        globals: Vec::new(),
        functions: Vec::new(),
        exports: exports.collect(),
        events: None,
        steps: None,
        nested_calls: 0,
        room: Room(MOST_BYTES),
    };
    let mut store = Store::new(&engine, guest);
    store.limiter(|guest| &mut guest.room);

    let types = compiled.imports().filter_map(|it| it.ty().func().cloned());
    let imports = Vec::from_iter(types.zip(0..).map(|(ty, index)| {
        let zeros = Vec::from_iter(ty.results().iter().map(|it| Val::default_for_ty(*it)));
        let body = move |mut caller: Caller<Guest<H>>, args: &[Val], results: &mut [Val]| {
            spend(&mut caller, IMPORT_STEPS)?;
            results.clone_from_slice(&zeros);
            answer(&mut caller, index, args, results)
        };
        Extern::from(Func::new(&mut store, ty, body))
    }));
    let instance = Instance::new(&mut store, &compiled, &imports)?;
    let exported = |item: fn(u32) -> Item| {
        let store = &store;
        (0..).map_while(move |index| instance.get_export(store, &rewrite::name(item(index))))
    };
    let mut memories = Vec::from_iter(exported(Item::Memory).filter_map(Extern::into_memory));
    let mut tables = Vec::from_iter(exported(Item::Table).filter_map(Extern::into_table));
    let mut globals = Vec::from_iter(exported(Item::Global).filter_map(Extern::into_global));
    let list = tables.pop().expect("the last table lists the functions");
    let function = |index| Some(**list.get(&store, index)?.as_func()?.val()?);
    let functions = Vec::from_iter((0..).map_while(function));
    let left = globals.pop().expect("the last global counts the steps");
    left.set(&mut store, Val::I64(steps as i64))?;
    let guest = store.data_mut();
    (guest.events, guest.steps) = (memories.pop(), Some(left));
    (guest.memories, guest.tables) = (memories, tables);
    (guest.globals, guest.functions) = (globals, functions);
    Ok(store)
}

impl<H> Guest<H> {
    pub fn export(&self, name: &str) -> Option<Func> {
        Some(self.functions[*self.exports.get(name)? as usize])
    }

    pub fn memory(&self, index: u32) -> Result<Memory, Error> {
        let memory = self.memories.get(index as usize).copied();
        memory.ok_or_else(|| Error::new("it has no memory"))
    }

    pub fn is_out_of_steps(&self, store: impl AsContext) -> bool {
        (self.steps.and_then(|it| it.get(store).i64())).is_some_and(|left| left < 0)
    }

    pub fn has_seen(&self, store: impl AsContext, event: Event) -> bool {
        let seen = |events: Memory| events.data(store.as_context())[event.address()] != 0;
        self.events.is_some_and(seen)
    }
}

pub fn spend<H>(caller: &mut Caller<Guest<H>>, steps: u64) -> Result<(), Error> {
    let counter = caller.data().steps.expect("it runs only once it is made");
    let left = counter.get(&*caller).i64().unwrap_or_default() - steps as i64;
    counter.set(caller, Val::I64(left))?;
    match left {
        0.. => Ok(()),
        _ => Err(TrapCode::OutOfFuel.into()),
    }
}

/// An argument that is an address or a size.
pub fn word(argument: &Val) -> usize {
    match *argument {
        Val::I32(word) => word as u32 as usize,
        Val::I64(word) => word as usize,
        _ => usize::MAX,
    }
}

/// The bytes that are left. Going past them traps, since a guest would remember a refusal.
struct Room(usize);

type Verdict = Result<bool, wasmi::errors::LimiterError>;

impl Room {
    fn grow(&mut self, from: usize, to: usize, maximum: Option<usize>, unit: usize) -> Verdict {
        if maximum.is_some_and(|maximum| to > maximum) {
            return Ok(false);
        }
        let left = self.0.checked_sub((to - from).saturating_mul(unit));
        self.0 = left.ok_or(wasmi::errors::LimiterError::ResourceLimiterDeniedAllocation)?;
        Ok(true)
    }
}

impl ResourceLimiter for Room {
    fn memory_growing(&mut self, from: usize, to: usize, maximum: Option<usize>) -> Verdict {
        self.grow(from, to, maximum, 1)
    }

    fn table_growing(&mut self, from: usize, to: usize, maximum: Option<usize>) -> Verdict {
        self.grow(from, to, maximum, ENTRY_BYTES)
    }

    fn instances(&self) -> usize {
        1
    }

    fn tables(&self) -> usize {
        usize::MAX
    }

    fn memories(&self) -> usize {
        usize::MAX
    }
}
