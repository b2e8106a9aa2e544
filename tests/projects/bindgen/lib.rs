//! Calls two guests of our own through glue in the manner of wasm-bindgen.

#![cfg(test)]

mod conventions;
mod lifetimes;
