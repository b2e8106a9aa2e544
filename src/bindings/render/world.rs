//! A component's types, and the imports that take them.

use minijinja::{Value, context};

use super::code::{Function, owned_type};
use super::imports::LEND;
use super::typed::{comment, described, functions_of};
use crate::bindings::model::names::{literal, quoted};
use crate::bindings::model::world::{Lifted, Member, WitKind, WitType, long_tuple};
use crate::bindings::model::{Api, Import, Mode, Type};

/// What the templates know as one of `wit_types`.
pub fn view(api: &Api, ty: &WitType) -> Value {
    let members = |members: &[Member], noun: &str| {
        Vec::from_iter(members.iter().map(|it| {
            context! {
                name => &it.name,
                ty => it.payload.as_ref().map(owned_type),
                docs => comment(&it.docs, format!("The {noun} {}.", quoted(&it.key)), "    "),
            }
        }))
    };
    let own = match &ty.kind {
        WitKind::Record(fields) => context! {
            kind => "record",
            members => Vec::from_iter(fields.iter().map(|it| context! {
                name => &it.name,
                ty => owned_type(&it.ty),
                docs => comment(&it.docs, format!("The field {}.", quoted(&it.key)), "    "),
            })),
        },
        WitKind::Variant(cases) => {
            context! { kind => "variant", members => members(cases, "case") }
        }
        WitKind::Flags(flags) => context! { kind => "flags", members => members(flags, "flag") },
        WitKind::LongTuple(length) => context! { kind => "tuple", length },
        WitKind::GuestResource(number, destructor) => context! {
            kind => "guest",
            number => format!("{number:#x}"),
            destructor => format!("{destructor:?}"),
            functions => Vec::from_iter(functions_of(api, Some(&ty.name))),
        },
        WitKind::HostResource(number) => {
            context! { kind => "host", number => format!("{number:#x}") }
        }
        WitKind::Alias(ty) => context! { kind => "alias", ty => owned_type(ty) },
    };
    let derives = [
        ("Clone", ty.abilities.clone),
        ("Copy", ty.abilities.copy),
        ("Debug, PartialEq", true),
        ("Eq, Hash", ty.abilities.hash),
    ];
    context! {
        name => &ty.name,
        docs => comment(&ty.docs, format!("Stands for {}.", ty.title), ""),
        derives => Vec::from_iter(derives.iter().filter(|it| it.1).map(|it| it.0)).join(", "),
        own,
    }
}

pub fn trait_method(import: &Import, lifted: &Lifted, traps: bool) -> Function {
    let function = Function::new(format!("fn {}", lifted.method), "&mut self");
    let mut function = function.with(&lifted.signature);
    let mut summary = format!("The import {}.", import.title);
    if traps {
        let title = literal(&import.title);
        function.body = vec![format!("Err(runtime::raw::missing_import({title}))")];
        summary += " By default it traps.";
    }
    function.docs = described(&lifted.docs, summary);
    function
}

/// The function that compiled code calls for a trait's method.
pub fn adapter(api: &Api, import: &Import, lifted: &Lifted) -> String {
    let head = format!("pub fn {}<H: {}>", import.name, lifted.owner);
    let mut function = Function::new(head, "cx: &mut Context<'_, H>").with(&import.signature);
    let words = Vec::from_iter(import.signature.params.iter().map(|it| it.0.as_str())).join(", ");
    let (mut names, mut types, mut args) = (String::new(), String::new(), String::new());
    for (place, (_, ty)) in lifted.signature.params.iter().enumerate() {
        let (ty, borrow) = match ty {
            Type::Declared(resource, Mode::Shared) => (format!("Borrow<{resource}>"), "&"),
            _ => (owned_type(ty), ""),
        };
        names += &format!("p{place}, ");
        types += &format!("{ty}, ");
        args += &format!(", {borrow}p{place}");
    }
    let params = match long_tuple(lifted.signature.params.len()) {
        Some(tuple) => format!("{tuple}({names}): {tuple}<{types}>"),
        None => format!("({names}): ({types})"),
    };
    let mut call = format!("<H as {}>::{}(host{args})", lifted.owner, lifted.method);
    if api.interface.is_async {
        function.body.push(LEND.into());
        call = format!("runtime::__wait_for!(__store, {call})");
    }
    function.body.extend([
        format!("component_abi::raw::import(&mut cx.raw, &[{words}], |host, {params}| {{"),
        format!("    {call}"),
        "})".into(),
    ]);
    function.is_mechanical = true;
    function.free()
}
