//! Translates a shim, which is the JavaScript behind one import, into calls to `js-values`.
//!
//! Every global and every method that a shim names must be one that the crate has. So what is built
//! in is decided here, by the shim's body, and the shim's name says nothing.

mod expressions;
mod library;

use std::collections::{HashMap, HashSet};

pub use self::library::is_global;
use super::syntax::{self, Expr as Js, Stmt};
use super::{GLUE, Module, Reason, has_plain_types, not_understood};
use crate::abi::FuncType;
use crate::bindings::model::names::quoted;
use crate::bindings::model::{Block, Builder, Expr, Step};

pub struct Translated {
    pub call: Expr,
    pub is_worldly: bool,
}

pub fn translate(
    module: &Module,
    shim: &syntax::Function,
    ty: &FuncType,
) -> Result<Translated, Reason> {
    if ty.results.len() > 1 || !has_plain_types(ty) {
        return Err(not_understood("an import of this type"));
    }
    let mut translator = Translator {
        module,
        plan: Builder::default(),
        variables: HashMap::new(),
        probed: HashSet::new(),
        is_guarded: false,
        is_worldly: false,
    };
    let value = translator.function(shim)?;
    let body = Expr::Block(translator.plan.finish(vec![value]));
    let args = (0..ty.params.len()).map(|place| Expr::Param(place).method("into", []));
    let args = [
        Expr::Instance,
        Expr::Constant(GLUE),
        Expr::List(args.collect()),
        closure(body),
    ];
    Ok(Translated {
        call: Expr::call("js::shim", args),
        is_worldly: translator.is_worldly,
    })
}

const SHIM: Expr = Expr::Name("shim");
const UNDEFINED: Expr = Expr::Name("js::Value::Undefined");

fn closure(body: Expr) -> Expr {
    Expr::Closure("shim", body.into())
}

fn values() -> Expr {
    SHIM.method("js", [])
}

fn needs<T>(what: &str) -> Result<T, Reason> {
    Err(format!("it needs JavaScript for {}", quoted(what)))
}

#[derive(Clone)]
enum Variable {
    Fixed(Expr),
    Changing(Expr),
    Table(u32),
}

struct Translator<'a> {
    module: &'a Module<'a>,
    plan: Builder,
    variables: HashMap<&'a str, Variable>,
    /// The globals that `typeof` has asked about, which the shim knows may be missing.
    probed: HashSet<&'a str>,
    /// Whether `handleError` has been met. It could otherwise lead to itself.
    is_guarded: bool,
    is_worldly: bool,
}

impl<'a> Translator<'a> {
    fn function(&mut self, function: &'a syntax::Function) -> Result<Expr, Reason> {
        for (place, name) in function.params.iter().enumerate() {
            let arg = self
                .plan
                .add(Step::Variable(SHIM.method("arg", [Expr::Number(place)])));
            self.variables.insert(name, Variable::Changing(arg));
        }
        self.hoist(&function.body)?;
        self.statements(&function.body, true)
    }

    /// Declares each `var` and `let` at once, so that blocks can change them.
    fn hoist(&mut self, block: &'a [Stmt]) -> Result<(), Reason> {
        block.iter().try_for_each(|statement| match statement {
            Stmt::Let(name, _) => {
                let variable = Variable::Changing(self.plan.add(Step::Variable(UNDEFINED)));
                match self.variables.insert(name, variable) {
                    Some(_) => Err(not_understood("a variable that is declared twice")),
                    None => Ok(()),
                }
            }
            Stmt::If(_, then, otherwise) => self.hoist(then).and_then(|()| self.hoist(otherwise)),
            Stmt::Try(body, handler, last) => {
                let blocks = [body, last]
                    .into_iter()
                    .chain(handler.iter().map(|it| &it.1));
                blocks.into_iter().try_for_each(|block| self.hoist(block))
            }
            _ => Ok(()),
        })
    }

    fn block(
        &mut self,
        fill: impl FnOnce(&mut Self) -> Result<Vec<Expr>, Reason>,
    ) -> Result<Block, Reason> {
        let (outer, variables) = (self.plan.begin_block(), self.variables.clone());
        let values = fill(self)?;
        self.variables = variables;
        Ok(self.plan.end_block(outer, values))
    }

