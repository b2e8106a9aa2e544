//! The API that a module has by its own types: a method for each export, and a trait for each
//! import module.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::mem::discriminant;

use heck::ToUpperCamelCase;

use super::signatures::{self, plans};
use super::{Checked, ConfigError, Declared};
use crate::abi::{ExternType, FuncType};
use crate::bindings::model::names::{self, Claim, Companion, Scope, quoted};
use crate::bindings::model::{
    Action, Allocator, Api, Builtin, Function, Import, Method, Owner, Services, Signature,
    Standing, Trait, Type, Typed, TypedImport, c,
};

/// Starts the exports that the tool links into a guest for its own use.
const OUR_EXPORTS: &str = "__wasm_native_";

/// `builtins` has an entry for each import.
pub fn api<'a>(
    module: &Declared<'a>,
    builtins: Vec<Option<Builtin>>,
    mut services: Services,
) -> Checked<Api<'a>> {
    let (roles, command) = (&module.roles, services.command.take());
    let reserves_run = command.as_ref().is_some_and(|it| !it.yields_name);
    let mut typed = std::mem::take(&mut services.typed);
    let signatures = signatures::read(module)?;
    let mut c_items = module.header.as_ref().map(|header| {
        header.add_exports(module, &mut typed);
        header.items(&mut typed.untyped_functions)
    });
    let all = (signatures.exports.values()).chain(signatures.imports.values());
    if module.interface.closures || all.flat_map(Signature::types).any(Type::is_c) {
        c_items.get_or_insert_default();
    }
    let reserved = if reserves_run { "run" } else { "" };
    let mut methods = methods(module, signatures.exports, &mut typed, reserved);
    let functions = typed
        .functions
        .iter()
        .filter(|it| it.owner == Owner::Instance);
    let mut taken = (functions.map(|it| &it.name)).chain(methods.iter().map(|it| &it.name));
    let is_free = taken.all(|name| name != "run");
    if let Some(command) = command.filter(|_| is_free) {
        methods.push(Method {
            name: "run".into(),
            title: "the command's `main`".into(),
            export: None,
            action: Action::Run(command.run),
        });
    }
    let (mut imports, traits) = imports(module, builtins, &typed, c_items.as_ref());
    type_imports(module, &signatures.imports, &traits, &mut imports)?;
    let allocator = roles.allocator.as_ref().map(|allocator| Allocator {
        alloc: allocator.alloc.position,
        free: allocator.free.map(|free| free.position),
    });
    let described = typed
        .allocator
        .filter(|_| module.config.allocator.is_none());
    let initializers = roles.initializers.iter().map(|it| it.position);
    let initializers = initializers.filter(|_| !module.interface.is_preinitialized);
    Ok(Api {
        interface: module.interface,
        methods,
        imports,
        traits,
        memory: roles.memory,
        table: roles.table,
        word: roles.word(),
        allocator: described.or(allocator),
        initializers: initializers.chain(typed.initializers.clone()).collect(),
        typed,
        services,
        world: None,
        c_items,
    })
}

