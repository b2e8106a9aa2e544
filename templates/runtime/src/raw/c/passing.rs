//! What a pointer parameter takes: an address in the guest, or host data that is copied there.

use std::ffi::{CStr, CString};
use std::fmt;

use super::{Allocation, Ptr, Scalar, Void};
use crate::raw::copying::{Call, Contents, ContentsMut, Span};
use crate::{Plain, Trap};

/// An argument for C's `const T *`.
///
/// A [`Ptr`] or an [`&Allocation`](Allocation) is passed as it is. A `&T`, `&[T]` or `&Vec<T>` is
/// copied into the guest until the call is over. `const char *` is `In<CStr>`, and takes a
/// `&CStr`, a `&str` or bytes, whose copy ends in a zero. `In<Void>` takes a copy of any of these.
pub trait In<T: ?Sized> {
    #[doc(hidden)]
    fn lend<H>(&self, call: &mut Call<'_, i32, H>) -> Result<i32, Trap>;
}

/// An argument for C's `T *`.
///
/// A [`Ptr`] or an [`&Allocation`](Allocation) is passed as it is. A `&mut T`, `&mut [T]` or
/// `&mut Vec<T>` is copied into the guest, and back when the call is over.
pub trait InOut<T>: Sized {
    #[doc(hidden)]
    fn lend<H>(&self, call: &mut Call<'_, i32, H>) -> Result<i32, Trap>;

    #[doc(hidden)]
    fn take_back<H>(self, _call: &Call<'_, i32, H>, _address: i32) -> Result<(), Trap> {
        Ok(())
    }
}

macro_rules! in_place {
    ($([$($generics:tt)*] $kind:ident<$target:ty> for $item:ty;)*) => {$(
        impl<$($generics)*> $kind<$target> for Ptr<$item> {
            fn lend<H>(&self, _: &mut Call<'_, i32, H>) -> Result<i32, Trap> {
                Ok(self.to_wasm())
            }
        }
    )*};
}
in_place! {
    [T] In<T> for T;
    [] In<CStr> for u8;
    [T] InOut<T> for T;
}

macro_rules! allocated {
    ($([$($generics:tt)*] $kind:ident<$target:ty> for $item:ty;)*) => {$(
        impl<$($generics)*> $kind<$target> for &Allocation<$item> {
            fn lend<H>(&self, _: &mut Call<'_, i32, H>) -> Result<i32, Trap> {
                Ok(self.ptr().to_wasm())
            }
        }
    )*};
}
allocated! {
    [T: Plain] In<T> for T;
    [T: Plain] In<Void> for T;
    [] In<CStr> for u8;
    [T: Plain] InOut<T> for T;
    [T: Plain] InOut<Void> for T;
}

fn copy<H, C: Contents + ?Sized>(call: &mut Call<'_, i32, H>, contents: &C) -> Result<i32, Trap> {
    Ok(call.lend(Some(contents))?.address)
}

fn copy_back<H, C: ContentsMut + ?Sized>(
    call: &Call<'_, i32, H>,
    address: i32,
    contents: &mut C,
) -> Result<(), Trap> {
    call.copy_back(Span { address, len: 0 }, Some(contents))
}

/// Each type's `$contents` is what is copied.
macro_rules! copied {
    ($([$($generics:tt)*] $ty:ty as $contents:ty;)*) => {$(
        copied!(@for T, [$($generics)*] $ty as $contents);
        copied!(@for Void, [$($generics)*] $ty as $contents);
    )*};
    (@for $target:ty, [$($generics:tt)*] $ty:ty as $contents:ty) => {
        impl<$($generics)*> In<$target> for &$ty {
            fn lend<H>(&self, call: &mut Call<'_, i32, H>) -> Result<i32, Trap> {
                copy::<H, $contents>(call, *self)
            }
        }

        impl<$($generics)*> InOut<$target> for &mut $ty {
            fn lend<H>(&self, call: &mut Call<'_, i32, H>) -> Result<i32, Trap> {
                copy::<H, $contents>(call, &**self)
            }

            fn take_back<H>(self, call: &Call<'_, i32, H>, address: i32) -> Result<(), Trap> {
                copy_back::<H, $contents>(call, address, self)
            }
        }
    };
}
copied! {
    [T: Plain] T as T;
    [T: Plain] [T] as [T];
    [T: Plain] Vec<T> as [T];
}
// For `Void`, an array is a `T` like any other.
copied!(@for T, [T: Plain, const N: usize] [T; N] as [T]);

macro_rules! text {
    ($([$($generics:tt)*] $target:ty: $ty:ty => $bytes:expr;)*) => {$(
        impl<$($generics)*> In<$target> for &$ty {
            fn lend<H>(&self, call: &mut Call<'_, i32, H>) -> Result<i32, Trap> {
                let bytes: fn(&$ty) -> &[u8] = $bytes;
                call.lend_terminated(bytes(self))
            }
        }
    )*};
}
text! {
    [] CStr: CStr => CStr::to_bytes;
    [] CStr: CString => CString::as_bytes;
    [] CStr: str => str::as_bytes;
    [] CStr: String => String::as_bytes;
    [] CStr: [u8] => |it| it;
    [] CStr: Vec<u8> => |it| it;
    [const N: usize] CStr: [u8; N] => |it| it;
    [] Void: CStr => CStr::to_bytes;
    [] Void: str => str::as_bytes;
}

/// The code with which a guest's function has said that it failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ErrorCode<T>(pub T);

impl<T: fmt::Debug> fmt::Display for ErrorCode<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the module returned the error code {:?}", self.0)
    }
}

impl<T: fmt::Debug> std::error::Error for ErrorCode<T> {}
