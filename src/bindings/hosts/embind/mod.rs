//! Embind: its imports, which `templates/js-values` implements, and the typed API that the module
//! has registered. Only a declaration with glue has these.

mod functions;
mod imports;
mod types;

use super::{Host, Hosting};
use crate::abi::{ExternType, FuncType};
use crate::bindings::from::{Declared, Export, Import, Level};
use crate::bindings::model::{Builtin, Constant, Expr, Needs, Standing, Support, js};

const LAYOUT: &str = "EMBIND";

pub struct Embind;

impl Host for Embind {
    fn offers(&self, module: &Declared, imports: &[&Import]) -> Vec<Option<(Level, Builtin)>> {
        let is_plain = |(index, ty): (u32, crate::abi::MemoryType)| index == 0 && !ty.is_64;
        let applies =
            module.config.emscripten_glue().is_some() && module.roles.memory.is_some_and(is_plain);
        let offer = |import: &&Import| {
            let builtin = Builtin {
                call: imports::call(import.name_in("env").filter(|_| applies)?, import.func()?)?,
                needs: Needs::Nothing,
                standing: Standing::Default,
            };
            Some((Level::First, builtin))
        };
        imports.iter().map(offer).collect()
    }

    fn set_up<'a>(&self, module: &Declared<'a>, taken: &[&Import], hosting: &mut Hosting<'a>) {
        let Some(glue) = module.config.emscripten_glue() else {
            return;
        };
        let untyped = |reason| ("Embind's functions".to_owned(), reason);
        if let Some(Err(reason)) = &glue.embind {
            hosting
                .services
                .typed
                .untyped_functions
                .push(untyped(reason.clone()));
        }
        if taken.is_empty() {
            return;
        }
        let export = |name| module.names.export(name);
        let (malloc, free) = (export("malloc"), export("free"));
        let is_table =
            |it: &&Export| matches!(it.wasm.ty, ExternType::Table(_)) && it.wasm.index == 0;
        hosting
            .kept
            .extend(module.names.exports.iter().filter(is_table));
        hosting.kept.extend(malloc.into_iter().chain(free));

        // A build with Asyncify may keep its table to itself.
        let has_table = module.roles.table == Some(0);
        let exports = module.names.exports.iter().filter(|_| !has_table);
        let callers =
            Vec::from_iter(exports.filter_map(|it| Some((it.name.strip_prefix("dynCall_")?, it))));
        hosting.kept.extend(callers.iter().map(|it| it.1));
        let caller = |&(letters, export): &(&str, &Export)| {
            Expr::Values(vec![
                Expr::Text(letters.into()),
                Expr::Number(export.position),
            ])
        };

        let position = |it: Option<Export>| Expr::option(it.map(|it| Expr::Number(it.position)));
        js::set_up(&mut hosting.services, Some(0), None);
        hosting.services.constants.push(Constant {
            name: LAYOUT,
            ty: "js_values::raw::EmbindLayout",
            fields: vec![
                ("values", Expr::Constant(js::LAYOUT)),
                ("has_table", Expr::Bool(has_table)),
                ("callers", Expr::List(callers.iter().map(caller).collect())),
                ("malloc", position(malloc)),
                ("free", position(free)),
                (
                    "val_step",
                    Expr::Number(1 + usize::from(glue.names.has_even_vals)),
                ),
            ],
        });
        if let Some(Ok(registered)) = &glue.embind {
            let mut imports = module.names.imports.iter().zip(&hosting.builtins);
            let is_built_in = |it: &Builtin| it.standing == Standing::Default;
            let throws = hosting.services.crates.contains_key(&Support::Emscripten)
                && imports
                    .any(|it| it.0.name == "__cxa_throw" && it.1.as_ref().is_some_and(is_built_in));
            functions::describe(registered, throws, &mut hosting.services.typed);
        }
    }

    fn names(&self, _: &FuncType) -> Vec<(String, bool)> {
        Vec::new()
    }
}

/// Calls a method of the support crate's view of the instance.
fn embind(method: &'static str, args: impl IntoIterator<Item = Expr>) -> Expr {
    let view = [Expr::Instance, Expr::Constant(LAYOUT)];
    Expr::call("js_values::raw::Embind::new", view).method(method, args)
}
