//! What `inspect` says about a module's crate: names, typed functions, and what is missing and why.

use std::collections::{HashMap, HashSet};

use serde_json::{Value, json};

use crate::abi::ExternType;
use crate::bindings::{self, Config, KnownNames, Signatures};
use crate::wasm::component::World;
use crate::wasm::component::convention::INTRINSICS;
use crate::wasm::{Import, Interface};

type Typing = Result<String, String>;

pub struct Binding<'a> {
    /// It has only the exports that are kept.
    interface: &'a Interface,
    builtin: Vec<bool>,
    names: KnownNames,
    signatures: Signatures,
    wanting: HashMap<u32, String>,
}

impl<'a> Binding<'a> {
    /// A declaration that does not fit its module is for a build to refuse, and gives less here.
    pub fn new(interface: &'a Interface, config: &Config) -> Self {
        let mut signatures = bindings::signatures(interface, config).unwrap_or_default();
        Self {
            interface,
            builtin: bindings::provided_imports(interface, config).unwrap_or_default(),
            names: bindings::known_names(interface, config).unwrap_or_default(),
            wanting: signatures.wanting_imports.drain(..).collect(),
            signatures,
        }
    }

    /// Adds to a message that lists all imports and exports.
    pub fn annotate(&self, message: &mut Value) {
        for (at, import) in self.interface.imports.iter().enumerate() {
            let entry = &mut message["imports"][at];
            entry["builtin"] = json!(self.builtin.get(at));
            entry["known_as"] = json!(self.names.imports.get(&at));
            entry["reason"] = json!(self.why_it_traps(import));
        }
        let kept = self.interface.exports.iter().map(|it| it.name.as_str());
        let kept: HashMap<_, _> = kept.zip(0..).collect();
        for entry in message["exports"].as_array_mut().into_iter().flatten() {
            let at = entry["name"].as_str().and_then(|it| kept.get(it).copied());
            entry["known_as"] = json!(at.and_then(|at| self.names.exports.get(&at)));
            set_typing(entry, at.and_then(|at| self.typing(at)));
        }
        let others = self.signatures.others.iter().map(|(name, typing)| {
            let mut entry = json!({ "name": name });
            set_typing(&mut entry, Some(typing));
            entry
        });
        message["described"] = others.collect();
        if let Some(world) = &self.interface.world {
            leave_out_plumbing(message, world);
        }
    }

    /// The title and the rows of each that has any.
    pub fn sections(&self) -> impl Iterator<Item = (&'static str, Vec<(String, &str)>)> {
        let Interface {
            imports, exports, ..
        } = self.interface;
        let path = |it: &Import| format!("{}.{}", it.module, it.name);
        let of_imports = (self.names.imports.iter()).map(|(at, it)| (path(&imports[*at]), &**it));
        let of_exports = self.names.exports.iter();
        let of_exports = of_exports.map(|(at, it)| (exports[*at].name.clone(), &**it));

        let own = exports.iter().enumerate().filter_map(|(at, export)| {
            let name = self.names.exports.get(&at).unwrap_or(&export.name);
            Some((name, self.typing(at)?))
        });
        let (mut typed, mut untyped) = (Vec::new(), Vec::new());
        for (name, typing) in own.chain(self.signatures.others.iter().map(|it| (&it.0, &it.1))) {
            match typing {
                Ok(signature) => typed.push((name.clone(), signature.as_str())),
                Err(reason) => untyped.push((name.clone(), reason.as_str())),
            }
        }
        let trapping = (imports.iter()).filter_map(|it| Some((path(it), self.why_it_traps(it)?)));
        let sections = [
            ("\nKnown as", of_imports.chain(of_exports).collect()),
            ("\nTyped functions", typed),
            ("\nNot typed, and why", untyped),
            (
                "\nImports that trap by default, and why",
                trapping.collect(),
            ),
        ];
        sections.into_iter().filter(|it| !it.1.is_empty())
    }

    fn typing(&self, export: usize) -> Option<&Typing> {
        self.signatures.exports.get(export)?.as_ref()
    }

    fn why_it_traps(&self, import: &Import) -> Option<&str> {
        let reason = self.wanting.get(&import.index).map(String::as_str);
        reason.filter(|_| matches!(import.ty, ExternType::Func(_)))
    }
}

/// What fusing a component adds may differ in another release, so no program may come to rely on it.
fn leave_out_plumbing(message: &mut Value, world: &World) {
    let functions = world.exports.iter().flat_map(|it| &it.functions);
    let entries = functions.filter_map(|it| Some(it.body.as_ref()?.export.as_str()));
    let entries: HashSet<_> = entries.collect();
    if let Some(exports) = message["exports"].as_array_mut() {
        exports.retain(|it| it["name"].as_str().is_some_and(|it| entries.contains(it)));
    }
    if let Some(imports) = message["imports"].as_array_mut() {
        imports.retain(|it| it["module"] != INTRINSICS);
    }
}

fn set_typing(entry: &mut Value, typing: Option<&Typing>) {
    entry["signature"] = json!(typing.and_then(|it| it.as_ref().ok()));
    entry["reason"] = json!(typing.and_then(|it| it.as_ref().err()));
}
