//! The steps that take values through JavaScript's form of them, which `templates/js-values` holds.

use super::{Builder, Constant, Expr, Plan, Services, Step, Support, Type};

pub const LAYOUT: &str = "JS_LAYOUT";
/// The constant that a binding has if its module is wasm-bindgen's.
pub const WASM_BINDGEN: &str = "JS_GLUE";

/// `references` is the table in which the guest holds values as `externref`s.
pub fn set_up(services: &mut Services, memory: Option<u32>, references: Option<u32>) {
    let index = |it: Option<u32>| Expr::option(it.map(|it| Expr::Number(it as usize)));
    services.crates.insert(Support::JsValues, Vec::new());
    services.constants.push(Constant {
        name: LAYOUT,
        ty: "js_values::raw::Layout",
        fields: vec![("memory", index(memory)), ("references", index(references))],
    });
}

/// The JavaScript value for a Rust value of this type.
pub fn lower(plan: &mut Builder, value: Expr, ty: &Type) -> Expr {
    let value = match ty {
        Type::Data => Expr::call("js_values::raw::Serde", [value]),
        Type::Bytes => value.method("as_ref", []),
        _ => value,
    };
    let args = [Expr::Instance, Expr::Constant(LAYOUT), value];
    plan.add(Step::Service(Expr::call("js_values::raw::to_js", args)))
}

/// The function's result for a JavaScript value. Rust infers its type.
pub fn lift(plan: &mut Builder, value: Expr) -> Expr {
    let args = [Expr::Instance, Expr::Constant(LAYOUT), value];
    plan.add(Step::Service(Expr::call("js_values::raw::from_js", args)))
}

pub fn finish(plan: Builder, results: Vec<Expr>) -> Plan {
    Plan {
        scope: Some(("js_values::raw::scope", LAYOUT)),
        body: plan.finish(results),
    }
}
