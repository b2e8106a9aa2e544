//! Runs a WASI command as a process. It learns the module's imports when it starts, so it is
//! built once and only linked for each module.

use std::ffi::OsString;
use std::fmt::Display;
use std::io::Write;
use std::{env, process};

use runtime::raw::{self, Access, Borrowed, HostFn, Owned, Recipe, Slot, Slots};
pub use runtime::raw::{Library, Module};
use runtime::{Error, ExternType, Func, Imports, Limits, Trap, ValType};
use wasi::raw::{Call, Untyped};
use wasi::{ExitStatus, Wasi};

/// As for the tool's own errors.
const FAILED_TO_START: i32 = 101;
/// As a shell reports `SIGABRT`, which is how a native program would have ended.
const TRAPPED: i32 = 134;
/// The system's own limits apply first.
const UNLIMITED: usize = 1 << 20;

#[derive(Clone)]
struct Host {
    wasi: Wasi,
    memory: Option<usize>,
    /// One for each imported function.
    functions: &'static [Option<Function>],
}

impl AsRef<Wasi> for Host {
    fn as_ref(&self) -> &Wasi {
        &self.wasi
    }
}

#[derive(Clone, Copy)]
struct Function {
    /// None for `thread-spawn`.
    body: Option<Untyped>,
    /// At most nine, each an `i32` or an `i64`.
    params: &'static [ValType],
    /// Whether it has a result, which is an `i32`.
    answers: bool,
}

pub fn main(module: &'static Module, built_in: &[u8]) -> ! {
    let (wasi, memory) = start(built_in);
    finish(run(module, wasi, memory))
}

/// For a module that `run` reaches through its binding crate.
pub fn main_with(built_in: &[u8], run: impl FnOnce(Wasi) -> Result<ExitStatus, Error>) -> ! {
    finish(run(start(built_in).0).map(ExitStatus::code))
}

/// The settings are `built_in`, where each word ends in a zero, and then the process's arguments.
fn start(built_in: &[u8]) -> (Wasi, Option<usize>) {
    // Rust ignores this signal. A guest expects to be ended by it when its reader has gone.
    #[cfg(unix)]
    // SAFETY: the default action runs no code of ours.
    unsafe {
        libc::signal(libc::SIGPIPE, libc::SIG_DFL)
    };
    let built_in = built_in.split_inclusive(|byte| *byte == 0);
    let built_in = built_in.map(|word| from_bytes(&word[..word.len() - 1]));
    let (wasi, memory) = read_settings(built_in.chain(env::args_os().skip(1)))
        .unwrap_or_else(|error| fail(FAILED_TO_START, error));
    wasi::raw::on_thread_failure(&wasi, end);
    (wasi, memory)
}

fn from_bytes(word: &[u8]) -> OsString {
    #[cfg(unix)]
    return std::os::unix::ffi::OsStringExt::from_vec(word.to_vec());
    #[cfg(windows)]
    return String::from_utf8_lossy(word).into_owned().into();
}

fn finish(status: Result<i32, Error>) -> ! {
    match status {
        Ok(status) => process::exit(status),
        Err(Error::Trap(trap)) => end(trap),
        Err(error) => fail(FAILED_TO_START, error),
    }
}

/// Each setting is a word and its values. All that follows `args` is the guest's.
fn read_settings(
    mut words: impl Iterator<Item = OsString>,
) -> Result<(Wasi, Option<usize>), Box<dyn std::error::Error>> {
    const MISUSED: &str = "this program is run by `cargo wasm-native exec`";
    let (mut builder, mut memory) = (Wasi::builder(), None);
    builder
        .inherit_stdio()
        .max_descriptors(UNLIMITED)
        .max_threads(UNLIMITED);
    loop {
        let mut next = || words.next().ok_or(MISUSED);
        let text = |word: OsString| word.into_string().or(Err(MISUSED));
        match &*text(next()?)? {
            "memory" => memory = Some(text(next()?)?.parse()?),
            "dir" => _ = builder.writable_dir(next()?, text(next()?)?),
            "read-only-dir" => _ = builder.dir(next()?, text(next()?)?),
            "env" => _ = builder.env(next()?, next()?),
            "inherit" => {
                let name = next()?;
                builder.envs(env::var_os(&name).map(|value| (name, value)));
            }
            #[cfg(feature = "preview2")]
            "connect" => _ = builder.allow_connect(text(next()?)?.parse::<std::net::SocketAddr>()?),
            #[cfg(feature = "preview2")]
            "listen" => _ = builder.allow_listen(text(next()?)?.parse::<std::net::SocketAddr>()?),
            #[cfg(feature = "preview2")]
            "lookup" => _ = builder.allow_lookup(text(next()?)?),
            "args" => return Ok((builder.args(words).build()?, memory)),
            _ => return Err(MISUSED.into()),
        }
    }
}

