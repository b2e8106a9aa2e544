//! Addresses in a guest that know what they point to. Nothing rests on that being true.

use std::ffi::CString;
use std::fmt;
use std::marker::PhantomData;

use super::{Closed, Scalar, Scalars, Sealed};
use crate::{Address, Buffer, MemoryMut, MemoryRef, Plain, Shared, Trap, TrapKind};

/// An instance of a module that has a header, or a borrow of one.
pub trait Guest: Closed {
    #[doc(hidden)]
    fn guest_memory(&self) -> MemoryRef<'_, Shared>;

    #[doc(hidden)]
    fn guest_memory_mut(&mut self) -> MemoryMut<'_, Shared>;

    /// Zeros, aligned for any type.
    #[doc(hidden)]
    fn guest_buffer(&mut self, len: usize) -> Result<Buffer, Trap>;
}

/// What C's `void *` points to.
#[derive(Debug)]
pub enum Void {}

/// A guest's `T *`.
///
/// It is only a number, so it may be null, dangle, or come from another instance. Each access
/// fails with [`TrapKind::NullReference`] or [`TrapKind::MemoryOutOfBounds`] unless it lies in the
/// memory of the instance that it is given.
#[repr(transparent)]
pub struct Ptr<T>(u32, PhantomData<fn() -> T>);

/// A guest's pointer to a function with the parameters `P` and the result `R`.
#[repr(transparent)]
pub struct FnPtr<P, R>(u32, PhantomData<fn(P) -> R>);

/// Written out, since deriving would ask the same of what is pointed to.
macro_rules! pointer {
    ($name:ident<$($generic:ident),*>) => {
        impl<$($generic),*> $name<$($generic),*> {
            /// The null pointer.
            pub const NULL: Self = Self::new(0);

            /// The pointer that is this number.
            pub const fn new(number: u32) -> Self {
                Self(number, PhantomData)
            }

            /// Whether it is the null pointer.
            pub const fn is_null(self) -> bool {
                self.0 == 0
            }
        }

        impl<$($generic),*> Clone for $name<$($generic),*> {
            fn clone(&self) -> Self {
                *self
            }
        }

        impl<$($generic),*> Copy for $name<$($generic),*> {}

        impl<$($generic),*> Default for $name<$($generic),*> {
            fn default() -> Self {
                Self::NULL
            }
        }

        impl<$($generic),*> PartialEq for $name<$($generic),*> {
            fn eq(&self, other: &Self) -> bool {
                self.0 == other.0
            }
        }

        impl<$($generic),*> Eq for $name<$($generic),*> {}

        impl<$($generic),*> std::hash::Hash for $name<$($generic),*> {
            fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
                self.0.hash(state);
            }
        }

        impl<$($generic),*> fmt::Debug for $name<$($generic),*> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                write!(f, "{:#x}", self.0)
            }
        }

        // SAFETY: it is a `u32`.
        unsafe impl<$($generic),*> Sealed for $name<$($generic),*> {}

        impl<$($generic),*> Plain for $name<$($generic),*> {}

        impl<$($generic),*> Address for $name<$($generic),*> {
            fn to_u64(self) -> u64 {
                self.0.into()
            }
        }

        impl<$($generic),*> Closed for $name<$($generic),*> {}

        impl<$($generic),*> Scalar for $name<$($generic),*> {
            type Wasm = i32;

            fn from_wasm(value: i32) -> Self {
                Self::new(value as u32)
            }

            fn to_wasm(self) -> i32 {
                self.0 as i32
            }
        }
    };
}
pointer!(Ptr<T>);
pointer!(FnPtr<P, R>);

impl<T> Ptr<T> {
    /// Where it points.
    pub const fn address(self) -> u32 {
        self.0
    }

    /// The same address as a pointer to another type.
    pub const fn cast<U>(self) -> Ptr<U> {
        Ptr::new(self.0)
    }

    /// Points to one member, as in `stream.field(ZStream::AVAIL_IN)`.
    pub const fn field<U>(self, field: Field<T, U>) -> Ptr<U> {
        self.moved_by(field.0 as i64).cast()
    }

    /// Null stays null, and what leaves the address space becomes null, so neither can be used.
    const fn moved_by(self, bytes: i64) -> Self {
        match bytes.saturating_add(self.0 as i64) {
            address @ 0..=0xffff_ffff if !self.is_null() => Self::new(address as u32),
            _ => Self::NULL,
        }
    }

    fn non_null(self) -> Result<Self, Trap> {
        match self.is_null() {
            true => Err(TrapKind::NullReference.into()),
            false => Ok(self),
        }
    }
}

