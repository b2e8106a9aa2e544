//! Fills the model from a module's interface and its declaration.

mod allocator;
mod config;
pub mod glue;
pub mod header;
mod renamed;
mod roles;
mod signatures;
pub mod wasm;
pub mod wit;

use std::collections::BTreeSet;

pub use self::config::{Checked, Config, ConfigError, Level, Preinitialize, Version, unless};
use self::renamed::Renamed;
pub use self::renamed::{Export, Extent, Import};
use self::roles::Roles;
use crate::abi::{ExternType, ValType};
use crate::wasm::Interface;

/// A header or a script without a byte-order mark, and with `\n` for each kind of line end.
fn with_plain_lines(text: &str) -> String {
    let text = text.trim_start_matches('\u{feff}');
    text.replace("\r\n", "\n").replace('\r', "\n")
}

/// A module as its declaration presents it.
pub struct Declared<'a> {
    pub interface: &'a Interface,
    pub names: Renamed<'a>,
    pub roles: Roles<'a>,
    pub config: &'a Config,
    pub header: Option<header::Types<'a>>,
}

impl<'a> Declared<'a> {
    pub fn new(interface: &'a Interface, extent: Extent, config: &'a Config) -> Checked<Self> {
        let names = Renamed::new(interface, extent, config)?;
        let roles = Roles::new(&names, config)?;
        if config.header.is_some() && (roles.memory.is_none() || roles.word() != ValType::I32) {
            let message = "a header describes a module that has a memory with 32-bit addresses, \
                and this one exports or imports none";
            let help = "remove this key, and give the functions `signatures`";
            return Err(vec![ConfigError::new(&["header"], message, help)]);
        }
        Ok(Self {
            interface,
            roles,
            names,
            config,
            header: config.header.as_deref().map(header::Types::new),
        })
    }

    /// The exports that `listed` asks for, and those that have a role or a signature.
    pub fn kept_exports(&self, listed: &BTreeSet<String>) -> Checked<Vec<Export<'a>>> {
        let Self { names, roles, .. } = self;
        let (mut kept, mut errors) = (roles.initializers.clone(), Vec::new());
        let listed = listed.iter().map(|name| ["exports", name]);
        let typed = (self.config.signatures.keys())
            .filter(|name| signatures::imports_called(self, name).is_empty())
            .map(|name| ["signatures", name]);
        for keys in listed.chain(typed) {
            match names.declared_export(&keys, keys[1]) {
                Ok(export) => kept.push(export),
                Err(error) => errors.push(error),
            }
        }
        kept.extend(names.imports.iter().filter_map(|it| names.original(it)));
        kept.extend(roles.allocator.iter().flat_map(|it| it.exports()));
        // A command's constructors become the binding's to call once `_start` is dropped.
        kept.extend(roles.start.and(names.export("__wasm_call_ctors")));
        // Without such an export, its key in `rename` would come to mean the import of that spelling.
        let imports: BTreeSet<String> = (names.imports.iter())
            .flat_map(|import| [import.path(), import.wasm.module.clone()])
            .collect();
        kept.extend(names.exports.iter().filter(|export| {
            export.is_renamed() && imports.contains(&export.wasm.name)
                || matches!(export.wasm.ty, ExternType::Memory(_))
                    && roles.has_fixed_methods(export.wasm.index, &export.wasm.ty)
        }));
        unless(errors, kept)
    }
}
