//! Lets the host stand in for functions that a module defines.
//!
//! before: `(func $f ...)`, and `call $f`
//! after:  `(import "wasm-native:overrides" "f" (func $host))`, `(export "wasm-native:original_f" (func $f))`, and `call $host`
//!
//! Every mention of the function but that new export comes to mean the import: calls, tail calls,
//! references, elements, exports and the start function. The result is an ordinary module, so
//! neither the compiler nor the runtime knows of overrides, and no pass can look through one.
//!
//! The new imports move the defined functions and their code. An [`Origin`] undoes that for
//! backtraces, which speak of the user's own file.

mod find;
mod rewrite;
mod splice;

use serde::{Deserialize, Serialize};

pub use self::find::Unfound;
use self::splice::Shifts;
use super::{Error, Module};

/// What the new imports come from.
pub const MODULE: &str = "wasm-native:overrides";
/// Starts each name that is added, and is no part of it in a binding.
pub const PREFIX: &str = "wasm-native:";

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Override {
    /// Its import's.
    pub name: String,
    /// A defined one, by its index in the file.
    pub function: u32,
}

/// The export that leads to the function which the import `name` replaces.
pub fn original(name: &str) -> String {
    format!("{PREFIX}original_{name}")
}

/// How a module's numbers differ from those of its file. By default they do not.
#[derive(Clone, Default)]
pub struct Origin {
    first_defined: u32,
    added_imports: u32,
    shifts: Shifts,
}

impl Origin {
    pub fn offset_in_file(&self, offset: u32) -> u32 {
        self.shifts.back(offset)
    }

    /// For a defined function.
    pub fn index_in_file(&self, function: u32) -> u32 {
        function - self.added_imports
    }

    pub fn index_from_file(&self, function: u32) -> u32 {
        match function < self.first_defined {
            true => function,
            false => function.saturating_add(self.added_imports),
        }
    }
}

impl Module<'_> {
    /// Calls `work` with the module that has these overrides, which must be of distinct functions.
    pub fn with_overrides<T>(
        &self,
        overrides: &[Override],
        work: impl FnOnce(&Module) -> T,
    ) -> Result<T, Error> {
        if overrides.is_empty() {
            return Ok(work(self));
        }
        let (bytes, shifts) = rewrite::binary(self, overrides)?;
        let mut module = Module::parse(&bytes)?;
        let origin = Origin {
            first_defined: self.imported_functions(),
            added_imports: overrides.len() as u32,
            shifts,
        };
        // The custom sections still have the file's numbers.
        let moved = |function: &u32| origin.index_from_file(*function);
        let names = self.function_names.iter();
        module.function_names = names.map(|(it, name)| (moved(it), *name)).collect();
        let locals = self.local_names.iter();
        module.local_names = locals
            .map(|(it, names)| (moved(it), names.clone()))
            .collect();
        let hints = self.branch_hints.iter();
        module.branch_hints = hints
            .map(|(at, taken)| (origin.shifts.forth(*at), *taken))
            .collect();
        for (import, it) in (origin.first_defined..).zip(overrides) {
            module
                .function_names
                .entry(moved(&it.function))
                .or_insert(&it.name);
            let locals = self.local_names.get(&it.function);
            module
                .local_names
                .extend(locals.map(|names| (import, names.clone())));
        }
        (module.origin, module.file) = (origin, self.file);
        Ok(work(&module))
    }
}
