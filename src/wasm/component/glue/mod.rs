//! The canonical ABI, as functions of the fused module.
//!
//! Each component instance has two globals. `busy` is set while it is entered, and so stays set
//! after a trap. `confined` is set while it may not call out.

mod calls;
mod copy;

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use wasm_encoder::ValType;

use super::code::Code;
use super::convention::{Intrinsic, MOST_FLAT_PARAMS, MOST_FLAT_RESULTS, Site};
use super::link::{Callee, Canonical, CoreFunc, Lifted, Linked, Side};
use super::{Entry, Function, Group, Signature, Type, TypeId, World};
use crate::wasm::{Error, limits};

pub struct Glue {
    pub numbering: Numbering,
    /// The intrinsics and then the world's functions: module, name and number of parameters.
    pub imports: Vec<(String, String, usize)>,
    /// The first are those of [`Linked::canonicals`].
    pub functions: Vec<Code>,
    /// The exported functions, which follow the outermost instance's `busy`.
    pub exports: Vec<(String, u32)>,
}

/// The indices of the fused module.
#[derive(Clone, Copy)]
pub struct Numbering {
    first_defined: u32,
    pub first_glue: u32,
    first_flag: u32,
    /// It changes places with the first, which compiled code reaches fastest.
    main_memory: u32,
    /// The core instance with the most code.
    pub main_instance: Option<usize>,
}

impl Numbering {
    pub fn function(self, function: CoreFunc) -> u32 {
        match function {
            CoreFunc::Defined(number) => self.first_defined + number,
            CoreFunc::Canonical(number) => self.first_glue + number,
        }
    }

    pub fn memory(self, number: u32) -> u32 {
        match number {
            0 => self.main_memory,
            _ if number == self.main_memory => 0,
            _ => number,
        }
    }

    pub fn busy(self, instance: u16) -> u32 {
        self.first_flag + 2 * u32::from(instance)
    }

    fn confined(self, instance: u16) -> u32 {
        self.busy(instance) + 1
    }
}

/// From one component's end of a call to the other's.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Way {
    from: Side,
    to: Side,
}

/// A generated function. Unless it is canonical, all its values are `i64`s.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Task {
    Canonical(usize),
    /// What the host calls, with its name.
    Entry(String, Lifted, Call),
    Finish(String, Lifted, Call),
    Destroy(TypeId),
    /// `(align, size) -> address`, while the component is entered.
    Allocate(Side),
    /// The same before the host has entered it.
    AllocateArgument(Side),
    /// A guest's function with these types, past which no exception gets.
    Guard(CoreFunc, Vec<ValType>, Vec<ValType>),
    /// `(address, length) -> (address, length)`
    String(Way),
    List(TypeId, Way),
    /// `(from, to)`, between memories.
    Copy(TypeId, Way),
    /// From a variant's flat values to the same.
    Variant(TypeId, Way),
}

/// A function's parameters and its results, each as a tuple.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Call {
    params: TypeId,
    results: TypeId,
}

struct Writer<'a> {
    linked: &'a mut Linked,
    numbering: Numbering,
    tasks: Vec<Task>,
    known: FxHashMap<Task, u32>,
    /// The exported allocators. They come first, since sites hold their positions.
    allocators: Vec<u32>,
    positions: FxHashMap<u32, u32>,
}

pub fn write(linked: &mut Linked, code_bytes: &[usize]) -> Result<(Glue, World), Error> {
    let imported = linked.imports.iter().map(|it| it.functions.len());
    let first_defined = (Intrinsic::ALL.len() + imported.sum::<usize>()) as u32;
    let instances = linked.instances.iter().enumerate();
    let with_memory = instances.filter(|(_, it)| !it.spaces.memories.is_empty());
    let main = with_memory
        .rev()
        .max_by_key(|(_, it)| code_bytes[it.module]);
    let numbering = Numbering {
        first_defined,
        first_glue: first_defined + linked.counts.funcs,
        first_flag: linked.counts.globals,
        main_memory: main.map_or(0, |(_, it)| it.spaces.memories[0]),
        main_instance: main.map(|it| it.0),
    };
    let mut writer = Writer {
        tasks: (0..linked.canonicals.len()).map(Task::Canonical).collect(),
        linked,
        numbering,
        known: FxHashMap::default(),
        allocators: Vec::new(),
        positions: FxHashMap::default(),
    };
    let (imports, mut entries) = (writer.imports(), Vec::new());
    let exports = std::mem::take(&mut writer.linked.exports);
    let exports = Vec::from_iter(
        exports
            .into_iter()
            .map(|it| writer.export(it, &mut entries)),
    );
    let destructors = writer.destructors(&exports, &mut entries);
    let functions = writer.finish_tasks()?;
    let allocators = (0..).zip(writer.allocators);
    let allocators = allocators.map(|(number, it)| (format!("[allocate]{number}"), it));
    let glue = Glue {
        numbering,
        imports,
        functions,
        exports: allocators.chain(entries).collect(),
    };
    let world = World {
        types: std::mem::take(&mut linked.types.list),
        imports: std::mem::take(&mut linked.imports),
        exports,
        destructors,
        docs: BTreeMap::new(),
    };
    Ok((glue, world))
}

