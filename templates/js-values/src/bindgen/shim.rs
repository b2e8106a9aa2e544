//! What a translated import calls. Each public method stands for one of the glue's own helpers.

use runtime::raw::{Access, Borrowed, Cleanup, Keeper, Typed};
use runtime::{ExternRef, Trap, TrapKind, Val, ValType};

use super::{Carrier, Glue, carried, export};
use crate::bytes::Element;
use crate::error::{Abrupt, Completion};
use crate::realm::Js;
use crate::value::{Cell, Value};

pub struct Shim<'a, H> {
    instance: Borrowed<'a, H>,
    glue: &'static Glue,
    args: Vec<Value>,
    /// The number of items that were last passed to the guest.
    vector_len: usize,
}

/// Runs one import.
///
/// wasm-bindgen keeps an `externref` in its table for as long as Rust code holds it, so only the
/// arguments are anywhere else, and garbage can be collected here.
pub fn shim<H, R: Carrier>(
    instance: &mut impl Access<Host = H>,
    glue: &'static Glue,
    args: &[Val],
    body: fn(&mut Shim<H>) -> Completion,
) -> Result<R, Trap> {
    if glue.layout.js(instance).realm.running_shims == 0 {
        glue.layout.collect_if_due(instance, args);
    }
    let js = glue.layout.js(instance);
    let args = args.iter().map(|arg| carried(&js, arg));
    let args = args.collect::<Result<_, _>>()?;
    js.realm.running_shims += 1;
    let mut shim = Shim {
        instance: instance.borrow(),
        glue,
        args,
        vector_len: 0,
    };
    let outcome = body(&mut shim);
    (glue.layout).run(&mut shim.instance, |js| R::carry(js, outcome?))
}

impl<H> Drop for Shim<'_, H> {
    fn drop(&mut self) {
        self.js().realm.running_shims -= 1;
    }
}

