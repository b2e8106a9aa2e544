//! Custom sections. They are advice, so a malformed one is read only as far as it makes sense.

use std::collections::BTreeMap;

use wasmparser::{CustomSectionReader, KnownCustom, Name, NameMap};

use super::Module;
use crate::abi::info::Item;

/// Longer names are cut, so that a backtrace stays readable and demangling stays cheap.
const LONGEST_NAME: usize = 512;

fn entries<'a>(map: NameMap<'a>) -> impl Iterator<Item = (u32, &'a str)> {
    map.into_iter()
        .map_while(Result::ok)
        .map(|naming| (naming.index, naming.name))
}

impl<'a> Module<'a> {
    pub(super) fn add_custom_section(&mut self, section: &CustomSectionReader<'a>) {
        match section.as_known() {
            KnownCustom::Name(names) => {
                for subsection in names.into_iter().map_while(Result::ok) {
                    match subsection {
                        Name::Function(map) => self.function_names.extend(entries(map)),
                        Name::Global(map) => self.global_names.extend(entries(map)),
                        Name::Local(functions) => {
                            let functions = functions.into_iter().map_while(Result::ok);
                            self.local_names
                                .extend(functions.map(|function| (function.index, function.names)));
                        }
                        _ => {}
                    }
                }
            }
            KnownCustom::Producers(fields) => {
                for field in fields.into_iter().map_while(Result::ok) {
                    self.producers.extend(
                        field
                            .values
                            .into_iter()
                            .map_while(Result::ok)
                            .map(|value| value.name),
                    );
                }
            }
            KnownCustom::BranchHints(functions) => {
                for function in functions.into_iter().map_while(Result::ok) {
                    let start = self.body_offset(function.func);
                    let hints = function.hints.into_iter().map_while(Result::ok);
                    self.branch_hints.extend(
                        hints.map(|hint| (start.saturating_add(hint.func_offset), hint.taken)),
                    );
                }
            }
            _ => {}
        }
    }

    pub(super) fn param_names(&self, function: u32) -> Vec<Option<String>> {
        let mut names = vec![None; self.function_type(function).params.len()];
        let locals = self
            .local_names
            .get(&function)
            .into_iter()
            .cloned()
            .flat_map(entries);
        for (index, name) in locals.take(names.len()) {
            if let Some(slot) = names.get_mut(index as usize) {
                *slot = Some(name.to_owned());
            }
        }
        names
    }

    /// What people call each function: its demangled name, or else its export's or import's.
    pub fn readable_names(&self) -> BTreeMap<u32, String> {
        let imports = self
            .imports
            .iter()
            .map(|(import, item)| (*item, import.name));
        let exports = self
            .exports
            .iter()
            .rev()
            .map(|export| (export.item, export.name));
        let external = imports
            .chain(exports)
            .filter_map(|(item, name)| match item {
                Item::Func(index) => Some((index, name)),
                _ => None,
            });
        let internal = self
            .function_names
            .iter()
            .map(|(index, name)| (*index, *name));
        external
            .chain(internal)
            .map(|(index, name)| (index, demangle(name)))
            .collect()
    }
}

pub(super) fn demangle(name: &str) -> String {
    let mut text = Bounded(String::new());
    // Writing fails once the text is full, which also stops a name that expands without end.
    let _full = if let Ok(rust) = rustc_demangle::try_demangle(name) {
        std::fmt::write(&mut text, format_args!("{rust:#}"))
    } else if let Some(Ok(cpp)) = name
        .starts_with("_Z")
        .then(|| cpp_demangle::Symbol::new(name))
    {
        cpp.structured_demangle(&mut text, &cpp_demangle::DemangleOptions::new())
    } else {
        Ok(())
    };
    if text.0.is_empty() {
        name[..name.floor_char_boundary(LONGEST_NAME)].to_owned()
    } else {
        text.0
    }
}

struct Bounded(String);

impl std::fmt::Write for Bounded {
    fn write_str(&mut self, piece: &str) -> std::fmt::Result {
        let fits = piece.floor_char_boundary(LONGEST_NAME - self.0.len());
        self.0.push_str(&piece[..fits]);
        if fits == piece.len() {
            Ok(())
        } else {
            Err(std::fmt::Error)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::demangle;

    #[test]
    fn demangles_rust_and_cpp_and_leaves_the_rest() {
        assert_eq!(
            demangle("_ZN4core3fmt5write17h0123456789abcdefE"),
            "core::fmt::write"
        );
        assert_eq!(demangle("_ZN5space3fooEi"), "space::foo(int)");
        assert_eq!(demangle("f"), "f");
        assert_eq!(demangle(&"é".repeat(1000)).len(), 512);
    }
}
