//! The exports and imports that a binding itself uses, by the toolchains' conventions.

use std::collections::BTreeSet;

use super::allocator::Allocator;
use super::config::{Config, ConfigError};
use super::emscripten;
use super::renamed::{Export, Extent, Renamed};
use crate::abi::{ExternType, MemoryType};
use crate::wasm::Interface;

pub struct Roles<'a> {
    /// The memory that pointers point into, with its index.
    pub memory: Option<(u32, MemoryType)>,
    /// The table that function pointers index.
    pub table: Option<u32>,
    /// What a new instance calls, in order.
    pub initializers: Vec<&'a Export<'a>>,
    /// A command's `_start`.
    pub start: Option<&'a Export<'a>>,
    pub allocator: Option<Allocator<'a>>,
}

impl<'a> Roles<'a> {
    pub fn new(module: &'a Renamed<'a>, config: &Config) -> Result<Self, Vec<ConfigError>> {
        let as_memory = |(index, ty): (u32, &ExternType)| match ty {
            ExternType::Memory(ty) => Some((index, *ty)),
            _ => None,
        };
        let memory = (module.export("memory"))
            .and_then(|export| as_memory((export.wasm.index, &export.wasm.ty)))
            .or_else(|| {
                module
                    .items()
                    .filter_map(as_memory)
                    .min_by_key(|(index, _)| *index)
            });
        let tables = module
            .items()
            .filter(|(_, ty)| matches!(ty, ExternType::Table(_)));

        let procedure = |name| {
            let takes_and_gives_nothing = |export: &&Export| {
                export
                    .func()
                    .is_some_and(|ty| ty.params.is_empty() && ty.results.is_empty())
            };
            module.export(name).filter(takes_and_gives_nothing)
        };
        let start = procedure("_start");
        // `_initialize` and `_start` both call the constructors, which must run only once.
        let constructors =
            procedure("_initialize").or(procedure("__wasm_call_ctors").filter(|_| start.is_none()));
        Ok(Self {
            memory,
            table: tables.map(|(index, _)| index).min(),
            initializers: [procedure("__wasm_apply_data_relocs"), constructors]
                .into_iter()
                .flatten()
                .collect(),
            start,
            allocator: Allocator::find(module, config, memory.is_some())?,
        })
    }

    pub fn initializes(&self, export: &Export) -> bool {
        self.initializers
            .iter()
            .any(|initializer| initializer.position == export.position)
    }
}

/// The module's own names for the exports that `listed` asks for, and for those that the binding
/// needs besides. `interface` must have all of the module's exports.
pub fn kept_exports(
    interface: &Interface,
    listed: &BTreeSet<String>,
    config: &Config,
) -> Result<BTreeSet<String>, Vec<ConfigError>> {
    let module = Renamed::new(interface, Extent::Whole, config)?;
    let roles = Roles::new(&module, config)?;
    let (mut kept, mut errors) = (roles.initializers.clone(), Vec::new());
    let listed = listed
        .iter()
        .map(|name| module.declared_export(&["exports", name], name));
    let typed = config
        .signatures
        .keys()
        .map(|name| module.declared_export(&["signatures", name], name));
    for export in listed.chain(typed) {
        match export {
            Ok(export) => kept.push(export),
            Err(error) => errors.push(error),
        }
    }
    kept.extend(roles.allocator.iter().flat_map(Allocator::exports));
    // A command's constructors become the binding's to call once `_start` is dropped.
    kept.extend(roles.start.and(module.export("__wasm_call_ctors")));
    // Without such an export, its key in `rename` would come to mean the import of that spelling.
    let imports: BTreeSet<String> = (module.imports.iter())
        .flat_map(|import| [import.path(), import.wasm.module.clone()])
        .collect();
    kept.extend(
        module.exports.iter().filter(|export| {
            export.name != export.wasm.name && imports.contains(&export.wasm.name)
        }),
    );
    let uses_emscripten = super::builtins::Builtins::new(&module, &roles).uses_emscripten();
    kept.extend(module.exports.iter().filter(|export| {
        match export.wasm.ty {
            ExternType::Memory(_) => roles
                .memory
                .is_some_and(|(index, _)| index == export.wasm.index),
            // Built-ins call through the table. Otherwise exporting it would keep all that is in it.
            ExternType::Table(_) => uses_emscripten && export.wasm.index == 0,
            _ => {
                export.name == "wasi_thread_start"
                    || uses_emscripten && emscripten::is_helper(export.name)
            }
        }
    }));
    match errors.is_empty() {
        true => Ok(kept.iter().map(|export| export.wasm.name.clone()).collect()),
        false => Err(errors),
    }
}
