//! From what a wrapper makes of its export's results, to Rust's result and the steps that make it.

use super::declared::{Declared, slice};
use super::helpers::Content;
use super::params::constant;
use super::syntax::Literal;
use super::trace::{Call, Form, Outcome, Term, Word};
use super::{Module, Reason, glue, not_understood};
use crate::abi::ValType;
use crate::bindings::model::{Builder, Expr, Mode, Number, Step, Target, Type, js};

pub struct Results<'a> {
    pub module: &'a Module<'a>,
    pub declared: Declared<'a>,
    pub returned: Vec<(Expr, ValType)>,
    pub scratch: Option<Expr>,
    /// The type of the values that have been seen so far.
    pub ty: Option<Type>,
}

fn is_absent(term: &Term) -> bool {
    matches!(term, Term::Literal(Literal::Undefined | Literal::Null))
}

impl Results<'_> {
    /// The function's result and its type, if it has one.
    pub fn lift(
        mut self,
        plan: &mut Builder,
        outcome: &Outcome,
    ) -> Result<Option<(Expr, Type)>, Reason> {
        let returns = outcome.ends().into_iter().filter(|it| !it.1);
        let (absent, present): (Vec<_>, Vec<_>) = returns.partition(|it| is_absent(it.0));
        let is_optional = !absent.is_empty() && !present.is_empty();
        let value = self.follow(plan, outcome, !present.is_empty(), is_optional)?;
        let ty = (self.ty).map(|ty| if is_optional { ty.optional() } else { ty });
        Ok(value.into_iter().next().zip(ty))
    }

    fn follow(
        &mut self,
        plan: &mut Builder,
        outcome: &Outcome,
        has_value: bool,
        is_optional: bool,
    ) -> Result<Vec<Expr>, Reason> {
        let (term, throws, frees) = match outcome {
            Outcome::End(term, throws, frees) => (term, *throws, frees),
            Outcome::Fork(word, number, both) => {
                let (word, carrier) = self.word(plan, *word)?;
                let test = plan.add(Step::Equals(word, constant(*number, carrier)?));
                let [equal, other] = (both.each_ref())
                    .map(|it| plan.block(|plan| self.follow(plan, it, has_value, is_optional)));
                let gives = has_value && outcome.ends().iter().any(|it| !it.1);
                return Ok(plan.add_with(gives.into(), Step::If(test, equal?, other?)));
            }
        };
        let value = match term {
            _ if throws => Some(self.js_value(plan, term)?),
            _ if is_absent(term) => None,
            _ => {
                let (value, ty) = self.value(plan, term, is_optional)?;
                if *self.ty.get_or_insert_with(|| ty.clone()) != ty {
                    return Err(not_understood("results of several types"));
                }
                Some(value)
            }
        };
        frees.iter().try_for_each(|it| self.free(plan, it, term))?;
        Ok(match value {
            Some(error) if throws => {
                let Step::Service(trap) = glue("thrown", [error]) else {
                    unreachable!("it is a service")
                };
                plan.run(Step::Fail(trap));
                Vec::new()
            }
            value if is_optional => vec![Expr::option(value)],
            value => Vec::from_iter(value),
        })
    }

    fn word(&self, plan: &mut Builder, word: Word) -> Result<(Expr, ValType), Reason> {
        let found = match (word, self.scratch.clone()) {
            (Word::Returned(place), _) => self.returned.get(place).cloned(),
            (Word::Stored(number, offset), Some(scratch)) => {
                let (ty, value) = (
                    Type::Number(number),
                    plan.add(Step::Load(number, scratch, offset)),
                );
                let carrier = ty.lowered(ValType::I32)[0];
                Some((plan.cast(value, &ty, &Type::Wasm(carrier)), carrier))
            }
            _ => None,
        };
        found.ok_or_else(|| not_understood("a result that the export does not have"))
    }

    fn of_type(&self, plan: &mut Builder, word: Word, wanted: ValType) -> Result<Expr, Reason> {
        match self.word(plan, word)? {
            (value, carrier) if carrier == wanted => Ok(value),
            _ => Err(not_understood("a result of another type than the export's")),
        }
    }

    fn i32(&self, plan: &mut Builder, word: Word) -> Result<Expr, Reason> {
        self.of_type(plan, word, ValType::I32)
    }

    /// Repeats a call that frees the memory that `term` was read from.
    fn free(&self, plan: &mut Builder, call: &Call, term: &Term) -> Result<(), Reason> {
        match (call.args.first(), term) {
            (Some(Term::Word(freed)), Term::Read(_, address, _)) if freed == address => {}
            (Some(Term::Literal(it)), _) if it.as_number().is_none_or(|it| it == 0.0) => {
                return self.module.free(&call.export).map(drop);
            }
            // The runtime frees a parameter's copy.
            (Some(Term::Param(_, Form::Copy(_))), _) => return Ok(()),
            _ => return Err(not_understood("a second call into the module")),
        }
        let args = call.args.iter().map(|arg| match *arg {
            Term::Word(word) => self.i32(plan, word),
            Term::Scaled(word, factor) => {
                Ok((self.i32(plan, word)?).method("wrapping_mul", [Expr::Number(factor.into())]))
            }
            Term::Literal(Literal::Number(bits)) => constant(f64::from_bits(bits), ValType::I32),
            _ => Err(not_understood("how a result is freed")),
        });
        let mut args = args.collect::<Result<Vec<_>, _>>()?;
        let (export, count) = self.module.free(&call.export)?;
        // One release left the alignment out, which JavaScript then passes as 0.
        args.resize(count, Expr::Number(0));
        plan.run(Step::Call(export, args));
        Ok(())
    }

    fn js_value(&self, plan: &mut Builder, term: &Term) -> Result<Expr, Reason> {
        let step = match *term {
            Term::Taken(word) => glue("take", [self.i32(plan, word)?]),
            Term::Word(word) => glue("referent", [self.of_type(plan, word, super::REFERENCE)?]),
            Term::Read(Content::Values, address, len) => {
                let (address, len) = (self.i32(plan, address)?, self.i32(plan, len)?);
                glue("each", [address, len, Expr::Bool(true)])
            }
            _ => return Err(not_understood("what it throws")),
        };
        Ok(plan.add(step))
    }

    /// `is_tested` says that the glue has ruled out an absent value.
    fn value(
        &self,
        plan: &mut Builder,
        term: &Term,
        is_tested: bool,
    ) -> Result<(Expr, Type), Reason> {
        let (module, declared) = (self.module, self.declared);
        let may_be_absent = declared.is_optional && !is_tested;
        let is_reference = |word| match word {
            Word::Returned(place) => matches!(self.returned.get(place), Some((_, ValType::Ref(_)))),
            Word::Stored(..) => false,
        };
        let js_type = match *term {
            Term::Read(Content::Values, ..) => {
                let item = declared.item().filter(|it| !it.is_optional);
                let item = item.map_or(Ok(Type::Data), |it| module.value_type(it))?;
                Some(Type::List(item.into(), Mode::Owned))
            }
            Term::Word(word) if !is_reference(word) => None,
            Term::Taken(_) | Term::Word(_) => Some(match module.value_type(declared)? {
                ty if may_be_absent && ty != Type::Data => ty.optional(),
                ty => ty,
            }),
            _ => None,
        };
        if let Some(ty) = js_type {
            let value = self.js_value(plan, term)?;
            return Ok((js::lift(plan, value), ty));
        }
        let (word, ty) = match *term {
            Term::Read(content, address, len) => {
                let ty = match content {
                    Content::Numbers(view) => slice(view.2, Mode::Shared),
                    _ => Type::pointer(Target::Str, Mode::Shared),
                };
                let Type::Pointer(pointer) = ty else {
                    unreachable!("both are pointers")
                };
                let words = vec![self.i32(plan, address)?, self.i32(plan, len)?];
                return Ok((plan.add(Step::CopyOut(words, pointer)), ty));
            }
            Term::Object(ref name, word) => {
                let class = module
                    .class(name)
                    .ok_or_else(|| not_understood("the result's class"))?;
                let adopt =
                    Step::Adopt(class.name.clone(), self.i32(plan, word)?, class.destructor);
                return Ok((
                    plan.add(adopt),
                    Type::Declared(class.name.clone(), Mode::Owned),
                ));
            }
            Term::Joined(bits, low, high) => return self.join(plan, bits, low, high),
            Term::Test(word, 0.0, false) => {
                self.i32(&mut Builder::default(), word)?;
                (word, Some(Type::Bool))
            }
            Term::Char(word) => (word, Some(Type::Char)),
            // A place past the end of the list stands for `None`.
            Term::Case(ref name, word) => match module.enumeration(name) {
                Some(ty) if may_be_absent => (word, Some(ty.optional())),
                Some(ty) => (word, Some(ty)),
                None => return Err(not_understood("the result's enum")),
            },
            Term::Word(word) => (word, module.enumeration(declared.name)),
            _ => return Err(not_understood("its result")),
        };
        let (value, carrier) = self.word(plan, word)?;
        if matches!(carrier, ValType::V128 | ValType::Ref(_)) {
            return Err(not_understood("a result of another type than the export's"));
        }
        let ty = ty.unwrap_or(Type::Wasm(carrier));
        Ok((plan.cast(value, &Type::Wasm(carrier), &ty), ty))
    }

    fn join(
        &self,
        plan: &mut Builder,
        bits: u8,
        low: Word,
        high: Word,
    ) -> Result<(Expr, Type), Reason> {
        let carrier = if bits == 64 {
            ValType::I32
        } else {
            ValType::I64
        };
        let (half, whole) = (Type::Wasm(carrier), Type::Number(Number::Signed(bits)));
        let unsigned = Type::Number(Number::Unsigned(bits / 2));
        let (low, high) = (
            self.of_type(plan, low, carrier)?,
            self.of_type(plan, high, carrier)?,
        );
        let low = plan.cast(low, &half, &unsigned);
        let (low, high) = (
            plan.cast(low, &unsigned, &whole),
            plan.cast(high, &half, &whole),
        );
        let high = high.method("wrapping_shl", [Expr::Number(usize::from(bits / 2))]);
        Ok((
            plan.add(Step::Value(high.method("wrapping_add", [low]))),
            whole,
        ))
    }
}
