//! The Rust types that can be a place in memory, or its contents.

mod sealed {
    pub trait Sealed {}
}

/// An address, a length or a table index. Guests return these as signed integers, which count
/// as the unsigned ones with the same bits.
pub trait Address: Copy + sealed::Sealed {
    /// The value without its sign.
    fn to_u64(self) -> u64;
}

/// A number, or an array of numbers, that any bytes are a valid value of. Memory is
/// little-endian, as is every supported target.
pub trait Plain: Copy + sealed::Sealed {}

macro_rules! plain {
    ($($ty:ty),*) => {$(
        impl sealed::Sealed for $ty {}
        impl Plain for $ty {}
    )*};
}
plain!(u8, i8, u16, i16, u32, i32, u64, i64, u128, i128, f32, f64);

impl<T: Plain, const N: usize> sealed::Sealed for [T; N] {}
impl<T: Plain, const N: usize> Plain for [T; N] {}
impl sealed::Sealed for usize {}

macro_rules! address {
    ($($ty:ty as $unsigned:ty),*) => {$(
        impl Address for $ty {
            #[inline]
            fn to_u64(self) -> u64 {
                self as $unsigned as u64
            }
        }
    )*};
}
address!(
    i32 as u32,
    u32 as u32,
    i64 as u64,
    u64 as u64,
    usize as usize
);

pub(crate) fn bytes_of<T: Plain>(values: &[T]) -> &[u8] {
    // SAFETY: a `Plain` type has no padding.
    unsafe { std::slice::from_raw_parts(values.as_ptr().cast(), size_of_val(values)) }
}

pub(super) fn bytes_of_mut<T: Plain>(values: &mut [T]) -> &mut [u8] {
    // SAFETY: a `Plain` type has no padding, and any bytes are a valid value of it.
    unsafe { std::slice::from_raw_parts_mut(values.as_mut_ptr().cast(), size_of_val(values)) }
}

pub(super) fn zeroed<T: Plain>() -> T {
    // SAFETY: any bytes are a valid value of a `Plain` type.
    unsafe { std::mem::zeroed() }
}
