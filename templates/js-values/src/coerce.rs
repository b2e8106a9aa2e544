//! JavaScript's conversions between types.

use crate::error::{Completion, deeper, unsupported};
use crate::realm::Js;
use crate::value::{Cell, Key, Value};

pub(crate) const MAX_SAFE_INTEGER: f64 = ((1u64 << 53) - 1) as f64;

pub(crate) fn is_safe_integer(number: f64) -> bool {
    number.fract() == 0.0 && number.abs() <= MAX_SAFE_INTEGER
}

/// The low 32 bits of its integer part.
pub(crate) fn wrap(number: f64) -> i32 {
    (number % 4_294_967_296.0) as i64 as i32
}

pub(crate) fn number_text(number: f64) -> String {
    match number.abs() {
        0.0 => "0".into(),
        f64::INFINITY => number.to_string().replace("inf", "Infinity"),
        1e21.. => format!("{number:e}").replace('e', "e+"),
        ..1e-6 => format!("{number:e}"),
        _ => number.to_string(),
    }
}

pub(crate) fn parse_integer(text: &str) -> Option<i128> {
    let radix = match text.get(..2) {
        None if text.is_empty() => return Some(0),
        Some("0x" | "0X") => 16,
        Some("0o" | "0O") => 8,
        Some("0b" | "0B") => 2,
        _ => return text.parse().ok(),
    };
    let digits = Some(&text[2..]).filter(|it| !it.starts_with(['+', '-']))?;
    i128::from_str_radix(digits, radix).ok()
}

fn parse_number(text: &str) -> f64 {
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    // Rust would also take `inf` and `nan`.
    let is_word = unsigned.starts_with(char::is_alphabetic) && unsigned != "Infinity";
    let decimal = text.parse().ok().filter(|_| !is_word);
    (decimal.or_else(|| parse_integer(text).map(|it| it as f64))).unwrap_or(f64::NAN)
}

impl Js<'_> {
    pub fn truthy(&self, value: Value) -> bool {
        match value {
            Value::Undefined | Value::Null => false,
            Value::Bool(it) => it,
            Value::Number(it) => it != 0.0 && !it.is_nan(),
            Value::BigInt(it) => it != 0,
            Value::String(it) => !self.text(it).is_empty(),
            Value::Symbol(_) | Value::Object(_) | Value::Native(_) => true,
        }
    }

    pub fn type_of(&self, value: Value) -> &'static str {
        match value {
            Value::Undefined => "undefined",
            Value::Bool(_) => "boolean",
            Value::Number(_) => "number",
            Value::BigInt(_) => "bigint",
            Value::String(_) => "string",
            Value::Symbol(_) => "symbol",
            Value::Native(it) if it.is_function() => "function",
            Value::Null | Value::Object(_) | Value::Native(_) => "object",
        }
    }

    pub(crate) fn primitive(&mut self, value: Value) -> Completion {
        match (value, self.cell(value)) {
            (_, &Cell::Date(time)) => Ok(Value::Number(time)),
            (Value::Object(_) | Value::Native(_), _) => {
                let text = self.to_text(value)?;
                self.string(text)
            }
            _ => Ok(value),
        }
    }

    pub fn to_number(&mut self, value: Value) -> Completion<f64> {
        Ok(match self.primitive(value)? {
            Value::Number(it) => it,
            Value::Null => 0.0,
            Value::Bool(it) => u8::from(it).into(),
            Value::String(it) => parse_number(self.text(it).trim()),
            Value::BigInt(_) => self.throw("TypeError", "Cannot convert a BigInt to a number")?,
            Value::Symbol(_) => self.throw("TypeError", "Cannot convert a Symbol to a number")?,
            _ => f64::NAN,
        })
    }

    pub fn to_i32(&mut self, value: Value) -> Completion<i32> {
        self.to_number(value).map(wrap)
    }

    pub fn to_bigint(&mut self, value: Value) -> Completion<i128> {
        match self.primitive(value)? {
            Value::BigInt(it) => Ok(it),
            Value::Bool(it) => Ok(it.into()),
            Value::String(it) => match parse_integer(self.text(it).trim()) {
                Some(it) => Ok(it),
                None => self.throw("SyntaxError", "Cannot convert the string to a BigInt"),
            },
            _ => self.throw("TypeError", "Cannot convert the value to a BigInt"),
        }
    }

    /// A length or an offset. Nothing that is too large for 32 bits would fit anywhere.
    pub(crate) fn size(&mut self, value: Value) -> Completion<usize> {
        let number = self.to_number(value)?;
        match number <= -1.0 || number > u32::MAX.into() {
            true => self.throw("RangeError", "Invalid length or offset"),
            false => Ok(number as usize),
        }
    }

    pub fn to_text(&self, value: Value) -> Completion<String> {
        let mut text = String::new();
        self.write_text(value, &mut text, &mut 0, 0)?;
        Ok(text)
    }

    /// Counts one more value of a walk. Shared values can make a walk far longer than the realm.
    pub(crate) fn visit(&self, bytes: usize, spent: &mut usize) -> Completion<()> {
        *spent += size_of::<Value>() + bytes;
        self.check_room(*spent)
    }

    fn write_text(
        &self,
        value: Value,
        out: &mut String,
        spent: &mut usize,
        depth: usize,
    ) -> Completion<()> {
        let piece = match (value, self.cell(value)) {
            (Value::Undefined, _) => "undefined".into(),
            (Value::Null, _) => "null".into(),
            (Value::Bool(it), _) => it.to_string(),
            (Value::Number(it), _) => number_text(it),
            (Value::BigInt(it), _) => it.to_string(),
            (Value::String(it), _) => self.text(it).into(),
            (Value::Symbol(it), _) => format!("Symbol({})", self.text(it)),
            (Value::Native(it), _) if it.is_function() => {
                format!("function {}() {{ [native code] }}", it.name)
            }
            (_, Cell::Date(_)) => return unsupported("a date as text"),
            (_, Cell::Object(class, properties)) if self.is_error(value) => {
                let part = |name| match properties.get(name) {
                    Some(&Value::String(text)) => Some(self.text(text)),
                    _ => None,
                };
                match (part("name").unwrap_or(class), part("message")) {
                    (name, None | Some("")) => name.into(),
                    (name, Some(message)) => format!("{name}: {message}"),
                }
            }
            (_, Cell::Array(_) | Cell::View(_)) => {
                for place in 0..self.length(value).unwrap_or(0) {
                    self.visit(0, spent)?;
                    out.extend((place > 0).then_some(','));
                    let item = self.item(value, place)?;
                    if !item.is_nullish() {
                        self.write_text(item, out, spent, deeper(depth)?)?;
                    }
                }
                return Ok(());
            }
            _ => format!("[object {}]", self.class_of(value)),
        };
        self.visit(piece.len(), spent)?;
        *out += &piece;
        Ok(())
    }

    pub(crate) fn key(&self, value: Value) -> Key {
        match value {
            Value::Undefined => Key::Constant(None),
            Value::Null => Key::Constant(Some(None)),
            Value::Bool(it) => Key::Constant(Some(Some(it))),
            Value::Number(it) if it.is_nan() => Key::Number(f64::NAN.to_bits()),
            Value::Number(it) => Key::Number((it + 0.0).to_bits()),
            Value::BigInt(it) => Key::BigInt(it),
            Value::String(it) => Key::String(self.text(it).into()),
            Value::Symbol(it) => Key::Symbol(self.text(it).into()),
            Value::Object(it) => Key::Object(it),
            Value::Native(it) => Key::Native(std::ptr::from_ref(it).addr()),
        }
    }
}
