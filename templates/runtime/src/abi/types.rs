//! WebAssembly's types, in a form that holds across modules.

use std::fmt;

/// Identifies a function type by its structure, so that it is the same in every module.
///
/// It is a hash. The compiler refuses a module, and a store a second module, in which one id
/// would stand for two types.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct TypeId {
    pub(crate) bits: u64,
}
wire!('a, struct TypeId { bits });

/// The type of a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ValType {
    /// A 32-bit integer.
    I32,
    /// A 64-bit integer.
    I64,
    /// A 32-bit float.
    F32,
    /// A 64-bit float.
    F64,
    /// A 128-bit vector.
    V128,
    /// A reference.
    Ref(RefType),
}
wire!('a, enum ValType { 0 = I32, 1 = I64, 2 = F32, 3 = F64, 4 = V128, 5 = Ref(ty) });

/// The type of a reference.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct RefType {
    /// Whether it may be null.
    pub nullable: bool,
    /// What it refers to.
    pub heap: HeapType,
}
wire!('a, struct RefType { nullable, heap });

/// What a reference refers to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum HeapType {
    /// Any function.
    Func,
    /// A function of one type.
    TypedFunc(TypeId),
    /// A value of the host's.
    Extern,
    /// An exception.
    Exn,
    /// No exception at all: only null has this type.
    NoExn,
}
wire!('a, enum HeapType { 0 = Func, 1 = TypedFunc(id), 2 = Extern, 3 = Exn, 4 = NoExn });

impl RefType {
    /// `funcref`.
    pub const FUNC: Self = Self::nullable(HeapType::Func);
    /// `externref`.
    pub const EXTERN: Self = Self::nullable(HeapType::Extern);
    /// `exnref`.
    pub const EXN: Self = Self::nullable(HeapType::Exn);

    /// A reference to `heap`, or null.
    pub const fn nullable(heap: HeapType) -> Self {
        Self {
            nullable: true,
            heap,
        }
    }

    /// A reference to `heap` that is never null.
    pub const fn non_null(heap: HeapType) -> Self {
        Self {
            nullable: false,
            heap,
        }
    }

    /// The most general type of the same kind: `FUNC`, `EXTERN` or `EXN`.
    pub fn top(self) -> Self {
        match self.heap {
            HeapType::Func | HeapType::TypedFunc(_) => Self::FUNC,
            HeapType::Extern => Self::EXTERN,
            HeapType::Exn | HeapType::NoExn => Self::EXN,
        }
    }
}

impl ValType {
    pub(crate) fn is_subtype_of(self, other: Self) -> bool {
        match (self, other) {
            (Self::Ref(narrow), Self::Ref(wide)) => {
                (wide.nullable || !narrow.nullable)
                    && (narrow.heap == wide.heap || narrow.top().heap == wide.heap)
            }
            _ => self == other,
        }
    }
}

/// The type of a function, or the values of an exception.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct FuncType {
    /// What it takes.
    pub params: Vec<ValType>,
    /// What it returns.
    pub results: Vec<ValType>,
}
wire!('a, struct FuncType { params, results });

/// The type of a memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct MemoryType {
    /// The initial size, in pages.
    pub minimum: u64,
    /// The size that it cannot grow past, in pages.
    pub maximum: Option<u64>,
    /// Whether addresses have 64 bits.
    pub is_64: bool,
    /// Whether several threads may use it at once.
    pub shared: bool,
    /// 16 for the usual pages of 64 KiB, or 0 for pages of one byte.
    pub page_size_log2: u32,
}
wire!('a, struct MemoryType { minimum, maximum, is_64, shared, page_size_log2 });

impl MemoryType {
    /// An unshared memory with 32-bit addresses and pages of 64 KiB.
    pub const fn new(minimum: u64, maximum: Option<u64>) -> Self {
        Self {
            minimum,
            maximum,
            is_64: false,
            shared: false,
            page_size_log2: 16,
        }
    }

    pub(crate) fn bytes(&self, pages: u64) -> u64 {
        pages.saturating_mul(1 << self.page_size_log2)
    }

    pub(crate) fn maximum_bytes(&self) -> u64 {
        let addressable = match self.is_64 {
            true => u64::MAX,
            // The size in pages must fit 32 bits too.
            false => self.bytes(u32::MAX.into()).min(1 << 32),
        };
        self.maximum
            .map_or(addressable, |pages| self.bytes(pages).min(addressable))
    }

    /// Whether its end always falls on a boundary of the system's pages.
    pub(crate) fn can_be_guarded(&self) -> bool {
        self.page_size_log2 == 16
    }
}

/// The type of a table.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct TableType {
    /// The type of its entries.
    pub element: RefType,
    /// The initial number of entries.
    pub minimum: u64,
    /// The number of entries that it cannot grow past.
    pub maximum: Option<u64>,
    /// Whether indices have 64 bits.
    pub is_64: bool,
}
wire!('a, struct TableType { element, minimum, maximum, is_64 });

impl TableType {
    /// A table with 32-bit indices.
    pub const fn new(element: RefType, minimum: u64, maximum: Option<u64>) -> Self {
        Self {
            element,
            minimum,
            maximum,
            is_64: false,
        }
    }
}

/// The type of a global.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct GlobalType {
    /// The type of its value.
    pub content: ValType,
    /// Whether it can be set.
    pub mutable: bool,
}
wire!('a, struct GlobalType { content, mutable });

impl GlobalType {
    /// A global that cannot be set.
    pub const fn constant(content: ValType) -> Self {
        Self {
            content,
            mutable: false,
        }
    }

    /// A global that can be set.
    pub const fn mutable(content: ValType) -> Self {
        Self {
            content,
            mutable: true,
        }
    }
}

/// The type of an import or an export.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ExternType {
    /// A function.
    Func(FuncType),
    /// A table.
    Table(TableType),
    /// A memory.
    Memory(MemoryType),
    /// A global.
    Global(GlobalType),
    /// A kind of exception.
    Tag(FuncType),
}
wire!('a, enum ExternType {
    0 = Func(ty), 1 = Table(ty), 2 = Memory(ty), 3 = Global(ty), 4 = Tag(ty)
});

