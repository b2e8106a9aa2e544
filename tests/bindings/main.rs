//! Tests of the generated crates, and of the declarations that shape them.

mod builtins;
#[path = "../cross/mod.rs"]
mod cross_tools;
mod declarations;
mod emscripten_glue;
mod generated;
mod overrides;
mod wasm_bindgen;
