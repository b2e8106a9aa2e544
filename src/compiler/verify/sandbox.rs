//! What a module's code may reach: the fields of its context, its memories and its tables.

use std::collections::BTreeMap;
use std::mem::offset_of;

use rustc_hash::FxHashMap;

use super::convention::{AARCH64, Convention, X86_64};
use crate::abi::context::*;
use crate::abi::{HeapType, TypeId, ValType};
use crate::compiler::ir::{Env, Plan};
use crate::target::{Arch, Cpu};
use crate::wasm::{Facts, Module};

/// No address space holds a memory or a table of more bytes.
pub const MOST_BYTES: u64 = 1 << 57;

pub struct Sandbox<'a> {
    pub(super) module: &'a Module<'a>,
    pub(super) plan: &'a Plan,
    pub(super) layout: &'a Layout,
    facts: &'a Facts,
    pub(super) cpu: Cpu,
    pub(super) convention: &'static Convention,
    pub(super) uses_signals: bool,
    /// By their offsets from the context pointer.
    fields: FxHashMap<i64, Field>,
    /// The position of each type.
    pub(super) types: FxHashMap<u64, u32>,
    pub(super) constant_tables: BTreeMap<u32, ConstantTable>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Field {
    Builtins,
    Instance,
    StackLimit,
    Counters,
    Global(u32),
    /// Points to an imported global that may change.
    GlobalAddress(u32),
    Memory(u32),
    Table(u32),
    Tag(u32),
    /// The start of a function's [`ImportedFunc`], or a later word of it.
    Import(u32, usize),
    /// The same for its [`FuncRef`].
    Reference(u32, usize),
}

pub struct ConstantTable {
    /// For each entry, its type's position and the last index up to which all have that type.
    pub runs: Vec<Option<(u32, usize)>>,
    /// Whether all its functions are.
    pub is_whole: bool,
    pub keeps_context: bool,
}

impl<'a> Sandbox<'a> {
    pub fn new(env: &Env<'a>, cpu: Cpu) -> Self {
        let types = env.module.types.iter().zip(0..);
        let mut sandbox = Self {
            module: env.module,
            plan: env.plan,
            layout: env.layout,
            facts: env.facts,
            cpu,
            convention: match cpu.arch() {
                Arch::X86_64 => &X86_64,
                Arch::Aarch64 => &AARCH64,
            },
            uses_signals: env.uses_signals(),
            fields: fields(env),
            types: types.map(|(ty, position)| (ty.id.bits, position)).collect(),
            constant_tables: BTreeMap::new(),
        };
        for (index, entries) in &env.plan.constant_tables {
            let table = sandbox.constant_table(entries);
            sandbox.constant_tables.insert(*index, table);
        }
        sandbox
    }

    fn constant_table(&self, entries: &[Option<u32>]) -> ConstantTable {
        let mut runs = vec![None; entries.len()];
        let mut next: Option<(u32, usize)> = None;
        for (index, entry) in entries.iter().enumerate().rev() {
            let ty = entry.map(|function| self.module.functions[function as usize]);
            next = ty.map(|ty| next.filter(|run| run.0 == ty).unwrap_or((ty, index)));
            runs[index] = next;
        }
        ConstantTable {
            runs,
            is_whole: entries.iter().flatten().all(|it| self.is_whole(*it)),
            keeps_context: entries.iter().flatten().all(|it| self.keeps_context(*it)),
        }
    }

    /// Whether a function takes all the parameters that its type lists.
    pub(super) fn is_whole(&self, function: u32) -> bool {
        let mut params = 0..self.module.function_type(function).params.len();
        !params.any(|it| self.plan.dropped_params(function).contains(it))
    }

    /// A claim, to which both the function and its callers are held.
    pub(super) fn keeps_context(&self, function: u32) -> bool {
        !self.facts.functions[function as usize].has_tail_call
    }

    pub(super) fn field(&self, offset: i128) -> Option<Field> {
        self.fields.get(&offset.try_into().ok()?).copied()
    }

    /// How far from its base an access either lies in the memory or faults, whatever its size.
    pub(super) fn guarded_bytes(&self, memory: u32) -> Option<u64> {
        let ty = self.module.memories[memory as usize];
        (self.uses_signals && ty.can_be_guarded()).then_some(RESERVED_BYTES + GUARD_BYTES)
    }

    pub(super) fn type_of(&self, function: u32) -> TypeId {
        self.module.types[self.module.functions[function as usize] as usize].id
    }
}

fn fields(env: &Env<'_>) -> FxHashMap<i64, Field> {
    let (module, layout) = (env.module, env.layout);
    let mut fields = vec![
        (BUILTINS, Field::Builtins),
        (INSTANCE, Field::Instance),
        (STACK_LIMIT, Field::StackLimit),
    ];
    fields.extend((env.options.instrument).then_some((layout.counters, Field::Counters)));
    for ((global, offset), index) in module.globals.iter().zip(&layout.globals).zip(0..) {
        fields.push(match global.value.is_none() && global.ty.mutable {
            true => (*offset, Field::GlobalAddress(index)),
            false => (*offset, Field::Global(index)),
        });
    }
    let each = |count: usize| 0..count as u32;
    fields.extend(each(module.memories.len()).map(|it| (layout.memory(it), Field::Memory(it))));
    fields.extend(each(module.tags.len()).map(|it| (layout.tag(it), Field::Tag(it))));
    let tables = each(module.tables.len()).filter(|it| !env.plan.constant_tables.contains_key(it));
    fields.extend(tables.map(|it| (layout.table(it), Field::Table(it))));
    for function in 0..module.imported_functions() {
        for word in (0..size_of::<ImportedFunc>()).step_by(8) {
            let offset = layout.imported_func(function) + word as i32;
            fields.push((offset, Field::Import(function, word)));
        }
    }
    for (function, position) in &env.plan.references {
        for word in (0..offset_of!(FuncRef, signature)).step_by(8) {
            let offset = layout.reference(*position) + word as i32;
            fields.push((offset, Field::Reference(*function, word)));
        }
    }
    let fields = fields.into_iter();
    fields.map(|(at, field)| (at.into(), field)).collect()
}

pub fn heap_of(ty: ValType) -> Option<HeapType> {
    match ty {
        ValType::Ref(ty) => Some(ty.heap),
        _ => None,
    }
}

pub fn bytes_of(ty: ValType) -> i64 {
    if ty == ValType::V128 { 16 } else { 8 }
}
