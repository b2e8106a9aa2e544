//! The imports of a module that has wasm-bindgen's glue, as that glue defines them.

use super::{Host, Hosting};
use crate::abi::FuncType;
use crate::bindings::from::glue::Glue;
use crate::bindings::from::glue::wasm_bindgen::Module;
use crate::bindings::from::{Declared, Import, Level};
use crate::bindings::model::{Builtin, Expr, Needs, Standing};

pub struct WasmBindgen;

fn with_glue<'a>(module: &'a Declared<'a>) -> Option<Module<'a>> {
    match module.config.glue.as_deref()? {
        Glue::WasmBindgen(described) => Some(Module::new(described, module)),
        _ => None,
    }
}

impl Host for WasmBindgen {
    fn offers(&self, module: &Declared, imports: &[&Import]) -> Vec<Option<(Level, Builtin)>> {
        let glue = with_glue(module);
        let offer = |import: &&Import| {
            // Renaming a built-in makes it the host's to implement.
            import.func().filter(|_| !import.is_renamed())?;
            let (call, standing) = match glue.as_ref()?.shim(import) {
                Ok(shim) if shim.is_worldly => (shim.call, Standing::Default),
                Ok(shim) => (shim.call, Standing::Fixed),
                Err(reason) => {
                    let message = format!(
                        "the module called the import {}, which the host must implement because {reason}",
                        import.title()
                    );
                    let trap = Expr::call("Trap::host", [Expr::Text(message)]);
                    (Expr::call("Err", [trap]), Standing::Wanting(reason))
                }
            };
            let builtin = Builtin {
                call,
                needs: Needs::Nothing,
                standing,
            };
            Some((Level::First, builtin))
        };
        imports.iter().map(offer).collect()
    }

    fn set_up<'a>(&self, module: &Declared<'a>, taken: &[&Import], hosting: &mut Hosting<'a>) {
        if let Some(glue) = with_glue(module) {
            let machinery = glue.machinery().into_iter();
            (hosting.kept).extend(machinery.map(|position| module.names.exports[position]));
            glue.describe(taken, &mut hosting.services);
        }
    }

    fn names(&self, _: &FuncType) -> Vec<(String, bool)> {
        Vec::new()
    }
}
