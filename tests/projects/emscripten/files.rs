use std::ffi::CStr;
use std::fs;
#[cfg(unix)]
use std::os::unix::fs::{MetadataExt, symlink};
use std::path::PathBuf;

use syscalls::{Instance, Wasi};

use crate::{Result, scratch};

const CWD: i32 = -100;
const READ_WRITE: i32 = 2;
const CREATE: i32 = 0o101;
const APPEND: i32 = 0o2000;
const DIRECTORY: i32 = 0o200000;
const BADF: i32 = -8;
const EXIST: i32 = -20;
const FAULT: i32 = -21;
const INVAL: i32 = -28;
const ISDIR: i32 = -31;
const NOENT: i32 = -44;
const NOTDIR: i32 = -54;
const NOTSUP: i32 = -138;
const PERM: i32 = -63;
const RANGE: i32 = -68;
const ROFS: i32 = -69;

/// A guest that may write to `/rw` and read `/ro`, which each hold `a.txt`, but not see `secret`.
fn guest(test: &str) -> (Instance<Wasi>, PathBuf) {
    let root = scratch(test);
    for folder in ["rw", "ro"] {
        fs::create_dir_all(root.join(folder)).unwrap();
        fs::write(root.join(folder).join("a.txt"), "hello").unwrap();
    }
    fs::write(root.join("secret"), "secret").unwrap();
    let wasi = Wasi::builder()
        .writable_dir(root.join("rw"), "/rw")
        .dir(root.join("ro"), "/ro")
        .build();
    (Instance::new(wasi.unwrap()).unwrap(), root)
}

/// Each entry's name and type.
fn list(guest: &mut Instance<Wasi>, fd: i32) -> Vec<String> {
    let (mut buffer, mut entries) = ([0; 600], Vec::new());
    while let length @ 1.. = guest.getdents(fd, &mut buffer).unwrap() {
        for entry in buffer[..length as usize].chunks(280) {
            let name = CStr::from_bytes_until_nul(&entry[19..]).unwrap();
            entries.push(format!("{} {}", name.to_str().unwrap(), entry[18]));
        }
    }
    entries.sort();
    entries
}

/// The top four bits of the mode, or an error number.
fn type_of(guest: &mut Instance<Wasi>, path: &CStr) -> i32 {
    match guest.lstat(path, 100).unwrap() {
        0 => guest.memory().load::<i32>(104).unwrap() >> 12,
        error => error,
    }
}

/// A guest that may write to `/home/data` and read `/home/user/docs`, which are the other guest's.
fn nested_guest(test: &str) -> (Instance<Wasi>, PathBuf) {
    let (_, root) = guest(test);
    let wasi = Wasi::builder()
        .writable_dir(root.join("rw"), "/home/data")
        .dir(root.join("ro"), "/home/user/docs")
        .build();
    (Instance::new(wasi.unwrap()).unwrap(), root)
}

#[test]
fn nothing_is_granted_by_default() -> Result {
    let mut guest = Instance::new(Wasi::default())?;
    assert_eq!(guest.openat(CWD, c"Cargo.toml", 0, 0)?, NOENT);
    let root = guest.openat(CWD, c"/", DIRECTORY, 0)?;
    assert_eq!(list(&mut guest, root), [". 4", ".. 4"]);
    Ok(())
}

#[test]
fn stat_has_the_layout_of_the_c_library() -> Result {
    let (mut guest, root) = guest("stat");
    guest
        .memory_mut()
        .write(16, &[1_000_000i64, 7, 5_000_000_000, 9])?;
    assert_eq!(guest.utimensat(CWD, c"/rw/a.txt", 16, 0)?, 0);
    guest.memory_mut().store(196, 77)?;
    assert_eq!(guest.stat(c"rw/./a.txt", 100)?, 0);
    let memory = guest.memory();
    assert_eq!(memory.load::<[u32; 2]>(104)?, [0o100644, 1]);
    assert_eq!(memory.load::<u64>(124)?, 5);
    // Windows counts in steps of 100 ns.
    let [accessed, modified] = if cfg!(unix) { [7, 9] } else { [0, 0] };
    assert_eq!(
        memory.load::<[u64; 4]>(140)?,
        [1_000_000, accessed, 5_000_000_000, modified]
    );
    let metadata = fs::metadata(root.join("rw/a.txt"))?;
    assert_eq!(metadata.len(), 5);
    #[cfg(unix)]
    assert_eq!(memory.load::<u64>(188)?, metadata.ino());
    assert_eq!(memory.load::<u32>(196)?, 77);
    Ok(())
}

