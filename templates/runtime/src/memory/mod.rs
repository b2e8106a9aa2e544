//! Linear memories.

mod frozen;
pub(crate) mod half_table;
mod handle;
mod image;
mod linear;
mod plain;
mod spare;
mod view;
mod wait;

pub(crate) use frozen::FrozenMemory;
pub use handle::{Bounds, Memory, SharedMemory};
pub(crate) use image::Image;
pub(crate) use linear::LinearMemory;
pub use plain::{Address, Plain, Sealed, zeroed};
pub(crate) use plain::{bytes_of, bytes_of_mut};
pub use view::{MemoryMut, MemoryRef, MemoryView, Shared, Unshared};
