//! Carries out a component's instantiations, until all that is left is a list of core instances
//! and the functions between them.
//!
//! The component is valid, so every index and every item's sort can be trusted. Types are evaluated
//! with each instance, which gives each its own resources and needs no substitution.

mod boundary;
mod core;
mod values;

use std::collections::BTreeMap;
use std::rc::Rc;

use wasmparser::{
    CanonicalFunction, CanonicalOption, ComponentAlias, ComponentExport, ComponentExternalKind,
    ComponentInstance, ComponentOuterAliasKind, InstanceTypeDeclaration,
};

use self::core::{CoreExports, CoreSpaces};
pub use self::core::{CoreFunc, CoreInstance, Counts};
use super::convention::Encoding;
use super::read::{Definition, Definitions};
use super::types::Types;
use super::{Group, Signature, TypeId};
use crate::wasm::{Error, limits};

#[derive(Default)]
pub struct Linked {
    pub types: Types,
    /// In the order in which they start.
    pub instances: Vec<CoreInstance>,
    pub counts: Counts,
    /// Of each memory.
    pub page_size_log2: Vec<u32>,
    /// Each component instance's parent. The outermost is the first.
    pub parents: Vec<Option<u16>>,
    pub canonicals: Vec<Canonical>,
    /// Of the guests' resources, by their numbers.
    pub destructors: Vec<Option<CoreFunc>>,
    pub imports: Vec<Group<()>>,
    pub exports: Vec<Group<Callee>>,
}

/// A core function that the component model defines, for the instance with this number.
#[derive(Clone)]
pub enum Canonical {
    Lower(Func, Side),
    ResourceNew(u16, TypeId),
    ResourceRep(u16, TypeId),
    ResourceDrop(u16, TypeId),
}

#[derive(Clone)]
pub struct Func {
    pub signature: Rc<Signature>,
    pub callee: Callee,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Callee {
    /// By its number among the world's imported functions.
    Host(u32),
    Lifted(Lifted),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Lifted {
    pub function: CoreFunc,
    pub post_return: Option<CoreFunc>,
    pub side: Side,
}

/// One end of a call, as its canonical options describe it.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Side {
    pub instance: u16,
    pub encoding: Encoding,
    /// It means nothing where no value lies in memory.
    pub memory: u32,
    pub realloc: Option<CoreFunc>,
}

#[derive(Clone)]
enum Item<'a> {
    Module(usize),
    /// With the scope that its outer aliases reach.
    Component(usize, usize),
    Instance(Rc<Exports<'a>>),
    Func(Func),
    Type(TypeItem<'a>),
}

#[derive(Clone)]
enum TypeItem<'a> {
    Value(TypeId),
    Func(Rc<Signature>),
    /// It is evaluated in this scope, and only if the host is to provide one.
    Instance(&'a [InstanceTypeDeclaration<'a>], usize),
    Component,
}

type Exports<'a> = BTreeMap<&'a str, Item<'a>>;

/// The index spaces of one component instance, or of one instance type.
#[derive(Default)]
struct Scope<'a> {
    outer: Option<usize>,
    instance: u16,
    modules: Vec<Item<'a>>,
    components: Vec<Item<'a>>,
    instances: Vec<Item<'a>>,
    funcs: Vec<Item<'a>>,
    types: Vec<Item<'a>>,
    core_instances: Vec<CoreExports<'a>>,
    core: CoreSpaces,
}

struct Linker<'a> {
    definitions: &'a Definitions<'a>,
    scopes: Vec<Scope<'a>>,
    linked: Linked,
    imported_functions: u32,
    steps: usize,
    module_bytes: usize,
}

pub fn link<'a>(definitions: &'a Definitions<'a>) -> Result<Linked, Error> {
    let mut linker = Linker {
        definitions,
        scopes: Vec::new(),
        linked: Linked::default(),
        imported_functions: 0,
        steps: 0,
        module_bytes: 0,
    };
    let exports = linker.instantiate(0, None, None, 0)?;
    linker.export_all(&exports)?;
    Ok(linker.linked)
}

