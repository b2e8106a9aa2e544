//! Holds the modules under `src/` to their order: see docs/architecture.md.
//!
//! Every path counts, in a `use` or anywhere else, and is followed through the names that other
//! `use`s bring in. Only code under `#[cfg(test)]` may reach where it likes.

use std::collections::{BTreeMap, BTreeSet};
use std::iter::Peekable;
use std::path::Path;

use proc_macro2::{Delimiter, TokenStream, TokenTree, token_stream::IntoIter};

/// A module and all of its children. Each may import those before a `<` to its left, and so none
/// may import a neighbour with only a space between them.
#[rustfmt::skip]
const ORDER: &[(&str, &str)] = &[
    ("crate", "abi < profile target spelling < options < wasm < compiler < bindings < workspace < cli"),
    ("crate::compiler", "ir < translate < passes < lower < x86 verify < object < driver"),
    ("crate::compiler::passes", "module scalar memory loops vector"),
    ("crate::compiler::x86", "pin mir < wide < decode < regalloc < passes < baseline < encode"),
    ("crate::compiler::verify", "op < convention < contract < sandbox < read < flow < values < rules"),
    ("crate::bindings", "model < from < hosts < render command preinitialize"),
    ("crate::workspace", "system < diagnostic < files < threads < cache < manifest < cargo < sources < library < opened < project < generate < exec"),
];

#[test]
fn each_module_imports_only_those_before_it() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let mut sources = Sources::default();
    for entry in walkdir::WalkDir::new(&root) {
        let file = entry.unwrap().into_path();
        if file.extension().is_some_and(|it| it == "rs") && file != root.join("main.rs") {
            let name = file.strip_prefix(&root).unwrap().with_extension("");
            let name = name.iter().map(|part| part.to_str().unwrap());
            let module = ["crate"]
                .into_iter()
                .chain(name.filter(|it| !["mod", "lib"].contains(it)));
            let text = std::fs::read_to_string(&file).unwrap();
            sources.read(&Vec::from_iter(module).join("::"), text.parse().unwrap());
        }
    }
    let faults = Vec::from_iter(sources.faults(ORDER));
    assert!(faults.is_empty(), "\n{}", faults.join("\n"));
}

#[test]
fn every_spelling_of_an_import_is_seen() {
    let faults = |order, early: &str| {
        let text =
            format!("pub use late::Thing; mod early {{ {early} }} mod late {{ mod inner {{}} }}");
        let mut sources = Sources::default();
        sources.read("crate", text.parse().unwrap());
        sources.faults(&[("crate", order)]).len()
    };
    for import in [
        "use crate::late::Thing;",
        "use super::{early, late::{self as other}};",
        "mod deep { use super::super::late; }",
        "fn f() { matches!(x, crate::late::inner::ONE) }",
        "use crate::Thing;",
        "use crate as all; type T = all::late::Thing;",
        "use super::*;",
        "#[cfg(test)] mod tests {} use crate::late;",
    ] {
        assert_eq!(faults("early < late", import), 1, "{import}");
        assert_eq!(faults("early late", import), 1, "{import}");
        assert_eq!(faults("late < early", import), 0, "{import}");
    }
    for harmless in [
        "/* crate::late */ const NAME: &str = \"crate::late\";",
        "mod late {} use late::Own; use smallvec::smallvec;",
        "#[cfg(test)] mod tests { use crate::late; }",
    ] {
        assert_eq!(faults("early < late", harmless), 0, "{harmless}");
    }
    assert_eq!(faults("early", ""), 1, "a module that the order lacks");
    assert_eq!(faults("early late gone", ""), 1, "a name without a module");
}

type Tokens = Peekable<IntoIter>;

/// Modules go by their full names, such as `crate::wasm`.
#[derive(Default)]
struct Sources {
    modules: BTreeSet<String>,
    /// Each path as it is written, and its module.
    paths: BTreeSet<(String, Vec<String>)>,
    /// The path behind each name that a `use` gives a module.
    imported: BTreeMap<String, Vec<String>>,
}

fn skip(tokens: &mut Tokens, text: &str) -> bool {
    let is_it =
        |token: &TokenTree| !matches!(token, TokenTree::Group(_)) && token.to_string() == text;
    tokens.next_if(is_it).is_some()
}

fn is_braces(token: &TokenTree) -> bool {
    matches!(token, TokenTree::Group(group) if group.delimiter() == Delimiter::Brace)
}

