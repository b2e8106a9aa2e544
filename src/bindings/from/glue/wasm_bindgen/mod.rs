//! The glue that wasm-bindgen writes.
//!
//! It has a *wrapper* around each export, a *shim* behind each import, and *helpers* that both
//! call. [`read`] keeps their syntax. [`Module`] later turns wrappers into typed functions and shims
//! into built-ins, for the exports that the declaration keeps.

mod collect;
mod declared;
mod helpers;
mod params;
mod results;
mod shims;
mod syntax;
mod trace;
mod wrappers;

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet, HashMap};

use serde::{Deserialize, Serialize};

use self::syntax::Stmt;
use self::trace::{Form, Term};
use super::declarations::{Declarations, Member};
use super::{Error, Package};
use crate::abi::{ExternType, FuncType, RefType, ValType};
use crate::bindings::from::{Declared, Export, Import};
use crate::bindings::model::names::{Scope, quoted};
use crate::bindings::model::{
    Allocator, Case, Constant, DeclaredType, Expr, Kind, Services, Step, Type, js,
};
use crate::wasm::Interface;

pub use self::shims::Translated;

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

#[derive(Clone)]
struct Handle {
    /// In Rust.
    name: String,
    place: usize,
    destructor: usize,
}

/// Glue together with the module that it is for.
pub struct Module<'a> {
    described: &'a Described,
    declared: &'a Declared<'a>,
    exports: HashMap<&'a str, Export<'a>>,
    types: Vec<DeclaredType>,
    /// Both by the package's names.
    places: HashMap<&'a str, usize>,
    handles: HashMap<&'a str, Handle>,
    /// The table of `externref`s.
    references: Option<u32>,
    malloc: RefCell<Option<usize>>,
}

impl<'a> Module<'a> {
    pub fn new(described: &'a Described, declared: &'a Declared<'a>) -> Self {
        let exports = declared.names.exports.iter();
        let holds_references = |it: &&Export| matches!(&it.wasm.ty, ExternType::Table(ty) if ty.element == RefType::EXTERN);
        let mut this = Self {
            described,
            declared,
            references: exports
                .clone()
                .find(holds_references)
                .map(|it| it.wasm.index),
            exports: exports.map(|it| (it.wasm.name.as_str(), *it)).collect(),
            types: Vec::new(),
            places: HashMap::new(),
            handles: HashMap::new(),
            malloc: RefCell::new(None),
        };
        this.declare_types();
        this
    }

    fn declare_types(&mut self) {
        let Described {
            classes,
            enums,
            declarations,
            ..
        } = self.described;
        let classes = classes
            .iter()
            .filter_map(|it| Some((it, self.destructor(it)?)));
        let classes = Vec::from_iter(classes);
        let own =
            (classes.iter().map(|it| it.0.name.as_str())).chain(enums.iter().map(|it| &*it.name));
        self.places = own.clone().zip(0..).collect();
        let mut names = Scope::of_types().assign(own).into_iter();
        let mut declare = |noun, own: &str, comment: &str, kind| {
            let docs = Some(declarations.docs(own)).filter(|it| !it.is_empty());
            DeclaredType {
                name: names.next().expect("each has a name"),
                title: format!("the package's {noun} {}", quoted(own)),
                docs: docs.unwrap_or(comment).into(),
                kind,
            }
        };
        for (place, (class, destructor)) in classes.into_iter().enumerate() {
            let ty = declare(
                "class",
                &class.name,
                &class.docs,
                Kind::Handle { base: None },
            );
            let name = ty.name.clone();
            let handle = Handle {
                name,
                place,
                destructor,
            };
            for own in class.inner_name.iter().chain([&class.name]) {
                self.handles.insert(own, handle.clone());
            }
            self.types.push(ty);
        }
        for Enum { name, docs, cases } in enums {
            let names = Scope::of_cases().assign(cases.iter().map(|it| it.0.as_str()));
            let cases = cases.iter().zip(names).map(|((own, number), case)| Case {
                name: case,
                docs: (declarations.overloads(name, own).iter().map(|it| &*it.docs)).collect(),
                number: *number,
            });
            (self.types).push(declare("enum", name, docs, Kind::Enum(cases.collect())));
        }
    }

