//! A compiled library, decoded once for the process.

use std::ffi::{c_int, c_void};
use std::mem::ManuallyDrop;
use std::sync::OnceLock;

use crate::abi::code::{Array, Entry, Function, Handler, Library, Site, Variant};
use crate::abi::context::Layout;
use crate::abi::info::{Item, ModuleInfo};
use crate::abi::lines::Lines;
use crate::abi::wire::Wire;
use crate::abi::{Cpu, ExternType, FuncType, VERSION};
use crate::services::Services;
use crate::{Error, sys};

/// A library linked into this program.
pub struct Module {
    name: &'static str,
    library: *const Library,
    only: Option<Cpu>,
    services: Services,
    loaded: OnceLock<Result<&'static Loaded, &'static str>>,
}

// SAFETY: the library is immutable and lives as long as the process.
unsafe impl Sync for Module {}
// SAFETY: as for `Sync`.
unsafe impl Send for Module {}

impl Module {
    /// # Safety
    /// `library` must be the symbol of a compiled library that is never unloaded.
    pub const unsafe fn new(name: &'static str, library: *const Library) -> Self {
        // SAFETY: the caller's promise.
        unsafe { Self::with(name, library, Services::ALL) }
    }

    /// A module that brings no more of the runtime into the program than `services`.
    ///
    /// # Safety
    /// As for [`Self::new`].
    pub const unsafe fn with(
        name: &'static str,
        library: *const Library,
        services: Services,
    ) -> Self {
        Self {
            name,
            library,
            only: None,
            services,
            loaded: OnceLock::new(),
        }
    }

    /// Runs this variant even where the library has a better one.
    pub fn with_cpu(mut self, cpu: Cpu) -> Self {
        self.only = Some(cpu);
        self
    }

    /// Each import's module, name and type, in the module's order.
    pub fn imports(
        &'static self,
    ) -> Result<impl Iterator<Item = (&'static str, &'static str, &'static ExternType)>, Error>
    {
        let imports = self.load()?.info.imports.iter();
        Ok(imports.map(|import| (import.module, import.name, &import.ty)))
    }

    pub(crate) fn load(&self) -> Result<&'static Loaded, Error> {
        let loaded = *self.loaded.get().unwrap_or_else(|| {
            // A fork meanwhile would leave the child waiting for the cell for ever.
            let _lock = sys::ProcessLock::take();
            self.loaded.get_or_init(|| self.decode())
        });
        loaded.map_err(|reason| Error::Unsupported(format!("cannot run `{}`: {reason}", self.name)))
    }

    /// What it decodes is never freed, so that no program carries the code to do so.
    fn decode(&self) -> Result<&'static Loaded, &'static str> {
        // SAFETY: `new`'s caller promised a library, and every version of one starts with this.
        if unsafe { self.library.cast::<u64>().read() } != VERSION {
            return Err("another version of the tool compiled it; run `cargo wasm-native`");
        }
        // SAFETY: it is a library of this version, and it is never unloaded.
        let library: &'static Library = unsafe { &*self.library };
        let variant = (library.variants.get().iter())
            .find(|v| self.only.is_none_or(|cpu| cpu == v.cpu) && sys::cpu_has(v.cpu))
            .ok_or("this CPU lacks features that it was compiled for; see the `cpu` key")?;
        let mut encoded = library.info.get();
        let info: &ModuleInfo = leak(ModuleInfo::take(&mut encoded));
        let open = |counters| self.services.open_counters?(counters);
        let counters = info.counters.as_ref().map_or(Some(0), open);
        let counters = counters.ok_or(
            "its profile's counters cannot be created; run it through `cargo wasm-native profile`",
        )?;
        let mut functions = variant.functions.get();
        // A linker may reorder functions.
        if !functions.is_sorted_by_key(|function| function.start) {
            functions = sorted(functions);
        }
        let signatures = (info.types.iter().zip(variant.entries.get()))
            .map(|(ty, entry)| entry.map(|entry| Signature { entry, ty: &ty.ty }));
        let exported = (info.exports.iter()).map(|export| {
            let Item::Func(index) = export.item else {
                return None;
            };
            let entry = variant.entries.get()[info.references[index as usize] as usize]?;
            Some(Callable {
                entry,
                code: variant.references.get()[index as usize],
            })
        });
        Ok(leak(Loaded {
            name: self.name,
            services: self.services,
            info,
            layout: Layout::new(info),
            variant,
            functions,
            signatures: leak_all(signatures),
            exported: leak_all(exported),
            counters,
            encoded_lines: encoded,
            lines: OnceLock::new(),
        }))
    }
}