#[test]
fn paths_start_at_the_working_directory() -> Result {
    let (mut guest, root) = guest("paths");
    assert_eq!(guest.mkdirat(CWD, c"/rw/sub", 0o777)?, 0);
    assert_eq!(
        (guest.chdir(c"rw/a.txt")?, guest.chdir(c"rw/sub/../sub/")?),
        (NOTDIR, 0)
    );
    let mut buffer = [1; 8];
    assert_eq!(
        (guest.getcwd(&mut buffer[..7])?, guest.getcwd(&mut buffer)?),
        (RANGE, 8)
    );
    assert_eq!(&buffer, b"/rw/sub\0");

    assert_eq!(guest.renameat(CWD, c"../a.txt", CWD, c"b.txt")?, 0);
    if cfg!(unix) {
        assert_eq!(guest.symlinkat(c"b.txt", CWD, c"link")?, 0);
        assert_eq!(fs::read(root.join("rw/sub/link"))?, b"hello");
        assert_eq!(
            (
                guest.readlinkat(CWD, c"link", &mut buffer[..3])?,
                &buffer[..4]
            ),
            (3, &b"b.t/"[..])
        );
        assert_eq!(
            (
                guest.lstat(c"link", 100)?,
                guest.memory().load::<u32>(104)? >> 12
            ),
            (0, 10)
        );
    } else {
        fs::write(root.join("rw/sub/link"), "")?;
    }
    assert_eq!(guest.openat(CWD, c"b.txt", CREATE | 0o200, 0)?, EXIST);

    let directory = guest.openat(CWD, c".", DIRECTORY, 0)?;
    assert_eq!(
        [c"link", c"b.txt", c""].map(|name| guest.unlinkat(directory, name, 0).unwrap()),
        [0, 0, NOENT]
    );
    // Windows does not delete a directory that is open.
    if cfg!(windows) {
        return Ok(());
    }
    assert_eq!(
        (guest.chdir(c"/")?, guest.unlinkat(CWD, c"rw/sub", 0x200)?),
        (0, 0)
    );
    assert_eq!(fs::read_dir(root.join("rw"))?.count(), 0);
    Ok(())
}

#[test]
fn descriptors_keep_their_flags_and_take_64_bit_sizes() -> Result {
    let (mut guest, root) = guest("descriptors");
    let fd = guest.openat(CWD, c"/rw/a.txt", READ_WRITE, 0)?;
    assert_eq!(
        (guest.fcntl(fd, 4, &APPEND)?, guest.fcntl(fd, 3, &0)?),
        (0, READ_WRITE | APPEND)
    );
    assert_eq!((guest.fcntl(fd, 0, &20)?, guest.dup3(fd, 30, 0)?), (20, 30));
    assert_eq!((guest.ftruncate(30, 2, 0)?, guest.fstat(20, 100)?), (0, 0));
    assert_eq!(guest.memory().load::<u64>(124)?, 2);
    assert_eq!(fs::read(root.join("rw/a.txt"))?, b"he");
    assert_eq!(
        (guest.seek(fd, -1, 1, 0, 8)?, guest.memory().load::<u64>(8)?),
        (0, 0x1_ffff_ffff)
    );
    assert_eq!(
        (guest.fcntl(99, 3, &0)?, guest.fstat(-1, 100)?),
        (BADF, BADF)
    );
    Ok(())
}

#[test]
fn a_directory_is_listed_in_pieces_and_rewound() -> Result {
    let (mut guest, root) = guest("listing");
    let fd = guest.openat(CWD, c"/ro", DIRECTORY, 0)?;
    assert_eq!(list(&mut guest, fd), [". 4", ".. 4", "a.txt 8"]);
    fs::create_dir(root.join("ro/b"))?;
    assert_eq!(guest.seek(fd, 0, 0, 0, 8)?, 0);
    assert_eq!(list(&mut guest, fd), [". 4", ".. 4", "a.txt 8", "b 4"]);
    Ok(())
}

#[test]
fn a_shared_mapping_is_written_back() -> Result {
    let (mut guest, root) = guest("mapping");
    let fd = guest.openat(CWD, c"/rw/a.txt", READ_WRITE, 0)?;
    guest.memory_mut().write(0x20000, &[9u8; 8])?;
    assert_eq!(guest.mmap(70_000, 3, 1, fd, 0, 0, 8, 12)?, 0);
    assert_eq!(guest.memory().load::<[i32; 2]>(8)?, [1, 0x20000]);
    assert_eq!(guest.memory().slice(0x20000, 7)?, b"hello\0\0");
    guest.memory_mut().write(0x20000, b"j")?;
    assert_eq!(guest.munmap(0x20000, 70_000, 3, 2, fd, 0, 0)?, 0);
    assert_eq!(fs::read(root.join("rw/a.txt"))?, b"hello");
    assert_eq!(guest.munmap(0x20000, 70_000, 3, 1, fd, 0, 0)?, 0);
    assert_eq!(fs::read(root.join("rw/a.txt"))?, b"jello");
    Ok(())
}

