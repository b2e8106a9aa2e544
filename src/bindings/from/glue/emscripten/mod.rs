//! The glue that Emscripten writes: the names that it has minified, and what Embind registers.

pub mod embind;
mod exports;
mod names;
mod outline;
mod shapes;
mod tree;

use serde::{Deserialize, Serialize};

use self::embind::{REGISTER, Registered};
pub use self::names::{Names, Provided, has_minified_imports, letters};
use self::tree::Tree;
use super::{Error, Package};
use crate::wasm::Interface;

/// Any one of these shows that Emscripten wrote a script. No minifier changes the first four.
const TELLTALES: [&str; 7] = [
    "onRuntimeInitialized",
    "instantiateWasm",
    "Aborted(",
    "failed to asynchronously prepare wasm",
    "wasmImports",
    "asmLibraryArg",
    "Cannot register type '",
];

#[derive(Debug, Serialize, Deserialize)]
pub struct Described {
    pub names: Names,
    /// For a module that uses Embind: what it registers, or why that is not known.
    pub embind: Option<Result<Registered, String>>,
}

pub(super) fn read(
    package: &Package,
    binary: &[u8],
    interface: &Interface,
) -> Result<Option<Described>, Error> {
    let scripts = package.scripts.iter();
    let mut scripts = scripts.filter(|it| TELLTALES.iter().any(|mark| it.text.contains(mark)));
    let names = scripts.find_map(|it| names::recover(&Tree::new(&it.program), interface));
    Ok(names.map(|names| {
        let mut imports = names.imports.iter().flatten().flat_map(|it| &it.name);
        let registers = imports.any(|it| it.starts_with(REGISTER));
        let embind = registers.then(|| Registered::learn(package, binary, &names));
        Described { names, embind }
    }))
}
