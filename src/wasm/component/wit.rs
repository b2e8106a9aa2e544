//! A component's world as text, and the component that a module's own WIT describes.

use std::ops::Range;

use wasi_preview1_component_adapter_provider as adapters;
use wasmparser::{Parser, Payload};
use wit_component::{ComponentEncoder, WitPrinter};

use crate::wasm::{Error, Module};

/// Fails with the reason if WIT cannot express the component's type.
pub fn text(binary: &[u8]) -> Result<String, String> {
    let print = || {
        let decoded = wit_component::decode(&without_docs(binary))?;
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

/// Gives the section of comments another name. It speaks of a world by a name that a component does
/// not keep, for which the decoder would refuse all of it.
fn without_docs(binary: &[u8]) -> Vec<u8> {
    let mut copy = binary.to_vec();
    for payload in Parser::new(0).parse_all(binary) {
        if let Ok(Payload::CustomSection(section)) = payload
            && section.name() == "package-docs"
        {
            copy[section.data_offset() as usize - 1] = b'_';
        }
    }
    copy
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

/// From an offset in what [`wrap`] has made of `module` to that of the same instruction in `module`.
/// Code that is not the module's own lies past its end. Both must be valid.
pub fn unwrapping(module: &[u8], wrapped: &[u8]) -> impl Fn(u32) -> u32 + use<> {
    let code_sections = |binary| {
        Parser::new(0).parse_all(binary).filter_map(|it| match it {
            Ok(Payload::CodeSectionStart {
                unchecked_range: range,
                ..
            }) => Some(range.start as u32..range.end as u32),
            _ => None,
        })
    };
    let bytes = |range: &Range<u32>| range.start as usize..range.end as usize;
    let own = code_sections(module).next().unwrap_or_default();
    let copy = code_sections(wrapped).find(|it| wrapped[bytes(it)] == module[bytes(&own)]);
    let (copy, end) = (copy.unwrap_or_default(), module.len() as u32);
    move |offset| match copy.contains(&offset) {
        true => offset - copy.start + own.start,
        false => offset + end,
    }
}
