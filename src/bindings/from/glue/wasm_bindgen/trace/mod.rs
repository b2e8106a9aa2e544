//! Follows a wrapper on symbols in place of values, to learn what it passes to its export and what
//! it makes of the results.
//!
//! Releases differ in how they spell a wrapper, and hardly in what it does, so nothing here matches
//! a statement's shape. A test of a parameter is decided by the caller, who says which one is
//! absent. A test of a result is followed both ways.

mod calls;
mod operators;
mod terms;

use std::collections::HashMap;

pub use self::terms::{Call, Entry, Form, Outcome, Term, Word};
use super::helpers::stem;
use super::syntax::{Expr, Function, Literal, Stmt};
use super::{Reason, not_understood};
use crate::bindings::model::Number;
use crate::bindings::model::names::quoted;

/// The most tests of results on one path.
const FORKS: usize = 5;

/// `class` is that of `this`, and `absent` a parameter that has this literal for its value.
pub fn trace(
    function: &Function,
    class: &str,
    absent: Option<(usize, Literal)>,
) -> Result<(Entry, Outcome), Reason> {
    let names = function.params.iter().map(String::as_str).chain(["this"]);
    let value = |place| match &absent {
        Some((which, literal)) if *which == place => Term::Literal(literal.clone()),
        _ => Term::Param(place, Form::Itself),
    };
    let start = Run {
        class,
        variables: (names.enumerate().map(|(place, name)| (name, value(place)))).collect(),
        assumed: Vec::new(),
        entry: Entry::default(),
        frees: Vec::new(),
        halves: [UNDEFINED, UNDEFINED],
    };
    explore(&function.body, start)
}

fn explore<'a>(body: &'a [Stmt], start: Run<'a>) -> Result<(Entry, Outcome), Reason> {
    let mut run = start.clone();
    let (term, throws) = match run.block(body) {
        Ok(()) => (UNDEFINED, false),
        Err(Stop::End(term, throws)) => (term, throws),
        Err(Stop::Unknown(reason)) => return Err(reason),
        Err(Stop::Fork(..)) if start.assumed.len() == FORKS => {
            return Err(not_understood("so many tests of its results"));
        }
        Err(Stop::Fork(word, number)) => {
            let [equal, other] = [true, false].map(|holds| {
                let mut start = start.clone();
                start.assumed.push((word, number, holds));
                explore(body, start)
            });
            let ((entry, equal), (_, other)) = (equal?, other?);
            return Ok((entry, Outcome::Fork(word, number, [equal, other].into())));
        }
    };
    Ok((run.entry, Outcome::End(term, throws, run.frees)))
}

const UNDEFINED: Term = Term::Literal(Literal::Undefined);

enum Stop {
    End(Term, bool),
    Fork(Word, f64),
    Unknown(Reason),
}

fn unknown<T>(what: &str) -> Result<T, Stop> {
    Err(Stop::Unknown(not_understood(what)))
}

fn truth(holds: bool) -> Term {
    Term::Literal(Literal::Bool(holds))
}

/// Older releases have the shorter name.
fn is_pointer(property: &str) -> bool {
    matches!(property, "__wbg_ptr" | "ptr")
}

#[derive(Clone)]
struct Run<'a> {
    class: &'a str,
    variables: HashMap<&'a str, Term>,
    assumed: Vec<(Word, f64, bool)>,
    entry: Entry,
    frees: Vec<Call>,
    /// The two arrays over one buffer through which older releases split and join 64 bits.
    halves: [Term; 2],
}

impl<'a> Run<'a> {
    fn block(&mut self, block: &'a [Stmt]) -> Result<(), Stop> {
        block.iter().try_for_each(|it| self.statement(it))
    }

    fn statement(&mut self, statement: &'a Stmt) -> Result<(), Stop> {
        match statement {
            Stmt::Const(name, value) | Stmt::Let(name, Some(value)) => {
                let value = self.term(value)?;
                self.variables.insert(name, value);
            }
            Stmt::Let(name, None) => _ = self.variables.insert(name, UNDEFINED),
            Stmt::Assign(target, value) => self.assign(target, value)?,
            Stmt::Do(expr) => _ = self.term(expr)?,
            Stmt::Return(value) => return Err(Stop::End(self.term(value)?, false)),
            Stmt::Throw(value) => return Err(Stop::End(self.term(value)?, true)),
            Stmt::If(test, then, otherwise) => match self.holds(test)? {
                true => self.block(then)?,
                false => self.block(otherwise)?,
            },
            Stmt::Try(body, handler, last) => {
                // One that passes the exception on only cleans up, which the runtime does itself.
                let passes_on = |(name, handler): &(String, Vec<Stmt>)| match handler.last() {
                    Some(Stmt::Throw(error)) => error.name() == Some(name),
                    Some(Stmt::Do(Expr::Call(it, _))) => it.name() == Some("__wbg_handle_catch"),
                    _ => false,
                };
                if !handler.iter().all(passes_on) {
                    return unknown("a `catch`");
                }
                let outcome = self.block(body);
                if let Ok(()) | Err(Stop::End(..)) = outcome {
                    self.block(last)?;
                }
                outcome?;
            }
        }
        Ok(())
    }

