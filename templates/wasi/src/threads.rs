//! wasi-threads: each thread is an instance of its own, on the same memory and descriptors.

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Mutex, OnceLock};
use std::thread;

use runtime::raw::{Access, Group, Sibling};
use runtime::{Func, Trap, TrapKind};

use crate::errno::Errno;
use crate::{Wasi, lock};

const ENTRY: &str = "wasi_thread_start";
/// Ids run from 1 to this: guests keep flags in the bits above.
const LAST_ID: i32 = (1 << 29) - 1;
/// For host functions and for the thread's own data, beside the guest's share.
const HOST_STACK: usize = 1 << 20;
const LARGEST_STACK: usize = 1 << 30;

pub(crate) struct Threads {
    limit: usize,
    table: Mutex<Table>,
    on_failure: OnceLock<fn(Trap) -> !>,
}

#[derive(Default)]
struct Table {
    /// The group is missing while the thread's instance is being made.
    running: BTreeMap<i32, Option<Group>>,
    latest_id: i32,
    /// The first exit or trap of a thread.
    failure: Option<(Group, Trap)>,
}

impl Table {
    /// One from before a reset is no failure of the job that runs now.
    fn take_failure(&mut self) -> Option<(Group, Trap)> {
        self.failure.take().filter(|(group, _)| !group.was_reset())
    }
}

impl Threads {
    pub fn new(limit: usize) -> Self {
        Self {
            limit: limit.min(LAST_ID as usize),
            table: Mutex::default(),
            on_failure: OnceLock::new(),
        }
    }

    /// Interrupts the threads without waiting for them.
    pub fn stop(&self) {
        let table = lock(&self.table);
        let groups = table.running.values().flatten();
        groups.for_each(Group::interrupt_followers);
    }

    pub fn take_failure(&self) -> Option<Trap> {
        lock(&self.table).take_failure().map(|(_, trap)| trap)
    }

    fn fail(&self, group: &Group, trap: Trap) {
        if let Some(end) = self.on_failure.get() {
            end(trap);
        }
        let mut table = lock(&self.table);
        table.failure = table.take_failure().or(Some((group.clone(), trap)));
        drop(table);
        group.interrupt();
    }
}

/// A thread's id and its place under the limit, until this is dropped.
struct Ticket {
    wasi: Wasi,
    id: i32,
}

impl Ticket {
    fn new(wasi: &Wasi) -> Option<Self> {
        let threads = &wasi.0.threads;
        let mut table = lock(&threads.table);
        if table.running.len() >= threads.limit {
            return None;
        }
        let mut ids = (table.latest_id + 1..=LAST_ID).chain(1..);
        let id = ids.find(|id| !table.running.contains_key(id))?;
        table.latest_id = id;
        table.running.insert(id, None);
        let wasi = wasi.clone();
        Some(Self { wasi, id })
    }

    fn threads(&self) -> &Threads {
        &self.wasi.0.threads
    }

    fn run<H: Send + 'static>(self, mut sibling: Sibling<H>, entry: Func, argument: i32) {
        let start = || entry.call(&mut sibling.borrow(), (self.id, argument));
        let ended = catch_unwind(AssertUnwindSafe(start))
            .unwrap_or_else(|_| Err(Trap::host("a host function panicked on a guest's thread")));
        match ended {
            Err(trap) if trap.kind() != TrapKind::Interrupted => {
                self.threads().fail(&sibling.group(), trap);
            }
            Err(_) | Ok(()) => {}
        }
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        lock(&self.threads().table).running.remove(&self.id);
    }
}

/// The import `thread-spawn`: the new thread's id, or a negated error number.
pub fn thread_spawn<H>(caller: &mut impl Access<Host = H>, argument: i32) -> Result<i32, Trap>
where
    H: AsRef<Wasi> + Clone + Send + 'static,
{
    Ok(spawn(caller, argument).unwrap_or(-i32::from(Errno::AGAIN.0)))
}

fn spawn<H>(caller: &mut impl Access<Host = H>, argument: i32) -> Option<i32>
where
    H: AsRef<Wasi> + Clone + Send + 'static,
{
    let ticket = Ticket::new(caller.host().as_ref())?;
    let (id, host) = (ticket.id, caller.host().clone());
    let mut sibling = Sibling::new(caller, host).ok()?;
    let entry = Func::try_from(sibling.borrow().export(ENTRY)?).ok()?;
    let group = Some(sibling.group());
    lock(&ticket.threads().table).running.insert(id, group);
    thread::Builder::new()
        .name(format!("wasi-thread-{id}"))
        .stack_size(sibling.stack_bytes().min(LARGEST_STACK) + HOST_STACK)
        .spawn(move || ticket.run(sibling, entry, argument))
        .ok()?;
    Some(id)
}

/// Has a thread's exit or trap go to `end`, for a guest that is the whole process.
pub fn on_thread_failure(wasi: &Wasi, end: fn(Trap) -> !) {
    wasi.0.threads.on_failure.get_or_init(|| end);
}
