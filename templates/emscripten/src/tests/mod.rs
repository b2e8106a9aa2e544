//! The unit tests. They stay in this folder, which is not copied into a workspace.

mod calendar;
mod strftime;
