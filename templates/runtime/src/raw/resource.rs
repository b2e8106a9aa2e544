//! Objects in a guest that the host holds handles to.

use std::cell::Cell;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::{Access, data};
use crate::instance::InstanceData;
use crate::store::StoreId;
use crate::{Func, Trap, TrapKind, Val, ValType, call};

/// A call that is left for later: a function of at most two integers.
#[derive(Clone, Copy, Debug)]
pub struct Cleanup {
    pub func: Func,
    /// The function gets as many as it takes.
    pub args: [u64; 2],
}

impl Cleanup {
    pub fn export(instance: &impl Access, position: usize, args: [u64; 2]) -> Result<Self, Trap> {
        let func = instance.export_at(position).try_into()?;
        Ok(Self { func, args })
    }

    pub fn run(self, instance: &mut impl Access) -> Result<(), Trap> {
        let params = self.func.ty(instance)?.params.iter().zip(self.args);
        let args = Vec::from_iter(params.map(|(ty, arg)| match ty {
            ValType::I64 => Val::I64(arg as i64),
            _ => Val::I32(arg as i32),
        }));
        self.func.call_dynamic(instance, &args).map(drop)
    }
}

/// Stands for one instance until it is reset, and holds the destructors that wait for it.
#[derive(Debug)]
pub struct Keeper {
    waiting: Waiting,
    /// That of the next handle.
    next: Cell<Birth>,
    /// For each instance whose state came here through snapshots, its `next` at that time.
    inherited: Vec<Birth>,
}

/// Which store has made a handle, and how many it had made before.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Birth(StoreId, u64);

#[derive(Clone, Debug, Default)]
struct Waiting(Arc<Mutex<Vec<Cleanup>>>);

impl Waiting {
    fn lock(&self) -> MutexGuard<'_, Vec<Cleanup>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl InstanceData {
    #[inline]
    pub(super) fn keeper(&self) -> &Keeper {
        (self.keeper).get_or_init(|| Keeper::inheriting(self.store().id, Vec::new()))
    }
}

impl Keeper {
    pub(crate) fn inheriting(store: StoreId, inherited: Vec<Birth>) -> Self {
        Self {
            waiting: Waiting::default(),
            next: Cell::new(Birth(store, 0)),
            inherited,
        }
    }

    /// What the keeper of a copy of the instance inherits.
    pub(crate) fn legacy(&self) -> Vec<Birth> {
        let own = Some(self.next.get()).filter(|it| it.1 > 0);
        self.inherited.iter().copied().chain(own).collect()
    }

    pub fn of(instance: &impl Access) -> &Self {
        data(instance).keeper()
    }

    /// A handle to the object at `address`. It owns the object if there is a destructor.
    pub fn adopt(&self, class: u32, address: u64, destructor: Option<Cleanup>) -> Resource {
        let birth = self.next.get();
        self.next.set(Birth(birth.0, birth.1 + 1));
        Resource {
            class,
            address,
            destructor,
            waiting: self.waiting.clone(),
            birth,
        }
    }

    /// Runs the destructors that wait, until one traps.
    #[inline]
    pub fn run_waiting(instance: &mut impl Access) -> Result<(), Trap> {
        while let Some(destructor) = Self::of(instance).pop() {
            destructor.run(instance)?;
        }
        Ok(())
    }

    pub(super) fn push(&self, destructor: Cleanup) {
        self.waiting.lock().push(destructor);
    }

    pub(super) fn pop(&self) -> Option<Cleanup> {
        self.waiting.lock().pop()
    }

    fn has_made(&self, resource: &Resource) -> bool {
        Arc::ptr_eq(&self.waiting.0, &resource.waiting.0)
    }
}

/// What every handle type wraps. Dropping it leaves its destructor to the instance's next typed call.
pub struct Resource {
    class: u32,
    address: u64,
    destructor: Option<Cleanup>,
    waiting: Waiting,
    birth: Birth,
}

