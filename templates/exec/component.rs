//! Runs a component that is a WASI 0.2 command. Like the runner of modules, it learns the imports
//! when it starts, so it is built once and only linked for each component.

use component_abi::raw::{Export, INTRINSICS, intrinsic, intrinsic_named};
use runtime::raw::{self, Access, HostFn, Owned, Recipe, Slot};
pub use runtime::raw::{Library, Module};
use runtime::{Error, ExternType, Imports, Limits, ValType};
use wasi::{ExitStatus, Wasi};

/// A site, the flat values, and the room for a result.
const MOST_PARAMS: usize = 18;

struct Host {
    wasi: Wasi,
    /// For each import, what it is and how many `i64`s it takes.
    imports: Vec<(Function, usize)>,
}

impl AsRef<Wasi> for Host {
    fn as_ref(&self) -> &Wasi {
        &self.wasi
    }
}

#[derive(Clone, Copy)]
enum Function {
    Intrinsic(usize),
    Wasi(wasi_preview2::raw::Function),
}

pub fn main(module: &'static Module, built_in: &[u8]) -> ! {
    runner::main_with(built_in, |wasi| run(module, wasi))
}

fn find((from, name, ty): (&str, &str, &ExternType)) -> Option<(Function, usize)> {
    let ExternType::Func(ty) = ty else {
        return None;
    };
    let function = match from {
        INTRINSICS => Function::Intrinsic(intrinsic_named(name)?),
        _ => Function::Wasi(wasi_preview2::raw::function_named(from, name)?),
    };
    let has_words = ty.params.iter().all(|it| *it == ValType::I64) && ty.results == [ValType::I64];
    (has_words && ty.params.len() <= MOST_PARAMS).then_some((function, ty.params.len()))
}

fn run(module: &'static Module, wasi: Wasi) -> Result<ExitStatus, Error> {
    let unfit = || Error::Unsupported("the component is no command of WASI 0.2".into());
    let imports: Option<Vec<_>> = module.imports()?.map(find).collect();
    let imports = imports.ok_or_else(unfit)?;
    let recipe = Recipe {
        module,
        host_fns: &|_| Some(import as HostFn),
        initialize: |_| Ok(()),
    };
    let host = Host { wasi, imports };
    // SAFETY: `import` expects a `Host`, and `find` has checked each import's type.
    let instance = unsafe { Owned::new(&recipe, host, Imports::new(), Limits::new(), None) }?;
    // The process ends next, which is quicker than dropping it.
    let instance = Box::leak(Box::new(instance));
    let is_run = |name: &str| name.starts_with("wasi:cli/run@0.2.") && name.ends_with("#run");
    let entry = instance.export_names().position(is_run).ok_or_else(unfit)?;
    // Nothing crosses in memory, so the site does not matter.
    let export = Export::new(entry, None, 0, false);
    Ok(wasi_preview2::raw::run(instance, export)?)
}

unsafe extern "C" fn import(instance: *const (), slots: *mut Slot, index: u32) -> u32 {
    // SAFETY: `run` gives this only to an instance with a `Host`, for an import that takes so many
    // `i64`s and returns one.
    unsafe {
        raw::host_call::<Host>(instance, slots, index, |mut caller, slots| {
            let ((function, count), mut args) =
                (caller.host().imports[index as usize], [0; MOST_PARAMS]);
            (0..count).for_each(|at| args[at] = slots.get::<i64>(at));
            let result = match function {
                Function::Intrinsic(number) => intrinsic(&mut caller, number, &args[..count]),
                Function::Wasi(it) => wasi_preview2::raw::serve(&mut caller, it, &args[..count]),
            };
            slots.set(0, result?)
        })
    }
}
