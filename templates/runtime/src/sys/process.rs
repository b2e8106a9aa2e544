//! Keeps what is set up once for a process valid when its host forks it or unloads this library.

use std::cell::Cell;
use std::ffi::{CStr, c_void};
use std::io;
use std::mem::{ManuallyDrop, MaybeUninit};
use std::ptr::{null, null_mut};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The one lock over all that threads share. `fork` waits for it, so a child never finds such
/// state half changed, or locked by a thread that it lacks.
pub(crate) struct ProcessLock(MutexGuard<'static, ()>);

static LOCK: Mutex<()> = Mutex::new(());
static IS_CHILD: AtomicBool = AtomicBool::new(false);
static IS_PINNED: AtomicBool = AtomicBool::new(false);
static IN_CHILD: Guarded<Option<fn(&ProcessLock)>> = Guarded::new(None);

thread_local! {
    static HELD_FOR_FORK: Cell<Option<ManuallyDrop<ProcessLock>>> = const { Cell::new(None) };
}

impl ProcessLock {
    pub fn take() -> Self {
        static FOLLOWS_FORKS: AtomicBool = AtomicBool::new(false);
        // A fork could leave a `Once` locked. Instead the handlers bear being registered twice.
        if !FOLLOWS_FORKS.load(Ordering::Acquire) {
            // SAFETY: the system forgets a library's fork handlers when it unloads the library.
            let error = unsafe { libc::pthread_atfork(Some(before), Some(parent), Some(child)) };
            FOLLOWS_FORKS.fetch_or(error == 0, Ordering::Release);
        }
        Self(lock(&LOCK))
    }

    /// Lets go of the lock while it waits.
    pub fn wait(self, bell: &Condvar, longest: Duration) -> Self {
        let woken = bell.wait_timeout(self.0, longest);
        Self(woken.unwrap_or_else(PoisonError::into_inner).0)
    }

    /// Has every child call `repair` before its `fork` returns. There is room for one.
    pub fn in_each_child(&self, repair: fn(&Self)) {
        *IN_CHILD.get(self) = Some(repair);
    }
}

extern "C" fn before() {
    let held = HELD_FOR_FORK.take();
    HELD_FOR_FORK.set(held.or_else(|| Some(ManuallyDrop::new(ProcessLock(lock(&LOCK))))));
}

extern "C" fn parent() {
    drop(HELD_FOR_FORK.take().map(ManuallyDrop::into_inner));
}

extern "C" fn child() {
    IS_CHILD.store(true, Ordering::Relaxed);
    if let Some(lock) = HELD_FOR_FORK.take().map(ManuallyDrop::into_inner) {
        let repair = *IN_CHILD.get(&lock);
        repair.inspect(|repair| repair(&lock));
    }
}

/// Whether this process was forked from one that had taken the [`ProcessLock`].
pub(crate) fn is_child() -> bool {
    IS_CHILD.load(Ordering::Relaxed)
}

/// Whether this code is in a library that [`stay_loaded`] has kept from being unloaded.
pub(super) fn is_pinned() -> bool {
    IS_PINNED.load(Ordering::Relaxed)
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

/// Keeps `dlclose` from unmapping this code, before its address goes where it cannot be taken
/// back: to a thread, a thread's destructors, or a chain of signal handlers.
///
/// It takes the loader's lock, whose holder may be waiting for the [`ProcessLock`], so call it
/// without that one.
pub(crate) fn stay_loaded() {
    static STAYS: AtomicBool = AtomicBool::new(false);
    if !STAYS.load(Ordering::Acquire) {
        #[cfg(not(target_feature = "crt-static"))]
        pin_library();
        STAYS.store(true, Ordering::Release);
    }
}

#[cfg(not(target_feature = "crt-static"))]
fn pin_library() {
    let object_at = |address: *const c_void| {
        let mut object = MaybeUninit::<libc::Dl_info>::uninit();
        // SAFETY: `dladdr` takes any address, and fills `object` in if it succeeds.
        unsafe { (libc::dladdr(address, object.as_mut_ptr()) != 0).then(|| object.assume_init()) }
    };
    let Some(own) = object_at((&raw const LOCK).cast()) else {
        return;
    };
    // A program is never unloaded, and for its name the loader would search the disk.
    #[cfg(target_os = "linux")]
    // SAFETY: `getauxval` has no preconditions.
    if object_at(unsafe { libc::getauxval(libc::AT_PHDR) } as _)
        .is_some_and(|program| program.dli_fbase == own.dli_fbase)
    {
        return;
    }
    let flags = libc::RTLD_LAZY | libc::RTLD_NOLOAD | libc::RTLD_NODELETE;
    // SAFETY: the name is the loader's own for a library that is loaded, so no constructor runs.
    let library = unsafe { libc::dlopen(own.dli_fname, flags) };
    IS_PINNED.store(!library.is_null(), Ordering::Relaxed);
}

/// Calls `clean_up` when this library is unloaded, or else when the process exits, at which time
/// other threads may still be running.
pub(crate) fn at_unload(clean_up: extern "C" fn()) {
    // SAFETY: the system runs a library's exit handlers before it unmaps the library.
    unsafe { libc::atexit(clean_up) };
}

/// Starts a thread that never ends and takes none of the host's signals. [`stay_loaded`] must
/// have been called. Rust's own threads take a lock as they start, which a fork may leave locked.
pub(crate) fn start_thread(body: extern "C" fn(*mut c_void) -> *mut c_void) -> io::Result<()> {
    let (mut all, mut before) = (MaybeUninit::uninit(), MaybeUninit::uninit());
    let mut thread = MaybeUninit::uninit();
    // SAFETY: each set is filled in before it is read, and `body` is given nothing to point to.
    let error = unsafe {
        libc::sigfillset(all.as_mut_ptr());
        libc::pthread_sigmask(libc::SIG_SETMASK, all.as_ptr(), before.as_mut_ptr());
        let error = libc::pthread_create(thread.as_mut_ptr(), null(), body, null_mut());
        libc::pthread_sigmask(libc::SIG_SETMASK, before.as_ptr(), null_mut());
        error
    };
    match error {
        0 => Ok(()),
        error => Err(io::Error::from_raw_os_error(error)),
    }
}

/// Linux takes 15 bytes at most.
pub(crate) fn name_this_thread(name: &CStr) {
    // SAFETY: the name is a C string.
    unsafe {
        #[cfg(target_os = "linux")]
        libc::pthread_setname_np(libc::pthread_self(), name.as_ptr());
        #[cfg(target_os = "macos")]
        libc::pthread_setname_np(name.as_ptr());
    }
}
