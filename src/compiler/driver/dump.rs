//! Shows one function on its way through the compiler.

use super::table::{
    DECODE, ENCODE, Effort, LOWER, OPTIMIZE, TRANSLATE, machine_passes, pass_names,
};
use super::{Error, Prepared, Request, pipeline, proof};
use crate::abi::info::Item;
use crate::compiler::ir::Symbol;
use crate::compiler::lower::{Backend, disassemble::disassemble};
use crate::compiler::verify::Sandbox;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Emit {
    Clif,
    Asm,
}

/// The passes and steps that leave machine code rather than Cranelift's IR, in their order.
pub fn machine_steps() -> impl Iterator<Item = &'static str> {
    let passes = machine_passes().map(|(pass, _)| pass.name);
    [DECODE].into_iter().chain(passes).chain([ENCODE])
}

/// The function of this name, export name or index, as compiled for the first CPU: in the end, or
/// `after` a pass or step. Machine code that is not decoded is the same after each.
pub fn dump(
    request: &Request<'_>,
    function: &str,
    emit: Emit,
    after: Option<&str>,
) -> Result<String, Error> {
    let step = after.unwrap_or(ENCODE);
    let mut ir_steps = pass_names().chain([TRANSLATE, OPTIMIZE, LOWER]);
    let step = match (emit, machine_steps().any(|known| known == step)) {
        (Emit::Asm, true) => step,
        (Emit::Clif, true) => LOWER,
        (Emit::Clif, false) if ir_steps.any(|known| known == step) => step,
        _ => return Err(Error::UnknownPass(step.to_owned())),
    };
    let prepared = Prepared::new(request)?;
    let index = find(request, &prepared, function)
        .ok_or_else(|| Error::UnknownFunction(function.to_owned()))?;
    let backend = Backend::new(request.target, request.cpus[0], request.options.verify);
    let (env, symbol) = (prepared.env(request, &backend), Symbol::Function(index));
    // A step is shown as it first went, and so is a function that cannot be proved at all.
    let prove = || proof::compile(&env, &backend, &Sandbox::new(&env, backend.cpu), symbol).ok();
    let proved = after.is_none().then(prove).flatten();
    let effort = proved.map_or(Effort::Full, |it| it.effort);
    let mut listings = Vec::new();
    let compiled = pipeline::compile(&env, &backend, symbol, effort, &mut |name, symbol, code| {
        if name == step {
            // A function may be lowered twice.
            listings.retain(|(known, _)| *known != symbol);
            listings.push((symbol, code.to_string()));
        }
    })?;
    for (code, _) in compiled.code.iter().filter(|_| emit == Emit::Asm) {
        if listings.iter().all(|(symbol, _)| *symbol != code.symbol) {
            listings.push((code.symbol, disassemble(request.target.arch(), code)));
        }
    }
    Ok(Vec::from_iter(listings.into_iter().map(|(_, text)| text)).join("\n"))
}

fn find(request: &Request<'_>, prepared: &Prepared<'_>, name: &str) -> Option<u32> {
    let module = request.module;
    let exported = module.exports.iter().filter_map(|it| match it.item {
        Item::Func(index) => Some((index, it.name)),
        _ => None,
    });
    let raw = (module.function_names.iter()).map(|(index, name)| (*index, *name));
    let readable = (prepared.names.iter()).map(|(index, name)| (*index, name.as_str()));
    let named = (exported.chain(raw).chain(readable)).filter(|(_, known)| *known == name);
    let numbered = name
        .parse()
        .map(|index| module.origin.index_from_file(index));
    let mut candidates = named.map(|(index, _)| index).chain(numbered.ok());
    candidates.find(|index| module.body(*index).is_some())
}
