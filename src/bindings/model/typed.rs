//! The types and functions that a module has beyond WebAssembly's own, whatever describes them.

use std::collections::BTreeMap;

use super::{Allocator, Plan, Signature, Type};

#[derive(Default)]
pub struct Typed {
    /// A handle type's place here is its class's number at run time.
    pub types: Vec<DeclaredType>,
    pub functions: Vec<Function>,
    /// Why an export, by its position, has only its raw method.
    pub untyped_exports: BTreeMap<usize, String>,
    /// The same for what is described but is no export: its name, and why it has no method.
    pub untyped_functions: Vec<(String, String)>,
    /// It counts unless the declaration names one.
    pub allocator: Option<Allocator>,
    /// Exports that a new instance calls after those that the module's own conventions name.
    pub initializers: Vec<usize>,
}

/// Every `docs` is the package's own text, which the renderer escapes.
pub struct DeclaredType {
    /// From [`Scope::of_types`](super::names::Scope::of_types).
    pub name: String,
    pub title: String,
    pub docs: String,
    pub kind: Kind,
}

pub enum Kind {
    /// It must not contain itself, except through a list.
    Record(Vec<Field>),
    /// At least one case, and no two with the same number.
    Enum(Vec<Case>),
    /// An object that stays in the guest. It dereferences to its base, which is another handle type.
    Handle { base: Option<String> },
}

pub struct Field {
    pub name: String,
    /// What the module calls it.
    pub key: String,
    pub docs: String,
    pub ty: Type,
}

pub struct Case {
    /// From [`Scope::of_cases`](super::names::Scope::of_cases).
    pub name: String,
    pub docs: String,
    pub number: i64,
}

pub struct Function {
    /// Any text at first. It is an identifier in a finished [`Api`](super::Api).
    pub name: String,
    pub title: String,
    pub docs: String,
    pub owner: Owner,
    /// The export that it stands for, if it has one to itself.
    pub export: Option<usize>,
    pub signature: Signature,
    pub plan: Plan,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Owner {
    Instance,
    /// The handle type of this name. The function takes the instance as its first parameter.
    Type(String, Receiver),
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Receiver {
    None,
    Lent,
    Given,
}
