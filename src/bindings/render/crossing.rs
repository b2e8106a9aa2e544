//! The code that carries values into the guest and out again, around one call.

use super::code::tuple;
use crate::bindings::model::{Mode, Number, Pointer, Signature, Target, Type};

/// The body of a method with this signature, which calls the method `raw`.
pub fn body(signature: &Signature, raw: &str) -> Vec<String> {
    let mut crossing = Crossing {
        signature,
        lines: Vec::new(),
        copies_back: Vec::new(),
        words: Vec::new(),
    };
    let [call, context, result] = ["call", "cx", "result"].map(|name| crossing.local(name));
    let params = signature.params.iter().enumerate();
    let args = Vec::from_iter(params.map(|(place, (name, ty))| crossing.lower(place, name, *ty)));
    let values = tuple(signature.results.iter().map(|ty| crossing.lift(*ty)));

    let begin = format!("let mut {call} = crate::sys::HEAP.call(self.raw.borrow());");
    let enter = format!("let mut {context} = crate::instance::wrap({call}.enter());");
    let mut body = [vec![begin], crossing.lines, vec![enter]].concat();
    let raw_call = format!("{context}.{raw}({})?;", args.join(", "));
    if signature.results.is_empty() {
        body.push(raw_call);
        body.extend(crossing.copies_back);
        body.push(format!("{call}.finish()"));
    } else {
        body.push(format!("let {} = {raw_call}", tuple(crossing.words)));
        body.extend(crossing.copies_back);
        body.push(format!("let {result} = {values};"));
        body.push(format!("{call}.finish().map(|()| {result})"));
    }
    body
}

struct Crossing<'a> {
    signature: &'a Signature,
    /// The statements before the call.
    lines: Vec<String>,
    copies_back: Vec<String>,
    /// The locals that take the guest's results.
    words: Vec<String>,
}

impl Crossing<'_> {
    /// A name for a local that hides no parameter.
    fn local(&self, wanted: &str) -> String {
        let mut name = wanted.to_owned();
        while self.signature.params.iter().any(|param| param.0 == name) {
            name += "_local";
        }
        name
    }

    /// The guest's arguments for one parameter.
    fn lower(&mut self, place: usize, name: &str, ty: Type) -> String {
        let call = self.local("call");
        let pointer = match ty {
            Type::Pointer(pointer) => pointer,
            _ if crosses_as_it_is(ty) => return name.into(),
            Type::Number(Number::Unsigned(bits @ 32..)) => return format!("{name} as i{bits}"),
            Type::Size => {
                self.lines
                    .push(format!("let {name} = {call}.word({name})?;"));
                return name.into();
            }
            _ => return format!("{name}.into()"),
        };
        let span = self.local(&format!("span{place}"));
        let pass = match (pointer.mode, pointer.optional) {
            (Mode::Shared, false) => format!("lend(Some({name}))"),
            (Mode::Shared, true) => format!("lend({name})"),
            (Mode::Mutable, false) => format!("lend(Some(&*{name}))"),
            (Mode::Mutable, true) => format!("lend({name}.as_deref())"),
            (Mode::Owned, false) => format!("give(Some(&*{name}))"),
            (Mode::Owned, true) => format!("give({name}.as_deref())"),
        };
        self.lines.push(format!("let {span} = {call}.{pass}?;"));
        self.copies_back.extend(match pointer.optional {
            _ if pointer.mode != Mode::Mutable => None,
            true => Some(format!("{call}.copy_back({span}, {name})?;")),
            false => Some(format!("{call}.copy_back({span}, Some({name}))?;")),
        });
        match pointer.has_length() {
            true => format!("{span}.address, {span}.len"),
            false => format!("{span}.address"),
        }
    }

    fn next_word(&mut self) -> String {
        let word = self.local(&format!("result{}", self.words.len()));
        self.words.push(word.clone());
        word
    }

    /// The expression that makes a `ty` of the next of the guest's results.
    fn lift(&mut self, ty: Type) -> String {
        let word = self.next_word();
        match ty {
            Type::Number(number) if !crosses_as_it_is(ty) => format!("{word} as {number}"),
            Type::Wasm(_) | Type::Number(_) => word,
            Type::Bool => format!("{word} != 0"),
            Type::Size => format!("{word}.to_u64() as usize"),
            Type::Pointer(pointer) if pointer.optional => {
                let copy = self.copy_out(pointer, &word);
                format!("if {word} == 0 {{ None }} else {{ Some({copy}) }}")
            }
            Type::Pointer(pointer) => self.copy_out(pointer, &word),
        }
    }

    fn copy_out(&mut self, pointer: Pointer, address: &str) -> String {
        let call = self.local("call");
        let owner = match pointer.mode {
            Mode::Owned => "runtime::raw::Owner::Host",
            Mode::Shared | Mode::Mutable => "runtime::raw::Owner::Guest",
        };
        match pointer.target {
            Target::Slice(_) => format!("{call}.vec({address}, {}, {owner})?", self.next_word()),
            Target::Str => format!("{call}.string({address}, {}, {owner})?", self.next_word()),
            Target::CStr => format!("{call}.c_string({address}, {owner})?"),
            Target::Value(_) => format!("{call}.value({address})?"),
        }
    }
}

fn crosses_as_it_is(ty: Type) -> bool {
    use Number::{Float, Signed};
    matches!(ty, Type::Wasm(_) | Type::Number(Signed(32..) | Float(_)))
}
