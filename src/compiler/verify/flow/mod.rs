//! Control flow, and a name for each value that a register or a word of the frame ever holds.

mod calls;
mod graph;
mod lists;
mod merges;
mod names;
mod reaching;
mod scopes;
mod stack;
mod trace;
mod tracer;

pub use graph::{Block, Graph};
pub use names::{Location, Names, Node, Value};
pub use scopes::Scopes;
pub use trace::{AREA, Access, Activation, Call, Caller, Duty, Guesses, Trace};
pub use tracer::trace;
