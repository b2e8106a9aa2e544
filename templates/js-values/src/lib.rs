//! The JavaScript values that a module's imports work with, and their conversion to Rust's.
//!
//! There is no JavaScript engine here: only data, and the built-in functions that glue calls on it.
//! Binding crates call into this one, and re-export what a program needs.

#![forbid(unsafe_code)]

mod bindgen;
mod bytes;
mod coerce;
mod convert;
mod dynamic;
mod embind;
mod error;
mod json;
mod library;
mod operators;
mod properties;
mod realm;
mod scope;
#[cfg(test)]
mod tests;
mod value;
#[cfg(test)]
#[allow(dead_code)]
mod vocabulary;

pub use convert::ImageData;
pub use dynamic::{JsHandle, JsValue};
pub use error::JsError;
pub use {serde, serde_json};

/// What generated crates are built from. No promise is made about anything here.
#[doc(hidden)]
pub mod raw {
    pub use crate::bindgen::{Carrier, Glue, Shim, shim};
    pub use crate::bytes::Element;
    pub use crate::convert::{FromJs, Serde, ToJs};
    pub use crate::embind::{Embind, EmbindLayout, Ownership, copy_state};
    pub use crate::error::{Abrupt, Completion};
    pub use crate::realm::Js;
    pub use crate::scope::{Layout, from_js, scope, to_js};
    pub use crate::value::{Id, Text, Value};
}
