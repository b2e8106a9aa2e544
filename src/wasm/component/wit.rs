//! A component's world as text, and the component that a module's own WIT describes.

use wasi_preview1_component_adapter_provider as adapters;
use wasmparser::{Parser, Payload};
use wit_component::{ComponentEncoder, WitPrinter};

use crate::wasm::{Error, Module};

/// Fails with the reason if WIT cannot express the component's type.
pub fn text(binary: &[u8]) -> Result<String, String> {
    let print = || {
        let decoded = wit_component::decode(binary)?;
        let (resolve, main) = (decoded.resolve(), decoded.package());
        let others = resolve.packages.iter().map(|it| it.0);
        let mut printer = WitPrinter::default();
        printer.print(
            resolve,
            main,
            &Vec::from_iter(others.filter(|it| *it != main)),
        )?;
        anyhow::Ok(printer.output.to_string())
    };
    print().map_err(|error| format!("{error:#}"))
}

/// Whether it is a core module with the section in which wit-bindgen describes its world.
pub fn is_described(binary: &[u8]) -> bool {
    let describes = |it| matches!(it, Ok(Payload::CustomSection(it)) if it.name().starts_with("component-type"));
    Parser::is_core_wasm(binary) && Parser::new(0).parse_all(binary).any(describes)
}

/// What `wasm-tools component new` makes of a module. WASI preview 1 goes through its adapter.
pub fn wrap(binary: &[u8]) -> Result<Vec<u8>, Error> {
    let module = Module::parse(binary)?;
    let adapter = match module.exports.iter().any(|it| it.name == "_start") {
        true => adapters::WASI_SNAPSHOT_PREVIEW1_COMMAND_ADAPTER,
        false => adapters::WASI_SNAPSHOT_PREVIEW1_REACTOR_ADAPTER,
    };
    let encode = || {
        (ComponentEncoder::default().module(binary)?)
            .adapter(adapters::WASI_SNAPSHOT_PREVIEW1_ADAPTER_NAME, adapter)?
            .encode()
    };
    encode().map_err(|error| Error::UnlikeItsWit(format!("{error:#}")))
}
