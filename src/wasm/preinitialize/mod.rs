//! Runs a module's constructors at build time, and gives the module that starts where they ended.
//!
//! Only its segments and initial values change. Its code stays where it was, so backtraces,
//! profiles and debug information still fit.

mod answers;
mod state;

use wasmi::{Error, Func, Store, TrapCode, Val};

use self::answers::Host;
use super::Module;
use super::interpreter::{self, Event, Guest, MOST_BYTES};
use crate::options::preinitialize::{Call, Recipe};

const LATER: &str = "move that work to an export that your program calls";

#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct Failure {
    message: String,
    pub help: String,
}

impl Failure {
    fn new(message: impl Into<String>, help: impl Into<String>) -> Self {
        Self {
            message: message.into(),
            help: help.into(),
        }
    }
}

impl Module<'_> {
    /// Calls `work` with the module that `recipe` makes of this one.
    pub fn preinitialized<T>(
        &self,
        recipe: &Recipe,
        work: impl FnOnce(&Module) -> T,
    ) -> Result<T, Failure> {
        Ok(work(&state::module(self, &run(self, recipe)?)))
    }
}

fn run(module: &Module, recipe: &Recipe) -> Result<Store<Guest<Host>>, Failure> {
    let steps = recipe.steps;
    if module.start.is_none() && recipe.calls.is_empty() {
        return Err(Failure::new(
            "it has no start function, and no constructors that a new instance would call",
            "name an export to run, as in `preinitialize = \"init\"`; a command calls its own \
             constructors, so build it with `-mexec-model=reactor`",
        ));
    }
    let mut store = interpreter::instantiate(module, steps, Host::new(recipe), answers::answer)
        .map_err(|error| {
            let help = "remove `preinitialize`, or build the module without that";
            Failure::new(error.to_string(), help)
        })?;
    if let Some(start) = module.start {
        let start = store.data().functions[start as usize];
        let outcome = start.call(&mut store, &[], &mut []);
        outcome.map_err(|it| explain(&store, "its start function", &it, steps))?;
    }
    for it in &recipe.calls {
        let title = format!("`{}`", it.export.escape_debug());
        call(&mut store, it).map_err(|it| explain(&store, &title, &it, steps))?;
    }
    Ok(store)
}

fn export<H>(guest: &Guest<H>, name: &str) -> Func {
    guest.export(name).expect("a recipe names only exports")
}

fn call(store: &mut Store<Guest<Host>>, call: &Call) -> Result<(), Error> {
    let mut arguments = vec![Val::I32(0); call.arguments.len()];
    for (source, result) in call.arguments.iter().zip(arguments.chunks_mut(1)) {
        export(store.data(), source).call(&mut *store, &[], result)?;
    }
    let callee = export(store.data(), &call.export);
    // A component's function returns a word, even where it has no result.
    let mut unused = vec![Val::I64(0); callee.ty(&*store).results().len()];
    callee.call(store, &arguments, &mut unused)
}

fn explain(store: &Store<Guest<Host>>, who: &str, error: &Error, steps: u64) -> Failure {
    let guest = store.data();
    if let Some(import) = guest.host.refused() {
        let what = format!("{who} calls the import {}", import.title);
        let help = match &import.key {
            Some(key) => format!(
                "{LATER}, or add {key:?} to `frozen-imports` if every instance may get the same \
                 made-up answer"
            ),
            None => LATER.to_owned(),
        };
        return Failure::new(
            format!("{what}, which cannot be answered at build time"),
            help,
        );
    }
    let what = match error.as_trap_code() {
        _ if guest.has_seen(store, Event::Throw) => {
            "throws an exception, which cannot be caught at build time".to_owned()
        }
        _ if guest.is_out_of_steps(store) => format!("takes more than {steps} steps, the limit"),
        Some(TrapCode::GrowthOperationLimited) => {
            format!("takes more than {} MiB, the limit", MOST_BYTES >> 20)
        }
        _ => {
            let help = "see how it fails without `preinitialize`, where a trap has a backtrace";
            return Failure::new(format!("{who} traps: {error}"), help);
        }
    };
    Failure::new(format!("{who} {what}"), LATER)
}
