//! How wasm-bindgen passes values: by number into a heap, or as `externref`s that the guest keeps
//! in a table. The methods of [`Glue`] serve typed calls, and those of [`Shim`] serve imports.

mod shim;

use runtime::raw::{Access, Heap, Typed};
use runtime::{ExternRef, Func, Trap, Val};

pub use self::shim::{Shim, shim};
use crate::convert::{FromJs, ToJs};
use crate::error::Completion;
use crate::realm::{Js, unknown_value};
use crate::scope::Layout;
use crate::value::{Cell, Id, Value};

/// What the generator found out about a module. Exports are given by position.
pub struct Glue {
    pub layout: &'static Layout,
    /// The number of `undefined` in the heap. `null`, `true` and `false` follow it.
    pub constants: u32,
    pub malloc: Option<usize>,
    pub free: Option<usize>,
    /// What reserves an entry in the table of references, and what gives one back.
    pub table_alloc: Option<usize>,
    pub table_dealloc: Option<usize>,
    /// The same for a list of entries.
    pub table_drop_slice: Option<usize>,
}

const CONSTANTS: [Value; 4] = [
    Value::Undefined,
    Value::Null,
    Value::Bool(true),
    Value::Bool(false),
];

/// One of WebAssembly's types, converted as JavaScript's API converts it.
pub trait Carrier: Sized {
    fn carry(js: &mut Js, value: Value) -> Completion<Self>;
}

impl Carrier for () {
    fn carry(_: &mut Js, _: Value) -> Completion<Self> {
        Ok(())
    }
}

impl Carrier for i32 {
    fn carry(js: &mut Js, value: Value) -> Completion<Self> {
        js.to_i32(value)
    }
}

impl Carrier for i64 {
    fn carry(js: &mut Js, value: Value) -> Completion<Self> {
        // An import that has stored an exception returns nothing.
        match value.is_nullish() {
            true => Ok(0),
            false => Ok(js.to_bigint(value)? as i64),
        }
    }
}

impl Carrier for f32 {
    fn carry(js: &mut Js, value: Value) -> Completion<Self> {
        Ok(js.to_number(value)? as f32)
    }
}

impl Carrier for f64 {
    fn carry(js: &mut Js, value: Value) -> Completion<Self> {
        js.to_number(value)
    }
}

impl Carrier for Option<ExternRef> {
    fn carry(js: &mut Js, value: Value) -> Completion<Self> {
        let id = match value {
            Value::Null => return Ok(None),
            Value::Object(id) => id,
            _ => js.store(Cell::Boxed(value))?,
        };
        Ok(Some(ExternRef::new(id.0)))
    }
}

fn carried(js: &Js, value: &Val) -> Result<Value, Trap> {
    Ok(match *value {
        Val::I32(it) => Value::Number(it.into()),
        Val::I64(it) => Value::BigInt(it.into()),
        Val::F32(it) => Value::Number(it.into()),
        Val::F64(it) => Value::Number(it),
        Val::Extern(None) => Value::Null,
        Val::Extern(Some(it)) => match js.cell_at(Id(it.key())) {
            Cell::Boxed(value) => *value,
            Cell::Free | Cell::Text(_) => return Err(unknown_value()),
            _ => Value::Object(Id(it.key())),
        },
        _ => return Err(unknown_value()),
    })
}

fn export(instance: &impl Access, position: Option<usize>) -> Result<Func, Trap> {
    let missing = || Trap::host("the module lacks an export that its glue needs");
    instance.export_at(position.ok_or_else(missing)?).try_into()
}

impl Glue {
    fn heap(&self) -> Result<Heap<i32>, Trap> {
        Ok(Heap {
            memory: self.layout.memory.ok_or_else(unknown_value)?,
            alloc: self.malloc,
            free: self.free,
            stack_pointer: None,
            word: std::marker::PhantomData,
        })
    }

    fn first_kept(&self) -> u32 {
        self.constants + CONSTANTS.len() as u32
    }

    pub fn reference(
        &self,
        instance: &mut impl Access,
        value: Value,
    ) -> Result<Option<ExternRef>, Trap> {
        self.layout.run(instance, |js| Carrier::carry(js, value))
    }

    pub fn referent(
        &self,
        instance: &mut impl Access,
        reference: Option<ExternRef>,
    ) -> Result<Value, Trap> {
        carried(&self.layout.js(instance), &reference.into())
    }

