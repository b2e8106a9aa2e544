//! Translates a shim's expressions.

use super::library::{SELVES, WORLDLY, is_global, is_method, members};
use super::{SHIM, Translator, UNDEFINED, Variable, needs, values};
use crate::abi::ExternType;
use crate::bindings::from::glue::wasm_bindgen::helpers::{Content, Helper, View};
use crate::bindings::from::glue::wasm_bindgen::syntax::{Expr as Js, Literal};
use crate::bindings::from::glue::wasm_bindgen::{Reason, not_understood};
use crate::bindings::model::{Expr, Step};

fn element(view: View) -> Expr {
    Expr::Variant("js::Element", view.0)
}

impl<'a> Translator<'a> {
    pub(super) fn table(&self, expr: &Js) -> Option<u32> {
        match expr {
            Js::Name(name) => match self.variables.get(name.as_str())? {
                Variable::Table(table) => Some(*table),
                _ => None,
            },
            Js::Export(name) => {
                let export = self.module.export(name).ok()?.wasm;
                let is_table = matches!(export.ty, ExternType::Table(_));
                self.module
                    .references
                    .filter(|it| is_table && *it == export.index)
            }
            _ => None,
        }
    }

    fn service(
        &mut self,
        receiver: Expr,
        name: &'static str,
        args: impl IntoIterator<Item = Expr>,
    ) -> Expr {
        self.plan.add(Step::Service(receiver.method(name, args)))
    }

    fn each(&mut self, items: &'a [Js]) -> Result<Vec<Expr>, Reason> {
        items.iter().map(|it| self.value(it)).collect()
    }

