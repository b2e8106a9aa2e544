//! The grammar of a signature, which is a part of Rust's.

use std::collections::HashSet;
use std::num::NonZeroU16;

use proc_macro2::{Delimiter, Group, TokenStream};
use quote::ToTokens;
use syn::ext::IdentExt;
use syn::parse::{Parse, ParseStream, Parser};
use syn::{GenericArgument, Ident, PathArguments, Token};

use super::c_types::{CTypes, items};
use super::{Result, refusal};
use crate::bindings::from::header::Types;
use crate::bindings::model::c::Carrier;
use crate::bindings::model::names::{self, quoted};
use crate::bindings::model::{Mode, Number, Plain, Pointer, Signature, Target, Type};

const FORM: &str = "write it like `fn(text: &str, flags: u32) -> bool`";
pub const TYPES: &str = "the types are numbers, `usize`, `bool`, `&[T]`, `&mut [T]`, `&T`, `&mut T`, `&str`, \
    `&CStr`, `Vec<T>`, `String` and `CString`, and an `Option` of any but the first three; \
    `T` is a number of fixed size or an array of them";

/// `syn` recurses once for each sign that starts a type or an expression, so their number is bounded.
const MOST_SIGNS: usize = 256;

pub fn signature(text: &str, header: Option<&Types>) -> Result<Signature> {
    let is_sign = |c: &char| c.is_ascii_punctuation() && !"_:,;>])".contains(*c);
    if text.chars().filter(is_sign).count() > MOST_SIGNS {
        return refusal("the signature is too long", "use fewer pointers");
    }
    let unclosed = "the signature has a bracket or a quote without its partner";
    let c = CTypes(header);
    within(text.parse().or(refusal(unclosed, FORM))?, |input| {
        expect::<Token![fn]>(input, "`fn`")?;
        let list = expect::<Group>(input, "`(`")?;
        if list.delimiter() != Delimiter::Parenthesis {
            return Err(unexpected("`(`", list, FORM));
        }
        let params = within(list.stream(), |input| params(input, c))?;
        let results = match input.parse::<Token![->]>() {
            Ok(_) => results(input, c)?,
            Err(_) => Vec::new(),
        };
        match input.is_empty() {
            true => Ok(Signature { params, results }),
            false => Err(unexpected("nothing more", rest(input), FORM)),
        }
    })
}

fn results(input: ParseStream, c: CTypes) -> Result<Vec<Type>> {
    let whole = expect(input, "a type")?;
    if let Some(parts) = arguments(&whole, "Result") {
        return Ok(vec![c.status(parts, successes(input)?)?]);
    }
    let results: Vec<_> = (items(&whole).into_iter().map(|it| ty(it, c))).collect::<Result<_>>()?;
    let is_struct = |ty: &Type| matches!(ty, Type::C(_, Carrier::Address));
    match results.len() > 1 && results.iter().any(is_struct) {
        true => refusal("a struct must be the only result", "return it by reference"),
        false => Ok(results),
    }
}

/// The numbers and names in `where ok = A | B`.
fn successes(input: ParseStream) -> Result<Vec<String>> {
    if input.parse::<Token![where]>().is_err() {
        return Ok(Vec::new());
    }
    let list = input.parse::<TokenStream>().unwrap_or_default();
    match list.to_string().replace(' ', "").strip_prefix("ok=") {
        Some(codes) => Ok(codes.split('|').map(String::from).collect()),
        None => Err(unexpected("`ok =`", list, "write `where ok = CODE | CODE`")),
    }
}

fn params(input: ParseStream, c: CTypes) -> Result<Vec<(String, Type)>> {
    let (mut params, mut seen) = (Vec::new(), HashSet::new());
    while !input.is_empty() {
        let start = input.fork();
        let name = Ident::parse_any(input).map_or(String::new(), |name| name.to_string());
        if names::snake_case(&name) != name.trim_end_matches('_') || names::is_keyword(&name) {
            let help = "name every parameter, in snake_case and with no keyword";
            return Err(unexpected("a parameter's name", rest(&start), help));
        }
        if !seen.insert(name.clone()) {
            return refusal(format!("two parameters are called `{name}`"), "rename one");
        }
        expect::<Token![:]>(input, "`:`")?;
        params.push(match expect(input, "a type")? {
            syn::Type::ImplTrait(bounds) => (name, closure(&bounds, c)?),
            other => (name, ty(&other, c)?),
        });
        if !input.is_empty() {
            expect::<Token![,]>(input, "`,` or `)`")?;
        }
    }
    Ok(params)
}

fn closure(ty: &syn::TypeImplTrait, c: CTypes) -> Result<Type> {
    let segment = match Vec::from_iter(&ty.bounds)[..] {
        [syn::TypeParamBound::Trait(bound)] => bound.path.segments.first(),
        _ => None,
    };
    let call = segment.filter(|it| it.ident == "FnMut");
    let Some(PathArguments::Parenthesized(call)) = call.map(|it| &it.arguments) else {
        let help = "write a closure like `impl FnMut(Ptr<u8>, u32) -> i32`";
        return Err(unexpected("`FnMut(`", &ty.bounds, help));
    };
    let results = match &call.output {
        syn::ReturnType::Default => Vec::new(),
        syn::ReturnType::Type(_, result) => items(result),
    };
    Ok(Type::Closure(c.prototype(
        call.inputs.iter().map(|it| &it.ty).collect(),
        results,
    )?))
}

