//! What the system says of this process, and the limits that it can put on itself.

#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod os;

use std::thread;

pub use os::*;

pub fn start_the_clock() {
    crate::alarm::set(300);
}

pub fn on_stack_of<R: Send>(bytes: usize, job: impl FnOnce() -> R + Send) -> R {
    thread::scope(|scope| {
        let thread = thread::Builder::new().stack_size(bytes);
        thread.spawn_scoped(scope, job).unwrap().join().unwrap()
    })
}

/// Runs `job` on eight threads at once.
pub fn on_eight_threads(job: impl Fn() + Sync) {
    thread::scope(|scope| {
        // Unlike the end of the scope, joining also waits for a thread's destructors.
        for thread in [(); 8].map(|()| scope.spawn(&job)) {
            thread.join().unwrap();
        }
    });
}
