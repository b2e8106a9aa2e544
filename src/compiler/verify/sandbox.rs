//! What a module's code may reach: the fields of its context, its memories and its tables.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::mem::offset_of;
use std::sync::OnceLock;

use rustc_hash::{FxHashMap, FxHashSet};
use target_lexicon::OperatingSystem;

use super::contract::{Contract, heap_of};
use super::convention::{AARCH64, Convention, X86_64};
use super::{Proof, require};
use crate::abi::context::*;
use crate::abi::info::Element;
use crate::abi::{HeapType, RefType, TypeId, ValType};
use crate::compiler::ir::{Env, Stub, Symbol};
use crate::target::{Arch, Cpu};
use crate::wasm::Module;

/// No address space holds a memory or a table of more bytes.
pub const MOST_BYTES: u64 = 1 << 57;

pub struct Sandbox<'a> {
    pub env: Env<'a>,
    pub(super) module: &'a Module<'a>,
    pub(super) cpu: Cpu,
    pub(super) convention: &'static Convention,
    /// The offsets of the flag and the routine that claim `gs`, where the runtime has them.
    pub(super) segment_link: Option<(i32, i32)>,
    /// By their offsets from the context pointer.
    fields: FxHashMap<i64, Field>,
    /// The position of each type.
    pub(super) types: FxHashMap<u64, u32>,
    pub(super) constant_tables: BTreeMap<u32, ConstantTable>,
    /// For each element segment, the distinct types of what it holds.
    pub(super) segments: Vec<Vec<HeapType>>,
    /// Those of the functions, and then two for each type, once they are needed.
    contracts: Vec<OnceLock<Contract>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Field {
    Builtins,
    Instance,
    StackLimit,
    Counters,
    Pause,
    /// A number in the [`Meter`] that code reads, or one that it also writes.
    YieldBelow,
    Fuel,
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
            env: *env,
            module: env.module,
            cpu,
            convention: match cpu.arch() {
                Arch::X86_64 => &X86_64,
                Arch::Aarch64 => &AARCH64,
            },
            segment_link: segment_link(env),
            fields: fields(env),
            types: types.map(|(ty, position)| (ty.id.bits, position)).collect(),
            constant_tables: BTreeMap::new(),
            segments: Vec::new(),
            contracts: vec![
                OnceLock::new();
                env.module.functions.len() + 2 * env.module.types.len()
            ],
        };
        let segments = env.module.elements.iter();
        sandbox.segments = segments.map(|it| sandbox.types_of(&it.contents)).collect();
        for (index, entries) in &env.plan.constant_tables {
            let table = sandbox.constant_table(entries);
            sandbox.constant_tables.insert(*index, table);
        }
        sandbox
    }

    fn types_of(&self, elements: &[Element]) -> Vec<HeapType> {
        let types = elements.iter().filter_map(|element| match *element {
            Element::Null => None,
            Element::Func(function) => Some(HeapType::TypedFunc(self.type_of(function))),
            Element::Global(global) => heap_of(self.module.globals[global as usize].ty.content),
        });
        FxHashSet::from_iter(types).into_iter().collect()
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
    fn is_whole(&self, function: u32) -> bool {
        let mut params = 0..self.module.function_type(function).params.len();
        !params.any(|it| self.env.plan.dropped_params(function).contains(it))
    }

    /// A claim, to which both the function and its callers are held.
    fn keeps_context(&self, function: u32) -> bool {
        !self.env.facts.functions[function as usize].has_tail_call
    }

    pub(super) fn field(&self, offset: i128) -> Option<Field> {
        self.fields.get(&offset.try_into().ok()?).copied()
    }

    /// How far from its base an access either lies in the memory or faults, whatever its size.
    pub(super) fn guarded_bytes(&self, memory: u32) -> Option<u64> {
        let ty = self.module.memories[memory as usize];
        (self.env.uses_signals() && ty.can_be_guarded()).then_some(RESERVED_BYTES + GUARD_BYTES)
    }

    /// For any function of the type at this position.
    pub(super) fn guest(&self, position: u32, keeps_context: bool) -> &Contract {
        let ty = &self.module.types[position as usize].ty;
        let pair = &self.contracts[self.module.functions.len() + 2 * position as usize..];
        pair[usize::from(keeps_context)].get_or_init(|| {
            (self.convention).guest(ty.params.iter().copied(), &ty.results, keeps_context)
        })
    }

    pub(super) fn contract(&self, symbol: Symbol) -> Proof<Cow<'_, Contract>> {
        const UNKNOWN: &str = "a call leads to no function";
        Ok(Cow::Owned(match symbol {
            Symbol::Function(index) => {
                require((index as usize) < self.module.functions.len(), UNKNOWN)?;
                let known = &self.contracts[index as usize];
                return Ok(Cow::Borrowed(known.get_or_init(|| self.function(index))));
            }
            Symbol::Entry(position) => {
                let ty = &self.module.types.get(position as usize).ok_or(UNKNOWN)?.ty;
                let slots = self.convention.c_arguments[2];
                Contract {
                    keeps_context: false,
                    ..Contract::with_slots(slots, &ty.params, &ty.results)
                }
            }
            Symbol::Stub(stub) => {
                let exnref = (stub == Stub::Rethrow).then_some(ValType::Ref(RefType::EXN));
                Contract {
                    never_returns: true,
                    ..self.convention.guest(exnref.into_iter(), &[], true)
                }
            }
            Symbol::Closure(position) => {
                let ty = &self.module.types.get(position as usize).ok_or(UNKNOWN)?.ty;
                let params = ty.params.iter().copied().chain([ValType::I64]);
                self.convention.guest(params, &ty.results, true)
            }
            Symbol::Helper(_) => Contract::c(),
            Symbol::Part { .. } | Symbol::Table(_) => return Err(UNKNOWN),
        }))
    }

    /// A function that can be referred to is called by its type, whatever the plan has dropped.
    fn function(&self, index: u32) -> Contract {
        let (ty, plan) = (self.module.function_type(index), self.env.plan);
        let is_referred_to = plan.references.contains_key(&index);
        let params = ty.params.iter().enumerate();
        let dropped = plan.dropped_params(index);
        let params = params.filter(|(position, _)| is_referred_to || !dropped.contains(*position));
        (self.convention).guest(
            params.map(|(_, ty)| *ty),
            &ty.results,
            self.keeps_context(index),
        )
    }

    pub(super) fn type_of(&self, function: u32) -> TypeId {
        self.module.types[self.module.functions[function as usize] as usize].id
    }
}

fn segment_link(env: &Env<'_>) -> Option<(i32, i32)> {
    let at = |field: usize| env.layout.segment + field as i32;
    (env.isa.triple().operating_system == OperatingSystem::Linux).then_some((
        at(offset_of!(SegmentLink, is_held)),
        at(offset_of!(SegmentLink, claim)),
    ))
}

fn fields(env: &Env<'_>) -> FxHashMap<i64, Field> {
    let (module, layout) = (env.module, env.layout);
    let mut fields = vec![
        (BUILTINS, Field::Builtins),
        (INSTANCE, Field::Instance),
        (STACK_LIMIT, Field::StackLimit),
    ];
    fields.extend((env.options.instrument).then_some((layout.counters, Field::Counters)));
    let meter = |field: usize| layout.meter + field as i32;
    fields
        .extend((env.options.is_async).then_some((meter(offset_of!(Meter, pause)), Field::Pause)));
    if env.options.fuel {
        fields.extend([
            (meter(offset_of!(Meter, yield_below)), Field::YieldBelow),
            (meter(offset_of!(Meter, fuel_at_pause)), Field::Fuel),
            (meter(offset_of!(Meter, fuel)), Field::Fuel),
        ]);
    }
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
