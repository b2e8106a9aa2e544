//! The types that cross between host and guest, and the WebAssembly values that carry them.

use std::fmt;
use std::num::NonZeroU16;

use super::c::{CType, Carrier, Prototype};
use super::names;
use crate::abi::{FuncType, ValType};

#[derive(Clone)]
pub struct Signature {
    pub params: Vec<(String, Type)>,
    pub results: Vec<Type>,
}

#[derive(Clone, PartialEq, Eq)]
pub enum Type {
    /// Crosses as it is.
    Wasm(ValType),
    Number(Number),
    Bool,
    /// A `usize`, which has the width of the guest's addresses.
    Size,
    /// Something that lies in the guest's memory, and is copied.
    Pointer(Pointer),
    /// A value that C passes.
    C(CType, Carrier),
    /// The same as [`Self::Pointer`] where what is copied is [`Plain::Declared`].
    Copies(Pointer, CType),
    /// A parameter that takes either a pointer into the guest, or data to copy there.
    Lent(CType, Mode),
    /// A parameter that the guest gets as a function pointer, until the call is over.
    Closure(Prototype),
    Status(Box<Status>),
    // The rest have no one way to cross: a function's plan says how they do.
    Char,
    /// A declared type, or `JsValue` or `ImageData`. Results and fields are owned, whatever the mode.
    Declared(String, Mode),
    Optional(Box<Type>),
    List(Box<Type>, Mode),
    Tuple(Vec<Type>),
    /// A generic type, or a tuple if it has no name. As a parameter its parts may be borrowed.
    Applied(Option<String>, Vec<Type>),
    /// Plain data: what serde can write as a parameter, and a `serde_json::Value` as a result.
    Data,
    /// A parameter that takes text or bytes alike.
    Bytes,
}

/// One number that is either a result or an error code.
#[derive(Clone, PartialEq, Eq)]
pub struct Status {
    pub value: Option<Type>,
    pub code: Type,
    /// If there are none, whatever is not negative is a success.
    pub successes: Vec<i64>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Number {
    Unsigned(u8),
    Signed(u8),
    Float(u8),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Pointer {
    pub target: Target,
    pub mode: Mode,
    /// `None` stands for the null pointer.
    pub optional: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Mode {
    /// Lent: whoever passes it also frees it.
    Shared,
    /// Lent, and copied back afterwards.
    Mutable,
    /// Given away: whoever receives it frees it.
    Owned,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Target {
    Slice(Plain),
    Str,
    CStr,
    Value(Plain),
}

/// What has the same bytes on both sides.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Plain {
    Number(Number),
    Array(Number, NonZeroU16),
    Declared,
}

impl Signature {
    /// WebAssembly's own types, with the module's names for the parameters where it has any.
    pub fn raw(ty: &FuncType, param_names: &[Option<String>]) -> Self {
        let names = names::params(param_names, ty.params.len()).into_iter();
        Self {
            params: (names.zip(ty.params.iter().copied().map(Type::Wasm))).collect(),
            results: ty.results.iter().copied().map(Type::Wasm).collect(),
        }
    }

    pub fn types(&self) -> impl Iterator<Item = &Type> + Clone {
        self.params.iter().map(|it| &it.1).chain(&self.results)
    }

    /// The result, if the caller passes an address for it before the parameters.
    pub fn result_by_address(&self) -> Option<&Type> {
        match &self.results[..] {
            [ty @ Type::C(_, Carrier::Address)] => Some(ty),
            _ => None,
        }
    }

    /// The type of a function in the guest that has this signature.
    pub fn lowered(&self, word: ValType) -> FuncType {
        let room = self.result_by_address();
        let params = room.into_iter().chain(self.params.iter().map(|it| &it.1));
        let results = self.results.iter().filter(|_| room.is_none());
        FuncType {
            params: params.flat_map(|ty| ty.lowered(word)).collect(),
            results: results.flat_map(|ty| ty.lowered(word)).collect(),
        }
    }
}

impl Type {
    pub fn optional(self) -> Self {
        Self::Optional(self.into())
    }

    pub fn pointer(target: Target, mode: Mode) -> Self {
        Self::Pointer(Pointer::to(target, mode))
    }

    pub fn as_pointer(&self) -> Option<Pointer> {
        match self {
            Self::Pointer(pointer) | Self::Copies(pointer, _) => Some(*pointer),
            _ => None,
        }
    }

    /// Whether it has a pointer as C has on `wasm32`.
    pub fn has_c_pointer(&self) -> bool {
        match self {
            Self::C(ty, _) | Self::Copies(_, ty) => ty.has_pointer(),
            Self::Lent(..) | Self::Closure(_) => true,
            Self::Status(it) => it.value.iter().chain([&it.code]).any(Self::has_c_pointer),
            _ => false,
        }
    }

    /// Whether it needs the types that a binding has for C.
    pub fn is_c(&self) -> bool {
        self.has_c_pointer() || matches!(self, Self::Status(_))
    }

    /// The values that carry it where no plan says otherwise.
    pub fn lowered(&self, word: ValType) -> Vec<ValType> {
        match *self {
            Self::Wasm(ty) => vec![ty],
            Self::Number(Number::Float(32)) => vec![ValType::F32],
            Self::Number(Number::Float(_)) => vec![ValType::F64],
            Self::Number(Number::Signed(64) | Number::Unsigned(64)) => vec![ValType::I64],
            Self::Number(_) | Self::Bool => vec![ValType::I32],
            Self::C(_, Carrier::Direct(ty)) => vec![ty],
            Self::Size | Self::C(_, Carrier::Address) | Self::Lent(..) | Self::Closure(_) => {
                vec![word]
            }
            Self::Pointer(pointer) | Self::Copies(pointer, _) => {
                vec![word; 1 + usize::from(pointer.has_length())]
            }
            Self::Status(ref status) => status.code.lowered(word),
            _ => unreachable!("only a plan can say"),
        }
    }
}

impl Number {
    pub fn bits(self) -> u8 {
        let (Self::Unsigned(bits) | Self::Signed(bits) | Self::Float(bits)) = self;
        bits
    }

    pub fn all() -> impl Iterator<Item = Self> {
        let integers = [8, 16, 32, 64].map(|bits| [Self::Unsigned(bits), Self::Signed(bits)]);
        (integers.into_iter().flatten()).chain([Self::Float(32), Self::Float(64)])
    }
}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unsigned(bits) => write!(f, "u{bits}"),
            Self::Signed(bits) => write!(f, "i{bits}"),
            Self::Float(bits) => write!(f, "f{bits}"),
        }
    }
}

impl Pointer {
    pub fn to(target: Target, mode: Mode) -> Self {
        Self {
            target,
            mode,
            optional: false,
        }
    }

    /// Whether a length follows the address.
    pub fn has_length(self) -> bool {
        matches!(self.target, Target::Slice(_) | Target::Str)
    }
}
