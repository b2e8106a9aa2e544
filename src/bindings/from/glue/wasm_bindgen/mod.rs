//! The glue that wasm-bindgen writes.

use serde::{Deserialize, Serialize};

use super::{Error, Package};
use crate::wasm::Interface;

#[derive(Debug, Serialize, Deserialize)]
pub struct Described {}

pub(super) fn read(_: &Package, _: &Interface) -> Result<Described, Error> {
    Ok(Described {})
}
