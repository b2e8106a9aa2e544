//! WASI preview 1 and wasi-threads, which `templates/wasi` implements.

pub use self::preview1::MODULE;
use super::{Host, Hosting, emscripten};
use crate::abi::{ExternType, FuncType, ValType};
use crate::bindings::from::{Declared, Import, Level};
use crate::bindings::model::{Builtin, Command, Expr, Needs, Standing, Support};
use crate::options::preinitialize::Answer;
use crate::wasm::{self, interpreter::EBADF};

#[path = "../../../templates/wasi/src/signatures.rs"]
mod preview1;

const SPAWN: (&str, &str, &str) = ("thread-spawn", "i", "i");

pub struct Wasi;

impl Host for Wasi {
    fn offers(&self, module: &Declared, imports: &[&Import]) -> Vec<Option<(Level, Builtin)>> {
        let replaced = emscripten::replaced_wasi(module);
        let offer = |import: &&Import| {
            let ty = import.func()?;
            let params = (0..ty.params.len()).map(Expr::Param);
            let is_meant = |module, row: &(&str, _, _)| {
                import.name_in(module) == Some(row.0) && fits(row, ty) && replaced != Some(row.0)
            };
            let (name, caller, needs) = if is_meant("wasi", &SPAWN) {
                ("thread_spawn", Expr::Instance, Needs::Threads)
            } else {
                let row = preview1::FUNCTIONS.iter().find(|it| is_meant(MODULE, it))?;
                (row.0, caller(module), Needs::Wasi)
            };
            let args = [caller].into_iter().chain(params);
            let builtin = Builtin {
                call: Expr::call(&format!("wasi::raw::{name}"), args),
                needs,
                standing: Standing::Fixed,
            };
            Some((Level::First, builtin))
        };
        imports.iter().map(offer).collect()
    }

    fn set_up<'a>(&self, module: &Declared<'a>, _: &[&Import], hosting: &mut Hosting<'a>) {
        let Hosting { services, kept, .. } = hosting;
        kept.extend(module.names.export("wasi_thread_start"));
        if services.needs >= Needs::Wasi {
            services.crates.insert(Support::Wasi, Vec::new());
            services.command = module.roles.start.map(|start| Command {
                run: Expr::call(
                    "wasi::raw::run",
                    [Expr::Instance, Expr::Number(start.position)],
                ),
                yields_name: false,
            });
        }
    }

    fn names(&self, ty: &FuncType) -> Vec<(String, bool)> {
        let rows = preview1::FUNCTIONS.iter().chain([&SPAWN]);
        rows.map(|row| (row.0.to_owned(), fits(row, ty))).collect()
    }
}

/// Whether the WASI crate implements this import as it stands, with no `rename`. It offers those
/// of `wasi_unstable` only to a command that has no binding.
pub fn is_wasi(import: &wasm::Import) -> bool {
    let rows = match &*import.module {
        MODULE | "wasi_unstable" => &preview1::FUNCTIONS[..],
        "wasi" => &[SPAWN],
        _ => &[],
    };
    let ExternType::Func(ty) = &import.ty else {
        return false;
    };
    rows.iter().any(|row| row.0 == import.name && fits(row, ty))
}

/// At build time no clock runs, and there are no arguments, variables or files.
pub fn frozen(name: &str) -> Option<Answer> {
    const ON_FILES: [&str; 4] = ["fd_", "path_", "sock_", "poll_"];
    Some(match name {
        "clock_time_get" => Answer::Time(0),
        "clock_res_get" => Answer::Time(1),
        "random_get" => Answer::Random,
        "args_sizes_get" | "environ_sizes_get" => Answer::NoStrings,
        "fd_write" => Answer::Discard,
        _ if ON_FILES.iter().any(|it| name.starts_with(it)) => Answer::Constant(EBADF),
        _ => return None,
    })
}

fn caller(module: &Declared) -> Expr {
    let memory = match module.roles.memory {
        Some((index, _)) => Expr::call("Some", [Expr::Number(index as usize)]),
        None => Expr::Name("None"),
    };
    let call = Expr::call("wasi::raw::Call::new", [Expr::Instance, memory]);
    Expr::Local("call", call.into())
}

fn fits((_, params, results): &(&str, &str, &str), ty: &FuncType) -> bool {
    let spells = |letters: &str, types: &[ValType]| {
        let ty = |letter| match letter {
            'I' => ValType::I64,
            _ => ValType::I32,
        };
        letters.chars().map(ty).eq(types.iter().copied())
    };
    spells(params, &ty.params) && spells(results, &ty.results)
}
