//! How an operation on values fails.

use std::fmt;

use runtime::{Trap, TrapKind};

use crate::realm::{DEPTH, Js};
use crate::value::{Cell, Value};

pub type Completion<T = Value> = Result<T, Abrupt>;

#[derive(Debug)]
pub enum Abrupt {
    /// An exception, which glue may catch.
    Throw(Value),
    Trap(Trap),
}

impl From<Trap> for Abrupt {
    fn from(trap: Trap) -> Self {
        Self::Trap(trap)
    }
}

impl From<TrapKind> for Abrupt {
    fn from(kind: TrapKind) -> Self {
        Self::Trap(kind.into())
    }
}

/// What a module threw, or said as it panicked. `Trap::downcast_ref` gives it.
#[derive(Clone, Debug, PartialEq)]
pub struct JsError {
    name: Option<String>,
    message: String,
    data: serde_json::Value,
}

impl JsError {
    pub(crate) fn panic(message: String) -> Self {
        Self {
            name: Some("Panic".into()),
            message,
            data: serde_json::Value::Null,
        }
    }

    /// The error's `name`, such as `TypeError`, or `Panic`. `None` if what was thrown is no `Error`.
    pub fn name(&self) -> Option<&str> {
        self.name.as_deref()
    }

    /// The error's `message`, or else what was thrown as text.
    pub fn message(&self) -> &str {
        &self.message
    }

    /// What was thrown, as plain data. It is null for a panic, and for what cannot be plain data.
    pub fn data(&self) -> &serde_json::Value {
        &self.data
    }
}

impl fmt::Display for JsError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&printable(&self.message))
    }
}

impl std::error::Error for JsError {}

/// A module must not reach the terminal with control characters.
pub(crate) fn printable(text: &str) -> String {
    text.replace(|c: char| c.is_control() && !matches!(c, '\n' | '\t'), "")
}

/// For what JavaScript would do and this crate cannot. Glue cannot catch it and go another way.
pub(crate) fn unsupported<T>(what: impl fmt::Display) -> Completion<T> {
    Err(Trap::host(format!("the module needs a JavaScript engine for {what}")).into())
}

/// The depth of a value's children.
pub(crate) fn deeper(depth: usize) -> Completion<usize> {
    if depth < DEPTH {
        return Ok(depth + 1);
    }
    let message = format!("a JavaScript value contains itself, or nests more than {DEPTH} deep");
    Err(Trap::host(message).into())
}

impl Js<'_> {
    pub fn error(&mut self, class: &'static str, message: &str) -> Completion {
        let message = self.string(message)?;
        self.object_of(class, &[("message", message)])
    }

    pub fn throw<T>(&mut self, class: &'static str, message: &str) -> Completion<T> {
        Err(Abrupt::Throw(self.error(class, message)?))
    }

    pub(crate) fn is_error(&self, value: Value) -> bool {
        matches!(self.cell(value), Cell::Object(class, _) if class.ends_with("Error"))
    }

    /// Turns an exception that nothing caught into a trap.
    pub fn uncaught<T>(&mut self, outcome: Completion<T>) -> Result<T, Trap> {
        outcome.map_err(|abrupt| match abrupt {
            Abrupt::Throw(value) => self.thrown(value),
            Abrupt::Trap(trap) => trap,
        })
    }

    pub fn thrown(&mut self, value: Value) -> Trap {
        let data = self.plain_data(value).unwrap_or_default();
        let field = |name| data.get(name).and_then(|it| it.as_str()).map(String::from);
        let message = field("message").unwrap_or_else(|| match value {
            Value::Object(_) if !data.is_null() => data.to_string(),
            _ => self
                .to_text(value)
                .unwrap_or_else(|_| "an exception".into()),
        });
        Trap::host(JsError {
            name: field("name").filter(|_| self.is_error(value)),
            message,
            data,
        })
    }
}
