//! What a binding crate offers, and how each value crosses into the guest. It holds no Rust code.

pub mod c;
pub mod js;
pub mod names;
mod plan;
mod services;
mod typed;
mod types;
pub mod world;

pub use self::plan::{Block, Builder, Empty, Plan, Step};
pub use self::services::{Builtin, Command, Constant, Expr, Needs, Services, Standing, Support};
pub use self::typed::{Case, DeclaredType, Field, Function, Kind, Owner, Receiver, Typed};
pub use self::types::{Mode, Number, Plain, Pointer, Signature, Status, Target, Type};
use crate::abi::{ExternType, MemoryType, ValType};
use crate::wasm::Interface;

/// Exports are known by their positions in the interface. Every `name` is an identifier, and every
/// `title` is safe to put in docs and messages.
pub struct Api<'a> {
    pub interface: &'a Interface,
    /// The instance's methods, beyond those that the templates give it.
    pub methods: Vec<Method>,
    pub typed: Typed,
    pub imports: Vec<Import>,
    pub traits: Vec<Trait>,
    /// The memory that pointers point into, with its index.
    pub memory: Option<(u32, MemoryType)>,
    /// The table that function pointers index.
    pub table: Option<u32>,
    /// The type of an address or a length.
    pub word: ValType,
    pub allocator: Option<Allocator>,
    /// The exports that a new instance calls, in order.
    pub initializers: Vec<usize>,
    pub services: Services,
    /// The types of a component. A core module has none.
    pub world: Option<Vec<world::WitType>>,
    /// What a header declares. It is there, if empty, wherever any type of C's is used.
    pub c_items: Option<c::Items>,
}

impl Api<'_> {
    /// Whether `Instance::new` has a parameter.
    pub fn takes_host(&self) -> bool {
        let mut builtins = self.imports.iter().map(|import| import.builtin.as_ref());
        self.services.needs > Needs::Nothing
            || builtins.any(|it| it.is_none_or(|it| it.standing == Standing::Latecomer))
    }

    pub fn has_handles(&self) -> bool {
        (self.typed.types.iter()).any(|it| matches!(it.kind, Kind::Handle { .. }))
    }
}

#[derive(Clone, Copy)]
pub struct Allocator {
    pub alloc: usize,
    pub free: Option<usize>,
}

pub struct Method {
    pub name: String,
    /// What it reaches, such as "the export `x`".
    pub title: String,
    pub export: Option<usize>,
    pub action: Action,
}

pub enum Action {
    /// Calls an export with WebAssembly's own types.
    Call(usize, Signature),
    /// Gives the memory, table, global or tag with this index.
    Read(u32, ExternType),
    Change(u32, ExternType),
    /// Runs a command to its exit status.
    Run(Expr),
}

/// An imported function.
pub struct Import {
    pub index: u32,
    pub name: String,
    pub title: String,
    pub signature: Signature,
    pub builtin: Option<Builtin>,
    /// Its trait's method, if that has WIT's types.
    pub lifted: Option<world::Lifted>,
    /// The same for the types of a header or of `signatures`.
    pub typed: Option<TypedImport>,
    /// Whether it stands for a function of the module's own. Such a method never has a default.
    pub is_override: bool,
}

pub struct TypedImport {
    pub signature: Signature,
    pub docs: String,
    /// Leads from the import's own parameters to the method, and back.
    pub plan: Plan,
}

/// The functions that a host implements for one import module.
pub struct Trait {
    pub name: String,
    pub title: String,
    pub docs: String,
    /// Each method's name, and the places in [`Api::imports`] that lead to it: a function that is
    /// imported twice is one method.
    pub methods: Vec<(String, Vec<usize>)>,
    /// Whether a method that has no built-in traps by default, or must be implemented.
    pub traps_by_default: bool,
}
