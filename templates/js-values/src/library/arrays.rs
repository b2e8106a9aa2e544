//! Arrays, typed arrays and their buffers.

use super::collections::{iterate, iterator};
use super::{Args, Native, class, function, namespace, range, wrong_receiver};
use crate::bytes::{Element, View};
use crate::error::{Completion, unsupported};
use crate::realm::Js;
use crate::value::{Cell, Value};

pub static GLOBALS: &[Native] = &[
    class("Array", new_array, ARRAY_STATICS),
    class("ArrayBuffer", new_buffer, &[function("isView", is_view)]),
    class("DataView", new_view, &[]),
    typed("Uint8Array"),
    typed("Uint8ClampedArray"),
    typed("Int8Array"),
    typed("Uint16Array"),
    typed("Int16Array"),
    typed("Uint32Array"),
    typed("Int32Array"),
    typed("BigUint64Array"),
    typed("BigInt64Array"),
    typed("Float32Array"),
    typed("Float64Array"),
];

const fn typed(name: &'static str) -> Native {
    static STATICS: &[Native] = &[namespace("prototype", TYPED_ARRAY)];
    class(name, new_view, STATICS)
}

static ARRAY_STATICS: &[Native] = &[
    function("isArray", |js, _, args| {
        Ok(Value::Bool(matches!(js.cell(args.at(0)), Cell::Array(_))))
    }),
    function("of", |js, _, args| js.array(args.0)),
    function("from", |js, _, args| {
        if args.given(1).is_some() || js.class_of(args.at(0)) == "Object" {
            return unsupported("`Array.from` with a function, or of what is not iterable");
        }
        let items = js.items(args.at(0))?;
        js.array(items)
    }),
];

pub static ARRAY: &[Native] = &[
    function("push", |js, this, args| {
        let len = length(js, this)?;
        for (place, &item) in args.0.iter().enumerate() {
            js.set_item(this, len + place, item)?;
        }
        Ok(Value::count(len + args.0.len()))
    }),
    function("pop", |js, this, _| {
        let rest = length(js, this)?.saturating_sub(1);
        let last = js.item(this, rest)?;
        js.resize(this, rest).map(|()| last)
    }),
    function("slice", |js, this, args| {
        let len = length(js, this)?;
        let items = range(js, args, len)?.map(|index| js.item(this, index));
        let items = items.collect::<Completion<Vec<_>>>()?;
        js.array(items)
    }),
    function("at", at),
    function("includes", |js, this, args| {
        let (items, wanted) = (js.items(this)?, js.key(args.at(0)));
        let mut rest = items[range(js, Args(args.from(1)), items.len())?].iter();
        Ok(Value::Bool(rest.any(|&it| js.key(it) == wanted)))
    }),
    function("indexOf", |js, this, args| {
        let items = js.items(this)?;
        let mut places = range(js, Args(args.from(1)), items.len())?;
        let place = places.find(|&it| js.strictly_equal(items[it], args.at(0)));
        Ok(place.map_or(Value::Number(-1.0), Value::count))
    }),
    function("values", iterate),
    function("keys", |js, this, _| {
        let len = js.items(this)?.len();
        iterator(js, (0..len).map(Value::count).collect())
    }),
];

pub static TYPED_ARRAY: &[Native] = &[
    function("set", |js, this, args| {
        let view = view_of(js, this)?;
        let at = js.size(args.at(1))? * view.element.size();
        let bytes = js.bytes_as(view.element, args.at(0))?;
        match at + bytes.len() <= view.bytes() {
            true => js.write(view, at, &bytes).map(|()| Value::Undefined),
            false => js.throw("RangeError", "offset is out of bounds"),
        }
    }),
    function("subarray", |js, this, args| {
        let part = part(js, this, args)?;
        js.create(Cell::View(part))
    }),
    function("slice", |js, this, args| {
        let part = part(js, this, args)?;
        js.typed_array(part.element, js.copy_of(part)?)
    }),
    function("fill", |js, this, args| {
        let part = part(js, this, Args(args.from(1)))?;
        let item = part.element.encode(js, args.at(0))?;
        js.check_room(part.bytes())?;
        js.write(part, 0, &item[..part.element.size()].repeat(part.len))?;
        Ok(this)
    }),
    function("at", at),
    function("values", iterate),
];

pub static BUFFER: &[Native] = &[function("slice", |js, this, args| {
    let part = part(js, this, args)?;
    js.create(Cell::Buffer(js.copy_of(part)?))
})];

