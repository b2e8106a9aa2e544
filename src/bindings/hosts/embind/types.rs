//! The Rust type for each type that a module has registered.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};

use crate::bindings::from::glue::declarations::Declarations;
use crate::bindings::from::glue::emscripten::embind::registry::{
    self, Encoding, Integer, Registry, TypeId,
};
use crate::bindings::model::names::{Scope, quoted};
use crate::bindings::model::{Case, DeclaredType, Field, Kind, Mode, Number, Target, Type};

const ANY: &str = "JsValue";
/// How deeply value objects may nest.
const DEPTH: usize = 32;
/// The longest tuple that converts. A longer value array is a list.
const TUPLE: usize = 9;
/// How many types a value array may be made of, with those of the arrays in it.
const PARTS: usize = 256;

/// The error says why Rust has no type for it.
pub type Mapped = Result<Type, String>;

/// Where a type stands, which decides how it is passed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Place {
    Param,
    /// In an optional parameter.
    Lent,
    /// In a result or a field.
    Owned,
}

pub struct Types<'a> {
    pub registry: &'a Registry,
    /// The identifiers, by position in the registry.
    pub classes: Vec<String>,
    enums: Vec<String>,
    records: Vec<String>,
    /// Each record that has been looked at.
    known: RefCell<HashMap<usize, Mapped>>,
}

/// Makes names that repeat distinct, which a scope expects.
pub fn distinct<'a>(names: impl Iterator<Item = &'a str>) -> Vec<String> {
    let (mut seen, mut repeats) = (HashSet::new(), HashMap::new());
    let unique = |name: &'a str| {
        let (mut unique, number) = (name.to_owned(), repeats.entry(name).or_insert(1));
        while !seen.insert(unique.clone()) {
            *number += 1;
            unique = format!("{name}_{number}");
        }
        unique
    };
    names.map(unique).collect()
}

fn identifiers<'a>(mut scope: Scope, names: impl Iterator<Item = &'a str>) -> Vec<String> {
    scope.assign(distinct(names).iter().map(String::as_str))
}

fn number(Integer { bits, is_signed }: Integer) -> Type {
    Type::Number(if is_signed {
        Number::Signed(bits)
    } else {
        Number::Unsigned(bits)
    })
}

pub fn list_of(item: Type) -> Type {
    Type::List(item.into(), Mode::Shared)
}

/// What a `val` is, if TypeScript's type for it says so.
pub fn declared(typescript: &str) -> Option<Type> {
    let choices = typescript
        .split('|')
        .map(str::trim)
        .filter(|it| !it.is_empty());
    let (absent, present): (Vec<_>, Vec<_>) =
        choices.partition(|it| ["null", "undefined"].contains(it));
    let [only] = present[..] else { return None };
    let numbers = |number| list_of(Type::Number(number));
    let ty = match only.split('<').next()? {
        "string" => Type::pointer(Target::Str, Mode::Shared),
        "ImageData" => Type::Declared("ImageData".into(), Mode::Shared),
        "Uint8Array" | "Uint8ClampedArray" => numbers(Number::Unsigned(8)),
        "Int8Array" => numbers(Number::Signed(8)),
        "Uint16Array" => numbers(Number::Unsigned(16)),
        "Int16Array" => numbers(Number::Signed(16)),
        "Uint32Array" => numbers(Number::Unsigned(32)),
        "Int32Array" => numbers(Number::Signed(32)),
        "Float32Array" => numbers(Number::Float(32)),
        "Float64Array" => numbers(Number::Float(64)),
        _ => return None,
    };
    let ty = (!only.ends_with(']')).then_some(ty)?;
    Some(if absent.is_empty() { ty } else { ty.optional() })
}

/// Whether a `val` of this type could be a typed array.
pub fn may_be_view(ty: &Type) -> bool {
    match ty {
        Type::Optional(inner) => matches!(**inner, Type::List(..)),
        Type::Declared(name, _) => name == ANY,
        _ => matches!(ty, Type::List(..)),
    }
}

fn parts(ty: &Type) -> usize {
    match ty {
        Type::Tuple(items) => 1 + items.iter().map(parts).sum::<usize>(),
        Type::List(item, _) | Type::Optional(item) => 1 + parts(item),
        _ => 1,
    }
}

impl<'a> Types<'a> {
    pub fn new(registry: &'a Registry) -> Self {
        let names = (registry.classes.iter().map(|it| &*it.name))
            .chain(registry.enums.iter().map(|it| &*it.name))
            .chain(registry.records.iter().map(|it| &*it.name));
        let mut classes = identifiers(Scope::of_types(), names);
        let mut enums = classes.split_off(registry.classes.len());
        Self {
            registry,
            records: enums.split_off(registry.enums.len()),
            classes,
            enums,
            known: RefCell::default(),
        }
    }

    pub fn of(&self, id: TypeId, place: Place) -> Mapped {
        self.at_depth(id, place, 0)
    }

    pub fn handle(&self, class: usize) -> Type {
        Type::Declared(self.classes[class].clone(), Mode::Shared)
    }

    /// Whether it is a `val` that may hold anything.
    pub fn is_any(&self, id: TypeId) -> bool {
        match self.registry.ty(id) {
            Some(registry::Type::Val) => true,
            Some(registry::Type::Optional(inner)) => self.registry.ty(inner).is_none(),
            _ => false,
        }
    }

