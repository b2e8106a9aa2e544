//! Maps, sets and iterators. An iterator gives what its collection held when it was made.

use indexmap::IndexMap;

use super::{Args, Native, class, function, wrong_receiver};
use crate::error::Completion;
use crate::realm::Js;
use crate::value::{Cell, Key, Value};

pub static GLOBALS: &[Native] = &[class("Map", new_map, &[]), class("Set", new_set, &[])];

pub static MAP: &[Native] = &[
    function("get", |js, this, args| {
        let key = js.key(args.at(0));
        let entry = entries(js, this)?.get(&key);
        Ok(entry.map_or(Value::Undefined, |it| it.1))
    }),
    function("set", |js, this, args| {
        insert(js, this, args.at(0), args.at(1))
    }),
    function("has", has),
    function("delete", delete),
    function("entries", iterate),
    function("keys", |js, this, _| column(js, this, |it| it.0)),
    function("values", |js, this, _| column(js, this, |it| it.1)),
];

pub static SET: &[Native] = &[
    function("add", |js, this, args| {
        insert(js, this, args.at(0), args.at(0))
    }),
    function("has", has),
    function("delete", delete),
    function("keys", iterate),
    function("values", iterate),
];

pub static ITERATOR: &[Native] = &[function("next", |js, this, _| {
    let Some(Cell::Iterator(rest)) = js.cell_mut(this) else {
        return wrong_receiver(js);
    };
    let next = rest.pop();
    if rest.capacity() > 4 * rest.len() {
        rest.shrink_to(2 * rest.len());
    }
    let (value, done) = (next.unwrap_or(Value::Undefined), next.is_none());
    js.object(&[("value", value), ("done", Value::Bool(done))])
})];

pub fn iterator(js: &mut Js, mut items: Vec<Value>) -> Completion {
    items.reverse();
    js.create(Cell::Iterator(items))
}

pub fn iterate(js: &mut Js, this: Value, _: Args) -> Completion {
    if let Cell::Iterator(_) = js.cell(this) {
        return Ok(this);
    }
    let items = js.items(this)?;
    iterator(js, items)
}

fn entries<'a>(js: &'a mut Js, this: Value) -> Completion<&'a mut IndexMap<Key, (Value, Value)>> {
    if !matches!(js.cell(this), Cell::Map(_) | Cell::Set(_)) {
        return wrong_receiver(js);
    }
    match js.cell_mut(this) {
        Some(Cell::Map(entries) | Cell::Set(entries)) => Ok(entries),
        _ => unreachable!("it was one just now"),
    }
}

fn insert(js: &mut Js, this: Value, key: Value, value: Value) -> Completion {
    let compared = js.key(key);
    js.spend(compared.bytes())?;
    entries(js, this)?.insert(compared, (key, value));
    Ok(this)
}

fn has(js: &mut Js, this: Value, args: Args) -> Completion {
    let key = js.key(args.at(0));
    Ok(Value::Bool(entries(js, this)?.contains_key(&key)))
}

fn delete(js: &mut Js, this: Value, args: Args) -> Completion {
    let key = js.key(args.at(0));
    let entries = entries(js, this)?;
    let removed = entries.shift_remove(&key);
    entries.shrink_to(2 * entries.len());
    Ok(Value::Bool(removed.is_some()))
}

fn column(js: &mut Js, this: Value, pick: fn(&(Value, Value)) -> Value) -> Completion {
    let items = entries(js, this)?.values().map(pick).collect();
    iterator(js, items)
}

fn first_items(js: &mut Js, args: Args) -> Completion<Vec<Value>> {
    match args.at(0).is_nullish() {
        true => Ok(Vec::new()),
        false => js.items(args.at(0)),
    }
}

fn new_map(js: &mut Js, _: Value, args: Args) -> Completion {
    let map = js.create(Cell::Map(Box::default()))?;
    for entry in first_items(js, args)? {
        insert(js, map, js.item(entry, 0)?, js.item(entry, 1)?)?;
    }
    Ok(map)
}

fn new_set(js: &mut Js, _: Value, args: Args) -> Completion {
    let set = js.create(Cell::Set(Box::default()))?;
    for item in first_items(js, args)? {
        insert(js, set, item, item)?;
    }
    Ok(set)
}
