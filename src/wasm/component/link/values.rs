//! Evaluates the definitions of types.

use std::rc::Rc;

use wasmparser::{ComponentDefinedType, ComponentType, ComponentValType, PrimitiveValType};

use super::{Item, Linker, Scope, TypeItem};
use crate::wasm::Error;
use crate::wasm::component::{Signature, Type, TypeId};

impl Scope<'_> {
    pub(super) fn value_type(&self, index: u32) -> TypeId {
        match self.types[index as usize] {
            Item::Type(TypeItem::Value(id)) => id,
            _ => unreachable!("the validator has checked its sort"),
        }
    }

    pub(super) fn signature(&self, index: u32) -> Rc<Signature> {
        match &self.types[index as usize] {
            Item::Type(TypeItem::Func(signature)) => signature.clone(),
            _ => unreachable!("the validator has checked its sort"),
        }
    }
}

fn primitive(ty: PrimitiveValType) -> Type {
    match ty {
        PrimitiveValType::Bool => Type::Bool,
        PrimitiveValType::S8 => Type::Signed(8),
        PrimitiveValType::U8 => Type::Unsigned(8),
        PrimitiveValType::S16 => Type::Signed(16),
        PrimitiveValType::U16 => Type::Unsigned(16),
        PrimitiveValType::S32 => Type::Signed(32),
        PrimitiveValType::U32 => Type::Unsigned(32),
        PrimitiveValType::S64 => Type::Signed(64),
        PrimitiveValType::U64 => Type::Unsigned(64),
        PrimitiveValType::F32 => Type::Float(32),
        PrimitiveValType::F64 => Type::Float(64),
        PrimitiveValType::Char => Type::Char,
        PrimitiveValType::String => Type::String,
        PrimitiveValType::ErrorContext => unreachable!("it needs a feature that is refused"),
    }
}

impl<'a> Linker<'a> {
    pub(super) fn define_type(
        &mut self,
        scope: usize,
        ty: &'a ComponentType<'a>,
    ) -> Result<TypeItem<'a>, Error> {
        Ok(match ty {
            ComponentType::Defined(ty) => {
                let ty = self.defined(scope, ty)?;
                TypeItem::Value(self.linked.types.add(ty))
            }
            ComponentType::Func(ty) => TypeItem::Func(Rc::new(Signature {
                params: self.labelled(scope, &ty.params)?,
                result: ty.result.map(|it| self.value(scope, it)),
            })),
            ComponentType::Instance(declarations) => TypeItem::Instance(declarations, scope),
            ComponentType::Component(_) => TypeItem::Component,
            ComponentType::Resource { dtor, .. } => {
                let (here, destructors) = (&self.scopes[scope], &mut self.linked.destructors);
                let ty = Type::GuestResource(here.instance, destructors.len() as u32);
                destructors.push(dtor.map(|it| here.core.funcs[it as usize]));
                TypeItem::Value(self.linked.types.add(ty))
            }
        })
    }

    fn value(&mut self, scope: usize, ty: ComponentValType) -> TypeId {
        match ty {
            ComponentValType::Primitive(ty) => self.linked.types.add(primitive(ty)),
            ComponentValType::Type(index) => self.scopes[scope].value_type(index),
        }
    }

    /// A copy of a name, which may be long.
    pub(super) fn label(&mut self, name: &str) -> Result<String, Error> {
        self.spend(1 + name.len() / 32).map(|()| name.to_owned())
    }

    fn labelled(
        &mut self,
        scope: usize,
        items: &[(&str, ComponentValType)],
    ) -> Result<Vec<(String, TypeId)>, Error> {
        let item = |(name, ty): &(&str, _)| Ok((self.label(name)?, self.value(scope, *ty)));
        items.iter().map(item).collect()
    }

    fn defined(&mut self, scope: usize, ty: &ComponentDefinedType) -> Result<Type, Error> {
        use ComponentDefinedType as D;
        let mut value = |ty: &ComponentValType| self.value(scope, *ty);
        Ok(match ty {
            D::Primitive(ty) => primitive(*ty),
            D::List(item) => Type::List(value(item)),
            D::Option(some) => Type::Option(value(some)),
            D::Result { ok, err } => {
                Type::Result(ok.as_ref().map(&mut value), err.as_ref().map(value))
            }
            D::Map(key, item) => {
                let pair = Type::Tuple(vec![value(key), value(item)]);
                Type::List(self.linked.types.add(pair))
            }
            D::Tuple(items) => {
                let ty = Type::Tuple(items.iter().map(value).collect());
                self.spend(items.len()).map(|()| ty)?
            }
            D::Record(fields) => Type::Record(self.labelled(scope, fields)?),
            D::Variant(cases) => {
                let cases = cases.iter();
                let cases = cases
                    .map(|it| Ok((self.label(it.name)?, it.ty.map(|ty| self.value(scope, ty)))));
                Type::Variant(cases.collect::<Result<_, Error>>()?)
            }
            D::Enum(names) => Type::Enum(self.labels(names)?),
            D::Flags(names) => Type::Flags(self.labels(names)?),
            D::Own(resource) => Type::Own(self.scopes[scope].value_type(*resource)),
            D::Borrow(resource) => Type::Borrow(self.scopes[scope].value_type(*resource)),
            other => unreachable!("{other:?} needs a feature that is refused"),
        })
    }

    fn labels(&mut self, names: &[&str]) -> Result<Vec<String>, Error> {
        names.iter().map(|it| self.label(it)).collect()
    }
}
