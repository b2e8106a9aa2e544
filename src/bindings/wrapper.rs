//! The method of an export with a declared signature, which copies in and out around the call.

use super::code::{Function, tuple};
use super::exports::call_docs;
use super::renamed::Export;
use super::roles::Roles;
use super::signature::{Mistake, Mode, Pointer, Signature, Target, Type};
use crate::abi::{FuncType, ValType};

/// A signature that is known to fit its export.
pub struct Wrapper {
    signature: Signature,
    word: ValType,
}

/// The type of a guest's addresses and lengths.
pub fn word(roles: &Roles) -> ValType {
    match (&roles.allocator, roles.memory) {
        (Some(allocator), _) => allocator.word,
        (None, Some((_, memory))) if memory.is_64 => ValType::I64,
        _ => ValType::I32,
    }
}

impl Wrapper {
    pub fn new(text: &str, export: &Export, roles: &Roles) -> Result<Self, Mistake> {
        let title = export.title();
        let Some(actual) = export.func() else {
            return Err((
                format!("{title} is a `{}`, not a function", export.wasm.ty),
                "remove its signature".into(),
            ));
        };
        if roles.initializes(export) {
            return Err((
                format!("{title} has no method, since a new instance calls it"),
                "remove its signature".into(),
            ));
        }
        let this = Self {
            signature: Signature::parse(text)?,
            word: word(roles),
        };
        let Signature { params, results } = &this.signature;
        let lowered = FuncType {
            params: params.iter().flat_map(|(_, ty)| this.lower(ty)).collect(),
            results: results.iter().flat_map(|ty| this.lower(ty)).collect(),
        };
        if lowered != *actual {
            return Err((
                format!("the signature stands for `fn{lowered}`, but {title} is `fn{actual}`"),
                "a slice or a string is an address and a length; a C string or a reference is an address alone".into(),
            ));
        }
        let takes_pointers = params.iter().any(|(_, ty)| matches!(ty, Type::Pointer(_)));
        let returns = |mode| {
            results
                .iter()
                .any(|ty| matches!(ty, Type::Pointer(pointer) if pointer.mode == mode))
        };
        if returns(Mode::Mutable) {
            Err((
                "a result cannot be `&mut`, because it is a copy".into(),
                "use `&`, or return the address as a number".into(),
            ))
        } else if roles.memory.is_none()
            && (takes_pointers || returns(Mode::Shared) || returns(Mode::Owned))
        {
            Err((
                "the signature needs a memory, but the module neither exports nor imports one"
                    .into(),
                "use numbers only, or build the module so that it exports its memory".into(),
            ))
        } else if roles.allocator.is_none() && (takes_pointers || returns(Mode::Owned)) {
            Err((
                "the signature needs an allocator, but the module exports neither `malloc` and `free` nor `cabi_realloc`".into(),
                "name its own: `allocator = { alloc = \"NAME\", free = \"NAME\" }`; without `free`, nothing is freed".into(),
            ))
        } else {
            Ok(this)
        }
    }

    fn lower(&self, ty: &Type) -> Vec<ValType> {
        match ty {
            Type::Scalar("u64" | "i64") => vec![ValType::I64],
            Type::Scalar("f32") => vec![ValType::F32],
            Type::Scalar("f64") => vec![ValType::F64],
            Type::Scalar("usize") => vec![self.word],
            Type::Scalar(_) => vec![ValType::I32],
            Type::Pointer(pointer) => vec![self.word; 1 + usize::from(pointer.has_length())],
        }
    }

    /// A name for a local that hides no parameter.
    fn local(&self, wanted: &str) -> String {
        let mut name = wanted.to_owned();
        while self
            .signature
            .params
            .iter()
            .any(|(param, _)| *param == name)
        {
            name += "_local";
        }
        name
    }

