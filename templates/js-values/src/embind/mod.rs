//! Embind: calls to what a C++ module has registered, and the imports behind its `val`.
//!
//! A binding turns Rust's values into JavaScript's. This module takes those to the guest and back
//! by the types in the instance's [`registry`], which `val` needs at run time in any case.

mod objects;
mod pointers;
// Some of it is only for the tool.
#[allow(dead_code)]
mod registry;
mod val;
mod vectors;
mod wire;

use std::any::Any;
use std::collections::HashMap;
use std::sync::Arc;

use runtime::raw::{Access, Borrowed, extension_parts, in_allocator};
use runtime::{Func, MemoryMut, Shared, Trap, TrapKind, Val};

pub use self::objects::Ownership;
use self::registry::{Callable, Pointer, Registry, Role, Type, TypeId};
use crate::error::Completion;
use crate::realm::{Js, Realm};
use crate::scope::Layout;
use crate::value::Value;

/// What the generator found out about a module. Exports are given by position.
pub struct EmbindLayout {
    pub values: &'static Layout,
    pub has_table: bool,
    /// Without a table, the exports that call a pointer, by its type in Emscripten's letters.
    pub callers: &'static [(&'static str, usize)],
    pub malloc: Option<usize>,
    pub free: Option<usize>,
    /// How far apart the numbers of `val`s are: 1, or 2 since Emscripten 3.1.54.
    pub val_step: u32,
}

#[derive(Clone, Default)]
struct State {
    registry: Arc<Registry>,
    /// The kept value of each constant that has been read, which can be done only once.
    constants: HashMap<usize, u32>,
    /// The type of each smart pointer that a handle has been made for, by its address.
    smart_types: HashMap<u32, usize>,
    val: val::State,
}

/// Copies what this crate keeps for an instance, for a snapshot.
#[inline]
pub fn copy_state(state: &dyn Any) -> Option<Box<dyn Any + Send>> {
    runtime::raw::copy_state::<State>(state).or_else(|| runtime::raw::copy_state::<Realm>(state))
}

/// The caller of an import, or the instance in a typed call.
pub struct Embind<'a, H> {
    instance: Borrowed<'a, H>,
    layout: &'static EmbindLayout,
}

/// What is to be freed once the guest has used a value.
#[derive(Clone, Copy)]
enum Temporary {
    Block(u32),
    /// With its destructor.
    Object(u32, Pointer),
}

impl<'a, H> Embind<'a, H> {
    pub fn new(instance: &'a mut impl Access<Host = H>, layout: &'static EmbindLayout) -> Self {
        let instance = instance.borrow();
        Self { instance, layout }
    }

    pub fn register(&mut self, kind: &str, args: &[i32]) -> Result<(), Trap> {
        let (args, memory) = (
            Vec::from_iter(args.iter().map(|&it| it as u32)),
            self.memory(),
        );
        let entry = registry::read(kind, &args, |address| memory.load(address).ok());
        let entry = entry.map_err(Trap::host)?;
        Arc::make_mut(&mut self.state().registry)
            .add(&entry)
            .map_err(Trap::host)
    }

    pub fn register_constant(&mut self, name: i32, ty: i32, value: f64) -> Result<(), Trap> {
        let bits = value.to_bits();
        self.register("constant", &[name, ty, bits as i32, (bits >> 32) as i32])
    }

    /// Calls what was registered at this position. The name shows that it is still the same.
    pub fn call(
        &mut self,
        (position, name): (usize, &str),
        ownership: Ownership,
        args: &[Value],
    ) -> Result<Value, Trap> {
        let registry = self.registry();
        let callable = registry.callables.get(position);
        let callable = callable.filter(|it| it.name == name && it.params.len() == args.len());
        let callable = callable.ok_or_else(|| {
            Trap::host(format!(
                "the module has not registered {name:?} as it did for the binding"
            ))
        })?;
        let outcome = match callable.role {
            Role::Constant(wire) => self.constant(position, callable, wire),
            _ => self.invoke(callable, ownership, args),
        };
        self.js().uncaught(outcome)
    }

    /// [`Self::call`], for the address and the bytes of the view that it gives.
    pub fn call_for_span(
        &mut self,
        which: (usize, &str),
        ownership: Ownership,
        args: &[Value],
    ) -> Result<Value, Trap> {
        let value = self.call(which, ownership, args)?;
        self.layout.values.run(&mut self.instance, |js| {
            match js
                .as_view(value)
                .filter(|it| Some(it.buffer) == js.realm.memory_buffer)
            {
                Some(view) => js.array([view.offset, view.bytes()].map(Value::count)),
                None => Err(Trap::host("the result is no view of the module's memory").into()),
            }
        })
    }

