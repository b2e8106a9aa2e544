//! `/tmp` and `/dev`, which `builtins = 2` gives.

use std::ffi::CStr;
use std::fs;

use ::in_memory::{Instance, Wasi};

use crate::{Result, scratch};

const CWD: i32 = -100;
const READ_WRITE: i32 = 2;
const CREATE: i32 = 0o102;
#[cfg(target_os = "linux")]
const EXCLUSIVE: i32 = 0o200;
const TRUNCATE: i32 = 0o1000;
#[cfg(target_os = "linux")]
const APPEND: i32 = 0o2000;
const DIRECTORY: i32 = 0o200000;
#[cfg(target_os = "linux")]
const REMOVE_DIRECTORY: i32 = 0x200;
const NOENT: i32 = -44;
const NOSPC: i32 = -51;
const ROFS: i32 = -69;
const XDEV: i32 = -75;

const BLOCK: usize = 4096;
const BUFFER: i32 = 0x4000;

/// Each call gives its result, or its error number negated.
struct Guest(Instance<Wasi>);

impl Guest {
    fn with_blocks(count: u64) -> Self {
        Self::new(Wasi::builder().max_temporary_bytes(count * BLOCK as u64))
    }

    fn new(builder: &::in_memory::wasi::Builder) -> Self {
        Self(Instance::new(builder.build().unwrap()).unwrap())
    }

    /// Puts a path into one of two places.
    fn path(&mut self, place: i32, path: &str) -> i32 {
        let (address, text) = (0x1000 * (place + 1), format!("{path}\0"));
        self.0.memory_mut().write(address, text.as_bytes()).unwrap();
        address
    }

    fn open(&mut self, path: &str, flags: i32) -> i32 {
        let path = self.path(0, path);
        self.0.openat(CWD, path, flags, 0).unwrap()
    }

    fn mkdir(&mut self, path: &str) -> i32 {
        let path = self.path(0, path);
        self.0.mkdirat(CWD, path, 0).unwrap()
    }

    fn unlink(&mut self, path: &str, flags: i32) -> i32 {
        let path = self.path(0, path);
        self.0.unlinkat(CWD, path, flags).unwrap()
    }

    fn rename(&mut self, old: &str, new: &str) -> i32 {
        let (old, new) = (self.path(0, old), self.path(1, new));
        self.0.renameat(CWD, old, CWD, new).unwrap()
    }

    /// The top four bits of the mode, and a file's size.
    fn stat(&mut self, path: &str) -> (i32, i64) {
        let path = self.path(0, path);
        let (status, memory) = (self.0.stat(path, 100).unwrap(), self.0.memory());
        match memory.load::<i32>(104).unwrap() >> 12 {
            _ if status != 0 => (status, 0),
            8 => (8, memory.load(124).unwrap()),
            other => (other, 0),
        }
    }

    fn count(&self, errno: i32) -> i32 {
        match errno {
            0 => self.0.memory().load(8).unwrap(),
            _ => -errno,
        }
    }

    fn write(&mut self, fd: i32, bytes: &[u8]) -> i32 {
        let mut memory = self.0.memory_mut();
        memory.write(BUFFER, bytes).unwrap();
        memory.store(0, [BUFFER, bytes.len() as i32]).unwrap();
        let errno = self.0.write(fd, 0, 1, 8).unwrap();
        self.count(errno)
    }

    fn read(&mut self, fd: i32, len: i32) -> (i32, Vec<u8>) {
        self.0.memory_mut().store(0, [BUFFER, len]).unwrap();
        let errno = self.0.read(fd, 0, 1, 8).unwrap();
        let count = self.count(errno);
        (
            count,
            self.0.memory().read_vec(BUFFER, count.max(0)).unwrap(),
        )
    }

    fn seek(&mut self, fd: i32, offset: i64, whence: i32) -> i32 {
        let errno = self.0.seek(fd, offset, whence, 8).unwrap();
        self.count(errno)
    }

