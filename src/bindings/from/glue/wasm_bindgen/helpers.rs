//! The functions that wasm-bindgen puts in every glue, under names that are the same everywhere.

use crate::bindings::model::Number;

#[derive(Clone, Copy, PartialEq)]
pub enum Helper {
    /// Of a value that is known by its number.
    Get,
    Take,
    Add,
    Lend,
    IsLikeNone,
    DebugString,
    /// It throws for an argument that Rust's types rule out.
    Assert,
    HandleError,
    LogError,
    /// All of the memory, as a typed array or a `DataView`.
    Memory(View),
    Read(Content),
    /// Reads text that may be interned.
    ReadCached,
    /// Reads values and leaves them with the guest.
    Peek,
    Pass(Content),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Content {
    Text,
    Numbers(View),
    Values,
}

/// A typed array's constructor, its short name in helpers, and its items.
#[derive(Clone, Copy, PartialEq)]
pub struct View(pub &'static str, &'static str, pub Number);

const VIEWS: [View; 12] = [
    View("Uint8Array", "U8", Number::Unsigned(8)),
    View("Uint8ClampedArray", "", Number::Unsigned(8)),
    View("Int8Array", "I8", Number::Signed(8)),
    View("Uint16Array", "U16", Number::Unsigned(16)),
    View("Int16Array", "I16", Number::Signed(16)),
    View("Uint32Array", "U32", Number::Unsigned(32)),
    View("Int32Array", "I32", Number::Signed(32)),
    View("BigUint64Array", "U64", Number::Unsigned(64)),
    View("BigInt64Array", "I64", Number::Signed(64)),
    View("Float32Array", "F32", Number::Float(32)),
    View("Float64Array", "F64", Number::Float(64)),
    View("DataView", "", Number::Unsigned(8)),
];

impl View {
    pub fn named(name: &str) -> Option<Self> {
        VIEWS.into_iter().find(|it| it.0 == name)
    }

    /// From `Int32`, as `DataView`'s methods and older helpers spell it.
    pub fn of_item(item: &str) -> Option<Self> {
        (Self::named(item).or_else(|| Self::named(&format!("{item}Array"))))
            .or_else(|| Self::named(&format!("Big{item}Array")))
    }

    fn short(name: &str) -> Option<Self> {
        VIEWS
            .into_iter()
            .find(|it| it.1 == name && !name.is_empty())
    }
}

/// A name without the number of its memory or table, and without what a bundler adds in a clash.
pub fn stem(name: &str) -> &str {
    name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '$')
}

impl Helper {
    pub fn named(name: &str) -> Option<Self> {
        let between = |start, end| stem(name).strip_prefix(start)?.strip_suffix(end);
        Some(match stem(name) {
            "getObject" | "getFromExternrefTable" => Self::Get,
            "takeObject" | "takeFromExternrefTable" => Self::Take,
            "addHeapObject" | "addToExternrefTable" => Self::Add,
            "addBorrowedObject" => Self::Lend,
            "isLikeNone" => Self::IsLikeNone,
            "debugString" => Self::DebugString,
            "handleError" => Self::HandleError,
            "logError" => Self::LogError,
            "getStringFromWasm" => Self::Read(Content::Text),
            "getCachedStringFromWasm" => Self::ReadCached,
            "getArrayJsValueFromWasm" => Self::Read(Content::Values),
            "getArrayJsValueViewFromWasm" => Self::Peek,
            "getClampedArrayU8FromWasm" => Self::Read(Content::Numbers(VIEWS[1])),
            "passStringToWasm" => Self::Pass(Content::Text),
            "passArrayJsValueToWasm" => Self::Pass(Content::Values),
            "__wbg_call_guard" => Self::Assert,
            name if name.starts_with("_assert") => Self::Assert,
            _ => {
                let read = between("getArray", "FromWasm").and_then(View::short);
                let pass = between("passArray", "ToWasm")
                    .and_then(|it| View::short(it).or_else(|| View::short(&format!("U{it}"))));
                let memory = between("get", "Memory").and_then(View::of_item);
                (read.map(|it| Self::Read(Content::Numbers(it))))
                    .or(pass.map(|it| Self::Pass(Content::Numbers(it))))
                    .or(memory.map(Self::Memory))?
            }
        })
    }
}
