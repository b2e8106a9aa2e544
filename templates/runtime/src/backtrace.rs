//! Names the guest's frames. A trap only records addresses; the work here is done on request.

use std::fmt::{self, Write};

use crate::abi::code::Site;
use crate::abi::info::FunctionName;
use crate::abi::wire::Wire;
use crate::module::Loaded;

pub(crate) const MAX_FRAMES: usize = 128;

/// A guest function that was running when a trap happened.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Frame {
    /// The name of the module's declaration.
    pub module: &'static str,
    /// The function's index in the module.
    pub function: u32,
    /// Its demangled name from the name section, or else a name that it is exported under.
    pub name: Option<&'static str>,
    /// The instruction's offset from the start of the module's binary, as `wasm-objdump -d` shows
    /// it. DWARF, and so `llvm-addr2line`, counts from the start of the code section instead. For
    /// a frame whose callee was inlined, it is the start of its body.
    pub offset: u32,
}

impl fmt::Display for Frame {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.name {
            // A module must not reach the terminal with control characters.
            Some(name) => name
                .chars()
                .try_for_each(|c| f.write_char(if c.is_control() { '\u{fffd}' } else { c }))?,
            None => write!(f, "function {}", self.function)?,
        }
        write!(f, " at {}:{:#x}", self.module, self.offset)
    }
}

pub(crate) struct NativeFrame {
    pub module: &'static Loaded,
    /// A faulting instruction, or the last byte of a call.
    pub address: usize,
}

impl NativeFrame {
    /// The instruction's function, then the one that it was inlined into, if any.
    pub fn describe(&self) -> impl Iterator<Item = Frame> {
        let code = self.module.code_at(self.address);
        let offset = code.and_then(|code| Some(code.site(self.address)?.wasm_offset));
        // The part's own frame has named the function already.
        let code = code.filter(|_| offset != Some(Site::CALL_OF_PART));
        let inner = code.and_then(|_| self.frame_at(offset?));
        let outer = code.and_then(|code| self.frame_at(code.wasm_offset()));
        let outer = outer.filter(|outer| {
            inner
                .as_ref()
                .is_none_or(|inner| inner.function != outer.function)
        });
        inner.into_iter().chain(outer)
    }

    fn frame_at(&self, offset: u32) -> Option<Frame> {
        let mut input = self.module.info.names;
        let names =
            std::iter::from_fn(|| (!input.is_empty()).then(|| FunctionName::take(&mut input)));
        let function = names
            .take_while(|function| function.offset <= offset)
            .last()?;
        Some(Frame {
            module: self.module.name,
            function: function.index,
            name: function.name,
            offset,
        })
    }
}
