//! A header's types and constants.

use minijinja::{Value, context};

use super::code::{c_type, rust_type};
use super::typed::comment;
use crate::bindings::model::c::{
    CType, Carrier, Constant, Definition, Items, Kind, Literal, Place, Record,
};
use crate::bindings::model::names::{Companion, quoted};
use crate::bindings::model::{Number, Type};

/// What the templates know as `header`.
pub fn view(items: &Items) -> Option<Value> {
    let is_empty = items.definitions.is_empty() && items.constants.is_empty();
    (!is_empty).then(|| {
        context! {
            definitions => Vec::from_iter(items.definitions.iter().map(definition)),
            constants => Vec::from_iter(items.constants.iter().map(constant)),
        }
    })
}

fn definition(definition: &Definition) -> Value {
    let own = match &definition.kind {
        Kind::Record(it) => record(it),
        Kind::Enum(number, cases) => {
            context! { kind => "enum", ty => number.to_string(), cases => cases.join(", ") }
        }
        Kind::Opaque => context! { kind => "opaque" },
        Kind::Alias(ty) => context! { kind => "alias", ty => c_type(ty) },
    };
    context! {
        name => &definition.name,
        docs => comment(&definition.docs, format!("Stands for {}.", definition.title), ""),
        own,
    }
}

fn record(record: &Record) -> Value {
    // No member's name has a capital letter.
    let hidden = |name: String, ty: String, offset: u64| context! { name, ty, offset, docs => "" };
    let filler = |start: u64, end: u64| {
        (start < end).then(|| {
            hidden(
                format!("_Bytes{start}"),
                format!("[u8; {}]", end - start),
                start,
            )
        })
    };
    let (mut fields, mut members, mut shown) = (Vec::new(), Vec::new(), Vec::new());
    let (mut end, mut align) = (0, 1);
    for member in &record.members {
        let (name, ty) = (&member.name, c_type(&member.ty));
        let docs = comment(
            &member.docs,
            format!("The member {}.", quoted(&member.key)),
            "    ",
        );
        let (offset, accessor) = match member.place {
            Place::Field {
                offset,
                size,
                align: own,
            } => {
                fields.extend(filler(end, offset));
                fields.push(context! { name, ty => &ty, offset, docs => &docs });
                (end, align) = (offset + size, align.max(own));
                (Some(offset), None)
            }
            Place::Overlaid { offset } => (Some(offset), Some(("", offset.to_string()))),
            Place::Bits { first, width } => (None, Some(("_bits", format!("{first}, {width}")))),
        };
        shown.push(format!(
            "{name}{}",
            if accessor.is_some() { "()" } else { "" }
        ));
        members.push(context! {
            name,
            setter => Companion::Setter.of(name),
            ty,
            docs,
            offset,
            accessor => accessor.map(|(suffix, place)| context! { suffix, place }),
        });
    }
    fields.extend(filler(end, record.size));
    if align < record.align {
        let aligned = format!("[u{}; 0]", 8 * record.align);
        fields.push(hidden("_Align".into(), aligned, record.size));
    }
    context! {
        kind => "record",
        size => record.size,
        repr => match record.is_packed {
            true => format!("C, packed({})", record.align),
            false => "C".into(),
        },
        fields,
        members,
        shown => shown.join(", "),
        carrier => match record.carrier {
            Some(Carrier::Direct(ty)) => Some(rust_type(&Type::Wasm(ty))),
            _ => None,
        },
    }
}

fn constant(constant: &Constant) -> Value {
    let (ty, value) = match &constant.value {
        Literal::Integer(ty, number) => {
            let value = match ty {
                CType::Bool => (*number != 0).to_string(),
                CType::Named(name) => format!("{name}({number})"),
                CType::Ptr(_) => format!("Ptr::new({number:#x})"),
                CType::FnPtr(_) => format!("FnPtr::new({number:#x})"),
                _ => number.to_string(),
            };
            (c_type(ty), value)
        }
        Literal::Float(ty, number) => {
            let value = match (ty, number.is_finite()) {
                (_, false) => format!("f64::from_bits({:#x}) as {ty}", number.to_bits()),
                (Number::Float(32), _) => format!("{:?}", *number as f32),
                _ => format!("{number:?}"),
            };
            (ty.to_string(), value)
        }
        Literal::Text(bytes) => match bytes.contains(&0) {
            true => ("&[u8]".into(), format!("b\"{}\"", bytes.escape_ascii())),
            false => (
                "&std::ffi::CStr".into(),
                format!("c\"{}\"", bytes.escape_ascii()),
            ),
        },
    };
    context! {
        name => &constant.name,
        docs => comment(&constant.docs, format!("The constant {}.", constant.title), ""),
        ty,
        value,
    }
}
