//! The test is the guest here, through a component that passes each call on.

use std::fs;
use std::time::{Duration, Instant};

use probe::wasi::{Capture, Input};
use probe::{
    Descriptor, DescriptorFlags as Access, DescriptorType, ExitStatus, InputStream, Instance,
    OpenFlags, OutputStream, PathFlags, Pollable, StreamError, TrapKind, TypesErrorCode as Error,
    Wasi,
};

fn open(
    it: &mut Instance,
    dir: &Descriptor,
    path: &str,
    how: OpenFlags,
    access: Access,
) -> Result<Descriptor, Error> {
    (it.descriptor_open_at(dir, PathFlags::SYMLINK_FOLLOW, path, how, access)).unwrap()
}

#[test]
fn a_guest_gets_only_what_is_granted() {
    let mut it = Instance::new(Wasi::default()).unwrap();
    assert!(it.get_arguments().unwrap().is_empty() && it.get_environment().unwrap().is_empty());
    assert!(it.get_directories().unwrap().is_empty());
    let stdin = it.get_stdin().unwrap();
    assert_eq!(
        it.input_stream_blocking_read(&stdin, 1).unwrap(),
        Err(StreamError::Closed)
    );
    assert!(it.get_terminal_stdout().unwrap().is_none());
    assert_ne!(
        it.get_random_bytes(16).unwrap(),
        it.get_random_bytes(16).unwrap()
    );
    assert!(it.get_random_bytes(u64::MAX).is_err());
}

#[test]
fn arguments_streams_and_exit() {
    let out = Capture::new();
    let mut builder = Wasi::builder();
    builder
        .args(["a", "é"])
        .env("K", "v=w")
        .stdin(Input::bytes("input"))
        .stdout(&out);
    let mut it = Instance::new(builder.build().unwrap()).unwrap();
    assert_eq!(it.get_arguments().unwrap(), ["a", "é"]);
    assert_eq!(it.get_environment().unwrap(), [("K".into(), "v=w".into())]);
    let (stdin, stdout) = (it.get_stdin().unwrap(), it.get_stdout().unwrap());
    assert_eq!(it.input_stream_skip(&stdin, 2).unwrap(), Ok(2));
    assert_eq!(
        it.output_stream_blocking_splice(&stdout, &stdin, u64::MAX)
            .unwrap(),
        Ok(3)
    );
    it.output_stream_write_zeroes(&stdout, 1).unwrap().unwrap();
    assert_eq!(out.text(), "put\0");
    assert!(it.output_stream_write_zeroes(&stdout, u64::MAX).is_err());
    it.reset().unwrap();
    let trap = it.exit(Err(())).unwrap_err();
    assert_eq!(trap.downcast_ref::<ExitStatus>().unwrap().code(), 1);
}

#[test]
fn a_host_makes_streams_of_its_own() {
    let (mut it, out) = (
        Instance::new(Wasi::default()).unwrap(),
        Capture::with_limit(3),
    );
    let from = InputStream::from(Input::bytes("four"));
    let to = OutputStream::from(probe::wasi::Output::from(&out));
    let Err(StreamError::LastOperationFailed(error)) =
        it.output_stream_splice(&to, &from, 9).unwrap()
    else {
        panic!("it does not fit");
    };
    assert_eq!(
        it.filesystem_error_code(&error).unwrap(),
        Some(Error::InsufficientSpace)
    );
    assert_eq!(
        it.output_stream_check_write(&to).unwrap(),
        Err(StreamError::Closed)
    );
    assert_eq!(out.text(), "fou");
}

