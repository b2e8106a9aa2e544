//! WIT's types as Rust's.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};

use heck::ToUpperCamelCase;

use super::{Positions, distinct, docs, qualified};
use crate::bindings::model::names::{self, Scope, quoted};
use crate::bindings::model::world::{Abilities, Member, WitKind, WitType, long_tuple};
use crate::bindings::model::{Field, Mode, Number, Signature, Target, Type};
use crate::wasm::component::{self as wit, Group, TypeId, World};

/// What only a component's binding has at its root.
pub const RESERVED: &[&str] = &["Borrow", "Violation"];

pub struct Types<'a> {
    world: &'a World,
    /// Of each type that has a definition.
    names: BTreeMap<TypeId, String>,
    abilities: Vec<Abilities>,
    /// Whether a value may hold an `own`, and so is used up by a call.
    owns: Vec<bool>,
    /// The lengths of those that have been asked for.
    long_tuples: RefCell<BTreeSet<usize>>,
}

/// Whether Rust needs a definition for it.
fn is_nominal(ty: &wit::Type) -> bool {
    use wit::Type::*;
    matches!(ty, Record(_) | Variant(_) | Enum(_) | Flags(_)) || ty.resource_type().is_some()
}

fn parts(ty: &wit::Type) -> Vec<TypeId> {
    match ty {
        wit::Type::Own(resource) | wit::Type::Borrow(resource) => vec![*resource],
        _ => ty.parts(),
    }
}

/// A type under one of its names.
struct Named<'a> {
    id: TypeId,
    name: &'a str,
    /// It has only its name.
    group: Group<()>,
}

/// The types of the world's own interfaces, and those of WASI's that `signatures` lead to.
fn needed<'a>(
    world: &'a World,
    signatures: impl Iterator<Item = &'a wit::Signature>,
) -> Vec<Named<'a>> {
    let imported = world.imports.iter().map(|it| (&it.name, &it.types));
    let groups = imported.chain(world.exports.iter().map(|it| (&it.name, &it.types)));
    let all = Vec::from_iter(groups.flat_map(|(group, types)| {
        types.iter().map(|(name, id)| Named {
            id: *id,
            name,
            group: Group::named(group.clone()),
        })
    }));
    let is_own = |it: &Named| !it.group.name.starts_with("wasi:");
    let mut used = vec![false; world.types.len()];
    let roots = signatures.flat_map(|it| it.params.iter().map(|it| it.1).chain(it.result));
    (roots.chain(all.iter().filter(|it| is_own(it)).map(|it| it.id)))
        .for_each(|it| used[it] = true);
    for id in (0..used.len()).rev() {
        if used[id] {
            (parts(&world.types[id]).into_iter()).for_each(|it| used[it] = true);
        }
    }
    let is_defined = |id: TypeId| used[id] && is_nominal(&world.types[id]);
    let mut seen = BTreeSet::new();
    let wanted = all.into_iter().filter(|it| is_own(it) || is_defined(it.id));
    let mut named = Vec::from_iter(wanted.filter(|it| seen.insert((it.id, it.name))));
    let have_names = BTreeSet::from_iter(named.iter().map(|it| it.id));
    let unnamed = (0..used.len()).filter(|id| is_defined(*id) && !have_names.contains(id));
    named.extend(unnamed.map(|id| Named {
        id,
        name: "unnamed",
        group: Group::default(),
    }));
    named
}

fn identifiers(named: &[Named]) -> Vec<String> {
    let spellings = Vec::from_iter(named.iter().map(|it| qualified(&it.group, it.name)));
    let wanted = Vec::from_iter(distinct(&spellings).into_iter().map(|name| {
        let camel = name.to_upper_camel_case();
        let length = camel.strip_prefix("Tuple").and_then(|it| it.parse().ok());
        match RESERVED.contains(&&*camel) || length.and_then(long_tuple).is_some() {
            true => camel + "Type",
            false => name,
        }
    }));
    Scope::of_types().assign(wanted.iter().map(String::as_str))
}