fn named<T: Clone>(items: &BTreeMap<&str, T>, name: &str) -> Result<T, Error> {
    let missing = || Error::Unlinkable(format!("nothing is given for {name:?}"));
    items.get(name).cloned().ok_or_else(missing)
}

impl<'a> Scope<'a> {
    fn get(&self, kind: ComponentExternalKind, index: u32) -> Item<'a> {
        let space = match kind {
            ComponentExternalKind::Module => &self.modules,
            ComponentExternalKind::Component => &self.components,
            ComponentExternalKind::Instance => &self.instances,
            ComponentExternalKind::Func => &self.funcs,
            ComponentExternalKind::Type => &self.types,
            ComponentExternalKind::Value => unreachable!("values are refused"),
        };
        space[index as usize].clone()
    }

    fn push(&mut self, item: Item<'a>) {
        match item {
            Item::Module(_) => self.modules.push(item),
            Item::Component(..) => self.components.push(item),
            Item::Instance(_) => self.instances.push(item),
            Item::Func(_) => self.funcs.push(item),
            Item::Type(_) => self.types.push(item),
        }
    }
}

impl<'a> Linker<'a> {
    /// Counts work, since components that instantiate each other twice double it with each level.
    fn spend(&mut self, steps: usize) -> Result<(), Error> {
        self.steps += steps;
        limits::check_component(
            self.steps,
            limits::LINKING_STEPS,
            "items that linking makes",
        )
    }

    fn add_scope(&mut self, outer: Option<usize>, instance: u16) -> usize {
        self.scopes.push(Scope {
            outer,
            instance,
            ..Scope::default()
        });
        self.scopes.len() - 1
    }

    /// The outermost component has no `parent`, which is an instance and the arguments it gives.
    fn instantiate(
        &mut self,
        component: usize,
        outer: Option<usize>,
        parent: Option<(u16, &Exports<'a>)>,
        depth: usize,
    ) -> Result<Exports<'a>, Error> {
        let instance = self.linked.parents.len();
        limits::check_component(instance + 1, limits::COMPONENT_INSTANCES, "instances")?;
        limits::check_component(depth, limits::COMPONENT_NESTING, "levels of instances")?;
        self.linked.parents.push(parent.map(|it| it.0));
        let (scope, mut exports) = (self.add_scope(outer, instance as u16), Exports::new());
        for definition in &self.definitions.components[component] {
            self.spend(1)?;
            let item = match definition {
                Definition::Module(module) => Some(Item::Module(*module)),
                Definition::Component(component) => Some(Item::Component(*component, scope)),
                Definition::CoreInstance(it) => self.core_instance(scope, it).map(|()| None)?,
                Definition::Instance(it) => Some(self.instance(scope, it, depth)?),
                Definition::Alias(alias) => self.alias(scope, alias)?,
                Definition::Type(ty) => Some(Item::Type(self.define_type(scope, ty)?)),
                Definition::Canonical(canonical) => self.canonical(scope, canonical),
                Definition::Import(import) => Some(match parent {
                    Some((_, arguments)) => named(arguments, import.name.name)?,
                    None => self.import(scope, None, import.name.name, import.ty, 0)?,
                }),
                Definition::Export(export) => {
                    let item = self.scopes[scope].get(export.kind, export.index);
                    exports.insert(export.name.name, item.clone());
                    Some(item)
                }
            };
            if let Some(item) = item {
                self.scopes[scope].push(item);
            }
        }
        Ok(exports)
    }