#[test]
fn waiting_ends_with_time_data_or_an_interruption() {
    let mut it = Instance::new(Wasi::default()).unwrap();
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let mut writer = std::net::TcpStream::connect(listener.local_addr().unwrap()).unwrap();
    let (reader, _) = listener.accept().unwrap();
    let (never, data) = (
        it.subscribe_duration(u64::MAX).unwrap(),
        Pollable::readable(reader),
    );
    let start = it.monotonic_clock_now().unwrap();
    let soon = it.subscribe_instant(start + 5_000_000).unwrap();
    assert_eq!(it.poll(&[&never, &data, &soon, &soon]).unwrap(), [2, 3]);
    assert!(it.monotonic_clock_now().unwrap() >= start + 5_000_000);
    std::io::Write::write_all(&mut writer, b"x").unwrap();
    assert_eq!(it.poll(&[&never, &data]).unwrap(), [1]);
    assert!(!it.pollable_ready(&never).unwrap());
    it.set_deadline(Some(Instant::now() + Duration::from_millis(20)))
        .unwrap();
    assert_eq!(
        it.pollable_block(&never).unwrap_err().kind(),
        TrapKind::Interrupted
    );
}

#[test]
fn files_stay_inside_their_grants() {
    let folder = tempfile::tempdir().unwrap();
    let path = |name: &str| folder.path().join(name);
    ["open", "shut"]
        .iter()
        .for_each(|it| fs::create_dir(path(it)).unwrap());
    ["secret", "shut/file"]
        .iter()
        .for_each(|it| fs::write(path(it), "text").unwrap());
    #[cfg(unix)]
    std::os::unix::fs::symlink("../secret", path("open/link")).unwrap();
    let link = if cfg!(unix) { "link" } else { r"..\secret" };
    let mut builder = Wasi::builder();
    builder
        .writable_dir(path("open"), "/open")
        .dir(path("shut"), "/shut")
        .max_descriptors(7);
    let mut it = Instance::new(builder.build().unwrap()).unwrap();
    let [(writable, name), (read_only, _)] = it.get_directories().unwrap().try_into().unwrap();
    assert_eq!(name, "/open");
    let plain = OpenFlags::empty();
    for outside in ["../secret", link, path("secret").to_str().unwrap()] {
        assert_eq!(
            open(&mut it, &writable, outside, plain, Access::READ),
            Err(Error::NotPermitted)
        );
    }
    assert_eq!(
        open(&mut it, &read_only, "file", plain, Access::WRITE),
        Err(Error::ReadOnly)
    );
    assert_eq!(
        it.descriptor_unlink_file_at(&read_only, "file").unwrap(),
        Err(Error::ReadOnly)
    );
    let linked = it.descriptor_link_at(&read_only, PathFlags::empty(), "file", &writable, "new");
    assert_eq!(linked.unwrap(), Err(Error::ReadOnly));

    let file = open(&mut it, &read_only, "file", plain, Access::READ).unwrap();
    assert_eq!(
        it.descriptor_read(&file, u64::MAX, 1).unwrap(),
        Ok((b"ext".to_vec(), false))
    );
    assert_eq!(
        it.descriptor_write_via_stream(&file, 0).unwrap(),
        Err(Error::BadDescriptor)
    );
    let new = open(&mut it, &writable, "new", OpenFlags::CREATE, Access::WRITE).unwrap();
    assert!(open(&mut it, &read_only, "file", plain, Access::READ).is_err());
    drop(file);
    let at_start = it.descriptor_write_via_stream(&new, 0).unwrap().unwrap();
    let at_end = it.descriptor_append_via_stream(&new).unwrap().unwrap();
    drop(new);
    for (stream, text) in [(&at_end, "abc"), (&at_start, "X"), (&at_end, "d")] {
        (it.output_stream_blocking_write_and_flush(stream, text.as_bytes())
            .unwrap())
        .unwrap();
    }
    assert_eq!(fs::read_to_string(path("open/new")).unwrap(), "Xbcd");

    let entries = it.descriptor_read_directory(&read_only).unwrap().unwrap();
    let mut next = || {
        it.directory_entry_stream_read_directory_entry(&entries)
            .unwrap()
            .unwrap()
    };
    assert_eq!(
        next().map(|it| (it.name, it.type_)),
        Some(("file".into(), DescriptorType::RegularFile))
    );
    assert_eq!(next(), None);
}
