//! Parses and validates a module, and gathers facts about it as a whole.

mod call_graph;
pub mod component;
mod constant;
pub mod dwarf;
mod error;
mod facts;
mod features;
mod input;
mod interface;
pub mod interpreter;
pub mod limits;
mod module;
mod names;
pub mod overrides;
mod params;
mod parse;
mod preinitialize;
mod shape;
mod stack_pointer;
mod types;

pub use call_graph::CallGraph;
pub use error::Error;
pub use facts::{Call, Facts, FunctionFacts};
pub use features::FEATURES;
pub use input::to_binary;
pub use interface::{Export, Import, Interface};
pub use module::{Global, Module, Table, function_of};
pub use params::ParamSet;