impl<T: Plain> Ptr<T> {
    /// Points `count` values further on, or back. It is null if there is no such address.
    #[must_use]
    pub fn offset(self, count: impl TryInto<i64>) -> Self {
        let count = count.try_into().unwrap_or(i64::MAX);
        self.moved_by(count.saturating_mul(size_of::<T>() as i64))
    }

    /// A copy of the value.
    pub fn read(self, guest: &impl Guest) -> Result<T, Trap> {
        guest.guest_memory().load(self.non_null()?)
    }

    /// A copy of `count` values. For none, the pointer may be null.
    pub fn read_vec(self, guest: &impl Guest, count: impl Address) -> Result<Vec<T>, Trap> {
        match count.to_u64() {
            0 => Ok(Vec::new()),
            _ => guest.guest_memory().read_vec(self.non_null()?, count),
        }
    }

    /// Replaces the value.
    pub fn write(self, guest: &mut impl Guest, value: T) -> Result<(), Trap> {
        self.write_slice(guest, &[value])
    }

    /// Replaces as many values as there are in `values`.
    pub fn write_slice(self, guest: &mut impl Guest, values: &[T]) -> Result<(), Trap> {
        match values {
            [] => Ok(()),
            _ => guest.guest_memory_mut().write(self.non_null()?, values),
        }
    }

    /// Reads the value, lets `change` at it, and writes it back.
    pub fn update<R>(
        self,
        guest: &mut impl Guest,
        change: impl FnOnce(&mut T) -> R,
    ) -> Result<R, Trap> {
        let mut value = self.read(guest)?;
        let result = change(&mut value);
        self.write(guest, value).map(|()| result)
    }
}

impl<T, const N: usize> Ptr<[T; N]> {
    /// Points to the array's first element.
    pub const fn first(self) -> Ptr<T> {
        self.cast()
    }
}

impl Ptr<u8> {
    /// A copy of the bytes up to the next zero.
    pub fn read_c_string(self, guest: &impl Guest) -> Result<CString, Trap> {
        guest.guest_memory().read_c_string(self.non_null()?)
    }

    /// The same as text. It fails with [`TrapKind::InvalidUtf8`] if it is none.
    pub fn read_string(self, guest: &impl Guest) -> Result<String, Trap> {
        (self.read_c_string(guest)?.into_string()).map_err(|_| TrapKind::InvalidUtf8.into())
    }
}

/// Where a member of type `T` lies in an `S`.
pub struct Field<S, T>(u32, PhantomData<fn(S) -> T>);

impl<S, T> Field<S, T> {
    #[doc(hidden)]
    pub const fn at(offset: u32) -> Self {
        Self(offset, PhantomData)
    }

    /// What C's `offsetof` gives.
    pub const fn offset(self) -> usize {
        self.0 as usize
    }
}

impl<P, R> FnPtr<P, R> {
    /// The pointer as `call_indirect`, and the methods with WebAssembly's types, take it.
    pub const fn index(self) -> i32 {
        self.0 as i32
    }
}

/// An [`FnPtr`] that a closure can stand behind.
pub trait FunctionPointer: Closed {
    /// What the closure takes after its context.
    type Params: Scalars;
    /// What it gives inside its `Ok`.
    type Result: Scalars;

    #[doc(hidden)]
    fn at(number: u32) -> Self;
}

impl<P: Scalars, R: Scalars> FunctionPointer for FnPtr<P, R> {
    type Params = P;
    type Result = R;

    fn at(number: u32) -> Self {
        Self::new(number)
    }
}

/// Values in a guest's heap that stay where they are, for a guest that keeps their address.
///
/// Once it is dropped, the binding frees it before it next allocates in that instance.
#[derive(Debug)]
#[must_use]
pub struct Allocation<T>(Buffer, PhantomData<fn() -> T>);

impl<T: Plain> Allocation<T> {
    /// Room for one value, which it starts with.
    pub fn new(guest: &mut impl Guest, value: T) -> Result<Self, Trap> {
        Self::from_slice(guest, &[value])
    }

    /// A copy of `values`.
    pub fn from_slice(guest: &mut impl Guest, values: &[T]) -> Result<Self, Trap> {
        let this = Self::zeroed(guest, values.len())?;
        this.ptr().write_slice(guest, values).map(|()| this)
    }

    /// Room for `count` values, all of whose bytes are zero.
    pub fn zeroed(guest: &mut impl Guest, count: usize) -> Result<Self, Trap> {
        let bytes = count.saturating_mul(size_of::<T>());
        Ok(Self(guest.guest_buffer(bytes)?, PhantomData))
    }

    /// Points to the first value.
    pub fn ptr(&self) -> Ptr<T> {
        Scalar::from_wasm(self.0.address())
    }

    /// Leaves it to the guest to free.
    pub fn leak(self) -> Ptr<T> {
        Scalar::from_wasm(self.0.leak())
    }
}
