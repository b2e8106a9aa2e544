//! Pieces of Rust text, laid out as rustfmt would.
//!
//! Running rustfmt would cost more than all the rest of a warm build. So only its rule for
//! signatures is followed here, and an item that needs any other is marked for it to skip.

use crate::abi::{RefType, ValType};

const LINE_WIDTH: usize = 100;
/// rustfmt leaves any call, chain or tuple of this width on its line.
const SHORT: usize = 60;

#[derive(Default)]
pub struct Function {
    pub docs: Vec<String>,
    /// From the visibility to the generics, such as `pub fn add`.
    pub head: String,
    pub params: Vec<String>,
    pub result: Option<String>,
    /// A statement or comment on each line. A trait's required method has none.
    pub body: Vec<String>,
}

impl Function {
    /// The function inside an `impl` or a trait.
    pub fn member(&self) -> String {
        self.text("    ")
    }

    pub fn free(&self) -> String {
        self.text("")
    }

    fn text(&self, indent: &str) -> String {
        let result = self
            .result
            .as_ref()
            .map_or(String::new(), |ty| format!(" -> {ty}"));
        let end = if self.body.is_empty() { ";" } else { " {" };
        let one_line = format!("{}({}){result}{end}", self.head, self.params.join(", "));
        let width = indent.len() + one_line.len();
        let is_long = |line: &String| line.len() > SHORT && !line.starts_with("//");
        let needs_other_rules = (LINE_WIDTH - 1..=LINE_WIDTH + 2).contains(&width)
            || result.len() > SHORT
            || [&self.head]
                .into_iter()
                .chain(&self.params)
                .chain(&self.body)
                .any(is_long);

        let docs = self
            .docs
            .iter()
            .map(|line| format!("/// {line}").trim_end().to_owned());
        let mut lines: Vec<String> = docs.collect();
        if needs_other_rules {
            lines.push("#[rustfmt::skip]".into());
        }
        if width <= LINE_WIDTH {
            lines.push(one_line);
        } else {
            lines.push(format!("{}(", self.head));
            lines.extend(self.params.iter().map(|param| format!("    {param},")));
            lines.push(format!("){result}{end}"));
        }
        if !self.body.is_empty() {
            lines.extend(self.body.iter().map(|line| format!("    {line}")));
            lines.push("}".into());
        }
        format!("{indent}{}", lines.join(&format!("\n{indent}")))
    }
}

/// No value, one, or several, as a Rust type, expression or pattern.
pub fn tuple(items: impl IntoIterator<Item = impl Into<String>>) -> String {
    let mut items: Vec<String> = items.into_iter().map(Into::into).collect();
    match items.len() {
        1 => items.remove(0),
        _ => format!("({})", items.join(", ")),
    }
}

pub fn rust_type(ty: ValType) -> &'static str {
    match ty {
        ValType::I32 => "i32",
        ValType::I64 => "i64",
        ValType::F32 => "f32",
        ValType::F64 => "f64",
        ValType::V128 => "V128",
        ValType::Ref(ty) => match ty.top() {
            RefType::FUNC => "Option<Func>",
            RefType::EXTERN => "Option<ExternRef>",
            _ => "Option<ExnRef>",
        },
    }
}

pub fn call_result(results: &[ValType]) -> String {
    format!(
        "Result<{}, Trap>",
        tuple(results.iter().map(|ty| rust_type(*ty)))
    )
}

pub fn typed_params(names: &[String], types: &[ValType]) -> Vec<String> {
    let params = names.iter().zip(types);
    params
        .map(|(name, ty)| format!("{name}: {}", rust_type(*ty)))
        .collect()
}

/// A string literal of printable ASCII.
pub fn literal(text: &str) -> String {
    format!("\"{}\"", text.escape_default())
}

/// A name as a code span, for docs and messages. No name can end the span or the line.
pub fn quoted(name: &str) -> String {
    let is_plain = |c: char| c.is_ascii_graphic() && !matches!(c, '`' | '"');
    match !name.is_empty() && name.chars().all(is_plain) {
        true => format!("`{name}`"),
        false => format!("`{}`", literal(name).replace('`', "\\u{60}")),
    }
}