    /// The number by which the guest will own `value`.
    pub fn add(&self, instance: &mut impl Access, value: Value) -> Result<i32, Trap> {
        let Some(table) = self.layout.references else {
            let number = self.layout.run(instance, |js| js.keep(value))?;
            return Ok((self.first_kept() + number) as i32);
        };
        let index: i32 = export(instance, self.table_alloc)?.call(instance, ())?;
        let reference = self.reference(instance, value)?;
        instance.table_mut(table).set(index, reference)?;
        Ok(index)
    }

    /// A number for `value` that lasts until the typed call ends.
    pub fn lend(&self, instance: &mut impl Access, value: Value) -> Result<i32, Trap> {
        self.layout.run(instance, |js| {
            let number = js.keep(value)?;
            js.realm.lent.push(number);
            Ok((self.first_kept() + number) as i32)
        })
    }

    pub fn get(&self, instance: &mut impl Access, number: i32) -> Result<Value, Trap> {
        if let Some(table) = self.layout.references {
            let entry = instance.table(table).get(number)?;
            return carried(&self.layout.js(instance), &entry);
        }
        match (number as u32).checked_sub(self.constants) {
            None => Ok(Value::Undefined),
            Some(place @ ..4) => Ok(CONSTANTS[place as usize]),
            Some(place) => self.layout.js(instance).kept(place - 4),
        }
    }

    pub fn take(&self, instance: &mut impl Access, number: i32) -> Result<Value, Trap> {
        let value = self.get(instance, number)?;
        if self.layout.references.is_some() {
            export(instance, self.table_dealloc)?.call::<_, ()>(instance, number)?;
        } else if let Some(kept) = (number as u32).checked_sub(self.first_kept()) {
            self.layout.js(instance).release(kept)?;
        }
        Ok(value)
    }

    pub fn thrown(&self, instance: &mut impl Access, value: Value) -> Trap {
        self.layout.js(instance).thrown(value)
    }

    /// Gives the guest each item of `array`, and returns their numbers.
    pub fn add_each(&self, instance: &mut impl Access, array: Value) -> Result<Vec<i32>, Trap> {
        let items = self.layout.run(instance, |js| js.items(array))?;
        items.into_iter().map(|it| self.add(instance, it)).collect()
    }

    /// An array of the values whose numbers lie at `address`. With `owned`, it takes them.
    pub fn each(
        &self,
        instance: &mut impl Access,
        address: i32,
        len: i32,
        owned: bool,
    ) -> Result<Value, Trap> {
        let bytes = len as u32 as usize * size_of::<Value>();
        self.layout.run(instance, |js| js.check_room(bytes))?;
        let memory = instance.memory(self.heap()?.memory);
        let numbers = memory.read_vec::<i32>(address, len)?.into_iter();
        let in_heap = self.layout.references.is_none();
        let items = numbers.map(|number| match owned && in_heap {
            true => self.take(instance, number),
            false => self.get(instance, number),
        });
        let items = items.collect::<Result<Vec<_>, _>>()?;
        if owned && !in_heap {
            export(instance, self.table_drop_slice)?.call::<_, ()>(instance, (address, len))?;
        }
        self.layout.run(instance, |js| js.array(items))
    }

    /// Copies what the guest has written to a typed array back into the slice that it was made of.
    pub fn copy_back<T: FromJs + Copy>(
        &self,
        instance: &mut impl Access,
        array: Value,
        into: &mut [T],
    ) -> Result<(), Trap> {
        let items = self.layout.run(instance, |js| T::vec_from_js(js, array))?;
        (into.iter_mut().zip(items)).for_each(|(place, item)| *place = item);
        Ok(())
    }

    /// A copy of the value that an import's argument stands for.
    pub fn argument<T: FromJs>(&self, instance: &mut impl Access, it: Val) -> Result<T, Trap> {
        let value = match it {
            Val::I32(number) => self.get(instance, number)?,
            _ => carried(&self.layout.js(instance), &it)?,
        };
        self.layout.run(instance, |js| T::from_js(js, value))
    }

    /// What an import returns to give the guest a new value.
    pub fn result<R: TryFrom<Val, Error = Trap>>(
        &self,
        instance: &mut impl Access,
        it: impl ToJs,
    ) -> Result<R, Trap> {
        let value = self.layout.run(instance, |js| it.to_js(js))?;
        match R::try_from(Val::Extern(None)) {
            Ok(_) => Val::from(self.reference(instance, value)?).try_into(),
            Err(_) => Val::from(self.add(instance, value)?).try_into(),
        }
    }
}
