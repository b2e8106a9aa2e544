//! Tells the functions that return a reference to an object from those that return a copy. Embind
//! registers both with the same type, and JavaScript leaves it to its user to delete only copies.
//!
//! An invoker makes a copy with `new`, for a size that is a constant, and gets the original through
//! its own stack frame. A reference is the result of the function that it calls through the table,
//! or an address that it works out with no call at all. A mistake can only be in taking a copy for
//! a reference, which then lasts until its `delete`.

use std::collections::{BTreeSet, HashMap};

use wasmparser::Operator;

use super::registry::Pointer;
use crate::abi::ValType;
use crate::bindings::from::glue::emscripten::Names;
use crate::wasm::{Module, function_of};

pub fn lenders(module: &Module, names: &Names, invokers: BTreeSet<Pointer>) -> BTreeSet<Pointer> {
    let mut table = HashMap::new();
    for segment in &module.elements {
        let active = segment.active.as_ref().filter(|it| it.target == 0);
        if let Some(start) = active.and_then(|it| it.constant_offset()) {
            table.extend((start..).zip(segment.contents.iter().map(function_of)));
        }
    }
    let imports = module.imports.iter().zip(&names.imports);
    let calls_through_table = BTreeSet::from_iter(imports.filter_map(|((_, item), provided)| {
        let name = provided.as_ref()?.name.as_ref()?;
        match item {
            crate::abi::info::Item::Func(index) if name.starts_with("invoke_") => Some(*index),
            _ => None,
        }
    }));
    let is_lender = |pointer: &Pointer| {
        let function = table.get(&u64::from(*pointer)).copied().flatten();
        function.and_then(|it| lends(module, it, &calls_through_table)) == Some(true)
    };
    invokers.into_iter().filter(is_lender).collect()
}

fn lends(module: &Module, function: u32, calls_through_table: &BTreeSet<u32>) -> Option<bool> {
    let (mut calls, mut gets_address, mut follows_constant) = (false, false, false);
    for operator in module.body(function)?.get_operators_reader().ok()? {
        let operator = operator.ok()?;
        let callee = match operator {
            Operator::Call { function_index: it } | Operator::ReturnCall { function_index: it } => {
                Some((module.function_type(it), calls_through_table.contains(&it)))
            }
            Operator::CallIndirect { type_index, .. }
            | Operator::ReturnCallIndirect { type_index, .. } => {
                Some((&module.type_at(type_index).ty, true))
            }
            _ => None,
        };
        if let Some((ty, is_indirect)) = callee {
            let gives_address = ty.results[..] == [ValType::I32];
            let takes_one = ty.params.len() == 1 + usize::from(is_indirect);
            // The last operand of a `call_indirect` is the function, which is no constant here.
            if gives_address && takes_one && follows_constant {
                return Some(false);
            }
            calls = true;
            gets_address |= gives_address && is_indirect;
        }
        follows_constant = matches!(operator, Operator::I32Const { .. });
    }
    Some(gets_address || !calls)
}
