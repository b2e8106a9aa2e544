//! Pieces of Rust text, laid out as rustfmt would.
//!
//! Running rustfmt would cost more than all the rest of a warm build. So only its rule for
//! signatures is followed here, and an item that needs any other is marked for it to skip.

use crate::abi::{RefType, ValType};
use crate::bindings::model::c::{CType, Prototype};
use crate::bindings::model::{Mode, Plain, Pointer, Signature, Target, Type};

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
    /// What follows `where`. Only a function with a body has that.
    pub bound: Option<String>,
    /// A statement or comment on each line. A trait's required method has none.
    pub body: Vec<String>,
    /// Whether its body was written step by step, with no regard to lints or layout.
    pub is_mechanical: bool,
    pub is_inline: bool,
}

impl Function {
    pub fn new(head: String, first_param: &str) -> Self {
        Self {
            head,
            params: vec![first_param.into()],
            ..Self::default()
        }
    }

    /// Adds the signature's parameters, and its results or a trap.
    pub fn with(mut self, signature: &Signature) -> Self {
        for (name, ty) in &signature.params {
            self.params.push(format!("{name}: {}", rust_type(ty)));
        }
        let results = signature.results.iter().map(owned_type);
        self.result = Some(format!("Result<{}, Trap>", tuple(results)));
        self
    }

    /// Makes it an `async fn` whose body runs on a fiber of the instance `owner`'s.
    pub fn on_fiber(mut self, owner: &str) -> Self {
        self.head = self.head.replacen("fn ", "async fn ", 1);
        let inside = self.body.iter().map(|line| format!("    {line}"));
        let opening = format!("runtime::__on_fiber! {{ {owner} =>");
        self.body = [opening]
            .into_iter()
            .chain(inside)
            .chain(["}".into()])
            .collect();
        self.is_mechanical = true;
        self
    }

    /// Makes it a trait's method that the host may write as an `async fn`.
    pub fn awaited(mut self) -> Self {
        let future = |output| format!("impl std::future::Future<Output = {output}> + Send");
        self.result = self.result.map(future);
        self
    }

    /// What a caller needs to know of it, on one line.
    pub fn declaration(&self) -> String {
        let head = self.head.trim_start_matches("pub ").split('<').next();
        let params = self.params.join(", ").replace("Instance<H, A>", "Instance");
        let result: String = self.result.iter().map(|ty| format!(" -> {ty}")).collect();
        format!("{}({params}){result}", head.unwrap_or_default())
    }

    /// The function inside an `impl` or a trait.
    pub fn member(&self) -> String {
        self.text("    ")
    }

    pub fn free(&self) -> String {
        self.text("")
    }

