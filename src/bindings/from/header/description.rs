//! What clang says that a header declares, in C's own names. Vendored crates store this.

use serde::{Deserialize, Serialize};

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Header {
    pub(super) functions: Vec<Function>,
    pub(super) variables: Vec<Named<Ty>>,
    pub(super) constants: Vec<Named<Value>>,
    pub(super) aliases: Vec<Named<Ty>>,
    pub(super) definitions: Vec<Named<Definition>>,
    /// Each with the reason.
    pub(super) unbound: Vec<(String, String)>,
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Named<T> {
    pub name: String,
    pub docs: String,
    pub it: T,
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Function {
    pub name: String,
    pub docs: String,
    /// What the linker calls it.
    pub symbol: String,
    pub linkage: Linkage,
    pub params: Vec<Option<String>>,
    pub prototype: Prototype,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub(super) enum Linkage {
    /// With the name that an attribute gives it as an export or an import.
    External(Option<String>),
    /// The header defines it for itself.
    Static,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) enum Ty {
    Void,
    Bool,
    /// Neither `signed` nor `unsigned`.
    Char,
    /// The same under `-funsigned-char`.
    UnsignedChar,
    Signed(u8),
    Unsigned(u8),
    Float(u8),
    /// By its place in the definitions.
    Defined(usize),
    /// A flexible array has no length.
    Array(Box<Ty>, Option<u64>),
    Pointer {
        to: Box<Ty>,
        is_const: bool,
    },
    Function(Box<Prototype>),
    /// So many bytes of a kind that Rust lacks, such as `long double`.
    Foreign(u64),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Prototype {
    pub params: Vec<Ty>,
    pub result: Ty,
    pub is_variadic: bool,
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) enum Definition {
    /// The members of an anonymous member count as its own.
    Record {
        size: u64,
        members: Vec<Named<Member>>,
    },
    /// The values are sign-extended.
    Enum { number: Ty, cases: Vec<Named<u64>> },
    /// A C++ class that is more than its members has a size all the same.
    Opaque { size: u64 },
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Member {
    pub ty: Ty,
    pub first_bit: u64,
    /// Of a bit-field.
    pub width: Option<u64>,
    pub is_in_union: bool,
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Value {
    pub ty: Ty,
    pub bytes: Vec<u8>,
}

impl Function {
    /// What a module calls it.
    pub fn wasm_name(&self) -> String {
        match &self.linkage {
            Linkage::External(name) => name.as_ref().unwrap_or(&self.symbol).clone(),
            Linkage::Static => format!("{}.inline", self.name),
        }
    }
}

impl Ty {
    pub fn is_char(&self) -> bool {
        matches!(self, Self::Char | Self::UnsignedChar)
    }

    fn holds_function(&self) -> bool {
        match self {
            Self::Function(_) => true,
            Self::Array(inner, _) | Self::Pointer { to: inner, .. } => inner.holds_function(),
            _ => false,
        }
    }
}

impl Header {
    /// Whether the host has any way to hand the guest a function pointer.
    pub fn takes_function_pointers(&self) -> bool {
        let members = self.definitions.iter().flat_map(|it| match &it.it {
            Definition::Record { members, .. } => &members[..],
            _ => &[],
        });
        (self.functions.iter().flat_map(|it| &it.prototype.params))
            .chain(self.variables.iter().map(|it| &it.it))
            .chain(members.map(|it| &it.it.ty))
            .any(Ty::holds_function)
    }

    /// What a module built from source exports if it defines them, and else may import.
    pub fn function_symbols(&self) -> impl Iterator<Item = String> {
        self.functions.iter().map(|it| match it.linkage {
            Linkage::External(_) => it.symbol.clone(),
            Linkage::Static => it.wasm_name(),
        })
    }

    pub fn variable_symbols(&self) -> impl Iterator<Item = String> {
        self.variables.iter().map(|it| it.name.clone())
    }

    /// Code that gives each of the header's static functions a symbol, once it is included.
    pub fn symbols_for_statics(&self) -> String {
        let statics = (self.functions.iter()).filter(|it| it.linkage == Linkage::Static);
        String::from_iter(statics.map(|it| {
            let (name, symbol, own) = (&it.name, it.wasm_name(), &it.symbol);
            format!(
                "extern __typeof__({name}) wasm_native_{name} __asm__(\"{symbol}\") \
                 __attribute__((alias(\"{own}\")));\n"
            )
        }))
    }
}