    fn at_depth(&self, id: TypeId, place: Place, depth: usize) -> Mapped {
        use registry::Type as Registered;
        if depth > DEPTH {
            return Err(format!(
                "it has a type that holds itself, or nests more than {DEPTH} deep"
            ));
        }
        let unknown = "it has a C++ type that the module does not register";
        Ok(match self.registry.ty(id).ok_or(unknown)? {
            Registered::Void => Type::Tuple(Vec::new()),
            Registered::Bool => Type::Bool,
            Registered::Integer(integer) => number(integer),
            Registered::Float { is_double } => {
                Type::Number(Number::Float(32 << u8::from(is_double)))
            }
            Registered::Text(Encoding::Utf8 | Encoding::Bytes) if place == Place::Param => {
                Type::Bytes
            }
            Registered::Text(Encoding::Bytes) => list_of(Type::Number(Number::Unsigned(8))),
            Registered::Text(_) => Type::pointer(Target::Str, Mode::Shared),
            Registered::Optional(inner) if !self.is_any(id) => {
                let place = if place == Place::Param {
                    Place::Lent
                } else {
                    place
                };
                match self.at_depth(inner, place, depth + 1)? {
                    optional @ Type::Optional(_) => optional,
                    inner => inner.optional(),
                }
            }
            Registered::Val | Registered::Optional(_) => Type::Declared(ANY.into(), Mode::Shared),
            Registered::View(_) => Err("it has a memory view that is not inside a `val`")?,
            Registered::Enum(at) if self.registry.enums[at].cases.is_empty() => {
                number(self.registry.enums[at].integer)
            }
            Registered::Enum(at) => Type::Declared(self.enums[at].clone(), Mode::Owned),
            Registered::Record(at) => self.record(at, depth)?,
            Registered::Object(class) => self.handle(class),
            Registered::Pointer(class) => self.handle(class).optional(),
            Registered::Smart(at) => {
                let class = self
                    .registry
                    .class(self.registry.smart_pointers[at].pointee);
                self.handle(class.ok_or(unknown)?).optional()
            }
        })
    }

    fn field_types(&self, record: usize, depth: usize) -> Result<Vec<Type>, String> {
        let fields = self.registry.records[record].fields.iter();
        let types =
            fields.map(
                |it| match self.at_depth(it.getter.ty, Place::Owned, depth + 1)? {
                    Type::Tuple(items) if items.is_empty() => {
                        Err("it has a field of type `void`".to_owned())
                    }
                    ty => Ok(ty),
                },
            );
        types.collect()
    }

    fn record(&self, at: usize, depth: usize) -> Mapped {
        if let Some(known) = self.known.borrow().get(&at) {
            return known.clone();
        }
        let mapped = self
            .field_types(at, depth)
            .and_then(|mut items| match items.len() {
                _ if !self.registry.records[at].is_array => {
                    Ok(Type::Declared(self.records[at].clone(), Mode::Shared))
                }
                1..=TUPLE if items.iter().map(parts).sum::<usize>() <= PARTS => {
                    Ok(Type::Tuple(items))
                }
                1.. if items.iter().all(|it| *it == items[0]) => {
                    Ok(list_of(owned(items.remove(0))))
                }
                _ => Err("it has a value array that is neither a tuple nor a list".to_owned()),
            });
        self.known.borrow_mut().insert(at, mapped.clone());
        mapped
    }

    /// Classes come first, so that each has the number that it has in the registry.
    pub fn declared_types(&self, declarations: &Declarations) -> Vec<DeclaredType> {
        let registry = self.registry;
        let declare = |identifier: &String, noun, name: &str, kind| DeclaredType {
            name: identifier.clone(),
            title: format!("the {noun} {}", quoted(name)),
            docs: declarations.docs(name).into(),
            kind,
        };
        let docs = |owner: &str, name: &str| {
            let member = declarations.overloads(owner, name).first();
            member.map(|it| it.docs.clone()).unwrap_or_default()
        };
        let mut all = Vec::new();
        for (at, class) in registry.classes.iter().enumerate() {
            // One that derives from itself is given no base.
            let root = registry
                .lineage(at)
                .last()
                .map(|it| registry.classes[it].base);
            let is_sound = root.and_then(|it| registry.class(it)).is_none();
            let base = registry
                .class(class.base)
                .filter(|_| is_sound)
                .map(|it| self.classes[it].clone());
            all.push(declare(
                &self.classes[at],
                "class",
                &class.name,
                Kind::Handle { base },
            ));
        }
        for (identifier, own) in self.enums.iter().zip(&registry.enums) {
            let mut numbers = HashSet::new();
            let cases = Vec::from_iter(own.cases.iter().filter(|it| numbers.insert(it.1)));
            let names = identifiers(Scope::of_cases(), cases.iter().map(|it| &*it.0));
            let cases = Vec::from_iter(names.into_iter().zip(cases).map(|(name, case)| Case {
                name,
                docs: docs(&own.name, &case.0),
                number: case.1,
            }));
            all.extend(
                (!cases.is_empty())
                    .then(|| declare(identifier, "enum", &own.name, Kind::Enum(cases))),
            );
        }
        for (at, own) in registry.records.iter().enumerate() {
            let (Ok(Type::Declared(..)), Ok(types)) = (self.record(at, 0), self.field_types(at, 0))
            else {
                continue;
            };
            let names = identifiers(
                Scope::of_functions(&[]),
                own.fields.iter().map(|it| &*it.name),
            );
            let fields = own
                .fields
                .iter()
                .zip(names)
                .zip(types)
                .map(|((field, name), ty)| Field {
                    name,
                    key: field.name.clone(),
                    docs: docs(&own.name, &field.name),
                    ty,
                });
            let kind = Kind::Record(fields.collect());
            all.push(declare(&self.records[at], "value object", &own.name, kind));
        }
        all
    }
}

/// An item of a slice that is passed, which need not be a reference itself.
pub fn owned(ty: Type) -> Type {
    match ty {
        Type::Declared(name, _) => Type::Declared(name, Mode::Owned),
        _ => ty,
    }
}