    fn text(&self, indent: &str) -> String {
        let result: String = self.result.iter().map(|ty| format!(" -> {ty}")).collect();
        let end = match self.bound {
            Some(_) => "",
            None if self.body.is_empty() => ";",
            None => " {",
        };
        let one_line = format!("{}({}){result}{end}", self.head, self.params.join(", "));
        let width = indent.len() + one_line.len();
        let is_long = |line: &String| line.len() > SHORT && !line.starts_with("//");
        let mut pieces = self.params.iter().chain(&self.body).chain([&self.head]);
        let needs_other_rules = (LINE_WIDTH - 1..=LINE_WIDTH + 2).contains(&width)
            || result.len() > SHORT
            || pieces.any(is_long);

        let doc = |line| format!("/// {line}").trim_end().to_owned();
        let mut lines = Vec::from_iter(self.docs.iter().map(doc));
        lines.extend(self.is_inline.then(|| "#[inline]".into()));
        if self.is_mechanical {
            lines.push("#[allow(unused, clippy::all)]".into());
        }
        if needs_other_rules || self.is_mechanical {
            lines.push("#[rustfmt::skip]".into());
        }
        if width <= LINE_WIDTH {
            lines.push(one_line);
        } else {
            lines.push(format!("{}(", self.head));
            lines.extend(self.params.iter().map(|param| format!("    {param},")));
            lines.push(format!("){result}{end}"));
        }
        if let Some(bound) = &self.bound {
            lines.extend(["where".into(), format!("    {bound},"), "{".into()]);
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

/// The type as a parameter.
pub fn rust_type(ty: &Type) -> String {
    match ty {
        Type::Wasm(ValType::V128) => "V128".into(),
        Type::Wasm(ValType::Ref(ty)) => match ty.top() {
            RefType::FUNC => "Option<Func>".into(),
            RefType::EXTERN => "Option<ExternRef>".into(),
            _ => "Option<ExnRef>".into(),
        },
        Type::Wasm(number) => number.to_string(),
        Type::Number(number) => number.to_string(),
        Type::Bool => "bool".into(),
        Type::Size => "usize".into(),
        Type::Pointer(pointer) | Type::Copies(pointer, _) => {
            pointer_type(ty, *pointer, pointer.mode)
        }
        Type::C(ty, _) => c_type(ty),
        Type::Lent(ty, Mode::Shared) => format!("impl In<{}>", c_type(ty)),
        Type::Lent(ty, _) => format!("impl InOut<{}>", c_type(ty)),
        Type::Closure(prototype) => {
            let [params, result] = prototype_types(prototype);
            format!("impl FnMut(&mut Context<'_, H>, {params}) -> Result<{result}, Trap>")
        }
        Type::Status(status) => {
            let (value, code) = (status.value.iter().map(rust_type), rust_type(&status.code));
            format!("Result<{}, ErrorCode<{code}>>", tuple(value))
        }
        Type::Char => "char".into(),
        Type::Bytes => "impl AsRef<[u8]>".into(),
        Type::Data => "impl serde::Serialize".into(),
        // Nothing would tell the type of a `None`.
        Type::Optional(inner) if **inner == Type::Data => "Option<&serde_json::Value>".into(),
        Type::Optional(inner) => format!("Option<{}>", rust_type(inner)),
        Type::Declared(name, mode) => format!("{}{name}", reference(*mode)),
        Type::List(item, mode @ (Mode::Shared | Mode::Mutable)) => match **item {
            Type::Data => format!("{}[{}]", reference(*mode), owned_type(item)),
            _ => format!("{}[{}]", reference(*mode), rust_type(item)),
        },
        Type::List(..) | Type::Tuple(_) => owned_type(ty),
        Type::Applied(name, parts) => applied(name, parts.iter().map(rust_type)),
    }
}

/// The type as a result or a field, which is always a copy.
pub fn owned_type(ty: &Type) -> String {
    match ty {
        Type::Pointer(pointer) | Type::Copies(pointer, _) => {
            pointer_type(ty, *pointer, Mode::Owned)
        }
        Type::Data => "serde_json::Value".into(),
        Type::Optional(inner) => format!("Option<{}>", owned_type(inner)),
        Type::Declared(name, _) => name.clone(),
        Type::List(item, _) => format!("Vec<{}>", owned_type(item)),
        Type::Tuple(items) => true_tuple(items.iter().map(owned_type).collect()),
        Type::Applied(name, parts) => applied(name, parts.iter().map(owned_type)),
        _ => rust_type(ty),
    }
}

pub fn c_type(ty: &CType) -> String {
    match ty {
        CType::Void => "Void".into(),
        CType::Text => "std::ffi::CStr".into(),
        CType::Bool => "bool".into(),
        CType::Number(number) => number.to_string(),
        CType::Named(name) => name.clone(),
        CType::Array(item, length) => format!("[{}; {length}]", c_type(item)),
        CType::Ptr(target) => format!("Ptr<{}>", c_type(target)),
        CType::FnPtr(prototype) => format!("FnPtr<{}>", prototype_types(prototype).join(", ")),
    }
}

fn prototype_types(Prototype { params, result }: &Prototype) -> [String; 2] {
    [
        tuple(params.iter().map(c_type)),
        tuple(result.iter().map(c_type)),
    ]
}

fn applied(name: &Option<String>, parts: impl Iterator<Item = String>) -> String {
    match name {
        Some(name) => format!("{name}<{}>", Vec::from_iter(parts).join(", ")),
        None => true_tuple(parts.collect()),
    }
}

/// One that stays a tuple with a single item.
pub fn true_tuple(items: Vec<String>) -> String {
    let comma = if items.len() == 1 { "," } else { "" };
    format!("({}{comma})", items.join(", "))
}

fn reference(mode: Mode) -> &'static str {
    match mode {
        Mode::Shared => "&",
        Mode::Mutable => "&mut ",
        Mode::Owned => "",
    }
}

fn pointer_type(whole: &Type, pointer: Pointer, mode: Mode) -> String {
    let plain = |plain| match (plain, whole) {
        (Plain::Number(number), _) => number.to_string(),
        (Plain::Array(number, length), _) => format!("[{number}; {length}]"),
        (Plain::Declared, Type::Copies(_, item)) => c_type(item),
        (Plain::Declared, _) => unreachable!("only `Copies` says what it is"),
    };
    let reference = reference(mode);
    let ty = match (pointer.target, mode) {
        (Target::Slice(item), Mode::Owned) => format!("Vec<{}>", plain(item)),
        (Target::Str, Mode::Owned) => "String".into(),
        (Target::CStr, Mode::Owned) => "std::ffi::CString".into(),
        (Target::Value(ty), Mode::Owned) => plain(ty),
        (Target::Slice(item), _) => format!("{reference}[{}]", plain(item)),
        (Target::Str, _) => "&str".into(),
        (Target::CStr, _) => "&std::ffi::CStr".into(),
        (Target::Value(ty), _) => format!("{reference}{}", plain(ty)),
    };
    match pointer.optional {
        true => format!("Option<{ty}>"),
        false => ty,
    }
}
