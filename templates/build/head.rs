//! Links the native library that `cargo wasm-native` compiles from this crate's module.

use std::env;
use std::io::ErrorKind;
use std::process::{Command, Stdio, exit};

/// What this crate was generated from. The tool refuses a library that would not fit it.
const BINDINGS: &str = "{bindings}";
const RUNTIME: &str = "{runtime}";

#[rustfmt::skip]
const INSTALL: &str = "to compile it, {install}";
