//! Structs, unions and enums that have the guest's bytes, any of which are valid.
//!
//! Padding is a field, so that none of the host's stack reaches a guest through it. Bit-fields and
//! the members of unions lie in such fields, and an enum is a number with names.

use crate::Plain;
pub use crate::memory::zeroed;
use crate::memory::{bytes_of, bytes_of_mut};

/// The member at `offset`.
pub fn get<T: Plain>(record: &impl Plain, offset: usize) -> T {
    let mut member = [zeroed()];
    let bytes = &bytes_of(std::slice::from_ref(record))[offset..];
    bytes_of_mut(&mut member).copy_from_slice(&bytes[..size_of::<T>()]);
    member[0]
}

pub fn set<T: Plain>(record: &mut impl Plain, offset: usize, member: T) {
    let bytes = &mut bytes_of_mut(std::slice::from_mut(record))[offset..];
    bytes[..size_of::<T>()].copy_from_slice(bytes_of(&[member]));
}

/// The first bytes of `value` as a `T`, with zeros if there are too few. Neither has more than 8.
pub fn reinterpret<T: Plain>(value: impl Plain) -> T {
    let mut bytes = 0u64;
    set(&mut bytes, 0, value);
    get(&bytes, 0)
}

/// What a bit-field can hold.
pub trait Integer {
    const IS_SIGNED: bool;

    fn from_bits(bits: u64) -> Self;

    fn to_bits(self) -> u64;
}

macro_rules! integers {
    ($($ty:ty),*) => {$(
        impl Integer for $ty {
            const IS_SIGNED: bool = <$ty>::MIN != 0;

            fn from_bits(bits: u64) -> Self {
                bits as Self
            }

            fn to_bits(self) -> u64 {
                self as u64
            }
        }
    )*};
}
integers!(u8, i8, u16, i16, u32, i32, u64, i64);

impl Integer for bool {
    const IS_SIGNED: bool = false;

    fn from_bits(bits: u64) -> Self {
        bits != 0
    }

    fn to_bits(self) -> u64 {
        self.into()
    }
}

/// The bit-field of `width` bits, from 1 to 64, that starts at the bit `first`.
pub fn get_bits<T: Integer>(record: &impl Plain, first: usize, width: usize) -> T {
    let bytes = &bytes_of(std::slice::from_ref(record))[first / 8..(first + width).div_ceil(8)];
    let window = (bytes.iter().rev()).fold(0, |all, byte| (all << 8) | u128::from(*byte));
    let at_top = ((window >> (first % 8)) as u64) << (64 - width);
    T::from_bits(match T::IS_SIGNED {
        true => (at_top as i64 >> (64 - width)) as u64,
        false => at_top >> (64 - width),
    })
}

/// As in C, the bits of `value` that do not fit are lost.
pub fn set_bits(record: &mut impl Plain, first: usize, width: usize, value: impl Integer) {
    let bytes = bytes_of_mut(std::slice::from_mut(record));
    let mask = (((1u128 << width) - 1) << (first % 8)).to_le_bytes();
    let bits = (u128::from(value.to_bits()) << (first % 8)).to_le_bytes();
    for (at, byte) in (bytes[first / 8..(first + width).div_ceil(8)].iter_mut()).enumerate() {
        *byte = (*byte & !mask[at]) | (bits[at] & mask[at]);
    }
}

/// Makes a struct [`Plain`], given its size, all its fields with their offsets, and what `Debug`
/// and `PartialEq` look at. It does not compile unless the struct has that very layout.
#[doc(hidden)]
#[macro_export]
macro_rules! __c_record {
    (
        $name:ident, $size:literal, { $($field:ident: $ty:ty = $offset:literal),* },
        [$($shown:ident $(($($call:tt)*))?),*]
    ) => {
        const _: () = {
            assert!(size_of::<$name>() == $size);
            assert!(size_of::<$name>() == 0 $(+ size_of::<$ty>())*);
            $(assert!(::std::mem::offset_of!($name, $field) == $offset);)*
        };

        // SAFETY: its fields are `Plain`, as `default` shows, and together they fill it.
        unsafe impl $crate::raw::c::Sealed for $name {}

        impl $crate::Plain for $name {}

        impl ::std::default::Default for $name {
            fn default() -> Self {
                Self { $($field: $crate::raw::c::zeroed::<$ty>()),* }
            }
        }

        impl ::std::cmp::PartialEq for $name {
            #[allow(unused_variables)]
            fn eq(&self, other: &Self) -> bool {
                true $(&& { self.$shown $(($($call)*))? } == { other.$shown $(($($call)*))? })*
            }
        }

        impl ::std::fmt::Debug for $name {
            fn fmt(&self, f: &mut ::std::fmt::Formatter<'_>) -> ::std::fmt::Result {
                f.debug_struct(stringify!($name))
                    $(.field(stringify!($shown), &{ self.$shown $(($($call)*))? }))*
                    .finish()
            }
        }
    };
}

/// Lets a struct of one member be passed as the WebAssembly number that carries that member.
#[doc(hidden)]
#[macro_export]
macro_rules! __c_scalar {
    ($name:ident, $wasm:ty) => {
        impl $crate::raw::c::Closed for $name {}

        impl $crate::raw::c::Scalar for $name {
            type Wasm = $wasm;

            fn from_wasm(value: $wasm) -> Self {
                $crate::raw::c::reinterpret(value)
            }

            fn to_wasm(self) -> $wasm {
                $crate::raw::c::reinterpret(self)
            }
        }
    };
}

/// Completes a struct that wraps an enum's number, given the constants that name its values.
#[doc(hidden)]
#[macro_export]
macro_rules! __c_enum {
    ($name:ident($ty:ty), [$($case:ident),*]) => {
        const _: () = assert!(size_of::<$name>() == size_of::<$ty>());

        // SAFETY: it is as large as its one field, which `from_wasm` shows to be an integer.
        unsafe impl $crate::raw::c::Sealed for $name {}

        impl $crate::Plain for $name {}

        impl $crate::raw::c::Closed for $name {}

        impl $crate::raw::c::Scalar for $name {
            type Wasm = <$ty as $crate::raw::c::Scalar>::Wasm;

            fn from_wasm(value: Self::Wasm) -> Self {
                Self(value as $ty)
            }

            fn to_wasm(self) -> Self::Wasm {
                $crate::raw::c::Scalar::to_wasm(self.0)
            }
        }

        impl $crate::raw::c::Integer for $name {
            const IS_SIGNED: bool = <$ty as $crate::raw::c::Integer>::IS_SIGNED;

            fn from_bits(bits: u64) -> Self {
                Self(bits as $ty)
            }

            fn to_bits(self) -> u64 {
                self.0 as u64
            }
        }

        impl ::std::ops::BitOr for $name {
            type Output = Self;

            fn bitor(self, other: Self) -> Self {
                Self(self.0 | other.0)
            }
        }

        impl ::std::ops::BitAnd for $name {
            type Output = Self;

            fn bitand(self, other: Self) -> Self {
                Self(self.0 & other.0)
            }
        }

        impl ::std::fmt::Debug for $name {
            fn fmt(&self, f: &mut ::std::fmt::Formatter<'_>) -> ::std::fmt::Result {
                $(if *self == $case {
                    return f.write_str(stringify!($case));
                })*
                f.debug_tuple(stringify!($name)).field(&self.0).finish()
            }
        }
    };
}
