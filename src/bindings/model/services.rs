//! What the support crates do for a binding, and the calls with which it asks them.

use std::collections::BTreeMap;

use super::{Block, Typed};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Support {
    Runtime,
    Wasi,
    JsValues,
    Emscripten,
    ComponentAbi,
    WasiPreview2,
}

impl Support {
    pub const ALL: [Self; 6] = [
        Self::Runtime,
        Self::Wasi,
        Self::JsValues,
        Self::Emscripten,
        Self::ComponentAbi,
        Self::WasiPreview2,
    ];

    /// Its folder, beside those of the modules. Its package is `{prefix}-{name}`. A new one starts
    /// with an underscore, so that it takes no name from a user's module.
    pub fn name(self) -> &'static str {
        match self {
            Self::Runtime => "runtime",
            Self::Wasi => "wasi",
            Self::JsValues => "_js-values",
            Self::Emscripten => "emscripten",
            Self::ComponentAbi => "_component-abi",
            Self::WasiPreview2 => "_wasi-preview2",
        }
    }

    /// Its name among another crate's dependencies.
    pub fn key(self) -> &'static str {
        self.name().trim_start_matches('_')
    }

    /// The feature that it needs for a module with the keys `async` and `fuel`.
    pub fn feature_for(self, is_async: bool, fuel: bool) -> Option<&'static str> {
        match self {
            Self::Runtime | Self::Wasi if is_async => Some("async"),
            Self::Runtime if fuel => Some("fuel"),
            _ => None,
        }
    }

    /// The function that copies what it keeps for an instance into a snapshot.
    pub fn copier(self) -> Option<&'static str> {
        match self {
            Self::Runtime | Self::Wasi | Self::WasiPreview2 => None,
            Self::JsValues => Some("js_values::raw::copy_state"),
            Self::Emscripten => Some("emscripten::raw::copy_state"),
            Self::ComponentAbi => Some("component_abi::raw::copy_state"),
        }
    }

    /// Itself and those that its manifest names, which Cargo reads even if they are optional.
    pub fn with_neighbours(self) -> impl Iterator<Item = Self> {
        let others: &[Self] = match self {
            Self::Emscripten => &[Self::Wasi],
            Self::WasiPreview2 => &[Self::Wasi, Self::ComponentAbi],
            _ => &[],
        };
        [self, Self::Runtime]
            .into_iter()
            .chain(others.iter().copied())
    }
}

#[derive(Default)]
pub struct Services {
    /// The binding's dependencies, with their features.
    pub crates: BTreeMap<Support, Vec<&'static str>>,
    pub needs: Needs,
    pub constants: Vec<Constant>,
    /// What a new instance does before and after it calls its initializers.
    pub before_start: Vec<Expr>,
    pub after_start: Vec<Expr>,
    pub command: Option<Command>,
    pub typed: Typed,
}

/// What is asked of the host's type. Each includes those before it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Needs {
    #[default]
    Nothing,
    Wasi,
    /// Each new thread gets a clone of the host.
    Threads,
}

/// An import that a support crate implements.
pub struct Builtin {
    pub call: Expr,
    pub needs: Needs,
    pub standing: Standing,
}

#[derive(Clone, PartialEq, Eq)]
pub enum Standing {
    /// The host has no say.
    Fixed,
    /// A method of its module's trait, with a default.
    Default,
    /// Such a method too, but one that the declaration's programs may have had to implement. So
    /// it changes neither the trait's bounds nor how an instance is created.
    Latecomer,
    /// A method whose default only traps, for this reason.
    Wanting(String),
}

pub struct Command {
    pub run: Expr,
    /// Whether an export that is called `run` keeps its method, and the command gets none.
    pub yields_name: bool,
}

/// What a support crate is told about the module.
pub struct Constant {
    pub name: &'static str,
    pub ty: &'static str,
    pub fields: Vec<(&'static str, Expr)>,
}

/// A call into a support crate, or a part of one. Whatever comes from a module is a `Text`.
#[derive(Clone)]
pub enum Expr {
    Instance,
    /// The function's parameter at this position.
    Param(usize),
    /// The result of a step.
    Variable(usize),
    Number(usize),
    Integer(i64),
    Float(f64),
    Bool(bool),
    Text(String),
    /// One of [`Services::constants`].
    Constant(&'static str),
    /// A variant, a closure's parameter, or `self`.
    Name(&'static str),
    Variant(&'static str, &'static str),
    Call(String, Vec<Expr>),
    Method(Box<Expr>, &'static str, Vec<Expr>),
    Field(Box<Expr>, &'static str),
    Borrow(Box<Expr>),
    BorrowMut(Box<Expr>),
    Deref(Box<Expr>),
    Closure(&'static str, Box<Expr>),
    /// A closure's body, which gives its values as an `Ok`.
    Block(Block),
    /// A value that is borrowed under this name, on a line of its own.
    Local(&'static str, Box<Expr>),
    /// No value, one, or several.
    Values(Vec<Expr>),
    Tuple(Vec<Expr>),
    List(Vec<Expr>),
}

impl Expr {
    pub fn call(path: &str, args: impl IntoIterator<Item = Self>) -> Self {
        Self::Call(path.to_owned(), args.into_iter().collect())
    }

    pub fn option(value: Option<Self>) -> Self {
        value.map_or(Self::Name("None"), |value| Self::call("Some", [value]))
    }

    pub fn borrowed(self) -> Self {
        Self::Borrow(self.into())
    }

    pub fn method(self, name: &'static str, args: impl IntoIterator<Item = Self>) -> Self {
        Self::Method(self.into(), name, args.into_iter().collect())
    }
}
