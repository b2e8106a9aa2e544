//! The values that C passes as one WebAssembly number.

use super::Closed;
use crate::{Value, Values};

/// What C passes as one number: an integer, a float, a `bool`, a pointer, an enum, or a struct
/// that holds just one of these.
pub trait Scalar: Copy + Closed {
    #[doc(hidden)]
    type Wasm: Value;

    #[doc(hidden)]
    fn from_wasm(value: Self::Wasm) -> Self;

    #[doc(hidden)]
    fn to_wasm(self) -> Self::Wasm;
}

macro_rules! numbers {
    ($($ty:ty: $wasm:ty),*) => {$(
        impl Closed for $ty {}

        impl Scalar for $ty {
            type Wasm = $wasm;

            #[inline]
            fn from_wasm(value: $wasm) -> Self {
                value as Self
            }

            #[inline]
            fn to_wasm(self) -> $wasm {
                self as $wasm
            }
        }
    )*};
}
numbers!(u8: i32, i8: i32, u16: i32, i16: i32, u32: i32, i32: i32);
numbers!(u64: i64, i64: i64, f32: f32, f64: f64);

impl Closed for bool {}

impl Scalar for bool {
    type Wasm = i32;

    #[inline]
    fn from_wasm(value: i32) -> Self {
        value != 0
    }

    #[inline]
    fn to_wasm(self) -> i32 {
        self.into()
    }
}

/// The parameters or the result of a closure: `()`, one [`Scalar`], or a tuple of up to 16.
pub trait Scalars: Closed {
    #[doc(hidden)]
    type Wasm: Values;

    #[doc(hidden)]
    fn from_wasm(values: Self::Wasm) -> Self;

    #[doc(hidden)]
    fn to_wasm(self) -> Self::Wasm;
}

impl<T: Scalar> Scalars for T {
    type Wasm = T::Wasm;

    fn from_wasm(value: T::Wasm) -> Self {
        Scalar::from_wasm(value)
    }

    fn to_wasm(self) -> T::Wasm {
        Scalar::to_wasm(self)
    }
}

impl Closed for () {}

impl Scalars for () {
    type Wasm = ();

    fn from_wasm((): ()) {}

    fn to_wasm(self) {}
}

/// Implements [`Scalars`] for a tuple, and for each shorter one.
macro_rules! tuples {
    () => {};
    ($first:ident $($rest:ident)*) => {
        impl<$first, $($rest),*> Closed for ($first, $($rest),*) {}

        #[allow(non_snake_case)]
        impl<$first: Scalar, $($rest: Scalar),*> Scalars for ($first, $($rest),*) {
            type Wasm = ($first::Wasm, $($rest::Wasm),*);

            fn from_wasm(($first, $($rest),*): Self::Wasm) -> Self {
                (Scalar::from_wasm($first), $(Scalar::from_wasm($rest)),*)
            }

            fn to_wasm(self) -> Self::Wasm {
                let ($first, $($rest),*) = self;
                (Scalar::to_wasm($first), $(Scalar::to_wasm($rest)),*)
            }
        }
        tuples!($($rest)*);
    };
}
tuples!(A B C D E F G H I J K L M N O P);
