//! C's types as a guest lays them out, and the items that a header gives a binding.

use super::Number;
use crate::abi::ValType;

/// The bytes of a pointer.
pub const POINTER_BYTES: u64 = 4;

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum CType {
    Void,
    /// What a `const char *` parameter points to.
    Text,
    /// Only where it is no part of memory, in which it may hold any byte.
    Bool,
    Number(Number),
    /// A [`Definition`] by its name.
    Named(String),
    Array(Box<CType>, u64),
    Ptr(Box<CType>),
    FnPtr(Box<Prototype>),
}

/// Each of its types is carried by one WebAssembly value.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Prototype {
    pub params: Vec<CType>,
    pub result: Option<CType>,
}

/// How C passes a value.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Carrier {
    Direct(ValType),
    /// The address of a copy. For a result, the caller passes that first.
    Address,
}

impl CType {
    pub fn ptr(self) -> Self {
        Self::Ptr(self.into())
    }

    pub fn has_pointer(&self) -> bool {
        match self {
            Self::Array(item, _) => item.has_pointer(),
            _ => matches!(self, Self::Ptr(_) | Self::FnPtr(_)),
        }
    }
}

#[derive(Default)]
pub struct Items {
    pub definitions: Vec<Definition>,
    pub constants: Vec<Constant>,
}

/// Every `docs` is the header's own text, which the renderer escapes.
pub struct Definition {
    pub name: String,
    pub title: String,
    pub docs: String,
    pub kind: Kind,
}

pub enum Kind {
    Record(Record),
    /// With the constants that name its values.
    Enum(Number, Vec<String>),
    Opaque,
    Alias(CType),
}

/// A struct or a union.
pub struct Record {
    pub size: u64,
    /// The most that keeps every field at its offset.
    pub align: u64,
    /// Whether some field would be aligned further.
    pub is_packed: bool,
    /// The fields among them ascend by offset.
    pub members: Vec<Member>,
    pub carrier: Option<Carrier>,
}

pub struct Member {
    pub name: String,
    /// What the header calls it.
    pub key: String,
    pub docs: String,
    pub ty: CType,
    pub place: Place,
}

#[derive(Clone, Copy)]
pub enum Place {
    Field {
        offset: u64,
        size: u64,
        align: u64,
    },
    /// It shares its bytes, so it has methods in place of a field.
    Overlaid {
        offset: u64,
    },
    Bits {
        first: u64,
        width: u64,
    },
}

pub struct Constant {
    pub name: String,
    pub title: String,
    pub docs: String,
    pub value: Literal,
}

pub enum Literal {
    /// Of a number, a `bool`, an enum or a pointer.
    Integer(CType, i128),
    Float(Number, f64),
    /// Without its closing zero.
    Text(Vec<u8>),
}
