//! Matches an import's name and type against the tables, and gives the call that answers it.

use super::guest;
use super::imports::Receiver::{Guest, Syscall};
use super::imports::{SUSPENDING, TABLES};
use crate::abi::{FuncType, ValType};
use crate::bindings::from::Level;
use crate::bindings::from::glue::emscripten::letters;
use crate::bindings::model::names::quoted;
use crate::bindings::model::{Builtin, Expr, Needs, Standing};

/// The most values that the runtime passes to a function whose type it checks.
const MAX_VALUES: usize = 16;

const INVOKE: &str = "invoke_";
const FIND_CATCH: &str = "__cxa_find_matching_catch_";

pub struct Found {
    /// Its name in the tables, or the prefix that its family shares.
    pub name: &'static str,
    pub method: &'static str,
    pub level: Level,
    pub builtin: Builtin,
    /// For an `invoke_*`, any export through which it calls.
    pub joiner: Option<String>,
}

impl Found {
    fn new(name: &'static str, method: &'static str, receiver: Expr, args: Vec<Expr>) -> Self {
        let builtin = Builtin {
            call: receiver.method(method, args),
            needs: Needs::Nothing,
            standing: Standing::Default,
        };
        Self {
            name,
            method,
            level: Level::First,
            builtin,
            joiner: None,
        }
    }

    /// Has `wrapper`, a method of the guest, make the call. Its receiver must be called `call`.
    fn through(mut self, wrapper: &'static str) -> Self {
        let closure = Expr::Closure("call", self.builtin.call.into());
        self.builtin.call = local_guest().method(wrapper, [closure]);
        self
    }
}

pub fn find(name: &str, ty: &FuncType) -> Option<Found> {
    if let Some(letters) = name.strip_prefix(INVOKE) {
        return invoke(letters, ty, Route::Table);
    }
    let is_meant = |it: &&&str| name == **it || (it.ends_with('_') && name.starts_with(*it));
    if let Some(listed) = SUSPENDING.iter().find(is_meant) {
        let params = Expr::Values((0..ty.params.len()).map(Expr::Param).collect());
        let args = vec![Expr::Text(quoted(name)), params];
        let mut found = Found::new(listed, "suspend", local_guest(), args);
        found.level = Level::Second;
        found.builtin.standing = Standing::Wanting("it would suspend the module".to_owned());
        return Some(found);
    }
    if name.starts_with(FIND_CATCH) {
        let clauses = vec![Expr::List((0..ty.params.len()).map(Expr::Param).collect())];
        let found = Found::new(FIND_CATCH, "find_matching_catch", local_guest(), clauses);
        return has_type(ty, &"i".repeat(ty.params.len() + 1)).then_some(found);
    }
    TABLES.iter().find_map(|&(level, receiver, rows)| {
        let mut rows = rows.iter().filter(|row| row.0 == name);
        let (&(name, _, method), (args, split_result)) =
            rows.find_map(|row| Some((row, fit(row.1, &ty.params, &ty.results)?)))?;
        let on = |receiver| Found::new(name, method, receiver, args);
        let mut found = match receiver {
            Syscall => on(Expr::Name("call")).through("syscall"),
            _ if split_result => on(Expr::Name("call")).through("in_halves"),
            _ => on(local_guest()),
        };
        found.level = level;
        if receiver != Guest {
            found.builtin.needs = Needs::Wasi;
        }
        Some(found)
    })
}

/// An `invoke_*` that makes its call through an export, whatever its type.
pub fn find_without_table(name: &str, ty: &FuncType) -> Option<Found> {
    invoke(name.strip_prefix(INVOKE)?, ty, Route::Export)
}

#[derive(PartialEq)]
enum Route {
    /// Unless an export has to join the halves of an `i64`.
    Table,
    Export,
}

fn invoke(letters: &str, ty: &FuncType, route: Route) -> Option<Found> {
    let (ValType::I32, params) = ty.params.split_first()? else {
        return None;
    };
    if ty.params.len() > MAX_VALUES || !letters.chars().all(|letter| "vijfd".contains(letter)) {
        return None;
    }
    let (args, split_result) = fit(letters, params, &ty.results)?;
    let needs_export = route == Route::Export || args.len() < params.len() || split_result;
    let joiner = needs_export.then(|| format!("dynCall_{letters}"));
    let values = |first| Expr::Values((first..ty.params.len()).map(Expr::Param).collect());
    let (method, args) = match joiner.clone() {
        Some(joiner) => ("invoke_through", vec![Expr::Text(joiner), values(0)]),
        None => ("invoke", vec![Expr::Param(0), values(1)]),
    };
    let found = Found::new(INVOKE, method, local_guest(), args);
    Some(Found { joiner, ..found })
}

fn local_guest() -> Expr {
    Expr::Local("guest", guest().into())
}

/// Every name in the tables, and that of each family's member with this type.
pub fn names(ty: &FuncType) -> impl Iterator<Item = String> {
    let letters = letters(ty);
    let (result, params) = (&letters[..1], letters.get(2..).unwrap_or_default());
    let families = [
        format!("{INVOKE}{result}{params}"),
        format!("{FIND_CATCH}{}", ty.params.len() + 2),
    ];
    let rows = TABLES.iter().flat_map(|table| table.2);
    rows.map(|row| row.0.to_owned()).chain(families)
}

pub fn has_type(ty: &FuncType, letters: &str) -> bool {
    fit(letters, &ty.params, &ty.results).is_some()
}

/// If `letters` describe this type: an argument for each of them, made of the import's parameters,
/// and whether the result's upper half is returned apart.
fn fit(letters: &str, params: &[ValType], results: &[ValType]) -> Option<(Vec<Expr>, bool)> {
    use ValType::{F32, F64, I32, I64};
    let same = |letter, ty| {
        matches!(
            (letter, ty),
            ('i' | 'a', I32) | ('j' | 'J' | 'a', I64) | ('f', F32) | ('d', F64)
        )
    };
    let mut letters = letters.chars();
    let split_result = match (letters.next()?, results) {
        ('v', []) => false,
        (letter, [ty]) if same(letter, *ty) => false,
        ('j', [I32]) => true,
        _ => return None,
    };
    let (mut args, mut next, mut address_type) = (Vec::new(), 0, None);
    for letter in letters {
        let join = |high| Expr::call("emscripten::raw::join", [Expr::Param(next), high]);
        let (arg, count) = match (letter, &params[next..]) {
            ('a', [ty, ..]) if address_type.get_or_insert(ty) != &ty => return None,
            (_, [ty, ..]) if same(letter, *ty) => (Expr::Param(next), 1),
            ('j', [I32, I32, ..]) => (join(Expr::Param(next + 1)), 2),
            ('u', [I32, ..]) => (join(Expr::Number(0)), 1),
            _ => return None,
        };
        args.push(arg);
        next += count;
    }
    (next == params.len()).then_some((args, split_result))
}
