//! What a module's JavaScript says about it. The JavaScript is parsed, and never run.

pub mod declarations;
pub mod emscripten;
mod script;
pub mod wasm_bindgen;

use serde::{Deserialize, Serialize};

use self::script::Package;
pub use self::script::{GLUE_BYTES, Load};
use crate::wasm::Interface;

/// It is worked out once and stored, so it borrows nothing.
#[derive(Debug, Serialize, Deserialize)]
pub enum Glue {
    WasmBindgen(wasm_bindgen::Described),
    Emscripten(emscripten::Described),
}

/// Why glue cannot be used.
#[derive(Debug, Serialize, Deserialize)]
pub struct Error {
    pub message: String,
    pub help: String,
}

impl Error {
    fn new(message: impl Into<String>, help: impl Into<String>) -> Self {
        Self {
            message: message.into(),
            help: help.into(),
        }
    }
}

impl Glue {
    /// Reads the script at `path` and what it leads to, for the module that has this binary and
    /// this whole interface. Gives `None` if the script is not glue for such a module.
    pub fn read(
        path: &str,
        load: &mut Load,
        binary: &[u8],
        interface: &Interface,
    ) -> Result<Option<Self>, Error> {
        Package::with(path, load, |package| {
            if is_wasm_bindgen(package, interface) {
                return Ok(Some(Self::WasmBindgen(wasm_bindgen::read(
                    package, interface,
                )?)));
            }
            Ok(emscripten::read(package, binary, interface)?.map(Self::Emscripten))
        })
    }
}

/// Its glue spells out the module's own names, of which some have its prefix. A module that passes
/// only numbers may have none, and then the glue's own names show it.
fn is_wasm_bindgen(package: &Package, interface: &Interface) -> bool {
    let is_its = |name: &&str| name.starts_with("__wbindgen") || name.starts_with("__wbg");
    let imports = interface.imports.iter().map(|it| it.name.as_str());
    let exports = interface.exports.iter().map(|it| it.name.as_str());
    let mut marks = Vec::from_iter(imports.chain(exports).filter(is_its));
    if marks.is_empty() && interface.imports.is_empty() {
        marks.extend(["__wbg", "__wbindgen"]);
    }
    (package.scripts.iter()).any(|script| marks.iter().any(|mark| script.text.contains(mark)))
}
