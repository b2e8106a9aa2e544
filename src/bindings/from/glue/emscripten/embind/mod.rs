//! What a module registers with Embind, learnt by running its constructors.

mod ownership;
// Its fields are for the copy that makes the calls.
#[allow(dead_code)]
#[path = "../../../../../../templates/js-values/src/embind/registry.rs"]
pub mod registry;
mod run;

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use self::registry::{Entry, Pointer, Registry};
use super::Names;
use crate::bindings::from::glue::Package;
use crate::bindings::from::glue::declarations::Declarations;
use crate::wasm::Module;

/// The start of the name of each import that registers something.
pub const REGISTER: &str = "_embind_register_";

#[derive(Debug, Serialize, Deserialize)]
pub struct Registered {
    entries: Vec<Entry>,
    /// The invokers that would return an object of the guest's own, and not a copy.
    pub lenders: BTreeSet<Pointer>,
    pub declarations: Declarations,
}

impl Registered {
    /// The error says why the module's registrations are not known.
    pub(super) fn learn(package: &Package, binary: &[u8], names: &Names) -> Result<Self, String> {
        let module = Module::parse(binary).map_err(|error| error.to_string())?;
        if module.memories.iter().any(|it| it.is_64 || it.shared) {
            return Err("its memory is shared, or has 64 bits".into());
        }
        let (entries, registry) = run::constructors(&module, names)?;
        let invokers = registry.callables.iter().map(|it| it.invoker);
        Ok(Self {
            entries,
            lenders: ownership::lenders(&module, names, invokers.collect()),
            declarations: Declarations::read(package),
        })
    }

    pub fn registry(&self) -> Registry {
        let mut registry = Registry::default();
        for entry in &self.entries {
            registry.add(entry).expect("it was added once before");
        }
        registry
    }
}
