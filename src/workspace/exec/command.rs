//! How a command is run, or why a module cannot be.

use crate::bindings::{self, BindingCrate, Config, ConfigError, Files, Running};
use crate::wasm::Import;
use crate::workspace::cache::Cache;
use crate::workspace::diagnostic::{Diagnostic, Error, Result};
use crate::workspace::sources::module_file::ModuleFile;

/// Starts the names of the packages that a program is built from.
pub const PREFIX: &str = "wasm-native-exec";
/// The folder of a command's binding crate.
pub const GUEST: &str = "guest";

const IMPORTS_SHOWN: usize = 8;
const USE_BINDINGS: &str = "declare it with `cargo wasm-native add`, and call it from Rust";

#[derive(serde::Serialize)]
pub enum Command {
    /// It needs only WASI, which a runner that is built once links when it starts.
    Wasi {
        /// The index of the memory that its pointers point into.
        memory: Option<u32>,
    },
    /// The same for a component and WASI 0.2.
    Component,
    /// It runs through this binding crate.
    Bound(Files),
}

impl Command {
    /// Also narrows the module's exports to those that running it takes.
    pub fn of(file: &mut ModuleFile, config: Config, cache: &Cache) -> Result<Self> {
        // A command has a process to itself, and nobody to give it fuel.
        (file.options.is_async, file.options.fuel) = (false, false);
        let path = &file.label;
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
        let running = bindings::how_to_run(&file.facts.interface, &config);
        file.options.exports = Some(match running.map_err(refusal)? {
            Running::WithWasi { exports, memory } => {
                file.options.exports = Some(exports);
                return Ok(Self::Wasi { memory });
            }
            Running::AsComponent { exports } => {
                file.options.exports = Some(exports);
                return Ok(Self::Component);
            }
            Running::WithBinding { exports } => exports,
            Running::NotACommand => {
                return Err(Diagnostic::new(format!("`{path}` is not a command"))
                    .note(match file.facts.interface.world {
 Some(_) => "it does not export `wasi:cli/run` in a version 0.2",
 None => "it exports neither a function `_start` without parameters and results, nor Emscripten's `main`",
})
                    .help(USE_BINDINGS)
                    .into());
            }
            Running::Lacks(imports) => {
                let refusal =
                    Diagnostic::new(format!("`{path}` has imports that are not built in"));
                let has_types = file.facts.interface.world.is_none();
                return Err(with_imports(refusal, &imports, has_types).into());
            }
        });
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

/// The types that a component's imports have in its module would tell nothing.
fn with_imports(mut refusal: Diagnostic, missing: &[&Import], has_types: bool) -> Diagnostic {
    for Import {
        module, name, ty, ..
    } in missing.iter().take(IMPORTS_SHOWN)
    {
        let ty = if has_types {
            format!(": {ty}")
        } else {
            String::new()
        };
        refusal = refusal.note(format!("it imports {module:?} {name:?}{ty}"));
    }
    if missing.len() > IMPORTS_SHOWN {
        refusal = refusal.note(format!("and {} more", missing.len() - IMPORTS_SHOWN));
    }
    refusal.help(USE_BINDINGS)
}
