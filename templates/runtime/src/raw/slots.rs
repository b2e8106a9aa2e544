//! Values on their way into and out of a call.

use std::marker::PhantomData;

use super::{Borrowed, Slot, StoreData};
use crate::abi::ValType;
use crate::instance::InstanceData;
use crate::value::check_reference;
use crate::{Trap, Value, call};

/// The arguments of a call, which its results replace.
pub struct Slots<'a> {
    store: &'a StoreData,
    start: *mut Slot,
    holds_references: bool,
}

impl<'a> Slots<'a> {
    #[inline]
    pub(crate) fn new(store: &'a StoreData, start: *mut Slot) -> Self {
        Self {
            store,
            start,
            holds_references: false,
        }
    }

    #[inline]
    pub(crate) fn start(&self) -> *mut Slot {
        self.start
    }

    /// # Safety
    /// The slot must exist and hold a `T`.
    #[inline]
    pub unsafe fn get<T: Value>(&self, index: usize) -> T {
        // SAFETY: the caller's promise.
        unsafe { T::read(self.start.add(index).cast(), self.store) }
    }

    /// # Safety
    /// The slot must exist and be meant for a `T`.
    #[inline]
    pub unsafe fn set<T: Value>(&mut self, index: usize, value: T) -> Result<(), Trap> {
        self.holds_references |= matches!(T::TYPE, ValType::Ref(_));
        // SAFETY: the caller's promise.
        unsafe { value.write(self.start.add(index).cast(), self.store) }
    }

    /// Checks references against their exact types. For numbers alone it compiles to nothing.
    ///
    /// # Safety
    /// A value of the right kind must have been set for each of `types`.
    #[inline]
    pub(crate) unsafe fn check(
        &self,
        types: impl FnOnce() -> &'static [ValType],
    ) -> Result<(), Trap> {
        if self.holds_references {
            for (index, ty) in types().iter().enumerate() {
                // SAFETY: the caller's promise.
                unsafe { check_reference(self.start.add(index).cast(), *ty)? };
            }
        }
        Ok(())
    }
}

/// The body of a [`HostFn`](super::HostFn), given that function's own three arguments.
///
/// # Safety
/// The instance's host must be an `H`. `body` must get only parameters and, before it returns
/// `Ok`, set every result, each with its type.
#[inline]
pub unsafe fn host_call<H>(
    instance: *const (),
    slots: *mut Slot,
    import: u32,
    body: impl FnOnce(Borrowed<'_, H>, &mut Slots<'_>) -> Result<(), Trap>,
) -> u32 {
    // SAFETY: compiled code passes its own instance.
    let data = unsafe { &*instance.cast::<InstanceData>() };
    // SAFETY: the caller's promise.
    call::leave(data.store(), || unsafe {
        answer(data, slots, import, body)
    })
}

/// # Safety
/// As for [`host_call`].
#[inline]
pub(super) unsafe fn answer<H>(
    data: &InstanceData,
    slots: *mut Slot,
    import: u32,
    body: impl FnOnce(Borrowed<'_, H>, &mut Slots<'_>) -> Result<(), Trap>,
) -> Result<(), Trap> {
    let mut slots = Slots::new(data.store(), slots);
    body(
        Borrowed {
            instance: data.into(),
            _borrow: PhantomData,
        },
        &mut slots,
    )?;
    // SAFETY: the caller promises that the results are set.
    unsafe { slots.check(|| &data.imported_funcs[import as usize].results) }
}
