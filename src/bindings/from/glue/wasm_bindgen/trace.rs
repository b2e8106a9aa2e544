//! Follows a wrapper on symbols in place of values, to learn what it passes to its export and what
//! it makes of the results.
//!
//! Releases differ in how they spell a wrapper, and hardly in what it does, so nothing here matches
//! a statement's shape. A test of a parameter is decided by the caller, who says which one is
//! absent. A test of a result is followed both ways.

use std::collections::{BTreeSet, HashMap};

use super::helpers::{Content, Helper, View, stem};
use super::syntax::{Expr, Function, Literal, Stmt};
use super::{Reason, not_understood};
use crate::bindings::model::Number;
use crate::bindings::model::names::quoted;

/// The most tests of results on one path.
const FORKS: usize = 5;

/// One of the export's results, as it returned it or as it stored it at an offset in the scratch area.
#[derive(Clone, Copy, PartialEq)]
pub enum Word {
    Returned(usize),
    Stored(Number, u32),
}

/// What is made of a parameter.
#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    Itself,
    /// A number that has been converted to this type.
    Coerced(Number),
    /// An integer of this many bits, or its upper half.
    Half(u8, bool),
    /// 1 if it is true, and else 0.
    Flag,
    CodePoint,
    /// One more than the place of a string enum's case, or the place itself.
    Case(i8),
    /// The address and the length of a copy.
    Copy(Content),
    Length,
    /// The number of a value that the guest owns, or borrows.
    Added,
    Lent,
    /// The address of an object that the guest borrows, or takes.
    Address,
    Moved,
}

#[derive(Clone, PartialEq)]
pub enum Term {
    Literal(Literal),
    /// `this` comes after the parameters.
    Param(usize, Form),
    Exports,
    Export(String),
    Global(String),
    Memory(View),
    /// The scratch area's address, divided by the first and plus the second.
    Scratch(u32, u32),
    Word(Word),
    Scaled(Word, u8),
    /// The lower and the upper half of an integer of this many bits.
    Joined(u8, Word, Word),
    /// The upper half of 128 bits.
    Shifted(Word),
    /// Whether the word is this number, or with `false` whether it is not.
    Test(Word, f64, bool),
    Char(Word),
    Case(String, Word),
    Read(Content, Word, Word),
    Taken(Word),
    Object(String, Word),
}

pub enum Outcome {
    /// What it returns or with `true` throws, and the exports that it calls to free something.
    End(Term, bool, Vec<Call>),
    /// What follows if the word is this number, and what if it is not.
    Fork(Word, f64, Box<[Outcome; 2]>),
}

#[derive(Clone)]
pub struct Call {
    pub export: String,
    pub args: Vec<Term>,
}

