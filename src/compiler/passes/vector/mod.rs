//! Passes on vector code.

pub mod half_gather;
pub mod scalar_chain;
pub mod simd_fuse;
pub mod widen;
