//! Emscripten's imports, as a guest sees them.

#![cfg(test)]

mod files;
mod memory_and_time;
mod unwind;

type Result = std::result::Result<(), Box<dyn std::error::Error>>;
