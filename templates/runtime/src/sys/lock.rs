//! The one lock over all that threads share.

use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// `fork` waits for it, so a child never finds shared state half changed, or locked by a thread
/// that it lacks.
pub(crate) struct ProcessLock(MutexGuard<'static, ()>);

impl ProcessLock {
    pub fn take() -> Self {
        super::os::follow_forks();
        Self::take_at_fork()
    }

    /// A fork's handlers may not register more of their kind.
    pub(super) fn take_at_fork() -> Self {
        static LOCK: Mutex<()> = Mutex::new(());
        Self(lock(&LOCK))
    }

    /// Lets go of the lock while it waits.
    pub fn wait(self, bell: &Condvar, longest: Duration) -> Self {
        let woken = bell.wait_timeout(self.0, longest);
        Self(woken.unwrap_or_else(PoisonError::into_inner).0)
    }
}

/// A value that only the holder of the [`ProcessLock`] reaches.
#[derive(Default)]
pub(crate) struct Guarded<T>(Mutex<T>);

impl<T> Guarded<T> {
    pub const fn new(value: T) -> Self {
        Self(Mutex::new(value))
    }

    pub fn get<'a>(&'a self, _: &'a ProcessLock) -> MutexGuard<'a, T> {
        lock(&self.0)
    }
}
