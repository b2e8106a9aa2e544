//! Reads the `signatures` key, which gives exports their Rust signatures.

use std::collections::{HashMap, HashSet};

use proc_macro2::{Delimiter, Group, TokenStream};
use quote::ToTokens;
use syn::ext::IdentExt;
use syn::parse::{Parse, ParseStream, Parser};
use syn::{GenericArgument, Ident, PathArguments, Token};

use super::{Checked, ConfigError, Declared, Export, unless};
use crate::bindings::model::names::{self, quoted};
use crate::bindings::model::{
    Block, Builder, Empty, Expr, Mode, Number, Plain, Plan, Pointer, Signature, Step, Target, Type,
};

/// An error is what is wrong, and what to do about it.
type Result<T> = std::result::Result<T, (String, &'static str)>;

const FORM: &str = "write it like `fn(text: &str, flags: u32) -> bool`";
const TYPES: &str = "the types are numbers, `usize`, `bool`, `&[T]`, `&mut [T]`, `&T`, `&mut T`, `&str`, \
    `&CStr`, `Vec<T>`, `String` and `CString`, and an `Option` of any but the first three; \
    `T` is a number of fixed size or an array of them";

/// `syn` recurses once for each sign that starts a type or an expression, so their number is bounded.
const MOST_SIGNS: usize = 256;

/// The signatures, by the position of their export. Each is known to fit.
pub fn read(module: &Declared) -> Checked<HashMap<usize, Signature>> {
    let (mut signatures, mut errors) = (HashMap::new(), Vec::new());
    for (name, text) in &module.config.signatures {
        let keys = ["signatures", name];
        let mistake = |(message, help)| ConfigError::new(&keys, message, help);
        let mut add = || {
            let export = module.names.declared_export(&keys, name)?;
            let signature = fitted(text, &export, module).map_err(mistake)?;
            let twice = format!("{} has two signatures", export.title());
            let earlier = signatures.insert(export.position, signature);
            earlier.map_or(Ok(()), |_| Err(mistake((twice, "remove one"))))
        };
        errors.extend(add().err());
    }
    unless(errors, signatures)
}

/// Copies the arguments in, calls the export at `position`, and copies the results out.
pub fn plan(module: &Declared, position: usize, signature: &Signature) -> Plan {
    let (mut plan, word) = (Builder::default(), module.roles.word());
    let carrier = |ty: &Type| Type::Wasm(ty.lowered(word)[0]);
    let (mut args, mut copies_back) = (Vec::new(), Vec::new());
    for (place, (_, ty)) in signature.params.iter().enumerate() {
        let &Type::Pointer(pointer) = ty else {
            args.push(plan.cast(Expr::Param(place), ty, &carrier(ty)));
            continue;
        };
        let (span, words) = plan.copy_in(Expr::Param(place), pointer, Empty::Allocated);
        args.extend(words);
        if pointer.mode == Mode::Mutable {
            copies_back.push(Step::CopyBack(span, Expr::Param(place), pointer));
        }
    }
    let mut words = plan.enter(module.interface, position, args).into_iter();
    copies_back.into_iter().for_each(|step| plan.run(step));
    let results = signature.results.iter().map(|ty| {
        let words = Vec::from_iter(words.by_ref().take(ty.lowered(word).len()));
        let &Type::Pointer(pointer) = ty else {
            return plan.cast(words[0].clone(), &carrier(ty), ty);
        };
        if !pointer.optional {
            return plan.add(Step::CopyOut(words, pointer));
        }
        let is_null = plan.add(Step::Equals(words[0].clone(), Expr::Number(0)));
        let outer = plan.begin_block();
        let none = plan.end_block(Block::default(), vec![Expr::option(None)]);
        let copy = plan.add(Step::CopyOut(words, pointer));
        let some = plan.end_block(outer, vec![Expr::option(Some(copy))]);
        plan.add(Step::If(is_null, none, some))
    });
    let results = results.collect();
    Plan {
        scope: None,
        body: plan.finish(results),
    }
}

fn fitted(text: &str, export: &Export, Declared { roles, .. }: &Declared) -> Result<Signature> {
    let title = export.title();
    let Some(actual) = export.func() else {
        let message = format!("{title} is a `{}`, not a function", export.wasm.ty);
        return Err((message, "remove its signature"));
    };
    if roles.initializes(export) {
        let message = format!("{title} has no method, since a new instance calls it");
        return Err((message, "remove its signature"));
    }
    let signature = parse(text)?;
    let lowered = signature.lowered(roles.word());
    let takes_pointers = (signature.params.iter()).any(|(_, ty)| matches!(ty, Type::Pointer(_)));
    let returns = |mode| {
        (signature.results.iter()).any(|ty| matches!(ty, Type::Pointer(it) if it.mode == mode))
    };
    let allocates = takes_pointers || returns(Mode::Owned);
    if lowered != *actual {
        Err((
            format!("the signature stands for `fn{lowered}`, but {title} is `fn{actual}`"),
            "a slice or a string is an address and a length; a C string or a reference is an address alone",
        ))
    } else if returns(Mode::Mutable) {
        Err((
            "a result cannot be `&mut`, because it is a copy".into(),
            "use `&`, or return the address as a number",
        ))
    } else if roles.memory.is_none() && (allocates || returns(Mode::Shared)) {
        Err((
            "the signature needs a memory, but the module neither exports nor imports one".into(),
            "use numbers only, or build the module so that it exports its memory",
        ))
    } else if roles.allocator.is_none() && allocates {
        Err((
            "the signature needs an allocator, but the module exports neither `malloc` and `free` nor `cabi_realloc`".into(),
            "name its own: `allocator = { alloc = \"NAME\", free = \"NAME\" }`; without `free`, nothing is freed",
        ))
    } else {
        Ok(signature)
    }
}

fn parse(text: &str) -> Result<Signature> {
    let is_sign = |c: &char| c.is_ascii_punctuation() && !"_:,;>])".contains(*c);
    if text.chars().filter(is_sign).count() > MOST_SIGNS {
        return Err(("the signature is too long".into(), "use fewer pointers"));
    }
    let unclosed = "the signature has a bracket or a quote without its partner";
    within(text.parse().or(Err((unclosed.into(), FORM)))?, |input| {
        expect::<Token![fn]>(input, "`fn`")?;
        let list = expect::<Group>(input, "`(`")?;
        if list.delimiter() != Delimiter::Parenthesis {
            return Err(unexpected("`(`", list, FORM));
        }
        let params = within(list.stream(), params)?;
        let results = match input.parse::<Token![->]>().map(|_| expect(input, "a type")) {
            Err(_) => Vec::new(),
            Ok(result) => match result? {
                syn::Type::Tuple(tuple) => tuple.elems.iter().map(ty).collect::<Result<_>>()?,
                syn::Type::Paren(one) => vec![ty(&one.elem)?],
                one => vec![ty(&one)?],
            },
        };
        match input.is_empty() {
            true => Ok(Signature { params, results }),
            false => Err(unexpected("nothing more", rest(input), FORM)),
        }
    })
}

fn params(input: ParseStream) -> Result<Vec<(String, Type)>> {
    let (mut params, mut seen) = (Vec::new(), HashSet::new());
    while !input.is_empty() {
        let start = input.fork();
        let name = Ident::parse_any(input).map_or(String::new(), |name| name.to_string());
        if names::snake_case(&name) != name.trim_end_matches('_') || names::is_keyword(&name) {
            let help = "name every parameter, in snake_case and with no keyword";
            return Err(unexpected("a parameter's name", rest(&start), help));
        }
        if !seen.insert(name.clone()) {
            return Err((format!("two parameters are called `{name}`"), "rename one"));
        }
        expect::<Token![:]>(input, "`:`")?;
        params.push((name, ty(&expect(input, "a type")?)?));
        if !input.is_empty() {
            expect::<Token![,]>(input, "`,` or `)`")?;
        }
    }
    Ok(params)
}

/// Runs one of our parsers, whose errors say more than `syn`'s.
fn within<T>(tokens: TokenStream, parser: fn(ParseStream) -> Result<T>) -> Result<T> {
    let all = |input: ParseStream| Ok((parser(input), input.parse::<TokenStream>()?));
    let parsed = all.parse2(tokens);
    (parsed.map_err(|error| (format!("cannot read the signature: {error}"), FORM))?).0
}

fn expect<T: Parse>(input: ParseStream, wanted: &str) -> Result<T> {
    let start = input.fork();
    (input.parse()).map_err(|_| unexpected(wanted, rest(&start), FORM))
}

fn rest(input: ParseStream) -> TokenStream {
    input.cursor().token_stream()
}

fn unexpected(wanted: &str, found: impl ToTokens, help: &'static str) -> (String, &'static str) {
    let found = match found.into_token_stream().into_iter().next() {
        Some(proc_macro2::TokenTree::Group(group)) => quoted(&group.to_string()[..1]),
        Some(token) => quoted(&token.to_string()),
        None => "its end".to_owned(),
    };
    let message = format!("expected {wanted} in the signature, but found {found}");
    (message, help)
}

fn is(ty: &syn::Type, name: &str) -> bool {
    matches!(ty, syn::Type::Path(ty) if ty.qself.is_none() && ty.path.is_ident(name))
}

/// The `T` in `name<T>`.
fn argument<'a>(ty: &'a syn::Type, name: &str) -> Option<&'a syn::Type> {
    let syn::Type::Path(ty) = ty else { return None };
    let segment = ty.path.segments.first().filter(|it| it.ident == name)?;
    match &segment.arguments {
        PathArguments::AngleBracketed(list) => match Vec::from_iter(&list.args)[..] {
            [GenericArgument::Type(argument)] if ty.path.segments.len() == 1 => Some(argument),
            _ => None,
        },
        _ => None,
    }
}

