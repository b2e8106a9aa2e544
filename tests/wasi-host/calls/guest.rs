//! A stand-in for a guest, and a scratch folder for it.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use runtime::raw::Watch;
use runtime::{
    Bounds, Limits, Memory, MemoryMut, MemoryType, Plain, Shared, SharedMemory, Store, Trap,
};
use tempfile::TempDir;
use wasm_native_wasi::raw::{Call, Errno, untyped};
use wasm_native_wasi::{Builder, Wasi};

pub const PAGE: u64 = 65536;
/// Where calls put their results.
pub const OUT: u64 = 0;
/// Below this, `put` leaves the memory alone.
pub const HEAP: u64 = 8192;

pub const WRITABLE: u64 = 3;
pub const READ_ONLY: u64 = 4;

pub const FOLLOW: u64 = 1;
pub const CREATE: u64 = 1;
pub const DIRECTORY: u64 = 2;
pub const EXCLUSIVE: u64 = 4;
pub const TRUNCATE: u64 = 8;
pub const READ: u64 = 1 << 1;
pub const WRITE: u64 = 1 << 6;
pub const BOTH_TIMES: u64 = 0b101;

pub enum Arg<'a> {
    Number(u64),
    /// Passed as an address and a length.
    Text(&'a str),
}

impl From<u64> for Arg<'_> {
    fn from(number: u64) -> Self {
        Self::Number(number)
    }
}

impl<'a> From<&'a str> for Arg<'a> {
    fn from(text: &'a str) -> Self {
        Self::Text(text)
    }
}

/// `call!(guest, path_unlink_file(3, "name"))` gives a `Result<(), Errno>`.
macro_rules! call {
    ($guest:expr, $name:ident($($arg:expr),*)) => {{
        let args = [$($crate::guest::Arg::from($arg)),*];
        $guest.call(stringify!($name), &args)
    }};
}
pub(crate) use call;

enum AnyMemory {
    Unshared(Store, Memory),
    Shared(SharedMemory),
}

pub struct Guest {
    pub wasi: Wasi,
    /// The store that can be interrupted.
    pub store: Store,
    memory: AnyMemory,
    next: u64,
}

impl Guest {
    pub fn new(builder: &Builder) -> Self {
        Self::with_memory(builder, 1, false)
    }

    pub fn with_memory(builder: &Builder, pages: u64, shared: bool) -> Self {
        let ty = MemoryType::new(pages, Some(pages));
        let memory = if shared {
            AnyMemory::Shared(SharedMemory::new(ty, Bounds::Guard, Limits::new()).unwrap())
        } else {
            let mut store = Store::new();
            let memory = Memory::new(&mut store, ty, Bounds::Guard).unwrap();
            AnyMemory::Unshared(store, memory)
        };
        Self {
            wasi: builder.build().unwrap(),
            store: Store::new(),
            memory,
            next: HEAP,
        }
    }

