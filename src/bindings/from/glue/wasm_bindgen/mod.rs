//! The glue that wasm-bindgen writes.
//!
//! It has a *wrapper* around each export, a *shim* behind each import, and *helpers* that both
//! call. [`read`] keeps their syntax. [`Module`] later turns wrappers into typed functions and shims
//! into built-ins, for the exports that the declaration keeps.

mod collect;
mod declared;
mod describe;
mod helpers;
mod module;
mod params;
mod results;
mod shims;
mod syntax;
mod trace;
mod wrappers;

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

pub use self::module::Module;
use self::syntax::Stmt;
use super::declarations::{Declarations, Member};
use super::{Error, Package};
use crate::abi::{FuncType, RefType, ValType};
use crate::bindings::model::names::quoted;
use crate::bindings::model::{Expr, Step, js};
use crate::wasm::Interface;

const GLUE: &str = js::WASM_BINDGEN;
const REFERENCE: ValType = ValType::Ref(RefType::EXTERN);
const START: &str = "__wbindgen_start";

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Described {
    functions: Vec<Wrapper>,
    classes: Vec<Class>,
    enums: Vec<Enum>,
    /// By the name of their import.
    shims: BTreeMap<String, syntax::Expr>,
    helpers: BTreeMap<String, syntax::Function>,
    /// The variables that shims may read.
    constants: BTreeMap<String, syntax::Expr>,
    /// The globals whose names the glue uses for something else.
    shadowed: BTreeSet<String>,
    /// Where `undefined` is in the heap of values, if there is one.
    heap_constants: Option<u32>,
    declarations: Declarations,
}

#[derive(Debug, Serialize, Deserialize)]
struct Wrapper {
    name: String,
    role: Role,
    comment: Member,
    code: syntax::Function,
}

/// A getter is a method, and a function of the module is static.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
enum Role {
    Static,
    StaticSetter,
    Constructor,
    Method,
    Setter,
}

#[derive(Debug, Serialize, Deserialize)]
struct Class {
    name: String,
    /// What its own methods call it, which a bundler may have made another name.
    inner_name: Option<String>,
    docs: String,
    members: Vec<Wrapper>,
}

#[derive(Debug, Serialize, Deserialize)]
struct Enum {
    name: String,
    docs: String,
    cases: Vec<(String, i64)>,
}

pub(super) fn read(package: &Package, interface: &Interface) -> Result<Described, Error> {
    let described = collect::collect(package, interface);
    let mut hashed = interface
        .imports
        .iter()
        .filter(|it| it.name.starts_with("__wbg_"));
    let has_none = |it: &crate::wasm::Import| !described.shims.contains_key(&it.name);
    match hashed.next() {
        Some(first) if has_none(first) && hashed.all(has_none) => Err(Error::new(
            format!(
                "it does not define the module's imports, such as {}",
                quoted(&first.name)
            ),
            "set `glue` to the file that wasm-bindgen wrote together with this module",
        )),
        _ => Ok(described),
    }
}

/// Why something has no Rust counterpart. It follows "because", and is safe to put in docs.
type Reason = String;

fn not_understood(what: &str) -> Reason {
    format!("its glue has {what}, which is not understood")
}

/// Whether it has only the types that wasm-bindgen passes.
fn has_plain_types(ty: &FuncType) -> bool {
    let is_plain =
        |it: &ValType| !matches!(it, ValType::V128 | ValType::Ref(_)) || *it == REFERENCE;
    ty.params.iter().chain(&ty.results).all(is_plain)
}

/// Calls a method of `js_values::raw::Glue`.
fn glue(method: &'static str, args: impl IntoIterator<Item = Expr>) -> Step {
    let args = [Expr::Constant(GLUE), Expr::Instance]
        .into_iter()
        .chain(args);
    Step::Service(Expr::call(&format!("js_values::raw::Glue::{method}"), args))
}

impl Wrapper {
    fn path(&self, class: &str) -> String {
        match class {
            "" => self.name.clone(),
            _ => format!("{class}.{}", self.name),
        }
    }

    /// The export that it is a wrapper for.
    fn export(&self) -> &str {
        let own = self
            .code
            .exports
            .iter()
            .filter(|it| !collect::is_internal(it));
        // A parameter that could not be passed is freed before the call.
        let own = own.min_by_key(|it| it.starts_with("__wbg_") && it.ends_with("_free"));
        own.expect("that makes it a wrapper")
    }
}

impl Described {
    /// What `handleError` does with an exception.
    fn error_handler(&self) -> Option<&(String, Vec<Stmt>)> {
        match &self.helpers.get("handleError")?.body[..] {
            [Stmt::Try(_, handler, last)] if last.is_empty() => handler.as_ref(),
            _ => None,
        }
    }

    fn wrappers(&self) -> impl Iterator<Item = (&str, &Wrapper)> {
        let members = self.classes.iter().flat_map(|class| {
            let members = class.members.iter().filter(|it| it.name != "free");
            members.map(|it| (class.name.as_str(), it))
        });
        self.functions.iter().map(|it| ("", it)).chain(members)
    }
}
