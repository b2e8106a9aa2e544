//! A bad pointer or length in any call gives an error number, and nothing else happens.

use runtime::raw::Watch;
use wasm_native_wasi::raw::{Call, Errno, FUNCTIONS, untyped};
use wasm_native_wasi::{Capture, ExitStatus, Input, Wasi};

use crate::guest::*;

const FILE: u64 = 5;
const BUFFER: u64 = 1024;

#[derive(Clone, Copy)]
enum Param {
    Value(u64),
    /// An address or a length, with a good value for it.
    Range(u64),
    /// The address and the length of this text.
    Path(&'static str),
    /// The address and the length of a list of buffers.
    Vectors,
}
use Param::{Path, Range, Value, Vectors};

const RESULT: Param = Range(OUT);
const DIR: Param = Value(WRITABLE);

/// A call that succeeds, for each function that takes a pointer.
const CALLS: &[(&str, &[Param])] = &[
    ("args_get", &[RESULT, Range(BUFFER)]),
    ("args_sizes_get", &[RESULT, Range(BUFFER)]),
    ("environ_get", &[RESULT, Range(BUFFER)]),
    ("environ_sizes_get", &[RESULT, Range(BUFFER)]),
    ("clock_res_get", &[Value(1), RESULT]),
    ("clock_time_get", &[Value(1), Value(0), RESULT]),
    ("fd_fdstat_get", &[Value(FILE), RESULT]),
    ("fd_filestat_get", &[Value(FILE), RESULT]),
    ("fd_pread", &[Value(FILE), Vectors, Value(0), RESULT]),
    ("fd_prestat_dir_name", &[DIR, Range(BUFFER), Range(5)]),
    ("fd_prestat_get", &[DIR, RESULT]),
    ("fd_pwrite", &[Value(FILE), Vectors, Value(0), RESULT]),
    ("fd_read", &[Value(FILE), Vectors, RESULT]),
    (
        "fd_readdir",
        &[DIR, Range(BUFFER), Range(64), Value(0), RESULT],
    ),
    ("fd_seek", &[Value(FILE), Value(1), Value(0), RESULT]),
    ("fd_tell", &[Value(FILE), RESULT]),
    ("fd_write", &[Value(FILE), Vectors, RESULT]),
    ("path_create_directory", &[DIR, Path("new")]),
    ("path_filestat_get", &[DIR, Value(0), Path("file"), RESULT]),
    (
        "path_filestat_set_times",
        &[
            DIR,
            Value(0),
            Path("file"),
            Value(1),
            Value(1),
            Value(BOTH_TIMES),
        ],
    ),
    (
        "path_link",
        &[DIR, Value(0), Path("file"), DIR, Path("new")],
    ),
    (
        "path_open",
        &[
            DIR,
            Value(0),
            Path("new"),
            Value(CREATE),
            Value(0),
            Value(0),
            Value(0),
            RESULT,
        ],
    ),
    (
        "path_readlink",
        &[DIR, Path("link"), Range(BUFFER), Range(64), RESULT],
    ),
    ("path_remove_directory", &[DIR, Path("empty")]),
    ("path_rename", &[DIR, Path("file"), DIR, Path("new")]),
    ("path_symlink", &[Path("file"), DIR, Path("new")]),
    ("path_unlink_file", &[DIR, Path("file")]),
    (
        "poll_oneoff",
        &[Range(BUFFER), Range(2 * BUFFER), Range(1), RESULT],
    ),
    ("random_get", &[Range(BUFFER), Range(64)]),
];

/// Each of the others takes no pointer, or fails whatever it is given.
const OTHERS: &str = "fd_advise fd_allocate fd_close fd_datasync fd_fdstat_set_flags \
    fd_fdstat_set_rights fd_filestat_set_size fd_filestat_set_times fd_renumber fd_sync proc_exit \
    proc_raise sched_yield sock_accept sock_recv sock_send sock_shutdown";

/// Bad as an address, as a length, and as a count whose size in bytes wraps around.
const BAD: [u64; 6] = [
    PAGE - 1,
    PAGE,
    1 << 29,
    1 << 31,
    u32::MAX as u64 - 3,
    u32::MAX as u64,
];

fn prepared(shared: bool) -> (Scratch, Guest) {
    let scratch = Scratch::new();
    link_to_file(scratch.path("writable/link"));
    let mut builder = scratch.builder();
    builder.arg("program").env("NAME", "value");
    builder
        .stdin(Input::bytes("input"))
        .stdout(&Capture::with_limit(1 << 20));
    let mut guest = Guest::with_memory(&builder, 1, shared);
    assert_eq!(guest.open(WRITABLE, "file", 0, READ | WRITE), Ok(FILE));
    (scratch, guest)
}

#[test]
fn every_function_is_covered() {
    let mut covered: Vec<_> = CALLS
        .iter()
        .map(|it| it.0)
        .chain(OTHERS.split(' '))
        .collect();
    covered.sort();
    assert_eq!(covered, FUNCTIONS.map(|it| it.0));
    assert!(covered.iter().all(|name| untyped(name).is_some()));
}

#[test]
fn each_bad_pointer_or_length_is_a_fault_without_effect() {
    for ((name, params), shared) in CALLS.iter().flat_map(|it| [(it, false), (it, true)]) {
        let (scratch, mut guest) = prepared(shared);
        let good_vector = [BUFFER as u32, 4];
        let (mut good, mut ranges, mut list) = (Vec::new(), Vec::new(), None);
        for param in *params {
            let numbers = match *param {
                Value(value) | Range(value) => vec![value],
                Path(path) => guest.numbers(&[path.into()]),
                Vectors => vec![*list.insert(guest.put(&[good_vector; 2])), 2],
            };
            if !matches!(param, Value(_)) {
                ranges.extend(good.len()..good.len() + numbers.len());
            }
            good.extend(numbers);
        }
        let state = |guest: &mut Guest| {
            let files = wasm_native_wasi::raw::files(&guest.wasi);
            let position = files.seek(FILE as u32, std::io::SeekFrom::Current(0));
            (
                position,
                scratch.state(""),
                guest.memory().read_vec::<u8>(0, PAGE).unwrap(),
            )
        };
        let faults = |guest: &mut Guest, args: &[u64]| {
            let before = state(guest);
            assert_eq!(
                guest.try_call(name, args).unwrap(),
                Errno::FAULT,
                "{name}{args:?}"
            );
            assert!(state(guest) == before, "{name}{args:?} had an effect");
        };
        for bad in BAD {
            for &place in &ranges {
                let mut args = good.clone();
                args[place] = bad;
                faults(&mut guest, &args);
            }
            for second in list.iter().map(|list| list + 8) {
                for vector in [[bad as u32, 4], [BUFFER as u32, bad as u32]] {
                    guest.memory().store(second, vector).unwrap();
                    faults(&mut guest, &good);
                }
                guest.memory().store(second, good_vector).unwrap();
            }
        }
        let mut args = [0; 9];
        args[..good.len()].copy_from_slice(&good);
        let without_memory = &mut Call::from_parts(&guest.wasi, None, Watch::default());
        assert_eq!(
            untyped(name).unwrap()(without_memory, &args).unwrap(),
            i32::from(Errno::FAULT.0)
        );
        let lacks_a_link = cfg!(windows) && *name == "path_readlink";
        assert_eq!(
            guest.try_call(name, &good).unwrap(),
            if lacks_a_link {
                Errno::INVAL
            } else {
                Errno::SUCCESS
            },
            "{name}"
        );
    }
}

#[test]
fn lengths_that_fit_the_memory_are_still_limited() {
    let scratch = Scratch::new();
    let mut guest = Guest::with_memory(&scratch.builder(), 128, false);
    assert_eq!(
        call!(guest, path_unlink_file(WRITABLE, 0, 4097)),
        Err(Errno::NAMETOOLONG)
    );
    assert_eq!(call!(guest, fd_write(1, 0, 1025, OUT)), Err(Errno::INVAL));
    assert_eq!(
        call!(guest, poll_oneoff(0, 0, 65537, OUT)),
        Err(Errno::INVAL)
    );
    let four_gibibytes = guest.put(&[[0u32, 8 << 20]; 512]);
    assert_eq!(
        call!(guest, fd_write(1, four_gibibytes, 512, OUT)),
        Err(Errno::INVAL)
    );
}

#[test]
fn text_that_is_no_path_is_refused() {
    let (_scratch, mut guest) = prepared(false);
    assert_eq!(
        call!(guest, path_unlink_file(WRITABLE, guest.put(b"\xff"), 1)),
        Err(Errno::ILSEQ)
    );
    assert_eq!(
        call!(guest, path_unlink_file(WRITABLE, "file\0x")),
        Err(Errno::INVAL)
    );
    assert_eq!(
        call!(guest, path_unlink_file(WRITABLE, "")),
        Err(Errno::NOENT)
    );
}

#[test]
fn random_calls_never_panic_or_change_what_is_not_writable() {
    const NUMBERS: [u64; 8] = [
        64,
        BUFFER,
        HEAP,
        PAGE - 4,
        PAGE,
        1 << 63,
        u64::MAX - 7,
        u64::MAX,
    ];
    const PATHS: [&str; 8] = [
        "file",
        "sub",
        "link",
        "new",
        ".",
        "..",
        "../outside/file",
        "sub/",
    ];
    let mut successes = 0;
    for seed in 0..40 {
        let mut random = fastrand::Rng::with_seed(seed);
        let (scratch, mut guest) = prepared(seed % 2 == 0);
        let before = [scratch.state("read-only"), scratch.state("outside")];
        for _ in 0..2000 {
            let (name, params, _) = random.choice(FUNCTIONS).unwrap();
            // The first could sleep for years, and the others soon leave nothing to call on.
            let is_rare = ["fd_close", "fd_renumber", "fd_fdstat_set_rights"].contains(&name);
            if name == "poll_oneoff" || (is_rare && random.u8(..20) > 0) {
                continue;
            }
            let mut args = Vec::new();
            while args.len() < params.len() {
                match random.u8(..4) {
                    0 => args.push(random.choice(NUMBERS).unwrap()),
                    1 => args.extend(guest.numbers(&[random.choice(PATHS).unwrap().into()])),
                    _ => args.push(random.u64(..7)),
                }
            }
            match guest.try_call(name, &args[..params.len()]) {
                Ok(errno) => successes += u32::from(errno == Errno::SUCCESS),
                Err(trap) => assert!(trap.downcast_ref::<ExitStatus>().is_some(), "seed {seed}"),
            }
        }
        let after = [scratch.state("read-only"), scratch.state("outside")];
        assert_eq!(after, before, "seed {seed}");
    }
    assert!(
        successes > 5000,
        "only {successes} calls got far enough to succeed"
    );
}

#[test]
fn random_subscriptions_never_panic() {
    let mut random = fastrand::Rng::with_seed(0);
    let mut guest = Guest::new(&Wasi::builder());
    for _ in 0..5000 {
        let word = |_| {
            random
                .choice([0, 0, 1, 1, 2, 3, 9, 1 << 63, u64::MAX])
                .unwrap()
        };
        // The second is a timer that is due at once.
        let list = guest.put(&[std::array::from_fn(word), [0u64; 6]]);
        match call!(guest, poll_oneoff(list, BUFFER, 2, OUT)) {
            Ok(()) => assert!(matches!(guest.result::<u32>(), 1 | 2)),
            Err(errno) => assert_eq!(errno, Errno::INVAL),
        }
    }
}
