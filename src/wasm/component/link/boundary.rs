//! The outermost component's imports, which the host provides, and its exports.

use wasmparser::component_types::ComponentEntityType;
use wasmparser::{ComponentTypeRef, InstanceTypeDeclaration, TypeBounds};

use super::{Callee, Exports, Func, Item, Linker, TypeItem, named};
use crate::wasm::component::read::Definition;
use crate::wasm::component::{Function, Group, Type};
use crate::wasm::{Error, limits};

/// The last of `groups`, or a new one unless that has this name. Imported functions keep their
/// order this way, so one name may have several groups.
fn group<'g, T>(groups: &'g mut Vec<Group<T>>, name: &str) -> &'g mut Group<T> {
    if groups.last().is_none_or(|it| it.name != name) {
        groups.push(Group::named(name.to_owned()));
    }
    groups.last_mut().expect("there is one by now")
}

impl<'a> Linker<'a> {
    /// `owner` is the imported instance that it is an export of.
    pub(super) fn import(
        &mut self,
        scope: usize,
        owner: Option<&str>,
        name: &'a str,
        ty: ComponentTypeRef,
        depth: usize,
    ) -> Result<Item<'a>, Error> {
        let owner = Group::<()>::named(self.label(owner.unwrap_or_default())?);
        let (name, path) = (self.label(name)?, owner.path(name));
        let open = |what: &str| Err(Error::OpenImport(format!("{what} {path:?}")));
        Ok(match ty {
            ComponentTypeRef::Module(_) => return open("the core module"),
            ComponentTypeRef::Component(_) => return open("the component"),
            ComponentTypeRef::Value(_) => return open("the value"),
            ComponentTypeRef::Instance(ty) => self.import_instance(scope, &path, ty, depth)?,
            ComponentTypeRef::Func(ty) => {
                let signature = self.scopes[scope].signature(ty);
                self.spend(signature.params.iter().map(|it| 1 + it.0.len() / 32).sum())?;
                let functions = &mut group(&mut self.linked.imports, &owner.name).functions;
                functions.push(Function {
                    name,
                    signature: (*signature).clone(),
                    body: (),
                });
                let callee = Callee::Host(self.imported_functions);
                self.imported_functions += 1;
                Item::Func(Func { signature, callee })
            }
            ComponentTypeRef::Type(bounds) => {
                let item = match bounds {
                    TypeBounds::Eq(index) => self.scopes[scope].types[index as usize].clone(),
                    TypeBounds::SubResource => {
                        // Compatible versions of an interface share their resources.
                        let ty = Type::HostResource(format!("{}#{name}", owner.compatible_name()));
                        Item::Type(TypeItem::Value(self.linked.types.add(ty)))
                    }
                };
                if let Item::Type(TypeItem::Value(id)) = item {
                    (group(&mut self.linked.imports, &owner.name).types).push((name, id));
                }
                item
            }
        })
    }

    fn import_instance(
        &mut self,
        scope: usize,
        path: &str,
        ty: u32,
        depth: usize,
    ) -> Result<Item<'a>, Error> {
        limits::check_component(depth, limits::COMPONENT_NESTING, "levels of instances")?;
        let Item::Type(TypeItem::Instance(declarations, outer)) =
            self.scopes[scope].types[ty as usize]
        else {
            unreachable!("the validator has checked its sort")
        };
        let (scope, mut exports) = (self.add_scope(Some(outer), 0), Exports::new());
        for declaration in declarations {
            self.spend(1)?;
            let item = match declaration {
                InstanceTypeDeclaration::CoreType(_) => None,
                InstanceTypeDeclaration::Type(ty) => Some(Item::Type(self.define_type(scope, ty)?)),
                InstanceTypeDeclaration::Alias(alias) => self.alias(scope, alias)?,
                InstanceTypeDeclaration::Export { name, ty } => {
                    let item = self.import(scope, Some(path), name.name, *ty, depth + 1)?;
                    exports.insert(name.name, item.clone());
                    Some(item)
                }
            };
            if let Some(item) = item {
                self.scopes[scope].push(item);
            }
        }
        Ok(Item::Instance(exports.into()))
    }

    pub(super) fn export_all(&mut self, exports: &Exports<'a>) -> Result<(), Error> {
        let definitions = self.definitions;
        for definition in &definitions.components[0] {
            let Definition::Export(export) = definition else {
                continue;
            };
            let name = export.name.name;
            if let Some(declared) = definitions.types.component_item_for_export(name) {
                self.export("", name, &named(exports, name)?, declared.ty)?;
            }
        }
        Ok(())
    }

    /// An instance shows only what its `declared` type lists, which may be less than it has.
    fn export(
        &mut self,
        owner: &str,
        name: &str,
        item: &Item<'a>,
        declared: ComponentEntityType,
    ) -> Result<(), Error> {
        let (owner, name) = (self.label(owner)?, self.label(name)?);
        match (item, declared) {
            (Item::Func(Func { signature, callee }), _) => {
                self.spend(signature.params.iter().map(|it| 1 + it.0.len() / 32).sum())?;
                let functions = &mut group(&mut self.linked.exports, &owner).functions;
                functions.push(Function {
                    name,
                    signature: (**signature).clone(),
                    body: *callee,
                });
            }
            (Item::Type(TypeItem::Value(id)), _) => {
                (group(&mut self.linked.exports, &owner).types).push((name, *id))
            }
            (Item::Instance(exports), ComponentEntityType::Instance(ty)) => {
                let path = Group::<()>::named(owner).path(&name);
                for (name, declared) in &self.definitions.types[ty].exports {
                    self.export(&path, name, &named(exports, name)?, declared.ty)?;
                }
            }
            // A host can do nothing with a module or a component.
            _ => {}
        }
        Ok(())
    }
}
