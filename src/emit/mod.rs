//! Machine code, the tables that describe it, the object file and the archive.

mod archive;
mod backend;
mod code;
mod cold;
pub mod conversions;
mod descriptor;
mod disassemble;
pub mod helpers;
mod object;
mod splice;
mod unwind;
mod whole_stores;
pub mod x86;

pub use archive::archive;
pub use backend::Backend;
pub use code::Code;
pub use descriptor::Variant;
pub use disassemble::disassemble;
pub use object::Object;
