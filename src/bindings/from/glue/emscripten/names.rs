//! Gives a module's imports and exports their names back.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use serde::{Deserialize, Serialize};

use super::exports::{LONGEST_MINIFIED, Reads, c_name};
use super::outline::{FARTHEST, Outlines, Surroundings};
use super::shapes::{self, CALLEES, FIND_CATCH, INVOKE};
use super::tree::{Head, Id, Tree};
use crate::abi::{ExternType, FuncType, ValType};
use crate::wasm::{Import, Interface, overrides};

/// What the glue does for an imported function.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Provided {
    /// Its name in Emscripten's library, or in its author's.
    pub name: Option<String>,
    /// What it returns, if that is all that it does.
    pub constant: Option<i32>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Names {
    /// One for each import.
    pub imports: Vec<Option<Provided>>,
    /// The new name of each minified export that has one.
    pub exports: BTreeMap<String, String>,
    /// A release of Emscripten whose `struct stat` is laid out as the glue writes it.
    pub release: Option<[u32; 3]>,
    /// Whether the `val`s for `undefined`, `null`, `true` and `false` are 2 to 8, and not 1 to 4.
    pub has_even_vals: bool,
}

/// A type as Emscripten spells it, with the result first.
pub fn letters(ty: &FuncType) -> String {
    let letter = |ty: &ValType| match ty {
        ValType::I64 => 'j',
        ValType::F32 => 'f',
        ValType::F64 => 'd',
        _ => 'i',
    };
    let result = ty.results.first().map_or('v', letter);
    [result]
        .into_iter()
        .chain(ty.params.iter().map(letter))
        .collect()
}

fn function(ty: &ExternType) -> Option<&FuncType> {
    match ty {
        ExternType::Func(ty) => Some(ty),
        _ => None,
    }
}

fn is_minified(name: &str) -> bool {
    name.len() <= LONGEST_MINIFIED
}

pub fn has_minified_imports(interface: &Interface) -> bool {
    let mut own = (interface.imports.iter()).filter(|it| it.module != overrides::MODULE);
    own.all(|it| is_minified(&it.name) && it.module.len() == 1)
}

/// Gives `None` if the script does not provide this module's imports.
pub fn recover(tree: &Tree, interface: &Interface) -> Option<Names> {
    let provided = (0..tree.nodes.len()).find_map(|id| imports_in(tree, id, interface))?;
    let reads = Reads::new(tree, interface);
    let mut recovery = Recovery {
        interface,
        outlines: Outlines::new(tree, &reads),
        exports: reads
            .names
            .iter()
            .map(|(at, it)| (*at, it.clone()))
            .collect(),
        release: None,
    };
    let imports = interface.imports.iter().map(|import| {
        let (value, ty) = (*provided.get(&*import.name)?, function(&import.ty)?);
        Some(recovery.import(import, ty, value))
    });
    let imports = imports.collect();
    // The linker puts the constructors first.
    let mut exports = interface.exports.iter().enumerate();
    if let Some((first, ty)) = exports.find_map(|(at, it)| Some((at, function(&it.ty)?)))
        && letters(ty) == "v"
        && reads.is_read(first)
    {
        recovery.name_export(first, "__wasm_call_ctors");
    }
    recovery.find_memalign(&reads);
    Some(Names {
        imports,
        release: recovery.release,
        exports: recovery.new_export_names(),
        has_even_vals: has_even_vals(tree),
    })
}

/// The properties of an object literal, if they are the module's imports.
fn imports_in<'a>(tree: &Tree<'a>, id: Id, interface: &Interface) -> Option<HashMap<&'a str, Id>> {
    tree.operands(id, "object")?;
    let provided: HashMap<_, _> = tree.properties(id).collect();
    let functions = interface.imports.iter();
    let functions = functions.filter_map(|it| Some((&*it.name, function(&it.ty)?)));
    if !has_minified_imports(interface) {
        // What a main module imports from its side modules is not there.
        let (found, missing): (Vec<_>, Vec<_>) =
            functions.partition(|it| provided.contains_key(it.0));
        return (found.len() >= missing.len()).then_some(provided);
    }
    // All modules' minified names are alike, so the glue of another could have them by chance.
    let (mut count, mut misfits) = (0, 0);
    for (name, ty) in functions {
        let params = tree.function(tree.meaning(*provided.get(name)?));
        misfits += usize::from(params.is_some_and(|it| it.0.len() > ty.params.len()));
        count += 1;
    }
    // A few of the library's functions have a parameter for its own use.
    let is_it = provided.len() == interface.imports.len() && misfits <= 1 + count / 16;
    is_it.then_some(provided)
}

fn has_even_vals(tree: &Tree) -> bool {
    (0..tree.nodes.len()).any(|id| match tree.operands(id, "case") {
        Some(&[test, then]) if tree.head(test) == Head::Op("true") => {
            matches!(tree.operands(then, "return"), Some(&[it]) if tree.head(it) == Head::Number(6.0))
        }
        _ => false,
    })
}

struct Recovery<'t, 'a> {
    interface: &'t Interface,
    outlines: Outlines<'t, 'a>,
    /// By position.
    exports: BTreeMap<usize, String>,
    release: Option<[u32; 3]>,
}

