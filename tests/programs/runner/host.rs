//! What the runner gives its guests: `spectest`, and one host function that fits every type.

use runtime::raw::{Access, Slot, Slots, host_call};
use runtime::{
    Bounds, ExnRef, Extern, ExternRef, Func, FuncType, Global, GlobalType, Limits, Memory,
    MemoryType, RefType, SharedMemory, Store, Table, TableType, Trap, V128, Val, ValType,
};

use crate::protocol::{Value, mix, mix_values};

pub struct Host {
    pub imports: Vec<&'static FuncType>,
    pub log: u64,
}

/// # Safety
/// It must be given to an instance whose host is a [`Host`] that lists its function imports.
pub unsafe extern "C" fn stand_in(instance: *const (), slots: *mut Slot, import: u32) -> u32 {
    // SAFETY: the caller's promise, by which each slot is used with its own type.
    unsafe {
        host_call::<Host>(instance, slots, import, |mut context, slots| {
            let host = context.host_mut();
            let ty = host.imports[import as usize];
            let arguments: Vec<_> = (ty.params.iter().enumerate())
                .map(|(index, ty)| to_value(&get(slots, index, *ty)))
                .collect();
            host.log = mix_values(mix(host.log, import.into()), &arguments);
            (ty.results.iter().enumerate()).try_for_each(|(index, ty)| {
                set(slots, index, derive(*ty, mix(host.log, index as u64)))
            })
        })
    }
}

unsafe fn get(slots: &Slots<'_>, index: usize, ty: ValType) -> Val {
    // SAFETY: the caller promises a slot of this type.
    unsafe {
        match zero(ty) {
            Val::I32(_) => slots.get::<i32>(index).into(),
            Val::I64(_) => slots.get::<i64>(index).into(),
            Val::F32(_) => slots.get::<f32>(index).into(),
            Val::F64(_) => slots.get::<f64>(index).into(),
            Val::V128(_) => slots.get::<V128>(index).into(),
            Val::Func(_) => slots.get::<Option<Func>>(index).into(),
            Val::Extern(_) => slots.get::<Option<ExternRef>>(index).into(),
            _ => slots.get::<Option<ExnRef>>(index).into(),
        }
    }
}

unsafe fn set(slots: &mut Slots<'_>, index: usize, value: Val) -> Result<(), Trap> {
    // SAFETY: the caller promises a slot of this value's type.
    unsafe {
        match value {
            Val::I32(value) => slots.set(index, value),
            Val::I64(value) => slots.set(index, value),
            Val::F32(value) => slots.set(index, value),
            Val::F64(value) => slots.set(index, value),
            Val::V128(value) => slots.set(index, value),
            Val::Func(value) => slots.set(index, value),
            Val::Extern(value) => slots.set(index, value),
            other => slots.set(index, Option::<ExnRef>::try_from(other)?),
        }
    }
}

fn zero(ty: ValType) -> Val {
    match ty {
        ValType::I32 => Val::I32(0),
        ValType::I64 => Val::I64(0),
        ValType::F32 => Val::F32(0.0),
        ValType::F64 => Val::F64(0.0),
        ValType::V128 => Val::V128(V128(0)),
        ValType::Ref(ty) if ty.top() == RefType::FUNC => Val::Func(None),
        ValType::Ref(ty) if ty.top() == RefType::EXTERN => Val::Extern(None),
        _ => Val::Exn(None),
    }
}

pub fn derive(ty: ValType, seed: u64) -> Val {
    to_val(to_value(&zero(ty)).derive(seed), ty)
}

/// Null takes its kind from `ty`.
pub fn to_val(value: Value, ty: ValType) -> Val {
    match value {
        Value::I32(bits) => Val::I32(bits as i32),
        Value::I64(bits) => Val::I64(bits as i64),
        Value::F32(bits) => Val::F32(f32::from_bits(bits)),
        Value::F64(bits) => Val::F64(f64::from_bits(bits)),
        Value::V128(bits) => Val::V128(V128(bits)),
        Value::Extern(key) => Val::Extern(Some(ExternRef::new(key))),
        Value::Null => zero(ty),
        Value::Func | Value::Exn => panic!("{value:?} names nothing in particular"),
    }
}

pub fn to_value(val: &Val) -> Value {
    match val {
        Val::I32(value) => Value::I32(*value as u32),
        Val::I64(value) => Value::I64(*value as u64),
        Val::F32(value) => Value::F32(value.to_bits()),
        Val::F64(value) => Value::F64(value.to_bits()),
        Val::V128(value) => Value::V128(value.0),
        Val::Func(Some(_)) => Value::Func,
        Val::Extern(Some(reference)) => Value::Extern(reference.key()),
        Val::Exn(Some(_)) => Value::Exn,
        _ => Value::Null,
    }
}

/// Whether `spectest` has such a function.
pub fn is_spectest_function(name: &str, ty: &FuncType) -> bool {
    use ValType::{F32, F64, I32, I64};
    let params: &[ValType] = match name {
        "print" => &[],
        "print_i32" => &[I32],
        "print_i64" => &[I64],
        "print_f32" => &[F32],
        "print_f64" => &[F64],
        "print_i32_f32" => &[I32, F32],
        "print_f64_f64" => &[F64, F64],
        _ => return false,
    };
    ty.params == params && ty.results.is_empty()
}

/// Creates one of the items of `spectest` that are not functions.
pub fn spectest_item(store: &mut Store, name: &str) -> Option<Extern> {
    let mut constant = |ty, value: Val| Global::new(store, GlobalType::constant(ty), value);
    let memory = MemoryType::new(1, Some(2));
    let mut table = TableType::new(RefType::FUNC, 10, Some(20));
    table.is_64 = name == "table64";
    Some(match name {
        "global_i32" => constant(ValType::I32, Val::I32(666)).unwrap().into(),
        "global_i64" => constant(ValType::I64, Val::I64(666)).unwrap().into(),
        "global_f32" => constant(ValType::F32, Val::F32(666.6)).unwrap().into(),
        "global_f64" => constant(ValType::F64, Val::F64(666.6)).unwrap().into(),
        "table" | "table64" => Table::new(store, table, Val::Func(None)).unwrap().into(),
        "memory" => Memory::new(store, memory, Bounds::Guard).unwrap().into(),
        "shared_memory" => SharedMemory::new(memory, Bounds::Guard, Limits::new())
            .unwrap()
            .into(),
        _ => return None,
    })
}