impl Writer<'_> {
    /// The index of the function that does this, which is written later.
    fn function(&mut self, task: Task) -> u32 {
        *self.known.entry(task).or_insert_with_key(|task| {
            self.tasks.push(task.clone());
            self.numbering.first_glue + self.tasks.len() as u32 - 1
        })
    }

    fn finish_tasks(&mut self) -> Result<Vec<Code>, Error> {
        let (mut functions, mut bytes) = (Vec::new(), 0);
        while let Some(task) = self.tasks.get(functions.len()).cloned() {
            let code = match task {
                Task::Canonical(number) => match self.linked.canonicals[number].clone() {
                    Canonical::Lower(func, side) => self.lower(&func, side),
                    Canonical::ResourceNew(instance, ty) => self.resource_new(instance, ty),
                    Canonical::ResourceRep(instance, ty) => self.resource_rep(instance, ty),
                    Canonical::ResourceDrop(instance, ty) => self.resource_drop(instance, ty),
                },
                Task::Entry(name, lifted, call) => self.entry(name, lifted, call),
                Task::Finish(name, lifted, call) => self.finish(name, lifted, call),
                Task::Destroy(resource) => self.destroy(resource),
                Task::Allocate(side) => self.allocate(side),
                Task::AllocateArgument(side) => self.allocate_argument(side),
                Task::Guard(function, params, results) => self.guard(function, &params, &results),
                Task::String(way) => self.string(way),
                Task::List(item, way) => self.list(item, way),
                Task::Copy(ty, way) => self.copy_parts(ty, way),
                Task::Variant(ty, way) => self.variant(ty, way),
            };
            bytes += code.bytes.len() + code.name.len();
            limits::check_component(bytes, limits::GLUE_BYTES, "bytes of generated code")?;
            functions.push(code);
        }
        Ok(functions)
    }

    fn call_of(&mut self, signature: &Signature) -> Call {
        let mut tuple = |items| self.linked.types.add(Type::Tuple(items));
        Call {
            params: tuple(signature.params.iter().map(|it| it.1).collect()),
            results: tuple(signature.result.into_iter().collect()),
        }
    }

    /// The flat values of a tuple, unless there are more than `most`.
    fn flat(&self, tuple: TypeId, most: usize) -> Option<Vec<ValType>> {
        Some(self.linked.types.layout(tuple).flat.clone()).filter(|it| it.len() <= most)
    }

    /// The type of a core function that is lifted.
    fn lifted_type(&self, call: Call) -> (Vec<ValType>, Vec<ValType>) {
        let flat = |tuple, most| self.flat(tuple, most).unwrap_or(vec![ValType::I32]);
        (
            flat(call.params, MOST_FLAT_PARAMS),
            flat(call.results, MOST_FLAT_RESULTS),
        )
    }

    /// The type of a core function that is lowered. Its caller gives the room for a large result.
    fn lowered_type(&self, call: Call) -> (Vec<ValType>, Vec<ValType>) {
        let (mut params, results) = (self.lifted_type(call).0, self.flat(call.results, 1));
        params.extend(results.is_none().then_some(ValType::I32));
        (params, results.unwrap_or_default())
    }

    /// `allocator` is how the host allocates there, if it does.
    fn site(&mut self, side: Side, allocator: Option<fn(Side) -> Task>) -> u64 {
        let allocator = allocator.filter(|_| side.realloc.is_some());
        let allocate = allocator.map_or(0, |task| {
            let function = self.function(task(side));
            *self.positions.entry(function).or_insert_with(|| {
                self.allocators.push(function);
                self.allocators.len() as u32
            })
        });
        let site = Site {
            instance: side.instance,
            memory: self.numbering.memory(side.memory) as u8,
            encoding: side.encoding,
            allocate,
        };
        site.to_bits()
    }

    fn imports(&mut self) -> Vec<(String, String, usize)> {
        let module = super::convention::INTRINSICS;
        let intrinsics = Intrinsic::ALL.iter();
        let mut imports = Vec::from_iter(intrinsics.map(|it| (module.into(), it.1.into(), it.2)));
        for group in self.linked.imports.clone() {
            for function in group.functions {
                let call = self.call_of(&function.signature);
                let params = 1 + self.lowered_type(call).0.len();
                imports.push((group.name.clone(), function.name, params));
            }
        }
        imports
    }

    fn export(
        &mut self,
        group: Group<Callee>,
        entries: &mut Vec<(String, u32)>,
    ) -> Group<Option<Entry>> {
        let mut exported = Group::named(group.name);
        exported.types = group.types;
        for function in group.functions {
            let (path, call) = (
                exported.path(&function.name),
                self.call_of(&function.signature),
            );
            let mut add = |this: &mut Self, name: String, task| {
                entries.push((name.clone(), this.function(task)));
                name
            };
            let body = match function.body {
                Callee::Host(_) => None,
                Callee::Lifted(it) => Some(Entry {
                    export: add(self, path.clone(), Task::Entry(path.clone(), it, call)),
                    finish: (self.finishes_later(it, call)).then(|| {
                        add(
                            self,
                            format!("[finish]{path}"),
                            Task::Finish(path, it, call),
                        )
                    }),
                    site: self.site(it.side, Some(Task::AllocateArgument)),
                }),
            };
            exported.functions.push(Function {
                name: function.name,
                signature: function.signature,
                body,
            });
        }
        exported
    }

    /// A host only ever holds resources whose types are exported.
    fn destructors(
        &mut self,
        exports: &[Group<Option<Entry>>],
        entries: &mut Vec<(String, u32)>,
    ) -> BTreeMap<TypeId, String> {
        let mut destructors = BTreeMap::new();
        for group in exports {
            for (name, ty) in &group.types {
                if self.destructor(*ty).is_some() && !destructors.contains_key(ty) {
                    let name = format!("[drop]{}", group.path(name));
                    entries.push((name.clone(), self.function(Task::Destroy(*ty))));
                    destructors.insert(*ty, name);
                }
            }
        }
        destructors
    }

    /// With the instance that it belongs to.
    fn destructor(&self, resource: TypeId) -> Option<(u16, CoreFunc)> {
        match self.linked.types[resource] {
            Type::GuestResource(instance, number) => {
                Some((instance, self.linked.destructors[number as usize]?))
            }
            _ => None,
        }
    }
}
