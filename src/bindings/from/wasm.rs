//! The API that a module has by its own types: a method for each export, and a trait for each
//! import module.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::mem::discriminant;

use super::config::MissingImports;
use super::{Checked, Declared, signatures};
use crate::abi::{ExternType, FuncType};
use crate::bindings::model::names::{self, Claim, Companion, Scope, quoted};
use crate::bindings::model::{
    Action, Allocator, Api, Builtin, Import, Method, Services, Signature, Standing, Trait,
};

/// `builtins` has an entry for each import.
pub fn api<'a>(
    module: &Declared<'a>,
    builtins: Vec<Option<Builtin>>,
    mut services: Services,
) -> Checked<Api<'a>> {
    let (roles, command) = (&module.roles, services.command.take());
    let reserves_run = command.as_ref().is_some_and(|it| !it.yields_name);
    let mut methods = methods(module, if reserves_run { "run" } else { "" })?;
    if let Some(command) = command.filter(|_| methods.iter().all(|it| it.name != "run")) {
        methods.push(Method {
            name: "run".into(),
            title: "the command's `main`".into(),
            export: None,
            action: Action::Run(command.run),
        });
    }
    let (imports, traits) = imports(module, builtins);
    Ok(Api {
        interface: module.interface,
        methods,
        imports,
        traits,
        memory: roles.memory,
        table: roles.table,
        word: roles.word(),
        allocator: roles.allocator.as_ref().map(|allocator| Allocator {
            alloc: allocator.alloc.position,
            free: allocator.free.map(|free| free.position),
        }),
        initializers: roles.initializers.iter().map(|it| it.position).collect(),
        services,
    })
}

/// `reserved` names any method that only this module's instances have.
fn methods(module: &Declared, reserved: &'static str) -> Checked<Vec<Method>> {
    let Declared { names, roles, .. } = module;
    let mut typed = signatures::read(module)?;
    let mut scope = Scope::of_methods(reserved);
    let mut methods = Vec::new();

    let exports = Vec::from_iter(names.exports.iter().filter(|export| {
        !roles.initializes(export) && !roles.has_fixed_methods(export.wasm.index, &export.wasm.ty)
    }));
    let assigned = scope.assign(exports.iter().map(|export| Claim {
        name: export.name,
        companion: match typed.contains_key(&export.position) {
            true => Some(Companion::Raw),
            false => companion(&export.wasm.ty),
        },
    }));
    for (export, name) in exports.iter().zip(assigned) {
        let (position, wasm) = (export.position, export.wasm);
        let call = |ty| Action::Call(position, Signature::raw(ty, &wasm.param_names));
        let actions = match (export.func(), typed.remove(&position)) {
            (Some(ty), Some(signature)) => {
                let raw = Companion::Raw.of(&name);
                let convert = Action::Convert(raw.clone(), signature);
                vec![(name, convert), (raw, call(ty))]
            }
            (Some(ty), None) => vec![(name, call(ty))],
            (None, _) => accessors(name, wasm.index, &wasm.ty),
        };
        let title = format!("the export {}", export.title());
        methods.extend(titled(actions, title, Some(position)));
    }

    let items = exports.iter().map(|export| export.wasm);
    let exported: HashSet<_> = items.map(|it| (discriminant(&it.ty), it.index)).collect();
    let mut seen = HashSet::new();
    let imports = Vec::from_iter(names.imports.iter().filter(|import| {
        let (index, ty) = (import.wasm.index, &import.wasm.ty);
        import.func().is_none()
            && !roles.has_fixed_methods(index, ty)
            && !exported.contains(&(discriminant(ty), index))
            && seen.insert((&import.wasm.module, &import.wasm.name))
    }));
    let assigned = scope.assign(imports.iter().map(|import| Claim {
        name: import.name,
        companion: companion(&import.wasm.ty),
    }));
    for (import, name) in imports.iter().zip(assigned) {
        let actions = accessors(name, import.wasm.index, &import.wasm.ty);
        let title = format!("the import {}", import.title());
        methods.extend(titled(actions, title, None));
    }
    Ok(methods)
}

fn titled(actions: Vec<(String, Action)>, title: String, export: Option<usize>) -> Vec<Method> {
    let method = |(name, action)| Method {
        name,
        title: title.clone(),
        export,
        action,
    };
    actions.into_iter().map(method).collect()
}

/// The method that changes an item of this type, if anything can.
fn companion(ty: &ExternType) -> Option<Companion> {
    match ty {
        ExternType::Memory(_) | ExternType::Table(_) => Some(Companion::Mutable),
        ExternType::Global(ty) => ty.mutable.then_some(Companion::Setter),
        ExternType::Func(_) | ExternType::Tag(_) => None,
    }
}

fn accessors(name: String, index: u32, ty: &ExternType) -> Vec<(String, Action)> {
    let change = companion(ty).map(|it| (it.of(&name), Action::Change(index, ty.clone())));
    let read = (name, Action::Read(index, ty.clone()));
    [read].into_iter().chain(change).collect()
}

/// For each name and type, the places among the imported functions that have them.
type Members<'a> = Vec<((&'a str, &'a FuncType), Vec<usize>)>;

fn imports(module: &Declared, builtins: Vec<Option<Builtin>>) -> (Vec<Import>, Vec<Trait>) {
    let (mut imports, mut places) = (Vec::new(), HashMap::new());
    let mut modules: BTreeMap<&str, Members> = BTreeMap::new();
    for (import, builtin) in module.names.imports.iter().zip(builtins) {
        let Some(ty) = import.func() else { continue };
        if (builtin.as_ref()).is_none_or(|builtin| builtin.standing != Standing::Fixed) {
            let members = modules.entry(import.module).or_default();
            let place = places.entry((import.module, import.name, ty));
            let place = *place.or_insert_with(|| {
                members.push(((import.name, ty), Vec::new()));
                members.len() - 1
            });
            members[place].1.push(imports.len());
        }
        imports.push(Import {
            index: import.wasm.index,
            name: format!("{}_{}", names::snake_case(import.name), import.wasm.index),
            title: import.title(),
            signature: Signature::raw(ty, &[]),
            builtin,
        });
    }
    let assigned = Scope::of_traits().assign(modules.keys().copied());
    let traits = (modules.into_iter().zip(assigned)).map(|((own_name, members), name)| Trait {
        name,
        title: quoted(own_name),
        methods: trait_methods(members),
        traps_by_default: module.config.missing_imports == MissingImports::Trap,
    });
    (imports, traits.collect())
}

fn trait_methods(members: Members) -> Vec<(String, Vec<usize>)> {
    // A function that is imported with several types has each type in its name.
    let counts = names::counts(members.iter().map(|((name, _), _)| *name));
    let spelled = Vec::from_iter(members.iter().map(|&((name, ty), _)| match counts[name] {
        1 => name.to_owned(),
        _ => format!("{name} {ty}").replace("->", "to"),
    }));
    let assigned = Scope::of_functions(&[]).assign(spelled.iter().map(String::as_str));
    (assigned.into_iter().zip(members.into_iter().map(|it| it.1))).collect()
}
