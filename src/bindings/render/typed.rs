//! Declared types, and the functions that have more than WebAssembly's types.

use std::collections::HashSet;

use minijinja::{Value, context};

use super::code::{self, owned_type};
use super::{crossing, docs};
use crate::bindings::model::names::literal;
use crate::bindings::model::{Api, DeclaredType, Function, Kind, Owner, Receiver, Type};

pub fn function(api: &Api, typed: &Function) -> code::Function {
    let mut instance = "instance".to_owned();
    while typed.signature.params.iter().any(|it| it.0 == instance) {
        instance += "_";
    }
    let mut function = code::Function::new(format!("pub fn {}", typed.name), "&mut self");
    if let Owner::Type(_, receiver) = typed.owner {
        function.head += "<H, A: runtime::raw::Access<Host = H>>";
        function.params = Vec::from_iter(match receiver {
            Receiver::None => None,
            Receiver::Lent => Some("&self".into()),
            Receiver::Given => Some("self".into()),
        });
        (function.params).push(format!("{instance}: &mut Instance<H, A>"));
    } else {
        instance = "self".into();
    }
    function = function.with(&typed.signature);
    function.body = crossing::body(api, &typed.signature, &typed.plan, &instance);
    function.is_mechanical = true;
    function.is_inline = api.world.is_some();
    let errors = match typed.plan.scope {
        Some(_) => "If the module throws, panics or traps.",
        None if api.world.is_some() => {
            "If the component traps now, or has since it was created or reset."
        }
        None => "If the module traps.",
    };
    function.docs = described(&typed.docs, format!("Calls {}.", typed.title));
    (function.docs).extend(["", "# Errors", errors].map(String::from));
    match api.interface.is_async {
        true => function.on_fiber(&instance),
        false => function,
    }
}

/// The package's own words, followed by ours.
pub fn described(text: &str, summary: String) -> Vec<String> {
    let mut lines = docs::lines(text);
    lines.extend((!lines.is_empty()).then(String::new));
    lines.push(summary);
    lines
}

pub fn comment(text: &str, summary: String, indent: &str) -> String {
    let line = |line| format!("{indent}/// {line}").trim_end().to_owned();
    Vec::from_iter(described(text, summary).into_iter().map(line)).join("\n")
}

pub fn functions_of<'a>(
    api: &'a Api,
    name: Option<&'a str>,
) -> impl Iterator<Item = String> + use<'a> {
    let is_meant = move |it: &&Function| match &it.owner {
        Owner::Instance => name.is_none(),
        Owner::Type(owner, _) => name == Some(owner),
    };
    (api.typed.functions.iter().filter(is_meant)).map(|it| function(api, it).member())
}

/// What the templates know as one of `types`.
pub fn view(api: &Api, ty: &DeclaredType) -> Value {
    let own = match &ty.kind {
        Kind::Record(fields) => context! {
            kind => "record",
            is_plain => !holds_handle(api, &ty.name, &mut HashSet::new()),
            fields => Vec::from_iter(fields.iter().map(|it| context! {
                name => &it.name,
                key => literal(&it.key),
                ty => owned_type(&it.ty),
                docs => comment(&it.docs, format!("The field `{}`.", it.name), "    "),
            })),
        },
        Kind::Enum(cases) => context! {
            kind => "enum",
            cases => Vec::from_iter(cases.iter().map(|it| context! {
                name => &it.name,
                number => it.number,
                docs => comment(&it.docs, format!("The module's number {}.", it.number), "    "),
            })),
        },
        Kind::Handle { base } => context! {
            kind => "handle",
            base => base.clone(),
            classes => format!("{:?}", classes(api, &ty.name)),
        },
    };
    context! {
        name => &ty.name,
        docs => comment(&ty.docs, format!("Stands for {}.", ty.title), ""),
        functions => Vec::from_iter(functions_of(api, Some(&ty.name))),
        own,
    }
}

/// The numbers of a handle type's class, and then of those that derive from it.
fn classes(api: &Api, name: &str) -> Vec<usize> {
    let types = &api.typed.types;
    let mut found = Vec::from_iter(types.iter().position(|it| it.name == name));
    let mut next = 0;
    while let Some(&parent) = found.get(next) {
        let derives = |&place: &usize| matches!(&types[place].kind, Kind::Handle { base: Some(it) } if *it == types[parent].name);
        let new = (0..types.len()).filter(derives);
        found.extend(Vec::from_iter(new.filter(|it| !found.contains(it))));
        next += 1;
    }
    found
}

fn holds_handle<'a>(api: &'a Api, name: &'a str, seen: &mut HashSet<&'a str>) -> bool {
    let mut types = match api.typed.types.iter().find(|it| it.name == name) {
        Some(ty) if seen.insert(name) => match &ty.kind {
            Kind::Handle { .. } => return true,
            Kind::Record(fields) => Vec::from_iter(fields.iter().map(|it| &it.ty)),
            Kind::Enum(_) => return false,
        },
        _ => return false,
    };
    while let Some(ty) = types.pop() {
        match ty {
            Type::Declared(name, _) if holds_handle(api, name, seen) => return true,
            Type::Optional(item) | Type::List(item, _) => types.push(item),
            Type::Tuple(items) => types.extend(items),
            _ => {}
        }
    }
    false
}
