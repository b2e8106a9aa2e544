//! Which names a module may have. The name becomes a folder, a dependency and a Rust crate.

use std::collections::BTreeMap;

use camino::Utf8Path;
use heck::ToKebabCase;

use super::declaration::Declaration;
use crate::bindings::Support;
use crate::workspace::diagnostic::{Diagnostic, Mistakes, Result, shown};
use crate::workspace::system;

const LONGEST: usize = 64;

const KEYWORDS: &str = "abstract as async await become box break const continue crate do dyn else \
    enum extern false final fn for gen if impl in let loop macro match mod move mut override priv \
    pub ref return Self self static struct super trait true try type typeof unsafe unsized use \
    virtual where while yield";
const RUSTS_CRATES: &[&str] = &["alloc", "core", "proc_macro", "std", "test"];

/// The folders of the crates that may be generated beside the modules'.
pub fn support_names() -> impl Iterator<Item = &'static str> {
    Support::ALL.into_iter().map(Support::name)
}

pub fn is_well_formed(name: &str) -> bool {
    name.len() <= LONGEST
        && name.starts_with(|first: char| first.is_ascii_alphabetic())
        && name
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || c == '-' || c == '_')
}

/// The name as Rust code spells it.
pub fn crate_name(name: &str) -> String {
    name.replace('-', "_")
}

/// Equal for names that Rust, a registry or a case-blind file system would confuse.
fn folded(name: &str) -> String {
    crate_name(name).to_ascii_lowercase()
}

pub fn check(name: &str) -> Result<()> {
    let clash = if !is_well_formed(name) {
        return Err(Diagnostic::new(format!("`{name}` cannot be the name of a crate"))
            .help(format!(
                "start with a letter and use at most {LONGEST} ASCII letters, digits, `-` and `_`"
            ))
            .into());
    } else if KEYWORDS.split(' ').any(|keyword| keyword == name) {
        "a Rust keyword"
    } else if RUSTS_CRATES.contains(&crate_name(name).as_str()) {
        "one of Rust's own crates"
    } else if support_names().any(|support| folded(support) == folded(name)) {
        "the name of a crate that is generated beside the modules"
    } else if !system::is_plain_name(name) {
        "a device on Windows"
    } else {
        return Ok(());
    };
    Err(Diagnostic::new(format!(
        "a module cannot be called `{name}`, which is {clash}"
    ))
    .help(format!("choose another name, such as `{name}-wasm`"))
    .into())
}

pub fn check_distinct(declarations: &[Declaration], mistakes: &mut Mistakes) {
    let mut taken = BTreeMap::new();
    for declaration in declarations {
        let first = *taken
            .entry(folded(&declaration.name))
            .or_insert(declaration);
        if !std::ptr::eq(first, declaration) {
            let place = first.place(&[]);
            mistakes.push(
                Diagnostic::new(format!("two modules are called `{}`", declaration.name))
                    .at(declaration.place(&[]))
                    .note(format!("`{}` is declared at {}:{}", first.name, shown(&place.path), place.line()))
                    .help("rename one, or declare it once in `[workspace.metadata.wasm-native.dependencies]`"),
            );
        }
    }
}

/// A name that is fit for the module in `file`.
pub fn for_file(file: &Utf8Path) -> String {
    let stem = file.file_stem().unwrap_or_default();
    let mut name = match is_well_formed(stem) && !stem.contains(char::is_uppercase) {
        true => stem.to_owned(),
        false => stem.replace(|c: char| !c.is_ascii(), "-").to_kebab_case(),
    };
    name.truncate(LONGEST - "wasm-".len());
    if name.is_empty() {
        "module".to_owned()
    } else if !is_well_formed(&name) {
        format!("wasm-{name}")
    } else if check(&name).is_err() {
        format!("{name}-wasm")
    } else {
        name
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn any_file_gets_a_usable_name() {
        for (file, name) in [
            ("a/tree_sitter.wasm", "tree_sitter"),
            ("Optimized.SIMD.wasm", "optimized-simd"),
            ("7z.wasm", "wasm-7z"),
            ("match.wat", "match-wasm"),
            ("é.wasm", "module"),
        ] {
            assert_eq!(super::for_file(file.into()), name);
        }
    }
}
