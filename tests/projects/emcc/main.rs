//! Runs probe.cpp as built with `WASM_BIGINT` and without, each in an empty directory.

use std::error::Error;
use std::{fs, io};

use whole::Wasi;

fn wasi() -> io::Result<Wasi> {
    if fs::exists("root")? {
        fs::remove_dir_all("root")?;
    }
    fs::create_dir("root")?;
    Wasi::builder()
        .writable_dir("root", "/")
        .inherit_stdio()
        .build()
}

fn main() -> Result<(), Box<dyn Error>> {
    whole::Instance::new(wasi()?)?.probe()?;
    Ok(halves::Instance::new(wasi()?)?.probe()?)
}
