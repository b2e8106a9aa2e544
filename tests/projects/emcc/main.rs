//! Runs probe.cpp as built with `WASM_BIGINT` and without, each in an empty directory, and then
//! command.c.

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
    halves::Instance::new(wasi()?)?.probe()?;
    assert_eq!((run(&["command"])?, run(&["command", "a", "b"])?), (3, 7));
    Ok(())
}

fn run(args: &[&str]) -> Result<i32, Box<dyn Error>> {
    let wasi = Wasi::builder()
        .args(args)
        .writable_dir("root", "/home/data")
        .inherit_stdio()
        .build()?;
    let status = command::Instance::new(wasi)?.run()?;
    assert_eq!(fs::read("root/file")?, b"unflushed");
    fs::remove_file("root/file")?;
    Ok(status.code())
}
