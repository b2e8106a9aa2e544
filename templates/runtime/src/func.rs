//! Calling a function whose type is known only at run time.

use crate::abi::context::{FuncRef, Slot};
use crate::abi::{FuncType, ValType};
use crate::module::Signature;
use crate::raw::Slots;
use crate::store::{Handle, StoreData};
use crate::value::top;
use crate::{AsStore, Trap, TrapKind, Val, Value, call};

/// A function in a store: an export, or an entry of a table.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Func(Handle<FuncRef>);

impl FuncRef {
    pub(crate) fn signature(&self) -> &'static Signature {
        // SAFETY: instantiation points every reference at its module's signature, which is static.
        unsafe { &*self.signature.cast() }
    }
}

impl Func {
    /// # Safety
    /// `raw` must lie in the context of one of `store`'s instances.
    pub(crate) unsafe fn from_raw(store: &StoreData, raw: *const FuncRef) -> Self {
        // SAFETY: a context lives as long as its store.
        Self(unsafe { Handle::new(store, raw) })
    }

    pub(crate) fn to_raw(self, store: &StoreData) -> Result<*const FuncRef, Trap> {
        self.0.pointer(store)
    }

    pub(crate) fn reference(self, store: &StoreData) -> Result<&FuncRef, Trap> {
        self.0.get(store)
    }

    /// The function's type.
    ///
    /// # Errors
    /// If it belongs to another store.
    pub fn ty(self, store: &impl AsStore) -> Result<&'static FuncType, Trap> {
        Ok(self.reference(store.as_store())?.signature().ty)
    }

    /// Calls it as `fn(Params) -> Results`, for example `call::<(i32, i64), f32>`.
    ///
    /// # Errors
    /// If it traps, has another type or belongs to another store.
    pub fn call<Params: Values, Results: Values>(
        self,
        store: &mut impl AsStore,
        params: Params,
    ) -> Result<Results, Trap> {
        let store = store.as_store();
        let func = self.reference(store)?;
        let ty = func.signature().ty;
        let same = |wasm: &[ValType], rust: &[ValType]| {
            wasm.iter().map(|ty| top(*ty)).eq(rust.iter().copied())
        };
        if !same(&ty.params, Params::TYPES) || !same(&ty.results, Results::TYPES) {
            return Err(TrapKind::TypeMismatch.into());
        }
        let mut room = [Slot::uninit(); MAX_VALUES];
        // SAFETY: the types were compared above, no `Values` needs more room, and the store is
        // borrowed exclusively.
        unsafe {
            let mut slots = Slots::new(store, room.as_mut_ptr());
            params.set(&mut slots)?;
            slots.check(|| &ty.params)?;
            call::enter(store, func, slots.start())?;
            Ok(Results::get(&slots))
        }
    }

    /// Calls it with values of any types.
    ///
    /// # Errors
    /// If it traps, if `params` do not fit it, or if anything belongs to another store.
    pub fn call_dynamic(self, store: &mut impl AsStore, params: &[Val]) -> Result<Vec<Val>, Trap> {
        let store = store.as_store();
        let func = self.reference(store)?;
        let ty = func.signature().ty;
        let mut slots = encode_all(params, &ty.params, store)?;
        slots.resize(ty.params.len().max(ty.results.len()), Slot::uninit());
        // SAFETY: the slots hold checked arguments and have room for the results, which the call
        // leaves there. The store is borrowed exclusively.
        unsafe {
            call::enter(store, func, slots.as_mut_ptr())?;
            Ok(decode_all(&slots, &ty.results, store))
        }
    }
}

pub(crate) fn encode_all(
    values: &[Val],
    types: &[ValType],
    store: &StoreData,
) -> Result<Vec<Slot>, Trap> {
    if values.len() != types.len() {
        return Err(TrapKind::TypeMismatch.into());
    }
    values
        .iter()
        .zip(types)
        .map(|(value, ty)| value.encode(*ty, store).map(Slot::new))
        .collect()
}

/// # Safety
/// The slots must start with values of these types that belong to `store`.
pub(crate) unsafe fn decode_all(slots: &[Slot], types: &[ValType], store: &StoreData) -> Vec<Val> {
    // SAFETY: the caller's promise.
    let read =
        |(slot, ty): (&Slot, &ValType)| unsafe { Val::read(slot.as_ptr().cast(), *ty, store) };
    slots.iter().zip(types).map(read).collect()
}

pub(crate) const MAX_VALUES: usize = 16;

/// The parameters or results of [`Func::call`]: one [`Value`], or a tuple of up to 16.
pub trait Values: List {}

impl<T: List> Values for T {}

/// Not nameable outside this crate, which seals [`Values`].
pub trait List: Sized {
    const TYPES: &[ValType];

    /// # Safety
    /// The slots must have room for these values.
    unsafe fn set(self, slots: &mut Slots<'_>) -> Result<(), Trap>;

    /// # Safety
    /// The slots must hold values of these types.
    unsafe fn get(slots: &Slots<'_>) -> Self;
}

impl<T: Value> List for T {
    const TYPES: &[ValType] = &[T::TYPE];

    unsafe fn set(self, slots: &mut Slots<'_>) -> Result<(), Trap> {
        // SAFETY: the caller's promise.
        unsafe { slots.set(0, self) }
    }

    unsafe fn get(slots: &Slots<'_>) -> Self {
        // SAFETY: the caller's promise.
        unsafe { slots.get(0) }
    }
}

impl List for () {
    const TYPES: &[ValType] = &[];

    unsafe fn set(self, _: &mut Slots<'_>) -> Result<(), Trap> {
        Ok(())
    }

    unsafe fn get(_: &Slots<'_>) -> Self {}
}

/// Implements [`List`] for a tuple of each length, moving one element at a time to the left.
macro_rules! tuples {
    ([$($done:ident $at:tt)*]) => {};
    ([$($done:ident $at:tt)*] $next:ident $next_at:tt $($rest:tt)*) => {
        impl<$($done: Value,)* $next: Value> List for ($($done,)* $next,) {
            const TYPES: &[ValType] = &[$($done::TYPE,)* $next::TYPE];

            unsafe fn set(self, slots: &mut Slots<'_>) -> Result<(), Trap> {
                // SAFETY: the caller's promise.
                unsafe {
                    $(slots.set($at, self.$at)?;)*
                    slots.set($next_at, self.$next_at)
                }
            }

            unsafe fn get(slots: &Slots<'_>) -> Self {
                // SAFETY: the caller's promise.
                unsafe { ($(slots.get($at),)* slots.get($next_at),) }
            }
        }
        tuples!([$($done $at)* $next $next_at] $($rest)*);
    };
}
tuples!([] A 0 B 1 C 2 D 3 E 4 F 5 G 6 H 7 I 8 J 9 K 10 L 11 M 12 N 13 O 14 P 15);
