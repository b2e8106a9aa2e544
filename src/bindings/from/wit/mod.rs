//! The API that a component has by its world.
//!
//! All of it lies at the crate's root, as in any binding. An item keeps WIT's name where that is
//! the only one like it, and otherwise starts with its interface's.

mod types;

use std::collections::{BTreeMap, BTreeSet};

use self::types::Types;
use super::config::MissingImports;
use super::{Checked, Config, ConfigError, unless};
use crate::abi::{ExternType, ValType};
use crate::bindings::model::names::{self, Scope, quoted};
use crate::bindings::model::world::{Lifted, long_tuple};
use crate::bindings::model::{
    Action, Api, Builder, Builtin, Expr, Function, Import, Method, Owner, Plan, Receiver, Services,
    Signature, Step, Trait, Typed,
};
use crate::wasm::Interface;
use crate::wasm::component::convention::Intrinsic;
use crate::wasm::component::{self as wit, Entry, Group, World};

/// What the support crates do for a component.
pub struct Provided {
    /// One for each import.
    pub builtins: Vec<Option<Builtin>>,
    /// The Rust type of each resource that is built in, by its key.
    pub resources: BTreeMap<String, String>,
    pub services: Services,
}

/// The keys that describe a core module have nothing to say about a component.
pub fn check_keys(config: &Config) -> Checked<()> {
    let keys = [
        ("rename", !config.rename.is_empty()),
        ("allocator", config.allocator.is_some()),
        ("signatures", !config.signatures.is_empty()),
        ("frozen-imports", !config.frozen_imports.is_empty()),
        ("emscripten", config.emscripten.is_some()),
    ];
    let refusal = |(key, _): (&str, _)| {
        let message = format!("`{key}` does not apply to a component, whose WIT describes it");
        ConfigError::new(&[key], message, "remove the key")
    };
    unless(
        keys.into_iter().filter(|it| it.1).map(refusal).collect(),
        (),
    )
}

pub type Exported<'a> = (&'a Group<Option<Entry>>, &'a wit::Function<Option<Entry>>);

pub fn exported(world: &World) -> impl Iterator<Item = Exported<'_>> + Clone {
    (world.exports.iter()).flat_map(|group| group.functions.iter().map(move |it| (group, it)))
}

/// Each with its index among the module's imports.
pub fn imported(world: &World) -> impl Iterator<Item = (usize, (&Group<()>, &wit::Function<()>))> {
    let groups = world.imports.iter();
    let functions = groups.flat_map(|group| group.functions.iter().map(move |it| (group, it)));
    (Intrinsic::ALL.len()..).zip(functions)
}

/// The module's exports for the functions and interfaces in `listed`, and those that all need.
pub fn kept_exports(
    interface: &Interface,
    world: &World,
    listed: &BTreeSet<String>,
) -> Checked<BTreeSet<String>> {
    let spellings = |(group, function): Exported| {
        let own = function.name.clone();
        [
            group.path(&own),
            own,
            group.name.clone(),
            group.short_name().to_owned(),
        ]
    };
    let known = BTreeSet::from_iter(exported(world).flat_map(spellings));
    let unknown = listed.difference(&known).map(|name| {
        let known = known.iter().map(String::as_str);
        ConfigError::unknown(
            &["exports", name],
            "exported function or interface",
            name,
            known,
        )
    });
    let mut kept = BTreeSet::from_iter(interface.exports.iter().map(|it| it.name.clone()));
    let dropped = exported(world).filter(|it| !spellings(*it).iter().any(|it| listed.contains(it)));
    for entry in dropped.filter_map(|it| it.1.body.as_ref()) {
        (entry.finish.iter().chain([&entry.export])).for_each(|it| _ = kept.remove(it));
    }
    unless(unknown.collect(), kept)
}

/// Where each export of the module lies.
pub struct Positions<'a> {
    by_name: BTreeMap<&'a str, usize>,
    has_destructors: bool,
}

impl<'a> Positions<'a> {
    pub fn new(interface: &'a Interface, world: &World) -> Self {
        Self {
            by_name: (interface.exports.iter().map(|it| it.name.as_str()).zip(0..)).collect(),
            has_destructors: !world.destructors.is_empty(),
        }
    }

    fn of(&self, name: &str) -> Option<usize> {
        self.by_name.get(name).copied()
    }

    /// Its position and what the support crate needs to call it, unless it is not kept.
    pub fn export(&self, entry: &Entry) -> Option<(usize, Expr)> {
        let position = self.of(&entry.export)?;
        let finish = entry.finish.as_ref().and_then(|it| self.of(it));
        let args = [
            Expr::Number(position),
            Expr::option(finish.map(Expr::Number)),
            Expr::Integer(entry.site as i64),
            Expr::Bool(self.has_destructors),
        ];
        Some((
            position,
            Expr::call("component_abi::raw::Export::new", args),
        ))
    }
}

