//! The exports and imports that a binding itself uses, by the toolchains' conventions.

use super::allocator::Allocator;
use super::config::{Checked, Config};
use super::renamed::{Export, Renamed};
use crate::abi::{ExternType, FuncType, MemoryType, ValType};

pub struct Roles<'a> {
    /// The memory that pointers point into, with its index.
    pub memory: Option<(u32, MemoryType)>,
    /// The table that function pointers index.
    pub table: Option<u32>,
    /// What a new instance calls, in order.
    pub initializers: Vec<Export<'a>>,
    /// A command's `_start`.
    pub start: Option<Export<'a>>,
    pub allocator: Option<Allocator<'a>>,
}

impl<'a> Roles<'a> {
    pub fn new(module: &Renamed<'a>, config: &Config) -> Checked<Self> {
        let as_memory = |(index, ty): (u32, &ExternType)| match ty {
            ExternType::Memory(ty) => Some((index, *ty)),
            _ => None,
        };
        let named = module.export("memory").map(|export| export.wasm);
        let first = module.items().filter_map(as_memory).min_by_key(|it| it.0);
        let memory = named.and_then(|it| as_memory((it.index, &it.ty))).or(first);
        let is_table = |(_, ty): &(u32, &ExternType)| matches!(ty, ExternType::Table(_));

        let takes_and_gives_nothing = |ty: &FuncType| ty.params.is_empty() && ty.results.is_empty();
        let is_procedure = |export: &Export| export.func().is_some_and(takes_and_gives_nothing);
        let procedure = |name| module.export(name).filter(is_procedure);
        let start = procedure("_start");
        // `_initialize` and `_start` both call the constructors, which must run only once.
        let constructors =
            procedure("_initialize").or(procedure("__wasm_call_ctors").filter(|_| start.is_none()));
        let initializers = [procedure("__wasm_apply_data_relocs"), constructors];
        Ok(Self {
            memory,
            table: module.items().filter(is_table).map(|it| it.0).min(),
            initializers: initializers.into_iter().flatten().collect(),
            start,
            allocator: Allocator::find(module, config, memory.is_some())?,
        })
    }

    /// The type of a guest's addresses and lengths.
    pub fn word(&self) -> ValType {
        match (&self.allocator, self.memory) {
            (Some(allocator), _) => allocator.word,
            (None, Some((_, memory))) if memory.is_64 => ValType::I64,
            _ => ValType::I32,
        }
    }

    /// Whether the item is reached as `memory()` or `table()`, whatever it is called.
    pub fn has_fixed_methods(&self, index: u32, ty: &ExternType) -> bool {
        match ty {
            ExternType::Memory(_) => self.memory.is_some_and(|memory| memory.0 == index),
            ExternType::Table(_) => self.table == Some(index),
            _ => false,
        }
    }

    pub fn initializes(&self, export: &Export) -> bool {
        (self.initializers.iter()).any(|it| it.position == export.position)
    }
}
