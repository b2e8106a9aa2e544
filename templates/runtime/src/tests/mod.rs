//! The unit tests. They stay in this folder, which is not copied into a workspace.

mod half_table;
mod module;
mod sites;
