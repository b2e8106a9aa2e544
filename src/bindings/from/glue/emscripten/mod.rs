//! The glue that Emscripten writes.

use serde::{Deserialize, Serialize};

use super::{Error, Package};
use crate::wasm::Interface;

#[derive(Debug, Serialize, Deserialize)]
pub struct Described {}

pub(super) fn read(package: &Package, _: &[u8], _: &Interface) -> Result<Option<Described>, Error> {
    let mut scripts = package.scripts.iter();
    let is_glue = scripts.any(|it| it.text.contains("onRuntimeInitialized"));
    Ok(is_glue.then_some(Described {}))
}
