//! The files that a library is made from.

pub mod module_file;
pub mod profile_file;