impl<'a> Types<'a> {
    /// With the definitions that `signatures` need. `builtins` gives paths by resources' keys.
    pub fn new(
        world: &'a World,
        signatures: impl Iterator<Item = &'a wit::Signature>,
        builtins: &BTreeMap<String, String>,
        positions: &Positions,
    ) -> (Self, Vec<WitType>) {
        let mut this = Self {
            world,
            names: BTreeMap::new(),
            abilities: Vec::new(),
            owns: Vec::new(),
            long_tuples: RefCell::default(),
        };
        world.types.iter().for_each(|ty| this.add_facts(ty));
        let named = needed(world, signatures);
        let named = Vec::from_iter(named.iter().zip(identifiers(&named)));
        for (it, name) in named.iter().filter(|it| is_nominal(&world.types[it.0.id])) {
            this.names.entry(it.id).or_insert(name.clone());
        }
        let declare = |(it, name): (&Named, String)| WitType {
            title: quoted(&it.group.path(it.name)),
            docs: docs(world, &it.group, &[it.name]),
            abilities: this.abilities[it.id],
            kind: match this.names.get(&it.id) == Some(&name) {
                true => this.define(it, builtins, positions),
                false => WitKind::Alias(this.owned(it.id)),
            },
            name,
        };
        let declared = named.into_iter().map(declare).collect();
        (this, declared)
    }

    fn add_facts(&mut self, ty: &wit::Type) {
        use wit::Type::*;
        let parts = parts(ty);
        let all = |has: fn(&Abilities) -> bool| parts.iter().all(|it| has(&self.abilities[*it]));
        let is_resource = ty.resource_type().is_some();
        self.abilities.push(Abilities {
            clone: matches!(ty, Borrow(_))
                || !matches!(ty, GuestResource(..)) && all(|it| it.clone),
            copy: !is_resource && !matches!(ty, String | List(_)) && all(|it| it.copy),
            hash: !is_resource && !matches!(ty, Float(_)) && all(|it| it.hash),
        });
        (self.owns).push(matches!(ty, Own(_)) || parts.iter().any(|it| self.owns[*it]));
    }

    fn define(
        &self,
        it: &Named,
        builtins: &BTreeMap<String, String>,
        positions: &Positions,
    ) -> WitKind {
        let docs = |member: &str| docs(self.world, &it.group, &[it.name, member]);
        let members = |keys: Vec<(&String, Option<TypeId>)>, names: Vec<String>| {
            let member = |((key, payload), name): ((&String, Option<TypeId>), String)| Member {
                name,
                key: key.clone(),
                docs: docs(key),
                payload: payload.map(|it| self.owned(it)),
            };
            keys.into_iter().zip(names).map(member).collect()
        };
        let cases = |keys: Vec<(&String, _)>| {
            let names = Scope::of_cases().assign(keys.iter().map(|it| it.0.as_str()));
            WitKind::Variant(members(keys, names))
        };
        let ty = &self.world.types[it.id];
        let number = ty.resource_type().map_or(0, |it| it.0);
        match ty {
            wit::Type::Record(fields) => {
                let names = Scope::of_functions(&[]).assign(fields.iter().map(|it| it.0.as_str()));
                let field = |((key, ty), name): (&(String, TypeId), String)| Field {
                    name,
                    key: key.clone(),
                    docs: docs(key),
                    ty: self.owned(*ty),
                };
                WitKind::Record(fields.iter().zip(names).map(field).collect())
            }
            wit::Type::Variant(all) => cases(all.iter().map(|it| (&it.0, it.1)).collect()),
            wit::Type::Enum(all) => cases(all.iter().map(|it| (it, None)).collect()),
            wit::Type::Flags(all) => {
                let names = all.iter().map(|it| it.to_uppercase().replace('-', "_"));
                WitKind::Flags(members(
                    all.iter().map(|it| (it, None)).collect(),
                    names.collect(),
                ))
            }
            wit::Type::HostResource(key) => match builtins.get(key) {
                Some(path) => WitKind::Alias(Type::Declared(path.clone(), Mode::Owned)),
                None => WitKind::HostResource(number),
            },
            _ => {
                let destructor = self.world.destructors.get(&it.id);
                WitKind::GuestResource(number, destructor.and_then(|it| positions.of(it)))
            }
        }
    }

    /// The Rust type of the guest's resource that an exported interface has under this name.
    pub fn guest_resource(&self, interface: &str, name: &str) -> Option<String> {
        let groups = self.world.exports.iter().filter(|it| it.name == interface);
        let (_, id) = groups.flat_map(|it| &it.types).find(|it| it.0 == name)?;
        matches!(self.world.types[*id], wit::Type::GuestResource(..))
            .then(|| self.names[id].clone())
    }

