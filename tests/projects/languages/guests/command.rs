//! A command that uses each part of WASI that Rust's standard library does, but sockets.

use std::collections::HashMap;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::time::{Duration, Instant, SystemTime};
use std::{env, fs, process, thread};

unsafe extern "C" {
    /// Debian's wasi-libc leaves it to the program, and finds no directories without it.
    safe fn __wasm_call_ctors();
}

fn main() -> io::Result<()> {
    __wasm_call_ctors();
    let arguments = Vec::from_iter(env::args().skip(1));
    println!("{arguments:?} {:?}", env::var("GREETING"));

    let mut counts = HashMap::<char, u32>::new();
    for letter in arguments.concat().chars() {
        *counts.entry(letter).or_default() += 1;
    }
    let mut counts = Vec::from_iter(counts);
    counts.sort();
    println!("{counts:?} {:?}", io::read_to_string(io::stdin())?);

    fs::create_dir_all("/data/a/b")?;
    fs::write("/data/a/first", "héllo")?;
    let mut appended = fs::File::options().append(true).open("/data/a/first")?;
    appended.write_all(b" more")?;
    let (mut file, mut rest) = (fs::File::open("/data/a/first")?, String::new());
    file.seek(SeekFrom::Start(3))?;
    file.read_to_string(&mut rest)?;
    println!("{rest} {}", file.metadata()?.len());

    fs::rename("/data/a/first", "/data/a/second")?;
    let mut names = Vec::from_iter(fs::read_dir("/data/a")?.flatten().map(|it| it.file_name()));
    names.sort();
    println!("{names:?}");
    for path in ["/data/../outside", "/data/missing", "/data/a"] {
        println!("{:?}", fs::read(path).map_err(|it| it.kind()));
    }
    fs::remove_dir_all("/data/a")?;

    let (start, pause) = (Instant::now(), Duration::from_millis(20));
    thread::sleep(pause);
    let is_later = SystemTime::now() > SystemTime::UNIX_EPOCH;
    println!("{} {is_later}", start.elapsed() >= pause);
    process::exit(0)
}
