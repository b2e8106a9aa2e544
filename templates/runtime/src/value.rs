//! The values that cross between host and guest.

use std::num::NonZeroU64;

use crate::abi::context::FuncRef;
use crate::abi::{HeapType, RefType, ValType};
use crate::store::StoreData;
use crate::{ExnRef, Func, Trap, TrapKind};

/// A 128-bit vector. Lane 0 is the least significant.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct V128(pub u128);

/// A number of the host's choosing, such as a key into its own table of objects. A guest can
/// keep it and hand it back, but can neither read it nor make one up.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ExternRef(NonZeroU64);

impl ExternRef {
    /// The reference that stands for `key`.
    pub const fn new(key: u32) -> Self {
        Self(NonZeroU64::MIN.saturating_add(key as u64))
    }

    /// The key that it was made from.
    pub const fn key(self) -> u32 {
        (self.0.get() - 1) as u32
    }
}

/// A value of any type.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Val {
    /// An `i32`.
    I32(i32),
    /// An `i64`.
    I64(i64),
    /// An `f32`.
    F32(f32),
    /// An `f64`.
    F64(f64),
    /// A `v128`.
    V128(V128),
    /// A function, or null.
    Func(Option<Func>),
    /// A value of the host's, or null.
    Extern(Option<ExternRef>),
    /// An exception, or null.
    Exn(Option<ExnRef>),
}

/// A Rust type that stands for a WebAssembly one: `i32`, `i64`, `f32`, `f64`, [`V128`], or an
/// `Option` of [`Func`], [`ExternRef`] or [`ExnRef`].
pub trait Value: Raw + Into<Val> + TryFrom<Val, Error = Trap> {}

/// How a [`Value`] looks to compiled code. Not nameable outside this crate, which seals `Value`.
pub trait Raw: Sized {
    /// For a reference, the most general type of its kind.
    const TYPE: ValType;

    /// # Safety
    /// `from` must point to an aligned value of this type that belongs to `store`.
    unsafe fn read(from: *const u8, store: &StoreData) -> Self;

    /// Writes only the value's own bytes.
    ///
    /// # Safety
    /// `to` must be aligned and writable for a value of this type.
    unsafe fn write(&self, to: *mut u8, store: &StoreData) -> Result<(), Trap>;
}

macro_rules! values {
    ($(
        $variant:ident($ty:ty): $wasm:expr, as $bits:ty,
        |$store:pat_param, $raw:ident| $decode:expr, |$value:ident| $encode:expr;
    )*) => {
        $(
            impl Value for $ty {}

            impl Raw for $ty {
                const TYPE: ValType = $wasm;

                #[inline]
                unsafe fn read(from: *const u8, $store: &StoreData) -> Self {
                    // SAFETY: the caller promises a value of this type.
                    let $raw = unsafe { from.cast::<$bits>().read() };
                    $decode
                }

                #[inline]
                unsafe fn write(&self, to: *mut u8, $store: &StoreData) -> Result<(), Trap> {
                    let $value = self;
                    let bits: $bits = $encode;
                    // SAFETY: the caller promises room for a value of this type.
                    unsafe { to.cast::<$bits>().write(bits) };
                    Ok(())
                }
            }

            impl From<$ty> for Val {
                fn from(value: $ty) -> Self {
                    Self::$variant(value)
                }
            }

            impl TryFrom<Val> for $ty {
                type Error = Trap;

                fn try_from(value: Val) -> Result<Self, Trap> {
                    match value {
                        Val::$variant(value) => Ok(value),
                        _ => Err(TrapKind::TypeMismatch.into()),
                    }
                }
            }
        )*

        impl Val {
            /// The bits that compiled code expects, zero-extended, if the value has the type `ty`.
            pub(crate) fn encode(&self, ty: ValType, store: &StoreData) -> Result<u128, Trap> {
                let mut bits = 0u128;
                let to = (&raw mut bits).cast::<u8>();
                match self {
                    // SAFETY: a `u128` has the room and the alignment for any value.
                    $(Self::$variant(value) if top(ty) == $wasm => unsafe { value.write(to, store)? },)*
                    _ => return Err(TrapKind::TypeMismatch.into()),
                }
                // SAFETY: it was just written as a value of this kind and this store.
                unsafe { check_reference(to, ty) }.map(|()| bits)
            }

            /// # Safety
            /// `from` must point to an aligned value of type `ty` that belongs to `store`.
            pub(crate) unsafe fn read(from: *const u8, ty: ValType, store: &StoreData) -> Self {
                $(if top(ty) == $wasm {
                    // SAFETY: the caller's promise.
                    return Self::$variant(unsafe { Raw::read(from, store) });
                })*
                unreachable!("every type has a variant")
            }
        }
    };
}

values! {
    I32(i32): ValType::I32, as i32, |_, raw| raw, |value| *value;
    I64(i64): ValType::I64, as i64, |_, raw| raw, |value| *value;
    F32(f32): ValType::F32, as f32, |_, raw| raw, |value| *value;
    F64(f64): ValType::F64, as f64, |_, raw| raw, |value| *value;
    V128(V128): ValType::V128, as u128, |_, raw| V128(raw), |value| value.0;
    Extern(Option<ExternRef>): ValType::Ref(RefType::EXTERN), as u64,
        |_, raw| NonZeroU64::new(raw).map(ExternRef),
        |value| value.map_or(0, |value| value.0.get());
    Func(Option<Func>): ValType::Ref(RefType::FUNC), as *const FuncRef,
        // SAFETY: a function reference lies in the context of one of the store's instances.
        |store, raw| (!raw.is_null()).then(|| unsafe { Func::from_raw(store, raw) }),
        |value| value.map_or(Ok(std::ptr::null()), |func| func.to_raw(store))?;
    Exn(Option<ExnRef>): ValType::Ref(RefType::EXN), as u64,
        |store, raw| ExnRef::from_raw(store, raw),
        |value| value.as_ref().map_or(Ok(0), |exn| exn.to_raw(store))?;
}

pub(crate) fn top(ty: ValType) -> ValType {
    match ty {
        ValType::Ref(ty) => ValType::Ref(ty.top()),
        number => number,
    }
}

/// Checks what a [`Value`]'s Rust type leaves open: nullness and a function's exact type.
///
/// # Safety
/// `at` must point to a live value of type `top(ty)`.
pub(crate) unsafe fn check_reference(at: *const u8, ty: ValType) -> Result<(), Trap> {
    let ValType::Ref(ty) = ty else { return Ok(()) };
    // SAFETY: every reference is one word.
    let reference = unsafe { at.cast::<*const FuncRef>().read() };
    let fits = match ty.heap {
        _ if reference.is_null() => ty.nullable,
        // SAFETY: it is a live function reference and not null.
        HeapType::TypedFunc(id) => id.bits == unsafe { (*reference).type_id },
        HeapType::NoExn => false,
        HeapType::Func | HeapType::Extern | HeapType::Exn => true,
    };
    if fits {
        Ok(())
    } else {
        Err(TrapKind::TypeMismatch.into())
    }
}
