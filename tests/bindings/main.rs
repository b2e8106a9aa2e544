//! Tests of the generated crates, and of the declarations that shape them.

mod builtins;
mod declarations;
mod emscripten_glue;
mod generated;
mod overrides;
mod wasm_bindgen;