/// Runs one of our parsers, whose errors say more than `syn`'s.
fn within<T>(tokens: TokenStream, parser: impl FnOnce(ParseStream) -> Result<T>) -> Result<T> {
    let all = |input: ParseStream| Ok((parser(input), input.parse::<TokenStream>()?));
    match all.parse2(tokens) {
        Ok((parsed, _)) => parsed,
        Err(error) => refusal(format!("cannot read the signature: {error}"), FORM),
    }
}

fn expect<T: Parse>(input: ParseStream, wanted: &str) -> Result<T> {
    let start = input.fork();
    (input.parse()).map_err(|_| unexpected(wanted, rest(&start), FORM))
}

fn rest(input: ParseStream) -> TokenStream {
    input.cursor().token_stream()
}

pub fn unexpected(wanted: &str, found: impl ToTokens, help: &str) -> (String, String) {
    let found = match found.into_token_stream().into_iter().next() {
        Some(proc_macro2::TokenTree::Group(group)) => quoted(&group.to_string()[..1]),
        Some(token) => quoted(&token.to_string()),
        None => "its end".to_owned(),
    };
    let message = format!("expected {wanted} in the signature, but found {found}");
    (message, help.into())
}

pub fn is(ty: &syn::Type, name: &str) -> bool {
    matches!(ty, syn::Type::Path(ty) if ty.qself.is_none() && ty.path.is_ident(name))
}

/// The `T` in `name<T>`.
pub fn argument<'a>(ty: &'a syn::Type, name: &str) -> Option<&'a syn::Type> {
    arguments(ty, name).map(|[only]| only)
}

pub fn arguments<'a, const N: usize>(ty: &'a syn::Type, name: &str) -> Option<[&'a syn::Type; N]> {
    let syn::Type::Path(ty) = ty else { return None };
    let segment = ty.path.segments.first().filter(|it| it.ident == name)?;
    let PathArguments::AngleBracketed(list) = &segment.arguments else {
        return None;
    };
    let as_type = |argument: &'a _| match argument {
        GenericArgument::Type(argument) if ty.path.segments.len() == 1 => Some(argument),
        _ => None,
    };
    (list.args.iter().map(as_type).collect::<Option<Vec<_>>>()?)
        .try_into()
        .ok()
}

fn ty(ty: &syn::Type, c: CTypes) -> Result<Type> {
    match argument(ty, "Option") {
        Some(inner) => {
            pointer(inner, true, c)?.ok_or_else(|| unexpected("a supported type", inner, TYPES))
        }
        None if is(ty, "bool") => Ok(Type::Bool),
        None if is(ty, "usize") => Ok(Type::Size),
        None => match number(ty) {
            Ok(number) => Ok(Type::Number(number)),
            Err(_) => pointer(ty, false, c)?.map_or_else(|| c.by_value(ty), Ok),
        },
    }
}

fn pointer(ty: &syn::Type, optional: bool, c: CTypes) -> Result<Option<Type>> {
    let with = |mode, target| Pointer {
        target,
        mode,
        optional,
    };
    let text = |mode, target| Ok(Type::Pointer(with(mode, target)));
    let copies = |mode, shape: fn(Plain) -> Target, item| match plain(item) {
        Ok(plain) => Ok(Type::Pointer(with(mode, shape(plain)))),
        Err(error) if !c.may_know(item) => Err(error),
        Err(_) => Ok(Type::Copies(
            with(mode, shape(Plain::Declared)),
            c.plain(item)?,
        )),
    };
    let found = match (ty, argument(ty, "Vec")) {
        (syn::Type::Reference(reference), _) => {
            let mode = (reference.mutability.as_ref()).map_or(Mode::Shared, |_| Mode::Mutable);
            match &*reference.elem {
                _ if reference.lifetime.is_some() => {
                    refusal("the signature has a lifetime", "remove it")
                }
                ty if mode == Mode::Shared && is(ty, "str") => text(mode, Target::Str),
                ty if mode == Mode::Shared && is(ty, "CStr") => text(mode, Target::CStr),
                syn::Type::Slice(slice) => copies(mode, Target::Slice, &slice.elem),
                ty => copies(mode, Target::Value, ty),
            }
        }
        (_, Some(item)) => copies(Mode::Owned, Target::Slice, item),
        _ if is(ty, "String") => text(Mode::Owned, Target::Str),
        _ if is(ty, "CString") => text(Mode::Owned, Target::CStr),
        _ => return Ok(None),
    };
    found.map(Some)
}

fn plain(ty: &syn::Type) -> Result<Plain> {
    let syn::Type::Array(array) = ty else {
        return number(ty).map(Plain::Number);
    };
    Ok(Plain::Array(number(&array.elem)?, array_length(array)?))
}

pub fn array_length(array: &syn::TypeArray) -> Result<NonZeroU16> {
    let length = array.len.to_token_stream().to_string().parse();
    length.map_err(|_| unexpected("a length", &array.len, "give a number from 1 to 65535"))
}

pub fn number(ty: &syn::Type) -> Result<Number> {
    let found = Number::all().find(|number| is(ty, &number.to_string()));
    found.ok_or_else(|| unexpected("a type such as `u8`", ty, TYPES))
}
