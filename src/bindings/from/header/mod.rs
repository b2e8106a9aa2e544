//! A C header as a source of types. `survey` learns its `description` from clang, and `types`,
//! `items` and `functions` fill the model from that.

mod comments;
mod description;
mod dwarf;
mod functions;
mod items;
mod preprocessed;
mod survey;
mod syntax;
mod types;

pub use self::description::Header;
pub use self::survey::Survey;
pub use self::types::{Found, LONGEST_CLOSURE, Types};
