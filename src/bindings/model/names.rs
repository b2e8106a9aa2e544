//! Identifiers and titles for names that may be any text.
//!
//! A name's identifier never depends on the order of the names. Each name tries its spellings in
//! turn, plainest first, and gets the first that no other name wants in the same turn.

use std::collections::{HashMap, HashSet};
use std::hash::Hash;

use heck::{ToSnakeCase, ToUpperCamelCase};

const KEYWORDS: &str = "abstract as async await become box break const continue crate do dyn else \
    enum extern false final fn for gen if impl in let loop macro match mod move mut override priv \
    pub ref return self static struct super trait true try type typeof unsafe unsized use virtual \
    where while yield";

/// The methods that some instance has, and those of Rust's traits that would hide an export.
/// Every module avoids them all, so that a change of settings renames nothing.
const INSTANCE_METHODS: &str = "as_context as_store borrow borrow_mut buffer_c_string \
    buffer_from buffer_zeroed builder call_indirect clone drop export exports free_buffer host \
    host_and_memory host_mut interrupt_handle into into_host memory memory_handle memory_mut new \
    reset set_deadline table table_mut try_into";

/// Kept for methods that a later release may add, since that must not rename an export. They are
/// no names that a library is likely to export.
const FUTURE_METHODS: &str = "as_context_mut buffer_uninit call_async fuel instance_limits \
    into_store restore_snapshot set_fuel set_instance_limits take_snapshot try_clone";

/// The same for types. They are no likely names of an import module.
const FUTURE_TYPES: &str = "AnyRef ArrayRef ArrayType ContRef EqRef Fuel I31 InstancePool \
    Snapshot StructRef StructType TagType";

/// The types and traits that a binding defines, re-exports or takes from the prelude.
const TYPES: &str = "Abort Address AsRef AsStore Borrowed Bounds Buffer Builder Builtins \
    Clone Context Copy Default Err Error Exception ExitStatus ExnRef Extern ExternRef ExternType \
    Frame Func FuncType Global GlobalType HeapType HostImports Imports Instance InterruptHandle \
    Into Iterator Limits Linked Memory MemoryMut MemoryRef MemoryType MemoryView None Ok Option \
    Owned Plain RefType Result Self Send Shared SharedMemory Sized Some Store String Table \
    TableMut TableRef TableType Tag Trap TrapKind TypeId Unshared V128 Val ValType Value Values \
    Vec Wasi";

/// What declared types avoid besides. Traits do not, since they had their names first.
const MORE_TYPES: &str = "Box Debug Drop From ImageData JsError JsHandle JsValue Sync";

/// What a binding with a header or with closures has, or takes from the prelude, besides.
const C_TYPES: &str = "Allocation Closures ErrorCode Field Fn FnMut FnOnce FnPtr FunctionPointer \
    Guest In InOut Ptr Scalar Scalars Void";

/// What every handle type has, and the methods of Rust's traits that would hide another.
const HANDLE_METHODS: &str = "borrow borrow_mut deref drop free into try_into";

/// A second method that comes with a name's own.
#[derive(Clone, Copy)]
pub enum Companion {
    Setter,
    Mutable,
    Raw,
}

impl Companion {
    pub fn of(self, name: &str) -> String {
        match self {
            Self::Setter => format!("set_{}", name.trim_start_matches('_')),
            Self::Mutable => format!("{}_mut", name.trim_end_matches('_')),
            Self::Raw => format!("{}_raw", name.trim_end_matches('_')),
        }
    }
}

pub struct Claim<'a> {
    pub name: &'a str,
    pub companion: Option<Companion>,
}

impl<'a> From<&'a str> for Claim<'a> {
    fn from(name: &'a str) -> Self {
        Self {
            name,
            companion: None,
        }
    }
}

/// Identifiers that must differ from each other.
#[derive(Clone)]
pub struct Scope {
    reserved: HashSet<&'static str>,
    taken: HashSet<String>,
    spell: fn(&Self, &str, usize) -> Option<String>,
}

/// From this turn on, only names that are the very same text are still without an identifier.
const LAST_TURN: usize = 5;

