//! Reads the Rust signature that a declaration gives an export.

use std::fmt;

use super::code::quoted;
use super::names;

/// What is wrong, and what to do about it.
pub type Mistake = (String, String);

pub struct Signature {
    pub params: Vec<(String, Type)>,
    pub results: Vec<Type>,
}

pub enum Type {
    Scalar(&'static str),
    /// Something that lies in the guest's memory.
    Pointer(Pointer),
}

pub struct Pointer {
    pub target: Target,
    pub mode: Mode,
    /// `None` stands for the null pointer.
    pub optional: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    Shared,
    Mutable,
    Owned,
}

/// Each `String` is a number's type, or that of an array of them.
pub enum Target {
    Slice(String),
    Str,
    CStr,
    Value(String),
}

const NUMBERS: &[&str] = &[
    "u8", "i8", "u16", "i16", "u32", "i32", "u64", "i64", "f32", "f64",
];
const OTHER_SCALARS: &[&str] = &["bool", "usize"];
const FORM: &str = "write it like `fn(text: &str, flags: u32) -> bool`";
const TYPES: &str = "the types are numbers, `usize`, `bool`, `&[T]`, `&mut [T]`, `&T`, `&mut T`, `&str`, \
    `&CStr`, `Vec<T>`, `String` and `CString`, and an `Option` of any but the first three; \
    `T` is a number of fixed size or an array of them";

impl Signature {
    pub fn parse(text: &str) -> Result<Self, Mistake> {
        let mut parser = Parser { rest: text };
        parser.expect("fn")?;
        parser.expect("(")?;
        let params = parser.list(Parser::param)?;
        let results = match parser.eat("->") {
            true if parser.eat("(") => parser.list(Parser::ty)?,
            true => vec![parser.ty()?],
            false => Vec::new(),
        };
        if !parser.peek().is_empty() {
            return Err(parser.unexpected("nothing more", FORM));
        }
        let mut seen = std::collections::HashSet::new();
        if let Some((name, _)) = params.iter().find(|(name, _)| !seen.insert(name)) {
            return Err((
                format!("two parameters are called `{name}`"),
                "rename one".into(),
            ));
        }
        Ok(Self { params, results })
    }
}

struct Parser<'a> {
    rest: &'a str,
}