    /// The export that the class's `free` hands the object to.
    fn destructor(&self, class: &Class) -> Option<usize> {
        let free = class.members.iter().find(|it| it.name == "free")?;
        let call = trace::trace(&free.code, &class.name, None).ok()?.0.call?;
        match &call.args[..] {
            [Term::Param(0, Form::Moved)] => {}
            [Term::Param(0, Form::Moved), Term::Literal(it)] if it.as_number() == Some(0.0) => {}
            _ => return None,
        }
        self.helper(&call.export, call.args.len(), 0).ok()
    }

    fn class(&self, name: &str) -> Option<&Handle> {
        self.handles.get(name)
    }

    fn export(&self, name: &str) -> Result<Export<'a>, Reason> {
        let missing = || {
            format!(
                "its glue needs the export {}, which is missing",
                quoted(name)
            )
        };
        self.exports.get(name).copied().ok_or_else(missing)
    }

    /// The position of a function that takes and gives so many `i32`s.
    fn helper(&self, name: &str, params: usize, results: usize) -> Result<usize, Reason> {
        let export = self.export(name)?;
        let fits = |ty: &FuncType| {
            ty.params == vec![ValType::I32; params] && ty.results == vec![ValType::I32; results]
        };
        match export.func().is_some_and(fits) && self.has_method(&export) {
            true => Ok(export.position),
            false => Err(format!("the export {} does not fit its glue", quoted(name))),
        }
    }

    /// The position of a function that frees memory, and how many parameters it has.
    fn free(&self, name: &str) -> Result<(usize, usize), Reason> {
        let taking = |count| self.helper(name, count, 0).map(|it| (it, count));
        taking(2).or_else(|_| taking(3))
    }

    fn has_method(&self, export: &Export) -> bool {
        export.wasm.name != START && !self.declared.roles.initializes(export)
    }

    fn note_malloc(&self, name: &str) -> Result<(), Reason> {
        let malloc = self
            .helper(name, 1, 1)
            .or_else(|_| self.helper(name, 2, 1))?;
        match *self.malloc.borrow_mut().get_or_insert(malloc) == malloc {
            true => Ok(()),
            false => Err(not_understood("a second allocator")),
        }
    }

    /// Fails if values cannot cross at all.
    fn check_conventions(&self) -> Result<(), Reason> {
        let interface = self.declared.interface;
        let types = (interface.imports.iter().map(|it| &it.ty))
            .chain(interface.exports.iter().map(|it| &it.ty));
        let passes_references = types.into_iter().any(|ty| {
            matches!(ty, ExternType::Func(ty) if ty.params.iter().chain(&ty.results).any(|it| *it == REFERENCE))
        });
        match self.declared.roles.memory {
            Some((_, memory)) if memory.is_64 => {
                Err("the module's memory has 64-bit addresses".into())
            }
            None => Err("the module exports no memory".into()),
            _ if passes_references && self.references.is_none() => {
                Err("the module does not export its table of references".into())
            }
            _ if self.described.heap_constants.is_none()
                && self.described.helpers.contains_key("getObject") =>
            {
                Err(not_understood("a heap of values"))
            }
            _ => Ok(()),
        }
    }

    pub fn shim(&self, import: &Import) -> Result<Translated, Reason> {
        let shim = self
            .described
            .shims
            .get(&import.wasm.name)
            .zip(import.func());
        let (shim, ty) = shim.ok_or("the glue does not define it")?;
        self.check_conventions()?;
        shims::translate(self, &collect::shim_function(shim, ty.params.len()), ty)
    }

    /// The exports that the glue uses for its own ends.
    pub fn machinery(&self) -> BTreeSet<usize> {
        let internal = self
            .exports
            .values()
            .filter(|it| collect::is_internal(&it.wasm.name));
        let destructors = self.handles.values().map(|it| it.destructor);
        internal.map(|it| it.position).chain(destructors).collect()
    }

    /// Adds the types and the functions. `imports` are those that the glue implements.
    pub fn describe(self, imports: &[&Import], services: &mut Services) {
        // Translating them finds the allocator that they use.
        imports.iter().for_each(|it| _ = self.shim(it));
        let (typed, mut frees) = (&mut services.typed, vec!["__wbindgen_free".to_owned()]);
        for (class, wrapper) in self.described.wrappers() {
            // The declaration's `exports` may have dropped it.
            let Ok(export) = self.export(wrapper.export()) else {
                continue;
            };
            let function = (self.check_conventions())
                .and_then(|()| wrappers::function(&self, class, wrapper, &mut frees));
            match function {
                Ok(function) => typed.functions.push(function),
                Err(reason) => _ = typed.untyped_exports.insert(export.position, reason),
            }
        }
        for function in &typed.functions {
            typed
                .untyped_exports
                .retain(|it, _| Some(*it) != function.export);
        }
        let free = frees.iter().find_map(|it| Some(self.free(it).ok()?.0));
        let malloc = *self.malloc.borrow();
        typed.allocator = malloc.map(|alloc| Allocator { alloc, free });
        let takes_nothing = |it: &Export| {
            it.func()
                .is_some_and(|ty| ty.params.is_empty() && ty.results.is_empty())
        };
        (typed.initializers).extend(
            self.export(START)
                .ok()
                .filter(takes_nothing)
                .map(|it| it.position),
        );

        let position = |it: Option<usize>| Expr::option(it.map(Expr::Number));
        let called_by = |helper: &str, params, results| {
            let names = self.described.helpers.get(helper).map(|it| &it.exports);
            position(
                names
                    .into_iter()
                    .flatten()
                    .find_map(|it| self.helper(it, params, results).ok()),
            )
        };
        let fields = vec![
            ("layout", Expr::Constant(js::LAYOUT)),
            (
                "constants",
                Expr::Number(self.described.heap_constants.unwrap_or(128) as usize),
            ),
            ("malloc", position(malloc)),
            ("free", position(free)),
            ("table_alloc", called_by("addToExternrefTable", 0, 1)),
            ("table_dealloc", called_by("takeFromExternrefTable", 1, 0)),
            (
                "table_drop_slice",
                called_by("getArrayJsValueFromWasm", 2, 0),
            ),
        ];
        // The enums that only shims use are a browser's, and no part of the package's API.
        let mut types = self.types;
        let signatures = Vec::from_iter(typed.functions.iter().map(|it| &it.signature));
        let is_used = |name: &String| {
            let mut all = signatures
                .iter()
                .flat_map(|it| it.params.iter().map(|it| &it.1).chain(&it.results));
            let own = Type::Declared(name.clone(), crate::bindings::model::Mode::Owned);
            all.any(|it| *it == own || *it == own.clone().optional())
        };
        let of_text = self
            .described
            .constants
            .keys()
            .filter_map(|it| it.strip_prefix("__wbindgen_enum_"));
        let of_text = Vec::from_iter(
            of_text.filter_map(|it| Some(types[*self.places.get(it)?].name.clone())),
        );
        types.retain(|it| {
            !matches!(it.kind, Kind::Enum(_)) || !of_text.contains(&it.name) || is_used(&it.name)
        });
        typed.types = types;
        js::set_up(
            services,
            self.declared.roles.memory.map(|it| it.0),
            self.references,
        );
        services.constants.push(Constant {
            name: GLUE,
            ty: "js_values::raw::Glue",
            fields,
        });
    }
}
