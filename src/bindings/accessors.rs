//! The methods that reach a memory, a table, a global or a tag.

use super::code::{Function, rust_type};
use super::names::Companion;
use crate::abi::{ExternType, ValType};

pub struct Item<'a> {
    pub index: u32,
    pub ty: &'a ExternType,
    /// Such as "the export `x`".
    pub title: String,
}

/// The method that changes an item of this type, if anything can.
pub fn companion(ty: &ExternType) -> Option<Companion> {
    match ty {
        ExternType::Memory(_) | ExternType::Table(_) => Some(Companion::Mutable),
        ExternType::Global(ty) => ty.mutable.then_some(Companion::Setter),
        ExternType::Func(_) | ExternType::Tag(_) => None,
    }
}

impl Item<'_> {
    pub fn methods(&self, name: &str) -> Vec<Function> {
        let (result, access) = match self.ty {
            ExternType::Memory(ty) if ty.shared => ("MemoryRef<'_, Shared>", "memory"),
            ExternType::Memory(_) => ("MemoryRef<'_>", "unshared"),
            ExternType::Table(_) => ("TableRef<'_>", "table"),
            ExternType::Global(ty) => (rust_type(ty.content), "global"),
            ExternType::Tag(_) => ("Tag", "tag"),
            ExternType::Func(_) => unreachable!("functions are called"),
        };
        let reader = Function {
            docs: vec![format!("Gives {}, a `{}`.", self.title, self.ty)],
            head: format!("pub fn {name}"),
            params: vec!["&self".into()],
            result: Some(result.into()),
            body: vec![format!("self.raw.{access}({})", self.index)],
        };
        let writer = companion(self.ty).map(|companion| {
            let head = format!("pub fn {}", companion.of(name));
            match self.ty {
                ExternType::Global(ty) => self.setter(head, ty.content),
                _ => Function {
                    docs: vec![format!("Gives {} for changing.", self.title)],
                    head,
                    params: vec!["&mut self".into()],
                    result: Some(result.replace("Ref<", "Mut<")),
                    body: vec![format!("self.raw.{access}_mut({})", self.index)],
                },
            }
        });
        [reader].into_iter().chain(writer).collect()
    }

    fn setter(&self, head: String, ty: ValType) -> Function {
        let mut setter = Function {
            docs: vec![format!("Sets {}.", self.title)],
            head,
            params: vec!["&mut self".into(), format!("value: {}", rust_type(ty))],
            result: None,
            body: vec![format!("self.raw.set_number({}, value);", self.index)],
        };
        if let ValType::Ref(_) = ty {
            setter.docs.extend(
                [
                    "",
                    "# Errors",
                    "If the reference does not fit, or belongs to another store.",
                ]
                .map(String::from),
            );
            setter.result = Some("Result<(), Trap>".into());
            setter.body = vec![format!("self.raw.set_global({}, value)", self.index)];
        }
        setter
    }
}
