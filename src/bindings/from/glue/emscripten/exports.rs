//! Where the glue reads the module's exports, and the names that it gives them there.

use std::collections::{HashMap, HashSet};

use super::tree::{GLOBAL, Head, Id, Place, Tree, Variable};
use crate::wasm::Interface;

/// No minifier's name is longer.
pub const LONGEST_MINIFIED: usize = 3;

/// How many variables and calls the object of exports is followed through.
const HOPS: usize = 4;

pub struct Reads<'t, 'a> {
    tree: &'t Tree<'a>,
    /// The position of the export that each such node reads.
    reads: HashMap<Id, usize>,
    /// And of the one that each such place holds.
    holders: HashMap<Place<'a>, usize>,
    /// What the glue calls each, by its position.
    pub names: HashMap<usize, String>,
}

impl<'t, 'a> Reads<'t, 'a> {
    pub fn new(tree: &'t Tree<'a>, interface: &Interface) -> Self {
        let exports = interface.exports.iter().enumerate();
        let positions: HashMap<&str, usize> = exports.map(|(at, it)| (&*it.name, at)).collect();
        let objects = objects_of_exports(tree);
        let mut this = Self {
            tree,
            reads: HashMap::new(),
            holders: HashMap::new(),
            names: HashMap::new(),
        };
        for (id, node) in tree.nodes.iter().enumerate() {
            if let (Head::Member(name), &[object]) = (node.head, &node.children[..])
                && let Some(&position) = positions.get(name)
                && is_exports(tree, &objects, object)
            {
                this.reads.insert(id, position);
                this.follow(id, position);
            }
        }
        this
    }

    /// Notes what the export is assigned to, directly or inside a function that only calls it.
    fn follow(&mut self, mut id: Id, position: usize) {
        let tree = self.tree;
        while let Some(parent) = tree.nodes[id].parent {
            match (tree.head(parent), tree.children(parent)) {
                (Head::Op("="), &[target, value]) if value == id => {
                    self.holders
                        .extend(tree.place(target).map(|it| (it, position)));
                    if let Some(name) = name_of(tree, target) {
                        self.names.entry(position).or_insert(name);
                    }
                }
                (Head::Op("call"), [callee, args @ ..]) if *callee == id => {
                    let is_passed_on = |&it: &Id| tree.children(it).is_empty();
                    let is_plain = |it: &Id| is_passed_on(it) && !is_literal(tree.head(*it));
                    if !args.iter().all(is_plain) {
                        break;
                    }
                }
                (Head::Member("apply") | Head::Op("return"), _) => {}
                (Head::Function(_), [_, _]) => {}
                _ => break,
            }
            id = parent;
        }
    }

    /// The position of the export that this expression stands for.
    pub fn export_behind(&self, id: Id) -> Option<usize> {
        let held = || self.holders.get(&self.tree.place(id)?);
        self.reads.get(&id).or_else(held).copied()
    }

    pub fn is_read(&self, position: usize) -> bool {
        self.reads.values().any(|&it| it == position)
    }
}

fn is_literal(head: Head) -> bool {
    matches!(head, Head::Number(_) | Head::Text(_))
}

/// Emscripten puts an underscore before the name of a C function, and none before its own.
fn name_of(tree: &Tree, target: Id) -> Option<String> {
    let name = match tree.head(target) {
        Head::Name(variable) if variable.name.len() > LONGEST_MINIFIED => variable.name,
        Head::Member(name) => name,
        _ => return None,
    };
    let is_signature = is_type(name) && is_table_of_callers(tree, target);
    let is_own = ["dynCall_", "stack"].iter().any(|it| name.starts_with(it))
        || ["setTempRet0", "getTempRet0"].contains(&name);
    match c_name(name) {
        Some(name) => Some(name.to_owned()),
        None if is_signature => Some(format!("dynCall_{name}")),
        None => is_own.then(|| name.to_owned()),
    }
}

fn is_type(name: &str) -> bool {
    name.chars().all(|it| "vijfd".contains(it))
}

/// Whether this is a property of `dynCalls`, whose own name may be gone. A minified property could
/// be spelled like a short type, but all of that object's are.
fn is_table_of_callers(tree: &Tree, target: Id) -> bool {
    tree.place(target).is_some_and(|(object, member)| {
        member.is_some() && tree.assigned_members(object).all(is_type)
    })
}

/// A bundler numbers the names that clash, as in `_free$1`.
pub fn c_name(name: &str) -> Option<&str> {
    let name = name.strip_prefix('_')?.split('$').next()?;
    (!name.is_empty()).then_some(name)
}

fn is_exports(tree: &Tree, objects: &HashSet<Variable>, id: Id) -> bool {
    let id = tree.assigned(id);
    let common_js = Variable {
        name: "module",
        scope: GLOBAL,
    };
    match tree.head(id) {
        Head::Name(variable) => objects.contains(&variable),
        Head::Member("exports" | "asm") => tree.place(id).is_none_or(|it| it.0 != common_js),
        // A function that wraps each export.
        Head::Op("call") => {
            (tree.children(id).iter().skip(1)).any(|&it| is_exports(tree, objects, it))
        }
        _ => false,
    }
}

/// The variables that are given `instance.exports`.
fn objects_of_exports<'a>(tree: &Tree<'a>) -> HashSet<Variable<'a>> {
    let mut objects = HashSet::new();
    for _ in 0..HOPS {
        for node in &tree.nodes {
            let (targets, values) = match (node.head, &node.children[..]) {
                (Head::Op("="), [target, value]) => {
                    (std::slice::from_ref(target), std::slice::from_ref(value))
                }
                (Head::Op("call"), [callee, args @ ..]) => {
                    let function = tree.function(tree.meaning(*callee));
                    (function.map_or(&[][..], |it| it.0), args)
                }
                _ => continue,
            };
            for (&target, &value) in targets.iter().zip(values) {
                if let Head::Name(variable) = tree.head(target)
                    && is_exports(tree, &objects, value)
                {
                    objects.insert(variable);
                }
            }
        }
    }
    objects
}
