//! The instance that made a call, and what is remembered about it between calls.

use std::any::Any;

use runtime::raw::{Access, Borrowed};
use runtime::{Address, Extern, Func, MemoryMut, Shared, Trap, TrapKind, Values};

/// What the generator found out about a module.
pub struct Layout {
    pub libc: Libc,
    pub has_table: bool,
    /// Whether it gets `/tmp` and `/dev` in memory.
    pub has_memory_directories: bool,
    /// The exports that built-ins call, by their current names, with their positions.
    pub helpers: &'static [(&'static str, usize)],
}

/// The generations of Emscripten's C library, which lay their structures out differently.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Libc {
    /// Before 3.1.16: `time_t` has 32 bits.
    Time32,
    /// Before 3.1.42: `struct stat` has two unused fields.
    PaddedStat,
    Current,
}

/// Lives and dies with one instance.
#[derive(Clone, Default)]
pub(crate) struct State {
    /// Where a module that has no such global of its own leaves the upper half of a result.
    second_result: i32,
    pub exceptions: crate::exceptions::InFlight,
    pub life: crate::life_cycle::Life,
    #[cfg(feature = "files")]
    pub files: crate::files::Bookkeeping,
}

/// Copies what this crate keeps for an instance, for a snapshot.
#[inline]
pub fn copy_state(state: &dyn Any) -> Option<Box<dyn Any + Send>> {
    runtime::raw::copy_state::<State>(state)
}

/// The caller of a built-in. Each public method is one import.
pub struct Guest<'a, H> {
    pub(crate) instance: Borrowed<'a, H>,
    pub(crate) layout: &'static Layout,
}

/// The `i64` that a module built without `WASM_BIGINT` passes in two halves.
pub fn join(low: i32, high: i32) -> i64 {
    (i64::from(high) << 32) | i64::from(low as u32)
}

impl<'a, H> Guest<'a, H> {
    pub fn new(instance: &'a mut impl Access<Host = H>, layout: &'static Layout) -> Self {
        let instance = instance.borrow();
        Self { instance, layout }
    }

    /// Returns an `i64` to a module built without `WASM_BIGINT`.
    pub fn in_halves(
        &mut self,
        call: impl FnOnce(&mut Self) -> Result<i64, Trap>,
    ) -> Result<i32, Trap> {
        let value = call(self)?;
        self.set_second_result((value >> 32) as i32)?;
        Ok(value as i32)
    }

    pub fn get_temp_ret0(&mut self) -> Result<i32, Trap> {
        Ok(self.state().second_result)
    }

    pub fn set_temp_ret0(&mut self, value: i32) -> Result<(), Trap> {
        self.state().second_result = value;
        Ok(())
    }

    pub(crate) fn set_second_result(&mut self, value: i32) -> Result<(), Trap> {
        self.set_temp_ret0(value)?;
        self.call_if_exported("_emscripten_tempret_set", value)
    }

    pub(crate) fn state(&mut self) -> &mut State {
        self.instance.extension()
    }

    pub(crate) fn memory(&mut self) -> MemoryMut<'_, Shared> {
        self.instance.memory_mut(0)
    }

    pub(crate) fn is_64(&mut self) -> bool {
        self.memory().ty().is_64
    }

    /// A C string, for a message.
    pub(crate) fn text(&mut self, address: impl Address) -> Result<String, Trap> {
        let text = self.memory().read_c_string(address)?;
        Ok(text.to_string_lossy().into_owned())
    }

    /// The function behind one of the guest's function pointers.
    pub(crate) fn pointee(&self, pointer: i32) -> Result<Func, Trap> {
        if !self.layout.has_table {
            return Err(Trap::host(
                "the module neither exports nor imports its table",
            ));
        }
        let table = self.instance.item(runtime::raw::Item::Table(0));
        runtime::Table::try_from(table)?
            .view(&self.instance)?
            .func(pointer)
    }

    /// Calls a pointer to a function of one `i32`. With Asyncify, a module may keep its table to
    /// itself and offer such exports as `dynCall_vi` instead.
    pub(crate) fn call_pointer<R: Values>(
        &mut self,
        export: &str,
        pointer: i32,
        param: i32,
    ) -> Result<R, Trap> {
        match !self.layout.has_table && self.exports(export) {
            true => self.call(export, (pointer, param)),
            false => self.pointee(pointer)?.call(&mut self.instance, param),
        }
    }

    pub(crate) fn exports(&self, name: &str) -> bool {
        self.layout.helpers.iter().any(|helper| helper.0 == name)
    }

    pub(crate) fn helper<T: TryFrom<Extern, Error = Trap>>(&self, name: &str) -> Result<T, Trap> {
        match self.layout.helpers.iter().find(|helper| helper.0 == name) {
            Some(&(_, position)) => self.instance.export_at(position).try_into(),
            None => Err(Trap::host(format!(
                "an Emscripten import needs the export `{name}`; if it is minified, `rename` it"
            ))),
        }
    }

    pub(crate) fn call<P: Values, R: Values>(&mut self, name: &str, params: P) -> Result<R, Trap> {
        let helper: Func = self.helper(name)?;
        match name {
            "malloc" | "free" | "emscripten_builtin_memalign" | "__cxa_free_exception" => {
                runtime::raw::in_allocator(self.instance.borrow(), |it| helper.call(it, params))
            }
            _ => helper.call(&mut self.instance, params),
        }
    }

    pub(crate) fn call_if_exported(&mut self, name: &str, params: impl Values) -> Result<(), Trap> {
        match self.exports(name) {
            true => self.call(name, params),
            false => Ok(()),
        }
    }

    /// Copies `bytes` to the guest's heap.
    pub(crate) fn allocate(&mut self, bytes: &[u8]) -> Result<i32, Trap> {
        let address = self.malloc(bytes.len() as u32)?;
        self.memory().write(address, bytes).map(|()| address)
    }

    pub(crate) fn malloc(&mut self, size: u32) -> Result<i32, Trap> {
        match self.call("malloc", size as i32)? {
            0 => Err(TrapKind::OutOfMemory.into()),
            address => Ok(address),
        }
    }
}

/// The address of a field. It does not wrap around, so a structure at the very end is refused.
pub(crate) fn field(structure: i32, offset: u64) -> u64 {
    structure.to_u64() + offset
}
