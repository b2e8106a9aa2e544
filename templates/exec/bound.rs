//! A program for a command that needs more than WASI, and so runs through a binding crate.

// Cargo links again when this changes.
const _: &str = env!("WASM_NATIVE_PROGRAM");

fn main() {
    runner::main_with(include_bytes!("../settings"), |wasi| {
        // Its threads may still be running when it ends.
        let instance = Box::leak(Box::new(guest::Instance::new(wasi)?));
        Ok(instance.run()?)
    })
}
