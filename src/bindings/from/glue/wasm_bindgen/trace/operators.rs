//! What a wrapper's comparisons and arithmetic make of symbols.

use super::{Form, Run, Stop, Term, truth, unknown};
use crate::bindings::from::glue::wasm_bindgen::syntax::{Expr, Literal};
use crate::bindings::model::Number;
use crate::bindings::model::names::quoted;

impl<'a> Run<'a> {
    pub(super) fn is_absent(&mut self, term: &Term) -> Result<bool, Stop> {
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

    pub(super) fn binary(
        &mut self,
        operator: &str,
        left: &'a Expr,
        right: &'a Expr,
    ) -> Result<Term, Stop> {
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
}