impl<'a> Parser<'a> {
    /// The next word, arrow or other character. Empty at the end.
    fn peek(&self) -> &'a str {
        let rest = self.rest.trim_start();
        let length = match rest.find(|c: char| !c.is_alphanumeric() && c != '_') {
            Some(0) if rest.starts_with("->") => 2,
            Some(0) => rest.chars().next().map_or(0, char::len_utf8),
            word => word.unwrap_or(rest.len()),
        };
        &rest[..length]
    }

    fn eat(&mut self, token: &str) -> bool {
        let found = self.peek() == token;
        if found {
            self.rest = &self.rest.trim_start()[token.len()..];
        }
        found
    }

    fn eat_any(&mut self, tokens: &[&'static str]) -> Option<&'static str> {
        tokens.iter().copied().find(|token| self.eat(token))
    }

    fn expect(&mut self, token: &str) -> Result<(), Mistake> {
        match self.eat(token) {
            true => Ok(()),
            false => Err(self.unexpected(&format!("`{token}`"), FORM)),
        }
    }

    fn unexpected(&self, wanted: &str, help: &str) -> Mistake {
        let found = match self.peek() {
            "" => "its end".to_owned(),
            token => quoted(token),
        };
        (
            format!("expected {wanted} in the signature, but found {found}"),
            help.to_owned(),
        )
    }

    /// The items up to and including a closing parenthesis.
    fn list<T>(&mut self, item: fn(&mut Self) -> Result<T, Mistake>) -> Result<Vec<T>, Mistake> {
        let mut items = Vec::new();
        while !self.eat(")") {
            items.push(item(self)?);
            if !self.eat(",") {
                self.expect(")")?;
                break;
            }
        }
        Ok(items)
    }

    fn param(&mut self) -> Result<(String, Type), Mistake> {
        let name = self.peek();
        if names::snake_case(name) != name.trim_end_matches('_') || names::is_keyword(name) {
            return Err(self.unexpected(
                "a parameter's name",
                "name every parameter, in snake_case and with no keyword",
            ));
        }
        self.eat(name);
        self.expect(":")?;
        Ok((name.to_owned(), self.ty()?))
    }

    fn ty(&mut self) -> Result<Type, Mistake> {
        if let Some(scalar) = self
            .eat_any(NUMBERS)
            .or_else(|| self.eat_any(OTHER_SCALARS))
        {
            return Ok(Type::Scalar(scalar));
        }
        let optional = self.eat("Option");
        if optional {
            self.expect("<")?;
        }
        let (mode, target) = self.pointer()?;
        if optional {
            self.expect(">")?;
        }
        Ok(Type::Pointer(Pointer {
            target,
            mode,
            optional,
        }))
    }

    fn pointer(&mut self) -> Result<(Mode, Target), Mistake> {
        match self.eat_any(&["String", "CString", "Vec", "&"]) {
            Some("String") => Ok((Mode::Owned, Target::Str)),
            Some("CString") => Ok((Mode::Owned, Target::CStr)),
            Some("Vec") => {
                self.expect("<")?;
                let item = self.plain()?;
                self.expect(">")
                    .map(|()| (Mode::Owned, Target::Slice(item)))
            }
            Some(_) if self.eat("mut") => Ok((Mode::Mutable, self.plain_target()?)),
            Some(_) if self.eat("str") => Ok((Mode::Shared, Target::Str)),
            Some(_) if self.eat("CStr") => Ok((Mode::Shared, Target::CStr)),
            Some(_) => Ok((Mode::Shared, self.plain_target()?)),
            None => Err(self.unexpected("a supported type", TYPES)),
        }
    }

    fn plain_target(&mut self) -> Result<Target, Mistake> {
        if !self.eat("[") {
            return self.plain().map(Target::Value);
        }
        let item = self.plain()?;
        match self.eat("]") {
            true => Ok(Target::Slice(item)),
            false => self.array_of(&item).map(Target::Value),
        }
    }

    fn plain(&mut self) -> Result<String, Mistake> {
        let is_array = self.eat("[");
        let number = self
            .eat_any(NUMBERS)
            .ok_or_else(|| self.unexpected("a type such as `u8`", TYPES))?;
        if is_array {
            self.array_of(number)
        } else {
            Ok(number.to_owned())
        }
    }

    /// The rest of an array's type, from the semicolon on.
    fn array_of(&mut self, item: &str) -> Result<String, Mistake> {
        self.expect(";")?;
        let digits = self.peek();
        let length: std::num::NonZeroU16 = digits
            .parse()
            .map_err(|_| self.unexpected("a length", "give a number from 1 to 65535"))?;
        self.eat(digits);
        self.expect("]").map(|()| format!("[{item}; {length}]"))
    }
}

impl Pointer {
    /// Whether a length follows the address.
    pub fn has_length(&self) -> bool {
        matches!(self.target, Target::Slice(_) | Target::Str)
    }

    /// The type as it would be written if it had this mode.
    pub fn spelled(&self, mode: Mode) -> String {
        let reference = if mode == Mode::Mutable { "&mut " } else { "&" };
        let ty = match (&self.target, mode) {
            (Target::Slice(item), Mode::Owned) => format!("Vec<{item}>"),
            (Target::Str, Mode::Owned) => "String".into(),
            (Target::CStr, Mode::Owned) => "std::ffi::CString".into(),
            (Target::Value(ty), Mode::Owned) => ty.clone(),
            (Target::Slice(item), _) => format!("{reference}[{item}]"),
            (Target::Str, _) => "&str".into(),
            (Target::CStr, _) => "&std::ffi::CStr".into(),
            (Target::Value(ty), _) => format!("{reference}{ty}"),
        };
        if self.optional {
            format!("Option<{ty}>")
        } else {
            ty
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Scalar(name) => f.write_str(name),
            Self::Pointer(pointer) => f.write_str(&pointer.spelled(pointer.mode)),
        }
    }
}
