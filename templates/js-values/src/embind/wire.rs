//! How each registered type crosses: as one WebAssembly value, its wire.
//!
//! Text is the address of its length, which its units follow. A value object is the address of one
//! that the receiver destroys, except as an argument of the guest's.

use runtime::{Trap, TrapKind, Val};

use super::registry::{Encoding, Integer, Record, Type};
use super::{Embind, Ownership, Temporary, address, word};
use crate::bytes::Element;
use crate::error::{Completion, deeper, unsupported};
use crate::value::Value;

const LENGTH_BYTES: u32 = 4;

/// By Embind's numbers for them.
const ELEMENTS: [Element; 10] = [
    Element::Int8Array,
    Element::Uint8Array,
    Element::Int16Array,
    Element::Uint16Array,
    Element::Int32Array,
    Element::Uint32Array,
    Element::Float32Array,
    Element::Float64Array,
    Element::BigInt64Array,
    Element::BigUint64Array,
];

type Lowered = (Val, Option<Temporary>);

impl Encoding {
    fn unit_bytes(self) -> usize {
        match self {
            Self::Utf8 | Self::Bytes => 1,
            Self::Utf16 => 2,
            Self::Utf32 => 4,
        }
    }
}

impl Integer {
    fn wire(self, number: i128) -> Val {
        match self.bits {
            64 => Val::I64(number as i64),
            _ => Val::I32(self.of(number as u64) as i32),
        }
    }

    fn number(self, wire: Val) -> Result<i128, Trap> {
        match wire {
            Val::I32(bits) => Ok(self.of(bits as u64)),
            Val::I64(bits) => Ok(self.of(bits as u64)),
            _ => Err(TrapKind::TypeMismatch.into()),
        }
    }
}

