//! Glue together with its module: the exports that it relies on, and the types that it declares.

use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap, HashSet};

use super::shims::{self, Translated};
use super::trace::{self, Form, Term};
use super::{Class, Described, Enum, REFERENCE, Reason, Role, START, collect, not_understood};
use crate::abi::{ExternType, FuncType, RefType, ValType};
use crate::bindings::from::{Declared, Export, Import};
use crate::bindings::model::names::{Scope, quoted};
use crate::bindings::model::{Case, DeclaredType, Kind};

#[derive(Clone)]
pub(super) struct Handle {
    /// In Rust.
    pub(super) name: String,
    pub(super) place: usize,
    pub(super) destructor: usize,
}

pub struct Module<'a> {
    pub(super) described: &'a Described,
    pub(super) declared: &'a Declared<'a>,
    pub(super) exports: HashMap<&'a str, Export<'a>>,
    pub(super) types: Vec<DeclaredType>,
    /// Both by the package's names.
    pub(super) places: HashMap<&'a str, usize>,
    pub(super) handles: HashMap<&'a str, Handle>,
    /// The table of `externref`s.
    pub(super) references: Option<u32>,
    pub(super) malloc: RefCell<Option<usize>>,
    /// An error if values cannot cross at all.
    pub(super) conventions: Result<(), Reason>,
    /// Each by its class and its name.
    pub(super) methods: HashSet<(&'a str, &'a str)>,
}

impl<'a> Module<'a> {
    pub fn new(described: &'a Described, declared: &'a Declared<'a>) -> Self {
        let exports = declared.names.exports.iter();
        let holds_references = |it: &&Export| matches!(&it.wasm.ty, ExternType::Table(ty) if ty.element == RefType::EXTERN);
        let wrappers = described.wrappers();
        let methods = wrappers.filter(|it| matches!(it.1.role, Role::Method));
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
            conventions: Ok(()),
            methods: methods.map(|(class, it)| (class, &*it.name)).collect(),
        };
        this.conventions = this.check_conventions();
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

    pub(super) fn class(&self, name: &str) -> Option<&Handle> {
        self.handles.get(name)
    }

    pub(super) fn export(&self, name: &str) -> Result<Export<'a>, Reason> {
        let missing = || {
            format!(
                "its glue needs the export {}, which is missing",
                quoted(name)
            )
        };
        self.exports.get(name).copied().ok_or_else(missing)
    }

    /// The position of a function that takes and gives so many `i32`s.
    pub(super) fn helper(
        &self,
        name: &str,
        params: usize,
        results: usize,
    ) -> Result<usize, Reason> {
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
    pub(super) fn free(&self, name: &str) -> Result<(usize, usize), Reason> {
        let taking = |count| self.helper(name, count, 0).map(|it| (it, count));
        taking(2).or_else(|_| taking(3))
    }

    pub(super) fn has_method(&self, export: &Export) -> bool {
        export.wasm.name != START && !self.declared.roles.initializes(export)
    }

    pub(super) fn note_malloc(&self, name: &str) -> Result<(), Reason> {
        let malloc = self
            .helper(name, 1, 1)
            .or_else(|_| self.helper(name, 2, 1))?;
        match *self.malloc.borrow_mut().get_or_insert(malloc) == malloc {
            true => Ok(()),
            false => Err(not_understood("a second allocator")),
        }
    }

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
        self.conventions.clone()?;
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
}
