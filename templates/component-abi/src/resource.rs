//! What the host holds of a resource, whichever side implements it.

use std::any::{Any, type_name};
use std::fmt;
use std::ops::Deref;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, TryLockError};

use runtime::Trap;
use runtime::raw::{Access, Cleanup, Keeper, Resource};

use crate::convention::{ResourceType, Shape};
use crate::cursor::Cursor;
use crate::guest::Guest;
use crate::tables::Target;
use crate::values::{Crossing, Lift, Lower};
use crate::{Result, Violation, require};

/// A binding's type for one type of resource.
pub trait Handle {
    type Object: Object;
    const TYPE: ResourceType;

    fn new(object: Self::Object) -> Self;
    fn object(&self) -> &Self::Object;
}

/// Each `u32` is a handle in the guest's table.
pub trait Object: Clone {
    fn give(&self, guest: &mut Guest<'_>, ty: ResourceType) -> Result<u32>;
    fn lend(&self, guest: &mut Guest<'_>, ty: ResourceType) -> Result<u32>;
    fn take(
        guest: &mut Guest<'_>,
        ty: ResourceType,
        handle: u32,
        drop: Option<usize>,
    ) -> Result<Self>;
    fn borrow(guest: &mut Guest<'_>, ty: ResourceType, handle: u32) -> Result<Self>;
}

/// WIT's `borrow<T>` where a reference cannot stand, as in a field. It keeps the resource alive,
/// and a guest's resource cannot be given away while there is one.
#[derive(Debug, PartialEq, Eq)]
pub struct Borrow<T>(T);

impl<T> Deref for Borrow<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

impl<T: Handle> From<&T> for Borrow<T> {
    fn from(handle: &T) -> Self {
        Self(T::new(handle.object().clone()))
    }
}

impl<T: Handle> Clone for Borrow<T> {
    fn clone(&self) -> Self {
        Self::from(&self.0)
    }
}

impl<T> Crossing for Borrow<T> {
    const SHAPE: Shape = u32::SHAPE;
}

impl<T: Handle> Lower for Borrow<T> {
    fn lower(&self, guest: &mut Guest<'_>, to: &mut impl Cursor) -> Result {
        self.0.object().lend(guest, T::TYPE)?.lower(guest, to)
    }
}

impl<T: Handle> Lift for Borrow<T> {
    fn lift(guest: &mut Guest<'_>, from: &mut impl Cursor) -> Result<Self> {
        let handle = u32::lift(guest, from)?;
        Ok(Self(T::new(Object::borrow(guest, T::TYPE, handle)?)))
    }
}

/// A value of the host's. It is dropped with the last handle to it, the guest's included.
#[derive(Clone)]
pub struct HostObject(Arc<dyn Any + Send + Sync>);

impl HostObject {
    pub fn new<T: Send + 'static>(value: T) -> Self {
        Self(Arc::new(Mutex::new(value)))
    }

    /// It never waits: a guest may pass one resource as two arguments.
    pub fn get<T: 'static>(&self) -> Result<MutexGuard<'_, T>> {
        let refusal = |why| Trap::host(format!("the resource {why} `{}`", type_name::<T>()));
        let value = self.0.downcast_ref::<Mutex<T>>();
        match value.ok_or_else(|| refusal("holds no"))?.try_lock() {
            Ok(guard) => Ok(guard),
            Err(TryLockError::Poisoned(poisoned)) => Ok(poisoned.into_inner()),
            Err(TryLockError::WouldBlock) => Err(refusal("is already in use as a")),
        }
    }

    fn of(target: Target) -> Result<Self> {
        match target {
            Target::Host(object) => Ok(object),
            Target::Guest(_) => Err(Violation::WrongHandleType.into()),
        }
    }
}

impl Object for HostObject {
    fn give(&self, guest: &mut Guest<'_>, ty: ResourceType) -> Result<u32> {
        let instance = guest.site.instance;
        guest.tables().own(instance, ty, Target::Host(self.clone()))
    }

    fn lend(&self, guest: &mut Guest<'_>, ty: ResourceType) -> Result<u32> {
        let instance = guest.site.instance;
        (guest.lending()).borrow(instance, ty, Target::Host(self.clone()))
    }

    fn take(guest: &mut Guest<'_>, ty: ResourceType, at: u32, _: Option<usize>) -> Result<Self> {
        let instance = guest.site.instance;
        Self::of(guest.tables().give_up(instance, ty, at)?)
    }

    fn borrow(guest: &mut Guest<'_>, ty: ResourceType, handle: u32) -> Result<Self> {
        let instance = guest.site.instance;
        Self::of(guest.lending().lend(instance, ty, handle)?)
    }
}

impl PartialEq for HostObject {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for HostObject {}

impl fmt::Debug for HostObject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:p}", Arc::as_ptr(&self.0).cast::<()>())
    }
}

