//! Reads the `signatures` key, which gives exports and imports their Rust signatures.

mod c_types;
mod parse;
pub mod plans;

use std::collections::HashMap;

use super::{Checked, ConfigError, Declared, Export, Import, unless};
use crate::abi::{FuncType, ValType};
use crate::bindings::model::c::Carrier;
use crate::bindings::model::{Mode, Signature, Type};

/// An error is what is wrong, and what to do about it.
type Result<T> = std::result::Result<T, (String, String)>;

/// Each is known to fit.
#[derive(Default)]
pub struct Signatures {
    /// By position.
    pub exports: HashMap<usize, Signature>,
    /// By index.
    pub imports: HashMap<u32, Signature>,
}

/// The imports that a key means: `MODULE.NAME`, or a name that no export has.
pub fn imports_called<'m, 'a>(module: &'m Declared<'a>, key: &str) -> Vec<&'m Import<'a>> {
    let is_export = module.names.declared_export(&[], key).is_ok();
    let is_meant = |it: &&Import| {
        let spellings = [
            it.name.to_owned(),
            format!("{}.{}", it.module, it.name),
            it.path(),
        ];
        !is_export && it.func().is_some() && spellings.iter().any(|it| it == key)
    };
    module.names.imports.iter().filter(is_meant).collect()
}

pub fn read(module: &Declared) -> Checked<Signatures> {
    let (mut signatures, mut errors) = (Signatures::default(), Vec::new());
    for (name, text) in &module.config.signatures {
        let keys = ["signatures", name];
        let mistake = |(message, help): (String, String)| ConfigError::new(&keys, message, help);
        let once = |earlier: Option<Signature>, title| match earlier {
            Some(_) => Err(mistake((
                format!("{title} has two signatures"),
                "remove one".into(),
            ))),
            None => Ok(()),
        };
        let mut add = || {
            let imports = imports_called(module, name);
            for import in &imports {
                let signature = for_import(text, import, module).map_err(mistake)?;
                once(
                    signatures.imports.insert(import.wasm.index, signature),
                    import.title(),
                )?;
            }
            if !imports.is_empty() {
                return Ok(());
            }
            let export = module.names.declared_export(&keys, name)?;
            let signature = for_export(text, &export, module).map_err(mistake)?;
            once(
                signatures.exports.insert(export.position, signature),
                export.title(),
            )
        };
        errors.extend(add().err());
    }
    unless(errors, signatures)
}

fn refusal<T>(message: impl Into<String>, help: impl Into<String>) -> Result<T> {
    Err((message.into(), help.into()))
}

fn has_mode<'a>(mut types: impl Iterator<Item = &'a Type>, mode: Mode) -> bool {
    types.any(|ty| ty.as_pointer().is_some_and(|it| it.mode == mode))
}

fn for_export(text: &str, export: &Export, module: &Declared) -> Result<Signature> {
    let title = export.title();
    let Some(actual) = export.func() else {
        let message = format!("{title} is a `{}`, not a function", export.wasm.ty);
        return refusal(message, "remove its signature");
    };
    if module.roles.initializes(export) {
        let message = format!("{title} has no method, since a new instance calls it");
        return refusal(message, "remove its signature");
    }
    let signature = fitted(text, &title, actual, module)?;
    let is_copied =
        |ty: &Type| ty.as_pointer().is_some() || matches!(ty, Type::C(_, Carrier::Address));
    let allocates = signature.params.iter().any(|it| is_copied(&it.1))
        || signature.result_by_address().is_some()
        || has_mode(signature.results.iter(), Mode::Owned);
    let takes_closure = (signature.params.iter()).any(|it| matches!(it.1, Type::Closure(_)));
    if has_mode(signature.results.iter(), Mode::Mutable) {
        let help = "use `&`, or return the address as a number";
        return refusal("a result cannot be `&mut`, because it is a copy", help);
    } else if takes_closure && !module.interface.closures {
        let message = "the signature takes a closure, but the module is compiled without them";
        return refusal(message, "set `closures = true`");
    }
    with_heap(signature, allocates, module)
}

fn for_import(text: &str, import: &Import, module: &Declared) -> Result<Signature> {
    let actual = import.func().expect("only functions are meant");
    let signature = fitted(text, &import.title(), actual, module)?;
    let (params, results) = (
        signature.params.iter().map(|it| &it.1),
        signature.results.iter(),
    );
    let is_hard = |ty: &Type| match ty.as_pointer() {
        Some(pointer) => pointer.optional && pointer.mode == Mode::Mutable,
        None => matches!(ty, Type::Closure(_)),
    };
    if has_mode(results.clone(), Mode::Shared) || has_mode(results.clone(), Mode::Mutable) {
        let help = "return a `CString`, a `String` or a `Vec`, which the guest then frees";
        return refusal("an import cannot lend its result", help);
    } else if params.clone().any(is_hard) {
        let message = "an import can take neither a closure nor an `Option<&mut _>`";
        return refusal(message, "take an `FnPtr` or a `Ptr`");
    }
    let allocates = has_mode(params.chain(results), Mode::Owned);
    with_heap(signature, allocates, module)
}

fn fitted(text: &str, title: &str, actual: &FuncType, module: &Declared) -> Result<Signature> {
    let signature = parse::signature(text, module.header.as_ref())?;
    let lowered = signature.lowered(module.roles.word());
    if lowered != *actual {
        refusal(
            format!("the signature stands for `fn{lowered}`, but {title} is `fn{actual}`"),
            "a slice or a string is an address and a length; a C string or a reference is an address alone",
        )
    } else if module.roles.word() != ValType::I32 && signature.types().any(Type::has_c_pointer) {
        let message = "`Ptr`, `FnPtr` and closures need a module with 32-bit addresses";
        refusal(message, "pass the address as a `usize`")
    } else {
        Ok(signature)
    }
}

fn with_heap(signature: Signature, allocates: bool, module: &Declared) -> Result<Signature> {
    let copies = allocates || signature.types().any(|ty| ty.as_pointer().is_some());
    if module.roles.memory.is_none() && copies {
        refusal(
            "the signature needs a memory, but the module neither exports nor imports one",
            "use numbers only, or build the module so that it exports its memory",
        )
    } else if module.roles.allocator.is_none() && allocates {
        refusal(
            "the signature needs an allocator, but the module exports neither `malloc` and `free` nor `cabi_realloc`",
            "name its own: `allocator = { alloc = \"NAME\", free = \"NAME\" }`; without `free`, nothing is freed",
        )
    } else {
        Ok(signature)
    }
}
