//! `Object`, `Reflect`, `JSON`, functions and errors.

use super::{Args, Native, class, function, namespace, wrong_receiver};
use crate::error::{Completion, unsupported};
use crate::realm::Js;
use crate::value::Value;

pub static GLOBALS: &[Native] = &[
    class("Object", |js, _, _| js.object(&[]), OBJECT_STATICS),
    namespace("Reflect", REFLECT),
    namespace("JSON", JSON),
    error_class("Error", |js, _, args| error(js, "Error", args)),
    error_class("TypeError", |js, _, args| error(js, "TypeError", args)),
    error_class("RangeError", |js, _, args| error(js, "RangeError", args)),
    error_class("SyntaxError", |js, _, args| error(js, "SyntaxError", args)),
    error_class("ReferenceError", |js, _, args| {
        error(js, "ReferenceError", args)
    }),
    class("ImageData", image_data, &[]),
];

static OBJECT_STATICS: &[Native] = &[
    function("keys", keys),
    function("getOwnPropertyNames", keys),
    function("values", |js, _, args| list(js, args, |_, _, it| Ok(it))),
    function("entries", |js, _, args| {
        list(js, args, |js, name, value| {
            let name = js.string(name)?;
            js.array([name, value])
        })
    }),
    function("fromEntries", |js, _, args| {
        let object = js.object(&[])?;
        for entry in js.items(args.at(0))? {
            js.set(object, js.item(entry, 0)?, js.item(entry, 1)?)?;
        }
        Ok(object)
    }),
    function("assign", |js, _, args| {
        for &source in args.from(1) {
            for (name, value) in js.entries(source)? {
                js.set_property(args.at(0), &name, value)?;
            }
        }
        Ok(args.at(0))
    }),
    function("is", |js, _, args| {
        Ok(Value::Bool(match (args.at(0), args.at(1)) {
            (Value::Number(a), Value::Number(b)) if a == 0.0 => a.to_bits() == b.to_bits(),
            (a, b) => js.key(a) == js.key(b),
        }))
    }),
    function("hasOwn", |js, _, args| {
        js.has_own(args.at(0), args.at(1)).map(Value::Bool)
    }),
];

pub static OBJECT: &[Native] = &[
    function("toString", |js, this, args| {
        let text = match (this, args.given(0)) {
            (Value::Number(_) | Value::BigInt(_), Some(radix)) if js.to_number(radix)? != 10.0 => {
                unsupported("a radix other than 10")?
            }
            _ => js.to_text(this)?,
        };
        js.string(text)
    }),
    function("hasOwnProperty", |js, this, args| {
        js.has_own(this, args.at(0)).map(Value::Bool)
    }),
];

pub static FUNCTION: &[Native] = &[function("call", |js, this, args| match this {
    // Each `call.call` would be one more frame on our stack.
    Value::Native(it) if it.name == "call" => wrong_receiver(js),
    _ => js.call(this, args.at(0), args.from(1)),
})];

static REFLECT: &[Native] = &[
    function("get", |js, _, args| {
        let target = target(js, args)?;
        js.get(target, args.at(1))
    }),
    function("set", |js, _, args| {
        let target = target(js, args)?;
        js.set(target, args.at(1), args.at(2))?;
        Ok(Value::Bool(true))
    }),
    function("has", |js, _, args| {
        js.has(args.at(0), args.at(1)).map(Value::Bool)
    }),
    function("deleteProperty", |js, _, args| {
        js.delete(args.at(0), args.at(1))
    }),
    function("ownKeys", keys),
];

static JSON: &[Native] = &[
    function("parse", |js, _, args| {
        let text = js.to_text(args.at(0))?;
        js.parse_json(&text, false)
    }),
    function("stringify", |js, _, args| {
        if !args.from(1).iter().all(|it| it.is_nullish()) {
            return unsupported("`JSON.stringify` with a replacer or indentation");
        }
        let text = js.stringify(args.at(0))?;
        text.map_or(Ok(Value::Undefined), |text| js.string(text))
    }),
];

const fn error_class(name: &'static str, body: super::Body) -> Native {
    class(name, body, &[]).with_call(body)
}

fn error(js: &mut Js, class: &'static str, args: Args) -> Completion {
    let message = js.to_text(args.given(0).unwrap_or(Value::literal("")))?;
    js.error(class, &message)
}

fn target(js: &mut Js, args: Args) -> Completion {
    match args.at(0) {
        target @ (Value::Object(_) | Value::Native(_)) => Ok(target),
        _ => js.throw("TypeError", "Reflect was called on what is no object"),
    }
}

fn keys(js: &mut Js, _: Value, args: Args) -> Completion {
    list(js, args, |js, name, _| js.string(name))
}

fn list(js: &mut Js, args: Args, item: fn(&mut Js, String, Value) -> Completion) -> Completion {
    if args.at(0).is_nullish() {
        return js.throw("TypeError", "Cannot convert undefined or null to object");
    }
    let entries = js.entries(args.at(0))?.into_iter();
    let items = entries.map(|(name, value)| item(js, name, value));
    let items = items.collect::<Completion<Vec<_>>>()?;
    js.array(items)
}

/// Only browsers have it, but it is plain data, and image codecs return one.
fn image_data(js: &mut Js, _: Value, args: Args) -> Completion {
    let (data, width) = (args.at(0), args.at(1));
    let Some(len) = js.length(data) else {
        return unsupported("an `ImageData` without its pixels");
    };
    let height = match args.given(2) {
        Some(height) => height,
        None => Value::count(len / 4 / js.size(width)?.max(1)),
    };
    let properties = [("data", data), ("width", width), ("height", height)];
    js.object_of("ImageData", &properties)
}
