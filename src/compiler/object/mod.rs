//! The tables that describe a module and its code, the object file and the archive.

mod archive;
pub mod data;
mod debug;
mod descriptor;
mod file;
pub mod info;
pub mod lines;
mod pdata;
mod unwind;

pub use archive::archive;
pub use descriptor::Variant;
pub use file::Object;
