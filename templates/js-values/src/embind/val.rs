//! The imports behind `emscripten::val`, which holds a JavaScript value by its number.
//!
//! A call passes a list of types and eight bytes for each argument. Releases differ in whether the
//! list comes with each call, or once to make an invoker.

use std::collections::HashMap;

use runtime::{Trap, TrapKind, Val};

use super::registry::{Type, TypeId};
use super::{Embind, Temporary};
use crate::bytes::Element;
use crate::error::{Abrupt, Completion};
use crate::realm::{Js, unknown_value};
use crate::scope::scope;
use crate::value::{Text, Value};

/// They have the first numbers, from 1.
const CONSTANTS: [Value; 4] = [
    Value::Undefined,
    Value::Null,
    Value::Bool(true),
    Value::Bool(false),
];
const FIRST_KEPT: u32 = CONSTANTS.len() as u32 + 1;

const PACKED_BYTES: u32 = 8;
const MOST_ARGS: u32 = 128;
/// Each list of types in the module's code makes one.
const MOST_INVOKERS: usize = 1 << 14;
/// Each is freed as soon as it has been read, unless an exception comes between.
const MOST_TEMPORARIES: usize = 1 << 16;

/// Those that JavaScript has as properties of `Module`.
const HEAPS: [(&str, Element); 8] = [
    ("HEAP8", Element::Int8Array),
    ("HEAPU8", Element::Uint8Array),
    ("HEAP16", Element::Int16Array),
    ("HEAPU16", Element::Uint16Array),
    ("HEAP32", Element::Int32Array),
    ("HEAPU32", Element::Uint32Array),
    ("HEAPF32", Element::Float32Array),
    ("HEAPF64", Element::Float64Array),
];

#[derive(Clone, Copy)]
enum Kind {
    Function,
    Method,
    Constructor,
    /// It gives its one argument, as the result's type.
    Cast,
}

#[derive(Clone, Default)]
pub(super) struct State {
    /// The types start with that of the result.
    invokers: Vec<(Kind, std::sync::Arc<[Type]>)>,
    /// What the guest has yet to have freed, by its address.
    temporaries: HashMap<i32, Temporary>,
}

