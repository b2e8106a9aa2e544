//! Shows one function on its way through the compiler.

use super::pipeline::{self, FINAL, OPTIMIZE, TRANSLATE};
use super::{Error, Prepared, Request};
use crate::abi::info::Item;
use crate::compiler::ir::Symbol;
use crate::compiler::lower::{Backend, disassemble};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Emit {
    Clif,
    Asm,
}

/// The function of this name, export name or index, as compiled for the first CPU. Its IR is
/// shown as lowered, or as it is `after` a pass, `translate` or `optimize`.
pub fn dump(
    request: &Request<'_>,
    function: &str,
    emit: Emit,
    after: Option<&str>,
) -> Result<String, Error> {
    let step = after.unwrap_or(FINAL);
    if !super::pass_names()
        .chain([TRANSLATE, OPTIMIZE, FINAL])
        .any(|known| known == step)
    {
        return Err(Error::UnknownPass(step.to_owned()));
    }
    let prepared = Prepared::new(request)?;
    let index = find(request, &prepared, function)
        .ok_or_else(|| Error::UnknownFunction(function.to_owned()))?;
    let backend = Backend::new(request.target, request.cpus[0], request.options.verify);
    let mut listings = Vec::new();
    let mut observe = |name, func: &cranelift_codegen::ir::Function| {
        if emit == Emit::Clif && name == step {
            listings.push(func.display().to_string());
        }
    };
    let compiled = pipeline::compile(
        &prepared.env(request, &backend),
        &backend,
        Symbol::Function(index),
        &mut observe,
    )?;
    if emit == Emit::Asm {
        let arch = request.target.arch();
        listings.extend(
            compiled
                .code
                .iter()
                .map(|(code, _)| format!("{:?}:\n{}", code.symbol, disassemble(arch, code))),
        );
    }
    Ok(listings.join("\n"))
}

fn find(request: &Request<'_>, prepared: &Prepared<'_>, name: &str) -> Option<u32> {
    let module = request.module;
    let exported = module
        .exports
        .iter()
        .filter_map(|export| match export.item {
            Item::Func(index) => Some((index, export.name)),
            _ => None,
        });
    let raw = module
        .function_names
        .iter()
        .map(|(index, name)| (*index, *name));
    let readable = prepared
        .names
        .iter()
        .map(|(index, name)| (*index, name.as_str()));
    let named = exported
        .chain(raw)
        .chain(readable)
        .filter(|(_, known)| *known == name)
        .map(|(index, _)| index);
    named
        .chain(name.parse().ok())
        .find(|index| module.body(*index).is_some())
}