/// What does not depend on the results.
#[derive(Clone, Default)]
pub struct Entry {
    pub call: Option<Call>,
    /// The export that moves the stack pointer, and how many bytes it reserves.
    pub scratch: Option<(String, i64)>,
    pub mallocs: BTreeSet<String>,
    /// The parameters that are tested for being absent, and those that are copied back.
    pub tested: BTreeSet<usize>,
    pub copied_back: BTreeSet<usize>,
    /// The class or the enum that the glue shows a parameter to have.
    pub types: HashMap<usize, String>,
}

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
const VECTOR_LEN: &str = "WASM_VECTOR_LEN";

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

    fn is_absent(&mut self, term: &Term) -> Result<bool, Stop> {
        match *term {
            Term::Literal(Literal::Undefined | Literal::Null) => Ok(true),
            Term::Param(place, Form::Itself) => {
                self.entry.tested.insert(place);
                Ok(false)
            }
            Term::Exports => Ok(false),
            _ => unknown("a test for `undefined`"),
        }
    }

    fn equal(&mut self, left: Term, right: Term, is_strict: bool) -> Result<Term, Stop> {
        let Term::Literal(literal) = &right else {
            return unknown("a comparison");
        };
        Ok(match (&left, literal.as_number()) {
            (Term::Literal(_), None) if is_strict => truth(left == right),
            (_, None) if !matches!(literal, Literal::Text(_)) => truth(self.is_absent(&left)?),
            (Term::Literal(own), Some(number)) => truth(own.as_number() == Some(number)),
            (&Term::Word(word), Some(number)) => Term::Test(word, number, true),
            // No live object's address is 0, and no character is a stand-in for `None`.
            (Term::Param(_, Form::Address), Some(0.0)) => truth(false),
            (Term::Param(_, Form::CodePoint), Some(2097152.0..)) => truth(false),
            _ => return unknown("a comparison"),
        })
    }

    fn binary(&mut self, operator: &str, left: &'a Expr, right: &'a Expr) -> Result<Term, Stop> {
        let left = self.term(left)?;
        match (operator, &left) {
            // A case is always found in its list.
            ("||", Term::Param(_, Form::Case(1))) => return Ok(left),
            ("&&" | "||", _) if self.is_truthy(&left)? == (operator == "||") => return Ok(left),
            ("&&" | "||", _) => return self.term(right),
            _ => {}
        }
        let right = self.term(right)?;
        let number = |term: &Term| match term {
            Term::Literal(it) => it.as_number(),
            _ => None,
        };
        let literal = |number| Term::Literal(Literal::number(number));
        let param = |place, form| Term::Param(place, form);
        Ok(match (operator, &left, number(&left), number(&right)) {
            ("===" | "==", ..) => self.equal(left, right, operator == "===")?,
            ("!==" | "!=", ..) => match self.equal(left, right, operator == "!==")? {
                Term::Test(word, number, _) => Term::Test(word, number, false),
                decided => truth(!self.is_truthy(&decided)?),
            },
            ("+", _, Some(left), Some(right)) => literal(left + right),
            ("-", _, Some(left), Some(right)) => literal(left - right),
            ("*", _, Some(left), Some(right)) => literal(left * right),
            // The export's own type is kept, so it makes no difference how its bits are read.
            (">>>", Term::Word(_) | Term::Scratch(1, _), _, Some(0.0)) => left,
            ("*", &Term::Word(word), _, Some(factor @ (1.0 | 2.0 | 4.0 | 8.0))) => {
                Term::Scaled(word, factor as u8)
            }
            ("*", Term::Param(_, Form::Length), _, Some(_)) => left,
            ("/", &Term::Scratch(1, 0), _, Some(size @ (4.0 | 8.0))) => {
                Term::Scratch(size as u32, 0)
            }
            ("+", &Term::Scratch(size, 0), _, Some(more @ 0.0..1024.0)) => {
                Term::Scratch(size, more as u32)
            }
            (">>>", &Term::Param(place, Form::Itself), _, Some(0.0)) => {
                param(place, Form::Coerced(Number::Unsigned(32)))
            }
            (">>", &Term::Param(place, Form::Itself), _, Some(0.0)) => {
                param(place, Form::Coerced(Number::Signed(32)))
            }
            (">>", &Term::Param(place, Form::Itself), _, Some(64.0)) => {
                param(place, Form::Half(128, true))
            }
            ("+", &Term::Param(place, Form::Case(0)), _, Some(1.0)) => param(place, Form::Case(1)),
            ("-", &Term::Param(place, Form::Case(1)), _, Some(1.0)) => param(place, Form::Case(0)),
            ("<<", &Term::Word(word), _, Some(64.0)) => Term::Shifted(word),
            ("|", &Term::Word(low), ..) => match right {
                Term::Shifted(high) => Term::Joined(128, low, high),
                _ => return unknown("`|`"),
            },
            _ => return unknown(&quoted(operator)),
        })
    }

    fn terms(&mut self, args: &'a [Expr]) -> Result<Vec<Term>, Stop> {
        args.iter().map(|it| self.term(it)).collect()
    }

    fn call(&mut self, callee: &'a Expr, args: &'a [Expr]) -> Result<Term, Stop> {
        if let Some((object, method)) = callee.property() {
            let object = self.term(object)?;
            return self.method(object, method, args);
        }
        let (callee, args) = (self.term(callee)?, self.terms(args)?);
        let name = match callee {
            Term::Export(export) => return self.export(Call { export, args }),
            Term::Global(name) => name,
            _ => return unknown("a call"),
        };
        Ok(match (Helper::named(&name), &args[..]) {
            (Some(Helper::Assert), args) => {
                if let [Term::Param(place, _), Term::Global(class)] = args {
                    self.entry.types.insert(*place, class.clone());
                }
                UNDEFINED
            }
            (Some(Helper::IsLikeNone), [value]) => truth(self.is_absent(value)?),
            (Some(Helper::Add), &[Term::Param(place, Form::Itself)]) => {
                Term::Param(place, Form::Added)
            }
            (Some(Helper::Lend), &[Term::Param(place, Form::Itself)]) => {
                Term::Param(place, Form::Lent)
            }
            (Some(Helper::Take), &[Term::Word(word)]) => Term::Taken(word),
            (Some(Helper::Memory(view)), []) => Term::Memory(view),
            (Some(Helper::Read(content)), &[Term::Word(address), Term::Word(len)]) => {
                Term::Read(content, address, len)
            }
            // Only a guest that has asked for interning passes a number in place of text.
            (Some(Helper::ReadCached), &[Term::Word(address), Term::Word(len)]) => {
                match self.is_truthy(&args[0])? {
                    true => Term::Read(Content::Text, address, len),
                    false => UNDEFINED,
                }
            }
            (
                Some(Helper::Pass(content)),
                [Term::Param(place, Form::Itself), Term::Export(malloc), ..],
            ) => {
                self.entry.mallocs.insert(malloc.clone());
                (self.variables).insert(VECTOR_LEN, Term::Param(*place, Form::Length));
                Term::Param(*place, Form::Copy(content))
            }
            (None, [Term::Literal(it)]) if name == "BigInt" && it.as_number().is_some() => {
                Term::Literal(Literal::BigInt(it.as_number().unwrap_or(0.0) as i64))
            }
            (None, [number @ Term::Param(_, Form::Itself)]) if name == "Number" => number.clone(),
            _ => return unknown(&format!("a call to {}", quoted(&name))),
        })
    }

    fn export(&mut self, call: Call) -> Result<Term, Stop> {
        let moves_stack = call.export == "__wbindgen_add_to_stack_pointer";
        let amount = match &call.args[..] {
            [Term::Literal(it)] if moves_stack => it.as_number().map(|it| it as i16 as i64),
            _ => None,
        };
        match (amount, &self.entry.scratch, &self.entry.call) {
            (Some(amount @ ..0), None, None) => {
                self.entry.scratch = Some((call.export, -amount));
                return Ok(Term::Scratch(1, 0));
            }
            (Some(amount), Some((_, reserved)), _) if amount == *reserved => {}
            (Some(_), ..) => return unknown("a move of the stack pointer"),
            (None, _, None) => {
                self.entry.call = Some(call);
                return Ok(Term::Word(Word::Returned(0)));
            }
            (None, _, Some(_)) => self.frees.push(call),
        }
        Ok(UNDEFINED)
    }

    fn method(&mut self, object: Term, method: &str, args: &'a [Expr]) -> Result<Term, Stop> {
        match (&object, method, args) {
            (Term::Global(it), "register" | "unregister", _)
                if stem(it).ends_with("Finalization") =>
            {
                return Ok(UNDEFINED);
            }
            (Term::Global(it), "defineProperty", [_, Expr::Literal(Literal::Text(name)), _])
                if it == "Object" && name == "__wbg_inst" =>
            {
                return Ok(UNDEFINED);
            }
            // Older releases copy a mutable slice back like this.
            (&Term::Param(place, Form::Itself), "set", [Expr::Call(view, _)])
                if view.property().is_some_and(|it| it.1 == "subarray") =>
            {
                self.entry.copied_back.insert(place);
                return Ok(UNDEFINED);
            }
            _ => {}
        }
        let (args, item) = (self.terms(args)?, method.strip_prefix("get"));
        let global = match &object {
            Term::Global(name) => name.as_str(),
            _ => "",
        };
        Ok(match (&object, global, method, &args[..]) {
            (&Term::Param(place, Form::Itself), _, "__destroy_into_raw", []) => {
                Term::Param(place, Form::Moved)
            }
            (&Term::Param(place, Form::Itself), _, "codePointAt", [_]) => {
                Term::Param(place, Form::CodePoint)
            }
            (Term::Read(..), _, "slice", []) => object,
            (
                Term::Memory(_),
                _,
                _,
                &[Term::Scratch(1, offset), Term::Literal(Literal::Bool(true))],
            ) => match item.and_then(View::of_item) {
                Some(view) => self.stored(view.2, offset)?,
                None => return unknown(&quoted(method)),
            },
            (Term::Global(class), _, "__wrap", &[Term::Word(word)]) => {
                Term::Object(class.clone(), word)
            }
            (_, "Array", "from", [read @ Term::Read(..)]) => read.clone(),
            (_, "String", "fromCodePoint", &[Term::Word(word)]) => Term::Char(word),
            (_, "BigInt", "asUintN" | "asIntN", [Term::Literal(bits), value])
                if bits.as_number() == Some(64.0) =>
            {
                value.clone()
            }
            (_, "Math", "fround", &[Term::Param(place, Form::Itself)]) => {
                Term::Param(place, Form::Coerced(Number::Float(32)))
            }
            (_, _, "indexOf", &[Term::Param(place, Form::Itself)])
                if global.starts_with("__wbindgen_enum_") =>
            {
                let name = &global["__wbindgen_enum_".len()..];
                self.entry.types.insert(place, name.into());
                Term::Param(place, Form::Case(0))
            }
            _ => return unknown(&format!("the method {}", quoted(method))),
        })
    }
}
