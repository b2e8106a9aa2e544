//! What a wrapper's calls make of symbols: to exports, to helpers and to JavaScript's own methods.

use super::{Call, Form, Run, Stop, Term, UNDEFINED, Word, truth, unknown};
use crate::bindings::from::glue::wasm_bindgen::helpers::{Content, Helper, View, stem};
use crate::bindings::from::glue::wasm_bindgen::syntax::{Expr, Literal};
use crate::bindings::model::Number;
use crate::bindings::model::names::quoted;

const VECTOR_LEN: &str = "WASM_VECTOR_LEN";

impl<'a> Run<'a> {
    fn terms(&mut self, args: &'a [Expr]) -> Result<Vec<Term>, Stop> {
        args.iter().map(|it| self.term(it)).collect()
    }

    pub(super) fn call(&mut self, callee: &'a Expr, args: &'a [Expr]) -> Result<Term, Stop> {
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
