//! Embind's imports, and the methods in `templates/js-values` that stand for them.

use super::embind;
use crate::abi::{FuncType, ValType};
use crate::bindings::from::glue::emscripten::embind::{REGISTER, registry};
use crate::bindings::from::glue::emscripten::letters;
use crate::bindings::model::Expr;

/// (name after `_emval_`, type with the result first, method, a first argument for it)
#[rustfmt::skip]
const VAL: &[(&str, &str, &str, &str)] = &[
    ("incref", "vi", "incref", ""),
    ("decref", "vi", "decref", ""),
    ("run_destructors", "vi", "run_destructors", ""),
    ("new_array", "i", "new_array", ""),
    ("new_object", "i", "new_object", ""),
    ("new_cstring", "ii", "new_string", ""),
    ("new_u8string", "ii", "new_string", ""),
    ("new_u16string", "ii", "new_wide_string", ""),
    ("new_array_from_memory_view", "ii", "array_from_view", ""),
    ("array_to_memory_view", "vii", "array_to_view", ""),
    ("get_global", "ii", "global", ""),
    ("get_module_property", "ii", "module_property", ""),
    ("get_property", "iii", "get_property", ""),
    ("set_property", "viii", "set_property", ""),
    ("delete", "iii", "delete_property", ""),
    ("equals", "iii", "compare", "=="),
    ("strictly_equals", "iii", "compare", "==="),
    ("greater_than", "iii", "compare", ">"),
    ("less_than", "iii", "compare", "<"),
    ("in", "iii", "compare", "in"),
    ("instanceof", "iii", "compare", "instanceof"),
    ("not", "ii", "not", ""),
    ("typeof", "ii", "type_of", ""),
    ("is_number", "ii", "has_type", "number"),
    ("is_string", "ii", "has_type", "string"),
    ("throw", "ii", "throw", ""),
    ("iter_begin", "ii", "iterate", ""),
    ("iter_next", "ii", "next_item", ""),
    ("take_value", "iii", "take_value", ""),
    ("as", "diii", "convert", ""),
    ("as_int64", "jii", "convert_to_i64", ""),
    ("as_uint64", "jii", "convert_to_i64", ""),
    ("create_invoker", "iiii", "create_invoker", ""),
    ("get_method_caller", "iiii", "create_caller", ""),
    ("get_method_caller", "iii", "create_method_caller", ""),
    ("invoke", "diiiii", "invoke_val", ""),
    ("invoke_i64", "jiiiii", "invoke_for_i64", ""),
    ("call_method", "diiiii", "call_method", ""),
    ("call_void_method", "viiii", "call_void_method", ""),
    ("call", "diiii", "call_function", ""),
    ("call", "iiiii", "call_with_types", ""),
    ("new", "iiiii", "construct", ""),
];

/// A value object is complete without them, and a symbol is only a name that is read once.
const IDLE: [&str; 3] = [
    "_embind_finalize_value_object",
    "_embind_finalize_value_array",
    "_emval_register_symbol",
];

pub fn call(name: &str, ty: &FuncType) -> Option<Expr> {
    let (letters, params) = (letters(ty), (0..ty.params.len()).map(Expr::Param));
    if IDLE.contains(&name) {
        return (letters == "vi").then(|| Expr::call("Ok", [Expr::Values(Vec::new())]));
    }
    if let Some(kind) = name.strip_prefix(REGISTER) {
        if kind == "constant" {
            return (letters == "viid").then(|| embind("register_constant", params));
        }
        // Only the range of a 64-bit integer has another type, and its name says as much.
        let count = ty
            .params
            .iter()
            .take_while(|it| **it == ValType::I32)
            .count();
        let kind = registry::kind(kind, count).filter(|_| ty.results.is_empty())?;
        let args = [
            Expr::Text(kind.into()),
            Expr::List(params.take(count).collect()),
        ];
        return (count == ty.params.len() || kind == "bigint").then(|| embind("register", args));
    }
    let name = name.strip_prefix("_emval_")?;
    let &(_, _, method, first) = VAL.iter().find(|it| it.0 == name && it.1 == letters)?;
    let first = (!first.is_empty()).then(|| Expr::Text(first.into()));
    Some(embind(method, first.into_iter().chain(params)))
}
