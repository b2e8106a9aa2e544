//! A guest writes to a console of Windows's, which takes UTF-16.

use std::fs::File;
use std::io::{self, IsTerminal, Write};
use std::os::windows::io::{AsRawHandle, RawHandle};
use std::os::windows::process::CommandExt;
use std::{env, process};

use wasm_native_wasi::Wasi;

use crate::guest::*;

const IS_THE_CHILD: &str = "HAS_ITS_OWN_CONSOLE";
const CREATE_NO_WINDOW: u32 = 0x0800_0000;
const STD_OUTPUT_HANDLE: i32 = -11;

#[link(name = "kernel32")]
unsafe extern "system" {
    fn SetStdHandle(which: i32, handle: RawHandle) -> i32;
    fn ReadConsoleOutputCharacterW(
        console: RawHandle,
        text: *mut u16,
        room: u32,
        place: u32,
        count: &mut u32,
    ) -> i32;
}

#[test]
fn no_bytes_spoil_it_for_the_host() {
    if env::var_os(IS_THE_CHILD).is_none() {
        let mut child = process::Command::new(env::current_exe().unwrap());
        child.args(["--nocapture", "no_bytes_spoil_it_for_the_host"]);
        child.env(IS_THE_CHILD, "").creation_flags(CREATE_NO_WINDOW);
        let shown = String::from_utf8(child.output().unwrap().stderr).unwrap();
        assert_eq!(shown, "aé\u{fffd}b host\u{fffd}c");
        return;
    }
    let console = File::options().read(true).write(true).open("CONOUT$");
    let console = console.unwrap();
    io::stdout().flush().unwrap();
    // SAFETY: the handle stays open until the process ends.
    unsafe { SetStdHandle(STD_OUTPUT_HANDLE, console.as_raw_handle()) };
    assert!(io::stdout().is_terminal());

    let mut guest = Guest::new(Wasi::builder().stdout(io::stdout()));
    for bytes in [&b"a\xc3"[..], b"\xa9\xff", b"b\xe2\x82"] {
        assert_eq!(guest.write(1, bytes), Ok(bytes.len() as u32));
    }
    print!(" host");
    assert_eq!(guest.write(1, b"c"), Ok(1));

    let mut line = [0; 40];
    // SAFETY: there is room for that many.
    unsafe {
        ReadConsoleOutputCharacterW(console.as_raw_handle(), line.as_mut_ptr(), 40, 0, &mut 0)
    };
    eprint!("{}", String::from_utf16_lossy(&line).trim_end());
    process::exit(0);
}