    pub fn memory(&mut self) -> MemoryMut<'_, Shared> {
        self.memory.view()
    }

    pub fn put<T: Plain>(&mut self, values: &[T]) -> u64 {
        let size = size_of_val(values) as u64;
        if self.next + size > self.memory().len() as u64 {
            self.next = HEAP;
        }
        let start = self.next;
        self.memory().write(start, values).unwrap();
        self.next += size;
        start
    }

    pub fn result<T: Plain>(&mut self) -> T {
        self.memory().load(OUT).unwrap()
    }

    pub fn try_call(&mut self, name: &str, numbers: &[u64]) -> Result<Errno, Trap> {
        let mut args = [0; 9];
        args[..numbers.len()].copy_from_slice(numbers);
        let (memory, watch) = (self.memory.view(), Watch::new(&self.store));
        let call = &mut Call::from_parts(&self.wasi, Some(memory), watch);
        untyped(name).unwrap()(call, &args).map(|errno| Errno(errno as u16))
    }

    pub fn numbers(&mut self, args: &[Arg]) -> Vec<u64> {
        let numbers = args.iter().flat_map(|arg| match arg {
            Arg::Number(number) => vec![*number],
            Arg::Text(text) => vec![self.put(text.as_bytes()), text.len() as u64],
        });
        numbers.collect()
    }

    pub fn call(&mut self, name: &str, args: &[Arg]) -> Result<(), Errno> {
        let numbers = self.numbers(args);
        match self.try_call(name, &numbers).unwrap() {
            Errno::SUCCESS => Ok(()),
            errno => Err(errno),
        }
    }

    pub fn open(&mut self, dir: u64, path: &str, how: u64, rights: u64) -> Result<u64, Errno> {
        call!(
            self,
            path_open(dir, FOLLOW, path, how, rights, u64::MAX, 0, OUT)
        )?;
        Ok(self.result::<u32>().into())
    }

    /// A list of one buffer that holds `bytes`.
    pub fn vector(&mut self, bytes: &[u8]) -> u64 {
        let start = self.put(bytes);
        self.put(&[start as u32, bytes.len() as u32])
    }

    pub fn write(&mut self, fd: u64, bytes: &[u8]) -> Result<u32, Errno> {
        call!(self, fd_write(fd, self.vector(bytes), 1, OUT)).map(|()| self.result())
    }

    pub fn read(&mut self, fd: u64) -> Result<String, Errno> {
        const BUFFER: u32 = 64;
        call!(self, fd_read(fd, self.put(&[BUFFER, 1000]), 1, OUT))?;
        let count: u32 = self.result();
        Ok(self.memory().read_string(BUFFER, count).unwrap())
    }
}

impl AnyMemory {
    fn view(&mut self) -> MemoryMut<'_, Shared> {
        match self {
            Self::Unshared(store, memory) => memory.view_mut(store).unwrap().copying(),
            Self::Shared(memory) => memory.view(),
        }
    }
}

/// On Windows a link needs a privilege, and Wine makes none, so there a copy stands in.
pub fn link_to_file(link: PathBuf) {
    #[cfg(unix)]
    std::os::unix::fs::symlink("file", link).unwrap();
    #[cfg(windows)]
    fs::copy(link.with_file_name("file"), link).unwrap();
}

/// The folders `writable`, `read-only` and `outside`, each with `file`, `empty/` and `sub/file`.
pub struct Scratch(TempDir);

impl Scratch {
    pub fn new() -> Self {
        let scratch = Self(TempDir::new().unwrap());
        for name in ["writable", "read-only", "outside"] {
            let folder = scratch.path(name);
            fs::create_dir_all(folder.join("sub")).unwrap();
            fs::create_dir(folder.join("empty")).unwrap();
            fs::write(folder.join("file"), name).unwrap();
            fs::write(folder.join("sub/file"), "nested").unwrap();
        }
        scratch
    }

    pub fn path(&self, relative: &str) -> PathBuf {
        self.0.path().join(relative)
    }

    /// Grants the first two, as `WRITABLE` and `READ_ONLY`.
    pub fn builder(&self) -> Builder {
        let mut builder = Wasi::builder();
        builder.writable_dir(self.path("writable"), "/work");
        builder.dir(self.path("read-only"), "/data");
        builder
    }

    /// Whatever a change under `relative` would show in, but for access times.
    pub fn state(&self, relative: &str) -> BTreeMap<PathBuf, String> {
        fn walk(path: &Path, state: &mut BTreeMap<PathBuf, String>) {
            let it = fs::symlink_metadata(path).unwrap();
            let contents = it.is_file().then(|| fs::read(path).unwrap());
            #[cfg(unix)]
            let identity = {
                use std::os::unix::fs::MetadataExt;
                (it.ino(), it.nlink())
            };
            #[cfg(windows)]
            let identity = it.permissions();
            let facts = (identity, it.modified().unwrap(), contents);
            state.insert(path.to_owned(), format!("{facts:?}"));
            if it.is_dir() {
                let entries = fs::read_dir(path).unwrap();
                entries.for_each(|entry| walk(&entry.unwrap().path(), state));
            }
        }
        let mut state = BTreeMap::new();
        walk(&self.path(relative), &mut state);
        state
    }
}
