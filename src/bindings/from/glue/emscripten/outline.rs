//! Writes a function as a line of text that is the same whatever its variables are called.
//!
//! `(a, b) => HEAP32[a] = lookUp(b).size` is `(return (= (index heap $0) (.size (call @ $1))))`. A
//! parameter is `$N`, a local variable `_`, and a global its name. Any other variable is `@`, or a
//! word for what it is known to be: see [`Outlines::word`].

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use super::exports::Reads;
use super::tree::{GLOBAL, Head, Id, Place, Tree};

/// What is longer is no part of Emscripten's library, and is cut short.
const LONGEST: usize = 32 << 10;
/// How many definitions are looked at for one function.
const WIDEST: usize = 256;
/// An object with more properties is a library, of which only the members in use are looked at.
const LIBRARY_SIZE: usize = 12;
/// How many steps from a function they may be.
pub const FARTHEST: usize = 3;

#[derive(Default)]
pub struct Outline<'a> {
    pub text: String,
    pub nodes: usize,
    /// The exports that it names, by position.
    pub exports: Vec<usize>,
    /// What it names outside itself.
    uses: Vec<Place<'a>>,
}

/// A function's own outlines, then those of what it names, then those of what they name.
pub struct Surroundings<'a>(pub Vec<Vec<Rc<Outline<'a>>>>);

impl Surroundings<'_> {
    /// Whether an outline that is at most `steps` away has this text.
    pub fn has(&self, steps: usize, text: &str) -> bool {
        let mut near = self.0.iter().take(steps + 1).flatten();
        near.any(|it| it.text.contains(text))
    }
}

pub struct Outlines<'t, 'a> {
    pub tree: &'t Tree<'a>,
    reads: &'t Reads<'t, 'a>,
    /// The variables that are counted up or down.
    counters: HashSet<Place<'a>>,
    /// Those that an operator such as `+=` changes.
    updated: HashSet<Place<'a>>,
    written: RefCell<HashMap<Id, Rc<Outline<'a>>>>,
    words: RefCell<HashMap<Place<'a>, Option<&'static str>>>,
}

/// The function that is being written.
struct Subject<'t> {
    params: &'t [Id],
    /// The variables of this scope and of later ones are its own.
    scope: usize,
    /// Whether outer variables get their words.
    is_worded: bool,
}

impl<'t, 'a> Outlines<'t, 'a> {
    pub fn new(tree: &'t Tree<'a>, reads: &'t Reads<'t, 'a>) -> Self {
        let targets = |is_meant: fn(&str) -> bool| {
            let nodes = tree.nodes.iter();
            let nodes = nodes.filter(|it| matches!(it.head, Head::Op(op) if is_meant(op)));
            (nodes.filter_map(|it| tree.place(*it.children.first()?))).collect()
        };
        Self {
            tree,
            reads,
            counters: targets(|op| matches!(op, "++" | "--")),
            updated: targets(|op| op.len() > 1 && op.ends_with('=') && !COMPARES.contains(&op)),
            written: RefCell::default(),
            words: RefCell::default(),
        }
    }