    fn instance(
        &mut self,
        scope: usize,
        instance: &ComponentInstance<'a>,
        depth: usize,
    ) -> Result<Item<'a>, Error> {
        let here = &self.scopes[scope];
        let exports = match instance {
            ComponentInstance::FromExports(exports) => {
                let get = |it: &ComponentExport<'a>| (it.name.name, here.get(it.kind, it.index));
                exports.iter().map(get).collect()
            }
            ComponentInstance::Instantiate {
                component_index,
                args,
            } => {
                let Item::Component(component, outer) = here.components[*component_index as usize]
                else {
                    unreachable!("each space holds one sort")
                };
                let args = args.iter().map(|it| (it.name, here.get(it.kind, it.index)));
                let (args, parent) = (Exports::from_iter(args), here.instance);
                self.spend(args.len())?;
                self.instantiate(component, Some(outer), Some((parent, &args)), depth + 1)?
            }
        };
        self.spend(exports.len())?;
        Ok(Item::Instance(exports.into()))
    }

    fn alias(&mut self, scope: usize, alias: &ComponentAlias) -> Result<Option<Item<'a>>, Error> {
        Ok(match *alias {
            ComponentAlias::InstanceExport {
                instance_index,
                name,
                ..
            } => match &self.scopes[scope].instances[instance_index as usize] {
                Item::Instance(exports) => Some(named(exports, name)?),
                _ => unreachable!("each space holds one sort"),
            },
            ComponentAlias::CoreInstanceExport {
                instance_index,
                name,
                ..
            } => {
                let here = &mut self.scopes[scope];
                (here.core).push(named(&here.core_instances[instance_index as usize], name)?);
                None
            }
            ComponentAlias::Outer { kind, count, index } => {
                let outwards = |it: usize, _| self.scopes[it].outer.expect("it is valid");
                let kind = match kind {
                    ComponentOuterAliasKind::CoreType => return Ok(None),
                    ComponentOuterAliasKind::CoreModule => ComponentExternalKind::Module,
                    ComponentOuterAliasKind::Type => ComponentExternalKind::Type,
                    ComponentOuterAliasKind::Component => ComponentExternalKind::Component,
                };
                Some(self.scopes[(0..count).fold(scope, outwards)].get(kind, index))
            }
        })
    }

    fn canonical(&mut self, scope: usize, canonical: &CanonicalFunction) -> Option<Item<'a>> {
        let here = &mut self.scopes[scope];
        let (instance, resource) = (here.instance, |index: &u32| here.value_type(*index));
        let canonical = match canonical {
            CanonicalFunction::Lift {
                core_func_index,
                type_index,
                options,
            } => {
                let (side, post_return) = here.options(options);
                return Some(Item::Func(Func {
                    signature: here.signature(*type_index),
                    callee: Callee::Lifted(Lifted {
                        function: here.core.funcs[*core_func_index as usize],
                        post_return,
                        side,
                    }),
                }));
            }
            CanonicalFunction::Lower {
                func_index,
                options,
            } => match &here.funcs[*func_index as usize] {
                Item::Func(func) => Canonical::Lower(func.clone(), here.options(options).0),
                _ => unreachable!("each space holds one sort"),
            },
            CanonicalFunction::ResourceNew { resource: it } => {
                Canonical::ResourceNew(instance, resource(it))
            }
            CanonicalFunction::ResourceRep { resource: it } => {
                Canonical::ResourceRep(instance, resource(it))
            }
            CanonicalFunction::ResourceDrop { resource: it } => {
                Canonical::ResourceDrop(instance, resource(it))
            }
            other => unreachable!("{other:?} needs a feature that is refused"),
        };
        let number = self.linked.canonicals.len() as u32;
        here.core.funcs.push(CoreFunc::Canonical(number));
        self.linked.canonicals.push(canonical);
        None
    }
}

impl Scope<'_> {
    /// With the function that runs after a call, if there is one.
    fn options(&self, options: &[CanonicalOption]) -> (Side, Option<CoreFunc>) {
        let (mut side, mut post_return) = (Side::default(), None);
        side.instance = self.instance;
        let function = |index: u32| Some(self.core.funcs[index as usize]);
        for option in options {
            match *option {
                CanonicalOption::UTF8 => side.encoding = Encoding::Utf8,
                CanonicalOption::UTF16 => side.encoding = Encoding::Utf16,
                CanonicalOption::CompactUTF16 => side.encoding = Encoding::Compact,
                CanonicalOption::Memory(it) => side.memory = self.core.memories[it as usize],
                CanonicalOption::Realloc(index) => side.realloc = function(index),
                CanonicalOption::PostReturn(index) => post_return = function(index),
                other => unreachable!("{other:?} needs a feature that is refused"),
            }
        }
        (side, post_return)
    }
}
