//! A header's types with their Rust names, their layouts, and how WebAssembly's C ABI passes them.

use std::cell::OnceCell;
use std::collections::{HashMap, HashSet};

use heck::ToUpperCamelCase;

use super::description::{Definition, Function, Header, Member, Named, Prototype, Ty};
use crate::abi::ValType;
use crate::bindings::model::Number;
use crate::bindings::model::c::{self, CType, Carrier, POINTER_BYTES};
use crate::bindings::model::names::{Scope, quoted};

/// The most parameters that the runtime gives a closure.
pub const LONGEST_CLOSURE: usize = 16;

pub struct Types<'a> {
    pub(super) header: &'a Header,
    /// Of the definitions.
    pub(super) names: Vec<String>,
    /// Each with its name in Rust.
    pub(super) aliases: Vec<(String, &'a Named<Ty>)>,
    pub(super) scope: Scope,
    /// By what a module calls them.
    pub(super) functions: HashMap<String, &'a Function>,
    /// By their names in C and in Rust.
    known: HashMap<String, Ty>,
    alignments: Vec<OnceCell<u64>>,
}

/// A type that a signature has named.
pub struct Found {
    pub ty: CType,
    /// What it is as a parameter or a result, unless it cannot be passed by value.
    pub passed: Option<(CType, Carrier)>,
    /// Whether its bytes can be copied.
    pub is_plain: bool,
}

impl<'a> Types<'a> {
    pub fn new(header: &'a Header) -> Self {
        let mut scope = Scope::of_types().beside_c_types();
        let names = scope.assign(header.definitions.iter().map(|it| it.name.as_str()));
        let is_new = |alias: &&Named<Ty>| match alias.it {
            Ty::Defined(number) => {
                let own = &header.definitions[number].name;
                own.to_upper_camel_case() != alias.name.to_upper_camel_case()
            }
            _ => true,
        };
        let aliases = Vec::from_iter(header.aliases.iter().filter(is_new));
        // As in `typedef struct file *file`.
        let taken = HashSet::<_>::from_iter(&names);
        let wanted = Vec::from_iter(aliases.iter().map(|alias| match alias.it {
            Ty::Pointer { .. } if taken.contains(&alias.name.to_upper_camel_case()) => {
                format!("{}_ptr", alias.name)
            }
            _ => alias.name.clone(),
        }));
        let assigned = scope.assign(wanted.iter().map(String::as_str));
        let aliases = Vec::from_iter(assigned.into_iter().zip(aliases));

        let in_c = header.definitions.iter().map(|it| &it.name).zip(0..);
        let defined = (in_c.chain(names.iter().zip(0..))).map(|(name, it)| (name, Ty::Defined(it)));
        let aliased = (header.aliases.iter().map(|it| (&it.name, it)))
            .chain(aliases.iter().map(|(name, it)| (name, *it)))
            .map(|(name, alias)| (name, alias.it.clone()));
        let known = aliased.chain(defined).map(|(name, ty)| (name.clone(), ty));
        Self {
            header,
            functions: (header.functions.iter().rev().map(|it| (it.wasm_name(), it))).collect(),
            known: known.collect(),
            alignments: vec![OnceCell::new(); names.len()],
            names,
            aliases,
            scope,
        }
    }

    pub fn known_names(&self) -> impl Iterator<Item = &str> {
        let aliases = self.aliases.iter().map(|it| &it.0);
        self.names.iter().chain(aliases).map(String::as_str)
    }

    pub fn find(&self, name: &str) -> Option<Found> {
        let ty = self.known.get(name)?;
        Some(Found {
            ty: self.stored(ty),
            passed: self.carrier(ty).ok().map(|it| (self.value(ty), it)),
            is_plain: self.is_complete(ty),
        })
    }

