//! Values, and the cells that hold those that have an identity or a size.

use indexmap::IndexMap;
use runtime::raw::Resource;

use crate::bytes::View;
use crate::library::Native;

/// It means something only to its own instance, and only until that next collects garbage.
#[derive(Clone, Copy, Debug)]
pub enum Value {
    Undefined,
    Null,
    Bool(bool),
    Number(f64),
    BigInt(i128),
    String(Text),
    /// Symbols with the same description are the same.
    Symbol(Text),
    Object(Id),
    /// A built-in function or namespace.
    Native(&'static Native),
}

#[derive(Clone, Copy, Debug)]
pub enum Text {
    Literal(&'static str),
    Stored(Id),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Id(pub(crate) u32);

impl Value {
    pub const fn literal(text: &'static str) -> Self {
        Self::String(Text::Literal(text))
    }

    pub fn is_nullish(self) -> bool {
        matches!(self, Self::Undefined | Self::Null)
    }

    pub(crate) fn count(count: usize) -> Self {
        Self::Number(count as f64)
    }

    pub(crate) fn id(self) -> Option<Id> {
        match self {
            Self::String(Text::Stored(id)) | Self::Symbol(Text::Stored(id)) | Self::Object(id) => {
                Some(id)
            }
            _ => None,
        }
    }
}

pub(crate) type Properties = IndexMap<Box<str>, Value>;

#[derive(Clone)]
pub(crate) enum Cell {
    Free,
    Text(Box<str>),
    /// A value without a cell of its own, for an `externref` to name.
    Boxed(Value),
    /// The name of its constructor, such as `Object` or `TypeError`, and its properties.
    Object(&'static str, Box<Properties>),
    Array(Vec<Value>),
    Map(Box<IndexMap<Key, (Value, Value)>>),
    Set(Box<IndexMap<Key, (Value, Value)>>),
    /// What it has yet to give, last first.
    Iterator(Vec<Value>),
    Date(f64),
    Buffer(Vec<u8>),
    /// The guest's `WebAssembly.Memory`, and its `buffer`.
    Memory,
    MemoryBuffer,
    View(View),
    /// An object of one of the guest's classes.
    Instance(Box<Resource>),
}

/// What a `Map` or a `Set` compares.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) enum Key {
    Constant(Option<Option<bool>>),
    Number(u64),
    BigInt(i128),
    String(Box<str>),
    Symbol(Box<str>),
    Object(Id),
    Native(usize),
}

/// Sizes are estimates, which allow for the room that containers keep to grow into.
pub(crate) const CELL_BYTES: usize = 2 * size_of::<Cell>() + 32;
pub(crate) const ITEM_BYTES: usize = 2 * size_of::<Value>();
pub(crate) const ENTRY_BYTES: usize = 4 * ITEM_BYTES;

impl Key {
    pub fn bytes(&self) -> usize {
        match self {
            Self::String(text) | Self::Symbol(text) => ENTRY_BYTES + text.len(),
            _ => ENTRY_BYTES,
        }
    }
}

impl Cell {
    pub fn bytes(&self) -> usize {
        let contents = match self {
            Self::Text(text) => text.len(),
            Self::Object(_, all) => all.keys().map(|key| ENTRY_BYTES + key.len()).sum(),
            Self::Array(items) | Self::Iterator(items) => items.len() * ITEM_BYTES,
            Self::Map(entries) | Self::Set(entries) => entries.keys().map(Key::bytes).sum(),
            Self::Buffer(bytes) => bytes.len(),
            _ => 0,
        };
        CELL_BYTES + contents
    }

    pub fn each_child(&self, mut visit: impl FnMut(Value)) {
        match self {
            Self::Boxed(value) => visit(*value),
            Self::Object(_, properties) => properties.values().copied().for_each(visit),
            Self::Array(items) | Self::Iterator(items) => items.iter().copied().for_each(visit),
            Self::Map(entries) | Self::Set(entries) => {
                (entries.values().flat_map(|it| [it.0, it.1])).for_each(visit);
            }
            Self::View(view) => visit(Value::Object(view.buffer)),
            _ => {}
        }
    }
}
