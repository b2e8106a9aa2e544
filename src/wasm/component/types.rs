//! The types of values. Two that have the same structure are one, as in the component model.

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use wasm_encoder::ValType;

use super::convention::{MOST_FLAT_PARAMS, Shape};

/// A place in a list of types, after those of all its parts.
pub type TypeId = usize;

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Type {
    Bool,
    /// Each number has its width in bits.
    Unsigned(u8),
    Signed(u8),
    Float(u8),
    Char,
    String,
    /// A `map` is one of pairs.
    List(TypeId),
    Record(Vec<(String, TypeId)>),
    Tuple(Vec<TypeId>),
    Variant(Vec<(String, Option<TypeId>)>),
    Enum(Vec<String>),
    Option(TypeId),
    Result(Option<TypeId>, Option<TypeId>),
    Flags(Vec<String>),
    Own(TypeId),
    Borrow(TypeId),
    /// One that is imported, with a key like `wasi:io/poll@0.2#pollable`.
    HostResource(String),
    /// One that the component instance defines, and its number among all such.
    GuestResource(u16, u32),
}

impl Type {
    /// Of a record or a tuple.
    pub fn fields(&self) -> Option<Vec<TypeId>> {
        match self {
            Self::Record(fields) => Some(fields.iter().map(|it| it.1).collect()),
            Self::Tuple(items) => Some(items.clone()),
            _ => None,
        }
    }

    /// The payloads of anything that has a discriminant.
    pub fn cases(&self) -> Option<Vec<Option<TypeId>>> {
        match self {
            Self::Variant(cases) => Some(cases.iter().map(|it| it.1).collect()),
            Self::Enum(cases) => Some(vec![None; cases.len()]),
            Self::Option(some) => Some(vec![None, Some(*some)]),
            Self::Result(ok, error) => Some(vec![*ok, *error]),
            _ => None,
        }
    }

    /// The types of the values that one of this type may hold.
    pub fn parts(&self) -> Vec<TypeId> {
        let payloads = || Some(self.cases()?.into_iter().flatten().collect());
        match self {
            Self::List(item) => vec![*item],
            _ => self.fields().or_else(payloads).unwrap_or_default(),
        }
    }
}

/// What the canonical ABI makes of a type.
pub struct Layout {
    pub shape: Shape,
    /// Cut off once it is too long for any call.
    pub flat: Vec<ValType>,
    /// Whether any bytes are a value of it, with none as padding.
    pub is_plain: bool,
    pub has_borrow: bool,
    pub has_own: bool,
}

#[derive(Default)]
pub struct Types {
    pub list: Vec<Type>,
    layouts: Vec<Layout>,
    known: FxHashMap<Type, TypeId>,
}

impl std::ops::Index<TypeId> for Types {
    type Output = Type;

    fn index(&self, id: TypeId) -> &Type {
        &self.list[id]
    }
}

impl Types {
    pub fn add(&mut self, ty: Type) -> TypeId {
        if let Some(id) = self.known.get(&ty) {
            return *id;
        }
        self.layouts.push(self.lay_out(&ty));
        self.known.insert(ty.clone(), self.list.len());
        self.list.push(ty);
        self.list.len() - 1
    }

    pub fn layout(&self, id: TypeId) -> &Layout {
        &self.layouts[id]
    }

    fn lay_out(&self, ty: &Type) -> Layout {
        let parts = Vec::from_iter(ty.parts().into_iter().map(|it| self.layout(it)));
        let scalar = |bits: u8, flat| (Shape::scalar(usize::from(bits / 8)), vec![flat]);
        let (shape, mut flat) = match ty {
            Type::Bool => scalar(8, ValType::I32),
            Type::Unsigned(64) | Type::Signed(64) => scalar(64, ValType::I64),
            Type::Unsigned(bits) | Type::Signed(bits) => scalar(*bits, ValType::I32),
            Type::Float(32) => scalar(32, ValType::F32),
            Type::Float(_) => scalar(64, ValType::F64),
            Type::Flags(names) => (Shape::flags(names.len()), vec![ValType::I32]),
            Type::String | Type::List(_) => (Shape::RANGE, vec![ValType::I32; 2]),
            Type::Record(_) | Type::Tuple(_) => (
                Shape::record(&Vec::from_iter(parts.iter().map(|it| it.shape))),
                parts.iter().flat_map(|it| it.flat.clone()).collect(),
            ),
            _ => match ty.cases() {
                Some(cases) => {
                    let shape =
                        |it: Option<_>| it.map_or(Shape::NOTHING, |it| self.layout(it).shape);
                    let shapes = Vec::from_iter(cases.into_iter().map(shape));
                    (Shape::variant(&shapes), joined(&parts))
                }
                None => scalar(32, ValType::I32),
            },
        };
        flat.truncate(MOST_FLAT_PARAMS + 1);
        let plain_bytes = parts
            .iter()
            .filter(|it| it.is_plain)
            .map(|it| it.shape.size);
        Layout {
            shape,
            flat,
            is_plain: match ty {
                Type::Unsigned(_) | Type::Signed(_) | Type::Float(_) => true,
                Type::Record(_) | Type::Tuple(_) => plain_bytes.sum::<usize>() == shape.size,
                _ => false,
            },
            has_borrow: matches!(ty, Type::Borrow(_)) || parts.iter().any(|it| it.has_borrow),
            has_own: matches!(ty, Type::Own(_)) || parts.iter().any(|it| it.has_own),
        }
    }
}

/// A discriminant, and then values that can hold each of the payloads.
fn joined(payloads: &[&Layout]) -> Vec<ValType> {
    let mut flat = vec![ValType::I32];
    for (place, ty) in payloads.iter().flat_map(|it| (1..).zip(it.flat.clone())) {
        match flat.get_mut(place) {
            None => flat.push(ty),
            Some(old) if *old == ty => {}
            Some(old) => {
                let are_narrow = [*old, ty].map(|it| matches!(it, ValType::I32 | ValType::F32));
                *old = match are_narrow {
                    [true, true] => ValType::I32,
                    _ => ValType::I64,
                };
            }
        }
    }
    flat
}
