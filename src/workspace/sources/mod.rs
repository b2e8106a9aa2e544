//! The files that a library is made from.

pub mod glue_files;
pub mod module_file;
pub mod profile_file;
