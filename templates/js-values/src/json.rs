//! Values as JSON, and as the text that wasm-bindgen's `Debug` shows.

use serde::de::{self, DeserializeSeed, MapAccess, SeqAccess};

use crate::coerce::{MAX_SAFE_INTEGER, number_text};
use crate::error::{Abrupt, Completion, deeper, unsupported};
use crate::realm::Js;
use crate::value::{Cell, Value};

impl Js<'_> {
    /// With `exact`, an integer that a number would round becomes a BigInt.
    pub(crate) fn parse_json(&mut self, text: &str, exact: bool) -> Completion {
        let (mut input, mut failure) = (serde_json::Deserializer::from_str(text), None);
        let builder = Builder {
            js: self,
            exact,
            failure: &mut failure,
        };
        let value = builder.deserialize(&mut input);
        match (value.and_then(|it| input.end().map(|()| it)), failure) {
            (Ok(value), _) => Ok(value),
            (_, Some(failure)) => Err(failure),
            (Err(error), None) => self.throw("SyntaxError", &error.to_string()),
        }
    }

    /// `None` for what JSON has no text for.
    pub(crate) fn stringify(&mut self, value: Value) -> Completion<Option<String>> {
        if self.is_left_out(value) {
            return Ok(None);
        }
        let mut text = String::new();
        self.write_json(value, &mut text, &mut 0, 0)?;
        Ok(Some(text))
    }

    fn is_left_out(&self, value: Value) -> bool {
        matches!(self.type_of(value), "undefined" | "symbol" | "function")
    }

    fn write_json(
        &mut self,
        value: Value,
        out: &mut String,
        spent: &mut usize,
        depth: usize,
    ) -> Completion<()> {
        let quoted = |text: &str| serde_json::to_string(text).expect("any text can be JSON");
        let piece = match (value, self.cell(value)) {
            (Value::Bool(it), _) => it.to_string(),
            (Value::Number(it), _) if it.is_finite() => number_text(it),
            (Value::String(it), _) => quoted(self.text(it)),
            (Value::BigInt(_), _) => {
                self.throw("TypeError", "Do not know how to serialize a BigInt")?
            }
            (_, Cell::Date(_)) => unsupported("a date as text")?,
            (_, Cell::Array(items)) => {
                out.push('[');
                for index in 0..items.len() {
                    out.extend((index > 0).then_some(','));
                    self.write_json(self.item(value, index)?, out, spent, deeper(depth)?)?;
                }
                "]".into()
            }
            (Value::Object(_), _) => {
                out.push('{');
                let mut entries = self.entries(value)?;
                self.visit(entries.iter().map(|it| it.0.len() + 8).sum(), spent)?;
                entries.retain(|it| !self.is_left_out(it.1));
                for (index, (name, value)) in entries.into_iter().enumerate() {
                    out.extend((index > 0).then_some(','));
                    *out += &(quoted(&name) + ":");
                    self.write_json(value, out, spent, deeper(depth)?)?;
                }
                "}".into()
            }
            _ => "null".into(),
        };
        self.visit(piece.len(), spent)?;
        *out += &piece;
        Ok(())
    }

    pub fn debug_text(&mut self, value: Value) -> Completion<String> {
        self.debug_at(value, &mut 0, 0)
    }

    fn debug_at(&mut self, value: Value, spent: &mut usize, depth: usize) -> Completion<String> {
        let text = match (value, self.class_of(value)) {
            (Value::String(it), _) => format!("\"{}\"", self.text(it)),
            (Value::Native(it), "Function") => format!("Function({})", it.name),
            (Value::Object(_), "Array") => {
                self.visit("[]".len(), spent)?;
                let mut parts = Vec::new();
                for index in 0..self.length(value).unwrap_or(0) {
                    parts.push(self.debug_at(self.item(value, index)?, spent, deeper(depth)?)?);
                }
                return Ok(format!("[{}]", parts.join(", ")));
            }
            (Value::Object(_), "Object") => {
                let mut json = String::new();
                match self.write_json(value, &mut json, spent, 0) {
                    Ok(()) => format!("Object({json})"),
                    Err(_) => "Object".into(),
                }
            }
            // The second is its `stack`.
            _ if self.is_error(value) => format!("{0}\n{0}", self.to_text(value)?),
            (Value::Object(_) | Value::Native(_) | Value::BigInt(_), class) => class.into(),
            _ => self.to_text(value)?,
        };
        self.visit(text.len(), spent).map(|()| text)
    }
}

/// With its feature `arbitrary_precision`, which any crate of the program may turn on, `serde_json`
/// gives a float as a map from this key to its text.
const NUMBER_KEY: &str = "$serde_json::private::Number";

fn has_arbitrary_precision() -> bool {
    serde_json::Number::from_u128(u128::MAX).is_some()
}

/// Makes values as they are read, so that the realm's limit holds all along.
struct Builder<'a, 'b> {
    js: &'a mut Js<'b>,
    exact: bool,
    failure: &'a mut Option<Abrupt>,
}

impl<'b> Builder<'_, 'b> {
    fn child(&mut self) -> Builder<'_, 'b> {
        Builder {
            js: self.js,
            exact: self.exact,
            failure: self.failure,
        }
    }

    fn run<T, E: de::Error>(
        &mut self,
        step: impl FnOnce(&mut Js) -> Completion<T>,
    ) -> Result<T, E> {
        step(self.js).map_err(|failure| {
            *self.failure = Some(failure);
            E::custom("out of room")
        })
    }

    fn integer(&self, integer: i128) -> Value {
        match self.exact && integer.abs() > MAX_SAFE_INTEGER as i128 {
            true => Value::BigInt(integer),
            false => Value::Number(integer as f64),
        }
    }
}

impl<'de> DeserializeSeed<'de> for Builder<'_, '_> {
    type Value = Value;

    fn deserialize<D: de::Deserializer<'de>>(self, input: D) -> Result<Value, D::Error> {
        input.deserialize_any(self)
    }
}

impl<'de> de::Visitor<'de> for Builder<'_, '_> {
    type Value = Value;

    fn expecting(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str("JSON")
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_bool<E>(self, it: bool) -> Result<Value, E> {
        Ok(Value::Bool(it))
    }

    fn visit_i64<E>(self, it: i64) -> Result<Value, E> {
        Ok(self.integer(it.into()))
    }

    fn visit_u64<E>(self, it: u64) -> Result<Value, E> {
        Ok(self.integer(it.into()))
    }

    fn visit_f64<E>(self, it: f64) -> Result<Value, E> {
        Ok(Value::Number(it))
    }

    fn visit_str<E: de::Error>(mut self, it: &str) -> Result<Value, E> {
        self.run(|js| js.string(it))
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut items: A) -> Result<Value, A::Error> {
        let (array, mut len) = (self.run(|js| js.array([]))?, 0);
        while let Some(item) = items.next_element_seed(self.child())? {
            self.run(|js| js.set_item(array, len, item))?;
            len += 1;
        }
        Ok(array)
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut entries: A) -> Result<Value, A::Error> {
        let object = self.run(|js| js.object(&[]))?;
        while let Some(name) = entries.next_key::<String>()? {
            if name == NUMBER_KEY && has_arbitrary_precision() {
                let number = entries.next_value::<String>()?.parse();
                return number.map(Value::Number).map_err(de::Error::custom);
            }
            let value = entries.next_value_seed(self.child())?;
            self.run(|js| js.set_property(object, &name, value))?;
        }
        Ok(object)
    }
}
