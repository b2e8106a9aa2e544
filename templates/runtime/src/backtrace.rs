//! Names the guest's frames. A trap only records addresses; the work here is done on request.

use std::fmt::{self, Write};

use crate::abi::code::Site;
use crate::abi::info::FunctionName;
use crate::abi::lines::Lines;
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
    /// a frame that has no `line` and whose callee was inlined, it is the start of its body.
    pub offset: u32,
    /// The source file, if the module has DWARF.
    pub file: Option<&'static str>,
    /// The line in that file, counted from 1.
    pub line: Option<u32>,
    /// Whether the guest's own compiler has inlined it into the next frame, whose `function` and
    /// `offset` it then shares.
    pub is_inlined: bool,
}

/// A module must not reach the terminal with control characters.
fn write_printable(f: &mut fmt::Formatter<'_>, text: &str) -> fmt::Result {
    (text.chars()).try_for_each(|c| f.write_char(if c.is_control() { '\u{fffd}' } else { c }))
}

impl fmt::Display for Frame {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.name {
            Some(name) => write_printable(f, name)?,
            None => write!(f, "function {}", self.function)?,
        }
        let (Some(file), Some(line)) = (self.file, self.line) else {
            return write!(f, " at {}:{:#x}", self.module, self.offset);
        };
        f.write_str(" at ")?;
        write_printable(f, file)?;
        write!(f, ":{line}")
    }
}

pub(crate) type AddFrames = fn(&NativeFrame, Frame, &mut Option<Frame>, &mut Vec<Frame>);

pub(crate) struct NativeFrame {
    pub module: &'static Loaded,
    /// A faulting instruction, or the last byte of a call.
    pub address: usize,
}

impl NativeFrame {
    /// The instruction's function, then those that it was inlined into.
    pub fn describe(&self) -> Vec<Frame> {
        let code = self.module.code_at(self.address);
        let offset = code.and_then(|code| Some(code.site(self.address)?.wasm_offset));
        // The part's own frame has named the function already.
        let code = code.filter(|_| offset != Some(Site::CALL_OF_PART));
        let inner = code.and_then(|_| self.frame_at(offset?));
        let mut outer = code.and_then(|code| self.frame_at(code.wasm_offset()));
        let mut frames = Vec::new();
        if let Some(inner) = inner {
            let function = inner.function;
            match self.module.services.add_frames_by_lines {
                Some(add) => add(self, inner, &mut outer, &mut frames),
                None => frames.push(inner),
            }
            outer.take_if(|outer| outer.function == function);
        }
        frames.extend(outer);
        frames
    }

    /// Adds `inner`, and the calls by which we inlined it if they are known. Those replace `outer`.
    pub fn add_by_lines(&self, inner: Frame, outer: &mut Option<Frame>, frames: &mut Vec<Frame>) {
        let ends = (inner.function, outer.as_ref().map(|it| it.function));
        self.add_with_places(inner, frames);
        let mut inlined = self.lines().inlined.iter();
        if let Some(known) = inlined.find(|it| (it.inner, Some(it.outer)) == ends) {
            *outer = None;
            for caller in known.calls.iter().filter_map(|it| self.frame_at(*it)) {
                self.add_with_places(caller, frames);
            }
        }
    }

    fn lines(&self) -> &'static Lines<'static> {
        let (mut encoded, decoded) = (self.module.encoded_lines, &self.module.lines);
        decoded.get_or_init(|| match encoded {
            [] => Lines::default(),
            _ => Lines::take(&mut encoded),
        })
    }

    /// Adds `frame`, after the functions that the guest's own compiler has inlined there.
    fn add_with_places(&self, mut frame: Frame, frames: &mut Vec<Frame>) {
        let mut places = self.lines().places(frame.offset);
        if let Some(own) = places.pop() {
            (frame.name, frame.file, frame.line) = (frame.name.or(own.name), own.file, own.line);
        }
        frames.extend(places.into_iter().map(|place| Frame {
            name: place.name,
            file: place.file,
            line: place.line,
            is_inlined: true,
            ..frame
        }));
        frames.push(frame);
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
            file: None,
            line: None,
            is_inlined: false,
        })
    }
}
