//! The Rust types that can be a place in memory, or its contents.

/// Keeps [`Plain`] to the types that it is true of.
///
/// # Safety
/// The type must have no padding, and any bytes must be a valid value of it.
pub unsafe trait Sealed {}

/// An address, a length or a table index. Guests return these as signed integers, which count
/// as the unsigned ones with the same bits.
pub trait Address: Copy + Sealed {
    /// The value without its sign.
    fn to_u64(self) -> u64;
}

/// What any bytes are a valid value of: a number, a type from a C header, or an array of these.
/// Memory is little-endian, as is every supported target.
pub trait Plain: Copy + Sealed {}

macro_rules! plain {
    ($($ty:ty),*) => {$(
        // SAFETY: it is a number.
        unsafe impl Sealed for $ty {}
        impl Plain for $ty {}
    )*};
}
plain!(u8, i8, u16, i16, u32, i32, u64, i64, u128, i128, f32, f64);

// SAFETY: an array has no padding between its elements.
unsafe impl<T: Plain, const N: usize> Sealed for [T; N] {}
impl<T: Plain, const N: usize> Plain for [T; N] {}
// SAFETY: it is a number.
unsafe impl Sealed for usize {}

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

pub(crate) fn bytes_of_mut<T: Plain>(values: &mut [T]) -> &mut [u8] {
    // SAFETY: a `Plain` type has no padding, and any bytes are a valid value of it.
    unsafe { std::slice::from_raw_parts_mut(values.as_mut_ptr().cast(), size_of_val(values)) }
}

/// The value all of whose bytes are zero.
pub fn zeroed<T: Plain>() -> T {
    // SAFETY: any bytes are a valid value of a `Plain` type.
    unsafe { std::mem::zeroed() }
}
