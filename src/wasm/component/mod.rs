//! Turns a component into one core module and a description of its world.
//!
//! `read` validates it, `link` carries out its instantiations, `glue` writes the canonical ABI as
//! WebAssembly, and `merge` puts that and every core instance into one module.

mod code;
#[allow(dead_code)]
#[path = "../../../templates/component-abi/src/convention.rs"]
pub mod convention;
mod docs;
mod glue;
mod link;
mod merge;
mod read;
mod types;
pub mod wit;
mod world;

use std::sync::Arc;

pub use self::types::{Type, TypeId};
pub use self::world::{Entry, Function, Group, Signature, World};
use super::{Error, Module};

pub struct Fused {
    bytes: Vec<u8>,
    world: Arc<World>,
    places: Places,
}

/// For offsets in the fused module, where the same instruction lies in the component. An entry
/// holds until the next. Generated code lies past the component's end.
#[derive(Clone, Default)]
pub struct Places(Vec<(u32, u32)>);

impl Places {
    pub fn in_file(&self, offset: u32) -> u32 {
        let before = &self.0[..self.0.partition_point(|it| it.0 <= offset)];
        before.last().map_or(offset, |it| it.1 + (offset - it.0))
    }
}

pub fn fuse(binary: &[u8]) -> Result<Fused, Error> {
    let definitions = read::read(binary)?;
    let mut linked = link::link(&definitions)?;
    let code_bytes = Vec::from_iter(definitions.modules.iter().map(read::CoreModule::code_bytes));
    let (glue, mut world) = glue::write(&mut linked, &code_bytes)?;
    let (bytes, places) = merge::merge(&definitions, &linked, &glue)?;
    world.docs = docs::read(&definitions.docs);
    Ok(Fused {
        bytes,
        world: world.into(),
        places,
    })
}

impl Fused {
    pub fn parse(&self) -> Result<Module<'_>, Error> {
        let mut module = Module::parse(&self.bytes).map_err(|error| match error {
            // Each part is valid, so together they have too many of something.
            Error::Invalid { message, .. } => Error::Unlinkable(format!(
                "its instances together are too large for one module: {message}"
            )),
            other => other,
        })?;
        (module.world, module.places) = (Some(self.world.clone()), self.places.clone());
        Ok(module)
    }
}

/// Calls `work` with the module that a binary is, or that it becomes if it is a component.
pub fn with_module<T>(binary: &[u8], work: impl FnOnce(&Module) -> T) -> Result<T, Error> {
    match wasmparser::Parser::is_component(binary) {
        true => {
            let fused = fuse(binary)?;
            let mut module = fused.parse()?;
            module.file = binary;
            Ok(work(&module))
        }
        false => Ok(work(&Module::parse(binary)?)),
    }
}
