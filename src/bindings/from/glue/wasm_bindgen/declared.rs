//! The Rust types for TypeScript's.

use super::helpers::View;
use super::{Module, Reason};
use crate::bindings::model::names::quoted;
use crate::bindings::model::{Kind, Mode, Number, Plain, Target, Type};

/// How the names of types start whose values only a JavaScript engine or a browser can make.
const ALIVE: &str = "Promise< Function AsyncIter HTML Canvas OffscreenCanvas WebGL GPU \
    ImageBitmap ReadableStream WritableStream WebAssembly.";
const ALIVE_WHOLE: &str = "Blob Document Element File Request Response Window Worker";

/// A type as it is written, without `null` and `undefined`.
#[derive(Clone, Copy)]
pub struct Declared<'a> {
    /// Empty if it is unknown, or a union.
    pub name: &'a str,
    pub is_optional: bool,
}

impl<'a> Declared<'a> {
    pub fn new(text: Option<&'a str>) -> Self {
        let mut depth = 0;
        let members = text.unwrap_or_default().split(|c| {
            depth += i32::from("<([{".contains(c)) - i32::from(">)]}".contains(c));
            c == '|' && depth == 0
        });
        let members = members.map(str::trim).filter(|it| !it.is_empty());
        let (absent, present): (Vec<_>, Vec<_>) =
            members.partition(|it| matches!(*it, "undefined" | "null"));
        let name = match present[..] {
            [only] => only,
            // Newer releases also take an array in place of a typed one.
            [typed, "number[]" | "bigint[]"] => typed,
            _ => "",
        };
        Self {
            name,
            is_optional: !absent.is_empty(),
        }
    }

    pub fn view(self) -> Option<View> {
        match self.name.split('<').next()? {
            "ArrayBuffer" => View::named("Uint8Array"),
            name => View::named(name),
        }
    }

    /// What it is an array of.
    pub fn item(self) -> Option<Self> {
        let generic = || self.name.strip_prefix("Array<")?.strip_suffix('>');
        let item = self.name.strip_suffix("[]").or_else(generic)?;
        let bare = item.strip_prefix('(').and_then(|it| it.strip_suffix(')'));
        Some(Self::new(Some(bare.unwrap_or(item))))
    }
}

pub fn slice(number: Number, mode: Mode) -> Type {
    Type::pointer(Target::Slice(Plain::Number(number)), mode)
}

impl Module<'_> {
    /// The type for what crosses as a JavaScript value. It is not optional even if `declared` is.
    pub(super) fn value_type(&self, declared: Declared) -> Result<Type, Reason> {
        let name = declared.name;
        if let Some(item) = declared
            .item()
            .filter(|it| !it.is_optional && name.len() < 200)
        {
            return Ok(match self.value_type(item)? {
                // The glue would take numbers for a typed array.
                Type::Data | Type::Number(_) => Type::Data,
                item => Type::List(item.into(), Mode::Shared),
            });
        }
        let is_alive = ALIVE.split_whitespace().any(|it| name.starts_with(it))
            || ALIVE_WHOLE.split(' ').any(|it| name == it)
            || name.starts_with('(') && name.contains("=>");
        Ok(match (name, declared.view(), self.class(name)) {
            (_, _, Some(class)) => Type::Declared(class.name.clone(), Mode::Owned),
            (_, Some(view), _) => slice(view.2, Mode::Shared),
            ("string", ..) => Type::pointer(Target::Str, Mode::Shared),
            ("boolean", ..) => Type::Bool,
            ("number", ..) => Type::Number(Number::Float(64)),
            ("ImageData", ..) => Type::Declared(name.into(), Mode::Shared),
            _ if is_alive && !self.described.declarations.has(name) => {
                return Err(format!("{} needs JavaScript", quoted(name)));
            }
            _ => Type::Data,
        })
    }

    /// The enum that the package calls `name`.
    pub(super) fn enumeration(&self, name: &str) -> Option<Type> {
        let ty = &self.types[*self.places.get(name)?];
        matches!(ty.kind, Kind::Enum(_)).then(|| Type::Declared(ty.name.clone(), Mode::Owned))
    }
}
