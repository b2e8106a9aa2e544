//! Emscripten's imports, as a guest sees them.

#![cfg(test)]

mod asyncify;
mod files;
mod in_memory;
mod life_cycle;
mod memory_and_time;
mod older_releases;
mod unwind;

type Result = std::result::Result<(), Box<dyn std::error::Error>>;

/// An empty folder for one test. Wine could not remove the links that a run on Linux has left.
fn scratch(test: &str) -> std::path::PathBuf {
    let root = std::path::Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("scratch")
        .join(std::env::consts::OS)
        .join(test);
    if root.exists() {
        std::fs::remove_dir_all(&root).unwrap();
    }
    std::fs::create_dir_all(&root).unwrap();
    root
}
