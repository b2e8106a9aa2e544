//! The part of a program that is compiled for each module.

// Cargo links again when this changes.
const _: &str = env!("WASM_NATIVE_PROGRAM");

unsafe extern "C" {
    #[link_name = env!("WASM_NATIVE_SYMBOL")]
    static LIBRARY: runner::Library;
}

// SAFETY: the symbol is that of a compiled library, which is linked into this program.
static MODULE: runner::Module =
    unsafe { runner::Module::new(env!("WASM_NATIVE_NAME"), &raw const LIBRARY) };

fn main() {
    runner::main(&MODULE, include_bytes!("settings"))
}
