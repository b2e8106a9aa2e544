//! The methods that an instance has because of its module.

use super::code::{self, Function, rust_type, tuple};
use super::crossing;
use crate::abi::{ExternType, ValType};
use crate::bindings::model::{Action, Method, Signature, Type};

/// The most parameters or results that the runtime takes as one tuple.
const LONGEST_TUPLE: usize = 16;

pub fn method(
    Method {
        name,
        title,
        action,
        ..
    }: &Method,
) -> Function {
    let head = format!("pub fn {name}");
    let fallible =
        |summary, errors: &str| vec![summary, String::new(), "# Errors".into(), errors.into()];
    let call = |summary, signature, body| Function {
        docs: fallible(summary, "If the module traps."),
        ..Function::new(head.clone(), "&mut self", signature, body)
    };
    let simple = |summary, params: &[&str], result, body| Function {
        docs: vec![summary],
        head: head.clone(),
        params: params.iter().map(|&param| param.into()).collect(),
        result,
        bound: None,
        body: vec![body],
    };
    match action {
        Action::Call(position, signature) => call(
            format!("Calls {title}."),
            signature,
            raw_call(*position, signature),
        ),
        Action::Convert(raw, signature) => {
            let summary = format!("Calls {title}, copying arguments in and results out.");
            call(summary, signature, crossing::body(signature, raw))
        }
        Action::Read(index, ty) => {
            let (view, access) = view(ty);
            let body = format!("self.raw.{access}({index})");
            simple(
                format!("Gives {title}, a `{ty}`."),
                &["&self"],
                Some(view),
                body,
            )
        }
        Action::Change(index, ty @ ExternType::Global(global)) => {
            let (summary, value) = (format!("Sets {title}."), format!("value: {}", view(ty).0));
            let body = format!("self.raw.set_number({index}, value);");
            let mut setter = simple(summary.clone(), &["&mut self", &value], None, body);
            if let ValType::Ref(_) = global.content {
                let errors = "If the reference does not fit, or belongs to another store.";
                setter.docs = fallible(summary, errors);
                setter.result = Some("Result<(), Trap>".into());
                setter.body = vec![format!("self.raw.set_global({index}, value)")];
            }
            setter
        }
        Action::Change(index, ty) => {
            let (view, access) = view(ty);
            let (view, body) = (
                view.replace("Ref<", "Mut<"),
                format!("self.raw.{access}_mut({index})"),
            );
            simple(
                format!("Gives {title} for changing."),
                &["&mut self"],
                Some(view),
                body,
            )
        }
        Action::Run(run) => Function {
            docs: fallible(
                format!("Runs {title} to its end."),
                "If the module traps. Exiting, with any status, is no error.",
            ),
            head,
            params: vec!["&mut self".into()],
            result: Some("Result<ExitStatus, Trap>".into()),
            bound: Some("H: AsRef<Wasi>".into()),
            body: code::lines(run, "&mut self.raw", &[]),
        },
    }
}

/// The type as which an item is read, and the runtime's method for it.
fn view(ty: &ExternType) -> (String, &'static str) {
    match ty {
        ExternType::Memory(ty) if ty.shared => ("MemoryRef<'_, Shared>".into(), "memory"),
        ExternType::Memory(_) => ("MemoryRef<'_>".into(), "unshared"),
        ExternType::Table(_) => ("TableRef<'_>".into(), "table"),
        ExternType::Global(ty) => (rust_type(Type::Wasm(ty.content)), "global"),
        ExternType::Tag(_) => ("Tag".into(), "tag"),
        ExternType::Func(_) => unreachable!("functions are called"),
    }
}

fn raw_call(position: usize, Signature { params, results }: &Signature) -> Vec<String> {
    let safety = "// SAFETY: the export at this position has these types.".to_owned();
    let args = Vec::from_iter(params.iter().map(|(name, _)| name.as_str()));
    let call = |args: &str| format!("unsafe {{ self.raw.call_values({position}, {args}) }}");
    let room = params.len().max(results.len());
    if room <= LONGEST_TUPLE {
        return match args.len() {
            0 | 1 => vec![safety, call(&tuple(args))],
            _ => vec![
                format!("let params = {};", tuple(args)),
                safety,
                call("params"),
            ],
        };
    }
    // A parameter may itself be called `slots`, so they are read from a tuple.
    let slots = |count| if count == 0 { "_" } else { "slots" };
    let mut body = Vec::from_iter(
        params
            .first()
            .map(|_| format!("let params = ({},);", args.join(", "))),
    );
    let opening = format!(
        "    self.raw.call::<{room}, _>({position}, |{}| {{",
        slots(args.len())
    );
    body.extend([safety, "unsafe {".into(), opening]);
    body.extend((0..args.len()).map(|slot| format!("        slots.set({slot}, params.{slot})?;")));
    let get = tuple((0..results.len()).map(|slot| format!("slots.get({slot})")));
    let closing = format!("    }}, |{}| {get})", slots(results.len()));
    body.extend(["        Ok(())".into(), closing, "}".into()]);
    body
}