impl fmt::Display for ValType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::I32 => "i32",
            Self::I64 => "i64",
            Self::F32 => "f32",
            Self::F64 => "f64",
            Self::V128 => "v128",
            Self::Ref(ty) => return ty.fmt(f),
        })
    }
}

impl fmt::Display for RefType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let null = if self.nullable { "null " } else { "" };
        let heap = match self.heap {
            HeapType::Func => "func",
            HeapType::Extern => "extern",
            HeapType::Exn => "exn",
            HeapType::NoExn => "noexn",
            HeapType::TypedFunc(id) => return write!(f, "(ref {null}func#{:016x})", id.bits),
        };
        match *self == self.top() {
            true => write!(f, "{heap}ref"),
            false => write!(f, "(ref {null}{heap})"),
        }
    }
}

impl fmt::Display for FuncType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fn list(f: &mut fmt::Formatter<'_>, types: &[ValType]) -> fmt::Result {
            f.write_str("(")?;
            for (position, ty) in types.iter().enumerate() {
                write!(f, "{}{ty}", if position == 0 { "" } else { ", " })?;
            }
            f.write_str(")")
        }
        list(f, &self.params)?;
        match self.results[..] {
            [] => Ok(()),
            [only] => write!(f, " -> {only}"),
            _ => f.write_str(" -> ").and_then(|()| list(f, &self.results)),
        }
    }
}

impl fmt::Display for ExternType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let sizes = |f: &mut fmt::Formatter<'_>, is_64, minimum, maximum: Option<u64>| {
            write!(f, "{} {minimum}..", if is_64 { "64" } else { "" })?;
            maximum.map_or(Ok(()), |maximum| write!(f, "={maximum}"))
        };
        match self {
            Self::Func(ty) => write!(f, "func{ty}"),
            Self::Tag(ty) => write!(f, "tag{ty}"),
            Self::Global(ty) => {
                write!(
                    f,
                    "global {}{}",
                    if ty.mutable { "mut " } else { "" },
                    ty.content
                )
            }
            Self::Table(ty) => {
                f.write_str("table")?;
                sizes(f, ty.is_64, ty.minimum, ty.maximum)?;
                write!(f, " of {}", ty.element)
            }
            Self::Memory(ty) => {
                f.write_str(if ty.shared { "shared memory" } else { "memory" })?;
                sizes(f, ty.is_64, ty.minimum, ty.maximum)?;
                f.write_str(if ty.page_size_log2 == 0 {
                    " bytes"
                } else {
                    " pages"
                })
            }
        }
    }
}
