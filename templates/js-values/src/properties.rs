//! Reading, writing and calling what objects have.

use crate::bytes::Element;
use crate::error::{Completion, unsupported};
use crate::library::{self, Args};
use crate::realm::Js;
use crate::value::{Cell, ENTRY_BYTES, ITEM_BYTES, Value};

/// The index that a property's name spells, if it does.
fn index_in(name: &str) -> Option<usize> {
    let is_plain = name == "0" || name.starts_with(|first| matches!(first, '1'..='9'));
    let index = name.parse::<u32>().ok().filter(|_| is_plain);
    index.map(|it| it as usize)
}

impl Js<'_> {
    /// The name of its constructor.
    pub(crate) fn class_of(&self, value: Value) -> &'static str {
        match (value, self.cell(value)) {
            (Value::String(_), _) => "String",
            (Value::Number(_), _) => "Number",
            (Value::BigInt(_), _) => "BigInt",
            (Value::Native(it), _) if it.is_function() => "Function",
            (Value::Native(it), _) => it.name,
            (_, Cell::Object(class, _)) => class,
            (_, Cell::Array(_)) => "Array",
            (_, Cell::Map(_)) => "Map",
            (_, Cell::Set(_)) => "Set",
            (_, Cell::Iterator(_)) => "Iterator",
            (_, Cell::Date(_)) => "Date",
            (_, Cell::Buffer(_) | Cell::MemoryBuffer) => "ArrayBuffer",
            (_, Cell::Memory) => "Memory",
            (_, Cell::View(view)) => view.element.name(),
            _ => "Object",
        }
    }

    pub fn is_instance(&mut self, value: Value, constructor: Value) -> Completion<bool> {
        let Value::Native(constructor) = constructor else {
            return self.throw("TypeError", "The right side of 'instanceof' is no class");
        };
        let is_object = matches!(value, Value::Object(_) | Value::Native(_));
        Ok(match constructor.name {
            "Object" => is_object,
            "Error" => self.is_error(value),
            name => is_object && self.class_of(value) == name,
        })
    }

    /// Of an array or a typed array.
    pub fn length(&self, value: Value) -> Option<usize> {
        match self.cell(value) {
            Cell::Array(items) => Some(items.len()),
            Cell::View(view) if view.element != Element::DataView => Some(view.len),
            _ => None,
        }
    }

    pub fn item(&self, list: Value, index: usize) -> Completion {
        Ok(match self.cell(list) {
            Cell::Array(items) if index < items.len() => items[index],
            &Cell::View(view) if index < view.len => {
                let (mut bytes, size) = ([0; 8], view.element.size());
                self.read(view, index * size, &mut bytes[..size])?;
                view.element.decode(bytes)
            }
            _ => Value::Undefined,
        })
    }

    /// What iterating over it gives.
    pub fn items(&mut self, value: Value) -> Completion<Vec<Value>> {
        if let Some(len) = self.length(value) {
            self.check_room(len * size_of::<Value>())?;
            return (0..len).map(|index| self.item(value, index)).collect();
        }
        if let Value::String(text) = value {
            let text = self.text(text).to_owned();
            return text.chars().map(|it| self.string(it.to_string())).collect();
        }
        match self.cell_mut(value) {
            Some(Cell::Iterator(items)) => Ok(items.drain(..).rev().collect()),
            Some(Cell::Set(entries)) => Ok(entries.values().map(|it| it.0).collect()),
            Some(Cell::Map(entries)) => {
                let pairs = Vec::from_iter(entries.values().map(|it| [it.0, it.1]));
                pairs.into_iter().map(|pair| self.array(pair)).collect()
            }
            _ => self.throw("TypeError", "The value is not iterable"),
        }
    }

    /// Its own enumerable properties, in JavaScript's order.
    pub fn entries(&self, value: Value) -> Completion<Vec<(String, Value)>> {
        let Cell::Object(_, properties) = self.cell(value) else {
            let len = self.length(value).unwrap_or(0);
            self.check_room(len * ENTRY_BYTES)?;
            let entry = |index: usize| Ok((index.to_string(), self.item(value, index)?));
            return (0..len).map(entry).collect();
        };
        let is_hidden = |name: &str| name == "message" && self.is_error(value);
        let shown = properties.iter().filter(|it| !is_hidden(it.0));
        let mut entries = Vec::from_iter(shown.map(|(name, value)| (name.to_string(), *value)));
        entries.sort_by_key(|it| index_in(&it.0).unwrap_or(usize::MAX));
        Ok(entries)
    }

    pub fn get(&mut self, object: Value, key: Value) -> Completion {
        match key {
            _ if object.is_nullish() => {
                let (object, key) = (self.to_text(object)?, self.to_text(key)?);
                let message = format!("Cannot read properties of {object} (reading '{key}')");
                self.throw("TypeError", &message)
            }
            Value::Number(it) if it == it as u32 as f64 && self.length(object).is_some() => {
                self.item(object, it as usize)
            }
            Value::Symbol(it) if self.text(it) == "Symbol.iterator" => {
                Ok(library::iterator_of(self, object))
            }
            Value::Symbol(_) => Ok(Value::Undefined),
            Value::String(crate::value::Text::Literal(name)) => self.property(object, name),
            _ => self.property(object, &self.to_text(key)?),
        }
    }

    /// `undefined` if it has none of that name.
    pub fn property(&mut self, object: Value, name: &str) -> Completion {
        let view = self.as_view(object);
        let count = match (self.cell(object), name) {
            (Cell::Object(_, all), _) if all.contains_key(name) => return Ok(all[name]),
            (Cell::Object(class, _), "name") if self.is_error(object) => {
                return Ok(Value::literal(class));
            }
            (_, "stack") if self.is_error(object) => return self.string(self.to_text(object)?),
            (Cell::Memory, "buffer") => return self.memory_buffer(),
            (Cell::View(view), "buffer") => return Ok(Value::Object(view.buffer)),
            (Cell::View(view), "byteOffset") => Some(view.offset),
            (Cell::View(view), "BYTES_PER_ELEMENT") => Some(view.element.size()),
            (Cell::Map(entries) | Cell::Set(entries), "size") => Some(entries.len()),
            (_, "byteLength") => view.map(|view| view.bytes()),
            (_, "length") => match object {
                Value::String(text) => Some(self.text(text).encode_utf16().count()),
                _ => self.length(object),
            },
            _ => None,
        };
        match (count, index_in(name), object) {
            (Some(count), ..) => Ok(Value::count(count)),
            (_, Some(_), Value::String(_)) => unsupported("indexing a string"),
            (_, Some(index), _) => self.item(object, index),
            _ => Ok(library::member(self, object, name)),
        }
    }

    pub fn set(&mut self, object: Value, key: Value, value: Value) -> Completion<()> {
        match key {
            Value::Number(it) if it == it as u32 as f64 && self.length(object).is_some() => {
                self.set_item(object, it as usize, value)
            }
            Value::Symbol(_) => unsupported("a symbol as a property's name"),
            _ => self.set_property(object, &self.to_text(key)?, value),
        }
    }

    pub fn set_property(&mut self, object: Value, name: &str, value: Value) -> Completion<()> {
        match (self.cell(object), index_in(name)) {
            (Cell::Object(_, all), _) => {
                if !all.contains_key(name) {
                    self.spend(ENTRY_BYTES + name.len())?;
                }
                if let Some(Cell::Object(_, all)) = self.cell_mut(object) {
                    all.insert(name.into(), value);
                }
                Ok(())
            }
            (Cell::Array(_) | Cell::View(_), Some(index)) => self.set_item(object, index, value),
            (Cell::Array(_), _) if name == "length" => {
                let len = self.size(value)?;
                self.resize(object, len)
            }
            // Browsers and Node read it to shorten stack traces, of which there are none here.
            _ if name == "stackTraceLimit" && matches!(object, Value::Native(_)) => Ok(()),
            _ if matches!(object, Value::Object(_) | Value::Native(_)) => {
                unsupported(format_args!("new properties on {}", self.class_of(object)))
            }
            _ => self.throw("TypeError", "Cannot set a property of what is no object"),
        }
    }

    pub(crate) fn resize(&mut self, array: Value, len: usize) -> Completion<()> {
        self.spend(len.saturating_sub(self.length(array).unwrap_or(0)) * ITEM_BYTES)?;
        if let Some(Cell::Array(items)) = self.cell_mut(array) {
            items.resize(len, Value::Undefined);
            // Room that is no longer counted must not stay taken.
            if items.capacity() > 4 * len + 16 {
                items.shrink_to(2 * len);
            }
        }
        Ok(())
    }

    pub fn set_item(&mut self, list: Value, index: usize, value: Value) -> Completion<()> {
        if let &Cell::View(view) = self.cell(list) {
            let (bytes, size) = (view.element.encode(self, value)?, view.element.size());
            return match index < view.len {
                true => self.write(view, index * size, &bytes[..size]),
                false => Ok(()),
            };
        }
        self.resize(list, self.length(list).unwrap_or(0).max(index + 1))?;
        if let Some(Cell::Array(items)) = self.cell_mut(list) {
            items[index] = value;
        }
        Ok(())
    }

    pub(crate) fn has_own(&mut self, object: Value, key: Value) -> Completion<bool> {
        let name = self.to_text(key)?;
        Ok(match self.cell(object) {
            Cell::Object(_, all) => all.contains_key(name.as_str()),
            _ => index_in(&name).is_some_and(|index| Some(index) < self.length(object)),
        })
    }

    pub fn has(&mut self, object: Value, key: Value) -> Completion<bool> {
        if !matches!(object, Value::Object(_) | Value::Native(_)) {
            return self.throw("TypeError", "Cannot use 'in' on what is no object");
        }
        Ok(self.has_own(object, key)? || !matches!(self.get(object, key)?, Value::Undefined))
    }

    pub fn delete(&mut self, object: Value, key: Value) -> Completion {
        let name = self.to_text(key)?;
        match self.cell_mut(object) {
            Some(Cell::Object(_, all)) => {
                all.shift_remove(name.as_str());
                all.shrink_to(2 * all.len());
            }
            _ => unsupported("deleting from what is no plain object")?,
        }
        Ok(Value::Bool(true))
    }

    pub fn call(&mut self, function: Value, this: Value, args: &[Value]) -> Completion {
        match function {
            Value::Native(library::Native {
                call: Some(call), ..
            }) => call(self, this, Args(args)),
            _ => self.throw("TypeError", "The value is not a function"),
        }
    }

    pub fn call_method(&mut self, object: Value, name: &str, args: &[Value]) -> Completion {
        match (self.property(object, name)?, self.class_of(object)) {
            (method @ Value::Native(_), _) => self.call(method, object, args),
            (Value::Undefined, class) if class != "Object" => {
                unsupported(format_args!("the method {name:?} of {class}"))
            }
            _ => self.throw("TypeError", &format!("{name} is not a function")),
        }
    }

    pub fn construct(&mut self, class: Value, args: &[Value]) -> Completion {
        match class {
            Value::Native(library::Native { new: Some(new), .. }) => new(self, class, Args(args)),
            _ => self.throw("TypeError", "The value is not a constructor"),
        }
    }

    /// A global variable.
    pub fn global(&mut self, name: &str) -> Completion {
        let global = self.global_object()?;
        match self.property(global, name)? {
            Value::Undefined => self.throw("ReferenceError", &format!("{name} is not defined")),
            value => Ok(value),
        }
    }

    pub fn global_object(&mut self) -> Completion {
        if let Some(id) = self.realm.global {
            return Ok(Value::Object(id));
        }
        let natives = library::GLOBALS.iter().flat_map(|it| it.iter());
        let natives = Vec::from_iter(natives.map(|it| (it.name, Value::Native(it))));
        let global = self.object(&natives)?;
        for name in ["globalThis", "global", "self"] {
            self.set_property(global, name, global)?;
        }
        self.realm.global = global.id();
        Ok(global)
    }
}
