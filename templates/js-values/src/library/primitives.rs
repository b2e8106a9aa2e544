//! Numbers, strings and symbols.

use super::{Args, Native, function, namespace, range};
use crate::coerce::is_safe_integer;
use crate::error::{Completion, unsupported};
use crate::realm::Js;
use crate::value::Value;

pub static GLOBALS: &[Native] = &[
    namespace("Number", NUMBER_STATICS).with_call(|js, _, args| match args.0 {
        [] => Ok(Value::Number(0.0)),
        [Value::BigInt(it), ..] => Ok(Value::Number(*it as f64)),
        [value, ..] => js.to_number(*value).map(Value::Number),
    }),
    namespace("BigInt", BIGINT_STATICS).with_call(|js, _, args| match args.at(0) {
        Value::Number(it) if it.fract() != 0.0 => js.throw("RangeError", "Not an integer"),
        Value::Number(it) if it.abs() >= i128::MAX as f64 => unsupported("so large a BigInt"),
        Value::Number(it) => Ok(Value::BigInt(it as i128)),
        value => js.to_bigint(value).map(Value::BigInt),
    }),
    namespace("String", &[function("fromCodePoint", from_code_point)]).with_call(|js, _, args| {
        js.string(js.to_text(args.0.first().copied().unwrap_or(Value::literal("")))?)
    }),
    function("Boolean", |js, _, args| {
        Ok(Value::Bool(js.truthy(args.at(0))))
    }),
    namespace("Symbol", &[function("for", symbol)])
        .with_call(|_, _, _| unsupported("a unique symbol")),
];

static NUMBER_STATICS: &[Native] = &[
    function("isSafeInteger", |_, _, args| is(args, is_safe_integer)),
    function("isInteger", |_, _, args| is(args, |it| it.fract() == 0.0)),
    function("isFinite", |_, _, args| is(args, f64::is_finite)),
    function("isNaN", |_, _, args| is(args, f64::is_nan)),
];

static BIGINT_STATICS: &[Native] = &[
    function("asIntN", |js, _, args| {
        truncate(js, args, |it, spare| it << spare >> spare)
    }),
    function("asUintN", |js, _, args| {
        truncate(js, args, |it, spare| {
            ((it as u128) << spare >> spare) as i128
        })
    }),
];

pub static STRING: &[Native] = &[
    function("codePointAt", |js, this, args| {
        let (units, at) = (units(js, this)?, js.size(args.at(0))?);
        let next = char::decode_utf16(units.into_iter().skip(at)).next();
        let code =
            next.map(|it| it.map_or_else(|lone| lone.unpaired_surrogate().into(), u32::from));
        Ok(code.map_or(Value::Undefined, |code| Value::Number(code.into())))
    }),
    function("charCodeAt", |js, this, args| {
        let (units, at) = (units(js, this)?, js.size(args.at(0))?);
        Ok(Value::Number(
            units.get(at).map_or(f64::NAN, |&it| it.into()),
        ))
    }),
    function("slice", |js, this, args| {
        if let (Value::String(_), []) = (this, args.0) {
            return Ok(this);
        }
        let units = units(js, this)?;
        let range = range(js, args, units.len())?;
        js.string(String::from_utf16_lossy(&units[range]))
    }),
];

fn is(args: Args, test: fn(f64) -> bool) -> Completion {
    let passes = matches!(args.at(0), Value::Number(it) if test(it));
    Ok(Value::Bool(passes))
}

fn truncate(js: &mut Js, args: Args, cut: fn(i128, usize) -> i128) -> Completion {
    match js.size(args.at(0))? {
        bits @ 1..128 => Ok(Value::BigInt(cut(js.to_bigint(args.at(1))?, 128 - bits))),
        _ => unsupported("a BigInt of that width"),
    }
}

fn units(js: &Js, text: Value) -> Completion<Vec<u16>> {
    Ok(js.to_text(text)?.encode_utf16().collect())
}

fn from_code_point(js: &mut Js, _: Value, args: Args) -> Completion {
    let mut text = String::new();
    for &code in args.0 {
        match char::from_u32(js.size(code)? as u32) {
            Some(it) => text.push(it),
            None => return js.throw("RangeError", "Invalid code point"),
        }
    }
    js.string(text)
}

fn symbol(js: &mut Js, _: Value, args: Args) -> Completion {
    Ok(match js.string(js.to_text(args.at(0))?)? {
        Value::String(text) => Value::Symbol(text),
        other => other,
    })
}
