//! Turns a module's interface into the text of a safe Rust crate.
//!
//! [`from`] and [`hosts`] fill one [`model`] of the crate's API, and [`render`] writes it as Rust.
//! Each of these imports only those before it in the order model, from, hosts, render.

mod command;
mod from;
mod hosts;
mod model;
mod preinitialize;
mod render;

use std::collections::{BTreeMap, BTreeSet};

pub use command::{Running, how_to_run};
pub use from::glue::{GLUE_BYTES, Glue};
pub use from::header::{Header, Survey};
pub use from::{Config, ConfigError, Version};
pub use model::Support;
pub use preinitialize::recipe as preinitialization;
pub use render::{Files, support_crate};

use crate::options::Options;
use crate::wasm::Interface;
use from::{Checked, Declared, Extent};
use hosts::Hosting;
use model::{Api, Owner, Standing};

/// Everything that decides the text of a binding crate.
pub struct BindingCrate<'a> {
    /// The declaration's name. The package is `{prefix}-{name}`.
    pub name: &'a str,
    pub prefix: &'a str,
    /// The name of the module's file.
    pub source: &'a str,
    pub interface: &'a Interface,
    /// Its `exports`, if any, come from [`kept_exports`].
    pub options: &'a Options,
    pub config: &'a Config,
}

#[derive(Debug)]
pub struct Generated {
    /// All but `build.rs`, which finds the library.
    pub files: Files,
    /// The crates that must lie beside it.
    pub support: BTreeSet<Support>,
    /// What is allowed, but is probably not meant.
    pub warnings: Vec<ConfigError>,
}

pub fn binding_crate(request: &BindingCrate) -> Checked<Generated> {
    let extent = match request.options.exports {
        Some(_) => Extent::Kept,
        None => Extent::Whole,
    };
    let (api, warnings) = api(request.interface, extent, request.config)?;
    let crates = api.services.crates.keys();
    Ok(Generated {
        files: render::binding_crate(&api, request.name, request.prefix, request.source),
        support: crates.flat_map(|it| it.with_neighbours()).collect(),
        warnings,
    })
}

/// With what is allowed, but is probably not meant.
fn api<'a>(
    interface: &'a Interface,
    extent: Extent,
    config: &'a Config,
) -> Checked<(Api<'a>, Vec<ConfigError>)> {
    if let Some(world) = &interface.world {
        from::wit::check_keys(config)?;
        let provided = hosts::component::provide(interface, world, config);
        return Ok((
            from::wit::api(interface, world, config, provided),
            Vec::new(),
        ));
    }
    let module = Declared::new(interface, extent, config)?;
    let hosting = Hosting::new(&module);
    let warnings = hosts::misspelled_renames(&module, &hosting);
    Ok((describe(&module, hosting)?, warnings))
}

fn describe<'a>(module: &Declared<'a>, hosting: Hosting) -> Checked<Api<'a>> {
    let api = from::wasm::api(module, hosting.builtins, hosting.services)?;
    from::unless(hosting.mistakes, api)
}

/// The module's own names for the exports that `listed` asks for, and for those that the binding
/// needs besides. `interface` must have all of the module's exports.
pub fn kept_exports(
    interface: &Interface,
    listed: &BTreeSet<String>,
    config: &Config,
) -> Checked<BTreeSet<String>> {
    if let Some(world) = &interface.world {
        return from::wit::kept_exports(interface, world, listed);
    }
    let module = Declared::new(interface, Extent::Whole, config)?;
    keep(&module, listed, Hosting::new(&module))
}

fn keep(
    module: &Declared,
    listed: &BTreeSet<String>,
    hosting: Hosting,
) -> Checked<BTreeSet<String>> {
    let exports = module.kept_exports(listed)?.into_iter().chain(hosting.kept);
    Ok(exports.map(|export| export.wasm.name.clone()).collect())
}