/// Unlike a plain `Box::leak`, this needs no code to drop the value if allocating fails.
fn leak<T>(value: T) -> &'static T {
    Box::leak(Box::new(ManuallyDrop::new(value)))
}

fn leak_all<T>(items: impl Iterator<Item = T>) -> &'static [T] {
    let mut all = ManuallyDrop::new(Vec::new());
    all.extend(items);
    ManuallyDrop::into_inner(all).leak()
}

/// Sorts with C's `qsort`, because Rust's `sort` would bring kilobytes into every program.
pub(crate) fn sorted(functions: &[Function]) -> &'static [Function] {
    unsafe extern "C" fn compare(a: *const c_void, b: *const c_void) -> c_int {
        // SAFETY: `qsort` passes two of the items.
        let start = |item: *const c_void| unsafe { item.cast::<Function>().read_unaligned() }.start;
        start(a).cmp(&start(b)) as c_int
    }
    let copy = functions.to_vec().leak();
    // SAFETY: it is given the slice's own length and item size, and the items are `Copy`.
    unsafe {
        libc::qsort(
            copy.as_mut_ptr().cast(),
            copy.len(),
            size_of::<Function>(),
            Some(compare),
        )
    };
    copy
}

impl<T> Array<T> {
    pub(crate) fn get(&'static self) -> &'static [T] {
        // SAFETY: arrays exist only in libraries, where the compiler points each at that many
        // aligned and immutable items.
        unsafe { std::slice::from_raw_parts(self.start, self.length) }
    }
}

/// How the host calls a function of one type.
pub(crate) struct Signature {
    pub entry: Entry,
    pub ty: &'static FuncType,
}

/// All that a call needs besides the context.
#[derive(Clone, Copy)]
pub(crate) struct Callable {
    pub entry: Entry,
    pub code: *const u8,
}

pub(crate) struct Loaded {
    pub name: &'static str,
    pub services: Services,
    pub info: &'static ModuleInfo<'static>,
    pub layout: Layout,
    pub variant: &'static Variant,
    /// By ascending address.
    functions: &'static [Function],
    pub signatures: &'static [Option<Signature>],
    /// For each export that is a function.
    pub exported: &'static [Option<Callable>],
    /// The address of instrumented code's counters.
    pub counters: usize,
    /// Empty if the module has no DWARF.
    pub encoded_lines: &'static [u8],
    pub lines: OnceLock<Lines<'static>>,
}

// SAFETY: its pointers lead only to the library, which is immutable.
unsafe impl Sync for Loaded {}

impl Loaded {
    /// Allocates nothing, so a signal handler may use it.
    pub fn code_at(&'static self, address: usize) -> Option<Code> {
        let after = self
            .functions
            .partition_point(|function| function.start.addr() <= address);
        let function = self.functions.get(after.checked_sub(1)?)?;
        (address - function.start.addr() < function.size as usize).then_some(Code {
            module: self,
            function,
        })
    }
}

/// One function's machine code.
#[derive(Clone, Copy)]
pub(crate) struct Code {
    pub module: &'static Loaded,
    function: &'static Function,
}

impl Code {
    fn offset(self, address: usize) -> u32 {
        (address - self.function.start.addr()) as u32
    }

    fn sites(self) -> impl Iterator<Item = Site> {
        Site::decode(&self.module.variant.sites.get()[self.function.sites as usize..])
    }

    /// Where the body that it was compiled from starts, which its first site records.
    pub fn wasm_offset(self) -> u32 {
        self.sites().next().map_or(0, |site| site.wasm_offset)
    }

    pub fn site(self, address: usize) -> Option<Site> {
        let offset = self.offset(address);
        let site = self
            .sites()
            .skip(1)
            .find(|site| site.code_offset >= offset)?;
        (site.code_offset == offset).then_some(site)
    }

    /// The address and the frame size of the handler of the call that returns to `address`.
    pub fn handler(self, address: usize) -> Option<(usize, usize)> {
        let all = self.module.variant.handlers.get();
        let own: &[Handler] =
            &all[self.function.first_handler as usize..][..self.function.handler_count as usize];
        let found =
            own.binary_search_by_key(&self.offset(address), |handler| handler.return_offset);
        let handler = own[found.ok()?];
        let start = self.function.start.addr();
        Some((
            start + handler.handler_offset as usize,
            handler.frame_size as usize,
        ))
    }
}