    pub fn method(&self, export: &Export, name: &str, raw_name: &str) -> Function {
        let Signature { params, results } = &self.signature;
        let call = self.local("call");
        let mut body = vec![format!(
            "let mut {call} = crate::sys::HEAP.call(self.raw.borrow());"
        )];
        let (mut args, mut copies_back) = (Vec::new(), Vec::new());
        for (position, (name, ty)) in params.iter().enumerate() {
            match ty {
                Type::Scalar("i32" | "i64" | "f32" | "f64") => args.push(name.clone()),
                Type::Scalar("u32") => args.push(format!("{name} as i32")),
                Type::Scalar("u64") => args.push(format!("{name} as i64")),
                Type::Scalar("usize") => {
                    body.push(format!("let {name} = {call}.word({name})?;"));
                    args.push(name.clone());
                }
                Type::Scalar(_) => args.push(format!("{name}.into()")),
                Type::Pointer(pointer) => {
                    let span = self.local(&format!("span{position}"));
                    body.push(format!("let {span} = {call}.{}?;", copy_in(name, pointer)));
                    args.push(format!("{span}.address"));
                    args.extend(pointer.has_length().then(|| format!("{span}.len")));
                    if pointer.mode == Mode::Mutable {
                        let target = if pointer.optional {
                            name.clone()
                        } else {
                            format!("Some({name})")
                        };
                        copies_back.push(format!("{call}.copy_back({span}, {target})?;"));
                    }
                }
            }
        }

        let count = results.iter().map(|ty| self.lower(ty).len()).sum();
        let words: Vec<String> = (0..count)
            .map(|position| self.local(&format!("result{position}")))
            .collect();
        let binding = if words.is_empty() {
            String::new()
        } else {
            format!("let {} = ", tuple(&words))
        };
        let context = self.local("cx");
        body.push(format!(
            "let mut {context} = crate::instance::wrap({call}.enter());"
        ));
        body.push(format!(
            "{binding}{context}.{raw_name}({})?;",
            args.join(", ")
        ));
        body.extend(copies_back);
        if results.is_empty() {
            body.push(format!("{call}.finish()"));
        } else {
            let mut words = words.iter();
            let values = tuple(results.iter().map(|ty| self.lift(ty, &call, &mut words)));
            let result = self.local("result");
            body.extend([
                format!("let {result} = {values};"),
                format!("{call}.finish().map(|()| {result})"),
            ]);
        }

        let returned = results.iter().map(|ty| match ty {
            Type::Pointer(pointer) => pointer.spelled(Mode::Owned),
            scalar => scalar.to_string(),
        });
        Function {
            docs: call_docs(format!(
                "Calls the export {}, copying arguments in and results out.",
                export.title()
            )),
            head: format!("pub fn {name}"),
            params: ["&mut self".to_owned()]
                .into_iter()
                .chain(params.iter().map(|(name, ty)| format!("{name}: {ty}")))
                .collect(),
            result: Some(format!("Result<{}, Trap>", tuple(returned))),
            body,
        }
    }

    /// The expression that makes a `ty` of the next of the guest's results.
    fn lift<'a>(
        &self,
        ty: &Type,
        call: &str,
        words: &mut impl Iterator<Item = &'a String>,
    ) -> String {
        let mut next = || words.next().expect("the signature fits");
        let first = next();
        let pointer = match ty {
            Type::Scalar("i32" | "i64" | "f32" | "f64") => return first.clone(),
            Type::Scalar("bool") => return format!("{first} != 0"),
            Type::Scalar("usize") => return format!("{first}.to_u64() as usize"),
            Type::Scalar(ty) => return format!("{first} as {ty}"),
            Type::Pointer(pointer) => pointer,
        };
        let owner = if pointer.mode == Mode::Owned {
            "Owner::Host"
        } else {
            "Owner::Guest"
        };
        let read = match pointer.target {
            Target::Slice(_) => format!("{call}.vec({first}, {}, runtime::raw::{owner})?", next()),
            Target::Str => format!("{call}.string({first}, {}, runtime::raw::{owner})?", next()),
            Target::CStr => format!("{call}.c_string({first}, runtime::raw::{owner})?"),
            Target::Value(_) => format!("{call}.value({first})?"),
        };
        match pointer.optional {
            true => format!("if {first} == 0 {{ None }} else {{ Some({read}) }}"),
            false => read,
        }
    }
}

fn copy_in(name: &str, pointer: &Pointer) -> String {
    let contents = match (pointer.optional, pointer.mode) {
        (false, Mode::Shared) => format!("Some({name})"),
        (false, _) => format!("Some(&*{name})"),
        (true, Mode::Shared) => name.to_owned(),
        (true, _) => format!("{name}.as_deref()"),
    };
    let method = if pointer.mode == Mode::Owned {
        "give"
    } else {
        "lend"
    };
    format!("{method}({contents})")
}