    /// The global that `expr` is, unless a variable hides it.
    fn global(&self, expr: &'a Js) -> Option<&'a str> {
        expr.name()
            .filter(|name| !self.variables.contains_key(name))
    }

    fn name(&mut self, name: &'a str) -> Result<Expr, Reason> {
        let described = self.module.described;
        match self.variables.get(name).cloned() {
            Some(Variable::Fixed(value)) => return Ok(value),
            Some(Variable::Changing(value)) => return Ok(self.plan.add(Step::Value(value))),
            Some(Variable::Table(_)) => return needs(name),
            None => {}
        }
        if let Some(value) = described.constants.get(name) {
            // While its own value is translated it is of no use, which ends any cycle.
            self.variables.insert(name, Variable::Table(0));
            let value = self.value(value)?;
            self.variables.insert(name, Variable::Fixed(value.clone()));
            return Ok(value);
        }
        let is_known = is_global(name) || SELVES.contains(&name) || self.probed.contains(name);
        self.note(name);
        match name {
            "WASM_VECTOR_LEN" => Ok(self.service(SHIM, "vector_len", [])),
            _ if is_known && !described.shadowed.contains(name) => {
                Ok(self.service(values(), "global", [Expr::Text(name.into())]))
            }
            _ => needs(name),
        }
    }

    fn note(&mut self, name: &str) {
        self.is_worldly |= WORLDLY.split(' ').any(|it| it == name);
    }

    /// Fails for a member that a global of ours does not have.
    fn check_member(&self, object: &'a Js, name: &str) -> Result<(), Reason> {
        let Some((global, mut known)) = self.global(object).and_then(|it| Some((it, members(it)?)))
        else {
            return Ok(());
        };
        let is_symbol = global == "Symbol" && matches!(name, "iterator" | "asyncIterator");
        match is_symbol || known.any(|it| it == name) {
            true => Ok(()),
            false => needs(&format!("{global}.{name}")),
        }
    }

    pub(super) fn value(&mut self, expr: &'a Js) -> Result<Expr, Reason> {
        let variant = |name, value| Expr::call(&format!("js::Value::{name}"), [value]);
        Ok(match expr {
            Js::Literal(Literal::Undefined) => UNDEFINED,
            Js::Literal(Literal::Null) => Expr::Name("js::Value::Null"),
            Js::Literal(Literal::Bool(it)) => variant("Bool", Expr::Bool(*it)),
            Js::Literal(Literal::Number(it)) => variant("Number", Expr::Float(f64::from_bits(*it))),
            Js::Literal(Literal::BigInt(it)) => variant("BigInt", Expr::Integer(*it)),
            Js::Literal(Literal::Text(it)) => variant("literal", Expr::Text(it.clone())),
            Js::Name(name) => self.name(name)?,
            Js::Export(name)
                if matches!(self.module.export(name)?.wasm.ty, ExternType::Memory(_)) =>
            {
                self.service(SHIM, "memory", [])
            }
            Js::Exports | Js::Export(_) => return needs("WebAssembly.Instance"),
            Js::Member(object, key) => {
                if let Some((_, name)) = expr.property() {
                    self.check_member(object, name)?;
                }
                let args = [self.value(object)?, self.value(key)?];
                self.service(values(), "get", args)
            }
            Js::Call(callee, args) => self.call(callee, args)?,
            Js::New(class, args) => {
                let args = [self.value(class)?, Expr::List(self.each(args)?)];
                self.service(values(), "construct", args)
            }
            Js::Unary(operator, value) => self.unary(operator, value)?,
            Js::Binary(operator, left, right) => self.binary(operator, left, right)?,
            Js::Choice(test, then, otherwise) => {
                let test = self.value(test)?;
                self.choose(test, |this| this.value(then), |this| this.value(otherwise))?
            }
            Js::Array(items) => {
                let items = Expr::call("<[_]>::to_vec", [Expr::List(self.each(items)?)]);
                self.service(values(), "array", [items])
            }
            Js::Object(properties) => {
                let pairs = properties.iter().map(|(name, value)| {
                    Ok(Expr::Values(vec![
                        Expr::Text(name.clone()),
                        self.value(value)?,
                    ]))
                });
                let pairs = pairs.collect::<Result<_, Reason>>()?;
                self.service(values(), "object", [Expr::List(pairs)])
            }
            Js::Function(_) => return Err("it needs JavaScript for a callback".into()),
            Js::Other(text) => return Err(not_understood(text)),
        })
    }

    fn unary(&mut self, operator: &str, value: &'a Js) -> Result<Expr, Reason> {
        let args = match (operator, value, self.global(value)) {
            ("delete", Js::Member(object, key), _) => {
                let args = [self.value(object)?, self.value(key)?];
                return Ok(self.service(values(), "delete", args));
            }
            ("delete", ..) => return needs(operator),
            ("typeof", _, Some(name)) => {
                self.probed.insert(name);
                let global = self.service(values(), "global_object", []);
                self.service(values(), "property", [global, Expr::Text(name.into())])
            }
            (_, Js::Exports, _) => Expr::call("js::Value::Bool", [Expr::Bool(true)]),
            _ => self.value(value)?,
        };
        Ok(self.service(values(), "unary", [Expr::Text(operator.into()), args]))
    }

    fn binary(&mut self, operator: &str, left: &'a Js, right: &'a Js) -> Result<Expr, Reason> {
        let truth = |holds| Expr::call("js::Value::Bool", [Expr::Bool(holds)]);
        // A package may check that its module has been loaded.
        if let (Js::Exports, Js::Literal(Literal::Null | Literal::Undefined), "==" | "===") =
            (left, right, operator)
        {
            return Ok(truth(false));
        }
        let first = self.value(left)?;
        let kept = |_: &mut Self| Ok(first.clone());
        let second = |this: &mut Self| this.value(right);
        match (operator, self.global(right)) {
            ("&&", _) => self.choose(first.clone(), second, kept),
            ("||", _) => self.choose(first.clone(), kept, second),
            ("??", _) => {
                let test = self.service(SHIM, "is_like_none", [first.clone()]);
                self.choose(test, second, kept)
            }
            // No value here is of a class that the library lacks.
            ("instanceof", Some(class))
                if !is_global(class) && self.module.class(class).is_none() =>
            {
                Ok(truth(false))
            }
            _ => {
                let args = [
                    Expr::Text(operator.into()),
                    first.clone(),
                    self.value(right)?,
                ];
                Ok(self.service(values(), "binary", args))
            }
        }
    }

    fn call(&mut self, callee: &'a Js, args: &'a [Js]) -> Result<Expr, Reason> {
        if let Some(helper) = self.global(callee).and_then(Helper::named) {
            return self.helper(helper, args);
        }
        if let Js::Export(name) = callee {
            let export = self.module.export(name)?;
            let args = [Expr::Number(export.position), Expr::List(self.each(args)?)];
            return Ok(self.service(SHIM, "call_export", args));
        }
        let Some((object, method)) = callee.property() else {
            let args = [self.value(callee)?, UNDEFINED, Expr::List(self.each(args)?)];
            return Ok(self.service(values(), "call", args));
        };
        let class = self.global(object).and_then(|it| self.module.class(it));
        let number = |it: usize| Expr::Number(it);
        let (name, first) = match (self.table(object), class, method, args.len()) {
            (Some(table), _, "grow", 1) => ("table_grow", vec![number(table as usize)]),
            (Some(table), _, "set", 2) => ("table_set", vec![number(table as usize)]),
            (Some(_), _, "get", 1) => ("get", Vec::new()),
            (_, Some(it), "__wrap", 1) => ("wrap", vec![number(it.place), number(it.destructor)]),
            (_, Some(it), "__unwrap", 1) => ("unwrap", vec![number(it.place)]),
            _ => {
                let receiver = self.value(object)?;
                match self.global(object).is_some_and(is_global) {
                    true => self.check_member(object, method)?,
                    false if is_method(method) => {}
                    false => return needs(&format!(".{method}()")),
                }
                self.note(method);
                let args = [
                    receiver,
                    Expr::Text(method.into()),
                    Expr::List(self.each(args)?),
                ];
                return Ok(self.service(values(), "call_method", args));
            }
        };
        let args = [first, self.each(args)?].concat();
        Ok(self.service(SHIM, name, args))
    }

    fn helper(&mut self, helper: Helper, args: &'a [Js]) -> Result<Expr, Reason> {
        let (name, first, count) = match (helper, args) {
            (Helper::LogError, [Js::Function(inner), _]) => return self.function(inner),
            (Helper::HandleError, [Js::Function(inner), _]) if !self.is_guarded => {
                self.is_guarded = true;
                let handler = self.module.described.error_handler();
                let handler = handler.ok_or_else(|| not_understood("`handleError`"))?;
                return self.guarded(|this| this.function(inner), Some(handler), &[], true);
            }
            (Helper::Assert, _) => return Ok(UNDEFINED),
            (Helper::Get, _) => ("get", None, 1),
            (Helper::Take, _) => ("take", None, 1),
            (Helper::Add, _) => ("add", None, 1),
            (Helper::IsLikeNone, _) => ("is_like_none", None, 1),
            (Helper::DebugString, _) => ("debug_string", None, 1),
            (Helper::Memory(view), _) => ("whole_memory", Some(element(view)), 0),
            (Helper::Read(Content::Text), _) => ("text", None, 2),
            (Helper::ReadCached, _) => ("cached_text", None, 2),
            (Helper::Read(Content::Numbers(view)), _) => ("view", Some(element(view)), 2),
            (Helper::Read(Content::Values), _) => ("values", Some(Expr::Bool(true)), 2),
            (Helper::Peek, _) => ("values", Some(Expr::Bool(false)), 2),
            (Helper::Pass(content), [_, Js::Export(malloc), ..]) => {
                self.module.note_malloc(malloc)?;
                match content {
                    Content::Text => ("pass_text", None, 1),
                    Content::Numbers(view) => ("pass_array", Some(element(view)), 1),
                    Content::Values => ("pass_values", None, 1),
                }
            }
            _ => return Err(not_understood("how a helper is called")),
        };
        let args = args
            .get(..count)
            .ok_or_else(|| not_understood("how a helper is called"))?;
        let args = self.each(args)?;
        Ok(self.service(SHIM, name, first.into_iter().chain(args)))
    }
}