    pub fn surroundings(&self, value: Id) -> Surroundings<'a> {
        // A variable may be given one function for each platform.
        let meant = self.tree.meaning(value);
        let values = self.tree.place(meant).map(|it| self.tree.values(it));
        let own = values
            .filter(|it| !it.is_empty())
            .unwrap_or(std::slice::from_ref(&meant));
        let mut seen = HashSet::<Id>::from_iter(own.iter().copied());
        let own = own.iter().take(WIDEST).map(|&it| self.outline(it));
        let mut rings = vec![Vec::from_iter(own)];
        for step in 0..FARTHEST {
            let used = rings[step].iter().flat_map(|it| &it.uses);
            let values = used.flat_map(|&place| self.tree.values(place));
            let values = values.map(|&it| self.tree.meaning(it));
            // `typeof FS` says nothing about what a function does.
            let values = values.filter(|&it| self.tree.properties(it).nth(LIBRARY_SIZE).is_none());
            let new = values.filter(|&it| seen.len() < WIDEST && seen.insert(it));
            let ring = new.map(|it| self.outline(it)).collect();
            rings.push(ring);
        }
        Surroundings(rings)
    }

    fn outline(&self, id: Id) -> Rc<Outline<'a>> {
        if let Some(known) = self.written.borrow().get(&id) {
            return known.clone();
        }
        let outline = Rc::new(self.write(id, true));
        self.written.borrow_mut().insert(id, outline.clone());
        outline
    }

    fn write(&self, id: Id, is_worded: bool) -> Outline<'a> {
        let whole = [id];
        let (params, body) = self.tree.function(id).unwrap_or((&[], &whole));
        let subject = Subject {
            params,
            scope: self.first_scope(id),
            is_worded,
        };
        let mut outline = Outline::default();
        for &statement in body {
            self.put(statement, &subject, &mut outline);
        }
        outline
    }

    /// Whatever can be seen from a node, and is not inside it, opened before this.
    fn first_scope(&self, id: Id) -> usize {
        let of_function = |&id: &Id| match self.tree.head(id) {
            Head::Function(scope) => Some(scope),
            _ => None,
        };
        let members = self.tree.children(id).iter();
        let mut members = members.flat_map(|&it| self.tree.children(it));
        (of_function(&id).or_else(|| members.find_map(of_function))).unwrap_or(usize::MAX)
    }

    fn put(&self, id: Id, subject: &Subject, out: &mut Outline<'a>) {
        if out.text.len() > LONGEST {
            return;
        }
        if !out.text.is_empty() {
            out.text.push(' ');
        }
        out.nodes += 1;
        if let Some(export) = self.reads.export_behind(id) {
            out.exports.push(export);
            return out.text.push_str("export");
        }
        let tree = self.tree;
        let is_outer = |it: &Place| (GLOBAL + 1..subject.scope).contains(&it.0.scope);
        let place = tree.place(id).filter(is_outer);
        if let Some(place) = place.filter(|it| it.1.is_none() || !tree.values(*it).is_empty()) {
            out.uses.push(place);
            if let Some(word) = self.word(place, subject) {
                return out.text.push_str(word);
            }
            // An object's other members say nothing about this one.
            return match place.1 {
                Some(member) => out.text.push_str(&format!("(.{member} @)")),
                None => out.text.push('@'),
            };
        }
        let (head, children) = (tree.head(id), tree.children(id));
        let opening = match head {
            Head::Name(variable) if variable.scope == GLOBAL => {
                return out.text.push_str(variable.name);
            }
            Head::Name(_) => {
                let is_it = |&param: &Id| {
                    let name = tree.children(param).first().unwrap_or(&param);
                    tree.head(*name) == head
                };
                return match subject.params.iter().position(is_it) {
                    Some(position) => out.text.push_str(&format!("${position}")),
                    None => out.text.push('_'),
                };
            }
            Head::Text(text) => return out.text.push_str(&format!("\"{text}\"")),
            Head::Number(number) => return out.text.push_str(&format!("{number}")),
            Head::Op(word @ ("true" | "false" | "null" | "undefined" | "this")) => {
                return out.text.push_str(word);
            }
            Head::Member(name) if place.is_some_and(|it| self.is_library(it)) => {
                return out.text.push_str(&format!("(.{name} @)"));
            }
            Head::Member(name) => format!("(.{name}"),
            Head::Key(name) => format!("({name}:"),
            Head::Function(_) => "(function".into(),
            Head::Op(op) => format!("({op}"),
        };
        out.text += &opening;
        for &child in children {
            self.put(child, subject, out);
        }
        out.text.push(')');
    }

    /// Whether its variable is an object literal, such as `FS`.
    fn is_library(&self, (variable, _): Place<'a>) -> bool {
        let mut values = self.tree.values((variable, None)).iter();
        values.any(|&it| self.tree.operands(it, "object").is_some())
    }

    /// | word | stands for |
    /// | --- | --- |
    /// | `heap` | a typed array over the memory |
    /// | `counter` | a number that starts at 0 and is counted up or down |
    /// | `cell` | one that starts at 0 and is only ever set to a function's argument |
    /// | `toValue`, `toHandle` | the functions between a `val` and its JavaScript value |
    fn word(&self, place: Place<'a>, subject: &Subject) -> Option<&'static str> {
        if !subject.is_worded {
            return None;
        }
        let mut words = self.words.borrow_mut();
        *words.entry(place).or_insert_with(|| self.find_word(place))
    }

    fn find_word(&self, place: Place<'a>) -> Option<&'static str> {
        let (tree, values) = (self.tree, self.tree.values(place));
        let is_view = |&it: &Id| match tree.operands(it, "new") {
            Some(&[class, _]) => tree.place(class).is_some_and(|(class, _)| {
                class.scope == GLOBAL && class.name.ends_with("Array") && class.name != "Array"
            }),
            _ => false,
        };
        let is_argument = |&it: &Id| {
            let unset = |place| tree.values(place).is_empty();
            tree.place(it).is_some_and(|it| it.1.is_none() && unset(it))
        };
        match values {
            _ if values.iter().any(is_view) => Some("heap"),
            &[function] if tree.function(function).is_some() => {
                let text = self.write(function, false).text;
                let is_small = text.len() < 600;
                match () {
                    _ if is_small && text.contains("Cannot use deleted val") => Some("toValue"),
                    _ if is_small && text.contains("(case null (return ") => Some("toHandle"),
                    _ => None,
                }
            }
            [first, rest @ ..] if tree.head(*first) == Head::Number(0.0) => match rest {
                [] if self.counters.contains(&place) => Some("counter"),
                [_, ..] if rest.iter().all(is_argument) => Some("cell"),
                _ => None,
            },
            _ => None,
        }
    }

    /// What a function returns, if it does nothing else and that is always the same number.
    /// JavaScript's `undefined` is 0 to an integer.
    pub fn constant_result(&self, value: Id) -> Option<f64> {
        const LONGEST_CHAIN: usize = 4;
        let (tree, mut function) = (self.tree, value);
        for _ in 0..LONGEST_CHAIN {
            let result = match *tree.function(tree.meaning(function))?.1 {
                [] => return Some(0.0),
                [only] => match tree.operands(only, "return")? {
                    [] => return Some(0.0),
                    [result, ..] => *result,
                },
                _ => return None,
            };
            if tree.place(result).is_some_and(|it| self.may_change(it)) {
                return None;
            }
            match (tree.head(tree.meaning(result)), tree.children(result)) {
                (Head::Number(number), _) => return Some(number),
                (Head::Op("true"), _) => return Some(1.0),
                (Head::Op("false" | "undefined"), _) => return Some(0.0),
                (Head::Op("call"), [callee, args @ ..])
                    if args.iter().all(|&it| tree.children(it).is_empty()) =>
                {
                    function = *callee;
                }
                _ => return None,
            }
        }
        None
    }

    /// Whether it may hold anything but the literal that it was declared with.
    fn may_change(&self, place: Place<'a>) -> bool {
        let tree = self.tree;
        let is_fixed = |it: &Id| tree.place(*it).is_none() && tree.initial.contains(it);
        place.1.is_some()
            || self.counters.contains(&place)
            || self.updated.contains(&place)
            || !tree.values(place).iter().all(is_fixed)
    }
}

const COMPARES: [&str; 6] = ["==", "===", "!=", "!==", "<=", ">="];