impl Recovery<'_, '_> {
    fn import(&mut self, import: &Import, ty: &FuncType, value: Id) -> Provided {
        let tree = self.outlines.tree;
        let function = self.outlines.surroundings(value);
        let spelled = match tree.head(value) {
            _ if !has_minified_imports(self.interface) => Some(&*import.name),
            Head::Name(it) if it.name.starts_with(INVOKE) => it.name.split('$').next(),
            Head::Name(it) if !is_minified(it.name) => c_name(it.name).or(Some(it.name)),
            _ => None,
        };
        let name = (spelled.map(String::from)).or_else(|| self.by_shape(ty, &function));
        if let Some(name) = &name {
            self.learn_from(name, &function);
        }
        let constant = self.outlines.constant_result(value);
        let fits = matches!(ty.results[..], [] | [ValType::I32]);
        Provided {
            name,
            constant: constant.filter(|_| fits).map(|it| it as i64 as i32),
        }
    }

    fn by_shape(&self, ty: &FuncType, function: &Surroundings) -> Option<String> {
        let letters = letters(ty);
        Some(match shapes::names(&letters, function)[..] {
            [INVOKE] => {
                // It calls through an export if an `i64` comes in halves, so that its type tells less.
                let exports = function.0[0].iter().flat_map(|it| &it.exports);
                let mut names = exports.filter_map(|it| self.exports.get(it));
                match names.find_map(|it| it.strip_prefix("dynCall_")) {
                    Some(letters) => format!("{INVOKE}{letters}"),
                    None => format!("{INVOKE}{}{}", &letters[..1], letters.get(2..)?),
                }
            }
            [FIND_CATCH] => format!("{FIND_CATCH}{}", ty.params.len() + 2),
            [name] => name.to_owned(),
            _ => return None,
        })
    }

    /// Names the exports that a function of the library calls.
    fn learn_from(&mut self, name: &str, function: &Surroundings) {
        let is_meant =
            |caller: &str| name == caller || caller.ends_with('_') && name.starts_with(caller);
        for &(_, ty, steps, callee) in CALLEES.iter().filter(|row| is_meant(row.0)) {
            if let Some(export) = self.nearest_export(function, ty, steps) {
                self.name_export(export, callee);
            }
        }
        if name == "__cxa_end_catch" {
            // Before the module counted references itself, it only freed the exception.
            let own = self.nearest_export(function, "vi", 0);
            match (own, self.nearest_export(function, "vi", FARTHEST)) {
                (Some(export), _) => self.name_export(export, "__cxa_decrement_exception_refcount"),
                (None, Some(export)) => self.name_export(export, "__cxa_free_exception"),
                (None, None) => {}
            }
        }
        if name.starts_with("__syscall_") && name.contains("stat") && function.has(1, " 4096)") {
            // `st_ino` comes last.
            let ends = [
                (" 104)", [3, 1, 16]),
                (" 88)", [3, 1, 42]),
                (" 80)", [3, 1, 15]),
            ];
            let found = ends.into_iter().find(|it| function.has(1, it.0));
            self.release = self.release.or(found.map(|it| it.1));
        }
    }

    /// The nearest export of this type that a function calls, unless another is as near.
    fn nearest_export(&self, function: &Surroundings, ty: &str, steps: usize) -> Option<usize> {
        let fits = |at: &usize| {
            let is_joiner = self
                .exports
                .get(at)
                .is_some_and(|it| it.starts_with("dynCall_"));
            !is_joiner && self.letters_of(*at).is_some_and(|it| it == ty)
        };
        let mut rings = function.0.iter().take(steps + 1).map(|ring| {
            let exports = ring.iter().flat_map(|it| it.exports.iter().copied());
            BTreeSet::from_iter(exports.filter(fits))
        });
        let nearest = rings.find(|it| !it.is_empty())?;
        nearest.first().copied().filter(|_| nearest.len() == 1)
    }

    fn letters_of(&self, export: usize) -> Option<String> {
        function(&self.interface.exports[export].ty).map(letters)
    }

    /// The file system reaches it through a table of methods, to allocate whole pages for `mmap`.
    fn find_memalign(&mut self, reads: &Reads) {
        let tree = self.outlines.tree;
        for id in 0..tree.nodes.len() {
            if let Some(&[callee, alignment, _]) = tree.operands(id, "call")
                && tree.head(alignment) == Head::Number(65536.0)
                && let Some(export) = reads.export_behind(callee)
                && self.letters_of(export).is_some_and(|it| it == "iii")
            {
                self.name_export(export, "emscripten_builtin_memalign");
            }
        }
    }

    /// A name that the glue spells out comes first.
    fn name_export(&mut self, position: usize, name: &str) {
        if self.exports.values().all(|it| it != name) {
            self.exports
                .entry(position)
                .or_insert_with(|| name.to_owned());
        }
    }

    /// Leaves out any name that two exports would have.
    fn new_export_names(self) -> BTreeMap<String, String> {
        let all = &self.interface.exports;
        let mut new = BTreeMap::from_iter(
            self.exports
                .into_iter()
                .filter(|(at, _)| is_minified(&all[*at].name) && function(&all[*at].ty).is_some()),
        );
        loop {
            let name = |at: usize| new.get(&at).unwrap_or(&all[at].name).as_str();
            let counts = crate::bindings::model::names::counts((0..all.len()).map(name));
            let clashing = Vec::from_iter(new.keys().copied().filter(|&at| counts[name(at)] > 1));
            if clashing.is_empty() {
                return new
                    .into_iter()
                    .map(|(at, it)| (all[at].name.clone(), it))
                    .collect();
            }
            clashing.iter().for_each(|at| drop(new.remove(at)));
        }
    }
}
