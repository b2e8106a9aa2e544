//! What the system says of this process, and the limits that it can put on itself.

use std::fs;
use std::thread;

/// A guest that cannot be stopped must fail its test instead of hanging it.
pub fn start_the_clock() {
    // SAFETY: `alarm` has no preconditions.
    unsafe { libc::alarm(300) };
}

/// As `ulimit` does.
pub fn limit(resource: libc::__rlimit_resource_t, most: u64) {
    let limit = libc::rlimit {
        rlim_cur: most,
        rlim_max: most,
    };
    // SAFETY: `limit` is readable.
    assert_eq!(unsafe { libc::setrlimit(resource, &limit) }, 0);
}

/// A field of `/proc/self/status`, in bytes.
pub fn bytes(field: &str) -> u64 {
    let status = fs::read_to_string("/proc/self/status").unwrap();
    let line = status.lines().find(|line| line.starts_with(field));
    let kibibytes = line.expect(field).split_whitespace().nth(1).unwrap();
    kibibytes.parse::<u64>().unwrap() << 10
}

pub fn mappings() -> String {
    fs::read_to_string("/proc/self/maps").unwrap()
}

pub fn descriptors() -> usize {
    fs::read_dir("/proc/self/fd").unwrap().count()
}

pub fn threads() -> usize {
    fs::read_dir("/proc/self/task").unwrap().count()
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
