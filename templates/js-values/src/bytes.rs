//! Typed arrays, over buffers of their own or over the guest's memory.

use runtime::TrapKind;

use crate::error::Completion;
use crate::realm::Js;
use crate::value::{Cell, Id, Value};

/// What a typed array holds. Each is named as its constructor is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Element {
    Uint8Array,
    Uint8ClampedArray,
    Int8Array,
    Uint16Array,
    Int16Array,
    Uint32Array,
    Int32Array,
    BigUint64Array,
    BigInt64Array,
    Float32Array,
    Float64Array,
    DataView,
}

use Element::*;

const ELEMENTS: [(Element, &str, usize); 12] = [
    (Uint8Array, "Uint8Array", 1),
    (Uint8ClampedArray, "Uint8ClampedArray", 1),
    (Int8Array, "Int8Array", 1),
    (Uint16Array, "Uint16Array", 2),
    (Int16Array, "Int16Array", 2),
    (Uint32Array, "Uint32Array", 4),
    (Int32Array, "Int32Array", 4),
    (BigUint64Array, "BigUint64Array", 8),
    (BigInt64Array, "BigInt64Array", 8),
    (Float32Array, "Float32Array", 4),
    (Float64Array, "Float64Array", 8),
    (DataView, "DataView", 1),
];

impl Element {
    pub fn named(name: &str) -> Option<Self> {
        ELEMENTS.iter().find(|it| it.1 == name).map(|it| it.0)
    }

    pub fn name(self) -> &'static str {
        ELEMENTS[self as usize].1
    }

    pub fn size(self) -> usize {
        ELEMENTS[self as usize].2
    }

    /// The item whose little-endian bytes these start with. The rest are zeros.
    pub(crate) fn decode(self, bytes: [u8; 8]) -> Value {
        let bits = u64::from_le_bytes(bytes);
        Value::Number(match self {
            BigUint64Array => return Value::BigInt(bits.into()),
            BigInt64Array => return Value::BigInt((bits as i64).into()),
            Int8Array => (bits as i8).into(),
            Int16Array => (bits as i16).into(),
            Int32Array => (bits as i32).into(),
            Float32Array => f32::from_bits(bits as u32).into(),
            Float64Array => f64::from_bits(bits),
            _ => bits as f64,
        })
    }

    pub(crate) fn encode(self, js: &mut Js, value: Value) -> Completion<[u8; 8]> {
        Ok(u64::to_le_bytes(match self {
            BigUint64Array | BigInt64Array => js.to_bigint(value)? as u64,
            Float32Array => (js.to_number(value)? as f32).to_bits().into(),
            Float64Array => js.to_number(value)?.to_bits(),
            Uint8ClampedArray => (js.to_number(value)?.round_ties_even() as u8).into(),
            _ => js.to_i32(value)? as u64,
        }))
    }
}

#[derive(Clone, Copy)]
pub(crate) struct View {
    pub element: Element,
    pub buffer: Id,
    pub offset: usize,
    /// In items.
    pub len: usize,
}

impl View {
    pub fn bytes(self) -> usize {
        self.len * self.element.size()
    }
}

impl Js<'_> {
    /// A typed array that owns these little-endian bytes.
    pub fn typed_array(&mut self, element: Element, bytes: Vec<u8>) -> Completion {
        let len = bytes.len() / element.size();
        let buffer = self.create(Cell::Buffer(bytes))?;
        self.view(element, buffer, 0, len)
    }

    /// A typed array of `len` items that lie in the guest's memory.
    pub fn memory_view(&mut self, element: Element, address: usize, len: usize) -> Completion {
        let buffer = self.memory_buffer()?;
        self.view(element, buffer, address, len)
    }

    pub(crate) fn memory_buffer(&mut self) -> Completion {
        let id = match self.realm.memory_buffer {
            Some(id) => id,
            None => self.store(Cell::MemoryBuffer)?,
        };
        self.realm.memory_buffer = Some(id);
        Ok(Value::Object(id))
    }

    pub(crate) fn view(
        &mut self,
        element: Element,
        buffer: Value,
        offset: usize,
        len: usize,
    ) -> Completion {
        let end = len.saturating_mul(element.size()).saturating_add(offset);
        match (buffer, self.buffer_len(buffer)) {
            (Value::Object(buffer), Some(room)) if end <= room => self.create(Cell::View(View {
                element,
                buffer,
                offset,
                len,
            })),
            _ => self.throw("RangeError", "The view lies outside its buffer"),
        }
    }

    pub(crate) fn buffer_len(&self, buffer: Value) -> Option<usize> {
        match self.cell(buffer) {
            Cell::Buffer(bytes) => Some(bytes.len()),
            Cell::MemoryBuffer => self.memory.as_ref().map(|memory| memory.len()),
            _ => None,
        }
    }

    /// A typed array's or a `DataView`'s place, or all of an `ArrayBuffer` as bytes.
    pub(crate) fn as_view(&self, value: Value) -> Option<View> {
        match (value, self.cell(value)) {
            (_, &Cell::View(view)) => Some(view),
            (Value::Object(buffer), _) => Some(View {
                element: Uint8Array,
                buffer,
                offset: 0,
                len: self.buffer_len(value)?,
            }),
            _ => None,
        }
    }

    /// `at` counts bytes from the view's start.
    pub(crate) fn read(&self, view: View, at: usize, into: &mut [u8]) -> Completion<()> {
        let start = view.offset + at;
        match (self.cell_at(view.buffer), &self.memory) {
            (Cell::MemoryBuffer, Some(memory)) => memory.read(start, into)?,
            (Cell::Buffer(bytes), _) if start + into.len() <= bytes.len() => {
                into.copy_from_slice(&bytes[start..][..into.len()]);
            }
            _ => Err(TrapKind::MemoryOutOfBounds)?,
        }
        Ok(())
    }

    pub(crate) fn write(&mut self, view: View, at: usize, from: &[u8]) -> Completion<()> {
        let start = view.offset + at;
        match self.cell_mut(Value::Object(view.buffer)) {
            Some(Cell::Buffer(bytes)) if start + from.len() <= bytes.len() => {
                bytes[start..][..from.len()].copy_from_slice(from);
            }
            Some(Cell::MemoryBuffer) => {
                let memory = self.memory.as_mut().ok_or(TrapKind::MemoryOutOfBounds)?;
                memory.write(start, from)?;
            }
            _ => Err(TrapKind::MemoryOutOfBounds)?,
        }
        Ok(())
    }

    pub(crate) fn copy_of(&self, view: View) -> Completion<Vec<u8>> {
        self.check_room(view.bytes())?;
        let mut bytes = vec![0; view.bytes()];
        self.read(view, 0, &mut bytes)?;
        Ok(bytes)
    }

    /// The items of a typed array, a buffer or an array, as the bytes of an array of `element`s.
    pub fn bytes_as(&mut self, element: Element, value: Value) -> Completion<Vec<u8>> {
        let is_bytes = |it| matches!(it, Uint8Array | Uint8ClampedArray | DataView);
        let fits = |it: &View| it.element == element || is_bytes(it.element) && is_bytes(element);
        if let Some(view) = self.as_view(value).filter(fits) {
            return self.copy_of(view);
        }
        let items = self.items(value)?;
        let mut bytes = Vec::with_capacity(items.len() * element.size());
        for item in items {
            bytes.extend(&element.encode(self, item)?[..element.size()]);
        }
        Ok(bytes)
    }
}