    /// Gives what they return. Only the last statement of a shim may, which `is_tail` says of the last here.
    fn statements(&mut self, block: &'a [Stmt], is_tail: bool) -> Result<Expr, Reason> {
        let mut value = UNDEFINED;
        for (place, statement) in block.iter().enumerate() {
            value = self.statement(statement, is_tail && place + 1 == block.len())?;
        }
        Ok(value)
    }

    fn statement(&mut self, statement: &'a Stmt, is_tail: bool) -> Result<Expr, Reason> {
        match statement {
            Stmt::Const(name, value) => {
                let variable = match self.table(value) {
                    Some(table) => Variable::Table(table),
                    None => Variable::Fixed(self.value(value)?),
                };
                self.variables.insert(name, variable);
            }
            Stmt::Let(_, None) => {}
            Stmt::Let(name, Some(value)) | Stmt::Assign(Js::Name(name), value) => {
                let Some(Variable::Changing(variable)) = self.variables.get(name.as_str()).cloned()
                else {
                    return needs(name);
                };
                let value = self.value(value)?;
                self.plan.run(Step::Assign(variable, value));
            }
            Stmt::Assign(Js::Member(object, key), value) => {
                let args = [self.value(object)?, self.value(key)?, self.value(value)?];
                self.plan.run(Step::Service(values().method("set", args)));
            }
            Stmt::Assign(..) => return Err(not_understood("an assignment")),
            Stmt::Do(expr) => _ = self.value(expr)?,
            Stmt::Return(value) if is_tail => return self.value(value),
            Stmt::Return(_) => return Err(not_understood("an early `return`")),
            Stmt::Throw(error) => {
                let error = self.value(error)?;
                self.throw(error);
            }
            Stmt::If(test, then, otherwise) => {
                let test = self.value(test)?;
                let [then, otherwise] =
                    [then, otherwise].map(|it| move |this: &mut Self| this.statements(it, is_tail));
                return self.choose(test, then, otherwise);
            }
            Stmt::Try(body, handler, last) => {
                let body = |this: &mut Self| this.statements(body, is_tail);
                return self.guarded(body, handler.as_ref(), last, is_tail);
            }
        }
        Ok(UNDEFINED)
    }

    fn throw(&mut self, error: Expr) {
        self.plan
            .run(Step::Fail(Expr::call("js::Abrupt::Throw", [error])));
    }

    fn choose(
        &mut self,
        test: Expr,
        then: impl FnOnce(&mut Self) -> Result<Expr, Reason>,
        otherwise: impl FnOnce(&mut Self) -> Result<Expr, Reason>,
    ) -> Result<Expr, Reason> {
        let then = self.block(|this| Ok(vec![then(this)?]))?;
        let otherwise = self.block(|this| Ok(vec![otherwise(this)?]))?;
        Ok(self
            .plan
            .add(Step::If(values().method("truthy", [test]), then, otherwise)))
    }

    /// Whether `body` threw, and what it gave or threw.
    fn attempt(
        &mut self,
        body: impl FnOnce(&mut Self) -> Result<Expr, Reason>,
    ) -> Result<Vec<Expr>, Reason> {
        let body = Expr::Block(self.block(|this| Ok(vec![body(this)?]))?);
        Ok((self.plan).add_with(2, Step::Service(SHIM.method("attempt", [closure(body)]))))
    }

    fn guarded(
        &mut self,
        body: impl FnOnce(&mut Self) -> Result<Expr, Reason>,
        handler: Option<&'a (String, Vec<Stmt>)>,
        last: &'a [Stmt],
        is_tail: bool,
    ) -> Result<Expr, Reason> {
        let mut outcome = self.attempt(body)?;
        if let Some((name, handler)) = handler {
            let caught = self.block(|this| {
                this.variables
                    .insert(name, Variable::Fixed(outcome[1].clone()));
                this.attempt(|this| this.statements(handler, is_tail))
            })?;
            let passed = self.block(|_| Ok(outcome.clone()))?;
            outcome = self
                .plan
                .add_with(2, Step::If(outcome[0].clone(), caught, passed));
        }
        self.statements(last, false)?;
        let thrown = self.block(|this| {
            this.throw(outcome[1].clone());
            Ok(Vec::new())
        })?;
        self.plan
            .run(Step::If(outcome[0].clone(), thrown, Block::default()));
        Ok(outcome.remove(1))
    }
}
