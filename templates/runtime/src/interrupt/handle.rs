//! The host's end of an interruption.

use std::sync::Arc;
use std::time::Instant;

use super::timer::{self, Alarm};
use super::{Interrupt, Scope, ScopeId};
use crate::sys::ProcessLock;
use crate::{AsStore, Error, Store};

/// Stops the guests of one store, from any thread.
#[derive(Clone)]
pub struct InterruptHandle {
    pub(super) interrupt: Arc<Interrupt>,
    pub(super) scope: ScopeId,
}

/// What has an `interrupt_handle`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be interrupted",
    note = "declare its module with `interruptible = true`"
)]
pub trait Interruptible: AsStore {}

impl Interruptible for Store {}

impl InterruptHandle {
    /// Makes the running call fail with [`TrapKind::Interrupted`](crate::TrapKind::Interrupted),
    /// or the next one if none is running and no `reset` comes first. A host function of yours is
    /// never cut short, though one that is `async` is dropped where it awaits.
    pub fn interrupt(&self) {
        self.interrupt.update(&ProcessLock::take(), |state| {
            if self.scope == ScopeId::default() {
                state.requested = true;
            } else if let Some(scope) = state.scope(self.scope) {
                scope.cancelled = true;
            }
        });
    }

    /// Stops the running call at `deadline`, and every later one until the deadline is changed.
    ///
    /// # Errors
    /// If the process's one timer thread cannot be started.
    pub fn set_deadline(&self, deadline: Option<Instant>) -> Result<(), Error> {
        let (lock, alarm) = (&ProcessLock::take(), Alarm::Deadline(self.scope));
        let ahead = deadline.filter(|deadline| *deadline > Instant::now());
        if ahead.is_some() {
            timer::start(lock).map_err(timer::refusal)?;
        }
        self.interrupt.update(lock, |state| {
            let Some(scope) = state.scope(self.scope) else {
                return;
            };
            if let Some(old) = std::mem::replace(&mut scope.deadline, ahead) {
                timer::clear(lock, &self.interrupt, alarm, old);
            }
            scope.expired = deadline != ahead;
            if let Some(ahead) = ahead {
                timer::set(lock, &self.interrupt, alarm, ahead);
            }
        });
        Ok(())
    }

    /// Runs `job` with a handle that can stop only the calls that `job` makes, however late it is
    /// used. Its [`interrupt`](Self::interrupt) stops the running call and the rest of them. Its
    /// deadline holds beside the store's, and ends with the job.
    pub fn scope<S: Interruptible, R>(store: &mut S, job: impl FnOnce(&mut S, Self) -> R) -> R {
        let mut handle = store.as_store().interrupt_handle();
        handle.interrupt.update(&ProcessLock::take(), |state| {
            state.latest_scope.0 += 1;
            handle.scope = state.latest_scope;
            state.scopes.push(Scope {
                id: handle.scope,
                ..Scope::default()
            });
        });
        let open = OpenScope(store, handle.clone());
        job(open.0, handle)
    }
}

struct OpenScope<'a, S: AsStore>(&'a mut S, InterruptHandle);

impl<S: AsStore> Drop for OpenScope<'_, S> {
    fn drop(&mut self) {
        let (store, interrupt) = (self.0.as_store(), &self.1.interrupt);
        let lock = &ProcessLock::take();
        // In a child, settling would otherwise take away the next call's reminder to do this.
        timer::resume(lock);
        let state = &mut *interrupt.state.get(lock);
        interrupt.end_scope(lock, state, self.1.scope);
        // A host function returns to its guest with no new call that would put the limits back.
        // The job may have swapped the store for another.
        if state.serves(store.id) {
            interrupt.settle(state, store);
        }
    }
}

impl std::fmt::Debug for InterruptHandle {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("InterruptHandle").finish_non_exhaustive()
    }
}

/// A deadline for a store that is yet to be created. A program that makes none links no timer.
#[derive(Clone, Copy)]
pub struct Deadline {
    at: Instant,
    set: fn(&mut Store, Option<Instant>) -> Result<(), Error>,
}

impl Deadline {
    pub(crate) fn apply(self, store: &mut Store) -> Result<(), Error> {
        (self.set)(store, Some(self.at))
    }
}

impl From<Instant> for Deadline {
    fn from(at: Instant) -> Self {
        let set = Store::set_deadline;
        Self { at, set }
    }
}

impl std::fmt::Debug for Deadline {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.at.fmt(f)
    }
}
