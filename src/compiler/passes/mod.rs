//! The optimisations on IR, and what they work on. The driver's table says when each runs.

pub mod loops;
pub mod memory;
pub mod module;
pub mod scalar;
pub mod vector;

use cranelift_codegen::ir::Function;

use super::ir::wide::Template;
use super::ir::{Env, Symbol};
use crate::options::Options;
use crate::target::Cpu;
use crate::wasm::{Facts, Module};

/// What a module pass looks at.
pub struct Program<'a> {
    pub module: &'a Module<'a>,
    pub facts: &'a Facts,
    pub options: &'a Options,
}

/// What a function pass works on. It holds no unreachable block and no alias of a value when a
/// pass starts.
pub struct Unit<'a> {
    pub env: &'a Env<'a>,
    pub cpu: Cpu,
    /// The module's function that this is, or is a part of.
    pub index: u32,
    /// Whether Cranelift's optimiser has been over it.
    pub optimized: bool,
    pub func: &'a mut Function,
    pub parts: &'a mut Parts,
    /// What the function's [`Mark::Wide`](super::ir::Mark::Wide) instructions stand in for.
    pub templates: &'a mut Vec<Template>,
}

/// Functions that passes have split off. Each goes through the rest of the table on its own.
#[derive(Default)]
pub struct Parts {
    made: u32,
    pub pending: Vec<(Symbol, Function)>,
}

impl Unit<'_> {
    /// A name for a new function, to be pushed to `parts.pending`. Like any guest function it
    /// takes the context first.
    pub fn name_part(&mut self) -> Symbol {
        self.parts.made += 1;
        Symbol::Part {
            parent: self.index,
            number: self.parts.made - 1,
        }
    }
}