impl<H> Embind<'_, H> {
    pub(super) fn handle(&mut self, value: Value) -> Completion<i32> {
        let number = match value {
            Value::Undefined => 1,
            Value::Null => 2,
            Value::Bool(it) => 4 - u32::from(it),
            _ => FIRST_KEPT + self.js().keep(value)?,
        };
        Ok((number * self.layout.val_step) as i32)
    }

    /// `None` for a constant.
    fn kept_number(&self, handle: i32) -> Option<u32> {
        (handle as u32 / self.layout.val_step).checked_sub(FIRST_KEPT)
    }

    fn value(&mut self, handle: i32) -> Result<Value, Trap> {
        match (
            self.kept_number(handle),
            handle as u32 / self.layout.val_step,
        ) {
            (Some(number), _) => self.js().kept(number),
            (None, 0) => Err(unknown_value()),
            (None, number) => Ok(CONSTANTS[number as usize - 1]),
        }
    }

    pub(super) fn take_handle(&mut self, handle: i32) -> Result<Value, Trap> {
        let value = self.value(handle)?;
        self.decref(handle).map(|()| value)
    }

    /// Runs an import. Outside any typed call, garbage may be collected first.
    fn import<T>(&mut self, body: impl FnOnce(&mut Embind<H>) -> Completion<T>) -> Result<T, Trap> {
        let layout = self.layout;
        scope(
            runtime::raw::Access::borrow(&mut self.instance),
            layout.values,
            |instance| {
                let mut this = Embind { instance, layout };
                let outcome = body(&mut this);
                this.js().uncaught(outcome)
            },
        )
    }

    /// An import that gives a new `val`.
    fn making(&mut self, body: impl FnOnce(&mut Embind<H>) -> Completion) -> Result<i32, Trap> {
        self.import(|this| body(this).and_then(|value| this.handle(value)))
    }

    /// An import that only works on `val`s.
    fn with<T>(
        &mut self,
        handles: [i32; 2],
        body: impl FnOnce(&mut Js, Value, Value) -> Completion<T>,
    ) -> Result<T, Trap> {
        self.import(|this| {
            let (first, second) = (this.value(handles[0])?, this.value(handles[1])?);
            body(&mut this.js(), first, second)
        })
    }

    fn deriving(
        &mut self,
        handle: i32,
        body: impl FnOnce(&mut Js, Value) -> Completion,
    ) -> Result<i32, Trap> {
        self.making(|this| {
            let value = this.value(handle)?;
            body(&mut this.js(), value)
        })
    }

    fn text(&mut self, address: i32) -> Result<String, Trap> {
        let text = self.memory().read_c_string(address)?;
        Ok(text.to_string_lossy().into_owned())
    }

    pub fn incref(&mut self, handle: i32) -> Result<(), Trap> {
        (self.kept_number(handle)).map_or(Ok(()), |number| self.js().retain(number))
    }

    pub fn decref(&mut self, handle: i32) -> Result<(), Trap> {
        (self.kept_number(handle)).map_or(Ok(()), |number| self.js().release(number).map(drop))
    }

    pub fn new_array(&mut self) -> Result<i32, Trap> {
        self.making(|this| this.js().array([]))
    }

    pub fn new_object(&mut self) -> Result<i32, Trap> {
        self.making(|this| this.js().object(&[]))
    }

    pub fn new_string(&mut self, address: i32) -> Result<i32, Trap> {
        let text = self.text(address)?;
        self.making(|this| this.js().string(text))
    }

    pub fn new_wide_string(&mut self, address: i32) -> Result<i32, Trap> {
        let memory = self.memory();
        let units = (u64::from(address as u32)..)
            .step_by(2)
            .map(|at| memory.load::<u16>(at));
        let units: Vec<_> = units
            .take_while(|it| !matches!(it, Ok(0)))
            .collect::<Result<_, _>>()?;
        self.making(|this| this.js().string(String::from_utf16_lossy(&units)))
    }

    pub fn array_from_view(&mut self, view: i32) -> Result<i32, Trap> {
        self.deriving(view, |js, view| js.items(view).and_then(|it| js.array(it)))
    }

    pub fn array_to_view(&mut self, view: i32, array: i32) -> Result<(), Trap> {
        self.with([view, array], |js, view, array| {
            js.call_method(view, "set", &[array]).map(drop)
        })
    }

    pub fn global(&mut self, name: i32) -> Result<i32, Trap> {
        let name = (name != 0).then(|| self.text(name)).transpose()?;
        self.making(|this| {
            let mut js = this.js();
            let global = js.global_object()?;
            name.map_or(Ok(global), |name| js.property(global, &name))
        })
    }

    pub fn module_property(&mut self, name: i32) -> Result<i32, Trap> {
        let (name, bytes) = (self.text(name)?, self.memory().len());
        self.making(|this| match HEAPS.iter().find(|it| it.0 == name) {
            Some(&(_, element)) => this.js().memory_view(element, 0, bytes / element.size()),
            None => crate::error::unsupported(format_args!("the property {name:?} of `Module`")),
        })
    }

    pub fn get_property(&mut self, object: i32, key: i32) -> Result<i32, Trap> {
        let key = self.value(key)?;
        self.deriving(object, |js, object| js.get(object, key))
    }

    pub fn set_property(&mut self, object: i32, key: i32, value: i32) -> Result<(), Trap> {
        let value = self.value(value)?;
        self.with([object, key], |js, object, key| js.set(object, key, value))
    }

    pub fn delete_property(&mut self, object: i32, key: i32) -> Result<i32, Trap> {
        self.with([object, key], |js, object, key| {
            js.delete(object, key).map(|it| js.truthy(it).into())
        })
    }

    pub fn compare(&mut self, operator: &str, left: i32, right: i32) -> Result<i32, Trap> {
        self.with([left, right], |js, left, right| {
            js.binary(operator, left, right)
                .map(|it| js.truthy(it).into())
        })
    }

    pub fn not(&mut self, handle: i32) -> Result<i32, Trap> {
        let value = self.value(handle)?;
        Ok((!self.js().truthy(value)).into())
    }

    pub fn type_of(&mut self, handle: i32) -> Result<i32, Trap> {
        self.deriving(handle, |js, value| js.unary("typeof", value))
    }

    pub fn has_type(&mut self, name: &str, handle: i32) -> Result<i32, Trap> {
        let value = self.value(handle)?;
        Ok((self.js().type_of(value) == name).into())
    }

    pub fn throw(&mut self, handle: i32) -> Result<i32, Trap> {
        self.deriving(handle, |_, value| Err(Abrupt::Throw(value)))
    }

    pub fn iterate(&mut self, iterable: i32) -> Result<i32, Trap> {
        self.deriving(iterable, |js, iterable| {
            let method = js.get(iterable, Value::Symbol(Text::Literal("Symbol.iterator")))?;
            js.call(method, iterable, &[])
        })
    }

    /// Gives 0 at the end.
    pub fn next_item(&mut self, iterator: i32) -> Result<i32, Trap> {
        self.import(|this| {
            let (iterator, mut js) = (this.value(iterator)?, this.js());
            let step = js.call_method(iterator, "next", &[])?;
            let (is_done, item) = (js.property(step, "done")?, js.property(step, "value")?);
            if js.truthy(is_done) {
                Ok(0)
            } else {
                this.handle(item)
            }
        })
    }

    pub fn take_value(&mut self, ty: i32, packed: i32) -> Result<i32, Trap> {
        let ty = self.ty(ty as TypeId)?;
        self.making(|this| this.lift_packed(ty, packed as u32))
    }

    pub fn convert(&mut self, handle: i32, ty: i32, destructors: i32) -> Result<f64, Trap> {
        let (value, ty) = (self.value(handle)?, self.ty(ty as TypeId)?);
        let wire = self.import(|this| this.give(ty, value, destructors))?;
        self.widened(ty, wire)
    }

    pub fn convert_to_i64(&mut self, handle: i32, ty: i32) -> Result<i64, Trap> {
        let (value, ty) = (self.value(handle)?, self.ty(ty as TypeId)?);
        wide(self.import(|this| this.give(ty, value, 0))?)
    }

    /// Lowers a result. At `destructors`, it leaves a number for what must be freed afterwards.
    fn give(&mut self, ty: Type, value: Value, destructors: i32) -> Completion<Val> {
        let (wire, temporary) = self.lower(ty, value, 0)?;
        let mut number = 0;
        if let Some(it @ (Temporary::Block(address) | Temporary::Object(address, _))) = temporary {
            let held = &mut self.state().val.temporaries;
            if held.len() == MOST_TEMPORARIES {
                return Err(TrapKind::OutOfMemory.into());
            }
            number = address as i32;
            held.insert(number, it);
        }
        if destructors != 0 {
            self.memory().store(destructors, number)?;
        }
        Ok(wire)
    }

    pub fn run_destructors(&mut self, number: i32) -> Result<(), Trap> {
        let temporary = self.state().val.temporaries.remove(&number);
        temporary.map_or(Ok(()), |it| self.discard(it))
    }

    fn types(&mut self, count: i32, list: i32) -> Result<Vec<Type>, Trap> {
        if count as u32 > MOST_ARGS {
            return Err(TrapKind::TypeMismatch.into());
        }
        let ids: Vec<TypeId> = self.memory().read_vec(list, count)?;
        ids.into_iter().map(|id| self.ty(id)).collect()
    }

    fn add_invoker(&mut self, count: i32, list: i32, kind: Option<&Kind>) -> Result<i32, Trap> {
        let (types, invokers) = (self.types(count, list)?, &mut self.state().val.invokers);
        match kind {
            _ if invokers.len() == MOST_INVOKERS => return Err(TrapKind::OutOfMemory.into()),
            Some(&kind) if !types.is_empty() => invokers.push((kind, types.into())),
            _ => return Err(TrapKind::TypeMismatch.into()),
        }
        Ok(invokers.len() as i32)
    }

    pub fn create_invoker(&mut self, count: i32, list: i32, kind: i32) -> Result<i32, Trap> {
        let kinds = [Kind::Function, Kind::Method, Kind::Constructor, Kind::Cast];
        self.add_invoker(count, list, kinds.get(kind as usize))
    }

    /// Before 4.0.11. Whether a function is a method shows when it is called.
    pub fn create_caller(&mut self, count: i32, list: i32, kind: i32) -> Result<i32, Trap> {
        self.add_invoker(
            count,
            list,
            [Kind::Function, Kind::Constructor].get(kind as usize),
        )
    }

    /// Before 3.1.48.
    pub fn create_method_caller(&mut self, count: i32, list: i32) -> Result<i32, Trap> {
        self.create_caller(count, list, 0)
    }

    fn apply(
        &mut self,
        kind: Kind,
        [target, name, packed]: [i32; 3],
        types: &[Type],
    ) -> Completion {
        let mut args = Vec::with_capacity(types.len());
        for (&ty, place) in types.iter().zip(0..) {
            args.push(self.lift_packed(ty, (packed as u32).wrapping_add(place * PACKED_BYTES))?);
        }
        if let Kind::Cast = kind {
            return Ok(args.first().copied().unwrap_or(Value::Undefined));
        }
        let target = self.value(target)?;
        match kind {
            Kind::Constructor => self.js().construct(target, &args),
            Kind::Method => {
                let name = self.text(name)?;
                self.js().call_method(target, &name, &args)
            }
            _ => self.js().call(target, Value::Undefined, &args),
        }
    }

    /// `kind` stands in for the invoker's own.
    fn run_invoker(
        &mut self,
        invoker: i32,
        kind: Option<Kind>,
        operands: [i32; 3],
        destructors: i32,
    ) -> Result<(Type, Val), Trap> {
        let invoker = self
            .state()
            .val
            .invokers
            .get((invoker as usize).wrapping_sub(1));
        let (own_kind, types) = invoker.cloned().ok_or_else(unknown_value)?;
        self.import(|this| {
            let result = this.apply(kind.unwrap_or(own_kind), operands, &types[1..])?;
            Ok((types[0], this.give(types[0], result, destructors)?))
        })
    }

    pub fn invoke_val(
        &mut self,
        invoker: i32,
        target: i32,
        name: i32,
        destructors: i32,
        packed: i32,
    ) -> Result<f64, Trap> {
        let (ty, wire) = self.run_invoker(invoker, None, [target, name, packed], destructors)?;
        self.widened(ty, wire)
    }

    pub fn invoke_for_i64(
        &mut self,
        invoker: i32,
        target: i32,
        name: i32,
        destructors: i32,
        packed: i32,
    ) -> Result<i64, Trap> {
        wide(
            self.run_invoker(invoker, None, [target, name, packed], destructors)?
                .1,
        )
    }

    pub fn call_method(
        &mut self,
        invoker: i32,
        target: i32,
        name: i32,
        destructors: i32,
        packed: i32,
    ) -> Result<f64, Trap> {
        let operands = [target, name, packed];
        let (ty, wire) = self.run_invoker(invoker, Some(Kind::Method), operands, destructors)?;
        self.widened(ty, wire)
    }

    pub fn call_void_method(
        &mut self,
        invoker: i32,
        target: i32,
        name: i32,
        packed: i32,
    ) -> Result<(), Trap> {
        self.call_method(invoker, target, name, 0, packed).map(drop)
    }

    pub fn call_function(
        &mut self,
        invoker: i32,
        target: i32,
        destructors: i32,
        packed: i32,
    ) -> Result<f64, Trap> {
        self.invoke_val(invoker, target, 0, destructors, packed)
    }

    pub fn call_with_types(
        &mut self,
        target: i32,
        count: i32,
        list: i32,
        packed: i32,
    ) -> Result<i32, Trap> {
        let types = self.types(count, list)?;
        self.making(|this| this.apply(Kind::Function, [target, 0, packed], &types))
    }

    pub fn construct(
        &mut self,
        class: i32,
        count: i32,
        list: i32,
        packed: i32,
    ) -> Result<i32, Trap> {
        let types = self.types(count, list)?;
        self.making(|this| this.apply(Kind::Constructor, [class, 0, packed], &types))
    }
}

fn wide(wire: Val) -> Result<i64, Trap> {
    match wire {
        Val::I64(number) => Ok(number),
        _ => Err(TrapKind::TypeMismatch.into()),
    }
}