impl<H> Embind<'_, H> {
    pub(super) fn lower(&mut self, ty: Type, value: Value, depth: usize) -> Completion<Lowered> {
        let wire = match ty {
            Type::Void => word(0),
            Type::Bool => word(self.js().truthy(value).into()),
            Type::Integer(integer) => integer.wire(self.integer(value)?),
            Type::Float { is_double: true } => Val::F64(self.js().to_number(value)?),
            Type::Float { is_double: false } => Val::F32(self.js().to_number(value)? as f32),
            Type::Enum(place) => self.lower_case(place, value)?,
            Type::Val | Type::Optional(_) => Val::I32(self.handle(value)?),
            Type::View(_) => return unsupported("passing a memory view to C++"),
            Type::Text(encoding) => return self.lower_text(encoding, value),
            Type::Record(place) => {
                let registry = self.registry();
                return self.lower_record(&registry.records[place], value, deeper(depth)?);
            }
            Type::Pointer(_) if value.is_nullish() => word(0),
            Type::Object(class) | Type::Pointer(class) => word(self.object_as(class, value)?),
            Type::Smart(place) => return self.lower_smart(place, value),
        };
        Ok((wire, None))
    }

    /// `ownership` is that of an object that comes by value or by reference.
    pub(super) fn lift(
        &mut self,
        ty: Type,
        wire: Val,
        ownership: Ownership,
        depth: usize,
    ) -> Completion {
        Ok(match (ty, wire) {
            (Type::Void, _) => Value::Undefined,
            (Type::Bool, wire) => Value::Bool(address(wire)? as u8 != 0),
            (Type::Integer(it), wire) if it.bits == 64 => Value::BigInt(it.number(wire)?),
            (Type::Integer(it), wire) => Value::Number(it.number(wire)? as f64),
            (Type::Float { .. }, Val::F32(number)) => Value::Number(number.into()),
            (Type::Float { .. }, Val::F64(number)) => Value::Number(number),
            (Type::Float { .. }, _) => Err(TrapKind::TypeMismatch)?,
            (Type::Enum(place), wire) => {
                let number = self.state().registry.enums[place].integer.number(wire)?;
                self.js().case(number as i64)
            }
            (Type::Val | Type::Optional(_), wire) => self.take_handle(address(wire)? as i32)?,
            (Type::View(element), wire) => self.view(element, address(wire)?)?,
            (Type::Text(encoding), wire) => {
                let address = address(wire)?;
                let text = self.lift_text(encoding, address);
                self.finish(text, [Temporary::Block(address)])?
            }
            (Type::Record(place), wire) => {
                let (registry, address) = (self.registry(), address(wire)?);
                let record = &registry.records[place];
                let value = self.lift_record(record, address, deeper(depth)?);
                let own = Temporary::Object(address, record.destructor);
                self.finish(value, [own])?
            }
            (Type::Object(class), wire) => self.lift_object(class, address(wire)?, ownership)?,
            (Type::Pointer(class), wire) => {
                self.lift_object(class, address(wire)?, ownership.of_pointer())?
            }
            (Type::Smart(place), wire) => self.lift_smart(place, address(wire)?, ownership)?,
        })
    }

    /// Reads a value from the eight bytes in which `val` passes each argument.
    pub(super) fn lift_packed(&mut self, ty: Type, at: u32) -> Completion {
        let wire = match ty {
            Type::View(_) => word(at),
            Type::Float { is_double: true } => Val::F64(self.memory().load(at)?),
            Type::Float { is_double: false } => Val::F32(self.memory().load(at)?),
            _ if self.is_wide(ty) => Val::I64(self.memory().load(at)?),
            _ => word(self.memory().load(at)?),
        };
        self.lift(ty, wire, Ownership::Copied, 0)
    }

    fn integer_of(&mut self, ty: Type) -> Option<Integer> {
        match ty {
            Type::Integer(integer) => Some(integer),
            Type::Enum(place) => Some(self.state().registry.enums[place].integer),
            _ => None,
        }
    }

    pub(super) fn is_wide(&mut self, ty: Type) -> bool {
        self.integer_of(ty).is_some_and(|it| it.bits == 64)
    }

    /// A wire as an `f64`, which is how `val` takes any.
    pub(super) fn widened(&mut self, ty: Type, wire: Val) -> Result<f64, Trap> {
        Ok(match (self.integer_of(ty), wire) {
            (Some(integer), wire) => integer.number(wire)? as f64,
            (_, Val::F32(number)) => number.into(),
            (_, Val::F64(number)) => number,
            (_, wire) => address(wire)?.into(),
        })
    }

    pub(super) fn narrowed(&mut self, ty: Type, wire: f64) -> Val {
        match (self.integer_of(ty), ty) {
            (Some(integer), _) => integer.wire(wire as i128),
            (_, Type::Float { .. }) => Val::F64(wire),
            _ => word(wire as u32),
        }
    }

    fn integer(&mut self, value: Value) -> Completion<i128> {
        match value {
            Value::BigInt(number) => Ok(number),
            _ => Ok(self.js().to_number(value)? as i128),
        }
    }

    /// A case is its number. JavaScript may also have it as its name, or as `{ value }`.
    fn lower_case(&mut self, place: usize, value: Value) -> Completion<Val> {
        let registry = self.registry();
        let (integer, cases) = (registry.enums[place].integer, &registry.enums[place].cases);
        let mut js = self.js();
        let number = match value {
            Value::Object(_) => js.property(value, "value")?,
            Value::String(name) => match cases.iter().find(|it| it.0 == js.text(name)) {
                Some(case) => js.case(case.1),
                None => js.throw("TypeError", "The enum has no case of this name")?,
            },
            _ => value,
        };
        Ok(integer.wire(self.integer(number)?))
    }

    /// From the address of its length and of its items.
    fn view(&mut self, element: Option<u32>, at: u32) -> Completion {
        let element = match element.map(|it| ELEMENTS.get(it as usize)) {
            Some(Some(&element)) => element,
            Some(None) => return unsupported("a memory view of an unknown type"),
            None => Element::Uint8ClampedArray,
        };
        let [len, start]: [u32; 2] = self.memory().load(at)?;
        self.js().memory_view(element, start as usize, len as usize)
    }

    fn lower_text(&mut self, encoding: Encoding, value: Value) -> Completion<Lowered> {
        let mut js = self.js();
        let bytes = match (value, encoding) {
            (Value::String(it), Encoding::Utf8) => js.text(it).as_bytes().to_vec(),
            (Value::String(it), Encoding::Utf16) => js
                .text(it)
                .encode_utf16()
                .flat_map(u16::to_le_bytes)
                .collect(),
            (Value::String(it), Encoding::Utf32) => js
                .text(it)
                .chars()
                .flat_map(|it| u32::from(it).to_le_bytes())
                .collect(),
            (Value::String(it), Encoding::Bytes) => {
                match js.text(it).chars().map(u8::try_from).collect() {
                    Ok(bytes) => bytes,
                    Err(_) => js.throw("TypeError", "The string has characters beyond 8 bits")?,
                }
            }
            _ => match js.as_view(value).filter(|it| it.element.size() == 1) {
                Some(view) if encoding.unit_bytes() == 1 => js.copy_of(view)?,
                _ => js.throw(
                    "TypeError",
                    "Only text or bytes can be passed as a C++ string",
                )?,
            },
        };
        let unit = encoding.unit_bytes();
        let start = self.allocate(LENGTH_BYTES as usize + bytes.len() + unit)?;
        let (mut memory, units) = (self.memory(), u64::from(start) + u64::from(LENGTH_BYTES));
        memory.store(start, (bytes.len() / unit) as u32)?;
        memory.write(units, &bytes)?;
        memory.write(units + bytes.len() as u64, &[0u8; 4][..unit])?;
        Ok((word(start), Some(Temporary::Block(start))))
    }

    /// What is not Unicode becomes U+FFFD.
    fn lift_text(&mut self, encoding: Encoding, start: u32) -> Completion {
        let len: u32 = self.memory().load(start)?;
        self.js().check_room(len as usize * encoding.unit_bytes())?;
        let (memory, units) = (self.memory(), u64::from(start) + u64::from(LENGTH_BYTES));
        let text = match encoding {
            Encoding::Bytes => {
                let bytes = memory.read_vec(units, len)?;
                return self.js().typed_array(Element::Uint8Array, bytes);
            }
            Encoding::Utf8 => String::from_utf8(memory.read_vec(units, len)?)
                .unwrap_or_else(|it| String::from_utf8_lossy(it.as_bytes()).into_owned()),
            Encoding::Utf16 => String::from_utf16_lossy(&memory.read_vec(units, len)?),
            Encoding::Utf32 => (memory.read_vec(units, len)?.into_iter())
                .map(|it| char::from_u32(it).unwrap_or(char::REPLACEMENT_CHARACTER))
                .collect(),
        };
        self.js().string(text)
    }

    fn lower_record(&mut self, record: &Record, value: Value, depth: usize) -> Completion<Lowered> {
        if record.is_array && self.js().length(value) != Some(record.fields.len()) {
            let message = format!(
                "{} must be an array of {}",
                record.name,
                record.fields.len()
            );
            return self.js().throw("TypeError", &message);
        }
        let address = self.address_from(record.constructor, &[])?;
        let own = Temporary::Object(address, record.destructor);
        match self.fill(record, address, value, depth) {
            Ok(()) => Ok((word(address), Some(own))),
            Err(abrupt) => self.finish(Err(abrupt), [own]),
        }
    }

    fn fill(
        &mut self,
        record: &Record,
        address: u32,
        value: Value,
        depth: usize,
    ) -> Completion<()> {
        for (place, field) in record.fields.iter().enumerate() {
            let (ty, mut js) = (self.ty(field.setter.ty)?, self.js());
            let item = match record.is_array {
                true => js.item(value, place)?,
                false if value.is_nullish() => Value::Undefined,
                false => js.property(value, &field.name)?,
            };
            let may_be_absent = matches!(
                ty,
                Type::Val | Type::Optional(_) | Type::Pointer(_) | Type::Smart(_)
            );
            if matches!(item, Value::Undefined) && !may_be_absent {
                return js.throw(
                    "TypeError",
                    &format!("The field {:?} is missing", field.name),
                );
            }
            let (wire, temporary) = self.lower(ty, item, depth)?;
            let args = [word(field.setter.context), word(address), wire];
            let outcome = self.call_pointer(field.setter.function, &args, Type::Void);
            self.finish(outcome.map_err(Into::into), temporary)?;
        }
        Ok(())
    }

    fn lift_record(&mut self, record: &Record, address: u32, depth: usize) -> Completion {
        let mut fields = Vec::with_capacity(record.fields.len());
        for field in &record.fields {
            let args = [word(field.getter.context), word(address)];
            let ty = self.ty(field.getter.ty)?;
            let wire = self.call_pointer(field.getter.function, &args, ty)?;
            fields.push((
                field.name.as_str(),
                self.lift(ty, wire, Ownership::Copied, depth)?,
            ));
        }
        match record.is_array {
            true => self
                .js()
                .array(Vec::from_iter(fields.iter().map(|it| it.1))),
            false => self.js().object(&fields),
        }
    }
}