macro_rules! accessors {
    ($($get:literal $set:literal $element:ident)*) => {
        &[$(
            function($get, |js, this, args| get(js, this, args, Element::$element)),
            function($set, |js, this, args| set(js, this, args, Element::$element)),
        )*]
    };
}

pub static DATA_VIEW: &[Native] = accessors! {
    "getUint8" "setUint8" Uint8Array
    "getInt8" "setInt8" Int8Array
    "getUint16" "setUint16" Uint16Array
    "getInt16" "setInt16" Int16Array
    "getUint32" "setUint32" Uint32Array
    "getInt32" "setInt32" Int32Array
    "getBigUint64" "setBigUint64" BigUint64Array
    "getBigInt64" "setBigInt64" BigInt64Array
    "getFloat32" "setFloat32" Float32Array
    "getFloat64" "setFloat64" Float64Array
};

fn length(js: &mut Js, list: Value) -> Completion<usize> {
    js.length(list).map_or_else(|| wrong_receiver(js), Ok)
}

pub fn view_of(js: &mut Js, value: Value) -> Completion<View> {
    js.as_view(value).map_or_else(|| wrong_receiver(js), Ok)
}

fn part(js: &mut Js, this: Value, args: Args) -> Completion<View> {
    let view = view_of(js, this)?;
    let range = range(js, args, view.len)?;
    Ok(View {
        offset: view.offset + range.start * view.element.size(),
        len: range.len(),
        ..view
    })
}

fn at(js: &mut Js, this: Value, args: Args) -> Completion {
    let len = length(js, this)?;
    let index = match js.to_number(args.at(0))?.trunc() {
        back @ ..0.0 => len.checked_sub(-back as usize),
        forth => Some(forth as usize),
    };
    js.item(this, index.unwrap_or(len))
}

fn is_view(js: &mut Js, _: Value, args: Args) -> Completion {
    Ok(Value::Bool(matches!(js.cell(args.at(0)), Cell::View(_))))
}

fn new_array(js: &mut Js, _: Value, args: Args) -> Completion {
    let &[len @ Value::Number(_)] = args.0 else {
        return js.array(args.0);
    };
    let (array, len) = (js.array([])?, js.size(len)?);
    js.resize(array, len).map(|()| array)
}

fn zeros(js: &mut Js, count: Value, size: usize) -> Completion<Vec<u8>> {
    let len = js.size(count)? * size;
    js.check_room(len).map(|()| vec![0; len])
}

fn new_buffer(js: &mut Js, _: Value, args: Args) -> Completion {
    let bytes = zeros(js, args.at(0), 1)?;
    js.create(Cell::Buffer(bytes))
}

fn new_view(js: &mut Js, class: Value, args: Args) -> Completion {
    let Value::Native(class) = class else {
        return wrong_receiver(js);
    };
    let element = Element::named(class.name).expect("only their constructors come here");
    let (source, size) = (args.at(0), element.size());
    let Some(room) = js.buffer_len(source) else {
        let bytes = match source {
            _ if element == Element::DataView => wrong_receiver(js)?,
            Value::Object(_) => js.bytes_as(element, source)?,
            _ => zeros(js, source, size)?,
        };
        return js.typed_array(element, bytes);
    };
    let offset = js.size(args.at(1))?;
    let bytes = match args.given(2) {
        Some(len) => js.size(len)? * size,
        None => room.saturating_sub(offset),
    };
    match (offset | bytes) % size {
        0 => js.view(element, source, offset, bytes / size),
        _ => js.throw("RangeError", "The view is not aligned"),
    }
}

fn place(js: &mut Js, this: Value, args: Args, size: usize) -> Completion<(View, usize)> {
    let (view, at) = (view_of(js, this)?, js.size(args.at(0))?);
    match at + size <= view.bytes() {
        true => Ok((view, at)),
        false => js.throw("RangeError", "Offset is outside the bounds of the DataView"),
    }
}

fn get(js: &mut Js, this: Value, args: Args, element: Element) -> Completion {
    let (view, at) = place(js, this, args, element.size())?;
    let mut bytes = [0; 8];
    js.read(view, at, &mut bytes[..element.size()])?;
    if !js.truthy(args.at(1)) {
        bytes[..element.size()].reverse();
    }
    Ok(element.decode(bytes))
}

fn set(js: &mut Js, this: Value, args: Args, element: Element) -> Completion {
    let (view, at) = place(js, this, args, element.size())?;
    let bytes = &mut element.encode(js, args.at(1))?[..element.size()];
    if !js.truthy(args.at(2)) {
        bytes.reverse();
    }
    js.write(view, at, bytes).map(|()| Value::Undefined)
}