/// An object in the guest, which the host owns. Only a [`Borrow`] clones it.
#[derive(Clone)]
pub struct GuestObject(Arc<Owned>);

struct Owned {
    /// Only dropping takes it.
    resource: Option<Resource>,
    is_given_away: AtomicBool,
}

impl Drop for Owned {
    fn drop(&mut self) {
        if let Some(resource) = self.resource.take_if(|_| *self.is_given_away.get_mut()) {
            resource.release();
        }
    }
}

impl GuestObject {
    #[inline]
    fn target(&self, instance: &impl Access) -> Result<Target> {
        let resource = self.0.resource.as_ref().ok_or(Violation::UnknownHandle)?;
        let is_ours = !self.0.is_given_away.load(Ordering::Relaxed);
        require(is_ours, Violation::UnknownHandle)?;
        Ok(Target::Guest(resource.address(Keeper::of(instance))? as u32))
    }

    /// Runs its destructor now, unless a [`Borrow`] still keeps it.
    pub fn free(self, instance: &mut impl Access) -> Result {
        self.target(instance)?;
        drop(self);
        crate::call::free_dropped(instance)
    }
}

impl Object for GuestObject {
    fn give(&self, guest: &mut Guest<'_>, ty: ResourceType) -> Result<u32> {
        let (instance, target) = (guest.site.instance, self.target(&guest.instance)?);
        require(Arc::strong_count(&self.0) == 1, Violation::HandleLent)?;
        self.0.is_given_away.store(true, Ordering::Relaxed);
        guest.tables().own(instance, ty, target)
    }

    #[inline]
    fn lend(&self, guest: &mut Guest<'_>, ty: ResourceType) -> Result<u32> {
        let instance = guest.site.instance;
        match self.target(&guest.instance)? {
            Target::Guest(representation) if ty.is_defined_by(instance) => Ok(representation),
            target => guest.lending().borrow(instance, ty, target),
        }
    }

    fn take(guest: &mut Guest<'_>, ty: ResourceType, at: u32, drop: Option<usize>) -> Result<Self> {
        let instance = guest.site.instance;
        let Target::Guest(representation) = guest.tables().give_up(instance, ty, at)? else {
            return Err(Violation::WrongHandleType.into());
        };
        let (instance, address) = (&guest.instance, representation.into());
        let destructor = drop.map(|export| Cleanup::export(instance, export, [address, 0]));
        Ok(Self(Arc::new(Owned {
            resource: Some(Keeper::of(instance).adopt(0, address, destructor.transpose()?)),
            is_given_away: false.into(),
        })))
    }

    /// No import can name a guest's resource, and no result is a `borrow`.
    fn borrow(_: &mut Guest<'_>, _: ResourceType, _: u32) -> Result<Self> {
        Err(Violation::WrongHandleType.into())
    }
}

impl PartialEq for GuestObject {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for GuestObject {}

impl fmt::Debug for GuestObject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.resource.iter().try_for_each(|it| it.fmt(f))
    }
}
