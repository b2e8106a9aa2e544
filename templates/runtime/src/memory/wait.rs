//! `memory.atomic.wait` and `memory.atomic.notify`.

use std::collections::VecDeque;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use super::LinearMemory;
use crate::abi::TrapCode;
use crate::interrupt::Interrupter;
use crate::sys::{self, lock};

/// Each waiting thread with its address, oldest first. Notifying a thread removes it.
#[derive(Default)]
struct Queue(Mutex<VecDeque<(u64, Thread)>>);

/// A [`Queue`], behind a trait so that a program without shared memories does not link it.
pub(super) trait Waiters: Send + Sync + RefUnwindSafe + UnwindSafe {
    /// Sleeps if `is_expected`, which is asked while no thread can notify.
    fn wait(
        &self,
        address: u64,
        is_expected: &dyn Fn() -> bool,
        timeout_nanos: &mut i64,
        interrupt: Option<&Interrupter>,
    ) -> Result<Woken, TrapCode>;

    fn notify(&self, address: u64, count: u32) -> u32;
}

/// The result of a wait, numbered as in the specification.
pub(crate) enum Woken {
    Notified = 0,
    NotEqual = 1,
    TimedOut = 2,
}

impl LinearMemory {
    pub fn share(mut self) -> Arc<Self> {
        // A thread that has waited runs a destructor of ours when it ends.
        sys::stay_loaded();
        self.waiters = Some(Box::<Queue>::default());
        Arc::new(self)
    }

    /// `address` must be aligned to `width`, which is 4 or 8. A negative timeout never ends.
    /// Any other is left at what remains of it.
    pub fn wait(
        &self,
        address: u64,
        width: u64,
        expected: u64,
        timeout_nanos: &mut i64,
        interrupt: Option<&Interrupter>,
    ) -> Result<Woken, TrapCode> {
        let word = self.locate(address, width)?;
        let waiters = self.waiters.as_ref();
        let waiters = waiters.ok_or(TrapCode::WaitOnUnsharedMemory)?;
        // SAFETY: the word is accessible, and compiled code has checked its alignment.
        let found = || unsafe {
            match width {
                4 => AtomicU32::from_ptr(word.cast())
                    .load(Ordering::SeqCst)
                    .into(),
                _ => AtomicU64::from_ptr(word.cast()).load(Ordering::SeqCst),
            }
        };
        waiters.wait(address, &|| found() == expected, timeout_nanos, interrupt)
    }

    pub fn notify(&self, address: u64, count: u32) -> u32 {
        (self.waiters.as_ref()).map_or(0, |waiters| waiters.notify(address, count))
    }
}

impl Waiters for Queue {
    fn wait(
        &self,
        address: u64,
        is_expected: &dyn Fn() -> bool,
        timeout_nanos: &mut i64,
        interrupt: Option<&Interrupter>,
    ) -> Result<Woken, TrapCode> {
        let mut waiters = lock(&self.0);
        if !is_expected() {
            return Ok(Woken::NotEqual);
        }
        waiters.push_back((address, thread::current()));
        drop(waiters);
        let timeout = u64::try_from(*timeout_nanos).ok().map(Duration::from_nanos);
        let deadline = timeout.and_then(|timeout| Instant::now().checked_add(timeout));
        interrupt.inspect(|interrupt| interrupt.set_sleeper(Some(thread::current())));
        let outcome = self.sleep(deadline, interrupt);
        if let Some(end) = deadline.filter(|_| outcome.is_err()) {
            *timeout_nanos = end.saturating_duration_since(Instant::now()).as_nanos() as i64;
        }
        interrupt.inspect(|interrupt| interrupt.set_sleeper(None));
        outcome
    }

    fn notify(&self, address: u64, count: u32) -> u32 {
        let mut woken = 0;
        lock(&self.0).retain(|(awaited, thread)| {
            let wake = *awaited == address && woken < count;
            if wake {
                thread.unpark();
                woken += 1;
            }
            !wake
        });
        woken
    }
}

impl Queue {
    fn sleep(
        &self,
        deadline: Option<Instant>,
        interrupt: Option<&Interrupter>,
    ) -> Result<Woken, TrapCode> {
        let this_thread = thread::current().id();
        loop {
            let mut waiters = lock(&self.0);
            let Some(place) = waiters
                .iter()
                .position(|(_, thread)| thread.id() == this_thread)
            else {
                return Ok(Woken::Notified);
            };
            let left = deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()));
            let interrupted = interrupt.is_some_and(Interrupter::is_pending);
            if interrupted || left == Some(Duration::ZERO) {
                waiters.remove(place);
                return if interrupted {
                    Err(TrapCode::StackLimit)
                } else {
                    Ok(Woken::TimedOut)
                };
            }
            drop(waiters);
            left.map_or_else(thread::park, thread::park_timeout);
        }
    }
}
