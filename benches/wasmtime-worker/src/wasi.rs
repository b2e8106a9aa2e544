//! Just enough of WASI for llama.cpp to read its model. `wasmtime-wasi` would double the build.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom, Write};
use std::sync::Mutex;

use wasmtime::{Caller, Linker, Result};

const MODULE: &str = "wasi_snapshot_preview1";
/// The descriptor of `/`. Those of files follow it.
const ROOT: u32 = 3;
const BAD_DESCRIPTOR: i32 = 8;

static FILES: Mutex<Vec<File>> = Mutex::new(Vec::new());

type Guest<'a> = Caller<'a, ()>;

fn bytes<'a>(guest: &'a mut Guest<'_>, address: u32, length: usize) -> &'a mut [u8] {
    let memory = guest.get_export("memory").and_then(|it| it.into_memory());
    &mut memory.unwrap().data_mut(guest)[address as usize..][..length]
}

/// Writes a call's result, and gives the status for success.
fn answer(guest: &mut Guest<'_>, address: u32, value: &[u8]) -> i32 {
    bytes(guest, address, value.len()).copy_from_slice(value);
    0
}

fn with_file<T>(descriptor: u32, work: impl FnOnce(&mut File) -> std::io::Result<T>) -> T {
    work(&mut FILES.lock().unwrap()[(descriptor - ROOT - 1) as usize]).unwrap()
}

/// Reads into or writes from the first buffer of a list that is not empty.
fn transfer(
    mut guest: Guest<'_>,
    [list, count, result]: [u32; 3],
    work: impl FnOnce(&mut [u8]) -> usize,
) -> i32 {
    let (words, _) = bytes(&mut guest, list, 8 * count as usize).as_chunks();
    let words = Vec::from_iter(words.iter().copied().map(u32::from_le_bytes));
    let buffer = words.chunks(2).find(|buffer| buffer[1] > 0);
    let done = buffer.map_or(0, |it| work(bytes(&mut guest, it[0], it[1] as usize)));
    answer(&mut guest, result, &(done as u32).to_le_bytes())
}

fn environment() -> Vec<String> {
    let ours = std::env::vars().filter(|(name, _)| name.starts_with("LLAMA_"));
    Vec::from_iter(ours.map(|(name, value)| format!("{name}={value}\0")))
}

pub fn define(linker: &mut Linker<()>) -> Result<()> {
    let sizes = |mut guest: Guest<'_>, count: u32, size: u32| {
        let variables = environment();
        answer(&mut guest, count, &(variables.len() as u32).to_le_bytes());
        let total = variables.concat().len() as u32;
        answer(&mut guest, size, &total.to_le_bytes())
    };
    let variables = |mut guest: Guest<'_>, list: u32, mut text: u32| {
        for (entry, variable) in (list..).step_by(4).zip(environment()) {
            answer(&mut guest, entry, &text.to_le_bytes());
            answer(&mut guest, text, variable.as_bytes());
            text += variable.len() as u32;
        }
        0
    };
    let clock = |mut guest: Guest<'_>, _: u32, _: u64, time: u32| answer(&mut guest, time, &[0; 8]);
    let grant = |mut guest: Guest<'_>, descriptor: u32, result: u32| match descriptor {
        // A directory, whose name has one byte.
        ROOT => answer(&mut guest, result, &[0, 0, 0, 0, 1, 0, 0, 0]),
        _ => BAD_DESCRIPTOR,
    };
    let name = |mut guest: Guest<'_>, _: u32, name: u32, _: u32| answer(&mut guest, name, b"/");
    let status = |mut guest: Guest<'_>, _: u32, result: u32| answer(&mut guest, result, &[0; 24]);
    #[rustfmt::skip]
    let open = |mut guest: Guest<'_>, _: u32, _: u32, path: u32, length: u32,
                _: u32, _: u64, _: u64, _: u32, result: u32| {
        let path = String::from_utf8_lossy(bytes(&mut guest, path, length as usize));
        let mut files = FILES.lock().unwrap();
        files.push(File::open(format!("/{path}")).unwrap());
        answer(&mut guest, result, &(ROOT + files.len() as u32).to_le_bytes())
    };
    let seek = |mut guest: Guest<'_>, descriptor: u32, offset: i64, whence: u32, result: u32| {
        let target = match whence {
            0 => SeekFrom::Start(offset as u64),
            1 => SeekFrom::Current(offset),
            _ => SeekFrom::End(offset),
        };
        let position = with_file(descriptor, |file| file.seek(target));
        answer(&mut guest, result, &position.to_le_bytes())
    };
    let read = |guest: Guest<'_>, descriptor: u32, list: u32, count: u32, result: u32| {
        transfer(guest, [list, count, result], |buffer| {
            with_file(descriptor, |file| file.read(buffer))
        })
    };
    let write = |guest: Guest<'_>, _: u32, list: u32, count: u32, result: u32| {
        transfer(guest, [list, count, result], |buffer| {
            std::io::stderr().write(buffer).unwrap()
        })
    };
    linker
        .func_wrap(MODULE, "environ_sizes_get", sizes)?
        .func_wrap(MODULE, "environ_get", variables)?
        .func_wrap(MODULE, "clock_time_get", clock)?
        .func_wrap(MODULE, "fd_prestat_get", grant)?
        .func_wrap(MODULE, "fd_prestat_dir_name", name)?
        .func_wrap(MODULE, "fd_fdstat_get", status)?
        .func_wrap(MODULE, "path_open", open)?
        .func_wrap(MODULE, "fd_seek", seek)?
        .func_wrap(MODULE, "fd_read", read)?
        .func_wrap(MODULE, "fd_write", write)?
        .func_wrap(MODULE, "fd_close", |_: u32| 0)?;
    Ok(())
}
