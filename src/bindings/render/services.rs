//! Calls into the support crates.

use minijinja::{Value, context};

use super::code::Function;
use super::crossing::Scene;
use crate::bindings::model::{Api, Constant, Expr};

pub fn constant(api: &Api, Constant { name, ty, fields }: &Constant) -> Value {
    let text = |expr| Scene::new(api, "").lines(expr).concat();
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
    let steps =
        Vec::from_iter(steps.map(|step| Scene::new(api, "instance").lines(step).join("\n")));
    let param = "instance: &mut raw::Borrowed<'_, H>";
    let mut function = Function::new("fn initialize<H>".into(), param);
    function.result = Some("Result<(), Trap>".into());
    function.body = steps.join("?;\n").lines().map(String::from).collect();
    function
}
