//! The builder, and what the public test suite leaves open.

use std::fs;
use std::io::{ErrorKind, SeekFrom};

use wasm_native_wasi::raw::{Errno, Open, files};
use wasm_native_wasi::{Builder, Capture, Input, Wasi};

use crate::guest::*;

#[test]
fn arguments_and_variables_arrive_as_c_strings() {
    let mut builder = Wasi::builder();
    builder
        .arg("tool")
        .args(["", "é"])
        .env("A", "old")
        .envs([("B", "x=y"), ("A", "new")])
        .envs(cfg!(windows).then_some(("=C:", r"C:\")));
    let mut guest = Guest::new(&builder);
    for (kind, expected) in [
        ("args", &["tool", "", "é"][..]),
        ("environ", &["B=x=y", "A=new"]),
    ] {
        guest
            .call(
                &format!("{kind}_sizes_get"),
                &[OUT.into(), (OUT + 4).into()],
            )
            .unwrap();
        let size = expected.iter().map(|text| text.len() as u32 + 1).sum();
        assert_eq!(guest.result::<[u32; 2]>(), [expected.len() as u32, size]);
        guest
            .call(&format!("{kind}_get"), &[OUT.into(), 100.into()])
            .unwrap();
        let memory = guest.memory();
        let pointers = memory.read_vec::<u32>(OUT, expected.len()).unwrap();
        let text = |pointer| {
            memory
                .read_c_string(pointer)
                .unwrap()
                .into_string()
                .unwrap()
        };
        assert_eq!(Vec::from_iter(pointers.into_iter().map(text)), expected);
    }
}

#[test]
fn the_builder_names_what_it_refuses() {
    let scratch = Scratch::new();
    let refusal = |builder: &Builder| builder.build().unwrap_err();
    let missing = refusal(Wasi::builder().dir(scratch.path("absent"), "/"));
    assert_eq!(missing.kind(), ErrorKind::NotFound);
    assert!(missing.to_string().contains("absent"));
    let file = refusal(Wasi::builder().dir(scratch.path("outside/file"), "/"));
    assert_eq!(file.kind(), ErrorKind::NotADirectory);
    assert_eq!(
        refusal(Wasi::builder().env("A=B", "")).to_string(),
        r#""A=B" cannot name a variable"#
    );
    let secret = refusal(Wasi::builder().env("KEY", "secret\0"));
    assert_eq!(
        secret.to_string(),
        r#"the variable "KEY" holds a zero byte"#
    );
}

#[test]
fn a_capture_fills_up_like_a_disk() {
    let output = Capture::with_limit(5);
    let mut guest = Guest::new(
        Wasi::builder()
            .stdin(Input::bytes("in"))
            .stdout(&output)
            .stderr(&output),
    );
    assert_eq!(guest.read(0).unwrap(), "in");
    let writes = [
        guest.write(1, b"abc"),
        guest.write(2, b"def"),
        guest.write(1, b"g"),
    ];
    assert_eq!(writes, [Ok(3), Ok(2), Err(Errno::NOSPC)]);
    assert_eq!(output.take(), b"abcde");
    assert_eq!(guest.write(1, b"h"), Ok(1));
    assert_eq!(output.text(), "h");
}

#[test]
fn an_exit_is_a_status_and_any_other_trap_stays_one() {
    let mut guest = Guest::new(&Wasi::builder());
    let exit = guest.try_call("proc_exit", &[300]).unwrap_err();
    assert_eq!(guest.wasi.exit_status(Err(exit)).unwrap().code(), 300);
    assert!(guest.wasi.exit_status(Ok(())).unwrap().success());
    assert!(
        guest
            .wasi
            .exit_status(Err(runtime::Trap::host("other")))
            .is_err()
    );
}

#[test]
fn buffers_of_any_mix_of_sizes_make_the_round_trip() {
    const SIZES: [u32; 7] = [0, 1, 1000, 65535, 65536, 65537, (4 << 20) + 1];
    const COPY: u32 = 32 << 20;
    let mut random = fastrand::Rng::with_seed(1);
    let mut pattern = vec![0; COPY as usize - PAGE as usize];
    random.fill(&mut pattern);
    for round in 0..12 {
        let scratch = Scratch::new();
        let mut guest = Guest::with_memory(&scratch.builder(), 1024, round % 2 == 0);
        guest.memory().write(PAGE, &pattern).unwrap();
        let mut list = |guest: &mut Guest, mut start: u32| {
            let (mut sizes, mut vectors) = ([SIZES, SIZES].concat(), Vec::new());
            random.shuffle(&mut sizes);
            for size in sizes {
                vectors.push([start, size]);
                start += size;
            }
            guest.put(&vectors)
        };
        let (source, destination) = (list(&mut guest, PAGE as u32), list(&mut guest, COPY));
        let fd = guest.open(WRITABLE, "new", CREATE, READ | WRITE).unwrap();
        if round % 4 < 2 {
            call!(guest, fd_write(fd, source, 14, OUT)).unwrap();
            call!(guest, fd_pread(fd, destination, 14, 0, OUT)).unwrap();
        } else {
            call!(guest, fd_pwrite(fd, source, 14, 0, OUT)).unwrap();
            call!(guest, fd_read(fd, destination, 14, OUT)).unwrap();
        }
        let total = 2 * SIZES.iter().sum::<u32>();
        let expected = &pattern[..total as usize];
        assert_eq!(guest.result::<u32>(), total);
        assert!(fs::read(scratch.path("writable/new")).unwrap() == expected);
        assert!(guest.memory().read_vec::<u8>(COPY, total).unwrap() == expected);
    }
}

#[test]
fn a_listing_holds_still_while_its_files_are_deleted() {
    let scratch = Scratch::new();
    (0..50)
        .for_each(|name| fs::write(scratch.path(&format!("writable/empty/{name}")), "").unwrap());
    let mut guest = Guest::new(&scratch.builder());
    let dir = guest.open(WRITABLE, "empty", DIRECTORY, READ).unwrap();
    let mut cookie = 0;
    while call!(guest, fd_readdir(dir, 64, 30, cookie, OUT)).is_ok() && guest.result::<u32>() > 0 {
        let [next, _, len_and_type] = guest.memory().load::<[u64; 3]>(64).unwrap();
        let removed = call!(guest, path_unlink_file(dir, 64 + 24, len_and_type & 0xffff));
        assert_eq!(removed.is_ok(), cookie >= 2);
        cookie = next;
    }
    assert_eq!(cookie, 52);
}

#[test]
fn a_final_slash_asks_for_a_directory() {
    let scratch = Scratch::new();
    let mut guest = Guest::new(&scratch.builder());
    let results = [
        call!(guest, path_filestat_get(WRITABLE, 0, "file/", OUT)),
        call!(guest, path_rename(WRITABLE, "file/", WRITABLE, "new")),
        call!(guest, path_rename(WRITABLE, "file", WRITABLE, "new/")),
    ];
    assert_eq!(results, [Err(Errno::NOTDIR); 3]);
    call!(guest, path_remove_directory(WRITABLE, "empty/")).unwrap();
}

#[test]
fn an_absolute_path_finds_its_longest_grant() {
    let scratch = Scratch::new();
    let mut builder = scratch.builder();
    builder.dir(scratch.path("outside"), "/work/inner/");
    let without_root = builder.build().unwrap();
    assert_eq!(files(&without_root).resolve("/workshop"), Err(Errno::NOENT));
    let wasi = builder.dir(scratch.path("outside"), ".").build().unwrap();
    for (path, fd, rest) in [
        ("/work", 3, "."),
        ("//work/./a/", 3, "a/"),
        ("/work/inner/a/../b", 5, "a/../b"),
        ("/workshop", 6, "workshop"),
    ] {
        assert_eq!(files(&wasi).resolve(path), Ok((fd, rest.to_owned())));
    }
}

#[test]
fn duplicates_share_a_position_and_outlive_the_original() {
    let scratch = Scratch::new();
    let wasi = scratch.builder().build().unwrap();
    let files = files(&wasi);
    let fd = files
        .open(WRITABLE as u32, "file", Open::default())
        .unwrap();
    assert_eq!(files.duplicate(fd, 10), Ok(10));
    assert_eq!(files.duplicate_to(fd, u32::MAX), Err(Errno::BADF));
    files.seek(fd, SeekFrom::Start(3)).unwrap();
    files.close(fd).unwrap();
    assert_eq!(files.seek(10, SeekFrom::Current(0)), Ok(3));
}

#[test]
fn a_directory_is_no_file_to_unlink_or_replace() {
    let scratch = Scratch::new();
    let mut guest = Guest::new(&scratch.builder());
    let mut rename = |from, to| call!(guest, path_rename(WRITABLE, from, WRITABLE, to));
    assert_eq!(rename("file", "empty"), Err(Errno::ISDIR));
    assert_eq!(rename("empty", "file"), Err(Errno::NOTDIR));
    assert_eq!(rename("empty", "sub"), Err(Errno::NOTEMPTY));
    assert_eq!(rename("sub", "empty"), Ok(()));
    assert!(scratch.path("writable/empty/file").exists());
    assert_eq!(
        call!(guest, path_unlink_file(WRITABLE, "empty")),
        Err(Errno::ISDIR)
    );
    assert_eq!(guest.open(WRITABLE, "empty", 0, WRITE), Err(Errno::ISDIR));
}