/// Whether it is the entry of a command.
pub fn is_run(world: &World, (group, function): Exported) -> bool {
    let result = function.signature.result.map(|it| &world.types[it]);
    group.compatible_name() == "wasi:cli/run@0.2"
        && function.name == "run"
        && function.signature.params.is_empty()
        && result == Some(&wit::Type::Result(None, None))
}

pub fn api<'a>(
    interface: &'a Interface,
    world: &World,
    config: &Config,
    provided: Provided,
) -> Api<'a> {
    let (mut services, positions) = (provided.services, Positions::new(interface, world));
    let open = imported(world).filter(|(index, _)| provided.builtins[*index].is_none());
    let open = Vec::from_iter(open.map(|(_, (_, function))| &function.signature));
    let signatures = exported(world).map(|it| &it.1.signature).chain(open);
    let (types, mut declared) = Types::new(world, signatures, &provided.resources, &positions);

    let mut methods = Vec::new();
    let run = exported(world).find(|it| is_run(world, *it));
    if let Some((command, (group, function))) = services.command.take().zip(run) {
        methods.push(Method {
            name: "run".into(),
            title: quoted(&group.path(&function.name)),
            export: positions.of(&group.path(&function.name)),
            action: Action::Run(command.run),
        });
    }
    let typed = functions(world, &types, &positions, methods.first());
    let mut imports = Vec::from_iter(raw_imports(interface, provided.builtins));
    let taken = Vec::from_iter(declared.iter().map(|it| it.name.clone()));
    let traits = traits(world, &types, &mut imports, &taken, config);
    declared.extend(types.long_tuples());
    Api {
        interface,
        methods,
        typed,
        imports,
        traits,
        memory: None,
        table: None,
        word: ValType::I32,
        allocator: None,
        initializers: Vec::new(),
        services,
        world: Some(declared),
        c_items: None,
    }
}

fn raw_imports(
    interface: &Interface,
    builtins: Vec<Option<Builtin>>,
) -> impl Iterator<Item = Import> {
    (interface.imports.iter().zip(builtins)).filter_map(|(import, builtin)| {
        let ExternType::Func(ty) = &import.ty else {
            return None;
        };
        let path = format!("{}#{}", import.module, import.name);
        Some(Import {
            index: import.index,
            name: format!("{}_{}", names::snake_case(&import.name), import.index),
            title: quoted(path.trim_start_matches('#')),
            signature: Signature::raw(ty, &[]),
            builtin,
            is_override: false,
            lifted: None,
            typed: None,
        })
    })
}

/// A function's resource if it has one, whether it is a method, and its own name.
fn split(name: &str) -> (Option<&str>, bool, &str) {
    let Some((kind, rest)) = name.split_once(']') else {
        return (None, false, name);
    };
    let (resource, own) = rest.split_once('.').unwrap_or((rest, "new"));
    (Some(resource), kind == "[method", own)
}

/// Its name where it has no resource's type to belong to.
fn flattened(name: &str) -> String {
    match split(name) {
        (Some(resource), _, own) => format!("{resource}-{own}"),
        (None, _, own) => own.to_owned(),
    }
}

/// For each item, the first of its spellings that no other item has at the same place.
fn distinct<const N: usize>(items: &[[String; N]]) -> Vec<String> {
    let counts: [_; N] =
        std::array::from_fn(|at| names::counts(items.iter().map(|it| names::snake_case(&it[at]))));
    let choose = |item: &[String; N]| {
        let own = (0..N).find(|at| counts[*at][&names::snake_case(&item[*at])] == 1);
        item[own.unwrap_or(N - 1)].clone()
    };
    items.iter().map(choose).collect()
}

/// The spellings of `name` in `group`: alone, with the interface, and with its package too.
fn qualified<T>(group: &Group<T>, name: &str) -> [String; 3] {
    let with = |prefix: &str| format!("{prefix}-{name}").trim_matches('-').to_owned();
    [name.to_owned(), with(group.short_name()), with(&group.name)]
}

fn docs<T>(world: &World, group: &Group<T>, path: &[&str]) -> String {
    let path = [&[group.short_name()], path].concat().join("/");
    world.docs.get(&path).cloned().unwrap_or_default()
}

