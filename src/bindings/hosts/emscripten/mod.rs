//! What an Emscripten module expects of its JavaScript, which `templates/emscripten` implements.

mod answers;
mod calls;
mod imports;
mod libc;

pub use self::answers::{frozen, harmless};
use self::calls::Found;
use self::imports::{COMMON, HELPERS, LIFE_CYCLE, MAIN, POINTER_CALLS, STACK_CHECKS, TELLTALES};
use super::{Host, Hosting, wasi};
use crate::abi::{ExternType, FuncType};
use crate::bindings::from::{Declared, Export, Import, Level};
use crate::bindings::model::{Builtin, Command, Constant, Expr, Needs, Support};

const LAYOUT: &str = "EMSCRIPTEN";

pub struct Emscripten;

impl Host for Emscripten {
    fn offers(&self, module: &Declared, imports: &[&Import]) -> Vec<Option<(Level, Builtin)>> {
        let found = Vec::from_iter(imports.iter().map(|import| find(module, import)));
        let is_telling = |found: &&Found| !COMMON.contains(&found.name);
        let by_imports = found.iter().flatten().filter(is_telling).map(|it| it.level);
        let by_exports = has_telltale(module).then_some(Level::Second);
        // The level since which the module is known to be Emscripten's.
        let recognised = by_imports.chain(by_exports).min();
        let offer = |(found, import): (Option<Found>, &&Import)| match import.is_renamed() {
            true => found.map(|found| (found.level, found.builtin)),
            false => found.and_then(|found| Some((found.level.max(recognised?), found.builtin))),
        };
        found.into_iter().zip(imports).map(offer).collect()
    }

    fn set_up<'a>(&self, module: &Declared<'a>, taken: &[&Import], hosting: &mut Hosting<'a>) {
        let found = Vec::from_iter(taken.iter().filter_map(|import| find(module, import)));
        let has = |name: &str| life_cycle(module).any(|helper| helper.0 == name);
        let checks_stack = STACK_CHECKS.into_iter().all(has);
        let main = typed_export(module, MAIN).filter(|_| {
            let can_run = hosting.services.needs >= Needs::Wasi && module.roles.start.is_none();
            can_run && (!found.is_empty() || has_telltale(module))
        });
        let sets_limits = checks_stack && has("__set_stack_limits");
        if !has_first_memory(module) || found.is_empty() && main.is_none() && !sets_limits {
            return;
        }

        let mut helpers = helpers(module, &found, hosting);
        helpers.extend(main.map(|main| (MAIN.0[0], main)));
        let services = &mut hosting.services;
        match libc::of(&found, module) {
            Ok(libc) => services.constants.push(layout(module, libc, &helpers)),
            Err(mistake) => hosting.mistakes.push(mistake),
        }
        let uses_wasi = main.is_some() || found.iter().any(|it| it.builtin.needs >= Needs::Wasi);
        let features = Vec::from_iter(uses_wasi.then_some("files"));
        services.crates.insert(Support::Emscripten, features);
        if checks_stack {
            let step = |method| guest().method(method, []);
            services.before_start.push(step("prepare_stack"));
            services.after_start.push(step("check_stack"));
        }
        if main.is_some() {
            services.command = Some(Command {
                run: guest().method("run", []),
                yields_name: module.config.level() < Level::Second,
            });
        }
    }

    fn names(&self, ty: &FuncType) -> Vec<(String, bool)> {
        let with_fit = |name: String| (name.clone(), calls::find(&name, ty).is_some());
        calls::names(ty).map(with_fit).collect()
    }
}

/// Makes the support crate's view of the instance.
pub fn guest() -> Expr {
    let args = [Expr::Instance, Expr::Constant(LAYOUT)];
    Expr::call("emscripten::raw::Guest::new", args)
}

fn has_first_memory(module: &Declared) -> bool {
    matches!(module.roles.memory, Some((0, _)))
}