impl Scope {
    pub fn of_functions(reserved: &[&'static str]) -> Self {
        Self::new(&[&[KEYWORDS], reserved].concat(), Self::function)
    }

    /// An instance's methods. `reserved` names any that only this module's instances have.
    pub fn of_methods(reserved: &'static str) -> Self {
        Self::of_functions(&[INSTANCE_METHODS, FUTURE_METHODS, reserved])
    }

    pub fn of_traits() -> Self {
        Self::new(&[TYPES, FUTURE_TYPES], Self::import_trait)
    }

    pub fn of_types() -> Self {
        Self::new(&[TYPES, FUTURE_TYPES, MORE_TYPES], |scope, name, turn| {
            scope.camel(name, turn, "Type")
        })
    }

    /// Keeps later claims from the names that a binding needs for C.
    pub fn beside_c_types(mut self) -> Self {
        self.reserved.extend(C_TYPES.split_whitespace());
        self
    }

    pub fn of_constants() -> Self {
        Self::new(&[TYPES, FUTURE_TYPES, MORE_TYPES, C_TYPES], Self::constant)
    }

    pub fn of_cases() -> Self {
        Self::new(&["ALL Self"], |scope, name, turn| {
            scope.camel(name, turn, "Case")
        })
    }

    pub fn of_members() -> Self {
        Self::of_functions(&[HANDLE_METHODS])
    }

    /// Keeps an identifier that comes from elsewhere from every later claim.
    pub fn occupy(&mut self, identifier: &str) {
        self.taken.insert(identifier.into());
    }

    fn new(reserved: &[&'static str], spell: fn(&Self, &str, usize) -> Option<String>) -> Self {
        Self {
            reserved: reserved
                .iter()
                .flat_map(|words| words.split_whitespace())
                .collect(),
            taken: HashSet::new(),
            spell,
        }
    }

    /// An identifier for each claim. Those of an earlier call keep theirs.
    pub fn assign<'a>(
        &mut self,
        claims: impl IntoIterator<Item = impl Into<Claim<'a>>>,
    ) -> Vec<String> {
        let mut waiting: Vec<(usize, Claim)> =
            claims.into_iter().map(Into::into).enumerate().collect();
        let mut granted = vec![String::new(); waiting.len()];
        for turn in 0.. {
            if waiting.is_empty() {
                break;
            }
            let wish = |(position, claim): &(usize, Claim)| {
                let mut own = (self.spell)(self, claim.name, turn)?;
                if turn >= LAST_TURN {
                    own += &format!("n{}", position + turn - LAST_TURN);
                }
                let companion = claim.companion.map(|companion| companion.of(&own));
                Some((*position, own, companion))
            };
            let wishes: Vec<_> = waiting.iter().filter_map(wish).collect();
            let owns = counts(wishes.iter().map(|wish| &wish.1));
            let companions = counts(wishes.iter().flat_map(|wish| &wish.2));
            for (position, own, companion) in &wishes {
                // A name's own spelling goes before another's companion.
                let fits = |name: &String| {
                    self.is_free(name) && companions[name] == 1 && !owns.contains_key(name)
                };
                if self.is_free(own) && owns[own] == 1 && companion.iter().all(fits) {
                    self.taken.extend(companion.iter().chain([own]).cloned());
                    granted[*position].clone_from(own);
                }
            }
            waiting.retain(|(position, _)| granted[*position].is_empty());
        }
        granted
    }

    fn is_free(&self, name: &str) -> bool {
        !self.reserved.contains(name) && !self.taken.contains(name)
    }

    fn function(&self, name: &str, turn: usize) -> Option<String> {
        let snake = snake_case(name);
        match turn {
            0 => (snake == name).then_some(snake),
            1 if self.reserved.contains(snake.as_str()) => Some(snake + "_"),
            1 => Some(snake),
            2 => (snake == name.trim_matches('_')).then(|| name.to_owned()),
            _ => Some(format!("{snake}_{}", digest(name, turn))),
        }
    }

    /// A name that Rust would take as it is keeps its spelling. `noun` mends one that cannot be used.
    fn camel(&self, name: &str, turn: usize, noun: &str) -> Option<String> {
        let is_plain = name.starts_with(|first: char| first.is_ascii_uppercase())
            && name.chars().all(|c| c.is_ascii_alphanumeric())
            && name.contains(|c: char| c.is_ascii_lowercase());
        let mut camel = match is_plain {
            true => name.to_owned(),
            false => ascii(name).to_upper_camel_case(),
        };
        if !camel.starts_with(|first: char| first.is_ascii_alphabetic()) {
            camel.insert_str(0, noun);
        }
        if camel.len() == 1 && noun == "Type" || self.reserved.contains(camel.as_str()) {
            camel += noun;
        }
        match turn {
            0 => (camel == name).then_some(camel),
            1 | 2 => Some(camel),
            _ => Some(camel + &digest(name, turn)),
        }
    }

    /// It keeps its spelling if that has a capital, without which it would capture a variable's name.
    fn constant(&self, name: &str, turn: usize) -> Option<String> {
        let mut own = name.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
        if !own.contains(|c: char| c.is_ascii_uppercase()) {
            own = snake_case(name).to_ascii_uppercase();
        }
        if !self.is_free(&own) && turn > 0 {
            own += "_";
        }
        match turn {
            0 => (own == name).then_some(own),
            1 | 2 => Some(own),
            _ => Some(format!("{own}_{}", digest(name, turn))),
        }
    }

    fn import_trait(&self, name: &str, turn: usize) -> Option<String> {
        let mut camel = ascii(name).to_upper_camel_case();
        if !camel.starts_with(|first: char| first.is_ascii_alphabetic()) {
            camel.insert_str(0, "Module");
        }
        // Single letters are for type parameters.
        if camel.len() == 1 || self.reserved.contains(camel.as_str()) {
            camel += "Imports";
        }
        match turn {
            0 => (snake_case(name) == name).then_some(camel),
            1 | 2 => Some(camel),
            _ => Some(camel + &digest(name, turn)),
        }
    }
}

pub fn counts<T: Hash + Eq>(names: impl Iterator<Item = T>) -> HashMap<T, usize> {
    let mut counts = HashMap::new();
    names.for_each(|name| *counts.entry(name).or_default() += 1);
    counts
}

fn digest(name: &str, turn: usize) -> String {
    blake3::hash(name.as_bytes()).to_hex()[..if turn == 3 { 6 } else { 32 }].to_owned()
}

fn ascii(name: &str) -> String {
    name.replace(|c: char| !c.is_ascii(), " ")
}

pub fn snake_case(name: &str) -> String {
    match ascii(name).to_snake_case() {
        empty if empty.is_empty() => "unnamed".to_owned(),
        snake if snake.starts_with(|first: char| first.is_ascii_digit()) => format!("n_{snake}"),
        snake => snake,
    }
}

pub fn is_keyword(name: &str) -> bool {
    KEYWORDS.split_whitespace().any(|keyword| keyword == name)
}

/// Names for `count` parameters: the module's own where they are of use, and else `arg0` and so on.
pub fn params(given: &[Option<String>], count: usize) -> Vec<String> {
    let mut taken = HashSet::new();
    let name = |position: usize| {
        let given = given.get(position).and_then(Option::as_deref);
        // Some toolchains number the parameters, which says no more than `arg0` does.
        let telling = given.filter(|name| name.contains(|c: char| c.is_ascii_alphabetic()));
        let mut name = telling.map_or_else(|| format!("arg{position}"), snake_case);
        while is_keyword(&name) || !taken.insert(name.clone()) {
            name = format!("{name}_{position}");
        }
        name
    };
    (0..count).map(name).collect()
}

/// A string literal of printable ASCII.
pub fn literal(text: &str) -> String {
    format!("\"{}\"", text.escape_default())
}

/// A name as a code span, for docs and messages. No name can end the span or the line.
pub fn quoted(name: &str) -> String {
    let is_plain = |c: char| c.is_ascii_graphic() && !matches!(c, '`' | '"');
    match !name.is_empty() && name.chars().all(is_plain) {
        true => format!("`{name}`"),
        false => format!("`{}`", literal(name).replace('`', "\\u{60}")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn methods(names: &[&str]) -> Vec<String> {
        Scope::of_methods("").assign(names.iter().copied())
    }

    /// Users' code spells these, so they may never change.
    #[test]
    fn spellings() {
        for (name, method) in [
            ("xxh32", "xxh32"),
            ("ZSTD_compressBound", "zstd_compress_bound"),
            ("_start", "start"),
            ("type", "type_"),
            ("reset", "reset_"),
            ("take_snapshot", "take_snapshot_"),
            ("9lives", "n_9lives"),
            ("", "unnamed"),
            ("größe", "gr_e"),
            ("pkg:api/calc@1.0.0#add", "pkg_api_calc_1_0_0_add"),
        ] {
            assert_eq!(methods(&[name]), [method]);
        }
        assert_eq!(methods(&["_malloc", "malloc"]), ["_malloc", "malloc"]);
        let traits = Scope::of_traits().assign(["env", "a", "GOT.func", "store", "3d"]);
        assert_eq!(
            traits,
            ["Env", "AImports", "GotFunc", "StoreImports", "Module3d"]
        );
    }

    #[test]
    fn a_name_goes_before_a_companion() {
        let global = Claim {
            name: "x",
            companion: Some(Companion::Setter),
        };
        let names = Scope::of_functions(&[]).assign([global, "set_x".into()]);
        assert_eq!(names[1], "set_x");
        assert_eq!(names[0], format!("x_{}", digest("x", 3)));
    }

    #[test]
    fn identifiers_are_distinct_and_ignore_order() {
        let mut random = fastrand::Rng::with_seed(1);
        let pieces = ["a", "B", "_", "-", "1", "é", "fn", "new", " "];
        for _ in 0..200 {
            let mut name = || {
                (0..random.usize(..4))
                    .map(|_| pieces[random.usize(..pieces.len())])
                    .collect()
            };
            let names: HashSet<String> = (0..40).map(|_| name()).collect();
            let mut names: Vec<&str> = names.iter().map(String::as_str).collect();
            let mut forwards = methods(&names);
            assert_eq!(HashSet::<_>::from_iter(&forwards).len(), names.len());
            assert!(!forwards.iter().any(|name| is_keyword(name) || name == "_"));
            names.reverse();
            forwards.reverse();
            assert_eq!(methods(&names), forwards);
        }
    }

    #[test]
    fn the_same_text_twice_gets_two_identifiers() {
        let names = methods(&["f", "f"]);
        assert_ne!(names[0], names[1]);
    }
}