#[test]
fn no_path_leaves_a_grant() -> Result {
    let (mut guest, root) = guest("leaving");
    #[cfg(unix)]
    symlink("../secret", root.join("rw/relative"))?;
    #[cfg(unix)]
    symlink(root.join("secret"), root.join("rw/absolute"))?;
    let on_host = std::ffi::CString::new(root.join("secret").to_str().unwrap())?;
    let directory = guest.openat(CWD, c"/rw", DIRECTORY, 0)?;
    assert_eq!(guest.chdir(c"/rw")?, 0);
    for path in [
        c"../secret",
        c"/rw/../secret",
        c"/../secret",
        c"..\\secret",
        c"relative",
        c"absolute",
        &on_host,
    ] {
        for start in [CWD, directory] {
            assert!(guest.openat(start, path, 0, 0)? < 0, "{path:?}");
            assert!(guest.faccessat(start, path, 0, 0)? < 0, "{path:?}");
        }
        assert!(guest.stat(path, 100)? < 0, "{path:?}");
    }
    assert!(guest.renameat(CWD, c"a.txt", CWD, c"../secret")? < 0);
    assert_eq!(
        (guest.chdir(c"..")?, guest.stat(c"secret", 100)?),
        (0, NOENT)
    );
    assert_eq!(fs::read(root.join("secret"))?, b"secret");
    Ok(())
}

#[test]
fn a_read_only_grant_refuses_every_change() -> Result {
    let (mut guest, root) = guest("read-only");
    let refusals = [
        guest.openat(CWD, c"/ro/a.txt", READ_WRITE, 0)?,
        guest.openat(CWD, c"/ro/a.txt", 0o1000, 0)?,
        guest.openat(CWD, c"/ro/new", CREATE, 0)?,
        guest.faccessat(CWD, c"/ro/a.txt", 2, 0)?,
        guest.mkdirat(CWD, c"/ro/new", 0)?,
        guest.unlinkat(CWD, c"/ro/a.txt", 0)?,
        guest.renameat(CWD, c"/rw/a.txt", CWD, c"/ro/new")?,
        guest.renameat(CWD, c"/ro/a.txt", CWD, c"/rw/new")?,
        guest.symlinkat(c"a.txt", CWD, c"/ro/new")?,
        guest.utimensat(CWD, c"/ro/a.txt", 0, 0)?,
    ];
    assert_eq!(refusals, [ROFS; 10]);
    assert_eq!(guest.faccessat(CWD, c"/rw/a.txt", 2, 0)?, 0);
    let fd = guest.openat(CWD, c"/ro/a.txt", 0, 0)?;
    assert!(guest.ftruncate(fd, 0, 0)? < 0);
    assert!(guest.mmap(5, 3, 1, fd, 0, 0, 8, 12)? < 0);
    assert!(guest.munmap(0, 5, 3, 1, fd, 0, 0)? < 0);
    assert_eq!(fs::read(root.join("ro/a.txt"))?, b"hello");
    assert_eq!(fs::read_dir(root.join("ro"))?.count(), 1);
    Ok(())
}

#[test]
fn a_bad_pointer_is_an_error_number() -> Result {
    let (mut guest, _) = guest("pointers");
    let end = guest.memory().len() as i32;
    guest.memory_mut().write(end - 1, b"x")?;
    let directory = guest.openat(CWD, c"/rw", DIRECTORY, 0)?;
    for bad in [end - 1, end, -1] {
        let results = [
            guest.openat_raw(CWD, bad, 0, 0)?,
            guest.stat(c"/rw", bad)?,
            guest.getcwd_raw(bad, -1)?,
            guest.getdents_raw(directory, bad, i32::MAX)?,
            guest.fcntl_raw(directory, 4, bad)?,
            guest.utimensat(CWD, c"/rw", bad, 0)?,
        ];
        assert_eq!(results, [FAULT; 6]);
    }
    Ok(())
}

#[test]
fn the_parents_of_a_grant_exist_and_hold_only_the_way_to_it() -> Result {
    let (mut guest, _) = nested_guest("parents");
    let mut inodes = std::collections::BTreeSet::new();
    for path in [c"/", c"/home", c"home/user/", c"/home/data"] {
        assert_eq!(type_of(&mut guest, path), 4, "{path:?}");
        assert!(inodes.insert(guest.memory().load::<u64>(188)?));
        assert_eq!(guest.readlinkat(CWD, path, &mut [0; 8])?, INVAL, "{path:?}");
        assert_eq!(guest.faccessat(CWD, path, 5, 0)?, 0);
    }
    for path in [c"/hom", c"/home/other", c"/home/other/x"] {
        assert_eq!(type_of(&mut guest, path), NOENT, "{path:?}");
    }
    let home = guest.openat(CWD, c"/home", DIRECTORY, 0)?;
    assert_eq!(list(&mut guest, home), [". 4", ".. 4", "data 4", "user 4"]);
    assert_eq!(guest.fstat(home, 100)?, 0);
    assert!(inodes.contains(&guest.memory().load::<u64>(188)?));
    assert!(guest.openat(home, c"data/a.txt", 0, 0)? > 0);
    assert_eq!(
        (
            guest.chdir(c"/home/user")?,
            type_of(&mut guest, c"docs/a.txt")
        ),
        (0, 8)
    );
    assert_eq!(
        (guest.fchdir(home)?, type_of(&mut guest, c"data/a.txt")),
        (0, 8)
    );
    Ok(())
}

