//! The part of JavaScript's standard library that glue uses. `vocabulary.rs` lists it for the tool.

mod arrays;
mod collections;
mod objects;
mod primitives;
mod world;

use crate::bytes::Element;
use crate::error::Completion;
use crate::realm::Js;
use crate::value::{Cell, Text, Value};

/// The second parameter is `this`, or the constructor itself for `new`.
type Body = fn(&mut Js, Value, Args) -> Completion;

#[derive(Debug)]
pub struct Native {
    pub(crate) name: &'static str,
    pub(crate) call: Option<Body>,
    pub(crate) new: Option<Body>,
    pub(crate) members: &'static [Native],
}

impl Native {
    pub(crate) fn is_function(&self) -> bool {
        self.call.is_some() || self.new.is_some()
    }

    const fn with_call(mut self, call: Body) -> Self {
        self.call = Some(call);
        self
    }
}

const fn namespace(name: &'static str, members: &'static [Native]) -> Native {
    Native {
        name,
        call: None,
        new: None,
        members,
    }
}

const fn function(name: &'static str, call: Body) -> Native {
    namespace(name, &[]).with_call(call)
}

const fn class(name: &'static str, new: Body, members: &'static [Native]) -> Native {
    Native {
        new: Some(new),
        ..namespace(name, members)
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Args<'a>(pub &'a [Value]);

impl<'a> Args<'a> {
    fn at(self, place: usize) -> Value {
        self.0.get(place).copied().unwrap_or(Value::Undefined)
    }

    /// `None` if it is left out or undefined.
    fn given(self, place: usize) -> Option<Value> {
        Some(self.at(place)).filter(|it| !matches!(it, Value::Undefined))
    }

    fn from(self, place: usize) -> &'a [Value] {
        self.0.get(place..).unwrap_or_default()
    }
}

pub(crate) static GLOBALS: [&[Native]; 5] = [
    objects::GLOBALS,
    arrays::GLOBALS,
    collections::GLOBALS,
    primitives::GLOBALS,
    world::GLOBALS,
];

/// By the name of their class.
pub(crate) static METHODS: [(&str, &[Native]); 11] = [
    ("Object", objects::OBJECT),
    ("Function", objects::FUNCTION),
    ("Array", arrays::ARRAY),
    ("TypedArray", arrays::TYPED_ARRAY),
    ("ArrayBuffer", arrays::BUFFER),
    ("DataView", arrays::DATA_VIEW),
    ("Map", collections::MAP),
    ("Set", collections::SET),
    ("Iterator", collections::ITERATOR),
    ("String", primitives::STRING),
    ("Date", world::DATE),
];

fn find(natives: &'static [Native], name: &str) -> Option<Value> {
    natives.iter().find(|it| it.name == name).map(Value::Native)
}

fn method(class: &str, name: &str) -> Option<Value> {
    let class = match Element::named(class) {
        None | Some(Element::DataView) => class,
        Some(_) => "TypedArray",
    };
    find(METHODS.iter().find(|it| it.0 == class)?.1, name)
}

/// What `object` has of this name from the library.
pub(crate) fn member(js: &Js, object: Value, name: &str) -> Value {
    let class = js.class_of(object);
    let own = match (object, name) {
        (Value::Native(it), "name") if it.is_function() => Some(Value::literal(it.name)),
        (Value::Native(it), "iterator" | "asyncIterator") if it.name == "Symbol" => {
            Some(Value::Symbol(Text::Literal(match name {
                "iterator" => "Symbol.iterator",
                _ => "Symbol.asyncIterator",
            })))
        }
        (Value::Native(it), _) => find(it.members, name),
        (_, "constructor") => GLOBALS.iter().find_map(|it| find(it, class)),
        _ => None,
    };
    let inherited = || method(class, name).or_else(|| method("Object", name));
    own.or_else(inherited).unwrap_or(Value::Undefined)
}

/// `object[Symbol.iterator]`.
pub(crate) fn iterator_of(js: &Js, object: Value) -> Value {
    static ITERATE: Native = function("[Symbol.iterator]", collections::iterate);
    let is_collection = matches!(
        js.cell(object),
        Cell::Map(_) | Cell::Set(_) | Cell::Iterator(_)
    );
    match is_collection || js.length(object).is_some() || matches!(object, Value::String(_)) {
        true => Value::Native(&ITERATE),
        false => Value::Undefined,
    }
}

/// The part that `slice(start, end)` takes of `len` items.
fn range(js: &mut Js, args: Args, len: usize) -> Completion<std::ops::Range<usize>> {
    let mut bound = |place, default| match args.given(place) {
        None => Ok(default),
        Some(value) => js.to_number(value).map(|it| match it.trunc() {
            back @ ..0.0 => len.saturating_sub(-back as usize),
            forth => len.min(forth as usize),
        }),
    };
    let start = bound(0, 0)?;
    Ok(start..bound(1, len)?.max(start))
}

fn wrong_receiver<T>(js: &mut Js) -> Completion<T> {
    js.throw("TypeError", "A method was called on another type's value")
}