/// `run` is the command's method, if there is one.
fn functions(world: &World, types: &Types, positions: &Positions, run: Option<&Method>) -> Typed {
    let (mut typed, mut spellings) = (Typed::default(), Vec::new());
    for (group, function) in exported(world) {
        let path = group.path(&function.name);
        let Some(entry) = &function.body else {
            let reason = "it is the host's own import, exported again".to_owned();
            typed.untyped_functions.push((path, reason));
            continue;
        };
        let export = positions.export(entry);
        let Some((position, export)) =
            export.filter(|it| run.is_none_or(|run| run.export != Some(it.0)))
        else {
            continue;
        };
        let (resource, is_method, own) = split(&function.name);
        let resource = resource.and_then(|name| types.guest_resource(&group.name, name));
        let (mut signature, mut args) = (types.for_calling(&function.signature), Vec::new());
        let (name, owner) = match resource {
            Some(resource) if is_method => {
                signature.params.remove(0);
                args.push(Expr::Name("self"));
                (own.to_owned(), Owner::Type(resource, Receiver::Lent))
            }
            Some(resource) => (own.to_owned(), Owner::Type(resource, Receiver::None)),
            None => {
                spellings.push(qualified(group, &flattened(&function.name)));
                (String::new(), Owner::Instance)
            }
        };
        args.extend((0..signature.params.len()).map(Expr::Param));
        let args = match long_tuple(args.len()) {
            Some(tuple) => Expr::Call(tuple, args),
            None => Expr::Tuple(args),
        };
        let mut plan = Builder::default();
        let call = Expr::call("component_abi::raw::call", [Expr::Instance, export, args]);
        plan.run(Step::Whole(call));
        typed.functions.push(Function {
            name,
            title: quoted(&path),
            docs: docs(world, group, &[&function.name]),
            owner,
            export: Some(position),
            signature,
            plan: Plan {
                scope: None,
                body: plan.finish(Vec::new()),
            },
        });
    }
    let own = typed
        .functions
        .iter_mut()
        .filter(|it| it.owner == Owner::Instance);
    (own.zip(distinct(&spellings))).for_each(|(function, name)| function.name = name);
    let mut scope = Scope::of_methods(if run.is_some() { "run" } else { "" });
    super::wasm::name_functions(&mut typed.functions, &mut scope);
    typed
}

/// An interface's functions, each with its index among the module's imports.
type Members<'a> = (&'a Group<()>, Vec<(usize, &'a wit::Function<()>)>);

/// One for each interface that has a function which is not built in. `taken` are the types' names.
fn traits(
    world: &World,
    types: &Types,
    imports: &mut [Import],
    taken: &[String],
    config: &Config,
) -> Vec<Trait> {
    let mut interfaces: BTreeMap<&str, Members> = BTreeMap::new();
    for (index, (group, function)) in imported(world).filter(|it| imports[it.0].builtin.is_none()) {
        let members = interfaces.entry(&group.name).or_insert((group, Vec::new()));
        members.1.push((index, function));
    }
    let spellings = Vec::from_iter(interfaces.values().map(|(group, _)| {
        let unversioned = group.name.split('@').next().unwrap_or_default();
        let spellings = [group.short_name(), unversioned, &group.name];
        spellings.map(|it| if it.is_empty() { "world-imports" } else { it }.to_owned())
    }));
    let wanted = Vec::from_iter(distinct(&spellings).into_iter().map(|name| {
        let camel = heck::ToUpperCamelCase::to_upper_camel_case(&*name);
        match taken.contains(&camel) || types::RESERVED.contains(&&*camel) {
            true => format!("{name}-imports"),
            false => name,
        }
    }));
    let mut scope = Scope::of_traits();
    taken.iter().for_each(|it| scope.occupy(it));
    let assigned = scope.assign(wanted.iter().map(String::as_str));
    let describe = |((group, members), name): (Members, String)| {
        let wanted = Vec::from_iter(members.iter().map(|it| flattened(&it.1.name)));
        let methods = Scope::of_functions(&[]).assign(wanted.iter().map(String::as_str));
        for ((index, function), method) in members.iter().zip(&methods) {
            imports[*index].lifted = Some(Lifted {
                owner: name.clone(),
                method: method.clone(),
                docs: docs(world, group, &[&function.name]),
                signature: types.for_implementing(&function.signature),
            });
        }
        Trait {
            name,
            title: match group.name.is_empty() {
                true => "its world".into(),
                false => quoted(&group.name),
            },
            docs: docs(world, group, &[]),
            methods: (methods.into_iter().zip(members.iter().map(|it| vec![it.0]))).collect(),
            traps_by_default: config.missing_imports == MissingImports::Trap,
        }
    };
    interfaces
        .into_values()
        .zip(assigned)
        .map(describe)
        .collect()
}