/// For each of the interface's imports, whether the binding provides it, so that the user writes
/// nothing: a built-in function, or a memory, table or tag, which it creates.
pub fn provided_imports(interface: &Interface, config: &Config) -> Checked<Vec<bool>> {
    if let Some(world) = &interface.world {
        let builtins = hosts::component::provide(interface, world, config).builtins;
        return Ok(builtins.iter().map(Option::is_some).collect());
    }
    let module = Declared::new(interface, Extent::Kept, config)?;
    let imports = interface.imports.iter().zip(Hosting::new(&module).builtins);
    let provided = imports.map(|(import, builtin)| match builtin {
        Some(builtin) => !matches!(builtin.standing, Standing::Wanting(_)),
        None => hosts::is_created(import),
    });
    Ok(provided.collect())
}

/// The names that glue or `rename` has given, by position in the interface.
#[derive(Default)]
pub struct KnownNames {
    pub imports: BTreeMap<usize, String>,
    pub exports: BTreeMap<usize, String>,
}

pub fn known_names(interface: &Interface, config: &Config) -> Checked<KnownNames> {
    let names = Declared::new(interface, Extent::Kept, config)?.names;
    let imports = (names.imports.iter().enumerate()).filter(|it| it.1.is_renamed());
    let exports = names.exports.iter().filter(|it| it.is_renamed());
    Ok(KnownNames {
        imports: imports.map(|(at, it)| (at, it.name.into())).collect(),
        exports: exports.map(|it| (it.position, it.name.into())).collect(),
    })
}

/// What the binding offers beyond WebAssembly's own types.
#[derive(Default)]
pub struct Signatures {
    /// For each export, its typed function's Rust signature, or why its glue gives it none.
    pub exports: Vec<Option<Result<String, String>>>,
    /// The same for described functions that have no export to themselves, with their names.
    pub others: Vec<(String, Result<String, String>)>,
    /// The imported functions, by index, that trap unless the host implements them, and why.
    pub wanting_imports: Vec<(u32, String)>,
}

pub fn signatures(interface: &Interface, config: &Config) -> Checked<Signatures> {
    let (api, _) = api(interface, Extent::Kept, config)?;
    let mut found = Signatures::default();
    found.exports.resize(interface.exports.len(), None);
    for (position, reason) in &api.typed.untyped_exports {
        found.exports[*position] = Some(Err(reason.clone()));
    }
    for function in &api.typed.functions {
        let mut text = render::declaration(&api, function);
        let mut name = function.name.clone();
        if let Owner::Type(owner, _) = &function.owner {
            text = text.replacen("fn ", &format!("fn {owner}::"), 1);
            name = format!("{owner}::{name}");
        }
        match function.export.map(|it| &mut found.exports[it]) {
            Some(slot @ (None | Some(Err(_)))) => *slot = Some(Ok(text)),
            _ => found.others.push((name, Ok(text))),
        }
    }
    let untyped = api.typed.untyped_functions.iter().cloned();
    (found.others).extend(untyped.map(|(name, reason)| (name, Err(reason))));
    for import in &api.imports {
        if let Some(Standing::Wanting(reason)) = import.builtin.as_ref().map(|it| &it.standing) {
            found.wanting_imports.push((import.index, reason.clone()));
        }
    }
    Ok(found)
}

/// The module's own name for the export that a user knows as `name`: by `rename`, or as a method.
pub fn export_called<'a>(interface: &'a Interface, config: &Config, name: &str) -> Option<&'a str> {
    let module = Declared::new(interface, Extent::Kept, config).ok()?;
    let by_method = || {
        let (api, _) = api(interface, Extent::Kept, config).ok()?;
        let typed = api
            .typed
            .functions
            .iter()
            .filter(|it| it.owner == Owner::Instance);
        let typed = typed.map(|it| (&it.name, it.export));
        let mut methods = typed.chain(api.methods.iter().map(|it| (&it.name, it.export)));
        methods.find(|it| it.0 == name)?.1
    };
    let renamed = module.names.export(name).map(|export| export.position);
    Some(&interface.exports[renamed.or_else(by_method)?].name)
}