impl Resource {
    /// The place of the object's class among the binding's types.
    pub fn class(&self) -> u32 {
        self.class
    }

    /// The object's address, if it is `keeper`'s, or was in the snapshot that its instance came from.
    pub fn address(&self, keeper: &Keeper) -> Result<u64, Trap> {
        let came_later = |it: &Birth| it.0 == self.birth.0 && it.1 > self.birth.1;
        match keeper.has_made(self) || keeper.inherited.iter().any(came_later) {
            true => Ok(self.address),
            false => Err(TrapKind::ForeignHandle.into()),
        }
    }

    /// Another handle to the object, which does not own it.
    pub fn lend(&self) -> Self {
        Self {
            destructor: None,
            waiting: self.waiting.clone(),
            ..*self
        }
    }

    /// Leaves the object to the guest.
    pub fn release(mut self) {
        self.destructor = None;
    }

    /// Destroys the object now, unless it came from a snapshot.
    pub fn free(self, instance: &mut impl Access) -> Result<(), Trap> {
        self.address(Keeper::of(instance))?;
        if !Keeper::of(instance).has_made(&self) {
            return Ok(());
        }
        call::forget_refusal(instance.as_store());
        let outcome = self.destructor.map_or(Ok(()), |it| it.run(instance));
        // One that was never entered, as happens past a deadline, is left for later.
        if !call::was_refused(instance.as_store()) {
            self.release();
        }
        outcome
    }
}

impl Drop for Resource {
    fn drop(&mut self) {
        if let Some(destructor) = self.destructor {
            self.waiting.lock().push(destructor);
        }
    }
}

/// For the values in a snapshot. A clone does not own the object.
impl Clone for Resource {
    fn clone(&self) -> Self {
        self.lend()
    }
}

impl PartialEq for Resource {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.waiting.0, &other.waiting.0) && self.address == other.address
    }
}

impl std::fmt::Debug for Resource {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{:#x}", self.address)
    }
}

/// A binding's type for the objects of one class.
pub trait Handle: Sized {
    /// Its own class, and then those that derive from it.
    const CLASSES: &[u32];

    fn from_resource(resource: Resource) -> Self;

    fn resource(&self) -> &Resource;

    fn into_resource(self) -> Resource;
}

/// Implements [`Handle`] for a struct that wraps a [`Resource`], or the handle of its base class.
#[doc(hidden)]
#[macro_export]
macro_rules! __handle {
    ($name:ident, $classes:expr $(, $base:ident)?) => {
        impl $crate::raw::Handle for $name {
            const CLASSES: &[u32] = &$classes;

            fn from_resource(resource: $crate::raw::Resource) -> Self {
                Self($crate::raw::Handle::from_resource(resource))
            }

            fn resource(&self) -> &$crate::raw::Resource {
                $crate::raw::Handle::resource(&self.0)
            }

            fn into_resource(self) -> $crate::raw::Resource {
                $crate::raw::Handle::into_resource(self.0)
            }
        }

        $(impl ::std::ops::Deref for $name {
            type Target = $base;

            fn deref(&self) -> &$base {
                &self.0
            }
        }

        impl ::std::convert::From<$name> for $base {
            fn from(derived: $name) -> $base {
                derived.0
            }
        }

        /// It gives the handle back if its object is of another class.
        impl ::std::convert::TryFrom<$base> for $name {
            type Error = $base;

            fn try_from(base: $base) -> Result<Self, $base> {
                let class = $crate::raw::Handle::resource(&base).class();
                match <Self as $crate::raw::Handle>::CLASSES.contains(&class) {
                    true => Ok(Self(base)),
                    false => Err(base),
                }
            }
        })?
    };
}

impl Handle for Resource {
    const CLASSES: &[u32] = &[];

    fn from_resource(resource: Self) -> Self {
        resource
    }

    fn resource(&self) -> &Self {
        self
    }

    fn into_resource(self) -> Self {
        self
    }
}