    fn list(&mut self, path: &str) -> String {
        let fd = self.open(path, DIRECTORY);
        let len = self.0.getdents(fd, BUFFER, 0x10000).unwrap().max(0);
        self.0.close(fd).unwrap();
        let entries = self.0.memory().read_vec(BUFFER, len).unwrap();
        let names = entries
            .chunks(280)
            .map(|it| CStr::from_bytes_until_nul(&it[19..]));
        let mut names = Vec::from_iter(names.map(|it| it.unwrap().to_str().unwrap()));
        names.sort();
        names.join(" ")
    }
}

/// The same random calls go to `/tmp` and to a directory of the host's.
#[test]
#[cfg(target_os = "linux")]
fn it_behaves_like_a_real_directory() {
    let real = Guest::new(Wasi::builder().writable_dir(scratch("real"), "/tmp"));
    // Its one grant keeps the descriptors' numbers alike.
    let in_memory = Guest::new(Wasi::builder().dir(scratch("unused"), "/unused"));
    let (mut guests, mut successes) = ([real, in_memory], [0; 12]);
    for step in 0..30_000u64 {
        let [expected, found] = guests.each_mut().map(|guest| {
            let mut state = step;
            let mut below = |limit: usize| {
                state = state.wrapping_add(0x9e37_79b9_7f4a_7c15);
                let mixed = (state ^ (state >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
                ((mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb) >> 33) as usize % limit
            };
            let names = [
                "a", "b", "c", "a/a", "a/b", "b/a", "a/a/a", "a/../b", "./a/c",
            ];
            let [path, other] = [(); 2].map(|()| format!("/tmp/{}", names[below(names.len())]));
            let (fd, size) = (4 + below(4) as i32, below(3 * BLOCK));
            let flags = [0, 1, READ_WRITE, CREATE, CREATE, DIRECTORY];
            let more = [CREATE | EXCLUSIVE, CREATE | TRUNCATE, CREATE | APPEND];
            let call = below(12);
            let (status, seen) = match call {
                0 => match guest.open(&path, [&flags[..], &more].concat()[below(9)]) {
                    opened @ 8.. => (guest.0.close(opened).unwrap(), Vec::new()),
                    other => (other, Vec::new()),
                },
                1 if below(4) == 0 => (-guest.0.close(fd).unwrap(), Vec::new()),
                1 => (guest.mkdir(&path), Vec::new()),
                2 => (guest.unlink(&path, 0), Vec::new()),
                3 => (guest.unlink(&path, REMOVE_DIRECTORY), Vec::new()),
                // Where several errors apply, systems differ in the one that they give.
                4 => (guest.rename(&path, &other).signum(), Vec::new()),
                5 => (guest.write(fd, &vec![step as u8; size]), Vec::new()),
                6 => guest.read(fd, size as i32),
                7 => (
                    guest.seek(fd, size as i64 - 5000, below(3) as i32),
                    Vec::new(),
                ),
                8 => (guest.0.ftruncate(fd, size as i64).unwrap(), Vec::new()),
                9 => (
                    guest.0.fallocate(fd, 0, size as i64, 100).unwrap(),
                    Vec::new(),
                ),
                10 => (0, guest.list(&path).into_bytes()),
                _ => {
                    let (kind, size) = guest.stat(&path);
                    (kind, size.to_le_bytes().into())
                }
            };
            (call, path, status, seen)
        });
        assert!(
            found == expected,
            "step {step}: {} for call {} of {}, not {}",
            found.2,
            found.0,
            found.1,
            expected.2
        );
        successes[found.0] += u32::from(found.2 >= 0);
    }
    assert!(successes.iter().all(|&count| count > 100), "{successes:?}");
}

#[test]
fn room_is_bounded_and_comes_back() -> Result {
    let mut guest = Guest::with_blocks(4);
    let fd = guest.open("/tmp/a", CREATE);
    assert_eq!(fd, 3);
    assert_eq!(guest.0.fallocate(fd, 0, 0, 1 << 60)?, NOSPC);
    assert_eq!(guest.write(fd, &[7; 5 * BLOCK]), 3 * BLOCK as i32);
    assert_eq!(guest.write(fd, b"x"), NOSPC);
    // A removed file keeps its room while it is open.
    assert_eq!(guest.unlink("/tmp/a", 0), 0);
    assert_eq!(guest.mkdir("/tmp/b"), NOSPC);
    assert_eq!(guest.0.close(fd)?, 0);

    // Holes take none.
    let fd = guest.open("/tmp/a", CREATE);
    assert_eq!(guest.0.ftruncate(fd, i64::MAX)?, 0);
    guest.seek(fd, i64::MAX - 2, 0);
    assert_eq!(guest.write(fd, b"abc"), -22);
    assert_eq!(guest.write(fd, b"a"), 1);
    assert_eq!(guest.read(fd, 9), (1, vec![0]));
    assert_eq!(guest.open("/tmp/a", READ_WRITE | TRUNCATE), 4);
    assert_eq!(guest.write(4, &[7; 5 * BLOCK]), 3 * BLOCK as i32);
    Ok(())
}

#[test]
fn names_are_bounded_at_any_depth() -> Result {
    let mut guest = Guest::with_blocks(1 << 20);
    let (mut at, mut depth) = (guest.open("/tmp", DIRECTORY), 0);
    let name = guest.path(1, "d");
    while guest.0.mkdirat(at, name, 0)? == 0 {
        let inner = guest.0.openat(at, name, DIRECTORY, 0)?;
        guest.0.close(at)?;
        (at, depth) = (inner, depth + 1);
    }
    assert_eq!((depth, guest.mkdir("/tmp/e")), (4096, NOSPC));
    Ok(())
}

#[test]
fn the_devices_give_what_their_names_say() -> Result {
    let mut guest = Guest::with_blocks(0);
    assert_eq!(guest.list("/"), ". .. dev tmp");
    assert_eq!(guest.list("/dev"), ". .. null random urandom zero");
    assert_eq!(guest.stat("/tmp/../dev/urandom"), (2, 0));
    let [random, zero] = ["/dev/urandom", "/dev/zero"].map(|it| guest.open(it, 0));
    let (first, second) = (guest.read(random, 32), guest.read(random, 32));
    assert!(first.0 == 32 && first != second);
    assert_eq!(guest.read(zero, 3), (3, vec![0; 3]));
    let null = guest.open("/dev/null", CREATE | TRUNCATE);
    assert_eq!((guest.write(null, b"abc"), guest.read(null, 3).0), (3, 0));
    assert_eq!(guest.open("/dev/sda", CREATE), ROFS);
    assert_eq!(guest.unlink("/dev/null", 0), ROFS);
    for (path, status) in [("/dev", ROFS), ("/dev/null", 0), ("/tmp", 0)] {
        let path = guest.path(0, path);
        assert_eq!(guest.0.faccessat(CWD, path, 2, 0)?, status);
    }
    Ok(())
}

#[test]
fn nothing_leads_from_memory_to_the_host() -> Result {
    let root = scratch("apart");
    fs::write(root.join("a"), "")?;
    let mut builder = Wasi::builder();
    let mut guest = Guest::new(builder.writable_dir(&root, "/data"));
    guest.open("/tmp/b", CREATE);
    assert_eq!(guest.rename("/tmp/b", "/data/b"), XDEV);
    assert_eq!(guest.rename("/data/a", "/tmp/a"), XDEV);
    let (target, link) = (guest.path(1, "../data/a"), guest.path(0, "/tmp/link"));
    assert_eq!(guest.0.symlinkat(target, CWD, link)?, -138);
    let file = guest.path(0, "/tmp/b");
    assert_eq!(guest.0.readlinkat(CWD, file, BUFFER, 9)?, -28);
    assert_eq!(guest.list("/data"), ". .. a");
    assert_eq!(Guest::new(&builder).stat("/tmp/b").0, NOENT);
    Ok(())
}

#[test]
fn a_grant_comes_first() -> Result {
    let root = scratch("first");
    fs::create_dir(root.join("dev"))?;
    let mut guest = Guest::new(Wasi::builder().dir(&root, "/"));
    assert_eq!(
        (guest.list("/dev"), guest.mkdir("/tmp/a")),
        (". ..".into(), 0)
    );
    // What is written under a writable grant must never go to memory instead.
    let mut guest = Guest::new(Wasi::builder().writable_dir(&root, "."));
    assert_eq!(guest.mkdir("tmp"), 0);
    assert!(root.join("tmp").is_dir());
    Ok(())
}
