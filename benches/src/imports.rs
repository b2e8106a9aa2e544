//! Gives a published module its imports in WebAssembly, so that every engine has the same host.
//!
//! A file in `guests/` starts with fields to add to the module. Then each `;; import NAME...` line
//! is followed by the body of those functions. Any other import traps.

use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::store;

pub fn define(name: &str, module: &Path, host: &str) -> Result<PathBuf> {
    let module = store::read(module)?;
    let host = std::fs::read_to_string(store::source("guests").join(host))?;
    store::cached(&format!("{name}.wasm"), (&module, &host), |output| {
        let text = replace_imports(&wasmprinter::print_bytes(&module)?, &host);
        store::write(output, wat::parse_str(text)?)
    })
}

/// Imports come first, so every function keeps its index.
fn replace_imports(module: &str, host: &str) -> String {
    let mut parts = host.split("\n;; import ");
    let fields = parts.next().unwrap_or_default();
    let bodies = Vec::from_iter(parts.filter_map(|part| part.split_once('\n')));
    let definition = |line: &str| {
        let import = line.trim_start().strip_prefix("(import ")?;
        let [_, _, _, name, function] = *Vec::from_iter(import.split('"')) else {
            return None;
        };
        let mut bodies = bodies.iter();
        let found = bodies.find(|(names, _)| names.split(' ').any(|it| it == name));
        let body = found.map_or("unreachable", |(_, body)| body);
        Some(format!("{}\n{body}\n)", function.strip_suffix("))")?))
    };
    let lines = module.trim_end().trim_end_matches(')').lines();
    let lines = lines.map(|line| definition(line).unwrap_or_else(|| line.to_owned()));
    format!("{}\n{fields}\n)", Vec::from_iter(lines).join("\n"))
}
