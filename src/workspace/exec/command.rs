//! Whether a module is a command that needs no host but the built-in ones, and how it is run.

use std::collections::BTreeSet;

use crate::abi::ExternType;
use crate::bindings::{self, BindingCrate, Config, ConfigError, Files};
use crate::wasm::{Export, Import, Interface};
use crate::workspace::cache::Cache;
use crate::workspace::diagnostic::{Diagnostic, Error, Result, shown};
use crate::workspace::sources::module_file::ModuleFile;

/// Starts the names of the packages that a program is built from.
pub const PREFIX: &str = "wasm-native-exec";
/// The folder of a command's binding crate.
pub const GUEST: &str = "guest";

const START: &str = "_start";
/// Where a command or one of its threads may start.
const ENTRIES: [&str; 4] = [START, "wasi_thread_start", "__main_argc_argv", "main"];
const IMPORTS_SHOWN: usize = 8;
const USE_BINDINGS: &str = "declare it with `cargo wasm-native add`, and call it from Rust";

#[derive(serde::Serialize)]
pub enum Command {
    /// It needs only WASI, which a runner that is built once links when it starts.
    Wasi {
        /// The index of the memory that its pointers point into.
        memory: Option<u32>,
    },
    /// It runs through this binding crate.
    Bound(Files),
}

impl Command {
    /// Also narrows the module's exports to those that running it takes.
    pub fn of(file: &mut ModuleFile, config: Config, cache: &Cache) -> Result<Self> {
        let (interface, path) = (&file.facts.interface, shown(&file.path));
        let exports = || interface.exports.iter();
        // Such a module overflows in its first frame, unless a binding has started it.
        let checks_stack = exports().any(|export| export.name == "__set_stack_limits");
        if exports().any(is_start) && !checks_stack && interface.imports.iter().all(runner_provides)
        {
            let is_kept = |it: &&Export| is_memory(&it.ty) || ENTRIES.contains(&&*it.name);
            let kept = exports().filter(is_kept);
            file.options.exports = Some(kept.map(|it| it.name.clone()).collect());
            let memory = main_memory(interface);
            return Ok(Self::Wasi { memory });
        }

        let refusal = |errors: Vec<ConfigError>| {
            let refusal = |error: ConfigError| {
                let help = match error.keys == ["emscripten"] {
                    true => "name the release that built it, as in `--emscripten 3.1.50`",
                    false => USE_BINDINGS,
                };
                Diagnostic::new(format!("cannot run `{path}`: {}", error.message)).help(help)
            };
            Error(errors.into_iter().map(refusal).collect())
        };
        if !bindings::is_command(interface, &config).map_err(refusal)? {
            return Err(Diagnostic::new(format!("`{path}` is not a command"))
                .note(format!(
                    "it exports neither a function `{START}` without parameters and results, nor Emscripten's `main`"
                ))
                .help(USE_BINDINGS)
                .into());
        }
        let provided = bindings::provided_imports(interface, &config).map_err(refusal)?;
        let imports = interface.imports.iter().zip(provided);
        let mut missing = Vec::from_iter(imports.filter(|(_, is)| !is).map(|(import, _)| import));
        if !missing.is_empty() {
            // Those of `wasi_unstable` are not the cause, unless there is no other.
            if !missing.iter().all(|import| runner_provides(import)) {
                missing.retain(|import| !runner_provides(import));
            }
            let refusal = Diagnostic::new(format!("`{path}` has imports that are not built in"));
            return Err(with_imports(refusal, &missing).into());
        }

        let listed = exports().map(|export| export.name.clone());
        let listed = BTreeSet::from_iter(listed.filter(|name| ENTRIES.contains(&&**name)));
        let kept = bindings::kept_exports(interface, &listed, &config).map_err(refusal)?;
        file.options.exports = Some(kept);
        let generated = bindings::binding_crate(&BindingCrate {
            name: GUEST,
            prefix: PREFIX,
            source: file.path.file_name().unwrap_or_default(),
            interface: &file.interface(cache)?,
            options: &file.options,
            config: &config,
        });
        Ok(Self::Bound(generated.map_err(refusal)?.files))
    }
}

fn is_start(export: &Export) -> bool {
    matches!(&export.ty, ExternType::Func(ty) if export.name == START && ty.params.is_empty() && ty.results.is_empty())
}

fn is_memory(ty: &ExternType) -> bool {
    matches!(ty, ExternType::Memory(_))
}

/// The one that is exported as `memory`, or else the first that the host can see.
fn main_memory(interface: &Interface) -> Option<u32> {
    let exported = || interface.exports.iter().filter(|it| is_memory(&it.ty));
    let imported = interface.imports.iter().filter(|it| is_memory(&it.ty));
    let visible = imported
        .map(|it| it.index)
        .chain(exported().map(|it| it.index));
    let named = exported().find(|it| it.name == "memory");
    named.map(|it| it.index).or(visible.min())
}

/// Memories, tables and tags are created for the instance.
fn runner_provides(import: &Import) -> bool {
    let module = match &*import.module {
        "wasi_unstable" => "wasi_snapshot_preview1",
        other => other,
    };
    match &import.ty {
        ExternType::Func(ty) => bindings::is_wasi(module, &import.name, ty),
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