    pub(super) fn definition(&self, number: usize) -> &'a Definition {
        &self.header.definitions[number].it
    }

    pub(super) fn is_complete(&self, ty: &Ty) -> bool {
        match ty {
            Ty::Defined(number) => !matches!(self.definition(*number), Definition::Opaque { .. }),
            Ty::Array(item, _) => self.is_complete(item),
            Ty::Void | Ty::Function(_) => false,
            _ => true,
        }
    }

    /// The type as it lies in memory, where `char` is a byte and a `bool` may be any.
    pub(super) fn stored(&self, ty: &Ty) -> CType {
        let bytes = |count| CType::Array(CType::Number(Number::Unsigned(8)).into(), count);
        match ty {
            Ty::Void => CType::Void,
            Ty::Bool | Ty::Char | Ty::UnsignedChar => CType::Number(Number::Unsigned(8)),
            Ty::Signed(bits) => CType::Number(Number::Signed(*bits)),
            Ty::Unsigned(bits) => CType::Number(Number::Unsigned(*bits)),
            Ty::Float(bits) => CType::Number(Number::Float(*bits)),
            Ty::Defined(number) => CType::Named(self.names[*number].clone()),
            Ty::Array(item, _) if !self.is_complete(item) => bytes(self.size(ty)),
            Ty::Array(item, length) => CType::Array(self.stored(item).into(), length.unwrap_or(0)),
            Ty::Pointer { to, .. } if !matches!(**to, Ty::Function(_)) => self.stored(to).ptr(),
            Ty::Pointer { to, .. } => self.stored(to),
            // An alias of a function's type serves for pointers to it.
            Ty::Function(prototype) => match self.prototype(prototype) {
                Some(prototype) => CType::FnPtr(prototype.into()),
                None => CType::Void.ptr(),
            },
            Ty::Foreign(size) => bytes(*size),
        }
    }

    /// The same for a member, which must have its bytes.
    pub(super) fn member(&self, ty: &Ty) -> CType {
        match self.is_complete(ty) {
            true => self.stored(ty),
            false => self.stored(&Ty::Foreign(self.size(ty))),
        }
    }

    /// The type as a parameter or a result.
    pub(super) fn value(&self, ty: &Ty) -> CType {
        match ty {
            Ty::Bool => CType::Bool,
            Ty::Char => CType::Number(Number::Signed(8)),
            _ => self.stored(ty),
        }
    }

    /// As a closure sees it: what is passed by its address is a pointer, and so is what follows
    /// the named parameters.
    fn prototype(&self, prototype: &Prototype) -> Option<c::Prototype> {
        let carried = |ty: &Ty| match self.carrier(ty).ok()? {
            Carrier::Direct(_) => Some((self.value(ty), false)),
            Carrier::Address => Some((self.stored(ty).ptr(), true)),
        };
        let mut result = match &prototype.result {
            Ty::Void => None,
            ty => Some(carried(ty)?),
        };
        let room = result.take_if(|(_, is_address)| *is_address);
        let own: Option<Vec<_>> = prototype.params.iter().map(carried).collect();
        let mut params = Vec::from_iter(room.into_iter().chain(own?).map(|it| it.0));
        params.extend(prototype.is_variadic.then(|| CType::Void.ptr()));
        let result = result.map(|it| it.0);
        (params.len() <= LONGEST_CLOSURE).then_some(c::Prototype { params, result })
    }

    /// How a value is passed, or why a binding cannot pass it.
    pub(super) fn carrier(&self, ty: &Ty) -> Result<Carrier, String> {
        Ok(Carrier::Direct(match ty {
            Ty::Float(32) => ValType::F32,
            Ty::Float(_) => ValType::F64,
            Ty::Signed(64) | Ty::Unsigned(64) => ValType::I64,
            Ty::Signed(..64) | Ty::Unsigned(..64) => ValType::I32,
            Ty::Bool | Ty::Char | Ty::UnsignedChar => ValType::I32,
            Ty::Pointer { .. } | Ty::Function(_) => ValType::I32,
            Ty::Defined(number) => {
                let name = || quoted(&self.header.definitions[*number].name);
                return match self.definition(*number) {
                    Definition::Enum { number, .. } => self.carrier(number),
                    Definition::Record { members, .. } if members.is_empty() => {
                        Err(format!("{} is empty, and is passed by value", name()))
                    }
                    Definition::Record { .. } => match self.only_scalar(ty) {
                        Some(scalar) => self.carrier(scalar),
                        None => Ok(Carrier::Address),
                    },
                    Definition::Opaque { .. } => {
                        Err(format!("{} is opaque, and is passed by value", name()))
                    }
                };
            }
            _ => return Err("it passes a vector, or a number of more than 64 bits".into()),
        }))
    }

    /// The one scalar that fills a record, which is then passed as that scalar is.
    fn only_scalar<'t>(&'t self, ty: &'t Ty) -> Option<&'t Ty> {
        let members = match ty {
            Ty::Array(item, Some(1)) => return self.only_scalar(item),
            Ty::Array(..) => return None,
            Ty::Defined(number) => match self.definition(*number) {
                Definition::Record { members, .. } => members,
                Definition::Enum { .. } => return Some(ty),
                Definition::Opaque { .. } => return None,
            },
            _ => return Some(ty),
        };
        let counts = |it: &&Member| match &it.ty {
            Ty::Array(_, None) => true,
            // An empty class has a byte, unless `[[no_unique_address]]` takes that away.
            ty if self.is_empty(ty) && !it.is_in_union => false,
            ty => self.size(ty) > 0,
        };
        let members = members.iter().map(|it| &it.it);
        let mut types = members.filter(counts).map(|it| &it.ty);
        let (Some(only), None) = (types.next(), types.next()) else {
            return None;
        };
        (self.only_scalar(only)).filter(|scalar| self.size(scalar) == self.size(ty))
    }

    fn is_empty(&self, ty: &Ty) -> bool {
        let Ty::Defined(number) = ty else {
            return false;
        };
        matches!(self.definition(*number), Definition::Record { members, .. } if members.is_empty())
    }

    pub(super) fn size(&self, ty: &Ty) -> u64 {
        match ty {
            Ty::Void | Ty::Function(_) => 0,
            Ty::Bool | Ty::Char | Ty::UnsignedChar => 1,
            Ty::Signed(bits) | Ty::Unsigned(bits) | Ty::Float(bits) => u64::from(*bits) / 8,
            Ty::Defined(number) => match self.definition(*number) {
                Definition::Record { size, .. } | Definition::Opaque { size } => *size,
                Definition::Enum { number, .. } => self.size(number),
            },
            Ty::Array(item, length) => self.size(item).saturating_mul(length.unwrap_or(0)),
            Ty::Pointer { .. } => POINTER_BYTES,
            Ty::Foreign(size) => *size,
        }
    }

    /// That of its Rust type. DWARF does not say whether a record is packed, so a record gets the
    /// most that its size and its members' offsets allow.
    pub(super) fn align(&self, ty: &Ty) -> u64 {
        let number = match ty {
            Ty::Array(item, _) => return self.align(item),
            Ty::Foreign(_) => return 1,
            Ty::Defined(number) => *number,
            _ => return self.size(ty).max(1),
        };
        *self.alignments[number].get_or_init(|| match self.definition(number) {
            Definition::Opaque { .. } => 1,
            Definition::Enum { number, .. } => self.size(number),
            Definition::Record { size, members } => {
                let own = Vec::from_iter(members.iter().map(|it| (&it.it, self.align(&it.it.ty))));
                let fits = |most: &u64| {
                    let is_in_place = |(it, own): &(&Member, u64)| {
                        it.width.is_some() || (it.first_bit / 8) % own.min(most) == 0
                    };
                    size % most == 0 && own.iter().all(is_in_place)
                };
                let largest = own.iter().map(|it| it.1).max().unwrap_or(1);
                let halves = std::iter::successors(Some(largest), |it| (*it > 1).then_some(it / 2));
                halves.into_iter().find(fits).unwrap_or(1)
            }
        })
    }
}