#[test]
fn the_parents_of_a_grant_cannot_be_changed() -> Result {
    let (mut guest, _) = nested_guest("fixed-parents");
    for path in [c"/", c"/home", c"/home/user/docs", c"/home/data"] {
        assert_eq!(guest.mkdirat(CWD, path, 0)?, EXIST, "{path:?}");
    }
    let refusals = [
        guest.mkdirat(CWD, c"/home/new", 0)?,
        guest.openat(CWD, c"/new", CREATE, 0)?,
        guest.unlinkat(CWD, c"/home", 0x200)?,
        guest.renameat(CWD, c"/home", CWD, c"/home/data/new")?,
        guest.renameat(CWD, c"/home/data/a.txt", CWD, c"/home/new")?,
        guest.faccessat(CWD, c"/home", 2, 0)?,
        guest.utimensat(CWD, c"/home", 0, 0)?,
    ];
    assert_eq!(refusals, [ROFS; 7]);
    assert_eq!(guest.openat(CWD, c"/home", READ_WRITE, 0)?, ISDIR);
    assert_eq!(guest.mkdirat(CWD, c"/none/new", 0)?, NOENT);
    Ok(())
}

#[test]
fn dot_dot_passes_from_one_grant_to_another() -> Result {
    let (mut guest, root) = nested_guest("dot-dot");
    fs::create_dir_all(root.join("rw/sub/deep"))?;
    for (path, expected) in [
        (c"/home/data/../user/docs/a.txt", 8),
        (c"/home/data/sub/../../../../home/data/a.txt", 8),
        (c"/home/data/..", 4),
        (c"/home/data/a.txt/..", NOTDIR),
        (c"/home/data/none/../a.txt", NOENT),
        (c"/home/none/../data", NOENT),
        (c"/home/data/../secret", NOENT),
    ] {
        assert_eq!(type_of(&mut guest, path), expected, "{path:?}");
    }
    #[cfg(unix)]
    {
        symlink("sub/deep", root.join("rw/link"))?;
        assert_eq!(type_of(&mut guest, c"/home/data/link/../deep"), 4);
        assert_eq!(type_of(&mut guest, c"/home/data/link/../a.txt"), NOENT);
    }
    let sub = guest.openat(CWD, c"/home/data/sub", DIRECTORY, 0)?;
    assert_eq!(guest.dup3(sub, 20, 0)?, 20);
    assert!(guest.openat(20, c"../../user/docs/a.txt", 0, 0)? > 0);
    assert_eq!(
        guest.openat(20, c"../../user/docs/a.txt", READ_WRITE, 0)?,
        ROFS
    );
    Ok(())
}

#[test]
fn a_grant_inside_another_has_its_parents_too() -> Result {
    let (_, root) = guest("inner-grant");
    fs::create_dir_all(root.join("ro/real/beside"))?;
    let wasi = Wasi::builder()
        .dir(root.join("ro"), "/")
        .dir(root.join("rw"), "/made/up")
        .dir(root.join("rw"), "/real/inner")
        .build()?;
    let mut guest = Instance::new(wasi)?;
    assert_eq!(
        (
            type_of(&mut guest, c"/made"),
            type_of(&mut guest, c"/made/up/../../a.txt")
        ),
        (4, 8)
    );
    let real = guest.openat(CWD, c"/real", DIRECTORY, 0)?;
    assert!(list(&mut guest, real).contains(&"beside 4".to_owned()));
    Ok(())
}

#[test]
fn a_standard_stream_is_a_character_device() -> Result {
    let (mut guest, _) = guest("streams");
    for fd in 0..3 {
        assert_eq!(guest.fstat(fd, 100)?, 0);
        assert_eq!(guest.memory().load::<[u32; 2]>(104)?, [0o020644, 1]);
    }
    Ok(())
}

#[test]
fn error_numbers_are_emscriptens() -> Result {
    let (mut guest, _) = guest("numbers");
    let fd = guest.openat(CWD, c"/rw/a.txt", READ_WRITE, 0)?;
    assert_eq!(guest.fallocate(fd, 1, 0, 0, 8, 0)?, NOTSUP);
    assert_eq!(guest.fchmod(1, 0o600)?, PERM);
    Ok(())
}
