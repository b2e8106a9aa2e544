//! Whether a module is a WASI command, which needs no host but the built-in one.

use std::collections::BTreeSet;

use crate::abi::ExternType;
use crate::bindings;
use crate::wasm::{Export, Import};
use crate::workspace::diagnostic::{Diagnostic, Result, shown};
use crate::workspace::sources::module_file::ModuleFile;

const START: &str = "_start";
const THREAD_START: &str = "wasi_thread_start";
const IMPORTS_SHOWN: usize = 8;
const USE_BINDINGS: &str = "declare it with `cargo wasm-native add`, and call it from Rust";

pub struct Command {
    /// The only exports that running it takes.
    pub exports: BTreeSet<String>,
    /// The index of the memory that its pointers point into.
    pub memory: Option<u32>,
}

impl Command {
    pub fn of(file: &ModuleFile) -> Result<Self> {
        let (interface, path) = (&file.facts.interface, shown(&file.path));
        let starts = |export: &Export| match &export.ty {
            ExternType::Func(ty) => {
                export.name == START && ty.params.is_empty() && ty.results.is_empty()
            }
            _ => false,
        };
        if !interface.exports.iter().any(starts) {
            return Err(Diagnostic::new(format!("`{path}` is not a command"))
                .note(format!(
                    "it exports no function `{START}` without parameters and results"
                ))
                .help(USE_BINDINGS)
                .into());
        }
        let missing = Vec::from_iter(interface.imports.iter().filter(|it| !is_provided(it)));
        if !missing.is_empty() {
            let refusal = Diagnostic::new(format!("`{path}` needs more than WASI preview 1"));
            return Err(with_imports(refusal, &missing).into());
        }

        let is_memory = |ty: &ExternType| matches!(ty, ExternType::Memory(_));
        let exported = || interface.exports.iter().filter(|it| is_memory(&it.ty));
        let imported = interface.imports.iter().filter(|it| is_memory(&it.ty));
        let first = imported
            .map(|it| it.index)
            .chain(exported().map(|it| it.index))
            .min();
        let is_kept =
            |it: &&Export| is_memory(&it.ty) || [START, THREAD_START].contains(&&*it.name);
        Ok(Self {
            exports: interface
                .exports
                .iter()
                .filter(is_kept)
                .map(|it| it.name.clone())
                .collect(),
            memory: exported()
                .find(|it| it.name == "memory")
                .map(|it| it.index)
                .or(first),
        })
    }
}

/// Memories, tables and tags are created for the instance.
fn is_provided(import: &Import) -> bool {
    match &import.ty {
        ExternType::Func(ty) if import.module == "wasi_unstable" => {
            bindings::is_wasi("wasi_snapshot_preview1", &import.name, ty)
        }
        ExternType::Func(ty) => bindings::is_wasi(&import.module, &import.name, ty),
        ExternType::Table(ty) => ty.element.nullable,
        ExternType::Memory(_) | ExternType::Tag(_) => true,
        ExternType::Global(_) => false,
    }
}

fn with_imports(mut refusal: Diagnostic, missing: &[&Import]) -> Diagnostic {
    for Import {
        module, name, ty, ..
    } in missing.iter().take(IMPORTS_SHOWN)
    {
        refusal = refusal.note(format!("it imports {module:?} {name:?}: {ty}"));
    }
    if missing.len() > IMPORTS_SHOWN {
        refusal = refusal.note(format!("and {} more", missing.len() - IMPORTS_SHOWN));
    }
    refusal.help(USE_BINDINGS)
}
