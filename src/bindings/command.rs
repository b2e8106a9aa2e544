//! Whether a module is a command that needs no host but the built-in ones, and what running it takes.

use std::collections::BTreeSet;

use super::from::{Checked, Config, Declared, Extent, wit};
use super::hosts::{self, Hosting};
use crate::abi::ExternType;
use crate::wasm::component::World;
use crate::wasm::{Import, Interface};

/// Where a command or one of its threads may start.
const ENTRIES: [&str; 4] = ["_start", "wasi_thread_start", "__main_argc_argv", "main"];

/// `exports` are the module's own names for those that running it takes.
pub enum Running<'a> {
    /// It needs only WASI's functions and a call of `_start`, and so no binding.
    WithWasi {
        exports: BTreeSet<String>,
        /// The index of the memory that its pointers point into.
        memory: Option<u32>,
    },
    WithBinding {
        exports: BTreeSet<String>,
    },
    /// A component that needs only WASI 0.2.
    AsComponent {
        exports: BTreeSet<String>,
    },
    NotACommand,
    /// These imports are not built in.
    Lacks(Vec<&'a Import>),
}

/// `interface` must have all of the module's exports.
pub fn how_to_run<'a>(interface: &'a Interface, config: &'a Config) -> Checked<Running<'a>> {
    if let Some(world) = &interface.world {
        return run_component(interface, world, config);
    }
    let module = Declared::new(interface, Extent::Whole, config)?;
    let hosting = Hosting::new(&module);
    if hosting.services.command.is_none() {
        return Ok(Running::NotACommand);
    }
    let named = |keep: fn(&ExternType) -> bool| {
        let exports = interface.exports.iter();
        let kept = exports.filter(|it| keep(&it.ty) || ENTRIES.contains(&&*it.name));
        BTreeSet::from_iter(kept.map(|it| it.name.clone()))
    };
    let needs_only_wasi = |import: &Import| hosts::is_created(import) || hosts::is_wasi(import);
    if module.roles.start.is_some()
        && hosting.services.before_start.is_empty()
        && interface.imports.iter().all(needs_only_wasi)
    {
        return Ok(Running::WithWasi {
            exports: named(|ty| matches!(ty, ExternType::Memory(_))),
            memory: module.roles.memory.map(|(index, _)| index),
        });
    }
    // A built-in that only traps stops no run that does not call it.
    let imports = interface.imports.iter().zip(&hosting.builtins);
    let open = imports.filter(|(import, builtin)| builtin.is_none() && !hosts::is_created(import));
    let mut lacking = Vec::from_iter(open.map(|(import, _)| import));
    if lacking.is_empty() {
        let exports = super::keep(&module, &named(|_| false), hosting)?;
        return Ok(Running::WithBinding { exports });
    }
    // A binding lacks `wasi_unstable`, but that is not the cause unless there is no other.
    if !lacking.iter().all(|import| hosts::is_wasi(import)) {
        lacking.retain(|import| !hosts::is_wasi(import));
    }
    Ok(Running::Lacks(lacking))
}

fn run_component<'a>(
    interface: &'a Interface,
    world: &World,
    config: &Config,
) -> Checked<Running<'a>> {
    wit::check_keys(config)?;
    let Some((group, run)) =
        wit::exported(world).find(|it| wit::is_run(world, *it) && it.1.body.is_some())
    else {
        return Ok(Running::NotACommand);
    };
    let builtins = hosts::component::provide(interface, world, config).builtins;
    let open = interface
        .imports
        .iter()
        .zip(builtins)
        .filter(|it| it.1.is_none());
    let lacking = Vec::from_iter(open.map(|it| it.0));
    if !lacking.is_empty() {
        return Ok(Running::Lacks(lacking));
    }
    let exports = wit::kept_exports(interface, world, &[group.path(&run.name)].into())?;
    Ok(Running::AsComponent { exports })
}