/// `reserved` names any method that only this module's instances have.
fn methods(
    module: &Declared,
    mut signatures: HashMap<usize, Signature>,
    typed: &mut Typed,
    reserved: &'static str,
) -> Vec<Method> {
    let Declared { names, roles, .. } = module;
    // A header's function may have another symbol, such as a mangled one.
    let in_header = typed.functions.iter().filter(|_| module.header.is_some());
    let in_header: HashMap<_, _> =
        (in_header.filter_map(|it| Some((it.export?, it.name.clone())))).collect();
    // The declaration's word goes before the package's.
    let is_overridden = |it: &Function| {
        it.owner == Owner::Instance && it.export.is_some_and(|it| signatures.contains_key(&it))
    };
    let overridden = typed.functions.iter().filter(|it| is_overridden(it));
    let mut docs: HashMap<_, _> = overridden.map(|it| (it.export, it.docs.clone())).collect();
    typed.functions.retain(|it| !is_overridden(it));
    (typed.untyped_exports).retain(|position, _| !signatures.contains_key(position));
    let mut scope = Scope::of_methods(reserved);
    let taken = name_functions(&mut typed.functions, &mut scope);
    let mut methods = Vec::new();

    let exports = Vec::from_iter(names.exports.iter().filter(|export| {
        !roles.initializes(export)
            && !export.name.starts_with(OUR_EXPORTS)
            && !typed.initializers.contains(&export.position)
            && !roles.has_fixed_methods(export.wasm.index, &export.wasm.ty)
    }));
    let wanted = Vec::from_iter(exports.iter().map(|export| {
        let name = in_header.get(&export.position).map_or(export.name, |it| it);
        let snake = names::snake_case(name);
        match taken.contains(&snake) {
            true => Companion::Raw.of(&snake),
            false => name.to_owned(),
        }
    }));
    let assigned = scope.assign(exports.iter().zip(&wanted).map(|(export, name)| Claim {
        name,
        companion: match signatures.contains_key(&export.position) {
            true => Some(Companion::Raw),
            false => companion(&export.wasm.ty),
        },
    }));
    let originals = names.imports.iter();
    let originals: HashMap<_, _> =
        (originals.filter_map(|it| Some((names.original(it)?.position, it)))).collect();
    for (export, name) in exports.iter().zip(assigned) {
        let (position, wasm) = (export.position, export.wasm);
        let call = |ty| Action::Call(position, Signature::raw(ty, &wasm.param_names));
        let title = match originals.get(&position) {
            Some(import) => format!("the module's own {}, and not its override", import.title()),
            None => format!("the export {}", export.title()),
        };
        let actions = match (export.func(), signatures.remove(&position)) {
            (Some(ty), Some(signature)) => {
                let raw = Companion::Raw.of(&name);
                typed.functions.push(Function {
                    name,
                    title: format!("{title}, copying arguments in and results out"),
                    docs: docs.remove(&Some(position)).unwrap_or_default(),
                    owner: Owner::Instance,
                    export: Some(position),
                    plan: plans::for_export(module, position, &signature),
                    signature,
                });
                vec![(raw, call(ty))]
            }
            (Some(ty), None) => vec![(name, call(ty))],
            (None, _) => accessors(name, wasm.index, &wasm.ty),
        };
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
    methods
}

/// Turns the functions' names into identifiers. Gives those of the instance's, in snake case.
pub(super) fn name_functions(functions: &mut [Function], methods: &mut Scope) -> HashSet<String> {
    let mut groups: BTreeMap<Option<String>, Vec<&mut Function>> = BTreeMap::new();
    for function in functions {
        let owner = match &function.owner {
            Owner::Instance => None,
            Owner::Type(name, _) => Some(name.clone()),
        };
        groups.entry(owner).or_default().push(function);
    }
    let own = groups.get(&None).into_iter().flatten();
    let taken = own.map(|it| names::snake_case(&it.name)).collect();
    for (owner, group) in groups {
        let claims = group.iter().map(|it| it.name.as_str());
        let assigned = match owner {
            None => methods.assign(claims),
            Some(_) => Scope::of_members().assign(claims),
        };
        (group.into_iter().zip(assigned)).for_each(|(function, name)| function.name = name);
    }
    taken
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

fn imports(
    module: &Declared,
    builtins: Vec<Option<Builtin>>,
    typed: &Typed,
    c_items: Option<&c::Items>,
) -> (Vec<Import>, Vec<Trait>) {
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
        let original = module.names.original(import);
        imports.push(Import {
            index: import.wasm.index,
            name: format!("{}_{}", names::snake_case(import.name), import.wasm.index),
            title: import.title(),
            signature: Signature::raw(ty, original.map_or(&[], |it| &it.wasm.param_names)),
            is_override: import.is_override(),
            builtin,
            lifted: None,
            typed: None,
        });
    }
    let mut scope = Scope::of_traits();
    typed.types.iter().for_each(|it| scope.occupy(&it.name));
    if c_items.is_some() {
        scope = scope.beside_c_types();
    }
    let c_types = Vec::from_iter(
        c_items
            .iter()
            .flat_map(|it| &it.definitions)
            .map(|it| &it.name),
    );
    c_types.iter().for_each(|it| scope.occupy(it));
    let wanted = Vec::from_iter(modules.keys().map(|&name| {
        match c_types.contains(&&name.to_upper_camel_case()) {
            true => format!("{name}_imports"),
            false => name.to_owned(),
        }
    }));
    let assigned = scope.assign(wanted.iter().map(String::as_str));
    let traits = (modules.into_iter().zip(assigned)).map(|((own_name, members), name)| Trait {
        name,
        title: quoted(own_name),
        docs: String::new(),
        methods: trait_methods(members),
        traps_by_default: module.config.traps_missing_imports(),
    });
    (imports, traits.collect())
}

/// Gives the traits' methods the types that `declared`, or else the header, has for them.
fn type_imports(
    module: &Declared,
    declared: &HashMap<u32, Signature>,
    traits: &[Trait],
    imports: &mut [Import],
) -> Checked<()> {
    let functions = Vec::from_iter(module.names.imports.iter().filter(|it| it.func().is_some()));
    let is_meant = |it: &&Import| it.builtin.is_some() && declared.contains_key(&it.index);
    if let Some(Import { title, .. }) = imports.iter().find(is_meant) {
        let message = format!("the import {title} is built in, so it keeps WebAssembly's types");
        let error = ConfigError::new(&["signatures"], message, "remove its signature");
        return Err(vec![error]);
    }
    for Trait { name, methods, .. } in traits {
        let members = methods
            .iter()
            .flat_map(|(method, places)| places.iter().map(move |it| (method, *it)));
        for (method, place) in members {
            let import = &mut imports[place];
            let header = module.header.as_ref().filter(|_| import.builtin.is_none());
            let (own, docs) = header
                .and_then(|it| it.import(functions[place]))
                .unwrap_or_default();
            let signature = declared.get(&import.index).cloned().or(own);
            import.typed = signature.map(|signature| TypedImport {
                plan: plans::for_import(module, &format!("<H as {name}>::{method}"), &signature),
                signature,
                docs,
            });
        }
    }
    Ok(())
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
