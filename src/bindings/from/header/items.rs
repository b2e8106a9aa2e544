//! The types and constants that a header adds to a binding.

use std::collections::{HashMap, HashSet};

use super::description::{self, Definition, Named, Ty, Value};
use super::types::Types;
use crate::bindings::model::Number;
use crate::bindings::model::c::{self, CType, Constant, Items, Kind, Literal, Place, Record};
use crate::bindings::model::names::{self, Claim, Companion, Scope, quoted};

impl Types<'_> {
    /// Adds what it cannot bind to `unbound`.
    pub fn items(&self, unbound: &mut Vec<(String, String)>) -> Items {
        let (mut found, mut owners) = (Vec::new(), Vec::new());
        for (number, definition) in self.header.definitions.iter().enumerate() {
            if let Definition::Enum { cases, .. } = &definition.it {
                for case in cases {
                    let value = self.literal(&Ty::Defined(number), &case.it.to_le_bytes());
                    owners.extend(value.is_some().then_some(number));
                    found.extend(value.map(|value| (&case.name, &case.docs, value)));
                }
            }
        }
        for Named { name, docs, it } in &self.header.constants {
            match self.literal(&it.ty, &it.bytes) {
                Some(value) => found.push((name, docs, value)),
                None => unbound.push((name.clone(), "it is no number, text or pointer".into())),
            }
        }
        let mut scope = Scope::of_constants();
        self.known_names().for_each(|it| scope.occupy(it));
        let assigned = scope.assign(found.iter().map(|it| it.0.as_str()));
        let mut cases = HashMap::<usize, Vec<String>>::new();
        for (owner, name) in owners.into_iter().zip(&assigned) {
            cases.entry(owner).or_default().push(name.clone());
        }
        let constant = |((key, docs, value), name): ((&String, &String, _), _)| Constant {
            name,
            title: quoted(key),
            docs: docs.clone(),
            value,
        };

        let defined = (self.header.definitions.iter().enumerate()).map(|(number, definition)| {
            let kind = match &definition.it {
                Definition::Record { size, members } => self.record(number, *size, members),
                Definition::Enum { number: ty, .. } => match self.stored(ty) {
                    CType::Number(ty) => Kind::Enum(ty, cases.remove(&number).unwrap_or_default()),
                    _ => Kind::Opaque,
                },
                Definition::Opaque { .. } => Kind::Opaque,
            };
            described(self.names[number].clone(), definition, kind)
        });
        let aliases = (self.aliases.iter())
            .map(|(name, it)| described(name.clone(), it, Kind::Alias(self.stored(&it.it))));
        Items {
            definitions: defined.chain(aliases).chain(self.callbacks()).collect(),
            constants: found.into_iter().zip(assigned).map(constant).collect(),
        }
    }

    /// A name for each parameter's type that is a function pointer, unless a typedef gives one.
    fn callbacks(&self) -> Vec<c::Definition> {
        let named = HashSet::<_>::from_iter(self.aliases.iter().map(|it| self.stored(&it.1.it)));
        let mut found = Vec::new();
        for function in &self.header.functions {
            let types = &function.prototype.params;
            for (param, ty) in names::params(&function.params, types.len())
                .iter()
                .zip(types)
            {
                let (ty, owner) = (self.stored(ty), &function.name);
                if matches!(ty, CType::FnPtr(_)) && !named.contains(&ty) {
                    let title = format!("the parameter `{param}` of {}", quoted(owner));
                    found.push((format!("{owner}_{param}"), title, ty));
                }
            }
        }
        let assigned = (self.scope.clone()).assign(found.iter().map(|it| it.0.as_str()));
        let definition = |((_, title, ty), name)| c::Definition {
            name,
            title,
            docs: String::new(),
            kind: Kind::Alias(ty),
        };
        found.into_iter().zip(assigned).map(definition).collect()
    }

    fn record(&self, number: usize, size: u64, members: &[Named<description::Member>]) -> Kind {
        let (own, mut end) = (Ty::Defined(number), 0);
        let place = |member: &Named<description::Member>| {
            let (ty, first) = (&member.it.ty, member.it.first_bit);
            let (offset, size, align) = (first / 8, self.size(ty), self.align(ty));
            match member.it.width {
                Some(width) => Place::Bits { first, width },
                None if member.it.is_in_union || offset < end => Place::Overlaid { offset },
                None => {
                    end = offset + size;
                    Place::Field {
                        offset,
                        size,
                        align,
                    }
                }
            }
        };
        let mut placed = Vec::from_iter(members.iter().zip(members.iter().map(place)));
        placed.retain(|(it, _)| it.it.width.is_none() || self.size(&it.it.ty) <= 8);
        let claims = placed.iter().map(|(member, place)| Claim {
            name: &member.name,
            companion: (!matches!(place, Place::Field { .. })).then_some(Companion::Setter),
        });
        // A method of this name would hide the trait's.
        let assigned = Scope::of_functions(&["default"]).assign(claims);
        let member = |((member, place), name): ((&Named<description::Member>, _), _)| c::Member {
            name,
            key: member.name.clone(),
            docs: member.docs.clone(),
            ty: match place {
                Place::Bits { .. } => self.value(&member.it.ty),
                _ => self.member(&member.it.ty),
            },
            place,
        };
        let align = self.align(&own);
        let is_tight =
            |place: &Place| matches!(place, Place::Field { align: own, .. } if *own > align);
        Kind::Record(Record {
            size,
            align,
            is_packed: placed.iter().any(|it| is_tight(&it.1)),
            members: placed.into_iter().zip(assigned).map(member).collect(),
            carrier: self.carrier(&own).ok(),
        })
    }

    fn literal(&self, ty: &Ty, bytes: &[u8]) -> Option<Literal> {
        let float = |bits, value| Some(Literal::Float(Number::Float(bits), value));
        match ty {
            Ty::Float(32) => float(32, f32::from_le_bytes(bytes.try_into().ok()?).into()),
            Ty::Float(_) => float(64, f64::from_le_bytes(bytes.try_into().ok()?)),
            Ty::Array(item, _) if item.is_char() => {
                Some(Literal::Text(bytes.strip_suffix(&[0])?.to_vec()))
            }
            _ => Some(Literal::Integer(self.value(ty), self.integer(ty, bytes)?)),
        }
    }

    fn integer(&self, ty: &Ty, bytes: &[u8]) -> Option<i128> {
        let is_signed = match ty {
            Ty::Signed(_) | Ty::Char => true,
            Ty::Unsigned(..128) | Ty::UnsignedChar | Ty::Bool | Ty::Pointer { .. } => false,
            Ty::Defined(number) => match self.definition(*number) {
                Definition::Enum { number, .. } => return self.integer(number, bytes),
                _ => return None,
            },
            _ => return None,
        };
        let bytes = bytes.get(..self.size(ty) as usize)?;
        let sign = -i128::from(is_signed && *bytes.last()? >= 0x80);
        Some((bytes.iter()).rfold(sign, |high, byte| (high << 8) | i128::from(*byte)))
    }

    /// The value of an integer constant, by its name in C.
    pub fn constant(&self, name: &str) -> Option<i128> {
        let case = |definition: &Named<Definition>| match &definition.it {
            Definition::Enum { number, cases } => {
                let case = cases.iter().find(|it| it.name == name)?;
                self.integer(number, &case.it.to_le_bytes())
            }
            _ => None,
        };
        match self.header.constants.iter().find(|it| it.name == name) {
            Some(Named {
                it: Value { ty, bytes },
                ..
            }) => self.integer(ty, bytes),
            None => self.header.definitions.iter().find_map(case),
        }
    }
}

fn described<T>(name: String, named: &Named<T>, kind: Kind) -> c::Definition {
    c::Definition {
        name,
        title: quoted(&named.name),
        docs: named.docs.clone(),
        kind,
    }
}
