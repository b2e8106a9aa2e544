//! `memory.atomic.wait` and `memory.atomic.notify`.

use std::collections::VecDeque;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use super::LinearMemory;
use crate::abi::TrapCode;
use crate::interrupt::{Interrupt, lock};

/// Each waiting thread with its address, oldest first. Notifying a thread removes it.
#[derive(Default)]
pub(super) struct Waiters(Mutex<VecDeque<(u64, Thread)>>);

/// The result of a wait, numbered as in the specification.
pub(crate) enum Woken {
    Notified = 0,
    NotEqual = 1,
    TimedOut = 2,
}

impl LinearMemory {
    /// `address` must be aligned to `width`, which is 4 or 8. A negative timeout never ends.
    pub fn wait(
        &self,
        address: u64,
        width: u64,
        expected: u64,
        timeout_nanos: i64,
        interrupt: Option<&Interrupt>,
    ) -> Result<Woken, TrapCode> {
        let word = self.locate(address, width)?;
        if !self.is_shared() {
            return Err(TrapCode::WaitOnUnsharedMemory);
        }
        let mut waiters = lock(&self.waiters.0);
        // SAFETY: the word is accessible, and compiled code has checked its alignment.
        let found = unsafe {
            match width {
                4 => AtomicU32::from_ptr(word.cast())
                    .load(Ordering::SeqCst)
                    .into(),
                _ => AtomicU64::from_ptr(word.cast()).load(Ordering::SeqCst),
            }
        };
        if found != expected {
            return Ok(Woken::NotEqual);
        }
        waiters.push_back((address, thread::current()));
        drop(waiters);
        let timeout = u64::try_from(timeout_nanos).ok().map(Duration::from_nanos);
        interrupt.inspect(|interrupt| interrupt.set_sleeper(Some(thread::current())));
        let outcome = self.sleep(
            timeout.and_then(|timeout| Instant::now().checked_add(timeout)),
            interrupt,
        );
        interrupt.inspect(|interrupt| interrupt.set_sleeper(None));
        outcome
    }

    fn sleep(
        &self,
        deadline: Option<Instant>,
        interrupt: Option<&Interrupt>,
    ) -> Result<Woken, TrapCode> {
        let this_thread = thread::current().id();
        loop {
            let mut waiters = lock(&self.waiters.0);
            let Some(place) = waiters
                .iter()
                .position(|(_, thread)| thread.id() == this_thread)
            else {
                return Ok(Woken::Notified);
            };
            let left = deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()));
            let interrupted = interrupt.is_some_and(Interrupt::is_pending);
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

    pub fn notify(&self, address: u64, count: u32) -> u32 {
        let mut woken = 0;
        lock(&self.waiters.0).retain(|(awaited, thread)| {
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
