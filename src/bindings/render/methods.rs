//! The methods that an instance has because of its module.

use std::iter::once;

use super::code::{Function, rust_type, tuple};
use super::crossing::Scene;
use crate::abi::{ExternType, ValType};
use crate::bindings::model::{Action, Api, Method, Signature, Type};

/// The most parameters or results that the runtime takes as one tuple.
const LONGEST_TUPLE: usize = 16;

pub fn method(api: &Api, method: &Method) -> Function {
    let function = plain_method(api, method);
    match method.action {
        Action::Call(..) | Action::Run(_) if api.interface.is_async => function.on_fiber("self"),
        _ => function,
    }
}

/// The calls that a typed function makes in an `async` binding, where it is on a fiber already.
pub fn direct_calls(api: &Api) -> Vec<String> {
    let is_needed = api.interface.is_async && !api.typed.functions.is_empty();
    let calls =
        (api.methods.iter()).filter(|it| is_needed && matches!(it.action, Action::Call(..)));
    let direct = |method| Function {
        docs: Vec::new(),
        is_mechanical: true,
        ..plain_method(api, method)
    };
    calls.map(|it| direct(it).member()).collect()
}

fn plain_method(api: &Api, method: &Method) -> Function {
    let (title, traps) = (&method.title, Some("If the module traps."));
    let mut function = Function::new(format!("pub fn {}", method.name), "&mut self");
    let (summary, errors) = match &method.action {
        Action::Call(position, signature) => {
            function = function.with(signature);
            function.body = raw_call(*position, signature);
            let reason = api.typed.untyped_exports.get(position);
            let reason =
                reason.map(|it| format!(" It has only WebAssembly's types, because {it}."));
            (
                format!("Calls {title}.{}", reason.unwrap_or_default()),
                traps,
            )
        }
        Action::Read(index, ty) => {
            let (view, access) = view(ty);
            (function.params[0], function.result) = ("&self".into(), Some(view));
            function.body = vec![format!("self.raw.{access}({index})")];
            (format!("Gives {title}, a `{ty}`."), None)
        }
        Action::Change(index, ty @ ExternType::Global(global)) => {
            let is_reference = matches!(global.content, ValType::Ref(_));
            function.params.push(format!("value: {}", view(ty).0));
            function.result = is_reference.then(|| "Result<(), Trap>".into());
            function.body = vec![match is_reference {
                true => format!("self.raw.set_global({index}, value)"),
                false => format!("self.raw.set_number({index}, value);"),
            }];
            let errors = "If the reference does not fit, or belongs to another store.";
            (format!("Sets {title}."), is_reference.then_some(errors))
        }
        Action::Change(index, ty) => {
            let (view, access) = view(ty);
            function.result = Some(view.replace("Ref<", "Mut<"));
            function.body = vec![format!("self.raw.{access}_mut({index})")];
            (format!("Gives {title} for changing."), None)
        }
        Action::Run(run) => {
            function.result = Some("Result<ExitStatus, Trap>".into());
            function.bound = Some("H: AsRef<Wasi>".into());
            function.body = Scene::new(api, "&mut self.raw").lines(run);
            let errors = "If the module traps. Exiting, with any status, is no error.";
            (format!("Runs {title} to its end."), Some(errors))
        }
    };
    let errors = errors.into_iter().flat_map(|text| ["", "# Errors", text]);
    function.docs = once(summary).chain(errors.map(String::from)).collect();
    function
}

/// The type as which an item is read, and the runtime's method for it.
fn view(ty: &ExternType) -> (String, &'static str) {
    match ty {
        ExternType::Memory(ty) if ty.shared => ("MemoryRef<'_, Shared>".into(), "memory"),
        ExternType::Memory(_) => ("MemoryRef<'_>".into(), "unshared"),
        ExternType::Table(_) => ("TableRef<'_>".into(), "table"),
        ExternType::Global(ty) => (rust_type(&Type::Wasm(ty.content)), "global"),
        ExternType::Tag(_) => ("Tag".into(), "tag"),
        ExternType::Func(_) => unreachable!("functions are called"),
    }
}

fn raw_call(position: usize, Signature { params, results }: &Signature) -> Vec<String> {
    let safety = "// SAFETY: the export at this position has these types.".to_owned();
    let args = Vec::from_iter(params.iter().map(|(name, _)| name.as_str()));
    let call = |args: &str| format!("unsafe {{ self.raw.call_values({position}, {args}) }}");
    let mut body = match args.len() {
        0 => Vec::new(),
        1 => vec![format!("let params = ({},);", args[0])],
        _ => vec![format!("let params = {};", tuple(args.clone()))],
    };
    body.push(safety.clone());
    match params.len().max(results.len()) {
        ..=LONGEST_TUPLE if args.len() < 2 => return vec![safety, call(&tuple(args))],
        ..=LONGEST_TUPLE => body.push(call("params")),
        room => {
            let slots = |count| if count == 0 { "_" } else { "slots" };
            let (filled, read) = (slots(params.len()), slots(results.len()));
            let set = |slot| format!("        slots.set({slot}, params.{slot})?;");
            let get = tuple((0..results.len()).map(|slot| format!("slots.get({slot})")));
            let opening = format!("    self.raw.call::<{room}, _>({position}, |{filled}| {{");
            let closing = format!("    }}, |{read}| {get})");
            body.extend(["unsafe {".into(), opening]);
            body.extend((0..params.len()).map(set));
            body.extend(["        Ok(())".into(), closing, "}".into()]);
        }
    }
    body
}
