//! The files that a library is made from.

pub mod build;
pub mod download;
pub mod glue_files;
pub mod glue_search;
pub mod module_file;
pub mod module_search;
pub mod profile_file;
