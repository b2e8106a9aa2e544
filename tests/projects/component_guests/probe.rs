//! A component that exports every function of WASI 0.2 again, so that a test can be its guest.
//!
//! WASI's own WIT comes from the official adapter, which carries it.

use std::fmt::Write;

use anyhow::{Context, Result};
use wasi_preview1_component_adapter_provider::WASI_SNAPSHOT_PREVIEW1_REACTOR_ADAPTER as ADAPTER;
use wit_component::WitPrinter;
use wit_parser::abi::{AbiVariant, WasmType};
use wit_parser::{Function, Handle, Resolve, Type, TypeDefKind, TypeOwner, WorldId, WorldItem};

const ALLOCATOR: &str = r#"
    (memory (export "memory") 256)
    (global $heap (mut i32) (i32.const 1024))
    (func (export "cabi_realloc") (param i32 i32 i32 i32) (result i32)
        global.get $heap
        (global.set $heap (i32.add (global.get $heap) (i32.and (i32.add (local.get 3) (i32.const 7)) (i32.const -8)))))
    (func $free-all (global.set $heap (i32.const 1024)))"#;

fn type_text(resolve: &Resolve, ty: &Type) -> Result<String> {
    let mut printer = WitPrinter::default();
    printer.print_type_name(resolve, ty)?;
    Ok(printer.output.to_string())
}

fn core_types(keyword: &str, types: &[WasmType]) -> String {
    let name = |ty: &WasmType| match ty {
        WasmType::I64 | WasmType::PointerOrI64 => " i64",
        _ => " i32",
    };
    format!("({keyword}{})", String::from_iter(types.iter().map(name)))
}

/// The interface and the name of the resource, if the type is a `borrow` of one.
fn borrowed(resolve: &Resolve, ty: &Type) -> Option<(String, String)> {
    let Type::Id(id) = ty else { return None };
    let TypeDefKind::Handle(Handle::Borrow(mut id)) = resolve.types[*id].kind else {
        return None;
    };
    while let TypeDefKind::Type(Type::Id(next)) = resolve.types[id].kind {
        id = next;
    }
    let TypeOwner::Interface(owner) = resolve.types[id].owner else {
        return None;
    };
    Some((resolve.id_of(owner)?, resolve.types[id].name.clone()?))
}

/// The code that passes its arguments on to `$import`, and then drops those that are borrowed.
fn relay(resolve: &Resolve, world: WorldId, function: &Function, import: &str) -> String {
    let own = resolve.wasm_signature(world, AbiVariant::GuestExport, function);
    let mut code = core_types("param", &own.params) + &core_types("result", &own.results);
    (0..own.params.len()).for_each(|it| code += &format!(" local.get {it}"));
    code += &match own.retptr {
        true => format!(" (call ${import} (i32.const 8)) i32.const 8"),
        false => format!(" call ${import}"),
    };
    let mut earlier = function.clone();
    earlier.params.clear();
    for param in &function.params {
        let place = (resolve
            .wasm_signature(world, AbiVariant::GuestExport, &earlier)
            .params)
            .len();
        if let Some((_, resource)) = borrowed(resolve, &param.ty) {
            code += &format!(" (call $drop-{resource} (local.get {place}))");
        }
        earlier.params.push(param.clone());
    }
    if function.name == "poll" {
        code += "(loop (call $drop-pollable (i32.load (local.get 0)))
            (local.set 0 (i32.add (local.get 0) (i32.const 4)))
            (br_if 0 (local.tee 1 (i32.sub (local.get 1) (i32.const 1)))))";
    }
    code + " call $free-all"
}

pub fn component() -> Result<Vec<u8>> {
    let bindgen = wit_component::metadata::decode(ADAPTER)?.1;
    let mut resolve = bindgen.resolve;
    let (mut wit, mut world) = ("package test:probe;\n".to_owned(), String::new());
    let (mut imports, mut functions) = (String::new(), String::new());
    for item in resolve.worlds[bindgen.world].imports.values() {
        let WorldItem::Interface { id, .. } = item else {
            continue;
        };
        let (interface, path) = (
            &resolve.interfaces[*id],
            resolve.id_of(*id).context("a name")?,
        );
        let short = interface.name.as_ref().context("a name")?;
        writeln!(wit, "interface {short} {{")?;
        for (name, ty) in &interface.types {
            writeln!(wit, "use {path}.{{%{name}}};")?;
            if resolve.types[*ty].kind == TypeDefKind::Resource {
                writeln!(
                    imports,
                    r#"(import "{path}" "[resource-drop]{name}" (func $drop-{name} (param i32)))"#
                )?;
            }
        }
        for (name, function) in &interface.functions {
            let mut own = name.trim_start_matches("[method]").replace('.', "-");
            if interface.types.contains_key(&own) {
                own += "-of";
            }
            let mut params = Vec::new();
            for param in &function.params {
                params.push(format!(
                    "%{}: {}",
                    param.name,
                    type_text(&resolve, &param.ty)?
                ));
            }
            let result = function
                .result
                .map(|it| type_text(&resolve, &it))
                .transpose()?;
            let result = result.map_or(String::new(), |it| format!(" -> {it}"));
            writeln!(wit, "%{own}: func({}){result};", params.join(", "))?;
            let lowered = resolve.wasm_signature(bindgen.world, AbiVariant::GuestImport, function);
            let ty = core_types("param", &lowered.params) + &core_types("result", &lowered.results);
            writeln!(
                imports,
                r#"(import "{path}" "{name}" (func ${short}/{own} {ty}))"#
            )?;
            let code = relay(&resolve, bindgen.world, function, &format!("{short}/{own}"));
            writeln!(
                functions,
                r#"(func (export "test:probe/{short}#{own}") {code})"#
            )?;
        }
        wit += "}\n";
        writeln!(world, "import {path}; export {short};")?;
    }
    let package = resolve.push_str("probe.wit", &format!("{wit} world probe {{ {world} }}"))?;
    let wat = format!("(module {imports} {ALLOCATOR} {functions})");
    super::wrapped(&super::described(
        &wat,
        &resolve,
        resolve.select_world(&[package], None)?,
    )?)
}
