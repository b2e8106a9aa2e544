//! Calls a component's functions as a binding would, with the type picked by a word.

use std::cell::Cell;

use component_abi::raw::{
    self, Crossing, Cursor, Export, Guest, GuestObject, Lift, Object, ResourceType, Shape,
};
use runtime::Trap;
use runtime::raw::{Access, Borrowed, Slot, host_call};

use crate::host::Host;
use crate::protocol::{Invocation, Reply, Value};

/// # Safety
/// It must be given to an instance whose host is a [`Host`], for an import that has only `i64`s.
pub unsafe extern "C" fn intrinsic(instance: *const (), slots: *mut Slot, import: u32) -> u32 {
    // SAFETY: the caller's promise. The intrinsics are the first imports.
    unsafe {
        host_call::<Host>(instance, slots, import, |mut context, slots| {
            let count = context.host().imports[import as usize].params.len();
            let args = Vec::from_iter((0..count).map(|it| slots.get::<i64>(it)));
            slots.set(0, raw::intrinsic(&mut context, import as usize, &args)?)
        })
    }
}

#[derive(Clone, Copy)]
struct Nine(u32);

macro_rules! nine {
    ($($flag:ident $bit:literal)*) => {
        impl Nine {
            $(const $flag: Self = Self(1 << $bit);)*
        }
        component_abi::flags!(Nine { $($flag),* });
    };
}

nine!(A 0 B 1 C 2 D 3 E 4 F 5 G 6 H 7 I 8);

thread_local!(static RESOURCE: Cell<u64> = const { Cell::new(0) });

/// A handle to a resource of the type in [`RESOURCE`].
struct Own;

impl Crossing for Own {
    const SHAPE: Shape = u32::SHAPE;
}

impl Lift for Own {
    fn lift(guest: &mut Guest<'_>, from: &mut impl Cursor) -> Result<Self, Trap> {
        let handle = u32::lift(guest, from)?;
        GuestObject::take(guest, ResourceType(RESOURCE.get()), handle, None).map(|_| Self)
    }
}

struct Call<'a, 'b>(&'a mut Borrowed<'b, Host>, Export, Vec<u64>);

impl Call<'_, '_> {
    /// A `u64` passes a flat value's bits as they are.
    fn giving<R: Lift>(self) -> Result<R, Reply> {
        let Self(instance, export, words) = self;
        Ok(match words[..] {
            [] => raw::call(instance, export, ()),
            [a] => raw::call(instance, export, (a,)),
            [a, b] => raw::call(instance, export, (a, b)),
            _ => return Err(Reply::Error("too many arguments".into())),
        }?)
    }
}

pub fn invoke(
    instance: &mut Borrowed<Host>,
    it: &Invocation,
    arguments: &[Value],
) -> Result<Reply, Reply> {
    let words = arguments.iter().map(|it| it.parts().1 as u64).collect();
    let call = Call(
        instance,
        Export::new(it.entry, it.finish, it.site, false),
        words,
    );
    RESOURCE.set(it.detail);
    Ok(Reply::Values(vec![match &*it.result {
        "nothing" => return call.giving().map(|()| Reply::DONE),
        "own" => return call.giving().map(|Own| Reply::DONE),
        "String" => {
            let text: String = call.giving()?;
            return Ok(Reply::Values(
                text.chars().map(|it| Value::I32(it.into())).collect(),
            ));
        }
        "Bool" => Value::I32(call.giving::<bool>()?.into()),
        "Char" => Value::I32(call.giving::<char>()?.into()),
        "Unsigned(8)" => Value::I32(call.giving::<u8>()?.into()),
        "Unsigned(16)" => Value::I32(call.giving::<u16>()?.into()),
        "Unsigned(32)" => Value::I32(call.giving()?),
        "Unsigned(64)" => Value::I64(call.giving()?),
        "Signed(8)" => Value::I32(call.giving::<i8>()? as u32),
        "Signed(16)" => Value::I32(call.giving::<i16>()? as u32),
        "Signed(32)" => Value::I32(call.giving::<i32>()? as u32),
        "flags9" => Value::I32(call.giving::<Nine>()?.bits()),
        other => return Err(Reply::Error(format!("cannot take a {other}"))),
    }]))
}
