//! What a component's binding has besides functions: WIT's types, which carry themselves across.

use super::{Field, Signature, Type};

/// Rust's own traits stop at tuples of this length, so a longer one gets a struct.
pub const LONGEST_TUPLE: usize = 12;

/// The name of that struct.
pub fn long_tuple(length: usize) -> Option<String> {
    (length > LONGEST_TUPLE).then(|| format!("Tuple{length}"))
}

pub struct WitType {
    pub name: String,
    pub title: String,
    pub docs: String,
    pub kind: WitKind,
    pub abilities: Abilities,
}

pub enum WitKind {
    Record(Vec<Field>),
    /// An `enum` is one without payloads.
    Variant(Vec<Member>),
    Flags(Vec<Member>),
    LongTuple(usize),
    /// The number of its type, and the position of the export that destroys one.
    GuestResource(u64, Option<usize>),
    HostResource(u64),
    Alias(Type),
}

/// A case or a flag.
pub struct Member {
    pub name: String,
    /// What WIT calls it.
    pub key: String,
    pub docs: String,
    pub payload: Option<Type>,
}

/// Which of Rust's traits a type can derive, beyond `Debug` and `PartialEq`.
#[derive(Clone, Copy)]
pub struct Abilities {
    pub clone: bool,
    pub copy: bool,
    /// `Eq` and `Hash`.
    pub hash: bool,
}

/// An imported function as its trait has it.
pub struct Lifted {
    pub owner: String,
    pub method: String,
    pub docs: String,
    pub signature: Signature,
}
