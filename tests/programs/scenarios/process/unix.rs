use std::fs;

/// As `ulimit` does.
pub fn limit(resource: libc::c_int, most: u64) {
    let limit = libc::rlimit {
        rlim_cur: most,
        rlim_max: most,
    };
    // SAFETY: `limit` is readable.
    assert_eq!(unsafe { libc::setrlimit(resource as _, &limit) }, 0);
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

pub fn leave_no_crash_report() {
    limit(libc::RLIMIT_CORE as _, 0);
}
