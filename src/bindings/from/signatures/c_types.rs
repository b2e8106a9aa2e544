//! The types in a signature that are C's: a header's, pointers, closures and error codes.

use quote::ToTokens;

use super::parse::{TYPES, argument, arguments, array_length, is, number, unexpected};
use super::{Result, refusal};
use crate::abi::ValType;
use crate::bindings::from::header::{Found, LONGEST_CLOSURE, Types};
use crate::bindings::model::c::{CType, Carrier, Prototype};
use crate::bindings::model::names::quoted;
use crate::bindings::model::{Number, Status, Type};
use crate::spelling::nearest;

#[derive(Clone, Copy)]
pub struct CTypes<'a>(pub Option<&'a Types<'a>>);

impl CTypes<'_> {
    pub fn find(self, ty: &syn::Type) -> Result<Found> {
        let scalar = |ty: CType, wasm| Found {
            passed: Some((ty.clone(), Carrier::Direct(wasm))),
            ty,
            is_plain: true,
        };
        let other = |ty, is_plain| Found {
            ty,
            passed: None,
            is_plain,
        };
        Ok(if let Ok(number) = number(ty) {
            let wasm = Type::Number(number).lowered(ValType::I32)[0];
            scalar(CType::Number(number), wasm)
        } else if let Some(target) = argument(ty, "Ptr") {
            scalar(self.find(target)?.ty.ptr(), ValType::I32)
        } else if let Some([params, result]) = arguments(ty, "FnPtr") {
            let prototype = self.prototype(items(params), items(result))?;
            scalar(CType::FnPtr(prototype.into()), ValType::I32)
        } else if let syn::Type::Array(array) = ty {
            let length = array_length(array)?.get().into();
            other(CType::Array(self.plain(&array.elem)?.into(), length), true)
        } else if is(ty, "Void") {
            other(CType::Void, false)
        } else {
            self.declared(ty)?
        })
    }

    /// Whether its reading of a type, or its complaint, is the one that counts.
    pub fn may_know(self, ty: &syn::Type) -> bool {
        self.0.is_some() || self.find(ty).is_ok_and(|it| it.ty.has_pointer())
    }

    fn declared(self, ty: &syn::Type) -> Result<Found> {
        let name = ty.to_token_stream().to_string();
        self.0.and_then(|it| it.find(&name)).ok_or_else(|| {
            let known = self.0.iter().flat_map(|it| it.known_names());
            match nearest(&name, known) {
                Some(near) => {
                    unexpected("a supported type", ty, &format!("the header has `{near}`"))
                }
                None => unexpected("a supported type", ty, TYPES),
            }
        })
    }

    /// What can be copied to and from memory.
    pub fn plain(self, ty: &syn::Type) -> Result<CType> {
        let found = self.find(ty)?;
        match found.is_plain {
            true => Ok(found.ty),
            false => Err(unexpected(
                "a type with a known layout",
                ty,
                "pass it as a `Ptr`",
            )),
        }
    }

    pub fn by_value(self, ty: &syn::Type) -> Result<Type> {
        let help = "pass it by reference, or as a `Ptr`";
        let passed = self.find(ty)?.passed;
        let (ty, carrier) = passed.ok_or_else(|| unexpected("a type that C can pass", ty, help))?;
        Ok(Type::C(ty, carrier))
    }

    fn scalar(self, ty: &syn::Type) -> Result<(CType, ValType)> {
        if is(ty, "bool") {
            return Ok((CType::Bool, ValType::I32));
        }
        match self.by_value(ty)? {
            Type::C(found, Carrier::Direct(wasm)) => Ok((found, wasm)),
            _ => Err(unexpected(
                "a number or a pointer",
                ty,
                "C passes a struct as a `Ptr`",
            )),
        }
    }

    pub fn prototype(self, params: Vec<&syn::Type>, results: Vec<&syn::Type>) -> Result<Prototype> {
        if params.len() > LONGEST_CLOSURE || results.len() > 1 {
            let message =
                format!("a closure has at most {LONGEST_CLOSURE} parameters and one result");
            return refusal(message, "pass the function pointer as a `u32`");
        }
        let scalar = |ty| Ok(self.scalar(ty)?.0);
        Ok(Prototype {
            params: params.into_iter().map(scalar).collect::<Result<_>>()?,
            result: results.into_iter().next().map(scalar).transpose()?,
        })
    }

    /// `Result<value, code>`, with the codes that `where ok =` has listed.
    pub fn status(self, [value, code]: [&syn::Type; 2], listed: Vec<String>) -> Result<Type> {
        const FORM: &str = "write `Result<(), i32>` where zero is success, `Result<u32, i32>` where \
            what is negative is an error, or add `where ok = CODE | CODE`";
        let (code_type, wasm) = self.scalar(code)?;
        let value = (!items(value).is_empty()).then(|| self.scalar(value));
        let value = value.transpose()?;
        if !matches!(wasm, ValType::I32 | ValType::I64) {
            return Err(unexpected("an integer or an enum", code, FORM));
        } else if value.as_ref().is_some_and(|it| it.1 != wasm) {
            return refusal(
                "a `Result`'s value and its error are one number, so they need one width",
                FORM,
            );
        }
        let success = |text: String| {
            let known = || self.0?.constant(&text);
            match (text.parse().ok().or_else(known), wasm) {
                (Some(number), ValType::I32) => Ok(i64::from(number as i32)),
                (Some(number), _) => Ok(number as i64),
                (None, _) => refusal(
                    format!(
                        "{} is neither a number nor one of the header's",
                        quoted(&text)
                    ),
                    FORM,
                ),
            }
        };
        let mut successes = listed
            .into_iter()
            .map(success)
            .collect::<Result<Vec<_>>>()?;
        if successes.is_empty() && value.is_none() {
            successes.push(0);
        } else if successes.is_empty() && matches!(code_type, CType::Number(Number::Unsigned(_))) {
            return refusal("an unsigned error code is never negative", FORM);
        }
        let carried = |ty| Type::C(ty, Carrier::Direct(wasm));
        Ok(Type::Status(Box::new(Status {
            value: value.map(|it| carried(it.0)),
            code: carried(code_type),
            successes,
        })))
    }
}

/// Those of a tuple, or else the type alone.
pub fn items(ty: &syn::Type) -> Vec<&syn::Type> {
    match ty {
        syn::Type::Tuple(tuple) => tuple.elems.iter().collect(),
        syn::Type::Paren(one) => vec![&one.elem],
        one => vec![one],
    }
}