/// Ends the process without dropping the instance, whose threads may still be running.
fn run(module: &'static Module, wasi: Wasi, memory: Option<usize>) -> Result<i32, Error> {
    let functions = module.imports()?.filter_map(|(from, name, ty)| match ty {
        ExternType::Func(ty) => Some(Function::find(from, name, &ty.params, &ty.results)),
        _ => None,
    });
    let functions = &*functions.collect::<Vec<_>>().leak();
    let recipe = Recipe {
        module,
        host_fns: &|index| functions[index].map(|_| import as HostFn),
        initialize: |_| Ok(()),
    };
    let host = Host {
        wasi,
        memory,
        functions,
    };
    // SAFETY: `import` expects a `Host`, and takes each import's type from the module itself.
    let mut instance = unsafe { Owned::new(&recipe, host, Imports::new(), Limits::new(), None) }?;
    let start = instance.export("_start");
    let start = start.ok_or_else(|| Error::Unsupported("the module has no `_start`".into()))?;
    match Func::try_from(start)?.call(&mut instance, ()) {
        Ok(()) => process::exit(0),
        Err(trap) => end(trap),
    }
}

impl Function {
    fn find(
        from: &str,
        name: &str,
        params: &'static [ValType],
        results: &[ValType],
    ) -> Option<Self> {
        let body = match (from, name) {
            ("wasi", "thread-spawn") => None,
            (wasi::raw::MODULE, _) => Some(wasi::raw::untyped(name)?),
            ("wasi_unstable", _) => Some(wasi::raw::untyped_unstable(name)?),
            _ => return None,
        };
        let is_integer = |ty: &ValType| matches!(ty, ValType::I32 | ValType::I64);
        let answers = results == [ValType::I32];
        let fits =
            params.len() <= 9 && params.iter().all(is_integer) && (answers || results.is_empty());
        fits.then_some(Self {
            body,
            params,
            answers,
        })
    }

    /// # Safety
    /// `slots` must be those of a call to this function.
    unsafe fn call(self, mut caller: Borrowed<'_, Host>, slots: &mut Slots) -> Result<(), Trap> {
        let mut args = [0; 9];
        for (index, ty) in self.params.iter().enumerate() {
            // SAFETY: the slot holds a parameter of this type.
            args[index] = unsafe {
                match ty {
                    ValType::I64 => slots.get::<i64>(index) as u64,
                    _ => slots.get::<i32>(index) as u64,
                }
            };
        }
        let memory = caller.host().memory;
        let answer = match self.body {
            Some(body) => body(&mut Call::new(&mut caller, memory), &args)?,
            None => wasi::raw::thread_spawn(&mut caller, args[0] as i32)?,
        };
        match self.answers {
            // SAFETY: the only result is an `i32`.
            true => unsafe { slots.set(0, answer) },
            false => Ok(()),
        }
    }
}

unsafe extern "C" fn import(instance: *const (), slots: *mut Slot, index: u32) -> u32 {
    // SAFETY: `run` gives this only to an instance with a `Host`, whose entry for each import
    // has that import's type.
    unsafe {
        raw::host_call::<Host>(instance, slots, index, |caller, slots| {
            let function = caller.host().functions[index as usize];
            function.expect("it was linked").call(caller, slots)
        })
    }
}

fn end(trap: Trap) -> ! {
    match trap.downcast_ref::<ExitStatus>() {
        Some(status) => process::exit(status.code()),
        None => fail(TRAPPED, format_args!("the module trapped: {trap:#}")),
    }
}

fn fail(status: i32, error: impl Display) -> ! {
    _ = writeln!(std::io::stderr(), "error: {error}");
    process::exit(status)
}
