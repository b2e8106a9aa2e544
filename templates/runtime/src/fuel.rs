//! An instance's budget of instructions. Compiled code counts it down in the context's [`Meter`].

use std::cell::Cell;
use std::time::Duration;

use crate::abi::context::Meter;
use crate::instance::InstanceData;
use crate::{Trap, TrapKind, call};

/// The most that the counter holds. No guest lives to use it up.
const MOST_COUNTED: u64 = 1 << 62;
/// Far more than one call of a real allocator takes.
const CREDIT: i64 = 1 << 20;

/// What a builder says about a new instance's fuel, and about when it yields.
#[derive(Clone, Copy, Debug, Default)]
pub struct Pace {
    pub fuel: Option<u64>,
    pub fuel_between_yields: Option<u64>,
    pub yield_interval: Option<Duration>,
}

#[derive(Default)]
pub(crate) struct Tank {
    /// What does not fit the counter.
    reserve: Cell<u64>,
    between_yields: Cell<Option<u64>>,
    /// What the host has last set, which a reset gives again.
    latest: Cell<Option<u64>>,
}

impl InstanceData {
    /// It is valid, and only the holder of the store uses it.
    #[inline]
    fn meter(&self) -> Option<*mut Meter> {
        (self.module.info.fuel).then(|| self.field(self.module.layout.meter))
    }

    #[inline]
    fn balance(&self) -> i64 {
        // SAFETY: see `meter`.
        self.meter().map_or(0, |meter| unsafe { (*meter).fuel })
    }

    pub fn fuel(&self) -> u64 {
        (self.balance().max(0) as u64).saturating_add(self.tank.reserve.get())
    }

    pub fn set_fuel(&self, fuel: u64) {
        self.tank.latest.set(Some(fuel));
        self.fill(fuel);
    }

    pub fn fill_first_time(&self, pace: Pace) {
        self.tank.between_yields.set(pace.fuel_between_yields);
        self.fill(pace.fuel.unwrap_or(u64::MAX));
    }

    /// For an instance that takes the place of `earlier`, or is a copy of it.
    pub fn fill_like(&self, earlier: &Self) {
        earlier.tank.latest.get().inspect(|it| self.set_fuel(*it));
    }

    fn fill(&self, fuel: u64) {
        if let Some(meter) = self.meter() {
            self.tank.reserve.set(fuel.saturating_sub(MOST_COUNTED));
            // SAFETY: see `meter`.
            unsafe { (*meter).fuel = fuel.min(MOST_COUNTED) as i64 };
            self.start_share(meter, fuel.min(MOST_COUNTED));
        }
    }

    fn start_share(&self, meter: *mut Meter, left: u64) {
        let share = self.tank.between_yields.get().unwrap_or(u64::MAX);
        // SAFETY: see `meter`.
        unsafe {
            (*meter).yield_below = left.saturating_sub(share) as i64;
            (*meter).fuel_at_pause = i64::MAX;
        }
    }

    /// Takes half of what is left, for a thread that the guest starts.
    pub fn split_fuel(&self) -> u64 {
        let half = self.fuel() / 2;
        self.fill(self.fuel() - half);
        half
    }

    pub fn require_fuel(&self) -> Result<(), Trap> {
        match self.balance() {
            0.. => Ok(()),
            _ => Err(call::refuse(self.store(), TrapKind::OutOfFuel)),
        }
    }

    /// Lets a call of the allocator overdraw the budget, so that it is not stopped halfway.
    #[inline]
    pub fn lend_fuel(&self) -> Result<Option<Credit>, Trap> {
        let lend = |meter: *mut Meter| {
            self.require_fuel()?;
            // SAFETY: see `meter`.
            unsafe { (*meter).fuel += CREDIT };
            Ok(Credit(meter))
        };
        self.meter().map(lend).transpose()
    }
}

/// It must not outlive its instance.
pub(crate) struct Credit(*mut Meter);

impl Drop for Credit {
    fn drop(&mut self) {
        // SAFETY: see `InstanceData::meter`.
        unsafe { (*self.0).fuel -= CREDIT };
    }
}

/// Returns whether any instance has used the share of fuel that it gets between yields.
#[cfg(feature = "async")]
pub(crate) fn start_next_shares(store: &crate::store::StoreData) -> bool {
    let mut has_used_any = false;
    for instance in store.instances.borrow().iter() {
        let Some(meter) = instance.meter() else {
            continue;
        };
        // SAFETY: see `InstanceData::meter`.
        let (left, mark) = unsafe { ((*meter).fuel_at_pause, (*meter).yield_below) };
        if (0..mark).contains(&left) {
            instance.start_share(meter, left as u64);
            has_used_any = true;
        }
    }
    has_used_any
}