fn find(module: &Declared, import: &Import) -> Option<Found> {
    let ty = import.func().filter(|_| has_first_memory(module))?;
    // Emscripten has forms of its own for some of WASI's functions.
    let modules = ["env", wasi::MODULE].into_iter();
    (modules.filter_map(|it| import.name_in(it))).find_map(|name| {
        let is_exported = |joiner: &str| module.names.export(joiner).is_some();
        let suits =
            |it: &Found| !has_table(module) && it.joiner.as_deref().is_some_and(is_exported);
        (calls::find_without_table(name, ty).filter(suits)).or_else(|| calls::find(name, ty))
    })
}

fn has_table(module: &Declared) -> bool {
    module.roles.table == Some(0)
}

/// The WASI function that the module needs Emscripten's form of, whatever its type: one that lists
/// directories also seeks in them.
pub fn replaced_wasi(module: &Declared) -> Option<&'static str> {
    let mut imports = module.names.imports.iter();
    (imports.any(|import| import.name == "__syscall_getdents64")).then_some("fd_seek")
}

fn typed_export<'a>(module: &Declared<'a>, row: imports::Typed) -> Option<Export<'a>> {
    let mut exports = row.0.iter().filter_map(|name| module.names.export(name));
    exports.find(|export| export.func().is_some_and(|ty| calls::has_type(ty, row.1)))
}

/// The exports for starting and exiting that the module has, by their current names.
fn life_cycle<'a>(module: &Declared<'a>) -> impl Iterator<Item = (&'static str, Export<'a>)> {
    (LIFE_CYCLE.iter()).filter_map(|&row| Some((row.0[0], typed_export(module, row)?)))
}

fn has_telltale(module: &Declared) -> bool {
    module.config.emscripten_glue().is_some()
        || life_cycle(module).any(|(name, _)| TELLTALES.contains(&name))
}

/// The exports that the support crate may call, by the names that it knows. They are kept.
fn helpers<'a, 'b>(
    module: &Declared<'a>,
    found: &'b [Found],
    hosting: &mut Hosting<'a>,
) -> Vec<(&'b str, Export<'a>)> {
    let export = |name: &str| module.names.export(name);
    let mut helpers = Vec::new();
    // Arguments go to the heap if there is one, so `main` too has a use for `malloc`.
    let is_used = |names: &&&[&str]| !found.is_empty() || names[0] == "malloc";
    for names in HELPERS.iter().filter(is_used) {
        let exports = Vec::from_iter(names.iter().filter_map(|name| export(name)));
        helpers.extend(exports.first().map(|first| (names[0], *first)));
        hosting.kept.extend(exports);
    }
    for (name, export) in life_cycle(module) {
        helpers.push((name, export));
        hosting.kept.push(export);
    }
    let joiners = found.iter().filter_map(|found| found.joiner.as_deref());
    let joiners = joiners.chain(POINTER_CALLS.into_iter().filter(|_| !has_table(module)));
    helpers.extend(joiners.filter_map(|name| Some((name, export(name)?))));

    // Built-ins call through the table. Otherwise exporting it would keep all that is in it.
    let exports = module.names.exports.iter().filter(|_| !found.is_empty());
    hosting.kept.extend(exports.filter(|it| match it.wasm.ty {
        ExternType::Table(_) => it.wasm.index == 0,
        _ => it.name.starts_with("dynCall_"),
    }));
    let rows = HELPERS.iter().chain(LIFE_CYCLE.iter().map(|row| &row.0));
    let absent = rows.filter(|names| names.iter().all(|name| export(name).is_none()));
    hosting.missed.extend(absent.flat_map(|names| *names));
    helpers
}

fn layout(module: &Declared, libc: &'static str, helpers: &[(&str, Export)]) -> Constant {
    let helper = |&(name, export): &(&str, Export)| {
        Expr::Values([Expr::Text(name.into()), Expr::Number(export.position)].into())
    };
    Constant {
        name: LAYOUT,
        ty: "emscripten::raw::Layout",
        fields: vec![
            ("libc", Expr::Name(libc)),
            ("has_table", Expr::Bool(has_table(module))),
            (
                "has_memory_directories",
                Expr::Bool(module.config.level() >= Level::Second),
            ),
            ("helpers", Expr::List(helpers.iter().map(helper).collect())),
        ],
    }
}