    /// A type that is made of others, each as `part` gives it.
    fn compound(&self, id: TypeId, part: fn(&Self, TypeId) -> Type) -> Option<Type> {
        let or_unit = |it: Option<TypeId>| it.map_or(Type::Tuple(Vec::new()), |it| part(self, it));
        Some(match &self.world.types[id] {
            wit::Type::Option(some) => part(self, *some).optional(),
            wit::Type::Result(ok, error) => {
                Type::Applied(Some("Result".into()), vec![or_unit(*ok), or_unit(*error)])
            }
            wit::Type::Tuple(items) => {
                let items = Vec::from_iter(items.iter().map(|it| part(self, *it)));
                Type::Applied(self.tuple(items.len()), items)
            }
            _ => return None,
        })
    }

    fn tuple(&self, length: usize) -> Option<String> {
        long_tuple(length).inspect(|_| _ = self.long_tuples.borrow_mut().insert(length))
    }

    pub fn long_tuples(self) -> impl Iterator<Item = WitType> {
        (self.long_tuples.into_inner().into_iter()).map(|length| WitType {
            name: long_tuple(length).unwrap_or_default(),
            title: format!("a tuple of {length} values"),
            docs: String::new(),
            kind: WitKind::LongTuple(length),
            abilities: Abilities {
                clone: true,
                copy: true,
                hash: true,
            },
        })
    }

    fn declared(&self, id: TypeId, mode: Mode) -> Type {
        Type::Declared(self.names[&id].clone(), mode)
    }

    /// As a result, a field, or what a host is given.
    fn owned(&self, id: TypeId) -> Type {
        match self.world.types[id] {
            wit::Type::Bool => Type::Bool,
            wit::Type::Unsigned(bits) => Type::Number(Number::Unsigned(bits)),
            wit::Type::Signed(bits) => Type::Number(Number::Signed(bits)),
            wit::Type::Float(bits) => Type::Number(Number::Float(bits)),
            wit::Type::Char => Type::Char,
            wit::Type::String => Type::pointer(Target::Str, Mode::Owned),
            wit::Type::List(item) => Type::List(self.owned(item).into(), Mode::Owned),
            wit::Type::Own(resource) => self.declared(resource, Mode::Owned),
            wit::Type::Borrow(resource) => Type::Applied(
                Some("Borrow".into()),
                vec![self.declared(resource, Mode::Owned)],
            ),
            _ => (self.compound(id, Self::owned)).unwrap_or_else(|| self.declared(id, Mode::Owned)),
        }
    }

    /// The same, but with a reference for a `borrow`.
    fn given(&self, id: TypeId) -> Type {
        match self.world.types[id] {
            wit::Type::Borrow(resource) => self.declared(resource, Mode::Shared),
            _ => self.owned(id),
        }
    }

    /// As an argument of an export, which borrows all that it does not use up.
    fn lent(&self, id: TypeId) -> Type {
        let is_kept = !self.owns[id] && !self.abilities[id].copy;
        match self.world.types[id] {
            wit::Type::String => Type::pointer(Target::Str, Mode::Shared),
            wit::Type::List(item) if is_kept => Type::List(self.given(item).into(), Mode::Shared),
            wit::Type::Record(_) | wit::Type::Variant(_) if is_kept => {
                self.declared(id, Mode::Shared)
            }
            _ => (self.compound(id, Self::lent)).unwrap_or_else(|| self.given(id)),
        }
    }

    fn signature(&self, signature: &wit::Signature, param: fn(&Self, TypeId) -> Type) -> Signature {
        let spell = |name: &String| match names::snake_case(name) {
            snake if snake == "self" => Some("this".to_owned()),
            snake => Some(snake),
        };
        let given = Vec::from_iter(signature.params.iter().map(|it| spell(&it.0)));
        let types = signature.params.iter().map(|it| param(self, it.1));
        self.tuple(given.len());
        Signature {
            params: names::params(&given, given.len())
                .into_iter()
                .zip(types)
                .collect(),
            results: Vec::from_iter(signature.result.map(|it| self.owned(it))),
        }
    }

    pub fn for_calling(&self, signature: &wit::Signature) -> Signature {
        self.signature(signature, Self::lent)
    }

    pub fn for_implementing(&self, signature: &wit::Signature) -> Signature {
        self.signature(signature, Self::given)
    }
}