    fn constant(&mut self, position: usize, callable: &Callable, wire: f64) -> Completion {
        if let Some(&number) = self.state().constants.get(&position) {
            return Ok(self.js().kept(number)?);
        }
        let ty = self.result_type(callable)?;
        let wire = self.narrowed(ty, wire);
        let value = self.lift(ty, wire, Ownership::Referenced, 0)?;
        let number = self.js().keep(value)?;
        self.state().constants.insert(position, number);
        Ok(value)
    }

    fn invoke(&mut self, callable: &Callable, ownership: Ownership, args: &[Value]) -> Completion {
        let mut temporaries = Vec::new();
        let outcome = self.enter(callable, ownership, args, &mut temporaries);
        self.finish(outcome, temporaries)
    }

    fn enter(
        &mut self,
        callable: &Callable,
        ownership: Ownership,
        args: &[Value],
        temporaries: &mut Vec<Temporary>,
    ) -> Completion {
        let mut wires = vec![word(callable.context)];
        for (&id, &value) in callable.params.iter().zip(args) {
            let ty = self.ty(id)?;
            let (wire, temporary) = self.lower(ty, value, 0)?;
            wires.push(wire);
            temporaries.extend(temporary);
        }
        let ty = self.result_type(callable)?;
        let result = self.call_pointer(callable.invoker, &wires, ty)?;
        self.lift(ty, result, ownership, 0)
    }

    /// Frees what a step used, also if it failed. After a stop, nothing more may run.
    fn finish<T>(
        &mut self,
        outcome: Completion<T>,
        temporaries: impl IntoIterator<Item = Temporary>,
    ) -> Completion<T> {
        if matches!(&outcome, Err(crate::error::Abrupt::Trap(it)) if it.kind() == TrapKind::Interrupted)
        {
            return outcome;
        }
        let freed = temporaries.into_iter().try_for_each(|it| self.discard(it));
        let value = outcome?;
        freed?;
        Ok(value)
    }

    fn discard(&mut self, temporary: Temporary) -> Result<(), Trap> {
        match temporary {
            Temporary::Block(address) => {
                let free = self.allocator(self.layout.free, "free")?;
                in_allocator(self.instance.borrow(), |it| free.call(it, address as i32))
            }
            Temporary::Object(address, destructor) => self
                .call_pointer(destructor, &[word(address)], Type::Void)
                .map(drop),
        }
    }

    fn allocate(&mut self, bytes: usize) -> Result<u32, Trap> {
        let bytes = u32::try_from(bytes).map_err(|_| TrapKind::OutOfMemory)?;
        let malloc = self.allocator(self.layout.malloc, "malloc")?;
        match in_allocator(self.instance.borrow(), |it| malloc.call(it, bytes as i32))? {
            0i32 => Err(TrapKind::OutOfMemory.into()),
            address => Ok(address as u32),
        }
    }

    fn allocator(&self, position: Option<usize>, name: &str) -> Result<Func, Trap> {
        let missing =
            || format!("Embind needs the export `{name}`; if it is minified, `rename` it");
        let position = position.ok_or_else(|| Trap::host(missing()))?;
        self.instance.export_at(position).try_into()
    }

    fn ty(&mut self, id: TypeId) -> Result<Type, Trap> {
        let unknown = || Trap::host("the module uses a C++ type that it has not registered");
        self.state().registry.ty(id).ok_or_else(unknown)
    }

    fn result_type(&mut self, callable: &Callable) -> Result<Type, Trap> {
        callable.result.map_or(Ok(Type::Void), |id| self.ty(id))
    }

    fn registry(&mut self) -> Arc<Registry> {
        self.state().registry.clone()
    }

    fn state(&mut self) -> &mut State {
        extension_parts(&mut self.instance, None).0
    }

    fn js(&mut self) -> Js<'_> {
        self.layout.values.js(&mut self.instance)
    }

    fn memory(&mut self) -> MemoryMut<'_, Shared> {
        self.instance.memory_mut(0)
    }
}

fn word(value: u32) -> Val {
    Val::I32(value as i32)
}

fn address(wire: Val) -> Result<u32, Trap> {
    match wire {
        Val::I32(address) => Ok(address as u32),
        _ => Err(TrapKind::TypeMismatch.into()),
    }
}