impl Sources {
    fn read(&mut self, module: &str, stream: TokenStream) {
        self.modules.insert(module.to_owned());
        let tokens = &mut stream.into_iter().peekable();
        while let Some(token) = tokens.peek().cloned() {
            if skip(tokens, "mod") {
                let child = format!("{module}::{}", tokens.next().unwrap());
                match tokens.next() {
                    Some(TokenTree::Group(body)) => self.read(&child, body.stream()),
                    _ => drop(self.modules.insert(child)),
                }
            } else if let TokenTree::Ident(_) = token {
                let is_use = skip(tokens, "use");
                self.read_path(module, Vec::new(), tokens, is_use);
            } else if let Some(TokenTree::Group(group)) = tokens.next() {
                if group.to_string().replace(' ', "") == "[cfg(test)]" {
                    tokens.find(|token| is_braces(token) || token.to_string() == ";");
                } else {
                    self.read(module, group.stream());
                }
            }
        }
    }

    /// Reads on from `path`, into each branch of a `use`.
    fn read_path(
        &mut self,
        module: &str,
        mut path: Vec<String>,
        tokens: &mut Tokens,
        is_use: bool,
    ) {
        while let Some(token) = tokens.next_if(|it| is_use || matches!(it, TokenTree::Ident(_))) {
            if let TokenTree::Group(branches) = token {
                let branches = &mut branches.stream().into_iter().peekable();
                while branches.peek().is_some() {
                    self.read_path(module, path.clone(), branches, true);
                    skip(branches, ",");
                }
                return;
            }
            path.extend(Some(token.to_string()).filter(|name| name != "self" || path.is_empty()));
            let mut ahead = tokens.clone();
            if !(skip(&mut ahead, ":") && skip(&mut ahead, ":")) {
                break;
            }
            *tokens = ahead;
        }
        if is_use {
            let name = match skip(tokens, "as") {
                true => tokens.next().unwrap().to_string(),
                false => path.last().unwrap().clone(),
            };
            // `use smallvec::smallvec` does not lead to itself.
            if name != path[0] {
                self.imported
                    .insert(format!("{module}::{name}"), path.clone());
            }
        }
        if is_use || path.len() > 1 {
            self.paths.insert((module.to_owned(), path));
        }
    }

    fn children<'a>(&'a self, parent: &'a str) -> impl Iterator<Item = &'a str> {
        let split = self.modules.iter().filter_map(|it| it.rsplit_once("::"));
        split.filter(move |it| it.0 == parent).map(|it| it.1)
    }

    /// Notes each module on the way. Returns the last, if that is what the path names.
    fn follow(&self, from: &str, path: &[String], passed: &mut BTreeSet<String>) -> Option<String> {
        let mut at = from.to_owned();
        for name in path {
            let inside = format!("{at}::{name}");
            at = match name.as_str() {
                "crate" => name.clone(),
                "self" => at,
                "super" => at.rsplit_once("::")?.0.to_owned(),
                "*" => {
                    passed.extend(self.children(&at).map(|child| format!("{at}::{child}")));
                    return None;
                }
                _ if self.modules.contains(&inside) => inside,
                _ => self.follow(&at, self.imported.get(&inside)?, passed)?,
            };
            passed.insert(at.clone());
        }
        Some(at)
    }

    fn faults(&self, order: &[(&str, &str)]) -> BTreeSet<String> {
        let mut imports = BTreeMap::<&str, BTreeSet<String>>::new();
        for (module, path) in &self.paths {
            self.follow(module, path, imports.entry(module).or_default());
        }
        let mut faults = BTreeSet::new();
        for &(parent, children) in order {
            let ranks = children.split('<').map(str::split_whitespace).enumerate();
            let ranks = BTreeMap::from_iter(
                ranks.flat_map(|(rank, names)| names.map(move |it| (it, rank))),
            );
            let (listed, found) = (
                BTreeSet::from_iter(ranks.keys().copied()),
                self.children(parent).collect(),
            );
            for name in listed.symmetric_difference(&found) {
                faults.insert(format!(
                    "`{parent}::{name}` must both exist and be in `ORDER`"
                ));
            }
            let place = |module: &str| {
                let below = module.strip_prefix(parent)?.strip_prefix("::")?;
                ranks.get_key_value(below.split("::").next()?)
            };
            for (module, reached) in &imports {
                let Some((own, own_rank)) = place(module) else {
                    continue;
                };
                for (other, rank) in reached.iter().filter_map(|it| place(it)) {
                    if other != own && rank >= own_rank {
                        faults.insert(format!("`{module}` may not import `{parent}::{other}`"));
                    }
                }
            }
        }
        faults
    }
}
