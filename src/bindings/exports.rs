//! The methods of an instance that are named after its module's exports and imports.

use std::collections::{HashMap, HashSet};
use std::mem::discriminant;

use super::accessors::{self, Item};
use super::code::{Function, call_result, tuple, typed_params};
use super::config::{Config, ConfigError};
use super::names::{self, Claim, Companion, FUTURE_METHODS, INSTANCE_METHODS, Scope};
use super::renamed::{Export, Renamed};
use super::roles::Roles;
use super::wrapper::Wrapper;
use crate::abi::{ExternType, FuncType};

/// The most parameters or results that the runtime takes as one tuple.
const LONGEST_TUPLE: usize = 16;

/// The text of each method. `reserved` names any that only this module's instances have.
pub fn methods(
    module: &Renamed,
    roles: &Roles,
    config: &Config,
    reserved: &'static str,
) -> Result<Vec<String>, Vec<ConfigError>> {
    let wrappers = wrappers(module, roles, config)?;
    let has_fixed_name = |index, ty: &ExternType| match ty {
        ExternType::Memory(_) => roles.memory.is_some_and(|memory| memory.0 == index),
        ExternType::Table(_) => roles.table == Some(index),
        _ => false,
    };
    let mut scope = Scope::of_functions(&[INSTANCE_METHODS, FUTURE_METHODS, reserved]);
    let mut functions = Vec::new();

    let needs_name = |export: &&Export| {
        !roles.initializes(export) && !has_fixed_name(export.wasm.index, &export.wasm.ty)
    };
    let exports: Vec<&Export> = module.exports.iter().filter(needs_name).collect();
    let names = scope.assign(exports.iter().map(|export| Claim {
        name: export.name,
        companion: match wrappers.contains_key(&export.position) {
            true => Some(Companion::Raw),
            false => accessors::companion(&export.wasm.ty),
        },
    }));
    for (export, name) in exports.iter().zip(names) {
        match (export.func(), wrappers.get(&export.position)) {
            (Some(ty), Some(wrapper)) => {
                let raw = Companion::Raw.of(&name);
                functions.extend([wrapper.method(export, &name, &raw), call(export, ty, &raw)]);
            }
            (Some(ty), None) => functions.push(call(export, ty, &name)),
            (None, _) => {
                let title = format!("the export {}", export.title());
                functions.extend(
                    Item {
                        index: export.wasm.index,
                        ty: &export.wasm.ty,
                        title,
                    }
                    .methods(&name),
                );
            }
        }
    }

    let exported: HashSet<_> = exports
        .iter()
        .map(|export| (discriminant(&export.wasm.ty), export.wasm.index))
        .collect();
    let mut seen = HashSet::new();
    let imports = Vec::from_iter(module.imports.iter().filter(|import| {
        let (index, ty) = (import.wasm.index, &import.wasm.ty);
        !matches!(ty, ExternType::Func(_))
            && !has_fixed_name(index, ty)
            && !exported.contains(&(discriminant(ty), index))
            && seen.insert((&import.wasm.module, &import.wasm.name))
    }));
    let names = scope.assign(imports.iter().map(|import| Claim {
        name: import.name,
        companion: accessors::companion(&import.wasm.ty),
    }));
    for (import, name) in imports.iter().zip(names) {
        let title = format!("the import {}", import.title());
        functions.extend(
            Item {
                index: import.wasm.index,
                ty: &import.wasm.ty,
                title,
            }
            .methods(&name),
        );
    }
    Ok(functions.iter().map(Function::member).collect())
}

/// The declared signatures, by the position of their export.
fn wrappers(
    module: &Renamed,
    roles: &Roles,
    config: &Config,
) -> Result<HashMap<usize, Wrapper>, Vec<ConfigError>> {
    let (mut wrappers, mut errors) = (HashMap::new(), Vec::new());
    for (name, text) in &config.signatures {
        let keys = ["signatures", name];
        let mut add = || {
            let export = module.declared_export(&keys, name)?;
            let wrapper = Wrapper::new(text, export, roles)
                .map_err(|(message, help)| ConfigError::new(&keys, message, help))?;
            match wrappers.insert(export.position, wrapper) {
                Some(_) => Err(ConfigError::new(
                    &keys,
                    format!("{} has two signatures", export.title()),
                    "remove one",
                )),
                None => Ok(()),
            }
        };
        errors.extend(add().err());
    }
    if errors.is_empty() {
        Ok(wrappers)
    } else {
        Err(errors)
    }
}

pub fn call_docs(summary: String) -> Vec<String> {
    vec![
        summary,
        String::new(),
        "# Errors".into(),
        "If the module traps.".into(),
    ]
}

fn call(export: &Export, ty: &FuncType, name: &str) -> Function {
    let args = names::params(&export.wasm.param_names, ty.params.len());
    let position = export.position;
    let safety = "// SAFETY: the export at this position has these types.".to_owned();
    let room = ty.params.len().max(ty.results.len());
    let body = match args.as_slice() {
        _ if room > LONGEST_TUPLE => {
            let set =
                (0..args.len()).map(|slot| format!("        slots.set({slot}, params.{slot})?;"));
            let get = tuple((0..ty.results.len()).map(|slot| format!("slots.get({slot})")));
            let unused = |count| if count == 0 { "_" } else { "slots" };
            let opening = [
                format!(
                    "let params = ({});",
                    args.iter()
                        .map(|arg| format!("{arg},"))
                        .collect::<Vec<_>>()
                        .join(" ")
                ),
                safety,
                "unsafe {".into(),
                format!(
                    "    self.raw.call::<{room}, _>({position}, |{}| {{",
                    unused(args.len())
                ),
            ];
            let closing = [
                "        Ok(())".into(),
                format!("    }}, |{}| {get})", unused(ty.results.len())),
                "}".into(),
            ];
            opening
                .into_iter()
                .skip(args.is_empty().into())
                .chain(set)
                .chain(closing)
                .collect()
        }
        [] | [_] => vec![
            safety,
            format!(
                "unsafe {{ self.raw.call_values({position}, {}) }}",
                tuple(&args)
            ),
        ],
        _ => vec![
            format!("let params = {};", tuple(&args)),
            safety,
            format!("unsafe {{ self.raw.call_values({position}, params) }}"),
        ],
    };
    Function {
        docs: call_docs(format!("Calls the export {}.", export.title())),
        head: format!("pub fn {name}"),
        params: [vec!["&mut self".into()], typed_params(&args, &ty.params)].concat(),
        result: Some(call_result(&ty.results)),
        body,
    }
}
