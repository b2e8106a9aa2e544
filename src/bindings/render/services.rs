//! Calls into the support crates.

use minijinja::{Value, context};

use super::code::{Function, tuple};
use crate::bindings::model::names::literal;
use crate::bindings::model::{Api, Constant, Expr};

/// The lines that compute `expr`, in a function that borrows its instance as `instance`.
pub fn lines(expr: &Expr, instance: &str) -> Vec<String> {
    let mut lines = Vec::new();
    let last = text(expr, instance, &mut lines);
    lines.into_iter().chain([last]).collect()
}

fn text(expr: &Expr, instance: &str, before: &mut Vec<String>) -> String {
    let mut of = |expr: &Expr| text(expr, instance, before);
    let mut each = |items: &[Expr]| Vec::from_iter(items.iter().map(&mut of));
    match expr {
        Expr::Instance => instance.into(),
        Expr::Param(position) => format!("arg{position}"),
        Expr::Number(number) => number.to_string(),
        Expr::Bool(value) => value.to_string(),
        Expr::Text(text) => literal(text),
        Expr::Constant(name) => format!("&sys::{name}"),
        Expr::Name(name) => (*name).into(),
        Expr::Call(path, args) => format!("{path}({})", each(args).join(", ")),
        Expr::Method(receiver, name, args) => {
            let args = each(args).join(", ");
            format!("{}.{name}({args})", of(receiver))
        }
        Expr::Closure(name, body) => format!("|{name}| {}", of(body)),
        Expr::Local(name, value) => {
            let line = format!("let {name} = &mut {};", of(value));
            before.push(line);
            (*name).into()
        }
        Expr::Values(items) => tuple(each(items)),
        Expr::List(items) => format!("&[{}]", each(items).join(", ")),
    }
}

pub fn constant(Constant { name, ty, fields }: &Constant) -> Value {
    let text = |expr| lines(expr, "").concat();
    let fields = fields.iter().map(|(name, value)| match value {
        Expr::List(list) => {
            context! { name => *name, list => Vec::from_iter(list.iter().map(text)) }
        }
        value => context! { name => *name, value => text(value) },
    });
    context! { name => *name, ty => *ty, fields => Vec::from_iter(fields) }
}

/// What a new instance does after the module's start function.
pub fn initialize(api: &Api) -> Function {
    let positions = Expr::List(api.initializers.iter().copied().map(Expr::Number).collect());
    let own = Expr::call("raw::call_each", [Expr::Instance, positions]);
    let steps = (api.services.before_start.iter().chain([&own])).chain(&api.services.after_start);
    let steps = Vec::from_iter(steps.map(|step| lines(step, "instance").join("\n")));
    let param = "instance: &mut raw::Borrowed<'_, H>";
    let mut function = Function::new("fn initialize<H>".into(), param);
    function.result = Some("Result<(), Trap>".into());
    function.body = steps.join("?;\n").lines().map(String::from).collect();
    function
}
