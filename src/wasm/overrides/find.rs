//! Finds the functions that a declaration's `overrides` name.

use std::collections::BTreeSet;

use super::{MODULE, Override, PREFIX};
use crate::abi::info::Item;
use crate::spelling::nearest;
use crate::wasm::Module;
use crate::wasm::names::demangle;

const MOST_LISTED: usize = 8;

/// What is wrong with one of the names.
#[derive(Debug)]
pub struct Unfound {
    pub written: String,
    pub message: String,
    pub help: String,
}

/// `NAME`, or `NAME#INDEX`. A Rust closure's name may hold a `#` of its own.
fn split(written: &str) -> (&str, Option<u32>) {
    let parts = written.rsplit_once('#').filter(|it| !it.0.is_empty());
    let parts = parts.and_then(|(name, index)| Some((name, Some(index.parse().ok()?))));
    parts.unwrap_or((written, None))
}

impl Module<'_> {
    /// `alias` gives the export that the binding knows by a name which the module does not have.
    pub fn find_overrides<'a>(
        &self,
        all: &[String],
        alias: impl Fn(&str) -> Option<&'a str>,
    ) -> Result<Vec<Override>, Vec<Unfound>> {
        let names = self.names_of_functions();
        let (mut found, mut errors) = (Vec::<Override>::new(), Vec::new());
        for written in all {
            let function = self
                .find_override(written, &names, &alias)
                .and_then(
                    |function| match found.iter().find(|it| it.function == function) {
                        Some(first) => Err((
                            format!("`{written}` is the same function as `{}`", first.name),
                            "keep one of the two".to_owned(),
                        )),
                        None => Ok(function),
                    },
                );
            let name = split(written).0;
            let is_shared = all.iter().filter(|other| split(other).0 == name).count() > 1;
            match function {
                Ok(function) => found.push(Override {
                    name: if is_shared { written } else { name }.to_owned(),
                    function,
                }),
                Err((message, help)) => errors.push(Unfound {
                    written: written.clone(),
                    message,
                    help,
                }),
            }
        }
        errors.is_empty().then_some(found).ok_or(errors)
    }

    /// Each function's export names, its import's name, and its name from the name section: as it
    /// is written, demangled, and without a C++ function's parameters.
    fn names_of_functions(&self) -> Vec<(String, u32)> {
        let imports = self.imports.iter().map(|(it, item)| (it.name, *item));
        let external = self
            .exports
            .iter()
            .map(|it| (it.name, it.item))
            .chain(imports);
        let mut names = Vec::from_iter(external.filter_map(|(name, item)| match item {
            Item::Func(function) => Some((name.to_owned(), function)),
            _ => None,
        }));
        for (&function, name) in self.function_names.range(..self.functions.len() as u32) {
            let readable = demangle(name);
            let bare = readable.split('(').next().unwrap_or_default().to_owned();
            names.extend([(*name).to_owned(), readable, bare].map(|it| (it, function)));
        }
        names
    }

    /// The error is a message and its help.
    fn find_override<'a>(
        &self,
        written: &str,
        names: &[(String, u32)],
        alias: impl Fn(&str) -> Option<&'a str>,
    ) -> Result<u32, (String, String)> {
        let refuse = |message: String, help: &str| Err((message, help.to_owned()));
        if self.imports.iter().any(|(it, _)| it.module == MODULE)
            || self.exports.iter().any(|it| it.name.starts_with(PREFIX))
        {
            let message = format!("the module has names of its own that start with `{PREFIX}`");
            return refuse(message, "build it without them");
        }
        let (name, index) = split(written);
        let called =
            |name: &str| BTreeSet::from_iter(names.iter().filter(|it| it.0 == name).map(|it| it.1));
        let mut functions = called(name);
        if functions.is_empty() {
            functions = alias(name).map(called).unwrap_or_default();
        }
        let imported = functions.first().is_some_and(|it| self.body(*it).is_none());
        functions.retain(|it| self.body(*it).is_some());
        let choices = || {
            let choice = |&it: &u32| {
                format!(
                    "`{name}#{it}` for the one of type `{}`",
                    self.function_type(it)
                )
            };
            let choices = Vec::from_iter(functions.iter().take(MOST_LISTED).map(choice));
            format!("write {}", choices.join("; or "))
        };
        match (index, functions.len()) {
            (Some(index), _) if self.body(index).is_none() => refuse(
                format!("the module defines no function with the index {index}"),
                "count as `wasm-objdump` and backtraces do, with the imported functions first",
            ),
            (Some(index), _) if functions.contains(&index) => Ok(index),
            (Some(index), 0) => match self.function_names.get(&index) {
                None => Ok(index),
                Some(own) => refuse(
                    format!(
                        "function {index} is called `{}`, not `{name}`",
                        demangle(own)
                    ),
                    "correct the name or the index",
                ),
            },
            (Some(index), _) => refuse(format!("`{name}` is not function {index}"), &choices()),
            (None, 1) => Ok(*functions.first().expect("there is one")),
            (None, 0) if imported => refuse(
                format!("`{name}` is an import, so the module has no such function to override"),
                "implement it in the trait for its import module",
            ),
            (None, 0) => refuse(
                format!("the module has no function called `{name}`"),
                &self.advice(name, names),
            ),
            (None, count) => refuse(format!("{count} functions are called `{name}`"), &choices()),
        }
    }

    fn advice(&self, name: &str, names: &[(String, u32)]) -> String {
        let defined = names.iter().filter(|it| self.body(it.1).is_some());
        let mut known = defined.map(|it| it.0.as_str());
        let tail = format!("::{name}");
        match nearest(name, known.clone()).or_else(|| known.find(|it| it.ends_with(&tail))) {
            Some(similar) => format!("a similar name exists: `{similar}`"),
            None if self.function_names.is_empty() => format!(
                "it has no name section, so only exports have names; build it with one, or give the function's index as in `{name}#12`"
            ),
            None => "if the guest's compiler has inlined it, mark it `noinline` there".to_owned(),
        }
    }
}