impl<H> Shim<'_, H> {
    pub fn js(&mut self) -> Js<'_> {
        self.glue.layout.js(&mut self.instance)
    }

    pub fn arg(&self, place: usize) -> Value {
        self.args.get(place).copied().unwrap_or(Value::Undefined)
    }

    /// Runs a `try` block. Gives whether it threw, and its value or else what it threw.
    pub fn attempt(
        &mut self,
        block: impl FnOnce(&mut Self) -> Completion,
    ) -> Completion<(bool, Value)> {
        match block(self) {
            Ok(value) => Ok((false, value)),
            Err(Abrupt::Throw(value)) => Ok((true, value)),
            Err(trap) => Err(trap),
        }
    }

    fn size(&mut self, value: Value) -> Completion<usize> {
        Ok(self.js().to_i32(value)? as u32 as usize)
    }

    pub fn get(&mut self, number: Value) -> Completion {
        let number = self.js().to_i32(number)?;
        Ok(self.glue.get(&mut self.instance, number)?)
    }

    pub fn take(&mut self, number: Value) -> Completion {
        let number = self.js().to_i32(number)?;
        Ok(self.glue.take(&mut self.instance, number)?)
    }

    pub fn add(&mut self, value: Value) -> Completion {
        let number = self.glue.add(&mut self.instance, value)?;
        Ok(Value::Number(number.into()))
    }

    pub fn is_like_none(&mut self, value: Value) -> Completion {
        Ok(Value::Bool(value.is_nullish()))
    }

    pub fn debug_string(&mut self, value: Value) -> Completion {
        let text = self.js().debug_text(value)?;
        self.js().string(text)
    }

    /// The guest's `WebAssembly.Memory`.
    pub fn memory(&mut self) -> Completion {
        self.js().create(Cell::Memory)
    }

    pub fn whole_memory(&mut self, element: Element) -> Completion {
        let mut js = self.js();
        let bytes = js.memory.as_ref().map_or(0, |memory| memory.len());
        js.memory_view(element, 0, bytes / element.size())
    }

    pub fn view(&mut self, element: Element, address: Value, len: Value) -> Completion {
        let (address, len) = (self.size(address)?, self.size(len)?);
        self.js().memory_view(element, address, len)
    }

    pub fn text(&mut self, address: Value, len: Value) -> Completion {
        let (address, len) = (self.size(address)?, self.size(len)?);
        let mut js = self.js();
        js.check_room(len)?;
        let memory = js.memory.as_ref().ok_or(TrapKind::MemoryOutOfBounds)?;
        js.string(memory.read_string(address, len)?)
    }

    /// Text that is either in memory, or interned under the number `len`.
    pub fn cached_text(&mut self, address: Value, len: Value) -> Completion {
        match self.size(address)? {
            0 => self.get(len),
            _ => self.text(address, len),
        }
    }

    pub fn values(&mut self, owned: bool, address: Value, len: Value) -> Completion {
        let (address, len) = (self.js().to_i32(address)?, self.js().to_i32(len)?);
        Ok(self.glue.each(&mut self.instance, address, len, owned)?)
    }

    pub fn vector_len(&mut self) -> Completion {
        Ok(Value::count(self.vector_len))
    }

    fn give<T: runtime::Plain>(&mut self, items: &[T]) -> Completion {
        export(&self.instance, self.glue.malloc)?;
        let heap = self.glue.heap()?;
        let mut call = heap.call(self.instance.borrow());
        let span = call.give_or_dangle(Some(items))?;
        call.finish()?;
        self.vector_len = items.len();
        Ok(Value::count(span.address as u32 as usize))
    }

    pub fn pass_text(&mut self, value: Value) -> Completion {
        let text = match value {
            Value::String(_) => self.js().to_text(value)?,
            _ => self.js().throw("TypeError", "Expected a string")?,
        };
        self.give(text.as_bytes())
    }

    pub fn pass_array(&mut self, element: Element, value: Value) -> Completion {
        // The items of a signed array keep their bits either way.
        let bytes = self.js().bytes_as(element, value)?;
        match element.size() {
            1 => self.give(&bytes),
            2 => self.give::<u16>(&bytemuck::pod_collect_to_vec(&bytes)),
            4 => self.give::<u32>(&bytemuck::pod_collect_to_vec(&bytes)),
            _ => self.give::<u64>(&bytemuck::pod_collect_to_vec(&bytes)),
        }
    }

    pub fn pass_values(&mut self, array: Value) -> Completion {
        let numbers = self.glue.add_each(&mut self.instance, array)?;
        self.give(&numbers)
    }

    pub fn call_export(&mut self, position: usize, args: &[Value]) -> Completion {
        let func = export(&self.instance, Some(position))?;
        let params = &func.ty(&self.instance)?.params;
        let js = &mut self.js();
        let args = params.iter().enumerate().map(|(place, ty)| {
            let arg = args.get(place).copied().unwrap_or(Value::Undefined);
            match ty {
                ValType::I32 => i32::carry(js, arg).map(Val::from),
                ValType::I64 => i64::carry(js, arg).map(Val::from),
                ValType::F32 => f32::carry(js, arg).map(Val::from),
                ValType::F64 => f64::carry(js, arg).map(Val::from),
                _ => Option::<ExternRef>::carry(js, arg).map(Val::from),
            }
        });
        let args = args.collect::<Completion<Vec<_>>>()?;
        let results = func.call_dynamic(&mut self.instance, &args)?;
        let mut js = self.js();
        let results = results.iter().map(|it| carried(&js, it));
        match results.collect::<Result<Vec<_>, _>>()?[..] {
            [] => Ok(Value::Undefined),
            [one] => Ok(one),
            ref several => js.array(several),
        }
    }

    pub fn table_grow(&mut self, table: u32, count: Value) -> Completion {
        let count = self.size(count)? as u64;
        let fill = Option::<ExternRef>::carry(&mut self.js(), Value::Undefined)?;
        let old = self.instance.table_mut(table).grow(count, fill)?;
        Ok(Value::count(old as usize))
    }

    pub fn table_set(&mut self, table: u32, index: Value, value: Value) -> Completion {
        let index = self.size(index)?;
        let reference = Option::<ExternRef>::carry(&mut self.js(), value)?;
        self.instance.table_mut(table).set(index, reference)?;
        Ok(Value::Undefined)
    }

    /// An object of the guest's class, which the export at `destructor` frees.
    pub fn wrap(&mut self, class: u32, destructor: usize, address: Value) -> Completion {
        let address = self.size(address)? as u64;
        let destructor = Cleanup::export(&self.instance, destructor, [address, 0])?;
        let resource = Keeper::of(&self.instance).adopt(class, address, Some(destructor));
        self.js().instance(resource)
    }

    /// Gives the guest its object back, or gives 0 if `value` is not of that class.
    pub fn unwrap(&mut self, class: u32, value: Value) -> Completion {
        let mut js = self.js();
        let Some((_, address)) = js.instance_of_guest(value).filter(|it| it.0 == class) else {
            return Ok(Value::count(0));
        };
        js.take_resource(value)
            .into_iter()
            .for_each(|it| it.release());
        Ok(Value::count(address as usize))
    }
}