fn ty(ty: &syn::Type) -> Result<Type> {
    match argument(ty, "Option") {
        Some(inner) => pointer(inner, true),
        None if is(ty, "bool") => Ok(Type::Bool),
        None if is(ty, "usize") => Ok(Type::Size),
        None => number(ty).map(Type::Number).or_else(|_| pointer(ty, false)),
    }
}

fn pointer(ty: &syn::Type, optional: bool) -> Result<Type> {
    let (mode, target) = match (ty, argument(ty, "Vec")) {
        (syn::Type::Reference(reference), _) => borrowed(reference)?,
        (_, Some(item)) => (Mode::Owned, Target::Slice(plain(item)?)),
        _ if is(ty, "String") => (Mode::Owned, Target::Str),
        _ if is(ty, "CString") => (Mode::Owned, Target::CStr),
        _ => return Err(unexpected("a supported type", ty, TYPES)),
    };
    Ok(Type::Pointer(Pointer {
        target,
        mode,
        optional,
    }))
}

fn borrowed(reference: &syn::TypeReference) -> Result<(Mode, Target)> {
    let mode = (reference.mutability.as_ref()).map_or(Mode::Shared, |_| Mode::Mutable);
    match &*reference.elem {
        _ if reference.lifetime.is_some() => {
            Err(("the signature has a lifetime".into(), "remove it"))
        }
        ty if mode == Mode::Shared && is(ty, "str") => Ok((mode, Target::Str)),
        ty if mode == Mode::Shared && is(ty, "CStr") => Ok((mode, Target::CStr)),
        syn::Type::Slice(slice) => Ok((mode, Target::Slice(plain(&slice.elem)?))),
        ty => Ok((mode, Target::Value(plain(ty)?))),
    }
}

fn plain(ty: &syn::Type) -> Result<Plain> {
    let syn::Type::Array(array) = ty else {
        return number(ty).map(Plain::Number);
    };
    let length = array.len.to_token_stream().to_string().parse();
    let length =
        length.map_err(|_| unexpected("a length", &array.len, "give a number from 1 to 65535"));
    Ok(Plain::Array(number(&array.elem)?, length?))
}

fn number(ty: &syn::Type) -> Result<Number> {
    let found = Number::all().find(|number| is(ty, &number.to_string()));
    found.ok_or_else(|| unexpected("a type such as `u8`", ty, TYPES))
}
