//! Keeps what is set up once for a process valid when its host forks it or unloads this library.

use std::cell::Cell;
use std::ffi::c_void;
use std::io;
use std::mem::{ManuallyDrop, MaybeUninit};
use std::ptr::{null, null_mut};
use std::sync::atomic::{AtomicBool, Ordering};

use crate::sys::{Background, Guarded, ProcessLock};

static IS_CHILD: AtomicBool = AtomicBool::new(false);
static IS_PINNED: AtomicBool = AtomicBool::new(false);
static IN_CHILD: Guarded<Option<fn(&ProcessLock)>> = Guarded::new(None);

thread_local! {
    static HELD_FOR_FORK: Cell<Option<ManuallyDrop<ProcessLock>>> = const { Cell::new(None) };
}

/// Has each `fork` from now on wait for the [`ProcessLock`].
pub fn follow_forks() {
    static FOLLOWS_FORKS: AtomicBool = AtomicBool::new(false);
    // A fork could leave a `Once` locked. Instead the handlers bear being registered twice.
    if !FOLLOWS_FORKS.load(Ordering::Acquire) {
        // SAFETY: the system forgets a library's fork handlers when it unloads the library.
        let error = unsafe { libc::pthread_atfork(Some(before), Some(parent), Some(child)) };
        FOLLOWS_FORKS.fetch_or(error == 0, Ordering::Release);
    }
}

/// Has every child call `repair` before its `fork` returns. There is room for one.
pub(crate) fn in_each_child(lock: &ProcessLock, repair: fn(&ProcessLock)) {
    *IN_CHILD.get(lock) = Some(repair);
}

extern "C" fn before() {
    let held = HELD_FOR_FORK.take();
    HELD_FOR_FORK.set(held.or_else(|| Some(ManuallyDrop::new(ProcessLock::take_at_fork()))));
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
pub fn is_child() -> bool {
    IS_CHILD.load(Ordering::Relaxed)
}

/// Whether this code is in a library that [`stay_loaded`] has kept from being unloaded.
pub(super) fn is_pinned() -> bool {
    IS_PINNED.load(Ordering::Relaxed)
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
    let Some(own) = object_at((&raw const IS_PINNED).cast()) else {
        return;
    };
    // A program is never unloaded, and for its name the loader would search the disk.
    #[cfg(not(target_vendor = "apple"))]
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

/// Starts a thread that takes none of the host's signals. [`stay_loaded`] must have been called.
/// Rust's own threads take a lock as they start, which a fork may leave locked.
pub(crate) fn start_thread(thread: &'static Background) -> io::Result<()> {
    let (mut all, mut before) = (MaybeUninit::uninit(), MaybeUninit::uninit());
    let (mut id, argument) = (MaybeUninit::uninit(), std::ptr::from_ref(thread).cast_mut());
    // SAFETY: each set is filled in before it is read, and `run` is given what it expects.
    let error = unsafe {
        libc::sigfillset(all.as_mut_ptr());
        libc::pthread_sigmask(libc::SIG_SETMASK, all.as_ptr(), before.as_mut_ptr());
        let error = libc::pthread_create(id.as_mut_ptr(), null(), run, argument.cast());
        libc::pthread_sigmask(libc::SIG_SETMASK, before.as_ptr(), null_mut());
        error
    };
    match error {
        0 => Ok(()),
        error => Err(io::Error::from_raw_os_error(error)),
    }
}

extern "C" fn run(thread: *mut c_void) -> *mut c_void {
    // SAFETY: `start_thread` passes a static one, and its name is a C string.
    let body = unsafe {
        let thread = &*thread.cast::<Background>();
        #[cfg(not(target_vendor = "apple"))]
        libc::pthread_setname_np(libc::pthread_self(), thread.name.as_ptr());
        #[cfg(target_vendor = "apple")]
        libc::pthread_setname_np(thread.name.as_ptr());
        thread.body
    };
    body()
}
