//! The imports of a module with Emscripten's glue that no built-in answers.
//!
//! Where the glue's function only returns a number, or nothing, so does the binding's: Emscripten
//! writes those for what a build leaves out, such as its file system. Any other traps by default.

use super::{Host, Hosting};
use crate::abi::FuncType;
use crate::bindings::from::{Declared, Import, Level};
use crate::bindings::model::names::quoted;
use crate::bindings::model::{Builtin, Expr, Needs, Standing};

pub struct Leftovers;

impl Host for Leftovers {
    fn offers(&self, module: &Declared, imports: &[&Import]) -> Vec<Option<(Level, Builtin)>> {
        let offer = |import: &&Import| {
            let ty = module.config.emscripten_glue().and(import.func())?;
            let (call, standing) = match import.provided.and_then(|it| it.constant) {
                Some(constant) => {
                    let results = ty.results.iter().map(|_| Expr::Integer(constant.into()));
                    (
                        Expr::call("Ok", [Expr::Values(results.collect())]),
                        Standing::Default,
                    )
                }
                None => {
                    let trap =
                        Expr::call("runtime::raw::missing_import", [Expr::Text(import.title())]);
                    (Expr::call("Err", [trap]), Standing::Wanting(reason(import)))
                }
            };
            let needs = Needs::Nothing;
            Some((
                Level::First,
                Builtin {
                    call,
                    needs,
                    standing,
                },
            ))
        };
        imports.iter().map(offer).collect()
    }

    fn set_up<'a>(&self, _: &Declared<'a>, _: &[&Import], _: &mut Hosting<'a>) {}

    fn names(&self, _: &FuncType) -> Vec<(String, bool)> {
        Vec::new()
    }
}

fn reason(import: &Import) -> String {
    match import.provided.map(|it| it.name.as_deref()) {
        Some(None) => {
            "the glue has JavaScript for it that is not a known part of Emscripten".into()
        }
        Some(Some(name)) if name.starts_with("emscripten_asm_const") => {
            "it runs the JavaScript of `EM_ASM`".into()
        }
        Some(Some("_embind_create_inheriting_constructor")) => {
            "it derives a class in JavaScript".into()
        }
        _ => format!(
            "nothing is built in for {} with this type",
            quoted(import.name)
        ),
    }
}