    fn assign(&mut self, target: &'a Expr, value: &'a Expr) -> Result<(), Stop> {
        let (value, array) = (
            self.term(value)?,
            match target {
                Expr::Member(object, key) => object.name().map(|name| (name, key.as_number())),
                _ => None,
            },
        );
        match (target, array, value) {
            (Expr::Name(name), _, value) if self.variables.contains_key(name.as_str()) => {
                self.variables.insert(name, value);
            }
            (_, Some(("this", _)), Term::Word(word))
                if target.property().is_some_and(|it| is_pointer(it.1)) =>
            {
                let object = Term::Object(self.class.into(), word);
                self.variables.insert("this", object);
            }
            // It ends a loan.
            (_, Some((name, _)), UNDEFINED) if stem(name) == "heap" => {}
            (_, Some(("u32CvtShim", Some(half @ (0.0 | 1.0)))), value) => {
                self.halves[half as usize] = value;
            }
            (_, Some(("int64CvtShim" | "uint64CvtShim", _)), value) => {
                self.halves = match value {
                    Term::Param(place, Form::Itself) => {
                        [false, true].map(|upper| Term::Param(place, Form::Half(64, upper)))
                    }
                    Term::Literal(Literal::BigInt(0)) => [value.clone(), value],
                    _ => return unknown("a conversion of 64 bits"),
                };
            }
            _ => return unknown("an assignment"),
        }
        Ok(())
    }

    fn holds(&mut self, test: &'a Expr) -> Result<bool, Stop> {
        let test = self.term(test)?;
        self.is_truthy(&test)
    }

    fn is_truthy(&self, term: &Term) -> Result<bool, Stop> {
        let (word, number, wanted) = match *term {
            Term::Literal(Literal::Undefined | Literal::Null) => return Ok(false),
            Term::Literal(Literal::Bool(holds)) => return Ok(holds),
            Term::Exports => return Ok(true),
            Term::Word(word) => (word, 0.0, false),
            Term::Test(word, number, wanted) => (word, number, wanted),
            _ => return unknown("a condition"),
        };
        let known = self
            .assumed
            .iter()
            .find(|it| it.0 == word && (it.1 == number || it.2));
        let known = known.ok_or(Stop::Fork(word, number))?;
        Ok((known.1 == number && known.2) == wanted)
    }

    fn term(&mut self, expr: &'a Expr) -> Result<Term, Stop> {
        Ok(match expr {
            Expr::Literal(literal) => Term::Literal(literal.clone()),
            Expr::Name(name) => match self.variables.get(name.as_str()) {
                Some(term) => term.clone(),
                None => Term::Global(name.clone()),
            },
            Expr::Exports => Term::Exports,
            Expr::Export(name) => Term::Export(name.clone()),
            Expr::Member(object, key) => {
                let (object, key) = (self.term(object)?, self.term(key)?);
                self.member(object, key)?
            }
            Expr::Call(callee, args) => self.call(callee, args)?,
            Expr::Unary(operator, value) => match (operator.as_str(), self.term(value)?) {
                ("!", value) => truth(!self.is_truthy(&value)?),
                ("+", value @ (Term::Param(..) | Term::Literal(_))) => value,
                _ => return unknown(&quoted(operator)),
            },
            Expr::Binary(operator, left, right) => self.binary(operator, left, right)?,
            Expr::Choice(test, then, otherwise) => match self.term(test)? {
                Term::Param(place, Form::Itself)
                    if (then.as_number(), otherwise.as_number()) == (Some(1.0), Some(0.0)) =>
                {
                    Term::Param(place, Form::Flag)
                }
                test if self.is_truthy(&test)? => self.term(then)?,
                _ => self.term(otherwise)?,
            },
            Expr::Other(text) => return unknown(text),
            _ => return unknown("an object or a function of its own"),
        })
    }

    fn member(&self, object: Term, key: Term) -> Result<Term, Stop> {
        let (name, index) = match &key {
            Term::Literal(Literal::Text(name)) => (name.as_str(), None),
            Term::Literal(literal) => ("", literal.as_number().map(|it| it as usize)),
            _ => ("", None),
        };
        Ok(match (object, &key, index) {
            (Term::Param(place, Form::Itself), ..) if is_pointer(name) => {
                Term::Param(place, Form::Address)
            }
            // It tells an object from before a reset, as a handle does by itself.
            (Term::Param(_, Form::Itself), ..) if name == "__wbg_inst" => UNDEFINED,
            (Term::Word(Word::Returned(0)), _, Some(index)) => Term::Word(Word::Returned(index)),
            (Term::Memory(view), &Term::Scratch(size, index), _)
                if size * 8 == u32::from(view.2.bits()) =>
            {
                self.stored(view.2, index.saturating_mul(size))?
            }
            (Term::Global(list), &Term::Word(word), _) if list.starts_with("__wbindgen_enum_") => {
                Term::Case(list["__wbindgen_enum_".len()..].into(), word)
            }
            (Term::Global(array), _, Some(half @ ..2)) if array == "u32CvtShim" => {
                self.halves[half].clone()
            }
            (Term::Global(array), _, Some(0)) if array.ends_with("int64CvtShim") => {
                match self.halves {
                    [Term::Word(low), Term::Word(high)] => Term::Joined(64, low, high),
                    _ => return unknown("a conversion of 64 bits"),
                }
            }
            _ => return unknown(&format!("the property {}", quoted(name))),
        })
    }

    fn stored(&self, number: Number, offset: u32) -> Result<Term, Stop> {
        match self.entry.call {
            Some(_) => Ok(Term::Word(Word::Stored(number, offset))),
            None => unknown("a load before the call"),
        }
    }
}
